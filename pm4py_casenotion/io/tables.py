"""Read and write tables that are not logs: link graphs, actor tables and results."""

import codecs
from collections.abc import Collection, Mapping
from typing import Any, Literal

import pandas as pd

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.options import validate_call_options
from pm4py_casenotion.io.compression import (
    get_format_suffix,
    is_compressed,
    open_compressed_output,
    wrap_read_errors,
)
from pm4py_casenotion.io.csv.reader import read_delimited
from pm4py_casenotion.io.csv.writer import SEPARATOR_BY_SUFFIX, write_delimited
from pm4py_casenotion.io.path_validation import PathLike, validate_writable
from pm4py_casenotion.io.tabular.excel_reader import WORKBOOK_SUFFIXES, read_sheets
from pm4py_casenotion.io.tabular.excel_writer import serialize_workbook
from pm4py_casenotion.io.type_inference import infer_column_types
from pm4py_casenotion.io.variants import read_parquet


@validate_call_options
def read_table(
    path: PathLike,
    *,
    encoding: str | None = None,
    sep: str | None = None,
    sheet: str | int | None = None,
    header: bool = True,
) -> pd.DataFrame:
    """Read a CSV file or a workbook with every cell as a string. Only empty cells are missing.

    :param encoding: the text encoding. Detected by default.
    :param sep: the separator. A comma, semicolon, tab or pipe is detected by default.
    :param sheet: a sheet name or zero-based index. By default, the first sheet with a table.
    :param header: if False, every row is data and the columns are numbered from 0.
    """
    with wrap_read_errors(path) as input_path:
        if get_format_suffix(input_path) in WORKBOOK_SUFFIXES:
            (table,) = read_sheets(input_path, sheet, header=header).values()
        else:
            table, _ = read_delimited(input_path, encoding=encoding, sep=sep, header=header)
    frame = table.to_pandas()
    return frame if header else frame.set_axis(range(frame.shape[1]), axis="columns")


@validate_call_options
def read_typed_table(
    path: PathLike,
    *,
    encoding: str | None = None,
    sep: str | None = None,
    sheet: str | int | None = None,
    decimal: Literal[".", ","] | None = None,
    text_columns: Collection[str] = (),
    **log_options: Any,
) -> pd.DataFrame:
    """Read a table with inferred column types. ``log_options`` do not apply, and are ignored."""
    with wrap_read_errors(path) as input_path:
        suffix = get_format_suffix(input_path)
        if suffix == ".parquet":
            return read_parquet(input_path, text_columns=text_columns)
        if suffix in WORKBOOK_SUFFIXES:
            (table,) = read_sheets(input_path, sheet, decimal=decimal).values()
            return infer_column_types(table, text_columns, decimal)
        table, sep = read_delimited(input_path, encoding=encoding, sep=sep)
        return infer_column_types(table, text_columns, decimal, sep)


def validate_table_path(path: PathLike) -> None:
    """Reject a ``path`` that ``write_table`` cannot write, so that callers can fail early."""
    suffix = get_format_suffix(path)
    if suffix not in SEPARATOR_BY_SUFFIX and (suffix != ".xlsx" or is_compressed(path)):
        raise CaseNotionError(f"Cannot write {path}: end its name in .csv, .tsv or .xlsx.")
    validate_writable(path)


def write_table(tables: pd.DataFrame | Mapping[str, pd.DataFrame], path: PathLike) -> None:
    """Write results as CSV or xlsx for a spreadsheet. Strings such as ``=1+1`` stay text.

    :param tables: one table or, for xlsx, a table per sheet name. Named indexes become columns.
    :param path: the output file. Its suffix selects the format.
    """
    named_tables = {"Table": tables} if isinstance(tables, pd.DataFrame) else tables
    sheets = {name: _reset_named_index(frame) for name, frame in named_tables.items()}
    validate_table_path(path)
    suffix = get_format_suffix(path)
    if suffix != ".xlsx" and len(sheets) != 1:
        raise CaseNotionError(
            f"Cannot write {path}: the format holds one table, got {format_items(sheets)}. "
            "Use .xlsx."
        )
    with open_compressed_output(path) as file:
        if suffix == ".xlsx":
            file.write(serialize_workbook(sheets))
        else:
            file.write(codecs.BOM_UTF8)  # Without it, Excel assumes the system code page.
            (frame,) = sheets.values()
            write_delimited(frame, file, SEPARATOR_BY_SUFFIX[suffix])


def _reset_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    level_names = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(level_names) if level_names else frame
