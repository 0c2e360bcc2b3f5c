"""Materialize a result log in the container type of the input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.columns import ORIGINAL_TIMESTAMP, TIMESTAMP, make_unique_name
from pm4py_casenotion.core.label_encoding import (
    TEXT_DTYPE,
    EncodedColumn,
    take_frame,
    unwrap_column,
)
from pm4py_casenotion.core.log_types import Log, is_event_log, is_polars
from pm4py_casenotion.io.dataframes import restore_index_labels
from pm4py_casenotion.timestamps.utc_offsets import OFFSETS_ATTRIBUTE


@dataclass(eq=False)
class OutputLog:
    """A result log whose string columns, most of its size, stay encoded until it is converted.

    Conversion consumes the instance, so it can be converted only once.

    :param order: the row index in ``source`` of each output row.
    :param column_names: the output name of each column of ``source``.
    :param gathered_columns: columns of ``source`` that are already in output order.
    :param added_columns: new columns, in output order.
    """

    source: pd.DataFrame
    order: IntArray
    column_names: Sequence[Any]
    gathered_columns: Mapping[Any, Any]
    added_columns: Mapping[str, Any]

    def __post_init__(self) -> None:
        self.source = self.source.copy(deep=False)

    @classmethod
    def from_frame(cls, source: pd.DataFrame, added_columns: Mapping[str, Any]) -> OutputLog:
        """Return ``source`` in its existing row order, with ``added_columns``."""
        return cls(source, np.arange(len(source)), list(source.columns), {}, added_columns)

    def convert_like(self, log: Log) -> Log:
        """Return the result in the container type of ``log``; a DataFrame if that is a path."""
        if is_polars(log):
            return self._convert_to_polars(log)
        if is_event_log(log):
            from pm4py_casenotion.io.eventlog import convert_frame_to_eventlog

            return convert_frame_to_eventlog(self.to_frame(), like=log)
        if not isinstance(log, pd.DataFrame) or self.source.index.equals(log.index):
            return self.to_frame()
        return restore_index_labels(log, self.to_frame())

    def to_frame(self) -> pd.DataFrame:
        """Return the result as a pandas DataFrame whose rows keep their index labels."""
        frame = take_frame(self.source, self.order, self.gathered_columns)
        frame.columns = pd.Index(self.column_names)
        for name, values in self.added_columns.items():
            frame[name] = unwrap_column(values)
        return frame

    def _convert_to_polars(self, log: Log) -> Log:
        import polars as pl

        schema, order = log.collect_schema(), pl.Series(self.order, dtype=pl.get_index_type())

        def convert_column(values: Any) -> pl.Series:
            if isinstance(values, EncodedColumn):
                labels = convert_column(pd.Series(values.labels, dtype=TEXT_DTYPE))
                return labels.gather(values.codes)
            return pl.from_pandas(pd.Series(values, copy=False).to_frame("")).to_series()

        def gather_column(name: str) -> pl.Series:
            if schema.get(name) == pl.Object:
                return pl.Series(self.source[name].take(self.order).tolist(), dtype=pl.Object)
            values = convert_column(self.source[name]).gather(order)
            is_enum = schema.get(name) == pl.Enum and values.dtype == pl.Categorical
            return values.cast(schema[name]) if is_enum else values

        columns = {
            output_name: convert_column(self.gathered_columns[name])
            if name in self.gathered_columns
            else gather_column(name)
            for output_name, name in zip(self.column_names, self.source, strict=True)
        }
        columns |= {name: convert_column(values) for name, values in self.added_columns.items()}
        if OFFSETS_ATTRIBUTE in self.source.attrs and schema.get(TIMESTAMP) == pl.String:
            # A Polars frame has no metadata in which to store the UTC offsets of the input.
            columns[make_unique_name(ORIGINAL_TIMESTAMP, columns)] = gather_column(TIMESTAMP)
        frame = pl.DataFrame(columns)
        return frame.lazy() if isinstance(log, pl.LazyFrame) else frame
