"""Evaluation of a stored scorecard."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.auto.log_odds import sigmoid
from pm4py_casenotion.cases.auto.scorecard.keys import StepKeys
from pm4py_casenotion.core.arrays import FloatArray, IntArray

_MAX_DENSE_KEY = 1 << 18


class Scorer:
    """A scorecard with an index for each table."""

    def __init__(self, scorecard: Mapping[str, Any]) -> None:
        self._intercept = scorecard["intercept"]
        self._lookups = {name: make_lookup(**table) for name, table in scorecard["tables"].items()}

    def predict_probability(self, step_keys: StepKeys) -> FloatArray:
        """Return the probability that each event starts a case."""
        log_odds = np.full(len(step_keys.streams.first), self._intercept, dtype=np.float32)
        for table, look_up in self._lookups.items():
            log_odds += look_up(step_keys.compute_keys(table))
        return sigmoid(log_odds)


def make_lookup(keys: IntArray, points: FloatArray) -> Callable[[IntArray], FloatArray]:
    """Return a function from keys to ``points``, whose last entry is that of any other key.

    >>> make_lookup(np.array([2**40, -5]), np.array([1, 2, 0]))(np.array([-5, 7])).tolist()
    [2.0, 0.0]
    """
    points = points.astype(np.float32)
    if keys.min(initial=0) >= 0 and keys.max(initial=0) < _MAX_DENSE_KEY:
        dense = np.full(keys.max(initial=0) + 3, points[-1])
        dense[keys + 1] = points[:-1]
        return lambda queries: dense.take(queries + 1, mode="clip")
    index = pd.Index(keys)
    return lambda queries: points.take(index.get_indexer(queries))
