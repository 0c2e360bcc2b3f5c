"""Timestamps as spreadsheets, databases and mixed sources write them."""

import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.timestamps.parsing import parse_times
from pm4py_casenotion.timestamps.split_columns import parse_time_columns

NINE = pd.Timestamp("2024-03-14 09:00", tz="UTC")


@pytest.mark.parametrize(
    ("values", "offsets"),
    [
        (["1710406800", "1710406830", "1710406860500"], ["0s", "30s", "60.5s"]),
        ([1710406800250, 1710406830], ["0.25s", "30s"]),
        (["1.7104068E9", "1.710406830e+09"], ["0s", "30s"]),
        (["1.710406800123E+12", "1710406830000"], ["0.123s", "30s"]),
        (["1.710406800123456789E+18"], ["123456789ns"]),
    ],
)
def test_unix_times_are_read_exactly(values, offsets):
    assert parse_times(pd.Series(values)).tolist() == list(NINE + pd.to_timedelta(offsets))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1.71041E+12", "1,71042E+12"], "spreadsheet has rounded"),
        ([1.71041e12, 1.71041e12, 1.71042e12], "spreadsheet has rounded"),
        (
            ["2024-03-14 10:00:00+02:00", "2024-03-14 10:01:00"],
            "Row 2 .*lacks the UTC offset.*timezone",
        ),
        (["25/05/14 16:30:00"], "14 May 2025 or 25 May 2014"),
    ],
)
def test_ambiguous_times_are_rejected_with_their_cause(values, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        parse_times(pd.Series(values))


def test_timezone_applies_to_the_values_without_an_offset():
    values = pd.Series(["2024-03-14 10:00:00+01:00", "2024-03-14 10:00:00"])
    assert parse_times(values, timezone="Europe/Berlin").tolist() == [NINE] * 2


@pytest.mark.parametrize(
    ("value", "timestamp_format"),
    [("14/Mar/2024:09:00:00", None), ("1710406800", None), ("14032024 0900", "%d%m%Y %H%M")],
)
def test_drop_untimed_skips_unreadable_rows(value, timestamp_format):
    log = pd.DataFrame({"activity": "a", "time": ["failed", value, value, "to start", value]})
    with pytest.raises(cn.CaseNotionError, match=r"2 rows of 5; drop_untimed=True"):
        cn.segment(log, timestamp_format=timestamp_format)
    with pytest.warns(cn.CaseNotionWarning, match="2 events of 5"):
        result = cn.segment(log, timestamp_format=timestamp_format, drop_untimed=True)
    assert result["time:timestamp"].tolist() == [NINE] * 3


@pytest.mark.parametrize(
    "dates",
    ["20240314", "20240314.000000", "2024-03-14 00:00:00.000000", pd.Timestamp("2024-03-14")],
)
@pytest.mark.parametrize(
    "times",
    [
        ["090000", "240000"],
        ["90000.000000", "240000.000000"],
        ["09:00:00", "24:00:00"],
        ["1970-01-01 09:00:00.000", "1970-01-01 24:00:00.000"],
        ["09:00:00", "1900-01-01 00:00:00"],
        pd.to_timedelta(["9h", "24h"]),
    ],
)
def test_sap_date_and_time_columns_are_joined(dates, times):
    parsed = parse_time_columns(pd.DataFrame({"UDATE": dates, "UTIME": times}), "UDATE")
    assert parsed.tolist() == [NINE, NINE + pd.Timedelta(hours=15)]
