"""Read and write event logs in the format that the file suffix selects."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from pm4py_casenotion.core.columns import (
    COMMON_NAMES,
    find_candidate_columns,
    normalize_column_name,
    require_column,
)
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.hookspecs import Variant
from pm4py_casenotion.core.log_types import Log, is_path
from pm4py_casenotion.core.options import to_list, validate_call_options
from pm4py_casenotion.core.registry import (
    get_variant,
    get_variant_options,
    validate_variant_options,
)
from pm4py_casenotion.io.compression import (
    COMPRESSION_SUFFIXES,
    get_format_suffix,
    is_compressed,
    open_compressed_output,
    prefix_read_errors,
    wrap_read_errors,
)
from pm4py_casenotion.io.concatenation import concatenate_logs
from pm4py_casenotion.io.csv.reader import parse_header
from pm4py_casenotion.io.csv.writer import SEPARATOR_BY_SUFFIX, write_delimited
from pm4py_casenotion.io.dataframes import to_dataframe
from pm4py_casenotion.io.file_sets import PathsLike, expand_paths, have_compatible_columns
from pm4py_casenotion.io.path_validation import PathLike, validate_writable
from pm4py_casenotion.io.reader_selection import read_head, select_reader
from pm4py_casenotion.io.row_order import KEEP_ORDER_KEY, find_chronological_order
from pm4py_casenotion.io.source_text import restore_source_text, take_with_source_text
from pm4py_casenotion.io.text_conversion import format_with_original_offsets
from pm4py_casenotion.timestamps.split_columns import parse_time_columns
from pm4py_casenotion.timestamps.utc_offsets import attach_offsets, get_offsets, propagate_offsets

# XES defines its own event order, and a plugin reader is responsible for its own.
_REVERSIBLE_READERS = ("csv", "xlsx", "parquet", "json")


@validate_call_options
def read_log(
    path: PathsLike,
    *,
    variant: str | None = None,
    timestamp_key: str | None = None,
    timestamp_format: str | None = None,
    dayfirst: bool | None = None,
    timezone: str | None = None,
    drop_untimed: bool = False,
    text_columns: Collection[str] = (),
    **options: Any,
) -> pd.DataFrame:
    """Read XES, CSV, Parquet, xlsx, JSON or an access log as a DataFrame, in row order.

    The timestamp column becomes timezone-aware. Ids and labels stay text: ``007`` is not 7, and
    ``NA`` is not missing. An XES header is stored in ``attrs["xes"]`` for ``write_log``. A table
    that lists the newest event first is reversed, so that tied events are in chronological order.

    :param path: a local file, or a glob pattern or list of files that form one log. Text formats
        may be compressed.
    :param variant: the reader: ``csv``, ``xlsx``, ``parquet``, ``xes``, ``json``, ``access_log``
        or one from a plugin. Selected by the content and the file suffix by default.
    :param timestamp_key: the timestamp column, if its name is not a common one.
    :param timestamp_format: a ``strptime`` pattern; or ``s``, ``ms``, ``us``, ``ns`` or ``excel``.
    :param dayfirst: whether 01/02/2024 is 1 February. Required only if every date is ambiguous.
    :param timezone: the time zone of naive timestamps, such as ``Europe/Berlin``. UTC by default.
    :param drop_untimed: skip the lines that cannot be parsed, and read invalid timestamps as
        missing, instead of raising an error.
    :param text_columns: further columns that stay text even if their values are numeric.
    :param options: options of the reader, such as ``encoding``, ``sep``, ``decimal``, ``sheet``.
    """
    time_options: dict[str, Any] = {
        "timestamp_format": timestamp_format,
        "dayfirst": dayfirst,
        "timezone": timezone,
        "drop_untimed": drop_untimed,
    }
    text_keys = [name for name in to_list(text_columns) if name is not None]
    shared_options = {
        **time_options,
        "timestamp_key": timestamp_key,
        "text_columns": [*text_keys, *to_list(timestamp_key)],
    }
    frames, may_reverse = {}, True
    paths = expand_paths(path)
    for file_path in paths:
        with wrap_read_errors(file_path):
            if len(paths) > 1 and file_path.is_file() and not file_path.stat().st_size:
                continue  # Log rotation leaves empty files.
            reader = _resolve_reader(file_path, variant, options, shared_options["text_columns"])
            frame = _call_reader(reader, file_path, options, shared_options)
        keep_order = frame.attrs.pop(KEEP_ORDER_KEY, False)
        if not frame.empty:
            frames[str(file_path)] = frame
            may_reverse &= reader.name in _REVERSIBLE_READERS and not keep_order

    with prefix_read_errors(path if is_path(path) else format_items(map(str, paths))):
        if not frames:
            raise CaseNotionError("The log is empty: it has no events.")
        frame = _combine_files(frames, timestamp_key, text_keys, time_options)
        if (time_key := _find_timestamp_column(frame, timestamp_key)) is None:
            return frame
        frame = _parse_timestamps(frame, time_key, time_options)
        order = find_chronological_order(frame, time_key, text_keys) if may_reverse else None
        if order is None:
            return frame
        offsets, frame = get_offsets(frame[time_key]), take_with_source_text(frame, order)
        times = attach_offsets(frame[time_key], None if offsets is None else offsets[order])
        return propagate_offsets(frame, times)


def _resolve_reader(
    path: Path, variant: str | None, options: Mapping[str, Any], named_columns: Collection[str]
) -> Variant:
    """Return the reader ``variant``, or else the one for the content or suffix of ``path``.

    A plugin that recognizes the content is bypassed if the call is written for the plain table:
    it has ``options`` that the plugin lacks, or ``named_columns`` from the file's own header.
    """
    if variant is not None:
        return get_variant("readers", variant)
    encoding = options.get("encoding")
    reader = select_reader(path, encoding)
    if reader.suffixes:
        return reader
    header = parse_header(read_head(path, encoding), options.get("sep")) if named_columns else ()
    if options.keys() <= get_variant_options(reader).keys() and not {*header} & {*named_columns}:
        return reader
    return select_reader(path, encoding, use_plugins=False)


def _call_reader(
    reader: Variant, path: Path, options: dict[str, Any], shared_options: dict[str, Any]
) -> pd.DataFrame:
    """Call ``reader`` with ``options`` and the ``shared_options`` that it declares."""
    supplied_options = {name: value for name, value in shared_options.items() if value is not None}
    options = validate_variant_options(reader, options, shared_options, shared=supplied_options)
    frame = reader.function(path, **options)
    if not isinstance(frame, pd.DataFrame):
        raise CaseNotionError(
            f"The reader {reader.name!r} returned a {type(frame).__name__}, not a DataFrame."
        )
    return frame


def _combine_files(
    frames: Mapping[str, pd.DataFrame],
    timestamp_key: str | None,
    text_keys: Collection[str],
    time_options: Mapping[str, Any],
) -> pd.DataFrame:
    """Concatenate ``frames``, whose keys are file names, if they have compatible columns."""
    (first_name, first_frame), *other_items = frames.items()
    if not other_items:
        return first_frame
    for name, frame in other_items:
        if not have_compatible_columns([first_frame.columns, frame.columns], text_keys):
            raise CaseNotionError(
                f"The files are not one log: {first_name!r} has the columns "
                f"{format_items(first_frame.columns)}, and {name!r} has "
                f"{format_items(frame.columns)}. Combine tables of records with build_event_log."
            )
    time_key = _find_timestamp_column(first_frame, timestamp_key)
    # Text is parsed after concatenation, because one file's dates may fit day and month first.
    if time_key is None or not all(time_key in frame for frame in frames.values()):
        return concatenate_logs(frames, None)
    if any(frame[time_key].dtype != "str" for frame in frames.values()):
        frames = {
            name: _parse_timestamps(frame, time_key, time_options) for name, frame in frames.items()
        }
    return concatenate_logs(frames, time_key)


def _find_timestamp_column(frame: pd.DataFrame, timestamp_key: str | None) -> str | None:
    if timestamp_key is not None:
        return require_column(frame.columns, "timestamp", timestamp_key)
    candidates = find_candidate_columns(frame.columns, "timestamp")
    return candidates[0] if len(candidates) == 1 else None


def _parse_timestamps(
    frame: pd.DataFrame, time_key: str, time_options: Mapping[str, Any]
) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    frame[time_key] = times = parse_time_columns(frame, time_key, **time_options)
    return propagate_offsets(frame, times)


def validate_log_path(path: PathLike) -> None:
    """Reject a ``path`` that ``write_log`` cannot write, so that callers can fail early."""
    suffix = get_format_suffix(path)
    is_text_format = suffix in (".xes", *SEPARATOR_BY_SUFFIX)
    if not is_text_format and (suffix != ".parquet" or is_compressed(path)):
        raise CaseNotionError(
            f"Cannot write {path}: its name must end in .xes, .csv, .tsv or .parquet. All but "
            f".parquet may be followed by {', '.join(COMPRESSION_SUFFIXES)}."
        )
    validate_writable(path)


def write_log(
    log: Log,
    path: PathLike,
    *,
    case_id_key: str | None = None,
    activity_key: str | None = None,
    timestamp_key: str | None = None,
    user_key: str | None = None,
) -> None:
    """Write a log as XES, CSV or Parquet. An existing file is replaced atomically.

    :param log: a DataFrame, EventLog, EventStream or Polars frame.
    :param path: the output file, with the suffix ``.xes``, ``.csv``, ``.tsv`` or ``.parquet``.
        Append ``.gz``, ``.bz2``, ``.xz`` or ``.zip`` to compress XES and CSV.
    :param case_id_key: for XES, the column that defines traces, if its name is not a common one.
    :param activity_key: for XES, the activity column, if its name is not a common one.
    :param timestamp_key: for XES, the timestamp column, if its name is not a common one.
    :param user_key: for XES, the column that becomes ``org:resource`` if the log has none. By
        default, the column by which ``segment`` grouped the events, or one with a common name.
    """
    if not is_path(path):
        raise CaseNotionError(
            f"path must be str or os.PathLike, got {type(path).__name__}. write_log takes the "
            "log first and the path second."
        )
    validate_log_path(path)
    frame, suffix = to_dataframe(log), get_format_suffix(path)
    names = pd.Index([str(name) for name in frame.columns])
    if names.has_duplicates:
        raise CaseNotionError(
            f"Cannot write {path}: several columns are named "
            f"{format_items(names[names.duplicated()].unique())}. Rename them."
        )
    with open_compressed_output(path) as file:
        if suffix == ".xes":
            from pm4py_casenotion.io.xes.writer import write_xes

            write_xes(frame, file, case_id_key, activity_key, timestamp_key, user_key)
        elif suffix == ".parquet":
            from pm4py_casenotion.io.parquet import write_parquet

            write_parquet(_reset_index_with_offsets(frame), file)
        else:
            frame = _format_offset_timestamps(restore_source_text(frame))
            write_delimited(frame, file, SEPARATOR_BY_SUFFIX[suffix])


def _reset_index_with_offsets(frame: pd.DataFrame) -> pd.DataFrame:
    """Reset the index, which is not written, and re-encode the UTC offsets that refer to it."""
    result = frame.reset_index(drop=True)
    for name in find_candidate_columns(frame.columns, "timestamp")[:1]:
        result = propagate_offsets(result, attach_offsets(result[name], get_offsets(frame[name])))
    return result


def _format_offset_timestamps(frame: pd.DataFrame) -> pd.DataFrame:
    """Replace the timestamp columns that have stored offsets with strings that include them."""
    timestamp_names = {name for tier in COMMON_NAMES["timestamp"] for name in tier}
    formatted_columns = {
        name: strings
        for name in frame
        if normalize_column_name(name) in timestamp_names
        and (strings := format_with_original_offsets(frame[name])) is not None
    }
    return frame.assign(**formatted_columns)
