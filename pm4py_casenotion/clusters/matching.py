"""Back analysis: matching the objects of new data to fitted clusters (section 2.6 of the paper)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.clusters.distances import compute_squared_distances
from pm4py_casenotion.clusters.features.extraction import RowMapping, extract_objects
from pm4py_casenotion.clusters.features.object_table import REPRESENTATIVE, ObjectTable
from pm4py_casenotion.clusters.features.scaling import Scaler
from pm4py_casenotion.clusters.features.table_options import TABLE_OPTION_NAMES, TableOptions
from pm4py_casenotion.clusters.features.table_rows import is_object_table
from pm4py_casenotion.clusters.outliers.attributes import find_attribute_outliers
from pm4py_casenotion.clusters.outliers.details import (
    combine_details,
    concat_detail_rows,
    summarize_outliers,
)
from pm4py_casenotion.clusters.outliers.p_values import compute_p_values
from pm4py_casenotion.clusters.outliers.selection import select_outliers
from pm4py_casenotion.clusters.profiles import group_by_cluster
from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.core.columns import merge_stored_options
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.core.options import inspect_options, reject_learning_options, validate_options
from pm4py_casenotion.events.loading import LOG_OPTIONS, split_options
from pm4py_casenotion.pseudonymization.hashing import compute_pseudonym

_OVERRIDABLE_OPTIONS = (
    "object_key", "period", "complete_cases", "start_activities", "end_activities",
    "placeholders", "system_accounts", "pseudonym_key", "readable_keys", "role_key",
    "is_table",
)  # fmt: skip
_FITTING_OPTIONS = {
    *TABLE_OPTION_NAMES,
    "variant",
    "scaling",
    "random_state",
    "false_discovery_rate",
} - {*_OVERRIDABLE_OPTIONS}
_MIN_UNSEEN_SHARE = 0.2
"""An object with this share of events of unknown activities is an outlier."""


def compute_key_fingerprint(pseudonym_key: str | None) -> str | None:
    """Return a hash that identifies ``pseudonym_key`` without revealing it."""
    if pseudonym_key is None:
        return None
    return compute_pseudonym("casenotion key check", pseudonym_key)


def extract_new_objects(
    log: Log,
    options: Mapping[str, Any],
    reference: ObjectTable,
    stored_log_options: Mapping[str, Any],
    key_fingerprint: str | None,
) -> tuple[ObjectTable, RowMapping]:
    """Return the objects of ``log`` with the attributes of ``reference``, and the row mapping.

    :param options: the caller's options, which override those stored with the model.
    """
    log_options, overrides = split_options(options)
    reject_learning_options(sorted(overrides.keys() & _FITTING_OPTIONS), "discover_clusters")
    declared = inspect_options(TableOptions.__init__)
    declared = {name: declared[name] for name in _OVERRIDABLE_OPTIONS}
    overrides = validate_options(overrides, declared, "A fitted model", LOG_OPTIONS)
    _validate_pseudonym_key(overrides.get("pseudonym_key"), key_fingerprint)
    if isinstance(log, Mapping | pd.Series):  # the attributes of a single object
        log = pd.DataFrame([log])
    stored_options = {
        name: value
        for name, value in reference.extraction_options.items()
        if name in TABLE_OPTION_NAMES
    }
    if isinstance(log, pd.DataFrame):
        column_options = {
            name: column for name, column in stored_log_options.items() if column in log
        }
        if is_object_table(log, column_options | log_options):
            stored_options = {"object_key": stored_options.get("object_key"), "is_table": True}
    log_options = merge_stored_options(stored_log_options, log_options)
    return extract_objects(log, TableOptions(**stored_options | overrides), log_options, reference)


def _validate_pseudonym_key(pseudonym_key: str | None, key_fingerprint: str | None) -> None:
    if key_fingerprint not in (None, compute_key_fingerprint(pseudonym_key)):
        raise CaseNotionError(
            "The model uses pseudonyms. Pass the same pseudonym_key as to discover_clusters."
        )
    if key_fingerprint is None and pseudonym_key is not None:
        raise CaseNotionError(
            "The model holds real names, so pseudonym_key cannot hide them. Pass the key when "
            "you discover the clusters."
        )


def compute_pattern_distances(
    new_objects: ObjectTable, objects: ObjectTable, labels: pd.Series, scaler: Scaler
) -> pd.DataFrame:
    """Return the distance from each of ``new_objects`` to each cluster center of ``objects``.

    Only representative attributes are used, because they do not depend on the period's length.
    """
    attributes = objects.attributes[scaler.parameters["weight"] > 0]
    is_representative = attributes["kind"] == REPRESENTATIVE
    expected_names = (
        attributes.index[is_representative] if is_representative.any() else attributes.index
    )
    names = expected_names[new_objects.values[expected_names].notna().any()]
    if len(expected_names) and not len(names):
        raise CaseNotionError(
            f"The data has none of the model's attributes: {format_items(expected_names)}."
        )
    centers = group_by_cluster(scaler.compute_points(objects.values[names]), labels).mean()
    origin = centers.mean().to_numpy()
    points = scaler.compute_points(new_objects.values[names]).to_numpy()
    squared = compute_squared_distances(points - origin, centers.to_numpy() - origin)
    squared += _compute_unseen_shares(new_objects)[:, None] ** 2
    return pd.DataFrame(np.sqrt(squared), index=new_objects.values.index, columns=centers.index)


def match_nearest_patterns(
    new_objects: ObjectTable,
    objects: ObjectTable,
    labels: pd.Series,
    scaler: Scaler,
    false_discovery_rate: float | None,
) -> pd.DataFrame:
    """Return the nearest cluster, distance, outlier flag and reason of each of ``new_objects``."""
    distances = compute_pattern_distances(new_objects, objects, labels, scaler)
    if distances.columns.empty:
        raise CaseNotionError("The model has no clusters to compare with.")
    is_system_account = np.zeros(len(distances), dtype=bool)
    if objects.is_system_account.any():
        is_system_account = distances.index.isin(
            [*objects.system_accounts, *new_objects.system_accounts]
        )
        is_system_cluster = distances.columns == labels.max()
        distances = distances.where(is_system_account[:, None] == is_system_cluster, np.inf)
    new_labels = distances.columns.to_numpy()[distances.to_numpy().argmin(axis=1)]
    tested = new_objects.select_rows(~is_system_account), new_labels[~is_system_account]
    details = _find_new_outliers(tested, objects, labels.to_numpy(), scaler, false_discovery_rate)
    outliers = summarize_outliers(new_objects, details)
    reasons = outliers["reason"].reindex(new_objects.values.index).astype(object)
    unseen_shares = _compute_unseen_shares(new_objects)
    is_novel = (unseen_shares >= _MIN_UNSEEN_SHARE) & ~is_system_account
    reasons[is_novel] = [
        f"Does what the model has never seen in {share:.0%} of its events"
        for share in unseen_shares[is_novel]
    ]
    return pd.DataFrame(
        {
            "cluster": new_labels,
            "distance": distances.min(axis=1),
            "outlier": reasons.notna(),
            "reason": reasons.where(reasons.notna(), ""),
        }
    )


def _find_new_outliers(
    tested: tuple[ObjectTable, IntArray],
    objects: ObjectTable,
    labels: IntArray,
    scaler: Scaler,
    false_discovery_rate: float | None,
) -> pd.DataFrame:
    """Return the outlier details of the ``tested`` objects, each compared with its cluster."""
    is_peer = ~objects.is_system_account
    objects, labels = objects.select_rows(is_peer), labels[is_peer]
    candidates = concat_detail_rows(find_attribute_outliers(objects, labels, scaler, tested))
    if false_discovery_rate is None:
        return combine_details(*tested, candidates)
    candidates["p_value"] = compute_p_values(candidates, tested, objects, labels, scaler)
    return select_outliers(*tested, [candidates], false_discovery_rate)[0]


def _compute_unseen_shares(objects: ObjectTable) -> FloatArray:
    """Return each object's share of events whose activity has no column; 0 if unknown."""
    shares = objects.values[objects.get_attribute_names("mix")].to_numpy()
    if not shares.size or objects.extraction_options.get("is_table"):
        return np.zeros(len(shares))
    return np.nan_to_num(1 - shares.sum(axis=1))
