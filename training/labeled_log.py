"""The array form of a log with known cases."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pm4py_casenotion.cases.auto.streams import Streams
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.sorting import mark_run_starts


@dataclass(frozen=True)
class LabeledLog:
    """Events in stream order. Every array has one entry per event."""

    user: IntArray
    case: IntArray
    activity: IntArray
    gap: FloatArray
    """Seconds since the user's previous event; arbitrary at a user's first event."""
    keywords: IntArray
    """The keyword class of each event's label, as ``classify_labels`` returns it."""

    def __len__(self) -> int:
        return len(self.user)

    @property
    def first(self) -> BoolArray:
        return mark_run_starts(self.user)

    @property
    def starts(self) -> BoolArray:
        return mark_run_starts(self.case) | self.first

    def select(self, selection: BoolArray | IntArray) -> Self:
        """Return the events that a mask or an index array selects."""
        return replace(self, **{name: array[selection] for name, array in vars(self).items()})

    def to_streams(self) -> Streams:
        """Return what the segmenter sees of this log."""
        activity = np.unique(self.activity, return_inverse=True)[1]
        return Streams.from_complete(activity, np.where(self.first, np.nan, self.gap), self.first)
