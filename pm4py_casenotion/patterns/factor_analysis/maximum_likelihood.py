"""Maximum-likelihood factor analysis and varimax, with the conventions of R's ``factanal``."""

from dataclasses import dataclass

import numpy as np

from pm4py_casenotion.core.arrays import BoolArray, FloatArray

MIN_UNIQUENESS = 0.005
MAX_ITERATIONS = 2000
ZERO_TOLERANCE = 1e-9
"""A standard deviation up to this value is treated as zero."""
_MAX_VARIMAX_ITERATIONS = 1000
_CONVERGENCE_TOLERANCE = 1e-3
_MIN_EIGENVALUE = 1e-10
_MIN_FACTOR_LOADING = 1e-6
_MIN_IMPLIED_UNIQUENESS = 0.2
_BIPOLAR_RATIO = 0.75

# A motif defines an opposite pattern if its row of loadings meets all three conditions.
_MIN_OPPOSITE_NORM = 0.7
_MIN_OPPOSITE_RATIO = 0.85  # of the norm to the top loading of the opposed factor
_MAX_OPPOSITE_COSINE = 0.1  # with any existing pattern


@dataclass(frozen=True, eq=False)
class FactorFit:
    """A factor model fitted to a correlation matrix."""

    loadings: FloatArray
    uniqueness: FloatArray
    objective: float | None
    """R's discrepancy, or None if the correlation matrix is singular."""
    converged: bool


def fit_factors(
    correlation: FloatArray, factor_count: int, initial_points: list[FloatArray]
) -> FactorFit:
    """Return the best varimax-rotated fit over the uniquenesses in ``initial_points``."""
    from scipy.optimize import minimize

    def compute_unrotated_solution(log_uniqueness: FloatArray) -> tuple[FloatArray, FloatArray]:
        noise_std = np.exp(log_uniqueness / 2)
        eigenvalues, eigenvectors = np.linalg.eigh(correlation / np.outer(noise_std, noise_std))
        eigenvalues = eigenvalues[::-1]
        eigenvectors = eigenvectors[:, ::-1][:, :factor_count]
        factor_stds = np.sqrt(np.maximum(eigenvalues[:factor_count] - 1, 0))
        return eigenvalues, noise_std[:, None] * eigenvectors * factor_stds

    # The constant log det R is omitted because it is infinite for collinear motifs.
    def compute_discrepancy(log_uniqueness: FloatArray) -> tuple[float, FloatArray]:
        eigenvalues, loadings = compute_unrotated_solution(log_uniqueness)
        leading_eigenvalues = np.maximum(eigenvalues[:factor_count], 1)
        uniqueness = np.exp(log_uniqueness)
        discrepancy = (
            log_uniqueness.sum()
            + eigenvalues.sum()
            + (np.log(leading_eigenvalues) + 1 - leading_eigenvalues).sum()
        )
        return float(discrepancy), ((loadings**2).sum(axis=1) + uniqueness - 1) / uniqueness

    motif_count, lower_bound = len(correlation), np.log(MIN_UNIQUENESS)
    results = [
        minimize(
            compute_discrepancy,
            np.log(np.clip(initial_point, MIN_UNIQUENESS, 1)),
            jac=True,
            method="L-BFGS-B",
            bounds=[(lower_bound, 0)] * motif_count,
            options={"maxiter": MAX_ITERATIONS, "ftol": 1e-13, "gtol": 1e-7},
        )
        for initial_point in initial_points
    ]
    best_result = min(results, key=lambda result: result.fun)
    projected_gradient = np.clip(best_result.x - best_result.jac, lower_bound, 0) - best_result.x
    spectrum = np.linalg.eigvalsh(correlation)
    is_singular = spectrum[0] <= _MIN_EIGENVALUE
    objective = (
        None if is_singular else float(best_result.fun - np.log(spectrum).sum() - motif_count)
    )
    loadings = compute_unrotated_solution(best_result.x)[1]
    loadings = loadings[:, np.abs(loadings).max(axis=0) > _MIN_FACTOR_LOADING]
    rotated = loadings @ compute_varimax_rotation(loadings, normalize=True)
    rotated = rotated @ build_ordering_matrix(rotated, power=1)
    converged = bool(np.abs(projected_gradient).max() < _CONVERGENCE_TOLERANCE)
    return FactorFit(rotated, np.exp(best_result.x), objective, converged)


def generate_initial_points(
    correlation: FloatArray, factor_count: int, point_count: int, random: np.random.Generator
) -> list[FloatArray]:
    """Return ``point_count`` initial uniqueness vectors: R's default, then random ones."""
    motif_count = len(correlation)
    precision = np.diag(np.linalg.inv(correlation + 1e-8 * np.eye(motif_count)))
    return [
        (1 - factor_count / (2 * motif_count)) / precision,
        *random.uniform(0.05, 0.95, (point_count - 1, motif_count)),
    ]


def compute_varimax_rotation(
    loadings: FloatArray, *, normalize: bool, tolerance: float = 1e-5
) -> FloatArray:
    """Return the varimax rotation matrix of ``loadings``, with R's stopping rule.

    :param normalize: apply Kaiser normalization to the rows first.
    :param tolerance: stop when the criterion improves by less than this fraction.
    """
    rotation = np.eye(loadings.shape[1])
    if len(rotation) < 2:
        return rotation
    if normalize:
        loadings = loadings / np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1e-12)
    criterion = 0.0
    for _ in range(_MAX_VARIMAX_ITERATIONS):
        rotated = loadings @ rotation
        squares = rotated * rotated
        gradient = loadings.T @ (rotated * (squares - squares.mean(axis=0)))
        left, singular_values, right = np.linalg.svd(gradient)
        rotation = left @ right
        previous_criterion = criterion
        criterion = singular_values.sum()
        if criterion <= previous_criterion * (1 + tolerance):
            break
    return rotation


def build_opposite_expansion(loadings: FloatArray, scores: FloatArray) -> FloatArray:
    """Return a matrix that extends ``loadings`` by a column for each opposite pattern.

    If each user follows one of three patterns, two factors span all of them, and the third
    group only has low ``scores`` on both. That group gets a separate column. The matrix has
    orthonormal rows, so the total explained variance is unchanged.

    >>> loadings, scores = np.array([[0.9], [0.8], [-0.85]]), np.array([[1.0], [-1.0]])
    >>> build_opposite_expansion(loadings, scores).round(2).tolist()
    [[0.71, -0.71]]
    """
    axes = np.eye(loadings.shape[1])
    norms = np.linalg.norm(loadings, axis=1)
    for motif_index in np.argsort(-norms)[: (norms >= _MIN_OPPOSITE_NORM).sum()]:
        direction = loadings[motif_index] / norms[motif_index]
        opposed_loading = loadings[:, direction.argmin()].max()
        is_uncovered = (direction @ axes).max() < _MAX_OPPOSITE_COSINE
        if is_uncovered and norms[motif_index] >= _MIN_OPPOSITE_RATIO * opposed_loading:
            projection = scores @ direction
            # Skewness below -1 means a few low outliers, not a group of users with high scores.
            if (projection**3).mean() > -((projection**2).mean() ** 1.5):
                axes = np.column_stack([axes, direction])
    if axes.shape[1] == len(axes):
        return axes
    left, _, right = np.linalg.svd(axes, full_matrices=False)
    return left @ right


def mark_bipolar_factors(loadings: FloatArray) -> BoolArray:
    """Return whether each factor has a negative loading almost as large as its top loading."""
    return -loadings.min(axis=0, initial=0) >= _BIPOLAR_RATIO * loadings.max(axis=0, initial=0)


def build_ordering_matrix(loadings: FloatArray, power: int) -> FloatArray:
    """Return the signed permutation that sorts factors by descending variance.

    The sign makes the column sums of ``loadings ** power`` non-negative.
    """
    signs = np.diag(np.where((loadings**power).sum(axis=0) < 0, -1.0, 1.0))
    return signs[:, np.argsort(-(loadings**2).sum(axis=0), kind="stable")]


def compute_regression_weights(covariance: FloatArray, loadings: FloatArray) -> FloatArray:
    """Return Thomson's weights, which map standardized counts to factor scores."""
    return np.linalg.pinv(covariance, 1e-10, hermitian=True) @ loadings


def compute_implied_weights(loadings: FloatArray) -> FloatArray:
    """Return regression weights under the covariance that ``loadings`` implies.

    Under the observed covariance, a motif with no loading would get a negative weight if it
    overlaps a motif of the pattern.
    """
    uniqueness = np.maximum(1 - (loadings**2).sum(axis=1), _MIN_IMPLIED_UNIQUENESS)
    return compute_regression_weights(loadings @ loadings.T + np.diag(uniqueness), loadings)


def mark_member_motifs(loadings: FloatArray) -> BoolArray:
    """Return the mask of each pattern's motifs: those with at least half its top loading."""
    return (loadings >= loadings.max(axis=0, initial=0) / 2) & (loadings > 0)


def compute_correlation(values: FloatArray) -> FloatArray:
    """Return the correlation matrix of the columns of ``values``, with 0 for constant columns."""
    centered = values - values.mean(axis=0)
    centered /= np.maximum(np.linalg.norm(centered, axis=0), 1e-12)
    correlation = centered.T @ centered
    np.fill_diagonal(correlation, 1)
    return correlation
