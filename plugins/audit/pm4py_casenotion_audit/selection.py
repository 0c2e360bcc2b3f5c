"""Select the events that a rule refers to.

Checks read single columns as integer codes: `events.frame` would copy the whole log.
"""

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

import pm4py_casenotion as cn

CASE = "case:concept:name"
ACTIVITY = "concept:name"
TIMESTAMP = "time:timestamp"
USER = "org:resource"
AMOUNT = "casenotion:audit_amount"
CURRENCY = "casenotion:audit_currency"
VENDOR = "casenotion:audit_vendor"
NO_CASE_REASON, NO_USER_REASON = "no recorded case id", "no user"
MICROSECONDS_PER_DAY = 86_400_000_000
_LIFECYCLE = "lifecycle:transition"
_ROLES = {
    CASE: ("case id", "case_id_key"),
    USER: ("user", "user_key"),
    AMOUNT: ("amounts", "amount_key"),
    VENDOR: ("vendor", "vendor_key"),
}
_MIN_EXPLAINED_SHARE = 0.05

type Names = str | Sequence[str]


def to_list(value: Any) -> list[Any]:
    """Return `value` as a list: None is empty, and a scalar is one item."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple | set) else [value]


def match_names(pattern: object, names: Iterable[str]) -> list[str]:
    """Return the `names` that match `pattern`. `*` is a wildcard unless a name matches exactly."""
    normalized_pattern = _normalize_name(pattern)
    normalized = {name: _normalize_name(name) for name in names}
    if exact_matches := [name for name in normalized if normalized[name] == normalized_pattern]:
        return exact_matches
    match_wildcards = re.compile(".*".join(map(re.escape, normalized_pattern.split("*")))).fullmatch
    return [name for name in normalized if match_wildcards(normalized[name])]


def encode_names(
    events: cn.Events, column: str, option: str = "column"
) -> tuple[np.ndarray, pd.Index]:
    """Return the codes (-1 if missing) and names of `column`, ignoring case and whitespace."""
    require_column(events, column)
    return merge_name_variants(*events.encode_column(column, option=option))


def merge_name_variants(codes: np.ndarray, names: pd.Index) -> tuple[np.ndarray, pd.Index]:
    """Replace the `codes` of names that differ only in case or whitespace by the most frequent."""
    groups, normalized_names = pd.factorize(pd.Series(map(_normalize_name, names.tolist())))
    if len(normalized_names) == len(names):
        return codes, names
    counts = pd.Series(np.bincount(codes[codes >= 0], minlength=len(names)))
    canonical_codes = counts.groupby(groups).idxmax().to_numpy(np.int32)[groups]
    return np.append(canonical_codes, np.int32(-1))[codes], names


def _normalize_name(name: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).split()).casefold()


def match_activities(events: cn.Events, activities: Names, optional: bool = False) -> np.ndarray:
    """Return a mask of the events of `activities`, which may be empty if `optional`.

    A pattern without a match raises, so that a misspelled rule cannot pass.
    """
    selected = []
    for pattern in to_list(activities):
        if not (matches := match_names(pattern, events.activities)):
            closest = difflib.get_close_matches(str(pattern), list(events.activities), n=1)
            hint = f" Did you mean {closest[0]!r}?" if closest else ""
            raise cn.CaseNotionError(f"The log has no activity {pattern!r}.{hint}")
        selected += matches
    if not selected and not optional:
        raise cn.CaseNotionError("A list of activities is empty.")
    return events.activities.isin(selected)[events.activity]


def match_completions(events: cn.Events) -> np.ndarray:
    """Return a mask without the start events of activities that also have complete events."""
    if _LIFECYCLE not in events.source:
        return np.ones(len(events), dtype=bool)
    codes, transitions = events.encode_column(_LIFECYCLE, missing="complete")
    is_complete = (transitions.str.lower() == "complete")[codes]
    return is_complete | ~np.isin(events.activity, pd.unique(events.activity[is_complete]))


def match_ignored_users(events: cn.Events, ignore_users: Names) -> np.ndarray:
    """Return a mask of the events whose user matches `ignore_users`."""
    if not (patterns := to_list(ignore_users)):
        return np.zeros(len(events), dtype=bool)
    codes, users = encode_names(events, USER)
    is_ignored = users.isin([name for pattern in patterns for name in match_names(pattern, users)])
    mask = np.append(is_ignored, False)[codes]
    if mask.all():
        raise cn.CaseNotionError("ignore_users matches the user of every event.")
    return mask


def require_column(events: cn.Events, name: str) -> None:
    """Raise an error that names the option to set if the standard column `name` is missing."""
    if name in _ROLES and name not in events.source:
        role, option = _ROLES[name]
        raise cn.CaseNotionError(f"The log has no {role}. Name its column with {option}.")


def get_case_codes(events: cn.Events) -> np.ndarray:
    """Return each event's case as a code, or -1 if its case id is missing or estimated."""
    require_column(events, CASE)
    if events.unowned.all():
        raise cn.CaseNotionError(
            "The cases are estimates, so a wrong link would appear as a violation. Pass recorded "
            "ids as case_id_key, or accept false findings with allow_estimated_cases."
        )
    return np.where(events.unowned, np.int32(-1), events.stream)


def match_cases(events: cn.Events, mask: np.ndarray) -> np.ndarray:
    """Return a mask of all events of the cases that have an event in `mask`."""
    has_match = np.zeros(len(events.streams), dtype=bool)
    has_match[events.stream[mask & ~events.unowned]] = True
    return has_match[events.stream]


def may_be_unassigned(events: cn.Events, step: np.ndarray, missing_count: int) -> bool:
    """Return whether events of `step` without a case may be those that `missing_count` cases lack.

    Each such event explains one case at most, so a few do not put many findings in doubt.
    """
    unassigned_count = np.count_nonzero(step & events.unowned)
    return bool(unassigned_count and unassigned_count >= _MIN_EXPLAINED_SHARE * missing_count)


def mark_events(events: cn.Events, indices: Any) -> np.ndarray:
    """Return a mask that is true at `indices`."""
    mask = np.zeros(len(events), dtype=bool)
    mask[np.asarray(indices, dtype=np.int64)] = True
    return mask


def select_rows(events: cn.Events, mask: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
    """Return `event`, `time` and the per-event `columns` for the events in `mask`."""
    indices = np.flatnonzero(mask)
    selected = {name: values[indices] for name, values in columns.items()}
    return pd.DataFrame({"event": indices, "time": events.time[indices], **selected})


def format_distinct(format_row: Callable[..., str], *columns: Any) -> pd.Categorical:
    """Apply `format_row` to the rows of `columns`, once per distinct row: there can be millions."""
    arrays = [np.asarray(column) for column in columns]
    codes = np.zeros(len(arrays[0]), dtype=np.int64)
    for array in arrays:
        column_codes, values = pd.factorize(array, use_na_sentinel=False)
        codes = pd.factorize(codes * len(values) + column_codes)[0]
    examples = np.zeros(codes.max(initial=-1) + 1, dtype=np.int64)
    examples[codes] = np.arange(len(codes))
    texts = list(map(format_row, *(array[examples].tolist() for array in arrays), strict=True))
    return pd.Categorical(pd.Series(texts, dtype=str)).take(codes)
