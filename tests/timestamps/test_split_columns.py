"""Timestamps that are split into a date column and a time-of-day column."""

import pandas as pd
import pytest

import pm4py_casenotion as cn


def read_log_from_text(directory, text, **options):
    (directory / "log.csv").write_text(text, encoding="utf-8")
    return cn.read_log(directory / "log.csv", **options)


def test_read_log_joins_date_and_time_columns_by_default(tmp_path):
    log = read_log_from_text(tmp_path, "Activity,Date,Time\na,14.03.2024,09:30\n")
    assert log["Time"][0] == pd.Timestamp("2024-03-14 09:30Z")


@pytest.mark.parametrize("key_index", [0, 1])
@pytest.mark.parametrize(
    "column_pair",
    [
        ("Date", "Time"),
        ("Datum", "Uhrzeit"),
        ("Erfassungsdatum", "Erfassungszeit"),
        ("Entry date", "Entry time"),
        ("UDATE", "UTIME"),
    ],
)
def test_timestamp_key_may_name_either_column_of_pair(tmp_path, column_pair, key_index):
    text = f"Due date;Wait time;{';'.join(column_pair)}\n30.04.2024;01:00;14.03.2024;09:30\n"
    timestamp_key = column_pair[key_index]
    log = read_log_from_text(tmp_path, text, timestamp_key=timestamp_key)
    assert log[timestamp_key].tolist() == [pd.Timestamp("2024-03-14 09:30Z")]


@pytest.mark.parametrize(
    ("text", "options", "expected_time"),
    [
        ("Date;Wait time\n14.03.2024;01:00\n", {}, "00:00"),
        ("Date;Time\n14.03.2024 09:30;01:00\n", {}, "09:30"),
        ("Date;Event date;Event time\n14.03.2024;13.03.2024;01:00\n", {}, "00:00"),
        ("Date;Time\n1710408600;01:00\n", {}, "09:30"),
        ("Date;Time\n14.03.2024;01:00\n", {"timestamp_format": "%d.%m.%Y"}, "00:00"),
    ],
)
def test_date_column_is_not_joined_with_unrelated_time(tmp_path, text, options, expected_time):
    log = read_log_from_text(tmp_path, text, timestamp_key="Date", **options)
    assert log["Date"].tolist() == [pd.Timestamp(f"2024-03-14 {expected_time}Z")]
