"""Detect corruption that CSV parsers accept silently: stray quotes and truncation."""

import csv
import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.core.errors import CaseNotionError

_TIMESTAMP_PATTERN = r"\d:\d\d|\d{4}[-./]\d\d?[-./]\d|\d[-./ ]\w+[-./ ]\d{4}|^\W*(1\d{9}|20\d{6})"
_LINE_END = re.compile(rb"[\r\n]|\Z")
_MAX_LOOKBEHIND_BYTES = 1 << 16


def has_stray_quotes(tsv_data: bytes) -> bool:
    """Return whether ``tsv_data`` has a quote that is unpaired or not at a cell boundary."""
    byte_values = np.frombuffer(tsv_data, np.uint8)
    quote_indices = np.flatnonzero(byte_values == ord('"'))
    opening_indices, closing_indices = quote_indices[::2], quote_indices[1::2]
    has_trailing_space = byte_values.take(closing_indices + 1, mode="clip") == ord(" ")
    adjacent_indices = np.append(opening_indices - 1, closing_indices + 1 + has_trailing_space)
    adjacent_bytes = byte_values.take(adjacent_indices, mode="clip").tobytes()
    is_unpaired = len(opening_indices) > len(closing_indices)
    return is_unpaired or bool(adjacent_bytes.translate(None, b'"\t\r\n'))


def validate_quotes(data: bytes, sep: str, column_count: int, line_offset: int) -> None:
    """Reject a quoted cell that is never closed or that encloses complete rows.

    :param line_offset: the number of lines in the file before ``data``.
    """
    separator = re.escape(sep)
    cell_byte = rf"[^{separator}\r\n]"
    full_row = rf"(?:{cell_byte}*+{separator}){{{column_count - 1}}}{cell_byte}*+(?![^\r\n])"
    # Skips quotes within a cell, and closed cells in which no line has `column_count` fields.
    valid_prefix = (
        rf'(?:[^"]*+(?:(?<={cell_byte})"'
        rf'|"(?:[^"\r\n]++|""|[\r\n](?!{full_row}))*+"(?!{cell_byte})))*+'
    )
    next_cell = rf'[^"]*+(?:(?P<cell>"(?:[^"]++|"")*+)(?P<closing_quote>"(?!{cell_byte}))?)?'
    for match in re.finditer((valid_prefix + next_cell).encode(), data):
        if match["cell"] and (
            not match["closing_quote"] or _encloses_rows(match, sep.encode(), column_count)
        ):
            line_number = line_offset + len(data[: match.start("cell") + 1].splitlines())
            raise CaseNotionError(
                f"Line {line_number:,} has a quote that is not closed properly, so the following "
                'rows would become one cell. Close or remove it. Escape literal quotes: """a""".'
            )


def _encloses_rows(match: re.Match[bytes], sep: bytes, column_count: int) -> bool:
    """Return whether a continuation line of the matched cell is a row with a timestamp.

    The timestamp must have the same column and the same template as one in the first line.
    """
    data, quote_index = match.string, match.start("cell")
    if match["cell"].count(sep) < min(2, column_count - 1):
        return False
    window_start = max(quote_index - _MAX_LOOKBEHIND_BYTES, 0)
    line_start = data.rfind(b"\n", window_start, quote_index) + 1 or window_start
    line_prefix = data[line_start : quote_index + 1].splitlines()[-1]
    line_end = next(_LINE_END.finditer(data, match.end())).start()
    first_line, *continuation_lines = (line_prefix + data[quote_index + 1 : line_end]).splitlines()
    return any(
        re.search(_TIMESTAMP_PATTERN.encode(), first_cell)
        and _to_template(first_cell) == _to_template(cell)
        for line in continuation_lines
        if line.count(sep) == column_count - 1
        for first_cell, cell in zip(first_line.split(sep), line.split(sep), strict=False)
    )


def are_like_timestamps(first_cell: str, second_cell: str) -> bool:
    """Return whether both cells are timestamps in one format."""
    cells = (first_cell, second_cell)
    templates = {_to_template(cell.encode()) for cell in cells}
    return len(templates) == 1 and all(re.search(_TIMESTAMP_PATTERN, cell) for cell in cells)


def _to_template(cell: bytes) -> bytes:
    """Replace each number in ``cell`` with 0 and each word with a."""
    return re.sub(rb"[\d.]+", b"0", re.sub(rb"[A-Za-z]+", b"a", cell.strip(b'" ')))


def validate_last_line(
    data: bytes,
    sep: str,
    columns: Sequence[pa.ChunkedArray],
    line_offset: int,
    is_rectangular: Callable[[bytes], bool],
) -> None:
    """Reject a last line with two indicators of truncation. Complete files often have one.

    The indicators are a missing line terminator, a partial timestamp in the last cell, and being
    the only row with missing cells.

    :param line_offset: the number of lines in the file before ``data``.
    :param is_rectangular: returns whether every row of its argument has all cells.
    """
    tail = data[-_MAX_LOOKBEHIND_BYTES:]
    *previous_lines, last_line = tail.rstrip(b"\r\n").splitlines() or [b""]
    if not previous_lines or not last_line.strip() or last_line.count(b'"') % 2:
        return
    cell_count = len(next(csv.reader([last_line.decode()], delimiter=sep)))
    is_unterminated = tail.endswith(last_line)
    is_short = cell_count < len(columns)
    if not (is_unterminated or is_short):
        return
    line_start = data.rindex(last_line)
    is_partial = cell_count <= len(columns) and _ends_in_partial_timestamp(columns[cell_count - 1])
    if (is_unterminated and is_partial) or (
        (is_unterminated or is_partial) and is_short and is_rectangular(data[:line_start])
    ):
        line_number = line_offset + len(data[:line_start].splitlines()) + 1
        raise CaseNotionError(
            f"Line {line_number:,}, the last, appears to be truncated. Copy or export the file "
            "again, or remove that line. If the line is complete, add its missing cells and a "
            "line break."
        )


def _ends_in_partial_timestamp(column: pa.ChunkedArray) -> bool:
    """Return whether the last cell is a timestamp prefix whose length is unique in ``column``."""
    previous_cell, last_cell = (cell or "" for cell in [None, None, *column[-2:].to_pylist()][-2:])
    previous_template, last_template = (
        re.sub(r"\d", "0", cell) for cell in (previous_cell, last_cell)
    )
    if "0:00:00" in last_template:  # Some tools omit the trailing zeros of a fraction.
        return False
    if not (last_template and previous_template.startswith(last_template)):
        return False
    # A single amount can resemble a timestamp, so the first value must match too.
    reference_cells = (previous_cell, column[1].as_py() or previous_cell)
    if not all(re.search(_TIMESTAMP_PATTERN, cell) for cell in reference_cells):
        return False
    return bool(pc.sum(pc.equal(pc.utf8_length(column[1:]), len(last_cell))).as_py() == 1)
