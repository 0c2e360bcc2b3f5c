"""Convert string columns to numbers, booleans and timestamps where the conversion is lossless."""

import contextlib
import re
from collections.abc import Collection
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.core.columns import COMMON_NAMES, normalize_column_name
from pm4py_casenotion.core.errors import warn
from pm4py_casenotion.core.label_encoding import set_null_where
from pm4py_casenotion.io.source_text import attach_source_text
from pm4py_casenotion.io.text_conversion import contains_any, may_be_padded, may_start_with

_ROLE_COLUMN_NAMES = {name for tiers in COMMON_NAMES.values() for tier in tiers for name in tier}
_IDENTIFIER_NAME = re.compile(
    r"((^|[\W_])(?i:id|uuid|key|code|version|zip|postcode|phone|case|user|resource)|[a-z]I[dD])$"
)
# Matches the last word before any unit: "Amount (EUR)" is a quantity, and "price tier" is not.
_QUANTITY_NAME = re.compile(
    r"(?i)(amount|price|cost|total|revenue|balance|quantity|duration|weight|score|betrag|preis|"
    r"(?<![a-z])(value|sum|fee|tax|qty|count|point|second|minute|hour))s?"
    r"([\W_]+(eur|usd|gbp|chf|net|gross|m?s|kg)|\s*[(\[].*)?\W*$"
)
_UTC_TIMESTAMP_PATTERN = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{1,6})?(Z|\+00:00)$"
# The missing-value markers of R, pandas, databases and spreadsheets.
_NULL_MARKERS = r"NA|N/A|#N/A|#NV|#[A-Z/0]+[!?]|<NA>|NaN|null|None|\\N|-"
_CURRENCY_SYMBOL = "[€$£¥]"
_CONVERTIBLE_PATTERN = rf"(?i)^ *(-?(\d|{_CURRENCY_SYMBOL})|(true|false|{_NULL_MARKERS}) *$)"
# A currency symbol, minus sign, digit grouping, decimal comma or exponent. Labels have none.
_QUANTITY_NOTATION_PATTERN = rf"{_CURRENCY_SYMBOL}|-\d|\d-|\d[,'’ \x{{a0}}\x{{202f}}eE][\d+]"
_NULLABLE_DTYPES = {pa.bool_(): pd.BooleanDtype()} | {
    pa.type_for_alias(f"{prefix.lower()}{bits}"): pd.api.types.pandas_dtype(f"{prefix}{bits}")
    for prefix in ("Int", "UInt")
    for bits in (8, 16, 32, 64)
}
_FLOAT64_EXACT_DIGITS = 15
_SAMPLE_SIZE = 1000
_PRECHECK_SIZE = 100


def to_series(values: pa.Array | pa.ChunkedArray) -> pd.Series:
    """Convert ``values`` to pandas. Integers with nulls stay integers, in nested types too."""
    types_mapper = _NULLABLE_DTYPES.get if values.null_count else None
    return values.to_pandas(types_mapper=types_mapper, integer_object_nulls=True)


def infer_column_types(
    table: pa.Table, text_columns: Collection[str], decimal: str | None, sep: str | None = None
) -> pd.DataFrame:
    """Convert a ``table`` of strings to a typed DataFrame. Identifier and role columns stay text.

    :param text_columns: further columns that stay text.
    :param decimal: the decimal mark, or None to infer it per column.
    :param sep: the separator of the source file, or None for a workbook.
    """
    columns, source_text = {}, {}
    for name, strings in zip(table.column_names, table.columns, strict=True):
        if is_identifier_column(name, text_columns):
            values = strings
        elif (values := _parse_plain_integers(strings)) is None:
            values = _convert_column(name, strings, decimal, sep)
            if values is not strings:
                source_text[name] = pa.table({"text": strings, "value": values})
        columns[name] = to_series(values)
    frame = pd.DataFrame(columns, copy=False)
    attach_source_text(frame, source_text)
    return frame


def is_identifier_column(name: str, text_columns: Collection[str]) -> bool:
    """Return whether the column ``name`` has a role, holds ids, or is among ``text_columns``."""
    normalized_name = normalize_column_name(name)
    return (
        normalized_name in _ROLE_COLUMN_NAMES
        or normalized_name in map(normalize_column_name, text_columns)
        or bool(_IDENTIFIER_NAME.search(name))
    )


def _parse_plain_integers(strings: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Return ``strings`` as integers if these would be written identically, without a regex."""
    for subset in (strings[:_PRECHECK_SIZE], strings):
        if not pc.all(pc.ascii_is_decimal(subset)).as_py():
            return None
    if may_start_with(strings, b"0"):
        has_leading_zero = pc.and_(pc.starts_with(strings, "0"), pc.not_equal(strings, "0"))
        if pc.any(has_leading_zero).as_py():
            return None
    try:
        return strings.cast(pa.int64())
    except pa.ArrowInvalid:
        return None


def _convert_column(
    name: str, strings: pa.ChunkedArray, decimal: str | None, sep: str | None
) -> pa.ChunkedArray:
    """Return the typed values of the column ``name``, or ``strings`` if typing is lossy."""
    sample = strings[:_SAMPLE_SIZE].drop_null()
    if not _matches_all(sample, _CONVERTIBLE_PATTERN):
        return strings
    normalized = pc.ascii_trim(strings, " ") if may_be_padded(strings) else strings
    normalized = _normalize_amounts(normalized, sample)
    decimal_marks = decimal or ("." if _is_point_decimal(normalized, sep) else ".,")
    values, is_null_marker = _parse_values(name, normalized, decimal_marks), None
    if values is None:
        is_null_marker = pc.match_substring_regex(normalized, rf"(?i)^({_NULL_MARKERS})$")
        if pc.any(is_null_marker).as_py():
            values = _parse_values(name, set_null_where(normalized, is_null_marker), decimal_marks)
    if values is None:
        return strings
    if decimal or _QUANTITY_NAME.search(name):
        return values
    loss = _describe_label_loss(normalized, values, is_null_marker)
    if loss is None or _matches_any(strings, _QUANTITY_NOTATION_PATTERN):
        return values
    warn(f"The column {name!r} is kept as text: {loss}. Pass decimal='.' to read it as numbers.")
    return strings


def _describe_label_loss(
    strings: pa.Array, values: pa.Array, is_null_marker: pa.Array | None
) -> str | None:
    """Describe what parsing ``strings`` as ``values`` loses if they are labels, such as tiers."""
    if pa.types.is_integer(values.type) and is_null_marker is not None:
        has_none = _matches_any(strings.filter(is_null_marker), "(?i)none")
        return "'None' could be a label" if has_none else None
    if not pa.types.is_floating(values.type):
        return None
    point_indices = pc.find_substring(strings, ".")
    fraction_lengths = pc.if_else(
        pc.less(point_indices, 0), 0, pc.subtract(pc.binary_length(strings), point_indices)
    )
    # If two strings are the same number, the longer one has a redundant trailing zero.
    has_redundant_zero = pc.and_(
        pc.greater(fraction_lengths, pc.min(fraction_lengths)), pc.ends_with(strings, "0")
    )
    if not pc.any(has_redundant_zero).as_py():
        return None
    candidates = pc.unique(strings.filter(pc.is_in(values, values.filter(has_redundant_zero))))
    numbers = values.take(pc.index_in(candidates, strings))
    string_by_number: dict[float, str] = {}
    for number, string in zip(numbers.to_pylist(), candidates.to_pylist(), strict=True):
        if string_by_number.setdefault(number, string) != string:
            return f"{string_by_number[number]!r} and {string!r} would become one number"
    return None


def _normalize_amounts(strings: pa.Array, sample: pa.Array) -> pa.Array:
    """Strip the first currency symbol of ``sample``, and move SAP's trailing minus to the front."""
    if match := re.search(_CURRENCY_SYMBOL, "".join(sample[:_PRECHECK_SIZE].to_pylist())):
        symbol = f"[{match[0]}]"
        pattern = rf"^(-?){symbol}[ \x{{a0}}]?|[ \x{{a0}}]?{symbol}$"
        strings = pc.replace_substring_regex(strings, pattern, r"\1")
    if pc.any(pc.ends_with(strings, "-")).as_py():
        strings = pc.replace_substring_regex(strings, r"^(\d.*[.,]\d+)-$", r"-\1")
    return strings


def _is_point_decimal(strings: pa.Array, sep: str | None) -> bool:
    """Return whether the point in a value such as 1.234 cannot be a thousands separator."""
    if contains_any(strings, b","):
        return False
    # In a workbook, 1.200 is a text cell, because a numeric cell is converted to "1.2".
    return sep == "," or (sep is None and not _matches_any(strings, r"\.\d\d0$"))


def _parse_values(name: str, strings: pa.Array, decimal_marks: str) -> pa.Array | None:
    """Parse ``strings`` as one type. Return None if none fits or ``decimal_marks`` disagree."""
    if strings.null_count == len(strings):
        return None
    with contextlib.suppress(pa.ArrowInvalid):
        if _matches_all(strings, r"^(0|-?[1-9]\d*)$"):
            return strings.cast(pa.int64())
        if _matches_all(strings, "(?i)^(true|false)$"):
            return pc.equal(pc.ascii_lower(strings), "true")
        if _matches_all(strings, _UTC_TIMESTAMP_PATTERN):
            return strings.cast(pa.timestamp("us", "UTC"))
        results = (_parse_decimals(strings, mark) for mark in decimal_marks)
        candidates = [numbers for numbers in results if numbers is not None]
        if len(candidates) == 1 or (candidates and candidates[0].equals(candidates[1])):
            return candidates[0]
        if candidates:
            example = strings.filter(pc.match_substring_regex(strings, "[.,]"))[0].as_py()
            warn(
                f"The column {name!r} is kept as text: {example!r} could have a decimal mark or a "
                "thousands separator. Pass decimal='.' or decimal=',' to read it as numbers."
            )
    return None


def _parse_decimals(strings: pa.Array, decimal_mark: str) -> pa.Array | None:
    """Parse ``strings`` with ``decimal_mark``. Return None if one is invalid or loses digits."""
    group_separators = ("," if decimal_mark == "." else ".") + " '’\xa0\u202f"
    grouped_integer = rf"[1-9]\d{{0,2}}([{group_separators}]\d{{3}})+"
    # Java writes 1.7E7, but 17E7 without a fraction or sign is more often a code.
    suffix = rf"[{decimal_mark}]\d+([eE][+-]?\d{{1,2}})?|[eE][+-]\d{{1,2}}"
    if not _matches_all(strings, rf"^-?(0|[1-9]\d*|{grouped_integer})({suffix})?$"):
        return None
    has_fraction_or_exponent = contains_any(strings, f"{decimal_mark}eE".encode())
    if not has_fraction_or_exponent and not _matches_any(strings, r"^-?\d+[.,]\d+$"):
        return None  # IP addresses and phone numbers also have groups of three digits.
    if contains_any(strings, group_separators.encode()):
        strings = pc.replace_substring_regex(strings, rf"[^\d{decimal_mark}eE+-]", "")
    if decimal_mark == ",":
        strings = pc.replace_substring(strings, ",", ".")
    if not contains_any(strings, b".eE"):
        return strings.cast(pa.int64())
    numbers = strings.cast(pa.float64())
    is_long = pc.greater(pc.binary_length(strings), _FLOAT64_EXACT_DIGITS)
    return numbers if _are_exact(strings.filter(is_long), numbers.filter(is_long)) else None


def _are_exact(strings: pa.Array, numbers: pa.Array) -> bool:
    """Return whether the float64 ``numbers`` preserve every digit of ``strings``."""
    is_changed = pc.not_equal(strings, numbers.cast(strings.type))
    for string in pc.unique(strings.filter(is_changed)).to_pylist():
        exact_value, number = Decimal(string), float(string)
        digit_count = len(exact_value.as_tuple().digits)
        if exact_value not in (Decimal(repr(number)), Decimal(f"{number:.{digit_count - 1}e}")):
            return False
    return True


def _matches_any(strings: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(strings, pattern)).as_py())


def _matches_all(strings: pa.Array, pattern: str) -> bool:
    """Return whether all non-null ``strings`` match. A prefix is tested first, to fail fast."""
    return all(
        pc.all(pc.match_substring_regex(subset, pattern), min_count=0).as_py()
        for subset in (strings[:_PRECHECK_SIZE], strings)
    )
