"""Tests of label fitting and the layered graph layout."""

from itertools import permutations

import numpy as np
import pytest

from pm4py_casenotion.plotting.drawing.layered_layout import compute_layout
from pm4py_casenotion.plotting.drawing.text import measure_text_width, truncate_text, wrap_text


@pytest.mark.parametrize("label", ["x" * 5000, "word " * 50, "予約" * 40, "a_b/" * 30, "", "short"])
def test_truncated_and_wrapped_labels_fit_width(label):
    lines = [truncate_text(label, 90), *wrap_text(label, 90, 3)]
    assert max(map(measure_text_width, lines)) <= 90.001


@pytest.mark.parametrize("seed", range(5))
def test_layout_has_no_node_overlaps_or_edges_through_nodes(seed):
    rng = np.random.default_rng(seed)
    sizes = {node: (rng.uniform(40, 150), 20.0) for node in range(10)}
    edges = rng.integers(0, 9, (20, 2)).tolist()
    label_widths = {(source, target): 15.0 for source, target in edges if source != target}
    layout = compute_layout(sizes, label_widths, {})

    def is_inside(point, node, margin=0.0):
        half_size = np.array(sizes[node]) / 2 + margin - 1e-6
        return (np.abs(np.subtract(point, layout.centers[node])) < half_size).all()

    for first, second in permutations(sizes, 2):
        assert not is_inside(layout.centers[first], second, np.array(sizes[first]) / 2)
    for (_, target), route in layout.routes.items():
        assert not any(is_inside(point, node) for point in route for node in sizes)
        assert is_inside(route[-1], target, 0.01)
