"""The states and edges of a game as tables and as a networkx graph."""

import networkx as nx
import numpy as np
import pandas as pd

from pm4py_casenotion.journeys.arena import Arena
from pm4py_casenotion.journeys.journey_variants import NEGATIVE, POSITIVE, TURN, Journeys
from pm4py_casenotion.journeys.replay import Replay
from pm4py_casenotion.journeys.solver.strategy_iteration import Solution

_MAX_PATH_LENGTH = 5
_FINAL_LABELS = {POSITIVE: "success", NEGATIVE: "failure"}


def format_state_labels(arena: Arena) -> list[str]:
    """Return a short label for each state of ``arena``. Labels are not unique."""
    labels = []
    for kind, owner, activity in zip(arena.kind, arena.owner, arena.activity, strict=True):
        label = _FINAL_LABELS.get(kind, "start" if activity is None else activity)
        labels.append(f"{label} ({owner}'s turn)" if kind == TURN else label)
    return labels


def build_state_table(
    arena: Arena, solution: Solution, journeys: Journeys, paths: Replay
) -> pd.DataFrame:
    """Return one row for each state of ``arena``."""
    journey_counts = paths.count_journeys(arena.source, arena.state_count, journeys.counts)
    actions = np.append(solution.arena.choice_action, np.array([None]))
    is_player_state = arena.is_provider | arena.is_user
    columns = {
        "label": format_state_labels(arena),
        "kind": arena.kind,
        "owner": arena.owner,
        "activity": arena.activity,
        "success_probability": solution.values,
        "observed_success": arena.observed_success,
        "journeys": np.where(arena.is_final, arena.visit_counts, journey_counts).astype(np.int64),
        "visits": arena.visit_counts.astype(np.int64),
        "best_action": actions[np.where(is_player_state, solution.strategy, -1)],
        "reached": solution.is_reached,
        "path": _format_access_paths(arena),
    }
    return pd.DataFrame(columns, index=pd.Index(arena.name, name="state"))


def build_edge_table(arena: Arena, solution: Solution) -> pd.DataFrame:
    """Return one row for each edge of ``arena``."""
    is_chosen = np.zeros(arena.edge_count, dtype=bool)
    is_chosen[arena.allowed] = solution.is_chosen
    columns = {"source": arena.name[arena.source], "target": arena.name[arena.target]}
    for name in "action", "probability", "weight", "count", "successes", "allowed":
        columns[name] = getattr(arena, name)
    return pd.DataFrame({**columns, "chosen": is_chosen})


def build_graph(states: pd.DataFrame, edges: pd.DataFrame) -> nx.MultiDiGraph:
    """Return a graph with the non-missing values of ``states`` and ``edges`` as attributes."""
    graph = nx.MultiDiGraph(start=states.index[0])
    for name, row in states.to_dict("index").items():
        graph.add_node(name, **{key: value for key, value in row.items() if not pd.isna(value)})
    for row in edges.to_dict("records"):
        graph.add_edge(row.pop("source"), row.pop("target"), **row)
    return graph


def _format_access_paths(arena: Arena) -> list[str]:
    """Return the last activities of a shortest path to each state, preferring frequent edges."""
    offsets, targets, counts = (
        arena.edge_offsets.tolist(),
        arena.target.tolist(),
        arena.count.tolist(),
    )
    is_event = (arena.is_move & ~arena.is_idle).tolist()
    labels = format_state_labels(arena)
    paths: dict[int, tuple[str, ...]] = {0: ()}
    frontier = [0]
    while frontier:
        outgoing = [
            (edge, state) for state in frontier for edge in range(*offsets[state : state + 2])
        ]
        frontier = []
        for edge, state in sorted(outgoing, key=lambda pair: -counts[pair[0]]):
            if (target := targets[edge]) not in paths:
                path = (*paths[state], labels[target]) if is_event[edge] else paths[state]
                paths[target] = ("...", *path[2:]) if len(path) > _MAX_PATH_LENGTH + 1 else path
                frontier.append(target)
    return [" > ".join(paths.get(state, ())) for state in range(arena.state_count)]
