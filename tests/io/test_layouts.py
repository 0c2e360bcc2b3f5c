"""Tables without a header, with one row per visit, or in a format that a plugin recognizes."""

import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cli.main import main

NAMES = ["user", "note", "activity", "timestamp"]


@pytest.fixture
def write_text(tmp_path):
    def write(text):
        (tmp_path / "log.csv").write_text(text, encoding="utf-8")
        return tmp_path / "log.csv"

    return write


@pytest.mark.parametrize("time", ["1710406800", "2024-03-14 09:00:00", "14.03.2024 09:00"])
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_missing_header_requires_column_names(tmp_path, time, suffix):
    rows = pd.DataFrame([["71", None, "view", time], ["72", None, "buy", time]])
    path = tmp_path / f"log{suffix}"
    (rows.to_csv if suffix == ".csv" else rows.to_excel)(path, header=False, index=False)
    with pytest.raises(cn.CaseNotionError, match=r"no header row.*column_names="):
        cn.read_log(path)
    with pytest.raises(cn.CaseNotionError, match="column_names must have 4"):
        cn.read_log(path, column_names=NAMES[:3])
    assert cn.segment(path, column_names=NAMES)["concept:name"].tolist() == ["view", "buy"]


def test_command_gives_column_names_as_flag(write_text, capsys):
    path = str(write_text("71,x,view,1710406800\n71,x,buy,1710406860\n"))
    assert main(["segment", path]) == 1
    assert "--column-names ... ... ... timestamp" in capsys.readouterr().err
    assert main(["segment", path, "--column-names", *NAMES]) == 0


@pytest.mark.parametrize("stray_line", ["backup:,failed,to", "a,b,c,d,e", "failed"])
@pytest.mark.filterwarnings("ignore::pm4py_casenotion.CaseNotionWarning")
def test_drop_untimed_skips_stray_lines(write_text, stray_line):
    path = write_text(
        f"user,time,activity\nu,2024-03-14 09:00,a\n{stray_line}\nu,2024-03-14 09:01,b\n"
    )
    with pytest.raises(cn.CaseNotionError, match="drop_untimed=True"):
        cn.segment(path)
    assert cn.segment(path, drop_untimed=True)["concept:name"].tolist() == ["a", "b"]


@pytest.mark.parametrize("template", ["{} (actionDetails {})", "{}_{}", "step{1}_{0}", "a.{1}.{0}"])
def test_numbered_columns_become_rows(write_text, template):
    names = [template.format(stem, step) for step in (1, 2, 10) for stem in ("url", "timestamp")]
    path = write_text(
        f"visitor,address1,address2,{','.join(names)}\n"
        "b,x,y,/home,1710407800,/help,1710407840,,\n"
        "a,x,y,/home,1710406800,/price,1710406800,/buy,1710406800\n"
    )
    log = cn.read_log(path)
    assert list(log.columns) == ["visitor", "address1", "address2", "url", "timestamp"]
    assert " ".join(log["visitor"] + log["url"]) == "b/home b/help a/home a/price a/buy"


def test_numbered_attributes_of_events_stay_columns(write_text):
    path = write_text("user,activity,timestamp,date1,date2,x1,x2\nu,a,2024-03-14 09:00,,,p,q\n")
    assert cn.read_log(path).shape == (1, 7)


@pytest.fixture
def till_plugin():
    def read_till(path, *, year: int | None = None):
        if year is None:
            raise cn.CaseNotionError("The times have no year. Pass year=2016.")
        return pd.DataFrame({"user": ["u"], "activity": "sale", "timestamp": f"{year}-03-14"})

    class Plugin:
        @cn.hookimpl
        def casenotion_readers(self):
            yield cn.Variant("till", read_till, detect=lambda head: head.startswith("TILL"))

    name = cn.register_plugin(Plugin())
    yield
    cn.unregister_plugin(name)


def test_message_of_recognized_reader_fits_each_interface(till_plugin, write_text, capsys):
    path = write_text("TILL,DAY\n1,14 March\n")
    with pytest.raises(cn.CaseNotionError, match="Pass year=2016"):
        cn.read_log(path)
    with pytest.raises(cn.CaseNotionError, match=r"Pass reader_options=\{'year': 2016\}"):
        cn.segment(path)
    assert main(["segment", str(path)]) == 1
    assert "Pass --year 2016" in capsys.readouterr().err
    assert cn.segment(path, reader_options={"year": 2016})["concept:name"].tolist() == ["sale"]
    assert main(["segment", str(path), "--year", "2016"]) == 0


def test_call_that_names_raw_columns_bypasses_plugin(till_plugin, write_text):
    path = write_text("TILL,DAY\n1,2024-03-14\n")
    assert list(cn.read_log(path, timestamp_key="DAY").columns) == ["TILL", "DAY"]
    assert list(cn.read_log(path, decimal=",").columns) == ["TILL", "DAY"]
