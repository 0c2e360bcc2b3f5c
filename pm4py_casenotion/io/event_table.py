"""Convert the strings of a CSV file or workbook to a typed frame with one row per event."""

from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from pm4py_casenotion.core.columns import find_candidate_columns, make_unique_name
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.io.concatenation import lacks_user_column
from pm4py_casenotion.io.csv.validation import are_like_timestamps
from pm4py_casenotion.io.row_order import KEEP_ORDER_KEY
from pm4py_casenotion.io.tabular.excel_reader import SheetSelection, read_sheets
from pm4py_casenotion.io.tabular.wide_layout import stack_numbered_columns
from pm4py_casenotion.io.text_conversion import TEXT
from pm4py_casenotion.io.type_inference import infer_column_types

_SOURCE_SHEET = "source_sheet"


def build_event_table(
    table: pa.Table,
    column_names: Sequence[str] | None,
    text_columns: Collection[str],
    decimal: str | None,
    sep: str | None = None,
) -> pd.DataFrame:
    """Name, reshape and type the columns of ``table``. ``read_csv`` documents the options."""
    if column_names:
        table = _assign_column_names(table, column_names)
    else:
        _validate_header(table)
    stacked_table = stack_numbered_columns(table, text_columns)
    if stacked_table is None:
        return infer_column_types(table, text_columns, decimal, sep)
    frame = infer_column_types(stacked_table, text_columns, decimal, sep)
    frame.attrs[KEEP_ORDER_KEY] = True  # Steps ascend even if the newest visit is first.
    return frame


def read_log_sheets(
    path: Path, sheet: SheetSelection, decimal: str | None, header: bool
) -> pa.Table:
    """Return the rows of the selected sheets of the workbook ``path`` as one table."""
    tables = read_sheets(
        path, sheet, header=header, decimal=decimal, accepts_header=_is_log_header, combine=True
    )
    table = pa.concat_tables(tables.values(), promote_options="default")
    if len(tables) == 1 or not header or not lacks_user_column(table.column_names):
        return table
    sheet_names = [pa.repeat(pa.scalar(name, TEXT), len(rows)) for name, rows in tables.items()]
    return table.append_column(
        make_unique_name(_SOURCE_SHEET, table.column_names), pa.chunked_array(sheet_names)
    )


def _is_log_header(names: Sequence[str]) -> bool:
    return all(find_candidate_columns(names, role) for role in ("activity", "timestamp"))


def _validate_header(table: pa.Table) -> None:
    """Reject a header with a timestamp like the one below it, because it is the first event."""
    if not len(table) or find_candidate_columns(table.column_names, "timestamp"):
        return
    for name, cells in zip(table.column_names, table.columns, strict=True):
        if are_like_timestamps(name, cells[0].as_py() or ""):
            example = ["timestamp" if other == name else "..." for other in table.column_names]
            raise CaseNotionError(
                f"The file has no header row: its first row, {format_items(table.column_names)}, "
                f"is an event. Name its {len(example)} columns in order, among them user and "
                f"activity, as in column_names={example!r}."
            )


def _assign_column_names(table: pa.Table, column_names: Sequence[str]) -> pa.Table:
    """Name the columns of ``table``, which are numbered by their index in the file."""
    names = [str(name) for name in column_names]
    if len(names) == 1:  # A command line may give one comma-separated list.
        names = [name.strip() for name in names[0].split(",")]
    indices = [int(index) for index in table.column_names]
    # The file may have further columns at its end that are empty.
    if len(names) <= max(indices) or len(set(names)) < len(names):
        raise CaseNotionError(
            f"column_names must have {max(indices) + 1} distinct names, one per column, got "
            f"{format_items(names, 30)}."
        )
    return table.rename_columns([names[index] for index in indices])
