"""Detection of an input whose rows are objects, and identification of each row's object."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.clusters.features.column_types import has_code_name
from pm4py_casenotion.clusters.features.object_table import ObjectTable
from pm4py_casenotion.clusters.features.sources import resolve_object_column
from pm4py_casenotion.clusters.features.table_options import TableOptions
from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.columns import find_candidate_columns
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_count, format_items
from pm4py_casenotion.core.label_encoding import encode_labels
from pm4py_casenotion.core.options import to_list
from pm4py_casenotion.events.placeholders import find_placeholders
from pm4py_casenotion.pseudonymization.hashing import compute_pseudonym
from pm4py_casenotion.pseudonymization.identifier_columns import (
    has_identifier_name,
    is_numeric_column,
    may_contain_identifiers,
)
from pm4py_casenotion.pseudonymization.pseudonymizer import Pseudonymizer

_TOTAL_ROW_LABELS = ("total", "totals", "grand total", "sum", "all")
_TIMESTAMP_PATTERN = r"\d[-/.]\d+[-/.]\d|\d:\d\d"
_ID_NAME_PATTERN = re.compile(r"(?i)(^|[\W_])id$|^Unnamed")
# With pseudonyms, an integer column is a possible id unless many values are small.
_MIN_ID_VALUE, _MAX_ID_LIKE_SHARE = 100, 0.75


@dataclass(frozen=True)
class ObjectRows:
    """An input table and the object of each row."""

    frame: pd.DataFrame
    object_indices: IntArray
    """Indices into ``object_names``; -1 where a row has no object."""
    object_names: pd.Index


def is_object_table(frame: pd.DataFrame, log_options: Mapping[str, Any]) -> bool:
    """Return whether ``frame`` has numeric columns and no activity or timestamp column."""
    non_numeric = [name for name, values in frame.items() if not is_numeric_column(values)]
    if (
        len(non_numeric) == frame.shape[1]
        or "activity_key" in log_options
        or "timestamp_key" in log_options
        or find_candidate_columns(non_numeric, "activity")
        or find_candidate_columns(non_numeric, "timestamp")
        or isinstance(frame.index, pd.DatetimeIndex)
        or any(frame[name].dtype.kind == "M" for name in non_numeric)
    ):
        return False
    id_columns = find_candidate_columns(frame.columns, "user")
    id_columns = [*id_columns, *find_candidate_columns(frame.columns, "case_id")]
    if find_candidate_columns(frame.columns, "timestamp") and any(
        not frame[name].is_unique for name in id_columns
    ):
        return False
    return not any(
        frame[name].head().astype(str).str.contains(_TIMESTAMP_PATTERN).all()
        for name in non_numeric
        if frame[name].dtype.kind != "m"
    )


def index_by_object(
    input_frame: pd.DataFrame, options: TableOptions, reference: ObjectTable | None
) -> tuple[pd.DataFrame, ObjectRows]:
    """Return ``input_frame`` indexed by object, without total rows, and the row mapping."""
    frame = input_frame.rename(columns=str)
    name_column = _find_name_column(frame, options.object_key, reference)
    if name_column is not None:
        frame = frame.set_index(name_column)
    if isinstance(frame.index, pd.MultiIndex):
        frame = frame.set_axis([" / ".join(map(str, levels)) for levels in frame.index])
    is_dropped = frame.index.isna()
    is_dropped |= frame.index.isin(find_placeholders(frame.index, options.placeholders))
    is_dropped[-1] |= len(frame) > 1 and str(frame.index[-1]).strip().lower() in _TOTAL_ROW_LABELS
    if is_dropped.all():
        raise CaseNotionError("No row of the table names an object. Check object_key.")
    if dropped_count := int(is_dropped.sum()):
        warn(f"Leaving out {format_count(dropped_count, 'row')} of totals or without an object.")
    frame = frame[~is_dropped]
    object_indices = np.where(is_dropped, -1, np.cumsum(~is_dropped) - 1)
    if frame.index.has_duplicates:
        duplicates = frame.index[frame.index.duplicated()].unique()
        raise CaseNotionError(
            f"A table must have one row per object, and {format_items(duplicates, 3)} has several. "
            "If this is an event log, name its columns with activity_key and timestamp_key."
        )
    if (pseudonym_key := options.pseudonym_key) is not None:
        frame = frame.set_axis(frame.index.map(lambda name: compute_pseudonym(name, pseudonym_key)))
        pseudonyms = np.array([*frame.index, None], dtype=object)[object_indices]
        input_frame = _pseudonymize_attributes(input_frame, name_column, options)
        if name_column is None:
            input_frame = input_frame.set_axis(pd.Index(pseudonyms, name=input_frame.index.name))
        else:
            input_frame.isetitem(list(map(str, input_frame.columns)).index(name_column), pseudonyms)
    return frame, ObjectRows(input_frame, object_indices, frame.index)


def _pseudonymize_attributes(
    frame: pd.DataFrame, name_column: str | None, options: TableOptions
) -> pd.DataFrame:
    """Return a copy of ``frame`` with pseudonyms in the text and id columns beside the names."""
    pseudonymizer = Pseudonymizer(
        frame,
        str(options.pseudonym_key),
        people=[name for name in frame if str(name) == name_column],
        unchanged=[
            name
            for name, values in frame.items()
            if is_numeric_column(values) and not is_id_column(values, is_pseudonymized=True)
        ],
        readable_keys=to_list(options.readable_keys),
    )
    return pseudonymizer.pseudonymize_frame(frame)


def is_id_column(values: pd.Series, is_pseudonymized: bool) -> bool:
    """Return whether the numeric ``values`` are ids or codes instead of quantities."""
    if has_identifier_name(values) or has_code_name(values.name):
        return True
    return bool(
        is_pseudonymized
        and may_contain_identifiers(values)
        and values.ge(_MIN_ID_VALUE).sum() > _MAX_ID_LIKE_SHARE * values.count()
    )


def _find_name_column(
    frame: pd.DataFrame, object_key: str | None, reference: ObjectTable | None
) -> str | None:
    """Return the column of ``frame`` that names the objects, or None if the index does."""
    is_column_key = object_key != frame.index.name and (reference is None or object_key in frame)
    if object_key is not None and is_column_key:
        return resolve_object_column(frame, object_key, "object_key")
    if frame.index.name is not None or frame.index.dtype.kind != "i":
        return None
    attribute_columns = reference.attributes["source"] if reference else []
    candidates = frame.drop(columns=attribute_columns, errors="ignore")
    return next(
        (name for name, values in candidates.items() if _is_name_column(name, values)), None
    )


def _is_name_column(name: str, values: pd.Series) -> bool:
    if values.dtype.kind in "fbmM" or not values.count():
        return False
    if find_candidate_columns([name], "user") or _ID_NAME_PATTERN.search(name):
        return True
    is_id_like = not is_numeric_column(values) or has_identifier_name(values)
    return is_id_like and encode_labels(values)[1].size == values.count()
