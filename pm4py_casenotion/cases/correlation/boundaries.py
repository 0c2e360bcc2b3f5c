"""What the first events of groups reveal: start activities, false starts and hub values."""

import numpy as np

from pm4py_casenotion.cases.correlation.columns import combine_codes, mark_first_events
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray

_MAJOR_SHARE = 0.25
_MINOR_SHARE = 0.01
_MIN_RELATIVE_RATE = 0.5
_MIN_MERGE_LIMIT, _MAX_MERGE_LIMIT = 8, 150
_MERGE_LIMIT_SHARE = 0.05
_MAX_CASES_PER_VALUE = 30
_MAX_UNSTARTED_SHARE = 0.05
_MIN_HUB_RATIO_TO_MEDIAN = 8


def mark_boundary_states(boundary_counts: FloatArray, state_counts: FloatArray) -> BoolArray:
    """Return true for the activities that mark a start (or an end).

    :param boundary_counts: how many groups begin (or end) with each activity.
    :param state_counts: how many events have each activity.
    """
    shares = boundary_counts / max(float(boundary_counts.sum()), 1)
    rates = boundary_counts / (state_counts + 1)
    is_specific = rates >= _MIN_RELATIVE_RATE * rates[shares.argmax()]
    return (shares >= _MAJOR_SHARE) | ((shares >= _MINOR_SHARE) & is_specific)


def mark_start_events(group: IntArray, activity: IntArray) -> BoolArray:
    """Return true for the events whose activity typically begins a group."""
    state_counts = np.bincount(activity, group >= 0)
    first_counts = np.bincount(activity, mark_first_events(group))
    return mark_boundary_states(first_counts, state_counts)[activity]


def measure_false_starts(group: IntArray, values: IntArray, activity: IntArray) -> float:
    """Return the share of groups that begin in mid-case after ``group`` is split by ``values``.

    It is near 0 if ``values`` is constant within cases. Groups that begin in mid-case before the
    split, as in an extract that omits earlier events, are allowed for.
    """
    is_first, is_start = mark_first_events(group), mark_start_events(group, activity)
    is_refined_first = mark_first_events(combine_codes(group, values))
    if not is_first.any():
        return 0.0
    return float(1 - is_start[is_refined_first].mean() / max(is_start[is_first].mean(), 1e-9))


def get_merge_limit(case_count: int) -> int:
    """Return the greatest number of cases, out of ``case_count``, that references may join."""
    return int(np.clip(_MERGE_LIMIT_SHARE * case_count, _MIN_MERGE_LIMIT, _MAX_MERGE_LIMIT))


def mark_hubs(group: IntArray, activity: IntArray) -> BoolArray:
    """Return true for each code of ``group`` that is far larger than the rest and is no case.

    A long case has one start. A hub, such as a collective invoice or an unlisted placeholder, has
    many or none.
    """
    is_filled = group >= 0
    sizes = np.bincount(group[is_filled])
    if not len(sizes):
        return np.zeros(0, dtype=bool)
    limit = min(get_merge_limit(int(np.count_nonzero(sizes))), _MAX_CASES_PER_VALUE)
    is_large = sizes > max(limit, _MIN_HUB_RATIO_TO_MEDIAN * np.median(sizes[sizes > 0]))
    if not is_large.any():
        return is_large
    is_start = mark_start_events(group, activity)
    start_counts = np.bincount(group[is_filled], is_start[is_filled])
    is_first = mark_first_events(group)
    has_start = np.bincount(group[is_first], is_start[is_first]) > 0
    # The extract may omit the start of a long case, which then has several activities.
    kind_counts = np.bincount(group[mark_first_events(combine_codes(group, activity))])
    is_implausible = (kind_counts == 1) | (sizes > _MAX_UNSTARTED_SHARE * sizes.sum())
    return is_large & ((start_counts > limit) | (~has_start & is_implausible))
