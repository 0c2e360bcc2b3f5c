"""Parse a column of any dtype as timezone-aware timestamps, with one format for all rows."""

import contextlib
import re
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.label_encoding import set_null_where
from pm4py_casenotion.core.options import validate_call_options
from pm4py_casenotion.timestamps.column_context import (
    ColumnContext,
    is_out_of_range,
    to_numpy_mask,
)
from pm4py_casenotion.timestamps.numeric import (
    NUMERIC_UNITS,
    ROUNDING_REASON,
    are_packed_dates,
    parse_epoch_numbers,
)
from pm4py_casenotion.timestamps.text_formats import extract_trailing_offsets, parse_inferred_format
from pm4py_casenotion.timestamps.utc_offsets import attach_offsets, extract_datetime_offsets

_NUMBER_PATTERN = r"^-?[0-9]+(?:[.,][0-9]+)?(?:[eE]\+?[0-9]{1,2})?$"
_OFFSET_PATTERN = r"[+-](0\d|1[0-4]):[0-5]\d"
# Spreadsheets show six significant digits in scientific notation.
_ROUNDED_PATTERN = r"^[0-9](?:\.[0-9]{1,5})?[eE]\+?(?:09|9|1[0-9])$"
_MAX_EXACT_FLOAT = 2**53
_CAST_SAMPLE_SIZE = 100


@validate_call_options
def parse_times(
    values: pd.Series,
    *,
    timestamp_format: str | None = None,
    dayfirst: bool | None = None,
    timezone: str | None = None,
    drop_untimed: bool = False,
) -> pd.Series:
    """Parse ``values`` as timezone-aware timestamps. Only empty cells become ``NaT``.

    Values with offsets are returned in UTC, with the offsets in ``attrs["utc_offsets"]``.

    :param timestamp_format: a ``strptime`` pattern; ``s``, ``ms``, ``us`` or ``ns`` for Unix
        time; or ``excel`` for serial dates.
    :param dayfirst: whether 01/02/2024 is 1 February. Required only if every date is ambiguous.
    :param timezone: the time zone of naive values, such as ``Europe/Berlin``. UTC by default.
    :param drop_untimed: whether unreadable values become ``NaT`` too, if they are a minority.

    >>> parse_times(pd.Series(["12.03.2024 23:58", "13.03.2024 00:01"])).iloc[0]
    Timestamp('2024-03-12 23:58:00+0000', tz='UTC')
    """
    timezone_name = validate_timezone(timezone)
    if isinstance(values.dtype, pd.DatetimeTZDtype):
        return values
    context = ColumnContext(
        values, timestamp_format, dayfirst, timezone_name, timezone is not None, drop_untimed
    )
    times = pd.Series(_parse_column(context), index=values.index, name=values.name)
    return attach_offsets(times, context.offsets if timezone is None else None)


def get_timezone_name(times: pd.DatetimeIndex) -> str:
    """Return the ``timezone`` option that matches ``times``: an IANA name or the first offset."""
    if isinstance(times.tz, ZoneInfo) and times.tz.key:
        return times.tz.key
    # pandas still accepts the pytz time zones that callers attach.
    if name := getattr(times.tz, "zone", None):
        return str(name)
    offset = f"{times[0]:%z}"
    return "UTC" if offset == "+0000" else f"{offset[:3]}:{offset[3:5]}"


def validate_timezone(timezone: str | None) -> str:
    """Return ``timezone`` as a valid IANA name or UTC offset. None means UTC."""
    name = str(timezone)
    if timezone is None or name.upper() == "UTC":
        return "UTC"
    if not re.fullmatch(_OFFSET_PATTERN, name):
        try:
            ZoneInfo(name)
        except KeyError, ValueError, OSError:
            raise CaseNotionError(
                f"timezone={timezone!r} is not a time zone. Pass a name such as 'Europe/Berlin' "
                "or an offset such as '+01:00'."
            ) from None
    return name


def _parse_column(context: ColumnContext) -> pd.DatetimeIndex:
    """Dispatch on the type of ``context.values``. Text parsing is the fallback for every type."""
    values = context.values
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    if isinstance(values.dtype, pd.ArrowDtype):
        values = pa.array(values).to_pandas(integer_object_nulls=True)
    inferred_type = pd.api.types.infer_dtype(values, skipna=True)
    if values.dtype == object and inferred_type in ("datetime", "datetime64", "date"):
        if (times := _convert_datetime_objects(context, values)) is not None:
            return times
        context.timestamp_format = None  # The objects are converted to ISO 8601 text below.
    elif inferred_type == "datetime64":
        return context.localize_times(pd.DatetimeIndex(values))
    if inferred_type in ("integer", "floating", "mixed-integer-float"):
        with contextlib.suppress(OverflowError, pa.ArrowException):
            return _parse_numbers(context, pa.array(values, from_pandas=True))
    if inferred_type != "string":
        values = values.astype(object).map(str, na_action="ignore").astype(object)
    return _parse_strings(context, pa.array(values, pa.large_string(), from_pandas=True))


def _convert_datetime_objects(context: ColumnContext, values: pd.Series) -> pd.DatetimeIndex | None:
    """Convert datetime objects. Return None if they mix naive and aware or overflow pandas."""
    naive_flags = {getattr(value, "tzinfo", None) is None for value in values.dropna().tolist()}
    if len(naive_flags) == 1:
        with contextlib.suppress(ValueError):
            times = pd.DatetimeIndex(pd.to_datetime(values, utc=True, cache=False))
            if True in naive_flags:
                return context.localize_times(times.tz_localize(None))
            context.offsets = extract_datetime_offsets(values.where(times.notna(), None).tolist())
            return context.localize_times(times)
    return None


def _parse_strings(context: ColumnContext, strings: pa.Array) -> pd.DatetimeIndex:
    """Parse ``strings`` as ISO 8601, an explicit format, an inferred format or numbers."""
    timestamp_format = context.timestamp_format
    if timestamp_format is None and (times := _cast_iso_8601(strings)) is not None:
        context.offsets = None if times.tz is None else extract_trailing_offsets(strings)
        return context.localize_times(times)
    strings = pc.utf8_trim_whitespace(strings)
    # pandas and pm4py write a missing timestamp as "NaT".
    is_empty = pc.is_in(strings, pa.array(["", "NaT"], strings.type))
    if pc.any(is_empty).as_py():
        strings = set_null_where(strings, is_empty)
    if strings.null_count == len(strings):
        return pd.DatetimeIndex(np.full(len(strings), "NaT", "M8[us]"), tz=context.timezone)
    if timestamp_format not in (None, *NUMERIC_UNITS):
        return _parse_explicit_format(context, strings)
    if timestamp_format is None:
        sample = strings[int(to_numpy_mask(strings.is_valid()).argmax()) :][:_CAST_SAMPLE_SIZE]
        if pc.mean(pc.match_substring_regex(sample, _NUMBER_PATTERN)).as_py() < 0.5:
            return parse_inferred_format(context, strings)
    is_unreadable = pc.invert(pc.match_substring_regex(strings, _NUMBER_PATTERN))
    context.reject_unreadable_rows(
        to_numpy_mask(is_unreadable),
        "which is not a number, but the column is read as numeric timestamps. Correct the value.",
    )
    strings = set_null_where(strings, is_unreadable)
    try:
        numbers = strings.cast(pa.int64())
    except pa.ArrowInvalid:
        return _parse_numbers(context, _parse_decimals(context, strings))
    return _parse_numbers(context, numbers, strings)


def _parse_decimals(context: ColumnContext, strings: pa.Array) -> pa.Array:
    """Parse ``strings`` with fractions or exponents: as integers if all are, and else as floats."""
    strings = pc.replace_substring(strings, ",", ".")
    numbers = strings.cast(pa.float64())
    if not pc.any(pc.match_substring_regex(strings, "[eE]")).as_py():
        return numbers
    if pc.all(pc.match_substring_regex(strings, _ROUNDED_PATTERN)).as_py():
        context.reject_rows(to_numpy_mask(strings.is_valid()), ROUNDING_REASON)
    if pc.max(pc.abs(numbers)).as_py() < _MAX_EXACT_FLOAT:
        return numbers
    with contextlib.suppress(OverflowError):  # A float cannot hold nanoseconds.
        return pa.array([text and int(Decimal(text)) for text in strings.to_pylist()], pa.int64())
    return numbers


def _parse_explicit_format(context: ColumnContext, strings: pa.Array) -> pd.DatetimeIndex:
    """Parse ``strings`` with the ``strptime`` pattern ``context.timestamp_format``."""
    pattern = str(context.timestamp_format)
    if not re.search("%[YyGcx]", pattern):
        raise CaseNotionError(
            f"timestamp_format={pattern!r} has no year (%Y). Pass a pattern such as "
            "'%d/%m/%Y %H:%M:%S', or one of 's', 'ms', 'us', 'ns' and 'excel'."
        )
    # pandas accepts "now" and "today" under any pattern.
    has_no_digit = pc.invert(pc.match_substring_regex(strings, r"\d"))
    candidates = set_null_where(strings, has_no_digit).to_pandas()
    is_aware = "%z" in pattern.lower()
    try:
        times = pd.to_datetime(candidates, format=pattern, errors="coerce", utc=is_aware)
    except (ValueError, re.error) as error:
        raise CaseNotionError(f"timestamp_format={pattern!r} is not valid: {error}") from error
    context.reject_unreadable_rows(
        times.isna().to_numpy() & to_numpy_mask(strings.is_valid()),
        f"which does not fit timestamp_format={pattern!r}. Correct the value or the format.",
    )
    context.offsets = extract_trailing_offsets(strings) if pattern.endswith("%z") else None
    return context.localize_times(pd.DatetimeIndex(times))


def _parse_numbers(
    context: ColumnContext, numbers: pa.Array, strings: pa.Array | None = None
) -> pd.DatetimeIndex:
    """Parse ``numbers`` as packed dates or as counts from an epoch.

    :param strings: the source text of ``numbers``, if any. It preserves leading zeros.
    """
    is_present = to_numpy_mask(numbers.is_valid())
    if not is_present.any():
        return _parse_strings(context, pa.nulls(len(numbers), pa.large_string()))
    first_number = numbers[int(is_present.argmax())]
    filled_numbers = numbers.fill_null(first_number).to_numpy(zero_copy_only=False)
    context.reject_rows(~np.isfinite(filled_numbers), "which is not finite. Correct the value.")
    timestamp_format = context.timestamp_format
    if timestamp_format in NUMERIC_UNITS or not (
        timestamp_format or are_packed_dates(filled_numbers)
    ):
        return parse_epoch_numbers(context, filled_numbers, is_present)
    if strings is None:
        strings = pa.array(filled_numbers.astype(np.int64), mask=~is_present)
    parse_format = _parse_explicit_format if timestamp_format else parse_inferred_format
    return parse_format(context, strings.cast(pa.large_string()))


def _cast_iso_8601(strings: pa.Array) -> pd.DatetimeIndex | None:
    """Cast ``strings`` if all are ISO 8601 and all or none have an offset; else return None."""
    for arrow_type in (pa.timestamp("us", "UTC"), pa.timestamp("us")):
        with contextlib.suppress(pa.ArrowInvalid):
            strings[:_CAST_SAMPLE_SIZE].cast(arrow_type)  # A failing cast is slow on a full column.
            times = strings.cast(arrow_type)
            extrema = pc.min_max(times.cast(pa.int64())).as_py().values()
            if not is_out_of_range(np.array([(ticks or 0) // 10**6 for ticks in extrema])).any():
                return pd.DatetimeIndex(times.to_pandas())
    return None
