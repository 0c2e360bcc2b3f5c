"""Sampling error of an object's shares and means, as a function of its event count."""

import numpy as np

from pm4py_casenotion.core.arrays import FloatArray

HALF_WEIGHT_EVENT_COUNT = 60
"""The event count at which an object's reliability weight is 0.5."""
MAX_EVENT_WEIGHT = 100
"""The cap on an object's event count when it weights a cluster's expected shares."""
MIN_OVERDISPERSION = 0.004
# Variances are estimated from this quantile of the deviations, which outliers cannot inflate.
_DEVIATION_QUANTILE = 0.8
_HALF_NORMAL_QUANTILE = 1.2816
_TRIM_QUANTILE = 0.85
_COMMON_SHARE = 0.02
"""A rarer activity contributes a proportional fraction of a degree of freedom."""


def compute_reliability(event_counts: FloatArray) -> FloatArray:
    """Return a weight between 0 and 1 that increases with ``event_counts``."""
    return event_counts / (event_counts + HALF_WEIGHT_EVENT_COUNT)


def estimate_variance_components(
    residuals: FloatArray, event_counts: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the between-object and within-object variance of each column of ``residuals``.

    The variance of a residual is modeled as ``between + within / event_count``.
    """
    squares = (residuals / _HALF_NORMAL_QUANTILE) ** 2
    is_large = event_counts >= np.median(event_counts)
    between = _compute_robust_quantile(squares[is_large])
    if is_large.all():
        return between, np.zeros_like(between)
    excess = (squares[~is_large] - between) * event_counts[~is_large, None]
    return between, _compute_robust_quantile(excess)


def compute_deviance(shares: FloatArray, expected: FloatArray, trials: FloatArray) -> FloatArray:
    """Return the binomial deviance of ``shares`` from ``expected``, given each row's ``trials``."""
    expected = np.clip(expected, 1e-9, 1 - 1e-9)
    shares = np.clip(shares, 0, 1)
    divergence = _compute_entropy_terms(shares, expected) + _compute_entropy_terms(
        1 - shares, 1 - expected
    )
    return np.maximum(2 * trials[:, None] * divergence, 0)


def estimate_overdispersion(deviances: FloatArray, trials: FloatArray) -> FloatArray:
    """Return each column's r such that ``deviances / (1 + r * trials)`` is a squared z-score.

    It measures the variation between objects that exceeds binomial sampling error.
    """
    return _compute_robust_quantile((deviances / _HALF_NORMAL_QUANTILE**2 - 1) / trials[:, None])


def score_activity_mix(
    shares: FloatArray, trials: FloatArray, member_shares: FloatArray, member_trials: FloatArray
) -> FloatArray:
    """Return a z-score for each row of ``shares`` as a whole, relative to ``member_shares``.

    This detects an object with two roles, whose shares all deviate, but none of them by much.
    """
    weights = np.minimum(member_trials, MAX_EVENT_WEIGHT)
    for _ in range(2):  # the second pass excludes the most deviant members
        expected = (weights @ member_shares + 0.5) / (weights.sum() + 0.5 * member_shares.shape[1])
        degrees_of_freedom = max(float(np.minimum(expected / _COMMON_SHARE, 1).sum()) - 1, 1)
        variance = 2 / (9 * degrees_of_freedom)
        ratios = _compute_g_statistic(member_shares, member_trials, expected) / degrees_of_freedom
        excess = (ratios / (1 - variance) ** 3 - 1) / member_trials
        overdispersion = max(float(np.median(excess)), MIN_OVERDISPERSION)
        ratios /= 1 + overdispersion * member_trials
        weights = weights * (ratios <= np.quantile(ratios, _TRIM_QUANTILE, method="higher"))
    ratios = _compute_g_statistic(shares, trials, expected) / degrees_of_freedom
    ratios /= 1 + overdispersion * trials
    return (np.cbrt(ratios) - (1 - variance)) / np.sqrt(variance)  # Wilson-Hilferty transform


def _compute_g_statistic(
    shares: FloatArray, trials: FloatArray, expected: FloatArray
) -> FloatArray:
    return 2 * trials * np.maximum(_compute_entropy_terms(shares, expected).sum(axis=1), 0)


def _compute_entropy_terms(shares: FloatArray, expected: FloatArray) -> FloatArray:
    """Return ``shares * log(shares / expected)``, which is 0 where a share is 0."""
    return shares * np.log(np.maximum(shares, 1e-300) / expected)


def _compute_robust_quantile(values: FloatArray) -> FloatArray:
    """Return each column's quantile, at least 0, without interpolating toward the maximum."""
    sorted_values = np.sort(values, axis=0)  # NaN sorts last
    max_ranks = np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    ranks = (_DEVIATION_QUANTILE * max_ranks).astype(np.int64)
    return np.fmax(np.take_along_axis(sorted_values, ranks[None], axis=0)[0], 0)
