"""Segmentation of one sorted partition on an executor, in windows of bounded size.

A window ends at a stream boundary if it contains one. A stream that fills a window is cut with
an overlap, and the case that is open at the end of the window continues in the next.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from pm4py_casenotion.cases.cuts import Cases, Cuts, build_cases
from pm4py_casenotion.cases.estimation import CONFIDENCE, ESTIMATED, REASON
from pm4py_casenotion.cases.segmenter import Segmenter, build_segmented_log
from pm4py_casenotion.core.columns import ACTIVITY, CASE
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.spark.layout import STREAM_ID, Layout

WINDOW_SIZE = 250_000
MAX_STREAM_LENGTH = 5_000_000
"""The maximum number of events of one stream for a segmenter without ``context_size``."""
FORCED_CUT_REASON = "stream too long to hold"
RESULT_COLUMNS = {
    CASE: ("result_case", pa.string()),
    ACTIVITY: ("result_activity", pa.string()),
    CONFIDENCE: ("result_confidence", pa.float64()),
    REASON: ("result_reason", pa.string()),
    ESTIMATED: ("result_estimated", pa.bool_()),
}
"""The internal alias and Arrow type of each output column."""


@dataclass(frozen=True)
class _OpenCase:
    """The last case of a stream that continues in the next window."""

    start_micros: int
    same_second_count: int
    """The number of cases of the stream that start in the same second, including this one."""
    score: float
    reason: str


class _RowBuffer:
    """A buffer of rows that is filled on demand from an iterator of record batches."""

    def __init__(self, batches: Iterator[pa.RecordBatch]) -> None:
        self._batches = filter(len, batches)
        self._next_batch = next(self._batches, None)
        self._buffered_batches: list[pa.RecordBatch] = []
        self.row_count = 0

    @property
    def is_exhausted(self) -> bool:
        return self._next_batch is None

    def fill_to(self, row_count: int) -> pa.Table | None:
        """Fill the buffer up to ``row_count`` rows and return it, or None if it is empty."""
        while self._next_batch is not None and self.row_count < row_count:
            head = self._next_batch.slice(0, row_count - self.row_count)
            self._buffered_batches.append(head)
            self.row_count += len(head)
            remainder = self._next_batch.slice(len(head))
            self._next_batch = remainder if len(remainder) else next(self._batches, None)
        return pa.Table.from_batches(self._buffered_batches) if self._buffered_batches else None

    def replace_rows(self, table: pa.Table) -> None:
        self._buffered_batches, self.row_count = table.to_batches(), len(table)


def cut_partition(
    batches: Iterator[pa.RecordBatch],
    segmenter: Segmenter,
    layout: Layout,
    window_size: int,
    max_stream_length: int,
) -> Iterator[pa.RecordBatch]:
    """Yield ``batches``, which are sorted by stream and time, with ``RESULT_COLUMNS`` appended."""
    columns = layout.resolve_input_columns(segmenter.get_input_columns())
    context_size = segmenter.get_context_size()
    buffer = _RowBuffer(batches)
    # The first `overlap` rows of the buffer were already emitted and serve only as context.
    overlap, open_case = 0, None
    while True:
        row_count = max(window_size, 2 * buffer.row_count)
        table = buffer.fill_to(row_count if context_size else min(row_count, max_stream_length + 1))
        if table is None:
            return
        events = layout.build_events(table, columns)
        # An event without a stream is a separate case regardless of its neighbors.
        margin = 1 if events.unowned[-1] else context_size
        last_stream_start = int(events.stream.searchsorted(events.stream[-1]))
        ends_at_boundary = buffer.is_exhausted or last_stream_start > 0
        # The segmenter reads the rows up to `input_end`; its result is final up to `end`.
        if ends_at_boundary:
            input_end = end = len(table) if buffer.is_exhausted else last_stream_start
        elif margin is not None:
            input_end, end = len(table), len(table) - margin
        else:
            input_end = end = _find_longest_pause(events) if len(table) > max_stream_length else 0
        if end <= overlap:
            continue

        window = events if input_end == len(table) else events.select(np.arange(input_end))
        cases = _cut_window(segmenter, window)
        final_cases = _prepend_open_case(cases, overlap, end, open_case)
        yield from _append_result_columns(table, final_cases, end - overlap).to_batches()
        if buffer.is_exhausted:
            return
        context_indices = np.empty(0, dtype=np.int64)
        if not ends_at_boundary and margin is not None:
            carry_over = segmenter.select_carry_over(cases, end)
            context_indices = np.union1d(carry_over, np.arange(max(end - margin, 0), end))
        overlap = len(context_indices)
        open_case = None if ends_at_boundary else _get_open_case(final_cases)
        buffer.replace_rows(table.take(np.append(context_indices, np.arange(end, len(table)))))


def _cut_window(segmenter: Segmenter, events: Events) -> Cases:
    if events.unowned.all():
        return build_cases(Cuts(np.empty(0, dtype=bool)), events, segmenter.variant.name)
    return segmenter.cut(events)


def _find_longest_pause(events: Events) -> int:
    """Return the index of the event after the longest pause in the second half of ``events``."""
    midpoint = len(events) // 2
    return midpoint + int(events.gap[midpoint:].argmax())


def _prepend_open_case(cases: Cases, start: int, end: int, open_case: _OpenCase | None) -> Cases:
    """Return ``cases`` from ``start`` to ``end``, after placeholder events for ``open_case``.

    There is one placeholder for each case that starts in the same second as ``open_case``, so
    that ``build_segmented_log`` yields the ids, confidences and reasons of the whole stream.
    """
    prefix_length = 0 if open_case is None else open_case.same_second_count
    indices = np.append(np.full(prefix_length, start), np.arange(start, end))
    events = cases.events.select(indices)
    starts, score, reason = cases.starts[indices], cases.score[indices], cases.reason[indices]
    if open_case is None:
        return Cases(events, starts, score, reason, cases.reasons)
    reasons = [*cases.reasons, FORCED_CUT_REASON, open_case.reason]
    prefix = slice(prefix_length)
    starts[prefix], score[prefix], reason[prefix] = True, open_case.score, len(reasons) - 1
    if start == 0:  # without an overlap, the segmenter saw the start of a stream here
        score[prefix_length], reason[prefix_length] = 0, len(reasons) - 2
    micros = np.append(np.full(prefix_length, open_case.start_micros), events.time[prefix_length:])
    events = replace(events, timestamps=pd.DatetimeIndex(micros.view("M8[us]"), tz="UTC"))
    return Cases(events, starts, score, reason, reasons)


def _get_open_case(cases: Cases) -> _OpenCase:
    start_indices = np.flatnonzero(cases.starts)
    start_micros, last_start = cases.events.time[start_indices], start_indices[-1]
    start_seconds = start_micros // 1_000_000
    return _OpenCase(
        int(start_micros[-1]),
        int((start_seconds == start_seconds[-1]).sum()),
        cases.score[last_start],
        cases.reasons[cases.reason[last_start]],
    )


def _append_result_columns(table: pa.Table, cases: Cases, row_count: int) -> pa.Table:
    """Return the rows of ``table`` for the last ``row_count`` events, with ``RESULT_COLUMNS``."""
    # A window cannot tell whether a trace stays uncut; ``restore_column_names`` does.
    keys = replace(cases.events.keys, case_id=None)
    events = replace(cases.events, source=cases.events.source[[keys.activity]], keys=keys)
    results = build_segmented_log(replace(cases, events=events)).to_frame().iloc[-row_count:]
    order = events.order[-row_count:]
    table = table.drop_columns(STREAM_ID)
    table = table.slice(order[0], row_count) if (np.diff(order) == 1).all() else table.take(order)
    for name, (alias, arrow_type) in RESULT_COLUMNS.items():
        table = table.append_column(alias, pa.array(results[name], arrow_type))
    return table
