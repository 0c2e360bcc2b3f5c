"""Scoring of the proposals, and calibration of each step's confidence across all of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pm4py_casenotion.cases.auto.boundaries import BoundaryPrediction, compute_pooling_weights
from pm4py_casenotion.cases.auto.candidates.features import compute_proposal_features
from pm4py_casenotion.cases.auto.candidates.proposals import Proposal, generate_proposals
from pm4py_casenotion.cases.auto.features import Features
from pm4py_casenotion.cases.auto.hints import Hints
from pm4py_casenotion.cases.auto.log_odds import logit, sigmoid
from pm4py_casenotion.cases.auto.network import Network, Weights, apply_layers
from pm4py_casenotion.cases.auto.steps import Steps
from pm4py_casenotion.core.arrays import FloatArray


@dataclass(frozen=True, eq=False)
class Ranking:
    """Proposals with the log odds of their expected F1."""

    proposals: Sequence[Proposal]
    cuts: FloatArray
    """Proposals by steps, 1 at each cut."""
    scores: FloatArray

    def compute_weights(self, sharpness: float) -> FloatArray:
        """Return the softmax of the scores times ``sharpness``."""
        weights = np.exp(sharpness * (self.scores - self.scores.max()))
        return (weights / weights.sum()).astype(np.float32)


def list_ranking_networks(weights: Mapping[str, Weights]) -> list[Network]:
    """Return the ensemble of ranking networks among the components of ``weights``."""
    return [Network(layers) for name, layers in weights.items() if name.startswith("ranking")]


def rank_proposals(
    networks: Sequence[Network],
    steps: Steps,
    static_features: Features,
    hints: Hints,
    prediction: BoundaryPrediction,
) -> Ranking:
    """Generate proposals from ``prediction`` and score them with the mean of ``networks``."""
    proposals = generate_proposals(steps, static_features, hints, prediction.log_odds)
    features = compute_proposal_features(proposals, steps, static_features, hints, prediction)
    pooling_weights = weigh_proposals(features)
    scores = np.mean(
        [
            apply_layers(network.weights, network.project_features(features), pooling_weights)[0]
            for network in networks
        ],
        axis=0,
    )
    cuts = np.array([proposal.cuts for proposal in proposals], dtype=np.float32)
    return Ranking(proposals, cuts, scores.astype(float))


def weigh_proposals(features: Features) -> FloatArray:
    """Return the ranking network's pooling weights."""
    return compute_pooling_weights(features["expected_f1"] ** 4)


def compute_confidence_features(
    steps: Steps, prediction: BoundaryPrediction, ranking: Ranking
) -> FloatArray:
    """Return the inputs of the logistic regression that gives each step its confidence.

    The votes of all plausible proposals carry the doubt about the case notion itself.
    """
    log_odds = 4 * np.tanh(prediction.log_odds / 4)
    vote = logit(ranking.compute_weights(2.5) @ ranking.cuts, 0.01)
    quality, is_cut = np.clip(ranking.scores.max(), -1, 3), ranking.cuts[ranking.scores.argmax()]
    rate, rarity = logit(is_cut.mean(), 0.005), -np.log(1.001 - steps.gap_rank)
    precision = logit(sigmoid(prediction.log_odds) @ is_cut / (is_cut.sum() + 1e-3), 0.02)
    values = (1, quality, rate, max(rate + 1, 0), precision, max(rate + 1, 0) * precision)
    constants = [np.full(steps.size, value) for value in values]
    features = np.column_stack([*constants, log_odds, vote, rarity, quality * log_odds])
    # The steps that the best proposal cuts have their own coefficients.
    return np.hstack([features, features * is_cut[:, None]])


def calibrate_log_odds(
    calibration: Mapping[str, np.ndarray],
    steps: Steps,
    prediction: BoundaryPrediction,
    ranking: Ranking,
) -> FloatArray:
    """Return each step's calibrated log odds of being a boundary."""
    return (
        compute_confidence_features(steps, prediction, ranking) @ calibration["step_coefficients"]
    )
