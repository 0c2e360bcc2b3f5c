"""Construction of the weighted game from any builder's graph: the paper's step 2."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.columns import make_unique_name
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.garbage_collection import disable_garbage_collection
from pm4py_casenotion.core.log_types import is_from_package
from pm4py_casenotion.core.options import call_with_declared_options
from pm4py_casenotion.core.registry import get_variant
from pm4py_casenotion.journeys.arena import EDGE_FIELDS, Arena
from pm4py_casenotion.journeys.journey_variants import Journeys
from pm4py_casenotion.journeys.learning.aalpy_adapter import convert_mdp_to_graph
from pm4py_casenotion.journeys.learning.graph_conversion import (
    convert_graph_to_arena,
    normalize_arena,
)
from pm4py_casenotion.journeys.replay import NO_EDGE, Replay, replay_journeys
from pm4py_casenotion.journeys.solver.reachability import compute_goal_distances
from pm4py_casenotion.serialization.codec import register_record

DEFAULT_VARIANT = "alergia"
DEFAULT_MIN_SUPPORT = 20
WEIGHT_SCALE = 20
DO_NOTHING = "do_nothing"
SHARED_OPTIONS = ("epsilon", "weight_offset", "do_nothing", "min_support", "random_state")
"""The options of ``discover_game`` that are also passed to a builder that declares them."""


@register_record("journeys.settings")
@dataclass(frozen=True)
class LearningSettings:
    """The options that turn journeys into a game. ``variant`` is None for an imported game."""

    variant: str | None
    epsilon: float
    weight_offset: float = 0
    do_nothing: bool = False
    min_support: int = 1
    random_state: int = 0
    options: dict[str, Any] = field(default_factory=dict)


def learn_arena(journeys: Journeys, settings: LearningSettings) -> Arena:
    """Learn the weighted game of ``journeys`` with the builder ``settings.variant``."""
    return _run_builder(journeys, settings)[0]


def learn_arena_and_paths(journeys: Journeys, settings: LearningSettings) -> tuple[Arena, Replay]:
    """Return the result of ``learn_arena`` and the path of each variant through it."""
    arena, paths = _run_builder(journeys, settings)
    return arena, paths or replay_journeys(arena, journeys)


@disable_garbage_collection()
def _run_builder(journeys: Journeys, settings: LearningSettings) -> tuple[Arena, Replay | None]:
    builder = get_variant("game_builders", str(settings.variant))
    options = {name: getattr(settings, name) for name in SHARED_OPTIONS} | settings.options
    graph = call_with_declared_options(builder.function, journeys, **options)
    try:
        return build_weighted_arena(graph, journeys, settings)
    except CaseNotionError as error:
        raise CaseNotionError(
            f"variant={builder.name!r} returned an invalid game. {error}"
        ) from None


def build_weighted_arena(
    graph: Any, journeys: Journeys, settings: LearningSettings
) -> tuple[Arena, Replay | None]:
    """Replay ``journeys`` on ``graph`` (networkx or AALpy) to derive counts and weights.

    Also return the replay, or None if it is not valid for the resulting arena.
    """
    if is_from_package(graph, "aalpy"):
        graph = convert_mdp_to_graph(graph)
    raw_arena = convert_graph_to_arena(graph)
    if not raw_arena.edge_count:
        raise CaseNotionError("graph must have at least one edge, got 0.")
    paths = replay_journeys(raw_arena, journeys)
    traversals = build_traversal_matrix(raw_arena, journeys, paths)
    arena = normalize_arena(_assign_counts(raw_arena, traversals, journeys.counts))
    arena = replace(arena, weight=_compute_weights(arena, settings.weight_offset))
    if settings.do_nothing:
        return _apply_min_support(_add_idle_edges(arena), settings.min_support), None
    # The target of a step without an edge depends on the counts, which have changed.
    is_valid = arena.edge_count == raw_arena.edge_count and NO_EDGE not in paths.move_edges
    return _apply_min_support(arena, settings.min_support), paths if is_valid else None


def warn_about_missing_edges(journeys: Journeys, paths: Replay) -> None:
    """Warn if ``paths`` has steps without an edge, which an external builder can cause."""
    variant_indices = np.unique(journeys.variant_indices[paths.move_edges == NO_EDGE])
    if len(variant_indices):
        warn(
            f"{journeys.counts[variant_indices].sum():,} of {journeys.journey_count:,} journeys "
            "take a step that the game has no edge for. Those steps add to no count or weight."
        )


def build_traversal_matrix(arena: Arena, journeys: Journeys, paths: Replay) -> Any:
    """Return sparse edges-by-variants counts, with failed variants stacked on successful ones."""
    traversals = paths.count_traversals(np.arange(arena.edge_count), 2 * arena.edge_count)
    row_offsets = journeys.is_successful * np.int32(arena.edge_count)
    traversals.indices += np.repeat(row_offsets, np.diff(traversals.indptr))
    return traversals


def reestimate_arena(
    arena: Arena, traversals: Any, variant_counts: IntArray, min_support: int
) -> Arena:
    """Return ``arena`` with its probabilities estimated from new ``variant_counts``."""
    arena = _assign_counts(arena, traversals, variant_counts)
    counts = np.where(arena.is_idle, arena.visit_counts[arena.target] > 0, arena.count)
    probabilities = counts / np.maximum(arena.sum_by_choice(counts), 1)[arena.edge_choice]
    arena = replace(arena, probability=probabilities, allowed=np.ones(arena.edge_count, bool))
    return _apply_min_support(arena, min_support)


def _assign_counts(arena: Arena, traversals: Any, variant_counts: IntArray) -> Arena:
    failures, successes = (traversals @ variant_counts).astype(np.int64).reshape(2, -1)
    return replace(arena, count=failures + successes, successes=successes)


def _compute_weights(arena: Arena, weight_offset: float) -> IntArray:
    """Return each move's scaled weight: 1 minus the outcome entropy, signed by the majority."""
    success_rates = arena.successes / np.maximum(arena.count, 1)
    entropy = -sum(
        rates * np.log2(np.where(rates > 0, rates, 1))
        for rates in (success_rates, 1 - success_rates)
    )
    weights = WEIGHT_SCALE * (np.where(success_rates >= 0.5, 1, -1) * (1 - entropy) - weight_offset)
    # Without rounding, 12.999999999999998 would be truncated to 12.
    integer_weights = np.trunc(weights.round(9)).astype(np.int64)
    return np.where(arena.is_move & (arena.count > 0), integer_weights, 0)


def _add_idle_edges(arena: Arena) -> Arena:
    """Add an edge from the user's turn to the provider's wherever either player can move."""
    user_turns, provider_turns = (
        arena.target[edges].tolist() for edges in arena.find_turn_edge_pairs()
    )
    existing_pairs = set(zip(arena.source[arena.is_idle], arena.target[arena.is_idle], strict=True))
    actions_by_state: dict[int, set[str]] = {}
    rows = []
    for source, target in sorted(
        set(zip(user_turns, provider_turns, strict=True)) - existing_pairs
    ):
        outgoing = slice(*arena.edge_offsets[source : source + 2])
        actions = actions_by_state.setdefault(source, set(arena.action[outgoing]))
        actions.add(action := make_unique_name(DO_NOTHING, actions))
        rows.append((source, target, action, 1.0, 0, 0, 0, True))
    if not rows:
        return arena
    columns = {
        name: np.append(getattr(arena, name), np.array(values, dtype=getattr(arena, name).dtype))
        for name, values in zip(EDGE_FIELDS, zip(*rows, strict=True), strict=True)
    }
    order = np.argsort(columns["source"], kind="stable")
    return replace(arena, **{name: values[order] for name, values in columns.items()})


def _apply_min_support(arena: Arena, min_support: int) -> Arena:
    """Disallow provider choices below ``min_support``, except each state's most frequent one."""
    supports = arena.sum_by_choice(arena.count)
    threshold = min_support if min_support > 1 else 0
    is_allowed = (supports >= threshold) | ~arena.is_provider[arena.choice_state]
    # Ties go to the less successful choice, so that sampling noise cannot raise Q1.
    most_frequent = arena.select_best_choices(supports, -arena.sum_by_choice(arena.successes))
    is_allowed[most_frequent[most_frequent >= 0]] = True
    if is_allowed.all():
        return arena
    # The allowed choices may form a closed cycle: allow its most frequent exit.
    all_states = np.ones(arena.state_count, dtype=bool)
    while True:
        restricted = replace(arena, allowed=is_allowed[arena.edge_choice])
        can_terminate = compute_goal_distances(restricted.playable, arena.is_final, all_states) >= 0
        is_exit = arena.sum_by_choice(can_terminate[arena.target] & (arena.probability > 0)) > 0
        exits = np.flatnonzero(is_exit & ~can_terminate[arena.choice_state])
        if not len(exits):
            return restricted
        is_allowed[exits[supports[exits] == supports[exits].max()]] = True
