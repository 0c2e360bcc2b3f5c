"""Density-dependent sampling of network nodes for large tables."""

import math

import numpy as np

from pm4py_casenotion.clusters.distances import find_nearest_centers
from pm4py_casenotion.clusters.indexing import find_size_cap, group_indices
from pm4py_casenotion.core.arrays import FloatArray, IntArray

_NODES_PER_CELL = 40
_SEEDING_ROUND_COUNT = 8


def select_representatives(points: FloatArray, max_count: int, random_state: int) -> IntArray:
    """Return for each row of ``points`` the index of one of at most ``max_count`` close rows.

    A uniform sample would miss small clusters. This partitions the points into cells, which
    cover remote points too, and subsamples only the largest cells.
    """
    rng = np.random.default_rng(random_state)
    points = points - points.mean(axis=0)
    cells = group_indices(_assign_cells(points, math.ceil(max_count / _NODES_PER_CELL), rng))
    quota = find_size_cap(np.array([len(cell) for cell in cells]), max_count)
    representatives = np.arange(len(points))
    for cell in cells:
        if quota is not None and len(cell) > quota:
            sampled, omitted = np.split(rng.permutation(cell), [quota])
            representatives[omitted] = sampled[
                find_nearest_centers(points[omitted], points[sampled])
            ]
    return representatives


def _assign_cells(points: FloatArray, cell_count: int, rng: np.random.Generator) -> IntArray:
    """Return the nearest of ``cell_count`` seed rows, drawn in batches as in k-means++."""
    nearest_seeds = np.zeros(len(points), dtype=np.int64)
    min_squared = np.full(len(points), np.inf)
    sampling_weights = np.ones(len(points))
    for batch in filter(len, np.array_split(np.arange(cell_count), _SEEDING_ROUND_COUNT)):
        seeds = rng.choice(len(points), len(batch), p=sampling_weights / sampling_weights.sum())
        candidates = seeds[find_nearest_centers(points, points[seeds])]
        offsets = points - points[candidates]
        squared = np.einsum("ij,ij->i", offsets, offsets)
        nearest_seeds = np.where(squared < min_squared, candidates, nearest_seeds)
        min_squared = np.minimum(squared, min_squared)
        sampling_weights = min_squared + np.finfo(float).tiny
    return nearest_seeds
