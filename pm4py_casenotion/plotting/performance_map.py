"""A directly-follows graph with waiting times, rework and audit findings."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.cuts import Cases
from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.durations import format_duration
from pm4py_casenotion.core.formatting import format_count, format_percent
from pm4py_casenotion.plotting.drawing import style
from pm4py_casenotion.plotting.drawing.diagram import MIN_LEGIBLE_SCALE, Arrow, Box, Diagram
from pm4py_casenotion.plotting.drawing.plot import Plot
from pm4py_casenotion.plotting.drawing.style import BLUE, FULL_WIDTH, MUTED_COLOR, ORANGE
from pm4py_casenotion.plotting.drawing.text import wrap_text
from pm4py_casenotion.plotting.process_map import count_directly_follows, select_edges

_ACTIVITY_COUNTS = (12, 9, 6)
"""The sizes to try, until the labels are legible."""
_MAX_FINAL_COUNT = _MAX_DEVIATION_COUNT = _SLOW_EDGE_COUNT = 3
_MIN_FINAL_CASE_SHARE = 0.01
_DEVIATION_COLOR, _GOAL_COLOR = "#FBE0C8", "#CDEFE2"


@style.apply_plot_style
def plot_performance_map(
    cases: Cases,
    goal: Sequence[str] = (),
    deviations: Mapping[str, int] | None = None,
    required: Sequence[str] = (),
) -> Plot:
    """Plot the main activities of `cases`, with the count and median wait of each step.

    :param goal: the activities that mean success.
    :param deviations: the number of audit findings at each activity.
    :param required: activities that are shown, like `goal`, however rare they are.
    """
    events, deviations = cases.events, deviations or {}
    ranking = _rank_activities(cases, [*goal, *required], deviations)
    for activity_count in _ACTIVITY_COUNTS:
        activities = ranking[:activity_count]
        boxes = {
            node: _build_box(label, label in goal, deviations.get(label, 0))
            for node, label in enumerate(events.activities[activities])
        }
        for label in ("start", "end"):
            boxes[len(boxes)] = Box([label], style.GRID_COLOR, is_round=True)
        diagram = Diagram(boxes, arrows := _build_arrows(cases, activities), FULL_WIDTH)
        if diagram.scale >= MIN_LEGIBLE_SCALE:
            break
    figure, axes = style.create_canvas(FULL_WIDTH, diagram.height)
    diagram.draw(axes, 0, 0)
    colors = {arrow.color for arrow in arrows.values()}
    sentences = ["Each arrow says how often one step follows another, and the typical wait."]
    if BLUE in colors:
        sentences.append("Blue arrows marked * have the longest waits.")
    if ORANGE in colors:
        sentences.append("Dashed arrows mostly return to a step that was already done.")
    if any(label in deviations for label in events.activities[activities]):
        sentences.append("Orange boxes have audit findings.")
    if len(activities) < len(ranking):
        share = format_percent(np.isin(events.activity, activities).mean())
        sentences.append(
            f"The map shows {len(activities)} of {len(ranking):,} activities ({share} of the "
            "events) and their main paths. An arrow skips the other activities."
        )
    return Plot(figure, "The process map", " ".join(sentences))


def _rank_activities(
    cases: Cases, required: Sequence[str], deviations: Mapping[str, int]
) -> IntArray:
    """Return the activity codes: `required`, last steps and deviations, then by frequency."""
    events = cases.events
    counts = np.bincount(events.activity, minlength=len(events.activities))
    final_counts = np.bincount(events.activity[np.roll(cases.starts, -1)], minlength=len(counts))
    is_final = (2 * final_counts > counts) & (
        final_counts >= _MIN_FINAL_CASE_SHARE * final_counts.sum()
    )
    finals = np.argsort(-final_counts * is_final, kind="stable")[: is_final.sum()]
    top_deviations = sorted(deviations, key=lambda label: -deviations[label])
    codes = np.concatenate(
        [
            events.activities.get_indexer(pd.Index(required)),
            finals[:_MAX_FINAL_COUNT],
            events.activities.get_indexer(pd.Index(top_deviations[:_MAX_DEVIATION_COUNT])),
            np.argsort(-counts, kind="stable"),
        ]
    )
    return pd.unique(codes[(codes >= 0) & (counts[codes] > 0)])


def _build_box(label: str, is_goal: bool, finding_count: int) -> Box:
    lines = wrap_text(label, 130, 3)
    if finding_count:
        return Box([*lines, f"({format_count(finding_count, 'finding')})"], _DEVIATION_COLOR)
    return Box([*lines, "(goal)"], _GOAL_COLOR) if is_goal else Box(lines)


def _build_arrows(cases: Cases, activities: IntArray) -> dict[tuple[int, int], Arrow]:
    """Return the main edges of the cases, projected on `activities`."""
    node_by_activity = np.full(len(cases.events.activities), -1, dtype=np.int16)
    node_by_activity[activities] = np.arange(len(activities))
    nodes = node_by_activity[cases.events.activity]
    is_shown = nodes >= 0
    case_codes = np.cumsum(cases.starts, dtype=np.int32)[is_shown]
    nodes = nodes[is_shown]
    waits = cases.events.start_time[is_shown] - np.roll(cases.events.end_time[is_shown], 1)
    starts = np.diff(case_codes, prepend=0) > 0
    counts = count_directly_follows(nodes, starts, len(activities))
    is_repeat = _mark_repeats(nodes, case_codes, range(len(activities)))
    previous_nodes = np.where(starts, -1, np.roll(nodes, 1))
    edges, seconds, is_rework = select_edges(counts, counts), {}, {}
    for source, target in edges:
        if max(source, target) < len(activities):
            indices = np.flatnonzero((previous_nodes == source) & (nodes == target))
            seconds[source, target] = max(float(np.median(waits[indices])), 0) / 1e6
            is_rework[source, target] = source != target and is_repeat[indices].mean() > 0.5
    slow_edges = sorted(filter(seconds.get, seconds), key=lambda edge: -seconds[edge])
    slow_edges = slow_edges[: min(_SLOW_EDGE_COUNT, len(seconds) // 2)]
    max_count = (counts - np.diag(np.diag(counts))).max()
    arrows = {}
    for edge in edges:
        label = f"{counts[edge]:,}"
        if edge in seconds:
            label += f" · {format_duration(seconds[edge])}{'*' * (edge in slow_edges)}"
        color = ORANGE if is_rework.get(edge) else BLUE if edge in slow_edges else MUTED_COLOR
        line_style = "--" if is_rework.get(edge) else "-"
        arrows[edge] = Arrow(label, counts[edge] / max_count, color, line_style)
    return arrows


def _mark_repeats(codes: np.ndarray, case_codes: np.ndarray, selected: Sequence[int]) -> BoolArray:
    """Mark the events whose code is in `selected` and occurred earlier in their case."""
    is_repeat = np.zeros(len(codes), dtype=bool)
    for code in selected:
        indices = np.flatnonzero(codes == code)
        is_repeat[indices[1:]] = np.diff(case_codes[indices]) == 0
    return is_repeat
