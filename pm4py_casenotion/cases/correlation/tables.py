"""Turn tables of records, with a time column for each step, into one event table."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.correlation.table_keys import RecordTable, split_words, unify_keys
from pm4py_casenotion.core.columns import (
    ACTIVITY,
    RESOURCE,
    TIMESTAMP,
    find_candidate_columns,
    format_available_columns,
    resolve_column,
)
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_count, format_items
from pm4py_casenotion.core.log_types import Log, is_file_input, is_path
from pm4py_casenotion.core.options import inspect_options, to_list, validate_call_options
from pm4py_casenotion.events.placeholders import find_resource_columns
from pm4py_casenotion.io.compression import get_format_suffix, wrap_read_errors
from pm4py_casenotion.io.dataframes import to_dataframe
from pm4py_casenotion.io.file_sets import expand_paths, is_single_log
from pm4py_casenotion.io.tables import read_typed_table
from pm4py_casenotion.io.tabular.excel_reader import WORKBOOK_SUFFIXES
from pm4py_casenotion.timestamps.parsing import parse_times
from pm4py_casenotion.timestamps.split_columns import find_date_and_time_columns, parse_time_columns

TABLE = "casenotion:table"
_TIME_WORDS = frozenset(["at", "on", "date", "time", "timestamp", "datetime", "ts", "datum", "am"])
_ACTOR_WORDS = frozenset(["by", "user", "von"])
# Such a column holds a plan or a property, and not the time of a step.
_PLAN_WORDS = frozenset([
    "due", "deadline", "planned", "plan", "expected", "estimated", "requested", "promised",
    "scheduled", "target", "valid", "expiry", "expires", "expiration", "limit", "birth", "dob",
])  # fmt: skip
_DATE_PATTERN = (
    r"\d{1,4}([-/.])\d\d?[-/.]\d{1,4}([ T,].*)?|.*\b[A-Za-z]{3,9}\b.*\b\d{4}\b.*\d:\d\d.*"
)
_NUMERIC_TIME_PATTERN = r"(19|20)\d\d[01]\d[0-3]\d(\d{6})?|1\d{9}(\d{3})?"
_EMPTY_TIME_PATTERN = r"(?i)\s*([0 .:/-]*|null|n/a|none|nat|9999-12-31.*|31\.12\.9999.*)\s*"
_PROBE_SIZE = 50


@validate_call_options
def build_event_log(
    tables: Any,
    *,
    time_columns: Mapping[str, Any] | None = None,
    timestamp_format: str | None = None,
    dayfirst: bool | None = None,
    timezone: str | None = None,
    encoding: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Return an event for each filled time column of each record, in time order.

    Writes ``concept:name`` (the table and the step), ``time:timestamp``, ``casenotion:table`` and,
    from columns such as ``approved_by``, ``org:resource``. A column that refers to another table's
    key gets that key's name, so that ``segment`` finds the cases. A table that has an activity
    column holds events already. One without times is joined to those that share its keys.

    :param tables: a mapping from names to frames or paths; or a frame, paths or a workbook.
    :param time_columns: for a table name, its time columns, or a mapping from them to activities.
        By default, all date columns except plans such as ``due_date``.
    :param timestamp_format: the strptime format of text timestamps, or the unit of numeric ones.
    :param dayfirst: whether 01/02/2024 is in February, if all columns are ambiguous.
    :param timezone: the time zone of timestamps without one; UTC by default.
    :param encoding: the text encoding of CSV files.
    :param sep: the field separator of CSV files.
    :param decimal: the decimal separator of CSV files.

    >>> orders = pd.DataFrame({"id": ["PO1"], "created_at": ["2024-03-01"], "paid": ["2024-03-28"]})
    >>> build_event_log({"orders": orders})["concept:name"].tolist()
    ['orders created', 'orders paid']
    """
    frames = _load_tables(tables, {"encoding": encoding, "sep": sep, "decimal": decimal})
    for name in time_columns or ():
        resolve_column(frames, name, "time_columns")
    options = {"timestamp_format": timestamp_format, "dayfirst": dayfirst, "timezone": timezone}
    steps = {
        name: _find_steps(name, frame, (time_columns or {}).get(name))
        for name, frame in frames.items()
    }
    if not any(steps.values()):
        columns = [name for frame in frames.values() for name in frame.columns]
        raise CaseNotionError(
            f"No table has a time column. {format_available_columns(columns)} Name them with "
            "time_columns."
        )
    records = [_parse_table(name, frames, steps, options) for name in frames]
    parts = [
        part for table in unify_keys(records) for part in _melt_table(table, steps[table.name])
    ]
    log = pd.concat(parts, ignore_index=True)
    if timezone:
        log[TIMESTAMP] = log[TIMESTAMP].dt.tz_convert(timezone)
    return log.sort_values(TIMESTAMP, kind="stable", ignore_index=True)


def combine_tables(
    log: Log, log_options: Mapping[str, Any], is_forced: bool = False
) -> tuple[Log, dict[str, Any]]:
    """Return ``log`` as one event table if it is several, and the options that still apply."""
    is_table_set = isinstance(log, Mapping) and not hasattr(log, "classifiers")
    if is_file_input(log) and not is_path(log) and not is_forced:
        header_options = {name: log_options.get(name) for name in ("encoding", "sep", "sheet")}
        is_table_set = "reader" not in log_options and not is_single_log(log, **header_options)
    if not (is_table_set or is_forced):
        return log, dict(log_options)
    names = inspect_options(build_event_log)
    log = build_event_log(log, **{name: log_options[name] for name in names if name in log_options})
    return log, {k: v for k, v in log_options.items() if k not in names or k == "timezone"}


def _load_tables(tables: Any, file_options: dict[str, Any]) -> dict[str, pd.DataFrame]:
    if is_file_input(tables):
        frames: dict[str, pd.DataFrame] = {}
        for path in expand_paths(tables):
            for name, frame in _read_file(path, file_options).items():
                frames[name] = pd.concat([frames[name], frame]) if name in frames else frame
        tables = frames if len(frames) > 1 else dict.fromkeys([""], *frames.values())
    elif isinstance(tables, list | tuple):
        tables = {f"table {number}": table for number, table in enumerate(tables, 1)}
    elif not isinstance(tables, Mapping):
        tables = {"": tables}
    if not tables:
        raise CaseNotionError("tables must hold at least one table, got none.")
    return {
        str(name): (
            read_typed_table(table, **file_options) if is_path(table) else to_dataframe(table)
        ).reset_index(drop=True)
        for name, table in tables.items()
    }


def _read_file(path: Path, file_options: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """Return the table in ``path`` by the file's name, or those of a workbook by sheet name."""
    if get_format_suffix(path) in WORKBOOK_SUFFIXES:
        from python_calamine import CalamineWorkbook

        with wrap_read_errors(path), CalamineWorkbook.from_path(path) as workbook:
            sheets = [
                name for name in workbook.sheet_names if workbook.get_sheet_by_name(name).height
            ]
        if len(sheets) > 1:
            return {name: read_typed_table(path, sheet=name, **file_options) for name in sheets}
    return {path.name.partition(".")[0]: read_typed_table(path, **file_options)}


def _find_steps(name: str, frame: pd.DataFrame, selection: Any) -> dict[Any, str | None]:
    """Return the activity of each time column; None if the table has an activity column."""
    if isinstance(selection, Mapping):
        return {resolve_column(frame.columns, k, "time_columns"): v for k, v in selection.items()}
    if selection is not None:
        columns = [resolve_column(frame.columns, key, "time_columns") for key in to_list(selection)]
    else:
        columns = [column for column in frame.columns if _is_time_column(column, frame[column])]
    if find_candidate_columns(frame.columns, "activity"):
        named_columns = find_candidate_columns(columns, "timestamp")
        if len(columns) == 1 or (named_columns and "created" not in split_words(named_columns[0])):
            return {(named_columns or columns)[0]: None}
    labels = {
        column: " ".join(filter(None, [name, *_get_step_words(column)])) or str(column)
        for column in columns
    }
    is_unique = len(set(labels.values())) == len(labels)
    return {key: label if is_unique else f"{name} {key}".strip() for key, label in labels.items()}


def _get_step_words(column: Any) -> list[str]:
    return [word for word in split_words(column) if word not in _TIME_WORDS | _ACTOR_WORDS]


def _is_time_column(name: Any, values: pd.Series) -> bool:
    words = set(split_words(name))
    if words & _PLAN_WORDS and name != "requested_at":
        return False
    if values.dtype.kind == "M":
        return True
    texts = values.dropna().drop_duplicates().head(_PROBE_SIZE).astype(str).str.removesuffix(".0")
    texts = texts[~texts.str.fullmatch(_EMPTY_TIME_PATTERN)].str.strip()
    is_time_name = words & _TIME_WORDS or re.search("dat$|date|time", str(name).lower())
    pattern = f"{_DATE_PATTERN}|{_NUMERIC_TIME_PATTERN}" if is_time_name else _DATE_PATTERN
    return bool(texts.str.fullmatch(pattern).mean() > 0.5) if len(texts) else False


def _parse_table(
    name: str,
    frames: Mapping[str, pd.DataFrame],
    steps: Mapping[str, Mapping[Any, Any]],
    options: dict[str, Any],
) -> RecordTable:
    """Return the table ``name`` with its time columns parsed and set apart."""
    frame, times, used_columns = frames[name], {}, set(steps[name])
    for column in steps[name]:
        cleaned = frame.copy(deep=False)
        cleaned[column] = _mask_empty_times(frame[column])
        pair = find_date_and_time_columns(cleaned, column, options["timestamp_format"])
        used_columns.update(pair or ())
        try:
            parsed = parse_time_columns(cleaned, column, **options)
        except CaseNotionError as error:
            # All tables come from one system, so another column may settle the day-month order.
            texts = [_mask_empty_times(frames[n][c]) for n in steps for c in steps[n]]
            try:
                parsed = parse_times(
                    pd.concat([cleaned[column], *texts], ignore_index=True), **options
                )
            except CaseNotionError:
                raise CaseNotionError(f"In the table {name!r}: {error}") from None
        times[column] = pd.Series(parsed.dt.tz_convert("UTC").dt.as_unit("us").array[: len(frame)])
    table = RecordTable(name, frame.drop(columns=list(used_columns)), pd.DataFrame(times))
    if times and (untimed_count := int(table.times.isna().all(axis="columns").sum())):
        warn(
            f"The table {name!r} has {format_count(untimed_count, 'record')} without a value in "
            f"{format_items(times)}. They yield no events."
        )
    return table


def _mask_empty_times(values: pd.Series) -> pd.Series:
    if values.dtype.kind == "M":
        return values
    return values.mask(values.astype(str).str.fullmatch(_EMPTY_TIME_PATTERN).fillna(False))


def _melt_table(table: RecordTable, steps: Mapping[Any, str | None]) -> Sequence[pd.DataFrame]:
    """Return the events of each step of ``table``."""
    # Other tables' events leave these columns empty, which would turn integers into floats.
    integers = table.attributes.select_dtypes("integer").columns
    frame = table.attributes.astype(dict.fromkeys(integers, "Int64"))
    actor_columns = [name for name in frame.columns if _ACTOR_WORDS & set(split_words(name))]
    actors = {
        column: next(
            (a for a in actor_columns if _get_step_words(a) == _get_step_words(column)), None
        )
        for column in steps
    }
    # A record's only user performs its first step.
    others = [name for name in actor_columns if name not in actors.values()]
    owners = find_resource_columns(others) or find_resource_columns(
        name for name in frame.columns if "resource" in split_words(name)
    )
    first_step = next(iter(steps))
    if actors[first_step] is None and (owners or (len(steps) == len(others) == 1)):
        actors[first_step] = (owners or others)[0]
    dropped = [*filter(None, actors.values())]
    parts = []
    for column, label in steps.items():
        activity_columns = [] if label else find_candidate_columns(frame.columns, "activity")[:1]
        standard_columns = {
            ACTIVITY: label or frame[activity_columns[0]].astype(str),
            TIMESTAMP: table.times[column],
            **({RESOURCE: frame[actors[column]].astype(str)} if actors[column] else {}),
            TABLE: table.name or "table",
        }
        attributes = frame.drop(
            columns=[*dropped, *activity_columns, *standard_columns], errors="ignore"
        )
        part = pd.concat([pd.DataFrame(standard_columns), attributes], axis="columns")
        parts.append(part.iloc[np.flatnonzero(table.times[column].notna())])
    return parts
