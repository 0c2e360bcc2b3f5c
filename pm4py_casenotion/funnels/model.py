"""The result of ``discover_funnel``."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from pm4py_casenotion.core.display import render_notebook_html
from pm4py_casenotion.funnels.summary import FunnelSummary
from pm4py_casenotion.serialization.codec import register_record

if TYPE_CHECKING:
    from pm4py_casenotion.plotting.funnels import FunnelPlots

_MAX_NOTEBOOK_ROW_COUNT = 20


@register_record("funnels.model")
@dataclass(frozen=True, eq=False, repr=False)
class Funnel:
    """The path to a goal, its losses and its drivers. docs/funnels.md lists the columns."""

    goal: list[str]
    case_count: int
    converted_count: int
    """The number of cases that reach the goal by any path."""
    steps: pd.DataFrame
    """One row per step, ending with the goal."""
    exits: pd.DataFrame
    """What the cases lost at each step do next."""
    drivers: pd.DataFrame
    """The significant attribute values and earlier activities, strongest first."""
    excluded: pd.DataFrame
    """The attributes and activities that only reflect the outcome or the time, with reasons."""
    alpha: float
    notes: list[str]

    @property
    def summary(self) -> FunnelSummary:
        """The sentences that describe the funnel."""
        return FunnelSummary(
            " or ".join(f"'{name}'" for name in self.goal),
            self.case_count,
            self.converted_count,
            self.steps,
            self.exits,
            self.drivers,
            self.excluded,
            self.notes,
        )

    def findings(self) -> list[str]:
        """Return the main results as plain sentences: the conversion, losses and drivers."""
        return self.summary.list_findings()

    @property
    def plot(self) -> FunnelPlots:
        """The plots of the model, as in ``funnel.plot.steps()``."""
        from pm4py_casenotion.plotting.funnels import FunnelPlots

        return FunnelPlots(self)

    def __repr__(self) -> str:
        return str(self.summary)

    def _repr_html_(self) -> str:
        return render_notebook_html(
            "\n".join([*self.findings(), *self.summary.list_notes()]),
            {"Steps": self.steps, "Drivers": self.drivers},
            _MAX_NOTEBOOK_ROW_COUNT,
        )
