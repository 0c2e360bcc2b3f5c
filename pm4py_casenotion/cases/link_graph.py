"""Conversion of the option ``link_graph`` to an edge table, and edge lookup."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.columns import normalize_column_name
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.label_encoding import decode_labels, encode_labels, make_label_matcher
from pm4py_casenotion.core.log_types import is_from_package, is_path
from pm4py_casenotion.core.options import to_list

type LinkGraph = Any
"""A networkx graph, pairs, a table, a pm4py DFG, or the path of an edge list or GraphML file."""

_MAX_HEADER_SEARCH_ROWS = 20
_SOURCE_COLUMN_NAMES = ("source", "from", "src", "origin", "parent")
_TARGET_COLUMN_NAMES = ("target", "to", "dst", "dest", "destination", "child")
_GRAPHML_SUFFIXES = {".graphml", ".xml"}


class LinkIndex:
    """A hash index of the ``links`` whose endpoints are both in ``activities``."""

    def __init__(self, links: pd.DataFrame, activities: pd.Index) -> None:
        self._activity_count = len(activities)
        source, target = (activities.get_indexer(links[name]) for name in ("source", "target"))
        edge_keys = source * self._activity_count + target
        self._edge_keys = pd.Index(edge_keys[(source >= 0) & (target >= 0)])

    def mark_linked_steps(self, activity: IntArray) -> BoolArray:
        """Return whether a link leads to each code in ``activity`` from the previous code."""
        codes = activity.astype(np.int64)
        return self._edge_keys.get_indexer(np.roll(codes, 1) * self._activity_count + codes) >= 0


def build_link_table(link_graph: LinkGraph, activities: pd.Index) -> pd.DataFrame:
    """Return the distinct edges of ``link_graph`` as the text columns ``source`` and ``target``.

    :param activities: the activity labels of the log, which the nodes are matched with.

    >>> build_link_table({("home", "pay"): 3}, pd.Index(["home", "pay"])).to_numpy().tolist()
    [['home', 'pay']]
    """
    edges = _convert_to_edge_table(link_graph, activities)
    match_label, endpoints = make_label_matcher(activities), {}
    for column_index, name in enumerate(("source", "target")):
        codes, labels = encode_labels(edges.iloc[:, column_index])
        endpoints[name] = decode_labels(list(map(match_label, labels)), codes)
    links = pd.DataFrame(endpoints).dropna()
    nodes = pd.Index(pd.unique(links.to_numpy().ravel()))
    if not (links["source"].isin(activities) & links["target"].isin(activities)).any():
        contents = f"Its nodes are {format_items(nodes, 5)}" if len(links) else "It is empty"
        raise CaseNotionError(
            f"No link in link_graph joins two activities of the log. {contents}; the log has "
            f"{format_items(activities, 5)}. Use the activity labels as node names."
        )
    _warn_about_misspelled_node(nodes, activities)
    return links.drop_duplicates(ignore_index=True)


def _warn_about_misspelled_node(nodes: pd.Index, activities: pd.Index) -> None:
    # Unvisited nodes are normal, unless they differ from an activity only in case or punctuation.
    activities_by_key = {normalize_column_name(name): name for name in activities}
    for node in nodes.difference(activities):
        if (key := normalize_column_name(node)) and key in activities_by_key:
            warn(
                f"link_graph names {node!r}, which is not in the log. "
                f"Did you mean {activities_by_key[key]!r}?"
            )
            return


def _convert_to_edge_table(graph: LinkGraph, activities: pd.Index) -> pd.DataFrame:
    """Return the source and target columns of ``graph``, in that order."""
    if is_path(graph):
        graph = _read_link_file(Path(graph))
    if isinstance(graph, tuple) and graph and isinstance(graph[0], Mapping):
        graph = graph[0]  # pm4py.discover_dfg also returns start and end activities
    if is_from_package(graph, "pm4py") and hasattr(graph, "graph"):
        graph = graph.graph
    if is_from_package(graph, "polars"):
        graph = graph.lazy().collect().to_pandas()
    if isinstance(graph, pd.DataFrame):
        if graph.shape[1] < 2:
            raise CaseNotionError(
                f"link_graph needs two columns, source and target, got {graph.shape[1]}."
            )
        return graph.iloc[:, _find_endpoint_columns(graph.columns) or [0, 1]]
    if is_from_package(graph, "networkx") and hasattr(graph, "edges"):
        graph = _list_networkx_edges(graph, activities)
    elif isinstance(graph, Mapping) and not any(isinstance(key, tuple) for key in graph):
        graph = [(node, target) for node, targets in graph.items() for target in to_list(targets)]
    pairs = [to_list(pair) for pair in to_list(graph)]
    if any(len(pair) < 2 for pair in pairs):
        raise CaseNotionError(
            "link_graph must be a networkx graph, a list of (source, target) pairs, a pm4py "
            f"DFG, or the path of an edge list or a GraphML file, got {graph!r:.60}."
        )
    return pd.DataFrame([pair[:2] for pair in pairs], columns=[0, 1], dtype=object)


def _list_networkx_edges(graph: Any, activities: pd.Index) -> list[tuple[Any, Any]]:
    """Return the directed edges of ``graph``, with the node names that best match the log."""
    # Editors such as yEd and Gephi store a node's name in an attribute.
    candidates = [{node: node for node in graph}] + [
        {node: attributes.get(key, node) for node, attributes in graph.nodes(data=True)}
        for key in ("label", "name")
    ]
    names = max(candidates, key=lambda names: activities.isin(list(map(str, names.values()))).sum())
    return [(names[source], names[target]) for source, target in graph.to_directed(True).edges()]


def _read_link_file(path: Path) -> Any:
    """Read a GraphML file as a networkx graph, and any other file as an edge table."""
    from pm4py_casenotion.io.tables import read_table

    if _GRAPHML_SUFFIXES & {suffix.lower() for suffix in path.suffixes}:
        return _read_graphml(path)
    # The header is optional. An unrecognized one becomes an edge that matches no activity.
    table = read_table(path, header=False)
    for row_index, cells in enumerate(table.head(_MAX_HEADER_SEARCH_ROWS).to_numpy()):
        if _find_endpoint_columns(cells):
            return table.iloc[row_index + 1 :].set_axis(cells, axis="columns")
    return table


def _read_graphml(path: Path) -> Any:
    import networkx as nx

    from pm4py_casenotion.io.compression import open_decompressed, wrap_read_errors

    with wrap_read_errors(path) as resolved_path, open_decompressed(resolved_path) as file:
        try:
            return nx.read_graphml(file)
        except CaseNotionError:
            raise
        except (SyntaxError, LookupError, ValueError, RecursionError, nx.NetworkXError) as error:
            raise CaseNotionError(f"It is not a link graph in GraphML ({error}).") from error


def _find_endpoint_columns(header: Iterable[object]) -> list[int] | None:
    """Return the indices of the source and target names in ``header``, or None without both."""
    names = [normalize_column_name(name) for name in header]
    matches = [
        [index for index, name in enumerate(names) if name in synonyms]
        for synonyms in (_SOURCE_COLUMN_NAMES, _TARGET_COLUMN_NAMES)
    ]
    return [indices[0] for indices in matches] if all(matches) else None
