"""The ranking of states, the reduced game and its flows (section 6 of the paper)."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.journeys.analysis.tables import format_state_labels
from pm4py_casenotion.journeys.arena import Arena
from pm4py_casenotion.journeys.journey_variants import CHANCE
from pm4py_casenotion.journeys.solver.strategy_iteration import Solution

SOLVER_DECIMALS = 9
"""Differences beyond this many decimals are rounding errors of the solver."""


def build_observed_chain(arena: Arena) -> Arena:
    """Return the Markov chain in which both players act with their frequencies in the log."""
    observed = arena.select_edges(arena.count > 0)
    return replace(
        observed,
        owner=np.full(arena.state_count, CHANCE, dtype=object),
        action=np.full(observed.edge_count, "observed", dtype=object),
        probability=observed.count / observed.sum_by_state(observed.count)[observed.source],
        allowed=np.ones(observed.edge_count, dtype=bool),
    )


def compute_value_changes(solution: Solution, decimals: int | None = None) -> FloatArray:
    """Return each edge's change in success probability; 0 if ``solution`` does not play it."""
    arena, values = solution.arena, _round_values(solution.values, decimals)
    changes = values[arena.target] - values[arena.source]
    is_played = solution.is_chosen & solution.is_reached[arena.source]
    return np.where(is_played & (np.abs(changes) > 2 * 10.0**-SOLVER_DECIMALS), changes, 0)


def rank_states(solution: Solution, states: pd.DataFrame, decimals: int | None) -> pd.DataFrame:
    """Return the ``states`` with a flow (the paper's equation 1), in descending order of flow."""
    arena = solution.arena
    edge_flows = compute_value_changes(solution, decimals) * arena.count
    flows = arena.sum_by_state(np.abs(edge_flows))
    losses = arena.sum_by_state(np.maximum(-edge_flows, 0))
    order = np.argsort(-flows.round(SOLVER_DECIMALS), kind="stable")[: np.count_nonzero(flows)]
    loss_targets = arena.target[np.lexsort([edge_flows, arena.source])[arena.edge_offsets[order]]]
    # A loss on an edge to a player's turn is labeled with that player's most frequent move.
    successors = arena.target[_find_most_frequent_edges(arena)[loss_targets]]
    loss_targets = np.where(arena.is_turn[loss_targets], successors, loss_targets)
    return states.iloc[order][["label", "activity", "owner"]].assign(
        flow=flows[order],
        share=flows[order] / (flows.sum() or 1),
        lost=losses[order],
        lost_to=states["label"].to_numpy()[loss_targets],
        success_probability=solution.values[order],
        observed_success=states["observed_success"].to_numpy()[order],
        journeys=states["journeys"].to_numpy()[order],
        path=states["path"].to_numpy()[order],
    )


def reduce_game(
    solution: Solution, arena: Arena, decimals: int | None, reached_only: bool
) -> nx.DiGraph:
    """Return ``arena`` with the states of equal value in ``solution`` merged into clusters."""
    values = _round_values(solution.values, decimals)
    is_included = solution.is_reached if reached_only else np.ones(arena.state_count, dtype=bool)
    subgame = arena.select_edges(is_included[arena.source] & is_included[arena.target])
    clusters = _cluster_states(subgame, values, is_included)

    played = solution.arena
    flows = np.abs(compute_value_changes(solution, decimals)) * played.count
    priorities = np.where(arena.is_final, np.inf, played.sum_by_state(flows))
    labels, graph = format_state_labels(arena), nx.DiGraph()
    for cluster, group in pd.Series(np.flatnonzero(is_included)).groupby(clusters[is_included]):
        members = group.to_numpy()
        representative = members[priorities[members].argmax()]
        graph.add_node(
            int(cluster),
            label=labels[representative],
            state=arena.name[representative],
            states=arena.name[members].tolist(),
            success_probability=float(values[representative]),
        )
    _accumulate_edges(graph, clusters, subgame, "count", subgame.count)
    _accumulate_edges(graph, clusters, played.select_edges(flows > 0), "flow", flows[flows > 0])
    return graph


def build_sankey_links(reduced_graph: nx.DiGraph) -> pd.DataFrame:
    """Return the edges of ``reduced_graph`` along which guidable users are gained or lost."""
    labels, values = (reduced_graph.nodes(data=name) for name in ("label", "success_probability"))
    rows = []
    for source, target, flow in reduced_graph.edges(data="flow"):
        if flow > 0:
            before, after = values[source], values[target]
            change = "gained" if after > before else "lost"
            rows.append(
                (source, target, labels[source], labels[target], before, after, change, flow)
            )
    columns = [
        "source", "target", "source_label", "target_label", "source_success", "target_success",
        "change", "flow",
    ]  # fmt: skip
    return pd.DataFrame(rows, columns=columns)


def _round_values(values: FloatArray, decimals: int | None) -> FloatArray:
    if decimals is None:
        return values
    # Rounding twice gives equal results for values on a rounding boundary, such as 0.125.
    return values.round(SOLVER_DECIMALS).round(min(decimals, SOLVER_DECIMALS))


def _find_most_frequent_edges(arena: Arena) -> IntArray:
    """Return each state's most traversed edge; undefined for a state without edges."""
    order = np.lexsort([-arena.count, arena.source])
    return order[np.minimum(arena.edge_offsets[:-1], len(order) - 1)]


def _cluster_states(arena: Arena, values: FloatArray, is_included: BoolArray) -> IntArray:
    """Label the components that join neighbors of equal value, all zeros and all ones."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    is_equal = values[arena.source] == values[arena.target]
    sources, targets = [arena.source[is_equal]], [arena.target[is_equal]]
    for extreme_value in 0, 1:
        states = np.flatnonzero(is_included & (values == extreme_value))
        sources.append(states[1:])
        targets.append(states[:-1])
    rows, columns = np.concatenate(sources), np.concatenate(targets)
    adjacency = coo_matrix((np.ones(len(rows)), (rows, columns)), shape=(len(values), len(values)))
    components = connected_components(adjacency, directed=False)[1]
    clusters = np.full(arena.state_count, -1)
    clusters[is_included] = pd.factorize(components[is_included])[0]
    return clusters


def _accumulate_edges(
    graph: nx.DiGraph,
    clusters: IntArray,
    arena: Arena,
    attribute: str,
    values: IntArray | FloatArray,
) -> None:
    """Add the edge ``values`` of ``arena`` to ``attribute`` of the edges between ``clusters``."""
    sources, targets = clusters[arena.source].tolist(), clusters[arena.target].tolist()
    for source, target, value in zip(sources, targets, values.tolist(), strict=True):
        if source != target:
            if not graph.has_edge(source, target):
                graph.add_edge(source, target, count=0, flow=0.0)
            graph.edges[source, target][attribute] += value
