"""The steps of a sample, partitioned by the contexts in which statistics are counted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pm4py_casenotion.cases.auto.streams import Streams
from pm4py_casenotion.cases.windows import encode_rows
from pm4py_casenotion.core.arrays import FloatArray, IntArray

# Each n-gram length is the concatenation of two shorter ones.
_NGRAM_PARTS = {2: (1, 1), 3: (2, 1), 6: (3, 3)}


@dataclass(frozen=True, eq=False)
class Partition:
    """A grouping of the steps, such as by the two activities before them."""

    code: IntArray
    group_count: int

    @classmethod
    def from_codes(cls, *codes: IntArray) -> Self:
        """Group the steps that agree in all ``codes``."""
        return cls(*encode_rows(codes))

    @cached_property
    def group_sizes(self) -> FloatArray:
        """The number of steps in each group."""
        return np.bincount(self.code, minlength=self.group_count).astype(float)

    @cached_property
    def count(self) -> FloatArray:
        """For each step, the size of its group."""
        return self.group_sizes[self.code]

    def sum_by_group(self, values: np.ndarray) -> FloatArray:
        """Return the sum of ``values`` in each group."""
        return np.bincount(self.code, values, self.group_count)

    def sum_others(self, values: np.ndarray) -> FloatArray:
        """Return each step's leave-one-out sum, so that a rare context cannot confirm itself."""
        return self.sum_by_group(values)[self.code] - values

    def average_others(
        self, values: np.ndarray, prior: FloatArray | float | None = None, weight: float = 1
    ) -> FloatArray:
        """Return each step's leave-one-out mean, shrunk to ``prior`` by ``weight`` observations."""
        prior = values.mean() if prior is None else prior
        return (self.sum_others(values) + weight * prior) / (self.count + (weight - 1))


class Side:
    """The activity n-grams on one side of each step, by their length.

    The side ``end`` lies before the step, where a case would end, and ``start`` lies after it.
    """

    def __init__(self, streams: Streams, name: str) -> None:
        is_after = name == "start"
        direction = slice(None, None, 1 if is_after else -1)
        fragment = streams.fragment[direction]
        codes = {1: streams.activity[direction]}
        for length, (near, far) in _NGRAM_PARTS.items():
            tail = np.where(np.roll(fragment, -near) == fragment, np.roll(codes[far], -near) + 1, 0)
            tail[-near:] = 0
            codes[length] = Partition.from_codes(codes[near], tail).code
        steps = streams.step_indices
        self.name = name
        self.event_indices = steps if is_after else steps - 1
        self.is_stream_edge = streams.stream_starts if is_after else streams.stream_ends
        self.ngrams = {
            length: Partition(code[direction][self.event_indices], int(code.max()) + 1)
            for length, code in codes.items()
        }
        self.edge_counts = {
            length: np.bincount(
                code[direction][self.is_stream_edge], minlength=self.ngrams[length].group_count
            )
            for length, code in codes.items()
        }
        self.opposite_activity = streams.activity[steps - 1 if is_after else steps]
        self.extended_ngrams = {
            length: Partition.from_codes(self.ngrams[length].code, self.opposite_activity)
            for length in (1, 2, 3)
        }

    def compute_overlap(self, length: int, reference_counts: np.ndarray) -> FloatArray:
        """Return how far the activities opposite each n-gram follow ``reference_counts``."""
        ngram, extended = self.ngrams[length], self.extended_ngrams[length]
        share = reference_counts[self.opposite_activity] / max(reference_counts.sum(), 1e-9)
        return ngram.sum_by_group(np.minimum(1 / ngram.count, share / extended.count))[ngram.code]


class Steps:
    """The steps of ``streams`` with their gaps and partitions."""

    def __init__(self, streams: Streams) -> None:
        self.streams = streams
        self.size = len(streams.step_indices)
        self.end, self.start = Side(streams, "end"), Side(streams, "start")
        self.sides = ((self.end, self.start), (self.start, self.end))
        self.pair = self.end.extended_ngrams[1]
        self.quad = Partition.from_codes(self.end.ngrams[2].code, self.start.ngrams[2].code)
        self.stream = Partition.from_codes(streams.fragment[streams.step_indices])
        self.gap = streams.gap[streams.step_indices]
        values, inverse, counts = np.unique(self.gap, return_inverse=True, return_counts=True)
        self.sorted_gaps = np.repeat(values, counts)
        self.gap_rank = ((np.cumsum(counts) - counts / 2) / self.size)[inverse]
        # The offset follows the clock's resolution, so that zero gaps lie just below the others.
        positive = self.sorted_gaps[self.sorted_gaps > 0]
        self.gap_offset = (
            np.clip(positive[len(positive) // 50] / 2, 1e-4, 30) if len(positive) else 1
        )
        self.log_gap = np.log(self.gap + self.gap_offset)
        # Bins get finer towards the long gaps, where the boundaries are.
        gap_bin = 9 * self.gap_rank - 2.5 * np.log(1.005 - self.gap_rank)
        self.gap_bin = Partition.from_codes(gap_bin.astype(int))

    @cached_property
    def pair_and_gap(self) -> Partition:
        return Partition.from_codes(self.pair.code, self.gap_bin.code)

    @cached_property
    def stream_start_count(self) -> int:
        return max(1, int(self.streams.stream_starts.sum()))

    def to_events(self, values: np.ndarray, fill_value: float) -> FloatArray:
        """Return one value per event: that of the step into it, or ``fill_value``."""
        result = np.full(len(self.streams.first), fill_value, dtype=float)
        result[self.streams.step_indices] = values
        return result

    def shift_values(self, values: np.ndarray, offset: int, fill_value: float) -> FloatArray:
        """Return the value ``offset`` steps later, or ``fill_value`` beyond the stream."""
        padded = np.pad(self.to_events(values, fill_value), abs(offset), constant_values=fill_value)
        return padded[self.streams.step_indices + (abs(offset) + offset)]
