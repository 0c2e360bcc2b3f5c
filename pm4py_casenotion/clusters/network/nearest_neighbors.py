"""Exact nearest-neighbor search with ties and a separate neighbor count for each point.

A k-d tree is slow for thousands of neighbors and in high dimensions. This index partitions the
points into cells, prunes cells by the triangle inequality and scans the rest by matrix products.
"""

from collections.abc import Iterator

import numpy as np

from pm4py_casenotion.clusters.distances import (
    compute_squared_distances,
    find_nearest_centers,
    iterate_row_blocks,
)
from pm4py_casenotion.clusters.indexing import group_indices, subsample_indices
from pm4py_casenotion.core.arrays import FloatArray, IntArray

_TIE_TOLERANCE = 1e-9
"""The relative difference below which distances are equal, so that row order has no effect."""
_CELL_SIZE = 128
_MAX_CANDIDATE_SHARE = 0.7
"""Above this share of all points, copying the candidates costs more than a full scan."""


class NeighborIndex:
    """A nearest-neighbor index over the rows of ``points``."""

    def __init__(self, points: FloatArray) -> None:
        self._original_points = points
        self._points = points - np.median(points, axis=0)
        self._squared_norms = np.einsum("ij,ij->i", self._points, self._points)
        # The product of [x, 1] and [-2y, |y|²] is the squared distance minus |x|².
        self._targets = np.column_stack([-2 * self._points, self._squared_norms])
        relative_error = 8 * (points.shape[1] + 4) * np.finfo(float).eps
        self._rounding_error = relative_error * float(self._squared_norms.max())
        seeds = subsample_indices(np.arange(len(points)), len(points) // _CELL_SIZE + 1)
        self._cells = group_indices(find_nearest_centers(self._points, self._points[seeds]))
        self._cell_sizes = np.array([len(cell) for cell in self._cells])
        self._centers = np.array([self._points[cell].mean(axis=0) for cell in self._cells])
        self._radii = np.array(
            [
                np.linalg.norm(self._points[cell] - center, axis=1).max()
                for cell, center in zip(self._cells, self._centers, strict=True)
            ]
        )

    def find_neighbors(
        self, counts: IntArray, max_neighbors: int | None = None
    ) -> Iterator[tuple[IntArray, IntArray]]:
        """Yield batches of (point indices, neighbor indices).

        :param counts: each point's number of neighbors. Points tied with the last are included.
        :param max_neighbors: the limit on a point's neighbors, including ties.
        """
        for cell in self._cells:
            query_rows = cell[counts[cell] > 0]
            # Queries whose counts are within a factor of 4 share their candidates.
            for bucket in group_indices(np.log2(counts[query_rows]).astype(np.int64) // 2):
                rows = query_rows[bucket]
                candidates = self._find_candidates(rows, counts[rows])
                if len(candidates) > _MAX_CANDIDATE_SHARE * len(counts):
                    candidates, targets = np.arange(len(counts)), self._targets
                else:
                    targets = self._targets[candidates]
                for block in iterate_row_blocks(len(rows), len(candidates)):
                    yield self._scan_candidates(
                        rows[block], counts[rows[block]], candidates, targets, max_neighbors
                    )

    def _compute_shifted_distances(self, rows: IntArray, targets: FloatArray) -> FloatArray:
        """Return the squared distances from ``rows`` to ``targets``, minus each row's |x|²."""
        return np.column_stack([self._points[rows], np.ones(len(rows))]) @ targets.T

    def _get_cell_members(self, cell_indices: IntArray) -> IntArray:
        return np.concatenate([self._cells[index] for index in cell_indices])

    def _find_candidates(self, rows: IntArray, counts: IntArray) -> IntArray:
        """Return the members of every cell that can contain a neighbor of one of ``rows``."""
        center_distances = np.sqrt(compute_squared_distances(self._points[rows], self._centers))
        cell_order = np.argsort(center_distances.mean(axis=0))
        cumulative_sizes = np.cumsum(self._cell_sizes[cell_order])
        cell_count = np.searchsorted(cumulative_sizes, counts.max() + _CELL_SIZE) + 1
        # The closest cells give an upper bound on the distance to the last neighbor.
        targets = self._targets[self._get_cell_members(cell_order[:cell_count])]
        bounds = [
            _select_by_rank(self._compute_shifted_distances(rows[block], targets), counts[block])
            for block in iterate_row_blocks(len(rows), len(targets))
        ]
        search_radii = np.sqrt(np.maximum(np.concatenate(bounds) + self._squared_norms[rows], 0))
        search_radii = search_radii * (1 + 2 * _TIE_TOLERANCE) + 3 * np.sqrt(self._rounding_error)
        intersects = center_distances - search_radii[:, None] <= self._radii
        return self._get_cell_members(np.flatnonzero(intersects.any(axis=0)))

    def _scan_candidates(
        self,
        rows: IntArray,
        counts: IntArray,
        candidates: IntArray,
        targets: FloatArray,
        max_neighbors: int | None,
    ) -> tuple[IntArray, IntArray]:
        """Return the (point, neighbor) pairs of ``rows`` among ``candidates``."""
        distances = self._compute_shifted_distances(rows, targets)
        limits = _select_by_rank(distances, counts)
        limits += (
            3 * _TIE_TOLERANCE * np.abs(limits + self._squared_norms[rows])
            + 2 * self._rounding_error
        )
        queries, columns = np.divmod(np.flatnonzero(distances <= limits[:, None]), len(candidates))
        is_other_point = rows[queries] != candidates[columns]
        queries, neighbors = queries[is_other_point], candidates[columns[is_other_point]]
        # The matrix product has rounding error, so surplus matches need exact distances.
        is_accepted = (np.bincount(queries, minlength=len(rows)) <= counts)[queries]
        if not is_accepted.all():
            ambiguous = np.flatnonzero(~is_accepted)
            confirmed = self._resolve_ties(
                rows[queries[ambiguous]],
                neighbors[ambiguous],
                counts[queries[ambiguous]],
                max_neighbors,
            )
            is_accepted[ambiguous[confirmed]] = True
            queries, neighbors = queries[is_accepted], neighbors[is_accepted]
        return rows[queries], neighbors

    def _resolve_ties(
        self, rows: IntArray, neighbors: IntArray, counts: IntArray, max_neighbors: int | None
    ) -> IntArray:
        """Return the indices of the pairs (``rows``, ``neighbors``) confirmed by exact distance."""
        offsets = self._original_points[rows] - self._original_points[neighbors]
        distances = np.linalg.norm(offsets, axis=1)
        order = np.lexsort((neighbors, distances, rows))
        run_starts = np.searchsorted(rows[order], rows[order])
        distances = distances[order]
        is_confirmed = distances <= distances[run_starts + counts[order] - 1] * (1 + _TIE_TOLERANCE)
        if max_neighbors is not None:
            is_confirmed &= np.arange(len(order)) - run_starts < max_neighbors
        return order[is_confirmed]


def _select_by_rank(values: FloatArray, ranks: IntArray) -> FloatArray:
    """Return each row's order statistic ``ranks``. Rank 0 is a point's distance to itself."""
    if (ranks == 1).all():  # two linear passes are faster than a partition
        rows, min_columns = np.arange(len(values)), values.argmin(axis=1)
        minima = values[rows, min_columns]
        values[rows, min_columns] = np.inf
        second_minima = values.min(axis=1)
        values[rows, min_columns] = minima
        return second_minima
    selected = np.empty(len(values))
    for group in group_indices(ranks):
        group_values, rank = values[group], ranks[group[0]]
        group_values.partition(rank, axis=1)
        selected[group] = group_values[:, rank]
    return selected
