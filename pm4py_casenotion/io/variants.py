"""The built-in readers. Each imports its libraries on first call, so listing them is fast."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pm4py_casenotion.core.hookspecs import Variant, hookimpl

if TYPE_CHECKING:
    import pandas as pd

_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"(?:[^"\\]|\\.)*"\s*:')
_NCSA_LINE = re.compile(
    r'^(?:[^\s",;]+,? ){3,8}\[\d\d/\w{3}/\d{4}(?::\d\d){3} [+-]\d{4}\] "', re.MULTILINE
)
_W3C_START = re.compile(r"\s*(?:#[^\n]*\n\s*)*?#Fields:")


def read_csv(
    path: Path,
    *,
    encoding: str | None = None,
    sep: str | None = None,
    decimal: Literal[".", ","] | None = None,
    column_names: Sequence[str] | None = None,
    drop_untimed: bool = False,
    text_columns: Collection[str] = (),
) -> pd.DataFrame:
    """Read a delimited text file with one event, or one visit, per row.

    :param encoding: the text encoding. Detected by default.
    :param sep: the separator. A comma, semicolon, tab or pipe is detected by default.
    :param decimal: the decimal mark, for ambiguous numbers such as 1,234.
    :param column_names: the column names of a file without a header row.
    :param drop_untimed: skip the rows that have more cells than the header.
    :param text_columns: columns that stay text even if their values are numeric.
    """
    from pm4py_casenotion.io.csv.reader import read_delimited
    from pm4py_casenotion.io.event_table import build_event_table

    table, sep = read_delimited(
        path, encoding=encoding, sep=sep, header=not column_names, skip_long_rows=drop_untimed
    )
    return build_event_table(table, column_names, text_columns, decimal, sep)


def read_xlsx(
    path: Path,
    *,
    sheet: str | int | Sequence[str | int] | None = None,
    decimal: Literal[".", ","] | None = None,
    column_names: Sequence[str] | None = None,
    text_columns: Collection[str] = (),
) -> pd.DataFrame:
    """Read the sheets of a workbook with one event, or one visit, per row.

    :param sheet: sheet names or zero-based indices. By default, the first sheet with a log, and
        the others with its columns.
    :param decimal: the decimal mark of numbers that are stored as text.
    :param column_names: the column names of a sheet without a header row.
    :param text_columns: columns that stay text even if their values are numeric.
    """
    from pm4py_casenotion.io.event_table import build_event_table, read_log_sheets

    table = read_log_sheets(path, sheet, decimal, header=not column_names)
    return build_event_table(table, column_names, text_columns, decimal)


def read_parquet(path: Path, *, text_columns: Collection[str] = ()) -> pd.DataFrame:
    """Read a Parquet file, or a directory that may be partitioned, with its column types.

    :param text_columns: partition columns that stay text even if their values are numeric.
    """
    from pm4py_casenotion.io import parquet

    return parquet.read_parquet(path, text_columns)


def read_xes(
    path: Path, *, encoding: str | None = None, timezone: str | None = None
) -> pd.DataFrame:
    """Read an XES log. Trace attributes become ``case:`` columns.

    :param encoding: overrides the encoding that the file declares.
    :param timezone: the time zone of dates without an offset.
    """
    from pm4py_casenotion.io.xes import reader
    from pm4py_casenotion.io.xes.aliases import restore_aliased_columns

    return restore_aliased_columns(reader.read_xes(path, encoding=encoding, timezone=timezone))


def read_json(
    path: Path,
    *,
    encoding: str | None = None,
    drop_untimed: bool = False,
    text_columns: Collection[str] = (),
) -> pd.DataFrame:
    """Read JSON Lines or JSON. Nested objects become columns such as ``context.ip``.

    :param encoding: the text encoding. Detected by default.
    :param drop_untimed: skip the lines that are not JSON objects.
    :param text_columns: columns that become text even if their values are integers.
    """
    from pm4py_casenotion.io import json_reader
    from pm4py_casenotion.io.decoding import read_as_utf8

    return json_reader.read_json(read_as_utf8(path, encoding), text_columns, drop_untimed)


def read_access_log(
    path: Path,
    *,
    encoding: str | None = None,
    log_format: str | None = None,
    drop_untimed: bool = False,
) -> pd.DataFrame:
    """Read the access log of Apache, nginx, IIS or CloudFront.

    :param encoding: the text encoding. Detected by default.
    :param log_format: Apache's LogFormat or nginx's log_format string, if it does not start with
        the common or combined format.
    :param drop_untimed: skip the lines that are not requests.
    """
    from pm4py_casenotion.io.access_logs import ncsa, w3c
    from pm4py_casenotion.io.decoding import read_as_utf8

    data = read_as_utf8(path, encoding)
    if log_format is None and _W3C_START.match(data[: 1 << 16].decode(errors="ignore")):
        return w3c.read_w3c(data, drop_untimed)
    return ncsa.read_ncsa(data, log_format, drop_untimed)


def _is_json(head: str) -> bool:
    return bool(_JSON_START.match(head))


def _is_access_log(head: str) -> bool:
    return bool(_W3C_START.match(head) or _NCSA_LINE.match(head.lstrip()))


BUILT_IN_READERS = (
    Variant("csv", read_csv, suffixes=(".csv", ".tsv", ".tab", ".txt")),
    Variant("xlsx", read_xlsx, suffixes=(".xlsx", ".xlsm", ".xls", ".ods")),
    Variant("parquet", read_parquet, suffixes=(".parquet", ".pq")),
    Variant("xes", read_xes, suffixes=(".xes",)),
    Variant("json", read_json, suffixes=(".json", ".jsonl", ".ndjson"), detect=_is_json),
    Variant("access_log", read_access_log, suffixes=(".log",), detect=_is_access_log),
)


@hookimpl
def casenotion_readers() -> Iterator[Variant]:
    yield from BUILT_IN_READERS
