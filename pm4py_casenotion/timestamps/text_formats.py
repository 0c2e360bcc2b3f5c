"""Infer the format of timestamp strings and parse them with vectorized operations.

The *template* of a string has every digit replaced by 0. A column has few distinct templates, so
the regular expression runs once per template, and its spans slice the fields out of all rows.
"""

import calendar
import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.timestamps.column_context import (
    NAT_TICKS,
    SECONDS_PER_DAY,
    TICKS_PER_SECOND,
    ColumnContext,
    is_out_of_range,
    to_numpy_mask,
)
from pm4py_casenotion.timestamps.format_patterns import (
    FORMAT_PATTERNS,
    PM,
    UNKNOWN_OFFSET,
    parse_meridiem,
    parse_month,
    parse_offset_minutes,
    parse_year,
)
from pm4py_casenotion.timestamps.utc_offsets import OffsetMinutes

type FieldArrays = dict[str, np.ndarray]

_BLOCK_SIZE = 1 << 16
_FORMAT_SAMPLE_SIZE = 200
_FORMAT_SAMPLE_WINDOW = 10_000
_SUFFIX_SAMPLE_SIZE = 9
_MAX_TIMESTAMP_LENGTH = 120
_FRACTION_DIGITS = 9
_MAX_NANOSECOND_EPOCH_SECONDS = 9.2e9  # Larger values overflow int64 nanoseconds.
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")
_FIELD_PARSERS: dict[str, Callable[[str], int]] = {
    "year": parse_year,
    "month": parse_month,
    "meridiem": parse_meridiem,
    "zone": parse_offset_minutes,
    "separator": ord,
}
_FORMAT_ADVICE = "Correct the value, or pass a format such as timestamp_format='%d/%m/%Y %H:%M'."


def parse_inferred_format(context: ColumnContext, strings: pa.Array) -> pd.DatetimeIndex:
    """Parse ``strings`` with the format that matches most of the leading values."""
    is_present = to_numpy_mask(strings.is_valid())
    fields = _parse_fields(context, strings, is_present)
    if (is_unreadable := fields["is_unreadable"]).any():
        first_value = strings[int(is_unreadable.argmax())].as_py()
        reason = _describe_mismatch(first_value, bool((is_present & ~is_unreadable).any()))
        context.reject_unreadable_rows(is_unreadable, reason)
        is_present = is_present & ~is_unreadable
    if "left" in fields:
        fields["day"], fields["month"] = _resolve_day_and_month(context, fields, is_present)
    offsets, nanoseconds, is_aware = fields["zone"], fields["fraction"], fields["has_zone"]
    context.reject_rows(
        offsets == UNKNOWN_OFFSET,
        "whose time zone is unknown. Replace it with an offset such as +01:00.",
    )
    if offsets.any() and not context.is_timezone_explicit:
        context.reject_rows(
            is_present & ~is_aware,
            "which lacks the UTC offset that other values have. Pass the time zone of such values "
            "as timezone, for example timezone='Europe/Berlin'.",
        )
    context.offsets = offsets.astype(np.int64) if offsets.any() else None

    ticks = _compute_epoch_seconds(context, fields, is_present)
    context.reject_rows(
        is_present & is_out_of_range(ticks), "which is outside the years 1 to 9999."
    )
    use_nanoseconds = (nanoseconds % 1000).any() and (
        np.abs(ticks[is_present]).max() < _MAX_NANOSECOND_EPOCH_SECONDS
    )
    unit = "ns" if use_nanoseconds else "us"
    ticks *= TICKS_PER_SECOND[unit]
    ticks += nanoseconds // (1 if use_nanoseconds else 1000)

    dtype = f"M8[{unit}]"
    naive_times = pd.DatetimeIndex(np.where(is_present & ~is_aware, ticks, NAT_TICKS).view(dtype))
    np.copyto(ticks, context.localize_times(naive_times).asi8, where=~is_aware)
    return pd.DatetimeIndex(ticks.view(dtype)).tz_localize("UTC").tz_convert(context.timezone)


def extract_trailing_offsets(strings: pa.Array) -> OffsetMinutes | None:
    """Return the UTC offset at the end of each string, or None if all end in one UTC suffix."""
    for utc_suffix in ("Z", "+00:00"):
        if all(
            pc.all(pc.ends_with(subset, utc_suffix), min_count=0).as_py()
            for subset in (strings[:_SUFFIX_SAMPLE_SIZE], strings)
        ):
            return None
    suffixes = pc.binary_slice(strings.cast(pa.large_binary()), -len("+01:00"), 2**30)

    def parse_suffix(suffix: bytes) -> int:
        match = re.search(rb"[+-]\d\d(:?\d\d)?$", suffix)
        return parse_offset_minutes(match[0].decode()) if match else 0

    return _parse_distinct_values(suffixes, parse_suffix).astype(np.int64)


def _compute_epoch_seconds(
    context: ColumnContext, fields: FieldArrays, is_present: BoolArray
) -> np.ndarray:
    """Validate the calendar ``fields`` and return their Unix time, with naive rows as UTC."""
    year, month, day, hour, minute, second, meridiem = (
        fields[name] for name in ("year", "month", "day", "hour", "minute", "second", "meridiem")
    )
    epoch_months = (year.astype(np.int32) - 1970) * 12 + month - 1
    month_range = np.arange(epoch_months.min(), epoch_months.max() + 2).astype("M8[M]")
    month_start_days = month_range.astype("M8[D]").astype(np.int32)
    month_indices = epoch_months - epoch_months.min()

    is_valid = (year >= 1) & (month >= 1) & (month <= 12)
    is_valid &= (day >= 1) & (day <= np.diff(month_start_days)[month_indices])
    is_valid &= (hour < 24) | ((hour == 24) & (minute + second == 0))
    is_valid &= (minute < 60) & (second <= 60) & ((meridiem == 0) | (hour <= 12))
    context.reject_rows(
        is_present & ~is_valid, f"which is not a valid date and time. {_FORMAT_ADVICE}"
    )

    hour = np.where(meridiem > 0, hour % 12 + np.int16(12) * (meridiem == PM), hour)
    seconds = (month_start_days[month_indices] + day - 1).astype(np.int64) * SECONDS_PER_DAY
    seconds += (hour * 60 + minute - fields["zone"]).astype(np.int32) * 60 + second
    return seconds


def _parse_fields(context: ColumnContext, strings: pa.Array, is_present: BoolArray) -> FieldArrays:
    """Return one integer array per named group of the best pattern. Absent fields are 0."""
    window = strings[int(is_present.argmax()) :][:_FORMAT_SAMPLE_WINDOW]
    templates = [
        value.encode().translate(_DIGITS_TO_ZERO).decode()
        for value in window.drop_null()[:_FORMAT_SAMPLE_SIZE].to_pylist()
    ]
    match_counts = {
        pattern: sum(_match_field_spans(pattern, template) is not None for template in templates)
        for pattern in FORMAT_PATTERNS
    }
    pattern = max(match_counts, key=match_counts.__getitem__)
    blocks = []
    for start in range(0, len(strings), _BLOCK_SIZE):
        field_strings, is_unreadable = _split_fields(strings[start : start + _BLOCK_SIZE], pattern)
        fractions = pc.ascii_rpad(field_strings.pop("fraction"), _FRACTION_DIGITS, "0")
        fractions = pc.utf8_slice_codeunits(fractions, 0, _FRACTION_DIGITS)
        block: FieldArrays = {
            name: _parse_distinct_values(values, _FIELD_PARSERS.get(name, int))
            for name, values in field_strings.items()
        }
        block["fraction"] = fractions.cast(pa.int32()).to_numpy()
        block["has_zone"] = pc.binary_length(field_strings["zone"]).to_numpy() > 0
        block["has_short_year"] = pc.binary_length(field_strings["year"]).to_numpy() == 2
        block["is_unreadable"] = is_unreadable
        blocks.append(block)
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def _split_fields(strings: pa.Array, pattern: str) -> tuple[dict[str, pa.Array], BoolArray]:
    """Return the substrings of each named group of ``pattern``, and a mask of the mismatches.

    Null and mismatching rows give empty strings.
    """
    strings = pa.concat_arrays(getattr(strings, "chunks", [strings])).fill_null("")
    _, offset_buffer, data = strings.buffers()
    row_offsets = np.frombuffer(offset_buffer, np.int64)[: len(strings) + 1]
    template_data = data.to_pybytes().translate(_DIGITS_TO_ZERO)
    encoded = _view_as_strings(row_offsets, template_data).dictionary_encode()
    templates, template_codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()

    field_names = list(re.compile(pattern).groupindex)
    spans = np.zeros((len(field_names), len(templates), 2), np.int64)
    is_mismatch = np.zeros(len(templates), dtype=bool)
    for code, template in enumerate(templates):
        if (template_spans := _match_field_spans(pattern, template)) is not None:
            spans[:, code] = template_spans
        elif template:
            is_mismatch[code] = True

    # Flattened (start, end) pairs delimit the fields at even indices and the gaps at odd ones.
    even_indices = np.arange(0, 2 * len(strings), 2)
    field_strings = {}
    for name, field_spans in zip(field_names, spans, strict=True):
        bounds = row_offsets[:-1, None] + field_spans.take(template_codes, axis=0)
        field_strings[name] = _view_as_strings(bounds.ravel(), data).take(even_indices)
    return field_strings, is_mismatch[template_codes]


@functools.lru_cache(4096)
def _match_field_spans(pattern: str, template: str) -> list[list[int]] | None:
    """Return the byte span of each named group in ``template``, or None if it does not match."""
    if len(template) > _MAX_TIMESTAMP_LENGTH or re.search(r"[^\D0]", template):  # Non-ASCII digit.
        return None
    if (match := re.fullmatch(pattern, template, re.IGNORECASE)) is None:
        return None
    return [
        [len(template[: max(index, 0)].encode()) for index in match.span(name)]
        for name in match.re.groupindex
    ]


def _resolve_day_and_month(
    context: ColumnContext, fields: FieldArrays, is_present: BoolArray
) -> tuple[IntArray, IntArray]:
    """Order ``left`` and ``right`` as (day, month), by ``dayfirst`` or by the values above 12."""
    left, right, dayfirst = fields["left"], fields["right"], context.dayfirst
    if dayfirst is None:
        may_be_year_first = (fields["separator"] == ord("-")) | _is_year_first(fields, is_present)
        if (is_ambiguous := fields["has_short_year"] & may_be_year_first).any():
            index = int(is_ambiguous.argmax())
            raise context.make_row_error(index, _describe_readings(fields, index))
        day_first_count, month_first_count = (left > 12).sum(), (right > 12).sum()
        if not (day_first_count or month_first_count):
            context.reject_rows(
                is_present & (left != right),
                "and every date in the column fits both day-first and month-first order. Pass "
                "dayfirst=True, dayfirst=False or timestamp_format.",
            )
        dayfirst = bool(day_first_count >= month_first_count)
        source = "as its other dates require"
    else:
        source = f"because dayfirst={dayfirst!r}"
    day, month = (left, right) if dayfirst else (right, left)
    context.reject_rows(
        month > 12, f"but the column is read {'day' if dayfirst else 'month'} first, {source}."
    )
    return day, month


def _is_year_first(fields: FieldArrays, is_present: BoolArray) -> bool:
    """Return whether dates such as 24/03/01 and 24/03/28 span no more years as YY/MM/DD."""
    first, middle, last = (fields[name][is_present] % 100 for name in ("left", "right", "year"))
    is_valid = middle.max() <= 12 and 1 <= last.min() <= last.max() <= 31
    # Year-first locales use slashes; with dots, a single day is no evidence of that order.
    tolerance = int((fields["separator"] == ord("/")).any())
    return bool(is_valid and np.ptp(first) < np.ptp(last) + tolerance)


def _describe_readings(fields: FieldArrays, index: int) -> str:
    """Return the reason clause of the error for a date whose year may be first or last."""
    first, middle, last = (int(fields[name][index]) % 100 for name in ("left", "right", "year"))
    readings = [
        f"{day} {calendar.month_name[month]} {parse_year(f'{year:02}')}"
        for year, month, day in (
            (first, middle, last),
            (last, middle, first),
            (last, first, middle),
        )
        if 1 <= month <= 12 and 1 <= day <= 31
    ]
    return (
        f"where the year could be first or last ({' or '.join(readings)}). Pass dayfirst if it is "
        "last, or pass a format such as timestamp_format='%y/%m/%d %H:%M:%S'."
    )


def _view_as_strings(offsets: np.ndarray, data: bytes | pa.Buffer) -> pa.Array:
    """Return the substrings of ``data`` between consecutive ``offsets``, without copying."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def _describe_mismatch(value: str, has_readable_values: bool) -> str:
    """Return the reason clause of the error for the unreadable ``value``."""
    if re.fullmatch(r"\d+:\d\d(:\d\d)?([.,]\d+)?( ?[AP]M)?", value):
        return (
            "a time without a date. A spreadsheet may have truncated it: export full "
            "timestamps, or select another column with timestamp_key."
        )
    if has_readable_values:
        return f"which does not match the format of the other values. {_FORMAT_ADVICE}"
    return f"which cannot be read as a time. {_FORMAT_ADVICE}"


def _parse_distinct_values(values: pa.Array, parse_value: Callable[[Any], int]) -> IntArray:
    """Map ``values`` to int16, calling ``parse_value`` once per distinct one. Empty maps to 0."""
    distinct_values = pc.unique(values)
    numbers = [parse_value(value) if value else 0 for value in distinct_values.to_pylist()]
    return np.array(numbers, np.int16)[pc.index_in(values, distinct_values).to_numpy()]
