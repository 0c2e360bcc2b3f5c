"""Column resolution and validation of a Spark DataFrame, equivalent to ``load_events``."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd
from pyspark.sql import Column, DataFrame, Row, Window
from pyspark.sql import functions as sql
from pyspark.sql.types import BooleanType, DoubleType, FloatType, StringType, TimestampType

from pm4py_casenotion.core.column_names import LIFECYCLE_NAMES
from pm4py_casenotion.core.columns import find_named_columns
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_count, format_items
from pm4py_casenotion.core.label_encoding import encode_labels
from pm4py_casenotion.core.options import to_list
from pm4py_casenotion.events.column_resolution import (
    Grouping,
    resolve_activity_column,
    resolve_case_column,
    resolve_stream_column,
    resolve_timestamp_column,
)
from pm4py_casenotion.events.intervals import START_TRANSITIONS, find_interval_candidates
from pm4py_casenotion.events.loading import load_events
from pm4py_casenotion.events.ordering import find_order_candidates
from pm4py_casenotion.events.placeholders import (
    INSPECTED_IDS,
    LONG_ID_PATTERN,
    SCIENTIFIC_ID_PATTERN,
    TRUNCATED_ID_PATTERN,
    select_user_placeholders,
    validate_ids,
)
from pm4py_casenotion.events.table import NO_ACTIVITY, ColumnKeys, Events
from pm4py_casenotion.events.web import URL_PATTERN
from pm4py_casenotion.io.dataframes import to_dataframe
from pm4py_casenotion.spark.layout import EVENT_ORDER, MICROS, ROW_ID, STREAM_ID, Layout, to_series
from pm4py_casenotion.spark.limitations import (
    raise_unsupported,
    validate_activity_support,
    validate_user_support,
)
from pm4py_casenotion.spark.timestamps import ERROR, WARNING, TimestampParser, add_epoch_columns
from pm4py_casenotion.timestamps.parsing import parse_times
from pm4py_casenotion.timestamps.split_columns import (
    SAMPLE_ROW_COUNT,
    find_date_and_time_columns,
    validate_time_resolution,
)

# A Java pattern for the strings that str.strip reduces to nothing.
_BLANK_PATTERN = r"\A[\s\p{Z}\x1c-\x1f\x85]*\z"
_TIME_OPTIONS = ("timestamp_format", "dayfirst", "timezone")


@dataclass(frozen=True)
class LogSize:
    """The size of a log. Only ``event_count`` includes the events without a stream."""

    event_count: int
    stream_count: int
    max_stream_length: int


class SparkLog:
    """A validated Spark log. The constructor scans the key columns of ``frame`` once."""

    def __init__(self, frame: DataFrame, **options: Any) -> None:
        _validate_frame(frame, options)
        names = tuple(frame.columns)
        self._frame = frame.toDF(*(f"c{index}" for index in range(len(names))))
        self._types = {field.name: field.dataType for field in frame.schema}
        self._aliases = dict(zip(names, self._frame.columns, strict=True))
        self._placeholders: list[str] = []
        profile = _SparkProfile(self._frame, self._aliases)
        keys = _resolve_keys(profile, options)

        time_options: dict[str, Any] = {name: options.get(name) for name in _TIME_OPTIONS}
        timezone = str(parse_times(pd.Series([], dtype=object), **time_options).dt.tz)
        self._add_epoch_columns = add_epoch_columns
        if not isinstance(self._types[keys.timestamp], TimestampType):
            self._reject_partial_timestamps(keys.timestamp, options)
            values = self._frame.select(self._aliases[keys.timestamp])
            parser = TimestampParser.from_values(
                values,
                keys.timestamp,
                time_options | {"drop_untimed": bool(options.get("drop_untimed"))},
            )
            self._add_epoch_columns = parser.add_epoch_columns
        elif options.get("timezone") is None:
            session_timezone = frame.sparkSession.conf.get("spark.sql.session.timeZone")
            with contextlib.suppress(KeyError, ValueError):  # Java accepts more names than zoneinfo
                timezone = ZoneInfo(str(session_timezone)).key
        self.layout = Layout(names, keys, timezone)
        self._reject_intervals(options)
        counts = self._count_events()
        if keys.stream is not None:
            id_samples = pd.Series(counts.id_samples, name=keys.stream).dropna()
            validate_ids(encode_labels(id_samples)[1], id_samples)
        if keys.stream not in (None, keys.case_id) and counts.inspected_id_count:
            self._placeholders = self._find_placeholders(counts)
            counts = self._count_events() if self._placeholders else counts
        if counts.event_count:
            validate_user_support(profile, keys, options, counts)
            validate_activity_support(list(names), keys, options, counts, self._collect_activities)
            self._reject_ordered_ties(options)
        _validate_counts(counts, self.layout, bool(options.get("drop_untimed")))
        self.size = LogSize(counts.event_count, counts.stream_count, counts.max_stream_length)

    def select_rows(self, columns: Sequence[str] = ()) -> DataFrame:
        """Return ``columns``, ``STREAM_ID`` and ``EVENT_ORDER`` of the events that have a time."""
        aliases = [self._aliases[name] for name in columns]
        rows = self._select_with_internal_columns(columns).where(sql.col(MICROS).isNotNull())
        return rows.select(*aliases, STREAM_ID, *EVENT_ORDER)

    def collect_events(self, rows: DataFrame, columns: Sequence[str]) -> Events:
        """Collect ``rows``, a bounded subset of ``select_rows(columns)``, on the driver."""
        table = rows.toArrow()
        if not len(table):
            raise CaseNotionError(
                "The log changed while it was read. Write or cache the DataFrame first."
            )
        # Streams are sorted by label, as in memory, so that a seed samples the same users.
        events = self.layout.build_events(table, [self.layout.keys.activity])
        stream_rank = events.streams.to_series().rank(method="dense").to_numpy()[events.stream]
        sort_keys = table.select(EVENT_ORDER).append_column(STREAM_ID, [stream_rank]).to_pandas()
        order = sort_keys.sort_values([STREAM_ID, *EVENT_ORDER]).index.to_numpy()
        return self.layout.build_events(table.take(order), columns)

    def restore_uncut_ids(self, result: DataFrame, case_column: str) -> DataFrame:
        """Return ``result`` with the trace id in ``case_column`` for each trace that is not cut."""
        keys = self.layout.keys
        if keys.stream is None or keys.stream != keys.case_id:
            return result
        trace_id = self.nullify_empty(keys.stream, self.layout.missing_stream_label)
        case_id = sql.col(case_column)
        # Events without a trace stay apart, so that they do not fill one partition.
        trace = Window.partitionBy(trace_id, sql.when(trace_id.isNull(), case_id))
        is_uncut = trace_id.isNotNull() & (
            sql.min(case_id).over(trace) == sql.max(case_id).over(trace)
        )
        bare_id = sql.regexp_replace(case_id, r"#\d{8}T\d{6}\z", "")
        # The window shuffles the rows again, and pm4py needs each case contiguous and in order.
        result = result.withColumn(ROW_ID, sql.monotonically_increasing_id())
        result = result.withColumn(case_column, sql.when(is_uncut, bare_id).otherwise(case_id))
        return result.sortWithinPartitions(ROW_ID).drop(ROW_ID)

    def nullify_empty(self, name: str, *null_labels: str) -> Column:
        """Return the column ``name`` with null in place of NaN, blank text and ``null_labels``."""
        column, data_type = sql.col(self._aliases[name]), self._types[name]
        if isinstance(data_type, FloatType | DoubleType):
            return sql.when(~sql.isnan(column), column + 0)  # adding 0 normalizes -0.0 for hashing
        if isinstance(data_type, StringType):
            text = column.cast("string")  # drops a collation, under which "a" may equal "A"
            return sql.when(~(text.rlike(_BLANK_PATTERN) | text.isin(*null_labels, "")), text)
        return column

    def _select_with_internal_columns(self, columns: Sequence[str]) -> DataFrame:
        keys = self.layout.keys
        time_alias = self._aliases[keys.timestamp]
        stream_id = sql.lit("log")
        if keys.stream is not None:
            stream_id = self.nullify_empty(keys.stream, self.layout.missing_stream_label)
        if self._placeholders:
            stream_id = sql.when(~_to_label(stream_id).isin(self._placeholders), stream_id)
        frame = self._frame.select(
            *dict.fromkeys([*(self._aliases[name] for name in columns), time_alias]),
            stream_id.alias(STREAM_ID),
            sql.monotonically_increasing_id().alias(ROW_ID),
        )
        return self._add_epoch_columns(frame, time_alias)

    def _collect_activities(self, limit: int) -> pd.Index:
        values = self._frame.select(self._aliases[self.layout.keys.activity]).distinct()
        return encode_labels(to_series(values.limit(limit).toArrow()[0]), NO_ACTIVITY)[1]

    def _find_placeholders(self, totals: Row) -> list[str]:
        """Return the user ids that ``load_events`` treats as missing."""
        rows = self.select_rows().where(sql.col(STREAM_ID).isNotNull())
        counts = rows.groupBy(_to_label(sql.col(STREAM_ID)).alias("id")).count()
        inspected = counts.where(_is_inspected_id(sql.col("id")))
        selected = inspected.union(counts.orderBy(sql.desc("count")).limit(2)).collect()
        if totals.stream_count <= 1:
            return []
        mean_count = totals.stream_event_count / totals.stream_count
        return select_user_placeholders(pd.Series(dict(selected)), mean_count)

    def _list_detectable_columns(self, options: Mapping[str, Any]) -> list[str]:
        """Return the columns among which ``load_events`` detects intervals and tie order."""
        return [] if options.get("raw_events") else list(self._aliases)

    def _reject_intervals(self, options: Mapping[str, Any]) -> None:
        names = [options.get("start_timestamp_key"), options.get("duration_key")]
        columns = self._list_detectable_columns(options)
        names += find_interval_candidates(columns, self.layout.keys.timestamp)
        for name in find_named_columns(columns, LIFECYCLE_NAMES):
            transition = sql.lower(sql.trim(sql.col(self._aliases[name]).cast("string")))
            if not self._frame.where(transition.isin(*START_TRANSITIONS)).isEmpty():
                names.append(name)
        if names := [name for name in names if name and self._types.get(name) != BooleanType()]:
            raise_unsupported(
                f"read working time from {format_items(dict.fromkeys(names))}",
                "Pass raw_events=True, without start_timestamp_key and duration_key, to treat "
                "events as instants",
            )

    def _reject_ordered_ties(self, options: Mapping[str, Any]) -> None:
        names = to_list(options.get("order_key")) or [
            name
            for name in find_order_candidates(self._list_detectable_columns(options))
            if not self._frame.where(
                sql.col(self._aliases[name]).cast("string").rlike(r"\A[\d.]+\z")
            ).isEmpty()
        ]
        steps = self.select_rows().where(sql.col(STREAM_ID).isNotNull()).groupBy(STREAM_ID, MICROS)
        if names and not steps.count().where(sql.col("count") > 1).isEmpty():
            raise_unsupported(
                f"order tied timestamps by {format_items(names)}",
                "Sort by such columns with orderBy and pass raw_events=True, without order_key",
            )

    def _reject_partial_timestamps(self, column: str, options: Mapping[str, Any]) -> None:
        """Raise if ``column`` holds only the date or only the time of day of the timestamps."""
        table = self._frame.limit(SAMPLE_ROW_COUNT).toArrow()
        head = pd.DataFrame(
            {name: to_series(table[alias]) for name, alias in self._aliases.items()}
        )
        if parts := find_date_and_time_columns(head, column, options.get("timestamp_format")):
            raise CaseNotionError(
                f"The date is in {parts[0]!r} and the time of day in {parts[1]!r}. On Spark, join "
                "them first with concat_ws, and pass that column as timestamp_key."
            )
        time_options: dict[str, Any] = {name: options.get(name) for name in _TIME_OPTIONS}
        try:
            times = parse_times(head[column], **time_options)
        except CaseNotionError:
            return  # the remaining rows may still determine the format
        if "timestamp_key" not in options:
            validate_time_resolution(head, column, times)

    def _count_events(self) -> Row:
        """Return the counts and parser messages that ``_validate_counts`` and ``LogSize`` need."""
        activity_key = self.layout.keys.activity
        has_time = sql.col(MICROS).isNotNull()
        lacks_activity = self.nullify_empty(activity_key, NO_ACTIVITY).isNull()
        activity = sql.col(self._aliases[activity_key]).cast("string")
        messages = [sql.min(name).alias(name) for name in (ERROR, WARNING)]
        counts = {
            "row_count": sql.count("*"),
            "event_count": sql.count(MICROS),
            "missing_activity_count": sql.count_if(has_time & lacks_activity),
            "url_count": sql.count_if(has_time & activity.rlike(URL_PATTERN)),
        }
        streams = (
            self._select_with_internal_columns([activity_key])
            .groupBy(STREAM_ID)
            .agg(*(count.alias(name) for name, count in counts.items()), *messages)
        )
        length = sql.when(sql.col(STREAM_ID).isNotNull(), sql.col("event_count")).otherwise(0)
        stream_id = sql.col(STREAM_ID)

        def matches(pattern: str) -> Column:
            return stream_id.cast("string").rlike(rf"\A{pattern}\z")

        # These extreme ids decide validate_ids as all ids would.
        is_intact = matches(LONG_ID_PATTERN) & ~matches(TRUNCATED_ID_PATTERN)
        conditions = (
            matches(SCIENTIFIC_ID_PATTERN),
            matches(TRUNCATED_ID_PATTERN),
            is_intact,
            sql.lit(True),
        )
        id_samples = [
            aggregate(sql.when(condition, stream_id))
            for condition in conditions
            for aggregate in (sql.min, sql.max)
        ]
        [totals] = streams.agg(
            sql.array_compact(sql.array(*id_samples)).alias("id_samples"),
            sql.count_if(_is_inspected_id(_to_label(stream_id))).alias("inspected_id_count"),
            *(sql.sum(name).alias(name) for name in counts),
            *messages,
            sql.sum(length).alias("stream_event_count"),
            sql.count_if(length > 0).alias("stream_count"),
            sql.max(length).alias("max_stream_length"),
        ).collect()
        return totals


class _SparkProfile:
    """The column statistics that column resolution needs. Each method runs a Spark job."""

    def __init__(self, frame: DataFrame, aliases: Mapping[str, str]) -> None:
        self._frame, self._aliases = frame, aliases
        self.columns: Sequence[str] = list(aliases)

    def count_rows(self) -> int:
        return self._frame.count()

    def count_non_null(self, name: str) -> int:
        return self._select_text(name).count()

    def is_empty(self, name: str) -> bool:
        return self._select_text(name).isEmpty()

    def has_multiple_values(self, name: str) -> bool:
        values = self._select_text(name)
        first_row = values.first()
        return first_row is not None and not values.where(values.text != first_row.text).isEmpty()

    def count_distinct(self, name: str) -> int:
        return self._select_text(name).distinct().count()

    def _select_text(self, name: str) -> DataFrame:
        values = self._frame.select(self._aliases[name]).toDF("text").dropna()
        return values.select(sql.col("text").cast("string").alias("text"))


def _resolve_keys(profile: _SparkProfile, options: Mapping[str, Any]) -> ColumnKeys:
    case_id = resolve_case_column(profile, options.get("case_id_key"))
    user_key, has_case_id_key = options.get("user_key"), "case_id_key" in options
    by: Grouping = "log" if options.get("single_user") else "stream"
    return ColumnKeys(
        resolve_activity_column(profile, options.get("activity_key")),
        resolve_timestamp_column(profile, options.get("timestamp_key")),
        resolve_stream_column(profile, by, user_key, case_id, has_case_id_key),
        case_id,
    )


def _to_label(ids: Column) -> Column:
    """Return ``ids`` as text, with 7.0 as "7", like ``to_label``."""
    text = ids.cast("string")
    is_float = sql.typeof(ids).isin("float", "double")
    return sql.when(is_float, sql.regexp_replace(text, r"\.0\z", "")).otherwise(text)


def _is_inspected_id(labels: Column) -> Column:
    return sql.lower(sql.trim(labels)).isin(*INSPECTED_IDS)


def _validate_frame(frame: DataFrame, options: Mapping[str, Any]) -> None:
    """Reject streaming frames, duplicate names, unsupported types and file-only ``options``."""
    if frame.isStreaming:
        raise CaseNotionError(
            "log is a streaming DataFrame, which has no last event. Segment a stored period of it."
        )
    # The in-memory loaders run on stubs, so that they raise their usual errors.
    to_dataframe(pd.DataFrame(columns=frame.columns))
    file_options = {
        name: value
        for name, value in options.items()
        if not name.endswith("_key") and name not in (*_TIME_OPTIONS, "drop_untimed")
    }
    stub_log = pd.DataFrame({"activity": ["a"], "time": [pd.Timestamp(0, tz="UTC")]})
    load_events(stub_log, **file_options)
    for field in frame.schema:
        if re.search(r"\binterval (year|month)", field.dataType.simpleString()):
            raise CaseNotionError(
                f"The column {field.name!r} holds an interval of years or months, which Spark "
                "cannot pass to Python. Cast it to text or a number, or drop it."
            )


def _validate_counts(counts: Row, layout: Layout, drop_untimed: bool) -> None:
    """Raise or warn about the empty cells and parser messages in ``counts``."""
    keys, row_count, event_count = layout.keys, counts.row_count, counts.event_count
    if not row_count:
        raise CaseNotionError("The log has no events. Check the export or the filter.")
    if counts[ERROR]:
        raise CaseNotionError(counts[ERROR])
    if counts[WARNING]:
        warn(counts[WARNING])
    if event_count < row_count:
        message = _describe_empty_cells(keys.timestamp, row_count - event_count, row_count)
        if not event_count:
            raise CaseNotionError(f"{message} That is all of them: choose another timestamp_key.")
        if not drop_untimed:
            raise CaseNotionError(
                f"{message} Events without a timestamp cannot be ordered. Fill these in, or drop "
                "them with drop_untimed=True."
            )
        warn(f"{message} They are left out.")
    if counts.missing_activity_count:
        message = _describe_empty_cells(keys.activity, counts.missing_activity_count, event_count)
        warn(f"{message} They are kept as {NO_ACTIVITY!r}.")
    if missing_stream_count := event_count - counts.stream_event_count:
        message = _describe_empty_cells(keys.stream, missing_stream_count, event_count)
        if missing_stream_count == event_count:
            raise CaseNotionError(f"{message} That is all of them: choose another column.")
        warn(f"{message} They are kept separately, under {layout.missing_stream_label!r}.")


def _describe_empty_cells(column: str | None, empty_count: int, total: int) -> str:
    return f"The column {column!r} is empty in {format_count(empty_count, 'event')} of {total:,}."
