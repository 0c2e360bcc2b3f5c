"""Resolution of the object column, and the mapping from events to objects."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.clusters.features.object_table import ObjectTable
from pm4py_casenotion.clusters.features.system_accounts import match_system_names
from pm4py_casenotion.clusters.features.table_options import TableOptions
from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.columns import (
    derive_column_noun,
    find_column,
    normalize_column_name,
    require_column,
    resolve_column,
)
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.label_encoding import encode_labels
from pm4py_casenotion.core.options import to_list
from pm4py_casenotion.events.loading import load_events
from pm4py_casenotion.events.placeholders import find_placeholders, find_resource_columns
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.io.dataframes import to_dataframe
from pm4py_casenotion.pseudonymization.hashing import compute_pseudonym
from pm4py_casenotion.pseudonymization.pseudonymizer import Pseudonymizer


@dataclass(frozen=True)
class ObjectEvents:
    """Events, sorted by case if the log has cases, and the object of each event."""

    events: Events
    object_column: str
    object_indices: IntArray
    """Indices into ``object_names``; -1 where the object is missing or a placeholder."""
    object_names: pd.Index
    placeholders: list[str]
    is_user_column: bool
    system_accounts: list[str]
    """The objects whose original name is that of a system account."""
    pseudonymizer: Pseudonymizer | None
    hashed_columns: list[str]
    """The columns of ``events.source`` that hold pseudonyms already."""

    def build_output_events(self) -> Events:
        """Return ``events`` with pseudonyms, if any, in every column that may identify someone."""
        if self.pseudonymizer is None:
            return self.events
        source, keys = self.events.source, self.events.keys
        skipped_columns = {*self.hashed_columns, keys.timestamp, *keys.interval_columns}
        columns = [name for name in source if name not in skipped_columns]
        return replace(self.events, source=self.pseudonymizer.pseudonymize_frame(source, columns))


def resolve_object_column(frame: pd.DataFrame, name: str, option: str) -> str:
    """Return the column of ``frame`` for ``option=name``. "vendor" also matches ``case:vendor``."""
    normalized_name = normalize_column_name(name)
    if normalized_name not in map(normalize_column_name, frame.columns):
        matches = [
            column
            for column in frame.columns
            if normalize_column_name(derive_column_noun(column)) == normalized_name
        ]
        if len(matches) == 1:
            return matches[0]
    return resolve_column(frame.columns, name, option)


def load_object_events(
    frame: pd.DataFrame,
    log_options: Mapping[str, Any],
    object_key: str | None,
    options: TableOptions,
    reference: ObjectTable | None,
) -> ObjectEvents:
    """Sort the events of ``frame`` and encode the column ``object_key`` as object indices."""
    frame = to_dataframe(frame)
    if frame.empty:
        raise CaseNotionError("The log has no events. Check the export or the filter.")
    case_column = find_column(frame.columns, "case_id", log_options.get("case_id_key"))
    column = _find_object_column(frame, object_key or log_options.get("user_key"), case_column)
    placeholders, pseudonym_key = options.placeholders, options.pseudonym_key
    is_user_column = column == log_options.get("user_key") or bool(find_resource_columns([column]))
    system_accounts = []
    if is_user_column or options.system_accounts is not None:
        names = encode_labels(frame[column])[1]
        system_accounts = names[match_system_names(names, options.system_accounts)].tolist()
    pseudonymizer, hashed_columns = None, []
    if pseudonym_key is not None:
        system_accounts = [compute_pseudonym(name, pseudonym_key) for name in system_accounts]
        label_columns = [require_column(frame.columns, "activity", log_options.get("activity_key"))]
        if options.role_key:
            label_columns.append(resolve_object_column(frame, options.role_key, "role_key"))
        pseudonymizer = _create_pseudonymizer(frame, column, label_columns, options, reference)
        hashed_columns = list({column, *label_columns, case_column or column})
        frame = pseudonymizer.pseudonymize_frame(frame, hashed_columns)
    events = load_events(
        frame, "case" if case_column else "user", **{**log_options, "user_key": column}
    )
    object_indices, object_names = events.encode_column(column)
    if placeholder_names := find_placeholders(object_names, placeholders):
        is_placeholder = np.append(object_names.isin(placeholder_names), True)
        object_indices = np.where(is_placeholder[object_indices], np.int32(-1), object_indices)
    if (object_indices < 0).all():
        raise CaseNotionError(
            f"The column {column!r} is empty or a placeholder in every event. "
            "Choose another with object_key."
        )
    return ObjectEvents(
        events,
        column,
        object_indices,
        object_names,
        placeholder_names,
        is_user_column,
        system_accounts,
        pseudonymizer,
        hashed_columns,
    )


def _create_pseudonymizer(
    frame: pd.DataFrame,
    object_column: str,
    label_columns: list[str],
    options: TableOptions,
    reference: ObjectTable | None,
) -> Pseudonymizer:
    """Return the pseudonymizer of a log. The labels that ``reference`` shows stay readable."""
    return Pseudonymizer(
        frame,
        str(options.pseudonym_key),
        people=[object_column],
        labels=label_columns,
        readable_keys=[
            resolve_object_column(frame, name, "readable_keys")
            for name in to_list(options.readable_keys)
        ],
        readable_labels=[] if reference is None else reference.attributes["label"].tolist(),
        placeholders=options.placeholders,
    )


def _find_object_column(
    frame: pd.DataFrame, object_key: str | None, case_column: str | None
) -> str:
    if object_key == "case" and case_column is not None:
        return case_column
    if object_key is not None:
        return resolve_object_column(frame, object_key, "object_key")
    candidates = find_resource_columns(frame.columns)
    if len(candidates) != 1:
        problem = (
            f"{format_items(candidates)} could each be" if candidates else "No column looks like"
        )
        raise CaseNotionError(
            f"{problem} the resource or the user. The columns are "
            f"{format_items(frame.columns, 30)}. Name the objects to cluster with object_key."
        )
    return candidates[0]
