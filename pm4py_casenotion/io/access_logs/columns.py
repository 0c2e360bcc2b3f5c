"""The columns that every access log format shares, and the tokenizer of its lines."""

import csv
from collections.abc import Callable, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pm4py_casenotion.core.label_encoding import set_null_where
from pm4py_casenotion.io import limits
from pm4py_casenotion.io.text_conversion import TEXT
from pm4py_casenotion.io.type_inference import infer_column_types

_LEADING_COLUMNS = ("ip", "timestamp", "url", "method", "status", "bytes", "referrer", "user_agent")
_INTEGER_COLUMNS = ("status", "bytes")


def tokenize_block(data: bytes, sep: str, use_quoting: bool) -> list[pa.ChunkedArray] | None:
    """Split the lines of ``data`` with Arrow. Return None unless all have the same token count."""
    token_count = len(tokenize_line(data[: data.find(b"\n") + 1 or None], sep, use_quoting))
    limits.validate_table_size(0, token_count, 0)
    if not (names := [str(index) for index in range(token_count)]):
        return None
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=sep, quote_char=use_quoting and '"'),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, TEXT),
                null_values=["-", ""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        ).columns
    except pa.ArrowInvalid:
        return None


def tokenize_line(line: bytes, sep: str, use_quoting: bool) -> list[str]:
    """Return the tokens of ``line``, or none if a quote is not closed."""
    if not use_quoting:
        return line.strip(b"\r\n").decode().split(sep)
    try:
        return next(csv.reader([line.decode()], delimiter=sep, strict=True), [])
    except csv.Error:
        return []


def mask_placeholders(columns: Sequence[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    """Replace the hyphen, which servers write for a missing value, with null."""
    return [set_null_where(column, pc.equal(column, "-")) for column in columns]


def map_distinct_values(
    strings: pa.ChunkedArray, transform: Callable[[pa.Array], Sequence[pa.Array]]
) -> list[pa.Array]:
    """Return the columns that ``transform`` derives from ``strings``, computed once per value."""
    encoded = strings.combine_chunks().dictionary_encode()
    return [values.take(encoded.indices) for values in transform(encoded.dictionary)]


def build_access_log(tables: Sequence[pa.Table]) -> pd.DataFrame:
    """Concatenate ``tables`` of strings, drop the empty columns, and convert the numeric ones."""
    if not tables:
        return pd.DataFrame()
    table = pa.concat_tables(tables, promote_options="default")
    names = dict.fromkeys([*_LEADING_COLUMNS, *table.column_names])
    table = table.select(
        [
            name
            for name in names
            if name in table.column_names and table[name].null_count < len(table)
        ]
    )
    text_columns = [name for name in _LEADING_COLUMNS if name not in _INTEGER_COLUMNS]
    return infer_column_types(table, text_columns, ".")
