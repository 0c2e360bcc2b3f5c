"""Timeline of one user's events with cuts and cut scores."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pm4py_casenotion.cases.cuts import Cases
from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.core.durations import format_duration
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_count, format_items
from pm4py_casenotion.core.label_encoding import to_label
from pm4py_casenotion.plotting.drawing import style
from pm4py_casenotion.plotting.drawing.plot import Plot
from pm4py_casenotion.plotting.drawing.style import (
    FULL_WIDTH,
    GRAY,
    ORANGE,
    SMALL_FONT_SIZE,
    apply_plot_style,
    draw_note,
    draw_text,
)
from pm4py_casenotion.plotting.drawing.text import truncate_text

DEFAULT_EVENT_COUNT = 22
MAX_EVENT_COUNT = 200
_TABLE_TOP, _ROW_HEIGHT = 70, 13.5
_DATE_X, _TIME_X, _PAUSE_X, _ACTIVITY_X, _SCORE_X, _REASON_X = 4, 60, 138, 148, 378, 466
_SCORE_BAR_WIDTH = 60
_HEADINGS = (
    (_DATE_X, "Time", "left"),
    (_ACTIVITY_X, "Activity", "left"),
    (_SCORE_X, "Score for a cut", "left"),
    (_REASON_X, "Reason", "left"),
    (_PAUSE_X, "Pause", "right"),
)
_PREFERRED_CASE_COUNT = 3


@apply_plot_style
def plot_timeline(
    cases: Cases, user: Any = None, start: int = 0, event_count: int = DEFAULT_EVENT_COUNT
) -> Plot:
    """Plot an overview of the stream of `user`, and list `event_count` events from `start`."""
    events = cases.events
    if user is None:
        stream = _select_typical_stream(cases, event_count)
    else:
        stream = _get_stream_index(cases, user)
    stream_indices = np.arange(*np.searchsorted(events.stream, [stream, stream + 1]))
    if start >= len(stream_indices):
        raise CaseNotionError(
            f"`start` must be less than the user's event count ({len(stream_indices):,}), "
            f"got {start}."
        )
    listed_indices = stream_indices[start : start + event_count]
    height = _TABLE_TOP + _ROW_HEIGHT * len(listed_indices) + 2
    figure, axes = style.create_canvas(FULL_WIDTH, height)
    _draw_overview(axes, cases, stream_indices, listed_indices)
    _draw_event_table(axes, cases, listed_indices)
    subject = (
        "the log" if events.keys.stream is None else truncate_text(events.streams[stream], 200)
    )
    case_count = int(cases.starts[stream_indices].sum())
    return Plot(
        figure,
        f"How the events of {subject} fall into cases",
        f"The strip marks where each of {format_count(case_count, 'case')} begins. The rows list "
        f"{len(listed_indices):,} of the {format_count(len(stream_indices), 'event')}. A new case "
        "begins under each line. The higher the score, from 0 to 1, the more speaks for a cut "
        "there.",
    )


def _draw_overview(
    axes: Axes, cases: Cases, stream_indices: IntArray, listed_indices: IntArray
) -> None:
    """Draw the whole stream as a strip, and highlight the time range of `listed_indices`."""
    time = cases.events.time
    start_time, span = time[stream_indices].min(), max(int(np.ptp(time[stream_indices])), 1)

    def compute_x(indices: IntArray) -> FloatArray:
        return 4 + (time[indices] - start_time) / span * (FULL_WIDTH - 8)

    left, right = float(compute_x(listed_indices).min()), float(compute_x(listed_indices).max())
    style.draw_bar(axes, left - 3, 28, right - left + 6, 22, style.SKY_BLUE)
    axes.plot([4, FULL_WIDTH - 4], [28, 28], color=GRAY, lw=1)
    case_start_indices = stream_indices[cases.starts[stream_indices]]
    cut_x = np.unique(compute_x(case_start_indices).round())
    axes.vlines(cut_x, 21, 35, color=style.TEXT_COLOR, lw=0.8)
    local_times = cases.events.local_time[stream_indices]
    draw_note(axes, 2, 8, f"{local_times.min():%Y-%m-%d %H:%M}")
    draw_note(axes, FULL_WIDTH - 2, 8, f"{local_times.max():%Y-%m-%d %H:%M}", "right")
    draw_note(axes, FULL_WIDTH / 2, 8, "The shaded time is listed below", "center")


def _draw_event_table(axes: Axes, cases: Cases, indices: IntArray) -> None:
    """Draw one row per event in `indices`, shading alternate cases."""
    for x, heading, align in _HEADINGS:
        draw_text(axes, x, _TABLE_TOP - 9, heading, align, weight="bold")
    is_shaded = np.cumsum(cases.starts[indices]) % 2 == 1
    current_date = None
    for row_index, index in enumerate(indices):
        y = _TABLE_TOP + _ROW_HEIGHT * (row_index + 0.5)
        if is_shaded[row_index]:
            style.draw_bar(axes, 0, y, FULL_WIDTH, _ROW_HEIGHT, style.FILL_COLOR)
        timestamp = cases.events.local_time[index]
        if timestamp.date() != current_date:
            current_date = timestamp.date()
            draw_note(axes, _DATE_X, y, str(current_date))
        draw_note(axes, _TIME_X, y, f"{timestamp:%H:%M:%S}")
        _draw_event_cells(axes, cases, index, y)


def _draw_event_cells(axes: Axes, cases: Cases, index: int, y: float) -> None:
    """Draw the activity, gap, score and cut reason of the event at `index`."""
    events, is_cut = cases.events, cases.starts[index]
    activity = events.activities[events.activity[index]]
    draw_text(axes, _ACTIVITY_X, y, truncate_text(activity, _SCORE_X - _ACTIVITY_X - 4))
    if not events.first[index]:
        gap = format_duration(events.gap[index])
        draw_text(axes, _PAUSE_X, y, gap, "right", size=SMALL_FONT_SIZE)
        length = _SCORE_BAR_WIDTH * cases.score[index]
        style.draw_bar(axes, _SCORE_X, y, length, 7, ORANGE if is_cut else GRAY)
        draw_note(axes, _SCORE_X + length + 3, y, f"{cases.score[index]:.2f}")
    if is_cut:
        axes.plot([0, FULL_WIDTH], [y - _ROW_HEIGHT / 2] * 2, color=ORANGE, lw=1)
        reason = cases.reasons[cases.reason[index]]
        text = truncate_text(reason, FULL_WIDTH - _REASON_X, SMALL_FONT_SIZE)
        draw_text(axes, _REASON_X, y, text, size=SMALL_FONT_SIZE)


def _select_typical_stream(cases: Cases, event_count: int) -> int:
    """Return a median-size stream, preferring several cases in its first `event_count` events."""
    events = cases.events
    stream_sizes = np.bincount(events.stream, ~events.unowned)
    stream_starts = np.flatnonzero(events.first)[np.cumsum(events.first) - 1]
    is_listed = np.arange(len(events)) - stream_starts < event_count
    case_counts = np.bincount(events.stream, cases.starts & is_listed)
    suitability = case_counts.clip(max=_PREFERRED_CASE_COUNT) + (stream_sizes >= event_count)
    suitability[stream_sizes == 0] = 0
    candidates = np.flatnonzero(suitability == suitability.max())
    size_order = np.argsort(stream_sizes[candidates], kind="stable")
    return int(candidates[size_order[len(candidates) // 2]])


def _get_stream_index(cases: Cases, user: Any) -> int:
    streams = cases.events.streams
    if to_label(user) not in streams:
        raise CaseNotionError(
            f"`user` must be a user of the log, got {user!r}. "
            f"Valid users: {format_items(streams, 5)}."
        )
    return int(streams.get_loc(to_label(user)))
