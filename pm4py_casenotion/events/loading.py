"""Load any supported log as an ``Events`` table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd

from pm4py_casenotion.core.columns import CASE_PREFIX, PreferredColumn
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.log_types import Log, is_file_input, is_path
from pm4py_casenotion.core.options import inspect_options, to_list, validate_call_options
from pm4py_casenotion.events.column_resolution import (
    FrameProfile,
    Grouping,
    resolve_activity_column,
    resolve_case_column,
    resolve_stream_column,
    resolve_timestamp_column,
)
from pm4py_casenotion.events.interpretation import Settings, TrafficHandling, build_events
from pm4py_casenotion.events.ocel import flatten_ocel, is_ocel
from pm4py_casenotion.events.table import ColumnKeys, Events
from pm4py_casenotion.io.dataframes import to_dataframe
from pm4py_casenotion.io.reader_options import qualify_reader_options

_ID_OPTIONS = ("activity_key", "user_key", "case_id_key")
_TIME_OPTIONS = ("timestamp_key", "timestamp_format", "dayfirst", "timezone")
_FILE_OPTIONS = ("encoding", "sep", "decimal", "sheet", "column_names")
_INTERNAL_PARAMETERS = ("by", "id_columns", "infer_user", "as_recorded")


@validate_call_options
def load_events(
    log: Log,
    by: Grouping = "stream",
    id_columns: Sequence[str] = (),
    *,
    infer_user: bool = True,
    as_recorded: bool = False,
    activity_key: str | None = None,
    timestamp_key: str | None = None,
    user_key: str | None = None,
    case_id_key: str | None = None,
    start_timestamp_key: str | None = None,
    duration_key: str | None = None,
    order_key: str | Sequence[str] | None = None,
    single_user: bool = False,
    automated_traffic: TrafficHandling = "mark",
    normalize_urls: bool = True,
    raw_events: bool = False,
    timestamp_format: str | None = None,
    dayfirst: bool | None = None,
    timezone: str | None = None,
    drop_untimed: bool = False,
    reader: str | None = None,
    encoding: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    column_names: Sequence[str] | None = None,
    text_columns: Sequence[str] | None = None,
    reader_options: Mapping[str, Any] | None = None,
) -> Events:
    """Resolve the columns of ``log`` and sort its events by stream and time.

    ``by`` selects the streams. "stream" uses ``user_key``, else the existing traces if there are
    several, else a user column, else the whole log; "user" prefers a user column to traces;
    "case" requires a case id; "log" always gives one stream. ``id_columns`` names additional
    columns of a file to read as strings. Without ``infer_user``, only a name can denote the user
    column. ``as_recorded`` keeps every row as an event, and joins no ids.

    :param activity_key: the activity column; detected by name by default.
    :param timestamp_key: the timestamp column; detected by name by default.
    :param user_key: the user column; detected by name or else by its values by default.
    :param case_id_key: the column of existing case ids; detected by name by default.
    :param start_timestamp_key: the column of the times at which activities start; detected by
        name by default.
    :param duration_key: the column of the activities' durations, in seconds unless its name or
        its values have a unit; detected by name and values by default.
    :param order_key: the columns that order events with equal timestamps; detected by name and
        values by default.
    :param single_user: treat the whole log as one user's, whatever its columns.
    :param automated_traffic: what to do with web assets and crawlers: mark them and exclude them
        from learning, drop them, or keep them as ordinary events.
    :param normalize_urls: remove ids and queries from activities that are URLs.
    :param raw_events: take each row as one event, join no user ids, infer no user from values,
        and read intervals and tie order only from the columns that options name.
    :param timestamp_format: the strptime format of text timestamps, or the unit of numeric ones:
        s, ms, us, ns or excel.
    :param dayfirst: whether 01/02/2024 is in February, if the column is ambiguous.
    :param timezone: the time zone of timestamps without one, such as Europe/Berlin; UTC by
        default. Hours of the day are computed in it, or else at each timestamp's own offset.
    :param drop_untimed: drop events without a readable timestamp instead of raising an error.
    :param reader: the file reader; selected by the file extension by default.
    :param encoding: the text encoding of a CSV file.
    :param sep: the field separator of a CSV file.
    :param decimal: the decimal separator of a CSV file.
    :param sheet: the sheet of a workbook.
    :param column_names: the column names of a file without a header row.
    :param text_columns: columns of a file that stay text even if their values are numeric.
    :param reader_options: additional options of the reader, by name.
    """
    time_options: dict[str, Any] = {
        "timestamp_format": timestamp_format,
        "dayfirst": dayfirst,
        "timezone": timezone,
    }
    file_options = drop_unset_options(
        {
            "reader": reader,
            "encoding": encoding,
            "sep": sep,
            "decimal": decimal,
            "sheet": sheet,
            "column_names": column_names,
            "text_columns": text_columns,
            "reader_options": reader_options,
        }
    )
    if is_ocel(log):
        source = flatten_ocel(log, case_id_key)
    elif is_file_input(log):
        id_columns = [key for key in (activity_key, user_key, case_id_key, *id_columns) if key]
        read_options = {
            "timestamp_key": timestamp_key,
            "drop_untimed": drop_untimed,
            **time_options,
            **file_options,
        }
        source, _ = load_frame(log, read_options, id_columns)
    elif file_options:
        raise CaseNotionError(
            f"{format_items(file_options)}: such options are for files, but log is of type "
            f"{type(log).__name__}. Remove them."
        )
    else:
        source = to_dataframe(log)

    with _prefix_errors_with_path(log):
        if source.empty:
            raise CaseNotionError("The log has no events. Check the export or the filter.")
        profile, is_user_detected = FrameProfile(source), not _is_explicit(user_key)
        if single_user and not is_user_detected:
            raise CaseNotionError(f"single_user=True conflicts with user_key={user_key!r}.")
        case_column = None if by == "log" else resolve_case_column(profile, case_id_key)
        stream_by = "log" if single_user and by != "case" else by
        keys = ColumnKeys(
            resolve_activity_column(profile, activity_key),
            resolve_timestamp_column(profile, timestamp_key),
            resolve_stream_column(
                profile, stream_by, user_key, case_column, case_id_key is not None
            ),
            case_column,
        )
        settings = Settings(
            by,
            infer_user=infer_user and stream_by != "log" and not raw_events,
            join_ids=is_user_detected and not (as_recorded or raw_events),
            as_recorded=as_recorded,
            raw_events=raw_events,
            is_timestamp_explicit=timestamp_key is not None,
            start_timestamp_key=start_timestamp_key,
            duration_key=duration_key,
            order_keys=to_list(order_key),
            time_options=time_options,
            drop_untimed=drop_untimed,
            automated_traffic=automated_traffic,
            normalize_urls=normalize_urls,
        )
        events = build_events(source, keys, settings)
    if events.keys.stream is None and stream_by != "log" and user_key is not None:
        warn(
            f"The model was fitted on the streams of {user_key!r}, and no column of this log "
            "identifies users, so it is segmented as one stream."
        )
    return events


LOG_OPTIONS = {
    name: option
    for name, option in inspect_options(load_events).items()
    if name not in _INTERNAL_PARAMETERS
}


def load_frame(
    log: Log,
    log_options: Mapping[str, Any],
    text_columns: Sequence[str] = (),
    read_file: Callable[..., pd.DataFrame] | None = None,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return ``log`` as a DataFrame with its index, and the ``log_options`` that still apply.

    :param text_columns: additional columns of a file to read as strings.
    :param read_file: the function that reads a path; ``read_log`` by default.
    """
    if is_ocel(log):
        return flatten_ocel(log, log_options.get("case_id_key")), dict(log_options)
    if not is_file_input(log):
        is_valid_frame = isinstance(log, pd.DataFrame) and not log.columns.has_duplicates
        return (log if is_valid_frame else to_dataframe(log)), dict(log_options)
    from pm4py_casenotion.io.logs import read_log

    id_columns = [*map(log_options.get, _ID_OPTIONS), *text_columns]
    id_columns += to_list(log_options.get("text_columns"))
    read_options = drop_unset_options(
        {name: log_options.get(name) for name in _TIME_OPTIONS + _FILE_OPTIONS}
    )
    if log_options.get("drop_untimed") and read_file is None:
        read_options["drop_untimed"] = True
    read_options |= log_options.get("reader_options") or {}
    with qualify_reader_options(LOG_OPTIONS):
        frame = (read_file or read_log)(
            log,
            variant=log_options.get("reader"),
            text_columns=[
                name for key in id_columns if key for name in (key, f"{CASE_PREFIX}{key}")
            ],
            **read_options,
        )
    consumed = (*_FILE_OPTIONS, "reader", "reader_options", "text_columns")
    return frame, {name: value for name, value in log_options.items() if name not in consumed}


def split_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split ``options`` into the set options of ``load_events`` and all other options."""
    log_options = {name: value for name, value in options.items() if name in LOG_OPTIONS}
    other_options = {name: value for name, value in options.items() if name not in LOG_OPTIONS}
    return drop_unset_options(log_options), other_options


def drop_unset_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the ``options`` that are not None."""
    return {name: value for name, value in options.items() if value is not None}


@contextmanager
def _prefix_errors_with_path(log: Log) -> Iterator[None]:
    try:
        yield
    except CaseNotionError as error:
        if not is_path(log):
            raise
        raise CaseNotionError(f"{log}: {error}") from None


def _is_explicit(key: str | None) -> bool:
    return key is not None and not isinstance(key, PreferredColumn)
