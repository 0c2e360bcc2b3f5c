"""Attribute values per object and day: the sampling unit of the outlier test.

The events of one day are strongly correlated, for example through a mass transaction.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pm4py_casenotion.clusters.features.aggregation import Calendar, ObjectAggregator
from pm4py_casenotion.clusters.features.object_table import OTHER_LABEL, DailyValues
from pm4py_casenotion.clusters.indexing import find_size_cap
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray

_MAX_ROW_COUNT, _MIN_DAYS_PER_OBJECT = 200_000, 20
"""Beyond this number of rows, each object's days are sampled, but not below this number."""


def build_daily_values(
    aggregator: ObjectAggregator,
    names: pd.Index,
    attributes: pd.DataFrame,
    calendar: Calendar,
    seconds: FloatArray,
    mix_encoding: tuple[IntArray, pd.Index],
) -> DailyValues:
    """Return the daily values of the ``attributes`` that the outlier test supports.

    Counts, times and numbers are on a logarithmic scale, so that one event cannot dominate a day.

    :param seconds: the step duration of each event.
    :param mix_encoding: the activity or role code of each event, and the label of each code.
    """
    day_indices, keys = pd.factorize((aggregator.object_indices << 32) | calendar.days, sort=True)
    day_objects = keys >> 32
    is_kept = _sample_days(np.bincount(day_objects))
    days = ObjectAggregator(aggregator.events, day_indices, len(keys))
    columns = {
        name: values[is_kept].astype(np.float32)
        for name, values in _compute_columns(days, attributes, calendar, seconds, mix_encoding)
    }
    return DailyValues(pd.DataFrame(columns), pd.Series(np.bincount(day_objects[is_kept]), names))


def _sample_days(day_counts: IntArray) -> BoolArray:
    """Return the mask of evenly spaced days, given the consecutive ``day_counts`` per object."""
    max_count = max(
        find_size_cap(day_counts, _MAX_ROW_COUNT) or day_counts.max(), _MIN_DAYS_PER_OBJECT
    )
    totals = np.repeat(day_counts, day_counts)
    ranks = np.arange(len(totals)) - np.repeat(day_counts.cumsum() - day_counts, day_counts)
    return (ranks + 1) * max_count // totals > ranks * max_count // totals


def _compute_columns(
    days: ObjectAggregator,
    attributes: pd.DataFrame,
    calendar: Calendar,
    seconds: FloatArray,
    mix_encoding: tuple[IntArray, pd.Index],
) -> Iterator[tuple[str, FloatArray]]:
    def count_events(mask: BoolArray) -> IntArray:
        return np.bincount(days.object_indices[mask], minlength=days.object_count)

    codes, labels = mix_encoding
    mix_labels = attributes["label"][attributes["measure"] == "mix"]
    log_seconds = days.compute_mean(np.log1p(seconds))
    for name, attribute in attributes.iterrows():
        match attribute["measure"], attribute["kind"], attribute["weight"] > 0:
            case "events", _, _:
                yield name, np.log(days.event_counts)
            case "mix", _, _:
                is_match = labels == attribute["label"]
                if attribute["label"] == OTHER_LABEL:
                    is_match |= ~labels.isin(mix_labels)
                yield name, count_events(is_match[codes]) / days.event_counts
            case "hours", _, _:
                # A busy day more often has some event at night, so the share of events is tested.
                yield name, count_events(calendar.masks[attribute["label"]]) / days.event_counts
            case "time", "representative", True:
                yield name, log_seconds
            case "number", _, True if attribute["source"] in days.events.source:
                means = days.compute_mean(days.read_numbers(attribute["source"]))
                yield name, np.arcsinh(means / (np.nanmedian(np.abs(means)) or 1) * 10)
