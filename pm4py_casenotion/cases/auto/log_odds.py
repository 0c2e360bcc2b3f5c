"""Conversion between probabilities and log odds."""

from typing import Any

import numpy as np

from pm4py_casenotion.core.arrays import FloatArray


def logit(probability: FloatArray | np.floating[Any] | float, epsilon: float = 1e-3) -> Any:
    """Return the log odds of ``probability``; ``epsilon`` keeps them finite."""
    return np.log((probability + epsilon) / (1 + epsilon - probability))


def sigmoid(log_odds: FloatArray) -> FloatArray:
    """Return the probability of ``log_odds``."""
    return 0.5 + 0.5 * np.tanh(log_odds / 2)
