"""Correlation of pattern scores with a per-user outcome, such as a grade."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import FloatArray
from pm4py_casenotion.core.columns import find_column, normalize_column_name
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_count, format_items
from pm4py_casenotion.core.label_encoding import to_label
from pm4py_casenotion.core.log_types import is_path
from pm4py_casenotion.io.tables import read_typed_table

OUTCOME_COLUMNS = [
    *("outcome", "pattern", "users", "correlation", "ci_low", "ci_high", "p_value"),
    *("raw_correlation", "mean_if_high", "mean_otherwise"),
]
_MIN_USER_COUNT = 8
_MISSING_VALUES = ("", "-", "na", "n/a", "nan")  # Moodle's gradebook writes "-".
_NUMBER_PATTERN = r"\s*-?[\d.,]+(e[-+]\d+)?\s*%?"
_MIN_NUMERIC_FRACTION = 0.5
_FIELLER_VARIANCE_FACTOR = 1.06
_NORMAL_QUANTILE_95 = 1.96
_MAX_CORRELATION = 0.999999
_MIN_NORM = 1e-6


def correlate_outcomes(
    scores: pd.DataFrame, high_table: pd.DataFrame, users: pd.DataFrame, outcomes: Any
) -> pd.DataFrame:
    """Return rank correlations of ``scores`` with ``outcomes``, controlled for volume and group.

    :param high_table: whether each score is classified as high.
    :param users: the volume and group of each user.
    """
    user_labels = pd.Index([to_label(user) for user in scores.index])
    tables = []
    for name, raw_values in _load_outcome_table(outcomes, scores.index.name).items():
        values = _drop_missing(raw_values)
        values.index = pd.Index([to_label(user) for user in values.index])
        title, values = _convert_to_numeric(str(name), _deduplicate_by_user(values, str(name)))
        has_outcome = user_labels.isin(values.index)
        if has_outcome.sum() < _MIN_USER_COUNT:
            raise CaseNotionError(
                f"The outcome {name!r} is known for {has_outcome.sum()} of the log's users, and "
                f"{_MIN_USER_COUNT} are needed. Its users are "
                f"{format_items(values.index, 3) or 'none'}; the log's are "
                f"{format_items(user_labels, 3)}."
            )
        outcome = values[user_labels[has_outcome]].to_numpy(float)
        if not np.ptp(outcome):
            raise CaseNotionError(f"The outcome {name!r} has the same value for every user.")
        if unmatched_users := values.index.difference(user_labels).tolist():
            warn(
                f"The log lacks {format_count(len(unmatched_users), 'user')} of the outcome "
                f"{name!r}: {format_items(unmatched_users, 3)}."
            )
        table = _compute_partial_correlations(scores[has_outcome], users[has_outcome], outcome)
        is_high = high_table[has_outcome].to_numpy(bool)
        for column, mask in (("mean_if_high", is_high), ("mean_otherwise", ~is_high)):
            table[column] = pd.Series(outcome @ mask) / mask.sum(axis=0)
        tables.append(table.assign(outcome=title))
    return pd.concat(tables, ignore_index=True)[OUTCOME_COLUMNS]


def _load_outcome_table(outcomes: Any, user_key: Any) -> pd.DataFrame:
    """Convert ``outcomes`` to a table indexed by user, with a column for each outcome."""
    if is_path(outcomes):
        outcomes = read_typed_table(outcomes, text_columns=[str(user_key)])
    if isinstance(outcomes, Mapping | pd.Series):
        values = pd.Series(outcomes)
        return values.to_frame("outcome" if values.name is None else values.name)
    if not isinstance(outcomes, pd.DataFrame):
        raise CaseNotionError(
            "outcome must be a Series or dict by user, or a table or file with a user column, got "
            f"{type(outcomes).__name__}. For a column of the log, set outcome_key."
        )
    if outcomes.index.name is None or outcomes.index.name != user_key:
        matching_columns = [
            name
            for name in outcomes
            if normalize_column_name(name) == normalize_column_name(user_key)
        ]
        user_column = (
            matching_columns[0] if matching_columns else find_column(outcomes.columns, "user")
        )
        if user_column is None and isinstance(outcomes.index, pd.RangeIndex):
            raise CaseNotionError(
                f"The outcome table has no user column among {format_items(outcomes.columns)}. "
                f"Name that column {user_key!r}."
            )
        if user_column is not None:
            outcomes = outcomes.dropna(subset=user_column).set_index(user_column)
    if outcomes.empty:
        raise CaseNotionError("The outcome table is empty. Each row needs a user and a value.")
    # Gradebooks often also have columns of names and comments.
    outcome_columns = [
        name for name, values in outcomes.items() if _is_outcome_column(_drop_missing(values))
    ]
    return outcomes[outcome_columns] if outcome_columns else outcomes


def _drop_missing(values: pd.Series) -> pd.Series:
    return values[
        values.notna() & ~values.astype(str).str.strip().str.lower().isin(_MISSING_VALUES)
    ]


def _is_outcome_column(values: pd.Series) -> bool:
    if len(values) < _MIN_USER_COUNT or values.nunique() < 2:
        return False
    is_numeric = values.astype(str).str.fullmatch(_NUMBER_PATTERN)
    is_ordered = getattr(values.dtype, "ordered", False)
    return values.nunique() == 2 or is_ordered or is_numeric.mean() > _MIN_NUMERIC_FRACTION


def _deduplicate_by_user(values: pd.Series, name: str) -> pd.Series:
    distinct = values[~pd.MultiIndex.from_arrays([values.index, values]).duplicated()]
    if distinct.index.has_duplicates:
        user = distinct.index[distinct.index.duplicated()][0]
        raise CaseNotionError(
            f"The user {user!r} has more than one {name!r}: "
            f"{format_items(distinct[user].tolist(), 3)}. Aggregate it to one value per user."
        )
    return distinct


def _convert_to_numeric(name: str, values: pd.Series) -> tuple[str, pd.Series]:
    """Return the title and numeric ``values``. Of two categories, the later in sort order is 1."""
    if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered:
        return name, values.cat.codes
    numbers = pd.to_numeric(values.astype(object), errors="coerce").astype(float)
    if np.isfinite(numbers).all():
        return name, numbers
    if len(categories := sorted(set(values.astype(str)))) <= 2:
        return f"{name} = {categories[-1]}", (values.astype(str) == categories[-1]).astype(float)
    raise CaseNotionError(
        f"The outcome {name!r} must be numeric, binary or an ordered categorical, got "
        f"{format_items(values[~np.isfinite(numbers)].unique(), 3)}. Leave unknown values empty."
    )


def _compute_partial_correlations(
    scores: pd.DataFrame, users: pd.DataFrame, outcome: FloatArray
) -> pd.DataFrame:
    from scipy.special import ndtr

    groups = users["group"].to_numpy() if "group" in users else np.zeros(len(users))
    ranks = pd.DataFrame(np.column_stack([scores, outcome, users[["sessions", "events"]]])).rank()
    centered_ranks = (ranks - ranks.groupby(groups).transform("mean")).to_numpy()
    targets, volume = centered_ranks[:, :-2], centered_ranks[:, -2:]
    residuals = targets - volume @ np.linalg.lstsq(volume, targets, rcond=None)[0]

    def correlate_with_last_column(columns: FloatArray) -> FloatArray:
        columns = columns - columns.mean(axis=0)
        norms = np.linalg.norm(columns, axis=0)
        columns = columns / np.where(norms > _MIN_NORM, norms, np.inf)
        return columns[:, :-1].T @ columns[:, -1]

    correlation = correlate_with_last_column(residuals)
    # Fisher's z with Fieller's variance for ranks; each control costs a degree of freedom.
    degrees_of_freedom = max(len(users) - 4 - len(set(groups)), 1e-9)
    standard_error = np.sqrt(_FIELLER_VARIANCE_FACTOR / degrees_of_freedom)
    z = np.arctanh(np.clip(correlation, -_MAX_CORRELATION, _MAX_CORRELATION))
    return pd.DataFrame(
        {
            "pattern": scores.columns,
            "users": len(users),
            "correlation": correlation,
            "ci_low": np.tanh(z - _NORMAL_QUANTILE_95 * standard_error),
            "ci_high": np.tanh(z + _NORMAL_QUANTILE_95 * standard_error),
            "p_value": _adjust_p_values(2 * ndtr(-np.abs(z) / standard_error)),
            "raw_correlation": correlate_with_last_column(ranks.to_numpy()[:, :-2]),
        }
    )


def _adjust_p_values(p_values: FloatArray) -> FloatArray:
    """Return ``p_values`` with Holm's correction for multiple testing.

    >>> _adjust_p_values(np.array([0.04, 0.01, 0.03])).round(2).tolist()
    [0.06, 0.03, 0.06]
    """
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]
