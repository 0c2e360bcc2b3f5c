"""Qualitative analysis of a game by graph search."""

import numpy as np

from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.sorting import argsort_events
from pm4py_casenotion.journeys.arena import Arena
from pm4py_casenotion.journeys.journey_variants import compute_offsets


def find_reachable_states(arena: Arena) -> BoolArray:
    """Mark the states of ``arena`` that are reachable from the start."""
    return _compute_path_lengths(arena.source, arena.target, np.arange(arena.state_count) == 0) >= 0


def is_stopping_game(arena: Arena) -> bool:
    """Return whether play reaches a final state with probability 1 under all strategies."""
    distances = compute_goal_distances(arena, arena.is_final, np.zeros(arena.state_count, bool))
    return bool(distances[find_reachable_states(arena)].min() >= 0)


def compute_goal_distances(
    arena: Arena,
    is_goal: BoolArray,
    is_cooperative: BoolArray,
    is_goal_choice: BoolArray | None = None,
) -> IntArray:
    """Return the number of edges in which each state can reach a goal; -1 if it is avoidable.

    States marked in ``is_cooperative`` minimize the distance and all others maximize it.
    Taking a choice marked in ``is_goal_choice`` counts as reaching a goal.
    """
    choice_counts = np.bincount(arena.choice_state, minlength=arena.state_count)
    required_counts = np.where(is_cooperative, 1, choice_counts)
    if is_goal_choice is None and required_counts.max() <= 1:  # No adversary has an alternative.
        return _compute_path_lengths(arena.target, arena.source, is_goal)
    choice_states, remaining_counts = arena.choice_state.tolist(), required_counts.tolist()
    incoming_choices = arena.edge_choice[np.argsort(arena.target)].tolist()
    offsets = compute_offsets(np.bincount(arena.target, minlength=arena.state_count)).tolist()
    distances = np.where(is_goal, 0, -1).tolist()
    is_visited = bytearray(len(choice_states))
    frontier = arena.edge_choice[is_goal[arena.target]].tolist()
    if is_goal_choice is not None:
        frontier += np.flatnonzero(is_goal_choice).tolist()
    depth = 0
    while frontier:
        choices, frontier, depth = frontier, [], depth + 1
        for choice in choices:
            state = choice_states[choice]
            if not is_visited[choice] and distances[state] < 0:
                is_visited[choice] = True
                remaining_counts[state] -= 1
                if not remaining_counts[state]:
                    distances[state] = depth
                    frontier += incoming_choices[offsets[state] : offsets[state + 1]]
    return np.array(distances)


def _compute_path_lengths(sources: IntArray, targets: IntArray, is_origin: BoolArray) -> IntArray:
    """Return the shortest path length from any state in ``is_origin`` to each state, or -1."""
    from scipy import sparse
    from scipy.sparse.csgraph import dijkstra

    state_count = len(is_origin)
    offsets = compute_offsets(np.bincount(sources, minlength=state_count)).astype(np.int32)
    entries = np.ones(len(sources)), targets[argsort_events(sources)].astype(np.int32), offsets
    graph = sparse.csr_matrix(entries, shape=(state_count, state_count))
    lengths = dijkstra(graph, indices=np.flatnonzero(is_origin), min_only=True)
    return np.where(np.isfinite(lengths), lengths, -1).astype(np.int64)
