"""The refinement stages that merge indistinct clusters and absorb very small ones."""

import itertools
from dataclasses import dataclass

import numpy as np

from pm4py_casenotion.clusters.distances import compute_squared_distances, find_nearest_centers
from pm4py_casenotion.clusters.indexing import group_indices
from pm4py_casenotion.clusters.refinement.space import FeatureSpace
from pm4py_casenotion.core.arrays import IntArray


@dataclass(frozen=True)
class MergeThresholds:
    """The parameters of ``merge_clusters``."""

    max_rejections: int = 12
    """Two clusters that are each distinct from this many closer ones are not compared."""


@dataclass(frozen=True)
class AbsorptionThresholds:
    """The parameters of ``absorb_small_clusters``. A cluster that reaches either one remains."""

    min_size: int = 5
    min_share: float = 0.04


_MERGE, _ABSORPTION = MergeThresholds(), AbsorptionThresholds()


def merge_clusters(space: FeatureSpace, labels: IntArray) -> IntArray:
    """Merge the closest two clusters of ``labels`` that are not distinct, until none remain."""
    groups = group_indices(labels)
    centers = np.array([space.compute_center(group) for group in groups])
    # Infinity marks the pairs that need no further test.
    pair_distances = compute_squared_distances(centers, centers)
    np.fill_diagonal(pair_distances, np.inf)
    is_active, rejection_counts = np.ones(len(groups), dtype=bool), np.zeros(len(groups))
    while np.isfinite(pair_distances.min()):
        first, second = np.unravel_index(pair_distances.argmin(), pair_distances.shape)
        pair_distances[first, second] = pair_distances[second, first] = np.inf
        if space.are_clusters_distinct(groups[first], groups[second]):
            rejection_counts[[first, second]] += 1
            is_final = rejection_counts >= _MERGE.max_rejections
            pair_distances[np.ix_(is_final, is_final)] = np.inf
            continue
        groups[first] = np.sort(np.append(groups[first], groups[second]))
        centers[first] = space.compute_center(groups[first])
        rejection_counts[first], is_active[second] = 0, False
        distances = np.where(is_active, ((centers - centers[first]) ** 2).sum(axis=1), np.inf)
        distances[first] = np.inf
        pair_distances[first] = pair_distances[:, first] = distances
        pair_distances[second] = pair_distances[:, second] = np.inf
    return space.build_labels(list(itertools.compress(groups, is_active)))


def absorb_small_clusters(space: FeatureSpace, labels: IntArray) -> IntArray:
    """Move the members of very small clusters to the nearest one, where they are outliers."""
    groups = group_indices(labels)
    min_size = min(_ABSORPTION.min_size, _ABSORPTION.min_share * len(labels))
    large_groups = [group for group in groups if len(group) >= min_size]
    if len(large_groups) in (0, len(groups)):
        return labels
    labels = space.build_labels(large_groups)
    centers = np.array([space.compute_center(group) for group in large_groups])
    is_unassigned = labels < 0
    labels[is_unassigned] = find_nearest_centers(space.points[is_unassigned], centers)
    return labels
