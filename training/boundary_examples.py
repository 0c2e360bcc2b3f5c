"""Training examples for the boundary network, drawn along the network's own iterations."""

import functools
from typing import Any

import numpy as np
from numpy.random import Generator

from pm4py_casenotion.cases.auto import boundaries
from pm4py_casenotion.cases.auto.features import Features
from pm4py_casenotion.cases.auto.features.static import compute_static_features
from pm4py_casenotion.cases.auto.hints import ContextColumn, Hints
from pm4py_casenotion.cases.auto.log_odds import sigmoid
from pm4py_casenotion.cases.auto.network import Network
from pm4py_casenotion.cases.auto.steps import Steps
from pm4py_casenotion.core.arrays import FloatArray
from training.simulation.hints import draw_log_hints
from training.simulation.logs import SimulatedLog, simulate_log

STEPS_PER_EXAMPLE = 128
CORRUPTION_RATE = 0.2


@functools.cache
def list_feature_names() -> list[str]:
    """Return the names of all features, found by giving one log every hint."""
    log = simulate_log(0).log
    steps, flags = Steps(log.to_streams()), log.starts
    hints = Hints(flags, flags, flags, (ContextColumn("", flags, 1, True),))
    features = boundaries.compute_iteration_features(steps, hints, steps.gap_rank, 0)
    return [*compute_static_features(steps, log.keywords), *features]


def draw_boundary_examples(
    rng: Generator, simulated: SimulatedLog, network: Network | None
) -> list[dict[str, Any]]:
    """Return one example per iteration of ``network``; only the first if there is none yet."""
    log = simulated.log
    steps = Steps(log.to_streams())
    truth = log.starts[steps.streams.step_indices]
    hints = draw_log_hints(rng, simulated, steps.streams)
    static_features = compute_static_features(steps, log.keywords)
    projection = None if network is None else network.project_features(static_features)
    # The score counts a log with few boundaries as much as one with many.
    weight = 0.4 / np.sqrt(max(truth.mean(), 0.015) if truth.any() else 0.15)
    targets = {
        "weight": np.float32(weight * (simulated.log_class != "noise")),
        "log_class": boundaries.LOG_CLASSES.index(simulated.log_class),
    }
    probability, examples = boundaries.compute_initial_estimate(steps), []
    for iteration in range(boundaries.ITERATION_COUNT):
        features = boundaries.compute_iteration_features(steps, hints, probability, iteration)
        examples.append(_subsample_steps(rng, static_features | features, truth) | targets)
        if network is None or projection is None or iteration == boundaries.ITERATION_COUNT - 1:
            break
        probability = sigmoid(boundaries.run_iteration(network, projection, features).log_odds)
        if rng.random() < CORRUPTION_RATE:
            probability = _corrupt_estimate(rng, steps, probability)
    return examples


def _subsample_steps(rng: Generator, features: Features, truth: np.ndarray) -> dict[str, Any]:
    """Draw steps by importance sampling, which favors the probable boundaries."""
    probability = features["estimate_probability"]
    density = 0.5 / len(truth) + 0.5 * (probability + 1e-3) / (probability + 1e-3).sum()
    offsets = (np.arange(STEPS_PER_EXAMPLE) + rng.random(STEPS_PER_EXAMPLE)) / STEPS_PER_EXAMPLE
    indices = np.searchsorted(np.cumsum(density), offsets).clip(max=len(truth) - 1)
    inputs = np.zeros((STEPS_PER_EXAMPLE, len(list_feature_names())), dtype=np.float32)
    for column, name in zip(inputs.T, list_feature_names(), strict=True):
        value = features.get(name, 0.0)  # an absent hint
        column[:] = value[indices] if isinstance(value, np.ndarray) else value
    return {
        "inputs": inputs.astype(np.float16),
        "pooling_weights": boundaries.compute_pooling_weights(
            probability[indices], 1 / density[indices]
        ),
        "truth": truth[indices].astype(np.float32),
    }


def _corrupt_estimate(rng: Generator, steps: Steps, probability: FloatArray) -> FloatArray:
    """Flip the estimate of a few activity pairs, so that the network learns to recover."""
    probability = probability.copy()
    for _ in range(rng.integers(1, 4)):
        removes = rng.random() < 0.6
        weights = (probability if removes else 1 - probability) + 1e-6
        in_pair = (
            steps.pair.code == steps.pair.code[rng.choice(steps.size, p=weights / weights.sum())]
        )
        probability[in_pair] += rng.uniform(0.5, 0.98) * ((not removes) - probability[in_pair])
    return probability
