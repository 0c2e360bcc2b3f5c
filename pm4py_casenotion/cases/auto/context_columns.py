"""Detection of the columns, such as a device or a document id, whose change may mark a boundary."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.auto.hints import ContextColumn
from pm4py_casenotion.cases.windows import encode_rows
from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.label_encoding import encode_labels
from pm4py_casenotion.events.table import Events

MAX_CHANGE_RATE = 0.5
"""A column that changes at a larger share of the steps describes events, not cases."""
_MAX_SCANNED_COUNT = 40
_MAX_DETECTED_COUNT = 4
_MIN_CHANGE_COUNT = 5
_EXCLUDED_PREFIXES = ("true_", "case:true_", "casenotion:", "case:casenotion:", "@@", "lifecycle:")


def mark_changes(codes: IntArray, first: BoolArray) -> BoolArray:
    """Mark where ``codes`` differ from the last value in their stream. -1 changes nothing."""
    latest = np.maximum.accumulate(np.arange(len(codes)) * ((codes >= 0) | first))
    previous = np.roll(codes[latest], 1)
    return (codes != previous) & (codes >= 0) & (previous >= 0) & ~first


def mark_column_changes(events: Events, name: str) -> BoolArray:
    """Mark where column ``name`` changes; nowhere if ``events`` lacks the column."""
    if name not in events.source:
        return np.zeros(len(events), dtype=bool)
    return mark_changes(events.encode_column(name)[0], events.first)


def collect_context_columns(
    sample: Events, first: BoolArray, requested: Sequence[str]
) -> list[ContextColumn]:
    """Return the ``requested`` columns, and the other columns that are plausible hints.

    :param first: true at the first event of each contiguous fragment of ``sample``.
    """
    excluded = {*sample.keys.role_columns, *requested}
    scanned = [
        name
        for name, dtype in sample.source.dtypes.items()
        if isinstance(name, str)
        and name not in excluded
        and not name.lower().replace(" ", "_").startswith(_EXCLUDED_PREFIXES)
        and dtype.kind not in "mMc"
    ]
    columns, detected = [], []
    for name in [*requested, *scanned[:_MAX_SCANNED_COUNT]]:
        codes = encode_labels(sample.column(name))[0]
        changes = mark_changes(codes, first)
        column = ContextColumn(name, changes, _compute_novelty(codes, changes), name in requested)
        if column.is_requested:
            columns.append(column)
        elif (
            _MIN_CHANGE_COUNT <= changes.sum() <= MAX_CHANGE_RATE * (~first & (codes >= 0)).sum()
            # A page's category, or the date, says nothing beyond the activity and the time.
            and not _is_function_of(codes, sample.activity)
            and not _is_calendar_unit(sample, codes)
        ):
            detected.append(column)
    return columns + sorted(detected, key=lambda column: -column.novelty)[:_MAX_DETECTED_COUNT]


def _compute_novelty(codes: IntArray, changes: BoolArray) -> float:
    """Return the share of ``changes`` that lead to a value which no earlier event has."""
    return float((changes & ~pd.Index(codes).duplicated()).sum() / max(1, changes.sum()))


def _is_function_of(codes: IntArray, arguments: IntArray) -> bool:
    """Return whether ``arguments`` determine ``codes``, apart from 1% of exceptions."""
    is_present = codes >= 0
    argument_count = encode_rows([arguments[is_present]])[1]
    pair_count = encode_rows([arguments[is_present], codes[is_present]])[1]
    return pair_count <= 1.01 * argument_count


def _is_calendar_unit(sample: Events, codes: IntArray) -> bool:
    """Return whether ``codes`` stand for the hour, day, weekday, week, month or year."""
    time = sample.local_time
    hour = time.as_unit("s").asi8 // 3600
    day, value_count = hour // 24, encode_rows([codes])[1]
    units = [
        hour,
        hour % 24,
        day,
        day % 7,
        (day + 3) // 7,
        time.day,
        time.month,
        time.year,
        time.year * 12 + time.month,
    ]
    unit_codes = (pd.factorize(np.asarray(unit)) for unit in units)
    return any(
        len(values) == value_count and _is_function_of(codes, unit) for unit, values in unit_codes
    )
