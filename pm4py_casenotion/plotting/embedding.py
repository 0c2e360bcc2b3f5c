"""Principal component projection of word2vec activity vectors."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pm4py_casenotion.core.arrays import FloatArray
from pm4py_casenotion.plotting.drawing import style
from pm4py_casenotion.plotting.drawing.plot import Plot
from pm4py_casenotion.plotting.drawing.style import FULL_WIDTH, SMALL_FONT_SIZE, apply_plot_style
from pm4py_casenotion.plotting.drawing.text import measure_text_width, truncate_text

_MAX_POINT_COUNT = 300
_HEIGHT, _MARGIN = 380, 20
_MAX_LABEL_WIDTH = 130
_EPSILON = 1e-12
_LABEL_OFFSETS = ((6, 0, "left"), (-6, 0, "right"), (0, -9, "center"), (0, 9, "center"))
_ANCHOR_FRACTIONS = {"left": 0, "center": 0.5, "right": 1}


@apply_plot_style
def plot_embedding(embeddings: pd.DataFrame) -> Plot:
    """Plot `embeddings`, which has one row per activity and the end marker as its last row."""
    indices = np.unique(np.linspace(0, len(embeddings) - 1, _MAX_POINT_COUNT).astype(int))
    sample = embeddings.iloc[indices]
    points, explained_variance = _project_to_unit_square(sample.to_numpy(dtype=float))
    points = points * (FULL_WIDTH - 2 * _MARGIN, _HEIGHT - 2 * _MARGIN) + _MARGIN
    figure, axes = style.create_canvas(FULL_WIDTH, _HEIGHT)
    style.draw_bar(axes, 0, _HEIGHT / 2, FULL_WIDTH, _HEIGHT, style.BACKGROUND_COLOR)
    axes.plot(*points[:-1].T, "o", ms=4, color=style.BLUE)
    axes.plot(*points[-1], "s", ms=7, color=style.ORANGE)
    _draw_point_labels(axes, points[::-1], ["(end of a case)", *sample.index[-2::-1]])
    caption = (
        "Activities lie close together if similar activities come before and after them. "
        f"This flat view keeps {explained_variance:.0%} of the differences that word2vec learned. "
        "Labels that would collide are left out."
    )
    if len(sample) < len(embeddings):
        caption += f" {len(sample) - 1:,} of {len(embeddings) - 1:,} activities are drawn."
    return Plot(figure, "Activities that occur in like surroundings", caption)


def _project_to_unit_square(vectors: FloatArray) -> tuple[FloatArray, float]:
    """Return two principal components of the normalized `vectors` and their variance share."""
    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), _EPSILON)
    basis, singular_values, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    points = np.pad(basis * singular_values, ((0, 0), (0, 1)))[:, :2]
    points = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), _EPSILON)
    variances = singular_values**2
    return points, variances[:2].sum() / max(variances.sum(), _EPSILON)


def _draw_point_labels(axes: Axes, points: FloatArray, labels: list[str]) -> None:
    """Draw each label at its first offset without an overlap, or omit it."""
    occupied_boxes = [(x - 2, x + 2, y - 2, y + 2) for x, y in points]
    for (x, y), label in zip(points, labels, strict=True):
        text = truncate_text(label, _MAX_LABEL_WIDTH, SMALL_FONT_SIZE)
        width = measure_text_width(text, SMALL_FONT_SIZE)
        for dx, dy, align in _LABEL_OFFSETS:
            left = x + dx - width * _ANCHOR_FRACTIONS[align]
            right, top, bottom = left + width, y + dy - 5, y + dy + 5
            has_overlap = any(
                min_x < right and left < max_x and min_y < bottom and top < max_y
                for min_x, max_x, min_y, max_y in occupied_boxes
            )
            if not has_overlap and left >= 0 and right <= FULL_WIDTH:
                occupied_boxes.append((left, right, top, bottom))
                style.draw_text(axes, x + dx, y + dy, text, align, size=SMALL_FONT_SIZE)
                break
