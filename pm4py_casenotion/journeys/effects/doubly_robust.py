"""Cross-fitted augmented inverse probability weighting (AIPW) of one action against the others."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.journeys.effects.features import MAX_TRAINING_ROW_COUNT

FOLD_COUNT = 5
_INTERCEPT_PENALTY, _FEATURE_PENALTY, _INTERACTION_PENALTY = 0.1, 2.0, 50.0
_MAX_NEWTON_STEP_COUNT, _NEWTON_TOLERANCE, _MAX_NEWTON_STEP = 30, 0.02, 2.0
_MIN_OVERLAP, _FULL_OVERLAP = 0.08, 0.25
"""Ratios of a visit's treatment variance to that of the decision: 2% and 7% for an even split."""
_MIN_RATIO, _MAX_RATIO_PRODUCT = 1e-30, 50
_MIN_OVERLAP_COUNT, _MAX_MIN_OVERLAP = 6, 0.5
"""The ridge penalty acts like a few treated visits where there are none, so a rare action needs
a ratio above this count divided by its own."""


class Estimate(NamedTuple):
    """A point estimate and its standard error."""

    value: float
    standard_error: float


@dataclass(frozen=True)
class Scores:
    """The cross-fitted predictions for one action, with one element for each visit."""

    is_treated: BoolArray
    outcomes: FloatArray
    propensities: FloatArray
    treated_predictions: FloatArray
    control_predictions: FloatArray
    weights: FloatArray
    """0 without overlap, rising to 1. This bounds the inverse probability weights."""

    def select(self, selector: BoolArray | IntArray) -> Scores:
        """Return the scores of the visits at ``selector``."""
        return Scores(*(array[selector] for array in vars(self).values()))

    def swap_arms(self) -> Scores:
        """Return the scores of the alternative action in a decision that has two."""
        return Scores(
            ~self.is_treated,
            self.outcomes,
            1 - self.propensities,
            self.control_predictions,
            self.treated_predictions,
            self.weights,
        )

    def compute_potential_outcomes(self) -> FloatArray:
        """Return the AIPW score of each visit's outcome under the action."""
        residuals = self.outcomes - self.treated_predictions
        return self.treated_predictions + self.is_treated * residuals / self.propensities

    def estimate_effect(self, clusters: IntArray) -> Estimate:
        """Return the mean effect of the action. Visits that share one of ``clusters`` correlate."""
        effects = self.compute_potential_outcomes() - self.swap_arms().compute_potential_outcomes()
        weights = self.weights / self.weights.sum()
        effect = weights @ effects
        variance = _sum_cluster_squares(weights * (effects - effect), clusters)
        # The empirical variance is too small if a rare action happens to have uniform outcomes,
        # or to be missing where it has large weights.
        arms = np.array([self.propensities, 1 - self.propensities])
        rates = np.array([self.treated_predictions, self.control_predictions])
        pooled_rates = (arms * rates).sum(axis=0)
        null_variance = weights**2 @ (pooled_rates * (1 - pooled_rates) / arms).sum(axis=0)
        model_variance = weights**2 @ (rates * (1 - rates) / arms).sum(axis=0)
        return Estimate(float(effect), float(np.sqrt(max(variance, null_variance, model_variance))))

    def compute_policy_terms(self) -> tuple[FloatArray, FloatArray]:
        """Return the advantage and the importance ratio of choosing the action within overlap."""
        advantages = self.weights * (self.compute_potential_outcomes() - self.outcomes)
        return advantages, 1 + self.weights * (self.is_treated / self.propensities - 1)


def fit_scores(
    design: FloatArray, is_treated: BoolArray, is_successful: BoolArray, folds: IntArray
) -> Scores:
    """Predict each visit's action and outcome with logistic models of the other ``folds``.

    :param design: the standardized covariates, one per row.
    """
    feature_count, share = len(design), is_treated.mean()
    covariates = np.vstack([np.ones(len(folds)), design])
    penalties = np.array([_INTERCEPT_PENALTY, *[_FEATURE_PENALTY] * feature_count])
    coefficients = _fit_logistic_folds(covariates, is_treated, folds, penalties)
    propensities = _apply_sigmoid(np.vecdot(coefficients[folds], covariates.T))

    interaction_penalties = [_INTERCEPT_PENALTY, *[_INTERACTION_PENALTY] * feature_count]
    coefficients = _fit_logistic_folds(
        np.vstack([covariates, covariates * (is_treated - share)]),
        is_successful,
        folds,
        np.append(penalties, interaction_penalties),
    )
    baselines, slopes = (
        np.vecdot(half[folds], covariates.T) for half in np.hsplit(coefficients, 2)
    )
    overlap = propensities * (1 - propensities) / (share * (1 - share))
    minority_count = min(share, 1 - share) * len(folds)
    min_overlap = np.clip(_MIN_OVERLAP_COUNT / minority_count, _MIN_OVERLAP, _MAX_MIN_OVERLAP)
    return Scores(
        is_treated,
        is_successful.astype(float),
        propensities,
        _apply_sigmoid(baselines + slopes * (1 - share)),
        _apply_sigmoid(baselines - slopes * share),
        np.minimum(overlap / _FULL_OVERLAP, 1) * (overlap >= min_overlap),
    )


def estimate_policy_gain(
    advantages: FloatArray, ratios: FloatArray, cases: IntArray, clusters: IntArray
) -> Estimate:
    """Return the additional successes of a policy, from its terms at visits in event order.

    The gain is the sum of the advantages at the visits that the policy itself would reach, so
    each is weighted by the importance ratios of its case's earlier visits. Their product is
    capped, which understates the gain in long loops.
    """
    is_first = mark_run_starts(cases)
    if not is_first.all():
        log_ratios = np.log(np.maximum(ratios, _MIN_RATIO))
        sums = np.cumsum(log_ratios) - log_ratios
        sums -= sums[np.maximum.accumulate(np.arange(len(sums)) * is_first)]
        advantages = advantages * np.exp(np.minimum(sums, np.log(_MAX_RATIO_PRODUCT)))
    gain = advantages.sum()
    variance = _sum_cluster_squares(advantages - is_first * gain / is_first.sum(), clusters)
    return Estimate(float(gain), float(np.sqrt(variance)))


def compute_e_value(risk_ratio: float) -> float:
    """Return the risk ratio with action and outcome at which a confounder explains ``risk_ratio``.

    This is the E-value of VanderWeele and Ding.

    >>> round(compute_e_value(2), 2), round(compute_e_value(0.5), 2)
    (3.41, 3.41)
    """
    ratio = max(risk_ratio, 1 / risk_ratio)
    return float(ratio + np.sqrt(ratio * (ratio - 1)))


def _sum_cluster_squares(terms: FloatArray, clusters: IntArray) -> float:
    sums = np.bincount(pd.factorize(clusters)[0], terms)
    return float(sums @ sums * len(sums) / max(len(sums) - 1, 1))


def _apply_sigmoid(logits: FloatArray) -> FloatArray:
    return 1 / (1 + np.exp(-np.clip(logits, -20, 20)))


def _fit_logistic_folds(
    covariates: FloatArray, labels: BoolArray, folds: IntArray, penalties: FloatArray
) -> FloatArray:
    """Return for each fold the coefficients of a ridge logistic regression on the other folds."""
    stride = -(-len(labels) // MAX_TRAINING_ROW_COUNT)
    covariates, labels = np.ascontiguousarray(covariates[:, ::stride]), labels[::stride]
    is_training = folds[::stride] != np.arange(FOLD_COUNT)[:, None]
    coefficients = np.zeros((FOLD_COUNT, len(covariates)))
    for _ in range(_MAX_NEWTON_STEP_COUNT):
        predictions = _apply_sigmoid(coefficients @ covariates)
        gradients = ((labels - predictions) * is_training) @ covariates.T - penalties * coefficients
        # The folds share one Hessian, which changes the steps but not the solution.
        curvatures = (predictions * (1 - predictions) * is_training).mean(axis=0)
        hessian = (covariates * curvatures) @ covariates.T + np.diag(penalties)
        steps = np.linalg.solve(hessian, gradients.T).T
        largest_step = np.abs(steps).max()
        coefficients += steps / max(1, largest_step / _MAX_NEWTON_STEP)
        if largest_step < _NEWTON_TOLERANCE:
            break
    return coefficients
