"""Occurrence of motifs in sessions, by period and by session."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray
from pm4py_casenotion.core.label_encoding import decode_labels
from pm4py_casenotion.events.output import build_case_ids
from pm4py_casenotion.patterns.preprocessing.motifs import AnyMotif
from pm4py_casenotion.patterns.preprocessing.sessions import Sessions
from pm4py_casenotion.patterns.scoring.user_scores import Period, get_period_starts

TREND_COLUMNS = ["period", "pattern", "users", "sessions", "showing", "share"]
_MAX_DAILY_SPAN_DAYS = 21
_MAX_WEEKLY_SPAN_DAYS = 730
_MICROSECONDS_PER_DAY = 86_400e6


def compute_trend(
    sessions: Sessions, has_pattern: BoolArray, is_high: BoolArray, patterns: pd.Index
) -> pd.DataFrame:
    """Count the sessions with each pattern by period, for its high users and for the others.

    ``has_pattern`` and ``is_high`` have the shape (sessions, patterns).
    """
    period_codes, period_starts = pd.factorize(
        get_period_starts(sessions, _select_period(sessions)), sort=True
    )
    tables = []
    for index, pattern in enumerate(patterns):
        for user_class, mask in (("high", is_high[:, index]), ("others", ~is_high[:, index])):
            session_counts = np.bincount(period_codes, mask).astype(int)
            pattern_counts = np.bincount(period_codes, mask & has_pattern[:, index]).astype(int)
            columns = {
                "period": period_starts,
                "pattern": pattern,
                "users": user_class,
                "sessions": session_counts,
                "showing": pattern_counts,
                "share": pattern_counts / np.maximum(session_counts, 1),
            }
            tables.append(pd.DataFrame(columns)[session_counts > 0])
    return pd.concat(tables, ignore_index=True)


def _select_period(sessions: Sessions) -> Period:
    span_days = np.ptp(sessions.time) / _MICROSECONDS_PER_DAY
    if span_days <= _MAX_DAILY_SPAN_DAYS:
        return "day"
    return "week" if span_days <= _MAX_WEEKLY_SPAN_DAYS else "month"


def list_matching_sessions(
    sessions: Sessions, motifs: Sequence[AnyMotif], user: str | None, markers: Sequence[str]
) -> pd.DataFrame:
    """Return the sessions of ``user``, or of all users, that contain any of ``motifs``."""
    counts = sessions.steps.count_motifs(motifs).sum(axis=1).astype(int)
    streams = sessions.stream[sessions.starts]
    is_selected = counts > 0
    if user is not None:
        is_selected &= streams == sessions.streams.get_loc(user)
    rows = np.flatnonzero(is_selected)
    first_events = np.flatnonzero(sessions.starts)
    last_events = np.append(first_events[1:], len(sessions)) - 1
    step_ends = np.cumsum(sessions.steps.lengths)
    step_starts = step_ends - sessions.steps.lengths
    step_codes = [sessions.steps.codes[step_starts[row] : step_ends[row]] for row in rows]
    step_labels = np.array([*sessions.activities, *markers], dtype=object)
    case_ids = decode_labels(build_case_ids(sessions, sessions.starts), rows) if len(rows) else []
    table = {
        "session": case_ids,
        "user": sessions.users[streams[rows]],
        "start": sessions.timestamps[first_events[rows]],
        "end": sessions.timestamps[last_events[rows]],
        "count": counts[rows],
        "steps": [" > ".join(step_labels[codes]) for codes in step_codes],
    }
    if sessions.keys.case_id not in (None, sessions.keys.stream):
        source_rows = sessions.order[first_events[rows]]
        table["case"] = sessions.source[sessions.keys.case_id].array[source_rows]
    return pd.DataFrame(table)
