"""The rule-based segmenters ``timeout`` and ``markers``."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge

from pm4py_casenotion.cases.cuts import Cuts
from pm4py_casenotion.core.arrays import BoolArray
from pm4py_casenotion.core.durations import Duration, format_duration, parse_duration_seconds
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.events.table import Events, resolve_activities

DEFAULT_TIMEOUT = "30min"
DEFAULT_TIMEOUT_SECONDS = parse_duration_seconds(DEFAULT_TIMEOUT, "timeout")


def cut_at_timeout(
    events: Events,
    *,
    timeout: Duration = DEFAULT_TIMEOUT,
    max_length: Annotated[int, Ge(1)] | None = None,
    max_duration: Duration | None = None,
) -> Cuts:
    """Start a new case after each pause that exceeds a timeout.

    :param timeout: the longest pause within a case.
    :param max_length: the maximum number of events in a case.
    :param max_duration: the maximum time from the first event of a case to its last.
    """
    timeout_seconds = parse_duration_seconds(timeout, "timeout")
    timed_out = events.gap > timeout_seconds
    rules = {f"pause over {format_duration(timeout_seconds)}": timed_out}
    if max_length is not None or max_duration is not None:
        max_seconds = (
            None if max_duration is None else parse_duration_seconds(max_duration, "max_duration")
        )
        rules["case at its greatest length"], rules["case at its longest time"] = _cut_at_limits(
            events, timed_out | events.first, max_length, max_seconds
        )
    return Cuts.from_rules(rules)


def select_open_case(
    events: Events, starts: BoolArray, end: int, learned: dict[str, Any], options: dict[str, Any]
) -> range:
    """Return the ``carry_over`` of ``timeout``: its limits count from the last case start."""
    if options["max_length"] is None and options["max_duration"] is None:
        return range(0)
    return range(np.flatnonzero(starts[:end])[-1], end)


def resolve_markers(
    events: Events, *, start_activities: Sequence[str] = (), end_activities: Sequence[str] = ()
) -> dict[str, list[str]]:
    """Start a case at each start activity and after each end activity.

    :param start_activities: the activities that start a case.
    :param end_activities: the activities that end a case.
    """
    starts = resolve_activities(events, start_activities, "start_activities")
    ends = resolve_activities(events, end_activities, "end_activities")
    if not starts and not ends:
        raise CaseNotionError("The variant 'markers' needs start_activities or end_activities.")
    return {"starts": starts, "ends": ends}


def cut_at_markers(events: Events, learned: dict[str, list[str]]) -> Cuts:
    """Cut at the markers in ``learned``, which need not all occur in ``events``."""
    is_start = events.activities.isin(learned["starts"])[events.activity]
    is_end = events.activities.isin(learned["ends"])[events.activity]
    return Cuts.from_rules(
        {"start activity": is_start, "after an end activity": np.roll(is_end, 1)}
    )


def _cut_at_limits(
    events: Events, starts: BoolArray, max_length: int | None, max_seconds: float | None
) -> tuple[BoolArray, BoolArray]:
    """Return the cuts that ``max_length`` and ``max_seconds`` add. Each cut resets both limits."""
    event_count, time = len(events), events.time
    length_cuts, duration_cuts = np.zeros((2, event_count), dtype=bool)
    case_starts = np.flatnonzero(starts)
    case_ends = np.append(case_starts[1:], event_count)
    max_length = max_length or event_count
    max_micros = int(time.max() - time.min()) if max_seconds is None else round(max_seconds * 1e6)
    durations = time[case_ends - 1] - time[case_starts]
    exceeds = (case_ends - case_starts > max_length) | (durations > max_micros)
    for start, end in zip(case_starts[exceeds].tolist(), case_ends[exceeds].tolist(), strict=True):
        while start < end:
            candidate_times = time[start : min(start + max_length, end)]
            length = int(candidate_times.searchsorted(time[start] + max_micros, side="right"))
            start += length
            if start < end:
                (length_cuts if length == max_length else duration_cuts)[start] = True
    return length_cuts, duration_cuts
