"""Read delimited text files as Arrow tables of strings."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.io import limits
from pm4py_casenotion.io.csv.formulas import unescape_formulas
from pm4py_casenotion.io.csv.validation import has_stray_quotes, validate_last_line, validate_quotes
from pm4py_casenotion.io.decoding import read_as_utf8
from pm4py_casenotion.io.lines import report_invalid_rows
from pm4py_casenotion.io.tabular.assembly import assemble_table, normalize_cells, transpose_rows
from pm4py_casenotion.io.tabular.header_detection import (
    SAMPLE_ROW_COUNT,
    compute_mode,
    find_header_index,
    get_nonblank_cells,
)
from pm4py_casenotion.io.text_conversion import TEXT, contains_any

_CANDIDATE_SEPARATORS = ",;\t|"
_SAMPLE_BYTES = 1 << 20
_ARROW_BLOCK_BYTES = 1 << 22
_MARKUP_SAMPLE_BYTES = 200
_MARKUP_START = re.compile(rb"\s*<(!doctype html|html|\?xml)", re.IGNORECASE)
_EXCEL_SEPARATOR_LINE = re.compile(rb'"?sep=([,;\t| :])"?[,;\t]*(\r\n?|\n)')
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|$)")


def read_delimited(
    path: Path,
    *,
    encoding: str | None = None,
    sep: str | None = None,
    header: bool = True,
    skip_long_rows: bool | None = None,
) -> tuple[pa.Table, str]:
    """Return the table in ``path`` and its separator. ``read_table`` documents the options.

    :param skip_long_rows: whether to skip the rows with more cells than the header, or None if
        the caller has no such option.
    """
    data = read_as_utf8(path, encoding)
    if _MARKUP_START.match(data[:_MARKUP_SAMPLE_BYTES]):
        raise CaseNotionError("The file is HTML or XML, not a table. Export the data as CSV.")
    sep = _validate_separator(sep)
    line_offset = 0
    if match := _EXCEL_SEPARATOR_LINE.match(data):
        sep, data, line_offset = sep or match[1].decode(), data[match.end() :], 1

    with _raise_field_size_limit():
        sample = data[:_SAMPLE_BYTES].decode(errors="ignore")  # The slice may split a character.
        sep = sep or _detect_separator(sample)
        rows, start_lines = _parse_sample_rows(sample, sep)
        if not any(map(get_nonblank_cells, rows)):
            raise CaseNotionError("The file is empty.")
        header_index = find_header_index(rows) if header else 0
        preamble_lines = list(itertools.islice(_LINE.finditer(data), start_lines[header_index]))
        data = data[preamble_lines[-1].end() if preamble_lines else 0 :]
        line_offset += len(preamble_lines)
        columns = _parse_columns(data, sep, rows[header_index], header, line_offset, skip_long_rows)
    columns = normalize_cells(columns, lambda: _find_quoted_cells(data, sep))
    if b"'" in data:
        columns = list(map(unescape_formulas, columns))
    return assemble_table(columns, header), sep


def parse_header(head: str, sep: str | None = None) -> list[str]:
    """Return the column names in ``head``, the leading text of a delimited file."""
    if match := _EXCEL_SEPARATOR_LINE.match(head.encode()):
        sep, head = sep or match[1].decode(), head[match.end() :]
    rows, _ = _parse_sample_rows(head, _validate_separator(sep) or _detect_separator(head))
    return get_nonblank_cells(rows[find_header_index(rows)]) if rows else []


def _detect_separator(sample: str) -> str:
    return max(_CANDIDATE_SEPARATORS, key=lambda sep: _score_separator(sample, sep))


def _validate_separator(sep: str | None) -> str | None:
    """Return ``sep`` as one ASCII character, with the aliases of the tab resolved."""
    if sep in ("\\t", "tab"):
        return "\t"
    if sep is not None and (len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0'):
        raise CaseNotionError(
            f"sep={sep!r} is not a separator. Pass one ASCII character, such as ';'."
        )
    return sep


def _parse_columns(
    data: bytes,
    sep: str,
    first_row: list[str],
    header: bool,
    line_offset: int,
    skip_long_rows: bool | None,
) -> list[pa.ChunkedArray]:
    """Parse and validate ``data``, which starts with ``first_row``.

    :param line_offset: the number of lines in the file before ``data``, for error messages.
    """
    column_count, has_quotes = len(first_row), b'"' in data
    has_quoted_columns = has_quotes and column_count > 1
    # Arrow cannot parse quotes after a space, as in: a, "b, c", d
    is_padded = has_quoted_columns and all(cell.startswith(" ") for cell in first_row[1:])
    columns = None if is_padded else _parse_rectangular(data, sep, column_count, has_quotes)
    may_merge_rows = (
        has_quotes and not is_padded and (columns is None or _has_multiline_cells(columns))
    )
    # Many tools write TSV without quoting, so quotes below an unquoted header may be literal.
    has_unquoted_tsv_header = (
        has_quoted_columns and sep == "\t" and not is_padded and not re.match(rb'[^"\r\n]*"', data)
    )
    if (
        has_unquoted_tsv_header
        and (may_merge_rows or has_stray_quotes(data))
        and (literal_columns := _parse_rectangular(data, sep, column_count, use_quoting=False))
    ):
        columns, may_merge_rows = literal_columns, False
    if columns is None:
        header_length = column_count if header else None
        rows = _iter_validated_rows(
            data, sep, header_length, is_padded, line_offset, skip_long_rows
        )
        columns = transpose_rows(rows)
    if may_merge_rows:
        validate_quotes(data, sep, column_count, line_offset)

    def is_rectangular(lines: bytes) -> bool:
        return _parse_rectangular(lines, sep, column_count) is not None

    validate_last_line(data, sep, columns, line_offset, is_rectangular)
    return columns


def _has_multiline_cells(columns: list[pa.ChunkedArray]) -> bool:
    return any(contains_any(column, b"\r\n") for column in columns)


def _find_quoted_cells(data: bytes, sep: str) -> set[str]:
    """Return the quoted cells that ``normalize_cells`` could change: padded or non-ASCII ones."""
    if b'"' not in data:
        return set()
    pattern = rf'(?<![^{re.escape(sep)}\r\n]) *"((?:[^"]+|"")*+)"'.encode()
    cells = (match[1] for match in re.finditer(pattern, data))
    affected_cells = {cell for cell in cells if cell != cell.strip() or not cell.isascii()}
    return {cell.decode().replace('""', '"') for cell in affected_cells}


@contextmanager
def _raise_field_size_limit() -> Iterator[None]:
    """Set the global field size limit of ``csv`` to ``MAX_VALUE_BYTES`` within the block."""
    previous_limit = csv.field_size_limit(limits.MAX_VALUE_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(previous_limit)


def _parse_sample_rows(sample: str, sep: str) -> tuple[list[list[str]], list[int]]:
    """Return the leading rows of ``sample`` and the zero-based line on which each starts."""
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=sep)
    rows, start_lines = [], [0]
    for row in itertools.islice(reader, SAMPLE_ROW_COUNT):
        rows.append(row)
        start_lines.append(reader.line_num)
    return rows, start_lines


def _score_separator(sample: str, sep: str) -> tuple[int, int]:
    """Return the sort key of ``sep``: the rows it splits, then their modal length.

    A row of the modal length counts twice.
    """
    rows, _ = _parse_sample_rows(sample, sep)
    row_lengths = [len(row) for row in rows if len(row) > 1]
    modal_length = compute_mode(row_lengths)
    return row_lengths.count(modal_length) + len(row_lengths), modal_length


def _parse_rectangular(
    data: bytes, sep: str, column_count: int, use_quoting: bool = True
) -> list[pa.ChunkedArray] | None:
    """Parse ``data`` with Arrow. Return None unless every row has ``column_count`` cells."""
    if not 0 < column_count <= limits.MAX_COLUMNS:
        return None
    names = [str(index) for index in range(column_count)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_ARROW_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=sep, quote_char=use_quoting and '"', newlines_in_values=use_quoting
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, TEXT),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return table.columns


def _iter_lines(data: bytes) -> Iterator[str]:
    file = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    while line := file.readline(limits.MAX_ELEMENT_BYTES):
        if len(line) == limits.MAX_ELEMENT_BYTES:
            raise CaseNotionError(f"A line exceeds the limit of {len(line):,} characters.")
        yield line


def _iter_validated_rows(
    data: bytes,
    sep: str,
    header_length: int | None,
    is_padded: bool,
    line_offset: int,
    skip_long_rows: bool | None,
) -> Iterator[list[str]]:
    """Parse rows of any length with ``csv``, and reject values beyond ``header_length``."""
    reader = csv.reader(
        _iter_lines(data), delimiter=sep, skipinitialspace=is_padded, strict=not is_padded
    )
    line_number, long_row_count, first_problem = line_offset + 1, 0, ""
    try:
        for row in reader:
            is_too_long = header_length is not None and len(row) > header_length
            if is_too_long and get_nonblank_cells(row[header_length:]):
                first_problem = first_problem or (
                    f"Line {line_number:,} has {len(row)} cells, but the header has "
                    f"{header_length}. Quote the values that contain {sep!r}, or pass the "
                    "correct separator as sep."
                )
                if skip_long_rows is None:
                    raise CaseNotionError(first_problem)
                row, long_row_count = [], long_row_count + 1
            last_line_number = line_offset + reader.line_num
            if is_padded and last_line_number > line_number and any(sep in cell for cell in row):
                raise csv.Error("the cell continues on the next line")
            if row:
                yield row[:header_length] if is_too_long else row
            line_number = last_line_number + 1
    except csv.Error as error:
        raise CaseNotionError(
            f"Line {line_number:,} has a quote that is not closed properly, or a cell longer "
            f"than {limits.MAX_VALUE_BYTES:,} characters ({error}). Correct that line."
        ) from error
    if long_row_count:
        report_invalid_rows(long_row_count, first_problem, bool(skip_long_rows))
