"""The Hoeffding compatibility test of IOAlergia."""

from math import log, sqrt

from pm4py_casenotion.journeys.journey_variants import Journeys
from pm4py_casenotion.journeys.learning.prefix_tree import FIRST_STEP_SYMBOL, Node, PrefixTree

_MAX_CACHED_NODES, _MAX_CACHED_PAIRS = 50_000, 1_000_000
_NO_CHILD = (None, 0)

type _Distribution = tuple[dict[int, tuple[Node | None, int]], dict[int, int]]
"""A node's child and count by symbol, and its total count by input."""


class HoeffdingTest:
    """Recursive comparison of two subtrees of the unmerged prefix tree."""

    def __init__(self, tree: PrefixTree, journeys: Journeys, epsilon: float) -> None:
        self.tree = tree
        self.bound_factor = sqrt(0.5 * log(2 / epsilon))
        action_codes: dict[str, int] = {}
        self.symbol_inputs = [-1] * FIRST_STEP_SYMBOL + [
            action_codes.setdefault(step.action, len(action_codes)) for step in journeys.steps
        ]
        self.distributions: dict[Node, _Distribution] = {}
        self.incompatible_pairs: set[tuple[Node, Node]] = set()

    def are_compatible(self, red: Node, blue: Node) -> bool:
        """Return whether all corresponding nodes below ``red`` and ``blue`` pass the test."""
        if not self._can_exceed_bound(
            self.tree.count_journeys(red), self.tree.count_journeys(blue)
        ):
            return True
        if (red, blue) in self.incompatible_pairs:
            return False
        bound_factor, inputs, cache = self.bound_factor, self.symbol_inputs, self.distributions
        queue = [(red, blue, -1)]  # The third element is the index of the parent pair.
        for index, (red_node, blue_node, _) in enumerate(queue):
            red_children, red_totals = cache.get(red_node) or self._cache_distribution(red_node)
            blue_children, blue_totals = cache.get(blue_node) or self._cache_distribution(blue_node)
            for symbol in red_children | blue_children:
                red_total = red_totals.get(inputs[symbol])
                blue_total = blue_totals.get(inputs[symbol])
                if not red_total or not blue_total:
                    continue
                red_child, red_count = red_children.get(symbol, _NO_CHILD)
                blue_child, blue_count = blue_children.get(symbol, _NO_CHILD)
                bound = (sqrt(1 / red_total) + sqrt(1 / blue_total)) * bound_factor
                if abs(red_count / red_total - blue_count / blue_total) > bound:
                    self._cache_incompatible_ancestors(queue, index)
                    return False
                if red_child and blue_child and self._can_exceed_bound(red_count, blue_count):
                    queue.append((red_child, blue_child, index))
        return True

    def _can_exceed_bound(self, red_count: int, blue_count: int) -> bool:
        """Return whether the bound is at most 1. It only grows with depth, as counts fall."""
        return (sqrt(1 / red_count) + sqrt(1 / blue_count)) * self.bound_factor <= 1

    def _cache_incompatible_ancestors(
        self, queue: list[tuple[Node, Node, int]], index: int
    ) -> None:
        """Cache ``queue[index]`` and its ancestors, many of which are tested again later."""
        if len(self.incompatible_pairs) > _MAX_CACHED_PAIRS:
            self.incompatible_pairs.clear()
        while index > 0:
            red_node, blue_node, index = queue[index]
            self.incompatible_pairs.add((red_node, blue_node))

    def _cache_distribution(self, node: Node) -> _Distribution:
        """Compute, cache and return the distribution of ``node``."""
        if len(self.distributions) > _MAX_CACHED_NODES:
            self.distributions.clear()
        children, totals = self.distributions[node] = {}, {}
        for symbol, child in self.tree.find_children(node):
            count, input_code = self.tree.count_journeys(child), self.symbol_inputs[symbol]
            children[symbol] = child, count
            totals[input_code] = totals.get(input_code, 0) + count
        return children, totals
