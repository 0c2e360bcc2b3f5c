"""The probabilistic transition system of streams and its simulation (section 3.1 of the paper)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pm4py_casenotion.cases.windows import PADDING, find_distinct_rows, shift_within_streams
from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.events.table import Events

type Abstraction = Literal["sequence", "set", "multiset"]

INITIAL_STATE = 0
"""The empty state. It is also the final state, because the next case starts there."""


@dataclass(frozen=True, eq=False)
class TransitionSystem:
    """Transitions with counts, sorted by source state. ``end_label`` leads to the final state."""

    states: IntArray
    """A row of activity codes for each state, left-padded with ``PADDING``."""
    source: IntArray
    label: IntArray
    target: IntArray
    count: IntArray
    end_label: int

    def simulate_walks(
        self, walk_count: int, step_count: int, rng: np.random.Generator
    ) -> IntArray:
        """Return a row of labels for each walk: random cases separated by ``end_label``.

        The cases are independent, which is equivalent to the paper's shuffling and joining.
        """
        cumulative_counts = np.cumsum(self.count)
        departures = np.bincount(self.source, self.count, len(self.states)).astype(np.int64)
        offsets = np.cumsum(departures) - departures
        state = np.full(walk_count, INITIAL_STATE)
        walks = np.empty((walk_count, step_count), dtype=np.int64)
        for step in range(step_count):
            draws = offsets[state] + rng.integers(departures[state])
            transitions = cumulative_counts.searchsorted(draws, "right")
            walks[:, step], state = self.label[transitions], self.target[transitions]
        return walks


def build_transition_system(
    events: Events,
    is_linked: BoolArray,
    window: int = 2,
    abstraction: Abstraction = "sequence",
    min_count: int = 1,
) -> TransitionSystem:
    """Return the transition system of ``events`` without rare, unlinked and unreachable parts.

    :param is_linked: false where no link leads to an event from its predecessor.
    """
    arrival_codes, arrival_labels, arrival_states, states = _encode_arrivals(
        events, window, abstraction
    )
    state_count, arrival_count = len(states), len(arrival_labels)
    event_states = arrival_states[arrival_codes]
    previous_states = np.where(events.first, INITIAL_STATE, np.roll(event_states, 1))
    # A transition is a source state and an arrival. As one integer it is counted by one sort.
    keys = (previous_states * arrival_count + arrival_codes)[is_linked | events.first]
    keys, count = np.unique(keys, return_counts=True)
    source, arrival = np.divmod(keys, arrival_count)
    label, target = arrival_labels[arrival], arrival_states[arrival]
    is_frequent = (count >= min_count) | (source == INITIAL_STATE)
    is_reachable = _mark_reachable(
        np.array([INITIAL_STATE]), source[is_frequent], target[is_frequent], state_count
    )
    transitions = np.array([source, label, target, count])[:, is_frequent & is_reachable[source]]
    source, label, target, count = transitions

    end_counts = np.bincount(event_states[np.roll(events.first, -1)], minlength=state_count)
    # Pruning can leave states without a path to an end. There, pruned steps count as ends.
    is_trap = ~_mark_reachable(np.flatnonzero(end_counts), target, source, state_count)
    visit_counts = np.bincount(event_states, minlength=state_count)
    end_counts[is_trap] = (visit_counts - np.bincount(source, count, state_count))[is_trap]
    end_states = np.flatnonzero(end_counts * np.bincount(target, minlength=state_count))
    end_label = len(events.activities)
    end_transitions = np.broadcast_arrays(
        end_states, end_label, INITIAL_STATE, end_counts[end_states]
    )
    transitions = np.hstack([transitions, end_transitions])
    order = np.argsort(transitions[0], kind="stable")
    source, label, target, count = transitions.take(order, axis=1)
    return TransitionSystem(states, source, label, target, count, end_label)


def _encode_arrivals(
    events: Events, window: int, abstraction: Abstraction
) -> tuple[IntArray, IntArray, IntArray, IntArray]:
    """Encode each event as an arrival: a distinct pair of its activity and the resulting state.

    Return each event's arrival code, each arrival's label and state, and the table of states.
    """
    columns = [
        shift_within_streams(events.activity, events.stream, offset)
        for offset in range(1 - window, 1)
    ]
    arrival_codes, row_indices = find_distinct_rows(columns)
    states = np.column_stack([column[row_indices] for column in columns])
    labels = events.activity[row_indices]
    state_codes: IntArray = np.arange(len(row_indices))
    if abstraction != "sequence":
        states.sort(axis=1)
        if abstraction == "set":
            states[:, :-1][states[:, :-1] == states[:, 1:]] = PADDING
            states.sort(axis=1)
        state_codes, row_indices = find_distinct_rows(list(states.T))
        states = states[row_indices]
        merged_codes, row_indices = find_distinct_rows([labels, state_codes])
        arrival_codes = merged_codes[arrival_codes]
        labels, state_codes = labels[row_indices], state_codes[row_indices]
    states = np.vstack([np.full_like(states[:1], PADDING), states])
    return arrival_codes, labels, state_codes + 1, states


def _mark_reachable(
    origins: IntArray, source: IntArray, target: IntArray, state_count: int
) -> BoolArray:
    """Return a mask of the states reachable from ``origins`` along ``source``-``target`` edges."""
    from scipy.sparse import csgraph, csr_array

    # A virtual root with an edge to each origin reduces this to one search.
    root = state_count
    edges = np.append(source, np.full(len(origins), root)), np.append(target, origins)
    graph = csr_array((np.ones(len(edges[0])), edges), shape=(root + 1, root + 1))
    is_reachable = np.zeros(root + 1, dtype=bool)
    is_reachable[csgraph.breadth_first_order(graph, root, return_predecessors=False)] = True
    return is_reachable[:root]
