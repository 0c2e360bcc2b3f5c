"""Outliers that are isolated in the network, far from their neighbors or in a small cluster."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pm4py_casenotion.clusters.distances import compute_squared_distances, iterate_row_blocks
from pm4py_casenotion.clusters.features.object_table import NO_CLUSTER, ObjectTable
from pm4py_casenotion.clusters.indexing import find_distinct_rows, group_indices, subsample_indices
from pm4py_casenotion.clusters.outliers.details import (
    MAX_REASON_ATTRIBUTES,
    MIN_SCORE,
    NETWORK,
    SMALL_CLUSTER,
    build_detail_rows,
)
from pm4py_casenotion.clusters.outliers.fences import (
    FAR_OUT_FACTOR,
    MIN_MEMBER_COUNT,
    compute_medians,
)
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray

_NORMAL_IQR = 1.349


@dataclass(frozen=True)
class DistanceThresholds:
    """The criteria for an object that is far from its neighbors."""

    neighbor_rank: int = 3
    """The neighbor whose distance is tested. With 1, two close outliers would mask each other."""
    min_object_count: int = 12
    min_event_count: int = 5
    sample_size: int = 2000
    objects_per_bin: int = 20
    """The size of the event count bins in which the typical distance is estimated."""
    max_bin_count: int = 10
    min_relative_deviation: float = 0.01
    """The lower bound on the standard deviation of the distances, relative to their median."""


@dataclass(frozen=True)
class SmallClusterThresholds:
    """The criteria for a cluster whose members are all outliers."""

    max_size: int = 15
    max_size_share: float = 0.001
    """In a large table, this share of the objects replaces ``max_size``."""
    max_share: float = 0.06
    max_median_ratio: float = 0.45
    """The upper bound on the size, relative to the median cluster size."""
    max_total_share: float = 0.08
    """If small clusters hold a larger share of the objects, none of them is flagged."""
    min_routine_share: float = 0.01
    """The share of all events from which an activity is routine."""


_DISTANCE, _SMALL_CLUSTER = DistanceThresholds(), SmallClusterThresholds()


def find_isolated_outliers(
    objects: ObjectTable, labels: IntArray, scaled: pd.DataFrame, is_isolated: BoolArray
) -> pd.DataFrame:
    """Return detail rows for the objects that are isolated, distant or in a small cluster.

    Each gets a row for up to three columns of ``scaled`` on which it deviates most.
    """
    points = scaled.to_numpy()
    if not points.size:
        return build_detail_rows()
    scores = _score_neighbor_distances(points, labels, objects.event_counts)
    kinds = np.where(is_isolated | (scores > 0), NETWORK, "").astype(object)
    groups, raw = group_indices(labels), objects.values[scaled.columns].to_numpy()
    frames = []
    for group, is_small in zip(groups, mark_small_clusters(objects, groups), strict=True):
        is_unassigned = labels[group[0]] == NO_CLUSTER
        if is_small and not is_unassigned:
            kinds[group[kinds[group] == ""]] = SMALL_CLUSTER
        lacks_peers = is_small or is_unassigned or len(group) < MIN_MEMBER_COUNT
        peers = np.arange(len(labels)) if lacks_peers else group
        outliers = group[kinds[group] != ""]
        deviations = np.abs(points[outliers] - np.median(points[peers], axis=0)) * ~np.isnan(
            raw[outliers]
        )
        top_columns = np.argsort(-deviations, axis=1, kind="stable")[:, :MAX_REASON_ATTRIBUTES]
        deviations = np.take_along_axis(deviations, top_columns, axis=1)
        outlier_indices, ranks = np.nonzero(deviations >= deviations[:, :1] / 2)
        rows, columns = outliers[outlier_indices], top_columns[outlier_indices, ranks]
        frames.append(
            build_detail_rows(
                row=rows,
                kind=kinds[rows],
                attribute=scaled.columns[columns],
                value=raw[rows, columns],
                typical=compute_medians(raw[peers])[columns],
                score=np.maximum(scores[rows], MIN_SCORE),
            )
        )
    return pd.concat(frames, ignore_index=True)


def mark_small_clusters(objects: ObjectTable, groups: list[IntArray]) -> BoolArray:
    """Return the mask of ``groups`` that are anomalously small and are not a specialist role."""
    sizes, object_count = np.array([len(group) for group in groups]), len(objects.values)
    is_small = sizes <= min(
        max(_SMALL_CLUSTER.max_size, _SMALL_CLUSTER.max_size_share * object_count),
        _SMALL_CLUSTER.max_share * object_count,
        _SMALL_CLUSTER.max_median_ratio * np.median(sizes),
    )
    if sizes[is_small].sum() > _SMALL_CLUSTER.max_total_share * object_count:
        return np.zeros_like(is_small)
    if is_small.any() and (event_counts := objects.event_counts) is not None:
        # A cluster is a role if its events are mainly routine activities that it dominates.
        activity_counts = (
            objects.values[objects.get_attribute_names("mix")].to_numpy() * event_counts[:, None]
        )
        total_counts = activity_counts.sum(axis=0)
        is_routine = total_counts >= _SMALL_CLUSTER.min_routine_share * event_counts.sum()
        for index in np.flatnonzero(is_small & (sizes >= MIN_MEMBER_COUNT)):
            counts = activity_counts[groups[index]].sum(axis=0)
            is_dominated = is_routine & (counts > total_counts / 2)
            is_small[index] = counts[is_dominated].sum() <= counts.sum() / 2
    return is_small


def _score_neighbor_distances(
    points: FloatArray, labels: IntArray, event_counts: FloatArray | None
) -> FloatArray:
    """Return a robust z-score of the neighbor distance where it is far out, and 0 elsewhere."""
    first_indices, inverse_indices = find_distinct_rows(points)
    if len(first_indices) < _DISTANCE.min_object_count:
        return np.zeros(len(points))
    distances = _compute_neighbor_distances(points[first_indices] - points.mean(axis=0))
    if event_counts is not None:
        distances = distances / _estimate_typical_distances(distances, event_counts[first_indices])
    is_far = distances > _compute_outer_fence(distances)
    # The members of a diffuse cluster are far from each other without being outliers.
    for group in group_indices(labels[first_indices]):
        if len(group) >= 2 * MIN_MEMBER_COUNT:
            is_far[group] &= distances[group] > _compute_outer_fence(distances[group])
    is_far &= np.bincount(inverse_indices) <= _DISTANCE.neighbor_rank  # duplicates are neighbors
    lower, median, upper = np.quantile(distances, [0.25, 0.5, 0.75])
    deviation = max((upper - lower) / _NORMAL_IQR, _DISTANCE.min_relative_deviation * median, 1e-12)
    scores = np.where(is_far, (distances - median) / deviation, 0)[inverse_indices]
    if event_counts is None:
        return scores
    return np.where(event_counts >= _DISTANCE.min_event_count, scores, 0)


def _compute_neighbor_distances(points: FloatArray) -> FloatArray:
    """Return each point's distance to its ``neighbor_rank``-th neighbor in a sample."""
    rank, indices = _DISTANCE.neighbor_rank, np.arange(len(points))
    sample = subsample_indices(indices, _DISTANCE.sample_size)
    targets, is_in_sample = points[sample], np.isin(indices, sample)
    distances = np.empty(len(points))
    for block in iterate_row_blocks(len(points), len(sample)):
        squared = compute_squared_distances(points[block], targets)
        squared.partition(rank, axis=1)
        # A point in the sample is its own nearest target.
        distances[block] = np.where(
            is_in_sample[block], squared[:, rank], squared[:, :rank].max(axis=1)
        )
    return np.sqrt(distances)


def _estimate_typical_distances(distances: FloatArray, event_counts: FloatArray) -> FloatArray:
    """Interpolate the median of ``distances`` by event count, to correct for sampling error."""
    bin_count = min(len(distances) // _DISTANCE.objects_per_bin + 1, _DISTANCE.max_bin_count)
    bins = np.array_split(np.argsort(event_counts, kind="stable"), bin_count)
    log_counts = np.log(event_counts)
    bin_centers = [np.median(log_counts[rows]) for rows in bins]
    bin_medians = [np.median(distances[rows]) for rows in bins]
    return np.maximum(np.interp(log_counts, bin_centers, bin_medians), 1e-12)


def _compute_outer_fence(values: FloatArray) -> float:
    lower, upper = np.quantile(values, [0.25, 0.75])
    return float(upper + FAR_OUT_FACTOR * (upper - lower)) + 1e-6 * upper
