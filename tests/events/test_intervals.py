"""Activities with a start and an end, a duration, or start and complete events."""

import numpy as np
import pandas as pd
import pm4py
import polars as pl
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.events.loading import load_events
from tests.events.logs import ACTIVITY, CASE, TIMESTAMP, list_variants, make_log

ORIGIN = pd.Timestamp("2024-03-14 09:00", tz="UTC")
STARTS = ORIGIN + pd.to_timedelta([0, 130, 3005, 18000, 18070, 20705], "s")
ENDS = ORIGIN + pd.to_timedelta([120, 3000, 3120, 18060, 20700, 20820], "s")
SECONDS = (ENDS - STARTS).total_seconds()
WORK = pd.DataFrame({"user": "ana", "activity": ["open", "assess", "close"] * 2})


def make_lifecycle_log():
    halves = [
        WORK.assign(timestamp=times, **{"lifecycle:transition": transition})
        for times, transition in ((STARTS, "START"), (ENDS, "COMPLETE"))
    ]
    return pd.concat(halves, ignore_index=True)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"Start Timestamp": STARTS, "Complete Timestamp": ENDS}, {}),
        ({"start_time": STARTS.astype(str), "end_time": ENDS.astype(str)}, {}),
        ({"start": STARTS, "end": ENDS}, {}),
        ({"timestamp": STARTS, "ended_at": ENDS}, {}),
        ({"start_timestamp": STARTS, TIMESTAMP: ENDS}, {}),
        ({"von": STARTS, "bis": ENDS}, {"start_timestamp_key": "von", "timestamp_key": "bis"}),
        ({"timestamp": STARTS, "duration": SECONDS}, {}),
        ({"timestamp": STARTS, "duration": SECONDS * 1000}, {}),
        ({"timestamp": STARTS, "duration": SECONDS / 60}, {}),
        ({"timestamp": ENDS, "duration": ENDS - STARTS}, {}),
        ({"start_time": STARTS, "Duration (min)": SECONDS / 60}, {}),
        ({"start_time": STARTS, "Duration": (ENDS - STARTS).astype(str).str[-8:]}, {}),
        ({"timestamp": STARTS, "effort": SECONDS}, {"duration_key": "effort"}),
    ],
)
def test_working_time_is_no_pause(columns, options):
    result = cn.segment(WORK.assign(**columns), variant="timeout", **options)
    assert list_variants(result) == ["open assess close"] * 2
    assert result[CASE].iloc[0] == "ana#20240314T090000"
    assert result["start_timestamp"].tolist() == STARTS.tolist()
    assert result[TIMESTAMP].tolist() == ENDS.tolist()


def test_pm4py_reads_the_service_times_of_a_result():
    result = cn.segment(WORK.assign(start_time=STARTS, end_time=ENDS))
    times = pm4py.get_service_time(result, start_timestamp_key="start_timestamp")
    assert times["open"] == 90


def test_lifecycle_events_give_the_same_table_as_intervals():
    paired = load_events(make_lifecycle_log())
    direct = load_events(WORK.assign(start_time=STARTS, end_time=ENDS))
    for name in ("time", "start_time", "duration", "gap", "activity"):
        np.testing.assert_array_equal(getattr(paired, name), getattr(direct, name))
    np.testing.assert_array_equal(paired.gap, [np.nan, 10, 5, 14880, 10, 5])


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
def test_start_event_stays_in_the_case_of_its_completion(container):
    result = cn.segment(container(make_lifecycle_log()), variant="timeout")
    assert list(result[ACTIVITY]) == np.repeat(WORK["activity"], 2).tolist()
    assert list(result["lifecycle:transition"]) == ["START", "COMPLETE"] * 6
    assert list(result[CASE]) == ["ana#20240314T090000"] * 6 + ["ana#20240314T140000"] * 6


def test_missing_completion_does_not_shift_later_pairs():
    events = load_events(make_lifecycle_log().drop(index=6))
    np.testing.assert_array_equal(events.duration, [np.nan, *SECONDS[1:]])


def test_time_within_an_enclosing_activity_is_not_idle():
    log = make_log([5, 100, 120, 200], start_time=make_log([4, 99, 0, 199])["timestamp"])
    np.testing.assert_array_equal(load_events(log).gap, [np.nan, 0, 0, 79 * 60])


def test_activity_in_progress_is_kept():
    result = cn.segment(WORK.assign(start_time=STARTS, end_time=ENDS.where(ENDS[-1] > ENDS)))
    assert result[TIMESTAMP].iloc[-1] == STARTS[-1]


def test_explicit_timestamp_key_stays_the_timestamp():
    log = WORK.assign(start_time=STARTS, end_time=ENDS)
    result = cn.segment(log, variant="timeout", timestamp_key="start_time")
    assert result[TIMESTAMP].tolist() == STARTS.tolist()
    assert result[CASE].nunique() == 2


@pytest.mark.parametrize(
    "columns",
    [
        {"duration": 36},
        {"duration": 86_400},
        {"start_time": ORIGIN},
        {"start_date": ENDS + pd.Timedelta(days=9), "end_date": ENDS + pd.Timedelta(days=12)},
        {"completed": ["yes", "no"] * 3},
    ],
)
def test_unrelated_column_is_no_interval(columns):
    assert not load_events(WORK.assign(timestamp=ENDS, **columns)).has_intervals


def test_duration_until_the_next_event_does_not_hide_pauses():
    log = make_log([0, 1, 1000, 1001], user="u", duration=[60, 999 * 60, 60, None])
    assert cn.segment(log, variant="timeout")[CASE].nunique() == 2


def test_raw_events_reads_intervals_only_from_named_columns():
    assert len(load_events(make_lifecycle_log())) == 6
    assert len(load_events(make_lifecycle_log(), raw_events=True)) == 12
    log = WORK.assign(timestamp=STARTS, duration=SECONDS)
    assert load_events(log).has_intervals
    assert not load_events(log, raw_events=True).has_intervals
    assert load_events(log, raw_events=True, duration_key="duration").has_intervals
