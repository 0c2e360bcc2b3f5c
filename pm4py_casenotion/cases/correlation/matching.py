"""Give each event at most one predecessor and one successor in its block.

Belief propagation over this matching yields the link probabilities (Williams and Lau, 2014).
"""

from dataclasses import dataclass

import numpy as np

from pm4py_casenotion.cases.correlation.blocks import (
    Blocks,
    Links,
    mark_consistent_pairs,
    propose_pairs,
)
from pm4py_casenotion.cases.correlation.link_model import LinkModel
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.sorting import mark_run_starts

_ROUND_COUNT = 2
_NEGLIGIBLE_PROBABILITY = 1e-6
_PROPAGATION_COUNT = 6
_FINAL_PROPAGATION_COUNT = 60
# Greater odds would cancel out in double precision.
_MAX_LOG_ODDS = 30.0
_IMPOSSIBLE_LOG_WEIGHT = -100.0
_MIN_PROBABILITY = 1e-4
_SETTLED_PROBABILITY = 0.9
_CERTAIN_PROBABILITY = 0.98
# The assignment solver's time is quadratic in the number of rows.
_SOLVER_ROW_COUNT = 500


@dataclass(frozen=True, eq=False)
class Matching:
    """Candidate links, sorted by target, with the probabilities of links, starts and ends."""

    links: Links
    log_odds: FloatArray
    """The log likelihood of each link, less that of ending one case and starting another."""
    probability: FloatArray
    start_probability: FloatArray
    end_probability: FloatArray
    messages: FloatArray
    """For each link, the probability that no other link takes its target."""

    def get_messages(self, links: Links) -> FloatArray:
        """Return the ``messages`` for other ``links``, from which propagation can continue."""
        if links is self.links:
            return self.messages
        size, messages = len(self.start_probability), self.start_probability[links.target]
        keys, own_keys = (pairs.target * size + pairs.source for pairs in (links, self.links))
        positions = keys.searchsorted(own_keys)
        is_kept = np.append(keys, -1)[positions] == own_keys
        messages[positions[is_kept]] = self.messages[is_kept]
        return messages

    def get_probabilities(self, predecessor: IntArray) -> FloatArray:
        """Return the probability of each event's ``predecessor``, where -1 stands for a start."""
        result = np.where(predecessor < 0, self.start_probability, 0)
        is_selected = predecessor[self.links.target] == self.links.source
        result[self.links.target[is_selected]] = self.probability[is_selected]
        return np.minimum(result, 1 / (1 + self._sum_swap_odds(predecessor, is_selected)))

    def _sum_swap_odds(self, predecessor: IntArray, is_selected: BoolArray) -> FloatArray:
        """Return for each event the odds of exchanging its predecessor with another event's.

        Belief propagation is overconfident on such cycles of two links.
        """
        source, target, size = self.links.source, self.links.target, len(predecessor)
        successor, selected_log_odds = np.full(size, -1), np.zeros(size)
        successor[source[is_selected]] = target[is_selected]
        selected_log_odds[target[is_selected]] = self.log_odds[is_selected]
        rivals = np.flatnonzero(
            ~is_selected & (successor[source] >= 0) & (predecessor[target] >= 0)
        )
        first, second = target[rivals], successor[source[rivals]]
        keys, swapped_keys = target * size + source, second * size + predecessor[first]
        swapped = keys.searchsorted(swapped_keys).clip(max=len(keys) - 1)
        log_ratios = self.log_odds[rivals] + self.log_odds[swapped]
        log_ratios -= selected_log_odds[first] + selected_log_odds[second]
        return np.bincount(first, np.exp(log_ratios) * (keys[swapped] == swapped_keys), size)


def infer_links(blocks: Blocks, model: LinkModel) -> Matching:
    """Return the candidate links of ``blocks`` with their probabilities under ``model``."""
    restarts = link_restarts(blocks, model.is_start_state)
    matching = propagate_beliefs(blocks, model, propose_links(blocks, model, None), restarts, None)
    for _ in range(_ROUND_COUNT):
        links = propose_links(blocks, model, matching)
        matching = propagate_beliefs(blocks, model, links, restarts, matching)
    # Convergence takes many iterations, which the impossible links would slow down.
    links = matching.links.select(matching.probability > _NEGLIGIBLE_PROBABILITY)
    return propagate_beliefs(blocks, model, links, restarts, matching, _FINAL_PROPAGATION_COUNT)


def mark_single_case_blocks(blocks: Blocks, is_start_state: BoolArray) -> BoolArray:
    """Return true for the events of the blocks in which no later event can start a case."""
    block, is_known = blocks.block, blocks.known_case >= 0
    restart_counts = np.bincount(block, is_start_state[blocks.state] & ~blocks.is_first)
    known_case_counts = np.bincount(block, is_known & (blocks.known_neighbors[0] < 0))
    return ((restart_counts == 0) & (known_case_counts <= 1))[block]


def build_links(blocks: Blocks, source: IntArray, target: IntArray, size: int) -> Links:
    """Return the links from ``source`` to ``target`` for a model with ``size`` states."""
    transition = blocks.state[source] * size + blocks.state[target]
    return Links.from_pairs(blocks, source, target, transition)


def link_restarts(blocks: Blocks, is_start_state: BoolArray) -> Links:
    """Link each event but the first of its block to the latest possible start before it."""
    indices, size = np.arange(len(blocks)), len(is_start_state)
    latest_start = np.maximum.accumulate(indices * (blocks.is_first | is_start_state[blocks.state]))
    target = np.flatnonzero(~blocks.is_first)
    transition = (size - 1) * size + blocks.state[target]
    return Links.from_pairs(blocks, latest_start[target - 1], target, transition)


def propose_links(blocks: Blocks, model: LinkModel, matching: Matching | None) -> Links:
    """Return the links that ``matching`` finds possible, and new ones from its open sources."""
    event_count, previous_known = len(blocks), blocks.known_neighbors[0]
    is_single = mark_single_case_blocks(blocks, model.is_start_state)
    is_open_source, is_open_target = ~(blocks.is_last | is_single), ~(blocks.is_first | is_single)
    fixed, known = np.flatnonzero(is_single & ~blocks.is_first), np.flatnonzero(previous_known >= 0)
    pairs = [fixed * event_count + fixed - 1, known * event_count + previous_known[known]]
    if matching is not None:
        source, target = matching.links.source, matching.links.target
        is_possible = matching.probability > _MIN_PROBABILITY
        pairs.append(target[is_possible] * event_count + source[is_possible])
        is_open_source[source[matching.probability > _SETTLED_PROBABILITY]] = False
    sources, targets = np.flatnonzero(is_open_source), np.flatnonzero(is_open_target)
    pairs.append(propose_pairs(blocks, sources, targets, model.predecessor_states))
    keys = np.sort(np.concatenate(pairs))
    target, source = np.divmod(keys[mark_run_starts(keys)], event_count)
    if blocks.known_case.max() >= 0:
        is_valid = mark_consistent_pairs(blocks, source, target)
        is_valid &= ~is_single[target] | (source == target - 1)
        source, target = source[is_valid], target[is_valid]
    return build_links(blocks, source, target, len(model.counts))


def propagate_beliefs(
    blocks: Blocks,
    model: LinkModel,
    links: Links,
    restarts: Links,
    previous: Matching | None,
    iteration_count: int = _PROPAGATION_COUNT,
) -> Matching:
    """Run belief propagation over ``links``, continuing from the ``previous`` matching."""
    source, target, event_count = links.source, links.target, len(blocks)
    log_start = np.zeros(event_count)
    log_start[restarts.target] = model.compute_log_weights(restarts) + np.log(model.restart_share)
    log_start[mark_single_case_blocks(blocks, model.is_start_state)] = _IMPOSSIBLE_LOG_WEIGHT
    log_end = model.log_transitions[blocks.state, -1]
    log_odds = model.compute_log_weights(links) - log_start[target] - log_end[source]
    # All links of a target are lowered together, which preserves their ratios.
    max_log_odds = np.full(event_count, _MAX_LOG_ODDS)
    np.maximum.at(max_log_odds, target, log_odds)
    log_odds -= max_log_odds[target] - _MAX_LOG_ODDS
    odds = np.exp(log_odds)
    messages = np.ones(len(odds)) if previous is None else previous.get_messages(links)
    for _ in range(iteration_count):
        demand = odds * messages
        source_totals = 1.0 + np.bincount(source, demand, event_count)
        offer = odds / (source_totals[source] - demand)
        target_totals = 1.0 + np.bincount(target, offer, event_count)
        messages = 1 / (target_totals[target] - offer)
    probability = offer / target_totals[target]
    return Matching(links, log_odds, probability, 1 / target_totals, 1 / source_totals, messages)


def select_predecessors(matching: Matching) -> IntArray:
    """Return each event's predecessor in the most likely matching, or -1 at a start."""
    source, target, probability = matching.links.source, matching.links.target, matching.probability
    predecessor = np.full(len(matching.start_probability), -1)
    is_taken = np.zeros(len(predecessor), dtype=bool)
    is_certain = probability > _CERTAIN_PROBABILITY
    predecessor[target[is_certain]], is_taken[source[is_certain]] = source[is_certain], True
    is_open = (probability > _MIN_PROBABILITY) & (predecessor[target] < 0)
    open_links = np.flatnonzero(is_open & (matching.log_odds > 0))
    row_starts = np.flatnonzero(mark_run_starts(target[open_links]))
    for chunk in np.split(open_links, row_starts[_SOLVER_ROW_COUNT::_SOLVER_ROW_COUNT]):
        if len(chunk := chunk[~is_taken[source[chunk]]]):
            gain = matching.log_odds[chunk] + probability[chunk]
            sources, targets = _solve_assignment(source[chunk], target[chunk], gain)
            predecessor[targets], is_taken[sources] = sources, True
    return predecessor


def find_chain_starts(predecessor: IntArray) -> IntArray:
    """Return the index of the first event of each event's chain of predecessors.

    >>> find_chain_starts(np.array([-1, -1, 0, 2, 1])).tolist()
    [0, 1, 0, 0, 1]
    """
    start = np.where(predecessor < 0, np.arange(len(predecessor)), predecessor)
    while not np.array_equal(ancestor := start[start], start):
        start = ancestor
    return start


def _solve_assignment(
    source: IntArray, target: IntArray, gain: FloatArray
) -> tuple[IntArray, IntArray]:
    """Return the sources and targets of the one-to-one links with the greatest total ``gain``."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    targets, rows = np.unique(target, return_inverse=True)
    sources, columns = np.unique(source, return_inverse=True)
    # Each row also has a column of its own, which stands for starting a case.
    own = np.arange(len(targets))
    # The solver can cycle on costs that are not integers.
    costs = np.rint(100 * (2 * _MAX_LOG_ODDS - np.append(gain, np.zeros(len(targets)))))
    graph = csr_array((costs, (np.append(rows, own), np.append(columns, own + len(sources)))))
    matched = min_weight_full_bipartite_matching(graph)[1]
    is_linked = matched < len(sources)
    return sources[matched[is_linked]], targets[is_linked]
