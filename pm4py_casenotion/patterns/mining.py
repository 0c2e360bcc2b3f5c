"""Execution of a pattern miner, and assembly of the model's tables from its result."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.columns import normalize_column_name
from pm4py_casenotion.core.errors import warn
from pm4py_casenotion.core.formatting import format_count
from pm4py_casenotion.core.hookspecs import Variant
from pm4py_casenotion.core.label_encoding import TEXT_DTYPE
from pm4py_casenotion.core.options import call_with_declared_options
from pm4py_casenotion.patterns.contrast import SessionContrast
from pm4py_casenotion.patterns.factor_analysis.maximum_likelihood import (
    compute_correlation,
    mark_bipolar_factors,
    mark_member_motifs,
)
from pm4py_casenotion.patterns.factor_analysis.result import (
    CURVE_COLUMNS,
    InsufficientDataError,
    MiningResult,
    build_result_from_loadings,
    compute_winsorized_std,
    validate_loadings,
)
from pm4py_casenotion.patterns.factor_analysis.stability import compute_stability
from pm4py_casenotion.patterns.naming import build_pattern_name
from pm4py_casenotion.patterns.nets import rank_member_motifs
from pm4py_casenotion.patterns.preprocessing.flexible_motifs import FlexibleMotif
from pm4py_casenotion.patterns.preprocessing.motifs import get_window, select_window
from pm4py_casenotion.patterns.preprocessing.sessions import (
    DEFAULT_MOTIF_COUNT,
    MIN_USER_COUNT,
    Sessions,
    find_main_groups,
)
from pm4py_casenotion.patterns.prevalence import (
    compute_prevalence,
    mark_distinct_patterns,
    select_distinctive_members,
)
from pm4py_casenotion.patterns.scoring.motif_usage import TREND_COLUMNS, compute_trend
from pm4py_casenotion.patterns.scoring.user_scores import score_users

_CLASS_LIMIT = 0.5  # In standard deviations: about the terciles of a normal distribution.
_GROUP_COLUMN_NAMES = ("course", "coursename", "courseid", "cohort")


def mine_patterns(
    sessions: Sessions,
    variant: Variant,
    options: Mapping[str, Any],
    *,
    window: int | None,
    n_motifs: int | None,
    resamples: int,
    random_state: int,
) -> dict[str, Any]:
    """Run ``variant`` with ``options`` on ``sessions``, and return fields of ``Patterns``."""
    window_table = sessions.steps.build_window_table(window or 0)
    window = window or select_window(window_table, sessions.steps.lengths)
    sessions = sessions.configure_motifs(window, n_motifs)

    def run_miner(subset: Sessions) -> Any:
        return call_with_declared_options(
            variant.function, subset, **options, random_state=random_state
        )

    try:
        _validate_log_size(sessions)
        result = run_miner(sessions)
        if not isinstance(result, MiningResult):
            result = build_result_from_loadings(result, sessions, variant.name)
            result = replace(
                result, refit=_make_plugin_refit(run_miner, sessions, result, variant.name)
            )
    except InsufficientDataError as error:
        note = f"The log is too small or too uniform to show patterns. {error}"
        warn(note)
        result = MiningResult(
            sessions.steps.find_frequent_motifs(window, n_motifs or DEFAULT_MOTIF_COUNT),
            notes=[note],
        )

    motifs = result.measure.motifs if result.measure else []
    motif_labels, counts = sessions.format_motifs(motifs), sessions.steps.count_motifs(motifs)
    scores = score_users(sessions, result.measure, pd.DataFrame(result.weights))
    active_scores = scores.loc[sessions.users[sessions.active_streams]].to_numpy()
    class_limits = _CLASS_LIMIT * compute_winsorized_std(active_scores)
    is_member = mark_member_motifs(result.loadings)
    if result.requires_distinctive_motifs:
        is_high = (active_scores > class_limits)[sessions.session_users]
        is_member = select_distinctive_members(counts, result.loadings, is_member, is_high)
        is_kept = mark_distinct_patterns(counts @ is_member.astype(np.float32) > 0, is_high)
        result, scores = _drop_weak_patterns(result, is_kept), scores.loc[:, is_kept]
        active_scores, is_member = active_scores[:, is_kept], is_member[:, is_kept]
        class_limits = class_limits[is_kept]
    pattern_ids = pd.Index(
        [f"P{index + 1}" for index in range(result.loadings.shape[1])],
        dtype=TEXT_DTYPE,
        name="pattern",
    )
    has_pattern = counts @ is_member.astype(np.float32) > 0
    patterns, trend = _build_pattern_tables(
        sessions, result, active_scores, class_limits, has_pattern, pattern_ids
    )
    names = _name_patterns(sessions, result, active_scores, class_limits, is_member)
    patterns = pd.DataFrame(names, pattern_ids, dtype=TEXT_DTYPE).join(patterns)
    if result.refit is not None and len(pattern_ids):
        random = np.random.default_rng([random_state, 1])
        patterns["stability"] = compute_stability(
            result.loadings, result.refit, len(active_scores), resamples, random
        )
    return {
        "markers": sessions.steps.markers,
        "users": _build_volume_table(sessions),
        "window": get_window(motifs) or sessions.window,
        "window_table": window_table,
        "motif_curve": pd.DataFrame(result.curve, columns=CURVE_COLUMNS).set_index("motifs"),
        "motif_counts": sessions.count_motifs_by_user(result.candidates),
        "loadings": pd.DataFrame(result.loadings, motif_labels, pattern_ids),
        "scores": scores.set_axis(pattern_ids, axis="columns"),
        "members": pd.DataFrame(is_member, motif_labels, pattern_ids),
        "flexible_motifs": [item for item in result.candidates if isinstance(item, FlexibleMotif)],
        "patterns": patterns,
        "class_limits": pd.Series(class_limits, pattern_ids),
        "trend": trend,
        "measure": result.measure,
        "weights": pd.DataFrame(result.weights, motif_labels, pattern_ids),
        "notes": [*result.notes, *_collect_log_notes(sessions, bool(len(pattern_ids)))],
        "n_motifs": len(result.candidates),
        **result.model_fields,
    }


def _validate_log_size(sessions: Sessions) -> None:
    """Require enough comparable users in ``sessions``, and at least one full window."""
    if len(sessions.active_streams) < MIN_USER_COUNT:
        raise InsufficientDataError(
            f"It has {format_count(len(sessions.active_streams), 'user')} by "
            f"{sessions.keys.stream!r}, and {MIN_USER_COUNT} are needed. If that is the wrong "
            "column, set user_key."
        )
    if pd.Series(sessions.session_users).groupby(sessions.session_groups).agg(np.ptp).max() == 0:
        raise InsufficientDataError(
            "No two users share a group, so nobody can be compared. Check group_key."
        )
    if (max_length := sessions.steps.lengths.max()) < sessions.window:
        raise InsufficientDataError(
            f"Its longest session has {max_length} steps with login and logout, fewer than "
            f"window={sessions.window}."
        )


def _make_plugin_refit(
    run_miner: Callable[[Sessions], Any],
    sessions: Sessions,
    result: MiningResult,
    variant_name: str,
) -> Callable[[IntArray], FloatArray]:
    """Return a function that reruns a plugin on some users, with rows aligned to ``result``."""

    def refit_loadings(user_indices: IntArray) -> FloatArray:
        subset = sessions.select_users(user_indices)
        motifs, loadings = validate_loadings(run_miner(subset), subset, variant_name)
        row_by_motif: dict[Any, FloatArray] = dict(zip(motifs, loadings, strict=True))
        zero_row = np.zeros(loadings.shape[1])
        return np.array([row_by_motif.get(motif, zero_row) for motif in result.candidates])

    return refit_loadings


def _drop_weak_patterns(result: MiningResult, is_kept: BoolArray) -> MiningResult:
    if is_kept.all():
        return result
    note = (
        f"Left out: {format_count(int((~is_kept).sum()), 'pattern')} whose motifs repeat another "
        "pattern or are nearly as common among all other users."
    )
    return replace(
        result,
        loadings=result.loadings[:, is_kept],
        weights=result.weights[:, is_kept],
        strength=None if result.strength is None else result.strength[is_kept],
        notes=[*result.notes, note],
    )


def _name_patterns(
    sessions: Sessions,
    result: MiningResult,
    scores: FloatArray,
    class_limits: FloatArray,
    is_member: BoolArray,
) -> dict[str, list[str]]:
    """Return the columns ``name`` and ``instead_of`` of the model's ``patterns`` table."""
    motifs = result.measure.motifs if result.measure else []
    names: list[str] = []

    def build_name(index: int, sign: int, used_names: list[str]) -> str:
        loadings = sign * result.loadings[:, index]
        members = rank_member_motifs(loadings, is_member[:, index] if sign > 0 else None)
        is_high = (scores[:, index] > class_limits[index]) == (sign > 0)
        contrast = SessionContrast(sessions.steps, is_high[sessions.session_users])
        member_motifs = [motifs[member] for member in members]
        return build_pattern_name(member_motifs, loadings[members], contrast, used_names)

    for index in range(scores.shape[1]):
        names.append(build_name(index, 1, names))
    opposites = [
        build_name(index, -1, [names[index]]) if is_bipolar else ""
        for index, is_bipolar in enumerate(mark_bipolar_factors(result.loadings))
    ]
    return {"name": names, "instead_of": opposites}


def _build_pattern_tables(
    sessions: Sessions,
    result: MiningResult,
    scores: FloatArray,
    class_limits: FloatArray,
    has_pattern: BoolArray,
    pattern_ids: pd.Index,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the statistics of each pattern and the ``trend``, for the active users' ``scores``."""
    is_high = (scores > class_limits)[sessions.session_users]
    step_counts = np.bincount(sessions.session_users, sessions.steps.lengths)
    share_if_high, share_otherwise = compute_prevalence(has_pattern, is_high)
    table = pd.DataFrame(index=pattern_ids).assign(
        explained_variance=(result.loadings**2).sum(axis=0) / max(len(result.loadings), 1),
        strength=np.nan if result.strength is None else result.strength,
        stability=np.nan,
        high_users=(scores > class_limits).sum(axis=0),
        share_if_high=share_if_high,
        share_otherwise=share_otherwise,
        volume_correlation=compute_correlation(np.column_stack([scores, step_counts]))[-1, :-1],
    )
    if pattern_ids.empty:
        return table, pd.DataFrame(columns=TREND_COLUMNS)
    return table, compute_trend(sessions, has_pattern, is_high, pattern_ids)


def _build_volume_table(sessions: Sessions) -> pd.DataFrame:
    """Return the model's ``users`` table."""
    window_counts = np.maximum(sessions.steps.lengths - sessions.window + 1, 0)
    columns = {
        "events": np.bincount(sessions.stream)[sessions.active_streams],
        "sessions": np.bincount(sessions.session_users),
        "motifs": np.bincount(sessions.session_users, window_counts).astype(np.int64),
    }
    table = sessions.build_user_table(np.column_stack(list(columns.values())), list(columns))
    if len(sessions.groups) == 1:
        return table
    main_groups = sessions.groups[find_main_groups(sessions.session_groups, sessions.session_users)]
    table["group"] = pd.Series(main_groups, sessions.users[sessions.active_streams])
    return table.fillna({"group": ""})


def _collect_log_notes(sessions: Sessions, has_patterns: bool) -> list[str]:
    notes = []
    if excluded_count := len(sessions.source) - len(sessions):
        notes.append(
            f"{format_count(excluded_count, 'event')} were dropped or have no user, and do not "
            "count."
        )
    if sessions.keys.stream == sessions.keys.case_id:
        notes.append("The log has no user column, so each case is taken for a user.")
    if has_patterns and sessions.groups.tolist() == [""]:
        notes += [
            f"The log spans several values of {name!r}, whose design can pass for behaviour. To "
            f"compare users within each, set group_key={name!r}."
            for name in sessions.source.columns
            if normalize_column_name(name) in _GROUP_COLUMN_NAMES
            and sessions.source[name].nunique() > 1
        ]
    return notes
