"""Write a column that duplicates a standard attribute once, and restore it when reading.

A log attribute such as ``casenotion:alias:concept:name`` holds the name of the column.
"""

import contextlib
from collections.abc import Iterator, Mapping

import pandas as pd

from pm4py_casenotion.core.columns import (
    ACTIVITY,
    CASE_PREFIX,
    RESOURCE,
    START_TIMESTAMP,
    TIMESTAMP,
    find_candidate_columns,
)
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.io.xes.header import Header
from pm4py_casenotion.timestamps.parsing import parse_times

_ALIAS_PREFIX = "casenotion:alias:"
_ALIASED_KEYS = (ACTIVITY, TIMESTAMP, RESOURCE)
_PRECHECK_ROW_COUNT = 100


def replace_duplicates_with_aliases(frame: pd.DataFrame, header: Header) -> pd.DataFrame:
    """Drop the columns that duplicate a standard one from ``frame``, and name them in ``header``.

    The attributes of a log that was read from XES are kept, unless they were aliases there.
    """
    is_from_xes = bool(len(header.root))
    previous_aliases = _get_aliases(header)
    for key in _ALIASED_KEYS:
        header.set_log_attribute(_ALIAS_PREFIX + key, None)
        if is_from_xes:
            candidates = [name for name in frame.columns if name == previous_aliases.get(key)]
        else:
            # A prefixed column belongs to an extension, and pm4py looks up start_timestamp.
            candidates = [
                name
                for name in frame.columns
                if isinstance(name, str) and ":" not in name and name != START_TIMESTAMP
            ]
        if key in frame and (name := next(_iter_duplicates(frame, key, candidates), None)):
            header.set_log_attribute(_ALIAS_PREFIX + key, name)
            frame = frame.drop(columns=name)
    return frame


def restore_aliased_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Add the columns that ``replace_duplicates_with_aliases`` dropped to ``frame``, in place."""
    if _ALIAS_PREFIX in frame.attrs.get("xes", ""):
        for key, name in _get_aliases(Header.from_frame(frame)).items():
            if key in frame and name not in frame and not name.startswith(CASE_PREFIX):
                frame[name] = frame[key]
    return frame


def _get_aliases(header: Header) -> Mapping[str, str]:
    names = {key: header.get_log_attribute(_ALIAS_PREFIX + key) for key in _ALIASED_KEYS}
    return {key: name for key, name in names.items() if name}


def _iter_duplicates(frame: pd.DataFrame, key: str, candidates: list[str]) -> Iterator[str]:
    expected = frame[key]
    timestamp_names = find_candidate_columns(candidates, "timestamp") if key == TIMESTAMP else ()
    for name in candidates:
        values = frame[name]
        if name in timestamp_names and values.dtype != expected.dtype:
            with contextlib.suppress(CaseNotionError):
                values = parse_times(values).astype(expected.dtype)
        heads = values.head(_PRECHECK_ROW_COUNT), expected.head(_PRECHECK_ROW_COUNT)
        if heads[0].equals(heads[1]) and values.equals(expected):
            yield name
