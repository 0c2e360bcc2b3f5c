"""Similarity network with one disc per cluster."""

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle

from pm4py_casenotion.clusters.features.aggregation import pluralize_noun
from pm4py_casenotion.clusters.model import Clusters
from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.core.formatting import format_percent
from pm4py_casenotion.plotting.drawing import style
from pm4py_casenotion.plotting.drawing.plot import Plot
from pm4py_casenotion.plotting.drawing.style import (
    FULL_WIDTH,
    GRAY,
    TEXT_COLOR,
    apply_plot_style,
)

MAX_CLUSTER_COUNT = 10
_MAX_POINT_COUNT = 450
_MAX_LINE_COUNT = 3000
_MARGIN = 18
_MAX_RADII = {2: 100, 4: 76, 6: 58, MAX_CLUSTER_COUNT: 44}  # by the maximum disc count
_MIN_RELATIVE_RADIUS = 0.15


def get_cluster_color(cluster: int) -> str:
    """Return the color of `cluster`. The palette repeats, so plots also show the number."""
    return style.PALETTE[(cluster - 1) % len(style.PALETTE)]


def format_truncation_note(model: Clusters) -> str:
    """Return a caption suffix if `model` has more clusters than are drawn."""
    cluster_count = len(model.clusters)
    if cluster_count <= MAX_CLUSTER_COUNT:
        return ""
    return f" These are the largest {MAX_CLUSTER_COUNT} of {cluster_count:,} clusters."


@apply_plot_style
def plot_network(model: Clusters) -> Plot:
    """Plot the nodes and edges of `model`, or discs and edge bundles if it is large."""
    sizes = model.clusters["size"].head(MAX_CLUSTER_COUNT)
    disc_indices = sizes.index.get_indexer(model.labels)
    edges = model.edges[(disc_indices[model.edges] >= 0).all(axis=1)]
    max_radius = next(radius for count, radius in _MAX_RADII.items() if len(sizes) <= count)
    radii = max_radius * np.sqrt(sizes.to_numpy() / sizes.max()).clip(_MIN_RELATIVE_RADIUS)
    centers = _distribute_on_ellipse(radii + _MARGIN)
    low, high = (centers - radii[:, None]).min(axis=0), (centers + radii[:, None]).max(axis=0)
    height, is_below = high[1] - low[1] + 2 * _MARGIN, centers[:, 1] > 5
    centers += np.array([FULL_WIDTH, height]) / 2 - (low + high) / 2
    figure, axes = style.create_canvas(FULL_WIDTH, height)
    is_small, nouns = sizes.sum() <= _MAX_POINT_COUNT, pluralize_noun(model.objects.noun)
    for index, (cluster, size) in enumerate(sizes.items()):
        center, radius = centers[index], radii[index]
        axes.add_artist(Circle(center, radius, fc="white", lw=0, zorder=1.5 * (not is_small)))
        opacity = 0.12 if is_small else 0.75
        axes.add_artist(
            Circle(center, radius, fc=get_cluster_color(cluster), alpha=opacity, zorder=1.6)
        )
        y = center[1] + (radius + 8) * (1 if is_below[index] else -1)
        label_background = {"fc": "white", "lw": 0, "pad": 1, "alpha": 0.85}
        label = f"Cluster {cluster} ({size:,})"
        style.draw_text(
            axes, center[0], y, label, "center", weight="bold", bbox=label_background, zorder=5
        )
    if is_small:
        _draw_nodes(axes, model, edges, disc_indices, centers, radii)
        caption = (
            f"Each point is one of the {nouns}, linked to those most like it. Few links between "
            "two clusters mean that they are clearly apart."
        )
        if len(model.outliers):
            caption += " Black diamonds are the outliers."
    else:
        inter_cluster_count = _draw_edge_bundles(axes, disc_indices[edges], centers)
        caption = (
            f"Similar {nouns} are linked. A disc's area shows a cluster's size, and a line's "
            "width the number of links between two clusters: "
            f"{format_percent(inter_cluster_count / max(len(edges), 1))} of all links leave "
            "their cluster."
        )
    return Plot(
        figure, f"The network of {nouns}, by cluster", caption + format_truncation_note(model)
    )


def _distribute_on_ellipse(weights: FloatArray) -> FloatArray:
    """Return points on an ellipse, clockwise from the left, spaced in proportion to `weights`."""
    angles = np.linspace(np.pi, 3 * np.pi, 361)
    perimeter = np.column_stack([np.cos(angles), np.sin(angles)]) * (215, 100 + 3 * len(weights))
    arc_lengths = np.cumsum(np.hypot(*np.diff(perimeter, axis=0).T))
    shares = (np.cumsum(weights) - (weights + weights[0]) / 2) / weights.sum()
    return perimeter[np.searchsorted(arc_lengths / arc_lengths[-1], shares)]


def _draw_nodes(
    axes: Axes,
    model: Clusters,
    edges: IntArray,
    disc_indices: IntArray,
    centers: FloatArray,
    radii: FloatArray,
) -> None:
    representative_edges = np.column_stack(
        [np.arange(len(disc_indices)), model.representative_indices]
    )
    graph = nx.Graph([*representative_edges.tolist(), *edges.tolist()])
    positions = np.zeros((len(disc_indices), 2))
    for index, (center, radius) in enumerate(zip(centers, radii, strict=True)):
        members = np.flatnonzero(disc_indices == index)
        spring_positions = nx.spring_layout(graph.subgraph(members.tolist()), seed=0, iterations=40)
        x, y = np.array([spring_positions[member] for member in members]).T
        # Rank-transform the radii, so that a few distant nodes do not compress the others.
        distance = np.sqrt(np.hypot(x, y).argsort().argsort() / len(members)) * (radius - 4)
        angle = np.arctan2(y, x)
        positions[members] = center + distance[:, None] * np.column_stack(
            [np.cos(angle), np.sin(angle)]
        )
    lines = positions[edges[:: len(edges) // _MAX_LINE_COUNT + 1]]
    path = np.concatenate([lines, np.full((len(lines), 1, 2), np.nan)], axis=1).reshape(-1, 2)
    axes.plot(*path.T, color=GRAY, lw=0.35, alpha=0.55, zorder=2)
    is_outlier = model.labels.index.isin(model.outliers.index)
    for index, cluster in enumerate(model.clusters.index[: len(centers)]):
        x, y = positions[(disc_indices == index) & ~is_outlier].T
        axes.plot(x, y, "o", color=get_cluster_color(cluster), mec="white", mew=0.4, ms=5, zorder=3)
    x, y = positions[(disc_indices >= 0) & is_outlier].T
    axes.plot(x, y, "D", color=TEXT_COLOR, mec="white", mew=0.5, ms=5.5, zorder=4)


def _draw_edge_bundles(axes: Axes, edge_discs: IntArray, centers: FloatArray) -> int:
    """Draw one line per pair of linked discs, and return the inter-cluster edge count."""
    pairs, counts = np.unique(
        np.sort(edge_discs[edge_discs[:, 0] != edge_discs[:, 1]]), axis=0, return_counts=True
    )
    if len(pairs):
        widths = 0.3 + 7 * counts / counts.max()
        axes.add_collection(LineCollection(list(centers[pairs]), lw=widths, color=GRAY, zorder=1))
        note = f"Widest line: {counts.max():,} links"
        style.draw_note(axes, FULL_WIDTH - 2, 8, note, "right")
    return int(counts.sum())
