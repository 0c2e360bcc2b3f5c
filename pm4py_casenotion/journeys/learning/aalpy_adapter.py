"""Conversion between games and AALpy MDPs, and AALpy's learners as a game builder."""

import warnings
from collections.abc import Mapping
from typing import Any, Literal

import networkx as nx

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.journeys.arena import Arena
from pm4py_casenotion.journeys.journey_variants import (
    CHANCE,
    CHANCE_ACTION,
    EVENT,
    NEGATIVE,
    PAPER_PLAYER_NAMES,
    POSITIVE,
    START,
    TURN,
    Journeys,
)
from pm4py_casenotion.journeys.learning.alergia import (
    DEFAULT_EPSILON,
    Epsilon,
    make_state_attributes,
)
from pm4py_casenotion.journeys.learning.prefix_tree import FIRST_STEP_SYMBOL, NO_SYMBOL, TURN_OWNERS

_GSM_OPTIONS: dict[str, dict[str, bool]] = {
    "gsm": {},
    "edsm": {"edsm": True},
    "merged_counts": {"compat_on_pta_count": False},
}


def convert_arena_to_mdp(arena: Arena) -> Any:
    """Return ``arena`` as an AALpy MDP with the paper's output labels."""
    from aalpy.automata import Mdp, MdpState

    states = []
    rows = zip(arena.name, arena.kind, arena.owner, arena.activity, strict=True)
    for name, kind, owner, activity in rows:
        player = PAPER_PLAYER_NAMES.get(owner, "") if kind == TURN else ""
        states.append(MdpState(name, player + (START if activity is None else activity)))
    edges = zip(arena.source, arena.action, arena.target, arena.probability.tolist(), strict=True)
    for source, action, target, probability in edges:
        states[source].transitions[action].append((states[target], probability))
    return Mdp(states[0], states)


def convert_mdp_to_graph(mdp: Any, owners: Mapping[Any, str] | None = None) -> nx.MultiDiGraph:
    """Return the reachable part of ``mdp`` as a game graph.

    A state is a player's turn if ``env`` leads to it and its output is the player's name followed
    by the previous output. ``owners`` maps the ids of other states to their owners.
    """
    if type(mdp).__name__ != "Mdp":
        raise CaseNotionError(f"mdp must be an AALpy Mdp, got {type(mdp).__name__}.")
    owners = owners or {}
    graph = nx.MultiDiGraph()
    start = mdp.initial_state
    graph.add_node(start.state_id, kind=START, owner=owners.get(start.state_id), activity=None)
    queue = [(start, str(start.output))]
    for state, last_event in queue:
        source = graph.nodes[state.state_id]
        turn_owners = {
            name + last_event: player
            for player, paper_name in PAPER_PLAYER_NAMES.items()
            for name in (player, paper_name)
        }
        for action, distribution in state.transitions.items():
            for target, probability in distribution:
                if target.state_id not in graph:
                    output = str(target.output)
                    if output in turn_owners and _assigns_turn(source["kind"], str(action), output):
                        kind, owner, activity = TURN, turn_owners[output], source["activity"]
                        queue.append((target, last_event))
                    else:
                        kind = output if _is_final_state(target) else EVENT
                        owner, activity = owners.get(target.state_id, CHANCE), output
                        queue.append((target, output))
                    graph.add_node(target.state_id, kind=kind, owner=owner, activity=activity)
                graph.add_edge(
                    state.state_id, target.state_id, action=action, probability=probability
                )
    ordered_graph = nx.MultiDiGraph()
    ordered_graph.add_nodes_from(state.state_id for state in mdp.states if state.state_id in graph)
    ordered_graph.update(graph)
    return ordered_graph


def _assigns_turn(source_kind: str, action: str, output: str) -> bool:
    if source_kind == TURN:
        return action.startswith("do_nothing") and action != output
    return action == CHANCE_ACTION


def _is_final_state(state: Any) -> bool:
    targets = [target for distribution in state.transitions.values() for target, _ in distribution]
    return state.output in (POSITIVE, NEGATIVE) and all(target is state for target in targets)


def learn_with_aalpy(
    journeys: Journeys,
    *,
    epsilon: Epsilon = DEFAULT_EPSILON,
    learner: Literal["alergia", "gsm", "edsm", "merged_counts"] = "edsm",
) -> nx.MultiDiGraph:
    """Learn the game with one of AALpy's passive stochastic learners, which are much slower.

    :param epsilon: above 0 and at most 2. A larger value merges less.
    :param learner: alergia (run_Alergia), gsm (the same test in AALpy's general state merging),
        edsm (the merge with the most evidence first) or merged_counts (tests on merged counts).
    """
    traces, output_attributes = _encode_traces(journeys)
    states = _run_learner(traces, epsilon, learner).states
    names = {id(state): f"q{index}" for index, state in enumerate(states)}
    graph = nx.MultiDiGraph()
    graph.add_nodes_from((names[id(state)], output_attributes[state.output]) for state in states)
    for state in states:
        for action, distribution in state.transitions.items():
            for target, probability in distribution:
                graph.add_edge(
                    names[id(state)], names[id(target)], action=action, probability=probability
                )
    return graph


def _encode_traces(journeys: Journeys) -> tuple[list[list[Any]], list[dict[str, Any]]]:
    """Return traces with integer outputs, and the state attributes of each output.

    Integer outputs distinguish an activity named "start" from the start state.
    """
    output_attributes = [make_state_attributes(journeys)]
    output_codes: dict[tuple[Any, ...], int] = {}

    def encode_output(symbol: int, previous_symbol: int = NO_SYMBOL) -> int:
        attributes = make_state_attributes(journeys, symbol, previous_symbol)
        key = tuple(attributes.values())
        if key not in output_codes:
            output_codes[key] = len(output_attributes)
            output_attributes.append(attributes)
        return output_codes[key]

    # Assigning codes in sorted order preserves the paper's merge order.
    symbols = {step: code + FIRST_STEP_SYMBOL for code, step in enumerate(journeys.steps)}
    for step in sorted(symbols, key=lambda step: (step.activity, step.kind)):
        encode_output(symbols[step])
    for previous_symbol in (NO_SYMBOL, *symbols.values()):
        for turn_symbol in range(len(TURN_OWNERS)):
            encode_output(turn_symbol, previous_symbol)

    traces: list[list[Any]] = []
    for steps, count in journeys:
        trace: list[Any] = [0]
        previous_symbol = NO_SYMBOL
        for step in steps:
            turn_output = encode_output(TURN_OWNERS.index(step.actor), previous_symbol)
            trace += [(CHANCE_ACTION, turn_output), (step.action, encode_output(symbols[step]))]
            previous_symbol = symbols[step]
        traces += [trace] * count
    return traces, output_attributes


def _run_learner(traces: list[list[Any]], epsilon: float, learner: str) -> Any:
    from aalpy.learning_algs import run_Alergia
    from aalpy.learning_algs.general_passive import GsmAlgorithms

    try:
        if learner == "alergia":
            return run_Alergia(traces, "mdp", eps=epsilon)
        with warnings.catch_warnings():  # No game enables every action in every state.
            warnings.filterwarnings("ignore", "Automaton is not input-complete")
            return GsmAlgorithms.run_Alergia_GSM(
                traces, "mdp", eps=epsilon, **_GSM_OPTIONS[learner]
            )
    except RecursionError:
        raise CaseNotionError(
            f"The journeys exceed the recursion limit of AALpy's learner={learner!r}. Use "
            "variant='alergia', which has no length limit."
        ) from None
