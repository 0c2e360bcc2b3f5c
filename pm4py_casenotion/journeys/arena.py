"""The array representation of a game, which is solved and stored."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.journeys.journey_variants import (
    NEGATIVE,
    POSITIVE,
    PROVIDER,
    TURN,
    USER,
    compute_offsets,
)
from pm4py_casenotion.serialization.codec import register_record

GAIN, LOSS = 1, -1
STATE_FIELDS = ("name", "kind", "owner", "activity")
EDGE_FIELDS = (
    "source", "target", "action", "probability", "weight", "count", "successes", "allowed",
)  # fmt: skip


@register_record("journeys.arena")
@dataclass(frozen=True, eq=False, repr=False)
class Arena:
    """States and edges. State 0 is the start, and edges are sorted by source and then action.

    A *choice* is the set of edges of one action at one state. The fields are named like the
    columns of ``JourneyGame.states`` and ``JourneyGame.edges``.
    """

    name: NDArray[Any]
    kind: NDArray[Any]
    owner: NDArray[Any]
    activity: NDArray[Any]
    """The last activity before or at the state; None at the start."""
    source: IntArray
    target: IntArray
    action: NDArray[Any]
    probability: FloatArray
    weight: IntArray
    count: IntArray
    """The number of traversals by the log's journeys."""
    successes: IntArray
    """The number of traversals by successful journeys."""
    allowed: BoolArray
    """False for the provider's choices that ``min_support`` excludes."""

    def __post_init__(self) -> None:
        for label, fields in ("State", STATE_FIELDS), ("Edge", EDGE_FIELDS):
            lengths = {field: len(getattr(self, field)) for field in fields}
            if len(set(lengths.values())) > 1:
                raise ValueError(f"{label} arrays must have equal lengths, got {lengths}.")
        states = np.concatenate([self.source, self.target, [0]])
        if states.min() < 0 or states.max() >= self.state_count:
            raise ValueError(
                f"State indices must be non-negative and below state_count={self.state_count}, "
                f"got {states.min()} to {states.max()}."
            )

    @property
    def state_count(self) -> int:
        return len(self.name)

    @property
    def edge_count(self) -> int:
        return len(self.source)

    @cached_property
    def playable(self) -> Arena:
        """The subgame of allowed edges with positive probability."""
        return self.select_edges(self.allowed & (self.probability > 0))

    @cached_property
    def is_provider(self) -> BoolArray:
        return self.owner == PROVIDER

    @cached_property
    def is_user(self) -> BoolArray:
        return self.owner == USER

    @cached_property
    def is_turn(self) -> BoolArray:
        return self.kind == TURN

    @cached_property
    def is_positive(self) -> BoolArray:
        return self.kind == POSITIVE

    @cached_property
    def is_final(self) -> BoolArray:
        return self.is_positive | (self.kind == NEGATIVE)

    @cached_property
    def is_move(self) -> BoolArray:
        """True for each edge except those that assign the turn after an event."""
        return self.is_turn[self.source] | ~self.is_turn[self.target]

    @cached_property
    def is_idle(self) -> BoolArray:
        """True for each edge by which a player passes the turn."""
        return self.is_turn[self.source] & self.is_turn[self.target]

    @cached_property
    def edge_offsets(self) -> IntArray:
        """The index of each state's first edge, followed by ``edge_count``."""
        return compute_offsets(np.bincount(self.source, minlength=self.state_count))

    @cached_property
    def is_choice_start(self) -> BoolArray:
        """True for the first edge of each choice."""
        return mark_run_starts(self.source) | mark_run_starts(self.action)

    @cached_property
    def edge_choice(self) -> IntArray:
        """The choice index of each edge."""
        return np.cumsum(self.is_choice_start) - 1

    @cached_property
    def choice_state(self) -> IntArray:
        """The state index of each choice."""
        return self.source[self.is_choice_start]

    @property
    def choice_action(self) -> NDArray[Any]:
        """The action of each choice."""
        return self.action[self.is_choice_start]

    @cached_property
    def visit_counts(self) -> FloatArray:
        """The number of visits to each state by the log's journeys."""
        incoming_counts = np.bincount(self.target, self.count, self.state_count)
        return np.maximum(self.sum_by_state(self.count), incoming_counts)

    @cached_property
    def observed_success(self) -> FloatArray:
        """The proportion of each state's visits that ended in success; NaN without visits."""
        visits = self.visit_counts
        successes = np.where(self.is_positive, visits, self.sum_by_state(self.successes))
        return np.divide(successes, visits, out=np.full(len(visits), np.nan), where=visits > 0)

    def select_edges(self, selection: BoolArray | IntArray) -> Arena:
        """Return the arena with all states and only the edges in ``selection``."""
        return replace(self, **{field: getattr(self, field)[selection] for field in EDGE_FIELDS})

    def compute_gas(self, direction: int) -> FloatArray:
        """Return each edge's non-negative gas reward for ``direction``, ``GAIN`` or ``LOSS``."""
        return np.maximum(direction * self.weight, 0).astype(float)

    def sum_by_choice(self, edge_values: NDArray[Any]) -> FloatArray:
        """Sum ``edge_values`` by choice."""
        return np.asarray(np.bincount(self.edge_choice, edge_values, len(self.choice_state)), float)

    def sum_by_state(self, edge_values: NDArray[Any]) -> FloatArray:
        """Sum ``edge_values`` by source state."""
        return np.asarray(np.bincount(self.source, edge_values, self.state_count), float)

    def compute_choice_values(self, rewards: FloatArray | float, values: FloatArray) -> FloatArray:
        """Return each choice's expectation of edge ``rewards`` plus target state ``values``."""
        return self.sum_by_choice(self.probability * (rewards + values[self.target]))

    def select_best_choices(self, *scores: NDArray[Any]) -> IntArray:
        """Return each state's choice with the highest score, or -1. Later ``scores`` break ties."""
        states = self.choice_state
        best_choices = np.full(self.state_count, -1)
        best_choices[states] = np.arange(len(states))
        candidates = np.flatnonzero(np.bincount(states)[states] > 1)
        sort_keys = [*(-score[candidates] for score in reversed(scores)), states[candidates]]
        selected = candidates[np.lexsort(sort_keys)[mark_run_starts(states[candidates])]]
        best_choices[states[selected]] = selected
        return best_choices

    def find_turn_edge_pairs(self) -> tuple[IntArray, IntArray]:
        """Return the edges to the user's and provider's turns where chance selects between them."""
        starts = self.edge_offsets[:-1][np.diff(self.edge_offsets) == 2]
        starts = starts[self.edge_choice[starts] == self.edge_choice[starts + 1]]
        is_user_first = self.is_user[self.target[starts]]
        user_edges, provider_edges = starts + ~is_user_first, starts + is_user_first
        is_pair = self.is_user[self.target[user_edges]] & ~self.is_move[user_edges]
        is_pair &= self.is_provider[self.target[provider_edges]] & ~self.is_move[provider_edges]
        return user_edges[is_pair], provider_edges[is_pair]
