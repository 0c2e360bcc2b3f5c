"""The features and prior standard deviations of the model that is fitted to a log's labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pm4py_casenotion.cases.auto.labels.posterior import StepPrior
from pm4py_casenotion.cases.auto.steps import Partition, Steps
from pm4py_casenotion.core.arrays import FloatArray


@dataclass(frozen=True)
class PriorDeviations:
    """The prior standard deviation of each kind of coefficient, in log odds."""

    intercept: float = 2.5
    unsupervised_score: float = 0.8
    gap_rank: float = 0.8
    log_gap: float = 0.56
    gap_threshold: float = 0.35
    adjacent_gap: float = 0.4
    repeat: float = 1.2
    recent_repeat: float = 0.72
    activity: float = 1.1
    activity_gap_slope: float = 0.5
    activity_pair: float = 0.85
    distant_activity: float = 0.4
    ngram: float = 0.6
    stream: float = 0.3
    proposal: float = 4.0
    static_feature: float = 0.35
    hint: float = 2.5


DEVIATIONS = PriorDeviations()
_GAP_THRESHOLDS = np.arange(-1.5, 2.6, 0.66)
_RECENT_DISTANCE = 6


def build_step_prior(
    steps: Steps, log_odds: FloatArray, scaled_features: Sequence[np.ndarray] = ()
) -> StepPrior:
    """Return the prior around ``log_odds``.

    :param scaled_features: further features, each multiplied by its prior standard deviation.
    """
    # Centering on the steps near the decision keeps the slopes independent of the intercept.
    relevance = 1 / (1 + np.cosh(log_odds * 0.7))

    def standardize_values(values: np.ndarray) -> FloatArray:
        centered = values - np.average(values, weights=relevance)
        return (centered / np.sqrt(np.average(centered**2, weights=relevance) + 1e-3)).clip(-4, 4)

    gap_score = standardize_values(3 * steps.gap_rank - np.log(1.001 - steps.gap_rank))
    adjacent_gaps = [steps.shift_values(steps.gap_rank, offset, 0.5) for offset in (-1, 1)]
    distance = steps.streams.repeat_distance[steps.streams.step_indices]
    dense = [
        np.full(steps.size, DEVIATIONS.intercept),
        DEVIATIONS.unsupervised_score * standardize_values(log_odds),
        DEVIATIONS.gap_rank * gap_score,
        DEVIATIONS.log_gap * standardize_values(steps.log_gap),
        *(
            DEVIATIONS.gap_threshold * np.tanh(1.5 * (gap_score - center))
            for center in _GAP_THRESHOLDS
        ),
        *(DEVIATIONS.adjacent_gap * standardize_values(rank) for rank in adjacent_gaps),
        DEVIATIONS.repeat * (distance == 1),
        DEVIATIONS.recent_repeat * (distance <= _RECENT_DISTANCE),
        *scaled_features,
    ]
    dense_features = np.ascontiguousarray(np.array(dense, dtype=np.float32).T)
    return StepPrior(log_odds, dense_features, _build_one_hot_features(steps, gap_score))


def _build_one_hot_features(steps: Steps, gap_score: FloatArray) -> sparse.csr_array:
    blocks: list[tuple[Partition, FloatArray | float]] = [
        (steps.pair, DEVIATIONS.activity_pair),
        (steps.start.ngrams[6], DEVIATIONS.ngram),
        (steps.stream, DEVIATIONS.stream),
    ]
    for side, offset in ((steps.end, -1), (steps.start, 1)):
        distant = steps.shift_values(side.ngrams[1].code, offset, -1).astype(int)
        blocks += [
            (side.ngrams[1], DEVIATIONS.activity),
            (side.ngrams[1], DEVIATIONS.activity_gap_slope * gap_score),
            (side.ngrams[2], DEVIATIONS.ngram),
            (Partition.from_codes(distant), DEVIATIONS.distant_activity),
        ]
    offsets = np.cumsum([0, *(partition.group_count for partition, _ in blocks)])
    columns = np.column_stack([partition.code for partition, _ in blocks]) + offsets[:-1]
    values = np.column_stack([np.broadcast_to(value, steps.size) for _, value in blocks])
    arrays = (
        values.astype(np.float32).ravel(),
        columns.ravel(),
        np.arange(steps.size + 1) * len(blocks),
    )
    return sparse.csr_array(arrays, (steps.size, offsets[-1]))
