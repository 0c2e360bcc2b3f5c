import pytest

import pm4py_casenotion as cn
from tests.io.xes.documents import read_with_pm4py


@pytest.fixture
def read_document(tmp_path):
    """A function that writes XES content to ``in.xes`` and reads it with ``read_log``."""

    def read_content(content, **options):
        (tmp_path / "in.xes").write_bytes(content.encode() if isinstance(content, str) else content)
        return cn.read_log(tmp_path / "in.xes", **options)

    return read_content


@pytest.fixture
def export_to_pm4py(tmp_path):
    """A function that writes a log to ``out.xes`` and reads it with pm4py."""

    def export_log(log, **options):
        cn.write_log(log, tmp_path / "out.xes", **options)
        return read_with_pm4py(tmp_path / "out.xes")

    return export_log
