"""Sensitivity of Q1 to the players' eagerness and to ``epsilon``."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import FloatArray
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.journeys.analysis.ranking import rank_states
from pm4py_casenotion.journeys.analysis.tables import build_state_table
from pm4py_casenotion.journeys.arena import Arena
from pm4py_casenotion.journeys.journey_variants import Journeys
from pm4py_casenotion.journeys.learning.alergia import MAX_EPSILON
from pm4py_casenotion.journeys.learning.game_building import LearningSettings, learn_arena_and_paths
from pm4py_casenotion.journeys.solver.strategy_iteration import (
    compute_success_probabilities,
    solve_game,
)

DEFAULT_EAGERNESS_LEVELS = np.arange(-19, 20) / 20
LARGE_GAME_EPSILONS = (0.001, 0.01, 0.05, 0.1, 0.3, 0.5, 0.8)
SMALL_GAME_EPSILONS = (*LARGE_GAME_EPSILONS, 1.2, 1.8)


def compute_eagerness_curve(arena: Arena, levels: FloatArray) -> pd.DataFrame:
    """Return Q1 at each of ``levels``, which shift the turn to the provider (-1) or user (1)."""
    if np.abs(levels).max() > 1:
        raise CaseNotionError(
            f"levels must be between -1 and 1, got {levels.min():g} to {levels.max():g}."
        )
    user_edges, provider_edges = arena.find_turn_edge_pairs()
    baseline = arena.probability[user_edges]
    values = []
    for level in levels:
        probabilities = arena.probability.copy()
        probabilities[user_edges] = baseline + level * (1 - baseline if level > 0 else baseline)
        probabilities[provider_edges] = 0 if level == 1 else 1 - probabilities[user_edges]
        shifted_arena = replace(arena, probability=probabilities).playable
        values.append(compute_success_probabilities(shifted_arena)[0])
    return pd.DataFrame({"success_probability": values}, pd.Index(levels, name="eagerness"))


def sweep_epsilons(
    journeys: Journeys, settings: LearningSettings, epsilons: FloatArray
) -> pd.DataFrame:
    """Return the state count, Q1 and top bottleneck of the game for each of ``epsilons``."""
    if epsilons.min() <= 0 or epsilons.max() > MAX_EPSILON:
        raise CaseNotionError(
            f"epsilons must be above 0 and at most {MAX_EPSILON}, got {epsilons.min():g} to "
            f"{epsilons.max():g}."
        )
    rows = {}
    for epsilon in epsilons.tolist():
        arena, paths = learn_arena_and_paths(journeys, replace(settings, epsilon=epsilon))
        solution = solve_game(arena.playable)
        ranking = rank_states(solution, build_state_table(arena, solution, journeys, paths), None)
        rows[epsilon] = {
            "states": arena.state_count,
            "success_probability": float(solution.values[0]),
            "observed_success_rate": journeys.success_rate,
            "bottleneck": next(iter(ranking["label"]), None),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("epsilon")
