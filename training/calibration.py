"""Calibration of the confidences on logs that the networks were not trained on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression

from pm4py_casenotion.cases.auto.candidates.ranking import (
    compute_confidence_features,
    rank_proposals,
)
from pm4py_casenotion.cases.auto.candidates.selection import select_proposals
from pm4py_casenotion.cases.auto.network import Network, Weights
from pm4py_casenotion.core.arrays import BoolArray, FloatArray
from training.predictions import PredictedLog

STEPS_PER_EXAMPLE = 400


@dataclass(frozen=True, eq=False)
class CalibrationExample:
    """Steps of one log, and the scores and the true F1 of its candidates."""

    features: FloatArray
    truth: BoolArray
    candidate_scores: FloatArray
    candidate_f1: FloatArray


def draw_calibration_example(
    rng: Generator, log: PredictedLog, ranking_networks: Sequence[Network]
) -> CalibrationExample:
    """Draw steps of ``log``, half of them from the best proposal's cuts.

    The regression has separate coefficients for those cuts, so the draw does not bias it.
    """
    ranking = rank_proposals(
        ranking_networks, log.steps, log.static_features, log.hints, log.prediction
    )
    candidates = select_proposals(ranking, int(ranking.scores.argmax()))
    cuts = ranking.cuts[candidates] > 0
    density = 1 / len(log.truth) + cuts[0] / max(1, cuts[0].sum())
    indices = rng.choice(len(density), STEPS_PER_EXAMPLE, p=density / density.sum())
    features = compute_confidence_features(log.steps, log.prediction, ranking)[indices]
    return CalibrationExample(
        features, log.truth[indices], ranking.scores[candidates], log.compute_f1(cuts)
    )


def fit_calibration(examples: Sequence[CalibrationExample]) -> Weights:
    """Return the step confidences' coefficients and the sharpness of the candidates' softmax."""
    regression = LogisticRegression(alpha=100, fit_intercept=False, solver="newton-cholesky")
    regression.fit(
        np.concatenate([example.features for example in examples]),
        np.concatenate([example.truth for example in examples]),
    )

    def compute_candidate_loss(sharpness: float) -> float:
        scaled = [
            (sharpness * example.candidate_scores, example.candidate_f1.argmax())
            for example in examples
        ]
        return float(sum(logsumexp(scores) - scores[best] for scores, best in scaled))

    sharpness = minimize_scalar(compute_candidate_loss, bounds=(0.1, 10), options={"xatol": 0.01}).x
    return {"step_coefficients": regression.coef_[0], "candidate_sharpness": np.array(sharpness)}
