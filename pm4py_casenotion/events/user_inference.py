"""Find the user column from its values when no column name denotes one.

A user's values cluster in time and say little about the activity. When a user returns after
another's event, the user's own last activity predicts the next one and the other's does not.
For an attribute of one person's work, such as the application, the opposite holds.
"""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.core.column_names import ATTRIBUTE_WORDS
from pm4py_casenotion.core.columns import select_evidence_columns, split_column_name
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.label_encoding import encode_labels
from pm4py_casenotion.core.sorting import argsort_events
from pm4py_casenotion.events.placeholders import validate_ids

_BLOCK_COUNT, _BLOCK_SIZE = 10, 3_000
_MIN_EVENT_COUNT = 100
_MIN_EVENTS_PER_USER = 1.1
_MIN_COVERAGE, _FULL_COVERAGE = 0.5, 0.95
_PRIOR_WEIGHT = 5
_ID_PATTERN = r"\S*[\d@]\S*"
_NON_ID_PATTERN = r"-?\d+[.,]\d{1,4}|\d{4}-\d\d-\d\d.*|\d\d?:\d\d.*|(?i:true|false)"
# Gains and burstiness are in nats.
_MIN_GAIN = 0.1
_GAIN_TOLERANCE = 0.05
_MIN_BURSTINESS, _CLEAR_BURSTINESS, _HIGH_BURSTINESS = 0.15, 0.5, 1.0
_MIN_ATTRIBUTE_ASSOCIATION, _MAX_USER_ASSOCIATION = 0.2, 0.45


class UnknownUserError(CaseNotionError):
    """Some columns may identify users, and their values do not decide."""


@dataclass(frozen=True, eq=False)
class _Evidence:
    """The statistics of one candidate column, over a sample in time order."""

    name: str
    codes: IntArray
    is_id_like: bool
    is_complete: bool
    burstiness: float
    """How much closer equal values lie than in a random order."""
    association: float
    """The share of the activity's entropy that the value explains."""
    own_gain: float
    """How well the last activity with the same value predicts the activity on a return."""
    neighbor_gain: float
    """How well the activity of the preceding event, with another value, predicts it."""
    split_gain: float
    """How much better all activities are predicted after splitting the log by the column."""

    @property
    def is_independent(self) -> bool:
        """Whether the values mark concurrent streams that do the same kind of work."""
        is_general = self.association < _MIN_ATTRIBUTE_ASSOCIATION
        return is_general and self.neighbor_gain < 0 and self.own_gain >= _MIN_GAIN

    @property
    def is_likely(self) -> bool:
        is_bursty = self.burstiness >= _CLEAR_BURSTINESS
        is_general = self.association < _MIN_ATTRIBUTE_ASSOCIATION
        # Specialists have their own activities, but their streams are still independent.
        if self.association > _MAX_USER_ASSOCIATION and self.neighbor_gain > 0:
            return False
        if self.neighbor_gain < _MIN_GAIN <= self.own_gain - max(self.neighbor_gain, 0):
            return is_bursty or is_general
        helps_prediction = self.burstiness >= _MIN_BURSTINESS and self.split_gain >= _MIN_GAIN
        return (
            self.is_id_like
            and self.is_complete
            and (is_bursty or (is_general and helps_prediction))
        )

    @property
    def is_plausible(self) -> bool:
        is_attribute = (
            self.neighbor_gain >= _MIN_GAIN
            and self.association >= _MIN_ATTRIBUTE_ASSOCIATION
            and self.burstiness < _HIGH_BURSTINESS
            and not self.is_id_like
        )
        has_structure = self.burstiness >= _MIN_BURSTINESS or self.split_gain > -_GAIN_TOLERANCE
        return self.is_complete and has_structure and not is_attribute


def find_user_candidates(columns: list[object], used_columns: Container[object]) -> list[str]:
    """Return the ``columns`` that may be evidence and are not in ``used_columns``."""
    return [name for name in select_evidence_columns(columns) if name not in used_columns]


def infer_user_column(
    source: pd.DataFrame, candidates: list[str], activity: IntArray, time: IntArray
) -> str | None:
    """Return the one of ``candidates`` that identifies users, or None if none plausibly does."""
    if not candidates:
        return None
    rows = np.argsort(time, kind="stable")
    if len(rows) > _BLOCK_COUNT * _BLOCK_SIZE:
        offsets = np.linspace(0, len(rows) - _BLOCK_SIZE, _BLOCK_COUNT, dtype=int)
        rows = rows[(offsets[:, None] + np.arange(_BLOCK_SIZE)).ravel()]
    measured = (_measure_column(source[name].take(rows), activity[rows]) for name in candidates)
    ranked = sorted(filter(None, measured), key=lambda column: -column.split_gain)
    is_long = len(rows) >= _MIN_EVENT_COUNT
    attributes = [
        column for column in ranked if ATTRIBUTE_WORDS.intersection(split_column_name(column.name))
    ]
    ranked = [column for column in ranked if column not in attributes]
    plausible = [column for column in ranked if column.is_plausible or not is_long]
    if likely := [column for column in ranked if is_long and column.is_likely]:
        min_gain = likely[0].split_gain - _GAIN_TOLERANCE
        rivals = [column for column in likely if column.split_gain >= min_gain]
        # A user determines attributes such as the team. The coarser column would mix users.
        finest = max(rivals, key=lambda column: column.codes.max())
        rivals += [column for column in plausible if column.burstiness > finest.burstiness]
        if all(_determines_codes(finest.codes, column.codes) for column in rivals):
            return finest.name
    # A property of users, such as the operating system, shows that there are several.
    plausible += [column for column in attributes if is_long and column.is_independent]
    if names := list(dict.fromkeys(column.name for column in likely + plausible)):
        raise UnknownUserError(
            f"No column is named like a user, and the values of {format_items(names, 6)} may "
            "belong to several. Select the user column with user_key. If the log is one user's, "
            "pass single_user=True."
        )
    return None


def find_concurrent_sources(source: pd.DataFrame, time: IntArray) -> str | None:
    """Return the column of file or sheet names if they overlap in time, as one per person does."""
    for name in ("source_file", "source_sheet"):
        if name in source:
            codes, labels = encode_labels(source[name])
            if np.count_nonzero(np.diff(codes[np.lexsort([codes, time])])) >= len(labels):
                return name
    return None


def _measure_column(values: pd.Series, activity: IntArray) -> _Evidence | None:
    """Return the evidence of ``values``, or None if they cannot be user ids."""
    if values.dtype.kind in "bmM" or pd.api.types.infer_dtype(values) in ("mixed", "unknown-array"):
        return None
    all_codes, labels = encode_labels(values)
    is_present = all_codes >= 0
    codes, activity = all_codes[is_present], activity[is_present]
    if (
        is_present.mean() < _MIN_COVERAGE
        or not 1 < len(labels) <= len(codes) / _MIN_EVENTS_PER_USER
        or (values.dtype.kind == "f" and (values.dropna() % 1).any())
        or labels.str.fullmatch(_NON_ID_PATTERN).all()
    ):
        return None
    validate_ids(labels, values)
    indices, previous = np.arange(len(codes)), _find_previous_occurrences(codes)
    shuffled = _find_previous_occurrences(np.random.default_rng(0).permutation(codes))
    log_distances = [np.log((indices - last)[last >= 0]).mean() for last in (shuffled, previous)]
    own, neighbor = np.where(previous >= 0, activity[previous], -1), np.roll(activity, 1)
    prior = np.bincount(activity)[activity] / len(activity)
    given_value = _predict_activities(activity, codes, prior)
    association = np.log(given_value / prior).mean() / max(-np.log(prior).mean(), _MIN_GAIN)
    # A category of activities. Mostly unique activities, such as queries, determine any column.
    is_category = _determines_codes(activity, codes) and 2 * len(np.unique(activity)) <= len(
        activity
    )
    if is_category and (association >= _MIN_ATTRIBUTE_ASSOCIATION or len(codes) < _MIN_EVENT_COUNT):
        return None
    is_return = (previous >= 0) & (previous < indices - 1)

    def measure_return_gain(last_activity: IntArray) -> float:
        predicted = _predict_activities(activity, _encode_pairs(codes, last_activity), given_value)
        # The added weight keeps a few returns from counting as evidence.
        return float(np.log(predicted / given_value)[is_return].sum() / (is_return.sum() + 20))

    split, merged = (_predict_activities(activity, last + 1, prior) for last in (own, neighbor))
    return _Evidence(
        str(values.name),
        all_codes,
        is_id_like=bool(labels.str.fullmatch(_ID_PATTERN).mean() >= _FULL_COVERAGE),
        is_complete=bool(is_present.mean() >= _FULL_COVERAGE),
        burstiness=log_distances[0] - log_distances[1],
        association=float(association),
        own_gain=measure_return_gain(own),
        neighbor_gain=measure_return_gain(neighbor),
        split_gain=float(np.log(split / merged).mean()),
    )


def _encode_pairs(first: IntArray, second: IntArray) -> IntArray:
    return pd.factorize((first.astype(np.int64) << 32) + second)[0]


def _determines_codes(codes: IntArray, other_codes: IntArray) -> bool:
    return bool(_encode_pairs(codes, other_codes).max() + 1 == len(np.unique(codes)))


def _find_previous_occurrences(codes: IntArray) -> IntArray:
    order, previous = argsort_events(codes), np.full(len(codes), -1)
    previous[order[1:]] = np.where(codes[order[1:]] == codes[order[:-1]], order[:-1], -1)
    return previous


def _predict_activities(activity: IntArray, context: IntArray, prior: FloatArray) -> FloatArray:
    """Return the leave-one-out probability of each activity in its context, shrunk to ``prior``."""
    pairs = _encode_pairs(context, activity)
    pair_counts, context_counts = np.bincount(pairs)[pairs] - 1, np.bincount(context)[context] - 1
    return (pair_counts + _PRIOR_WEIGHT * prior) / (context_counts + _PRIOR_WEIGHT)
