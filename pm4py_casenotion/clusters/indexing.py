"""Grouping, deduplication and deterministic subsampling of row indices."""

import bisect

import numpy as np

from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.core.sorting import argsort_events, mark_run_starts

_MIN_PAIR_SAMPLE_SIZE = 200


def subsample_indices(indices: IntArray, max_count: int) -> IntArray:
    """Return at most ``max_count`` evenly spaced elements of ``indices``."""
    if len(indices) <= max_count:
        return indices
    return indices[np.linspace(0, len(indices) - 1, max_count).astype(np.int64)]


def subsample_pair(
    first_indices: IntArray, second_indices: IntArray, target_count: int
) -> tuple[list[IntArray], FloatArray]:
    """Return samples of two groups, about ``target_count`` in total, and each sample's weight.

    A small group is sampled at a higher rate. The weights undo that, and the lower one is 1.
    """
    groups = (first_indices, second_indices)
    rate = target_count / (len(first_indices) + len(second_indices))
    samples = [
        subsample_indices(group, max(int(len(group) * rate), _MIN_PAIR_SAMPLE_SIZE))
        for group in groups
    ]
    weights = np.array(
        [len(first_indices) / len(samples[0]), len(second_indices) / len(samples[1])]
    )
    return samples, weights / weights.min()


def find_size_cap(sizes: IntArray, max_total: int) -> int | None:
    """Return the largest cap, at least 1, that limits the sum of ``sizes`` to ``max_total``.

    Return None if the sum is already within the limit.

    >>> find_size_cap(np.array([1, 50, 9]), 12)
    5
    """
    if sizes.sum() <= max_total:
        return None
    caps = range(1, int(sizes.max()))
    return max(1, bisect.bisect(caps, max_total, key=lambda cap: int(np.minimum(sizes, cap).sum())))


def group_indices(labels: IntArray) -> list[IntArray]:
    """Return the indices of each distinct value of ``labels``, in ascending order of the values.

    >>> [group.tolist() for group in group_indices(np.array([7, 2, 7]))]
    [[1], [0, 2]]
    """
    order = argsort_events(labels)
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(labels) else []


def find_distinct_rows(points: FloatArray) -> tuple[IntArray, IntArray]:
    """Return the first indices and the inverse indices of ``np.unique(points, axis=0)``."""
    order, is_run_start = np.arange(len(points)), np.arange(len(points)) == 0
    # Sorting only the rows that are still tied is much faster than sorting by all columns.
    for column in points.T:
        tied_indices = np.flatnonzero(~(is_run_start & np.roll(is_run_start, -1)))
        values = column[order[tied_indices]]
        tie_order = np.lexsort([values, np.cumsum(is_run_start[tied_indices])])
        order[tied_indices] = order[tied_indices[tie_order]]
        is_run_start[tied_indices] |= mark_run_starts(values[tie_order])
    inverse_indices = np.empty(len(points), dtype=np.int64)
    inverse_indices[order] = np.cumsum(is_run_start) - 1
    return order[is_run_start], inverse_indices
