"""The published method: raw counts, the Kaiser rule and a grid search over the motif count."""

from typing import Annotated

import numpy as np
from annotated_types import Ge, Lt

from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.core.formatting import format_count, format_items
from pm4py_casenotion.core.progress import report_progress
from pm4py_casenotion.patterns.factor_analysis.maximum_likelihood import (
    ZERO_TOLERANCE,
    FactorFit,
    compute_correlation,
    compute_regression_weights,
    fit_factors,
    generate_initial_points,
)
from pm4py_casenotion.patterns.factor_analysis.normalization import RawCounts
from pm4py_casenotion.patterns.factor_analysis.result import (
    CurvePoint,
    InsufficientDataError,
    MiningResult,
)
from pm4py_casenotion.patterns.preprocessing.sessions import Sessions

_MOTIF_COUNT_GRID = range(12, 61, 6)
_MIN_MOTIF_COUNT = 3
_MIN_USERS_PER_MOTIF = 3  # the lowest ratio that the paper cites
_MIN_RELATIVE_VARIANCE = 0.95
_GRID_START_COUNT = 2
_NO_TEST_NOTE = (
    "The variant 'paper' does not test patterns against chance, and its scores also measure how "
    "active a user is. It reports patterns in pure noise."
)


def mine_with_kaiser_rule(
    sessions: Sessions,
    *,
    n_patterns: Annotated[int, Ge(1)] | None = None,
    min_loading: Annotated[float, Ge(0), Lt(1)] = 0.3,
    starts: Annotated[int, Ge(1)] = 30,
    random_state: int = 0,
) -> MiningResult:
    """Factor raw motif counts and keep eigenvalues above 1, as the paper does.

    :param n_patterns: the number of factors; by default the Kaiser rule decides.
    :param min_loading: remove motifs whose loadings are all below this value; 0 keeps all.
    :param starts: the number of initial points for the likelihood optimization.
    :param random_state: the seed of the initial points.
    """
    random = np.random.default_rng(random_state)
    user_count = len(sessions.active_streams)
    max_motif_count = sessions.n_motifs or min(
        _MOTIF_COUNT_GRID[-1], max(user_count // _MIN_USERS_PER_MOTIF, _MOTIF_COUNT_GRID[0])
    )
    motifs = sessions.steps.find_frequent_motifs(sessions.window, max_motif_count)
    measure = RawCounts.from_sessions(sessions, [*motifs])
    values = measure.compute_values(sessions, sessions.session_users)
    correlation, stds = compute_correlation(values), values.std(axis=0, ddof=1)
    varying_indices = np.flatnonzero(stds > ZERO_TOLERANCE)
    if len(varying_indices) < _MIN_MOTIF_COUNT:
        raise InsufficientDataError(
            f"Users differ in the counts of {format_count(len(varying_indices), 'motif')}, and "
            f"factor analysis needs {_MIN_MOTIF_COUNT}."
        )

    def fit_with_pruning(motif_count: int, start_count: int) -> tuple[IntArray, FactorFit]:
        initial_count = max(_MIN_MOTIF_COUNT, (varying_indices < motif_count).sum())
        motif_indices = varying_indices[:initial_count]
        while True:
            submatrix = correlation[np.ix_(motif_indices, motif_indices)]
            factor_count = min(
                n_patterns or _count_kaiser_factors(submatrix),
                _compute_ledermann_bound(len(submatrix)),
            )
            initial_points = generate_initial_points(submatrix, factor_count, start_count, random)
            fit = fit_factors(submatrix, factor_count, initial_points)
            is_retained = np.abs(fit.loadings).max(axis=1, initial=0) >= min_loading
            if is_retained.all() or is_retained.sum() < _MIN_MOTIF_COUNT:
                return motif_indices, fit
            motif_indices = motif_indices[is_retained]

    grid = [] if sessions.n_motifs else [size for size in _MOTIF_COUNT_GRID if size < len(motifs)]
    curve = []
    for motif_count in [*grid, len(motifs)]:
        report_progress("Choosing motifs", motif_count / len(motifs))
        _, fit = fit_with_pruning(motif_count, _GRID_START_COUNT)
        curve.append(_make_curve_point(motif_count, fit))
    motif_count = _select_motif_count(curve)
    motif_indices, fit = fit_with_pruning(motif_count, starts)
    curve = [
        _make_curve_point(motif_count, fit) if point.motif_count == motif_count else point
        for point in curve
    ]
    candidates = motifs[:motif_count]
    submatrix = correlation[np.ix_(motif_indices, motif_indices)]
    if not fit.loadings.size or np.abs(fit.loadings).max() < min_loading:
        return MiningResult(candidates, curve=curve, notes=["No motif loads on a factor."])

    def refit_loadings(user_indices: IntArray) -> FloatArray:
        sample_correlation = compute_correlation(values[np.ix_(user_indices, motif_indices)])
        return fit_factors(sample_correlation, fit.loadings.shape[1], [fit.uniqueness]).loadings

    constant_motifs = sessions.format_motifs(candidates)[stds[:motif_count] <= ZERO_TOLERANCE]
    return MiningResult(
        candidates,
        measure=measure.select_motifs(motif_indices),
        loadings=fit.loadings,
        weights=compute_regression_weights(submatrix, fit.loadings) / stds[motif_indices, None],
        refit=refit_loadings,
        curve=curve,
        notes=[
            _NO_TEST_NOTE,
            *_collect_fit_notes(fit, user_count, constant_motifs.tolist(), n_patterns),
        ],
        model_fields={
            "objective": fit.objective,
            "eigenvalues": np.linalg.eigvalsh(submatrix)[::-1].tolist(),
        },
    )


def _count_kaiser_factors(correlation: FloatArray) -> int:
    return max(1, int((np.linalg.eigvalsh(correlation) > 1 + ZERO_TOLERANCE).sum()))


def _compute_ledermann_bound(motif_count: int) -> int:
    """Return the largest number of factors that is identifiable from ``motif_count`` motifs."""
    return int((2 * motif_count + 1 - np.sqrt(8 * motif_count + 1)) / 2)


def _make_curve_point(motif_count: int, fit: FactorFit) -> CurvePoint:
    explained_variance = float((fit.loadings**2).sum() / len(fit.loadings))
    return CurvePoint(motif_count, fit.loadings.shape[1], explained_variance)


def _select_motif_count(curve: list[CurvePoint]) -> int:
    """Return the count with the most motifs per factor among those near the best variance.

    The paper makes this choice by inspecting a plot of ``curve``.
    """
    threshold = _MIN_RELATIVE_VARIANCE * max(point.explained_variance for point in curve)
    return max(
        (point.motif_count / max(point.pattern_count, 1), point.motif_count)
        for point in curve
        if point.explained_variance >= threshold
    )[1]


def _collect_fit_notes(
    fit: FactorFit, user_count: int, constant_motifs: list[str], n_patterns: int | None
) -> list[str]:
    motif_count, factor_count = fit.loadings.shape
    motifs_text = format_count(motif_count, "motif")
    notes = []
    if constant_motifs:
        notes.append(
            f"Left out, as all users have the same count: {format_items(constant_motifs, 3)}."
        )
    if n_patterns is not None and factor_count < n_patterns:
        notes.append(f"{motifs_text} support only {format_count(factor_count, 'factor')}.")
    if user_count < _MIN_USERS_PER_MOTIF * motif_count:
        notes.append(
            f"{format_count(user_count, 'user')} are too few for {motifs_text}: the loadings are "
            f"unreliable below {_MIN_USERS_PER_MOTIF} users for each."
        )
    if fit.objective is None:
        notes.append(
            "Some motifs' counts follow exactly from others', so the fit has no objective value."
        )
    if not fit.converged:
        notes.append(
            "The search for the best fit did not converge; this is the best one found. Try more "
            "starts, or fewer motifs."
        )
    return notes
