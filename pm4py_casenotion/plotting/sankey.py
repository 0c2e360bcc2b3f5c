"""Sankey diagram of gained and lost users.

Each stage has its own row, and its x coordinate is its success probability. Labels therefore cannot
overlap, and the direction of a band repeats the information in its color.
"""

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.journeys.analysis.ranking import build_sankey_links
from pm4py_casenotion.plotting.drawing import style
from pm4py_casenotion.plotting.drawing.diagram import build_bezier_path, compute_control_points
from pm4py_casenotion.plotting.drawing.layered_layout import sort_topologically
from pm4py_casenotion.plotting.drawing.plot import Plot
from pm4py_casenotion.plotting.drawing.style import (
    BLUE,
    FULL_WIDTH,
    ORANGE,
    apply_plot_style,
    draw_text,
)
from pm4py_casenotion.plotting.drawing.text import wrap_text

_MAX_STAGE_COUNT = 10
_AXIS_LEFT, _AXIS_RIGHT, _AXIS_TOP = 205, 565, 52
_ROW_HEIGHT = 46
_MAX_NODE_WIDTH, _MAX_BAND_WIDTH = 44, 22
_MIN_ROUNDED_FLOW = 20  # smaller flows are shown with one decimal
_AGGREGATE_STAGE = -1


@apply_plot_style
def plot_sankey(reduced_game: nx.DiGraph, play: str) -> Plot:
    """Plot the flows of `reduced_game`, a result of `JourneyGame.reduce` for `play`."""
    for _, node in reduced_game.nodes(data=True):  # labels alone are not unique
        node["label"] = f"{node['label']} · {node['state']}"
    links = build_sankey_links(reduced_game)
    if links.empty:
        raise CaseNotionError("No step changes the chance of success, so there is no flow to draw.")
    stages, flows = _aggregate_minor_stages(links)
    is_terminal = ~stages.index.isin(flows["source"]) & stages["success"].isin([0, 1])
    bands = flows[flows["source"] != flows["target"]].sort_values("flow", ascending=False)
    sorted_stages = sort_topologically(
        stages.index, zip(bands["source"], bands["target"], strict=True)
    )
    row_stages = [stage for stage in sorted_stages if stage not in stages.index[is_terminal]]
    y = pd.Series(_AXIS_TOP + _ROW_HEIGHT * np.arange(len(row_stages)), row_stages)
    bottom = _AXIS_TOP + _ROW_HEIGHT * len(row_stages)
    y = y.reindex(stages.index, fill_value=bottom)
    x = _AXIS_LEFT + stages["success"] * (_AXIS_RIGHT - _AXIS_LEFT)
    figure, axes = style.create_canvas(FULL_WIDTH, bottom + 24)

    _draw_headings_and_grid(axes, bottom)
    outflows, inflows = (bands.groupby(endpoint)["flow"].sum() for endpoint in ("source", "target"))
    totals = pd.concat([outflows, inflows], axis=1).max(axis=1).reindex(stages.index, fill_value=0)
    scale = 0.0
    if len(bands):
        scale = min(_MAX_NODE_WIDTH / totals.max(), _MAX_BAND_WIDTH / bands["flow"].max())
    _draw_bands(axes, bands.assign(width=bands["flow"] * scale), x, y)
    lost_flows = flows[flows["change"] == "lost"].groupby("source")["flow"].sum()
    for stage in stages.itertuples():
        stage_x, stage_y = x[stage.Index], y[stage.Index]
        length = max(totals[stage.Index] * scale, 5)
        style.draw_bar(axes, stage_x - length / 2, stage_y, length, 6, style.TEXT_COLOR)
        if stage.Index in row_stages:
            _draw_row_labels(axes, stage_y, stage.label, lost_flows.get(stage.Index, 0))
        else:
            outcome = "Success" if stage.success else "Failure"
            draw_text(axes, stage_x, stage_y + 14, outcome, "center", weight="bold")
    legend_entries = {
        label: {"color": color, "lw": 6, "alpha": 0.6}
        for label, color in (("Lost", ORANGE), ("Gained", BLUE))
    }
    style.draw_legend(axes, 4, bottom + 14, legend_entries)
    strategy_text = (
        "under the provider's best strategy" if play == "best" else "as the service runs today"
    )
    return Plot(
        figure,
        "Where users are gained and lost",
        f"Journeys run from top to bottom, {strategy_text}. A band to the left lowers the chance "
        "of success, and one to the right raises it. Its width is the number of journeys times "
        "that change. Steps that change nothing are not shown.",
    )


def _draw_bands(axes: Axes, bands: pd.DataFrame, x: pd.Series, y: pd.Series) -> None:
    """Draw `bands` between the stage coordinates `x` and `y`, side by side at each stage."""
    for endpoint, opposite in (("source", "target"), ("target", "source")):
        sorted_bands = bands.assign(key=bands[opposite].map(x)).sort_values("key")
        grouped_widths = sorted_bands.groupby(endpoint)["width"]
        offset = grouped_widths.cumsum() - bands["width"] / 2 - grouped_widths.transform("sum") / 2
        bands[f"{endpoint}_x"] = bands[endpoint].map(x) + offset
    for band in bands.itertuples():
        route = [(band.source_x, y[band.source]), (band.target_x, y[band.target])]
        path = build_bezier_path(compute_control_points(route))
        color = ORANGE if band.change == "lost" else BLUE
        line_width = max(band.width, 0.7)
        axes.add_artist(PathPatch(path, fill=False, alpha=0.6, zorder=0.8, ec=color, lw=line_width))


def _draw_row_labels(axes: Axes, y: float, label: str, lost_flow: float) -> None:
    axes.plot(
        [_AXIS_LEFT - 26, FULL_WIDTH - 40], [y, y], color=style.GRAY, lw=0.5, ls=":", zorder=0
    )
    lines = wrap_text(label, _AXIS_LEFT - 30, 3)
    for line_index, line in enumerate(lines):
        draw_text(axes, 0, y + style.LINE_HEIGHT * (line_index - (len(lines) - 1) / 2), line)
    decimals = 1 if lost_flow < _MIN_ROUNDED_FLOW else 0
    draw_text(axes, FULL_WIDTH - 2, y, f"{lost_flow:,.{decimals}f}", "right")


def _draw_headings_and_grid(axes: Axes, bottom: float) -> None:
    axis_center = (_AXIS_LEFT + _AXIS_RIGHT) / 2
    draw_text(axes, 0, 26, "After", weight="bold")
    draw_text(axes, axis_center, 8, "Chance of success from here", "center", weight="bold")
    draw_text(axes, FULL_WIDTH - 2, 8, "Successes", "right", weight="bold")
    draw_text(axes, FULL_WIDTH - 2, 26, "lost", "right", weight="bold")
    for probability in np.linspace(0, 1, 5):
        x = _AXIS_LEFT + probability * (_AXIS_RIGHT - _AXIS_LEFT)
        style.draw_note(axes, x, 26, f"{probability:.0%}", "center")
        axes.plot([x, x], [34, bottom], color=style.GRID_COLOR, lw=0.8, zorder=0)


def _aggregate_minor_stages(links: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the stages and flows of `links`, merging the stages with the least outflow."""
    column_names = ["stage", "label", "success", "flow"]
    endpoints = pd.concat(
        links[[endpoint, f"{endpoint}_label", f"{endpoint}_success", "flow"]].set_axis(
            column_names, axis=1
        )
        for endpoint in ("source", "target")
    )
    stages = endpoints.groupby("stage").agg({"label": "first", "success": "first", "flow": "sum"})
    outflows = links.groupby("source")["flow"].sum()
    minor_ids = outflows.index.difference(outflows.nlargest(_MAX_STAGE_COUNT).index)
    if len(minor_ids) > 1:
        minor_stages, stages = stages.loc[minor_ids], stages.drop(minor_ids)
        mean_success = np.average(minor_stages["success"], weights=minor_stages["flow"])
        stages.loc[_AGGREGATE_STAGE] = [
            f"({len(minor_ids):,} smaller stages, at their average)",
            mean_success,
            0,
        ]
        remapped = {
            endpoint: links[endpoint].mask(links[endpoint].isin(minor_ids), _AGGREGATE_STAGE)
            for endpoint in ("source", "target")
        }
        links = links.assign(**remapped)
    return stages, links.groupby(["source", "target", "change"], as_index=False)["flow"].sum()
