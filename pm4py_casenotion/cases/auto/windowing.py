"""The ``Variant`` declarations that let Spark run ``auto`` on overlapping windows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pm4py_casenotion.cases.auto.scorecard.keys import CONTEXT_SIZE
from pm4py_casenotion.core.arrays import BoolArray
from pm4py_casenotion.core.label_encoding import encode_labels
from pm4py_casenotion.events.table import Events

WINDOW_CONTEXT_SIZE = CONTEXT_SIZE + 1


def get_context_columns(learned: dict[str, Any], options: dict[str, Any]) -> Sequence[str] | None:
    """Return the columns that cutting reads; None for all, if some of them are optional."""
    # Learning scans all columns, and a later log may lack one that it detected.
    return None if not learned or learned.get("detected_context") else learned["context"]


def select_carry_over(
    events: Events, starts: BoolArray, end: int, learned: dict[str, Any], options: dict[str, Any]
) -> list[int]:
    """Return the indices of the events on which the cuts from ``end`` onward depend."""
    start = max(end - WINDOW_CONTEXT_SIZE, 0)
    # An example event is identified by its rank among the events with the same timestamp.
    if learned["pinned"] is not None and (learned["pinned"]["time"] == events.time[end]).any():
        start = min(start, int(events.time.searchsorted(events.time[end])))
    indices = list(range(start, end))
    # A context column is compared with its last non-null value, at any distance.
    for name in (*learned["context"], *learned.get("detected_context", ())):
        if name not in events.source and name not in learned["context"]:
            continue
        is_filled = encode_labels(events.column(name))[0][:start] >= 0
        indices += np.flatnonzero(is_filled)[-1:].tolist()
    return indices
