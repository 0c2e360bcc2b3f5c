"""Stability of patterns under resampling of users."""

from collections.abc import Callable

import numpy as np

from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.core.progress import report_progress

MIN_STABLE_CONGRUENCE = 0.85
"""The conventional threshold for fair similarity of two factors."""


def compute_stability(
    loadings: FloatArray,
    refit: Callable[[IntArray], FloatArray],
    user_count: int,
    resamples: int,
    random: np.random.Generator,
) -> FloatArray:
    """Return the mean Tucker congruence of each pattern with its match in ``resamples`` refits.

    Each refit uses half of the users, drawn without replacement: such a sample has the variance
    of a bootstrap sample but no duplicates. A pattern without a match contributes 0.
    """
    from scipy.optimize import linear_sum_assignment

    matched_congruences = np.zeros((resamples, loadings.shape[1]))
    for index in range(resamples):
        sample_loadings = refit(np.sort(random.permutation(user_count)[: (user_count + 1) // 2]))
        congruence = np.abs(_normalize_columns(loadings).T @ _normalize_columns(sample_loadings))
        rows, columns = linear_sum_assignment(congruence, maximize=True)
        matched_congruences[index, rows] = congruence[rows, columns]
        report_progress("Resampling users", (index + 1) / resamples)
    return matched_congruences.mean(axis=0) if resamples else np.full(loadings.shape[1], np.nan)


def _normalize_columns(loadings: FloatArray) -> FloatArray:
    return loadings / np.maximum(np.linalg.norm(loadings, axis=0), 1e-12)
