"""Parsing context of one timestamp column: its options, localization and row errors."""

import contextlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_count
from pm4py_casenotion.timestamps.utc_offsets import OffsetMinutes

NAT_TICKS = np.iinfo(np.int64).min
SECONDS_PER_DAY = 86_400
TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# Unix times of the first second of the year 1 and the last second of the year 9999.
_MIN_EPOCH_SECONDS, _MAX_EPOCH_SECONDS = -62_135_596_800, 253_402_300_799
_MAX_QUOTED_LENGTH = 80


@dataclass
class ColumnContext:
    """The raw values of a timestamp column and the options of ``parse_times``."""

    values: pd.Series
    timestamp_format: str | None
    dayfirst: bool | None
    timezone: str
    is_timezone_explicit: bool = False
    drop_untimed: bool = False
    offsets: OffsetMinutes | None = None
    """The UTC offset of each row. Set by the parser if the values have offsets."""

    @property
    def description(self) -> str:
        """The noun phrase that identifies the column in messages."""
        name = self.values.name
        return "the time column" if name is None else f"the column {name!r}"

    def reject_rows(self, is_invalid: BoolArray, reason: str) -> None:
        """Raise an error for the first row where ``is_invalid`` is true, if there is one."""
        if is_invalid.any():
            raise self.make_row_error(int(is_invalid.argmax()), reason)

    def reject_unreadable_rows(self, is_unreadable: BoolArray, reason: str) -> None:
        """Like ``reject_rows``, but accept a minority of such rows under ``drop_untimed``."""
        count = int(is_unreadable.sum())
        if 2 * count > self.values.count():
            self.reject_rows(is_unreadable, reason)
        if not self.drop_untimed:
            self.reject_rows(
                is_unreadable,
                f"{reason} The time is unreadable in {format_count(count, 'row')} of "
                f"{len(is_unreadable):,}; drop_untimed=True skips such rows.",
            )

    def make_row_error(self, row_index: int, reason: str) -> CaseNotionError:
        """Return an error that quotes the value at ``row_index``, followed by ``reason``."""
        value = str(self.values.iloc[row_index])[:_MAX_QUOTED_LENGTH]
        return CaseNotionError(
            f"Row {row_index + 1:,} of {self.description} holds {value!r}, {reason}"
        )

    def localize_times(self, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """Convert aware ``times`` to ``timezone``, or interpret naive ones as local to it."""
        if times.tz is not None:
            return times if self.timezone == "UTC" else times.tz_convert(self.timezone)
        localized = times.tz_localize(self.timezone, ambiguous="NaT", nonexistent="NaT")
        is_unresolved = localized.isna() & times.notna()
        if not is_unresolved.any():
            return localized
        # In a sorted log, the backward step marks the start of the repeated hour.
        if times[times.notna() & ~is_unresolved].is_monotonic_increasing:
            with contextlib.suppress(ValueError):  # No backward step, or a nonexistent time.
                return times.tz_localize(self.timezone, ambiguous="infer")
        warn(
            f"A clock change in {self.timezone} repeats or skips "
            f"{format_count(is_unresolved.sum(), 'time')} in {self.description}, first "
            f"{times[is_unresolved][0]}. A repeated time is read as the earlier instant, and a "
            "skipped time as the instant of the change."
        )
        is_dst = np.ones(len(times), dtype=bool)
        return times.tz_localize(self.timezone, ambiguous=is_dst, nonexistent="shift_forward")


def is_out_of_range(epoch_seconds: IntArray | FloatArray) -> BoolArray:
    """Return a mask of the ``epoch_seconds`` outside the years 1 to 9999."""
    return (epoch_seconds < _MIN_EPOCH_SECONDS) | (epoch_seconds > _MAX_EPOCH_SECONDS)


def to_numpy_mask(mask: pa.Array) -> BoolArray:
    """Convert an Arrow boolean array to NumPy, with nulls as false."""
    return np.asarray(mask.fill_null(False).to_numpy(zero_copy_only=False))
