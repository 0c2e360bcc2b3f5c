"""Read SAP's change documents, the tables CDHDR and CDPOS, as an event log."""

import re
import warnings
from pathlib import Path

import pandas as pd

import pm4py_casenotion as cn
from pm4py_casenotion_audit.selection import ACTIVITY, CASE, TIMESTAMP, USER

_CLIENT_FIELD = "MANDANT"
_DOCUMENT_FIELDS = ["OBJECTCLAS", "OBJECTID", "CHANGENR"]
_HEADER_FIELDS = [*_DOCUMENT_FIELDS, "USERNAME", "UDATE", "UTIME"]
_ITEM_FIELDS = [*_DOCUMENT_FIELDS, "TABNAME", "FNAME", "CHNGIND"]
_DUMMY_DATE_PATTERN = r"^\d{1,4}[-./]\d\d?[-./]\d{1,4}[ T]"
_WORKBOOK_END_OF_DAY = ("1900-01-01 00:00:00", "1 day, 0:00:00")
_CHANGE_VERBS = {"I": "Create", "J": "Create", "U": "Change", "D": "Delete", "E": "Delete"}


def read_change_documents(
    path: Path,
    *,
    items: str | None = None,
    encoding: str | None = None,
    sep: str | None = None,
) -> pd.DataFrame:
    """Read SAP change documents: an event for each changed field, a case for each object.

    :param items: the CDPOS file. By default, `path` with CDPOS in place of CDHDR.
    :param encoding: the text encoding of both files, as in `read_table`.
    :param sep: needed only if the separator is not a comma, semicolon, tab or pipe.
    """
    headers = _read_sap_table(path, "CDHDR", _HEADER_FIELDS, encoding, sep)
    if items_path := Path(items) if items else _find_items_file(path):
        changes = _read_sap_table(items_path, "CDPOS", _ITEM_FIELDS, encoding, sep)
        log = _join_tables(headers, changes)
        activities = _build_activity_names(log)
    else:
        log = _read_headers_alone(headers, path)
        activities = log["TCODE"].fillna("Change " + log["OBJECTCLAS"])
    times = _normalize_times(log["UTIME"], is_workbook=path.suffix.lower() == ".xlsx")
    log[TIMESTAMP] = _normalize_dates(log["UDATE"]) + " " + times
    # Change numbers break ties between equal timestamps.
    order = _strip_zeros(log["CHANGENR"]).str.zfill(10).argsort(kind="stable")
    case_ids = log["OBJECTCLAS"] + "#" + log["OBJECTID"]
    if _CLIENT_FIELD in log and log[_CLIENT_FIELD].nunique() > 1:
        case_ids = log[_CLIENT_FIELD] + "#" + case_ids
    log = log.assign(**{CASE: case_ids, ACTIVITY: activities, USER: log["USERNAME"]})
    standard_columns = [CASE, ACTIVITY, TIMESTAMP, USER]
    other_columns = log.columns.drop([*standard_columns, "USERNAME", "UDATE", "UTIME"])
    return log[[*standard_columns, *other_columns]].take(order).reset_index(drop=True)


def _join_tables(headers: pd.DataFrame, changes: pd.DataFrame) -> pd.DataFrame:
    """Left-join `headers` (CDHDR) with `changes` (CDPOS)."""
    fields = [_CLIENT_FIELD] * (
        _CLIENT_FIELD in headers and _CLIENT_FIELD in changes
    ) + _DOCUMENT_FIELDS
    # A spreadsheet may have stripped leading zeros from one file or both.
    keys = [f"{field} key" for field in fields]
    for table in (headers, changes):
        for key, field in zip(keys, fields, strict=True):
            table[key] = _strip_zeros(table[field])
    headers = headers.drop_duplicates()
    if headers.duplicated(keys).any():
        number = headers["CHANGENR"][headers.duplicated(keys)].iloc[0]
        raise cn.CaseNotionError(
            f"CDHDR has different rows for the change number {number}. Export {_CLIENT_FIELD} "
            "in both tables, and keep long numbers as text."
        )
    item_columns = [name for name in changes if name in keys or name not in headers]
    log = headers.merge(changes[item_columns], on=keys, how="left", indicator=True)
    matched_count = int((log.pop("_merge") == "both").sum())
    if not matched_count:
        raise cn.CaseNotionError(
            "No row of CDPOS belongs to a row of CDHDR. Export the same objects."
        )
    if matched_count < len(changes):
        warnings.warn(
            f"{len(changes) - matched_count:,} of {len(changes):,} rows of CDPOS have no row in "
            "CDHDR, and so no user or time. They are left out.",
            cn.CaseNotionWarning,
            stacklevel=3,
        )
    return log.drop(columns=keys)


def _strip_zeros(numbers: pd.Series) -> pd.Series:
    return numbers.str.replace(r"^0*(\d+)(\.0)?$", r"\1", regex=True)


def _find_items_file(path: Path) -> Path | None:
    expected_name = path.name.lower().replace("cdhdr", "cdpos")
    matches = [
        sibling for sibling in path.parent.iterdir() if sibling.name.lower() == expected_name
    ]
    return matches[0] if len(matches) == 1 and "cdhdr" in path.name.lower() else None


def _read_headers_alone(headers: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Return the distinct `headers`, whose transaction codes serve as activities."""
    advice = (
        "Save the tables side by side, as in CDHDR.csv and CDPOS.csv, or pass items='CDPOS.csv'."
    )
    if "TCODE" not in headers:
        raise cn.CaseNotionError(f"No CDPOS file was found for {path.name!r}. {advice}")
    warnings.warn(
        f"No CDPOS file was found for {path.name!r}, so the activities are transaction codes. "
        f"{advice}",
        cn.CaseNotionWarning,
        stacklevel=3,
    )
    return headers.drop_duplicates().reset_index(drop=True)


def _read_sap_table(
    path: Path, table_name: str, required_fields: list[str], encoding: str | None, sep: str | None
) -> pd.DataFrame:
    """Read `path`, normalize its field names, and validate the document keys."""
    table = cn.read_table(path, encoding=encoding, sep=sep)
    table.columns = [
        re.sub(rf"^{table_name}[-~.]", "", str(heading).strip().upper()) for heading in table
    ]
    table = table.loc[:, ~table.columns.duplicated()]
    if "MANDT" in table:
        clients = table.pop("MANDT")
        table[_CLIENT_FIELD] = table.get(_CLIENT_FIELD, clients).fillna(clients)
    # A list from SAP GUI has dashed lines between its rows.
    is_separator = table.iloc[:, 0].str.fullmatch(r"\s*-{3,}\s*", na=False)
    table = table.iloc[~is_separator.to_numpy(), 1:] if is_separator.any() else table
    if missing := [field for field in required_fields if field not in table]:
        raise cn.CaseNotionError(
            f"{table_name} ({path.name}) lacks the fields {', '.join(missing)}. Export it with "
            "field names, not field labels, as headings."
        )
    for field in table.columns.intersection(
        [_CLIENT_FIELD, *_HEADER_FIELDS, *_ITEM_FIELDS, "CHANGE_IND"]
    ):
        table[field] = table[field].str.strip()
    table["OBJECTCLAS"] = table["OBJECTCLAS"].str.upper()
    for field in _DOCUMENT_FIELDS:
        is_invalid = table[field].isna() | table[field].str.fullmatch(r"\d[.,]\d+E\+\d+", na=False)
        if is_invalid.any():
            raise cn.CaseNotionError(
                f"{table_name} has an empty or rounded {field} in data row "
                f"{is_invalid.argmax() + 1}. Export it again, without using a spreadsheet."
            )
    return table


def _normalize_dates(dates: pd.Series) -> pd.Series:
    """Convert SAP's formats in `dates` to ISO 8601. The host infers any other format."""
    dates = dates.str.replace(r"([ T]00:00(:00)?)?([.,]0+)?$", "", regex=True)
    dates = dates.str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", regex=True)
    return dates.str.replace(r"^(\d\d)\.(\d\d)\.(\d{4})$", r"\3-\2-\1", regex=True)


def _normalize_times(times: pd.Series, is_workbook: bool) -> pd.Series:
    """Convert HHMMSS values in `times`, which may lack leading zeros, to HH:MM:SS."""
    # A workbook stores 24:00 as day 1, whereas a database adds its dummy date to every time.
    is_end_of_day = times.isin(_WORKBOOK_END_OF_DAY)
    if is_workbook and not times[~is_end_of_day].str.match(_DUMMY_DATE_PATTERN).any():
        times = times.mask(is_end_of_day, "24:00:00")
    times = times.str.replace(rf"{_DUMMY_DATE_PATTERN}|[.,]0+$", "", regex=True)
    is_numeric = times.str.fullmatch(r"\d{1,6}", na=False)
    formatted = times.str.zfill(6).str.replace(r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3", regex=True)
    return formatted.where(is_numeric, times).replace(["24:00:00", "24:00"], "23:59:59")


def _build_activity_names(log: pd.DataFrame) -> pd.Series:
    """Return names such as "Change EKPO-NETPR". The field KEY denotes a whole row."""
    indicator = log["CHNGIND"].fillna(log.get("CHANGE_IND", "U"))
    field = ("-" + log["FNAME"].fillna("KEY")).replace("-KEY", "")
    verb = indicator.map(_CHANGE_VERBS).fillna("Change")
    return verb + " " + log["TABNAME"].fillna(log["OBJECTCLAS"]) + field
