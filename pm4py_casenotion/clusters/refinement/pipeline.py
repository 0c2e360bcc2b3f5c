"""The sequence of stages that turns Louvain communities into statistically distinct clusters.

Louvain partitions any network, even that of noise, and joins small groups that are adjacent.
"""

from collections.abc import Callable

from pm4py_casenotion.clusters.refinement.merging import absorb_small_clusters, merge_clusters
from pm4py_casenotion.clusters.refinement.reassignment import (
    dissolve_redundant_clusters,
    reassign_objects,
)
from pm4py_casenotion.clusters.refinement.space import FeatureSpace
from pm4py_casenotion.clusters.refinement.splitting import split_clusters
from pm4py_casenotion.core.arrays import IntArray

type Stage = Callable[[FeatureSpace, IntArray], IntArray]

STAGES: tuple[Stage, ...] = (
    split_clusters,
    dissolve_redundant_clusters,
    reassign_objects,
    merge_clusters,
    absorb_small_clusters,
)
ROUND_COUNT = 2


def refine_clusters(space: FeatureSpace, labels: IntArray) -> IntArray:
    """Return ``labels`` after ``ROUND_COUNT`` rounds of ``STAGES``."""
    for stage in STAGES * ROUND_COUNT:
        labels = stage(space, labels)
    return labels
