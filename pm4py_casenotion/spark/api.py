"""``segment`` and ``discover_case_notion`` for a Spark DataFrame."""

import pickle
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import BooleanType, DoubleType, StringType, StructField, StructType

from pm4py_casenotion.cases.model import CaseNotion
from pm4py_casenotion.cases.segmenter import Segmenter
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.spark import windows
from pm4py_casenotion.spark.layout import EVENT_ORDER, MICROS, NANOS, ROW_ID, STREAM_ID
from pm4py_casenotion.spark.loading import SparkLog
from pm4py_casenotion.spark.output import restore_column_names
from pm4py_casenotion.spark.sampling import collect_head_events, collect_sample
from pm4py_casenotion.spark.transport import pickle_segmenter

_SPARK_TYPES = {pa.string(): StringType(), pa.float64(): DoubleType(), pa.bool_(): BooleanType()}


def segment_on_spark(
    frame: DataFrame, segmenter: Segmenter, log_options: Mapping[str, Any]
) -> DataFrame:
    """Validate ``frame`` and fit ``segmenter`` eagerly, and return the lazily segmented log."""
    _reject_correlation(segmenter)
    log = SparkLog(frame, **log_options)
    columns = log.layout.resolve_input_columns(segmenter.get_input_columns())
    if segmenter.learned is None and segmenter.variant.learn is not None:
        events = collect_sample(log, segmenter, columns)
    else:
        events = collect_head_events(log, columns)
    segmenter = segmenter.learn(events)
    segmenter.cut(events)  # raises option errors on the driver instead of in a Spark task
    stream_length = log.size.max_stream_length
    if segmenter.get_context_size() is None and stream_length > windows.MAX_STREAM_LENGTH:
        warn(
            f"A stream has {stream_length:,} events, and the segmenter "
            f"{segmenter.variant.name!r} declares no context_size, so it receives at most "
            f"{windows.MAX_STREAM_LENGTH:,} at once. Such streams are also cut at long pauses, "
            f"with the reason {windows.FORCED_CUT_REASON!r}."
        )
    return restore_column_names(log, _cut_partitions(log, segmenter))


def discover_on_spark(
    frame: DataFrame,
    segmenter: Segmenter,
    log_options: Mapping[str, Any],
    summary_by: Sequence[str],
) -> CaseNotion:
    """Return the model of the sample of ``frame`` that ``segment_on_spark`` learns from."""
    _reject_correlation(segmenter)
    log = SparkLog(frame, **log_options)
    events = collect_sample(log, segmenter, log.layout.names)
    segmenter = segmenter.learn(events)
    model = segmenter.build_model(segmenter.cut(events), log_options, summary_by)
    if len(events) == log.size.event_count:
        return model
    note = f"These figures are those of a sample from a log of {log.size.event_count:,} events."
    return replace(
        model, learned={**model.learned, "notes": [note, *model.learned.get("notes", ())]}
    )


def _reject_correlation(segmenter: Segmenter) -> None:
    if segmenter.variant.name == "correlation":
        raise CaseNotionError(
            "variant='correlation' does not run on Spark, which cuts each user's stream apart from "
            "the others. Write the log as Parquet and pass its path."
        )


def _cut_partitions(log: SparkLog, segmenter: Segmenter) -> DataFrame:
    """Partition ``log`` by stream, sort each partition, and append the result columns."""
    layout, pickled_segmenter = log.layout, pickle_segmenter(segmenter)
    limits = windows.WINDOW_SIZE, windows.MAX_STREAM_LENGTH

    def cut_batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return windows.cut_partition(batches, pickle.loads(pickled_segmenter), layout, *limits)

    # Events without a stream can be numerous. Only those of the same second must share a
    # partition, because their case ids are numbered.
    second = sql.expr(f"({MICROS} - pmod({MICROS}, 1000000)) div 1000000")
    rows = (
        log.select_rows(layout.names)
        .repartition(STREAM_ID, sql.when(sql.isnull(STREAM_ID), second))
        .sortWithinPartitions(STREAM_ID, *EVENT_ORDER)
        .drop(NANOS, ROW_ID)
    )
    result_fields = [
        StructField(alias, _SPARK_TYPES[arrow_type])
        for alias, arrow_type in windows.RESULT_COLUMNS.values()
    ]
    return rows.mapInArrow(cut_batches, StructType([*rows.drop(STREAM_ID).schema, *result_fields]))
