"""Store the original UTC offsets of timestamps, so that their local time can be recovered.

A column has one time zone, so timestamps with offsets are held in UTC, as in pm4py. The offsets
are stored in ``attrs["utc_offsets"]`` as transitions (instant, row label, offset), each valid
until the next. This encoding is invariant under sorting and filtering. The row label orders
events that have the same instant and different offsets.
"""

import base64
import datetime as dt

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.errors import CaseNotionError

OFFSETS_ATTRIBUTE = "utc_offsets"
type OffsetMinutes = NDArray[np.int64]

_ROW_LABEL_BITS = 32
_BUCKET_COUNT = 4096
_MINUTES_PER_DAY = 24 * 60


def attach_offsets(times: pd.Series, offsets: OffsetMinutes | None) -> pd.Series:
    """Store ``offsets`` in ``times.attrs``, in place, and return ``times``."""
    times.attrs.pop(OFFSETS_ATTRIBUTE, None)
    if offsets is None or not offsets[is_present := times.notna().to_numpy()].any():
        return times
    transitions = _compute_transitions(
        _to_microseconds(times)[is_present], _get_row_labels(times)[is_present], offsets[is_present]
    )
    # A string, because pandas deep-copies attrs in every operation and stores them as JSON.
    times.attrs[OFFSETS_ATTRIBUTE] = base64.b64encode(transitions.astype("<i8").tobytes()).decode()
    return times


def get_offsets(times: pd.Series) -> OffsetMinutes | None:
    """Return the original offset of each of ``times``; None if none is stored or tz is not UTC."""
    if OFFSETS_ATTRIBUTE not in times.attrs or str(getattr(times.dtype, "tz", None)) != "UTC":
        return None
    try:
        transitions = np.frombuffer(base64.b64decode(times.attrs[OFFSETS_ATTRIBUTE]), "<i8")
        start_instants, start_rows, offsets = transitions.reshape(3, -1)
        if (max_offset := np.abs(offsets).max()) >= _MINUTES_PER_DAY:
            raise ValueError(f"an offset of {max_offset} minutes is a day or more")
    except (ValueError, TypeError) as error:
        raise CaseNotionError(
            f"The UTC offsets in attrs[{OFFSETS_ATTRIBUTE!r}] are damaged: {error}."
        ) from None
    instants = _to_microseconds(times)
    transition_indices = np.searchsorted(start_instants[1:], instants, "right")
    if start_rows.any():
        # Break ties by a second search on the packed key (rank of the instant, row label).
        rank_keys = np.asarray(np.searchsorted(start_instants, start_instants)) << _ROW_LABEL_BITS
        tied_rows = np.flatnonzero(start_instants[transition_indices] == instants)
        row_keys = rank_keys[transition_indices[tied_rows]] | _get_row_labels(times)[tied_rows]
        transition_keys = rank_keys | start_rows
        transition_indices[tied_rows] = np.searchsorted(transition_keys[1:], row_keys, "right")
    return offsets[transition_indices]


def propagate_offsets(frame: pd.DataFrame, times: pd.Series) -> pd.DataFrame:
    """Return ``frame`` with the offsets of ``times``. Columns inherit their frame's ``attrs``."""
    if frame.attrs.get(OFFSETS_ATTRIBUTE) == times.attrs.get(OFFSETS_ATTRIBUTE):
        return frame
    frame = frame.copy(deep=False)
    frame.attrs.pop(OFFSETS_ATTRIBUTE, None)
    if OFFSETS_ATTRIBUTE in times.attrs:
        frame.attrs[OFFSETS_ATTRIBUTE] = times.attrs[OFFSETS_ATTRIBUTE]
    return frame


def extract_datetime_offsets(values: list[dt.datetime | None]) -> OffsetMinutes:
    """Return the UTC offset of each datetime in ``values``, or 0 if it is naive or missing."""
    offsets = [None if value is None or value is pd.NaT else value.utcoffset() for value in values]
    minutes_by_offset = {
        offset: int(offset.total_seconds() // 60) if offset else 0 for offset in set(offsets)
    }
    return np.fromiter(map(minutes_by_offset.__getitem__, offsets), np.int64, len(offsets))


def to_offset_datetimes(times: pd.Series, offsets: OffsetMinutes) -> pd.Series:
    """Convert ``times`` to datetime objects with the fixed time zones of ``offsets``."""
    datetimes = np.empty(len(times), dtype=object)
    for offset in np.unique(offsets).tolist():
        has_offset = offsets == offset
        timezone = dt.timezone(dt.timedelta(minutes=offset))
        local_times = pd.DatetimeIndex(times[has_offset]).tz_convert(timezone)
        datetimes[has_offset] = to_python_datetimes(local_times)
    return pd.Series(datetimes, index=times.index, dtype=object)


def to_python_datetimes(times: pd.DatetimeIndex) -> NDArray[np.object_]:
    """Convert ``times`` to datetime objects, or to ``pd.Timestamp`` if they have nanoseconds."""
    has_nanoseconds = times.unit == "ns" and (times.dropna().asi8 % 1000).any()
    return times.to_numpy(object) if has_nanoseconds else times.to_pydatetime()


def _compute_transitions(
    instants: IntArray, row_labels: IntArray, offsets: OffsetMinutes
) -> IntArray:
    """Return the instants, row labels and offsets at which the offset changes, as three rows."""
    if (offsets == offsets[0]).all():
        # Independent of the instants, because pd.concat drops attrs that differ between frames.
        return np.array([[0], [0], [offsets[0]]])
    candidates = _find_transition_candidates(instants, offsets)
    order = candidates[np.lexsort([row_labels[candidates], instants[candidates]])]
    instants, row_labels, offsets = instants[order], row_labels[order], offsets[order]
    row_labels[np.append(True, instants[1:] != instants[:-1])] = 0
    return np.stack([instants, row_labels, offsets])[:, np.append(True, np.diff(offsets) != 0)]


def _find_transition_candidates(instants: IntArray, offsets: OffsetMinutes) -> IntArray:
    """Return the indices of the events that can be transitions, so that only these are sorted.

    The time range is divided into buckets. A bucket with one offset contributes only its earliest
    events, and a bucket with several contributes all.
    """
    buckets = (instants - instants.min()) // (np.ptp(instants) // _BUCKET_COUNT + 1)
    earliest_instants = np.full(_BUCKET_COUNT, instants.max())
    np.minimum.at(earliest_instants, buckets, instants)
    reference_offsets = np.zeros(_BUCKET_COUNT, offsets.dtype)
    reference_offsets[buckets] = offsets
    is_different = offsets != reference_offsets[buckets]
    is_mixed = np.bincount(buckets[is_different], minlength=_BUCKET_COUNT) > 0
    return np.flatnonzero(is_mixed[buckets] | (instants == earliest_instants[buckets]))


def _to_microseconds(times: pd.Series) -> IntArray:
    return pd.DatetimeIndex(times).as_unit("us").asi8


def _get_row_labels(times: pd.Series) -> IntArray:
    """Return the integer index labels of ``times``, or else its row indices, clipped to 32 bits."""
    labels = times.index if times.index.dtype.kind == "i" else np.arange(len(times))
    return np.asarray(labels, dtype=np.int64).clip(0, 2**_ROW_LABEL_BITS - 1)
