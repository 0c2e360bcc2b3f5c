"""Serialize tables as an xlsx workbook."""

import io
import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.io.text_conversion import is_missing, serialize_value

# Limits of the xlsx format. The row limit excludes the header.
_MAX_ROW_COUNT = 1_048_575
_MAX_COLUMN_COUNT = 16_384
_MAX_CELL_LENGTH = 32_767  # In UTF-16 code units.
_MAX_TITLE_LENGTH = 31
_MAX_EXACT_INTEGER = 10**15 - 1  # Excel keeps 15 digits, so longer ids are written as strings.
_MIN_DATE_YEAR = 1901  # Excel has no dates before 1900, and treats 1900 as a leap year.

_TITLE_SUFFIX_LENGTH = len(" (999)")
_WIDTH_SAMPLE_ROW_COUNT = 100
_COLUMN_PADDING = 2
_MAX_COLUMN_WIDTH = 60


def serialize_workbook(
    tables: Mapping[str, pd.DataFrame], finalize: Callable[[Any], None] | None = None
) -> bytes:
    """Return an xlsx file with one sheet per table. Strings never become formulas or links.

    :param finalize: called with the XlsxWriter workbook after the tables are written.
    """
    import xlsxwriter

    buffer = io.BytesIO()
    options = {"in_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with xlsxwriter.Workbook(buffer, options) as workbook:
        header_format = workbook.add_format({"bold": True})
        for title, frame in zip(_make_sheet_titles(tables), tables.values(), strict=True):
            row_count, column_count = frame.shape
            if row_count > _MAX_ROW_COUNT or column_count > _MAX_COLUMN_COUNT:
                raise CaseNotionError(
                    f"The table {title!r} has {row_count:,} rows and {column_count:,} columns, "
                    "which is too large for xlsx. Write a CSV file."
                )
            _write_sheet(workbook.add_worksheet(title), frame, header_format)
        if finalize:
            finalize(workbook)
    return buffer.getvalue()


def _write_sheet(sheet: Any, frame: pd.DataFrame, header_format: Any) -> None:
    sheet.freeze_panes(1, 0)
    for column_index, (name, column) in enumerate(frame.items()):
        sheet.write_string(0, column_index, str(name), header_format)
        for row_index, value in enumerate(column.tolist(), start=1):
            if not is_missing(value):
                _write_cell(sheet, row_index, column_index, value)
        max_length = max(len(str(value)) for value in [name, *column.head(_WIDTH_SAMPLE_ROW_COUNT)])
        width = min(max_length + _COLUMN_PADDING, _MAX_COLUMN_WIDTH)
        sheet.set_column(column_index, column_index, width)


def _write_cell(sheet: Any, row_index: int, column_index: int, value: Any) -> None:
    """Write ``value`` with its native cell type if that is lossless, and otherwise as a string."""
    xes_type, text = serialize_value(value)
    if xes_type == "boolean":
        sheet.write_boolean(row_index, column_index, value)
    elif (xes_type == "float" and math.isfinite(value)) or (
        xes_type == "int" and abs(value) <= _MAX_EXACT_INTEGER
    ):
        sheet.write_number(row_index, column_index, value)
    elif xes_type == "date" and (timestamp := pd.Timestamp(value)).year >= _MIN_DATE_YEAR:
        local_time = timestamp.tz_localize(None).to_pydatetime(warn=False)
        sheet.write_datetime(row_index, column_index, local_time)
    elif (length := len(text.encode("utf-16-le", "replace")) // 2) > _MAX_CELL_LENGTH:
        raise CaseNotionError(
            f"A value in row {row_index:,} has {length:,} characters, which is too long for "
            f"xlsx (at most {_MAX_CELL_LENGTH:,}; an emoji counts as two). Write a CSV file."
        )
    elif text.startswith("<r>") and text.endswith("</r>"):
        # write_string treats this as XlsxWriter's own rich-text markup and does not escape it.
        sheet.write_rich_string(row_index, column_index, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row_index, column_index, text.encode(errors="replace").decode())


def _make_sheet_titles(names: Iterable[str]) -> list[str]:
    """Truncate and deduplicate ``names``, and replace the characters that Excel reserves."""
    title_by_lowercase: dict[str, str] = {}
    for name in names:
        sanitized_name = re.sub(r"[\[\]:*?/\\\x00-\x1f]", " ", str(name))
        title = base_title = sanitized_name[:_MAX_TITLE_LENGTH].strip("' ") or "Sheet"
        occurrence = 1
        while title.lower() in title_by_lowercase:
            occurrence += 1
            title = f"{base_title[: _MAX_TITLE_LENGTH - _TITLE_SUFFIX_LENGTH]} ({occurrence})"
        title_by_lowercase[title.lower()] = title
    return list(title_by_lowercase.values())
