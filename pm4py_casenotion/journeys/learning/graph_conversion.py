"""Validation of a networkx game graph and its conversion to an arena."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.journeys.arena import Arena
from pm4py_casenotion.journeys.journey_variants import (
    CHANCE,
    CHANCE_ACTION,
    EVENT,
    NEGATIVE,
    POSITIVE,
    PROVIDER,
    START,
    TURN,
    USER,
)

_KINDS = (START, EVENT, TURN, POSITIVE, NEGATIVE)
_OWNERS = (PROVIDER, USER, CHANCE)
_PROBABILITY_SUM_TOLERANCE = 1e-6


def convert_graph_to_arena(graph: Any) -> Arena:
    """Return the arena of ``graph``, with NaN for missing probabilities.

    Nodes have a ``kind`` (default ``event``), an ``owner`` (default ``chance``) and an
    ``activity`` (default: an event node's name). Edges may have an ``action``, ``probability``,
    ``weight``, ``count``, ``successes`` and ``allowed``. Without actions, each edge of a player's
    state is a separate choice, and all edges of a chance state form one choice.
    """
    if not isinstance(graph, nx.DiGraph):
        raise CaseNotionError(
            f"graph must be a directed networkx graph, got {type(graph).__name__}."
        )
    nodes = sorted(graph.nodes(data=True), key=lambda node: node[1].get("kind") != START)
    state_indices = {node: index for index, (node, _) in enumerate(nodes)}
    names = _to_object_array(str(node) for node, _ in nodes)
    if len(set(names)) < len(names):
        names = _to_object_array(f"q{index}" for index in range(len(names)))
    kinds = _to_object_array(attributes.get("kind", EVENT) for _, attributes in nodes)
    owners = _to_object_array(attributes.get("owner") or CHANCE for _, attributes in nodes)
    for label, values, valid_values in ("a kind", kinds, _KINDS), ("an owner", owners, _OWNERS):
        is_invalid = np.array([value not in valid_values for value in values], dtype=bool)
        _reject_states(names, is_invalid, f"{label} other than {format_items(valid_values)}")
    if (start_count := int((kinds == START).sum())) != 1:
        raise CaseNotionError(f"Exactly one state must have kind='start', got {start_count}.")

    edges = []
    for source_node, target_node, attributes in graph.edges(data=True):
        source, target = state_indices[source_node], state_indices[target_node]
        default_action = CHANCE_ACTION if owners[source] == CHANCE else names[target]
        edges.append((source, str(attributes.get("action", default_action)), target, attributes))
    edges.sort(key=lambda edge: edge[:3])
    edge_attributes = [edge[3] for edge in edges]
    return Arena(
        name=names,
        kind=kinds,
        owner=owners,
        activity=_to_object_array(_get_activity(node, attributes) for node, attributes in nodes),
        source=np.array([edge[0] for edge in edges], dtype=np.int64),
        target=np.array([edge[2] for edge in edges], dtype=np.int64),
        action=_to_object_array(edge[1] for edge in edges),
        probability=_read_floats(edge_attributes, "probability", np.nan),
        weight=_read_integers(edge_attributes, "weight"),
        count=_read_integers(edge_attributes, "count"),
        successes=_read_integers(edge_attributes, "successes"),
        allowed=_read_floats(edge_attributes, "allowed", 1) != 0,
    )


def normalize_arena(arena: Arena) -> Arena:
    """Estimate the missing probabilities of ``arena`` from its counts, and validate the game."""
    arena = arena.select_edges(~(arena.is_final[arena.source] & (arena.source == arena.target)))
    choices = arena.edge_choice
    # An action that no journey took gets a uniform distribution.
    counts = np.where(arena.sum_by_choice(arena.count)[choices] > 0, arena.count, 1)
    frequencies = counts / arena.sum_by_choice(counts)[choices]
    probabilities = np.where(np.isnan(arena.probability), frequencies, arena.probability)
    sums = arena.sum_by_choice(probabilities)[choices]
    choice_counts = np.bincount(arena.choice_state, minlength=arena.state_count)
    violations = {
        "an action whose probabilities do not sum to 1": arena.sum_by_state(
            (probabilities < 0) | ~(np.abs(sums - 1) < _PROBABILITY_SUM_TOLERANCE)
        ),
        "several actions, but no player as owner": (choice_counts > 1) & (arena.owner == CHANCE),
        "no allowed outgoing edge, but neither kind='positive' nor kind='negative'": (
            (arena.sum_by_state(arena.allowed) == 0) & ~arena.is_final
        ),
        "a final kind, but outgoing edges": (choice_counts > 0) & arena.is_final,
        "an action that is only partly allowed": arena.sum_by_state(
            arena.allowed != arena.allowed[arena.is_choice_start][choices]
        ),
    }
    for description, violation_counts in violations.items():
        _reject_states(arena.name, violation_counts > 0, description)
    if not arena.is_positive.any():
        raise CaseNotionError("At least one state must have kind='positive', got 0.")
    return replace(arena, probability=probabilities / sums).select_edges(probabilities > 0)


def _read_floats(edges: list[dict[str, Any]], attribute: str, default: float) -> FloatArray:
    values = [edge.get(attribute, default) for edge in edges]
    for value_type in set(map(type, values)):
        if not issubclass(value_type, Real | np.bool_):
            raise CaseNotionError(
                f"The {attribute} of each edge must be a number, got {value_type.__name__}."
            )
    return np.array(values, dtype=float)


def _read_integers(edges: list[dict[str, Any]], attribute: str) -> IntArray:
    values = _read_floats(edges, attribute, 0)
    is_integer = (np.abs(values) < 2**53) & (values == np.trunc(values))
    if not is_integer.all():
        raise CaseNotionError(
            f"The {attribute} of each edge must be an integer, got {values[~is_integer][0]}."
        )
    return values.astype(np.int64)


def _get_activity(node: Any, attributes: dict[str, Any]) -> str | None:
    kind = attributes.get("kind", EVENT)
    if kind in (POSITIVE, NEGATIVE):
        return str(kind)
    activity = attributes.get("activity", node if kind == EVENT else None)
    return None if activity is None else str(activity)


def _to_object_array(values: Iterable[Any]) -> NDArray[Any]:
    return np.fromiter(values, dtype=object)


def _reject_states(names: NDArray[Any], is_invalid: BoolArray, description: str) -> None:
    if is_invalid.any():
        raise CaseNotionError(
            f"These states have {description}: {format_items(names[is_invalid], 5)}."
        )
