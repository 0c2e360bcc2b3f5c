"""Accumulate the values of one XES attribute key, and build a typed column from them."""

import contextlib
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.io.type_inference import to_series
from pm4py_casenotion.io.xes.attributes import parse_scalar
from pm4py_casenotion.io.xes.traces import build_typed_series
from pm4py_casenotion.timestamps.parsing import parse_times

NESTED_TYPE = "nested"
_ARROW_TYPES = {"int": pa.int64(), "float": pa.float64(), "boolean": pa.bool_()}


class ColumnBuilder:
    """Chunks of row indices and values, by XES type.

    :param first_tag_index: the index in the file of the key's first tag, which orders columns.
    """

    def __init__(self, first_tag_index: int) -> None:
        self.first_tag_index = first_tag_index
        self._row_chunks: dict[str, list[IntArray | range]] = defaultdict(list)
        self._value_chunks: dict[str, list[Any]] = defaultdict(list)

    @property
    def xes_types(self) -> set[str]:
        """The types of the values added so far."""
        return set(self._row_chunks)

    def add_chunk(self, xes_type: str, row_indices: IntArray, values: Any) -> None:
        """Add ``values``: an Arrow array of strings, or a list of objects for ``NESTED_TYPE``."""
        # Most keys occur in every row, and the allocator would not release many small arrays.
        if (np.diff(row_indices) == 1).all():
            self._row_chunks[xes_type].append(range(row_indices[0], row_indices[-1] + 1))
        else:
            self._row_chunks[xes_type].append(row_indices.astype(np.uint32))
        self._value_chunks[xes_type].append(values)

    def build_series(self, name: str, row_count: int, timezone: str | None) -> pd.Series:
        """Return the column in the narrowest lossless dtype, and release the chunks.

        :param name: the column name, for warnings.
        :param timezone: the time zone of dates without an offset.
        """
        entries = {xes_type: self._merge_chunks(xes_type) for xes_type in self._row_chunks}
        entries = {xes_type: entry for xes_type, entry in entries.items() if len(entry[0])}
        if not entries:
            return pd.Series(np.full(row_count, np.nan))
        if np.bincount(np.concatenate([indices for indices, _ in entries.values()])).max() > 1:
            warn(f"The attribute {name!r} occurs twice in one element. Only one value is kept.")

        if len(entries) == 1 and NESTED_TYPE not in entries:
            ((xes_type, (row_indices, strings)),) = entries.items()
            strings = _scatter_strings(strings, row_indices, row_count)
            with contextlib.suppress(pa.ArrowInvalid, CaseNotionError):
                if xes_type == "date":
                    return parse_times(to_series(strings), timezone=timezone)
                return to_series(strings.cast(_ARROW_TYPES.get(xes_type, strings.type)))

        # Slow path for mixed types, nested values, and values that are invalid for their type.
        column: list[Any] = [None] * row_count
        for xes_type, (row_indices, values) in entries.items():
            if xes_type != NESTED_TYPE:
                values = [parse_scalar(xes_type, text) for text in values.to_pylist()]
            for row_index, value in zip(row_indices.tolist(), values, strict=True):
                column[row_index] = value
        return build_typed_series(column)

    def _merge_chunks(self, xes_type: str) -> tuple[IntArray, Any]:
        """Return the row indices and values of ``xes_type``, without null literals."""
        row_indices = np.concatenate(list(map(_to_index_array, self._row_chunks[xes_type])))
        if xes_type == NESTED_TYPE:
            return row_indices, [value for chunk in self._value_chunks[xes_type] for value in chunk]
        # Copied into one array, because the chunks of all keys share memory pages.
        strings = pa.concat_arrays(self._value_chunks.pop(xes_type))
        if null_literals := self._list_null_literals(xes_type):
            is_null = pc.is_in(strings, pa.array(null_literals, strings.type))
            if pc.any(is_null).as_py():
                row_indices = row_indices[~is_null.to_numpy(zero_copy_only=False)]
                strings = strings.filter(pc.invert(is_null))
        return row_indices, strings

    def _list_null_literals(self, xes_type: str) -> list[str]:
        # pm4py writes a missing value as the float "nan" or the string "NaT", in any column.
        match xes_type:
            case "string":
                return ["NaT"] if "date" in self._row_chunks else []
            case "id":
                return []
            case "float":
                return ["nan", "NaN", ""]
        return [""]


def _to_index_array(chunk: IntArray | range) -> IntArray:
    if isinstance(chunk, range):
        return np.arange(chunk.start, chunk.stop, dtype=np.uint32)
    return chunk


def _scatter_strings(strings: pa.Array, row_indices: IntArray, row_count: int) -> pa.Array:
    """Return ``row_count`` values: ``strings`` at ``row_indices``, and null elsewhere."""
    if np.array_equal(row_indices, np.arange(row_count)):
        return strings
    source_indices = np.full(row_count, -1)
    source_indices[row_indices] = np.arange(len(row_indices))
    return strings.take(pa.array(source_indices, mask=source_indices < 0))
