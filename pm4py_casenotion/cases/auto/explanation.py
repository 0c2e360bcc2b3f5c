"""The evidence that a segmentation rests on, and the markers that its cuts' reasons cite."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.auto.analysis import Analysis
from pm4py_casenotion.cases.auto.hints import estimate_flag_rates
from pm4py_casenotion.cases.auto.scorecard.keys import CONTEXT_TABLE_PREFIX
from pm4py_casenotion.cases.auto.segmentation import Segmentation
from pm4py_casenotion.cases.auto.steps import Partition
from pm4py_casenotion.core.arrays import BoolArray, FloatArray

_STRENGTHS = {0.5: "strong", 0.2: "moderate", 0.05: "weak", 0: "none"}
_MIN_RATE_RATIO = 2
_LONG_PAUSE_QUANTILE = 0.9


def measure_evidence(analysis: Analysis, segmentation: Segmentation) -> pd.DataFrame:
    """Return the share of the entropy of the cuts that each kind of evidence removes."""
    steps, hints, cuts = analysis.steps, analysis.hints, segmentation.cuts.astype(float)
    if not cuts.any():
        return build_evidence_table({})

    def compute_explained_share(*partitions: Partition) -> float:
        expected: Any = cuts.mean()
        entropy = _compute_cross_entropy(cuts, expected)
        for partition in partitions:
            expected = partition.average_others(cuts, expected, weight=2)
        return max(0.0, 1 - _compute_cross_entropy(cuts, expected) / entropy)

    ngrams = steps.start.ngrams
    flow = [steps.end.ngrams[1], ngrams[1], steps.pair]
    flow_share = compute_explained_share(*flow)
    shares = {
        "pauses": compute_explained_share(steps.gap_bin),
        "flow of activities": flow_share,
        "repeated routines": max(
            0.0, compute_explained_share(*flow, steps.quad, ngrams[3], ngrams[6]) - flow_share
        ),
    }
    flags = {
        "link graph": hints.is_linked,
        "start activities": hints.is_listed_start,
        "end activities": None if hints.is_listed_end is None else np.roll(hints.is_listed_end, 1),
    }
    for column in hints.context:
        if column.is_requested or _marks_boundaries(
            column.changes[steps.streams.step_indices], cuts
        ):
            flags[CONTEXT_TABLE_PREFIX + column.name] = column.changes
    for name, flag in flags.items():
        if flag is not None:
            shares[name] = compute_explained_share(
                Partition(flag[steps.streams.step_indices].astype(np.int64), 2)
            )
    return build_evidence_table(shares)


def build_evidence_table(shares: Mapping[str, float]) -> pd.DataFrame:
    """Return the table ``CaseNotion.evidence``, strongest first."""
    rows = [
        (name, share, next(word for minimum, word in _STRENGTHS.items() if share >= minimum))
        for name, share in sorted(shares.items(), key=lambda item: -item[1])
    ]
    return pd.DataFrame(rows, columns=["evidence", "explains", "strength"]).set_index("evidence")


def find_markers(
    analysis: Analysis, segmentation: Segmentation, vocabulary_size: int
) -> dict[str, Any]:
    """Return the pause, the activities and the columns that are typical of the cuts."""
    steps, cuts = analysis.steps, segmentation.cuts
    streams, indices = steps.streams, steps.streams.step_indices
    starts, ends = streams.stream_starts.copy(), streams.stream_ends.copy()
    starts[indices], ends[indices - 1] = cuts, cuts
    counts = np.bincount(streams.activity, minlength=vocabulary_size)

    def mark_typical_activities(is_edge: BoolArray) -> BoolArray:
        edge_counts = np.bincount(streams.activity[is_edge], minlength=vocabulary_size)
        return (edge_counts >= 2) & (
            edge_counts >= counts * min(0.5, _MIN_RATE_RATIO * is_edge.mean())
        )

    long_pause = (
        np.inf if cuts.all() else float(np.quantile(steps.gap[~cuts], _LONG_PAUSE_QUANTILE))
    )
    is_boundary = cuts.astype(float)
    return {
        "long_pause": long_pause
        if _marks_boundaries(steps.gap > long_pause, is_boundary)
        else np.inf,
        "usual_starts": mark_typical_activities(starts),
        "usual_ends": mark_typical_activities(ends),
        "context": [
            c.name
            for c in analysis.hints.context
            if _marks_boundaries(c.changes[indices], is_boundary)
        ],
    }


def _marks_boundaries(flag: BoolArray, is_boundary: FloatArray) -> bool:
    boundary_rate, interior_rate = estimate_flag_rates(flag, is_boundary)
    return bool(is_boundary.any() and boundary_rate > _MIN_RATE_RATIO * interior_rate)


def _compute_cross_entropy(labels: FloatArray, probability: Any) -> float:
    return -float(
        np.log(np.where(labels, probability, 1 - probability).clip(1e-4, 1 - 1e-4)).mean()
    )
