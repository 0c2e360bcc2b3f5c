"""LRNet: a nearest-neighbor network whose degrees follow local representativeness.

Ochodkova, Zehnalova and Kudelka (2017), as used in section 2.1 of Kopka and Kudelka (2019).
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from pm4py_casenotion.clusters.network.nearest_neighbors import NeighborIndex
from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.core.progress import report_progress
from pm4py_casenotion.core.sorting import mark_run_starts

_PROGRESS_LABEL = "Finding neighbours"


class LRNet:
    """The network on the rows of ``points``. ``variants.lrnet`` documents the options.

    >>> points = np.array([[0], [1], [2.5], [3.2], [7], [7.5], [8.4], [30]])
    >>> LRNet(points).build_edges().tolist()
    [[0, 1], [2, 3], [4, 5], [5, 6], [6, 7]]
    """

    degree: IntArray
    """The number of other points within the radius."""
    significance: IntArray
    """The number of points whose nearest neighbor is this point."""
    neighbor_counts: IntArray
    """The number of neighbors to connect, before ties and truncation."""

    def __init__(
        self,
        points: FloatArray,
        radius: float | None = None,
        reduction: float = 1.0,
        min_neighbors: int = 1,
    ) -> None:
        point_count = len(points)
        if radius is None:
            degree = np.full(point_count, point_count - 1)
        else:
            from scipy.spatial import KDTree

            degree = KDTree(points).query_ball_point(points, radius, return_length=True) - 1
        self._index = NeighborIndex(points)
        significance, self._tie_counts, self._nearest = np.zeros((3, point_count), dtype=np.int64)
        pair_count = 0
        for rows, neighbors in self._index.find_neighbors(np.minimum(degree, 1)):
            np.add.at(significance, neighbors, 1)
            np.add.at(self._tie_counts, rows, 1)
            self._nearest[rows] = neighbors
            pair_count += len(rows)
            report_progress(_PROGRESS_LABEL, min(pair_count / point_count, 0.99))
        report_progress(_PROGRESS_LABEL, 1)

        base = (1.0 + degree) ** (1 / np.maximum(significance, 1))
        representativeness = np.where(significance > 0, 1 / base, 0)
        counts = np.floor(reduction * representativeness * degree + 0.5).astype(np.int64)
        self.degree, self.significance = degree, significance
        self.neighbor_counts = np.minimum(np.maximum(counts, min_neighbors), degree)

    def build_edges(self, max_neighbors: int | None = None) -> NDArray[np.int32]:
        """Return sorted pairs (i, j) with i < j. Each point selects at most ``max_neighbors``."""
        point_count = len(self.neighbor_counts)
        counts = np.minimum(self.neighbor_counts, max_neighbors or point_count)
        # Most points need only their nearest neighbor, which the constructor found.
        cached_rows = np.flatnonzero((counts == 1) & (self._tie_counts == 1))
        counts[cached_rows] = 0
        batches = itertools.chain(
            [(cached_rows, self._nearest[cached_rows])],
            self._index.find_neighbors(counts, max_neighbors),
        )
        edge_keys = np.concatenate(
            [np.minimum(*batch) * point_count + np.maximum(*batch) for batch in batches]
        )
        edge_keys.sort()
        edge_keys = edge_keys[mark_run_starts(edge_keys)]
        edges = np.empty((len(edge_keys), 2), dtype=np.int32)
        edges[:, 0], edges[:, 1] = np.divmod(edge_keys, point_count)
        return edges
