"""A case notion that the columns of a log support, and the groups of events that it yields."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.correlation.boundaries import mark_hubs
from pm4py_casenotion.cases.correlation.columns import Column, combine_codes
from pm4py_casenotion.cases.correlation.references import (
    Mentions,
    ReferenceGraph,
    build_reference_graph,
    explain_references,
)
from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.label_encoding import decode_labels


@dataclass(frozen=True)
class Notion:
    """A key, or a chain of references.

    :param key: the columns whose values together form a group. With ``number_ranges``, they are
        the scope within which document numbers are unique.
    :param number_ranges: sets of columns in which equal ids denote the same document.
    :param is_typed: see ``build_reference_graph``.
    :param is_partial: whether a group holds several cases, which the link model separates.
    """

    key: Sequence[Any] = ()
    number_ranges: Sequence[Sequence[Any]] = ()
    is_typed: bool = False
    is_partial: bool = False

    @property
    def reference_columns(self) -> list[Any]:
        return [name for names in self.number_ranges for name in names]

    @property
    def columns(self) -> list[Any]:
        return [*self.key, *self.reference_columns]

    @property
    def label(self) -> str:
        """The label in ``model.candidates`` and in the ranking of ``suggest_case_id``."""
        chain = " > ".join(map(str, self.reference_columns))
        if len(self.reference_columns) == 1:
            chain += " (lists)"
        label = " + ".join([*map(str, self.key), *filter(None, [chain])]) or "log"
        return f"{label} (split)" if self.is_partial else label

    @property
    def description(self) -> str:
        key = format_items(self.key)
        if self.number_ranges:
            scope = f", within each {key}" if self.key else ""
            return f"the references in {format_items(self.reference_columns)}{scope}"
        if not self.key:
            return "order and time alone"
        return f"equal {key}" + (", separated by order and time" if self.is_partial else "")


@dataclass(frozen=True, eq=False)
class Grouping:
    """The group of each event under a notion, or -1, and whether a hub value was ignored."""

    group: IntArray
    is_hub_event: BoolArray
    key: Sequence[Column]
    graph: ReferenceGraph | None = None

    def get_labels(self, indices: IntArray) -> pd.Series:
        """Return the key values or the first document of the events at ``indices``."""
        if self.graph is not None:
            return self.graph.get_labels(self.graph.find_oldest_edges()[0][indices])
        parts = [_decode_column(column, indices) for column in self.key]
        empty = pd.Series("case", index=range(len(indices)))
        return functools.reduce(lambda left, right: left + "#" + right, parts) if parts else empty

    def explain_links(self) -> pd.Series:
        """Return for each event what ties it to its group."""
        if self.graph is not None:
            return explain_references(self.graph)
        indices = np.arange(len(self.group))
        if not self.key:
            return pd.Series("no key", index=indices)
        first, *others = self.key
        suffix = f" and {', '.join(str(column.name) for column in others)}" if others else ""
        return _decode_column(first, indices, f"same {first.name} ", suffix)


@dataclass(frozen=True, eq=False)
class EncodedLog:
    """The evidence columns, the activity codes and the times of a log in time order."""

    columns: Mapping[Any, Column]
    activity: IntArray
    time: IntArray
    _mentions: dict[Any, Mentions] = field(default_factory=dict)

    def get_mentions(self, name: Any) -> Mentions:
        """Return the ids in the column ``name``."""
        if name not in self._mentions:
            self._mentions[name] = Mentions.from_column(self.columns[name])
        return self._mentions[name]

    def group_events(self, notion: Notion) -> Grouping:
        """Apply ``notion``, without separating the cases within a group."""
        key = [self.columns[name] for name in notion.key]
        event_count = len(self.activity)
        group = key[0].codes if key else np.zeros(event_count, dtype=np.int32)
        if notion.is_partial and group.min() < 0:
            group = group + 1
        group = functools.reduce(combine_codes, [column.codes for column in key[1:]], group)
        if notion.number_ranges:
            ranges = [list(map(self.get_mentions, names)) for names in notion.number_ranges]
            scope = group if key else None
            graph = build_reference_graph(ranges, self.activity, self.time, scope, notion.is_typed)
            return Grouping(graph.find_components(), graph.is_hub_event, key, graph)
        is_hub_event = np.zeros(event_count, dtype=bool)
        if not notion.is_partial and (is_hub := mark_hubs(group, self.activity)).any():
            is_hub_event = is_hub[group] & (group >= 0)
        return Grouping(np.where(is_hub_event, -1, group), is_hub_event, key)


def _decode_column(
    column: Column, indices: IntArray, prefix: str = "", suffix: str = ""
) -> pd.Series:
    labels = prefix + column.labels.append(pd.Index(["(empty)"])) + suffix
    return pd.Series(decode_labels(labels, column.codes[indices] % len(labels)))
