"""Event streams as plain arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.sorting import argsort_events

NO_PREVIOUS = 1 << 30
_MAX_BACKTRACK_DISTANCE = 16


@dataclass(frozen=True, eq=False)
class Streams:
    """Events in stream order. A step leads from one event to the next in the same stream.

    A sample may contain fragments of streams: ``first`` marks the first event of a fragment,
    and ``stream_starts`` and ``stream_ends`` mark the true first and last events of streams.
    """

    activity: IntArray
    gap: FloatArray
    first: BoolArray
    stream_starts: BoolArray
    stream_ends: BoolArray

    @classmethod
    def from_complete(cls, activity: IntArray, gap: FloatArray, first: BoolArray) -> Self:
        """Build streams in which every fragment is a complete stream."""
        return cls(activity.astype(np.int64), gap, first, first, np.roll(first, -1))

    @cached_property
    def step_indices(self) -> IntArray:
        """For each step, the index of the event that it leads to."""
        return np.flatnonzero(~self.first)

    @cached_property
    def fragment(self) -> IntArray:
        """For each event, the number of its fragment."""
        return np.cumsum(self.first) - 1

    @cached_property
    def repeat_distance(self) -> IntArray:
        """For each event, the distance to the previous event of its activity in its fragment."""
        return compute_repeat_distance(self.activity, self.fragment)

    @cached_property
    def is_backtrack(self) -> BoolArray:
        """True where an event repeats the one that led to its predecessor, as a Back click does."""
        index = np.arange(len(self.activity))
        predecessor_distance = np.roll(self.repeat_distance, 1)
        referrer = index - 2 - predecessor_distance
        is_recent = (predecessor_distance < _MAX_BACKTRACK_DISTANCE) & (referrer >= 0)
        referrer = referrer.clip(0)
        is_recent &= self.fragment[referrer] == self.fragment
        return (self.repeat_distance == 2) | (
            is_recent & (self.activity[referrer] == self.activity)
        )


def compute_repeat_distance(codes: IntArray, fragment: IntArray) -> IntArray:
    """Return the distance to the previous equal code in the same fragment, or ``NO_PREVIOUS``."""
    order = argsort_events(codes)
    current, previous = order[1:], order[:-1]
    is_repeat = (codes[current] == codes[previous]) & (fragment[current] == fragment[previous])
    distance = np.full(len(codes), NO_PREVIOUS)
    distance[current] = np.where(is_repeat, current - previous, NO_PREVIOUS)
    return distance
