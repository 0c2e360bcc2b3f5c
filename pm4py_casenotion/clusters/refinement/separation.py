"""A bimodality test that decides whether two clusters are separated by a region of low density."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pm4py_casenotion.clusters.indexing import subsample_pair
from pm4py_casenotion.core.arrays import FloatArray, IntArray

_SAMPLE_SIZE = 4000
_UNIFORM_GAP_RATIO = 3**0.5
"""The distance between the means of a uniform distribution's halves, over their summed standard
deviations. A higher ratio implies a density valley."""
_RIDGE_PER_DIMENSION, _MIN_RIDGE = 8.0, 0.05
# The density grid extends a quarter of the distance between the means beyond each of them.
_GRID_SIZE, _VALLEY_INDICES, _RELATIVE_BANDWIDTH = 19, range(5, 14), 1 / 8


@dataclass(frozen=True)
class SeparationThresholds:
    """The criteria of the bimodality test, chosen so that simulated noise stays one cluster."""

    gap_standard_errors: float = 3.5
    """The standard errors by which the gap ratio must exceed that of a uniform distribution."""
    gap_margin: float = 0.15
    """A constant margin on the gap ratio."""
    small_sample_penalty: float = 30
    """Divided by (n - 1)², a further margin for samples with unreliable standard deviations."""
    valley_standard_errors: float = 2.8
    """The standard errors by which a density valley must be below the lower peak."""
    max_valley_ratio: float = 0.7
    """The upper bound on the ratio of the valley's density to the lower peak's."""
    min_mean_distance: float = 0.55
    """The share of the centroid distance that must remain after the leave-one-out correction."""


TABLE_THRESHOLDS = SeparationThresholds()
# These are lower because sampled objects must also pass a likelihood test.
SAMPLED_THRESHOLDS = replace(
    TABLE_THRESHOLDS, gap_standard_errors=2.0, valley_standard_errors=1.8, max_valley_ratio=0.65
)


def are_clusters_separated(
    points: FloatArray,
    weights: FloatArray,
    first_indices: IntArray,
    second_indices: IntArray,
    thresholds: SeparationThresholds,
) -> bool:
    """Return whether two clusters are bimodal along the centroid axis or Fisher's discriminant."""
    samples, sample_weights = subsample_pair(first_indices, second_indices, _SAMPLE_SIZE)
    if min(map(len, samples)) < 2:
        return False
    group_weights = [
        weights[sample] * factor for sample, factor in zip(samples, sample_weights, strict=True)
    ]
    return any(
        _is_bimodal(projections, group_weights, thresholds)
        for projections in _iterate_projections(
            [points[sample] for sample in samples], group_weights
        )
    )


def _iterate_projections(
    group_points: list[FloatArray], group_weights: list[FloatArray]
) -> Iterator[list[FloatArray]]:
    """Yield both groups' coordinates on the centroid axis, then on Fisher's discriminant."""
    centers, residuals, scatters = [], [], []
    for points, weights in zip(group_points, group_weights, strict=True):
        centers.append(weights @ points / weights.sum())
        residuals.append(points - centers[-1])
        weighted_residuals = residuals[-1] * np.sqrt(weights / weights.sum())[:, None]
        scatters.append(weighted_residuals.T @ weighted_residuals)
    difference, scatter = centers[1] - centers[0], scatters[0] + scatters[1]
    yield _project_leave_one_out(residuals, group_weights, difference, None)
    point_count, dimension = sum(map(len, group_points)), len(difference)
    mean_variance = np.trace(scatter) / dimension
    if mean_variance > 1e-18:
        ridge = mean_variance * max(_RIDGE_PER_DIMENSION * dimension / point_count, _MIN_RIDGE)
        precision = np.linalg.inv(scatter + ridge * np.eye(dimension))
        yield _project_leave_one_out(residuals, group_weights, difference, precision)


def _project_leave_one_out(
    group_residuals: list[FloatArray],
    group_weights: list[FloatArray],
    difference: FloatArray,
    precision: FloatArray | None,
) -> list[FloatArray]:
    """Project onto an axis with the centroids at -1/2 and 1/2, under the metric ``precision``.

    Each point is excluded from its own centroid. Otherwise any split of a small group would
    appear separated in high dimensions.
    """
    direction = difference if precision is None else difference @ precision
    squared_length = difference @ direction
    projections = []
    for sign, residuals, weights in zip((-1, 1), group_residuals, group_weights, strict=True):
        leverage = weights / (weights.sum() - weights)
        transformed = residuals if precision is None else residuals @ precision
        bias = leverage * (1 + leverage / 2) * np.einsum("ij,ij->i", residuals, transformed)
        coordinates = residuals @ direction + sign * (squared_length / 2 - bias)
        projections.append(coordinates / max(squared_length, 1e-30))
    return projections


def _is_bimodal(
    projections: list[FloatArray], group_weights: list[FloatArray], thresholds: SeparationThresholds
) -> bool:
    """Return whether the two groups of ``projections`` have a gap or a density valley."""
    means, deviations, effective_sizes = [], [], []
    for coordinates, weights in zip(projections, group_weights, strict=True):
        means.append(np.average(coordinates, weights=weights))
        deviations.append(np.sqrt(np.average((coordinates - means[-1]) ** 2, weights=weights)))
        effective_sizes.append(weights.sum() ** 2 / (weights**2).sum())
    distance = means[1] - means[0]
    if distance <= thresholds.min_mean_distance:
        return False
    standard_error = np.sqrt(1 / effective_sizes[0] + 1 / effective_sizes[1])
    sampling_margin = thresholds.gap_standard_errors * standard_error
    sampling_margin += thresholds.small_sample_penalty / (sum(effective_sizes) - 1) ** 2
    if distance > sum(deviations) * (_UNIFORM_GAP_RATIO + thresholds.gap_margin + sampling_margin):
        return True
    grid = np.linspace(means[0] - distance / 4, means[1] + distance / 4, _GRID_SIZE)
    scaled_offsets = (np.concatenate(projections) - grid[:, None]) / (
        distance * _RELATIVE_BANDWIDTH
    )
    kernels = np.exp(-0.5 * scaled_offsets**2) * np.concatenate(group_weights)
    return _has_valley(kernels.sum(axis=1), (kernels**2).sum(axis=1), thresholds)


def _has_valley(
    density: FloatArray, variance: FloatArray, thresholds: SeparationThresholds
) -> bool:
    """Return whether ``density`` drops significantly below its peaks on both sides."""
    for valley in _VALLEY_INDICES:
        peaks = [density[:valley].argmax(), valley + density[valley:].argmax()]
        peak = min(peaks, key=lambda index: density[index])
        min_depth = thresholds.valley_standard_errors * np.sqrt(variance[peak] + variance[valley])
        is_deep = density[valley] < thresholds.max_valley_ratio * density[peak]
        if is_deep and density[peak] - density[valley] > min_depth:
            return True
    return False
