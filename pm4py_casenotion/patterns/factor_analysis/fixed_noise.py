"""Factor analysis of residuals with a noise covariance estimated from permutations."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.patterns.factor_analysis.maximum_likelihood import (
    build_opposite_expansion,
    build_ordering_matrix,
    compute_varimax_rotation,
    mark_bipolar_factors,
)
from pm4py_casenotion.patterns.factor_analysis.permutation_test import (
    PermutationTestResult,
    add_ridge,
)
from pm4py_casenotion.patterns.factor_analysis.result import MAX_OUTLIER_USER_COUNT

_MIN_STANDARD_ERRORS = 3
_VARIMAX_TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class Factors:
    """Maximum-likelihood factors under a known noise covariance.

    Ordinary factor analysis assumes uncorrelated noise, so it fits factors to windows that only
    overlap. With the permutation covariance as the noise, the likelihood has a single optimum,
    which is the solution of a generalized eigenproblem.
    """

    motif_indices: IntArray
    ratios: FloatArray
    """The variance of each factor divided by its variance under the null hypothesis."""
    directions: FloatArray
    loadings: FloatArray
    outlier_factor_count: int = 0
    """The number of factors that were removed because outlier users account for them."""

    @property
    def explained_variance(self) -> float:
        """The fraction of the motifs' variance that the factors explain."""
        return float((self.loadings**2).sum() / len(self.motif_indices))

    def select_significant(self, test: PermutationTestResult, threshold: float) -> Factors:
        """Return the factors that exceed ``threshold`` and are not due to outlier users."""
        count = int((self.ratios > threshold).sum())
        ratios = self.ratios[:count]
        padded_directions = np.zeros((len(test.scale), count), dtype=np.float32)
        padded_directions[self.motif_indices] = self.directions[:, :count]
        cutoff = -1 - MAX_OUTLIER_USER_COUNT
        squares = np.partition((test.residuals @ padded_directions) ** 2, cutoff, axis=0)
        outlier_excess = (squares[cutoff + 1 :] - squares[cutoff]).sum(axis=0)
        winsorized = ratios - outlier_excess / len(squares)
        # Winsorizing must leave half of the required excess and a third of the variance.
        indices = np.flatnonzero((winsorized - 1 > (threshold - 1) / 2) & (winsorized > ratios / 3))
        directions, loadings = self.directions[:, indices], self.loadings[:, indices]
        return Factors(
            self.motif_indices, ratios[indices], directions, loadings, count - len(indices)
        )

    def rotate_varimax(self) -> tuple[FloatArray, FloatArray]:
        """Return the varimax loadings and the weights of the regression scores."""
        rotation = compute_varimax_rotation(
            self.loadings, normalize=False, tolerance=_VARIMAX_TOLERANCE
        )
        rotation = rotation @ build_ordering_matrix(self.loadings @ rotation, power=3)
        weights = self.directions * np.sqrt(np.maximum(self.ratios - 1, 0)) / self.ratios
        return self.loadings @ rotation, weights @ rotation

    def extract_patterns(self, residuals: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the rotated loadings and weights, with columns added for opposite patterns."""
        loadings, weights = self.rotate_varimax()
        # Orient a bipolar factor so that the smaller group of users has the high scores.
        is_left_skewed = ((residuals @ weights) ** 3).sum(axis=0) < 0
        signs = np.where(mark_bipolar_factors(loadings) & is_left_skewed, -1, 1)
        loadings, weights = loadings * signs, weights * signs
        expansion = build_opposite_expansion(loadings, residuals @ weights)
        order = np.argsort(-((loadings @ expansion) ** 2).sum(axis=0).round(12), kind="stable")
        return loadings @ expansion[:, order], weights @ expansion[:, order]


def fit_fixed_noise_factors(
    test: PermutationTestResult,
    motif_indices: IntArray,
    max_factor_count: int,
    covariance: FloatArray | None = None,
) -> Factors:
    """Return the strongest ``max_factor_count`` factors of the motifs at ``motif_indices``.

    :param covariance: the covariance of those motifs; by default that of all users in ``test``.
    """
    submatrix = np.ix_(motif_indices, motif_indices)
    covariance = add_ridge(test.covariance[submatrix] if covariance is None else covariance)
    noise = add_ridge(test.null_covariance[submatrix])
    eigenvalues, eigenvectors = linalg.eigh(covariance, noise)
    ratios = eigenvalues[::-1][:max_factor_count]
    directions = eigenvectors[:, ::-1][:, :max_factor_count]
    loadings = noise @ directions * np.sqrt(np.maximum(ratios - 1, 0))
    loadings /= np.sqrt(np.diag(covariance))[:, None]
    return Factors(motif_indices, ratios, directions, loadings)


def select_loading_motifs(
    test: PermutationTestResult, factors: Factors, min_loading: float
) -> IntArray:
    """Return the indices of the motifs that reach ``min_loading`` on any of ``factors``.

    Motifs that were not part of the fit are included.
    """
    loadings, weights = factors.rotate_varimax()
    # Extension loadings: the excess covariance with each score, on the scale of the loadings.
    excess_covariance = (test.covariance - test.null_covariance)[:, factors.motif_indices] @ weights
    excess_covariance /= np.sqrt(np.diag(add_ridge(test.covariance)))[:, None]
    scale = np.linalg.lstsq(excess_covariance[factors.motif_indices], loadings, rcond=None)[0]
    extension_loadings = np.abs(excess_covariance @ scale)
    margins = _MIN_STANDARD_ERRORS * np.linalg.norm(scale, axis=0) / np.sqrt(len(test.residuals))
    thresholds = np.maximum(min_loading, margins) if min_loading else 0
    is_selected = (extension_loadings >= thresholds).any(axis=1)
    # A broad pattern has only small loadings, so its leading motifs are always retained.
    fitted_thresholds = np.minimum(min_loading, np.abs(loadings).max(axis=0) / 2)
    is_selected[factors.motif_indices] = (np.abs(loadings) >= fitted_thresholds).any(axis=1)
    return np.flatnonzero(is_selected)
