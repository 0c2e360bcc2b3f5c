"""Computation of a model's fields from an object table: clusters, silhouettes and outliers."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.clusters.clustering import ClusteringMethod, cluster_objects
from pm4py_casenotion.clusters.features.imputation import compute_imputed_points
from pm4py_casenotion.clusters.features.object_table import NO_CLUSTER, ObjectTable
from pm4py_casenotion.clusters.features.scaling import fit_scaler
from pm4py_casenotion.clusters.network.communities import Communities
from pm4py_casenotion.clusters.outliers.selection import (
    DEFAULT_FALSE_DISCOVERY_RATE,
    detect_outliers,
)
from pm4py_casenotion.clusters.silhouette import compute_silhouettes
from pm4py_casenotion.clusters.stability import compute_adjusted_rand_index
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.registry import get_variant, get_variant_options

_MAX_REPLICATED_NODE_COUNT, _OTHER_SEED_COUNT = 1000, 3


def fit_model_fields(
    objects: ObjectTable, method: ClusteringMethod, is_replicated: bool = False
) -> dict[str, Any]:
    """Cluster ``objects`` with ``method``, and return the fitted fields of ``Clusters``.

    The outliers are tested in the clusterings of fixed seeds, whatever ``method.random_state``.

    :param is_replicated: use several seeds if the table is small, and measure their agreement.
    """
    false_discovery_rate = method.false_discovery_rate or DEFAULT_FALSE_DISCOVERY_RATE
    scaler = fit_scaler(objects, method.scaling)
    scaled = compute_imputed_points(objects, scaler)

    @functools.cache
    def cluster_with_seed(seed: int) -> Communities:
        return cluster_objects(objects, scaler, scaled, replace(method, random_state=seed))

    communities = cluster_with_seed(method.random_state)
    labels, names = communities.labels, objects.values.index
    test_seeds, seed_agreement = [method.random_state], None
    if "random_state" in get_variant_options(get_variant("clusterers", method.variant)):
        node_count = len(np.unique(cluster_with_seed(0).representative_indices))
        is_replicated &= (
            node_count <= _MAX_REPLICATED_NODE_COUNT and int(cluster_with_seed(0).labels.max()) > 1
        )
        test_seeds = list(range(_OTHER_SEED_COUNT + 1)) if is_replicated else [0]
        if is_replicated and labels.max() > 1:
            other_seeds = [seed for seed in test_seeds if seed != method.random_state]
            agreements = [
                compute_adjusted_rand_index(
                    pd.crosstab(labels, cluster_with_seed(seed).labels).to_numpy()
                )
                for seed in other_seeds[:_OTHER_SEED_COUNT]
            ]
            seed_agreement = float(np.mean(agreements))
    outlier_details, outlier_tests = detect_outliers(
        objects,
        labels,
        scaler,
        scaled,
        [cluster_with_seed(seed) for seed in test_seeds],
        false_discovery_rate,
    )
    # System accounts are grouped by their nature and not by similarity.
    silhouettes = compute_silhouettes(
        scaled.to_numpy(), np.where(objects.is_system_account, NO_CLUSTER, labels)
    )
    notes = [*objects.notes, *communities.notes]
    is_constant = (scaler.parameters["weight"] == 0) & (objects.attributes["weight"] > 0)
    if is_constant.any() and len(labels) > 1:
        constant_names = format_items(scaler.parameters.index[is_constant], 6)
        notes.append(f"Constant or empty, and so not used: {constant_names}.")
    return {
        "method": replace(method, false_discovery_rate=false_discovery_rate),
        "objects": objects,
        "scaler": scaler,
        "labels": pd.Series(labels, index=names, name="cluster"),
        "silhouettes": pd.Series(silhouettes, index=names, name="silhouette"),
        "edges": communities.edges,
        "representative_indices": communities.representative_indices,
        "outlier_details": outlier_details,
        "outlier_tests": outlier_tests,
        "seed_agreement": seed_agreement,
        "notes": notes,
    }
