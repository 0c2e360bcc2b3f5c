"""Turn the resolved columns of a table into ``Events``."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.column_names import END_NAMES
from pm4py_casenotion.core.columns import (
    JOINED_USER,
    TIMESTAMP,
    find_named_columns,
    find_preset_columns,
)
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_count, format_items
from pm4py_casenotion.core.label_encoding import decode_labels, encode_labels
from pm4py_casenotion.core.sorting import argsort_events, gather_codes
from pm4py_casenotion.events import web
from pm4py_casenotion.events.column_resolution import Grouping
from pm4py_casenotion.events.exclusion import exclude_secondary_rows
from pm4py_casenotion.events.identity import (
    LOGOUT_PATTERN,
    find_anonymous_id_columns,
    resolve_identities,
)
from pm4py_casenotion.events.intervals import (
    attach_intervals,
    has_idle_time,
    read_duration_column,
    read_interval_columns,
)
from pm4py_casenotion.events.ordering import order_tied_events
from pm4py_casenotion.events.placeholders import encode_ids, mask_null_literals, validate_ids
from pm4py_casenotion.events.table import NO_ACTIVITY, NO_CASE, NO_USER, ColumnKeys, Events
from pm4py_casenotion.events.user_inference import (
    find_concurrent_sources,
    find_user_candidates,
    infer_user_column,
)
from pm4py_casenotion.timestamps.split_columns import parse_time_columns, validate_time_resolution
from pm4py_casenotion.timestamps.utc_offsets import propagate_offsets

type TrafficHandling = Literal["mark", "drop", "keep"]
type Codes = tuple[NDArray[np.int32], pd.Index]

_MAX_LISTED_ROWS = 5


@dataclass(frozen=True)
class Settings:
    """The options of ``load_events`` that apply after the columns are resolved."""

    by: Grouping
    infer_user: bool
    join_ids: bool
    as_recorded: bool
    raw_events: bool
    is_timestamp_explicit: bool
    start_timestamp_key: str | None
    duration_key: str | None
    order_keys: Sequence[str]
    time_options: Mapping[str, Any]
    drop_untimed: bool
    automated_traffic: TrafficHandling
    normalize_urls: bool


def build_events(source: pd.DataFrame, keys: ColumnKeys, settings: Settings) -> Events:
    """Return the events of ``source``, whose columns by name are ``keys``."""
    source, times, interval = _read_times(source, keys.timestamp, settings)
    if interval is not None:
        keys = replace(keys, interval_columns=tuple(str(column.name) for column in interval))
    (activity, activities), keys = _encode_activities(source, keys)
    time = times.as_unit("us").asi8
    if keys.stream is None and settings.infer_user:
        used_columns = (keys.activity, keys.timestamp, *keys.interval_columns, *settings.order_keys)
        candidates = find_user_candidates(list(source), used_columns)
        user_column = infer_user_column(source, candidates, activity, time)
        if user_column := user_column or find_concurrent_sources(source, time):
            keys = replace(keys, stream=user_column, is_stream_inferred=True)
    source, keys, (stream, streams) = _encode_streams(
        source, keys, settings, time, (activity, activities)
    )
    order = argsort_events(stream, times.asi8)
    stream.sort()  # faster than stream[order]
    activity = gather_codes(activity, order)
    events = Events(source, keys, order, stream, streams, activity, activities, times.take(order))
    events = replace(events, time_options=settings.time_options)
    events = _add_intervals(events, interval, settings)
    events = events.add_note(_describe_columns(keys, events.keys.interval_columns))
    if settings.order_keys or not settings.raw_events:
        events = order_tied_events(events, settings.order_keys)
    events, traffic = _interpret_web_log(events, settings)
    if not (settings.as_recorded or settings.by == "log"):
        events = exclude_secondary_rows(events, traffic, pair_lifecycle=not settings.raw_events)
    if settings.by == "stream" and not has_idle_time(events):
        events = replace(events, intervals=None)
    return events


def _read_times(
    source: pd.DataFrame, column: str, settings: Settings
) -> tuple[pd.DataFrame, pd.DatetimeIndex, tuple[pd.Series, pd.Series] | None]:
    """Return the rows that have a time, their times, and their start and end columns if any."""
    options = {**settings.time_options, "drop_untimed": settings.drop_untimed}
    times = parse_time_columns(source, column, **options)
    if not settings.is_timestamp_explicit:
        validate_time_resolution(source, column, times)
    source = propagate_offsets(source, times)
    interval = None
    if settings.start_timestamp_key or not settings.raw_events:
        interval = read_interval_columns(source, times, settings.start_timestamp_key, options)
    if interval is not None:  # An activity that is still in progress has only its start.
        times = times.fillna(interval[0].dt.tz_convert(times.dt.tz))
    if times.hasnans:
        has_time = times.notna().to_numpy()
        _report_missing_timestamps(~has_time, column, settings.drop_untimed)
        source, times = source[has_time], times[has_time]
        interval = interval and (interval[0][has_time], interval[1][has_time])
    return source, pd.DatetimeIndex(times), interval


def _encode_activities(source: pd.DataFrame, keys: ColumnKeys) -> tuple[Codes, ColumnKeys]:
    values, preset_columns = source[keys.activity], find_preset_columns(source, "activity")
    if preset_columns[:1] == [keys.activity]:
        for name in preset_columns[1:]:
            values = values.astype("str").fillna(source[name].astype("str"))
            keys = replace(keys, is_activity_derived=True)
    activity, activities = encode_labels(values, NO_ACTIVITY)
    if NO_ACTIVITY in activities:
        is_missing = activity == activities.get_loc(NO_ACTIVITY)
        warn(f"{_describe_missing(is_missing, keys.activity)} They are kept as {NO_ACTIVITY!r}.")
    return (activity, activities), keys


def _encode_streams(
    source: pd.DataFrame, keys: ColumnKeys, settings: Settings, time: IntArray, activities: Codes
) -> tuple[pd.DataFrame, ColumnKeys, Codes]:
    """Return ``source`` and ``keys`` with any derived user column, and each row's stream."""
    if keys.stream is None:
        return source, keys, (np.zeros(len(source), dtype=np.int32), pd.Index(["log"]))
    column, ids = keys.stream, source[keys.stream]
    missing_label = NO_CASE if column == keys.case_id else NO_USER
    has_other_ids = settings.join_ids and bool(find_anonymous_id_columns(list(source), column))
    # Only segment groups by "stream". It splits an oversized trace anyway, and it has no option
    # for user placeholders, which the other verbs have.
    if column != keys.case_id and (settings.by == "stream" or has_other_ids):
        codes, labels = encode_ids(ids)
        if len(labels) == 1 and not has_other_ids:
            codes = encode_labels(ids)[0]
        elif not (is_used := np.bincount(codes + 1, minlength=len(labels) + 1)[1:] > 0).all():
            warn(f"In the column {column!r}, {format_items(labels[~is_used])} counts as empty.")
        identities = None
        is_only_user = settings.by == "stream" and len(labels) == 1
        if settings.join_ids or (is_only_user and not settings.raw_events):
            is_logout = np.asarray(activities[1].str.contains(LOGOUT_PATTERN))[activities[0]]
            table = source if settings.join_ids else source[[column]]
            identities = resolve_identities(table, column, (codes, labels), time, is_logout)
        if identities is not None:
            source = source.assign(**{JOINED_USER: identities.ids})
            keys = replace(keys, stream=JOINED_USER, identity_columns=identities.columns)
            codes, labels = encode_labels(identities.ids, NO_USER)
        elif codes.min() < 0:
            codes, labels = encode_labels(pd.Series(decode_labels(labels, codes)), NO_USER)
    else:
        is_masked = column == keys.case_id and settings.by != "stream"
        codes, labels = encode_labels(mask_null_literals(ids) if is_masked else ids, missing_label)
        validate_ids(labels, ids)
    if missing_label in labels:
        description = _describe_missing(codes == labels.get_loc(missing_label), column)
        if len(labels) == 1:
            option = "case_id_key" if column == keys.case_id else "user_key"
            raise CaseNotionError(f"{description} That is all of them: choose another {option}.")
        warn(f"{description} They are kept apart from the others, under {missing_label!r}.")
    return source, keys, (codes, labels)


def _add_intervals(
    events: Events, interval: tuple[pd.Series, pd.Series] | None, settings: Settings
) -> Events:
    keys = events.keys
    is_timestamp_fixed = settings.is_timestamp_explicit or keys.timestamp == TIMESTAMP
    if interval is not None:
        starts, ends = map(pd.DatetimeIndex, interval)
    elif settings.raw_events and settings.duration_key is None:
        return events
    elif durations := read_duration_column(events, settings.duration_key):
        name, starts, ends = durations
        events = replace(events, keys=replace(keys, interval_columns=(keys.timestamp, name)))
    else:
        return events
    is_end = bool(find_named_columns([keys.timestamp], END_NAMES))
    return attach_intervals(events, starts, ends, use_end_times=is_end or not is_timestamp_fixed)


def _interpret_web_log(events: Events, settings: Settings) -> tuple[Events, IntArray | None]:
    """Return ``events`` with pages as activities, and the result of ``classify_traffic``."""
    is_web_log = web.has_url_activities(events.activity, events.activities)
    is_kept = settings.automated_traffic == "keep"
    traffic = None if is_kept else web.classify_traffic(events, is_web_log)
    if is_web_log and settings.normalize_urls:
        pages = web.normalize_url_labels(events.activities)
        if not pages.equals(events.activities):
            codes, pages = encode_labels(pd.Series(pages))
            keys = replace(events.keys, is_activity_derived=True)
            events = events.add_note(
                f"Without ids and queries, {format_count(len(codes), 'URL')} are "
                f"{format_count(len(pages), 'page')} (normalize_urls)."
            )
            events = replace(events, keys=keys, activity=codes[events.activity], activities=pages)
    if traffic is None:
        return events, None
    user_count, asset_count, crawler_count = np.bincount(traffic, minlength=3).tolist()
    assets = format_count(asset_count, "asset request")
    counts = f"{assets} and {format_count(crawler_count, 'crawler event')}"
    if not user_count:
        warn(f"The log has only {counts}, so they are treated as users' events.")
        return events, None
    if settings.automated_traffic == "drop":
        is_retained = np.zeros(len(events), dtype=bool)
        is_retained[events.order] = traffic == web.USER_TRAFFIC
        events = events.filter_source(is_retained).remove_unused_labels()
        return events.add_note(f"{counts} are dropped."), None
    row_traffic = np.empty_like(traffic)
    row_traffic[events.order] = traffic
    source = events.source.assign(**{web.TRAFFIC: decode_labels(web.TRAFFIC_LABELS, row_traffic)})
    note = f"{counts} are not counted here; {web.TRAFFIC!r} marks them (automated_traffic)."
    return replace(events, source=source).add_note(note), traffic


def _describe_columns(keys: ColumnKeys, interval_columns: Sequence[str]) -> str:
    times = " with ".join(map(repr, interval_columns or [keys.timestamp]))
    parts = [f"activity {keys.activity!r}", f"time {times}"]
    if keys.stream is not None:
        role = "case" if keys.stream == keys.case_id else "user"
        columns = " with ".join(map(repr, keys.identity_columns or [keys.stream]))
        parts.append(f"{role} {columns}" + " (found from its values)" * keys.is_stream_inferred)
    return f"Columns: {', '.join(parts)}."


def _report_missing_timestamps(is_missing: BoolArray, column: str, drop_untimed: bool) -> None:
    description = _describe_missing(
        is_missing, column, "empty or unreadable" if drop_untimed else "empty"
    )
    if is_missing.all():
        raise CaseNotionError(f"{description} That is all of them: choose another timestamp_key.")
    if not drop_untimed:
        raise CaseNotionError(
            f"{description} Events without a timestamp cannot be ordered. Fill in the values, or "
            "drop these events with drop_untimed=True."
        )
    warn(f"{description} They are left out.")


def _describe_missing(is_missing: BoolArray, column: str, state: str = "empty") -> str:
    row_numbers = np.flatnonzero(is_missing) + 1
    listed_rows = format_items(row_numbers[:_MAX_LISTED_ROWS].tolist())
    if len(row_numbers) > _MAX_LISTED_ROWS:
        listed_rows += ", ..."
    return (
        f"The column {column!r} is {state} in {format_count(len(row_numbers), 'event')} of "
        f"{len(is_missing):,} (data {'row' if len(row_numbers) == 1 else 'rows'} {listed_rows})."
    )
