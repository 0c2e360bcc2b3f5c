"""An interrupted write leaves the existing file unchanged."""

import signal
import subprocess
import sys

import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.io.atomic import write_atomically

EXITING_PROGRAM = """
import os, sys
from pm4py_casenotion.io.atomic import write_atomically

with write_atomically(sys.argv[1]) as file:
    file.write(b"new")
    file.flush()
    os._exit(9)
"""


@pytest.mark.parametrize(
    ("error", "expected_type"),
    [
        (OSError(28, "No space left on device"), cn.CaseNotionError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_write_atomically_keeps_existing_file_after_exception(error, expected_type, tmp_path):
    (output_path := tmp_path / "output").write_text("old")
    with pytest.raises(expected_type), write_atomically(output_path) as file:
        file.write(b"partial content")
        raise error
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_write_atomically_keeps_existing_file_after_process_exit(tmp_path):
    (output_path := tmp_path / "output").write_text("old")
    process = subprocess.run([sys.executable, "-c", EXITING_PROGRAM, output_path], check=False)
    assert process.returncode == 9
    assert output_path.read_text() == "old"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not deliver SIGTERM")
def test_sigterm_removes_temporary_files(tmp_path):
    script = (
        "import signal, sys\n"
        "from pm4py_casenotion.io.atomic import write_atomically\n"
        "with write_atomically(sys.argv[1] + '/a'), write_atomically(sys.argv[1] + '/b'):\n"
        "    signal.raise_signal(signal.SIGTERM)"
    )
    assert (
        subprocess.run([sys.executable, "-c", script, tmp_path], check=False).returncode
        == -signal.SIGTERM
    )
    assert not list(tmp_path.iterdir())
