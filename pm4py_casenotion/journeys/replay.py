"""Replay of step sequences on a game."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.journeys.arena import Arena
from pm4py_casenotion.journeys.journey_variants import Journeys, Step

NO_EDGE = -1


@dataclass(frozen=True)
class Replay:
    """The paths of replayed sequences, with one array element for each step."""

    turn_edges: IntArray
    """The edge that assigned the turn to the step's actor, or ``NO_EDGE``."""
    move_edges: IntArray
    """The edge of the step itself, or ``NO_EDGE`` if the game has none for it."""
    states: IntArray
    """The state after the step."""
    offsets: IntArray
    """The index of each sequence's first step, followed by the step count."""

    def count_traversals(self, edge_groups: IntArray, group_count: int) -> Any:
        """Return a sparse groups-by-sequences matrix of traversal counts.

        ``edge_groups`` holds each edge's group index. The matrix may have duplicate entries.
        """
        from scipy import sparse

        edges = np.column_stack([self.turn_edges, self.move_edges]).ravel()
        rows = np.append(edge_groups, 0).astype(np.int32)[edges]
        entries = (edges != NO_EDGE).astype(float), rows, (self.offsets * 2).astype(np.int32)
        return sparse.csc_array(entries, shape=(group_count, len(self.offsets) - 1))

    def count_journeys(
        self, edge_groups: IntArray, group_count: int, variant_counts: IntArray
    ) -> FloatArray:
        """Sum ``variant_counts`` over the sequences that traverse each edge group at least once."""
        traversals = self.count_traversals(edge_groups, group_count)
        traversals.sum_duplicates()
        return traversals.sign() @ variant_counts


def replay_journeys(arena: Arena, journeys: Journeys) -> Replay:
    """Return the path of each variant of ``journeys`` through ``arena``."""
    return replay_sequences(arena, journeys.steps, journeys.codes, journeys.offsets)


def replay_sequences(
    arena: Arena, steps: Sequence[Step], codes: IntArray, offsets: IntArray
) -> Replay:
    """Replay from the start state each sequence of ``codes``, which index ``steps``.

    A step without an edge leads to the most visited state of its activity. If the game has no
    such state, the current state is unchanged.
    """
    lookup = _TransitionLookup(arena)
    transitions: list[tuple[int, int, int]] = []
    targets: list[int] = []
    transition_cache: list[dict[int, int]] = [{} for _ in range(arena.state_count)]
    transition_indices, code_view = array("i"), codes.data
    for start, stop in pairwise(offsets.data):
        state = 0
        for code in code_view[start:stop]:
            try:
                index = transition_cache[state][code]
            except KeyError:
                index = transition_cache[state][code] = len(transitions)
                transitions.append(lookup.find_transition(state, steps[code]))
                targets.append(transitions[index][2])
            transition_indices.append(index)
            state = targets[index]
    columns = np.array(transitions, dtype=np.int32).reshape(-1, 3).T
    turn_edges, move_edges, states = (column[np.asarray(transition_indices)] for column in columns)
    return Replay(turn_edges, move_edges, states, offsets)


class _TransitionLookup:
    """An index of an arena's edges by source state and step."""

    def __init__(self, arena: Arena) -> None:
        labels = list(zip(arena.kind, arena.activity, strict=True))
        self.owners, self.targets = arena.owner, arena.target.tolist()
        self.turn_edges: list[list[int]] = [[] for _ in labels]
        self.move_edges: dict[tuple[object, ...], int] = {}
        rows = zip(arena.source.tolist(), self.targets, arena.action, arena.is_move, strict=True)
        for edge, (source, target, action, is_move) in enumerate(rows):
            if is_move:
                self.move_edges.setdefault((source, *labels[target]), edge)
                self.move_edges.setdefault((source, *labels[target], action), edge)
            else:
                self.turn_edges[source].append(edge)
        visit_order = np.argsort(-arena.visit_counts, kind="stable")[::-1]
        self.fallback_states = {labels[state]: state for state in visit_order.tolist()}

    def find_transition(self, state: int, step: Step) -> tuple[int, int, int]:
        """Return the turn edge, the move edge and the next state for ``step`` at ``state``."""
        label = (step.kind, step.activity)
        candidates = [(edge, self.targets[edge]) for edge in self.turn_edges[state]]
        candidates.sort(key=lambda candidate: self.owners[candidate[1]] != step.actor)
        for turn_edge, source in [*candidates, (NO_EDGE, state)]:
            any_action_edge = self.move_edges.get((source, *label))
            move_edge = self.move_edges.get((source, *label, step.action), any_action_edge)
            if move_edge is not None:
                return turn_edge, move_edge, self.targets[move_edge]
        return NO_EDGE, NO_EDGE, self.fallback_states.get(label, state)
