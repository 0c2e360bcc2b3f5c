from pathlib import Path

import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cli.main import main

SAMPLE_PATH = str(Path(__file__).resolve().parents[2] / "sample_logs" / "course.csv")


def test_sample_file_matches_generator(course):
    assert cn.read_log(SAMPLE_PATH).to_numpy().tolist() == course.to_numpy().tolist()


def test_command_writes_log_scores_tables_and_model(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    output_flags = [
        "--output=out.csv",
        "--scores=scores.csv",
        "--tables=all.xlsx",
        "--save-model=m.zip",
    ]
    drop_flags = ["--drop-activities", "Reminder sent"]
    assert (
        main(["patterns", SAMPLE_PATH, *output_flags, *drop_flags, "--outcome-key", "grade"]) == 0
    )
    assert repr(model) in capsys.readouterr().out
    assert pd.read_csv("scores.csv")["P1"].tolist() == model.scores["P1"].round(3).tolist()
    assert cn.read_table("all.xlsx", sheet="Patterns")["name"].tolist() == model.names.tolist()
    assert set(cn.read_log("out.csv")["casenotion:pattern"]) == {"P1", "P2", "P3", "none"}

    assert main(["patterns", SAMPLE_PATH, "--model=m.zip", "--by=week", "--scores=weeks.csv"]) == 0
    assert pd.read_csv("weeks.csv")["week"].nunique() == 10


def test_command_accepts_segmenter_flags(capsys):
    flags = ["--sessions", "markers", "--start-activities", "Course page"]
    assert main(["patterns", SAMPLE_PATH, *flags]) == 0
    assert "cut by the segmenter 'markers'" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--scores", "log.csv"], "an input"),
        (["--scores", "scores.pdf"], ".xlsx"),
        (["--tables", "tables.csv"], ".xlsx"),
        (["--save-model", "missing/model.zip"], "does not exist"),
        (["--by", "week"], "needs --scores"),
    ],
)
def test_command_rejects_invalid_output_before_reading(
    tmp_path, monkeypatch, capsys, flags, message
):
    monkeypatch.chdir(tmp_path)
    log_path = tmp_path / "log.csv"
    log_path.write_text("user,activity,timestamp\n")
    assert main(["patterns", "log.csv", *flags]) == 1
    assert message in capsys.readouterr().err
    assert log_path.read_text() == "user,activity,timestamp\n"
