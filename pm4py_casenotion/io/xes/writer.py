"""Write a DataFrame as XES with vectorized string operations, in the layout of a Disco export."""

from collections.abc import Mapping
from functools import partial
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.columns import (
    ACTIVITY,
    CASE,
    RESOURCE,
    START_TIMESTAMP,
    TIMESTAMP,
    find_candidate_columns,
    find_column,
    make_unique_name,
    require_column,
)
from pm4py_casenotion.core.errors import warn
from pm4py_casenotion.core.formatting import format_count
from pm4py_casenotion.io.text_conversion import (
    TEXT,
    concatenate_strings,
    contains_any,
    format_column,
    format_with_original_offsets,
    get_data_buffer,
    iter_row_slices,
    map_distinct,
    map_present_values,
    serialize_column,
)
from pm4py_casenotion.io.type_inference import to_series
from pm4py_casenotion.io.xes.aliases import replace_duplicates_with_aliases
from pm4py_casenotion.io.xes.attributes import BYTES_TO_ESCAPE, escape_xml, format_attribute
from pm4py_casenotion.io.xes.header import LIFECYCLE, Columns, Header
from pm4py_casenotion.io.xes.traces import group_rows_by_case, split_traces
from pm4py_casenotion.timestamps.split_columns import parse_time_columns
from pm4py_casenotion.timestamps.utc_offsets import attach_offsets, get_offsets, propagate_offsets

_LOG_START = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    '<log xes.version="1849.2016" xes.features="nested-attributes">\n'
)
# The standard extensions define these as strings, and OpenXES ignores any other type.
_STRING_KEYS = (RESOURCE, "org:role", "org:group", "concept:instance", LIFECYCLE)
_USER_SAMPLE_ROW_COUNT = 100


def write_xes(
    frame: pd.DataFrame,
    file: IO[bytes],
    case_id_key: str | None = None,
    activity_key: str | None = None,
    timestamp_key: str | None = None,
    user_key: str | None = None,
) -> None:
    """Write ``frame`` to ``file``, with traces in order of first appearance and rows in order.

    ``write_log`` documents the column options.
    """
    header = Header.from_frame(frame)
    # A log that came from XES keeps its attributes, and any other gets those of a Disco export.
    is_from_xes = bool(len(header.root))
    frame = _add_standard_columns(frame, case_id_key, activity_key, timestamp_key)
    if RESOURCE not in frame and (user_key or not is_from_xes):
        user_column = find_column(frame, "user", user_key) if user_key else _find_user_column(frame)
        if user_column is not None:
            frame[RESOURCE] = frame[user_column]
    frame = replace_duplicates_with_aliases(frame, header)
    for key in frame.columns.intersection(_STRING_KEYS):
        frame[key] = _convert_to_strings(frame[key])
    if not is_from_xes and LIFECYCLE not in frame:
        frame = _add_lifecycle(frame)
    xes_types: dict[str | None, str] = {}
    if TIMESTAMP in frame and (times := format_with_original_offsets(frame[TIMESTAMP])) is not None:
        frame[TIMESTAMP], xes_types[TIMESTAMP] = times, "date"
    order, trace_starts = group_rows_by_case(frame[CASE])
    frame = frame if order is None else frame.take(order)
    event_columns, trace_columns = split_traces(frame, trace_starts)
    header.remove_stale_declarations(event_columns, trace_columns)
    header.add_standard_declarations(event_columns, trace_columns)
    xes_types = dict.fromkeys(header.get_id_keys(), "id") | xes_types

    file.write((_LOG_START + header.format_xml()).encode())
    for rows in iter_row_slices(frame):
        trace_prefixes = _format_trace_prefixes(trace_columns, trace_starts, rows, xes_types)
        attribute_parts = _format_columns(event_columns, rows, 3, xes_types)
        events = _join_parts(trace_prefixes, "\t\t<event>\n", *attribute_parts, "\t\t</event>\n")
        file.write(get_data_buffer(events))
    file.write(b"\t</trace>\n</log>\n" if len(frame) else b"</log>\n")


def _add_standard_columns(
    frame: pd.DataFrame,
    case_id_key: str | None,
    activity_key: str | None,
    timestamp_key: str | None,
) -> pd.DataFrame:
    """Return the columns to write, with the standard case id, activity and timestamp keys."""
    columns = {
        name: column.reset_index(drop=True)
        for name, column in frame.items()
        if not str(name).startswith("@@")  # pm4py's internal columns
    }
    case_column, case_ids = _resolve_case_ids(columns, case_id_key, len(frame))
    activity_column = require_column(columns, "activity", activity_key)
    standard_columns = {
        CASE: (case_column, _convert_to_strings(case_ids)),
        ACTIVITY: (activity_column, _convert_to_strings(columns[activity_column])),
    }
    if timestamp_column := find_column(columns, "timestamp", timestamp_key):
        times = parse_time_columns(frame, timestamp_column)
        times = attach_offsets(times.reset_index(drop=True), get_offsets(times))
        standard_columns[TIMESTAMP] = (timestamp_column, times)
    for name, (source_name, values) in standard_columns.items():
        if name in columns and source_name != name:
            columns[make_unique_name(f"original:{name}", columns)] = columns[name]
        columns[name] = values
    frame = pd.DataFrame(columns, copy=False)
    return propagate_offsets(frame, times) if timestamp_column else frame


def _find_user_column(frame: pd.DataFrame) -> str | None:
    """Return the column that prefixes the case ids, as in ``u7#20240304T090000``, else by name."""
    sample = frame.iloc[:: len(frame) // _USER_SAMPLE_ROW_COUNT + 1]
    users = sample[CASE].astype("str").str.extract(r"^(.*)#\d{8}T\d{6}(?:_\d+)?$", expand=False)
    candidates = find_candidate_columns(frame.columns, "user")
    for name in [*candidates, *frame.columns] if users.notna().any() else ():
        if (to_series(format_column(sample[name])).to_numpy() == users.to_numpy()).mean() > 0.5:
            return name
    return candidates[0] if len(candidates) == 1 else None


def _has_intervals(frame: pd.DataFrame) -> bool:
    """Return whether an event has a duration. pm4py adds start times that equal the end times."""
    if TIMESTAMP in frame and isinstance(frame.dtypes.get(START_TIMESTAMP), pd.DatetimeTZDtype):
        return bool((frame[START_TIMESTAMP] < frame[TIMESTAMP]).any())
    return False


def _add_lifecycle(frame: pd.DataFrame) -> pd.DataFrame:
    """Mark each row as ``complete``, and precede one with a start time by a ``start`` event."""
    codes = np.ones(len(frame), np.int8)
    if _has_intervals(frame):
        ends = frame[TIMESTAMP]
        starts = frame[START_TIMESTAMP].astype(ends.dtype)
        # Rows 2i and 2i + 1 are the start and completion of row i, which orders tied times.
        rows = np.arange(2 * len(frame)) // 2
        codes = np.tile(np.int8([0, 1]), len(frame))
        times = starts.take(rows).where(codes == 0, ends.take(rows).array)
        order = np.lexsort([pd.DatetimeIndex(times).asi8, pd.factorize(frame[CASE])[0][rows]])
        order = order[(codes[order] == 1) | times.notna().to_numpy()[order]]
        frame, codes = frame.take(rows[order]), codes[order]
        frame[TIMESTAMP] = times.array.take(order)
    frame[LIFECYCLE] = pd.Categorical.from_codes(codes, ["start", "complete"])
    return frame


def _resolve_case_ids(
    columns: Columns, case_id_key: str | None, row_count: int
) -> tuple[str | None, pd.Series]:
    """Return the name and values of the case id column, else a user column, else one constant."""
    name = find_column(columns, "case_id", case_id_key)
    if name is None:
        name = next(iter(find_candidate_columns(columns, "user")), None)
        subject = f"each {name!r} is" if name else "all events are"
        warn(
            f"The log has no case id, so {subject} written as one trace. Call segment first, or "
            "pass case_id_key."
        )
    case_ids = columns[name] if name else pd.Series("trace_1", index=range(row_count))
    if null_count := int(case_ids.isna().sum()):
        warn(
            f"The column {name!r} is empty in {format_count(null_count, 'event')}. They are "
            "written to one trace without a name."
        )
    return name, case_ids


def _convert_to_strings(column: pd.Series) -> pd.Series:
    is_string = pd.api.types.infer_dtype(column) == "string"
    return column if is_string else to_series(format_column(column))


def _format_trace_prefixes(
    trace_columns: Columns, trace_starts: IntArray, rows: slice, xes_types: Mapping[str | None, str]
) -> pa.Array:
    """Return, for each of ``rows``, the XML that closes a trace and opens the next, or ""."""
    traces = slice(*np.searchsorted(trace_starts, [rows.start, rows.stop]))
    prefixes = pa.nulls(rows.stop - rows.start, TEXT)
    if len(starts := trace_starts[traces]):
        end_tags = pa.array(["\t</trace>\n" if start else "" for start in starts], TEXT)
        attribute_parts = _format_columns(trace_columns, traces, 2, xes_types)
        is_start = np.zeros(len(prefixes), bool)
        is_start[starts - rows.start] = True
        prefixes = pc.replace_with_mask(
            prefixes,
            pa.array(is_start),
            concatenate_strings(end_tags, "\t<trace>\n", *attribute_parts),
        )
    return prefixes.fill_null("")


def _format_columns(
    columns: Columns, rows: slice, depth: int, xes_types: Mapping[str | None, str]
) -> list[pa.Array | str]:
    """Return parts whose element-wise concatenation is the attribute lines of ``rows``."""
    parts: list[pa.Array | str] = []
    for key, column in columns.items():
        serialized = serialize_column(column.iloc[rows])
        if serialized is None:
            lines = map_present_values(
                column.iloc[rows], partial(format_attribute, key, depth=depth)
            )
            parts.append(lines.fill_null(""))
            continue
        xes_type, strings = serialized
        if xes_type == "string":
            xes_type = xes_types.get(key, xes_type)
            if contains_any(strings, BYTES_TO_ESCAPE):
                strings = map_distinct(strings, escape_xml)
        line_start = "\t" * depth + f'<{xes_type} key="{escape_xml(str(key))}" value="'
        line_parts = [line_start, strings, '"/>\n']
        parts += (
            [concatenate_strings(*line_parts).fill_null("")] if strings.null_count else line_parts
        )
    return parts


def _join_parts(*parts: pa.Array | str) -> pa.Array:
    """Concatenate ``parts`` element-wise, merging adjacent constants first to save work per row."""
    merged_parts: list[pa.Array | str] = []
    for part in parts:
        if merged_parts and isinstance(part, str) and isinstance(merged_parts[-1], str):
            merged_parts[-1] += part
        else:
            merged_parts.append(part)
    return concatenate_strings(*merged_parts)
