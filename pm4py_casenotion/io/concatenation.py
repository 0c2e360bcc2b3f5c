"""Concatenate the frames of several files as one log."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from pm4py_casenotion.core.column_names import LIKELY_USER_NAMES
from pm4py_casenotion.core.columns import (
    CASE,
    find_candidate_columns,
    find_named_columns,
    make_unique_name,
)
from pm4py_casenotion.core.errors import warn
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.io.source_text import attach_source_text, format_as_source, get_source_text
from pm4py_casenotion.io.text_conversion import TEXT
from pm4py_casenotion.timestamps.utc_offsets import attach_offsets, get_offsets, propagate_offsets


def lacks_user_column(names: Sequence[str]) -> bool:
    """Return whether only the file or sheet of an event may identify its user."""
    return not (
        find_candidate_columns(names, "user")
        or find_candidate_columns(names, "case_id")
        or any(find_named_columns(names, tier) for tier in LIKELY_USER_NAMES)
    )


def concatenate_logs(frames: Mapping[str, pd.DataFrame], time_key: str | None) -> pd.DataFrame:
    """Return the rows of ``frames``, whose keys are file names, with the union of their columns."""
    parts = _deduplicate_trace_ids(list(frames.values()))
    columns, source_text = {}, {}
    for name in dict.fromkeys(name for part in parts for name in part.columns):
        dtypes = {part[name].dtype for part in parts if name in part and part[name].notna().any()}
        is_typed = len(dtypes) == 1 or {dtype.kind for dtype in dtypes} in (
            {"i"},
            {"i", "f"},
            {"M"},
        )
        if is_typed:
            columns[name] = _concatenate_values(parts, name)
        if not is_typed or any(name in get_source_text(part) for part in parts):
            strings = _concatenate_strings(parts, name)
            if is_typed:
                source_text[name] = pa.table({"text": strings, "value": pa.array(columns[name])})
            else:  # One file has 7 and another 007, so the column is text.
                columns[name] = strings.to_pandas()
    log = pd.DataFrame(columns, copy=False)
    if lacks_user_column(list(log.columns)):
        paths = [Path(name).absolute() for name in frames]
        directory = os.path.commonpath(path.parent for path in paths)
        file_names = pd.Series([path.relative_to(directory).as_posix() for path in paths])
        file_names = file_names.repeat(list(map(len, parts)))
        log[make_unique_name("source_file", log.columns)] = file_names.array
    attach_source_text(log, source_text)
    if "xes" in parts[0].attrs:
        log.attrs["xes"] = parts[0].attrs["xes"]
    if time_key is None or log[time_key].dtype.kind != "M":
        return log
    offsets = [
        np.zeros(len(part), np.int64)
        if (minutes := get_offsets(part[time_key])) is None
        else minutes
        for part in parts
    ]
    return propagate_offsets(log, attach_offsets(log[time_key], np.concatenate(offsets)))


def _concatenate_values(parts: Sequence[pd.DataFrame], name: str) -> pd.Series:
    """Concatenate the column ``name``. Integers stay integers if a part lacks the column."""
    has_values = [name in part and part[name].notna().any() for part in parts]
    present = [part[name] for part, is_set in zip(parts, has_values, strict=True) if is_set]
    if len({str(getattr(values.dtype, "tz", None)) for values in present}) > 1:
        present = [pd.to_datetime(values, utc=True) for values in present]
    values = pd.concat(present, ignore_index=True)
    if all(has_values):
        return values
    is_present = np.repeat(has_values, list(map(len, parts)))
    values = values.convert_dtypes() if values.dtype.kind in "iub" else values
    return values.set_axis(np.flatnonzero(is_present)).reindex(pd.RangeIndex(len(is_present)))


def _concatenate_strings(parts: Sequence[pd.DataFrame], name: str) -> pa.ChunkedArray:
    chunks: list[pa.Array] = []
    for part in parts:
        strings = format_as_source(part, name) if name in part else pa.nulls(len(part), TEXT)
        chunks += getattr(strings, "chunks", [strings])
    return pa.chunked_array(chunks, TEXT)


def _deduplicate_trace_ids(parts: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Rename each XES trace whose id occurs in an earlier file, as within one file."""
    used_ids: set[str] = set()
    duplicate_ids: list[str] = []
    for index, part in enumerate(parts):
        if "xes" in part.attrs and CASE in part:
            ids = part[CASE]
            is_duplicate = ids.isin(used_ids)
            duplicate_ids += ids[is_duplicate].unique().tolist()
            parts[index] = part.assign(**{CASE: ids.mask(is_duplicate, ids + f"#{index + 1}")})
            used_ids.update(parts[index][CASE].dropna().unique())
    if duplicate_ids:
        warn(
            f"Traces in different files have the same id: {format_items(duplicate_ids, 3)}. The "
            "later ones get the number of their file as a suffix, such as #2."
        )
    return parts
