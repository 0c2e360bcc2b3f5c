"""Finished journeys as sorted variants with counts: the input of a game builder."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.serialization.codec import register_record

PROVIDER, USER, CHANCE = "provider", "user", "chance"
START, EVENT, TURN, POSITIVE, NEGATIVE = "start", "event", "turn", "positive", "negative"
CHANCE_ACTION = "env"
"""The action by which chance assigns the turn to a player."""
PAPER_PLAYER_NAMES = {PROVIDER: "company", USER: "customer"}


@register_record("journeys.step")
@dataclass(frozen=True, order=True)
class Step:
    """One event of a journey. Steps sort in the order in which the paper merges states."""

    actor: str
    action: str
    """Steps that share an action are random results of one move."""
    activity: str
    kind: str = EVENT
    """``event``, or ``positive`` or ``negative`` for the terminal step of a journey."""


class JourneyVariant(NamedTuple):
    """A distinct sequence of steps, the terminal step last, and its frequency."""

    steps: tuple[Step, ...]
    journey_count: int


@register_record("journeys.variants")
@dataclass(frozen=True, eq=False, repr=False)
class Journeys:
    """Journey variants in sorted order. Iteration yields ``(steps, count)`` pairs."""

    steps: list[Step]
    """The distinct steps, sorted."""
    codes: IntArray
    """The concatenated variants, as indices into ``steps``."""
    offsets: IntArray
    """The start index of each variant in ``codes``, followed by ``len(codes)``."""
    counts: IntArray
    """The number of journeys of each variant."""

    def __iter__(self) -> Iterator[JourneyVariant]:
        for index, count in enumerate(self.counts.tolist()):
            codes = self.codes[self.offsets[index] : self.offsets[index + 1]]
            yield JourneyVariant(tuple(self.steps[code] for code in codes.tolist()), count)

    def __repr__(self) -> str:
        return f"<Journeys: {self.journey_count:,} journeys, {len(self.counts):,} variants>"

    @property
    def journey_count(self) -> int:
        """The number of journeys."""
        return int(self.counts.sum())

    @property
    def success_count(self) -> int:
        """The number of successful journeys."""
        return int(self.counts[self.is_successful].sum())

    @property
    def success_rate(self) -> float:
        """The proportion of successful journeys; NaN without journeys."""
        return self.success_count / self.journey_count if self.journey_count else np.nan

    @cached_property
    def is_successful(self) -> BoolArray:
        """True for each variant whose terminal step is positive."""
        is_positive = np.array([step.kind == POSITIVE for step in self.steps], dtype=bool)
        return is_positive[self.codes[self.offsets[1:] - 1]]

    @cached_property
    def variant_indices(self) -> IntArray:
        """The variant index of each element of ``codes``."""
        return np.repeat(np.arange(len(self.counts), dtype=np.int32), np.diff(self.offsets))

    @property
    def frame(self) -> pd.DataFrame:
        """One row for each step of each variant, with the variant's outcome and count."""
        steps = pd.DataFrame(map(vars, self.steps)).take(self.codes).reset_index(drop=True)
        variants = self.variant_indices
        outcomes = np.where(self.is_successful, POSITIVE, NEGATIVE)[variants]
        return steps.assign(variant=variants, outcome=outcomes, count=self.counts[variants])

    def replace_counts(self, counts: IntArray) -> Journeys:
        """Return the variants with new ``counts``, dropping those whose count is 0."""
        is_retained = counts > 0
        return replace(
            self,
            codes=self.codes[is_retained[self.variant_indices]],
            offsets=compute_offsets(np.diff(self.offsets)[is_retained]),
            counts=counts[is_retained],
        )

    def io_traces(self) -> list[list[Any]]:
        """Return one input/output trace for each journey, in the paper's format for AALpy."""
        traces: list[list[Any]] = []
        for steps, count in self:
            trace: list[Any] = [START]
            previous_activity = START
            for step in steps:
                trace.append((CHANCE_ACTION, PAPER_PLAYER_NAMES[step.actor] + previous_activity))
                trace.append((step.action, step.activity))
                previous_activity = step.activity
            traces += [trace] * count
        return traces


def merge_journeys(first: Journeys, second: Journeys) -> tuple[Journeys, IntArray]:
    """Return the union of ``first`` and ``second``, and each variant's count in ``first``."""
    steps = sorted({*first.steps, *second.steps})
    step_codes = {step: code for code, step in enumerate(steps)}
    recoded = [
        np.array([step_codes[step] for step in group.steps], np.int32)[group.codes]
        for group in (first, second)
    ]
    codes, offsets, inverse_indices = find_unique_sequences(
        np.concatenate(recoded), np.append(first.offsets, first.offsets[-1] + second.offsets[1:])
    )
    first_counts = np.zeros(len(offsets) - 1, dtype=np.int64)
    first_counts[inverse_indices[: len(first.counts)]] = first.counts
    counts = first_counts.copy()
    counts[inverse_indices[len(first.counts) :]] += second.counts
    return Journeys(steps, codes, offsets, counts), first_counts


def compute_offsets(lengths: IntArray) -> IntArray:
    """Return the cumulative sums of ``lengths``, with a leading 0."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def find_unique_sequences(
    codes: IntArray, offsets: IntArray
) -> tuple[IntArray, IntArray, IntArray]:
    """Return the codes and offsets of the sorted unique sequences, and the inverse indices.

    >>> arrays = find_unique_sequences(np.array([7, 1, 2, 7]), np.array([0, 1, 3, 4]))
    >>> [array.tolist() for array in arrays]
    [[1, 2, 7], [0, 2, 3], [1, 0, 1]]
    """
    # The lexicographic order of big-endian bytes equals the numeric order.
    dtype = np.dtype(">u4")
    buffers = [None, pa.py_buffer(offsets * dtype.itemsize), pa.py_buffer(codes.astype(dtype))]
    sequences = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
    encoded = sequences.dictionary_encode()
    order = pc.sort_indices(encoded.dictionary)
    unique = encoded.dictionary.take(order)
    unique_offsets = compute_offsets(pc.binary_length(unique).to_numpy() // dtype.itemsize)
    unique_codes = np.frombuffer(unique.buffers()[2] or b"", dtype, unique_offsets[-1])
    inverse_indices = np.argsort(order.to_numpy())[encoded.indices.to_numpy()]
    return unique_codes.astype(np.int32), unique_offsets, inverse_indices
