"""The result type of pattern miners, and validation of the loadings that plugins return."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.patterns.factor_analysis.maximum_likelihood import (
    ZERO_TOLERANCE,
    compute_implied_weights,
)
from pm4py_casenotion.patterns.factor_analysis.normalization import (
    RawCounts,
    Residuals,
    SessionTables,
)
from pm4py_casenotion.patterns.preprocessing.motifs import AnyMotif, Motif, parse_motif
from pm4py_casenotion.patterns.preprocessing.sessions import Sessions

MAX_OUTLIER_USER_COUNT = 2
"""Behaviour that is limited to this many users is treated as an outlier, not as a pattern."""
CURVE_COLUMNS = ["motifs", "patterns", "explained_variance"]


class CurvePoint(NamedTuple):
    """The result of a fit on the top ``motif_count`` motifs."""

    motif_count: int
    pattern_count: int
    explained_variance: float


class InsufficientDataError(CaseNotionError):
    """The log is too small or too uniform to mine. The message becomes a note on the model."""


@dataclass(frozen=True, eq=False)
class MiningResult:
    """The loadings, score weights and diagnostics of a miner."""

    candidates: Sequence[AnyMotif]
    """All motifs that were counted."""
    measure: RawCounts | Residuals | None = None
    """The normalization of the retained motifs, or None if there is no pattern."""
    loadings: FloatArray = field(default_factory=lambda: np.zeros((0, 0)))
    weights: FloatArray = field(default_factory=lambda: np.zeros((0, 0)))
    """The matrix that maps the values of ``measure`` to scores."""
    refit: Callable[[IntArray], FloatArray] | None = None
    """Return the loadings for a subset of ``Sessions.active_streams``, given its indices."""
    strength: FloatArray | None = None
    """The variance of each score divided by its variance under the null hypothesis."""
    requires_distinctive_motifs: bool = False
    """Whether to drop the patterns that are weak or repeat another pattern."""
    curve: Sequence[CurvePoint] = ()
    notes: Sequence[str] = ()
    model_fields: dict[str, Any] = field(default_factory=dict)
    """Additional fields of ``Patterns``, by name."""


def build_result_from_loadings(result: Any, sessions: Sessions, variant: str) -> MiningResult:
    """Build a result from a plugin's loadings, with regression scores on residual counts."""
    motifs, loadings = validate_loadings(result, sessions, variant)
    if not loadings.size:
        return MiningResult(motifs)
    tables = SessionTables.from_sessions(sessions, motifs)
    if missing_labels := result.index[tables.counts.sum(axis=0) == 0].tolist():
        raise CaseNotionError(
            f"The pattern miner {variant!r} returned motifs that are not in the log: "
            f"{format_items(missing_labels, 3)}. Take them from sessions.motif_counts().columns."
        )
    measure = Residuals.from_sessions(sessions, [*motifs], tables)
    values = measure.compute_values(sessions, sessions.session_users)
    weights = compute_implied_weights(loadings)
    stds = values.std(axis=0)
    weights /= np.where(stds > ZERO_TOLERANCE, stds, np.inf)[:, None]
    return MiningResult(motifs, measure, loadings, standardize_weights(weights, values))


def validate_loadings(
    result: Any, sessions: Sessions, variant: str
) -> tuple[list[Motif], FloatArray]:
    """Validate the ``result`` of the plugin ``variant``, and return its motifs and loadings."""
    subject = f"The pattern miner {variant!r}"
    if not isinstance(result, pd.DataFrame):
        raise CaseNotionError(
            f"{subject} must return a DataFrame with a row for each motif and a column for each "
            f"pattern, got {type(result).__name__}."
        )
    motifs = [parse_motif(label, sessions.steps.markers) for label in result.index]
    if len(set(motifs)) < len(motifs) or len(set(map(len, motifs))) > 1 or () in motifs:
        raise CaseNotionError(
            f"{subject} must return distinct, non-empty motifs of equal length, got "
            f"{format_items(result.index, 3)}."
        )
    loadings = result.apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    if not np.isfinite(loadings).all():
        raise CaseNotionError(
            f"{subject} must return finite numeric loadings, got "
            f"{format_items(result.to_numpy()[~np.isfinite(loadings)].tolist(), 3)}."
        )
    if not loadings.size:
        return motifs, np.zeros((len(motifs), 0))
    signs = np.where(loadings.max(axis=0) < -loadings.min(axis=0), -1, 1)
    return motifs, (loadings * signs)[:, loadings.any(axis=0)]


def standardize_weights(weights: FloatArray, values: FloatArray) -> FloatArray:
    """Scale ``weights`` so that the scores of ``values`` have a winsorized deviation of 1."""
    stds = compute_winsorized_std(values @ weights)
    return weights / np.where(stds > ZERO_TOLERANCE, stds, np.inf)


def compute_winsorized_std(scores: FloatArray) -> FloatArray:
    """Return the standard deviation of each column of ``scores``, with outliers winsorized."""
    sorted_scores = np.sort(scores, axis=0)
    tail_size = min(MAX_OUTLIER_USER_COUNT, len(scores) // 10)
    winsorized = np.clip(scores, sorted_scores[tail_size], sorted_scores[-1 - tail_size])
    return np.where(
        winsorized.std(axis=0) > ZERO_TOLERANCE, winsorized.std(axis=0), scores.std(axis=0)
    )
