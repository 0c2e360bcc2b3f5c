"""Find when each activity starts and ends: from two columns, a duration or lifecycle events."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.column_names import END_NAMES, LIFECYCLE_NAMES, START_NAMES
from pm4py_casenotion.core.columns import (
    CASE_PREFIX,
    START_TIMESTAMP,
    TIMESTAMP,
    find_named_columns,
    make_unique_name,
    resolve_column,
    select_evidence_columns,
    split_column_name,
)
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_count
from pm4py_casenotion.core.sorting import argsort_events, mark_run_starts
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.timestamps.column_context import NAT_TICKS
from pm4py_casenotion.timestamps.split_columns import parse_time_columns

START_TRANSITIONS = ("start", "started")
_DURATION_NAME = re.compile(
    r"(?i)^(?!.*(session|visit|total|case)).*"
    r"(duration|dauer|dur[eé]e|duraci[oó]n|elapsed|time.?spent|(work(ing)?|handling|processing).?time)"
)
_SECONDS_BY_UNIT_PATTERN = {
    "ms|msecs?|millis(econds)?": 1e-3,
    "s|secs?|seconds|sekunden": 1.0,
    "mins?|minutes|minuten": 60.0,
    "h|hrs|hours|stunden": 3600.0,
}
_UNNAMED_UNIT_SECONDS = (1.0, 1e-3, 60.0)
_MAX_DURATION_SECONDS = 1e10
# The start and end of a session or a contract repeat across its events.
_MIN_DISTINCT_RATIO = 0.8
_MAX_NEGATIVE_SHARE = 0.05
_MAX_OVERLAP_SHARE = 0.15
_MIN_EXPLAINED_SHARE = 0.5
_MAX_WORKING_SECONDS = 4 * 3600
_SAMPLE_SIZE = 10_000


def find_interval_candidates(columns: list[Any], timestamp_column: str) -> list[str]:
    """Return the ``columns`` that are named like a start, an end or a duration."""
    columns = _select_event_columns(columns, timestamp_column)
    named_columns = find_named_columns(columns, (*START_NAMES, *END_NAMES))
    return named_columns + list(filter(_DURATION_NAME.search, columns))


def read_interval_columns(
    source: pd.DataFrame,
    times: pd.Series,
    start_timestamp_key: str | None,
    time_options: Mapping[str, Any],
) -> tuple[pd.Series, pd.Series] | None:
    """Return the parsed start and end columns, or None. ``times`` may be either of them."""
    if start_timestamp_key is not None:
        start_column = resolve_column(source.columns, start_timestamp_key, "start_timestamp_key")
        if start_column != times.name:
            return parse_time_columns(source, start_column, **time_options), times
    is_start = start_timestamp_key is not None or find_named_columns([times.name], START_NAMES)
    is_end = find_named_columns([times.name], END_NAMES)

    def parse_partner(names: tuple[str, ...], is_expected: bool) -> pd.Series | None:
        for name in find_named_columns(_select_event_columns(list(source), times.name), names):
            sample = source[name].head(_SAMPLE_SIZE)
            is_certain = is_expected or name == START_TIMESTAMP
            distinct_count = times.head(_SAMPLE_SIZE)[sample.notna()].nunique()
            if is_certain or sample.astype(str).nunique() >= _MIN_DISTINCT_RATIO * distinct_count:
                try:
                    partner = parse_time_columns(source, name, **time_options)
                except CaseNotionError:
                    if is_certain and find_named_columns([name], names[:3]):
                        raise
                    continue
                # A start date beside exact times is an attribute, such as the start of a leave.
                if partner.notna().any() and (_has_hours(partner) or not _has_hours(times)):
                    return partner
        return None

    starts = None if is_start else parse_partner(START_NAMES, bool(is_end))
    ends = (
        None
        if is_end or (times.name == TIMESTAMP and starts is not None)
        else (parse_partner(END_NAMES, bool(is_start)))
    )
    if starts is None and ends is None:
        return None
    starts, ends = (times if column is None else column for column in (starts, ends))
    # The event time lies within its interval, unlike the period of a booking that it records.
    is_outside = (starts > times) | (ends < times)
    return None if is_outside.mean() > _MAX_NEGATIVE_SHARE else (starts, ends)


def attach_intervals(
    events: Events, starts: pd.DatetimeIndex, ends: pd.DatetimeIndex, use_end_times: bool
) -> Events:
    """Return ``events`` with intervals. ``starts`` and ``ends`` are in source order.

    :param use_end_times: whether the ends replace the timestamps, as pm4py expects.
    """
    if (is_negative := ends < starts).any():
        warn(
            f"The end precedes the start in {format_count(int(is_negative.sum()), 'event')}, first "
            f"in data row {is_negative.argmax() + 1:,}. Their durations are treated as unknown."
        )
    is_unknown = is_negative | starts.isna() | ends.isna()
    intervals = np.where(
        is_unknown, NAT_TICKS, [starts.as_unit("us").asi8, ends.as_unit("us").asi8]
    )
    times = events.timestamps.take(np.argsort(events.order))
    source, keys = events.source.copy(deep=False), events.keys
    if use_end_times:
        completions = ends.tz_convert(times.tz).where(~is_unknown, times)
        if not completions.equals(times):
            source[TIMESTAMP], keys = completions, replace(keys, timestamp=TIMESTAMP)
            events = replace(events, timestamps=completions.take(events.order))
            events = events.regroup_streams(events.stream, events.streams)
    if use_end_times or not (starts == times).all():
        if START_TIMESTAMP in source and START_TIMESTAMP not in keys.interval_columns:
            original_name = make_unique_name("casenotion:original_start_timestamp", source)
            source = source.rename(columns={START_TIMESTAMP: original_name})
        # pm4py's performance functions need a start in every row.
        source[START_TIMESTAMP] = starts.tz_convert(times.tz).where(starts.notna(), times)
    return replace(events, source=source, keys=keys, intervals=intervals)


def read_duration_column(
    events: Events, duration_key: str | None
) -> tuple[str, pd.DatetimeIndex, pd.DatetimeIndex] | None:
    """Return the duration column, and the starts and ends that it implies in source order.

    The values decide what the names leave open: the unit, whether the timestamp is the start or
    the end, and whether an undeclared column is working time at all.
    """
    source, timestamp_column = events.source, events.keys.timestamp
    if duration_key is None:
        names = filter(_DURATION_NAME.search, _select_event_columns(list(source), timestamp_column))
    else:
        names = filter(None, [resolve_column(source.columns, duration_key, "duration_key")])
    directions = [1, -1]
    if find_named_columns([timestamp_column], START_NAMES):
        directions = [1]
    elif find_named_columns([timestamp_column], END_NAMES):
        directions = [-1]
    for name in names:
        amounts, unit = _parse_durations(source[name])
        if amounts is None:
            if duration_key is None:
                continue
            raise CaseNotionError(
                f"duration_key={duration_key!r} must name a column of timedeltas or seconds that "
                "are finite and non-negative."
            )
        units = (unit or 1.0,) if unit or duration_key else _UNNAMED_UNIT_SECONDS
        fits = {
            (unit, direction): _measure_fit(events, amounts[events.order] * unit, direction)
            for unit in units
            for direction in directions
        }
        unit, direction = max(fits, key=lambda key: fits[key][0] - fits[key][1])
        explained_share, overlap_share = fits[unit, direction]
        is_supported = len(directions) == 1 or explained_share >= _MIN_EXPLAINED_SHARE
        if duration_key is not None or (is_supported and overlap_share <= _MAX_OVERLAP_SHARE):
            times = events.timestamps.take(np.argsort(events.order))
            other_times = times + pd.to_timedelta(np.round(direction * amounts * unit * 1e6), "us")
            return (name, times, other_times) if direction > 0 else (name, other_times, times)
    return None


def pair_lifecycle_events(events: Events, group: IntArray) -> tuple[IntArray, IntArray]:
    """Return the indices of the start events that have a completion, and of those completions.

    Within one ``group``, activity and instance, the first start pairs with the first completion.
    If some event there has no partner, only adjacent events pair, so that one missing
    completion does not shift every later pair.
    """
    no_pairs = np.empty(0, dtype=np.int64)
    columns = find_named_columns(events.source, LIFECYCLE_NAMES)
    if not columns:
        return no_pairs, no_pairs
    codes, labels = events.encode_column(columns[0], "complete")
    transitions = labels.str.strip().str.lower()
    step = transitions.isin(START_TRANSITIONS).astype(np.int8)
    step = (step - transitions.isin(["complete", "completed", "end"]))[codes]
    indices = np.flatnonzero((step != 0) & ~events.unowned)
    if not (step[indices] > 0).any():
        return no_pairs, no_pairs
    keys = [group, events.activity]
    keys += [
        events.encode_column(name)[0]
        for name in find_named_columns(events.source, ("conceptinstance",))
    ]
    instance = pd.DataFrame(dict(enumerate(keys))).groupby(list(range(len(keys)))).ngroup()
    indices = indices[argsort_events(instance.to_numpy()[indices])]
    step, is_first = step[indices].astype(np.int64), mark_run_starts(instance.to_numpy()[indices])
    first_indices, run = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    open_counts = np.cumsum(step)
    open_counts -= (open_counts - step)[first_indices][run]
    is_balanced = np.add.reduceat(step, first_indices) == 0
    is_balanced &= np.minimum.reduceat(open_counts, first_indices) >= 0
    is_paired: BoolArray = is_balanced[run]
    is_adjacent = (step[:-1] > 0) & (step[1:] < 0) & ~is_first[1:]
    is_paired[:-1] |= is_adjacent
    is_paired[1:] |= is_adjacent
    return indices[is_paired & (step > 0)], indices[is_paired & (step < 0)]


def has_idle_time(events: Events) -> bool:
    """Return False if the intervals of ``events`` absorb even the pauses between workdays.

    Their ends were then derived from the next event, and say nothing about working time.
    """
    if not events.has_intervals or (events.gap > 1).any():
        return True
    return not (events.duration > _MAX_WORKING_SECONDS).any()


def _select_event_columns(columns: list[Any], timestamp_column: object) -> list[str]:
    return [
        name
        for name in select_evidence_columns(columns)
        if name != timestamp_column and not name.startswith(CASE_PREFIX)
    ]


def _has_hours(times: pd.Series) -> bool:
    sample = times.dropna().head(_SAMPLE_SIZE).dt
    return bool((sample.hour + sample.minute + sample.second).any())


def _parse_durations(values: pd.Series) -> tuple[FloatArray | None, float | None]:
    """Return the amounts in ``values`` (None if invalid), and their unit in seconds if known."""
    words = split_column_name(values.name)
    units = [
        seconds
        for pattern, seconds in _SECONDS_BY_UNIT_PATTERN.items()
        if words and re.fullmatch(pattern, words[-1])
    ]
    amounts, unit = None, next(iter(units), None)
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        if values.dtype.kind not in "iufm":
            values = values.astype("str").str.strip().str.replace(",", ".").replace("", None)
            try:
                values = pd.to_numeric(values)
            except ValueError:
                values = pd.to_timedelta(values)
        if values.dtype.kind == "m":
            values, unit = values.dt.total_seconds(), 1.0
        amounts = values.to_numpy(dtype=float, na_value=np.nan)
    if amounts is None or ((amounts < 0) | (amounts > _MAX_DURATION_SECONDS)).any():
        return None, None
    return amounts, unit


def _measure_fit(events: Events, seconds: FloatArray, direction: int) -> tuple[float, float]:
    """Compare durations with the time to the next (``direction`` 1) or previous (-1) event.

    Return the share of working time that fills at least half of that time, and the share of
    durations that exceed it.
    """
    available = np.roll(events.gap, -1) if direction > 0 else events.gap
    is_measured = (seconds > 0) & ~np.isnan(available)
    if not is_measured.any():
        return 0.0, 0.0
    seconds, available = seconds[is_measured], available[is_measured]
    resolution = 1 if (available % 60).any() else 60
    is_overlap = seconds > available + resolution
    is_explained = ~is_overlap & (2 * seconds >= available)
    return float(seconds[is_explained].sum() / seconds.sum()), float(is_overlap.mean())
