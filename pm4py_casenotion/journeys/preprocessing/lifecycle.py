"""Selection of events by their XES lifecycle transition."""

import numpy as np

from pm4py_casenotion.core.arrays import BoolArray
from pm4py_casenotion.core.columns import normalize_column_name
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.journeys.preprocessing.outcomes import normalize_label

_COLUMN_NAMES = ("lifecycletransition", "lifecycle")
_COMPLETE = "complete"
"""The XES standard's default for a missing transition."""


def resolve_lifecycle(events: Events, lifecycle: list[str] | None) -> list[str] | None:
    """Return the transitions to keep: ``lifecycle``, or a default inferred from ``events``.

    Keeping both the start and the completion of an activity would create a self-loop.
    """
    column = _find_lifecycle_column(events)
    if lifecycle and column is None:
        raise CaseNotionError(
            f"lifecycle={lifecycle!r} needs a column 'lifecycle:transition'. The columns are "
            f"{format_items(events.source.columns, 30)}."
        )
    if lifecycle or column is None:
        return lifecycle
    codes, labels = events.encode_column(column, _COMPLETE)
    transitions = np.array([normalize_label(label) for label in labels])
    completion_counts = np.bincount(events.activity[(transitions == _COMPLETE)[codes]])
    if "start" not in transitions or np.count_nonzero(completion_counts) < len(events.activities):
        return None
    warn(
        "The log records both the start and the end of activities, so only 'complete' events "
        "count as steps. To count others, list them in the option lifecycle."
    )
    return [_COMPLETE]


def match_lifecycle(events: Events, lifecycle: list[str]) -> BoolArray:
    """Mark the events whose transition is in ``lifecycle``; all if the log has no transitions."""
    column = _find_lifecycle_column(events)
    if column is None:
        return np.ones(len(events), dtype=bool)
    codes, labels = events.encode_column(column, _COMPLETE)
    selected = set(map(normalize_label, lifecycle))
    is_selected = np.array([normalize_label(label) in selected for label in labels])
    if not is_selected.any():
        raise CaseNotionError(
            f"lifecycle={lifecycle!r} matches no event. The log has {format_items(labels)}."
        )
    return is_selected[codes]


def _find_lifecycle_column(events: Events) -> str | None:
    names = events.source.columns
    return next((name for name in names if normalize_column_name(name) in _COLUMN_NAMES), None)
