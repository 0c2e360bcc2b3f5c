"""The values of a log's columns and clock that were known before each provider step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.columns import resolve_column
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.journeys.effects.decisions import Visits
from pm4py_casenotion.journeys.preprocessing.pipeline import Preprocessor

_DERIVED_PREFIX = "casenotion:"
"""The columns that this package inserts describe whole cases, including their future."""
_MIN_NUMERIC_SHARE = 0.9
_MAX_EXPLAINED_VARIANCE, _MAX_LENGTH_CORRELATION = 0.9, 0.98
_MIN_PURE_COUNT, _MIN_NAMED_SHARE = 10, 0.95
_EDGE_ACTIVITY_COUNT = 3
"""The number of first and of last events whose activities are attributes."""
_MAX_LEAKAGE_CASE_COUNT = 20_000
_MICROSECONDS_PER_HOUR = 3_600_000_000


@dataclass(frozen=True)
class Attribute:
    """One value for each visit: a number, or the code of a category. NaN is missing."""

    name: str
    values: FloatArray
    is_numeric: bool


@dataclass(frozen=True)
class Attributes:
    """The attributes to adjust for, the columns that they come from, and the rejected columns."""

    items: list[Attribute]
    adjusted_columns: list[str]
    leaking_columns: list[str]


def collect_attributes(
    events: Events, visits: Visits, preprocessor: Preprocessor, adjust_for: Sequence[str] | None
) -> Attributes:
    """Return the attributes of ``visits`` from the columns ``adjust_for``, or all safe ones."""
    starts = find_case_starts(events, visits.event_indices)
    detector = _LeakageDetector(events, visits, starts)
    items = list(_iter_sequence_attributes(events, visits, starts, detector))
    adjusted_columns, leaking_columns = [], []
    for column in _list_columns(events, preprocessor, adjust_for):
        event_values, labels = _read_column(events, column)
        if _is_determined_by_activity(events, event_values):
            continue
        is_present = ~np.isnan(event_values)
        present_indices = np.flatnonzero(is_present)
        is_change = mark_run_starts(event_values[is_present])
        is_constant = not (is_change & ~mark_run_starts(events.stream[is_present])).any()
        # A value on the provider's own event may result from the choice, unless the case has
        # only that value and no earlier event.
        ends = np.maximum(visits.event_indices, starts + is_constant)
        first, last = np.searchsorted(present_indices, [starts, ends])
        known_values = np.append(event_values[is_present], np.nan)
        latest = known_values[np.where(first < last, last - 1, -1)]
        if len(pd.unique(latest)) < 2:
            continue
        attribute = Attribute(str(column), latest, labels is None)
        if adjust_for is None and is_constant and detector.is_leaking(attribute, labels):
            leaking_columns.append(attribute.name)
            continue
        adjusted_columns.append(attribute.name)
        items.append(attribute)
        if not is_constant:
            earliest = known_values[np.where(first < last, first, -1)]
            items.append(Attribute(attribute.name, earliest, attribute.is_numeric))
    return Attributes(items, adjusted_columns, leaking_columns)


def find_case_starts(events: Events, event_indices: IntArray) -> IntArray:
    """Return the index of the first event in the case of each of ``event_indices``."""
    return np.flatnonzero(events.first)[np.cumsum(events.first)[event_indices] - 1]


def _is_determined_by_activity(events: Events, values: FloatArray) -> bool:
    activity_values = np.zeros(len(events.activities))
    activity_values[events.activity] = values
    return np.array_equal(activity_values[events.activity], values, equal_nan=True)


def _list_columns(
    events: Events, preprocessor: Preprocessor, adjust_for: Sequence[str] | None
) -> list[Any]:
    columns = events.source.columns
    if adjust_for is not None:
        return [resolve_column(columns, name, "adjust_for") for name in adjust_for]
    options = {
        "outcome_key": preprocessor.outcomes.outcome_key,
        "actors": preprocessor.actors.column,
    }
    keys = events.keys
    reserved = {
        *(keys.activity, keys.timestamp, keys.stream, keys.case_id, *keys.interval_columns),
        *(resolve_column(columns, name, option) for option, name in options.items() if name),
    }
    return [
        column
        for column, dtype in events.source.dtypes.items()
        if column not in reserved
        and not str(column).startswith(_DERIVED_PREFIX)
        and dtype.kind not in "mM"
    ]


def _read_column(events: Events, column: str) -> tuple[FloatArray, pd.Index | None]:
    """Return numbers and None, or category codes and their labels, in event order."""
    if events.source[column].dtype.kind in "iuf":
        numbers = events.column(column).to_numpy(float, na_value=np.nan)
    else:
        codes, labels = events.encode_column(column)
        sample = labels[:: len(labels) // 100 + 1]
        if pd.to_numeric(sample, errors="coerce").notna().sum() <= _MIN_NUMERIC_SHARE * len(sample):
            return np.where(codes < 0, np.nan, codes), labels
        label_numbers = pd.to_numeric(labels, errors="coerce").to_numpy(float, na_value=np.nan)
        numbers = np.append(label_numbers, np.nan)[codes]
    return np.where(np.isfinite(numbers), numbers, np.nan), None


def _iter_sequence_attributes(
    events: Events, visits: Visits, starts: IntArray, detector: _LeakageDetector
) -> Iterator[Attribute]:
    """Yield the first and last activities and the timing, which excludes the step's own time."""
    indices = visits.event_indices
    previous, second_previous = (np.maximum(indices - lag, starts) for lag in (1, 2))
    yield Attribute("the preceding step", visits.contexts.astype(float), is_numeric=False)
    for offset in range(_EDGE_ACTIVITY_COUNT):
        for name, positions in ("first", starts + offset), ("last", indices - 1 - offset):
            activities = events.activity.take(positions, mode="clip")
            codes = np.where(indices - starts > offset, activities, -1.0)
            yield Attribute(f"the {name} activities", codes, is_numeric=False)
    times = events.time[previous].astype(float)
    yield Attribute("the number of earlier events", (indices - starts).astype(float), True)
    yield Attribute("the time since the start", times - events.time[starts], True)
    yield Attribute("the preceding pause", times - events.time[second_previous], True)
    # A log that was expanded from a table of variants is ordered by outcome, not by real time.
    start_times = Attribute("the date", events.time[starts].astype(float), True)
    if not detector.determines_outcome(start_times.values):
        yield start_times
        hours = events.local_time.as_unit("us").asi8[previous] // _MICROSECONDS_PER_HOUR
        yield Attribute("the hour of the day", (hours % 24).astype(float), True)
        yield Attribute("the day of the week", (hours // 24 % 7).astype(float), False)


class _LeakageDetector:
    """A test for case columns that were filled in after the choice and copied to every event."""

    def __init__(self, events: Events, visits: Visits, starts: IntArray) -> None:
        indices = np.flatnonzero(mark_run_starts(visits.cases))
        # The shuffle also breaks ties at random when the cases are sorted by a column.
        self.indices = np.random.default_rng(0).permutation(indices)[:_MAX_LEAKAGE_CASE_COUNT]
        self.is_successful = visits.is_successful[self.indices]
        self.visits = visits
        ends = np.searchsorted(events.stream, visits.cases[self.indices], side="right")
        starts = starts[self.indices]
        self.case_lengths = pd.DataFrame(
            {"events": ends - starts, "time": events.time[ends - 1] - events.time[starts]}
        ).rank()

    def is_leaking(self, attribute: Attribute, labels: pd.Index | None) -> bool:
        """Return whether ``attribute`` records the outcome, a choice or the length of its case."""
        values = attribute.values[self.indices]
        is_missing = np.isnan(values)
        if self.determines_outcome(attribute.values) or self._implies_outcome(~is_missing):
            return True
        if labels is not None:
            return self._names_action(attribute.values, labels)
        with np.errstate(divide="ignore", invalid="ignore"):
            correlations = self.case_lengths.corrwith(pd.Series(values).rank())
        return bool((correlations > _MAX_LENGTH_CORRELATION).any())

    def determines_outcome(self, visit_values: NDArray[Any]) -> bool:
        """Return whether cases with neighboring ``visit_values`` nearly all share the outcome."""
        outcomes = self.is_successful[np.argsort(visit_values[self.indices], kind="stable")]
        rate = outcomes.mean()
        expected_change_count = 2 * rate * (1 - rate) * len(outcomes)
        change_count = np.count_nonzero(outcomes[1:] != outcomes[:-1])
        return bool(change_count < (1 - _MAX_EXPLAINED_VARIANCE) * expected_change_count)

    def _names_action(self, codes: FloatArray, labels: pd.Index) -> bool:
        """Return whether the label of nearly every case is an action that the case had."""
        action_codes = labels.get_indexer(self.visits.action_names)[self.visits.actions]
        first_indices = np.flatnonzero(mark_run_starts(self.visits.cases))
        is_named = np.logical_or.reduceat(codes == action_codes, first_indices)
        return bool(is_named.mean() > _MIN_NAMED_SHARE)

    def _implies_outcome(self, is_marked: BoolArray) -> bool:
        """Return whether the marked cases share an outcome beyond chance, like cancel reasons."""
        outcomes = self.is_successful[is_marked]
        if not len(outcomes) or outcomes.min() != outcomes.max():
            return False
        return bool((self.is_successful != outcomes[0]).mean() * len(outcomes) >= _MIN_PURE_COUNT)
