"""Collection of the bounded sample of whole streams from which a segmenter learns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pyspark.sql import Column, Window
from pyspark.sql import functions as sql

from pm4py_casenotion.cases.example_loading import load_example_events
from pm4py_casenotion.cases.segmenter import Segmenter
from pm4py_casenotion.core.label_encoding import encode_labels, to_label
from pm4py_casenotion.events.table import NO_ACTIVITY, Events
from pm4py_casenotion.spark.layout import EVENT_ORDER, MICROS, STREAM_ID, to_series
from pm4py_casenotion.spark.loading import SparkLog

SAMPLE_SIZE = 500_000
_MIN_STREAM_COUNT = 20
_MAX_ACTIVITY_COUNT = 20_000
_HEAD_SIZE = 2_000


def collect_head_events(log: SparkLog, columns: Sequence[str]) -> Events:
    """Collect ``columns`` of the first events that have a stream, without a shuffle."""
    rows = log.select_rows(columns).where(sql.col(STREAM_ID).isNotNull())
    return log.collect_events(rows.limit(_HEAD_SIZE), columns)


def collect_sample(log: SparkLog, segmenter: Segmenter, columns: Sequence[str]) -> Events:
    """Collect ``columns`` of at most ``SAMPLE_SIZE`` events, choosing streams by a seeded hash.

    Long streams are truncated so that at least ``_MIN_STREAM_COUNT`` streams fit.
    """
    if log.size.event_count <= SAMPLE_SIZE:
        return log.collect_events(log.select_rows(columns), columns)
    max_length = SAMPLE_SIZE // min(log.size.stream_count, _MIN_STREAM_COUNT)
    rows = log.select_rows(columns).where(_build_sample_filter(log, segmenter, max_length))
    if log.size.max_stream_length > max_length:
        position = sql.row_number().over(Window.partitionBy(STREAM_ID).orderBy(*EVENT_ORDER))
        rows = rows.withColumn("position", position).where(sql.col("position") <= max_length)
    return _add_unsampled_activities(log.collect_events(rows, columns), log, segmenter)


def _build_sample_filter(log: SparkLog, segmenter: Segmenter, max_length: int) -> Column:
    """Return the predicate for the streams that fill the sample, at ``max_length`` events each."""
    has_stream = sql.col(STREAM_ID).isNotNull()
    stream_hash = sql.xxhash64(STREAM_ID, sql.lit(str(segmenter.random_state)))
    streams = (
        log.select_rows()
        .where(has_stream)
        .groupBy(stream_hash.alias("hash"))
        .agg(
            sql.least(sql.count("*"), sql.lit(max_length)).alias("size"),
            sql.sum(_build_example_priority(log, segmenter)).alias("priority"),
        )
    )
    # Each stream has at least one event, so SAMPLE_SIZE streams suffice.
    candidates = streams.orderBy(sql.desc("priority"), "hash").limit(SAMPLE_SIZE).toArrow()
    sampled = candidates.to_pandas().sort_values(["priority", "hash"], ascending=[False, True])
    sampled = sampled[sampled["size"].cumsum() <= SAMPLE_SIZE]
    has_priority = sampled["priority"] > 0
    is_sampled = stream_hash.isin(sampled["hash"][has_priority].tolist())
    if not has_priority.all():
        is_sampled |= stream_hash <= int(sampled["hash"].iloc[-1])
    return has_stream & is_sampled


def _build_example_priority(log: SparkLog, segmenter: Segmenter) -> Column:
    """Score each event's match with ``examples``, whose streams are needed to pin their cuts."""
    if segmenter.options.get("examples") is None:
        return sql.lit(0)
    head_events = collect_head_events(log, log.layout.names)
    examples = load_example_events(segmenter.options["examples"], head_events)
    users = examples.streams.tolist()
    if "user" in examples.source:
        users += encode_labels(examples.column("user"))[1].tolist()
    weight = sql.when(sql.col(STREAM_ID).cast("string").isin(users), SAMPLE_SIZE).otherwise(1)
    return sql.col(MICROS).isin(np.unique(examples.time).tolist()).cast("long") * weight


def _add_unsampled_activities(sample: Events, log: SparkLog, segmenter: Segmenter) -> Events:
    """Add the activity labels of ``log`` to ``sample``, as options may name an unsampled one."""
    column = log.layout.keys.activity
    option_labels = [
        to_label(item)
        for value in segmenter.options.values()
        for item in (value if isinstance(value, list | tuple | set) else [value])
        if np.isscalar(item)
    ]
    counts = log.select_rows([column]).groupBy(log.nullify_empty(column).alias("activity")).count()
    is_in_options = sql.col("activity").cast("string").isin(option_labels)
    ranked = counts.orderBy(is_in_options.desc(), sql.desc("count"), "activity")
    values = to_series(ranked.limit(_MAX_ACTIVITY_COUNT).toArrow()["activity"])
    activities = sample.activities.union(encode_labels(values, NO_ACTIVITY)[1])
    new_codes = activities.get_indexer(sample.activities).astype(np.int32)
    return replace(sample, activity=new_codes[sample.activity], activities=activities)
