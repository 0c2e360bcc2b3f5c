"""Write DataFrames as delimited UTF-8 text."""

from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.io.csv.formulas import escape_formulas
from pm4py_casenotion.io.text_conversion import (
    NORMALIZATION_MARKER_BYTES,
    PADDING_CHARACTERS,
    concatenate_strings,
    contains_any,
    format_column,
    get_data_buffer,
    iter_row_slices,
    may_be_padded,
    normalize_unicode,
)

SEPARATOR_BY_SUFFIX = {".csv": ",", ".tsv": "\t"}
# Every common separator is quoted, so that no reader in any locale splits a value.
_SPECIAL_CHARACTERS = ',;\t|"\r\n'


def write_delimited(frame: pd.DataFrame, file: IO[bytes], sep: str) -> None:
    """Write the header and rows of ``frame`` to ``file``, quoting and escaping where necessary."""
    if not frame.shape[1]:
        return

    def write_rows(rows: pd.DataFrame) -> None:
        *columns, last_column = (_format_cells(cells) for _, cells in rows.items())
        file.write(
            get_data_buffer(
                concatenate_strings(*columns, concatenate_strings(last_column, "\n"), between=sep)
            )
        )

    write_rows(pd.DataFrame([[str(name) for name in frame.columns]], dtype=object))
    for row_slice in iter_row_slices(frame):
        write_rows(frame.iloc[row_slice])


def _format_cells(column: pd.Series) -> pa.Array:
    strings = format_column(column)
    if pd.api.types.is_datetime64_dtype(column):  # Naive timestamps are written without an offset.
        strings = pc.utf8_slice_codeunits(strings, 0, -len("+00:00"))
    elif not pd.api.types.is_numeric_dtype(column):
        strings = escape_formulas(strings)
    return _quote_strings(strings).fill_null("")


def _quote_strings(strings: pa.Array) -> pa.Array:
    """Quote the ``strings`` that contain special characters or that the reader would normalize."""
    marker_bytes = _SPECIAL_CHARACTERS.encode() + NORMALIZATION_MARKER_BYTES
    if not (contains_any(strings, marker_bytes) or may_be_padded(strings)):
        return strings
    encoded = strings.dictionary_encode()
    distinct_strings = encoded.dictionary
    needs_quotes = pc.or_(
        pc.match_substring_regex(distinct_strings, f"[{_SPECIAL_CHARACTERS}]"),
        pc.not_equal(pc.utf8_trim(distinct_strings, PADDING_CHARACTERS), distinct_strings),
    )
    if (normalized := normalize_unicode(distinct_strings)) is not None:
        needs_quotes = pc.or_(needs_quotes, pc.not_equal(normalized, distinct_strings))
    quoted = concatenate_strings('"', pc.replace_substring(distinct_strings, '"', '""'), '"')
    return pc.if_else(needs_quotes, quoted, distinct_strings).take(encoded.indices)
