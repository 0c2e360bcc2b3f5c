"""Assign events to calendar periods, and test a failure rate for a trend."""

import numpy as np
import pandas as pd

from pm4py_casenotion.checks.log import Labels
from pm4py_casenotion.core.label_encoding import TEXT_DTYPE

RISING, FALLING, NO_TREND = "rising", "falling", "no clear trend"
_MIN_DAYS_FOR_MONTHS = 120
_MIN_DAYS_FOR_WEEKS = 28
_SPAN_QUANTILES = (0.01, 0.99)  # stray dates must not select the period length
_SPAN_SAMPLE_SIZE = 100_000
_EPOCH_WEEKDAY = 3  # 1970-01-01 was a Thursday
_MIN_PERIOD_COUNT = 4
_MIN_CASES_PER_PERIOD = 10
_SIGNIFICANCE_LEVEL = 0.05


def assign_periods(local_times: pd.DatetimeIndex) -> Labels:
    """Return the month of each time or, in a short log, its week (as the Monday) or its day."""
    days = local_times.to_numpy().astype("datetime64[D]").astype(np.int32)
    span = np.ptp(np.quantile(days[:: len(days) // _SPAN_SAMPLE_SIZE + 1], _SPAN_QUANTILES))
    day_codes, distinct_days = pd.factorize(days)
    if span >= _MIN_DAYS_FOR_MONTHS:
        starts = distinct_days.astype("datetime64[D]").astype("datetime64[M]")
    else:
        weekdays = (distinct_days + _EPOCH_WEEKDAY) % 7
        starts = (distinct_days - weekdays * (span >= _MIN_DAYS_FOR_WEEKS)).astype("datetime64[D]")
    periods, codes = np.unique(starts, return_inverse=True)
    names = pd.Index(periods.astype(str), dtype=TEXT_DTYPE)
    return Labels(codes.astype(np.int32)[day_codes], names)


def classify_trend(periods: pd.Series, failing: pd.Series, checked: pd.Series) -> str:
    """Return the direction of ``failing / checked`` over ``periods``, or "" without enough data.

    This is the Cochran-Armitage test, scaled by the dispersion around the fitted line, because
    failures come in batches.
    """
    is_usable = (checked >= _MIN_CASES_PER_PERIOD).to_numpy()
    weights = checked.to_numpy(float)[is_usable]
    rates = failing.to_numpy(float)[is_usable] / weights
    if len(rates) < _MIN_PERIOD_COUNT or not rates.any():
        return ""
    from scipy.special import stdtr

    mean_rate = np.average(rates, weights=weights)
    days = periods.to_numpy(str)[is_usable].astype("datetime64[D]").astype(float)
    days -= np.average(days, weights=weights)
    slope = (weights * days) @ rates / (weights @ days**2)
    residual_variance = weights @ (rates - mean_rate - slope * days) ** 2 / (len(rates) - 2)
    if not (variance := max(residual_variance, mean_rate * (1 - mean_rate))):
        return NO_TREND
    statistic = slope * np.sqrt(weights @ days**2 / variance)
    if 2 * stdtr(len(rates) - 2, -abs(statistic)) > _SIGNIFICANCE_LEVEL:
        return NO_TREND
    return RISING if slope > 0 else FALLING
