"""Cells that no analysis uses are written to CSV as they were read, except for formulas."""

import csv
import io
import pickle

import pandas as pd
import pytest

import pm4py_casenotion as cn

CELLS = {
    "release": ["3.10", "3.12", "3.20"],
    "items": ["1,2", "3,4", ""],
    "price": ["€12.50", "-€7.00", "€12.5"],
    "total": ["1.234,50", "7,00-", "NA"],
    "count": ["1", "-", "-5"],
    "flag": ["TRUE", "false", "True"],
    "ratio": ["1.7E7", "2", "0.10"],
    "seen": ["2024-03-14 10:00:00Z", "2024-03-14T10:00:00.5+00:00", "null"],
}


def read_cells(path):
    rows = list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8"), newline="")))
    return {name: [row[name] for row in rows] for name in rows[0]}


@pytest.fixture
def write_input(tmp_path):
    def write(minutes=(0, 1, 2)):
        times = [f"2024-03-14 10:0{minute}" for minute in minutes]
        frame = pd.DataFrame({"user": "u", "activity": "a", "timestamp": times, **CELLS})
        frame.to_csv(tmp_path / "in.csv", index=False)
        return tmp_path / "in.csv"

    return write


@pytest.mark.parametrize("minutes", [(0, 1, 2), (2, 1, 0), (1, 0, 2)])
def test_cells_are_unchanged_by_segment(write_input, tmp_path, minutes):
    cases = cn.segment(write_input(minutes), variant="timeout")
    assert sorted(cases["price"]) == [-7, 12.5, 12.5]
    cn.write_log(cases, tmp_path / "out.csv")
    actual = read_cells(tmp_path / "out.csv")
    assert {name: [actual[name][minute] for minute in minutes] for name in CELLS} == CELLS


def test_filtered_rows_keep_cells_and_modified_columns_do_not(write_input, tmp_path):
    log = pickle.loads(pickle.dumps(cn.read_log(write_input())))
    log.to_parquet(tmp_path / "log.parquet")
    cn.write_log(log[1:].reset_index().assign(price=[1.0, 12.5]), tmp_path / "out.csv")
    actual = read_cells(tmp_path / "out.csv")
    assert (actual["release"], actual["price"]) == (["3.12", "3.20"], ["1.0", "12.5"])


def test_formulas_are_escaped_and_read_back(tmp_path):
    formulas = ["=1+1", "@SUM(A1)", "-1+1", "+cmd", "'=1", " =1"]
    others = ["-5", "-1,5", "+49 170 1234", "-", "'quoted", "'-5", "a=1"]
    log = pd.DataFrame({"activity": formulas + others, "=name": "x"})
    cn.write_log(log, tmp_path / "out.csv")
    actual = read_cells(tmp_path / "out.csv")
    assert actual["activity"] == [f"'{formula}" for formula in formulas] + others
    assert "'=name" in actual
    pd.testing.assert_frame_equal(cn.read_log(tmp_path / "out.csv"), log)
