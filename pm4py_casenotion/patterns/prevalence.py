"""How often a pattern's motifs occur for its users and for the others."""

import numpy as np
from scipy import sparse

from pm4py_casenotion.core.arrays import BoolArray, FloatArray

_MIN_RATIO, _MIN_DIFFERENCE = 1.5, 0.03
_SUFFICIENT_DIFFERENCE = 0.09
"""In long sessions most motifs occur anyway, so this difference and the odds ratio suffice."""
_MIN_RETAINED_FRACTION = 0.9
"""Further motifs must not reduce the difference in prevalence below this fraction of its peak."""
_MIN_CONTAINED_SHARE, _MIN_MUTUAL_SHARE = 0.75, 0.85


def compute_prevalence(has_pattern: BoolArray, is_high: BoolArray) -> tuple[FloatArray, FloatArray]:
    """Return the share of sessions with each pattern, for its high users and for the others.

    Both arguments have the shape (sessions, patterns).
    """
    high, others = (
        (has_pattern & mask).sum(axis=0) / np.maximum(mask.sum(axis=0), 1)
        for mask in (is_high, ~is_high)
    )
    return high, others


def select_distinctive_members(
    counts: sparse.csr_array, loadings: FloatArray, is_member: BoolArray, is_high: BoolArray
) -> BoolArray:
    """Return ``is_member`` without the motifs that blur the difference in prevalence.

    A pattern has no member left if that difference is too small to matter.

    :param counts: the session-by-motif counts.
    :param is_high: the session-by-pattern mask of the high users' sessions.
    """
    indicators, is_selected = counts.tocsc(), np.zeros_like(is_member)
    for pattern, is_high_session in enumerate(is_high.T):
        members = np.flatnonzero(is_member[:, pattern])
        members = members[np.argsort(-loadings[members, pattern], kind="stable")]
        has_motif, mask = indicators[:, members].toarray() > 0, is_high_session[:, None]
        is_distinctive = _is_large_difference(*compute_prevalence(has_motif, mask), 0)
        has_any = np.logical_or.accumulate(has_motif[:, is_distinctive], axis=1)
        high, others = compute_prevalence(has_any, mask)
        differences = (high - others) * _is_large_difference(high, others, _MIN_DIFFERENCE)
        is_near_peak = differences > _MIN_RETAINED_FRACTION * differences.max(initial=0)
        member_count = np.flatnonzero(is_near_peak).max(initial=-1) + 1
        is_selected[members[is_distinctive][:member_count], pattern] = True
    return is_selected


def mark_distinct_patterns(has_pattern: BoolArray, is_high: BoolArray) -> BoolArray:
    """Return the mask of patterns that occur, and not mainly in an earlier pattern's sessions.

    A habit raises the variance of rare motifs among its users, which can pass for more factors.
    """
    contained, shared = map(_compute_containment, (has_pattern & is_high, has_pattern))
    # The users of one habit may be split among its factors, which then share their sessions.
    is_duplicate = (contained >= _MIN_CONTAINED_SHARE) | (
        np.minimum(shared, shared.T) >= _MIN_MUTUAL_SHARE
    )
    is_distinct = np.diag(contained) > 0
    for index, row in enumerate(is_duplicate):
        is_distinct[index] &= not (row & is_distinct)[:index].any()
    return is_distinct


def _compute_containment(masks: BoolArray) -> FloatArray:
    """Return the share of the true rows of each column in which each other column is true."""
    indicators = masks.astype(np.float32)
    overlaps = indicators.T @ indicators
    return overlaps / np.maximum(np.diag(overlaps), 1)[:, None]


def _is_large_difference(high: FloatArray, others: FloatArray, min_difference: float) -> BoolArray:
    has_large_ratio = (high >= _MIN_RATIO * others) & (high - others > min_difference)
    has_large_odds_ratio = high * (1 - others) >= _MIN_RATIO * others * (1 - high)
    return has_large_ratio | (has_large_odds_ratio & (high - others >= _SUFFICIENT_DIFFERENCE))
