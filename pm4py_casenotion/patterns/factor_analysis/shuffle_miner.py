"""The default miner: factors of residual counts that pass a permutation test."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, cast

import numpy as np
from annotated_types import Ge, Le, Lt

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.formatting import format_count
from pm4py_casenotion.patterns.contrast import SessionContrast
from pm4py_casenotion.patterns.factor_analysis.fixed_noise import (
    Factors,
    fit_fixed_noise_factors,
    select_loading_motifs,
)
from pm4py_casenotion.patterns.factor_analysis.maximum_likelihood import (
    compute_implied_weights,
    mark_member_motifs,
)
from pm4py_casenotion.patterns.factor_analysis.normalization import Residuals, SessionTables
from pm4py_casenotion.patterns.factor_analysis.permutation_test import (
    PermutationTestResult,
    add_ridge,
    adjust_for_session_length,
    run_permutation_test,
)
from pm4py_casenotion.patterns.factor_analysis.result import (
    MAX_OUTLIER_USER_COUNT,
    CurvePoint,
    InsufficientDataError,
    MiningResult,
    standardize_weights,
)
from pm4py_casenotion.patterns.preprocessing.flexible_motifs import FlexibleMotif
from pm4py_casenotion.patterns.preprocessing.motifs import AnyMotif, Motif
from pm4py_casenotion.patterns.preprocessing.sessions import (
    MIN_USER_COUNT,
    Sessions,
    build_aggregation_matrix,
)

_DEFAULT_CANDIDATE_COUNT, _MAX_TESTED_ACTION_COUNT, _LEADING_MOTIF_COUNT = 250, 100, 3
_MIN_UNEXPLAINED_SHARE = 0.6
"""A factor of action counts is new if the factors of motif counts leave this much variance."""
_MIN_RETURNING_SHARE, _MIN_CONCLUSIVE_USER_COUNT = 0.5, 60
_MIN_SESSIONS_PER_MOTIF = 10
_MAX_VOLUME_RATIO = 8  # relative to the winsorized mean number of sessions per user
_VOLUME_QUANTILE = 0.95
_MAX_OUTLIER_FRACTION = 0.8


def mine_with_permutation_test(
    sessions: Sessions,
    *,
    n_patterns: Annotated[int, Ge(1)] | None = None,
    min_loading: Annotated[float, Ge(0), Lt(1)] = 0.3,
    shuffles: Annotated[int, Ge(19), Le(499)] = 39,
    consecutive_only: bool = False,
    random_state: int = 0,
) -> MiningResult:
    """Correct counts for volume, and keep the factors that pass a permutation test of sessions.

    :param n_patterns: the maximum number of patterns; the strongest are kept.
    :param min_loading: remove motifs whose loadings are all below this value; 0 keeps all.
    :param shuffles: the number of permutations. The false positive rate is below its inverse.
    :param consecutive_only: do not search for motifs with gaps or in any order.
    :param random_state: the seed of the permutations.
    """
    is_tested = _select_tested_users(sessions)
    tested = sessions if is_tested.all() else sessions.select_users(is_tested)
    random = np.random.default_rng(random_state)
    fit_motifs = functools.partial(
        _fit_motifs, tested, _subsample_heavy_users(tested, random), min_loading, shuffles, random
    )
    motifs = _select_eligible_motifs(
        tested,
        tested.steps.find_frequent_motifs(
            tested.window, tested.n_motifs or _DEFAULT_CANDIDATE_COUNT
        ),
    )
    result, scores = fit_motifs(motifs)
    if not consecutive_only:
        # Actions that are spread over many windows are detectable by their own counts.
        action_scores = fit_motifs(_select_eligible_motifs(tested, _list_actions(tested)))[1]
        if flexible_motifs := _find_flexible_motifs(tested, result, scores, action_scores):
            kept_count = tested.n_motifs and max(tested.n_motifs - len(flexible_motifs), 0)
            extended = fit_motifs([*motifs[:kept_count], *flexible_motifs])[0]
            result = extended if extended.measure else result
    if result.measure is None:
        return replace(result, notes=[_explain_null_result(sessions, len(motifs), shuffles)])

    def refit_loadings(user_indices: IntArray) -> FloatArray:
        assert result.refit is not None
        return result.refit((np.cumsum(is_tested) - 1)[user_indices[is_tested[user_indices]]])

    values = result.measure.compute_values(sessions, sessions.session_users)
    return replace(
        result,
        loadings=result.loadings[:, :n_patterns],
        weights=standardize_weights(result.weights[:, :n_patterns], values),
        strength=None if result.strength is None else result.strength[:n_patterns],
        refit=refit_loadings,
        requires_distinctive_motifs=True,
    )


def _find_flexible_motifs(
    sessions: Sessions, result: MiningResult, scores: FloatArray, action_scores: FloatArray
) -> list[FlexibleMotif]:
    """Return the flexible motifs that explain a significant factor better than consecutive ones.

    The search starts from significant factors only, so it adds no false positive logs.
    """
    fitted = cast(list[Motif], result.measure.motifs if result.measure else [])
    factors = [
        (column, [fitted[index] for index in np.argsort(-loadings)[:_LEADING_MOTIF_COUNT]])
        for column, loadings in zip(scores.T, result.loadings.T, strict=True)
    ]
    residuals = action_scores - scores @ np.linalg.lstsq(scores, action_scores)[0]
    is_new = residuals.var(axis=0) > _MIN_UNEXPLAINED_SHARE * action_scores.var(axis=0)
    factors += [(column, []) for column in action_scores.T[is_new]]
    motifs = []
    for column, leading_motifs in factors:
        is_high = (column > column.std() / 2)[sessions.session_users]
        contrast = SessionContrast(sessions.steps, is_high)
        motifs.append(contrast.find_flexible_motif(leading_motifs))
    return _select_eligible_motifs(sessions, [motif for motif in dict.fromkeys(motifs) if motif])


def _fit_motifs(
    sessions: Sessions,
    session_mask: BoolArray,
    min_loading: float,
    shuffles: int,
    random: np.random.Generator,
    motifs: Sequence[AnyMotif],
) -> tuple[MiningResult, FloatArray]:
    """Return the significant factors of ``motifs`` with unscaled weights, and the users' scores."""
    no_scores = np.zeros((len(sessions.active_streams), 0))
    if not motifs:
        return MiningResult(motifs), no_scores
    tables = SessionTables.from_sessions(sessions, motifs, session_mask=session_mask)
    test = run_permutation_test(sessions, tables, session_mask, shuffles, random)
    covariance = adjust_for_session_length(test, sessions)
    factors_by_size, thresholds = _test_motif_subsets(test, covariance)

    def get_sort_key(size: int) -> tuple[int, float]:
        ratios = factors_by_size[size].ratios
        return len(ratios), float(np.log(ratios / thresholds[size]).sum())

    best_size = max(factors_by_size, key=get_sort_key)
    curve = [
        CurvePoint(size, len(factors.ratios), factors.explained_variance)
        for size, factors in factors_by_size.items()
    ]
    model_fields: dict[str, Any] = {"n_motifs": best_size, "chance_ratio": thresholds[best_size]}
    selected_factors = factors_by_size[best_size]
    if not len(selected_factors.ratios):
        return MiningResult(motifs, curve=curve, model_fields=model_fields), no_scores

    motif_indices = select_loading_motifs(test, selected_factors, min_loading)
    factor_count = len(selected_factors.ratios) + selected_factors.outlier_factor_count
    final_factors = fit_fixed_noise_factors(test, motif_indices, factor_count)
    if selected_factors.outlier_factor_count:
        final_factors = final_factors.select_significant(test, threshold=1.0)
    residuals = test.residuals[:, motif_indices]
    null_covariance = test.null_covariance[np.ix_(motif_indices, motif_indices)]
    loadings, axes = final_factors.extract_patterns(residuals)
    ratios = (residuals @ axes).var(axis=0) / (axes * (null_covariance @ axes)).sum(axis=0)

    def refit_loadings(user_indices: IntArray) -> FloatArray:
        sample = residuals[user_indices]
        sample_covariance = sample.T @ sample / max(len(sample), 1)
        factors = fit_fixed_noise_factors(test, motif_indices, factor_count, sample_covariance)
        return factors.extract_patterns(sample)[0]

    measure = Residuals.from_sessions(sessions, [*motifs], tables).select_motifs(motif_indices)
    # Only member motifs contribute, so that the absence of other motifs cannot raise a score.
    weights = compute_implied_weights(loadings * mark_member_motifs(loadings))
    stds = test.scale[motif_indices] * np.sqrt(np.diag(add_ridge(test.covariance))[motif_indices])
    result = MiningResult(
        motifs,
        measure=measure,
        loadings=loadings,
        weights=weights / stds[:, None],
        refit=refit_loadings,
        strength=ratios,
        curve=curve,
        model_fields={**model_fields, "eigenvalues": selected_factors.ratios.tolist()},
    )
    return result, residuals @ axes


def _test_motif_subsets(
    test: PermutationTestResult, covariance: FloatArray
) -> tuple[dict[int, Factors], dict[int, float]]:
    """Return the significant factors and the applied threshold for each subset size."""
    fits = {}
    for size in test.global_thresholds:
        indices = test.ranking[:size]
        fits[size] = fit_fixed_noise_factors(
            test, indices, size, covariance[np.ix_(indices, indices)]
        )
    is_null_rejected = any(
        len(fits[size].select_significant(test, threshold).ratios)
        for size, threshold in test.global_thresholds.items()
    )
    thresholds = test.factor_thresholds if is_null_rejected else test.global_thresholds
    factors = {size: fit.select_significant(test, thresholds[size]) for size, fit in fits.items()}
    return factors, thresholds


def _select_tested_users(sessions: Sessions) -> BoolArray:
    """Return the mask of the returning users if they are a minority, and otherwise of all users.

    A user with one session cannot differ from a permutation, and dilutes the variance ratio.
    """
    is_returning = np.bincount(sessions.session_users) > 1
    if is_returning.sum() < MIN_USER_COUNT:
        raise _build_returning_users_error(is_returning)
    return is_returning | (is_returning.mean() >= _MIN_RETURNING_SHARE)


def _build_returning_users_error(is_returning: BoolArray) -> InsufficientDataError:
    return InsufficientDataError(
        f"Of its {len(is_returning):,} users, {is_returning.sum()} came for more than one session: "
        "too few returning users to tell a habit from chance. If a user's visits were run "
        "together, cut them with a shorter timeout. To group users by what they did in single "
        "visits, use discover_clusters."
    )


def _explain_null_result(sessions: Sessions, motif_count: int, shuffles: int) -> str:
    """Return what a test without a significant factor shows. Raise if it shows nothing."""
    is_returning = np.bincount(sessions.session_users) > 1
    returning_count = int(is_returning.sum())
    if returning_count < _MIN_CONCLUSIVE_USER_COUNT and is_returning.mean() < _MIN_RETURNING_SHARE:
        raise _build_returning_users_error(is_returning)
    if not motif_count:
        raise InsufficientDataError(
            f"No motif of {sessions.window} steps is in {_MIN_SESSIONS_PER_MOTIF} sessions of "
            "several users. Use a longer log, a smaller window, or actions to merge similar "
            "activities."
        )
    note = (
        f"On {format_count(motif_count, 'motif')}, the {returning_count:,} returning users differ "
        f"no more than when their sessions are dealt out among them at random ({shuffles} "
        "shuffles)."
    )
    if single_count := len(is_returning) - returning_count:
        users = format_count(single_count, "user")
        note += f" No habit can be tested for the {users} with one session."
    return note


def _subsample_heavy_users(sessions: Sessions, random: np.random.Generator) -> BoolArray:
    """Return a session mask that subsamples users who would dominate the expected counts."""
    session_counts = np.bincount(sessions.session_users)
    winsorized_counts = np.minimum(session_counts, np.quantile(session_counts, _VOLUME_QUANTILE))
    max_session_count = _MAX_VOLUME_RATIO * winsorized_counts.mean()
    draws = random.random(len(sessions.session_users))
    is_sampled = draws * session_counts[sessions.session_users] < max_session_count
    return is_sampled | sessions.first[sessions.starts]


def _list_actions(sessions: Sessions) -> list[FlexibleMotif]:
    """Return the most frequent actions as motifs."""
    codes = np.argsort(-np.bincount(sessions.activity), kind="stable")[:_MAX_TESTED_ACTION_COUNT]
    return [FlexibleMotif("scattered", (action,)) for action in sessions.activities[codes]]


def _select_eligible_motifs[Item: AnyMotif](sessions: Sessions, motifs: list[Item]) -> list[Item]:
    """Return the ``motifs`` that occur in enough sessions of several users."""
    if not motifs:
        return []
    indicators = sessions.steps.count_motifs(motifs).sign()
    session_counts = (build_aggregation_matrix(sessions.session_users) @ indicators).tocsc()
    columns = np.split(session_counts.data, session_counts.indptr[1:-1])
    top_totals = np.array([np.sort(column)[-MAX_OUTLIER_USER_COUNT:].sum() for column in columns])
    totals = session_counts.sum(axis=0)
    # A motif dominated by a bot would inflate the expected counts of all other users.
    is_dominated = top_totals > _MAX_OUTLIER_FRACTION * totals
    is_eligible = (totals >= _MIN_SESSIONS_PER_MOTIF) & ~is_dominated
    return [motifs[index] for index in np.flatnonzero(is_eligible)]
