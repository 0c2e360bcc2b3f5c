"""The duration of each event, from the best source that the log provides."""

import numpy as np

from pm4py_casenotion.clusters.features.sources import ObjectEvents
from pm4py_casenotion.core.arrays import FloatArray
from pm4py_casenotion.core.sorting import argsort_events, mark_run_starts

# Model files store these values.
_RECORDED = "recorded"
_CASE_GAPS = "gaps within cases"
_OBJECT_GAPS = "gaps between an object's events"


def compute_step_durations(
    object_events: ObjectEvents, fitted_source: str | None
) -> tuple[FloatArray, str]:
    """Return the duration of each event in seconds, and a description of its source.

    :param fitted_source: the source that a fitted model used. If that was gaps within cases,
        they take precedence over recorded durations, so that the results are comparable.
    """
    events, prefers_case_gaps = object_events.events, fitted_source == _CASE_GAPS
    if events.has_intervals and not prefers_case_gaps and (events.duration > 0).any():
        return events.duration, _RECORDED
    has_informative_cases = 1 < len(events.streams) < len(events)
    if events.keys.case_id is not None and (has_informative_cases or prefers_case_gaps):
        gaps = np.diff(events.time, prepend=0) / 1e6
        return np.where(events.unowned | events.first, np.nan, gaps), _CASE_GAPS
    order = argsort_events(object_events.object_indices + 1, events.time)
    gaps = np.diff(events.time[order], prepend=0) / 1e6
    seconds = np.empty(len(events))
    seconds[order] = np.where(mark_run_starts(object_events.object_indices[order]), np.nan, gaps)
    return seconds, _OBJECT_GAPS
