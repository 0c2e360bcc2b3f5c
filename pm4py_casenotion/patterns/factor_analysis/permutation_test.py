"""Test whether users differ more than under a random reassignment of their sessions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.progress import report_progress
from pm4py_casenotion.patterns.factor_analysis.normalization import ROOT_OFFSET, SessionTables
from pm4py_casenotion.patterns.factor_analysis.result import MAX_OUTLIER_USER_COUNT
from pm4py_casenotion.patterns.preprocessing.sessions import Sessions, build_aggregation_matrix

_MIN_VARIANCE_RATIO = 1.25
"""The minimum effect size. With many users, negligible effects are also significant."""
_SUBSET_SIZES = (2, 4, 8, 16, 32, 64, 128)
_MAX_SAMPLED_USER_COUNT = 2000
"""Each permutation uses a new sample of users. Sampling can only raise the thresholds."""
_THRESHOLD_MARGIN = 1.2
_MIN_THRESHOLD_Z_SCORE = 3.3
"""Lower bound on the permutation threshold, in standard deviations."""
_MIN_NULL_VARIANCE = 1e-6
_DENOMINATOR_OFFSET = 1e-3
_RIDGE = 0.1


@dataclass(frozen=True, eq=False)
class PermutationTestResult:
    """Users' residuals and their null distribution."""

    residuals: FloatArray
    """Of shape (users, motifs), divided by ``scale``."""
    scale: FloatArray
    """The standard deviation of each motif under the null hypothesis."""
    covariance: FloatArray
    null_covariance: FloatArray
    """The mean covariance of the permutations. Overlapping windows make it non-diagonal."""
    ranking: IntArray
    """Motif indices by descending excess variance."""
    global_thresholds: dict[int, float]
    """By number of top-ranked motifs, the variance ratio that rejects the null hypothesis."""
    factor_thresholds: dict[int, float]
    """The lower thresholds for individual factors, which apply only after that rejection."""


def run_permutation_test(
    sessions: Sessions,
    tables: SessionTables,
    session_mask: BoolArray,
    permutation_count: int,
    random: np.random.Generator,
) -> PermutationTestResult:
    """Permute the sessions in ``session_mask`` among users within groups, and derive thresholds.

    A weak pattern is undetectable among many motifs, and a broad one requires many. Motifs are
    therefore ranked by excess variance, and top subsets of several sizes are tested. Each
    permutation undergoes the same selection, which preserves the significance level.
    """
    user_count = len(sessions.active_streams)
    offsets = (tables.counts.sum(axis=0) / user_count + ROOT_OFFSET).astype(np.float32)
    probabilities = tables.probabilities.astype(np.float32)

    null_covariances = np.empty((permutation_count, len(offsets), len(offsets)), dtype=np.float32)
    permutations = _iter_permutations(sessions, session_mask, permutation_count, random)
    for index, assignment in enumerate(permutations):
        observed, expected = tables.compute_observed_and_expected(assignment, probabilities)
        residuals = _compute_root_residuals(observed, expected, offsets)
        null_covariances[index] = residuals.T @ residuals / len(residuals)
        report_progress("Shuffling sessions", (index + 1) / permutation_count)

    assignment = build_aggregation_matrix(sessions.session_users)
    observed, expected = tables.compute_observed_and_expected(assignment, probabilities)
    residuals = _compute_debiased_residuals(observed, expected, offsets)

    variances = np.einsum("bii->bi", null_covariances).astype(float)
    # An infinite scale prevents rounding errors of constant motifs from being amplified.
    mean_variances = variances.mean(axis=0)
    scale = np.sqrt(np.where(mean_variances > _MIN_NULL_VARIANCE, mean_variances, np.inf))
    null_covariances /= np.outer(scale, scale)
    variances /= scale**2
    residuals /= scale.astype(np.float32)

    subset_sizes = sorted({min(size, len(scale)) for size in _SUBSET_SIZES})
    max_ratios = _compute_null_max_ratios(null_covariances, variances, subset_sizes)
    global_thresholds, factor_thresholds = _compute_thresholds(max_ratios).tolist()
    covariance = (residuals.T @ residuals).astype(float) / user_count
    return PermutationTestResult(
        residuals=residuals,
        scale=scale,
        covariance=covariance,
        null_covariance=null_covariances.sum(axis=0, dtype=float) / permutation_count,
        ranking=_rank_motifs(np.diag(covariance), variances),
        global_thresholds=dict(zip(subset_sizes, global_thresholds, strict=True)),
        factor_thresholds=dict(zip(subset_sizes, factor_thresholds, strict=True)),
    )


def _compute_null_max_ratios(
    covariances: FloatArray, variances: FloatArray, subset_sizes: list[int]
) -> FloatArray:
    """Return the largest variance ratio of each permutation for each of ``subset_sizes``.

    Each permutation is compared with the others only, as the observed log is.
    """
    covariance_sum = covariances.sum(axis=0, dtype=float)
    max_ratios = np.empty((len(covariances), len(subset_sizes)))
    for index, covariance in enumerate(covariances):
        ranking = _rank_motifs(variances[index], np.delete(variances, index, axis=0))
        submatrix = np.ix_(ranking[: subset_sizes[-1]], ranking[: subset_sizes[-1]])
        signal = covariance[submatrix]
        noise = (covariance_sum[submatrix] - signal) / (len(covariances) - 1)
        max_ratios[index] = [
            _compute_variance_ratios(signal[:size, :size], noise[:size, :size])[-1]
            for size in subset_sizes
        ]
    return max_ratios


def _iter_permutations(
    sessions: Sessions, session_mask: BoolArray, permutation_count: int, random: np.random.Generator
) -> Iterator[sparse.csr_array]:
    """Yield ``permutation_count`` random assignment matrices of shape (users, sessions)."""
    session_indices = np.flatnonzero(session_mask).astype(np.int32)
    session_users = sessions.session_users[session_indices]
    session_groups = sessions.session_groups[session_indices]
    user_count = len(sessions.active_streams)
    session_counts = np.bincount(session_users)
    group_order = np.argsort(session_groups, kind="stable")
    blocks = np.split(group_order, np.flatnonzero(np.diff(session_groups[group_order])) + 1)
    for _ in range(permutation_count):
        is_sampled = random.permutation(user_count) < _MAX_SAMPLED_USER_COUNT
        is_assigned = is_sampled[session_users]
        assigned_sessions = np.empty_like(session_indices)
        for block in blocks:
            targets = block[is_assigned[block]]
            sources = random.choice(block, len(targets), replace=False)
            assigned_sessions[targets] = session_indices[sources]
        row_pointers = np.append(0, np.cumsum(session_counts[is_sampled])).astype(np.int32)
        csr_arrays = (
            np.ones(row_pointers[-1], dtype=np.float32),
            assigned_sessions[is_assigned],
            row_pointers,
        )
        yield sparse.csr_array(csr_arrays, shape=(len(row_pointers) - 1, len(session_mask)))


def _compute_root_residuals(
    observed: FloatArray, expected: FloatArray, offsets: FloatArray
) -> FloatArray:
    """Return centered differences of square roots, overwriting ``observed`` and ``expected``.

    Roots reduce the effect of bursts, and ``offsets`` down-weights users with low counts.
    Afterwards ``expected`` holds ``sqrt(expected + offsets)``.
    """
    for counts in (observed, expected):
        np.sqrt(np.add(counts, offsets, out=counts), out=counts)
    observed -= expected
    observed -= observed.mean(axis=0)
    return observed


def _compute_debiased_residuals(
    observed: FloatArray, expected: FloatArray, offsets: FloatArray
) -> FloatArray:
    """Return root residuals without the volume-dependent bias of the square root.

    If users differ, the root shrinks positive residuals more than negative ones, most of all for
    active users. That bias would appear as an additional factor.
    """
    volume, linear_residuals = expected.sum(axis=1), observed - expected
    regressor = volume / np.sqrt(volume + volume.mean())
    regressor -= regressor.mean()
    root_residuals = _compute_root_residuals(observed, expected, offsets)
    linear_residuals /= expected
    squared_norms = np.einsum("um,um->u", linear_residuals, linear_residuals)
    trimmed_regressor = regressor.copy()
    trimmed_regressor[np.argsort(squared_norms)[-MAX_OUTLIER_USER_COUNT:]] = 0
    bias = trimmed_regressor @ root_residuals - trimmed_regressor @ linear_residuals / 2
    root_residuals -= np.outer(regressor, bias / (regressor @ regressor + _DENOMINATOR_OFFSET))
    return root_residuals


def adjust_for_session_length(test: PermutationTestResult, sessions: Sessions) -> FloatArray:
    """Return the covariance of ``test`` minus half of the part explained by session length.

    Expected counts model window positions only approximately, and the error must not appear as a
    pattern. A real pattern also lengthens sessions, so the regressor is the user's median length
    and only half is removed. A pattern that occurs in most sessions then remains detectable.
    """
    median_lengths = pd.Series(sessions.steps.lengths).groupby(sessions.session_users).median()
    log_lengths = np.log(median_lengths.to_numpy())
    log_lengths -= log_lengths.mean()
    session_counts = np.bincount(sessions.session_users)
    user_weights = np.sqrt(session_counts**2 / (session_counts + session_counts.mean()))
    regressors = np.column_stack([user_weights * log_lengths, user_weights * log_lengths**2])
    basis = linalg.orth(regressors - regressors.mean(axis=0), rcond=1e-6)
    projection = basis.T.astype(np.float32) @ test.residuals
    return test.covariance - projection.T @ projection / len(session_counts) / 2


def _compute_variance_ratios(covariance: FloatArray, null_covariance: FloatArray) -> FloatArray:
    """Return the generalized eigenvalues of the two covariances in ascending order."""
    return linalg.eigh(
        add_ridge(covariance), add_ridge(null_covariance), eigvals_only=True, check_finite=False
    )


def add_ridge(covariance: FloatArray) -> FloatArray:
    """Return ``covariance`` plus a ridge term, because motif counts are almost collinear."""
    return covariance + _RIDGE * np.eye(len(covariance))


def _rank_motifs(variance: FloatArray, null_variances: FloatArray) -> IntArray:
    null_stds = null_variances.std(axis=0) + _DENOMINATOR_OFFSET
    z_scores = (variance - null_variances.mean(axis=0)) / null_stds
    return np.argsort(-z_scores, kind="stable")


def _compute_thresholds(max_ratios: FloatArray) -> FloatArray:
    """Return rows of global and per-factor thresholds, with a column for each subset size.

    The global thresholds exceed ``max_ratios`` of every permutation at every size by a margin.
    """
    log_ratios = np.log(max_ratios)
    means, stds = log_ratios.mean(axis=0), log_ratios.std(axis=0) + _DENOMINATOR_OFFSET
    max_z_score = max(((log_ratios - means) / stds).max(), _MIN_THRESHOLD_Z_SCORE)
    z_scores = np.array([[_THRESHOLD_MARGIN * max_z_score], [_MIN_THRESHOLD_Z_SCORE]])
    return np.maximum(np.exp(means + z_scores * stds), _MIN_VARIANCE_RATIO)
