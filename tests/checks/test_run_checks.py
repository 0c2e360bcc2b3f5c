import openpyxl
import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cli.main import main

LOG = pd.DataFrame(
    {
        "Case ID": ["c2", "c1", "c1"],
        "Activity": ["pay", "=1+1", "pay"],
        "Time": ["2024-01-02T09:00Z", "2024-01-01T09:00Z", "2024-01-01T10:00Z"],
        "User": ["NONE", "ann", "bob"],
    }
)


def find_activity(events, *, activity: str):
    """An activity occurs."""
    return pd.DataFrame({"event": events.frame.index[events.frame["concept:name"] == activity]})


def corrupt_frame_and_raise(events):
    del events.frame["concept:name"]
    return 1 / 0


@pytest.fixture(autouse=True)
def registered_checks(plug_in):
    plug_in(
        "checks",
        cn.Variant("occurs", find_activity),
        cn.Variant("crashes", corrupt_frame_and_raise),
    )


def test_findings_include_event_attributes():
    audit = cn.run_checks(LOG, {"occurs": {"activity": "pay"}}, timezone="Europe/Berlin")
    assert audit.table["case"].tolist() == ["c1", "c2"]
    assert audit.table["user"].fillna("nobody").tolist() == ["bob", "nobody"]
    assert audit.table["timestamp"].dt.hour.tolist() == [11, 10]
    assert audit.table["message"][0] == "An activity occurs."
    assert audit.complete
    assert audit.status.loc["crashes", "status"] == "no rule"


def test_crashed_check_makes_audit_incomplete():
    with pytest.warns(cn.CaseNotionWarning, match="ZeroDivisionError"):
        audit = cn.run_checks(LOG, {"crashes": {}, "occurs": {"activity": "none such"}})
    assert audit.status["status"].tolist()[:2] == ["not run", "passed"]
    assert not audit.complete
    assert audit.table["message"].str.startswith("not run").tolist() == [True]
    assert "incomplete" in audit.findings()[0]


@pytest.mark.parametrize(
    "result", [None, pd.DataFrame({"event": [3]}), pd.DataFrame({"event": ["a"]})]
)
def test_invalid_check_result_makes_audit_incomplete(plug_in, result):
    plug_in("checks", cn.Variant("wrong", lambda events: result))
    with pytest.warns(cn.CaseNotionWarning):
        assert not cn.run_checks(LOG, checks=["wrong"]).complete


def test_audit_write_escapes_formulas(tmp_path):
    audit = cn.run_checks(LOG, {"occurs": {"activity": "=1+1"}})
    audit.write(tmp_path / "f.xlsx")
    audit.write(tmp_path / "f.csv")
    workbook = openpyxl.load_workbook(tmp_path / "f.xlsx")
    assert {"Findings", "Status"} <= set(workbook.sheetnames)
    assert [cell.data_type for cell in workbook["Findings"][2] if cell.value == "=1+1"] == ["s"]
    assert ",'=1+1," in (tmp_path / "f.csv").read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_rules_file_accepts_encodings_and_line_endings(tmp_path, encoding, newline):
    text = 'timezone = "+02:00"\n[[occurs]]\nname = "Prüfung"\nactivity = "pay"\n'
    (tmp_path / "r.toml").write_bytes(text.replace("\n", newline).encode(encoding))
    finding = cn.run_checks(LOG, tmp_path / "r.toml").table.iloc[0]
    assert (finding["rule"], finding["timestamp"].hour) == ("Prüfung", 12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rule"),
        ("[ocurs]", "Did you mean 'occurs'"),
        ("[occurs]", "needs the option 'activity'"),
        ("[occurs]\nactivty = 'a'", "Did you mean 'activity'"),
        ("[occurs]\nactivity = pay", "not valid TOML.*line 2"),
        ("[crashes]\ntimezone = 'UTC'", "at the top"),
        ("timzone = 'UTC'", "Did you mean 'timezone'"),
    ],
)
def test_run_checks_rejects_invalid_rules_file(tmp_path, text, message):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(cn.CaseNotionError, match=f"r.toml.*{message}"):
        cn.run_checks(LOG, tmp_path / "r.toml")


def test_check_command_sets_exit_status(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    LOG.to_csv("log.csv", index=False)
    (tmp_path / "r.toml").write_text("[occurs]\nactivity = 'pay'")
    assert main(["check", "log.csv", "--rules", "r.toml", "-o", "f.csv"]) == 0
    assert len(cn.read_table("f.csv")) == 2
    assert main(["check", "log.csv", "--rules", "r.toml", "--fail-on-findings"]) == 2
    assert main(["check", "log.csv", "--rules", "r.toml", "-o", "./log.csv"]) == 1
    assert len(cn.read_log("log.csv")) == 3
    assert main(["check", "log.csv", "--checks", "crashes"]) == 1
    assert "crashes: not run" in capsys.readouterr().out
