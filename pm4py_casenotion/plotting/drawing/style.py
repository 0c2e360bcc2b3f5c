"""Colors, matplotlib settings and drawing primitives shared by all plots."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure

from pm4py_casenotion.core.formatting import format_percent
from pm4py_casenotion.plotting.drawing.text import FONT_FAMILY, FONT_SIZE

# Okabe and Ito's palette is distinguishable with every type of color blindness. Plots also encode
# each color redundantly, by a number, a position or a line style.
BLUE, ORANGE, GREEN, PINK, SKY_BLUE, AMBER = PALETTE = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#56B4E9", "#E69F00",
)  # fmt: skip
TEXT_COLOR = "#1F2933"
MUTED_COLOR = "#56616C"
GRAY = "#9AA5B1"
GRID_COLOR = "#E4E7EB"
FILL_COLOR = "#EAF3FA"
BACKGROUND_COLOR = "#F7FAFC"
SEQUENTIAL_COLORMAP = LinearSegmentedColormap.from_list("blues", [BACKGROUND_COLOR, "#6DB5E3"])
DIVERGING_COLORMAP = LinearSegmentedColormap.from_list(
    "heat", ["#B84A00", "#F6C99B", "#F7F7F7", SKY_BLUE, "#005A8F"]
)
LINE_STYLES = ("-", "--", "-.", ":")
SMALL_FONT_SIZE = 8.0
LINE_HEIGHT = 11
POINTS_PER_INCH = 72
FULL_WIDTH = 648.0
"""The width of a full-page plot, in points."""
HALF_WIDTH = 316.0
"""The width of a plot in a two-column row, in points."""

_MAX_DARK_LUMINANCE = 0.22

_FALLBACK_FONTS = (
    "Noto Sans CJK JP", "Noto Sans CJK SC", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic",
    "PingFang SC", "Hiragino Sans", "Arial Unicode MS", "Nirmala UI", "Leelawadee UI",
    "Noto Sans Devanagari", "Noto Sans Thai",
)  # fmt: skip
_RC_PARAMS = {
    "text.parse_math": False,  # labels may contain dollar signs
    "svg.fonttype": "none",  # emit text elements, so that the browser's fonts cover any script
    "svg.hashsalt": "casenotion",
    "font.size": FONT_SIZE,
    "text.color": TEXT_COLOR,
    "axes.titlesize": FONT_SIZE,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.labelcolor": MUTED_COLOR,
    "axes.edgecolor": GRAY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": GRID_COLOR,
    "legend.frameon": False,
    **{f"{axis}tick.color": GRAY for axis in "xy"},
    **{f"{axis}tick.labelcolor": TEXT_COLOR for axis in "xy"},
}

type ArtistOptions = dict[str, Any]
"""Keyword arguments of a matplotlib artist."""


@contextmanager
def use_plot_style() -> Iterator[None]:
    """Override the user's matplotlib settings for the duration of the block."""
    installed_fonts = {font.name for font in font_manager.fontManager.ttflist}
    fonts = [FONT_FAMILY, *(name for name in _FALLBACK_FONTS if name in installed_fonts)]
    with matplotlib.style.context(["default", {**_RC_PARAMS, "font.family": fonts}]):
        yield


def apply_plot_style[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Decorate `function` to run inside `use_plot_style`."""

    @functools.wraps(function)
    def call_with_style(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with use_plot_style():
            return function(*arguments, **options)

    return call_with_style


def create_chart(
    width: float, height: float, row_count: int = 1, column_count: int = 1, **subplot_options: Any
) -> tuple[Figure, list[Axes]]:
    """Create a figure of `width` by `height` points with a constrained grid of axes."""
    figure = Figure((width / POINTS_PER_INCH, height / POINTS_PER_INCH), layout="constrained")
    return figure, list(
        figure.subplots(row_count, column_count, squeeze=False, **subplot_options).flat
    )


def create_canvas(width: float, height: float) -> tuple[Figure, Axes]:
    """Create a figure whose data coordinates are points from its top left corner."""
    figure = Figure((width / POINTS_PER_INCH, height / POINTS_PER_INCH))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    return figure, axes


def draw_text(
    axes: Axes, x: float, y: float, text: str, align: str = "left", **text_options: Any
) -> None:
    """Draw one line of `text`, vertically centered on `y`."""
    axes.text(x, y, text, ha=align, va="center_baseline", **text_options)


def draw_note(axes: Axes, x: float, y: float, text: str, align: str = "left") -> None:
    """Draw secondary `text` in the small font and the muted color."""
    draw_text(axes, x, y, text, align, size=SMALL_FONT_SIZE, color=MUTED_COLOR)


def draw_bar(axes: Axes, x: float, y: float, length: float, height: float, color: Any) -> None:
    """Draw a rectangle that starts at `x` and is vertically centered on `y`."""
    top, bottom = y - height / 2, y + height / 2
    axes.fill([x, x + length, x + length, x], [top, top, bottom, bottom], color=color, lw=0)


def draw_legend(axes: Axes, x: float, y: float, entries: Mapping[str, Mapping[str, Any]]) -> None:
    """Draw a one-row legend from `entries`, which maps labels to line options."""
    lines = [
        axes.plot([], [], label=label, **line_options)[0] for label, line_options in entries.items()
    ]
    anchor_options: ArtistOptions = {
        "bbox_to_anchor": (x, y),
        "bbox_transform": axes.transData,
        "loc": "center left",
    }
    axes.legend(handles=lines, ncols=len(lines), borderaxespad=0, borderpad=0, **anchor_options)


def draw_labeled_bars(
    axes: Axes, x: float, y: float, width: float, rows: Sequence[tuple[list[str], float, str]]
) -> None:
    """Draw a bar below each label, from `rows` of (label lines, length in [0, 1], value text)."""
    for lines, share, value in rows:
        for line_index, line in enumerate(lines):
            draw_text(axes, x, y + 6 + LINE_HEIGHT * line_index, line)
        y, length = y + measure_labeled_bars([lines]), share * (width - 40)
        draw_bar(axes, x, y - 10, length, 7, BLUE)
        draw_note(axes, x + length + 4, y - 10, value)


def measure_labeled_bars(labels: Sequence[list[str]]) -> float:
    """Return the height that `draw_labeled_bars` needs for the wrapped `labels`."""
    return sum(16 + LINE_HEIGHT * len(lines) for lines in labels)


def format_count_axis(axis: Any) -> None:
    """Label `axis` with integers and thousands separators."""
    axis.set_major_locator(ticker.MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter("{x:,.0f}")


def format_percent_axis(axis: Any) -> None:
    """Label `axis`, whose values are fractions, with percentages."""
    axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda share, _: f"{share * 100:.3g}%")


def format_short_percent(share: float) -> str:
    """Format `share` as a compact percentage for plots and tables.

    >>> [format_short_percent(share) for share in (0.5, 0.001, 0.999)]
    ['50%', '<1%', '>99%']
    """
    return format_percent(share).replace("under ", "<").replace("over ", ">")


def select_text_color(background: Any) -> str:
    """Return a text color that contrasts with `background`."""
    luminance = np.dot(np.power(to_rgb(background), 2.2), (0.21, 0.72, 0.07))
    return "white" if luminance < _MAX_DARK_LUMINANCE else TEXT_COLOR
