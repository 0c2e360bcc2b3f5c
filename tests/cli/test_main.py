"""Test command dispatch, flag parsing and error reporting, mostly through ``segment``."""

import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Literal

import pm4py
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cli import terminal
from pm4py_casenotion.cli.main import COMMANDS, main
from pm4py_casenotion.core.progress import report_progress

CASE = "case:concept:name"
CLICKS = str(Path(__file__).parents[2] / "sample_logs" / "clicks.csv")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_segment_writes_log_model_and_review_table(capsys):
    tokens = ["segment", CLICKS, "-o", "a.xes", "--save-model", "m.zip", "--review", "r.csv"]
    assert main([*tokens, "--by", "os"]) == 0
    captured = capsys.readouterr()
    case_ids = cn.segment(CLICKS)[CASE]
    assert captured.out.startswith(f"{case_ids.nunique():,} cases")
    assert "by 'user'" in captured.out
    assert not captured.err
    assert cn.read_log("a.xes")[CASE].tolist() == case_ids.tolist()
    assert main(["segment", CLICKS, "-o", "b.csv", "--model", "m.zip"]) == 0
    assert cn.read_log("b.csv")[CASE].tolist() == case_ids.tolist()
    assert main(["segment", CLICKS, "--examples", "r.csv"]) == 0
    assert (
        "shown by the examples" in cn.segment(CLICKS, examples="r.csv")["casenotion:reason"].values
    )


@pytest.mark.parametrize(
    ("tokens", "message"),
    [
        (["segment", "missing.csv"], "missing.csv"),
        (["segment", CLICKS, "--user-key", "usr"], "--user-key 'usr' is not a column"),
        (["segment", CLICKS, "--min-confidenc", "0.3"], "Did you mean '--min-confidence'"),
        (
            ["segment", CLICKS, "--min-confidence", "high"],
            "--min-confidence 'high' must be a number",
        ),
        (["segment", CLICKS, "--random-state", "1.5"], "--random-state '1.5' must be a whole"),
        (["patterns", CLICKS, "--by", "weak"], "Did you mean 'week'"),
        (["segment", CLICKS, "--variant", "timeout", "--timeout", "30"], "--timeout '30' is not"),
        (["segment", CLICKS, "--timeout", "5min"], "--variant timeout"),
        (["segment", CLICKS, "--model", CLICKS], "not a model file"),
        (["segment"], "IN"),
        (["segmnet", CLICKS], "Did you mean 'segment'"),
    ],
)
def test_main_prints_one_error_line_and_writes_nothing(tokens, message, capsys, tmp_path):
    assert main([*tokens, "-o", "out.xes"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


def test_variants_lists_methods_with_flags(capsys):
    assert main(["variants"]) == 0
    stdout = capsys.readouterr().out
    assert "timeout (built in): " in stdout
    assert "--timeout [30min]" in stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_command_help_lists_flags(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    stdout = capsys.readouterr().out
    assert "--plugin FILE" in stdout
    assert "SUPPRESS" not in stdout


def test_help_shows_options_of_selected_variant(capsys):
    with pytest.raises(SystemExit):
        main(["segment", "--variant", "timeout", "--help"])
    stdout = " ".join(capsys.readouterr().out.split())
    assert "(default: 30min)" in stdout
    assert "--min-confidence" not in stdout


def test_plugin_flags_follow_annotations_and_defaults(plug_in):
    received = {}

    def record_options(
        events,
        *,
        untyped,
        ratio=0.5,
        label="a",
        no_cache=False,
        sizes: list[int] | None = None,
        mode: Literal[1, 2] = 1,
        verbose: bool = True,
    ):
        received.update(locals())
        return events.stream

    plug_in("segmenters", cn.Variant("record", record_options))
    flags = "--untyped 3 --ratio 2 --label 007 --no-cache --sizes 1 2 --mode 2 --no-verbose"
    assert main(["segment", CLICKS, "--variant", "record", *flags.split()]) == 0
    expected = {"untyped": 3, "ratio": 2.0, "label": "007", "no_cache": True}
    expected |= {"sizes": [1, 2], "mode": 2, "verbose": False}
    assert repr({name: received[name] for name in expected}) == repr(expected)


def test_reader_selected_by_suffix_has_flags(plug_in, capsys):
    def read_head(path, *, row_count: int):
        return cn.sample_log("clicks").head(row_count)

    plug_in("readers", cn.Variant("head", read_head, suffixes=(".head",)))
    Path("log.head").write_text("placeholder")
    assert main(["segment", "log.head", "--row-count", "20", "-o", "out.csv"]) == 0
    assert len(cn.read_log("out.csv")) == 20


def test_import_and_help_load_no_heavy_library():
    program = (
        "import contextlib, sys; from pm4py_casenotion.cli.main import main\n"
        "with contextlib.suppress(SystemExit): main(['--help'])\n"
        "assert not {'numpy', 'pandas', 'pyarrow', 'pm4py', 'pydantic'} & set(sys.modules)"
    )
    process = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert "segment" in process.stdout


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_bar_requires_terminal(is_terminal, capsys, monkeypatch):
    monkeypatch.setattr(terminal, "PROGRESS_DELAY_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with terminal.show_progress_bars():
        report_progress("Reading", 0.5)
    assert ("Reading" in capsys.readouterr().err) == is_terminal


def test_segment_converts_real_log_to_xes_with_defaults(shared_data):
    path = shared_data / "segmentation" / "pause_receipt_desk.csv.gz"
    assert main(["segment", str(path), "-o", "cases.xes"]) == 0
    xes_log = pm4py.read_xes("cases.xes", variant="iterparse")
    assert len(xes_log) == 8577
    assert Counter(pm4py.get_variants(xes_log)) == Counter(pm4py.get_variants(cn.segment(path)))
