"""Training of the network that predicts the F1 of each proposed segmentation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax
import numpy as np
import optax
from numpy.random import Generator

from pm4py_casenotion.cases.auto.boundaries import BoundaryPrediction
from pm4py_casenotion.cases.auto.candidates.features import compute_proposal_features
from pm4py_casenotion.cases.auto.candidates.proposals import MAX_PROPOSAL_COUNT, generate_proposals
from pm4py_casenotion.cases.auto.candidates.ranking import weigh_proposals
from pm4py_casenotion.cases.auto.network import Weights
from training.optimization import (
    Architecture,
    Batch,
    InputNoise,
    fit_weights,
    initialize_weights,
    iterate_batches,
)
from training.predictions import PredictedLog

ARCHITECTURE = Architecture(96, 24, 64, 1)
INPUT_NOISE = InputNoise(shift_std=0.15, dropout_rate=0.15)
BATCH_SIZE = 16
REAL_EXAMPLES_PER_BATCH = 2
DISTORTION_STD = 1.2
LISTWISE_LOSS_WEIGHT = 0.03


def draw_ranking_example(
    rng: Generator, log: PredictedLog, is_distorted: bool
) -> tuple[Batch, list[str]]:
    """Return the features and the true F1 of a log's proposals, and the feature names."""
    prediction = _distort_prediction(rng, log) if is_distorted else log.prediction
    proposals = generate_proposals(log.steps, log.static_features, log.hints, prediction.log_odds)
    features = compute_proposal_features(
        proposals, log.steps, log.static_features, log.hints, prediction
    )
    padding = (0, MAX_PROPOSAL_COUNT - len(proposals))
    inputs = np.array(np.broadcast_arrays(*features.values()), dtype=np.float32).T
    f1 = log.compute_f1(np.array([proposal.cuts for proposal in proposals]))
    example = {
        "inputs": np.pad(inputs, (padding, (0, 0)), mode="edge"),
        "pooling_weights": np.pad(weigh_proposals(features), ((0, 0), padding)),
        "f1": np.pad(f1, padding).astype(np.float32),
    }
    return example, list(features)


def compute_ranking_loss(scores: Any, _: Any, example: Batch) -> Any:
    """Return the cross-entropy of the predicted F1, and of the softmax over the proposals."""
    weights = example["pooling_weights"][0]
    padding = -1e3 * (weights == 0)
    pointwise = weights @ optax.sigmoid_binary_cross_entropy(scores, example["f1"])
    listwise = optax.softmax_cross_entropy(
        3 * scores + padding, jax.nn.softmax(25 * example["f1"] + padding)
    )
    return pointwise + LISTWISE_LOSS_WEIGHT * listwise


def pretrain_ranking_network(
    rng: Generator, examples: Sequence[Batch], feature_names: Sequence[str], update_count: int
) -> Weights:
    """Train on the ``examples`` of simulated logs."""
    inputs = np.concatenate([example["inputs"][::8] for example in examples])
    weights = initialize_weights(rng, ARCHITECTURE, feature_names, inputs)
    batches = iterate_batches(rng, [(examples, BATCH_SIZE)], INPUT_NOISE)
    return fit_weights(weights, compute_ranking_loss, batches, update_count, 4e-3)


def fine_tune_ranking_network(
    rng: Generator,
    weights: Weights,
    simulated: Sequence[Batch],
    real: Sequence[Batch],
    update_count: int,
) -> Weights:
    """Continue training on a mixture of ``simulated`` and ``real`` examples."""
    groups = [(simulated, BATCH_SIZE - REAL_EXAMPLES_PER_BATCH), (real, REAL_EXAMPLES_PER_BATCH)]
    return fit_weights(
        weights, compute_ranking_loss, iterate_batches(rng, groups, INPUT_NOISE), update_count, 6e-4
    )


def _distort_prediction(rng: Generator, log: PredictedLog) -> BoundaryPrediction:
    """Miscalibrate the prediction as real logs do, so that the ranking relies on it less."""
    log_odds = log.prediction.log_odds * rng.lognormal(-0.1, 0.15) + rng.normal(0, DISTORTION_STD)
    for side, _ in log.steps.sides:
        activity = side.ngrams[1]
        log_odds += rng.normal(0, 0.3 * DISTORTION_STD * rng.random(), activity.group_count)[
            activity.code
        ]
    return replace(log.prediction, log_odds=log_odds)
