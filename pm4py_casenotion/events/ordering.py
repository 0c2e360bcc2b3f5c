"""Order the events that share a timestamp by index columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.column_names import ORDER_NAMES
from pm4py_casenotion.core.columns import find_named_columns, find_preset_columns, resolve_column
from pm4py_casenotion.core.formatting import format_items, format_percent
from pm4py_casenotion.core.label_encoding import encode_labels
from pm4py_casenotion.events.table import Events

# An index may restart in each session. A code that is no index rises in half of its changes.
_MIN_ASCENDING_SHARE = 0.75
_MIN_REPORTED_TIE_SHARE = 0.5


def find_order_candidates(columns: Sequence[Any]) -> list[str]:
    """Return the ``columns`` that are named like an index of events."""
    return find_preset_columns(columns, "order") or find_named_columns(columns, ORDER_NAMES)


def order_tied_events(events: Events, order_keys: Sequence[str]) -> Events:
    """Return ``events`` with ties ordered by ``order_keys``, or by a detected index column."""
    source = events.source
    columns = [resolve_column(source.columns, key, "order_key") for key in order_keys]
    is_tied = (events.time[1:] == events.time[:-1]) & ~events.first[1:]
    if not columns and is_tied.any():
        columns = (
            find_preset_columns(source, "order")
            or [name for name in find_order_candidates(list(source)) if _is_index(events, name)][:1]
        )
    if not columns:
        tie_share = int(is_tied.sum()) / max(int((~events.first).sum()), 1)
        if tie_share < _MIN_REPORTED_TIE_SHARE:
            return events
        subject = (
            "All times tie"
            if tie_share == 1
            else f"Times tie in {format_percent(tie_share)} of steps"
        )
        return events.add_note(
            f"{subject} within a stream, so the row order decides. If a column gives the order, "
            "pass it as order_key."
        )
    row_ranks = np.empty(len(source), dtype=np.int64)
    row_ranks[np.lexsort([_rank_values(source[name]) for name in columns[::-1]])] = np.arange(
        len(source)
    )
    events = replace(events, row_ranks=row_ranks).regroup_streams(events.stream, events.streams)
    return events.add_note(f"Tied times are ordered by {format_items(columns)}.")


def _rank_values(values: pd.Series) -> IntArray:
    """Return dense ranks, numeric if all ``values`` are numbers. A null ranks last."""
    if values.dtype.kind not in "iufmM":
        codes, labels = encode_labels(values)
        numbers = pd.to_numeric(labels, errors="coerce")
        label_ranks = (
            np.arange(len(labels)) if numbers.hasnans else pd.factorize(numbers, sort=True)[0]
        )
        return np.append(label_ranks, len(labels))[codes]
    return pd.factorize(values, sort=True, use_na_sentinel=False)[0]


def _is_index(events: Events, name: str) -> bool:
    """Return whether the column ``name`` is numeric and rises with time within the streams."""
    values = events.source[name]
    sample = values.head(1000).dropna().astype(str)
    if sample.empty or pd.to_numeric(sample, errors="coerce").hasnans:
        return False
    steps = np.diff(_rank_values(values)[events.order])
    is_tied = events.time[1:] == events.time[:-1]
    timed_steps = steps[~is_tied & ~events.first[1:] & (steps != 0)]
    if not len(timed_steps):
        return not find_named_columns([name], ("eventid",))
    return bool((timed_steps > 0).mean() >= _MIN_ASCENDING_SHARE)
