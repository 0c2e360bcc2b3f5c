"""Plots of behavior patterns."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.patterns.model import Patterns
from pm4py_casenotion.plotting.drawing import style
from pm4py_casenotion.plotting.drawing.diagram import MIN_LEGIBLE_SCALE, Arrow, Box, Diagram
from pm4py_casenotion.plotting.drawing.plot import Plot
from pm4py_casenotion.plotting.drawing.style import (
    BLUE,
    FULL_WIDTH,
    GRAY,
    HALF_WIDTH,
    ORANGE,
    TEXT_COLOR,
    apply_plot_style,
)
from pm4py_casenotion.plotting.drawing.text import measure_text_width, truncate_text, wrap_text

_MAX_PANEL_COUNT = 6
_LINE_LENGTH = 48
_MAX_MOTIF_COUNT = 8
_MIN_EDGE_COUNT, _MAX_EDGE_COUNT = 4, 9
_MAX_LOADINGS_HEIGHT = 250
_MIN_PERIOD_SESSION_COUNT = 10
_TRIMMED_TAIL_SHARE = 0.005
_SCORE_BIN_COUNT = 24
_MAX_TICK_COUNT = 10
_MAX_DAY_LABEL_SPAN = pd.Timedelta(days=300)
_USER_GROUP_STYLES = (("high", "High users", BLUE, "-"), ("others", "Other users", ORANGE, "--"))


@dataclass(frozen=True)
class PatternPlots:
    """The plots of a `Patterns` model.

    >>> import pm4py_casenotion as cn
    >>> cn.discover_patterns(cn.sample_log("course"), resamples=0).plot.net("P2").title
    'P2: its main steps'
    """

    _model: Patterns

    def __repr__(self) -> str:
        return "<Plots: net, loadings, windows, motif_curve, scores, trend>"

    @apply_plot_style
    def net(self, pattern: str = "P1") -> Plot:
        """Plot the highest-loading edges of the causal net of `pattern`."""
        net = self._model.causal_net(pattern)
        ranked_edges = sorted(
            net.edges(data=True), key=lambda edge: (-edge[2]["loading"], -edge[2]["count"])
        )
        for edge_count in range(_MAX_EDGE_COUNT, _MIN_EDGE_COUNT - 1, -1):
            visible_edges = ranked_edges[:edge_count]
            if (diagram := self._build_diagram(visible_edges)).scale >= MIN_LEGIBLE_SCALE:
                break
        figure, axes = style.create_canvas(HALF_WIDTH, diagram.height)
        diagram.draw(axes, 0, 0)
        caption = "A number says how often the pattern's sequences hold that step."
        if len(visible_edges) < len(ranked_edges):
            caption += (
                f" The strongest {len(visible_edges)} of {len(ranked_edges)} steps are drawn."
            )
        return Plot(figure, f"{self._resolve_pattern_id(pattern)}: its main steps", caption)

    @apply_plot_style
    def loadings(self, pattern: str = "P1") -> Plot:
        """Plot the motifs of `pattern` by loading."""
        loadings = self._model.motifs(pattern)["loading"].head(_MAX_MOTIF_COUNT)
        max_loading = max(loadings.max(), 1)
        rows = [
            (_wrap_motif(motif), value / max_loading, f"{value:.2f}")
            for motif, value in loadings.items()
        ]
        labels = [lines for lines, *_ in rows]
        while len(labels) > 1 and style.measure_labeled_bars(labels) > _MAX_LOADINGS_HEIGHT:
            labels.pop()
        figure, axes = style.create_canvas(HALF_WIDTH, style.measure_labeled_bars(labels))
        style.draw_labeled_bars(axes, 0, 0, HALF_WIDTH, rows[: len(labels)])
        return Plot(
            figure,
            f"{self._resolve_pattern_id(pattern)}: its typical sequences",
            "The loading, up to 1, says how closely the use of a short sequence (a motif) goes "
            "with the pattern.",
        )

    @apply_plot_style
    def windows(self) -> Plot:
        """Plot the mean occurrence count per motif against the window size."""
        ratio = self._model.window_table["ratio"]
        figure, axes = _draw_selection_curve(ratio, self._model.window)
        axes.set(xlabel="Steps in a motif", ylabel="Occurrences per motif")
        style.format_count_axis(axes.yaxis)
        return Plot(
            figure,
            "How long a motif should be",
            "Longer sequences say more, but recur too rarely to compare users by. The dashed "
            f"line marks the {self._model.window} steps that were used.",
        )

    @apply_plot_style
    def motif_curve(self) -> Plot:
        """Plot the explained variance and the pattern count against the motif count."""
        motif_curve = self._model.motif_curve
        if motif_curve.empty:
            raise CaseNotionError(
                "The model's `motif_curve` is empty: no motif counts were compared."
            )
        figure, axes = _draw_selection_curve(
            motif_curve["explained_variance"].fillna(0), self._model.n_motifs
        )
        for index in range(0, len(motif_curve), _compute_tick_stride(motif_curve)):
            row = motif_curve.iloc[index].fillna(0)
            axes.annotate(
                f"{row['patterns']:.0f}",
                (index, row["explained_variance"]),
                (5, 6),
                textcoords="offset points",
                ha="center",
                size=style.SMALL_FONT_SIZE,
            )
        axes.set(xlabel="Most frequent motifs considered", ylabel="Variation explained")
        style.format_percent_axis(axes.yaxis)
        return Plot(
            figure,
            "How many motifs to consider",
            "The number at a point is how many patterns were found with so many motifs. The "
            "dashed line marks the choice.",
        )

    @apply_plot_style
    def scores(self, pattern: str | None = None) -> Plot:
        """Plot the distribution of user scores for `pattern`; by default for the first six."""
        figure, panels, truncation_note = self._create_panels(pattern)
        for name, axes in panels.items():
            scores, limit = self._model.scores[name].dropna(), self._model.class_limits[name]
            _draw_score_histogram(axes, scores, limit)
            axes.set(title=f"{name}: {(scores > limit).sum():,} high", xlabel="Score")
            style.format_count_axis(axes.yaxis)
        next(iter(panels.values())).set_ylabel("Users")
        return Plot(
            figure,
            "How strongly users show each pattern",
            "A score of 0 is usual. Users to the right of the dashed line count as high: they "
            f"follow the pattern more than the others do.{truncation_note}",
        )

    @apply_plot_style
    def trend(self, pattern: str | None = None) -> Plot:
        """Plot the share of sessions with `pattern` over time; by default for the first six."""
        figure, panels, truncation_note = self._create_panels(pattern)
        trend = self._model.trend
        # Trim outlying dates, which would compress the time axis.
        session_counts = trend.groupby("period")["sessions"].sum()
        cumulative_share = session_counts.cumsum() / session_counts.sum()
        is_retained = (cumulative_share > _TRIMMED_TAIL_SHARE) & (
            cumulative_share.shift(fill_value=0) < 1 - _TRIMMED_TAIL_SHARE
        )
        periods = session_counts.index[is_retained]
        ticks = pd.date_range(periods[0], periods[-1], periods=min(len(periods), 3))
        min_session_count = min(_MIN_PERIOD_SESSION_COUNT, trend["sessions"].median())
        for name, axes in panels.items():
            for user_group, label, color, line_style in _USER_GROUP_STYLES:
                rows = trend[(trend["pattern"] == name) & (trend["users"] == user_group)]
                share = rows[rows["sessions"] >= min_session_count].set_index("period")["share"]
                axes.plot(
                    periods, share.reindex(periods), f".{line_style}", ms=3, label=label, c=color
                )
            axes.set_xticks(ticks, [_format_date_tick(tick, periods) for tick in ticks])
            axes.set(title=name, ylim=(0, None))
            style.format_percent_axis(axes.yaxis)
        first_axes = next(iter(panels.values()))
        first_axes.set_ylabel("Share of sessions")
        figure.legend(*first_axes.get_legend_handles_labels(), loc="outside upper right", ncols=2)
        return Plot(
            figure,
            "How the patterns change over time",
            "The share of sessions that hold one of the pattern's sequences. Periods with fewer "
            f"than {min_session_count:.0f} sessions, and stray dates, are left out."
            + truncation_note,
        )

    def _build_diagram(self, edges: list[tuple[str, str, dict[str, float]]]) -> Diagram:
        counts = {(source, target): attributes["count"] for source, target, attributes in edges}
        max_count = max(counts.values()) or 1
        arrows = {edge: Arrow(f"{count:,.0f}", count / max_count) for edge, count in counts.items()}
        boxes = {step: Box(wrap_text(step, 105, 4)) for edge in arrows for step in edge}
        for marker, meaning in zip(self._model.markers, ("starts", "ends"), strict=True):
            if marker in boxes:
                boxes[marker] = Box([f"session {meaning}"], style.GRID_COLOR, is_round=True)
        return Diagram(boxes, arrows, HALF_WIDTH)

    def _resolve_pattern_id(self, pattern: str) -> str:
        self._model.motifs(pattern)  # raises for an unknown pattern
        names = self._model.names
        return pattern if pattern in names.index else names.index[names == pattern][0]

    def _create_panels(self, pattern: str | None) -> tuple[Figure, dict[str, Axes], str]:
        """Return a figure, its axes by pattern id, and a caption suffix on omitted patterns."""
        first_id = self._resolve_pattern_id("P1" if pattern is None else pattern)
        all_ids = self._model.names.index
        pattern_ids = [first_id] if pattern else list(all_ids[:_MAX_PANEL_COUNT])
        column_count = 2 if len(pattern_ids) == 4 else min(len(pattern_ids), 3)
        row_count = -(-len(pattern_ids) // column_count)
        figure, panels = style.create_chart(
            FULL_WIDTH, 30 + 135 * row_count, row_count, column_count
        )
        for unused in panels[len(pattern_ids) :]:
            unused.remove()
        truncation_note = ""
        if not pattern and len(pattern_ids) < len(all_ids):
            truncation_note = f" These are the first {len(pattern_ids)} of {len(all_ids)} patterns."
        return figure, dict(zip(pattern_ids, panels, strict=False)), truncation_note


def _draw_score_histogram(axes: Axes, scores: pd.Series, limit: float) -> None:
    """Draw `scores` with a bin edge at `limit`, and highlight the bins above it."""
    low = min(scores.quantile(_TRIMMED_TAIL_SHARE), -limit)
    high = max(scores.quantile(1 - _TRIMMED_TAIL_SHARE), 2 * limit)
    bin_width = (high - low) / _SCORE_BIN_COUNT or 1
    bin_offsets = np.arange((low - limit) // bin_width, (high - limit) // bin_width + 2)
    bin_edges = limit + bin_width * bin_offsets
    for mask, color in ((scores <= limit, GRAY), (scores > limit, BLUE)):
        counts = np.histogram(scores[mask].clip(low, high), bin_edges)[0]
        axes.stairs(counts, bin_edges, fill=True, color=color)
    # Mark the bins above the limit, whose bars can be too short to see.
    nonempty_bins = np.flatnonzero(counts)
    bin_centers = bin_edges[nonempty_bins] + bin_width / 2
    axes.plot(bin_centers, counts[nonempty_bins], ".", color=BLUE, clip_on=False)
    axes.set_ylim(bottom=0)
    axes.axvline(limit, color=TEXT_COLOR, ls="--", lw=1)


def _wrap_motif(motif: str) -> list[str]:
    """Wrap `motif` into lines, breaking only between steps."""
    if " > " not in motif:  # a flexible motif has no fixed sequence of steps
        return [truncate_text(line, HALF_WIDTH) for line in textwrap.wrap(motif, _LINE_LENGTH)]
    first_step, *other_steps = (truncate_text(step, HALF_WIDTH - 14) for step in motif.split(" > "))
    lines = [first_step]
    for step in other_steps:
        if measure_text_width(extended_line := f"{lines[-1]} → {step}") <= HALF_WIDTH:
            lines[-1] = extended_line
        else:
            lines.append(f"→ {step}")
    return lines


def _format_date_tick(date: pd.Timestamp, periods: pd.DatetimeIndex) -> str:
    is_long_span = periods[-1] - periods[0] > _MAX_DAY_LABEL_SPAN
    month = date.month_name()[:3]
    return f"{month} {date.year}" if is_long_span else f"{date.day} {month}"


def _compute_tick_stride(points: pd.Series | pd.DataFrame) -> int:
    return len(points) // (_MAX_TICK_COUNT + 1) + 1


def _draw_selection_curve(values: pd.Series, selected: int) -> tuple[Figure, Axes]:
    """Draw `values` against their index, and mark the index value `selected`."""
    figure, (axes,) = style.create_chart(HALF_WIDTH, 160)
    positions, stride = np.arange(len(values)), _compute_tick_stride(values)
    axes.plot(positions, values, color=BLUE, marker="o", ms=4, clip_on=False)
    axes.set_xticks(positions[::stride], [f"{parameter:,}" for parameter in values.index[::stride]])
    if len(values):
        axes.axvline(np.interp(selected, values.index, positions), color=TEXT_COLOR, ls="--", lw=1)
        axes.set_ylim(0, 1.2 * values.max() if values.max() > 0 else 1)
    return figure, axes
