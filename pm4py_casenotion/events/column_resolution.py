"""Resolve the case, stream and activity columns from both their names and their values."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol

import pandas as pd

from pm4py_casenotion.core.column_names import (
    ADDRESS_NAMES,
    DEVICE_NAMES,
    END_NAMES,
    LIKELY_USER_NAMES,
    SESSION_NAMES,
    START_NAMES,
    USER_AGENT_NAMES,
)
from pm4py_casenotion.core.columns import (
    ACTIVITY,
    PreferredColumn,
    find_candidate_columns,
    find_column,
    find_named_columns,
    format_available_columns,
    make_ambiguity_error,
    normalize_column_name,
    require_column,
)
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.label_encoding import factorize_values

type Grouping = Literal["stream", "user", "case", "log"]

# Value statistics of smaller logs are not used as evidence.
_MIN_EVENT_COUNT = 100
# Web servers assign a trace id to every request.
_MIN_EVENTS_PER_TRACE_ID = 2
_MIN_EVENTS_PER_USER = 1.1
# A sparser column, such as a recipient, does not identify who performed the events.
_MIN_USER_COVERAGE = 0.95


class Profile(Protocol):
    """Column statistics of a log, which need not fit in memory."""

    columns: Sequence[Any]

    def count_rows(self) -> int:
        """Return the number of events."""

    def count_non_null(self, name: str) -> int:
        """Return the number of non-null values in the column ``name``."""

    def is_empty(self, name: str) -> bool:
        """Return whether the column ``name`` is all null. The scan may stop at the first value."""

    def has_multiple_values(self, name: str) -> bool:
        """Return whether the column ``name`` has more than one distinct value."""

    def count_distinct(self, name: str) -> int:
        """Return the number of distinct values in the column ``name``."""


class FrameProfile:
    """The ``Profile`` of a pandas DataFrame."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame
        self.columns: Sequence[Any] = list(frame.columns)

    def count_rows(self) -> int:
        return len(self._frame)

    def count_non_null(self, name: str) -> int:
        return int(self._frame[name].count())

    def is_empty(self, name: str) -> bool:
        return not self.count_non_null(name)

    def has_multiple_values(self, name: str) -> bool:
        values = self._frame[name]
        sample = values.iloc[:: max(1, len(values) // 100)]
        return sample.nunique() > 1 or values.nunique() > 1

    def count_distinct(self, name: str) -> int:
        return len(factorize_values(self._frame[name])[1])


def resolve_case_column(profile: Profile, case_id_key: str | None) -> str | None:
    """Return the column of existing case ids, or None if the log has none."""
    column = find_column(profile.columns, "case_id", case_id_key)
    if case_id_key is None and column and normalize_column_name(column) == "traceid":
        return column if _has_mean_group_size(profile, column, _MIN_EVENTS_PER_TRACE_ID) else None
    return column


def resolve_stream_column(
    profile: Profile,
    by: Grouping,
    user_key: str | None,
    case_column: str | None,
    is_case_explicit: bool,
) -> str | None:
    """Return the column that identifies streams, or None if no name denotes one.

    :param by: the grouping, as in ``load_events``.
    :param case_column: the result of ``resolve_case_column``.
    :param is_case_explicit: whether the caller passed ``case_id_key``.
    """
    if by == "log":
        return None
    if by == "case":
        if case_column is None:
            raise CaseNotionError(
                f"The log has no case id. {format_available_columns(profile.columns)} "
                "Select one with case_id_key, or create cases with segment first."
            )
        return case_column
    if _is_key_applicable(profile, user_key) and not (
        isinstance(user_key, PreferredColumn) and profile.is_empty(user_key)
    ):
        return find_column(profile.columns, "user", user_key)
    if case_column and not is_case_explicit and not profile.has_multiple_values(case_column):
        case_column = None
    if case_column and by == "stream":
        return case_column
    columns = list(profile.columns)
    # Analytics exports have a user id column even if nobody logs in.
    while (user_column := find_column(columns, "user")) and profile.is_empty(user_column):
        columns.remove(user_column)
    return user_column or case_column or _find_likely_user_column(profile)


def resolve_activity_column(profile: Profile, activity_key: str | None) -> str:
    """Return the activity column: ``activity_key`` if it applies, else one detected by name."""
    if _is_key_applicable(profile, activity_key):
        return require_column(profile.columns, "activity", activity_key)
    column = require_column(profile.columns, "activity")
    if column == ACTIVITY:
        return column
    # Web analytics tools name every event page_view and store the page in another column.
    other_columns = [name for name in profile.columns if name != column]
    for alternative in find_candidate_columns(other_columns, "activity"):
        if (
            not profile.has_multiple_values(column)
            and profile.has_multiple_values(alternative)
            and profile.count_rows() >= _MIN_EVENT_COUNT
        ):
            detail = f"{column!r} has only one value"
            raise make_ambiguity_error([column, alternative], "activity", detail)
    return column


def resolve_timestamp_column(profile: Profile, timestamp_key: str | None) -> str:
    """Return ``timestamp_key``, a column named like a timestamp, or a bound of an interval."""
    columns = profile.columns
    start_columns = find_named_columns(columns, START_NAMES)
    if timestamp_key is None and start_columns and not find_candidate_columns(columns, "timestamp"):
        return (find_named_columns(columns, END_NAMES) or start_columns)[0]
    return require_column(columns, "timestamp", timestamp_key)


def _is_key_applicable(profile: Profile, key: str | None) -> bool:
    return key in profile.columns if isinstance(key, PreferredColumn) else key is not None


def _find_likely_user_column(profile: Profile) -> str | None:
    # Behind a proxy, all visitors have one address.
    has_user_agents = bool(find_named_columns(profile.columns, USER_AGENT_NAMES))
    has_devices = bool(find_named_columns(profile.columns, DEVICE_NAMES))
    for tier in LIKELY_USER_NAMES:
        # Device ids cover the events before a login.
        is_login = has_devices and tier is LIKELY_USER_NAMES[0]
        min_count = 1 if is_login else _MIN_USER_COVERAGE * profile.count_rows()
        candidates = [
            name
            for name in find_named_columns(profile.columns, tier)
            if profile.count_non_null(name) >= min_count
            and (profile.has_multiple_values(name) or (tier is ADDRESS_NAMES and has_user_agents))
            and _has_mean_group_size(profile, name, _MIN_EVENTS_PER_USER)
        ]
        if len(candidates) > 1 and tier not in (SESSION_NAMES, ADDRESS_NAMES):
            raise make_ambiguity_error(candidates, "user")
        if candidates:
            return candidates[0]
    return None


def _has_mean_group_size(profile: Profile, name: str, min_size: float) -> bool:
    """Return whether the column ``name`` averages ``min_size`` events per value, or is short."""
    non_null_count = profile.count_non_null(name)
    return non_null_count < _MIN_EVENT_COUNT or non_null_count >= min_size * profile.count_distinct(
        name
    )
