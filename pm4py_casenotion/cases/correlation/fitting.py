"""Fit the link model to blocks by expectation-maximization."""

import numpy as np

from pm4py_casenotion.cases.correlation.blocks import Blocks, Links
from pm4py_casenotion.cases.correlation.boundaries import mark_boundary_states
from pm4py_casenotion.cases.correlation.link_model import LinkModel, estimate_link_model
from pm4py_casenotion.cases.correlation.matching import (
    build_links,
    link_restarts,
    mark_single_case_blocks,
    propagate_beliefs,
    propose_links,
)
from pm4py_casenotion.core.arrays import BoolArray, FloatArray

_ROUND_COUNT = 3
_ITERATIONS_PER_ROUND = 3
_MAX_BOUNDARY_RATIO = 2.0
_MAX_TRANSITION_RATIO = 1.2
_TRANSITION_PSEUDO_COUNT = 0.2
_REENTRY_DISCOUNT = 0.6
_INITIAL_REENTRY_WEIGHT = 0.1


def fit_link_model(blocks: Blocks, prior_counts: FloatArray) -> LinkModel:
    """Fit the model to ``blocks``. ``prior_counts`` holds the transitions of example cases."""
    estimator = _Estimator(blocks, prior_counts)
    model, matching = estimator.estimate_initial_model(), None
    for _ in range(_ROUND_COUNT):
        links = propose_links(blocks, model, matching)
        for _ in range(_ITERATIONS_PER_ROUND):
            matching = propagate_beliefs(blocks, model, links, estimator.restarts, matching)
            model = estimator.estimate_model(
                links, matching.probability, matching.start_probability, matching.end_probability
            )
    return model


class _Estimator:
    """The maximization step, bounded by what is certain.

    Unbounded, it explains a log by fragments, or by one endless case per block. But a block begins
    with a start and finishes with an end, and a block without a second start is one case.
    """

    def __init__(self, blocks: Blocks, prior_counts: FloatArray) -> None:
        self.blocks, self.prior_counts, self.size = blocks, prior_counts, len(prior_counts)
        previous, following = blocks.known_neighbors
        self.start_shares, self.is_start_state = self._measure_boundary(
            blocks.is_first, previous < 0, prior_counts[-1]
        )
        self.end_shares, self.is_end_state = self._measure_boundary(
            blocks.is_last, following == len(blocks), prior_counts[:, -1]
        )
        self.restarts = link_restarts(blocks, self.is_start_state)
        self.max_counts = self._bound_transition_counts()

    def estimate_initial_model(self) -> LinkModel:
        """Estimate from neighbors in known cases, or else in blocks with few starts."""
        blocks = self.blocks
        is_start = blocks.is_first | self.is_start_state[blocks.state]
        weight = np.bincount(blocks.block, is_start)[blocks.block] ** -2.0
        previous = blocks.known_neighbors[0]
        source = np.where(previous < 0, np.arange(len(blocks)) - 1, previous)
        weight[previous >= 0] = 1
        weight /= weight.mean()
        target = np.flatnonzero(~blocks.is_first)
        is_reentry = is_start[target] & (previous[target] < 0)
        link_weights = np.where(is_reentry, _INITIAL_REENTRY_WEIGHT, 1) * weight[target]
        links = build_links(blocks, source[target], target, self.size)
        state_counts = np.bincount(blocks.state)[blocks.state]
        ends = is_start.sum() * self.end_shares[blocks.state] / state_counts
        return self.estimate_model(links, link_weights, is_start.astype(float), ends)

    def estimate_model(
        self, links: Links, weights: FloatArray, starts: FloatArray, ends: FloatArray
    ) -> LinkModel:
        """Estimate from the probabilities of ``links`` and of each event as a start and an end."""
        size, case_count = self.size, starts.sum()
        counts = np.bincount(links.transition, weights, size * size).reshape(size, size)
        counts = np.minimum(counts, self.max_counts)
        # One case that loops explains a block as well as several do, so loops need more support.
        counts[:, self.is_start_state] *= _REENTRY_DISCOUNT
        counts[np.ix_(self.is_end_state & ~self.is_start_state, self.is_start_state)] = 0
        for boundary, probability, shares in (
            (counts[-1], starts, self.start_shares),
            (counts[:, -1], ends, self.end_shares),
        ):
            expected_counts = np.bincount(self.blocks.state, probability, size)
            boundary[:] = expected_counts.clip(
                case_count * shares / _MAX_BOUNDARY_RATIO, case_count * shares * _MAX_BOUNDARY_RATIO
            )
        pairs = zip(vars(links).values(), vars(self.restarts).values(), strict=True)
        return estimate_link_model(
            Links(*(np.concatenate(pair, axis=-1) for pair in pairs)),
            np.append(weights, starts[self.restarts.target]),
            counts + self.prior_counts,
            float((case_count - self.blocks.is_first.sum() + 0.5) / (case_count + 1)),
            self.is_start_state,
        )

    def _measure_boundary(
        self, is_block_boundary: BoolArray, lacks_known_neighbor: BoolArray, prior: FloatArray
    ) -> tuple[FloatArray, BoolArray]:
        """Return each state's share of the starts (or ends), and whether it marks one."""
        state, is_known = self.blocks.state, self.blocks.known_case >= 0
        counts = np.bincount(state, is_block_boundary, self.size) + prior
        known_counts = np.bincount(state, is_known & lacks_known_neighbor, self.size)
        # The first known event of a case is often its second or third, at a lower rate.
        rates = known_counts / (np.bincount(state, is_known, self.size) + 1)
        counts += known_counts * rates**3
        state_counts = np.bincount(state, minlength=self.size).astype(float)
        return counts / counts.sum(), mark_boundary_states(counts, state_counts)

    def _bound_transition_counts(self) -> FloatArray:
        """Return an upper bound for each transition count, from the blocks that hold one case.

        Without it, a batch of one activity over many cases is mistaken for a case.
        """
        blocks, size = self.blocks, self.size
        is_single = mark_single_case_blocks(blocks, self.is_start_state)
        successor = np.where(blocks.is_last, size - 1, np.roll(blocks.state, -1))
        counts = self.prior_counts.copy()
        np.add.at(counts, (blocks.state[is_single], successor[is_single]), 1)
        shares = _MAX_TRANSITION_RATIO * counts + _TRANSITION_PSEUDO_COUNT
        shares /= counts.sum(axis=1, keepdims=True) + _TRANSITION_PSEUDO_COUNT
        # By their definition, these blocks never show a step to a start state.
        shares[:, self.is_start_state] = 1
        return shares * np.bincount(blocks.state, minlength=size)[:, None]
