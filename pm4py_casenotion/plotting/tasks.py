"""Plots of a `Tasks` model."""

from dataclasses import dataclass
from typing import Annotated

import pandas as pd
from annotated_types import Ge, Le

from pm4py_casenotion.core.durations import format_duration
from pm4py_casenotion.core.options import validate_call_options
from pm4py_casenotion.plotting.drawing import style
from pm4py_casenotion.plotting.drawing.plot import Plot
from pm4py_casenotion.plotting.drawing.style import FULL_WIDTH, apply_plot_style
from pm4py_casenotion.plotting.drawing.text import truncate_text
from pm4py_casenotion.plotting.process_map import MAX_ACTIVITY_COUNT, plot_transition_map
from pm4py_casenotion.tasks.model import Tasks

_LABEL_WIDTH, _BAR_WIDTH, _ROW_HEIGHT = 190, 260, 20


@dataclass(frozen=True, repr=False)
class TaskPlots:
    """The plots of a `Tasks` model."""

    _model: Tasks

    def __repr__(self) -> str:
        return "<Plots: shares, process_map>"

    @apply_plot_style
    def shares(self) -> Plot:
        """Plot each task's share of the cases, split into complete and unfinished ones."""
        tasks = self._model.tasks
        figure, axes = style.create_canvas(FULL_WIDTH, _ROW_HEIGHT * len(tasks) + 4)
        for index, (name, task) in enumerate(tasks.iterrows()):
            y, length = (
                _ROW_HEIGHT * (index + 0.5),
                _BAR_WIDTH * task["share"] / tasks["share"].max(),
            )
            style.draw_text(
                axes, _LABEL_WIDTH - 8, y, truncate_text(name, _LABEL_WIDTH - 8), "right"
            )
            style.draw_bar(axes, _LABEL_WIDTH, y, length, 12, style.GRAY)
            facts = [style.format_short_percent(task["share"])]
            if pd.notna(rate := task["completion_rate"]):
                style.draw_bar(axes, _LABEL_WIDTH, y, length * rate, 12, style.BLUE)
                facts.append(f"{style.format_short_percent(rate)} complete")
            facts.append(format_duration(task["median_duration"].total_seconds()))
            style.draw_note(axes, _LABEL_WIDTH + length + 6, y, ", ".join(facts))
        caption = (
            "Each task's share of the cases, with its usual duration. The blue part on the left "
            "of a bar gets to the activity that ends the task."
        )
        return Plot(figure, "The tasks", caption)

    @validate_call_options
    def process_map(
        self,
        task: str | None = None,
        *,
        activities: Annotated[int, Ge(1), Le(MAX_ACTIVITY_COUNT)] = 12,
    ) -> Plot:
        """Plot the directly-follows graph of one task.

        :param task: the name of the task; by default the largest.
        :param activities: the maximum number of activities to draw.
        """
        name = self._model.tasks.index[0] if task is None else task
        transitions = self._model.get_transitions(name)
        return plot_transition_map(transitions, f"The task '{name}'", activities)
