"""The conversion, loss and time at each step, and what the cases that leave do instead."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.proportions import compute_wilson_interval
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.funnels.progress import Attempts, Step, compute_stages

STEP_SEPARATOR = " or "
END_OF_CASE = "(end of case)"
MIN_CASE_COUNT = 10
"""With fewer cases, a funnel has counts but no rates."""
_MAX_DISCOVERED_STEPS = 12
_RATE_COLUMNS = ["share", "conversion", "loss_rate", "loss_low", "loss_high"]
_WAIT_QUANTILE = 0.9
# An activity that ends this share of its cases, such as "cancel", closes a case.
_MIN_FINAL_SHARE = 0.9


def name_step(step: Step, activities: pd.Index) -> str:
    """Return the label of ``step``."""
    return STEP_SEPARATOR.join(activities[list(step)])


def shorten_path(attempts: Attempts, path: list[Step]) -> list[Step]:
    """Return a discovered ``path``, without the steps that lose the fewest cases if it is long."""
    if len(path) <= _MAX_DISCOVERED_STEPS:
        return path
    stages = compute_stages(attempts.traces, path, allow_skips=True)
    losses = np.bincount(stages[attempts.traces.last_indices], minlength=len(path) + 1)[1:]
    losses[[0, -1]] = len(attempts.traces) + 1
    return [path[i] for i in np.sort(np.argsort(-losses, kind="stable")[:_MAX_DISCOVERED_STEPS])]


def build_step_tables(
    attempts: Attempts, steps: Sequence[Step], allow_skips: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return ``Funnel.steps`` and ``Funnel.exits``."""
    traces, events = attempts.traces, attempts.traces.events
    stages = compute_stages(traces, steps, allow_skips)
    final_stages = stages[traces.last_indices]
    arrivals = np.flatnonzero(traces.starts | mark_run_starts(stages))
    continues = ~np.append(traces.starts[arrivals[1:]], True)
    waits = pd.Series(np.diff(events.time[arrivals], append=0)[continues])
    waits_by_stage = waits.groupby(stages[arrivals[continues]])
    max_waits = waits_by_stage.quantile(_WAIT_QUANTILE).reindex(range(len(steps) + 1)).to_numpy()
    deadlines = events.time[arrivals[~continues]] + max_waits[final_stages]

    def count_by_step(numbers: IntArray) -> IntArray:
        return np.bincount(numbers, minlength=len(steps) + 1)[1:]

    stopped = count_by_step(final_stages)
    reached = stopped[::-1].cumsum()[::-1]
    is_lost = final_stages < len(steps)
    lost = count_by_step(final_stages[is_lost])
    names = [name_step(step, events.activities) for step in steps]
    table = pd.DataFrame({"activity": names}, pd.RangeIndex(1, len(steps) + 1, name="step"))
    table["cases"] = reached
    table["share"] = reached / len(traces)
    table["conversion"] = table["cases"] / table["cases"].shift(fill_value=len(traces))
    table["lost"] = lost
    table["loss_rate"] = table["lost"] / table["cases"]
    table["loss_low"], table["loss_high"] = compute_wilson_interval(lost, reached)
    table.loc[len(steps), ["loss_rate", "loss_low", "loss_high"]] = np.nan
    table["median_time"] = pd.to_timedelta(waits_by_stage.median().round(), "us")
    table["skipped"] = reached - count_by_step(stages[arrivals])
    table["bypassed"] = count_by_step(final_stages[is_lost & attempts.is_converted])
    table["open"] = count_by_step(final_stages[_mark_open_cases(attempts, deadlines)])
    if len(traces) < MIN_CASE_COUNT:
        table[_RATE_COLUMNS] = np.nan
    exits = _count_exits(attempts, steps, stages, is_lost & (final_stages > 0))
    exits.insert(1, "activity", table["activity"][exits["step"]].array)
    exits["share"] = exits["cases"] / lost[exits["step"] - 1]
    return table, exits


def _count_exits(
    attempts: Attempts, steps: Sequence[Step], stages: IntArray, is_lost: BoolArray
) -> pd.DataFrame:
    """Count the lost cases by step and by the activity after their last visit of that step."""
    traces, activities = attempts.traces, attempts.traces.events.activities
    activity = traces.events.activity
    is_step_activity = np.zeros((len(steps) + 1, len(activities)), dtype=bool)
    for number, step in enumerate(steps, 1):
        is_step_activity[number, list(step)] = True
    visits = np.maximum.accumulate(np.arange(len(stages)) * is_step_activity[stages, activity])
    last_indices = traces.last_indices[is_lost]
    last_visits = visits[last_indices]
    next_codes = activity[np.minimum(last_visits + 1, last_indices)]
    next_codes = np.where(last_visits == last_indices, len(activities), next_codes)
    labels = activities.insert(len(activities), END_OF_CASE)
    keys, counts = np.unique(stages[last_indices] * len(labels) + next_codes, return_counts=True)
    exits = pd.DataFrame(
        {"step": keys // len(labels), "destination": labels[keys % len(labels)], "cases": counts}
    )
    return exits.sort_values(["step", "cases"], ascending=[True, False], ignore_index=True)


def _mark_open_cases(attempts: Attempts, deadlines: FloatArray) -> BoolArray:
    """Return the unconverted cases whose ``deadlines`` for the next step are after the log ends."""
    traces, events = attempts.traces, attempts.traces.events
    last_codes = events.activity[traces.last_indices]
    end_counts = np.bincount(last_codes, minlength=len(events.activities))
    is_final = end_counts > _MIN_FINAL_SHARE * np.bincount(events.activity, None, len(end_counts))
    return (deadlines > attempts.log_end) & ~is_final[last_codes] & ~attempts.is_converted
