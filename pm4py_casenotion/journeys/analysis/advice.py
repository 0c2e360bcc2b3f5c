"""The advice table: the estimated effects of the provider's choices, located in the game."""

from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray
from pm4py_casenotion.core.formatting import format_count, format_percent
from pm4py_casenotion.journeys.arena import Arena
from pm4py_casenotion.journeys.effects.verdicts import (
    COLUMN_DEFAULTS,
    CONTRADICTED,
    NOT_IDENTIFIABLE,
    SUPPORTED,
)
from pm4py_casenotion.journeys.journey_variants import PROVIDER, Journeys
from pm4py_casenotion.journeys.preprocessing.outcomes import FAILURE, SUCCESS, Outcomes
from pm4py_casenotion.journeys.replay import Replay
from pm4py_casenotion.journeys.solver.strategy_iteration import Solution

_COLUMNS = [
    "label", "activity", "action", "success_now", "success_advised", "journeys", "support",
    "observed_with", "observed_without", "within_noise", "is_outcome", "avoids", "gain", "path",
    "advice", "after", "effect", "effect_low", "effect_high", "verdict", "reason", "p_value",
    "e_value", "e_value_low", "overlap",
]  # fmt: skip
_MIN_IMPROVEMENT = 0.005
_GAIN_DECIMALS = 6
"""Gains are rounded for sorting, so that solver rounding errors do not order ties."""


def build_advice_table(effects: pd.DataFrame, states: pd.DataFrame) -> pd.DataFrame:
    """Return ``effects``, indexed by the provider's most visited state after each ``activity``."""
    order = np.lexsort([-states["visits"], states["owner"] != PROVIDER])
    candidates = states["activity"].iloc[order].fillna("").drop_duplicates()
    indices = pd.Index(candidates).get_indexer(effects["activity"].fillna(""))
    located = states.loc[candidates.index[indices].where(indices >= 0, states.index[0])]
    return _complete_table(effects.set_axis(located.index), located)


def build_unverified_advice_table(
    arena: Arena,
    solution: Solution,
    states: pd.DataFrame,
    journeys: Journeys,
    paths: Replay,
    outcomes: Outcomes | None,
) -> pd.DataFrame:
    """Return the model's own best actions, for a game that was stored without effects."""
    choice_states, supports = arena.choice_state, arena.sum_by_choice(arena.count)
    weighted_values = arena.compute_choice_values(0, solution.values) * supports
    visit_counts = np.maximum(arena.sum_by_state(arena.count), 1)
    observed_values = np.bincount(choice_states, weighted_values, arena.state_count) / visit_counts
    improvements = solution.values - observed_values
    is_decision = arena.is_provider & (
        np.bincount(choice_states, supports > 0, arena.state_count) > 1
    )
    advised_states = np.flatnonzero(is_decision & (improvements >= _MIN_IMPROVEMENT))
    # The strategy indexes the choices of the playable subgame, not those of the full arena.
    playable_choices = arena.edge_choice[arena.allowed][solution.arena.is_choice_start]
    advised_choices = playable_choices[solution.strategy[advised_states]]

    counts = np.column_stack([journeys.counts, journeys.counts * journeys.is_successful])
    by_choice = paths.count_journeys(arena.edge_choice, len(supports), counts)[advised_choices]
    by_state = paths.count_journeys(arena.source, arena.state_count, counts)[advised_states]
    with np.errstate(divide="ignore", invalid="ignore"):
        rates_with, rates_without = (
            group[:, 1] / group[:, 0] for group in (by_choice, by_state - by_choice)
        )
    is_failure_choice = _mark_outcome_choices(arena, outcomes, FAILURE)
    avoided_actions = np.full(arena.state_count, None, dtype=object)
    avoided_actions[choice_states[is_failure_choice]] = arena.choice_action[is_failure_choice]
    located = states.iloc[advised_states]
    table = pd.DataFrame(COLUMN_DEFAULTS, located.index).assign(
        activity=located["activity"],
        after=[
            repr(name) if isinstance(name, str) else "the start" for name in located["activity"]
        ],
        action=arena.choice_action[advised_choices],
        success_now=observed_values[advised_states],
        success_advised=solution.values[advised_states],
        journeys=by_state[:, 0].astype(np.int64),
        support=by_choice[:, 0].astype(np.int64),
        observed_with=rates_with,
        observed_without=rates_without,
        is_outcome=_mark_outcome_choices(arena, outcomes, SUCCESS)[advised_choices],
        avoids=avoided_actions[advised_states],
        gain=improvements[advised_states] * by_state[:, 0],
        verdict=NOT_IDENTIFIABLE,
        reason="the game was stored without effects, so learn it again from the log",
    )
    order = np.lexsort([-table["gain"].round(_GAIN_DECIMALS), table["is_outcome"]])
    return _complete_table(table, located).iloc[order]


def _complete_table(table: pd.DataFrame, located_states: pd.DataFrame) -> pd.DataFrame:
    return table.assign(
        label=located_states["label"].array,
        path=located_states["path"].array,
        within_noise=table["verdict"] != SUPPORTED,
        advice=[_format_advice(row) for row in table.itertuples()],
    )[_COLUMNS]


def _mark_outcome_choices(arena: Arena, outcomes: Outcomes | None, outcome: int) -> BoolArray:
    """Mark the choices whose edges all lead directly to ``outcome``."""
    activities = outcomes.get_activities(outcome) if outcomes else set()
    is_outcome = arena.is_final & (arena.is_positive == (outcome == SUCCESS))
    is_outcome |= pd.Index(arena.activity).isin(activities) & ~arena.is_turn
    return arena.sum_by_choice(~is_outcome[arena.target]) == 0


def _format_advice(row: Any) -> str:
    location = "At the start" if row.after == "the start" else f"After {row.after}"
    if row.verdict == NOT_IDENTIFIABLE:
        return f"{location}, the effect of {row.action!r} is unknown: {row.reason}."
    if row.verdict == SUPPORTED:
        return (
            f"{location}, choose {row.action!r}: it raises success by {100 * row.effect:.1f} "
            f"points ({100 * row.effect_low:.1f} to {100 * row.effect_high:.1f}) among similar "
            f"journeys. Today {format_percent(row.support / row.journeys)} of the "
            f"{format_count(row.journeys, 'journey')} there get it."
        )
    if row.verdict == CONTRADICTED:
        return (
            f"{location}, {row.action!r} lowers success by {-100 * row.effect:.1f} points "
            f"({-100 * row.effect_high:.1f} to {-100 * row.effect_low:.1f}) among similar journeys."
        )
    return (
        f"{location}, {row.action!r} changes success by {100 * row.effect:+.1f} points "
        f"({100 * row.effect_low:+.1f} to {100 * row.effect_high:+.1f}), but {row.reason}."
    )
