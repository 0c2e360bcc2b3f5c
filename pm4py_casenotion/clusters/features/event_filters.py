"""Event selection by period and by case completeness (section 3.1 of the paper)."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.options import to_list
from pm4py_casenotion.events.table import Events, resolve_activities

_ISO_DATE_PATTERN = re.compile(r"\d{4}(Q[1-4]|-\d\d(-\d\d([ T]\d\d:\d\d(:\d\d)?)?)?)?")
_MIN_BOUNDARY_RATE = 0.5


def select_period(events: Events, period: Any) -> BoolArray:
    """Return the mask of ``events`` in ``period``, including the whole of both bounds."""
    bounds = to_list(period)
    if len(bounds) not in (1, 2):
        raise CaseNotionError(f"period={period!r} must be one date, or a start and an end date.")
    is_selected = np.ones(len(events), dtype=bool)
    if bounds[0] not in (None, ""):
        start = _parse_period_bound(bounds[0], is_end=False)
        is_selected &= events.get_comparable_times(start) >= start
    if bounds[-1] not in (None, ""):
        end = _parse_period_bound(bounds[-1], is_end=True)
        is_selected &= events.get_comparable_times(end) <= end
    if not is_selected.any():
        times = events.local_time
        raise CaseNotionError(
            f"No event falls in period={period!r}. The log runs from {times.min():%Y-%m-%d} to "
            f"{times.max():%Y-%m-%d}."
        )
    return is_selected


def select_complete_cases(
    events: Events,
    is_selected: BoolArray,
    start_activities: Sequence[str],
    end_activities: Sequence[str],
) -> tuple[BoolArray, list[str], list[str]]:
    """Restrict ``is_selected`` to cases whose selected events include a start and an end.

    Return the new mask with the start and end activities, which are inferred if empty.
    """
    if events.keys.case_id is None:
        raise CaseNotionError("complete_cases needs a case id. Name its column with case_id_key.")
    starts = resolve_activities(events, start_activities, "start_activities")
    starts = starts or _infer_boundary_activities(events, events.first)
    ends = resolve_activities(events, end_activities, "end_activities")
    ends = ends or _infer_boundary_activities(events, np.roll(events.first, -1))
    for activities in (starts, ends):
        is_match = is_selected & events.activities.isin(activities)[events.activity]
        has_match = np.bincount(events.stream[is_match], minlength=len(events.streams)) > 0
        is_selected = is_selected & has_match[events.stream]
    if not is_selected.any():
        raise CaseNotionError(
            f"No case both starts with {format_items(starts)} and ends with {format_items(ends)}. "
            "Name others with start_activities and end_activities, or widen the period."
        )
    return is_selected, starts, ends


def _parse_period_bound(bound: Any, is_end: bool) -> pd.Timestamp:
    """Return the first instant of ``bound``, or its last instant if ``is_end``."""
    try:
        if hasattr(bound, "hour"):
            return pd.Timestamp(bound)
        if not _ISO_DATE_PATTERN.fullmatch(text := str(bound).strip()):
            raise ValueError(bound)
        span = pd.Period(text)
        return (span.end_time if is_end else span.start_time).floor("us")
    except ValueError:
        raise CaseNotionError(
            f"period must contain ISO dates, got {bound!r}. Write the year first, as in '2024', "
            "'2024Q1', '2024-03' or '2024-03-31'."
        ) from None


def _infer_boundary_activities(events: Events, is_boundary: BoolArray) -> list[str]:
    """Return the activities that are at ``is_boundary`` in most of the cases that contain them."""
    activity_count = len(events.activities)
    pairs = pd.unique(events.stream.astype(np.int64) * activity_count + events.activity)
    case_counts = np.bincount(pairs % activity_count)
    rates = np.bincount(events.activity[is_boundary], minlength=activity_count) / case_counts
    return list(events.activities[rates >= min(_MIN_BOUNDARY_RATE, rates.max())])
