"""Execution of a built-in or plugin clusterer, with validation and refinement of its result."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.clusters.features.aggregation import TYPICAL_TIME_WEIGHT
from pm4py_casenotion.clusters.features.object_table import NO_CLUSTER, REPRESENTATIVE, ObjectTable
from pm4py_casenotion.clusters.features.scaling import Scaler
from pm4py_casenotion.clusters.indexing import find_distinct_rows
from pm4py_casenotion.clusters.network.communities import Communities
from pm4py_casenotion.clusters.refinement.mixture import SampledObjects
from pm4py_casenotion.clusters.refinement.pipeline import refine_clusters
from pm4py_casenotion.clusters.refinement.space import FeatureSpace
from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_count, format_items
from pm4py_casenotion.core.log_types import is_from_package
from pm4py_casenotion.core.options import call_with_declared_options
from pm4py_casenotion.core.registry import get_variant
from pm4py_casenotion.serialization.codec import register_record

_MAX_UNTRUNCATED_OBJECT_COUNT, _TRUNCATED_NEIGHBOR_COUNT = 2000, 10
_ROOT_SHARE_WEIGHT = 0.8


@register_record("clusters.method")
@dataclass(frozen=True)
class ClusteringMethod:
    """The clusterer of a model, with its options, scaling and seed."""

    variant: str
    options: Mapping[str, Any]
    scaling: str
    random_state: int
    false_discovery_rate: float | None = None
    """None in a model of format 1, whose outliers have no p-values."""


def cluster_objects(
    objects: ObjectTable, scaler: Scaler, scaled: pd.DataFrame, method: ClusteringMethod
) -> Communities:
    """Run ``method`` on the table ``scaled``, and number the clusters from 1 by descending size.

    System accounts form one more cluster, with the last number, and have no edges.
    """
    is_system_account = objects.is_system_account
    if not is_system_account.any():
        return _run_clusterer(objects, scaler, scaled, method)
    rows = np.flatnonzero(~is_system_account)
    communities = _run_clusterer(objects.select_rows(rows), scaler, scaled.iloc[rows], method)
    labels = np.full(len(scaled), communities.labels.max(initial=0) + 1)
    representative_indices = np.arange(len(scaled))
    labels[rows] = communities.labels
    representative_indices[rows] = rows[communities.representative_indices]
    return replace(
        communities,
        labels=labels,
        edges=rows.astype(np.int32)[communities.edges],
        representative_indices=representative_indices,
    )


def _run_clusterer(
    objects: ObjectTable, scaler: Scaler, scaled: pd.DataFrame, method: ClusteringMethod
) -> Communities:
    if scaled.shape[1] == 0:  # all attributes are constant
        zeros = np.zeros(len(scaled), dtype=np.int64)
        return Communities(zeros + 1, np.empty((0, 2), dtype=np.int32), zeros)
    options = {**method.options, "random_state": method.random_state}
    is_large = len(scaled) > _MAX_UNTRUNCATED_OBJECT_COUNT
    if objects.is_sampled and is_large and options.get("merge_communities", True):
        # Long neighbor lists connect a rare role to common ones. Short lists give many small
        # communities, which only the likelihood test for sampled objects can filter.
        options.setdefault("louvain_neighbours", _TRUNCATED_NEIGHBOR_COUNT)
    clusterer = get_variant("clusterers", method.variant).function
    communities = call_with_declared_options(clusterer, scaled.copy(), **options)
    if not isinstance(communities, Communities):
        communities = _parse_plugin_result(communities, scaled.index, method.variant)
    points = np.array(scaled, order="C")
    # Sorting makes the result independent of the objects' names and order.
    order = np.argsort(find_distinct_rows(points)[1], kind="stable")
    labels = communities.labels[order]
    if communities.needs_refinement:
        sampled_objects = _build_sampled_objects(objects.select_rows(order), scaler)
        if sampled_objects is not None:
            # The square root equalizes the sampling variance of rare and common activities.
            is_mix = scaled.columns.isin(objects.get_attribute_names("mix"))
            points[:, is_mix] = _ROOT_SHARE_WEIGHT * np.sqrt(points[:, is_mix])
        labels = refine_clusters(FeatureSpace(points[order], sampled_objects), labels)
    return replace(communities, labels=_renumber_by_size(labels)[np.argsort(order)])


def _build_sampled_objects(objects: ObjectTable, scaler: Scaler) -> SampledObjects | None:
    """Return the input of the mixture model, or None if ``objects`` has no sampled shares."""
    mix_names, event_counts = objects.get_attribute_names("mix"), objects.event_counts
    if event_counts is None or not mix_names:
        return None
    weights = scaler.parameters["weight"].drop(mix_names)
    weights = weights[
        (weights > 0) & (objects.attributes["kind"].drop(mix_names) == REPRESENTATIVE)
    ]
    return SampledObjects(
        event_counts=event_counts,
        shares=objects.values[mix_names].to_numpy(),
        means=scaler.scale_values(objects.values[weights.index]).to_numpy(),
        mean_weights=np.minimum(weights.to_numpy() / TYPICAL_TIME_WEIGHT, 1),
    )


def _renumber_by_size(labels: IntArray) -> IntArray:
    is_assigned = labels != NO_CLUSTER
    codes = pd.factorize(labels[is_assigned])[0]
    size_ranks = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    new_labels = np.full(len(labels), NO_CLUSTER)
    new_labels[is_assigned] = size_ranks[codes] + 1
    return new_labels


def _parse_plugin_result(result: Any, names: pd.Index, variant: str) -> Communities:
    """Validate ``result``: labels, or labels and a network. -1 and NaN mean no cluster."""
    subject, network = f"The clusterer {variant!r}", None
    if isinstance(result, tuple) and len(result) == 2 and pd.api.types.is_list_like(result[0]):
        result, network = result
    if isinstance(result, Mapping):
        result = pd.Series(result)
    if not pd.api.types.is_list_like(result) or np.ndim(result) != 1:
        raise CaseNotionError(
            f"{subject} must return one label per object, got {type(result).__name__}."
        )
    if len(result) != len(names):
        raise CaseNotionError(
            f"{subject} returned {format_count(len(result), 'label')} for {len(names):,} objects."
        )
    is_indexed_by_name = isinstance(result, pd.Series) and names.isin(result.index).all()
    labels = result.loc[names] if is_indexed_by_name else pd.Series(result)
    codes = pd.factorize(labels.mask(labels.isin([NO_CLUSTER])))[0]
    pairs = [] if network is None else _parse_plugin_edges(network, names, subject)
    edges = np.array(pairs, dtype=np.int32).reshape(-1, 2)
    return Communities(codes, edges, np.arange(len(names)), has_network=network is not None)


def _parse_plugin_edges(network: Any, names: pd.Index, subject: str) -> list[tuple[int, ...]]:
    """Return the distinct edges of ``network`` as sorted pairs of indices into ``names``."""
    if not is_from_package(network, "networkx"):
        raise CaseNotionError(
            f"{subject} must return its network as a networkx graph, got {type(network).__name__}."
        )
    if unknown_nodes := [node for node in network if node not in names]:
        raise CaseNotionError(
            f"{subject} returned nodes that are not in the table: {format_items(unknown_nodes)}."
        )
    indices = {name: index for index, name in enumerate(names)}
    pairs = ((indices[source], indices[target]) for source, target in network.edges())
    return sorted({tuple(sorted(pair)) for pair in pairs if pair[0] != pair[1]})
