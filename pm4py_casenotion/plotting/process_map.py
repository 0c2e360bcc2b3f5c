"""Directly-follows graphs: of a log before and after segmentation, and of a table of counts."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.cuts import Cases
from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.formatting import format_count, format_percent
from pm4py_casenotion.plotting.drawing import style
from pm4py_casenotion.plotting.drawing.diagram import Arrow, Box, Diagram
from pm4py_casenotion.plotting.drawing.plot import Plot
from pm4py_casenotion.plotting.drawing.style import (
    FULL_WIDTH,
    GRID_COLOR,
    HALF_WIDTH,
    MUTED_COLOR,
    ORANGE,
    apply_plot_style,
)
from pm4py_casenotion.plotting.drawing.text import wrap_text

DEFAULT_ACTIVITY_COUNT = 8
MAX_ACTIVITY_COUNT = 30
_EDGES_PER_NODE = 2
_MAX_TERMINAL_EDGE_COUNT = 3
_MAX_CROSS_CASE_EDGE_COUNT = 2
_MIN_RELATIVE_EDGE_FREQUENCY = 0.02
_MIN_RELATIVE_NODE_FREQUENCY = 0.03


@apply_plot_style
def plot_process_map(
    cases: Cases, activity_count: int = DEFAULT_ACTIVITY_COUNT, compare: bool = True
) -> Plot:
    """Plot the directly-follows graph of the `activity_count` most frequent activities.

    With `compare`, the unsegmented graph is drawn too. Both use one layout, so that they differ
    only by the effect of the cuts.
    """
    events = cases.events
    frequency = np.bincount(events.activity, minlength=len(events.activities))
    top_activities = _rank_nonzero(frequency)[:activity_count]
    start_node = len(top_activities)
    activity_nodes = np.full(len(frequency), start_node + 2)
    activity_nodes[top_activities] = np.arange(len(top_activities))
    nodes = activity_nodes[events.activity]
    case_counts = stream_counts = count_directly_follows(nodes, cases.starts, start_node)
    if compare:
        stream_counts = count_directly_follows(nodes, events.first, start_node)
    edges = select_edges(stream_counts, case_counts)
    label_width, max_line_count = (84, 4) if compare else (150, 3)
    boxes = _build_boxes(events.activities[top_activities], label_width, max_line_count)
    max_counts = np.maximum(stream_counts, case_counts)
    max_edge_count = (max_counts - np.diag(np.diag(max_counts))).max()

    def build_arrows(
        counts: IntArray, highlight_cuts: bool = False
    ) -> dict[tuple[int, int], Arrow]:
        is_cross_case = (case_counts < stream_counts / 2) & highlight_cuts
        return {
            edge: Arrow(
                f"{counts[edge]:,}",
                counts[edge] / max_edge_count,
                *((ORANGE, "--") if is_cross_case[edge] else (MUTED_COLOR, "-")),
            )
            for edge in edges
            if counts[edge]
        }

    diagram = Diagram(boxes, build_arrows(max_counts), HALF_WIDTH if compare else FULL_WIDTH)
    figure, axes = style.create_canvas(FULL_WIDTH, diagram.height + 22 * compare)
    share = format_percent(frequency[top_activities].sum() / len(events))
    total_text = format_count(len(frequency), "activity")
    scope_text = f"the {len(top_activities)} most frequent of {total_text} ({share} of the events)"
    scope_text = scope_text if len(top_activities) < len(frequency) else f"the {total_text}"
    caption = (
        f"The main paths between {scope_text}. A number says how often one directly follows the "
        "other."
    )
    if not compare:
        diagram.draw(axes, 0, 0)
        return Plot(figure, "The process map", caption)
    for x, title, arrows in (
        (0, "Before: each history is one trace", build_arrows(stream_counts, highlight_cuts=True)),
        (FULL_WIDTH - HALF_WIDTH, "After: cut into cases", build_arrows(case_counts)),
    ):
        style.draw_text(axes, x + HALF_WIDTH / 2, 8, title, "center", weight="bold")
        diagram.draw(axes, x, 22, arrows)
    if any(case_counts[edge] < stream_counts[edge] / 2 for edge in edges):
        caption += " Dashed paths mostly join the end of one case to the start of the next."
    return Plot(figure, "The process map before and after", caption)


@apply_plot_style
def plot_transition_map(transitions: pd.DataFrame, title: str, activity_count: int) -> Plot:
    """Plot `transitions`, whose columns are `source`, `target` and `count`.

    A null source is the start of a case, and a null target its end.
    """
    frequency = transitions.groupby("target", sort=False)["count"].sum()
    is_frequent = frequency >= _MIN_RELATIVE_NODE_FREQUENCY * frequency.max()
    activities = frequency[is_frequent].nlargest(activity_count).index
    node_count = len(activities) + 2
    sources, targets = (
        np.where(column.isna(), boundary_node, activities.get_indexer(column))
        for column, boundary_node in (
            (transitions["source"], node_count - 2),
            (transitions["target"], node_count - 1),
        )
    )
    # The last row and column collect the omitted activities.
    counts = np.zeros((node_count + 1, node_count + 1), dtype=np.int64)
    np.add.at(counts, (sources, targets), transitions["count"].to_numpy())
    counts = counts[:-1, :-1]
    arrows = {
        edge: Arrow(f"{counts[edge]:,}", counts[edge] / counts.max(), MUTED_COLOR, "-")
        for edge in select_edges(counts, counts)
    }
    diagram = Diagram(_build_boxes(activities, 150, 3), arrows, FULL_WIDTH)
    figure, axes = style.create_canvas(FULL_WIDTH, diagram.height)
    diagram.draw(axes, 0, 0)
    share = format_percent(frequency[activities].sum() / frequency.sum())
    caption = (
        f"The main paths between {format_count(len(activities), 'activity')} ({share} of the "
        "events). A number says how often one directly follows the other."
    )
    return Plot(figure, title, caption)


def _build_boxes(labels: Iterable[str], label_width: int, max_line_count: int) -> dict[int, Box]:
    """Return a box for each of `labels`, followed by the start and the end."""
    boxes = [Box(wrap_text(label, label_width, max_line_count)) for label in labels]
    boxes += [Box([label], GRID_COLOR, is_round=True) for label in ("start", "end")]
    return dict(enumerate(boxes))


def count_directly_follows(nodes: IntArray, starts: BoolArray, start_node: int) -> IntArray:
    """Return the directly-follows matrix of `nodes`, split into traces at `starts`.

    The activity nodes are followed by `start_node`, the end node and a node for all other
    activities, which is dropped from the result.
    """
    node_count = start_node + 3
    previous_nodes = np.where(starts, start_node, np.roll(nodes, 1))
    last_nodes = nodes[np.roll(starts, -1)]
    step_codes = previous_nodes * node_count + nodes
    end_codes = last_nodes * node_count + start_node + 1
    counts = np.bincount(np.append(step_codes, end_codes), minlength=node_count**2)
    return counts.reshape(node_count, node_count)[:-1, :-1]


def select_edges(stream_counts: IntArray, case_counts: IntArray) -> list[tuple[int, int]]:
    """Select a maximum spanning tree, each node's top outgoing edge and other frequent edges."""
    start_node, end_node = len(case_counts) - 2, len(case_counts) - 1
    loop_free_counts = case_counts - np.diag(np.diag(case_counts))
    tree_edges, is_reached = [], np.arange(len(case_counts)) == start_node
    while (frontier_counts := loop_free_counts * np.outer(is_reached, ~is_reached)).any():
        tree_edges.append(divmod(int(frontier_counts.argmax()), len(case_counts)))
        is_reached[tree_edges[-1][1]] = True
    edges = {
        *tree_edges,
        *((node, int(row.argmax())) for node, row in enumerate(loop_free_counts) if row.any()),
    }

    ranked_edges = _rank_edges(case_counts)
    # Nearly every activity ends some case, and all those edges would obscure the main paths.
    start_edges = [edge for edge in ranked_edges if edge[0] == start_node]
    end_edges = [edge for edge in ranked_edges if edge[1] == end_node]
    excluded = edges.union(
        start_edges[_MAX_TERMINAL_EDGE_COUNT:], end_edges[_MAX_TERMINAL_EDGE_COUNT:]
    )
    min_count = _MIN_RELATIVE_EDGE_FREQUENCY * case_counts.max()
    candidates = [
        edge for edge in ranked_edges if case_counts[edge] >= min_count and edge not in excluded
    ]
    edges.update(candidates[: max(0, _EDGES_PER_NODE * start_node - len(edges))])
    cross_case_counts = stream_counts * (case_counts < stream_counts / 2)
    edges.update(_rank_edges(cross_case_counts)[:_MAX_CROSS_CASE_EDGE_COUNT])
    return sorted(edges, key=lambda edge: (edge not in tree_edges, -case_counts[edge], edge))


def _rank_nonzero(counts: IntArray) -> IntArray:
    """Return the flat indices of the nonzero `counts`, in descending order of count."""
    return np.argsort(-counts, axis=None, kind="stable")[: np.count_nonzero(counts)]


def _rank_edges(counts: IntArray) -> list[tuple[int, int]]:
    return [divmod(int(index), len(counts)) for index in _rank_nonzero(counts)]
