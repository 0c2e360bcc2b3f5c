"""Solution of a game for resampled variant counts, shared by the bootstrap and the comparison."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt, Lt

from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.journeys.analysis.ranking import compute_value_changes
from pm4py_casenotion.journeys.arena import Arena
from pm4py_casenotion.journeys.journey_variants import Journeys
from pm4py_casenotion.journeys.learning.game_building import (
    LearningSettings,
    build_traversal_matrix,
    learn_arena_and_paths,
    reestimate_arena,
)
from pm4py_casenotion.journeys.replay import NO_EDGE, Replay
from pm4py_casenotion.journeys.solver.strategy_iteration import solve_game

_SMALL_GAME_RESAMPLES, _LARGE_GAME_RESAMPLES = 200, 50
_SMALL_GAME_MAX_STEPS, _SMALL_GAME_MAX_STATES = 20_000, 1_000

ResampleCount = Annotated[int, Ge(2)]
ConfidenceLevel = Annotated[float, Gt(0), Lt(1)]
type ResampleSolver = Callable[[IntArray], tuple[float, FloatArray]]
"""A function from variant counts to Q1 and each state's flow."""


def is_small_game(arena: Arena, journeys: Journeys) -> bool:
    """Return whether relearning the game hundreds of times is fast enough for interactive use."""
    return (
        len(journeys.codes) <= _SMALL_GAME_MAX_STEPS and arena.state_count <= _SMALL_GAME_MAX_STATES
    )


def get_default_resample_count(arena: Arena, journeys: Journeys) -> int:
    """Return the default of the option ``resamples``."""
    return _SMALL_GAME_RESAMPLES if is_small_game(arena, journeys) else _LARGE_GAME_RESAMPLES


def make_fixed_state_solver(
    arena: Arena, journeys: Journeys, paths: Replay, settings: LearningSettings
) -> ResampleSolver:
    """Return a solver that reestimates the probabilities on the states of ``arena``."""
    traversals = build_traversal_matrix(arena, journeys, paths)
    traversals.sum_duplicates()

    def solve_resample(counts: IntArray) -> tuple[float, FloatArray]:
        playable = reestimate_arena(arena, traversals, counts, settings.min_support).playable
        solution = solve_game(playable)
        edge_flows = np.abs(compute_value_changes(solution)) * playable.count
        return solution.values[0], playable.sum_by_state(edge_flows)

    return solve_resample


def make_relearning_solver(
    arena: Arena, journeys: Journeys, paths: Replay, settings: LearningSettings
) -> ResampleSolver:
    """Return a solver that relearns the states and attributes each step's flow to ``arena``."""

    def solve_resample(counts: IntArray) -> tuple[float, FloatArray]:
        sample = journeys.replace_counts(counts)
        sample_arena, sample_paths = learn_arena_and_paths(sample, settings)
        solution = solve_game(sample_arena.playable)
        changes = np.zeros(sample_arena.edge_count + 1)  # The last element is for NO_EDGE.
        changes[:-1][sample_arena.allowed] = np.abs(compute_value_changes(solution))
        is_sampled = counts[journeys.variant_indices] > 0
        step_counts = sample.counts[sample.variant_indices]
        flows = np.zeros(arena.state_count)
        for edges, sample_edges in (
            (paths.turn_edges[is_sampled], sample_paths.turn_edges),
            (paths.move_edges[is_sampled], sample_paths.move_edges),
        ):
            step_flows = changes[sample_edges] * step_counts * (edges != NO_EDGE)
            flows += np.bincount(arena.source[edges], step_flows, arena.state_count)
        return solution.values[0], flows

    return solve_resample
