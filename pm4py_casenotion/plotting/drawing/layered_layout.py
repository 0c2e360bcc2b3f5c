"""Sugiyama layout of a directed graph from top to bottom, without Graphviz."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import networkx as nx
import numpy as np
from scipy.optimize import isotonic_regression, linprog
from scipy.sparse import lil_array

type Point = tuple[float, float]
type Edge = tuple[Hashable, Hashable]


_NODE_GAP = 8.0
_LAYER_GAP = 13.0
_BEND_WIDTH = 1.0
_LABEL_HEIGHT = 8.0
_MAX_PORT_SPACING = 22
_CENTERING_SWEEP_COUNT = 2
_INNER_SEGMENT_WEIGHT = 3  # keeps the segments between the bends of a long edge collinear
_FIXED_NODE_WEIGHT = 1000


@dataclass(frozen=True)
class Layout:
    """Node centers, edge routes and edge label positions, in points."""

    centers: dict[Hashable, Point]
    routes: dict[Edge, list[Point]]
    label_positions: dict[Edge, Point]
    width: float
    height: float


def compute_layout(
    sizes: Mapping[Hashable, Point],
    label_widths: Mapping[Edge, float],
    right_margins: Mapping[Hashable, float],
) -> Layout:
    """Compute the positions of nodes, edges and edge labels.

    Nodes occupy even layers. An edge has a bend (a dummy node) in each layer that it crosses, so it
    never intersects a node. One of its bends reserves the width of its label.

    :param sizes: the width and height of each node.
    :param label_widths: the label width of each edge. Earlier edges have priority to point down.
    :param right_margins: extra space to the right of a node, for its self-loop.
    """
    acyclic_graph = _build_acyclic_graph(sizes, label_widths)
    node_layers = {node: 2 * depth for node, depth in _compute_depths(acyclic_graph).items()}
    all_sizes, chains = dict(sizes), {}
    for edge, label_width in label_widths.items():
        top, bottom = edge if acyclic_graph.has_edge(*edge) else edge[::-1]
        crossed_layers = range(node_layers[top] + 1, node_layers[bottom])
        bends: list[Hashable] = [("bend", edge, layer) for layer in crossed_layers]
        node_layers |= zip(bends, crossed_layers, strict=True)
        all_sizes |= dict.fromkeys(bends, (_BEND_WIDTH, 0.0))
        all_sizes[bends[0 if top == edge[0] else -1]] = (label_width, _LABEL_HEIGHT)
        chains[edge] = [top, *bends, bottom]
    layered_graph = nx.Graph()
    layered_graph.add_nodes_from(node_layers)
    for chain in chains.values():
        weights = [1, *[_INNER_SEGMENT_WEIGHT] * (len(chain) - 3), 1]
        layered_graph.add_weighted_edges_from(zip(chain, chain[1:], weights, strict=False))
    rows = _minimize_crossings(layered_graph, node_layers)
    extents = {
        node: (width / 2, width / 2 + right_margins.get(node, 0))
        for node, (width, _) in all_sizes.items()
    }
    x = _compute_x_coordinates(layered_graph, rows, extents)
    heights = np.array([max((all_sizes[node][1] for node in row), default=0) for row in rows])
    y: list[float] = (np.cumsum(heights + _LAYER_GAP) - _LAYER_GAP - heights / 2).tolist()

    def locate_port(box: Hashable, bend: Hashable) -> Point:
        adjacent_bends = sorted(
            (node for node in layered_graph[box] if node_layers[node] == node_layers[bend]),
            key=x.__getitem__,
        )
        spacing = min(all_sizes[box][0] * 0.8 / len(adjacent_bends), _MAX_PORT_SPACING)
        offset = (adjacent_bends.index(bend) - (len(adjacent_bends) - 1) / 2) * spacing
        direction = node_layers[bend] - node_layers[box]
        return x[box] + offset, y[node_layers[box]] + direction * all_sizes[box][1] / 2

    routes, label_positions = {}, {}
    for edge, (top, *bends, bottom) in chains.items():
        route = [locate_port(top, bends[0])]
        for bend in bends:
            half_height = heights[node_layers[bend]] / 2 * (node_layers[bend] % 2 == 0)
            route += dict.fromkeys(
                (x[bend], y[node_layers[bend]] + dy) for dy in (-half_height, half_height)
            )
        route.append(locate_port(bottom, bends[-1]))
        routes[edge] = route if top == edge[0] else route[::-1]
        label_bend = bends[0 if top == edge[0] else -1]
        label_positions[edge] = x[label_bend], y[node_layers[label_bend]]
    centers = {node: (x[node], y[node_layers[node]]) for node in sizes}
    width = max(x[node] + extents[node][1] for node in x)
    return Layout(centers, routes, label_positions, width, y[-1] + heights[-1] / 2)


def sort_topologically(nodes: Iterable[Hashable], edges: Iterable[Edge]) -> list[Hashable]:
    """Sort `nodes` topologically. In a cycle, earlier `edges` keep their direction."""
    depths = _compute_depths(_build_acyclic_graph(nodes, edges))
    return sorted(depths, key=depths.__getitem__)


def _build_acyclic_graph(nodes: Iterable[Hashable], edges: Iterable[Edge]) -> nx.DiGraph:
    """Build a graph from `edges`, reversing each edge that would close a cycle."""
    graph = nx.DiGraph()
    graph.add_nodes_from(nodes)
    for source, target in edges:
        closes_cycle = nx.has_path(graph, target, source)
        graph.add_edge(*((target, source) if closes_cycle else (source, target)))
    return graph


def _compute_depths(graph: nx.DiGraph) -> dict[Hashable, int]:
    layers = enumerate(nx.topological_generations(graph))
    depths = {node: depth for depth, nodes in layers for node in nodes}
    for node in reversed(list(depths)):  # move a node down if that shortens its edges
        if graph.out_degree(node) > graph.in_degree(node):
            depths[node] = min(depths[successor] for successor in graph[node]) - 1
    return depths


def _minimize_crossings(
    graph: nx.Graph, node_layers: Mapping[Hashable, int]
) -> list[list[Hashable]]:
    """Return the nodes of each layer, ordered to reduce edge crossings."""
    import igraph

    nodes = list(node_layers)
    node_indices = {node: index for index, node in enumerate(nodes)}
    pairs = [sorted(pair, key=node_layers.__getitem__) for pair in graph.edges]
    indexed_graph = igraph.Graph(
        len(nodes),
        [(node_indices[upper], node_indices[lower]) for upper, lower in pairs],
        directed=True,
    )
    coordinates = indexed_graph.layout_sugiyama(layers=list(node_layers.values()))
    rows: list[list[Hashable]] = [[] for _ in range(max(node_layers.values()) + 1)]
    for node in sorted(nodes, key=lambda node: coordinates[node_indices[node]][0]):
        rows[node_layers[node]].append(node)
    return rows


def _compute_x_coordinates(
    graph: nx.Graph, rows: Sequence[Sequence[Hashable]], extents: Mapping[Hashable, Point]
) -> dict[Hashable, float]:
    """Minimize the horizontal length of edges with Gansner's linear program.

    The optimum is biased to one side, so unconstrained nodes are then centered on their neighbors.

    :param rows: the nodes of each layer, from left to right.
    :param extents: the distance from each node's center to its left and right border.
    """
    node_indices = {node: index for index, node in enumerate(graph)}
    node_count, edges = len(node_indices), list(graph.edges(data="weight"))
    adjacent_pairs = [pair for row in rows for pair in pairwise(row)]
    constraints = lil_array((len(adjacent_pairs) + 2 * len(edges), node_count + len(edges)))
    upper_bounds = np.zeros(constraints.shape[0])
    for index, (first, second) in enumerate(adjacent_pairs):
        constraints[index, [node_indices[first], node_indices[second]]] = 1, -1
        upper_bounds[index] = -(extents[first][1] + _NODE_GAP + extents[second][0])
    for index, (first, second, _) in enumerate(edges):
        # Two constraints bound the edge's slack variable by |x[first] - x[second]|.
        columns = [node_indices[first], node_indices[second], node_count + index]
        row_index = len(adjacent_pairs) + 2 * index
        constraints[row_index, columns] = 1, -1, -1
        constraints[row_index + 1, columns] = -1, 1, -1
    cost = np.append(np.zeros(node_count), [weight for *_, weight in edges])
    x = dict(zip(graph, linprog(cost, constraints, upper_bounds).x, strict=False))
    for row in [row for row in rows if row] * _CENTERING_SWEEP_COUNT:
        spacings = [
            extents[left][1] + _NODE_GAP + extents[right][0] for left, right in pairwise(row)
        ]
        packed_offsets = np.cumsum([0, *spacings])
        fixed_flags = [
            not graph[node]
            or any(edge["weight"] == _INNER_SEGMENT_WEIGHT for edge in graph[node].values())
            for node in row
        ]
        target_x = [
            x[node] if is_fixed else sum(x[neighbor] for neighbor in graph[node]) / len(graph[node])
            for node, is_fixed in zip(row, fixed_flags, strict=True)
        ]
        weights = np.where(fixed_flags, _FIXED_NODE_WEIGHT, 1)
        # Isotonic regression finds the nearest positions that keep the order and the spacings.
        feasible_x = (
            isotonic_regression(target_x - packed_offsets, weights=weights).x + packed_offsets
        )
        x |= zip(row, feasible_x, strict=True)
    min_x = min(x[node] - extents[node][0] for node in x)
    return {node: position - min_x for node, position in x.items()}
