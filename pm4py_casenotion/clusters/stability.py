"""Agreement between a clustering and those obtained with other seeds."""

from dataclasses import replace

import pandas as pd

from pm4py_casenotion.clusters.clustering import ClusteringMethod, cluster_objects
from pm4py_casenotion.clusters.features.imputation import compute_imputed_points
from pm4py_casenotion.clusters.features.object_table import NO_CLUSTER, ObjectTable
from pm4py_casenotion.clusters.features.scaling import Scaler
from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.progress import report_progress


def measure_stability(
    objects: ObjectTable, scaler: Scaler, method: ClusteringMethod, labels: IntArray, run_count: int
) -> pd.DataFrame:
    """Compare ``labels`` with the clusters of the next ``run_count`` seeds, one row per seed."""
    rows, scaled = {}, compute_imputed_points(objects, scaler)
    for run in range(1, run_count + 1):
        seed = method.random_state + run
        new_labels = cluster_objects(
            objects, scaler, scaled, replace(method, random_state=seed)
        ).labels
        contingency = pd.crosstab(labels, new_labels)
        counts = contingency.to_numpy()
        jaccard = counts / (counts.sum(axis=1)[:, None] + counts.sum(axis=0) - counts)
        best_matches = zip(contingency.index, jaccard.max(axis=1), strict=True)
        rows[seed] = {
            "clusters": len(set(new_labels) - {NO_CLUSTER}),
            "adjusted_rand": compute_adjusted_rand_index(counts),
            **{f"cluster {label}": score for label, score in best_matches if label != NO_CLUSTER},
        }
        report_progress("Trying other seeds", run / run_count)
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("random_state")


def compute_adjusted_rand_index(counts: IntArray) -> float:
    """Return the adjusted Rand index of the contingency table ``counts``."""
    cell_pairs, row_pairs, column_pairs, total_pairs = (
        float((sizes * (sizes - 1.0) / 2).sum())
        for sizes in (counts, counts.sum(axis=1), counts.sum(axis=0), counts.sum(keepdims=True))
    )
    expected = row_pairs * column_pairs / max(total_pairs, 1)
    maximum = (row_pairs + column_pairs) / 2
    return 1.0 if maximum == expected else (cell_pairs - expected) / (maximum - expected)
