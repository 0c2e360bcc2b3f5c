"""Aggregation of events into object attributes (table 3 of the paper)."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pm4py_casenotion.clusters.features.object_table import (
    CUMULATIVE,
    MARGINAL,
    OTHER_LABEL,
    REPRESENTATIVE,
    Attribute,
    AttributeColumn,
    Measure,
)
from pm4py_casenotion.clusters.features.sampling_error import HALF_WEIGHT_EVENT_COUNT
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.columns import derive_column_noun
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.events.table import Events

MAX_LEVEL_COUNT = 50
"""Less frequent activities, roles or values are counted together."""
TYPICAL_TIME, LEAD_TIME, ACTIVE_DAYS = "typical time", "lead time", "active days"
# Counts, totals and extremes all correlate with the event count. At full weight they would
# cluster objects by volume instead of behavior.
VOLUME_WEIGHT, _EXTREME_WEIGHT = 0.1, 0.05
TYPICAL_TIME_WEIGHT, _MEAN_TIME_WEIGHT = 0.7, 0.2
_HOUR_SECONDS, _DAY_SECONDS = 3600, 86_400
_NIGHT_START_HOUR, _NIGHT_END_HOUR = 22, 6
_MIN_SHIFTED_DATE_COUNT = 10


@dataclass(frozen=True)
class ObjectAggregator:
    """Per-object reductions over events."""

    events: Events
    object_indices: IntArray
    object_count: int

    @cached_property
    def event_counts(self) -> FloatArray:
        """The number of events of each object."""
        return np.bincount(self.object_indices, minlength=self.object_count).astype(float)

    def compute_sum(self, values: FloatArray) -> FloatArray:
        """Return each object's sum of ``values``."""
        return np.bincount(self.object_indices, values, self.object_count).astype(float)

    def compute_mean(self, values: FloatArray) -> FloatArray:
        """Return each object's mean of the finite ``values``; NaN if it has none."""
        is_missing = ~np.isfinite(values)
        missing_counts = np.bincount(self.object_indices[is_missing], minlength=self.object_count)
        counts = self.event_counts - missing_counts
        sums = self.compute_sum(np.where(is_missing, 0, values))
        return sums / np.where(counts > 0, counts, np.nan)

    def read_numbers(self, column: str) -> FloatArray:
        """Return each event's value of ``column`` as a float; NaN if it is no number."""
        values = pd.to_numeric(self.events.column(column), errors="coerce")
        return values.to_numpy(dtype=float, na_value=np.nan)

    def compute_extreme(self, values: FloatArray, reducer: np.ufunc) -> FloatArray:
        """Return each object's ``values`` reduced by ``reducer``: ``np.fmin`` or ``np.fmax``."""
        extremes = np.full(self.object_count, np.nan)
        reducer.at(extremes, self.object_indices, values)
        return extremes

    def count_distinct(self, codes: IntArray, mask: BoolArray | None = None) -> FloatArray:
        """Return each object's number of distinct ``codes``, in all events or those in ``mask``.

        The code -1 is ignored, and must not occur in ``mask``.
        """
        pairs = self.object_indices << 32
        pairs |= codes  # -1 stays -1
        pairs = pairs[mark_run_starts(pairs) & (pairs >= 0) if mask is None else mask]
        pairs.sort()
        object_indices = pairs[mark_run_starts(pairs)] >> 32
        return np.bincount(object_indices, minlength=self.object_count).astype(float)


def build_volume_columns(
    aggregator: ObjectAggregator, related_codes: Mapping[str, IntArray]
) -> Iterator[AttributeColumn]:
    """Yield the counts of events, distinct activities and distinct ``related_codes``."""
    yield Attribute("events", CUMULATIVE, "events", VOLUME_WEIGHT), aggregator.event_counts
    attribute = Attribute("distinct activities", MARGINAL, "count", _EXTREME_WEIGHT)
    yield attribute, aggregator.count_distinct(aggregator.events.activity)
    weight = VOLUME_WEIGHT / math.sqrt(len(related_codes) + 1)
    for column, codes in related_codes.items():
        attribute = Attribute(format_distinct_name(column), CUMULATIVE, "count", weight, column)
        yield attribute, aggregator.count_distinct(codes)


def build_time_columns(
    aggregator: ObjectAggregator, seconds: FloatArray
) -> Iterator[AttributeColumn]:
    """Yield statistics of the step durations ``seconds``.

    The typical time is the geometric mean, which is robust to a few very long steps.
    """
    typical_times = np.expm1(aggregator.compute_mean(np.log1p(seconds)))
    yield Attribute(TYPICAL_TIME, REPRESENTATIVE, "time", TYPICAL_TIME_WEIGHT), typical_times
    mean_times = aggregator.compute_mean(seconds)
    yield Attribute("mean time", REPRESENTATIVE, "time", _MEAN_TIME_WEIGHT), mean_times
    total_times = aggregator.compute_sum(np.fmax(seconds, 0))
    total_times[np.isnan(typical_times)] = np.nan
    yield Attribute("total time", CUMULATIVE, "time", _EXTREME_WEIGHT), total_times
    for name, reducer in (("least time", np.fmin), ("greatest time", np.fmax)):
        attribute = Attribute(name, MARGINAL, "time", _EXTREME_WEIGHT)
        yield attribute, aggregator.compute_extreme(seconds, reducer)


def build_lead_time_column(aggregator: ObjectAggregator, all_events: Events) -> AttributeColumn:
    """Return the median duration of each object's cases, measured on ``all_events``."""
    starts = np.flatnonzero(all_events.first)
    spans = np.maximum.reduceat(all_events.end_time, starts)
    spans -= np.minimum.reduceat(all_events.start_time, starts)
    case_seconds = np.full(len(all_events.streams), np.nan)
    case_seconds[all_events.stream[starts]] = np.where(
        all_events.unowned[starts], np.nan, spans / 1e6
    )
    pairs = np.sort(aggregator.object_indices << 32 | aggregator.events.stream)
    pairs = pairs[mark_run_starts(pairs)]
    medians = pd.Series(case_seconds[pairs & 0xFFFFFFFF]).groupby(pairs >> 32).median()
    return Attribute(LEAD_TIME, REPRESENTATIVE, "time", 0.0), medians.to_numpy()


@dataclass(frozen=True)
class Calendar:
    """The local date and time of each event."""

    days: IntArray
    """Days since the first event."""
    minutes: IntArray
    """The minute of the hour."""
    is_date_only: BoolArray
    masks: dict[str, BoolArray]
    """The events at night and at the weekend."""


def compute_calendar(events: Events) -> Calendar:
    """Return the calendar fields of ``events``."""
    times = events.local_time
    seconds = times.asi8 // (np.timedelta64(1, "s") // np.timedelta64(1, times.unit))
    days = (seconds // _DAY_SECONDS).astype(np.int32)
    half_day = _DAY_SECONDS // 2
    midnight_offsets = ((seconds + half_day) % _DAY_SECONDS - half_day).astype(np.int32)
    is_night = midnight_offsets >= (_NIGHT_START_HOUR - 24) * _HOUR_SECONDS
    is_night &= midnight_offsets < _NIGHT_END_HOUR * _HOUR_SECONDS
    is_weekend = (days + 3) % 7 >= 5  # day 0 is a Thursday
    is_date_only = _mark_date_only_events(events, midnight_offsets, is_night)
    if is_date_only.any():
        is_night &= ~is_date_only
        # After a time zone conversion, even the weekday may be wrong.
        is_weekend &= ~is_date_only | (midnight_offsets == 0)
    minutes = (midnight_offsets // 60 % 60).astype(np.int8)
    masks = {"night": is_night, "weekend": is_weekend}
    return Calendar(days - days.min(), minutes, is_date_only, masks)


def build_calendar_columns(
    aggregator: ObjectAggregator, calendar: Calendar
) -> Iterator[AttributeColumn]:
    """Yield the count of active days, and the shares of them with night and weekend events."""
    day_counts = aggregator.count_distinct(calendar.days)
    yield Attribute(ACTIVE_DAYS, CUMULATIVE, "count", 0.0), day_counts
    for label, mask in calendar.masks.items():
        attribute = Attribute(f"{label} share", REPRESENTATIVE, "hours", 0.0, label=label)
        yield attribute, aggregator.count_distinct(calendar.days, mask) / day_counts


def _mark_date_only_events(
    events: Events, midnight_offsets: IntArray, is_night: BoolArray
) -> BoolArray:
    """Return the mask of events whose activity is recorded with a date but no time of day.

    Such an activity is always at midnight, or at two night times that differ by the hour of
    daylight saving time.
    """
    activity_count = len(events.activities)
    min_offsets = np.full(activity_count, _DAY_SECONDS, dtype=np.int32)
    max_offsets = np.full(activity_count, -_DAY_SECONDS, dtype=np.int32)
    np.minimum.at(min_offsets, events.activity, midnight_offsets)
    np.maximum.at(max_offsets, events.activity, midnight_offsets)
    is_date_only = (min_offsets >= -60) & (max_offsets <= 0)  # 23:59 denotes the end of a day
    if (spans_one_hour := max_offsets - min_offsets == _HOUR_SECONDS).any():
        is_extreme = midnight_offsets == min_offsets[events.activity]
        is_extreme |= midnight_offsets == max_offsets[events.activity]
        counts, night_counts, extreme_counts = (
            np.bincount(events.activity, mask, activity_count)
            for mask in (None, is_night, is_extreme)
        )
        is_date_only |= (
            spans_one_hour
            & (extreme_counts == counts)
            & (counts >= _MIN_SHIFTED_DATE_COUNT)
            & (night_counts > 0)
        )
    return is_date_only[events.activity]


def build_share_columns(
    aggregator: ObjectAggregator,
    column: str,
    encoding: tuple[IntArray, pd.Index],
    levels: Sequence[str] | None,
    measure: Measure,
    weight: float,
) -> Iterator[AttributeColumn]:
    """Yield the share of each value of ``column``: the paper's one-hot columns, averaged.

    :param encoding: the code of each event, and the label of each code.
    :param levels: the labels to count; the most frequent ones if None.
    """
    codes, labels = encoding
    if levels is None:
        levels = _select_frequent_levels(aggregator, codes, labels)
    level_indices = pd.Index(levels, dtype=labels.dtype).get_indexer(labels)
    if OTHER_LABEL in levels:
        level_indices[level_indices < 0] = list(levels).index(OTHER_LABEL)
    bin_count = len(levels) + 1  # bin 0 collects the events that match no level
    bins = aggregator.object_indices * bin_count
    bins += np.append(level_indices + 1, 0).astype(np.int8)[codes]
    counts = np.bincount(bins, minlength=aggregator.object_count * bin_count).reshape(-1, bin_count)
    prefix = "share" if measure == "mix" else derive_column_noun(column)
    for label, level_counts in zip(levels, counts[:, 1:].T, strict=True):
        attribute = Attribute(f"{prefix}: {label}", REPRESENTATIVE, measure, weight, column, label)
        yield attribute, level_counts / aggregator.event_counts


def _select_frequent_levels(
    aggregator: ObjectAggregator, codes: IntArray, labels: pd.Index
) -> list[str]:
    # These weights keep both very large and very small objects from dominating the ranking.
    weights = 1 / (aggregator.event_counts + HALF_WEIGHT_EVENT_COUNT)
    frequencies = np.bincount(codes + 1, weights[aggregator.object_indices], len(labels) + 1)[1:]
    ranking = np.argsort(-frequencies.round(9), kind="stable")[: np.count_nonzero(frequencies)]
    levels = [label for label in labels[ranking[:MAX_LEVEL_COUNT]] if label != OTHER_LABEL]
    return [*levels, OTHER_LABEL] if len(levels) < len(ranking) else levels


def build_mean_column(aggregator: ObjectAggregator, column: str, weight: float) -> AttributeColumn:
    """Return each object's mean of the numeric ``column``."""
    name = f"mean {str(column).rpartition(':')[2]}"
    attribute = Attribute(name, REPRESENTATIVE, "number", weight, column)
    return attribute, aggregator.compute_mean(aggregator.read_numbers(column))


def format_distinct_name(column: str) -> str:
    """Return the name of the attribute that counts the distinct values of ``column``."""
    return f"distinct {pluralize_noun(derive_column_noun(column))}"


def pluralize_noun(noun: str) -> str:
    """Return the English plural of ``noun``.

    >>> pluralize_noun("vendor"), pluralize_noun("company"), pluralize_noun("offers")
    ('vendors', 'companies', 'offers')
    """
    if re.search(r"[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun if noun.endswith("s") else noun + "s"
