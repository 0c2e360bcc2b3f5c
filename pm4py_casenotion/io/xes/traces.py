"""Convert between nested traces and a flat table, for both XES files and EventLogs."""

import contextlib
import datetime as dt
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
    RESOURCE,
    TIMESTAMP,
    make_unique_name,
)
from pm4py_casenotion.core.errors import warn
from pm4py_casenotion.core.formatting import format_count, format_items
from pm4py_casenotion.core.sorting import argsort_events, is_sorted, mark_run_starts
from pm4py_casenotion.io.text_conversion import format_column, is_missing
from pm4py_casenotion.io.type_inference import to_series
from pm4py_casenotion.io.xes.attributes import is_nested
from pm4py_casenotion.io.xes.header import Header
from pm4py_casenotion.timestamps.utc_offsets import (
    attach_offsets,
    extract_datetime_offsets,
    propagate_offsets,
)

_TRACE_ID_KEY = "concept:name"
_NESTED_SUFFIX = ":nested"
_MAX_EXACT_FLOAT_INTEGER = 2**53


def build_typed_series(values: list[Any]) -> pd.Series:
    """Return Python ``values`` as a column of the narrowest lossless dtype."""
    types = set(map(type, values)) - {type(None)}
    if len(types) > 1:  # NaN and NaT denote missing values in columns of any type
        values = [None if is_missing(value) else value for value in values]
        types = set(map(type, values)) - {type(None)}
    with contextlib.suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
        if types == {int, float} and all(
            abs(value) <= _MAX_EXACT_FLOAT_INTEGER for value in values if type(value) is int
        ):
            return to_series(pa.array(values, pa.float64()))
        if types == {str}:
            return to_series(pa.array(values, pa.large_string()))
        if len(types) == 1 and issubclass(next(iter(types)), int | float | np.number | np.bool_):
            return to_series(pa.array(values))
        if types and types <= {dt.datetime, pd.Timestamp}:
            timezones = {value.tzinfo for value in values if value is not None}
            is_mixed = len(timezones) > 1
            if not is_mixed or None not in timezones:
                times = pd.Series(pd.to_datetime(values, utc=is_mixed, cache=False))
                return attach_offsets(times, extract_datetime_offsets(values) if is_mixed else None)
    return pd.Series(np.fromiter(values, object, len(values)), dtype=object)


def join_traces(
    event_columns: dict[str, pd.Series],
    trace_columns: dict[str, pd.Series],
    trace_indices: IntArray,
    trace_count: int,
    header: Header,
) -> pd.DataFrame:
    """Return one row per event, with ``trace_columns`` repeated as ``case:`` columns.

    :param trace_indices: the trace of each event, or -1 for an event outside all traces.
    """
    header.mark_default_globals(event_columns, trace_columns)
    event_columns = _flatten_columns(event_columns, (ACTIVITY, TIMESTAMP, RESOURCE, CASE))
    trace_columns = _flatten_columns(trace_columns, (_TRACE_ID_KEY,))
    has_events = np.bincount(trace_indices[trace_indices >= 0], minlength=trace_count) > 0
    if len(trace_indices) and not has_events.all():
        empty_traces = format_count(int((~has_events).sum()), "trace")
        warn(f"Dropped {empty_traces} without events, because a table has one row per event.")

    columns = dict(event_columns)
    if has_events.any():
        trace_ids = trace_columns.get(_TRACE_ID_KEY)
        if trace_ids is None and CASE in event_columns:
            trace_ids = _take_first_per_trace(event_columns[CASE], trace_indices, trace_count)
        trace_columns[_TRACE_ID_KEY] = _make_unique_ids(trace_ids, has_events)
        for key, trace_values in trace_columns.items():
            name, values = f"{CASE_PREFIX}{key}", _broadcast_to_events(trace_values, trace_indices)
            if name in event_columns and not _is_redundant(event_columns[name], values):
                columns[make_unique_name(f"event:{name}", columns)] = event_columns[name]
            columns[name] = values
    frame = pd.DataFrame(columns, index=pd.RangeIndex(len(trace_indices)), copy=False)
    for name in (CASE, ACTIVITY):
        if name in frame and pd.api.types.infer_dtype(frame[name]) != "string":
            frame[name] = to_series(format_column(frame[name]))
    frame.attrs["xes"] = header.to_attrs_value()
    if TIMESTAMP in event_columns:
        return propagate_offsets(frame, event_columns[TIMESTAMP])
    return frame


def split_traces(
    frame: pd.DataFrame, trace_starts: IntArray
) -> tuple[dict[str, pd.Series], dict[str, pd.Series]]:
    """Return the event columns and trace columns of ``frame``, by XES key.

    A ``case:`` column that varies within a trace remains an event column with its full name.

    :param trace_starts: the index of the first row of each trace.
    """
    first_rows = np.repeat(trace_starts, np.diff(trace_starts, append=len(frame)))
    event_columns, trace_columns = {}, {}
    for name, column in frame.items():
        if name == CASE or (str(name).startswith(CASE_PREFIX) and _is_constant(column, first_rows)):
            trace_columns[str(name).removeprefix(CASE_PREFIX)] = column.iloc[trace_starts]
        else:
            event_columns[name] = column
    return event_columns, trace_columns


def group_rows_by_case(case_ids: pd.Series) -> tuple[IntArray | None, IntArray]:
    """Return the row order that makes ``case_ids`` contiguous, and each case's start in it.

    The order is None if the cases are already contiguous.
    """
    values, is_run_start = case_ids.array, np.ones(len(case_ids), bool)
    if len(values) > 1 and not case_ids.hasnans:
        is_run_start[1:] = values[1:] != values[:-1]
    # Only the first id of each run is hashed, which matters with millions of cases.
    run_starts = np.flatnonzero(is_run_start)
    run_codes = pd.factorize(case_ids.iloc[run_starts], use_na_sentinel=False)[0]
    if is_sorted(run_codes):
        return None, run_starts[mark_run_starts(run_codes)]
    codes = np.repeat(run_codes, np.diff(run_starts, append=len(case_ids)))
    order = argsort_events(codes)
    return order, np.flatnonzero(mark_run_starts(codes[order]))


def _flatten_columns(columns: dict[str, pd.Series], keys: tuple[str, ...]) -> dict[str, pd.Series]:
    """Return ``columns`` with scalars under ``keys``, and their nested values in new columns."""
    columns = dict(columns)
    for key in keys:
        column = columns.get(key)
        if column is None or column.dtype != object or pd.api.types.infer_dtype(column) == "string":
            continue
        values = column.tolist()
        if any(map(is_nested, values)):
            nested_values = [value if is_nested(value) else None for value in values]
            scalars = [value["value"] if is_nested(value) else value for value in values]
            nested_name = make_unique_name(key + _NESTED_SUFFIX, columns)
            columns[nested_name] = build_typed_series(nested_values)
            columns[key] = build_typed_series(scalars)
    return columns


def _take_first_per_trace(
    event_values: pd.Series, trace_indices: IntArray, trace_count: int
) -> pd.Series:
    first_rows = np.searchsorted(np.maximum.accumulate(trace_indices), np.arange(trace_count))
    return event_values.iloc[np.minimum(first_rows, len(event_values) - 1)].reset_index(drop=True)


def _broadcast_to_events(trace_values: pd.Series, trace_indices: IntArray) -> pd.Series:
    has_orphan_events = bool(trace_indices.min() < 0)
    if has_orphan_events and trace_values.dtype.kind in "ib":
        trace_values = trace_values.convert_dtypes()
    values = trace_values.array.take(trace_indices, allow_fill=has_orphan_events)
    return pd.Series(values, dtype=object if trace_values.dtype == object else None)


def _make_unique_ids(trace_ids: pd.Series | None, has_events: BoolArray) -> pd.Series:
    """Return ``trace_ids`` as strings, replacing missing and duplicate ids of non-empty traces."""
    strings = (
        pa.nulls(len(has_events), pa.large_string())
        if trace_ids is None
        else format_column(trace_ids)
    )
    has_blank_ids = strings.null_count or not pc.min(strings).as_py()
    if not has_blank_ids and len(pc.unique(strings)) == len(strings):
        return to_series(strings)
    ids = strings.to_pylist()
    used_ids, duplicate_ids = set(ids), []
    id_counts: dict[str, int] = {}
    for index in np.flatnonzero(has_events).tolist():
        if trace_id := ids[index]:
            id_counts[trace_id] = occurrence = id_counts.get(trace_id, 0) + 1
            if occurrence == 1:
                continue
            duplicate_ids.append(trace_id)
            base_name = f"{trace_id}#{occurrence}"
        else:
            base_name = f"trace_{index + 1}"
        ids[index] = make_unique_name(base_name, used_ids)
        used_ids.add(ids[index])
    if duplicate_ids:
        warn(
            f"Several traces have the same id: {format_items(dict.fromkeys(duplicate_ids), 3)}. "
            "The later ones get the suffixes #2, #3 and so on."
        )
    return to_series(pa.array(ids, pa.large_string()))


def _is_redundant(event_values: pd.Series, trace_values: pd.Series) -> bool:
    """Return whether the non-null ``event_values`` equal the broadcast ``trace_values``."""
    is_valid = event_values.notna()
    return bool(format_column(event_values[is_valid]).equals(format_column(trace_values[is_valid])))


def _is_constant(column: pd.Series, first_rows: IntArray) -> bool:
    """Return whether each value of ``column`` equals the one at its index in ``first_rows``."""
    try:
        codes = pd.factorize(column)[0]
    except TypeError, pa.ArrowException:  # nested values are unhashable
        codes = format_column(column).dictionary_encode().indices.fill_null(-1).to_numpy()
    return bool((codes == codes[first_rows]).all())
