"""Side information about steps: the link graph, listed activities and context columns."""

from dataclasses import dataclass

import numpy as np

from pm4py_casenotion.cases.auto.streams import Streams
from pm4py_casenotion.core.arrays import BoolArray, FloatArray


@dataclass(frozen=True, eq=False)
class ContextColumn:
    """A column whose change may mark a boundary."""

    name: str
    changes: BoolArray
    """True at each event whose value differs from the previous one in its stream."""
    novelty: float
    """The share of the changes that lead to a new value, as those of an id do."""
    is_requested: bool
    """Whether ``context_keys`` names the column."""


@dataclass(frozen=True, eq=False)
class Hints:
    """Arrays with one entry per event. None stands for a hint that was not given."""

    is_linked: BoolArray | None = None
    """Whether the link graph contains the step into the event."""
    is_listed_start: BoolArray | None = None
    is_listed_end: BoolArray | None = None
    context: tuple[ContextColumn, ...] = ()

    def list_analyst_flags(self, streams: Streams) -> list[BoolArray]:
        """Return where the link graph and the listed activities, if given, mark a case start."""
        flags = [
            None if self.is_linked is None else ~self.is_linked & ~streams.is_backtrack,
            self.is_listed_start,
            None if self.is_listed_end is None else np.roll(self.is_listed_end, 1),
        ]
        return [flag for flag in flags if flag is not None]


def estimate_flag_rates(flag: BoolArray, probability: FloatArray) -> tuple[float, float]:
    """Return the rate of ``flag`` at the most certain boundaries and non-boundaries."""
    complement = (1 - probability) * (1 - probability)
    boundary, interior = (
        probability * probability * probability,
        complement * complement * complement,
    )
    return (
        (boundary @ flag + 0.05) / (boundary.sum() + 0.1),
        (interior @ flag + 0.05) / (interior.sum() + 0.1),
    )
