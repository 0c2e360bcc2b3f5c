"""The built-in clusterer: LRNet on the distinct rows, followed by seeded Louvain."""

import random
import threading
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pm4py_casenotion.clusters.indexing import find_distinct_rows, find_size_cap
from pm4py_casenotion.clusters.network.graph import build_igraph
from pm4py_casenotion.clusters.network.lrnet import LRNet
from pm4py_casenotion.clusters.network.subsampling import select_representatives
from pm4py_casenotion.core.arrays import FloatArray, IntArray

MAX_EDGE_COUNT = 8_000_000
"""The edge count grows as n^1.65. The longest neighbor lists are truncated to this total."""
_GENERATOR_LOCK = threading.Lock()  # igraph has one random generator per process


@dataclass(frozen=True)
class Communities:
    """The result of a clusterer. Objects are identified by their row index."""

    labels: IntArray
    edges: NDArray[np.int32]
    representative_indices: IntArray
    """The object that is each object's network node: itself, a duplicate or a close neighbor."""
    has_network: bool = False
    needs_refinement: bool = False
    notes: list[str] = field(default_factory=list)


def run_louvain(node_count: int, edges: IntArray, random_state: int) -> IntArray:
    """Return the Louvain community of each node, deterministic for a given ``random_state``."""
    import igraph

    graph = build_igraph(node_count, edges)
    with _GENERATOR_LOCK:
        igraph.set_random_number_generator(random.Random(random_state))
        try:
            return np.array(graph.community_multilevel().membership)
        finally:
            igraph.set_random_number_generator(random)


def detect_communities(
    points: FloatArray,
    *,
    radius: float | None,
    reduction: float,
    min_neighbors: int,
    max_neighbors: int | None,
    max_nodes: int,
    louvain_neighbors: int | None,
    merge_duplicates: bool,
    merge_communities: bool,
    random_state: int,
) -> Communities:
    """Return the network of ``points`` and its communities, independent of the row order.

    ``variants.lrnet`` documents the options.
    """
    node_rows, node_indices = find_distinct_rows(points)
    if not merge_duplicates:
        node_rows = np.argsort(node_indices, kind="stable")
        node_indices = np.argsort(node_rows)
    notes = []
    # With a radius, isolated nodes are outliers, so no object may be left out.
    if len(node_rows) > max_nodes and radius is None:
        representatives = select_representatives(points[node_rows], max_nodes, random_state)
        sampled_nodes, inverse_indices = np.unique(representatives, return_inverse=True)
        node_rows, node_indices = node_rows[sampled_nodes], inverse_indices[node_indices]
        max_neighbors = max_neighbors or louvain_neighbors
        notes.append(
            f"The network holds {len(node_rows):,} of the {len(points):,} objects, and each of the "
            "others hangs on a node close to it. Clusters and outliers cover all of them."
        )
    network = LRNet(points[node_rows], radius, reduction, min_neighbors)
    max_neighbors = max_neighbors or find_size_cap(network.neighbor_counts, MAX_EDGE_COUNT)
    edges = louvain_edges = network.build_edges(max_neighbors)
    if max_neighbors and (truncated_count := (network.neighbor_counts > max_neighbors).sum()):
        notes.append(
            f"The network joins each object to at most {max_neighbors:,} neighbours of its own "
            f"choosing, which cut {truncated_count:,} lists short."
        )
    if louvain_neighbors is not None and louvain_neighbors < (max_neighbors or len(node_rows)):
        louvain_edges = network.build_edges(louvain_neighbors)
    return Communities(
        labels=run_louvain(len(node_rows), louvain_edges, random_state)[node_indices],
        edges=node_rows.astype(np.int32)[edges],
        representative_indices=node_rows[node_indices],
        has_network=len(node_rows) > 1,
        needs_refinement=merge_communities,
        notes=notes,
    )
