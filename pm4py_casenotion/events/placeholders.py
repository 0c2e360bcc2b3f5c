"""Detect placeholder and damaged ids, and find the resource column."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pm4py_casenotion.core.columns import RESOURCE, find_candidate_columns, normalize_column_name
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.label_encoding import encode_labels
from pm4py_casenotion.core.options import to_list
from pm4py_casenotion.events.table import NO_CASE, NO_USER

# Analytics tools, servers and database dumps write these for a missing id.
_CERTAIN_PLACEHOLDERS = (
    "(not set)", "(none)", "\\n", "anonymous", "undefined", "[object object]", "-", "--", "?",
    "#n/a", "<na>", "0.0.0.0", "00000000-0000-0000-0000-000000000000", "0" * 32,
    "ffffffff-ffff-ffff-ffff-ffffffffffff", NO_USER, NO_CASE,
)  # fmt: skip
# These may also be names, so only their frequency makes them placeholders in ``segment``.
_NULL_WORDS = ("none", "null", "nan", "n/a", "unknown", "unassigned", "not assigned")
PLACEHOLDERS = (*_CERTAIN_PLACEHOLDERS, *_NULL_WORDS)
_FREQUENT_PLACEHOLDERS = (*_NULL_WORDS, "guest", "anon", "(null)", "nil")
INSPECTED_IDS = (*_CERTAIN_PLACEHOLDERS, *_FREQUENT_PLACEHOLDERS, "0", "1", "-1")
"""The lower-case ids whose counts ``select_user_placeholders`` needs."""
_MIN_DOMINANT_COUNT = 5
_MIN_DOMINANCE_RATIO = 2
SCIENTIFIC_ID_PATTERN = r"\d(?:[.,]\d{1,14})?[eE]\+\d\d"
# Spreadsheets keep 15 significant digits.
TRUNCATED_ID_PATTERN = r"[1-9]\d{14}0{2,}"
LONG_ID_PATTERN = r"\d{17,}"
_MIN_TRUNCATED_ID_COUNT = 2
_MAX_EXACT_FLOAT = 2**53
_ID_SAMPLE_SIZE = 5_000
_MIN_NULL_LITERAL_COUNT = 20
_MIN_FREQUENCY_RATIO = 5


def find_placeholders(names: pd.Index, placeholders: Sequence[str] | None) -> list[str]:
    """Return the ``names`` in ``placeholders`` (default ``PLACEHOLDERS``), ignoring letter case."""
    literals = PLACEHOLDERS if placeholders is None else to_list(placeholders)
    normalized_names = names.astype(str).str.strip().str.lower()
    return list(names[normalized_names.isin([str(text).strip().lower() for text in literals])])


def select_user_placeholders(counts: pd.Series, mean_count: float) -> list[str]:
    """Return the ids that stand for many users or for none.

    :param counts: the event count by id, for at least the two most frequent and ``INSPECTED_IDS``.
    :param mean_count: the mean event count of all ids.
    """
    ids = counts.index.str.strip().str.lower()
    runner_up_count = counts.nlargest(2).iloc[-1]
    is_dominant = counts >= max(_MIN_DOMINANT_COUNT, _MIN_DOMINANCE_RATIO * runner_up_count)
    is_frequent = counts >= max(_MIN_NULL_LITERAL_COUNT, _MIN_FREQUENCY_RATIO * mean_count)
    # 0 is an ordinary id if users are numbered from it.
    words = [*_FREQUENT_PLACEHOLDERS, "-1", *([] if "1" in ids else ["0"])]
    is_placeholder = ids.isin(_CERTAIN_PLACEHOLDERS) | (
        ids.isin(words) & (is_dominant | is_frequent)
    )
    return list(counts.index[is_placeholder])


def encode_ids(values: pd.Series) -> tuple[NDArray[np.int32], pd.Index]:
    """Return ``encode_labels(values)`` with code -1 for placeholders. Damaged ids are an error."""
    codes, labels = encode_labels(values)
    validate_ids(labels, values)
    if not labels.str.strip().str.lower().isin(INSPECTED_IDS).any():
        return codes, labels
    counts = pd.Series(np.bincount(codes + 1, minlength=len(labels) + 1)[1:], labels)
    is_placeholder = labels.isin(select_user_placeholders(counts, counts.mean()))
    return np.where(np.append(is_placeholder, True)[codes], np.int32(-1), codes), labels


def validate_ids(labels: pd.Index, values: pd.Series) -> None:
    """Reject the column ``values`` if rounding may have merged its distinct ``labels``."""
    is_rounded = labels.str.fullmatch(SCIENTIFIC_ID_PATTERN)
    if values.dtype.kind == "f" and values.abs().max() >= _MAX_EXACT_FLOAT:
        raise CaseNotionError(
            f"The ids in {values.name!r} are floating-point numbers as large as "
            f"{values.abs().max():.5E}, which are rounded, so different ids may have become one. "
            "Read the column as text. If a spreadsheet saved it in scientific notation, export "
            "the log again."
        )
    if not is_rounded.any() and labels[:_ID_SAMPLE_SIZE].str.fullmatch(TRUNCATED_ID_PATTERN).any():
        is_rounded = labels.str.fullmatch(TRUNCATED_ID_PATTERN)
        is_rounded &= is_rounded.sum() >= max(
            _MIN_TRUNCATED_ID_COUNT, labels.str.fullmatch(LONG_ID_PATTERN).sum()
        )
    if is_rounded.any():
        raise CaseNotionError(
            f"The column {values.name!r} holds ids such as {labels[is_rounded][0]!r}, which a "
            "spreadsheet has rounded (scientific notation, or zeros after 15 digits), so different "
            "ids may have become one. Export the log again, and do not save it from a spreadsheet."
        )


def mask_null_literals(ids: pd.Series) -> pd.Series:
    """Return ``ids`` with nulls for a placeholder such as NULL that is too frequent to be an id."""
    if ids.dtype.kind in "iufbmM":
        return ids
    counts = ids.iloc[:: len(ids) // _ID_SAMPLE_SIZE + 1].astype(str).value_counts()
    if counts.empty:
        return ids
    min_count = max(_MIN_NULL_LITERAL_COUNT, _MIN_FREQUENCY_RATIO * counts.median())
    if counts.iloc[0] < min_count:
        return ids
    literals = find_placeholders(counts.index[:1], None)
    return ids.mask(ids.isin(literals)) if literals else ids


def find_resource_columns(columns: Iterable[object]) -> list[str]:
    """Return the ``columns`` that may identify who performed an event, preferring a resource."""
    columns = list(columns)
    resource_names = (normalize_column_name(RESOURCE), "resource")
    resources = [name for name in columns if normalize_column_name(name) in resource_names]
    return find_candidate_columns(resources, "user") or find_candidate_columns(columns, "user")
