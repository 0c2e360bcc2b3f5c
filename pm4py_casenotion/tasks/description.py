"""The name, typical path, duration, completion rate and process map of each task."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.traces import Traces
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.columns import make_unique_name
from pm4py_casenotion.core.label_encoding import TEXT_DTYPE
from pm4py_casenotion.core.proportions import compute_wilson_interval
from pm4py_casenotion.tasks.classifier import NO_TASK, Transitions, sum_rows_by_label

OTHER_TASK = "(other)"
PATH_SEPARATOR = " → "
_COLUMNS = [
    *["cases", "share", "typical_path", "median_duration", "median_events", "end"],
    *["completion_rate", "completion_low", "completion_high", "drop_out_after", "drop_outs"],
]
_MAX_PATH_CANDIDATES = 1000
# The shares of a task's cases that an activity needs to be its end, or its end if it is a goal.
_MIN_END_SHARE, _MIN_GOAL_SHARE = 0.35, 0.2
# The share of the cases with an activity that a task needs to be named after it alone.
_MIN_NAME_PRECISION = 0.1


def define_tasks(
    traces: Traces, labels: IntArray, task_count: int, goals: Sequence[str]
) -> pd.DataFrame:
    """Return the ``name`` and the ``end`` activity of each task, and last of ``NO_TASK``."""
    activities, is_first = traces.events.activities, traces.is_first_occurrence
    shape = (task_count + 1, len(activities))
    rows = labels % shape[0]
    cells = rows[traces.case[is_first]] * shape[1] + traces.events.activity[is_first]
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    rank_sums = np.bincount(cells, traces.count_earlier(is_first)[is_first], counts.size)
    mean_ranks = rank_sums.reshape(shape) / np.maximum(counts, 1)
    shares = counts / np.maximum(np.bincount(rows, minlength=shape[0]), 1)[:, None]
    precision, is_goal = counts / np.maximum(counts.sum(axis=0), 1), activities.isin(goals)
    ends = [
        _select_end(shares[task], precision[task], mean_ranks[task], is_goal)
        for task in range(task_count)
    ]
    names = [OTHER_TASK]
    for task, end in enumerate(ends):
        name = activities[end]
        if ends.count(end) > 1 or precision[task, end] < _MIN_NAME_PRECISION:
            scores = np.where(np.arange(len(activities)) == end, -1, shares[task] * precision[task])
            name = f"{name} via {activities[scores.argmax()]}"
        names.insert(task, make_unique_name(name, names))
    columns = {"name": names, "end": [*activities[ends], None]}
    return pd.DataFrame(columns, [*range(task_count), NO_TASK], dtype=TEXT_DTYPE)


def measure_tasks(
    traces: Traces, labels: IntArray, definitions: pd.DataFrame, goals: Sequence[str]
) -> pd.DataFrame:
    """Return the table of the tasks that occur in ``labels``, largest first."""
    events, activities = traces.events, traces.events.activities
    end_codes = activities.get_indexer(definitions["end"])[labels]
    is_complete = traces.mark_cases(events.activity == end_codes[traces.case])
    is_goal_case = traces.mark_cases(activities.isin(goals)[events.activity])
    durations = events.time[traces.last_indices] - events.time[traces.first_indices]
    lengths = traces.last_indices - traces.first_indices + 1
    # A case that returns to an earlier page before it ends has not dropped out there.
    new_indices = np.maximum.accumulate(np.arange(len(events)) * traces.is_first_occurrence)
    last_new_activities = events.activity[new_indices[traces.last_indices]]
    sizes = np.bincount(labels[labels != NO_TASK])
    rows = {}
    for task in [*np.argsort(-sizes, kind="stable").tolist(), NO_TASK]:
        if not len(cases := np.flatnonzero(labels == task)):
            continue
        complete_cases, incomplete_cases = cases[is_complete[cases]], cases[~is_complete[cases]]
        path = _find_typical_path(traces, complete_cases if len(complete_cases) else cases)
        row = rows[definitions["name"][task]] = {
            "cases": len(cases),
            "share": len(cases) / len(traces),
            "typical_path": PATH_SEPARATOR.join(activities[list(path)]),
            "median_duration": pd.Timedelta(int(np.median(durations[cases])), "us"),
            "median_events": float(np.median(lengths[cases])),
            "end": definitions["end"][task],
            "goal_rate": float(is_goal_case[cases].mean()),
            "drop_outs": 0,
        }
        if task != NO_TASK:
            low, high = compute_wilson_interval(len(complete_cases), len(cases))
            row["completion_rate"] = len(complete_cases) / len(cases)
            row |= {"completion_low": float(low), "completion_high": float(high)}
            if len(exits := np.bincount(last_new_activities[incomplete_cases])):
                row |= {"drop_out_after": activities[exits.argmax()], "drop_outs": exits.max()}
    columns = [*_COLUMNS, "goal_rate"] if goals else _COLUMNS
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="task"), columns)
    return table.astype({"end": TEXT_DTYPE, "drop_out_after": TEXT_DTYPE})


def build_transition_table(
    transitions: Transitions, labels: IntArray, names: pd.Series
) -> pd.DataFrame:
    """Return each task's directly-follows counts. A null source or target is a case boundary."""
    counts = sum_rows_by_label(transitions.counts, labels - NO_TASK)
    rows, pairs = np.nonzero(counts)
    activities = transitions.activities.insert(len(transitions.activities), np.nan)
    table = pd.DataFrame(
        {
            "task": names[rows + NO_TASK].array,
            "source": activities[transitions.sources[pairs]],
            "target": activities[transitions.targets[pairs]],
            "count": counts[rows, pairs].astype(np.int64),
        }
    )
    return table.sort_values("count", ascending=False, kind="stable", ignore_index=True)


def _select_end(
    shares: FloatArray, precision: FloatArray, mean_ranks: FloatArray, is_goal: BoolArray
) -> int:
    """Return the activity that completes a task: a goal, or else its last characteristic one."""
    if (shares * is_goal).max() >= _MIN_GOAL_SHARE:
        return int((shares * is_goal).argmax())
    is_frequent = shares >= np.minimum(_MIN_END_SHARE, shares.max())
    # An activity that mostly other tasks use, such as a home page, is not an achievement.
    is_candidate = is_frequent & (precision >= np.minimum(0.5, 0.9 * precision[is_frequent].max()))
    return int(np.where(is_candidate, mean_ranks, -1).argmax())


def _find_typical_path(traces: Traces, cases: IntArray) -> tuple[int, ...]:
    """Return the most frequent path of ``cases``, without immediate repeats.

    Among equally frequent paths, it is the one with the most usual and the fewest unusual steps.
    """
    cases = cases[:: len(cases) // _MAX_PATH_CANDIDATES + 1]
    paths = [
        tuple(code for code, _ in groupby(traces.events.activity[first : last + 1].tolist()))
        for first, last in zip(traces.first_indices[cases], traces.last_indices[cases], strict=True)
    ]
    counts, case_counts = Counter(paths), Counter(code for path in paths for code in set(path))
    return max(
        counts,
        key=lambda path: (
            counts[path],
            sum(case_counts[code] for code in set(path)) - len(path) * len(paths) / 2,
        ),
    )
