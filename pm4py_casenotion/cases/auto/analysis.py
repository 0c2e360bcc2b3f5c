"""The unsupervised analysis of a sample: from its steps to ranked candidate segmentations."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from pm4py_casenotion.cases.auto.boundaries import predict_boundaries
from pm4py_casenotion.cases.auto.candidates.ranking import (
    Ranking,
    calibrate_log_odds,
    list_ranking_networks,
    rank_proposals,
)
from pm4py_casenotion.cases.auto.candidates.selection import (
    build_candidates,
    select_first_proposal,
    select_proposals,
)
from pm4py_casenotion.cases.auto.context_columns import MAX_CHANGE_RATE
from pm4py_casenotion.cases.auto.features import Features
from pm4py_casenotion.cases.auto.features.static import compute_static_features
from pm4py_casenotion.cases.auto.hints import Hints
from pm4py_casenotion.cases.auto.log_odds import logit
from pm4py_casenotion.cases.auto.network import Network, Weights
from pm4py_casenotion.cases.auto.segmentation import Segmentation
from pm4py_casenotion.cases.auto.steps import Steps
from pm4py_casenotion.core.arrays import FloatArray, IntArray

MIN_STEP_COUNT = 20
_MIN_CLOSING_PAIR_SHARE = 0.8
_INTERIOR_LOG_ODDS = -4
_MIN_NOISE_PROBABILITY = 0.5
_MIN_INTERLEAVED_PROBABILITY = 0.5


@dataclass(frozen=True, eq=False)
class Analysis:
    """The candidates for a sample, most probable first, and what they were derived from."""

    steps: Steps
    hints: Hints
    log_class: str
    """One of ``LOG_CLASSES``, or ``"small"``."""
    candidates: list[Segmentation]
    static_features: Features = field(default_factory=dict)
    ranking: Ranking | None = None


def analyze_steps(
    weights: Mapping[str, Weights],
    steps: Steps,
    keyword_classes: IntArray,
    hints: Hints,
    timeout: float,
    min_single_probability: float,
) -> Analysis:
    """Return the candidate segmentations of ``steps``.

    :param timeout: the gap in seconds that cuts where the log shows no boundaries.
    :param min_single_probability: the probability that each stream is one case, from which on
        the first candidate has no cuts.
    """
    if steps.size < MIN_STEP_COUNT:
        return Analysis(steps, hints, "small", [_apply_hints_literally(steps, hints, timeout)])
    features = compute_static_features(steps, keyword_classes)
    prediction = predict_boundaries(Network(weights["boundary"]), steps, features, hints)
    classes = prediction.class_probabilities
    if classes["noise"] > _MIN_NOISE_PROBABILITY:
        return Analysis(
            steps, hints, "noise", [_apply_hints_literally(steps, hints, timeout)], features
        )

    prediction = replace(
        prediction, log_odds=_defer_to_last_closing(steps, features, prediction.log_odds)
    )
    # The links are in the prediction already. Counted twice, they suppress linked boundaries.
    ranking_hints = replace(hints, is_linked=None)
    ranking = rank_proposals(
        list_ranking_networks(weights), steps, features, ranking_hints, prediction
    )
    first = select_first_proposal(ranking)
    if classes["single"] > min_single_probability:
        first = [proposal.kind for proposal in ranking.proposals].index("none")
    log_class = (
        "interleaved" if classes["interleaved"] > _MIN_INTERLEAVED_PROBABILITY else "sequential"
    )
    calibration = weights["calibration"]
    log_odds = calibrate_log_odds(calibration, steps, prediction, ranking)
    candidates = build_candidates(
        ranking,
        select_proposals(ranking, first),
        log_odds,
        float(calibration["candidate_sharpness"]),
    )
    return Analysis(
        steps,
        hints,
        log_class if candidates[0].cuts.any() else "single",
        candidates,
        features,
        ranking,
    )


def _defer_to_last_closing(steps: Steps, features: Features, log_odds: FloatArray) -> FloatArray:
    """Move a boundary between two closing actions, as in "submit" and "thank you", behind both."""
    is_closing = features["end_strong_keyword"]
    is_between = is_closing & (steps.shift_values(is_closing, 1, 0) > 0)
    is_between &= ~features["is_repeat"] & ~features["start_strong_keyword"]
    # Two closing actions that seldom follow each other more likely belong to different cases.
    is_between &= steps.pair.count > _MIN_CLOSING_PAIR_SHARE * steps.start.ngrams[1].count
    moved = steps.shift_values(np.where(is_between, log_odds, -np.inf), -1, -np.inf)
    return np.where(
        is_between, np.minimum(log_odds, _INTERIOR_LOG_ODDS), np.maximum(log_odds, moved)
    )


def _apply_hints_literally(steps: Steps, hints: Hints, timeout: float) -> Segmentation:
    """Cut at a timeout and at the analyst's hints, since nothing in the log can check them."""
    streams = steps.streams
    flags = [
        streams.gap > timeout,
        *hints.list_analyst_flags(streams),
        *(
            c.changes
            for c in hints.context
            if c.is_requested and c.changes.mean() < MAX_CHANGE_RATE
        ),
    ]
    cuts = np.any(flags, axis=0)[streams.step_indices]
    return Segmentation(
        logit(np.where(cuts, 0.75, 0.03)), 0.0, "hints" if len(flags) > 1 else "fallback"
    )
