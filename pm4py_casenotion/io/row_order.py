"""Restore the chronological row order of a file that lists the newest event first."""

from collections.abc import Collection
from enum import Enum, auto

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.columns import find_candidate_columns, normalize_column_name

KEEP_ORDER_KEY = "casenotion:keep_order"
"""The Parquet metadata and ``attrs`` key that marks the output of ``write_log`` as ordered."""

# Concatenated exports and late events cause occasional forward steps in a descending file.
_MIN_BACKWARD_TO_FORWARD_RATIO = 5
_MIN_BACKWARD_STEP_COUNT = 2
# A smaller fraction of adjacent rows can share a value by chance.
_MIN_WITHIN_GROUP_STEP_FRACTION = 0.25
_PRECHECK_ROW_COUNT = 1000
_ALL_COLUMNS_CHECK_ROW_COUNT = 100_000


class _Direction(Enum):
    ASCENDING = auto()
    DESCENDING = auto()
    UNDETERMINED = auto()


def find_chronological_order(
    frame: pd.DataFrame, timestamp_key: str, id_keys: Collection[str]
) -> IntArray | None:
    """Return the row indices that reverse ``frame``, or None if it is not in descending order.

    :param id_keys: columns that may group the rows, in addition to the user and case columns.
    """
    normalized_id_keys = set(map(normalize_column_name, id_keys))
    group_keys = [
        *find_candidate_columns(frame.columns, "user"),
        *find_candidate_columns(frame.columns, "case_id"),
        *(name for name in frame.columns if normalize_column_name(name) in normalized_id_keys),
    ]
    # The leading rows decide for almost every file.
    head = frame.head(_PRECHECK_ROW_COUNT)
    if _detect_direction(head, timestamp_key, group_keys) is _Direction.ASCENDING:
        return None
    if _detect_direction(frame, timestamp_key, group_keys) is not _Direction.DESCENDING:
        return None
    # Any column may be the case id, and cases may be listed newest first with ascending events.
    head, other_keys = frame.head(_ALL_COLUMNS_CHECK_ROW_COUNT), frame.columns.drop(timestamp_key)
    if _detect_direction(head, timestamp_key, other_keys) is _Direction.ASCENDING:
        return None
    return _reverse_and_sort_runs(pd.DatetimeIndex(frame[timestamp_key]))


def _reverse_and_sort_runs(times: pd.DatetimeIndex) -> IntArray:
    """Return the reversed row indices, with their ascending runs sorted unless these overlap.

    Each run is one of several concatenated exports. Sorting them orders ties at their boundaries.
    """
    row_indices, times = np.arange(len(times))[::-1], times[::-1]
    is_run_start = np.append(True, times[1:] < times[:-1])
    if is_run_start.sum() == 1:
        return row_indices
    order = np.argsort(times.asi8[is_run_start][is_run_start.cumsum() - 1], kind="stable")
    return row_indices[order] if times[order].dropna().is_monotonic_increasing else row_indices


def _detect_direction(
    frame: pd.DataFrame, timestamp_key: str, group_keys: Collection[str]
) -> _Direction:
    """Return the direction of time between adjacent rows, overall or within ``group_keys``."""
    has_time = frame[timestamp_key].notna().to_numpy()
    step_signs = np.sign(np.diff(pd.DatetimeIndex(frame[timestamp_key]).asi8[has_time]))
    if (step_signs >= 0).all():
        return _Direction.ASCENDING if step_signs.any() else _Direction.UNDETERMINED
    step_subsets = [step_signs]
    for key in group_keys if step_signs.max() > 0 else ():
        if pd.api.types.infer_dtype(frame[key]) == "mixed":  # Lists cannot be compared.
            continue
        groups = frame[key][has_time]
        is_same_group = groups.eq(groups.shift()).to_numpy(bool, na_value=False)[1:]
        within_group_signs = step_signs[is_same_group]
        if within_group_signs.sum() > 0:
            return _Direction.ASCENDING
        if len(within_group_signs) >= _MIN_WITHIN_GROUP_STEP_FRACTION * len(step_signs):
            step_subsets.append(within_group_signs)
    is_descending = any(map(_is_mostly_backward, step_subsets))
    return _Direction.DESCENDING if is_descending else _Direction.UNDETERMINED


def _is_mostly_backward(step_signs: IntArray) -> bool:
    backward_count, forward_count = int((step_signs < 0).sum()), int((step_signs > 0).sum())
    min_count = max(_MIN_BACKWARD_STEP_COUNT, _MIN_BACKWARD_TO_FORWARD_RATIO * forward_count)
    return backward_count >= min_count
