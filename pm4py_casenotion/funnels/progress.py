"""How far each case gets along a path to a goal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pm4py_casenotion.cases.traces import Traces
from pm4py_casenotion.core.arrays import BoolArray, IntArray

_LOG_END_QUANTILE = 0.999
_COHORT_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)

type Step = Sequence[int]
"""The codes of the activities that each count as the step."""


@dataclass(frozen=True, eq=False)
class Attempts:
    """Cases up to and including their first goal event. Later events follow from the outcome."""

    traces: Traces
    goal: Step
    is_goal: BoolArray
    """One entry per event."""
    is_converted: BoolArray
    """One entry per case."""
    log_end: int
    """The time at which recording stopped, in microseconds."""

    @classmethod
    def from_traces(cls, traces: Traces, goal: Step, steps: Sequence[Step] = ()) -> Attempts:
        """Truncate each case of ``traces`` after its first event in ``goal``.

        :param steps: the given steps, if any. A case that completes them is truncated there, even
            if it has an earlier goal event.
        """
        is_goal = np.isin(traces.events.activity, goal)
        if steps:
            is_complete = compute_stages(traces, steps, allow_skips=False) == len(steps)
            is_goal &= is_complete | ~is_complete[traces.last_indices][traces.case]
        is_kept = traces.count_earlier(is_goal) == 0
        # The maximum would be a mistyped date in many real logs.
        log_end = int(np.quantile(traces.events.time, _LOG_END_QUANTILE, method="higher"))
        traces, is_goal = traces.select(is_kept), is_goal[is_kept]
        return cls(traces, goal, is_goal, is_goal[traces.last_indices], log_end)

    def compute_cohorts(self) -> IntArray:
        """Return a code of how long each case was observed, relative to the time to convert."""
        times = self.traces.events.time
        start_times = times[self.traces.first_indices]
        durations = (times[self.traces.last_indices] - start_times)[self.is_converted]
        return np.searchsorted(
            np.quantile(durations, _COHORT_QUANTILES), self.log_end - start_times
        )


def compute_stages(traces: Traces, steps: Sequence[Step], allow_skips: bool) -> IntArray:
    """Return the number of the furthest of ``steps`` that its case has reached at each event.

    :param allow_skips: whether a step counts even if the case has not taken the earlier ones.
    """
    activity = traces.events.activity
    if allow_skips:
        step_numbers = np.zeros(len(traces.events.activities), dtype=np.int64)
        for number, step in enumerate(steps, 1):
            step_numbers[list(step)] = number
        offsets = traces.case * (len(steps) + 1)
        return np.maximum.accumulate(step_numbers[activity] + offsets) - offsets
    stages = np.zeros(len(activity), dtype=np.int64)
    is_eligible = np.ones(len(activity), dtype=bool)
    for step in steps:
        is_match = is_eligible & np.isin(activity, step)
        is_eligible = traces.count_earlier(is_match) > 0
        stages += is_eligible | is_match
    return stages
