import lxml.html
import pytest

import pm4py_casenotion as cn


@pytest.fixture(scope="session")
def clicks():
    return cn.sample_log("clicks", events=3000).drop(columns="true_case")


@pytest.fixture(scope="session")
def page_text():
    """A function that returns the visible text of a report, including its plots."""

    def read_page_text(path):
        return " ".join(lxml.html.parse(str(path)).find(".//main").itertext())

    return read_page_text
