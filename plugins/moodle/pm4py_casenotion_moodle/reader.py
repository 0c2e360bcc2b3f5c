"""Conversion of a Moodle log export to an event table."""

import functools
import warnings
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from annotated_types import Ge, Le

import pm4py_casenotion as cn
from pm4py_casenotion_moodle.actors import infer_roles, resolve_actors
from pm4py_casenotion_moodle.columns import normalize_columns
from pm4py_casenotion_moodle.courses import infer_courses
from pm4py_casenotion_moodle.logstore import REQUIRED_COLUMNS, convert_logstore
from pm4py_casenotion_moodle.times import order_chronologically

_LEADING_COLUMNS = ["user", "activity", "timestamp"]
# Warnings are attributed to the first caller outside this plugin and its host.
_INTERNAL_PATH_PREFIXES = (str(Path(__file__).parent), str(Path(cn.__file__).parent))


def read_moodle(
    path: Path,
    *,
    year: Annotated[int, Ge(2000), Le(2200)] | None = None,
    keep_all: bool = False,
    timestamp_format: str | None = None,
    dayfirst: bool | None = None,
    timezone: str | None = None,
    encoding: str | None = None,
    sep: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read the download of Moodle's Reports > Logs, or a dump of its log table.

    :param year: the year of the newest row, if the timestamps have no year.
    :param keep_all: keep the rows without an identifiable user, with an empty user.
    :param timestamp_format: the strptime format of the timestamps, if it is not detected.
    :param dayfirst: whether 01/02/24 is in February, if all dates in the file are ambiguous.
    :param timezone: the time zone of the user who downloaded the file; UTC by default.
    :param encoding: the text encoding, if it is not detected.
    :param sep: the delimiter, if it is not a comma, semicolon, tab or pipe.
    :param sheet: the sheet of a workbook.
    """
    table = cn.read_table(path, encoding=encoding, sep=sep, sheet=sheet)
    is_logstore = REQUIRED_COLUMNS.issubset(map(str.lower, table.columns))
    table = table if is_logstore else normalize_columns(table)
    if table.empty:
        return table
    if is_logstore:
        table, is_system = convert_logstore(table, timezone)
    else:
        table = order_chronologically(
            table, year, timestamp_format=timestamp_format, dayfirst=dayfirst, timezone=timezone
        )
        table, is_system = _convert_export(table)
    if table["user"].isna().any():
        _report_missing_actors(table, is_system, keep_all)
    table = table if keep_all else table[table["user"].notna()]
    table = table.drop(columns=["time", "name"], errors="ignore").dropna(axis="columns", how="all")
    table = table.reindex(
        columns=[*_LEADING_COLUMNS, *table.columns.difference(_LEADING_COLUMNS, sort=False)]
    )
    table = table.astype(dict.fromkeys(table.columns.drop("timestamp"), "str"))
    return table.sort_values("timestamp", kind="stable", ignore_index=True)


@functools.wraps(read_moodle, assigned=())
def read_students(path: Path, **options: Any) -> pd.DataFrame:
    """Read a Moodle log export without staff: the users who edit courses, grade or read logs."""
    log = read_moodle(path, **options)
    if len(log) and "role" not in log:
        raise cn.CaseNotionError(
            "The export has no Description or edulevel column, which identifies staff. Use the "
            "reader 'moodle'."
        )
    return log[log["role"] != "staff"].reset_index(drop=True) if len(log) else log


def _convert_export(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """Return ``table`` with the columns of an event table, and whether Moodle wrote each row."""
    actors = resolve_actors(table)
    table = table.assign(
        user=actors["user"], moodle_id=actors["moodle_id"], activity=_build_activity_names(table)
    )
    if "description" in table:
        table["role"] = infer_roles(table)
    if "course" not in table and "context" in table:
        table["course"] = infer_courses(table)
    return table, actors["system"]


def _build_activity_names(table: pd.DataFrame) -> pd.Series:
    """Prefix events with their component, since files, quizzes and forums share event names."""
    events = table["event"].astype(object).str.rstrip(".")
    if "component" not in table:
        return events
    qualified_names = table["component"].astype(object).fillna("") + ": " + events.fillna("")
    return qualified_names.where(table["component"].notna() & events.notna(), events)


def _report_missing_actors(table: pd.DataFrame, is_system: pd.Series, keep_all: bool) -> None:
    """Warn about the rows of ``table`` without a user, or raise if no row would remain."""
    is_unknown = table["user"].isna() & ~is_system
    parts = []
    if is_unknown.any():
        top_counts = table.loc[is_unknown, "activity"].value_counts().head(2)
        examples = " and ".join(f"{count:,} of {name!r}" for name, count in top_counts.items())
        parts.append(f"{is_unknown.sum():,} with no actor (among them {examples})")
    if is_system.any():
        parts.append(f"{is_system.sum():,} written by Moodle itself")
    summary = f"Of the export's {len(table):,} rows, there are {', and '.join(parts)}."
    if table["user"].isna().all() and not keep_all:
        raise cn.CaseNotionError(
            f"{summary} No row has a user. Export the log with names or descriptions."
        )
    action = "They are kept with no user." if keep_all else "They are excluded."
    warnings.warn(
        f"{summary} {action}", cn.CaseNotionWarning, skip_file_prefixes=_INTERNAL_PATH_PREFIXES
    )
