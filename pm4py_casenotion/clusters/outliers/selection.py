"""Selection of the outliers among the rules' candidates, at a given false discovery rate."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pm4py_casenotion.clusters.distances import compute_squared_distances
from pm4py_casenotion.clusters.features.aggregation import ACTIVE_DAYS
from pm4py_casenotion.clusters.features.object_table import NO_CLUSTER, ObjectTable
from pm4py_casenotion.clusters.features.scaling import Scaler
from pm4py_casenotion.clusters.indexing import group_indices
from pm4py_casenotion.clusters.network.communities import Communities
from pm4py_casenotion.clusters.outliers.attributes import find_attribute_outliers
from pm4py_casenotion.clusters.outliers.details import combine_details, concat_detail_rows
from pm4py_casenotion.clusters.outliers.fences import MIN_MEMBER_COUNT
from pm4py_casenotion.clusters.outliers.isolation import find_isolated_outliers, mark_small_clusters
from pm4py_casenotion.clusters.outliers.p_values import compute_p_values
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray

DEFAULT_FALSE_DISCOVERY_RATE = 0.05
_MAX_REASON_P_VALUE = 0.05
"""An outlier's other candidate attributes are among its reasons only up to this p-value."""


def detect_outliers(
    objects: ObjectTable,
    labels: IntArray,
    scaler: Scaler,
    scaled: pd.DataFrame,
    clusterings: Sequence[Communities],
    false_discovery_rate: float,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the details and the test results of the objects that stand out in all ``clusterings``.

    System accounts are neither tested nor compared with.

    :param labels: the clusters to report. The reasons refer to the first of ``clusterings``.
    """
    rows = np.flatnonzero(~objects.is_system_account)
    tested, scaled = objects.select_rows(rows), scaled.iloc[rows]
    is_isolated = _mark_isolated(clusterings[0])[rows]
    distinct_labels = {run.labels.tobytes(): run.labels[rows] for run in clusterings}
    candidate_sets = [
        _find_candidates(tested, run_labels, scaler, scaled, is_isolated)
        for run_labels in distinct_labels.values()
    ]
    return select_outliers(tested, labels[rows], candidate_sets, false_discovery_rate, is_isolated)


def select_outliers(
    objects: ObjectTable,
    labels: IntArray,
    candidate_sets: Sequence[pd.DataFrame],
    false_discovery_rate: float,
    is_isolated: BoolArray | bool = False,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the details and the test results of the objects that Benjamini-Hochberg selects.

    :param candidate_sets: detail rows with p-values. An object's p-value is its largest over the
        sets, and 1 where it is absent.
    :param is_isolated: the objects that are outliers by definition.
    """
    p_values_by_set = np.ones((len(candidate_sets), len(labels)))
    for set_p_values, candidates in zip(p_values_by_set, candidate_sets, strict=True):
        np.minimum.at(set_p_values, candidates["row"], candidates["p_value"])
    p_values = p_values_by_set.max(axis=0)
    q_values = compute_q_values(p_values)
    is_outlier = (q_values <= false_discovery_rate) | is_isolated
    candidates = candidate_sets[0]
    rows = candidates["row"].to_numpy()
    is_reason = candidates["p_value"] <= np.maximum(p_values[rows], _MAX_REASON_P_VALUE)
    details = combine_details(objects, labels, candidates[is_outlier[rows] & is_reason])
    days = np.nan if objects.daily_values is None else objects.values[ACTIVE_DAYS]
    tests = pd.DataFrame(
        {"p_value": p_values, "q_value": q_values, "days": days}, index=objects.values.index
    )
    return details, tests.loc[details.index.unique()]


def compute_q_values(p_values: FloatArray) -> FloatArray:
    """Return the lowest false discovery rate at which Benjamini-Hochberg selects each p-value.

    >>> compute_q_values(np.array([0.04, 0.01, 1, 0.03])).round(3).tolist()
    [0.053, 0.04, 1.0, 0.053]
    """
    order = np.argsort(p_values)[::-1]
    q_values = np.empty(len(p_values))
    ratios = p_values[order] * len(order) / np.arange(len(order), 0, -1)
    q_values[order] = np.minimum.accumulate(ratios)
    return q_values


def mask_non_peers(objects: ObjectTable, labels: IntArray) -> IntArray:
    """Return ``labels`` with ``NO_CLUSTER`` for the clusters that are too small to compare with.

    If that leaves no cluster, all objects form one.
    """
    groups, peer_labels = group_indices(labels), labels.copy()
    for group, is_small in zip(groups, mark_small_clusters(objects, groups), strict=True):
        if is_small or len(group) < MIN_MEMBER_COUNT:
            peer_labels[group] = NO_CLUSTER
    return peer_labels if (peer_labels != NO_CLUSTER).any() else np.ones_like(labels)


def _mark_isolated(communities: Communities) -> BoolArray:
    """Return the mask of objects without a cluster, or without a neighbor within the radius."""
    is_isolated = communities.labels == NO_CLUSTER
    if communities.has_network:
        degrees = np.bincount(communities.edges.ravel(), minlength=len(is_isolated))
        is_isolated |= degrees[communities.representative_indices] == 0
    return is_isolated


def _find_candidates(
    objects: ObjectTable,
    labels: IntArray,
    scaler: Scaler,
    scaled: pd.DataFrame,
    is_isolated: BoolArray,
) -> pd.DataFrame:
    """Return the detail rows of all rules, with p-values against each object's nearest peers."""
    candidates = concat_detail_rows(
        find_attribute_outliers(objects, labels, scaler),
        find_isolated_outliers(objects, labels, scaled, is_isolated),
    )
    peer_labels = mask_non_peers(objects, labels)
    tested_labels, lacks_peers = peer_labels.copy(), peer_labels == NO_CLUSTER
    if lacks_peers.any():
        centers = scaled[~lacks_peers].groupby(peer_labels[~lacks_peers]).mean()
        distances = compute_squared_distances(scaled.to_numpy()[lacks_peers], centers.to_numpy())
        tested_labels[lacks_peers] = centers.index[distances.argmin(axis=1)]
    return candidates.assign(
        p_value=compute_p_values(candidates, (objects, tested_labels), objects, peer_labels, scaler)
    )
