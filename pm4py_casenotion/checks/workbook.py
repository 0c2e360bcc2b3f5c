"""Write an audit as a workbook in which figures link to findings, and findings to events."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pm4py_casenotion.checks.findings import describe_events
from pm4py_casenotion.checks.log import AMOUNT, CURRENCY, AuditLog, normalize_names
from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.io.compression import open_compressed_output
from pm4py_casenotion.io.tables import validate_table_path
from pm4py_casenotion.io.tabular.excel_writer import serialize_workbook

_MAX_EVENT_ROW_COUNT = 100_000
_MAX_LINKS_PER_SHEET = 65_530  # a limit of Excel
_EVENT_COLUMNS = ["row", "case", "activity", "timestamp", "user", "vendor"]
_LAST_SUMMARY_COLUMNS = ["reason", "description", "check"]
_AMOUNT_FORMAT, _RATE_FORMAT = "#,##0.00", "0.0%"
_NUMBER_COLUMN_WIDTH = 17


class _Link(NamedTuple):
    """The numbers in ``column`` link to the first row of ``target`` with the same ``keys``."""

    sheet: str
    column: str
    target: str
    keys: tuple[str, ...]


_LINKS = (
    _Link("Summary", "findings", "Findings", ("rule",)),
    _Link("Summary", "cases", "Findings", ("rule",)),
    _Link("Summary", "users", "Users", ("rule",)),
    _Link("Summary", "cases_checked", "Trend", ("rule",)),
    _Link("Summary", "cases_not_checked", "Not checked", ("rule",)),
    _Link("Summary", "events_not_checked", "Not checked", ("rule",)),
    _Link("Users", "findings", "Findings", ("rule", "user")),
    _Link("Vendors", "findings", "Findings", ("rule", "vendor")),
    _Link("Kinds", "findings", "Findings", ("rule", "kind", "step")),
    _Link("Trend", "findings", "Findings", ("rule", "period")),
    _Link("Findings", "row", "Events", ("row",)),
)


def write_workbook(
    tables: Mapping[str, pd.DataFrame],
    unchecked_events: Mapping[str, Mapping[str, BoolArray]],
    log: AuditLog,
    path: str | os.PathLike[str],
) -> None:
    """Write ``tables`` with the events of the failing cases and each rule's unchecked events."""
    validate_table_path(path)
    summary = tables["Summary"].drop(columns="rank")
    sheets = {
        **tables,
        "Summary": summary[[*summary.columns.drop(_LAST_SUMMARY_COLUMNS), *_LAST_SUMMARY_COLUMNS]],
        "Status": tables["Status"].reset_index(),
    }
    event_indices = log.find_events(tables["Findings"])
    sheets["Events"] = _build_event_table(log, event_indices[:_MAX_EVENT_ROW_COUNT])
    masks = [
        (rule, *item) for rule, by_reason in unchecked_events.items() for item in by_reason.items()
    ]
    row_limit = _MAX_EVENT_ROW_COUNT // max(len(masks), 1)
    if masks:
        unchecked_tables = {
            (rule, reason): _build_event_table(log, np.flatnonzero(mask)[:row_limit])
            for rule, reason, mask in masks
        }
        sheets["Not checked"] = pd.concat(unchecked_tables, names=["rule", "reason"]).reset_index(
            [0, 1]
        )
    sheets["Notes"] = _build_notes(log, len(event_indices), row_limit)
    sheets = {name: table for name, table in sheets.items() if len(table) or name == "Findings"}
    with open_compressed_output(path) as file:
        file.write(serialize_workbook(sheets, lambda workbook: _format_sheets(workbook, sheets)))


def _build_event_table(log: AuditLog, indices: IntArray) -> pd.DataFrame:
    columns = describe_events(log, indices)
    table = pd.DataFrame({name: columns[name] for name in _EVENT_COLUMNS if name in columns})
    for name, column in (("amount", AMOUNT), ("currency", CURRENCY)):
        if column in log.events.source:
            table[name] = log.events.source[column].array.take(log.events.order[indices])
    return table


def _build_notes(log: AuditLog, event_count: int, unchecked_row_limit: int) -> pd.DataFrame:
    notes = [
        "'cases' counts the failing cases, and 'rate' is their share of the checked cases.",
        "An underlined figure opens its first finding. Filter that sheet to see the others.",
        "'row' is an event's position in the log, counted from 0. It opens the event in its case.",
        f"'Events' has {min(event_count, _MAX_EVENT_ROW_COUNT):,} of the {event_count:,} events "
        "behind the findings, in the order of the findings.",
        f"'Not checked' has at most {unchecked_row_limit:,} events for each rule and reason.",
    ]
    if amount_key := log.keys["amount_key"]:
        notes.insert(
            0,
            f"The amount of a case is its first value in the column {amount_key!r}, without sign. "
            "It is exposed, not necessarily lost. A case counts once in each figure but may "
            "appear under several rules or users, so do not add up rows.",
        )
    return pd.DataFrame({"note": notes})


def _normalize_key(values: pd.Series) -> pd.Series:
    is_name = values.name in ("user", "vendor")
    return (normalize_names(values) if is_name else values.astype("string")).fillna("")


def _format_sheets(workbook: Any, sheets: Mapping[str, pd.DataFrame]) -> None:
    """Add filters, number formats and links to the written ``sheets``."""
    amount_format, rate_format = (
        workbook.add_format({"num_format": pattern}) for pattern in (_AMOUNT_FORMAT, _RATE_FORMAT)
    )
    for name, table in sheets.items():
        sheet = workbook.get_worksheet_by_name(name)
        sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
        for index, column in enumerate(map(str, table.columns)):
            if column == "rate" or column == "excess" or "amount" in column:
                cell_format = rate_format if column == "rate" else amount_format
                sheet.set_column(index, index, _NUMBER_COLUMN_WIDTH, cell_format)
    link_format = workbook.get_default_url_format()
    for link in _LINKS:
        if link.column not in sheets.get(link.sheet, ()) or link.target not in sheets:
            continue
        table, sheet = sheets[link.sheet], workbook.get_worksheet_by_name(link.sheet)
        source_keys, target_keys = (
            pd.MultiIndex.from_frame(frame.reindex(columns=link.keys).apply(_normalize_key))
            for frame in (table, sheets[link.target])
        )
        first_rows = np.flatnonzero(~target_keys.duplicated())
        matches = target_keys[first_rows].get_indexer(source_keys)
        column_index, values = table.columns.get_loc(link.column), table[link.column].tolist()
        for index in np.flatnonzero(matches >= 0)[:_MAX_LINKS_PER_SHEET].tolist():
            address = f"internal:'{link.target}'!A{first_rows[matches[index]] + 2}"
            sheet.write_url(index + 1, column_index, address)
            # write_url stores a string. Overwriting it with the number keeps the link.
            sheet.write(index + 1, column_index, values[index], link_format)
