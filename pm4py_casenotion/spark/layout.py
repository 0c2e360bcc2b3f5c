"""The internal column layout of a log on Spark, and the conversion of its rows to ``Events``."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from pm4py_casenotion.core.columns import resolve_column
from pm4py_casenotion.core.label_encoding import encode_labels
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.events.table import NO_ACTIVITY, NO_CASE, NO_USER, ColumnKeys, Events

STREAM_ID = "stream_id"
"""The value of the stream column; null where that is empty."""
MICROS, NANOS = "micros", "nanos"
"""The microseconds since 1970, and the remaining nanoseconds."""
ROW_ID = "row_id"
"""Increases with the input order."""
EVENT_ORDER = (MICROS, NANOS, ROW_ID)


@dataclass(frozen=True)
class Layout:
    """The columns of a log. Spark sees numbered aliases, as it parses dots and ignores case."""

    names: tuple[str, ...]
    keys: ColumnKeys
    timezone: str

    @property
    def missing_stream_label(self) -> str:
        """The stream label of the events whose stream column is empty."""
        return NO_CASE if self.keys.stream == self.keys.case_id else NO_USER

    def get_alias(self, name: str) -> str:
        """Return the internal alias of the input column ``name``."""
        return f"c{self.names.index(name)}"

    def resolve_input_columns(self, declared_columns: Sequence[str] | None) -> list[str]:
        """Return the activity column and ``declared_columns``, or all columns for None."""
        if declared_columns is None:
            return list(self.names)
        columns = [resolve_column(self.names, name, "column") for name in declared_columns]
        return list(dict.fromkeys([self.keys.activity, *columns]))

    def build_events(self, table: pa.Table, columns: Sequence[str]) -> Events:
        """Return the ``Events`` of ``table``, which must be grouped by stream in time order.

        Rows are neither reordered nor validated, so any part of a log is accepted.
        """
        source = pd.DataFrame({name: to_series(table[self.get_alias(name)]) for name in columns})
        codes, labels = encode_labels(to_series(table[STREAM_ID]), self.missing_stream_label)
        stream_starts = mark_run_starts(codes)
        timestamps = pd.DatetimeIndex(table[MICROS].to_numpy().view("M8[us]"), tz="UTC")
        return Events(
            source,
            self.keys,
            np.arange(len(table)),
            np.cumsum(stream_starts, dtype=np.int32) - 1,
            labels[codes[stream_starts]],
            *encode_labels(source[self.keys.activity], NO_ACTIVITY),
            timestamps.tz_convert(self.timezone),
        )


def to_series(values: pa.Array | pa.ChunkedArray) -> pd.Series:
    """Convert ``values`` to pandas, keeping Arrow types whose conversion is lossy or slow."""
    arrow_type = values.type
    is_nullable_integer = pa.types.is_integer(arrow_type) and values.null_count > 0
    if is_nullable_integer or pa.types.is_nested(arrow_type) or pa.types.is_decimal(arrow_type):
        return pd.Series(pd.arrays.ArrowExtensionArray(values))
    return values.to_pandas().rename(None)
