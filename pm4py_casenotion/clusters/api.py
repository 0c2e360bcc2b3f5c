"""The public functions ``discover_clusters`` and ``insert_clusters``."""

import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from annotated_types import Ge, Gt, Lt

from pm4py_casenotion.clusters.clustering import ClusteringMethod
from pm4py_casenotion.clusters.features.extraction import RowMapping, extract_objects
from pm4py_casenotion.clusters.features.object_table import NO_CLUSTER, ObjectTable
from pm4py_casenotion.clusters.features.table_options import TABLE_OPTION_NAMES, TableOptions
from pm4py_casenotion.clusters.features.table_rows import ObjectRows
from pm4py_casenotion.clusters.fitting import fit_model_fields
from pm4py_casenotion.clusters.matching import (
    compute_key_fingerprint,
    extract_new_objects,
    match_nearest_patterns,
)
from pm4py_casenotion.clusters.model import Clusters
from pm4py_casenotion.clusters.outliers.selection import DEFAULT_FALSE_DISCOVERY_RATE
from pm4py_casenotion.clusters.variants import DEFAULT_VARIANT
from pm4py_casenotion.core.columns import select_column_options
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.core.options import inspect_options, validate_call_options
from pm4py_casenotion.core.registry import (
    get_variant,
    validate_variant_options,
)
from pm4py_casenotion.events.loading import LOG_OPTIONS, drop_unset_options, split_options
from pm4py_casenotion.events.ocel import insert_object_columns, is_ocel
from pm4py_casenotion.events.output import build_log_with_columns
from pm4py_casenotion.events.output_log import OutputLog
from pm4py_casenotion.serialization.archive import resolve_model

CLUSTER, OUTLIER = "casenotion:cluster", "casenotion:outlier"


@validate_call_options
def discover_clusters(
    log: Log,
    *,
    object_key: str | None = None,
    attributes: Sequence[str] | None = None,
    related_keys: Sequence[str] | None = None,
    role_key: str | None = None,
    duration_key: str | None = None,
    period: Sequence[str | None] | None = None,
    complete_cases: bool = False,
    start_activities: Sequence[str] = (),
    end_activities: Sequence[str] = (),
    placeholders: Sequence[str] | None = None,
    system_accounts: Sequence[str] | None = None,
    false_discovery_rate: Annotated[float, Gt(0), Lt(1)] = DEFAULT_FALSE_DISCOVERY_RATE,
    pseudonym_key: str | None = None,
    readable_keys: Sequence[str] | None = None,
    scaling: Literal["log", "max", "none"] = "log",
    shares: bool = True,
    is_table: bool | None = None,
    count_columns: Sequence[str] | None = None,
    kinds: Mapping[str, str] | None = None,
    variant: str = DEFAULT_VARIANT,
    random_state: Annotated[int, Ge(0)] = 0,
    **options: Any,
) -> Clusters:
    """Cluster the users, vendors or other objects of a log, and detect outliers.

    The method follows Kopka and Kudelka (2019), Analysis of SAP Log Data Based on Network
    Community Decomposition.

    :param log: a log of any supported type, an OCEL, or a table with one row per object.
    :param object_key: the column whose values are clustered, or an OCEL's object type. The
        resource or user by default.
    :param attributes: extra columns to cluster on at full weight: numbers are averaged, and text
        becomes shares. By default quantities have a low weight, and text is only used in
        descriptions.
    :param related_keys: columns whose distinct values are counted; inferred by default.
    :param role_key: a column of roles, whose shares replace those of the activities.
    :param duration_key: a column with each event's duration. By default that is the time since
        its start, or else since the previous event of its case.
    :param period: the first and last day, month or year to use, as in 2024-01 2024-06.
    :param complete_cases: use only cases that both start and end in the period.
    :param start_activities: the activities that start a complete case; inferred by default.
    :param end_activities: the activities that end a complete case; inferred by default.
    :param placeholders: the values that denote a missing object; NONE, N/A and similar by default.
    :param system_accounts: the technical users, with * as a wildcard. They form a cluster of
        their own and are never outliers. By default they are detected by name and schedule.
    :param false_discovery_rate: the tolerated share of outliers that are due to chance.
    :param pseudonym_key: a secret with which names are hashed. The model does not store it.
    :param readable_keys: with pseudonym_key, the columns that hold no names other than known ones.
    :param scaling: log, max (the paper's division by the maximum) or none.
    :param shares: compare the shares of activities instead of their counts.
    :param is_table: whether the rows are objects instead of events; inferred by default.
    :param count_columns: a table's columns of event counts, to convert to shares. By default
        those that sum to another column, or all columns of a contingency table.
    :param kinds: the kind of a table's columns: representative, cumulative or marginal. Inferred
        from the column names by default.
    :param variant: the clusterer: lrnet or a plugin's.
    :param random_state: the random seed of the clusters. The outliers do not depend on it.
    :param options: the variant's options (see ``list_variants``), and the column, file and time
        options, such as ``activity_key`` and ``dayfirst``.

    >>> from pm4py_casenotion import sample_log
    >>> model = discover_clusters(sample_log("invoices"))
    >>> len(model.clusters), bool(model.outliers["q_value"].max() <= 0.05)
    (6, True)
    """
    arguments = {name: value for name, value in locals().items() if name not in ("log", "options")}
    return find_clusters(log, **arguments, **options)[0]


@validate_call_options
def insert_clusters(
    log: Log, model: Clusters | str | os.PathLike[str] | None = None, **options: Any
) -> Log:
    """Add each event's cluster to a log, and return a log of the same type.

    Writes ``casenotion:cluster`` (-1 where the event has no object) and ``casenotion:outlier``.
    An OCEL gets them as object attributes, and a table as columns.

    :param log: a log of any supported type, an OCEL, or a table with one row per object.
    :param model: a result of ``discover_clusters``, or its file. New and changed objects get the
        nearest cluster. By default a model is fitted to the log.
    :param options: those of ``discover_clusters``.

    >>> from pm4py_casenotion import sample_log
    >>> log = insert_clusters(sample_log("invoices"))
    >>> int(log.groupby("org:resource")["casenotion:cluster"].nunique().max())
    1
    """
    if is_ocel(log) and options.get("pseudonym_key") is not None:
        raise CaseNotionError(
            "insert_clusters does not support pseudonym_key for an OCEL. Share the tables of "
            "discover_clusters(log, pseudonym_key=...) instead."
        )
    fitted_model, objects, row_mapping = find_clusters(log, model, **options)
    return build_labeled_log(log, assign_objects(fitted_model, objects), row_mapping)


def find_clusters(
    log: Log, model: Clusters | str | os.PathLike[str] | None = None, **options: Any
) -> tuple[Clusters, ObjectTable, RowMapping]:
    """Return ``model`` or a model fitted to ``log``, the log's objects and its row mapping."""
    options = drop_unset_options(options)
    if model is None:
        return _fit_model(log, options)
    model = resolve_model(model, Clusters, "discover_clusters")
    for name in ("variant", "random_state"):
        if options.get(name) == getattr(model, name):
            del options[name]
    objects, row_mapping = extract_new_objects(
        log, options, model.objects, model.log_options, model.key_fingerprint
    )
    return model, objects, row_mapping


def _fit_model(log: Log, options: Mapping[str, Any]) -> tuple[Clusters, ObjectTable, RowMapping]:
    log_options, variant_options = split_options(options)
    arguments = {
        name: option.validate_value(variant_options.pop(name, option.default))
        for name, option in inspect_options(discover_clusters).items()
    }
    variant = get_variant("clusterers", arguments["variant"])
    variant_options = validate_variant_options(variant, variant_options, [*arguments, *LOG_OPTIONS])
    method = ClusteringMethod(
        variant.name,
        variant_options,
        arguments["scaling"],
        arguments["random_state"],
        arguments["false_discovery_rate"],
    )
    table_options = TableOptions(**{name: arguments[name] for name in TABLE_OPTION_NAMES})
    key_fingerprint = compute_key_fingerprint(table_options.pseudonym_key)

    objects, row_mapping = extract_objects(log, table_options, log_options)
    model = Clusters(
        **fit_model_fields(objects, method, is_replicated=True),
        log_options=select_column_options(log_options),
        key_fingerprint=key_fingerprint,
    )
    return model, objects, row_mapping


def assign_objects(model: Clusters, objects: ObjectTable) -> pd.DataFrame:
    """Return the cluster, outlier flag and reason of each of ``objects``.

    Objects with unchanged attributes keep their result in ``model``. The others are matched to
    the nearest cluster.
    """
    fitted = model.to_frame()[["cluster", "outlier", "reason"]]
    if objects is model.objects:
        return fitted
    names, values = objects.values.index, objects.values.to_numpy()
    is_unchanged = np.isclose(model.table.reindex(names).to_numpy(), values, equal_nan=True).all(
        axis=1
    )
    is_unchanged &= names.isin(fitted.index)
    if is_unchanged.all():
        return fitted.loc[names]
    changed_objects = objects.select_rows(~is_unchanged)
    matched = match_nearest_patterns(
        changed_objects,
        model.objects,
        model.labels,
        model.scaler,
        model.method.false_discovery_rate,
    )
    if not is_unchanged.any():
        return matched[fitted.columns]
    return pd.concat([fitted.loc[names[is_unchanged]], matched[fitted.columns]]).loc[names]


def build_labeled_log(log: Log, assignments: pd.DataFrame, row_mapping: RowMapping) -> Log:
    """Return ``log`` with the cluster and outlier flag of each row's object in ``assignments``."""
    object_columns = assignments[["cluster", "outlier"]].set_axis(
        [CLUSTER, OUTLIER], axis="columns"
    )
    if is_ocel(log):
        return insert_object_columns(log, str(object_columns.index.name), object_columns)
    # The index -1 denotes a missing object, and selects the appended default.
    assignment_rows = np.append(object_columns.index.get_indexer(row_mapping.object_names), -1)
    columns = {
        name: np.append(object_columns[name].to_numpy(), default)[assignment_rows][
            row_mapping.object_indices
        ]
        for name, default in ((CLUSTER, NO_CLUSTER), (OUTLIER, False))
    }
    if isinstance(row_mapping, ObjectRows):
        return OutputLog.from_frame(row_mapping.frame, columns).convert_like(log)
    return build_log_with_columns(row_mapping.build_output_events(), columns).convert_like(log)
