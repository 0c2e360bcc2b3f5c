"""Plots of journey games."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from pm4py_casenotion.core.options import validate_call_options
from pm4py_casenotion.journeys.model import JourneyGame, Numbers, Play
from pm4py_casenotion.plotting.drawing import style
from pm4py_casenotion.plotting.drawing.plot import Plot
from pm4py_casenotion.plotting.drawing.style import (
    BLUE,
    FULL_WIDTH,
    HALF_WIDTH,
    ORANGE,
    TEXT_COLOR,
    ArtistOptions,
    apply_plot_style,
)
from pm4py_casenotion.plotting.heat_map import DEFAULT_STATE_COUNT, MAX_STATE_COUNT, plot_heat_map
from pm4py_casenotion.plotting.sankey import plot_sankey

_MIN_NOTABLE_EFFECT = 0.005
_GAS_EXPLANATION = (
    "Gas is a user's goodwill: it rises on steps of successful journeys and falls on the others."
)


@dataclass(frozen=True)
class GamePlots:
    """The plots of a `JourneyGame`.

    >>> import pm4py_casenotion as cn
    >>> log = cn.sample_log("journeys")
    >>> game = cn.discover_game(log, success="subscribe", failure="cancel", actors="actor")
    >>> game.plot.sankey().title
    'Where users are gained and lost'
    """

    _game: JourneyGame

    def __repr__(self) -> str:
        return "<Plots: sankey, heat_map, eagerness, gas_by_steps, bounded_success>"

    def sankey(self, *, decimals: int = 4, play: Play = "best") -> Plot:
        """Plot the flows of gained and lost users. The options are as in `JourneyGame.sankey`."""
        return plot_sankey(self._game.reduce(decimals=decimals, reached_only=True, play=play), play)

    @validate_call_options
    def heat_map(
        self, *, states: Annotated[int, Ge(3), Le(MAX_STATE_COUNT)] = DEFAULT_STATE_COUNT
    ) -> Plot:
        """Plot the game graph, colored by success probability.

        :param states: the number of most visited states to draw.
        """
        return plot_heat_map(self._game, states)

    @apply_plot_style
    def eagerness(self, levels: Numbers | None = None) -> Plot:
        """Plot the success probability at `levels`, as in `JourneyGame.eagerness`."""
        success = self._game.eagerness(levels)["success_probability"]
        figure, (axes,) = style.create_chart(HALF_WIDTH, 180)
        axes.plot(success.index, success, color=BLUE, lw=2, clip_on=False)
        axes.plot(0, self._game.success_probability, "o", color=TEXT_COLOR, clip_on=False)
        axes.set_xticks([-1, 0, 1], ["Provider", "As in the log", "User"])
        axes.set(xlabel="Who moves first", ylabel="Chance of success")
        axes.set_ylim(0, min(1, 1.25 * success.max()) or 1)
        style.format_percent_axis(axes.yaxis)
        effect = (
            f"The chance of success ranges from {success.min():.0%} to {success.max():.0%}."
            if np.ptp(success) >= _MIN_NOTABLE_EFFECT
            else "Here that makes no difference."
        )
        caption = f"At some points either side could act next, and one gets there first. {effect}"
        return Plot(figure, "Does it matter who is quicker?", caption)

    @apply_plot_style
    def gas_by_steps(self, steps: int | Iterable[float] = 30) -> Plot:
        """Plot the model's bounds on gas gain and loss within `steps`."""
        table = self._game.gas_by_steps(steps)
        figure, (axes,) = style.create_chart(HALF_WIDTH, 180)
        axes.plot(table["gas_gain"], color=BLUE, lw=2, label="Gained, at least")
        axes.plot(table["gas_loss"], color=ORANGE, lw=2, ls="--", label="Lost, at most")
        axes.set(xlabel="Steps into the journey", ylabel="Gas, on average", ylim=(0, None))
        style.format_count_axis(axes.xaxis)
        figure.legend(loc="outside upper right", ncols=2)
        caption = f"{_GAS_EXPLANATION} The lines are bounds of the model, not forecasts."
        return Plot(figure, "Goodwill along the journey", caption)

    @apply_plot_style
    def bounded_success(self, max_steps: Numbers | None = None, **bounds: Numbers) -> Plot:
        """Plot success against `max_steps`. The options are as in `JourneyGame.bounded_success`."""
        table = self._game.bounded_success(max_steps, **bounds)  # type: ignore[arg-type]
        figure, panels = style.create_chart(FULL_WIDTH, 215, column_count=2, sharey=True)
        for axes, varied_bound, fixed_bound, title in (
            (panels[0], "lowest_gas", "final_gas", "If gas may never fall below a level"),
            (panels[1], "final_gas", "lowest_gas", "If gas must reach a level by the end"),
        ):
            loosest_rows = table[table[fixed_bound] == table[fixed_bound].min()]
            curves = loosest_rows.pivot(
                index="max_steps", columns=varied_bound, values="success_probability"
            )
            curves = curves.loc[:, ~curves.round(3).T.duplicated(keep="first")]
            curve_indices = np.unique(
                np.linspace(0, curves.shape[1] - 1, len(style.LINE_STYLES)).round().astype(int)
            )
            for index, color, line_style in zip(
                curve_indices, style.PALETTE, style.LINE_STYLES, strict=False
            ):
                level = curves.columns[index]
                label = f"{level:.0f}" if np.isfinite(level) else "No limit"
                line_options: ArtistOptions = {
                    "color": color,
                    "ls": line_style,
                    "marker": "o",
                    "ms": 3,
                    "clip_on": False,
                }
                axes.plot(curves.iloc[:, index], label=label, **line_options)
            axes.set_title(title, pad=22)
            axes.set_xlabel("Steps allowed")
            legend_options: ArtistOptions = {
                "loc": "lower left",
                "bbox_to_anchor": (0, 1),
                "borderaxespad": 0,
            }
            axes.legend(ncols=4, columnspacing=1.2, **legend_options)
            style.format_count_axis(axes.xaxis)
        y_limit = min(1, 1.1 * table["success_probability"].max()) or 1
        panels[0].set(ylabel="Chance of success", ylim=(0, y_limit))
        style.format_percent_axis(panels[0].yaxis)
        return Plot(
            figure,
            "Success with users whose patience is limited",
            "The model's bound on the chance of success if users give up after so many "
            f"steps, or when their gas is too low. {_GAS_EXPLANATION}",
        )
