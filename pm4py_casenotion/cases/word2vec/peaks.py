"""The three inequalities that define a boundary peak (Pegoraro et al., section 3.3)."""

import numpy as np

from pm4py_casenotion.core.arrays import BoolArray, FloatArray

# Prevents rounding errors of the cumulative sum from creating peaks in a constant run.
_RELATIVE_TOLERANCE = 1e-9


def find_peaks(
    likelihood: FloatArray,
    stream_starts: BoolArray,
    b1: float,
    b2: float,
    b3: float,
    k: int,
    fill_value: float,
) -> BoolArray:
    """Return a mask of the steps at which ``likelihood`` peaks within its stream.

    A peak exceeds ``b1`` times the previous step, ``b2`` times the next step, and ``b3`` times the
    mean of the previous ``k`` steps.

    :param stream_starts: true at the first event of each stream, which is not a step.
    :param fill_value: replaces missing terms of the mean where fewer than ``k`` steps precede.

    >>> likelihood = np.array([0, 0.1, 0.6, 0.2, 0.25, 0.1])
    >>> find_peaks(likelihood, np.arange(6) == 0, 1, 1, 1, k=3, fill_value=0.1).tolist()
    [False, False, True, False, False, False]
    """
    values = np.where(stream_starts, 0, likelihood)
    is_peak = (values > b1 * np.roll(values, 1)) & (values > b2 * np.roll(values, -1))
    candidates, start_indices = np.flatnonzero(is_peak), np.flatnonzero(stream_starts)
    first_steps = start_indices[start_indices.searchsorted(candidates) - 1] + 1
    window_starts = np.maximum(candidates - k, first_steps)
    cumulative = np.cumsum(values)
    window_sums = cumulative[candidates - 1] - cumulative[window_starts - 1]
    means = (window_sums + (k - (candidates - window_starts)) * fill_value) / k
    is_peak[candidates] = values[candidates] > b3 * means * (1 + _RELATIVE_TOLERANCE)
    return is_peak
