"""Candidate covariates of one decision, and the selection of those that matter."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.journeys.effects.attributes import Attribute

MAX_TRAINING_ROW_COUNT = 30_000
_MIN_LEVEL_COUNT, _MAX_INDICATOR_COUNT = 10, 30
_MAX_HISTORY_CELL_COUNT, _MIN_HISTORY_ACTIVITY_COUNT, _MAX_HISTORY_ACTIVITY_COUNT = 10**7, 50, 300
_MAX_ORDERED_ACTIVITY_COUNT, _MIN_ORDER_SHARE = 10, 0.05
_MIN_STRATUM_CASE_COUNT, _MIN_STRATIFICATION_SCORE = 4, 2.5
_ROUND_COUNT = 3
_MIN_ENTRY_STATISTIC = 6
"""The squared z-score at which a feature is selected. It is low, because omitting one is worse."""
_MIN_PROPOSAL_SCORE = 3.7
"""The z-score at which a threshold or product, the best of many, becomes a candidate."""
_MAX_FACTOR_COUNT, _MAX_PRODUCT_COUNT, _MAX_PRODUCT_TARGET_COUNT = 40, 4, 5
_MAX_FEATURE_COUNT, _MIN_ROWS_PER_FEATURE = 60, 15
_MIN_RESIDUAL_VARIANCE = 1e-4


@dataclass(frozen=True)
class Feature:
    """One column of a design matrix, and a description of its origin for messages."""

    name: str
    values: NDArray[Any]
    is_ordinal: bool = False
    """Whether thresholds on ``values`` are candidates too."""


def iter_history_features(
    events: Events, event_indices: IntArray, case_starts: IntArray
) -> Iterator[Feature]:
    """Yield whether, how often and in which order activities precede ``event_indices``."""
    is_first = mark_run_starts(case_starts)
    # Each visit counts the events since the case's previous visit, and the sums accumulate.
    lengths = event_indices - np.where(is_first, case_starts, np.roll(event_indices, 1))
    rows = np.repeat(np.arange(len(lengths)), lengths)
    history_indices = np.arange(len(rows)) + (event_indices - np.cumsum(lengths))[rows]
    activities = events.activity[history_indices]
    totals = np.bincount(activities)
    limit = np.clip(
        _MAX_HISTORY_CELL_COUNT // len(lengths),
        _MIN_HISTORY_ACTIVITY_COUNT,
        _MAX_HISTORY_ACTIVITY_COUNT,
    )
    codes = np.flatnonzero(totals >= _MIN_LEVEL_COUNT)
    codes = codes[np.argsort(-totals[codes], kind="stable")[:limit]]
    columns = np.full(len(totals), len(codes))
    columns[codes] = np.arange(len(codes))
    shape = len(codes) + 1, len(lengths)
    increments = np.bincount(columns[activities] * shape[1] + rows, minlength=shape[0] * shape[1])
    first_rows = np.maximum.accumulate(np.arange(len(lengths)) * is_first)
    for code, counts in zip(codes, increments.reshape(shape), strict=False):
        if not is_first.all():
            sums = np.cumsum(counts)
            counts = sums - (sums - counts)[first_rows]
        name = f"an earlier {events.activities[code]!r}"
        yield Feature(name, counts > 0)
        if counts.max() > 1:
            yield Feature(name, np.log1p(counts, dtype=np.float32), is_ordinal=True)

    last_indices = {}
    for code in codes[:_MAX_ORDERED_ACTIVITY_COUNT]:
        occurrences = np.append(-1, history_indices[activities == code])
        latest = occurrences[np.searchsorted(occurrences, event_indices) - 1]
        last_indices[events.activities[code]] = np.where(latest >= case_starts, latest, np.nan)
    for first, second in combinations(last_indices, 2):
        differences = last_indices[first] - last_indices[second]
        is_after, is_before = differences > 0, differences < 0
        if min(is_after.sum(), is_before.sum()) >= _MIN_ORDER_SHARE * len(lengths):
            order = np.subtract(is_after, is_before, dtype=np.int8)
            yield Feature(f"the order of {first!r} and {second!r}", order)


def iter_attribute_features(
    attribute: Attribute, indices: IntArray, treatments: BoolArray, cases: IntArray
) -> Iterator[Feature]:
    """Yield the encodings of ``attribute`` at ``indices``. ``treatments`` has a row per action."""
    name, values = attribute.name, attribute.values[indices]
    codes, levels = pd.factorize(values, use_na_sentinel=False)
    if len(levels) < 2:
        return
    counts = np.bincount(codes)
    if attribute.is_numeric and len(levels) > 2:
        order = np.argsort(levels)
        ranks = np.empty(len(levels))
        ranks[order] = (np.cumsum(counts[order]) - counts[order] / 2) / len(values) - 0.5
        yield Feature(name, ranks[codes], is_ordinal=True)
        yield Feature(name, ranks[codes] ** 2)
        # The tails are winsorized, and missing values, which sort last, take the maximum.
        bounded = levels[(np.abs(ranks) < 0.495) & ~np.isnan(levels)]
        if len(bounded) > 1:
            low, high = bounded.min(), bounded.max()
            yield Feature(name, (np.fmax(np.fmin(values, high), low) - low) / (high - low))
    # A number with repeated values may be a code, such as a postal code.
    frequent = np.flatnonzero(counts >= _MIN_LEVEL_COUNT)
    frequent = frequent[np.argsort(-counts[frequent], kind="stable")]
    for level in frequent[: 1 if len(levels) == 2 else _MAX_INDICATOR_COUNT]:
        yield Feature(name, codes == level)
    if len(levels) > _MAX_INDICATOR_COUNT // 3 and counts.max() >= _MIN_STRATUM_CASE_COUNT:
        for means in _iter_stratum_means(codes, treatments, cases):
            yield Feature(name, means)


def select_features(features: list[Feature], targets: FloatArray) -> tuple[FloatArray, list[str]]:
    """Return standardized features that predict any of ``targets``, and their names.

    Selecting for both the outcome and the actions (double selection) keeps a confounder that is
    strongly related to only one. Each round adds the thresholds and products that explain the
    residuals. The result has one row per feature, like ``targets``.
    """
    row_count = targets.shape[1]
    sample = slice(None, None, -(-row_count // MAX_TRAINING_ROW_COUNT))
    targets = _standardize_matrix(targets[:, sample])
    features = list(features)
    matrix = _stack_features(features, sample, targets.shape[1])
    orders: dict[int, IntArray] = {
        index: np.argsort(matrix[index])
        for index, feature in enumerate(features)
        if feature.is_ordinal
    }
    selected, residuals = _select_forward(matrix, targets)
    for _ in range(_ROUND_COUNT):
        proposals = [
            *_propose_thresholds(features, sample, orders, residuals),
            *_propose_products(features, matrix, selected, residuals),
        ]
        if not proposals:
            break
        features += proposals
        matrix = np.vstack([matrix, _stack_features(proposals, sample, targets.shape[1])])
        selected, residuals = _select_forward(matrix, targets)
    features = [features[index] for index in selected]
    design = _stack_features(features, slice(None), row_count)
    return design.astype(float), [feature.name for feature in features]


def _iter_stratum_means(
    codes: IntArray, treatments: BoolArray, cases: IntArray
) -> Iterator[FloatArray]:
    """Yield each level's share of each action whose shares differ between the levels.

    Adjusting for this share equals a fixed effect for every level (Mundlak's device). Shrunken or
    out-of-fold means would leave a part of the confounding.
    """
    case_counts = np.bincount(codes[mark_run_starts(cases)], minlength=codes.max() + 1)
    is_stratum = case_counts >= _MIN_STRATUM_CASE_COUNT
    strata = (np.cumsum(is_stratum) * is_stratum)[codes]  # The rare levels share stratum 0.
    counts, degrees = np.maximum(np.bincount(strata), 1), np.count_nonzero(is_stratum)
    for is_treated in treatments:
        share = is_treated.mean()
        deviations = np.bincount(strata, is_treated - share) / counts
        statistic = counts @ deviations**2 / (share * (1 - share))
        if statistic > degrees + _MIN_STRATIFICATION_SCORE * np.sqrt(2 * degrees) > 0:
            yield deviations[strata]


def _stack_features(features: list[Feature], sample: slice, row_count: int) -> FloatArray:
    rows = [feature.values[sample] for feature in features]
    return _standardize_matrix(np.array(rows, dtype=np.float32).reshape(len(rows), row_count))


def _standardize_matrix(matrix: FloatArray) -> FloatArray:
    """Return each row of ``matrix`` with mean 0 and variance 1; zeros if it is constant."""
    matrix = np.subtract(matrix, matrix[:, :1], dtype=np.float32)
    matrix -= matrix.mean(axis=1, keepdims=True)
    deviations = np.sqrt(np.vecdot(matrix, matrix) / matrix.shape[1])[:, None]
    matrix /= np.where(deviations > 0, deviations, 1)
    return matrix


def _select_forward(matrix: FloatArray, targets: FloatArray) -> tuple[list[int], FloatArray]:
    """Return the rows of ``matrix`` chosen by forward least squares, and the targets' residuals."""
    row_count = matrix.shape[1]
    covariances = (targets @ matrix.T).astype(float) / row_count
    variances = np.vecdot(matrix, matrix).astype(float) / row_count
    target_variances = np.ones(len(targets))
    selected: list[int] = []
    residuals, basis = targets.copy(), np.empty((0, row_count), dtype=np.float32)
    while len(selected) < min(len(matrix), _MAX_FEATURE_COUNT, row_count // _MIN_ROWS_PER_FEATURE):
        reductions = covariances**2 / np.where(
            variances > _MIN_RESIDUAL_VARIANCE, variances, np.inf
        )
        is_unexplained = target_variances > _MIN_RESIDUAL_VARIANCE
        reductions /= np.where(is_unexplained, target_variances, np.inf)[:, None]
        statistics = reductions.max(axis=0) * row_count
        if statistics.max() < _MIN_ENTRY_STATISTIC:
            break
        selected.append(int(statistics.argmax()))
        direction = matrix[selected[-1]] - (basis @ matrix[selected[-1]] / row_count) @ basis
        direction /= np.sqrt(direction @ direction / row_count)
        basis = np.vstack([basis, direction])
        loadings, target_loadings = matrix @ direction / row_count, targets @ direction / row_count
        residuals -= np.outer(target_loadings, direction)
        covariances -= np.outer(target_loadings, loadings)
        variances -= loadings**2
        target_variances -= target_loadings**2
    return selected, residuals * (target_variances > _MIN_RESIDUAL_VARIANCE)[:, None]


def _propose_thresholds(
    features: list[Feature], sample: slice, orders: dict[int, IntArray], residuals: FloatArray
) -> Iterator[Feature]:
    """Yield the best split of each ordinal feature for each row of ``residuals``, if it is good."""
    row_count = residuals.shape[1]
    deviations = np.maximum(residuals.std(axis=1, keepdims=True), _MIN_RESIDUAL_VARIANCE)
    for index, order in orders.items():
        feature = features[index]
        values = feature.values[sample][order]
        sizes = np.flatnonzero(values[1:] > values[:-1]) + 1
        sizes = sizes[(sizes >= _MIN_LEVEL_COUNT) & (sizes <= row_count - _MIN_LEVEL_COUNT)]
        if not len(sizes):
            continue
        sums = np.cumsum(residuals.take(order, axis=1), axis=1)[:, sizes - 1]
        scores = np.abs(sums) / deviations / np.sqrt(sizes * (1 - sizes / row_count))
        # The fitted linear term absorbs about three quarters of a step's variance.
        is_proposed = 2 * scores.max(axis=1) > _MIN_PROPOSAL_SCORE + 2
        for size in set(sizes[scores.argmax(axis=1)[is_proposed]].tolist()):
            yield Feature(feature.name, feature.values >= values[size])


def _propose_products(
    features: list[Feature], matrix: FloatArray, selected: list[int], residuals: FloatArray
) -> Iterator[Feature]:
    """Yield the products of two features that correlate most with each row of ``residuals``."""
    # Balanced features have the lowest kurtosis, and only they can interact without a main effect.
    squares = matrix**2
    kurtoses = np.vecdot(squares, squares)
    kurtoses[kurtoses == 0] = np.inf
    kurtoses[selected] = 0
    indices = np.argsort(kurtoses, kind="stable")[:_MAX_FACTOR_COUNT]
    factors, squares = matrix[indices], squares[indices]
    pairs: set[tuple[int, int]] = set()
    for residual in residuals[:_MAX_PRODUCT_TARGET_COUNT]:
        weighted = factors * residual
        variances = np.maximum(weighted**2 @ squares.T, 1)
        scores = np.triu(np.abs(weighted @ factors.T) / np.sqrt(variances), 1).ravel()
        best = np.argsort(-scores)[:_MAX_PRODUCT_COUNT]
        rows, columns = np.divmod(best[scores[best] > _MIN_PROPOSAL_SCORE], len(indices))
        pairs.update(zip(indices[rows].tolist(), indices[columns].tolist(), strict=True))
    for first, second in sorted(pairs):
        first_values, second_values = (
            features[index].values - features[index].values.mean() for index in (first, second)
        )
        names = dict.fromkeys([features[first].name, features[second].name])
        yield Feature(" with ".join(names), first_values * second_values)
