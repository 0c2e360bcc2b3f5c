"""Plots of a case notion: cut positions and case statistics."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd
from annotated_types import Ge, Le
from matplotlib.axes import Axes

from pm4py_casenotion.cases.api import find_cases
from pm4py_casenotion.cases.cuts import Cases
from pm4py_casenotion.cases.model import CaseNotion
from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.core.durations import format_duration
from pm4py_casenotion.core.formatting import format_count, format_percent
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.core.options import validate_call_options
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
from pm4py_casenotion.plotting.drawing.text import wrap_text
from pm4py_casenotion.plotting.embedding import plot_embedding
from pm4py_casenotion.plotting.process_map import (
    DEFAULT_ACTIVITY_COUNT,
    MAX_ACTIVITY_COUNT,
    plot_process_map,
)
from pm4py_casenotion.plotting.timeline import DEFAULT_EVENT_COUNT, MAX_EVENT_COUNT, plot_timeline

_SESSION_TIMEOUT_SECONDS = 1800
_TIME_TICKS = {
    "1 s": 1, "10 s": 10, "1 min": 60, "10 min": 600, "1 h": 3600, "6 h": 21_600,
    "1 day": 86_400, "1 week": 604_800, "1 month": 2_629_800, "1 year": 31_557_600,
}  # fmt: skip
_MINOR_TIME_TICKS = {
    "3 s": 3, "30 s": 30, "3 min": 180, "30 min": 1800, "3 h": 10_800, "3 days": 259_200,
    "2 weeks": 1_209_600, "3 months": 7_889_400, "3 years": 94_672_800,
}  # fmt: skip
_MIN_TICK_COUNT = 3
_MAX_RANKED_ACTIVITY_COUNT = 6
_MAX_LENGTH_BIN_COUNT = 40
_MIN_NOTABLE_TIE_SHARE = 0.01


@dataclass(frozen=True)
class CasePlots:
    """The plots of a `CaseNotion`.

    A model stores no events, so `timeline`, `gaps`, `process_map` and `sizes` segment the `log`
    that they receive. Their `options` are the options for reading that log.

    >>> import pm4py_casenotion as cn
    >>> log = cn.sample_log("clicks")
    >>> cn.discover_case_notion(log, variant="timeout").plot.gaps(log).title
    'Pauses between cases and inside them'
    """

    _model: CaseNotion

    def __repr__(self) -> str:
        return "<Plots: timeline, gaps, process_map, sizes, starts_and_ends, embedding>"

    @validate_call_options
    def timeline(
        self,
        log: Log,
        user: Any = None,
        *,
        start: Annotated[int, Ge(0)] = 0,
        events: Annotated[int, Ge(1), Le(MAX_EVENT_COUNT)] = DEFAULT_EVENT_COUNT,
        **options: Any,
    ) -> Plot:
        """Plot one user's events with the score of each step and the reason for each cut.

        :param user: the user id; by default a user with a median event count.
        :param start: the index of the first event to list.
        :param events: the number of events to list.
        """
        return plot_timeline(self._segment_log(log, options), user, start, events)

    def gaps(self, log: Log, **options: Any) -> Plot:
        """Plot the time gaps of `log` at cuts and within cases, against a 30-minute timeout."""
        return plot_gaps(self._segment_log(log, options))

    @validate_call_options
    def process_map(
        self,
        log: Log,
        *,
        activities: Annotated[int, Ge(1), Le(MAX_ACTIVITY_COUNT)] = DEFAULT_ACTIVITY_COUNT,
        **options: Any,
    ) -> Plot:
        """Plot the directly-follows graph of `log` before and after segmentation.

        :param activities: the number of most frequent activities to draw.
        """
        return plot_process_map(self._segment_log(log, options), activities)

    def sizes(self, log: Log, **options: Any) -> Plot:
        """Plot the distributions of case length and case duration in `log`."""
        return plot_sizes(self._segment_log(log, options))

    def starts_and_ends(self) -> Plot:
        """Plot the most frequent first and last activities."""
        return plot_starts_and_ends(self._model.start_activities(), self._model.end_activities())

    def embedding(self) -> Plot:
        """Plot the activity vectors of a word2vec model. Other variants have no embedding."""
        return plot_embedding(self._model.embeddings)

    def _segment_log(self, log: Log, options: dict[str, Any]) -> Cases:
        return find_cases(log, self._model, **options)[1]


@apply_plot_style
def plot_gaps(cases: Cases) -> Plot:
    """Plot histograms of the time gaps at cuts and within `cases`, on a shared axis."""
    has_gap = ~cases.events.first & ~cases.events.unowned
    gap_seconds, is_cut = cases.events.gap[has_gap], cases.starts[has_gap]
    figure, panels = style.create_chart(FULL_WIDTH, 250, row_count=2, sharex=True)
    bin_edges = _compute_log_bin_edges(
        np.append(gap_seconds, [_SESSION_TIMEOUT_SECONDS / 4, _SESSION_TIMEOUT_SECONDS * 4]), 50
    )
    for axes, mask, description, color in (
        (panels[0], is_cut, "where a new case begins", ORANGE),
        (panels[1], ~is_cut, "inside a case", BLUE),
    ):
        _draw_time_histogram(axes, gap_seconds[mask], bin_edges, color, 11)
        axes.set(title=f"{format_count(int(mask.sum()), 'pause')} {description}", ylabel="Pauses")
        axes.axvline(np.log10(_SESSION_TIMEOUT_SECONDS), color=TEXT_COLOR, ls="--", lw=1)
    annotation_options: ArtistOptions = {
        "xycoords": ("data", "axes fraction"),
        "textcoords": "offset points",
    }
    panels[1].annotate(
        "30 minutes", (np.log10(_SESSION_TIMEOUT_SECONDS), 1), (4, -10), **annotation_options
    )
    panels[1].set_xlabel("Time since the user's previous event")
    missed_cut_count = (gap_seconds[is_cut] <= _SESSION_TIMEOUT_SECONDS).sum()
    extra_cut_count = (gap_seconds[~is_cut] > _SESSION_TIMEOUT_SECONDS).sum()
    caption = (
        "Most tools begin a new session after 30 minutes of silence (the dashed line). That rule "
        f"would miss {missed_cut_count:,} of these cuts, and make {extra_cut_count:,} more inside "
        "these cases."
    )
    if (gap_seconds == 0).sum() > _MIN_NOTABLE_TIE_SHARE * len(gap_seconds):
        caption += " The first bar holds the events that share a time."
    return Plot(figure, "Pauses between cases and inside them", caption)


@apply_plot_style
def plot_sizes(cases: Cases) -> Plot:
    """Plot histograms of the lengths and durations of `cases`."""
    lengths, seconds = _measure_cases(cases)
    figure, (length_axes, duration_axes) = style.create_chart(FULL_WIDTH, 180, column_count=2)
    max_length = max(int(min(np.quantile(lengths, 0.99), 2 * np.quantile(lengths, 0.9))), 5)
    bin_width = -(-max_length // _MAX_LENGTH_BIN_COUNT)
    bin_edges = np.arange(0.5, max_length + bin_width, bin_width)
    length_axes.stairs(
        np.histogram(lengths.clip(max=max_length), bin_edges)[0], bin_edges, fill=True, color=BLUE
    )
    x_label = "Events in the case"
    if lengths.max() > max_length:
        x_label += f" (the last bar: {bin_edges[-2] + 0.5:,.0f} or more)"
    length_axes.set(title="Length", xlabel=x_label, ylabel="Cases")
    style.format_count_axis(length_axes.xaxis)
    style.format_count_axis(length_axes.yaxis)
    trimmed_seconds = seconds[seconds >= np.quantile(seconds, 0.01)]
    _draw_time_histogram(
        duration_axes, seconds, _compute_log_bin_edges(trimmed_seconds, 30), BLUE, 6
    )
    duration_axes.set(title="Duration", xlabel="From the first event to the last")
    caption = (
        f"Half of the cases have at most {format_count(int(np.median(lengths)), 'event')}, and "
        f"half take {format_median_duration(float(np.median(seconds)))}."
    )
    if trimmed_seconds.min() == 0:
        caption += (
            " The first bar of durations holds those that take no time "
            f"({format_percent((seconds == 0).mean())}), such as single events."
        )
    return Plot(figure, "How long cases are", caption)


@apply_plot_style
def plot_starts_and_ends(start_activities: pd.DataFrame, end_activities: pd.DataFrame) -> Plot:
    """Plot two rankings from tables with the columns `activity` and `share`."""
    tables = {
        "First activity": start_activities.head(_MAX_RANKED_ACTIVITY_COUNT),
        "Last activity": end_activities.head(_MAX_RANKED_ACTIVITY_COUNT),
    }
    labels = {
        name: [wrap_text(activity, HALF_WIDTH) for activity in table["activity"]]
        for name, table in tables.items()
    }
    figure, axes = style.create_canvas(
        FULL_WIDTH, 22 + max(map(style.measure_labeled_bars, labels.values()))
    )
    max_share = max(table["share"].max() for table in tables.values())
    for x, (title, table) in zip((0, FULL_WIDTH - HALF_WIDTH), tables.items(), strict=True):
        style.draw_text(axes, x, 8, title, weight="bold")
        shares = zip(labels[title], table["share"], strict=True)
        rows = [
            (lines, share / max_share, style.format_short_percent(share)) for lines, share in shares
        ]
        style.draw_labeled_bars(axes, x, 20, HALF_WIDTH, rows)
    caption = "The commonest first and last activities, with their share of all cases."
    return Plot(figure, "How cases begin and end", caption)


def format_median_duration(seconds: float) -> str:
    """Format a median duration of `seconds` as the object of "half take ..."."""
    return f"at most {format_duration(seconds)}" if seconds else "no measurable time"


def _measure_cases(cases: Cases) -> tuple[IntArray, FloatArray]:
    """Return the event count and the duration in seconds of each case."""
    start_indices = np.flatnonzero(cases.starts)
    lengths = np.diff(start_indices, append=len(cases.starts))
    times = cases.events.time
    return lengths, (times[start_indices + lengths - 1] - times[start_indices]) / 1e6


def _compute_log_bin_edges(seconds: FloatArray, bin_count: int) -> FloatArray:
    """Return log10 bin edges for `seconds`, aligned so that no bin spans the session timeout."""
    low, high = np.log10(np.maximum([seconds.min(), seconds.max()], [0.5, 1]))
    bin_width = max(high - low, 1.5) / bin_count
    timeout_edge = np.log10(_SESSION_TIMEOUT_SECONDS) + 1e-9
    first_index = np.floor((low - timeout_edge) / bin_width)
    return timeout_edge + bin_width * np.arange(first_index, first_index + bin_count + 2)


def _draw_time_histogram(
    axes: Axes, seconds: FloatArray, bin_edges: FloatArray, color: str, max_tick_count: int
) -> None:
    log_seconds = np.log10(np.maximum(seconds, 1e-3)).clip(bin_edges[0], bin_edges[-1])
    counts = np.histogram(log_seconds, bin_edges)[0]
    axes.stairs(counts, bin_edges, fill=True, color=color)
    for candidates in (_TIME_TICKS, _TIME_TICKS | _MINOR_TIME_TICKS):
        ticks = sorted((np.log10(position), label) for label, position in candidates.items())
        ticks = [tick for tick in ticks if bin_edges[0] <= tick[0] <= bin_edges[-1]]
        if len(ticks) >= _MIN_TICK_COUNT:
            break
    ticks = ticks[:: 1 + (len(ticks) > max_tick_count)]
    axes.set_xticks([position for position, _ in ticks], [label for _, label in ticks])
    axes.set_ylim(0, max(int(counts.max()), 1) * 1.05)
    style.format_count_axis(axes.yaxis)
