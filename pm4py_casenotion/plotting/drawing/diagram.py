"""Node-link diagrams for process maps, causal nets and games."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import FancyBboxPatch, PathPatch
from matplotlib.path import Path

from pm4py_casenotion.core.arrays import FloatArray
from pm4py_casenotion.plotting.drawing.layered_layout import Edge, Point, compute_layout
from pm4py_casenotion.plotting.drawing.style import (
    FILL_COLOR,
    GRAY,
    LINE_HEIGHT,
    MUTED_COLOR,
    SMALL_FONT_SIZE,
    draw_text,
    select_text_color,
)
from pm4py_casenotion.plotting.drawing.text import FONT_SIZE, measure_text_width

MIN_LEGIBLE_SCALE = 0.85
"""The scale below which labels are too small in print."""
_BOX_PADDING = 4.0
_MIN_BOX_WIDTH = 44
_LOOP_WIDTH = 12.0
_ARROWHEAD_LENGTH = 5.0
_MAX_LOOP_WEIGHT = 0.4
_LABEL_BACKGROUND = {"fc": "white", "lw": 0, "pad": 0.3, "alpha": 0.9}


@dataclass(frozen=True)
class Box:
    """A node. `is_round` marks a start or end node."""

    lines: Sequence[str]
    color: Any = FILL_COLOR
    is_round: bool = False

    @property
    def size(self) -> Point:
        width = max(map(measure_text_width, self.lines)) + 2 * _BOX_PADDING + 8 * self.is_round
        return max(width, _MIN_BOX_WIDTH), len(self.lines) * LINE_HEIGHT + 2 * _BOX_PADDING


@dataclass(frozen=True)
class Arrow:
    """An edge. `weight`, in [0, 1], determines the line width."""

    label: str
    weight: float
    color: str = MUTED_COLOR
    line_style: str = "-"


class Diagram:
    """A layout of `boxes` and `arrows`, scaled down to at most `width` points.

    In a cycle, earlier `arrows` have priority to point down.
    """

    def __init__(self, boxes: Mapping[Any, Box], arrows: Mapping[Any, Arrow], width: float) -> None:
        self.boxes, self.arrows, self.width = boxes, arrows, width
        label_widths = {
            edge: measure_text_width(arrow.label, SMALL_FONT_SIZE) + 2
            for edge, arrow in arrows.items()
        }
        self.sizes = {node: box.size for node, box in boxes.items()}
        loop_widths = {
            source: _LOOP_WIDTH + label_widths.pop((source, target))
            for source, target in arrows
            if source == target
        }
        self.layout = compute_layout(self.sizes, label_widths, loop_widths)
        self.scale = min(1, (width - 4) / self.layout.width)
        self.height = self.layout.height * self.scale + 4

    def draw(
        self, axes: Axes, x: float, y: float, arrows: Mapping[Any, Arrow] | None = None
    ) -> None:
        """Draw the diagram with its top left corner at (`x`, `y`).

        :param arrows: a restyled subset of the diagram's arrows; by default all of them.
        """
        origin = np.array([x + (self.width - self.layout.width * self.scale) / 2, y + 2])
        arrows = self.arrows if arrows is None else arrows
        arrowheads = [self._draw_edge(axes, origin, edge, arrow) for edge, arrow in arrows.items()]
        colors = [arrow.color for arrow in arrows.values()]
        axes.add_collection(PolyCollection(arrowheads, fc=colors, lw=0), autolim=False)
        for node, box in self.boxes.items():
            self._draw_node(axes, origin, node, box)

    def _draw_edge(self, axes: Axes, origin: FloatArray, edge: Edge, arrow: Arrow) -> FloatArray:
        """Draw the line and the label of `edge`, and return the vertices of its arrowhead."""
        scale = self.scale
        weight = min(arrow.weight, _MAX_LOOP_WEIGHT if edge[0] == edge[1] else 1)
        line_width = (0.7 + 2.8 * weight) * scale
        points, label_position = self._route_edge(edge, arrow)
        points = points * scale + origin
        tip, direction = points[-1].copy(), points[-1] - points[-2]
        head_length = _ARROWHEAD_LENGTH * scale + line_width / 2
        head_vector = direction / np.hypot(*direction) * head_length
        points[-2:] -= head_vector
        path = build_bezier_path(points)
        axes.add_artist(
            PathPatch(path, fill=False, ec=arrow.color, lw=line_width, ls=arrow.line_style)
        )
        x, y = np.array(label_position) * scale + origin
        font_size = SMALL_FONT_SIZE * scale
        draw_text(axes, x, y, arrow.label, "center", size=font_size, bbox=_LABEL_BACKGROUND)
        head_normal = head_vector[::-1] * (0.55, -0.55)
        return np.array([tip, points[-1] + head_normal, points[-1] - head_normal])

    def _draw_node(self, axes: Axes, origin: FloatArray, node: Hashable, box: Box) -> None:
        scale = self.scale
        x, y = np.array(self.layout.centers[node]) * scale + origin
        width, height = np.array(self.sizes[node]) * scale
        corner = (x - width / 2, y - height / 2)
        box_style = f"round,pad=0,rounding_size={height / 2 if box.is_round else 3}"
        axes.add_artist(
            FancyBboxPatch(corner, width, height, box_style, fc=box.color, ec=GRAY, lw=0.7)
        )
        text_color = select_text_color(box.color)
        for line_index, line in enumerate(box.lines):
            line_y = y + (line_index - (len(box.lines) - 1) / 2) * LINE_HEIGHT * scale
            draw_text(axes, x, line_y, line, "center", size=FONT_SIZE * scale, color=text_color)

    def _route_edge(self, edge: Edge, arrow: Arrow) -> tuple[FloatArray, Point]:
        """Return the Bézier control points of `edge` and the position of its label."""
        if edge[0] != edge[1]:
            points = compute_control_points(self.layout.routes[edge])
            return points, self.layout.label_positions[edge]
        node: Hashable = edge[0]
        x, y = self.layout.centers[node]
        x += self.sizes[node][0] / 2
        loop_points = [
            (x, y - 5),
            (x + _LOOP_WIDTH + 2, y - 8),
            (x + _LOOP_WIDTH - 4, y + 5),
            (x, y + 5),
        ]
        label_x = x + _LOOP_WIDTH + measure_text_width(arrow.label, SMALL_FONT_SIZE) / 2 + 2
        return np.array(loop_points), (label_x, y)


def compute_control_points(route: Sequence[Point]) -> FloatArray:
    """Return Bézier control points through `route`, with vertical tangents at both ends."""
    knots = np.array(route)
    slopes = np.diff(knots[:, 0]) / np.diff(knots[:, 1])
    # Minmod limiter: the smaller of two slopes prevents overshoot into a neighboring node.
    knot_slopes = [
        min(before, after, key=abs) if before * after > 0 else 0
        for before, after in pairwise(slopes)
    ]
    points = [knots[0]]
    for (start, end), (start_slope, end_slope) in zip(
        pairwise(knots), pairwise([0, *knot_slopes, 0]), strict=True
    ):
        handle_length = (end[1] - start[1]) * 0.45
        points += [
            start + handle_length * np.array([start_slope, 1]),
            end - handle_length * np.array([end_slope, 1]),
            end,
        ]
    return np.array(points)


def build_bezier_path(points: FloatArray) -> Path:
    """Return the cubic Bézier path with the control `points`."""
    return Path(points, [Path.MOVETO] + [Path.CURVE4] * (len(points) - 1))
