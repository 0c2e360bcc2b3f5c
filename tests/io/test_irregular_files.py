"""Twelve synthetic logs, each with an irregularity that occurs in real exports."""

from pathlib import Path

import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.core.columns import ACTIVITY, CASE, TIMESTAMP

INPUT_DIRECTORY = Path(__file__).parent / "irregular_files"


def group_activities_by_user(log):
    return log.groupby("user")[ACTIVITY].agg(list).to_dict()


def test_null_marker_labels_stay_text():
    log = cn.segment(INPUT_DIRECTORY / "na_like_values.csv")
    assert group_activities_by_user(log) == {
        "NA": ["home", "None"],
        "null": ["home", "search"],
        "u3": ["home", "N/A"],
    }


def test_semicolon_csv_with_day_first_dates_is_parsed():
    log = cn.segment(INPUT_DIRECTORY / "day_first_semicolon.csv")
    assert group_activities_by_user(log) == {
        "u1": ["home", "search", "pay"],
        "u2": ["home", "search"],
    }
    dates = log.groupby("user")[TIMESTAMP].agg(lambda times: list(times.dt.strftime("%d %m")))
    assert dates.to_dict() == {"u1": ["12 03", "12 03", "13 03"], "u2": ["02 04", "02 04"]}


def test_epoch_seconds_and_ids_beyond_float_precision_are_exact():
    with pytest.warns(cn.CaseNotionWarning, match="user"):
        log = cn.segment(INPUT_DIRECTORY / "epoch_seconds.csv")
    assert len(log) == 5
    assert log[TIMESTAMP].min() == pd.Timestamp("2024-03-04 09:00Z")
    assert group_activities_by_user(log) == {
        "9007199254740993": ["home", "search"],
        "9007199254740992": ["home", "pay"],
    }


def test_unsorted_rows_are_sorted_stably():
    log = cn.segment(INPUT_DIRECTORY / "unsorted_and_tied.csv")
    assert group_activities_by_user(log) == {
        "u1": ["home", "search", "pay"],
        "u2": ["open", "login", "browse"],
    }


def test_windows_1252_labels_round_trip_through_xes(tmp_path):
    with pytest.warns(cn.CaseNotionWarning, match="cp1252"):
        log = cn.segment(INPUT_DIRECTORY / "windows_1252.csv")
    cn.write_log(log, tmp_path / "log.xes")
    assert group_activities_by_user(cn.read_log(tmp_path / "log.xes")) == {
        "u1": ["Menü öffnen", 'Preis < 5 €, "neu" & gut'],
        "u2": ["Menü öffnen", "Café"],
    }


def test_duplicate_timestamp_name_selects_first_column():
    with pytest.warns(cn.CaseNotionWarning, match="timestamp"):
        log = cn.segment(INPUT_DIRECTORY / "repeated_header.xlsx")
    assert len(log) == 4
    assert log[TIMESTAMP].min() == pd.Timestamp("2024-03-04 09:00Z")


def test_traces_without_ids_do_not_merge_users():
    log = cn.segment(INPUT_DIRECTORY / "no_trace_ids.xes")
    assert group_activities_by_user(log) == {"u1": ["home", "search"], "u2": ["home", "pay"]}
    assert log.groupby(CASE)["user"].nunique().max() == 1


def test_nested_attributes_round_trip_through_xes(tmp_path):
    path = tmp_path / "log.xes"
    cn.write_log(cn.segment(INPUT_DIRECTORY / "nested_lists.xes"), path)
    log = cn.read_log(path)
    assert group_activities_by_user(log) == {"u1": ["home", "search"]}
    assert log["widget"][0] == {"value": "banner", "children": {"concept:name": "spring offer"}}
    assert log["tags"][1]["children"] == [("tag", "red"), ("tag", "small")]
    assert '<string key="area" value="front"/>' in path.read_text()


def test_timestamps_beyond_nanosecond_range_do_not_overflow():
    times = cn.segment(INPUT_DIRECTORY / "far_future.xes")[TIMESTAMP]
    assert times.iloc[0].year == 2890
    assert times.diff().dt.total_seconds().tolist()[1:] == [30, 30]


@pytest.mark.parametrize(
    ("file_name", "message"),
    [
        ("minutes_only.csv", "'timestamp' holds '59:41.2'"),
        ("step_numbers.csv", "'timestamp' holds '1'.*not a date"),
        ("web_page.xes", "HTML.*not XES"),
    ],
)
def test_unreadable_file_error_names_file_and_cause(file_name, message):
    with pytest.raises(cn.CaseNotionError, match=f"{file_name}.*{message}"):
        cn.segment(INPUT_DIRECTORY / file_name)
