"""One way to cut the steps of a sample."""

from dataclasses import dataclass

import numpy as np

from pm4py_casenotion.cases.auto.log_odds import sigmoid
from pm4py_casenotion.core.arrays import BoolArray, FloatArray


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Cuts at the steps whose ``log_odds`` of being a boundary exceed ``threshold``."""

    log_odds: FloatArray
    threshold: float
    kind: str
    """The evidence behind it: a proposal kind, ``"hints"`` or ``"labels"``."""
    probability: float = 1.0
    """The probability that it is the best of the candidates."""

    @property
    def cuts(self) -> BoolArray:
        return self.log_odds > self.threshold

    @property
    def expected_f1(self) -> float:
        """The F1 that ``log_odds`` imply; 1 if no boundary is expected or cut."""
        probability, cuts = sigmoid(self.log_odds), self.cuts
        return float((2 * probability[cuts].sum() + 0.1) / (cuts.sum() + probability.sum() + 0.1))


def find_f1_threshold(log_odds: FloatArray) -> float:
    """Return the threshold that maximizes the expected F1, halfway between two steps."""
    descending = np.sort(log_odds)[::-1]
    probability = sigmoid(descending)
    index = int(
        np.argmax(np.cumsum(probability) / (np.arange(1, len(probability) + 1) + probability.sum()))
    )
    lower = descending[descending < descending[index]]
    return float(descending[index] + lower[0]) / 2 if len(lower) else float(descending[index]) - 1


def separate_log_odds(
    log_odds: FloatArray, cuts: BoolArray, threshold: float, margin: float
) -> FloatArray:
    """Return ``log_odds`` moved just enough to lie ``margin`` on the side that ``cuts`` gives."""
    return np.where(
        cuts, np.maximum(log_odds, threshold + margin), np.minimum(log_odds, threshold - margin)
    )
