"""Convert between pm4py's EventLog or EventStream and a DataFrame."""

import copy
from collections.abc import Mapping, Sequence
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.columns import CASE, TIMESTAMP
from pm4py_casenotion.core.garbage_collection import disable_garbage_collection
from pm4py_casenotion.io.xes.header import Header
from pm4py_casenotion.io.xes.traces import (
    build_typed_series,
    group_rows_by_case,
    join_traces,
    split_traces,
)
from pm4py_casenotion.timestamps.utc_offsets import (
    get_offsets,
    to_offset_datetimes,
    to_python_datetimes,
)

if TYPE_CHECKING:
    from pm4py.objects.log.obj import EventLog, EventStream


def convert_eventlog_to_frame(log: EventLog | EventStream) -> pd.DataFrame:
    """Return one row per event of ``log``, equal to the result of reading it from an XES file."""
    from pm4py.objects.log.obj import EventLog

    traces = list(log) if isinstance(log, EventLog) else []
    events = chain.from_iterable(traces) if isinstance(log, EventLog) else log
    with disable_garbage_collection():
        # An Event wraps a dict, and its Python-level methods are five times slower.
        records = [getattr(event, "_dict", event) for event in events]
        trace_indices = np.repeat(np.arange(len(traces)), [len(trace) for trace in traces])
        return join_traces(
            _build_columns(records),
            _build_columns([getattr(trace, "attributes", {}) for trace in traces]),
            trace_indices if traces else np.full(len(records), -1),
            len(traces),
            Header.from_eventlog(log),
        )


def convert_frame_to_eventlog(
    frame: pd.DataFrame, like: EventLog | EventStream | None = None
) -> EventLog:
    """Return ``frame`` with one trace per case, and its ``case:`` columns as trace attributes.

    :param like: a log whose attributes and properties are copied to the result. It also supplies
        the header if ``frame`` has none.
    """
    from pm4py.objects.log.obj import Event, EventLog, Trace

    order, trace_starts = group_rows_by_case(frame[CASE])
    grouped_frame = frame if order is None else frame.take(order)
    event_columns, trace_columns = split_traces(grouped_frame, trace_starts)
    if like is None or "xes" in frame.attrs:
        header = Header.from_frame(frame)
    else:
        header = Header.from_eventlog(like)
    header.remove_stale_declarations(event_columns, trace_columns)
    times = event_columns.get(TIMESTAMP)
    if times is not None and (offsets := get_offsets(times)) is not None:
        event_columns[TIMESTAMP] = to_offset_datetimes(times, offsets)
    log_arguments = header.to_eventlog_arguments()
    if like is not None:
        log_arguments["attributes"] = copy.deepcopy(like.attributes)
        log_arguments["properties"] = copy.deepcopy(like.properties)
    with disable_garbage_collection():
        events = [Event.__new__(Event) for _ in range(len(frame))]
        for event, record in zip(events, _build_records(event_columns, len(frame)), strict=True):
            event._dict = record
        trace_bounds = pairwise([*trace_starts.tolist(), len(frame)])
        trace_records = _build_records(trace_columns, len(trace_starts))
        traces = [
            Trace(events[start:end], attributes=attributes)
            for (start, end), attributes in zip(trace_bounds, trace_records, strict=True)
        ]
        return EventLog(traces, **log_arguments)


def _build_columns(records: Sequence[Mapping[str, Any]]) -> dict[str, pd.Series]:
    return {
        key: _copy_mutable_values(build_typed_series([record.get(key) for record in records]))
        for key in dict.fromkeys(chain.from_iterable(records))
    }


def _build_records(columns: Mapping[str, pd.Series], row_count: int) -> list[dict[str, Any]]:
    """Return one dict per row of ``columns``, without the missing values."""
    records: list[dict[str, Any]] = [{} for _ in range(row_count)]
    for key, column in columns.items():
        target_records = records
        if not (is_valid := column.notna().to_numpy()).all():
            target_records = [records[index] for index in np.flatnonzero(is_valid)]
            column = column[is_valid]
        for record, value in zip(target_records, _to_python_values(column), strict=True):
            record[key] = value
    return records


def _to_python_values(column: pd.Series) -> list[Any]:
    if column.dtype.kind == "M":
        return to_python_datetimes(pd.DatetimeIndex(column)).tolist()
    if isinstance(column.dtype, pd.StringDtype):
        codes, labels = pd.factorize(column)  # so that equal labels share one str object
        return labels.to_numpy(object)[codes].tolist()
    return _copy_mutable_values(column).tolist()


def _copy_mutable_values(column: pd.Series) -> pd.Series:
    """Deep-copy the lists and dicts in ``column``, so that input and output share no state."""
    if column.dtype != object:
        return column
    if not pd.api.types.infer_dtype(column).startswith(("mixed", "unknown")):
        return column
    copies = np.fromiter(map(copy.deepcopy, column.tolist()), object, len(column))
    return pd.Series(copies, index=column.index, dtype=object)
