"""Euclidean distances, computed in row blocks to avoid an n-by-n matrix."""

from collections.abc import Iterator

import numpy as np

from pm4py_casenotion.core.arrays import FloatArray, IntArray

_MAX_BLOCK_ELEMENTS = 1 << 19
_MIN_BLOCK_ROWS = 16


def compute_squared_distances(points: FloatArray, targets: FloatArray) -> FloatArray:
    """Return the squared distance from each row of ``points`` to each row of ``targets``.

    The rounding error grows with the distance from the origin, so center the inputs first.
    """
    squared = points @ (-2 * targets).T
    squared += np.einsum("ij,ij->i", targets, targets)
    squared += np.einsum("ij,ij->i", points, points)[:, None]
    return np.maximum(squared, 0, out=squared)


def iterate_row_blocks(row_count: int, column_count: int) -> Iterator[slice]:
    """Yield row slices of a ``row_count``-by-``column_count`` matrix that fit the CPU cache."""
    block_size = max(_MIN_BLOCK_ROWS, _MAX_BLOCK_ELEMENTS // max(column_count, 1))
    return (slice(start, start + block_size) for start in range(0, row_count, block_size))


def find_nearest_centers(points: FloatArray, centers: FloatArray) -> IntArray:
    """Return the index of the nearest row of ``centers`` for each row of ``points``."""
    half_norms = np.einsum("ij,ij->i", centers, centers) / 2
    return np.concatenate(
        [
            (points[block] @ centers.T - half_norms).argmax(axis=1)
            for block in iterate_row_blocks(len(points), len(centers))
        ]
    )
