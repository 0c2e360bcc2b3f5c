"""Optional activities as candidate drivers, compared between the cases at the same stage.

Cases that get further have more events, so an unstratified comparison would make a driver of
every activity that occurs late.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.funnels.comparison import Candidate, Comparisons, mark_absent_events
from pm4py_casenotion.funnels.main_path import MainPath
from pm4py_casenotion.funnels.progress import Attempts

_MAX_CANDIDATE_COUNT = 300
_MAX_EXACT_VOLUME = 16


def build_activity_comparisons(
    attempts: Attempts, main_path: MainPath, stages: IntArray, is_ignored: BoolArray
) -> tuple[Comparisons, dict[str, str]]:
    """Return the comparisons, and the reason for each activity that follows from the outcome.

    :param stages: the stage of each event on the main path.
    :param is_ignored: whether each activity is excluded by the user.
    """
    traces, activities = attempts.traces, attempts.traces.events.activities
    activity = traces.events.activity
    is_optional = ~(
        np.isin(activity, main_path.required_codes) | is_ignored[activity] | attempts.is_goal
    )
    counts = np.bincount(activity[is_optional], minlength=len(activities))
    codes = np.argsort(-counts, kind="stable")[: min(_MAX_CANDIDATE_COUNT, (counts > 0).sum())]
    column_by_activity = np.full(len(activities), -1)
    column_by_activity[codes] = np.arange(len(codes))

    is_arrival = traces.starts | mark_run_starts(stages)
    event_observations, arrivals = np.cumsum(is_arrival) - 1, np.flatnonzero(is_arrival)
    cases, observation_stages = traces.case[arrivals], stages[arrivals]
    outcomes, is_pending = attempts.is_converted[cases], ~attempts.is_goal[arrivals]
    stops = np.append(traces.starts[arrivals[1:]], True)

    def list_exposures(is_selected: BoolArray) -> tuple[IntArray, IntArray]:
        is_selected = is_selected & (column_by_activity >= 0)[activity]
        keys = event_observations[is_selected] * len(codes)
        return np.divmod(
            pd.unique(keys + column_by_activity[activity[is_selected]]), len(codes) or 1
        )

    def mark_absent(rows: IntArray, columns: IntArray, has_event: BoolArray) -> BoolArray:
        cells = observation_stages[rows] * len(codes) + columns
        cell_count = (stages.max() + 1) * len(codes)
        return mark_absent_events(cells, rows, has_event, observation_stages, cell_count)[cells]

    # An activity such as "cancel" is the outcome, and what a case does after it follows from it.
    rows, columns = list_exposures(is_optional)
    is_exit = mark_absent(rows, columns, outcomes)
    is_exit_cell = np.zeros((stages.max() + 1, len(activities)), dtype=bool)
    is_exit_cell[observation_stages[rows[is_exit]], codes[columns[is_exit]]] = True
    is_exit_event = is_exit_cell[stages, activity]
    is_optional &= ~is_exit_event & (traces.count_earlier(is_exit_event) == 0)
    volumes = np.bincount(event_observations[is_optional], minlength=len(arrivals))

    # An activity after which no case stops shows only that the next stage is reached.
    rows, columns = list_exposures(is_optional)
    implies_progress = mark_absent(rows, columns, stops)
    is_dropped = implies_progress & stops[rows]
    rows = rows + (implies_progress & ~is_dropped)
    is_success = ~is_pending[rows]
    # If progress requires one of the optional activities, they are alternatives to each other.
    is_idle = (volumes == 0) & is_pending
    idle_rows = np.flatnonzero(is_idle)
    has_alternatives = mark_absent_events(
        observation_stages[idle_rows], idle_rows, ~stops, observation_stages, stages.max() + 1
    )
    is_compared = is_pending & ~(is_idle & has_alternatives[observation_stages])
    is_kept = is_compared[rows] & ~is_dropped
    exposure = sparse.csc_array(
        (np.ones(is_kept.sum()), ((np.cumsum(is_compared) - 1)[rows[is_kept]], columns[is_kept])),
        shape=(is_compared.sum(), len(codes)),
    )
    exposure.data[:] = 1
    log_volumes = _MAX_EXACT_VOLUME + 4 * np.log2(np.maximum(volumes / _MAX_EXACT_VOLUME, 1))
    pairs = [step for step in main_path.steps[:-1] if len(step) == 2]
    alternatives = {pair[i]: activities[pair[1 - i]] for pair in pairs for i in (0, 1)}
    comparisons = Comparisons(
        [
            Candidate("activity", activities[code], None, alternatives.get(code))
            for code in codes.tolist()
        ],
        cases[is_compared],
        observation_stages[is_compared],
        exposure,
        volumes=np.minimum(volumes, log_volumes.astype(np.int64))[is_compared],
    )
    untested = activities[codes[np.diff(exposure.indptr) == 0]]
    reasons = dict.fromkeys(activities[is_exit_cell.any(axis=0)], "almost never reaches the goal")
    reasons |= dict.fromkeys(
        activities[codes[columns[is_success]]].unique(), "almost always reaches the goal"
    )
    return comparisons, {name: reason for name, reason in reasons.items() if name in untested}
