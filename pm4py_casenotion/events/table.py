"""The sorted, integer-coded event table that every method takes as input."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.columns import ACTIVITY, CASE, TIMESTAMP, resolve_column
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items, format_suggestion
from pm4py_casenotion.core.label_encoding import (
    decode_labels,
    encode_labels,
    make_label_matcher,
    take_frame,
    take_rows,
    to_label,
)
from pm4py_casenotion.core.options import to_list
from pm4py_casenotion.core.sorting import argsort_events, gather_codes, mark_run_starts
from pm4py_casenotion.timestamps.column_context import NAT_TICKS
from pm4py_casenotion.timestamps.utc_offsets import (
    OffsetMinutes,
    attach_offsets,
    get_offsets,
    propagate_offsets,
)

NO_USER = "(no user)"
NO_CASE = "(no case)"
NO_ACTIVITY = "(no activity)"
STREAM = "casenotion:stream"
VISIT_TIMEOUT_MICROS = 30 * 60 * 10**6
"""The pause that ends a visit, for joining ids and attaching assets. It cuts no cases."""


@dataclass(frozen=True)
class ColumnKeys:
    """The input columns in use. ``stream`` is None if the whole log is one stream."""

    activity: str
    timestamp: str
    stream: str | None
    case_id: str | None
    identity_columns: tuple[str, ...] = ()
    """The columns from which ``stream`` was derived, if it is ``casenotion:user``."""
    interval_columns: tuple[str, ...] = ()
    """The start, end and duration columns."""
    is_stream_inferred: bool = False
    """Whether ``stream`` was selected by its values rather than by its name."""
    is_activity_derived: bool = False
    """Whether the activities differ from the values of ``activity``, as normalized URLs do."""

    @property
    def role_columns(self) -> set[object]:
        """The columns that have a role, and the standard names that such columns may take."""
        columns = {self.activity, self.timestamp, self.stream, self.case_id}
        return {*columns, *self.identity_columns, *self.interval_columns, ACTIVITY, CASE, TIMESTAMP}


@dataclass(frozen=True, eq=False)
class RecordedRows:
    """All rows of a log from whose ``Events`` some were excluded."""

    events: Events
    anchors: IntArray
    """The index of the event that each row belongs to: itself if retained, and -1 for none."""


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """A log's events, sorted by stream, time and ``tie_rank``.

    A stream is the events of one user or one trace. Every array has one entry per event.
    An activity with a start and an end is one event. Web assets and crawlers are no events.
    """

    source: pd.DataFrame
    """The input frame, which must not be modified."""
    keys: ColumnKeys
    order: NDArray[np.int64]
    """Each event's row index in ``source``."""
    stream: NDArray[np.int32]
    """Indices into ``streams``, ascending."""
    streams: pd.Index
    activity: NDArray[np.int32]
    """Indices into ``activities``."""
    activities: pd.Index
    timestamps: pd.DatetimeIndex
    """Time-zone-aware timestamps."""
    time_options: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    """The options for parsing timestamps, such as ``timezone`` and ``dayfirst``."""
    notes: tuple[str, ...] = field(default=(), kw_only=True)
    """Sentences on how the log was interpreted, for summaries."""
    intervals: IntArray | None = field(default=None, kw_only=True)
    """The start and the end of each row of ``source``, in microseconds; NaT if unknown."""
    row_ranks: IntArray | None = field(default=None, kw_only=True)
    """The rank of each row of ``source`` among tied times, if it is not the input order."""
    recorded: RecordedRows | None = field(default=None, kw_only=True)
    """Set if rows of ``source`` were excluded. Result logs restore them."""

    def __len__(self) -> int:
        return len(self.order)

    def __repr__(self) -> str:
        return (
            f"<Events: {len(self):,} events, {len(self.streams):,} streams, "
            f"{len(self.activities):,} activities>"
        )

    @cached_property
    def time(self) -> NDArray[np.int64]:
        """Microseconds since the Unix epoch."""
        return self.timestamps.as_unit("us").asi8

    @cached_property
    def local_time(self) -> pd.DatetimeIndex:
        """Naive wall-clock times: in ``timezone`` if set, else at each timestamp's own offset."""
        if timezone := self.time_options.get("timezone"):
            return self.timestamps.tz_convert(timezone).tz_localize(None)
        naive_times = self.timestamps.tz_localize(None)
        return naive_times if self.offsets is None else naive_times + self.offsets.astype("m8[m]")

    @cached_property
    def offsets(self) -> OffsetMinutes | None:
        """The UTC offsets of the input, if its timestamps were converted to UTC."""
        if not self.source.attrs or self.time_options.get("timezone"):
            return None
        times = pd.Series(self.timestamps, index=self.source.index[self.order])
        times.attrs = self.source.attrs
        return get_offsets(times)

    @cached_property
    def first(self) -> BoolArray:
        """True at each stream's first event."""
        return mark_run_starts(self.stream)

    @property
    def has_intervals(self) -> bool:
        """Whether the log records when its activities start and end."""
        return self.intervals is not None

    @cached_property
    def start_time(self) -> NDArray[np.int64]:
        """When each activity starts, in microseconds; ``time`` if that is unknown."""
        return self._get_interval_bound(0)

    @cached_property
    def end_time(self) -> NDArray[np.int64]:
        """When each activity ends, in microseconds; ``time`` if that is unknown."""
        return self._get_interval_bound(1)

    @cached_property
    def duration(self) -> NDArray[np.float64]:
        """The seconds that each activity takes; NaN if they are not recorded."""
        if self.intervals is None:
            return np.full(len(self), np.nan)
        starts, ends = self.intervals[:, self.order]
        return np.where(starts == NAT_TICKS, np.nan, (ends - starts) / 1e6)

    @cached_property
    def earliest_start(self) -> NDArray[np.int64]:
        """The earliest ``start_time`` of each event and the later ones of its stream."""
        if self.intervals is None:
            return self.time
        starts = pd.Series(self.start_time[::-1])
        return starts.groupby(self.stream[::-1]).cummin().to_numpy()[::-1]

    @cached_property
    def gap(self) -> NDArray[np.float64]:
        """Idle seconds since the stream's previous event; NaN at its first.

        The time during which any activity of the stream is in progress is not idle.
        """
        gap, latest_end = np.empty(len(self)), self.time
        if self.intervals is not None:
            latest_end = pd.Series(self.end_time).groupby(self.stream).cummax().to_numpy()
        np.subtract(self.earliest_start[1:], latest_end[:-1], out=gap[1:])
        gap[self.first] = np.nan
        gap /= 1e6
        return gap if self.intervals is None else np.maximum(gap, 0)

    @property
    def tie_rank(self) -> IntArray:
        """The key that orders events with equal times."""
        return self.order if self.row_ranks is None else self.row_ranks[self.order]

    @cached_property
    def unowned(self) -> BoolArray:
        """True where the user or case id is missing. Such events may be unrelated."""
        is_missing = self.streams.isin([NO_USER, NO_CASE])
        return is_missing[self.stream] if is_missing.any() else np.zeros(len(self), dtype=bool)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The sorted input with ``concept:name``, ``time:timestamp`` and ``casenotion:stream``."""
        standard_columns = {
            ACTIVITY: decode_labels(self.activities, self.activity),
            TIMESTAMP: self.timestamps.array,
            STREAM: decode_labels(self.streams, self.stream),
        }
        frame = take_frame(self.source.copy(deep=False), self.order, {})
        frame = frame.reset_index(drop=True).assign(**standard_columns)
        return propagate_offsets(frame, attach_offsets(pd.Series(self.timestamps), self.offsets))

    def get_comparable_times(self, timestamp: pd.Timestamp) -> pd.DatetimeIndex:
        """Return the event times to compare with ``timestamp``: local times if it is naive."""
        return self.local_time if timestamp.tz is None else self.timestamps

    def column(self, name: str, option: str = "column") -> pd.Series:
        """Return the input column ``name`` in event order. Errors cite the parameter ``option``."""
        column_name = resolve_column(self.source.columns, name, option)
        return take_rows(self.source[column_name], self.order)

    def encode_column(
        self, name: str, missing: str | None = None, option: str = "column"
    ) -> tuple[NDArray[np.int32], pd.Index]:
        """Return ``encode_labels`` of the column ``name``, with the codes in event order.

        The labels cover all of ``source``, including rows that ``select`` removed.
        """
        column_name = resolve_column(self.source.columns, name, option)
        codes, labels = encode_labels(self.source[column_name], missing)
        return gather_codes(codes, self.order), labels

    def select(self, selector: BoolArray | IntArray) -> Events:
        """Return the events at ``selector``, a mask or ascending indices, with the same codes."""
        return replace(
            self,
            order=self.order[selector],
            stream=self.stream[selector],
            activity=self.activity[selector],
            timestamps=self.timestamps[selector],
        )

    def regroup_streams(self, stream: NDArray[np.int32], streams: pd.Index) -> Events:
        """Return the events sorted by new ``stream`` codes, time and ``tie_rank``."""
        order = argsort_events(stream, self.timestamps.asi8, ties=self.tie_rank)
        return replace(
            self,
            order=self.order.take(order),
            stream=np.sort(stream),
            streams=streams,
            activity=gather_codes(self.activity, order),
            timestamps=self.timestamps.take(order),
        )

    def select_owned(self) -> Events:
        """Return the events whose user or case id is present."""
        return self.select(~self.unowned) if self.unowned.any() else self

    def filter_source(self, is_retained: BoolArray) -> Events:
        """Return the events with only those rows of ``source`` where ``is_retained`` is true."""
        events = self.select(is_retained[self.order])
        return replace(
            events,
            source=self.source[is_retained],
            order=(np.cumsum(is_retained) - 1)[events.order],
            intervals=None if self.intervals is None else self.intervals[:, is_retained],
            row_ranks=None if self.row_ranks is None else self.row_ranks[is_retained],
        )

    def remove_unused_labels(self) -> Events:
        """Return the events with only those ``streams`` and ``activities`` that occur."""

        def compact_codes(codes: NDArray[np.int32], labels: pd.Index) -> tuple[Any, pd.Index]:
            is_used = np.bincount(codes, minlength=len(labels)) > 0
            return (np.cumsum(is_used, dtype=np.int32) - 1)[codes], labels[is_used]

        stream, streams = compact_codes(self.stream, self.streams)
        activity, activities = compact_codes(self.activity, self.activities)
        return replace(
            self, stream=stream, streams=streams, activity=activity, activities=activities
        )

    def add_note(self, note: str) -> Events:
        """Return the events with ``note`` appended to ``notes``."""
        return replace(self, notes=(*self.notes, note))

    def _get_interval_bound(self, side: int) -> NDArray[np.int64]:
        if self.intervals is None:
            return self.time
        bounds = self.intervals[side, self.order]
        return np.where(bounds == NAT_TICKS, self.time, bounds)


def resolve_activities(events: Events, names: object, option: str) -> list[str]:
    """Return the activity labels that match ``names``. An unknown name is probably a typo.

    :param option: the parameter that supplied ``names``, for the error message.
    """
    labels = [to_label(name) for name in to_list(names)]
    labels = list(map(make_label_matcher(events.activities), labels)) if labels else []
    for label in labels:
        if label not in events.activities:
            suggestion = format_suggestion(label, events.activities)
            raise CaseNotionError(
                f"{option} names {label!r}, which is not in the log."
                + (suggestion or f" Its activities are {format_items(events.activities)}.")
            )
    return labels
