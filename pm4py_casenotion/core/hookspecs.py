"""Hook specifications through which plugins and built-in methods register their variants."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import pluggy

PROJECT = "pm4py_casenotion"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


type SegmenterProperty[T] = T | Callable[[dict[str, Any], dict[str, Any]], T]
"""A constant, or a function of ``learned`` and the options (with defaults) that returns it."""


@dataclass(frozen=True)
class Variant:
    """A named method. Its keyword-only parameters are its options and its docstring is its help.

    :param name: the value that users pass as ``variant``.
    :param function: the implementation. Each hook specifies its arguments and return value.
    :param learn: segmenters only. Called first with the events. It returns a dict of plain values,
        arrays and tables, which the model stores and ``function`` receives as ``learned``.
    :param suffixes: readers only. The file suffixes, such as ``".log"``, that select the reader.
    :param context_size: segmenters only. The number of events on each side of an event that
        determine whether it starts a case. Spark then cuts long streams in overlapping windows.
        With None, it passes whole streams.
    :param columns: segmenters only. The input columns that the segmenter reads besides the
        activity, timestamp and stream, or None for all. Before learning, ``learned`` is empty.
    :param carry_over: segmenters only. ``carry_over(events, starts, end, learned, options)``
        returns the indices below ``end`` of the events outside ``context_size`` on which cuts from
        ``end`` onward depend. ``events`` is a window of one stream and ``starts`` marks its cuts.
    :param detect: readers only. ``detect(head)`` returns whether the reader knows a file that
        starts with the text ``head``: up to 64 KB, decompressed and decoded. For a workbook it is
        the leading rows, tab-separated. A match takes priority over ``suffixes``.
    """

    name: str
    function: Callable[..., Any]
    learn: Callable[..., dict[str, Any]] | None = None
    suffixes: tuple[str, ...] = ()
    _: KW_ONLY
    context_size: SegmenterProperty[int] | None = None
    columns: SegmenterProperty[Sequence[str] | None] | None = None
    carry_over: Callable[..., Iterable[int]] | None = None
    detect: Callable[[str], bool] | None = None


@hookspec
def casenotion_segmenters() -> Iterable[Variant]:
    """Yield variants that take ``Events`` and return a case label per event, or ``Cuts``."""
    return ()


@hookspec
def casenotion_pattern_miners() -> Iterable[Variant]:
    """Yield variants that take events in sessions and return motif-by-pattern loadings."""
    return ()


@hookspec
def casenotion_clusterers() -> Iterable[Variant]:
    """Yield variants that take the object-by-attribute table and return a label per object."""
    return ()


@hookspec
def casenotion_game_builders() -> Iterable[Variant]:
    """Yield variants that take journeys and return a graph with owners and probabilities."""
    return ()


@hookspec
def casenotion_checks() -> Iterable[Variant]:
    """Yield variants that take ``Events`` and return a table of findings."""
    return ()


@hookspec
def casenotion_readers() -> Iterable[Variant]:
    """Yield variants that take a path and return an event table."""
    return ()


@hookspec
def casenotion_report_sections() -> Iterable[Variant]:
    """Yield variants that take a ``ReportContext`` and return a ``Section``, or None for none."""
    return ()
