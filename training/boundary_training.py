"""Training of the boundary network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import optax
from numpy.random import Generator

from pm4py_casenotion.cases.auto.boundaries import LOG_CLASSES
from pm4py_casenotion.cases.auto.network import Network, Weights
from training.boundary_examples import draw_boundary_examples, list_feature_names
from training.optimization import (
    Architecture,
    Batch,
    InputNoise,
    fit_weights,
    initialize_weights,
    iterate_batches,
)
from training.simulation.logs import simulate_log

ARCHITECTURE = Architecture(96, 16, 48, len(LOG_CLASSES))
INPUT_NOISE = InputNoise(shift_std=0.12, dropout_rate=0.25)
BATCH_SIZE = 24
REAL_EXAMPLES_PER_BATCH = 3
CLASS_LOSS_WEIGHT = 0.08


def compute_boundary_loss(log_odds: Any, class_scores: Any, example: Batch) -> Any:
    """Return the cross-entropy of the steps and of the log class."""
    step_losses = optax.sigmoid_binary_cross_entropy(log_odds, example["truth"])
    class_loss = optax.softmax_cross_entropy_with_integer_labels(class_scores, example["log_class"])
    return (
        example["weight"] * (example["pooling_weights"][0] @ step_losses)
        + CLASS_LOSS_WEIGHT * class_loss
    )


def pretrain_boundary_network(
    rng: Generator, stages: Sequence[tuple[int, int]]
) -> tuple[Weights, list[Batch]]:
    """Train on simulated logs by dataset aggregation. Return the weights and the examples.

    Each of ``stages`` gives a number of new logs and a number of updates. The network of the
    previous stage iterates on the new logs, so the next one learns to correct its estimates.
    """
    weights: Weights = {}
    examples: list[Batch] = []
    for log_count, update_count in stages:
        network = Network(weights) if weights else None
        for seed in rng.integers(10**9, size=log_count).tolist():
            examples += draw_boundary_examples(rng, simulate_log(seed), network)
        inputs = np.concatenate([example["inputs"][::8] for example in examples[-6000:]])
        weights = initialize_weights(
            rng, ARCHITECTURE, list_feature_names(), inputs.astype(np.float32)
        )
        batches = iterate_batches(rng, [(examples, BATCH_SIZE)], INPUT_NOISE)
        weights = fit_weights(weights, compute_boundary_loss, batches, update_count, 4e-3)
    return weights, examples


def fine_tune_boundary_network(
    rng: Generator,
    weights: Weights,
    simulated: Sequence[Batch],
    real: Sequence[Batch],
    update_count: int,
) -> Weights:
    """Continue training on a mixture of ``simulated`` and ``real`` examples."""
    groups = [(simulated, BATCH_SIZE - REAL_EXAMPLES_PER_BATCH), (real, REAL_EXAMPLES_PER_BATCH)]
    batches = iterate_batches(rng, groups, INPUT_NOISE)
    return fit_weights(weights, compute_boundary_loss, batches, update_count, 4e-4)
