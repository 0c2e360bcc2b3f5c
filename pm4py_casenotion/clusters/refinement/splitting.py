"""The refinement stage that bisects clusters recursively."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pm4py_casenotion.clusters.distances import find_nearest_centers
from pm4py_casenotion.clusters.indexing import group_indices, subsample_indices
from pm4py_casenotion.clusters.refinement.space import FeatureSpace
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class SplitThresholds:
    """The parameters of ``split_clusters``."""

    min_size: int = 4
    min_share: float = 0.02
    """The minimum size of a part, as a share of all objects."""
    min_reference_size: int = 300
    """For sampled objects, ``min_share`` refers to the cluster, taken as at least this size."""
    sample_size: int = 2000
    axis_count: int = 2
    """The number of principal axes that initialize 2-means."""
    max_iterations: int = 10
    min_variance_ratio: float = 0.1
    """A column with less of the largest variance is not thresholded. A rare activity splits
    cleanly into zero and nonzero, but is uninformative."""


_THRESHOLDS = SplitThresholds()


def split_clusters(space: FeatureSpace, labels: IntArray) -> IntArray:
    """Bisect each cluster of ``labels`` recursively while its two parts are distinct."""
    pending_groups, final_groups = group_indices(labels), []
    while pending_groups:
        group = pending_groups.pop()
        if parts := _find_distinct_parts(space, group):
            pending_groups += parts
        else:
            final_groups.append(group)
    return space.build_labels(final_groups)


def _find_distinct_parts(space: FeatureSpace, group: IntArray) -> list[IntArray]:
    """Return the first bisection of ``group`` with distinct parts, or an empty list."""
    reference_size = len(space.points)
    if space.sampled_objects is not None:
        reference_size = min(reference_size, max(len(group), _THRESHOLDS.min_reference_size))
    min_size = max(_THRESHOLDS.min_size, _THRESHOLDS.min_share * reference_size)
    if len(group) >= 2 * min_size:
        for mask in _propose_bisections(space, group):
            parts = [group[mask], group[~mask]]
            if min(map(len, parts)) >= min_size and space.are_clusters_distinct(*parts):
                return parts
    return []


def _propose_bisections(space: FeatureSpace, group: IntArray) -> Iterator[BoolArray]:
    """Yield masks over ``group``: 2-means from each principal axis, then a column threshold."""
    sample = subsample_indices(group, _THRESHOLDS.sample_size)
    center, weights = space.compute_center(sample), space.weights[sample]
    residuals = space.points[sample] - center
    axes = np.linalg.eigh(residuals.T @ (residuals * weights[:, None])).eigenvectors.T[::-1]
    for axis in axes[: _THRESHOLDS.axis_count]:
        if (centers := _fit_two_means(space, sample, residuals @ axis > 0)) is not None:
            yield find_nearest_centers(space.points[group], centers) == 1
    column, threshold = _find_best_threshold(residuals, weights)
    yield space.points[group, column] > threshold + center[column]


def _fit_two_means(space: FeatureSpace, sample: IntArray, mask: BoolArray) -> FloatArray | None:
    """Return the 2-means centers of ``sample``, initialized by ``mask``; None if one is empty."""
    points, centers = space.points[sample], None
    for _ in range(_THRESHOLDS.max_iterations):
        if mask.all() or not mask.any():
            break
        centers = np.array(
            [space.compute_center(sample[~mask]), space.compute_center(sample[mask])]
        )
        mask, previous_mask = find_nearest_centers(points, centers) == 1, mask
        if np.array_equal(mask, previous_mask):
            break
    return centers if mask.any() and not mask.all() else None


def _find_best_threshold(residuals: FloatArray, weights: FloatArray) -> tuple[int, float]:
    """Return the column and threshold that explain the largest share of that column's variance.

    The principal axes miss a difference in one attribute when many others are noise.
    """
    order = np.argsort(residuals, axis=0, kind="stable")
    values, sorted_weights = np.take_along_axis(residuals, order, axis=0), weights[order]
    left_weights = np.cumsum(sorted_weights, axis=0)[:-1]
    left_sums = np.cumsum(values * sorted_weights, axis=0)[:-1]
    variances = weights @ residuals**2
    explained = left_sums**2 / (left_weights * (weights.sum() - left_weights))
    explained /= np.maximum(variances, 1e-18)
    explained[:, variances < _THRESHOLDS.min_variance_ratio * variances.max()] = 0
    row, column = np.unravel_index(explained.argmax(), explained.shape)
    return int(column), float(values[row : row + 2, column].mean())
