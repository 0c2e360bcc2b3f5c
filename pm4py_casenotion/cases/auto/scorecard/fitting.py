"""Distillation of step probabilities into a scorecard, by ridge logistic regression.

The networks need a whole log to judge a step. A scorecard needs only the events nearby, so it
applies to new logs, to one user, and to millions of events at the cost of a few lookups.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.auto.log_odds import logit, sigmoid
from pm4py_casenotion.cases.auto.scorecard.keys import StepKeys
from pm4py_casenotion.core.arrays import FloatArray, IntArray

_RIDGE = 0.4
_MAX_UPDATE = 1.5
_PRUNING_SWEEP = 2
_MIN_TABLE_EFFECT = 0.04


@dataclass(frozen=True, eq=False)
class _EncodedKeys:
    """The keys that occur repeatedly, and each step's index among them."""

    keys: IntArray
    indices: IntArray


class ScorecardFitter:
    """Fits scorecards to the steps of one sample, and encodes each table's keys only once."""

    def __init__(self, step_keys: StepKeys) -> None:
        self._step_keys = step_keys
        self._encoded: dict[str, _EncodedKeys] = {}

    def fit_scorecard(
        self, tables: Sequence[str], target: FloatArray, sweep_count: int
    ) -> tuple[dict[str, Any], FloatArray]:
        """Return a scorecard that reproduces the probabilities ``target``, and its log odds."""
        target = target.astype(np.float32)
        encoded = {table: self._encode_keys(table) for table in tables}
        points: dict[str, FloatArray] = {
            table: np.zeros(len(encoded[table].keys) + 1) for table in tables
        }
        intercept = float(logit(target.mean()))
        log_odds = np.full(len(target), intercept, dtype=np.float32)
        for sweep in range(sweep_count):
            if sweep == _PRUNING_SWEEP:
                log_odds -= self._prune_tables(points, log_odds)
            for table, values in points.items():
                indices, fitted = encoded[table].indices, sigmoid(log_odds)
                gradient = np.bincount(indices, target - fitted, len(values)) - _RIDGE * values
                curvature = np.bincount(indices, fitted * (1 - fitted), len(values)) + _RIDGE
                update = (gradient / curvature).clip(-_MAX_UPDATE, _MAX_UPDATE)
                values += update
                log_odds += update.astype(np.float32).take(indices)
        stored = {table: {"keys": encoded[table].keys, "points": points[table]} for table in points}
        return {"intercept": intercept, "tables": stored}, log_odds

    def _prune_tables(self, points: dict[str, FloatArray], log_odds: FloatArray) -> FloatArray:
        """Delete the ``points`` that hardly affect the uncertain steps, and return their sum."""
        relevance = sigmoid(log_odds) * sigmoid(-log_odds)
        removed = np.zeros_like(log_odds)
        for table in list(points)[1:]:
            values = points[table].astype(np.float32).take(self._encoded[table].indices)
            if relevance @ abs(values) < _MIN_TABLE_EFFECT * relevance.sum():
                removed += values
                del points[table]
        return removed

    def _encode_keys(self, table: str) -> _EncodedKeys:
        """Encode the keys of ``table``. Keys seen once share the last index with unseen keys."""
        if table not in self._encoded:
            step_indices = self._step_keys.streams.step_indices
            codes, keys = pd.factorize(self._step_keys.compute_keys(table)[step_indices])
            is_repeated = np.bincount(codes) > 1
            indices = np.where(is_repeated, np.cumsum(is_repeated) - 1, is_repeated.sum())
            self._encoded[table] = _EncodedKeys(keys[is_repeated], indices[codes])
        return self._encoded[table]
