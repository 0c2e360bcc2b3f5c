"""Silhouette coefficients, exact for small tables and sampled for large ones."""

import numpy as np

from pm4py_casenotion.clusters.distances import compute_squared_distances, iterate_row_blocks
from pm4py_casenotion.clusters.features.object_table import NO_CLUSTER
from pm4py_casenotion.clusters.indexing import group_indices, subsample_indices
from pm4py_casenotion.core.arrays import FloatArray, IntArray

_MAX_EXACT_COUNT = 4000
"""With more objects, mean distances are computed to a sample of each cluster."""
_TOTAL_SAMPLE_SIZE = 2000
_MIN_CLUSTER_SAMPLE_SIZE = 50


def compute_silhouettes(points: FloatArray, labels: IntArray) -> FloatArray:
    """Return the silhouette coefficient of each row of ``points`` under ``labels``.

    It is 0 in a singleton cluster, and NaN for unassigned rows or if there is only one cluster.
    """
    groups = [group for group in group_indices(labels) if labels[group[0]] != NO_CLUSTER]
    silhouettes = np.full(len(labels), np.nan)
    if len(groups) < 2:
        return silhouettes
    max_sample_size = len(labels)
    if len(labels) > _MAX_EXACT_COUNT:
        max_sample_size = max(_TOTAL_SAMPLE_SIZE // len(groups), _MIN_CLUSTER_SAMPLE_SIZE)
    samples = [subsample_indices(group, max_sample_size) for group in groups]
    sizes = np.array([len(sample) for sample in samples])
    points = points - points.mean(axis=0)
    targets, offsets = points[np.concatenate(samples)], np.cumsum(sizes) - sizes
    for group_index, group in enumerate(groups):
        peer_counts = sizes[group_index] - np.isin(group, samples[group_index])
        for block in iterate_row_blocks(len(group), len(targets)):
            distances = np.sqrt(compute_squared_distances(points[group[block]], targets))
            sums = np.add.reduceat(distances, offsets, axis=1)
            intra = sums[:, group_index] / np.maximum(peer_counts[block], 1)
            inter = np.delete(sums / sizes, group_index, axis=1).min(axis=1)
            coefficients = (inter - intra) / np.maximum(np.maximum(intra, inter), 1e-300)
            silhouettes[group[block]] = coefficients if len(group) > 1 else 0
    return silhouettes
