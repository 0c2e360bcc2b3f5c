"""Heuristic inference of each activity's actor, as a table for the analyst to correct."""

import re

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.columns import normalize_column_name
from pm4py_casenotion.core.label_encoding import encode_labels
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.journeys.journey_variants import PROVIDER, USER
from pm4py_casenotion.journeys.preprocessing.actors import parse_role

_WORD_STEMS = {
    PROVIDER: "approv assess assign automatic call check confirm creat declin deliver dispatch "
    "escalat invoic notif offer process refund reject remind resolv review send sent ship validat",
    USER: "abandon accept appl brows buy cancel click complain customer download leave login "
    "logout open order paid pay purchas regist repl return search sign submit subscrib timeout "
    "unsubscrib upload view visit withdr",
}
_WORD_PATTERN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_STAFF_COLUMNS = ("orgresource", "resource", "agent", "employee", "staff")
_ROLE_SAMPLE_ROW_COUNT = 1000
_MAX_STAFF_PER_JOURNEY = 0.5
"""A column with more distinct values than this identifies the users, not the staff."""
_MIN_PROVIDER_STAFF_RATE = 0.5
_MAX_UNSTAFFED_RATE = 0.1
_DEFAULT_ASSIGNMENT = (USER, "no sign either way")
"""Conservative, because a user activity gives the provider no choice."""

type _Assignments = dict[int, tuple[str, str]]
"""A role and the reason for it, by activity code."""


def infer_actors(events: Events) -> pd.DataFrame:
    """Return the inferred actor of each activity of ``events``, most frequent activity first."""
    activity_count = len(events.activities)
    event_counts = np.bincount(events.activity, minlength=activity_count)
    case_activities = pd.unique(events.stream.astype(np.int64) * activity_count + events.activity)
    from_staff, is_discriminative = _infer_from_staff_column(events, event_counts)
    from_names = _infer_from_activity_names(events)
    assignments = from_names | from_staff if is_discriminative else from_staff | from_names
    recorded = _infer_from_role_column(events)
    assignments |= recorded
    rows = [assignments.get(code, _DEFAULT_ASSIGNMENT) for code in range(activity_count)]
    table = pd.DataFrame(
        {
            "activity": events.activities,
            "actor": [role for role, _ in rows],
            "action": "",
            "events": event_counts,
            "journeys": np.bincount(case_activities % activity_count, minlength=activity_count),
            "reason": [reason for _, reason in rows],
            "confirmed": [code in recorded for code in range(activity_count)],
        }
    )
    return table.sort_values("events", ascending=False, kind="stable", ignore_index=True)


def _infer_from_role_column(events: Events) -> _Assignments:
    """Assign each activity its majority role in the first column that contains only roles."""
    for column in events.source.columns:
        sample = encode_labels(events.source[column].head(_ROLE_SAMPLE_ROW_COUNT))[1]
        if len(sample) and all(map(parse_role, sample)):
            codes, labels = encode_labels(events.column(column))
            roles = np.array([*(parse_role(label) or "" for label in labels), ""])
            provider_counts, user_counts = (
                np.bincount(events.activity, (roles == role)[codes], len(events.activities))
                for role in (PROVIDER, USER)
            )
            reason = f"the column {column!r}"
            return {
                code: (PROVIDER if provider_counts[code] > user_counts[code] else USER, reason)
                for code in np.flatnonzero(provider_counts + user_counts).tolist()
            }
    return {}


def _infer_from_staff_column(events: Events, event_counts: IntArray) -> tuple[_Assignments, bool]:
    """Assign staffed activities to the provider, and return whether any activity is unstaffed."""
    for column in events.source.columns:
        if normalize_column_name(column) not in _STAFF_COLUMNS:
            continue
        codes, staff = encode_labels(events.column(column))
        if not 0 < len(staff) <= _MAX_STAFF_PER_JOURNEY * len(events.streams):
            continue
        staffed_counts = np.bincount(events.activity, codes >= 0, len(event_counts))
        staff_rates = staffed_counts / np.maximum(event_counts, 1)
        staffed, unstaffed = (PROVIDER, f"staff in {column!r}"), (USER, f"no {column!r}")
        assignments = {
            code: staffed if rate > _MIN_PROVIDER_STAFF_RATE else unstaffed
            for code, rate in enumerate(staff_rates)
        }
        return assignments, bool(staff_rates.min() < _MAX_UNSTAFFED_RATE)
    return {}, False


def _infer_from_activity_names(events: Events) -> _Assignments:
    """Assign each activity the role of its first word that starts with a known English stem."""
    stems_by_role = {role: tuple(stems.split()) for role, stems in _WORD_STEMS.items()}
    assignments: _Assignments = {}
    for code, activity in enumerate(events.activities):
        for word in map(str.lower, _WORD_PATTERN.findall(activity)):
            for role, stems in stems_by_role.items():
                if word.startswith(stems):
                    assignments.setdefault(code, (role, f"the word {word!r}"))
    return assignments
