"""Conversion of timestamps to epoch integers, which are independent of the session time zone."""

import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import IntegerType, LongType, StringType, StructField, StructType

from pm4py_casenotion.core.errors import CaseNotionError, CaseNotionWarning
from pm4py_casenotion.spark.layout import MICROS, NANOS, to_series
from pm4py_casenotion.timestamps.parsing import parse_times

ERROR, WARNING = "time_error", "time_warning"
_FORMAT_SAMPLE_SIZE = 500
_TIME_FIELDS = {
    MICROS: LongType(),
    NANOS: IntegerType(),
    ERROR: StringType(),
    WARNING: StringType(),
}


def add_epoch_columns(frame: DataFrame, column: str) -> DataFrame:
    """Add the time fields for a ``column`` of type ``timestamp``, which needs no parsing."""
    null = sql.lit(None).cast("string")
    return frame.withColumns(
        {MICROS: sql.unix_micros(column), NANOS: sql.lit(0), ERROR: null, WARNING: null}
    )


@dataclass(frozen=True, eq=False)
class TimestampParser:
    """Parses text, numbers and local times with ``parse_times``, consistently across batches.

    Each batch is prefixed with ``format_samples``, values from the whole log. A batch that holds
    only 01/02/2024 therefore infers the same day-month order as the others.
    """

    name: str
    options: Mapping[str, Any]
    format_samples: pa.Array

    @classmethod
    def from_values(
        cls, values: DataFrame, name: str, options: Mapping[str, Any]
    ) -> TimestampParser:
        """Return the parser for the single-column frame ``values`` of input column ``name``."""
        distinct_values = values.toDF("value").dropna().distinct()
        samples = distinct_values.orderBy(sql.xxhash64("value")).limit(_FORMAT_SAMPLE_SIZE)
        return cls(name, options, samples.toArrow()["value"].combine_chunks())

    def add_epoch_columns(self, frame: DataFrame, column: str) -> DataFrame:
        """Add the time fields for ``column``. A batch's error or warning goes in its first row."""

        def parse_batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in filter(len, batches):
                arrays = self._parse_values(batch[column])
                for name, array in zip(_TIME_FIELDS, arrays, strict=True):
                    batch = batch.append_column(name, array)
                yield batch

        fields = [StructField(name, data_type) for name, data_type in _TIME_FIELDS.items()]
        return frame.mapInArrow(parse_batches, StructType([*frame.schema, *fields]))

    def _parse_values(self, values: pa.Array) -> list[pa.Array]:
        """Return an array for each of ``_TIME_FIELDS``."""
        prefixed = pa.concat_arrays([self.format_samples.cast(values.type), values])
        error_message = warning_message = None
        # Row numbers and counts in messages refer to the batch, so they are removed.
        with warnings.catch_warnings(record=True) as records:
            warnings.simplefilter("always", CaseNotionWarning)
            try:
                parsed = parse_times(to_series(prefixed).rename(self.name), **self.options)
                times = pd.DatetimeIndex(parsed)[len(self.format_samples) :]
            except CaseNotionError as error:
                error_message = re.sub(r"^Row [\d,]+ of", "A row of", str(error))
                error_message = re.sub(
                    r"in [\d,]+ rows? of [\d,]+;", "in some rows;", error_message
                )
                times = pd.DatetimeIndex(np.full(len(values), "NaT", "M8[us]"))
        messages = [record.message for record in records if record.category is CaseNotionWarning]
        if messages:
            warning_message = re.sub(r"[\d,]+ times? in", "times in", str(messages[0]), count=1)
        nanos = times.asi8 % 1000 if times.unit == "ns" else np.zeros(len(times))
        padding = pa.nulls(len(times) - 1, pa.string())
        return [
            pa.array(times.as_unit("us").asi8, mask=times.isna()),
            pa.array(nanos.astype(np.int32)),
            pa.concat_arrays([pa.array([error_message], pa.string()), padding]),
            pa.concat_arrays([pa.array([warning_message], pa.string()), padding]),
        ]
