"""The frequency prefix tree of the input/output traces, implicit in the sorted variants."""

from bisect import bisect_right

import numpy as np

from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.journeys.journey_variants import PROVIDER, USER, Journeys, compute_offsets

TURN_OWNERS = (PROVIDER, USER)
"""The symbols 0 and 1 assign the turn to these players."""
FIRST_STEP_SYMBOL = len(TURN_OWNERS)
"""A step's symbol is its code plus this offset."""
NO_SYMBOL = -1

type Node = tuple[int, int, int]
"""A prefix's length and the half-open range of its variants. Smaller nodes merge first."""


class PrefixTree:
    """A prefix tree in which each step is two symbols: the turn and the move.

    Variants that share a prefix are contiguous, so no node is stored.
    """

    def __init__(self, journeys: Journeys) -> None:
        turn_symbols = np.array(
            [TURN_OWNERS.index(step.actor) for step in journeys.steps], np.int32
        )
        codes, offsets = journeys.codes, journeys.offsets * 2
        symbols = np.full(2 * len(codes) + 1, NO_SYMBOL, dtype=np.int32)
        symbols[:-1:2], symbols[1::2] = turn_symbols[codes], codes + FIRST_STEP_SYMBOL
        # A memoryview reads single elements as fast as a list, in a fraction of the memory.
        self.symbols = symbols.data
        """The concatenated variants, followed by the sentinel ``NO_SYMBOL``."""
        self.offsets = offsets.data
        self._common_prefix_lengths = _compute_common_prefix_lengths(symbols, offsets).data
        self._cumulative_counts = compute_offsets(journeys.counts).data
        self.root: Node = (0, 0, len(journeys.counts))

    def count_journeys(self, node: Node) -> int:
        """Return the number of journeys that pass through ``node``."""
        return self._cumulative_counts[node[2]] - self._cumulative_counts[node[1]]

    def find_children(self, node: Node) -> list[tuple[int, Node]]:
        """Return the children of ``node`` as sorted pairs of symbol and child."""
        (depth, start, stop), symbols, offsets = node, self.symbols, self.offsets
        if offsets[start] + depth == offsets[start + 1]:  # No variant extends a terminal step.
            return []
        children, last_symbol = [], symbols[offsets[stop - 1] + depth]
        while (symbol := symbols[offsets[start] + depth]) != last_symbol:
            split = bisect_right(
                offsets, symbol, start + 1, stop - 1, key=symbols[depth:].__getitem__
            )
            children.append((symbol, (depth + 1, start, split)))
            start = split
        children.append((last_symbol, (depth + 1, start, stop)))
        return children

    def find_node(self, position: int) -> Node:
        """Return the prefix that ends at ``position``, which must be in its first variant."""
        stop = bisect_right(self.offsets, position)
        start, depth = stop - 1, position - self.offsets[stop - 1] + 1
        while self._common_prefix_lengths[stop] >= depth:
            stop += 1
        return depth, start, stop


def _compute_common_prefix_lengths(symbols: IntArray, offsets: IntArray) -> IntArray:
    """Return each variant's common prefix length with its predecessor, with a trailing 0."""
    lengths, starts = np.diff(offsets), offsets[1:-1]
    predecessor_indices = np.arange(offsets[1], offsets[-1]) - np.repeat(lengths[:-1], lengths[1:])
    mismatches = offsets[1] + np.flatnonzero(
        symbols[offsets[1] : -1] != symbols[predecessor_indices]
    )
    return np.pad(mismatches[np.searchsorted(mismatches, starts)] - starts, 1)
