"""Correction of an unsupervised segmentation by labeled steps."""

from functools import cached_property

import numpy as np

from pm4py_casenotion.cases.auto.analysis import Analysis
from pm4py_casenotion.cases.auto.labels.posterior import StepPosterior, StepPrior, fit_posterior
from pm4py_casenotion.cases.auto.labels.prior import DEVIATIONS, build_step_prior
from pm4py_casenotion.cases.auto.log_odds import logit, sigmoid
from pm4py_casenotion.cases.auto.segmentation import Segmentation, find_f1_threshold
from pm4py_casenotion.core.arrays import FloatArray, IntArray

_MAX_LABEL_COUNT = 700
_MAX_PRIOR_LOG_ODDS = 6
_PRIOR_SHRINKAGE = 0.9
_PROPOSAL_SHARPNESS = 0.5
_PROPOSAL_DIRECTION_COUNT = 12
_NOISE_ITERATION_COUNT = 3
_MIN_THRESHOLD = -2.5
_MIN_NOISY_THRESHOLD = -0.9
_STATIC_FEATURE_NAMES = (
    "start_1_edge_lift",
    "end_1_edge_lift",
    "start_1_count",
    "end_1_count",
    "start_keyword",
    "end_keyword",
    "start_run_length",
    "end_run_length",
    "pair_association",
    "spanning_repeats_4",
    "spanning_repeats_16",
    "distance_to_previous",
    "distance_to_next",
    "gap_over_local_mean",
    "gap_under_far_max",
    "gap_rarity_in_stream",
    "pair_gap_rank",
)


class LabelModel:
    """A model of one log whose prior is the segmentation ``base``."""

    def __init__(self, analysis: Analysis, base: Segmentation) -> None:
        self._analysis, self._base = analysis, base

    @cached_property
    def prior(self) -> StepPrior:
        analysis, features = self._analysis, []
        if (ranking := analysis.ranking) is not None:
            # The principal directions in which the plausible proposals differ.
            weights = ranking.compute_weights(_PROPOSAL_SHARPNESS)
            deviations = (ranking.cuts - weights @ ranking.cuts) * np.sqrt(weights)[:, None]
            directions = np.linalg.eigh(deviations @ deviations.T)[1][
                :, -_PROPOSAL_DIRECTION_COUNT:
            ]
            features += list(DEVIATIONS.proposal * directions.T @ deviations)
            for values in (analysis.static_features[name] for name in _STATIC_FEATURE_NAMES):
                standardized = ((values - values.mean()) / (values.std() + 0.1)).clip(-3, 3)
                features.append(DEVIATIONS.static_feature * standardized)
        hints, streams = analysis.hints, analysis.steps.streams
        for flag in (
            *hints.list_analyst_flags(streams),
            *(column.changes for column in hints.context),
        ):
            values = flag[streams.step_indices]
            features.append(DEVIATIONS.hint * (values - values.mean()))
        log_odds = self._base.log_odds.clip(-_MAX_PRIOR_LOG_ODDS, _MAX_PRIOR_LOG_ODDS)
        return build_step_prior(analysis.steps, _PRIOR_SHRINKAGE * log_odds, features)

    def fit_labels(self, indices: IntArray, labels: FloatArray, error_rate: float) -> StepPosterior:
        """Return the posterior given ``labels`` at ``indices``, of which ``error_rate`` are wrong.

        Of very many labels, a weighted sample is used that favors boundaries and surprises.
        """
        weights: FloatArray = np.ones(len(indices))
        if len(indices) > _MAX_LABEL_COUNT:
            gap_weight = self._analysis.steps.gap_rank[indices] ** 12
            priority = 0.03 + labels + sigmoid(self._base.log_odds[indices]) + gap_weight
            inclusion = np.minimum(1, priority * _MAX_LABEL_COUNT / priority.sum())
            is_included = np.diff(np.floor(np.cumsum(inclusion) + 0.5), prepend=0) > 0
            indices, labels, weights = (
                indices[is_included],
                labels[is_included],
                1 / inclusion[is_included],
            )
        posterior = fit_posterior(self.prior, indices, labels, weights)
        # Expectation-maximization: each label is replaced by its probability of being a boundary.
        for _ in range(_NOISE_ITERATION_COUNT if error_rate else 0):
            evidence = (1 - 2 * labels) * logit(error_rate, epsilon=0)
            soft_labels = sigmoid(posterior.log_odds[indices] + evidence)
            posterior = fit_posterior(self.prior, indices, soft_labels, weights)
        return posterior

    def build_segmentation(self, posterior: StepPosterior, error_rate: float) -> Segmentation:
        """Return the segmentation that maximizes the expected F1 under ``posterior``."""
        if not len(posterior.indices):
            return self._base
        # Wrong labels make steps look slightly probable, so those must not be cut.
        min_threshold = _MIN_NOISY_THRESHOLD if error_rate else _MIN_THRESHOLD
        threshold = np.clip(find_f1_threshold(posterior.log_odds), min_threshold, 0)
        return Segmentation(posterior.log_odds, float(threshold), "labels")
