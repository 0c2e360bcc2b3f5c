"""Confidence intervals of proportions."""

import numpy as np
from numpy.typing import ArrayLike

from pm4py_casenotion.core.arrays import FloatArray

Z_95 = 1.959964


def compute_wilson_interval(counts: ArrayLike, totals: ArrayLike) -> tuple[FloatArray, FloatArray]:
    """Return the 95% Wilson score interval of ``counts / totals``; NaN where a total is 0.

    >>> np.round(compute_wilson_interval(8, 10), 2).tolist()
    [0.49, 0.94]
    """
    successes, trials = np.asarray(counts, float), np.where(totals, totals, np.nan)
    center = successes + Z_95**2 / 2
    margin = Z_95 * np.sqrt(successes * (1 - successes / trials) + Z_95**2 / 4)
    low, high = np.clip(np.array([center - margin, center + margin]) / (trials + Z_95**2), 0, 1)
    return low, high
