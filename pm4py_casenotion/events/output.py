"""Lay out the columns and rows of a result log as pm4py and Disco require."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.columns import (
    ACTIVITY,
    CASE,
    CASE_PREFIX,
    ORIGINAL_TIMESTAMP,
    TIMESTAMP,
    make_unique_name,
)
from pm4py_casenotion.core.label_encoding import (
    TEXT_DTYPE,
    EncodedColumn,
    factorize_values,
    mark_members,
    take_rows,
)
from pm4py_casenotion.core.sorting import argsort_events, gather_codes, mark_run_starts
from pm4py_casenotion.events.exclusion import argsort_recorded_rows, gather_columns, locate_anchors
from pm4py_casenotion.events.output_log import OutputLog
from pm4py_casenotion.events.table import NO_ACTIVITY, NO_CASE, VISIT_TIMEOUT_MICROS, Events

ORIGINAL_CASE = "casenotion:original_case"
ORIGINAL_ACTIVITY = "casenotion:original_activity"
# The values of result columns in the rows of crawlers.
_UNANCHORED_VALUES = {"casenotion:confidence": 1.0}


def build_log_with_cases(
    events: Events, starts: BoolArray, columns: Mapping[str, Any]
) -> OutputLog:
    """Return the log with a new case at each event where ``starts`` is true.

    :param columns: additional columns, in event order.
    """
    case_ids = EncodedColumn(build_case_ids(events, starts), np.cumsum(starts, dtype=np.int32) - 1)
    return _build_output_log(events, starts, case_ids, columns, keep_cases=False)


def build_log_with_columns(events: Events, columns: Mapping[str, Any]) -> OutputLog:
    """Return the log with additional ``columns``, which are in event order.

    Existing cases are preserved. A log without cases gets one case per stream.
    """
    if events.keys.case_id in (None, events.keys.stream):
        case_codes, case_labels = events.stream, events.streams
    else:
        case_codes, case_labels = events.encode_column(str(events.keys.case_id), NO_CASE)
        order = argsort_events(case_codes, events.timestamps.asi8, ties=events.tie_rank)
        events, case_codes = events.select(order), np.sort(case_codes)
        columns = {name: _reorder_column(values, order) for name, values in columns.items()}
    case_ids = EncodedColumn(case_labels, case_codes)
    starts = mark_run_starts(case_codes)
    return _build_output_log(events, starts, case_ids, columns, keep_cases=True)


def build_case_ids(events: Events, starts: BoolArray) -> pd.Series:
    """Return an id such as ``u7#20240304T090000`` for each event where ``starts`` is true.

    An id is the stream and the UTC start time, which keeps the ids of separate exports distinct.
    The ``#`` stops ``pm4py.format_dataframe`` from parsing it as a date. A trace that
    is not cut keeps its id.
    """
    start_indices = np.flatnonzero(starts)
    stream = events.stream[start_indices]
    epoch_seconds = events.earliest_start[start_indices] // 1_000_000
    epoch_days, seconds = np.divmod(epoch_seconds, 86_400)
    day_codes, days = pd.factorize(epoch_days)
    dates = [f"#{date}T".replace("-", "") for date in days.astype("datetime64[D]").astype(str)]
    hhmmss = seconds // 3600 * 10_000 + seconds // 60 % 60 * 100 + seconds % 60
    # Cases of one stream that start in the same second get the suffixes _2, _3 and so on.
    case_indices = np.arange(len(stream))
    is_first_in_second = mark_run_starts(stream) | mark_run_starts(epoch_seconds)
    duplicate_ranks = case_indices - np.maximum.accumulate(case_indices * is_first_in_second)
    suffixes = ["", *(f"_{rank + 2}" for rank in range(duplicate_ranks.max()))]
    string_type = pa.large_string()
    stream_ids = pa.array(pd.Series(events.streams), string_type).take(stream)
    case_ids = pc.binary_join_element_wise(
        stream_ids,
        pa.array(dates, string_type).take(day_codes),
        pc.ascii_lpad(pa.array(hhmmss).cast(string_type), 6, "0"),
        pa.array(suffixes, string_type).take(duplicate_ranks),
        pa.scalar("", string_type),
    )
    if events.keys.stream is not None and events.keys.stream == events.keys.case_id:
        is_uncut = (np.bincount(stream)[stream] == 1) & ~events.unowned[start_indices]
        case_ids = pc.if_else(is_uncut, stream_ids, case_ids)
    return case_ids.to_pandas()


def _reorder_column(values: Any, order: IntArray) -> Any:
    if isinstance(values, EncodedColumn):
        return EncodedColumn(values.labels, gather_codes(values.codes, order))
    return take_rows(pd.Series(values), order)


def _build_output_log(
    events: Events,
    starts: BoolArray,
    case_ids: EncodedColumn,
    columns: Mapping[str, Any],
    keep_cases: bool,
) -> OutputLog:
    if events.recorded is not None:
        events, case_ids, columns = _restore_excluded_rows(events, case_ids, columns, keep_cases)
        starts = mark_run_starts(case_ids.codes)
    keys = events.keys
    keeps_activity = keys.activity == ACTIVITY and not keys.is_activity_derived
    standard_columns = {
        CASE: case_ids,
        ACTIVITY: EncodedColumn(events.activities, events.activity),
        TIMESTAMP: events.timestamps.array,
    }
    # The new name of an input column that has a standard name but other content.
    backup_names = {
        CASE: None if keep_cases and keys.case_id == CASE else ORIGINAL_CASE,
        ACTIVITY: None if keeps_activity else ORIGINAL_ACTIVITY,
        TIMESTAMP: None if keys.timestamp == TIMESTAMP else ORIGINAL_TIMESTAMP,
    }
    replaced_columns = {
        name: values
        for name, values in standard_columns.items()
        if name in events.source and backup_names[name] is None
    }
    streams_are_cases = keep_cases and keys.case_id in (None, keys.stream)
    reusable_columns = _find_reusable_columns(events, standard_columns, streams_are_cases)
    added_columns = {
        name: values
        for name, values in {**standard_columns, **columns}.items()
        if name not in replaced_columns
    }
    return OutputLog(
        events.source,
        events.order,
        _rename_source_columns(events, starts, backup_names),
        reusable_columns | replaced_columns,
        added_columns,
    )


def _restore_excluded_rows(
    events: Events, case_ids: EncodedColumn, columns: Mapping[str, Any], keep_cases: bool
) -> tuple[Events, EncodedColumn, Mapping[str, Any]]:
    """Return ``events``, ``case_ids`` and ``columns`` extended to all rows of the log."""
    recorded = events.recorded
    if (
        recorded is None
        or len(events) != (recorded.anchors == np.arange(len(recorded.anchors))).sum()
    ):
        return events, case_ids, columns  # A selection of events stays a selection.
    indices = locate_anchors(events, recorded)
    case_codes, case_labels = case_ids.codes[indices], pd.Index(case_ids.labels)
    if (is_unanchored := indices < 0).any():
        unanchored = recorded.events.select(is_unanchored)
        codes: IntArray
        if not keep_cases:
            starts = unanchored.first | (unanchored.gap > VISIT_TIMEOUT_MICROS / 1e6)
            codes, labels = np.cumsum(starts) - 1, pd.Index(build_case_ids(unanchored, starts))
            labels = labels.where(~mark_members(labels, case_labels), labels + "_automated")
        elif unanchored.keys.case_id is None:
            codes, labels = unanchored.stream, unanchored.streams
        else:
            codes, labels = unanchored.encode_column(unanchored.keys.case_id, NO_CASE)
        label_codes, merged_labels = factorize_values(pd.Series(case_labels.append(labels)))
        case_codes[is_unanchored] = label_codes[len(case_labels) + codes]
        case_labels = merged_labels
    order = argsort_recorded_rows(recorded, case_codes)
    columns = gather_columns(columns, indices[order], _UNANCHORED_VALUES)
    return recorded.events.select(order), EncodedColumn(case_labels, case_codes[order]), columns


def _rename_source_columns(
    events: Events, starts: BoolArray, backup_names: Mapping[str, str | None]
) -> list[Any]:
    """Return the output name of each input column.

    A ``case:`` column that varies within a case loses its prefix.
    """
    names = list(events.source.columns)
    for index, name in enumerate(names):
        if name in backup_names:
            if backup_names[name]:
                names[index] = make_unique_name(backup_names[name], names)
        elif str(name).startswith(CASE_PREFIX) and _varies_within_cases(events, name, starts):
            names[index] = make_unique_name(name.removeprefix(CASE_PREFIX), [*names, *backup_names])
    return names


def _find_reusable_columns(
    events: Events, standard_columns: Mapping[str, Any], streams_are_cases: bool
) -> dict[Any, Any]:
    """Return the input columns that ``events`` already holds in order, to avoid gathering them."""
    keys, dtypes = events.keys, events.source.dtypes.to_dict()
    columns = {}
    if dtypes.get(keys.timestamp) == events.timestamps.dtype:
        columns[keys.timestamp] = standard_columns[TIMESTAMP]
    is_activity_unchanged = not keys.is_activity_derived and NO_ACTIVITY not in events.activities
    if dtypes.get(keys.activity) == TEXT_DTYPE and is_activity_unchanged:
        columns[keys.activity] = standard_columns[ACTIVITY]
    if keys.stream and dtypes.get(keys.stream) == TEXT_DTYPE and not events.unowned.any():
        stream_ids = EncodedColumn(events.streams, events.stream)
        columns[keys.stream] = standard_columns[CASE] if streams_are_cases else stream_ids
    return columns


def _varies_within_cases(events: Events, name: Any, starts: BoolArray) -> bool:
    return bool((mark_run_starts(events.encode_column(name)[0]) & ~starts).any())
