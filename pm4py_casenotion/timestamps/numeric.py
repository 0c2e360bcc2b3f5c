"""Parse numeric timestamps: Unix time and Excel serial dates."""

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray
from pm4py_casenotion.timestamps.column_context import (
    NAT_TICKS,
    SECONDS_PER_DAY,
    TICKS_PER_SECOND,
    ColumnContext,
    is_out_of_range,
)

NUMERIC_UNITS = ("excel", *TICKS_PER_SECOND)
ROUNDING_REASON = (
    "a Unix time that a spreadsheet has rounded to at most six digits (scientific notation), so "
    "the order and the pauses of events are lost. Export the log again, and do not save it from a "
    "spreadsheet."
)
_ROUNDING_STEP_SECONDS = 10_000
# A value in another unit must lie this close to the rest. Farther ones are probably damaged.
_MAX_UNIT_MIX_DISTANCE_SECONDS = 366 * SECONDS_PER_DAY
# The years 1980 to 2200. Numbers outside them are more often step numbers or packed dates.
_PLAUSIBLE_EPOCH_SECONDS = (315_532_800, 7_258_118_400)
_EXCEL_SERIAL_OF_UNIX_EPOCH = 25_569.0
_UNIT_SAMPLE_SIZE = 1000
_MIN_PACKED_DATE, _MAX_PACKED_DATE = 1900_00_00, 2200_00_00
# YYYYMMDD, followed by nothing, HHMM, HHMMSS, or HHMMSS and milliseconds.
_PACKED_DATE_SCALES = (1.0, 1e4, 1e6, 1e9)
_MIN_PACKED_HOUR, _MAX_PACKED_HOUR = 1990_00_00_00, 2100_00_00_00


def parse_epoch_numbers(
    context: ColumnContext, numbers: np.ndarray, is_present: BoolArray
) -> pd.DatetimeIndex:
    """Convert ``numbers`` to timestamps, in the unit ``timestamp_format`` or an inferred one."""
    unit = context.timestamp_format
    if unit is None:
        unit = _infer_epoch_unit(context, numbers, is_present)
        numbers, unit = _unify_units(context, numbers, is_present, unit)
    if unit == "excel":
        seconds = (numbers - _EXCEL_SERIAL_OF_UNIX_EPOCH) * SECONDS_PER_DAY
    else:
        seconds = numbers / TICKS_PER_SECOND[unit]
    context.reject_rows(
        is_present & is_out_of_range(seconds),
        f"which is outside the years 1 to 9999 with timestamp_format={unit!r}.",
    )
    is_float = numbers.dtype.kind == "f"
    if unit == "excel":
        ticks = np.round(seconds * 1e3).astype(np.int64) * 1000
    elif is_float:
        ticks = np.round(numbers.astype(float) * (1e6 / TICKS_PER_SECOND[unit])).astype(np.int64)
    else:
        ticks = numbers.astype(np.int64) * max(10**6 // TICKS_PER_SECOND[unit], 1)
    resolution = "ns" if unit == "ns" and not is_float else "us"
    times = pd.DatetimeIndex(np.where(is_present, ticks, NAT_TICKS).view(f"M8[{resolution}]"))
    return context.localize_times(times if unit == "excel" else times.tz_localize("UTC"))


def _infer_epoch_unit(context: ColumnContext, numbers: np.ndarray, is_present: BoolArray) -> str:
    """Return the unit in which the median of ``numbers`` is a plausible Unix time."""
    if _are_packed_hours(numbers):
        context.reject_rows(
            is_present,
            "which fits both Unix time and a date with an hour. Pass timestamp_format='s' or "
            "timestamp_format='%Y%m%d%H'.",
        )
    median = float(
        np.quantile(numbers[:: len(numbers) // _UNIT_SAMPLE_SIZE + 1], 0.5, method="higher")
    )
    for unit, ticks_per_second in TICKS_PER_SECOND.items():
        lower, upper = (float(bound * ticks_per_second) for bound in _PLAUSIBLE_EPOCH_SECONDS)
        if lower <= median < upper:
            if not (numbers % (_ROUNDING_STEP_SECONDS * ticks_per_second)).any():
                present_numbers = numbers[is_present]
                has_repeats = 1 < len(np.unique(present_numbers)) < len(present_numbers)
                context.reject_rows(is_present & has_repeats, ROUNDING_REASON)
            return unit
    raise context.make_row_error(
        int(is_present.argmax()),
        "which is a plain number, not a date. Select a timestamp column with timestamp_key. If "
        "the numbers are times, pass their unit as timestamp_format: 's', 'ms', 'us', 'ns', or "
        "'excel' for serial dates.",
    )


def _unify_units(
    context: ColumnContext, numbers: np.ndarray, is_present: BoolArray, unit: str
) -> tuple[np.ndarray, str]:
    """Return ``numbers`` in one unit, and that unit. Most of them are in ``unit``."""
    lower, upper = (float(bound * TICKS_PER_SECOND[unit]) for bound in _PLAUSIBLE_EPOCH_SECONDS)
    is_in_unit = (numbers >= lower) & (numbers < upper)
    if is_in_unit.all():
        return numbers, unit
    seconds = numbers[is_in_unit] / TICKS_PER_SECOND[unit]
    lower, upper = (
        seconds.min() - _MAX_UNIT_MIX_DISTANCE_SECONDS,
        seconds.max() + _MAX_UNIT_MIX_DISTANCE_SECONDS,
    )
    micros = np.full(len(numbers), np.nan)
    for ticks_per_second in TICKS_PER_SECOND.values():
        fits = (numbers >= lower * ticks_per_second) & (numbers <= upper * ticks_per_second)
        micros[fits] = numbers[fits] * (1e6 / ticks_per_second)
    context.reject_rows(
        is_present & np.isnan(micros),
        f"which is far from the other values, read as Unix time in {unit}. Correct the value, or "
        f"pass timestamp_format={unit!r} to accept it.",
    )
    return micros, "us"


def are_packed_dates(numbers: np.ndarray) -> bool:
    """Return whether ``numbers`` are integers in the range of YYYYMMDD[HHMM[SS[fff]]]."""
    minimum, maximum = numbers.min(), numbers.max()
    is_in_range = any(
        _MIN_PACKED_DATE * scale <= minimum <= maximum < _MAX_PACKED_DATE * scale
        for scale in _PACKED_DATE_SCALES
    )
    return is_in_range and bool((numbers % 1 == 0).all())


def _are_packed_hours(numbers: np.ndarray) -> bool:
    """Return whether ``numbers`` fit YYYYMMDDHH, whose range overlaps Unix time in seconds."""
    if numbers.min() < _MIN_PACKED_HOUR or numbers.max() > _MAX_PACKED_HOUR:
        return False
    months, days, hours = numbers // 10**4 % 100, numbers // 100 % 100, numbers % 100
    return bool(((months <= 12) & (days <= 31) & (hours < 24)).all())
