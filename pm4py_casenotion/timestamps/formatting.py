"""Format timestamps as ISO 8601 strings with vectorized operations."""

import functools

import numpy as np
import pandas as pd
import pyarrow as pa

from pm4py_casenotion.timestamps.column_context import SECONDS_PER_DAY, is_out_of_range
from pm4py_casenotion.timestamps.utc_offsets import OffsetMinutes


def format_iso_8601(times: pd.DatetimeIndex, offsets: OffsetMinutes | None = None) -> pa.Array:
    """Format ``times`` with 3, 6 or 9 fractional digits, the fewest that are exact for all rows.

    :param offsets: the UTC offset to write for each row. By default, that of ``times.tz``.
    :raises OverflowError: if a local date is outside the years 1 to 9999.
    """
    ticks_per_second = np.timedelta64(1, "s") // np.timedelta64(1, times.unit)
    is_missing = times.isna()
    seconds, fraction_ticks = np.divmod(np.where(is_missing, 0, times.asi8), ticks_per_second)
    if offsets is None:
        # Offsets before 1900 can include seconds, which ISO 8601 cannot represent.
        offsets = (times.tz_localize(None).asi8 - times.asi8) // (60 * ticks_per_second)
    epoch_days, second_of_day = np.divmod(seconds + 60 * offsets, SECONDS_PER_DAY)
    day_codes, distinct_days = pd.factorize(epoch_days)
    if is_out_of_range(distinct_days * float(SECONDS_PER_DAY)).any():
        raise OverflowError("times must be within the years 1 to 9999")
    offset_codes, distinct_offsets = pd.factorize(offsets)
    nanoseconds = fraction_ticks * (10**9 // ticks_per_second)
    fraction_groups = [nanoseconds // 10**6, nanoseconds // 1000 % 1000, nanoseconds % 1000]
    while len(fraction_groups) > 1 and not fraction_groups[-1].any():
        fraction_groups.pop()

    # Each field has a fixed width and few distinct values, so table lookups fill a record array
    # whose bytes are the strings.
    minute_table, second_table, fraction_table = _build_lookup_tables()
    records = np.rec.fromarrays(
        [
            distinct_days.astype("M8[D]").astype("S10")[day_codes],
            minute_table[second_of_day // 60],
            second_table[second_of_day % 60],
            *(fraction_table[group] for group in fraction_groups),
            np.array([_format_offset(offset) for offset in distinct_offsets], "S6")[offset_codes],
        ]
    )
    validity_bitmap = pa.array(~is_missing).buffers()[1] if is_missing.any() else None
    byte_offsets = np.arange(len(records) + 1) * records.itemsize
    buffers = [validity_bitmap, pa.py_buffer(byte_offsets), pa.py_buffer(records.view(np.uint8))]
    return pa.Array.from_buffers(pa.large_string(), len(records), buffers)


def _format_offset(offset_minutes: int) -> str:
    hours, minutes = divmod(abs(offset_minutes), 60)
    return f"{'-' if offset_minutes < 0 else '+'}{hours:02}:{minutes:02}"


@functools.cache
def _build_lookup_tables() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the byte strings ``T00:00:`` to ``T23:59:``, ``00.`` to ``59.`` and 000 to 999."""
    return (
        np.array([f"T{hour:02}:{minute:02}:" for hour in range(24) for minute in range(60)], "S7"),
        np.array([f"{second:02}." for second in range(60)], "S3"),
        np.array([f"{group:03}" for group in range(1000)], "S3"),
    )
