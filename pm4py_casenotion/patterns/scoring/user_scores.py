"""User scores, overall or by period, and their classification."""

from itertools import compress
from typing import Literal

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.core.label_encoding import TEXT_DTYPE, decode_labels
from pm4py_casenotion.patterns.factor_analysis.normalization import RawCounts, Residuals
from pm4py_casenotion.patterns.preprocessing.sessions import Sessions

type Period = Literal["day", "week", "month"]

CLASSES = ("low", "medium", "high")
NO_PATTERN = "none"
_PERIOD_FREQUENCIES = {"day": "D", "week": "W", "month": "M"}


def score_users(
    sessions: Sessions,
    measure: RawCounts | Residuals | None,
    weights: pd.DataFrame,
    by: Period | None = None,
) -> pd.DataFrame:
    """Return scores per user, or per user and period ``by`` in which a session starts."""

    def compute_scores(output_rows: IntArray) -> FloatArray:
        if measure is None or not len(output_rows):
            return np.zeros((output_rows.max(initial=-1) + 1, weights.shape[1]))
        return measure.compute_scores(sessions, output_rows, weights.to_numpy())

    if by is None:
        return sessions.build_user_table(compute_scores(sessions.session_users), weights.columns)
    users = sessions.users[sessions.stream[sessions.starts]]
    user_periods = pd.MultiIndex.from_arrays([users, get_period_starts(sessions, by)])
    output_rows, row_index = user_periods.factorize(sort=True)
    return pd.DataFrame(
        compute_scores(output_rows), row_index.set_names([users.name, by]), weights.columns
    )


def get_period_starts(sessions: Sessions, by: Period) -> pd.DatetimeIndex:
    """Return the first day of the period in which each session starts, in local time."""
    local_times = sessions.local_time[sessions.starts]
    day_codes, days = pd.factorize(local_times.normalize())
    return days.to_period(_PERIOD_FREQUENCIES[by]).start_time[day_codes]


def classify_scores(scores: pd.DataFrame, limits: pd.Series) -> pd.DataFrame:
    """Classify ``scores`` as low, medium or high by ``limits``. NaN has no class."""
    values = scores.to_numpy(float, na_value=np.nan)
    limit_values = limits.to_numpy(float)
    class_codes = np.where(
        np.isnan(values), -1, (values >= -limit_values).astype(int) + (values > limit_values)
    )
    columns = {
        name: decode_labels(CLASSES, class_codes[:, index])
        for index, name in enumerate(scores.columns)
    }
    return pd.DataFrame(columns, scores.index, scores.columns)


def assign_groups(scores: pd.DataFrame, limits: pd.Series) -> pd.DataFrame:
    """Return each user's strongest high pattern and the combination of all high patterns."""
    is_high = (scores > limits).to_numpy(bool)
    names = np.array([*scores.columns, NO_PATTERN], dtype=object)
    high_scores = np.where(is_high, scores.to_numpy(float), -np.inf)
    strongest = np.column_stack([high_scores, np.zeros(len(scores))]).argmax(axis=1)
    group_names = [" + ".join(compress(names, row)) or NO_PATTERN for row in is_high.tolist()]
    return pd.DataFrame(
        {"pattern": names[strongest], "group": group_names}, scores.index, dtype=TEXT_DTYPE
    )
