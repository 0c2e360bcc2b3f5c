"""Prediction of each step's log odds of being a boundary, by iterating the boundary network."""

from dataclasses import dataclass

import numpy as np

from pm4py_casenotion.cases.auto.features import Features
from pm4py_casenotion.cases.auto.features.feedback import compute_feedback_features
from pm4py_casenotion.cases.auto.features.hint_agreement import compute_hint_features
from pm4py_casenotion.cases.auto.hints import Hints
from pm4py_casenotion.cases.auto.log_odds import sigmoid
from pm4py_casenotion.cases.auto.network import Network, apply_layers
from pm4py_casenotion.cases.auto.steps import Steps
from pm4py_casenotion.core.arrays import FloatArray

ITERATION_COUNT = 3
LOG_CLASSES = ("sequential", "single", "interleaved", "noise")
"""Streams hold consecutive cases, one case each, concurrent cases, or no sign of cases."""


@dataclass(frozen=True, eq=False)
class BoundaryPrediction:
    """Each step's log odds of being a boundary, and the probability of each of ``LOG_CLASSES``."""

    log_odds: FloatArray
    class_probabilities: dict[str, float]


def predict_boundaries(
    network: Network, steps: Steps, static_features: Features, hints: Hints
) -> BoundaryPrediction:
    """Refine the initial estimate ``ITERATION_COUNT`` times."""
    projection = network.project_features(static_features)
    probability = compute_initial_estimate(steps)
    for iteration in range(ITERATION_COUNT):
        features = compute_iteration_features(steps, hints, probability, iteration)
        prediction = run_iteration(network, projection, features)
        probability = sigmoid(prediction.log_odds)
    return prediction


def compute_initial_estimate(steps: Steps) -> FloatArray:
    """Return probabilities that favor long gaps."""
    return steps.gap_rank**8


def compute_iteration_features(
    steps: Steps, hints: Hints, probability: FloatArray, iteration: int
) -> Features:
    """Return the features that depend on the current ``probability`` of each step."""
    features = compute_feedback_features(steps, probability)
    features["is_initial"] = iteration == 0
    return features | compute_hint_features(steps, hints, probability, features["seen_in_case"])


def compute_pooling_weights(probability: FloatArray, weight: FloatArray | float = 1) -> FloatArray:
    """Return the weights of two means: over all items, and over the probable ones."""
    weights = np.array([np.ones(len(probability)), probability + 0.002]) * weight
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def run_iteration(
    network: Network, static_projection: FloatArray, features: Features
) -> BoundaryPrediction:
    """Apply ``network`` to the projected static features and one iteration's ``features``."""
    projection = network.project_features(features)
    projection += static_projection
    pooling_weights = compute_pooling_weights(features["estimate_probability"])
    log_odds, class_scores = apply_layers(network.weights, projection, pooling_weights)
    odds = np.exp(class_scores - class_scores.max())
    class_probabilities = dict(zip(LOG_CLASSES, (odds / odds.sum()).tolist(), strict=True))
    return BoundaryPrediction(log_odds.astype(float), class_probabilities)
