"""Join events through the document numbers that they share, directly or along a chain."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.cases.correlation.boundaries import get_merge_limit, mark_hubs
from pm4py_casenotion.cases.correlation.columns import (
    Column,
    combine_codes,
    find_first_indices,
    mark_first_events,
)
from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.sorting import argsort_events, mark_run_starts

LIST_PATTERN = re.compile(r"""[\[({]?['"]?[^\s;,|]+(\s*[;,|]\s*[^\s;,|]+)+[;,|]?|\[\S*\]""")
_TIE_RATIO = 0.98
_MIN_CONTINUATION_SHARE = 0.95
_MAX_DOCUMENT_MICROS = 86_400 * 10**6
_SEPARATOR_PATTERN = r"""[\s;,|'"\[\](){}]+"""


@dataclass(frozen=True, eq=False)
class Mentions:
    """The ids in one column, with an entry for each id in each cell, in event order.

    :param token: an index into ``labels``.
    """

    name: Any
    event: IntArray
    token: IntArray
    labels: pd.Index
    has_lists: bool

    @classmethod
    def from_column(cls, column: Column) -> Mentions:
        """Split the cells of ``column`` at commas, semicolons and pipes."""
        event = np.flatnonzero(column.codes >= 0)
        codes, texts = column.codes[event], pa.array(pd.Series(column.labels.str.strip()))
        is_list = np.asarray(column.labels.str.strip().str.fullmatch(LIST_PATTERN.pattern))
        if not is_list[codes].any():
            token, labels = pd.factorize(texts.to_pandas())
            return cls(column.name, event, token[codes], pd.Index(labels), has_lists=False)
        items = pc.split_pattern_regex(texts, _SEPARATOR_PATTERN)
        lists = pc.if_else(pa.array(is_list), items, pc.split_pattern(texts, "\0")).take(codes)
        cells = pc.list_flatten(lists).to_pandas()
        tokens = Column.from_series(column.name, cells, np.arange(len(cells)))
        event, is_id = event[np.asarray(pc.list_parent_indices(lists))], tokens.codes >= 0
        return cls(column.name, event[is_id], tokens.codes[is_id], tokens.labels, has_lists=True)

    def get_match_keys(self) -> pd.Index:
        """Return ``labels`` without leading zeros, which one export pads and another drops."""
        return self.labels.str.lstrip("0")


@dataclass(frozen=True, eq=False)
class ReferenceGraph:
    """A bipartite graph of events and documents, with an edge for each mention.

    :param column: for each edge, an index into ``mentions``.
    :param token: for each edge, an index into the labels of that column.
    :param is_hub_event: true for the events that lost an edge to a hub.
    """

    mentions: Sequence[Mentions]
    event: IntArray
    document: IntArray
    column: IntArray
    token: IntArray
    is_hub_event: BoolArray

    def select_edges(self, is_kept: BoolArray) -> ReferenceGraph:
        """Return the graph without the other edges, whose events are marked as hub events."""
        is_hub_event = self.is_hub_event.copy()
        is_hub_event[self.event[~is_kept]] = True
        names = ("event", "document", "column", "token")
        arrays = {name: getattr(self, name)[is_kept] for name in names}
        return replace(self, is_hub_event=is_hub_event, **arrays)

    def find_components(self) -> IntArray:
        """Return the connected component of each event, or -1 for an event without an edge."""
        holder = self.event[find_first_indices(self.document)[self.document]]
        group = find_components(self.event, holder, len(self.is_hub_event))
        return np.where(np.bincount(self.event, minlength=len(group)) > 0, group, -1)

    def find_oldest_edges(self) -> tuple[IntArray, IntArray]:
        """Return each event's edge to its oldest document (or -1), and the first edge to that."""
        first_edge = find_first_indices(self.document)[self.document]
        order = argsort_events(self.event, first_edge)
        edges = order[mark_run_starts(self.event[order])]
        oldest_edge = np.full(len(self.is_hub_event), -1)
        oldest_edge[self.event[edges]] = edges
        return oldest_edge, np.where(oldest_edge < 0, -1, first_edge[oldest_edge])

    def get_labels(self, edges: IntArray, with_names: bool = False) -> pd.Series:
        """Return the id that each of ``edges`` mentions, optionally after its column's name."""
        edges = np.maximum(edges, 0)
        labels = [
            pd.Series(f"{mentions.name} " + mentions.labels if with_names else mentions.labels)
            for mentions in self.mentions
        ]
        offsets = np.cumsum([0, *map(len, labels)])
        indices = offsets[self.column[edges]] + self.token[edges]
        return pd.concat(labels).take(indices).reset_index(drop=True)


def find_components(first: IntArray, second: IntArray, node_count: int) -> IntArray:
    """Return the connected component of each node, given edges from ``first`` to ``second``."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(first), dtype=bool), (first, second)), (node_count, node_count))
    return connected_components(graph, directed=False)[1]


def build_reference_graph(
    number_ranges: Sequence[Sequence[Mentions]],
    activity: IntArray,
    time: IntArray,
    scope: IntArray | None = None,
    is_typed: bool = False,
) -> ReferenceGraph:
    """Return the graph of ``number_ranges``, without its hubs.

    :param number_ranges: sets of columns in which equal ids denote the same document.
    :param scope: a code for each event, such as its company, within which ids are unique.
    :param is_typed: whether the first column of a set numbers several document types separately.
    """
    documents, offset = [], 0
    for columns in number_ranges:
        ids = _encode_shared_ids(columns)
        if is_typed and len(columns) > 1:
            ids = _qualify_by_document_type(columns, ids, activity)
        if len(columns) > 1:
            ids = _separate_reused_numbers(columns, ids, activity, time)
        documents += [codes + offset for codes in ids]
        offset += max(codes.max(initial=0) for codes in ids) + 1
    mentions = [column for columns in number_ranges for column in columns]
    event = np.concatenate([column.event for column in mentions])
    document = np.concatenate(documents)
    if scope is not None:
        document = combine_codes(document, scope[event])
    column = np.repeat(np.arange(len(mentions)), [len(codes) for codes in documents])
    token = np.concatenate([column.token for column in mentions])
    order, is_hub_event = argsort_events(event), np.zeros(len(activity), dtype=bool)
    edges = event[order], document[order], column[order], token[order]
    return _remove_hubs(ReferenceGraph(mentions, *edges, is_hub_event), activity)


def explain_references(graph: ReferenceGraph) -> pd.Series:
    """Return for each event a reason such as "invoice_no INV7 refers to order_no PO3"."""
    edge, first_edge = graph.find_oldest_edges()
    parent_edge = edge[graph.event[first_edge]]
    own = graph.get_labels(edge, with_names=True)
    is_same_column = graph.column[first_edge] == graph.column[edge]
    target_edge = np.where(is_same_column, parent_edge, first_edge)
    is_direct = is_same_column & (graph.document[parent_edge] == graph.document[edge])
    chained = own + " refers to " + graph.get_labels(target_edge, with_names=True)
    return chained.where(~is_direct, "same " + own)


def count_shared_ids(mentions: Mapping[Any, Mentions]) -> dict[tuple[Any, Any], int]:
    """Return the number of ids that each pair of columns has in common."""
    keys = {name: column.get_match_keys().unique() for name, column in mentions.items()}
    names = list(keys)
    return {
        (first, second): int((keys[first].get_indexer(keys[second]) >= 0).sum())
        for index, first in enumerate(names)
        for second in names[index + 1 :]
    }


def _encode_shared_ids(columns: Sequence[Mentions]) -> list[IntArray]:
    if len(columns) == 1:
        return [columns[0].token.astype(np.int64)]
    keys = [pd.Series(column.get_match_keys()) for column in columns]
    codes = np.split(pd.factorize(pd.concat(keys))[0], np.cumsum(list(map(len, keys)))[:-1])
    return [ids[column.token] for ids, column in zip(codes, columns, strict=True)]


def _get_references(
    columns: Sequence[Mentions], ids: Sequence[IntArray], event_count: int
) -> IntArray:
    """Return for each event an id from the ``columns`` after the first, or -1."""
    reference = np.full(event_count, -1)
    for column, codes in zip(columns[1:], ids[1:], strict=True):
        reference[column.event] = codes
    return reference


def _separate_reused_numbers(
    columns: Sequence[Mentions], ids: Sequence[IntArray], activity: IntArray, time: IntArray
) -> list[IntArray]:
    """Return ``ids`` with a new id from each time that a number is issued again.

    Number ranges restart by year or by plant. The lines of one document share a number too, but
    they are written on the same day.
    """
    own, event_count = columns[0], len(activity)
    reference, order = _get_references(columns, ids, event_count), argsort_events(ids[0])
    number, event = ids[0][order], own.event[order]
    first_event = own.event[find_first_indices(ids[0])[number]]
    is_issue = activity[event] == activity[first_event]
    number, event = number[is_issue], event[is_issue]
    is_reuse = (np.diff(number) == 0) & (np.diff(time[event]) > _MAX_DOCUMENT_MICROS)
    is_reuse &= (np.diff(reference[event]) != 0) & (reference[event[1:]] >= 0)
    if not is_reuse.any():
        return list(ids)
    reuses = (number * event_count + event)[1:][is_reuse]
    # Adding the count of the reuses that sort before a mention keeps all instances distinct.
    return [
        codes + reuses.searchsorted(codes * event_count + column.event, "right")
        for column, codes in zip(columns, ids, strict=True)
    ]


def _qualify_by_document_type(
    columns: Sequence[Mentions], ids: Sequence[IntArray], activity: IntArray
) -> list[IntArray]:
    """Return ``ids`` qualified by their document type, so that order 57 differs from invoice 57.

    The first column holds an event's own number. An activity has its own type if it gives new
    numbers or new references. Every other mention denotes the type that has its numbers most
    often at an earlier time and, of several such types, most recently.
    """
    id_count, event_count = max(codes.max(initial=0) for codes in ids) + 1, len(activity)
    first_events: list[IntArray] = []

    def select_type(events: IntArray, codes: IntArray, min_share: float = 0.5) -> int:
        lags = [events - first_event[codes] for first_event in first_events]
        shares = [(lag > 0).mean() for lag in lags]
        if max(shares, default=0) <= min_share:
            return -1
        kinds = [kind for kind, share in enumerate(shares) if share >= _TIE_RATIO * max(shares)]
        return min(kinds, key=lambda kind: np.median(lags[kind][lags[kind] > 0]))

    own = columns[0]
    reference = _get_references(columns, ids, event_count)[own.event]
    is_new = mark_first_events(combine_codes(ids[0], reference))
    types = [np.full(len(codes), -1) for codes in ids]
    activity_rows = [
        np.flatnonzero(activity[own.event] == a) for a in np.unique(activity[own.event])
    ]
    # An activity without references may only continue a document, so it is examined last.
    for rows in sorted(activity_rows, key=lambda rows: (reference[rows] < 0).mean()):
        codes, events = ids[0][rows], own.event[rows]
        is_continuation = (reference[rows] < 0).mean() > 0.5 and (
            select_type(events, codes, _MIN_CONTINUATION_SHARE) >= 0
        )
        if not is_continuation and is_new[rows][mark_first_events(codes)].mean() > 0.5:
            types[0][rows] = len(first_events)
            first_events.append(np.full(id_count, event_count))
            np.minimum.at(first_events[-1], codes, events)
    for column, codes, document_type in zip(columns, ids, types, strict=True):
        for code in np.unique(activity[column.event[document_type < 0]]):
            rows = np.flatnonzero(activity[column.event] == code)
            document_type[rows] = select_type(column.event[rows], codes[rows])
    return [(kind + 1) * id_count + codes for kind, codes in zip(types, ids, strict=True)]


def _remove_hubs(graph: ReferenceGraph, activity: IntArray) -> ReferenceGraph:
    """Drop the edges through which one value, one cell or a tangle of them joins many cases."""
    event_count, is_hub = len(activity), np.zeros(len(graph.event), dtype=bool)
    for index in range(len(graph.mentions)):
        edges = np.flatnonzero(graph.column == index)
        documents = graph.document[edges]
        is_hub[edges] = mark_hubs(documents, activity[graph.event[edges]])[documents]
    graph = graph.select_edges(~is_hub)

    # A root mentions only new documents, so it starts a case unless a later event joins two.
    is_old = graph.event[find_first_indices(graph.document)[graph.document]] < graph.event
    old_counts = np.bincount(graph.event, is_old, event_count)
    group = graph.find_components()
    is_root = (old_counts == 0) & (group >= 0)
    limit = get_merge_limit(int(is_root.sum()))
    if np.bincount(group[is_root], minlength=1).max() <= limit:
        return graph
    graph = graph.select_edges(is_kept := ~is_old | (old_counts[graph.event] <= limit))
    group = graph.find_components()
    is_oversized = np.bincount(group[is_root], minlength=event_count)[group[graph.event]] > limit
    is_oldest = graph.find_oldest_edges()[0][graph.event] == np.arange(len(graph.event))
    return graph.select_edges(~is_oversized | ~is_old[is_kept] | is_oldest)
