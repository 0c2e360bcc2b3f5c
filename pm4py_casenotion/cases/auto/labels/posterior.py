"""Bayesian logistic regression within one log, which corrects the prior with labeled steps.

The weights have independent normal priors, so the model is a Gaussian process classifier. It
is fitted by Laplace's method (Rasmussen and Williams 2006, algorithm 3.1).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from pm4py_casenotion.cases.auto.log_odds import sigmoid
from pm4py_casenotion.core.arrays import FloatArray, IntArray

_MAX_ITERATION_COUNT = 30
_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class StepPrior:
    """The prior log odds of each step, and its features times their prior deviations."""

    log_odds: FloatArray
    dense_features: FloatArray
    sparse_features: sparse.csr_array

    def compute_covariance(self, rows: IntArray, columns: IntArray) -> FloatArray:
        """Return the prior covariance of the log odds between two sets of steps."""
        product = self.sparse_features[rows] @ self.sparse_features[columns].T
        return (self.dense_features[rows] @ self.dense_features[columns].T).astype(
            float
        ) + product.toarray()


@dataclass(frozen=True, eq=False)
class StepPosterior:
    """The distribution of the log odds of all steps, given the labels at ``indices``."""

    prior: StepPrior
    indices: IntArray
    coefficients: FloatArray
    whitening: FloatArray
    """The matrix M for which the posterior covariance is K - (M K)ᵀ (M K)."""

    @cached_property
    def log_odds(self) -> FloatArray:
        """The posterior mode of each step's log odds."""
        prior, coefficients = self.prior, self.coefficients.astype(np.float32)
        matrices = (prior.dense_features, prior.sparse_features)
        return prior.log_odds + sum(
            matrix @ (matrix[self.indices].T @ coefficients) for matrix in matrices
        )

    def whiten_covariance(self, indices: IntArray) -> FloatArray:
        """Return M K for the steps at ``indices``."""
        return self.whitening @ self.prior.compute_covariance(self.indices, indices)


def fit_posterior(
    prior: StepPrior, indices: IntArray, labels: FloatArray, weights: FloatArray
) -> StepPosterior:
    """Condition ``prior`` on ``labels`` (from 0 to 1), each of which counts ``weights`` times."""
    covariance, mean = prior.compute_covariance(indices, indices), prior.log_odds[indices]
    coefficients, identity = np.zeros(len(indices)), np.eye(len(indices))

    def compute_objective(coefficients: FloatArray) -> float:
        offset = covariance @ coefficients
        losses = np.logaddexp(0, mean + offset) - labels * (mean + offset)
        return weights @ losses + coefficients @ offset / 2

    for _ in range(_MAX_ITERATION_COUNT):
        offset = covariance @ coefficients
        probability = sigmoid(mean + offset)
        root = np.sqrt(weights * (probability * (1 - probability) + 1e-3))
        factor = linalg.cholesky(identity + root[:, None] * covariance * root, lower=True)
        target = root**2 * offset + weights * (labels - probability)
        step = (
            target
            - root * linalg.cho_solve((factor, True), root * (covariance @ target))
            - coefficients
        )
        objective = compute_objective(coefficients)
        while compute_objective(coefficients + step) > objective + 1e-9:
            step /= 2
        coefficients = coefficients + step
        if abs(covariance @ step).max(initial=0) < _TOLERANCE:
            break
    return StepPosterior(
        prior, indices, coefficients, linalg.solve_triangular(factor, np.diag(root), lower=True)
    )
