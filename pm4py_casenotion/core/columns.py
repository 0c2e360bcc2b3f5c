"""Resolve the activity, timestamp, user and case id columns of a log by their names."""

import functools
import re
from collections.abc import Container, Hashable, Iterable, Mapping
from typing import Any

from pm4py_casenotion.core.column_names import COMMON_NAMES as COMMON_NAMES
from pm4py_casenotion.core.column_names import PRESETS
from pm4py_casenotion.core.column_names import Role as Role
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items, format_suggestion

CASE = "case:concept:name"
ACTIVITY = "concept:name"
TIMESTAMP = "time:timestamp"
START_TIMESTAMP = "start_timestamp"
RESOURCE = "org:resource"
CASE_PREFIX = "case:"
ORIGINAL_TIMESTAMP = "casenotion:original_timestamp"
JOINED_USER = "casenotion:user"

_STORED_OPTIONS = ("automated_traffic", "normalize_urls", "raw_events")
_STANDARD_COLUMN_BY_ROLE = {"activity": ACTIVITY, "timestamp": TIMESTAMP, "case_id": CASE}
_MAX_LISTED_COLUMNS = 30


class _StoredColumn(str):
    """A column name that was passed explicitly when a model was fitted."""


class PreferredColumn(str):
    """A column name that a model detected. It takes priority in a later log that has it."""


def select_column_options(log_options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the ``log_options`` that a model stores: those that change the meaning of a log."""
    stored_options = {
        option: str(key) if isinstance(key, str) else key
        for option, key in log_options.items()
        if (option.endswith("_key") or option in _STORED_OPTIONS)
        and not isinstance(key, PreferredColumn)
    }
    if timezone := log_options.get("timezone"):
        stored_options["timezone"] = str(timezone)
    return stored_options


def merge_stored_options(
    stored_options: Mapping[str, Any], overrides: Mapping[str, Any]
) -> dict[str, Any]:
    """Return a model's ``stored_options``, updated with the ``overrides`` that are not None."""
    defaults = {
        option: _StoredColumn(value) if isinstance(value, str) else value
        for option, value in stored_options.items()
    }
    return defaults | {option: value for option, value in overrides.items() if value is not None}


def normalize_column_name(column: object) -> str:
    """Return the name of ``column`` in lower case, without whitespace and punctuation."""
    return _normalize_text(str(column))


def split_column_name(column: object) -> list[str]:
    """Return the words of the name of ``column``, in lower case.

    >>> split_column_name("targetApp_ID")
    ['target', 'app', 'id']
    """
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(column))]


def format_available_columns(columns: Iterable[object]) -> str:
    """Return a sentence that lists ``columns``, for an error message."""
    return f"The columns are {format_items(columns, _MAX_LISTED_COLUMNS)}."


def select_evidence_columns(columns: Iterable[object]) -> list[str]:
    """Return the ``columns`` that detection may use: neither ground truth nor tool output."""
    prefixes = ("true_", "casenotion:", "@@", "Unnamed:")
    return [name for name in columns if isinstance(name, str) and not name.startswith(prefixes)]


def find_named_columns(columns: Iterable[object], names: Iterable[str]) -> list[str]:
    """Return the ``columns`` with one of the normalized ``names``, in the order of ``names``.

    A nested field such as ``context.ip`` matches by its last component, after top-level columns.
    """
    columns, names = list(columns), list(names)
    return _match_names(columns, names) or _match_names(columns, names, is_nested=True)


def find_preset_columns(columns: Iterable[object], role: str) -> list[str]:
    """Return the columns for ``role`` if ``columns`` are those of an export in ``PRESETS``."""
    columns = list(columns)
    normalized_names = set(map(normalize_column_name, columns))
    for signature, names_by_role in PRESETS.items():
        if role in names_by_role and normalized_names.issuperset(signature):
            return [
                column
                for name in names_by_role[role]
                for column in find_named_columns(columns, [name])[:1]
            ]
    return []


def find_candidate_columns(columns: Iterable[object], role: Role) -> list[str]:
    """Return the ``columns`` that match the first tier of names for ``role`` with any match."""
    columns = list(columns)
    standard_columns = (CASE, ACTIVITY, TIMESTAMP, RESOURCE)
    # "activity" and "user_id" are explicit, whatever else the export holds.
    explicit_names = [name for tier in COMMON_NAMES[role][:2] for name in tier]
    preset_columns = find_preset_columns(columns, role)
    if preset_columns and not _match_names(columns, explicit_names):
        return preset_columns[:1]
    # A nested case id is a property of one kind of event, such as a support ticket.
    for is_nested in (False,) if role == "case_id" else (False, True):
        for tier in COMMON_NAMES[role]:
            if matches := _match_names(columns, tier, is_nested):
                matches.sort(key=columns.index)
                return [name for name in matches if name in standard_columns] or matches
    return []


def resolve_column(columns: Iterable[object], name: str, option: str) -> str:
    """Return the column that equals ``name``, or else the only one that does after normalization.

    :param option: the parameter that supplied ``name``, for error messages.
    """
    if not isinstance(name, Hashable):
        raise CaseNotionError(f"{option} must be a column name, got {type(name).__name__}.")
    columns = list(columns)
    if name in columns:
        return name
    normalized_name = normalize_column_name(name)
    matches = [
        column
        for column in columns
        if isinstance(column, str) and normalize_column_name(column) == normalized_name
    ]
    if len(matches) == 1:
        return matches[0]
    raise CaseNotionError(
        f"{option}={name!r} is not a column.{format_suggestion(name, columns)} "
        + format_available_columns(columns)
    )


def find_column(columns: Iterable[object], role: Role, key: str | None = None) -> str | None:
    """Return the column for ``role``: ``key`` if set, else the only candidate, else None."""
    if isinstance(key, _StoredColumn):
        return _resolve_stored_column(list(columns), role, str(key))
    if key is not None:
        return resolve_column(columns, key, f"{role}_key")
    candidates = find_candidate_columns(columns, role)
    if len(candidates) > 1:
        raise make_ambiguity_error(candidates, role)
    return candidates[0] if candidates else None


def require_column(columns: Iterable[object], role: Role, key: str | None = None) -> str:
    """Return the result of ``find_column``, raising an error if no column matches ``role``."""
    columns = list(columns)
    column = find_column(columns, role, key)
    if column is None:
        raise CaseNotionError(
            f"No column looks like the {role.replace('_', ' ')}. "
            f"{format_available_columns(columns)} Select one with {role}_key."
        )
    return column


def make_ambiguity_error(
    candidates: Iterable[str], role: Role, detail: str | None = None
) -> CaseNotionError:
    """Return the error for several ``candidates`` for ``role``, with an optional ``detail``."""
    return CaseNotionError(
        f"The columns {format_items(candidates)} could each be the {role.replace('_', ' ')}"
        f"{f', and {detail}' if detail else ''}. Select one with {role}_key."
    )


def make_unique_name(base_name: object, existing_names: Container[Any]) -> str:
    """Return ``base_name``, with a numeric suffix if it is in ``existing_names``.

    >>> make_unique_name("cost", ["cost", "cost_2"])
    'cost_3'
    """
    name, suffix = str(base_name), 1
    while name in existing_names:
        suffix += 1
        name = f"{base_name}_{suffix}"
    return name


def derive_column_noun(column: str) -> str:
    """Return a singular noun for the values of ``column``, for use in result text.

    >>> list(map(derive_column_noun, ["org:resource", "case:Vendor ID", "case:concept:name"]))
    ['resource', 'vendor', 'case']
    """
    if find_candidate_columns([column], "case_id"):
        return "case"
    if column == ACTIVITY:
        return "activity"
    words = re.sub(r"[\W_]+", " ", str(column).rpartition(":")[2]).lower().strip()
    return re.sub(r" (id|name|key|no|number)$", "", words) or "object"


@functools.lru_cache(4096)
def _normalize_text(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).lower()


def _match_names(columns: list[object], names: Iterable[str], is_nested: bool = False) -> list[str]:
    ranks = {name: rank for rank, name in enumerate(names)}
    matches = [
        (ranks[name], column)
        for column in columns
        if isinstance(column, str)
        and (name := _normalize_text(column.rpartition(".")[2] if is_nested else column)) in ranks
    ]
    return [column for _, column in sorted(matches, key=lambda match: match[0])]


def _resolve_stored_column(columns: list[object], role: Role, key: str) -> str:
    """Return the column ``key``, or its name after an XES round trip.

    Other candidates for ``role`` are not tried, because they may have a different meaning.
    """
    normalized_names = set(map(normalize_column_name, columns))
    for name in (key, f"{CASE_PREFIX}{key}", _STANDARD_COLUMN_BY_ROLE.get(role, key)):
        if normalize_column_name(name) in normalized_names:
            return resolve_column(columns, name, f"{role}_key")
    raise CaseNotionError(
        f"The model learned with {role}_key={key!r}, and this log has no such column. "
        f"{format_available_columns(columns)} Select one with {role}_key."
    )
