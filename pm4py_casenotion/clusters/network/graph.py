"""Conversion of edge arrays to graphs, and network measures (table 4 of the paper)."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray, IntArray

if TYPE_CHECKING:
    import igraph
    import networkx as nx


def build_igraph(node_count: int, edges: IntArray) -> igraph.Graph:
    """Return an undirected igraph graph with ``node_count`` nodes and ``edges``."""
    import igraph

    graph = igraph.Graph(n=node_count)
    # An iterator of pairs avoids a Python list of all edges.
    graph.add_edges(zip(*(np.ascontiguousarray(column).data for column in edges.T), strict=True))
    return graph


def build_networkx_graph(
    nodes: pd.DataFrame, edges: IntArray, representative_indices: IntArray, is_identical: BoolArray
) -> nx.Graph:
    """Return a graph with one node per row of ``nodes``, and ``edges`` between row indices.

    An object that another one represents has a single edge, to that representative. The edge's
    attribute ``identical`` is the object's value in ``is_identical``.
    """
    import networkx as nx

    names = np.fromiter(nodes.index, dtype=object, count=len(nodes))
    graph = nx.Graph()
    graph.add_nodes_from(zip(names, nodes.to_dict("records"), strict=True))
    graph.add_edges_from(zip(names[edges[:, 0]], names[edges[:, 1]], strict=True))
    leaves = np.flatnonzero(representative_indices != np.arange(len(nodes)))
    edge_data = ({"identical": flag} for flag in is_identical[leaves].tolist())
    graph.add_edges_from(
        zip(names[leaves], names[representative_indices[leaves]], edge_data, strict=True)
    )
    return graph


def compute_modularity(edges: IntArray, labels: IntArray) -> float:
    """Return the modularity of the partition ``labels``; NaN if ``edges`` is empty."""
    if not len(edges):
        return math.nan
    endpoint_labels = np.unique(labels, return_inverse=True)[1].astype(np.int32)[edges]
    degree_shares = np.bincount(endpoint_labels.ravel()) / endpoint_labels.size
    return float((endpoint_labels[:, 0] == endpoint_labels[:, 1]).mean() - (degree_shares**2).sum())


def compute_path_measures(edges: IntArray, representative_indices: IntArray) -> dict[str, float]:
    """Return the measures that need graph traversal. Paths are counted within components."""
    graph, _ = _build_representative_graph(edges, representative_indices)
    bins = graph.path_length_hist(directed=False).bins()
    pair_counts = {int(length): count for length, _, count in bins if count}
    total_length = sum(length * count for length, count in pair_counts.items())
    return {
        "components": len(graph.connected_components()),
        "diameter": max(pair_counts, default=0),
        "mean_path_length": total_length / sum(pair_counts.values()) if pair_counts else math.nan,
        "clustering_coefficient": graph.transitivity_avglocal_undirected(mode="zero"),
    }


def compute_centralities(edges: IntArray, representative_indices: IntArray) -> pd.DataFrame:
    """Return the centralities of each object's representative, one row per object."""
    graph, node_indices = _build_representative_graph(edges, representative_indices)
    pair_count = max((graph.vcount() - 1) * (graph.vcount() - 2) / 2, 1)
    columns = {
        "degree": graph.degree(),
        "clustering_coefficient": graph.transitivity_local_undirected(mode="zero"),
        "betweenness": np.array(graph.betweenness()) / pair_count,
        "closeness": graph.closeness(),
        "eccentricity": np.array(graph.eccentricity(), dtype=int),
    }
    return pd.DataFrame(columns).take(node_indices)


def _build_representative_graph(
    edges: IntArray, representative_indices: IntArray
) -> tuple[igraph.Graph, IntArray]:
    """Return the graph of the representatives only, and each object's node index in it."""
    representatives, node_indices = np.unique(representative_indices, return_inverse=True)
    return build_igraph(len(representatives), node_indices[edges]), node_indices
