"""The product of a game with a gas counter, solved by backward induction (Q8)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.journeys.arena import Arena
from pm4py_casenotion.journeys.journey_variants import compute_offsets
from pm4py_casenotion.journeys.solver.reachability import compute_goal_distances


@dataclass(frozen=True)
class _UpdatePhase:
    """Product states that are updated together, and their transition matrices."""

    node_indices: IntArray
    matrices: list[tuple[IntArray, Any]]
    """For each k, the nodes that have a k-th choice and its transition matrix.

    The user's rows are negated, so that both players maximize.
    """

    def compute_values(self, values: FloatArray) -> FloatArray:
        """Apply one Bellman update to ``values`` and return the rows of this phase."""
        best_values = self.matrices[0][1] @ values
        for rows, matrix in self.matrices[1:]:
            best_values[rows] = np.maximum(best_values[rows], matrix @ values)
        return np.abs(best_values, out=best_values)


@dataclass(frozen=True)
class UnfoldedGame:
    """The reachable pairs of state and gas level, called nodes."""

    gas: IntArray
    is_positive: BoolArray
    start_index: int
    phases: list[_UpdatePhase]

    def solve_bounds(
        self, max_steps: IntArray, final_gas: FloatArray, lowest_gas: FloatArray
    ) -> FloatArray:
        """Return Q8 by sorted ``max_steps`` (rows) and pairs of the gas bounds (columns)."""
        node_count = len(self.gas)
        is_feasible = self.gas[:, None] >= lowest_gas
        # The first half holds the values for one step fewer than the second half.
        values = np.zeros((2 * node_count, len(final_gas)))
        current = values[node_count:]
        is_success = is_feasible & (self.gas[:, None] >= final_gas)
        current[self.is_positive] = is_success[self.is_positive]
        phase_masks = [is_feasible[phase.node_indices] for phase in self.phases]
        rows, requested_steps = [], set(max_steps.tolist())
        for remaining_steps in range(max_steps[-1] + 1):
            if remaining_steps:
                values[:node_count] = current
                for phase, mask in zip(self.phases, phase_masks, strict=True):
                    current[phase.node_indices] = phase.compute_values(values) * mask
            if remaining_steps in requested_steps:
                rows.append(current[self.start_index].copy())
        return np.array(rows)


def unfold_game(
    arena: Arena, weights: IntArray, min_gas: int, max_gas: int, horizon: int
) -> UnfoldedGame:
    """Unfold ``horizon`` moves. Gas saturates at ``max_gas``; below ``min_gas`` is a failure."""
    from scipy import sparse

    # A node's key is state * level_count + gas - min_gas. The key -1 denotes failure.
    level_count, start_key = max_gas - min_gas + 1, -min_gas
    is_losing = compute_goal_distances(arena, arena.is_positive, ~arena.is_user) < 0

    def expand_nodes(keys: IntArray) -> tuple[IntArray, IntArray, IntArray]:
        """Return each outgoing edge's source index in ``keys``, edge index and target key."""
        states, levels = np.divmod(keys, level_count)
        degrees = np.diff(arena.edge_offsets)[states]
        sources = np.repeat(np.arange(len(keys)), degrees)
        shifts = arena.edge_offsets[states] - compute_offsets(degrees)[:-1]
        edges = np.arange(len(sources)) + shifts[sources]
        next_levels = np.minimum(levels[sources] + weights[edges], level_count - 1)
        targets = arena.target[edges]
        is_failure = (next_levels < 0) | is_losing[targets]
        return sources, edges, np.where(is_failure, -1, targets * level_count + next_levels)

    is_visited = np.zeros(arena.state_count * level_count + 1, dtype=bool)
    is_visited[[-1, start_key]] = True
    frontier = np.array([start_key])
    for _ in range(2 * horizon):
        target_keys = expand_nodes(frontier)[2]
        frontier = np.unique(target_keys[~is_visited[target_keys]])
        is_visited[frontier] = True
        if not len(frontier):
            break
    node_keys = np.flatnonzero(is_visited[:-1])
    index_by_key = np.full(len(is_visited), -1, dtype=np.int32)
    index_by_key[node_keys] = np.arange(len(node_keys))
    node_states, node_levels = np.divmod(node_keys, level_count)
    choice_ranks = arena.edge_choice - arena.edge_choice[arena.edge_offsets[arena.source]]

    phases = []
    for is_in_phase in arena.is_turn, ~(arena.is_turn | arena.is_final):
        node_indices = np.flatnonzero(is_in_phase[node_states])
        signs = np.where(arena.is_user[node_states[node_indices]], -1.0, 1.0)
        sources, edges, target_keys = expand_nodes(node_keys[node_indices])
        target_indices = index_by_key[target_keys]
        columns = np.maximum(target_indices, 0) + len(node_keys) * ~arena.is_move[edges]
        entries = arena.probability[edges] * signs[sources] * (target_indices >= 0)
        order = np.argsort(choice_ranks[edges], kind="stable")
        rank_starts = np.flatnonzero(mark_run_starts(choice_ranks[edges][order]))
        matrices = []
        for group in np.split(order, rank_starts[1:]):
            unique_sources, rows = np.unique(sources[group], return_inverse=True)
            shape = (len(unique_sources), 2 * len(node_keys))
            matrix = sparse.csr_matrix((entries[group], (rows, columns[group])), shape)
            matrices.append((unique_sources, matrix))
        phases.append(_UpdatePhase(node_indices, matrices))
    return UnfoldedGame(
        node_levels + min_gas, arena.is_positive[node_states], int(index_by_key[start_key]), phases
    )
