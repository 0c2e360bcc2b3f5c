"""Exact solution of turn-based stochastic games, stopping or not.

Graph searches find the states whose value is 0 or infinite. For the others, strategy iteration
starts from a proper strategy, which reaches the goal against every opponent. Strict improvements
preserve that property, so each linear system has a unique solution.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.journeys.arena import Arena
from pm4py_casenotion.journeys.solver.reachability import (
    compute_goal_distances,
    find_reachable_states,
)
from pm4py_casenotion.journeys.solver.strategy_evaluation import (
    TOLERANCE,
    evaluate_strategy,
    make_ill_conditioned_error,
)

_MAX_ITERATIONS = 10_000
_OPTIMALITY_TOLERANCE = 10 * TOLERANCE


@dataclass(frozen=True, eq=False)
class Solution:
    """Q1 for every state of ``arena``, with optimal strategies."""

    arena: Arena
    values: FloatArray
    strategy: IntArray
    """The choice index of each state, or -1 at a final state."""

    @cached_property
    def is_chosen(self) -> BoolArray:
        """True for the edges of the chosen actions."""
        return self.strategy[self.arena.source] == self.arena.edge_choice

    @cached_property
    def is_reached(self) -> BoolArray:
        """True for the states that are reachable when both players follow ``strategy``."""
        return find_reachable_states(self.arena.select_edges(self.is_chosen))


def compute_success_probabilities(arena: Arena) -> FloatArray:
    """Return the max-min success probability from each state (Q1)."""
    is_maximizer = ~arena.is_user
    distances = compute_goal_distances(arena, arena.is_positive, is_maximizer)
    rewards = arena.is_positive[arena.target].astype(float)
    signs = np.where(is_maximizer, 1, -1)
    values = _iterate_strategies(arena, rewards, distances, is_maximizer, signs)
    return np.where(arena.is_positive, 1.0, values.clip(0, 1))


def solve_game(arena: Arena) -> Solution:
    """Return Q1 and a pair of optimal strategies for ``arena``.

    Among optimal actions the provider takes one nearest to success, because another could cycle
    indefinitely. Remaining ties go to the most frequent action.
    """
    values = compute_success_probabilities(arena)
    regrets = np.abs(arena.compute_choice_values(0, values) - values[arena.choice_state])
    is_optimal = regrets <= _OPTIMALITY_TOLERANCE
    optimal_arena = arena.select_edges(is_optimal[arena.edge_choice])
    distances = compute_goal_distances(optimal_arena, arena.is_positive, ~arena.is_user)
    choice_distances = _compute_choice_distances(arena, distances)
    choice_distances[arena.is_user[arena.choice_state]] = 0
    supports = arena.sum_by_choice(arena.count)
    strategy = arena.select_best_choices(is_optimal.astype(int), -choice_distances, supports)
    return Solution(arena, values, strategy)


def compute_reachability_rewards(
    arena: Arena, rewards: FloatArray, is_goal: BoolArray, is_minimizer: BoolArray
) -> FloatArray:
    """Return the expected sum of ``rewards`` until a goal; infinite if missed (rPATL's F)."""
    is_almost_sure = np.ones(arena.state_count, dtype=bool)
    while True:
        is_unsafe_choice = arena.sum_by_choice(~is_almost_sure[arena.target]) > 0
        has_unsafe_choice = np.bincount(arena.choice_state, is_unsafe_choice, arena.state_count) > 0
        is_safe_state = is_almost_sure & (is_minimizer | ~has_unsafe_choice)
        is_safe_edge = ~is_unsafe_choice[arena.edge_choice] & is_safe_state[arena.source]
        safe_arena = arena.select_edges(is_safe_edge)
        distances = compute_goal_distances(safe_arena, is_goal, is_minimizer)
        if ((distances >= 0) == is_almost_sure).all():
            break
        is_almost_sure = distances >= 0
    signs = np.where(is_minimizer, -1, 1)
    values = _iterate_strategies(safe_arena, rewards[is_safe_edge], distances, is_minimizer, signs)
    return np.where(is_almost_sure, values.clip(0), np.inf)


def compute_max_total_rewards(arena: Arena, rewards: FloatArray) -> FloatArray:
    """Return the largest total of ``rewards`` that the provider can force (rPATL's Fc)."""
    strategy = arena.select_best_choices(arena.sum_by_choice(arena.probability * rewards))
    no_states = np.zeros(arena.state_count, dtype=bool)
    for _ in range(_MAX_ITERATIONS):
        is_chosen = ~arena.is_provider[arena.source] | (strategy[arena.source] == arena.edge_choice)
        user_mdp = arena.select_edges(is_chosen)
        has_reward = user_mdp.sum_by_choice(rewards[is_chosen]) > 0
        is_zero_reward = compute_goal_distances(user_mdp, no_states, no_states, has_reward) < 0
        values = compute_reachability_rewards(
            user_mdp, rewards[is_chosen], is_zero_reward, ~no_states
        )
        choice_values = arena.compute_choice_values(rewards, values)
        best_choices = arena.select_best_choices(choice_values)
        thresholds = choice_values[strategy] * (1 + TOLERANCE) + TOLERANCE
        can_improve = arena.is_provider & (best_choices >= 0)
        can_improve &= choice_values[best_choices] > thresholds
        if not can_improve.any():
            return values
        strategy[can_improve] = best_choices[can_improve]
    raise make_ill_conditioned_error()


def _compute_choice_distances(arena: Arena, distances: IntArray) -> IntArray:
    """Return for each choice the minimum of ``distances`` over its targets."""
    target_distances = np.where(distances < 0, arena.state_count, distances)[arena.target]
    choice_distances = np.full(len(arena.choice_state), arena.state_count + 1)
    np.minimum.at(choice_distances, arena.edge_choice, target_distances)
    return choice_distances


def _iterate_strategies(
    arena: Arena, rewards: FloatArray, distances: IntArray, is_leader: BoolArray, signs: IntArray
) -> FloatArray:
    """Return the state values when each state maximizes ``signs`` times its expected ``rewards``.

    The leader, who must reach the goal, improves only against the opponent's best response.
    """
    is_transient = distances > 0
    if not is_transient.any():
        return np.zeros(arena.state_count)
    strategy = arena.select_best_choices(-_compute_choice_distances(arena, distances))
    for _ in range(_MAX_ITERATIONS):
        values = evaluate_strategy(arena, rewards, strategy, is_transient)
        choice_values = arena.compute_choice_values(rewards, values) * signs[arena.choice_state]
        best_choices = arena.select_best_choices(choice_values)
        improvements = choice_values[best_choices] - choice_values[strategy]
        can_improve = is_transient & (improvements > TOLERANCE * (1 + np.abs(values)))
        if not can_improve.any():
            return values
        can_respond = can_improve & ~is_leader
        strategy = np.where(
            can_respond if can_respond.any() else can_improve, best_choices, strategy
        )
    raise make_ill_conditioned_error()
