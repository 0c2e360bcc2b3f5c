"""Retain the cells of the columns that a reader converts, so that CSV output reproduces them."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.io.text_conversion import format_column

_ATTRIBUTE = "source_text"


class _SourceText(str):
    """The value in ``attrs``, which pandas deep-copies in every operation and stores as JSON.

    :ivar columns: by column name, a table of each row's ``text`` and converted ``value``.
    """

    columns: Mapping[str, pa.Table]

    def __deepcopy__(self, memo: Any) -> Self:
        return self


def attach_source_text(frame: pd.DataFrame, columns: Mapping[str, pa.Table]) -> None:
    """Store ``columns``, tables of ``text`` and ``value`` by row of ``frame``, in its ``attrs``."""
    if columns:
        frame.attrs[_ATTRIBUTE] = source_text = _SourceText("retained for write_log")
        source_text.columns = columns


def get_source_text(frame: pd.DataFrame) -> Mapping[str, pa.Table]:
    """Return the argument of ``attach_source_text``, or an empty mapping."""
    return getattr(frame.attrs.get(_ATTRIBUTE), "columns", {})


def take_with_source_text(frame: pd.DataFrame, row_indices: IntArray) -> pd.DataFrame:
    """Return the rows of a reader's ``frame`` at ``row_indices``, with a default index."""
    result = frame.take(row_indices).reset_index(drop=True)
    attach_source_text(
        result, {name: cells.take(row_indices) for name, cells in get_source_text(frame).items()}
    )
    return result


def format_as_source(frame: pd.DataFrame, name: str) -> pa.Array | pa.ChunkedArray:
    """Return the column ``name`` as the strings of its file, unless its values were modified.

    A row is located by its index label, which distinguishes 1.5 from 1.50, or else by its value.
    """
    column, cells = frame[name], get_source_text(frame).get(name)
    if cells is None or column.dtype == object:
        return format_column(column)
    values = pa.chunked_array([pa.array(column, from_pandas=True)])
    if values.type != cells["value"].type:
        return format_column(column)
    labels = frame.index.to_numpy() if frame.index.dtype.kind == "i" else np.arange(len(frame))
    rows = pa.array(labels.clip(0, len(cells) - 1), pa.int64())
    source_values = cells["value"].take(rows)
    is_match = pc.coalesce(
        pc.equal(values, source_values), pc.and_(values.is_null(), source_values.is_null())
    )
    if not pc.all(is_match).as_py():
        rows = pc.if_else(is_match, rows, pc.index_in(values, cells["value"], skip_nulls=True))
        if pc.any(pc.and_(rows.is_null(), values.is_valid())).as_py():
            return format_column(column)
    return cells["text"].take(rows)


def restore_source_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Return ``frame`` with its converted columns replaced by the strings of their file."""
    frame = frame.copy(deep=False)
    for name in get_source_text(frame).keys() & set(frame.columns):
        frame[name] = format_as_source(frame, name).to_pandas().array
    return frame
