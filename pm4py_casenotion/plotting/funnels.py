"""Plots of a `Funnel`."""

from dataclasses import dataclass

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.funnels.model import Funnel
from pm4py_casenotion.funnels.tables import END_OF_CASE
from pm4py_casenotion.plotting.drawing import style
from pm4py_casenotion.plotting.drawing.plot import Plot
from pm4py_casenotion.plotting.drawing.style import (
    FULL_WIDTH,
    SMALL_FONT_SIZE,
    apply_plot_style,
    format_short_percent,
)
from pm4py_casenotion.plotting.drawing.text import truncate_text

_LABEL_WIDTH, _BAR_WIDTH, _ROW_HEIGHT = 170, 240, 26


@dataclass(frozen=True, repr=False)
class FunnelPlots:
    """The plots of a `Funnel`."""

    _model: Funnel

    def __repr__(self) -> str:
        return "<Plots: steps, drivers>"

    @apply_plot_style
    def steps(self) -> Plot:
        """Plot the cases at each step, the part that is lost there, and where most of it goes."""
        steps, summary = self._model.steps, self._model.summary
        if not summary.has_rates:
            raise CaseNotionError(summary.describe_conversion())
        top_exits = self._model.exits.groupby("step")["destination"].first()
        scale = _BAR_WIDTH / max(steps["cases"].max(), 1)
        figure, axes = style.create_canvas(FULL_WIDTH, _ROW_HEIGHT * len(steps) + 4)
        for index, (number, step) in enumerate(steps.iterrows()):
            y, length = _ROW_HEIGHT * (index + 0.5), scale * step["cases"]
            label = truncate_text(step["activity"], _LABEL_WIDTH - 8)
            style.draw_text(axes, _LABEL_WIDTH - 8, y, label, "right")
            style.draw_bar(axes, _LABEL_WIDTH, y, length, 18, style.ORANGE)
            style.draw_bar(axes, _LABEL_WIDTH, y, length - scale * step["lost"], 18, style.BLUE)
            x = _LABEL_WIDTH + length + 6
            style.draw_text(axes, x, y - 5 * bool(step["lost"]), f"{step['cases']:,}")
            if step["lost"]:
                exit_name = top_exits[number]
                action = "stop here" if exit_name == END_OF_CASE else f"go to {exit_name}"
                note = f"{format_short_percent(step['loss_rate'])} lost; most often {action}"
                style.draw_note(
                    axes, x, y + 6, truncate_text(note, FULL_WIDTH - x, SMALL_FONT_SIZE)
                )
        caption = (
            "The cases that get as far as each step. The orange part on the right of a bar never "
            "gets to the next one."
        )
        return Plot(figure, f"The path to {summary.goal}", caption)

    @apply_plot_style
    def drivers(self) -> Plot:
        """Plot how often the goal is reached with and without each driver."""
        drivers, summary = self._model.drivers, self._model.summary
        if drivers.empty:
            raise CaseNotionError([*summary.describe_drivers(), summary.describe_conversion()][0])
        scale = _BAR_WIDTH / drivers[["rate", "rate_otherwise"]].max(axis=None)
        figure, axes = style.create_canvas(FULL_WIDTH, (_ROW_HEIGHT + 6) * len(drivers))
        for index, (_, driver) in enumerate(drivers.iterrows()):
            y = (_ROW_HEIGHT + 6) * (index + 0.5)
            label = truncate_text(driver["driver"], _LABEL_WIDTH - 8)
            style.draw_text(axes, _LABEL_WIDTH - 8, y, label, "right")
            for offset, rate, color, group in (
                (-6, driver["rate"], style.BLUE, "with it"),
                (6, driver["rate_otherwise"], style.GRAY, "without"),
            ):
                style.draw_bar(axes, _LABEL_WIDTH, y + offset, scale * rate, 10, color)
                note = f"{format_short_percent(rate)} {group}"
                style.draw_note(axes, _LABEL_WIDTH + scale * rate + 6, y + offset, note)
        caption = "How often the goal is reached, among cases that had got equally far."
        return Plot(figure, f"What goes with reaching {summary.goal}", caption)
