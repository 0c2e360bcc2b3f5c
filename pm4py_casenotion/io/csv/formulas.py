"""Prefix an apostrophe to the cells that a spreadsheet would evaluate, reversibly."""

import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.io.text_conversion import concatenate_strings, may_start_with

# A cell that already starts with apostrophes gets another, which makes the escaping reversible.
_FORMULA_PATTERN = r"^'*(\s*[-=+@]|[\t\r])"
_FIRST_BYTES = b"'-=+@ \t\r\n\f"
# Signed numbers in any locale, and the hyphens that denote a missing value.
_NUMBER_PATTERN = (
    r"^'*([-+] ?[€$£¥]? ?[\d.,][\d.,'’ \x{a0}\x{202f}]*([eE][-+]?\d+)?[€$£¥%]?|-+|\+)$"
)


def escape_formulas(strings: pa.Array) -> pa.Array:
    """Return ``strings`` with an apostrophe before each formula."""
    if not may_start_with(strings, _FIRST_BYTES):
        return strings
    return pc.if_else(_mark_formulas(strings), concatenate_strings("'", strings), strings)


def unescape_formulas(strings: pa.ChunkedArray) -> pa.ChunkedArray:
    """Reverse ``escape_formulas``."""
    if not may_start_with(strings, b"'"):
        return strings
    is_escaped = pc.and_(pc.starts_with(strings, "'"), _mark_formulas(strings))
    return pc.if_else(is_escaped, pc.utf8_slice_codeunits(strings, 1), strings)


def _mark_formulas(strings: pa.Array) -> pa.Array:
    return pc.and_not(
        pc.match_substring_regex(strings, _FORMULA_PATTERN),
        pc.match_substring_regex(strings, _NUMBER_PATTERN),
    )
