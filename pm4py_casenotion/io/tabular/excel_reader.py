"""Read the sheets of a workbook as Arrow tables of strings."""

import datetime
import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_items, format_suggestion
from pm4py_casenotion.core.options import to_list
from pm4py_casenotion.io import limits
from pm4py_casenotion.io.compression import (
    get_format_suffix,
    open_decompressed,
    read_zip_member,
    validate_decompressed_size,
)
from pm4py_casenotion.io.tabular.assembly import assemble_table, normalize_cells, transpose_rows
from pm4py_casenotion.io.tabular.header_detection import (
    SAMPLE_ROW_COUNT,
    find_header_index,
    get_nonblank_cells,
)

type SheetSelection = str | int | Sequence[str | int] | None

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_LARGE_CELL_REFERENCE = re.compile(rb' r="(?:[A-Z]{2,3}\d{4}|[A-Z]\d{7})')
_SMALL_SHEET_BYTES = 1 << 20
_NONEMPTY_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')


def read_sheets(
    path: Path,
    sheet: SheetSelection = None,
    *,
    header: bool = True,
    decimal: str | None = None,
    accepts_header: Callable[[Sequence[str]], bool] = lambda names: len(names) > 1,
    combine: bool = False,
) -> dict[str, pa.Table]:
    """Read ``sheet`` or, by default, the first visible sheet that satisfies ``accepts_header``.

    :param decimal: the decimal mark with which numeric cells are converted to strings.
    :param accepts_header: a predicate on the column names. If no sheet satisfies it, the first
        non-empty sheet is read.
    :param combine: by default, also read the later sheets that continue the first.
    """
    has_merged_cells = get_format_suffix(path) != ".ods"  # calamine does not report them for ODS.
    with _open_workbook(path) as workbook:
        selected_names = [_resolve_sheet_name(workbook.sheet_names, key) for key in to_list(sheet)]
        rows_by_sheet = {
            name: _read_rows(workbook, name, has_merged_cells, decimal or ".")
            for name in selected_names or _list_visible_sheets(workbook)
        }
    tables = {
        name: rows[find_header_index(rows) if header else 0 :]
        for name, rows in rows_by_sheet.items()
        if any(map(get_nonblank_cells, rows))
    }
    if not tables:
        raise CaseNotionError("The file is empty.")
    accepted_names = [
        name
        for name, rows in tables.items()
        if len(rows) > 1 and accepts_header(get_nonblank_cells(rows[0]))
    ]
    candidate_names = list(tables) if selected_names else accepted_names or list(tables)
    if selected_names:
        selected_names = candidate_names
    elif combine and len(candidate_names) > 1:
        selected_names = _find_continuations(
            {name: tables[name] for name in candidate_names}, header
        )
    else:
        selected_names = candidate_names[:1]
    if ignored_names := [name for name in candidate_names if name not in selected_names]:
        subject = "sheet {} is" if len(selected_names) == 1 else "sheets {} are"
        warn(
            f"The {subject.format(format_items(selected_names))} read, not "
            f"{format_items(ignored_names)}. Pass sheet to select another."
        )
    return {
        name: assemble_table(normalize_cells(transpose_rows(tables[name])), header)
        for name in selected_names
    }


def read_workbook_head(path: Path) -> str:
    """Return the leading rows of the first visible sheet that has several, separated by tabs."""
    with _open_workbook(path) as workbook:
        for name in _list_visible_sheets(workbook):
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            rows = sheet.to_python(nrows=SAMPLE_ROW_COUNT)
            if len(rows) > 1 and len(rows[0]) > 1:
                return "\n".join("\t".join(_format_cell(cell, ".") for cell in row) for row in rows)
    return ""


@contextmanager
def _open_workbook(path: Path) -> Iterator[Any]:
    import python_calamine as calamine

    data = _read_validated_bytes(path)
    try:
        yield calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    except calamine.CalamineError as error:
        raise CaseNotionError(
            f"The file is not a workbook that can be opened ({error}). Save it as xlsx or CSV."
        ) from error


def _list_visible_sheets(workbook: Any) -> list[str]:
    from python_calamine import SheetVisibleEnum

    metadata = workbook.sheets_metadata
    return [sheet.name for sheet in metadata if sheet.visible == SheetVisibleEnum.Visible]


def _find_continuations(tables: dict[str, list[list[str]]], header: bool) -> list[str]:
    """Return the sheets that have the columns of the first, and are not copies of earlier rows."""
    first_row = next(iter(tables.values()))[0]
    names: list[str] = []
    seen_rows: set[tuple[str, ...]] = set()
    for name, rows in tables.items():
        if header:
            has_same_columns = {*get_nonblank_cells(rows[0])} == {*get_nonblank_cells(first_row)}
        else:
            has_same_columns = len(rows[0]) == len(first_row)
        if has_same_columns and not seen_rows.issuperset(map(tuple, rows)):
            names.append(name)
            seen_rows.update(map(tuple, rows))
    return names


def _read_rows(workbook: Any, name: str, has_merged_cells: bool, decimal: str) -> list[list[str]]:
    """Return the cells of the sheet ``name`` as strings, with vertical merges filled downward."""
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=has_merged_cells)
    rows = [[_format_cell(cell, decimal) for cell in row] for row in sheet.to_python()]
    merged_ranges = sheet.merged_cell_ranges if has_merged_cells and rows else ()
    for (top, left), (bottom, right) in merged_ranges:
        row_index, column_index = top - sheet.start[0], left - sheet.start[1]
        if left == right and row_index >= 0 and 0 <= column_index < len(rows[0]):
            for row in rows[row_index + 1 : row_index + 1 + bottom - top]:
                row[column_index] = rows[row_index][column_index]
    return rows


def _read_validated_bytes(path: Path) -> bytes:
    """Return the bytes of the workbook ``path`` after checking it against the size limits."""
    if not zipfile.is_zipfile(path):
        with open_decompressed(path) as file:
            return file.read()
    with zipfile.ZipFile(path) as archive:
        decompressed_bytes = sum(member.file_size for member in archive.infolist())
        validate_decompressed_size(decompressed_bytes, path.stat().st_size)
        for name in archive.namelist():
            if "worksheets/" in name:
                _validate_sheet_size(read_zip_member(archive, name))
    return path.read_bytes()


def _validate_sheet_size(sheet_xml: bytes) -> None:
    """Reject a sparse sheet whose bounding box would exhaust memory, as calamine allocates it."""
    if len(sheet_xml) > _SMALL_SHEET_BYTES and not _LARGE_CELL_REFERENCE.search(sheet_xml):
        return
    if references := _NONEMPTY_CELL.findall(sheet_xml):
        column_count = max(map(_parse_column_letters, {letters for letters, _ in references}))
        row_count = max(int(row_number) for _, row_number in references)
        limits.validate_table_size(
            row_count, column_count, len(references), limits.ALWAYS_ALLOWED_SHEET_CELLS
        )


def _parse_column_letters(letters: bytes) -> int:
    """Return the one-based column number of ``letters``: 1 for A and 27 for AA."""
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))


def _resolve_sheet_name(names: Sequence[str], sheet: str | int) -> str:
    """Match ``sheet`` against ``names``, ignoring case and padding, or else use it as an index."""
    for name in names:
        if name.strip().lower() == str(sheet).strip().lower():
            return name
    if str(sheet).isdecimal() and int(sheet) < len(names):
        return names[int(sheet)]
    raise CaseNotionError(
        f"sheet={sheet!r} is not in the workbook.{format_suggestion(sheet, names)} "
        f"The sheets are {format_items(names)}."
    )


def _format_cell(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else str(cell).replace(".", decimal)
    if type(cell) is datetime.date:  # calamine returns a datetime at midnight as a date.
        return f"{cell} 00:00:00"
    return str(cell)
