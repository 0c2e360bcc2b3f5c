"""Events grouped into blocks by a key, and the candidate links between the events of a block."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pm4py_casenotion.cases.correlation.columns import combine_codes
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.sorting import argsort_events, mark_run_starts

# In microseconds. The first bin holds tied timestamps, and the last gaps of over eight years.
GAP_EDGES = np.concatenate([[0, 1], 250_000 * 2 ** np.arange(31), [2**61]])
GAP_BIN_COUNT = len(GAP_EDGES) - 1
_NEIGHBOR_COUNT = 4
_NEIGHBORS_PER_STATE = 10
_NEIGHBORS_PER_VALUE = 2


@dataclass(frozen=True, eq=False)
class Timeline:
    """The whole log in time order. Rates are measured against it.

    :param state: the activity code of each event.
    :param attributes: a row of value codes for each column that tends to persist in a case.
    """

    time: IntArray
    state: IntArray
    attributes: IntArray

    @cached_property
    def base_rates(self) -> NDArray[np.float32]:
        """For each cell of ``attributes``, the share of its value among the events of its state."""
        rates = np.empty(self.attributes.shape, dtype=np.float32)
        state_sizes = np.bincount(self.state)[self.state]
        for row, values in zip(rates, self.attributes, strict=True):
            cell = combine_codes(values, self.state)
            row[:] = np.bincount(cell)[cell] / (state_sizes + 1)
        return rates

    @cached_property
    def _sorted_keys(self) -> list[IntArray]:
        size = len(self.time)
        rows = [*self.attributes, self.state]
        return [np.sort(values.astype(np.int64) * size + np.arange(size)) for values in rows]

    def count_matches(self, row: int, values: IntArray, start: IntArray, end: IntArray) -> IntArray:
        """Count the events from ``start`` to ``end`` with ``values`` in ``row`` (-1: the state)."""
        keys, offsets = self._sorted_keys[row], values.astype(np.int64) * len(self.time)
        return keys.searchsorted(offsets + end) - keys.searchsorted(offsets + start)


@dataclass(frozen=True, eq=False)
class Blocks:
    """Events sorted by block and then time. A case never spans two blocks.

    :param index: each event's index in ``timeline``.
    :param known_case: the code of the recorded case id, or -1.
    """

    timeline: Timeline
    index: IntArray
    is_first: BoolArray
    known_case: IntArray

    @classmethod
    def from_groups(cls, timeline: Timeline, group: IntArray, known_case: IntArray) -> Blocks:
        """Return a block for each code in ``group``. Events with code -1 are omitted."""
        index = argsort_events(group)[np.count_nonzero(group < 0) :]
        return cls(timeline, index, mark_run_starts(group[index]), known_case[index])

    def __len__(self) -> int:
        return len(self.index)

    @cached_property
    def block(self) -> IntArray:
        return np.cumsum(self.is_first) - 1

    @cached_property
    def is_last(self) -> BoolArray:
        return np.append(self.is_first[1:], True)

    @cached_property
    def state(self) -> IntArray:
        return self.timeline.state[self.index].astype(np.int64)

    @cached_property
    def time(self) -> IntArray:
        return self.timeline.time[self.index]

    @cached_property
    def attributes(self) -> IntArray:
        return self.timeline.attributes.take(self.index, axis=1)

    @cached_property
    def bin_starts(self) -> IntArray:
        """For each gap bin and each event, the index in ``timeline`` at which the bin begins."""
        order = argsort_events(self.index)
        starts = np.empty((len(GAP_EDGES), len(self)), dtype=np.int32)
        for row, edge in zip(starts, GAP_EDGES, strict=True):
            row[order] = self.timeline.time.searchsorted(edge + self.time[order])
        return starts

    @cached_property
    def known_neighbors(self) -> tuple[IntArray, IntArray]:
        """The previous (-1 if none) and next (``len(self)``) event of each event's known case."""
        known = np.flatnonzero(self.known_case >= 0)
        cases = self.known_case[known]
        earlier, later = find_previous(cases, known, cases, known, 1)
        previous, following = np.full(len(self), -1), np.full(len(self), len(self))
        previous[later], following[earlier] = earlier, later
        return previous, following

    def select(self, selector: IntArray | slice) -> Blocks:
        """Return the events at ``selector``, in their order."""
        is_first = mark_run_starts(self.block[selector])
        return Blocks(self.timeline, self.index[selector], is_first, self.known_case[selector])


@dataclass(frozen=True, eq=False)
class Links:
    """Pairs of events of ``Blocks``, with the features that the link model weighs.

    :param transition: the states of ``source`` and ``target`` as one code.
    :param log_rival_count: the log number of events that are as far from ``source`` as ``target``.
    :param agreement: a row for each attribute, true where both events have the same value.
    :param base_rates: for each cell of ``agreement``, the probability of the value by chance.
    """

    source: IntArray
    target: IntArray
    transition: IntArray
    gap_bin: IntArray
    log_rival_count: FloatArray
    agreement: BoolArray
    base_rates: NDArray[np.float32]

    @classmethod
    def from_pairs(
        cls, blocks: Blocks, source: IntArray, target: IntArray, transition: IntArray
    ) -> Links:
        """Compute the features of the links from ``source`` to ``target``."""
        timeline, state = blocks.timeline, blocks.state[target]
        gap_bin = GAP_EDGES.searchsorted(blocks.time[target] - blocks.time[source], "right") - 1
        start, end = blocks.bin_starts[gap_bin, source], blocks.bin_starts[gap_bin + 1, source]
        # The geometric mean of two estimates: from all events, and from those of the same state.
        state_counts = timeline.count_matches(-1, state, start, end)
        state_shares = np.bincount(timeline.state) / len(timeline.state)
        log_rival_count = np.log(state_counts / state_shares[state] * (end - start)) / 2
        values = blocks.attributes.take(target, axis=1)
        agreement = blocks.attributes.take(source, axis=1) == values
        base_rates = timeline.base_rates.take(blocks.index[target], axis=1)
        # A clerk who works through a batch is no coincidence, so the local share counts too.
        for row, is_equal in enumerate(agreement):
            first, last = start[is_equal], end[is_equal]
            counts = timeline.count_matches(row, values[row, is_equal], first, last)
            local_rates = (counts - 1) / (last - first + 1)
            base_rates[row, is_equal] = np.maximum(base_rates[row, is_equal], local_rates)
        return cls(source, target, transition, gap_bin, log_rival_count, agreement, base_rates)

    def select(self, is_kept: BoolArray) -> Links:
        """Return the links where ``is_kept`` is true."""
        return Links(*(array.compress(is_kept, axis=-1) for array in vars(self).values()))


def find_previous(
    source_group: IntArray, sources: IntArray, target_group: IntArray, targets: IntArray, count: int
) -> tuple[IntArray, IntArray]:
    """Pair each of ``targets`` with the last ``count`` of the ``sources`` before it in its group.

    >>> indices, groups = np.arange(4), np.array([0, 1, 0, 0])
    >>> [pair.tolist() for pair in find_previous(groups, indices, groups, indices, 1)]
    [[0, 2], [2, 3]]
    """
    stride = max(sources.max(initial=0), targets.max(initial=0)) + 1
    keys = np.sort(source_group.astype(np.int64) * stride + sources)
    offsets = target_group.astype(np.int64) * stride
    ends = keys.searchsorted(offsets + targets)
    counts = np.minimum(ends - keys.searchsorted(offsets), count)
    positions = np.repeat(ends - np.cumsum(counts), counts) + np.arange(counts.sum())
    return keys[positions] % stride, np.repeat(targets, counts)


def propose_pairs(
    blocks: Blocks, sources: IntArray, targets: IntArray, predecessor_states: IntArray
) -> IntArray:
    """Return candidate links from ``sources`` to ``targets``, as ``target * len(blocks) + source``.

    The candidates of an event are the latest events of its block: of any kind, with each of its
    attribute values, and with each state in its row of ``predecessor_states`` (padded with -1).
    """
    block = blocks.block
    pairs = [find_previous(block[sources], sources, block[targets], targets, _NEIGHBOR_COUNT)]
    for values in blocks.attributes:
        group = combine_codes(block, values)
        pairs.append(
            find_previous(group[sources], sources, group[targets], targets, _NEIGHBORS_PER_VALUE)
        )
    state_count, states = len(predecessor_states), predecessor_states[blocks.state[targets]]
    rows, columns = np.nonzero(states >= 0)
    source_group = block[sources] * state_count + blocks.state[sources]
    target_group = block[targets[rows]] * state_count + states[rows, columns]
    pairs.append(
        find_previous(source_group, sources, target_group, targets[rows], _NEIGHBORS_PER_STATE)
    )
    return np.concatenate([target * len(blocks) + source for source, target in pairs])


def mark_consistent_pairs(blocks: Blocks, source: IntArray, target: IntArray) -> BoolArray:
    """Return false for each link that joins two known cases or skips an event of one."""
    known_case, (previous_known, next_known) = blocks.known_case, blocks.known_neighbors
    are_both_known = (known_case[source] >= 0) & (known_case[target] >= 0)
    is_in_range = (previous_known[target] <= source) & (next_known[source] >= target)
    return np.where(are_both_known, previous_known[target] == source, is_in_range)
