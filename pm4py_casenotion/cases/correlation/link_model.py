"""A generative model of the next event of a case: its activity, its gap and its attributes.

Gaps are measured against the log's own event rate, so nights, weekends and batch runs need no
calendar. The next case of a block is modelled like a link, from an extra start state.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pm4py_casenotion.cases.correlation.blocks import GAP_BIN_COUNT, Links
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray

_TRANSITION_PRIOR = 0.2
_GAP_PRIOR = 10.0
_AGREEMENT_PRIOR = 3.0
_GAP_SMOOTHING = 0.12
_MAX_PREDECESSOR_STATES = 5
_MIN_PREDECESSOR_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class LinkModel:
    """The parameters, indexed by state. The last index is the start or the end of a case.

    :param counts: the expected number of steps from each state (row) to each state (column).
    :param gap_shares: for each transition code, the distribution over the gap bins.
    :param persistence: for each attribute and transition code, the probability that the value
        is carried over and not drawn anew.
    :param restart_share: the share of cases that are not the first of their block.
    :param is_start_state: true for the states at which a further case of a block can start.
    """

    counts: FloatArray
    gap_shares: FloatArray
    persistence: FloatArray
    restart_share: float
    is_start_state: BoolArray

    @cached_property
    def log_transitions(self) -> FloatArray:
        """The log probability of each transition."""
        column_shares = (self.counts.sum(axis=0) + 1) / (self.counts.sum() + len(self.counts))
        smoothed = self.counts + _TRANSITION_PRIOR * column_shares
        return np.log(smoothed / smoothed.sum(axis=1, keepdims=True))

    @cached_property
    def predecessor_states(self) -> IntArray:
        """The most frequent predecessors of each state, padded with -1."""
        counts = self.counts[:-1, :-1].T
        states = np.argsort(-counts, axis=1, kind="stable")[:, :_MAX_PREDECESSOR_STATES]
        min_counts = _MIN_PREDECESSOR_SHARE * self.counts[:, :-1].sum(axis=0)[:, None]
        return np.where(np.take_along_axis(counts, states, axis=1) > min_counts, states, -1)

    @cached_property
    def _log_step_table(self) -> FloatArray:
        return (self.log_transitions.reshape(-1, 1) + np.log(self.gap_shares)).ravel()

    def compute_log_weights(self, links: Links) -> FloatArray:
        """Return the log likelihood of each link's target as the successor of its source."""
        cells = links.transition * GAP_BIN_COUNT + links.gap_bin
        ratios = np.ones(len(cells))
        for persistence, agreement, base_rate in zip(
            self.persistence, links.agreement, links.base_rates, strict=True
        ):
            ratios *= 1 + persistence[links.transition] * (agreement / base_rate - 1)
        return self._log_step_table[cells] - links.log_rival_count + np.log(ratios)


def estimate_link_model(
    links: Links,
    weights: FloatArray,
    counts: FloatArray,
    restart_share: float,
    is_start_state: BoolArray,
) -> LinkModel:
    """Return the model with ``counts``, and the gaps and persistence of the weighted ``links``."""
    size, transition = len(counts), links.transition
    cells = transition * GAP_BIN_COUNT + links.gap_bin
    gap_counts = np.bincount(cells, weights, size * size * GAP_BIN_COUNT).reshape(size, size, -1)
    # Ties have their own causes, so they are not smoothed with the shortest gaps.
    flow = _GAP_SMOOTHING * np.diff(gap_counts[..., 1:])
    gap_counts[..., 1:-1] += flow
    gap_counts[..., 2:] -= flow
    overall = _shrink_counts(gap_counts.sum(axis=(0, 1)), 1 / GAP_BIN_COUNT)
    by_target = _shrink_counts(gap_counts.sum(axis=0), overall)
    gap_shares = _shrink_counts(gap_counts, by_target).reshape(size * size, -1)

    persistence = np.empty((len(links.agreement), size * size))
    for row, agreement, base_rate in zip(
        persistence, links.agreement, links.base_rates, strict=True
    ):
        # The method of moments: agreement beyond the base rate, as a share of its maximum.
        excess = np.bincount(transition, weights * (agreement - base_rate), size * size)
        maximum = np.bincount(transition, weights * (1 - base_rate), size * size)
        mean = max(excess.sum(), 0) / (maximum.sum() + 1)
        row[:] = (np.maximum(excess, 0) + _AGREEMENT_PRIOR * mean) / (maximum + _AGREEMENT_PRIOR)
    return LinkModel(counts, gap_shares, persistence, restart_share, is_start_state)


def _shrink_counts(counts: FloatArray, prior: FloatArray | float) -> FloatArray:
    return (counts + _GAP_PRIOR * prior) / (counts.sum(axis=-1, keepdims=True) + _GAP_PRIOR)
