"""Insertion of each user's patterns into their events."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.rule_based import DEFAULT_TIMEOUT_SECONDS
from pm4py_casenotion.core.arrays import BoolArray
from pm4py_casenotion.core.label_encoding import EncodedColumn, encode_labels
from pm4py_casenotion.core.sorting import argsort_events, mark_run_starts
from pm4py_casenotion.events.output import build_log_with_cases, build_log_with_columns
from pm4py_casenotion.events.output_log import OutputLog
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.patterns.model import Patterns
from pm4py_casenotion.patterns.preprocessing.sessions import Sessions
from pm4py_casenotion.patterns.scoring.user_scores import NO_PATTERN, assign_groups

PATTERN_COLUMN = "casenotion:pattern"


def build_labeled_log(
    events: Events, sessions: Sessions, model: Patterns, scores: pd.DataFrame
) -> OutputLog:
    """Return ``events`` with the pattern columns, and ``sessions`` as cases if it has none."""
    starts = None
    if events.keys.case_id is None:
        events, starts = _sort_into_sessions(events, sessions)
    score_rows = scores.index.get_indexer(sessions.users)  # -1 for events with no user

    def broadcast_labels(values: pd.Series) -> EncodedColumn:
        codes, labels = encode_labels(pd.Series([*values, None], dtype=object), NO_PATTERN)
        return EncodedColumn(labels, codes[score_rows][events.stream])

    groups, classes = assign_groups(scores, model.class_limits), model.classify(scores)
    columns: dict[str, Any] = {
        PATTERN_COLUMN: broadcast_labels(groups["pattern"]),
        f"{PATTERN_COLUMN}_name": broadcast_labels(groups["pattern"].map(model.names.to_dict())),
        f"{PATTERN_COLUMN}_group": broadcast_labels(groups["group"]),
    }
    for pattern in scores.columns:
        stream_scores = np.append(scores[pattern].round(3), 0.0)[score_rows]
        columns[f"{PATTERN_COLUMN}_score:{pattern}"] = stream_scores[events.stream]
        columns[f"{PATTERN_COLUMN}_class:{pattern}"] = broadcast_labels(classes[pattern])
    # Columns from an earlier model could be mistaken for this model's.
    prefixes = (f"{PATTERN_COLUMN}_score:", f"{PATTERN_COLUMN}_class:")
    stale_columns = [
        name for name in events.source if str(name).startswith(prefixes) and name not in columns
    ]
    if stale_columns:
        events = replace(events, source=events.source.drop(columns=stale_columns))
    if starts is None:
        return build_log_with_columns(events, columns)
    return build_log_with_cases(events, starts, columns)


def _sort_into_sessions(events: Events, sessions: Sessions) -> tuple[Events, BoolArray]:
    """Return all ``events`` sorted by session, and the mask of session starts.

    A dropped event joins the session that encloses it or precedes it within the default timeout.
    Otherwise it starts a new case.
    """
    if np.array_equal(sessions.order, events.order):
        return events, sessions.starts
    session_by_row = np.zeros(len(events.source), dtype=np.int64)
    session_by_row[sessions.order] = sessions.session
    session_ids = session_by_row[events.order]
    if (is_dropped := session_ids == 0).any():
        known_ids = pd.Series(session_ids).where(~is_dropped)
        is_between_sessions = known_ids.ffill().to_numpy() != known_ids.bfill().to_numpy()
        starts_new_case = (
            is_dropped
            & is_between_sessions
            & (events.first | events.unowned | (events.gap > DEFAULT_TIMEOUT_SECONDS))
        )
        known_ids[starts_new_case] = -1 - np.arange(starts_new_case.sum())
        session_ids = known_ids.ffill().to_numpy()
    case_codes = pd.factorize(session_ids)[0].astype(np.int32)
    order = argsort_events(case_codes)
    return events.select(order), mark_run_starts(case_codes[order])
