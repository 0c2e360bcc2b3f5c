"""Test the contract of the bundled plugins' readers and checks, if they are installed."""

import pandas as pd
import polars as pl
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cli.main import main
from pm4py_casenotion.io.eventlog import convert_frame_to_eventlog

CASE, ACTIVITY, TIME = "case:concept:name", "concept:name", "time:timestamp"
MOODLE_FILES = {
    "export.csv": "Time,User full name,Component,Event name,Description\n"
    + "".join(
        f"\"14/03/24, 09:0{n}\",007,System,Viewed {n % 2},The user with id '7' viewed it.\n"
        for n in (3, 2, 1)
    )
}
SAP_FILES = {
    "CDHDR.csv": "OBJECTCLAS,OBJECTID,CHANGENR,USERNAME,UDATE,UTIME\n"
    + "".join(f"KRED,42,{n},007,20240314,090{n}00\n" for n in (1, 2, 3)),
    "CDPOS.csv": "OBJECTCLAS,OBJECTID,CHANGENR,TABNAME,FNAME,CHNGIND\n"
    + "".join(f"KRED,42,{n},LFA1,NAME{n % 2},U\n" for n in (1, 2, 3)),
}
FILES_BY_READER = {"moodle": MOODLE_FILES, "moodle_students": MOODLE_FILES, "sap": SAP_FILES}
RULES = {
    "segregation_of_duties": {"first": "Create requisition", "second": "Approve requisition"},
    "step_order": {"first": "Approve requisition", "then": "Create order"},
    "unusual_hours": {},
    "behavioural_outliers": {},
}


def skip_unless_registered(kind, name):
    if name not in cn.list_variants(kind)["variant"].tolist():
        pytest.skip("the plugin is not installed")


@pytest.fixture(params=FILES_BY_READER)
def reader_export(request, tmp_path):
    skip_unless_registered("readers", request.param)
    for name, text in FILES_BY_READER[request.param].items():
        (tmp_path / name).write_text(text)
    return request.param, tmp_path / next(iter(FILES_BY_READER[request.param]))


def test_reader_works_in_verbs_and_command(reader_export):
    reader, path = reader_export
    cases = cn.segment(path, reader=reader, timezone="Europe/Berlin")
    assert cases[TIME].tolist() == [pd.Timestamp(f"2024-03-14 08:0{n}Z") for n in (1, 2, 3)]
    assert cases[ACTIVITY].nunique() == 2
    assert cn.discover_clusters(path, reader=reader).labels.index.tolist() == ["007"]
    output_path = path.with_name("cases.xes")
    tokens = ["segment", str(path), "--reader", reader, "--timezone", "Europe/Berlin"]
    assert main([*tokens, "-o", str(output_path)]) == 0
    assert cn.read_log(output_path)[CASE].tolist() == cases[CASE].tolist()


def test_reader_error_names_invalid_file(reader_export):
    reader, path = reader_export
    header = path.read_bytes().splitlines()[0]
    for content in (b"", header, b"a,b\n1,2\n", bytes(range(256))):
        path.write_bytes(content)
        with pytest.raises(cn.CaseNotionError, match=path.name):
            cn.read_log(path, variant=reader)


@pytest.mark.parametrize("check", RULES)
def test_check_result_is_independent_of_log_container(check, tmp_path):
    skip_unless_registered("checks", check)
    log, rules = cn.sample_log("invoices"), {check: RULES[check]}
    original, expected = log.copy(deep=True), cn.run_checks(log, rules)
    assert expected.complete and len(expected.table)
    cn.write_log(log, tmp_path / "log.xes")
    for container in (pl.from_pandas(log), convert_frame_to_eventlog(log), tmp_path / "log.xes"):
        assert repr(cn.run_checks(container, rules)) == repr(expected)
    pd.testing.assert_frame_equal(log, original)
