"""IOAlergia on variants with counts: the state merging of the paper's step 1."""

import heapq
from bisect import insort
from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, Any

import networkx as nx
from annotated_types import Gt, Le

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.progress import report_progress
from pm4py_casenotion.journeys.journey_variants import (
    CHANCE,
    CHANCE_ACTION,
    NEGATIVE,
    POSITIVE,
    START,
    TURN,
    Journeys,
)
from pm4py_casenotion.journeys.learning.compatibility import HoeffdingTest
from pm4py_casenotion.journeys.learning.prefix_tree import (
    FIRST_STEP_SYMBOL,
    NO_SYMBOL,
    TURN_OWNERS,
    Node,
    PrefixTree,
)

DEFAULT_EPSILON = 0.1
MAX_EPSILON = 2
MAX_STATES = 200_000
MAX_FAILED_MERGES = 20_000_000
"""Bounds the run time: each new state is tested against all states of its activity."""
_PROGRESS_INTERVAL = 1000

Epsilon = Annotated[float, Gt(0), Le(MAX_EPSILON)]
type _VariantGroup = tuple[int, int, list[int]]
"""A state, a symbol, and the position after that symbol in each variant that reads it there."""


def learn_alergia(journeys: Journeys, *, epsilon: Epsilon = DEFAULT_EPSILON) -> nx.MultiDiGraph:
    """Merge the journey prefixes whose continuations are statistically compatible (IOAlergia).

    :param epsilon: above 0 and at most 2. A larger value merges less, so the game has more
        states, each with fewer observations.
    """
    merger = _RedBlueMerger(journeys, epsilon)
    merger.merge_states()
    states = sorted(range(len(merger.red_nodes)), key=merger.red_nodes.__getitem__)
    names = {state: f"q{index}" for index, state in enumerate(states)}
    actions = [CHANCE_ACTION] * FIRST_STEP_SYMBOL + [step.action for step in journeys.steps]
    graph = nx.MultiDiGraph()
    graph.add_nodes_from((names[state], merger.attributes[state]) for state in states)
    # The replay supplies the probabilities: its counts equal those of folding the subtrees.
    for state in states:
        for symbol, target in merger.transitions[state].items():
            graph.add_edge(names[state], names[target], action=actions[symbol])
    return graph


def make_state_attributes(
    journeys: Journeys, symbol: int = NO_SYMBOL, previous_symbol: int = NO_SYMBOL
) -> dict[str, Any]:
    """Return the kind, owner and activity of the state after ``symbol``; by default the start."""
    if symbol == NO_SYMBOL:
        return {"kind": START, "owner": CHANCE, "activity": None}
    if symbol >= FIRST_STEP_SYMBOL:
        step = journeys.steps[symbol - FIRST_STEP_SYMBOL]
        return {"kind": step.kind, "owner": CHANCE, "activity": step.activity}
    activity = None
    if previous_symbol != NO_SYMBOL:
        activity = journeys.steps[previous_symbol - FIRST_STEP_SYMBOL].activity
    return {"kind": TURN, "owner": TURN_OWNERS[symbol], "activity": activity}


class _RedBlueMerger:
    """The red-blue loop, without recursion, so that journeys can have any length.

    Compatibility is tested on the unmerged tree, so folding only determines the representative of
    each blue node: the first to reach it. Each variant therefore advances through the red states
    as a position in ``tree.symbols``, and is suspended at a blue node until that is processed.
    """

    def __init__(self, journeys: Journeys, epsilon: float) -> None:
        self.journeys, self.tree = journeys, PrefixTree(journeys)
        self.test = HoeffdingTest(self.tree, journeys, epsilon)
        self.red_nodes = [self.tree.root]
        """The tree node of each state."""
        self.attributes = [make_state_attributes(journeys)]
        self.transitions: list[dict[int, int]] = [{}]
        """For each state, the target state by symbol."""
        self.final_states: set[int] = set()
        self.suspended_positions: dict[tuple[int, int], list[int]] = {}
        """The variants at each blue node, by the state and symbol that lead to it."""
        self.blue_heap: list[tuple[Node, int, int]] = []
        """The blue nodes, each with the state and symbol that lead to it."""

    def merge_states(self) -> None:
        """Merge each blue node into the first compatible red state, or promote it."""
        states_by_output: dict[tuple[Any, ...], list[tuple[Node, int]]] = defaultdict(list)
        are_compatible, failed_merge_count = self.test.are_compatible, 0
        self._fold_groups(self._group_by_symbol(0, self.tree.offsets[:-1]))
        while self.blue_heap:
            blue, parent, symbol = heapq.heappop(self.blue_heap)
            positions = self.suspended_positions.pop((parent, symbol))
            previous_symbol = self.tree.symbols[positions[0] - 2] if parent else NO_SYMBOL
            attributes = make_state_attributes(self.journeys, symbol, previous_symbol)
            candidates = states_by_output[tuple(attributes.values())]
            state = next((state for red, state in candidates if are_compatible(red, blue)), None)
            if state is None:
                failed_merge_count += len(candidates)
                if len(self.red_nodes) >= MAX_STATES or failed_merge_count > MAX_FAILED_MERGES:
                    raise CaseNotionError(
                        f"The game is too large to learn: {len(self.red_nodes):,} states after "
                        f"{failed_merge_count:,} failed merges. Lower epsilon, or simplify the "
                        "journeys with keep_activities, collapse_repeats or min_variant_count."
                    )
                state = self._promote_node(blue, attributes)
                insort(candidates, (blue, state))
            self.transitions[parent][symbol] = state
            self._fold_groups([(parent, symbol, positions)])
        if len(self.red_nodes) >= _PROGRESS_INTERVAL:
            report_progress("Learning the game", 1)

    def _promote_node(self, node: Node, attributes: dict[str, Any]) -> int:
        """Add ``node`` as a red state and return the state's index."""
        state = len(self.red_nodes)
        if attributes["kind"] in (POSITIVE, NEGATIVE):
            self.final_states.add(state)
        self.attributes.append(attributes)
        self.red_nodes.append(node)
        self.transitions.append({})
        if (red_count := state + 1) % _PROGRESS_INTERVAL == 0:
            report_progress("Learning the game", red_count / (red_count + len(self.blue_heap)))
        return state

    def _fold_groups(self, stack: list[_VariantGroup]) -> None:
        """Advance the variants in ``stack`` to a final state or a blue node."""
        symbols, transitions, final_states = self.tree.symbols, self.transitions, self.final_states
        # The depth-first order determines the representative of each blue node.
        while stack:
            state, symbol, positions = stack.pop()
            target = transitions[state].get(symbol)
            if target is None:
                self._suspend_group(state, symbol, positions)
            elif len(positions) == 1:  # Fast path: most of a prefix tree is unbranched.
                position = positions[0] - 1
                while target is not None:
                    state, position = target, position + 1
                    target = transitions[state].get(symbols[position])
                if state not in final_states:
                    self._suspend_group(state, symbols[position], [position + 1])
            elif target not in final_states:
                stack += self._group_by_symbol(target, positions)

    def _group_by_symbol(self, state: int, positions: Iterable[int]) -> list[_VariantGroup]:
        """Group ``positions`` by their symbol, in reverse order of first occurrence."""
        symbols, groups = self.tree.symbols, defaultdict(list)
        for position in positions:
            groups[symbols[position]].append(position + 1)
        return [(state, symbol, groups[symbol]) for symbol in reversed(groups)]

    def _suspend_group(self, state: int, symbol: int, positions: list[int]) -> None:
        suspended = self.suspended_positions.setdefault((state, symbol), [])
        if not suspended:
            heapq.heappush(self.blue_heap, (self.tree.find_node(positions[0] - 1), state, symbol))
        suspended += positions
