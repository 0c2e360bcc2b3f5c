"""Match the keys of several tables, so that one kind of document has one column name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.correlation.columns import Column
from pm4py_casenotion.cases.correlation.references import Mentions
from pm4py_casenotion.core.columns import make_unique_name, select_evidence_columns
from pm4py_casenotion.core.errors import warn
from pm4py_casenotion.core.label_encoding import decode_labels, encode_labels

_GENERIC_WORDS = frozenset(
    ["id", "no", "nr", "num", "number", "key", "pk", "code", "doc", "document"]
)
_MIN_CONTAINMENT = 0.5
_MIN_PRECEDENCE = 0.8
# A quantity also lies within a range of serial numbers, but takes few of its values.
_MIN_KEY_COVERAGE = 0.2


@dataclass(frozen=True, eq=False)
class RecordTable:
    """A table's time columns, which a lookup table lacks, and its other columns."""

    name: str
    attributes: pd.DataFrame
    times: pd.DataFrame

    @cached_property
    def ids(self) -> dict[Any, Mentions]:
        """The values of the columns that can be keys."""
        order = np.arange(len(self.attributes))
        columns = (
            Column.from_series(name, self.attributes[name], order)
            for name in select_evidence_columns(self.attributes.columns)
        )
        return {
            column.name: Mentions.from_column(column)
            for column in columns
            if column.filled_share > 0 and not column.is_measurement
        }

    @cached_property
    def unique_columns(self) -> list[Any]:
        """The columns with a different value in each record."""
        return [
            name
            for name, ids in self.ids.items()
            if len(np.unique(ids.token)) == len(ids.token) == len(self.attributes)
            and not ids.has_lists
        ]

    @cached_property
    def start_times(self) -> pd.Series:
        return self.times.min(axis="columns")


@dataclass(frozen=True)
class _Reference:
    """A column of one table whose values are those of ``key`` in the table ``target``."""

    column: Any
    target: RecordTable
    key: Any
    rating: tuple[bool, float, float]


def split_words(name: Any) -> list[str]:
    """Return the lower-case words of a column name.

    >>> split_words("goodsReceived_at")
    ['goods', 'received', 'at']
    """
    return re.findall(r"[^\W_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", str(name)).lower())


def unify_keys(tables: Sequence[RecordTable]) -> list[RecordTable]:
    """Return the ``tables`` that have times, with matched keys and the lookup tables joined."""
    references = {table.name: _find_references(table, tables) for table in tables}
    names = {table.name: _name_own_key(table, tables, references[table.name]) for table in tables}

    def resolve_name(table: RecordTable, column: Any, depth: int = 0) -> Any:
        reference = references[table.name].get(column)
        if reference is None or depth == len(tables):
            return names[table.name].get(column, column)
        return resolve_name(reference.target, reference.key, depth + 1)

    targets = {(r.target.name, r.key) for found in references.values() for r in found.values()}
    unified = []
    for table in tables:
        frame, new_names = table.attributes.copy(deep=False), dict[Any, str]()
        for column in frame.columns:
            reference = references[table.name].get(column)
            if reference or (table.name, column) in targets or column in table.unique_columns[:1]:
                frame[column] = _format_ids(frame[column], reference)
                taken = {*new_names.values(), *(set(frame.columns) - {column})}
                new_names[column] = make_unique_name(resolve_name(table, column), taken)
        if len(table.times.columns) > 1 and not (table.unique_columns or references[table.name]):
            frame[f"{table.name} row".strip()] = (frame.index + 1).astype(str)
        unified.append(replace(table, attributes=frame.rename(columns=new_names)))
    timed = [table for table in unified if len(table.times.columns)]
    for lookup in unified:
        if not len(lookup.times.columns):
            timed = _join_lookup(lookup, timed)
    return timed


def _find_references(table: RecordTable, tables: Sequence[RecordTable]) -> dict[Any, _Reference]:
    """Return the best target for each column of ``table`` that has one, and no target twice."""
    references = [
        reference
        for column in table.ids
        for target in tables
        if target is not table
        for key in target.unique_columns
        if (reference := _rate_reference(table, column, target, key))
    ]
    selected: dict[Any, _Reference] = {}
    for reference in sorted(references, key=lambda reference: reference.rating, reverse=True):
        if not any(
            (r.target, r.key) == (reference.target, reference.key) for r in selected.values()
        ):
            selected.setdefault(reference.column, reference)
    return selected


def _rate_reference(
    table: RecordTable, column: Any, target: RecordTable, key: Any
) -> _Reference | None:
    ids, keys = table.ids[column], target.ids[key]
    key_rows = pd.Series(keys.event, keys.get_match_keys()[keys.token])
    key_rows = key_rows[~key_rows.index.duplicated()]
    rows = key_rows.reindex(ids.get_match_keys()).to_numpy(float)[ids.token]
    is_found = ~np.isnan(rows)
    if not len(rows) or is_found.mean() < _MIN_CONTAINMENT:
        return None
    words = set(split_words(column)) - _GENERIC_WORDS
    target_words = {*split_words(key), *split_words(target.name.removesuffix("s"))}
    is_named = bool(words) and (column == key or words <= target_words)
    # Serial numbers of different documents overlap by chance.
    if not is_named and keys.labels.str.isdecimal().all():
        own_words = set(split_words(table.name.removesuffix("s")))
        is_own_key = column in table.unique_columns[:1] and (
            words <= own_words or column == table.attributes.columns[0]
        )
        coverage = len(np.unique(rows[is_found])) / min(len(key_rows), len(rows))
        if is_own_key or key not in target.unique_columns[:1] or coverage < _MIN_KEY_COVERAGE:
            return None
    lag = 0.0
    if len(table.times.columns) and len(target.times.columns):
        later = table.start_times.take(ids.event[is_found]).reset_index(drop=True)
        earlier = target.start_times.take(rows[is_found].astype(int)).reset_index(drop=True)
        # One table may record dates only.
        days = (later.dt.floor("D") - earlier.dt.floor("D")).dt.days
        if (days >= 0).mean() < _MIN_PRECEDENCE:
            return None
        lag = days.median()
    is_primary = key in target.unique_columns[:1]
    return _Reference(
        column, target, key, (is_named, round(is_found.mean(), 2) + is_primary / 200, -lag)
    )


def _name_own_key(
    table: RecordTable, tables: Sequence[RecordTable], references: dict[Any, _Reference]
) -> dict[Any, str]:
    """Return a new name for the key of ``table`` if other tables use its name for their own."""
    return {
        key: f"{table.name}_{key}"
        for key in table.unique_columns[:1]
        if key not in references
        and set(split_words(key)) <= _GENERIC_WORDS
        and any(other is not table and key in other.attributes for other in tables)
    }


def _format_ids(values: pd.Series, reference: _Reference | None) -> Any:
    """Return ``values`` as text, padded with zeros as in the table that they refer to."""
    codes, labels = encode_labels(values)
    if reference is not None:
        keys = reference.target.ids[reference.key]
        spelling = pd.Series(keys.labels, keys.get_match_keys())
        spelling = spelling[~spelling.index.duplicated(keep=False)]
        padded = spelling.reindex(labels.str.strip().str.lstrip("0"))
        labels = labels.where(padded.isna().to_numpy(), padded.to_numpy())
    return decode_labels(labels, codes)


def _join_lookup(lookup: RecordTable, tables: list[RecordTable]) -> list[RecordTable]:
    """Add the columns of ``lookup`` to ``tables``, with several values of a record as a list."""
    joins = {
        table.name: key
        for table in tables
        for key in lookup.unique_columns[:1]
        if key in table.attributes
    }
    shared = [
        (table.start_times.median(), table.name, key)
        for table in tables
        for key in table.unique_columns[:1]
        if key in lookup.attributes
    ]
    # Lines that tie two documents belong to the later one, which refers to the earlier.
    if shared and (len(shared) > 1 or not joins):
        joins = dict([max(shared)[1:]])
    if not joins:
        warn(f"The table {lookup.name!r} has no time column and no matching key, so it is unused.")

    def join_columns(table: RecordTable) -> RecordTable:
        key = joins[table.name]
        names = [key, *(name for name in lookup.attributes if name not in table.attributes)]
        rows = lookup.attributes[names].dropna(subset=key).set_index(key)
        if not rows.index.is_unique:
            rows = (
                rows.astype(str).groupby(key).agg(lambda cells: ";".join(cells.dropna().unique()))
            )
        return replace(table, attributes=table.attributes.join(rows, key))

    return [join_columns(table) if table.name in joins else table for table in tables]
