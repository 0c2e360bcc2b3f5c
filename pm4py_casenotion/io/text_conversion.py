"""Serialization of values to the strings of XES and CSV, and operations on Arrow string arrays."""

import datetime
import decimal
import json
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.core.progress import report_progress
from pm4py_casenotion.timestamps.formatting import format_iso_8601
from pm4py_casenotion.timestamps.utc_offsets import get_offsets

TEXT = pa.large_string()
PADDING_CHARACTERS = " \t\xa0"
NORMALIZATION_MARKER_BYTES = b"\xa0\xcc"
"""In UTF-8, the no-break space and the combining accents each contain one of these bytes."""

_CHUNK_CELL_COUNT = 200_000
_MIN_CHUNK_ROW_COUNT = 5000
_HOMOGENEOUS_INFERRED_TYPES = ("string", "integer", "floating", "boolean", "empty")


def is_missing(value: object) -> bool:
    """Return whether ``value`` is None or a missing scalar. Containers are never missing."""
    return value is None or (pd.api.types.is_scalar(value) and bool(pd.isna(value)))


def serialize_value(value: Any) -> tuple[str, str]:
    """Return the XES type and the string representation of ``value``.

    >>> serialize_value(True), serialize_value(2.0), serialize_value(["a"])
    (('boolean', 'true'), ('float', '2.0'), ('string', '["a"]'))
    """
    if isinstance(value, str):
        return "string", value
    if isinstance(value, bool | np.bool_):
        return "boolean", "true" if value else "false"
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return "string", str(pd.Timedelta(value))
    if isinstance(value, int | np.integer):
        # An XES int has 64 bits, and readers reject larger values.
        return "int" if -(2**63) <= int(value) < 2**63 else "string", str(value)
    if isinstance(value, float | np.floating | decimal.Decimal):
        return "float", str(value).replace("inf", "Infinity")
    if isinstance(value, datetime.date | np.datetime64):
        timestamp = pd.Timestamp(value)
        timestamp = timestamp if timestamp.tzinfo else timestamp.tz_localize("UTC")
        fits_milliseconds = timestamp.microsecond % 1000 == 0 and timestamp.nanosecond == 0
        return "date", timestamp.isoformat(timespec="milliseconds" if fits_milliseconds else "auto")
    if isinstance(value, dict | list | tuple | np.ndarray):
        return "string", json.dumps(_to_json_value(value), ensure_ascii=False)
    return "string", str(value)


def _to_json_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _to_json_value(child) for key, child in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_to_json_value(child) for child in value]
    if is_missing(value):
        return None
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    return value if isinstance(value, int | float) else serialize_value(value)[1]


def serialize_column(column: pd.Series) -> tuple[str, pa.Array] | None:
    """Return the XES type and the strings of ``column``, or None if it cannot be vectorized."""
    if (
        column.dtype == object
        and pd.api.types.infer_dtype(column) not in _HOMOGENEOUS_INFERRED_TYPES
    ):
        return None
    try:
        if isinstance(column.array, pd.arrays.DatetimeArray):
            return "date", format_iso_8601(pd.DatetimeIndex(column))
        return _serialize_arrow_array(pa.array(column, from_pandas=True))
    except pa.ArrowException, OverflowError, UnicodeError:
        return None


def _serialize_arrow_array(values: pa.Array | pa.ChunkedArray) -> tuple[str, pa.Array] | None:
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_timestamp(values.type):
        return "date", format_iso_8601(pd.DatetimeIndex(values.to_pandas()))
    if pa.types.is_integer(values.type):
        return "int", values.cast(pa.int64()).cast(TEXT)
    if pa.types.is_floating(values.type):
        return "float", _format_floats(values)
    if pa.types.is_boolean(values.type):
        return "boolean", values.cast(TEXT)
    if values.type in (pa.string(), TEXT, pa.string_view(), pa.null()):
        return "string", values.cast(TEXT)
    return None


def format_column(column: pd.Series) -> pa.Array:
    """Return the string representation of each value in ``column``, which may have any dtype."""
    if (serialized := serialize_column(column)) is not None:
        return serialized[1]
    return map_present_values(
        column, lambda value: serialize_value(value)[1].encode(errors="replace")
    )


def map_present_values(column: pd.Series, format_value: Callable[[Any], str | bytes]) -> pa.Array:
    """Apply ``format_value`` to each value in ``column``. Missing values become null."""
    strings = [None if is_missing(value) else format_value(value) for value in column.tolist()]
    return pa.array(strings, TEXT)


def _format_floats(values: pa.Array) -> pa.Array:
    """Format ``values`` with ".0" after integers, "Infinity" for inf, and null for NaN."""
    strings = pc.if_else(pc.is_nan(values), None, values).cast(TEXT)
    is_integer = pc.ascii_is_decimal(pc.ascii_ltrim(strings, "-"))
    if pc.any(is_integer).as_py():
        replacements = concatenate_strings(strings.filter(is_integer), ".0")
        strings = pc.replace_with_mask(strings, is_integer, replacements)
    if contains_any(strings, b"i"):
        strings = pc.replace_substring(strings, "inf", "Infinity")
    return strings


def format_with_original_offsets(times: pd.Series) -> pd.Series | None:
    """Format ``times`` with their original UTC offsets, or return None if none are stored."""
    if (offsets := get_offsets(times)) is None:
        return None
    instants = pd.DatetimeIndex(times)
    string_chunks = []
    for start in range(0, len(times), _CHUNK_CELL_COUNT):
        row_slice = slice(start, start + _CHUNK_CELL_COUNT)
        string_chunks.append(format_iso_8601(instants[row_slice], offsets[row_slice]))
    return pa.chunked_array(string_chunks, TEXT).to_pandas().set_axis(times.index)


def concatenate_strings(*parts: pa.Array | str, between: str = "") -> pa.Array:
    """Join ``parts`` element-wise with the separator ``between``. A null part gives a null row."""
    operands = [pa.scalar(part, TEXT) if isinstance(part, str) else part for part in parts]
    return pc.binary_join_element_wise(*operands, pa.scalar(between, TEXT))


def get_data_buffer(strings: pa.Array) -> pa.Buffer:
    """Return the concatenated bytes of ``strings``, without copying."""
    _, offset_buffer, data = strings.buffers()
    if not len(strings) or data is None:
        return pa.py_buffer(b"")
    offsets = np.frombuffer(offset_buffer, np.int64)
    return data[int(offsets[strings.offset]) : int(offsets[strings.offset + len(strings)])]


def contains_any(strings: pa.Array | pa.ChunkedArray, byte_values: bytes) -> bool:
    """Return whether the data buffers of ``strings`` contain any of ``byte_values``.

    Scanning a buffer is much faster than searching each value.
    """
    buffers = (
        get_data_buffer(chunk).to_pybytes() for chunk in getattr(strings, "chunks", [strings])
    )
    return any(byte in buffer for buffer in buffers for byte in byte_values)


def may_be_padded(strings: pa.Array | pa.ChunkedArray) -> bool:
    """Return False only if no value starts or ends with padding. Much faster than trimming."""
    padding = PADDING_CHARACTERS.encode()
    return may_start_with(strings, padding) or _has_boundary_byte(strings, padding, at_end=True)


def may_start_with(strings: pa.Array | pa.ChunkedArray, byte_values: bytes) -> bool:
    """Return False only if no value starts with one of ``byte_values``."""
    return _has_boundary_byte(strings, byte_values, at_end=False)


def _has_boundary_byte(
    strings: pa.Array | pa.ChunkedArray, byte_values: bytes, at_end: bool
) -> bool:
    for chunk in getattr(strings, "chunks", [strings]):
        if len(data := np.frombuffer(get_data_buffer(chunk), np.uint8)):
            offsets = np.frombuffer(chunk.buffers()[1], np.int64)[chunk.offset :][: len(chunk) + 1]
            indices = offsets[1:] - (offsets[0] + 1) if at_end else offsets[:-1] - offsets[0]
            boundary_bytes = data.take(indices, mode="clip").tobytes()
            if any(byte in boundary_bytes for byte in byte_values):
                return True
    return False


def map_distinct(strings: pa.Array | pa.ChunkedArray, transform: Callable[[str], str]) -> pa.Array:
    """Map ``strings`` through ``transform``, which is called once per distinct value."""
    distinct_strings = pc.unique(strings).drop_null()
    results = pa.array(map(transform, distinct_strings.to_pylist()), TEXT)
    return results.take(pc.index_in(strings, distinct_strings))


def normalize_unicode(strings: pa.Array | pa.ChunkedArray) -> pa.Array | None:
    """Replace no-break spaces and compose accents. Return None if ``strings`` have neither."""
    if (
        not contains_any(strings, NORMALIZATION_MARKER_BYTES)
        or not pc.any(pc.match_substring_regex(strings, "[\xa0\u0300-\u033f]")).as_py()
    ):
        return None
    return map_distinct(
        strings, lambda text: unicodedata.normalize("NFC", text.replace("\xa0", " "))
    )


def iter_row_slices(frame: pd.DataFrame) -> Iterator[slice]:
    """Yield row slices of ``frame`` with a bounded cell count, and report progress after each."""
    row_count = max(_CHUNK_CELL_COUNT // max(frame.shape[1], 1), _MIN_CHUNK_ROW_COUNT)
    for start in range(0, len(frame), row_count):
        stop = min(start + row_count, len(frame))
        yield slice(start, stop)
        report_progress("Writing", stop / len(frame))
