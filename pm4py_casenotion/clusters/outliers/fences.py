"""Tukey's fences and medians, ignoring missing values."""

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray, FloatArray

FENCE_FACTOR, FAR_OUT_FACTOR = 1.5, 3.0
"""The inner and outer fences, in interquartile ranges."""
MIN_MEMBER_COUNT = 5
"""The size of the smallest cluster whose quartiles are used."""


def mark_outside_fences(
    values: FloatArray, reference: FloatArray, factor: float = FENCE_FACTOR
) -> BoolArray:
    """Return the mask of ``values`` over ``factor`` IQRs outside the quartiles of ``reference``."""
    lower, upper = pd.DataFrame(reference).quantile([0.25, 0.75]).to_numpy()
    margin = factor * (upper - lower) + 1e-12 * np.abs(upper)
    return (values < lower - margin) | (values > upper + margin)


def compute_medians(values: FloatArray) -> FloatArray:
    """Return the median of each column of ``values``; NaN, without a warning, if it is empty."""
    return pd.DataFrame(values).median().to_numpy()
