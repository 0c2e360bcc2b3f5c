"""Measure the faults of a log that distort a report's figures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray
from pm4py_casenotion.core.label_encoding import encode_labels, factorize_values, take_rows
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.events.placeholders import find_placeholders
from pm4py_casenotion.events.table import Events

_TAIL_SHARE = 0.01
_MIN_EVENT_COUNT = 30
_MIN_MARGIN = pd.Timedelta(days=30)


@dataclass(frozen=True, eq=False)
class DataQuality:
    """The counts behind the report's data quality section."""

    row_count: int
    duplicates: pd.Series
    """The rows that repeat an earlier row in every column, counted by activity."""
    missing_users: pd.Series | None
    """The rows without a user, counted by activity. None if the log has no user column."""
    is_stray: BoolArray
    """Whether each event is dated far outside `period`."""
    period: tuple[pd.Timestamp, pd.Timestamp]
    """The first and last local time; those of the central 98% if there are stray dates."""


def measure_data_quality(
    frame: pd.DataFrame, events: Events, user_column: str | None, placeholders: list[str] | None
) -> DataQuality:
    """Measure `frame`, the log as recorded, and `events`, the same log as analyzed."""
    activities = frame[events.keys.activity]
    missing_users = None
    if user_column in frame:
        codes, users = encode_labels(frame[user_column])
        is_missing = np.append(users.isin(find_placeholders(users, placeholders)), True)[codes]
        missing_users = _count_labels(activities[is_missing])
    times = events.local_time
    start, end = _find_central_period(times)
    margin = max((end - start) / 2, _MIN_MARGIN)
    is_stray = (times < start - margin) | (times > end + margin)
    return DataQuality(
        len(frame),
        _count_labels(take_rows(activities, _find_duplicate_rows(frame, events.keys.timestamp))),
        missing_users,
        is_stray,
        (start, end) if is_stray.any() else (times.min(), times.max()),
    )


def _count_labels(values: pd.Series) -> pd.Series:
    codes, labels = encode_labels(values, "")
    counts = pd.Series(np.bincount(codes, minlength=len(labels)), labels)
    return counts.sort_values(ascending=False, kind="stable")


def _find_duplicate_rows(frame: pd.DataFrame, timestamp_column: str) -> np.ndarray:
    """Return the indices of `frame.duplicated()`, comparing only rows that still have a match."""
    # Sorting finds the few rows with tied times in less memory than hashing all of them.
    times = pd.DatetimeIndex(frame[timestamp_column]).asi8
    order = np.argsort(times, kind="stable")
    is_first = mark_run_starts(times[order])
    indices = np.sort(order[~(is_first & np.roll(is_first, -1))])
    groups = np.zeros(len(indices), dtype=np.int64)
    for name in sorted(frame.columns, key=lambda name: name != timestamp_column):
        codes, labels = factorize_values(take_rows(frame[name], indices))
        groups = pd.factorize(groups * (len(labels) + 1) + codes + 1)[0]
        has_match = np.bincount(groups)[groups] > 1
        indices, groups = indices[has_match], groups[has_match]
    return indices[pd.Series(groups).duplicated().to_numpy()]


def _find_central_period(times: pd.DatetimeIndex) -> tuple[pd.Timestamp, pd.Timestamp]:
    tail_count = max(1, round(_TAIL_SHARE * len(times))) if len(times) >= _MIN_EVENT_COUNT else 0
    ranks = [tail_count, len(times) - 1 - tail_count]
    start, end = np.partition(times.to_numpy(), ranks)[ranks]
    return pd.Timestamp(start), pd.Timestamp(end)
