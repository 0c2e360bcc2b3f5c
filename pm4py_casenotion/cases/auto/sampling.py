"""Selection of the bounded part of a log from which the segmenter learns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.auto.context_columns import collect_context_columns, mark_column_changes
from pm4py_casenotion.cases.auto.hints import ContextColumn
from pm4py_casenotion.cases.auto.labels.examples import StepLabels
from pm4py_casenotion.cases.auto.streams import Streams
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.events.table import Events

MAX_UNSAMPLED_SIZE = 48_000
# Few activities need fewer events for their statistics.
SAMPLE_SIZE_RANGE = (24_000, 40_000)
_EVENTS_PER_ACTIVITY = 100
_MIN_SAMPLED_SHARE = 1 / 50
MAX_SAMPLE_SIZE = 200_000
_BLOCK_SIZE = 1_000


@dataclass(frozen=True, eq=False)
class Sample:
    """Events of the log, followed by those of the examples that are not part of the log."""

    event_indices: IntArray
    """The index in the log of each of the sample's first events."""
    streams: Streams
    activities: pd.Index
    labels: FloatArray
    """For each event: 1 if it is known to start a case, 0 if it is known not to, else NaN."""
    context: tuple[ContextColumn, ...]
    label_error_rate: float = 0

    def replace_labels(self, labels: StepLabels) -> Self:
        """Return the sample with those ``labels`` on the log's events that it contains."""
        values = self.labels.copy()
        values[: len(self.event_indices)] = np.nan
        is_sampled = np.isin(labels.indices, self.event_indices)
        values[np.searchsorted(self.event_indices, labels.indices[is_sampled])] = labels.starts[
            is_sampled
        ]
        return replace(self, labels=values, label_error_rate=labels.error_rate)

    def get_step_labels(self) -> tuple[IntArray, FloatArray]:
        """Return the indices of the labeled steps, and their labels."""
        labels = self.labels[self.streams.step_indices]
        indices = np.flatnonzero(np.isfinite(labels))
        return indices, labels[indices]


def draw_sample(
    events: Events, labels: StepLabels | None, context_keys: Sequence[str], random_state: int
) -> Sample:
    """Return a sample of ``events`` that includes the steps in ``labels``."""
    required = np.empty(0, dtype=np.int64) if labels is None else labels.indices
    indices, streams = sample_streams(events, required, random_state)
    context = tuple(collect_context_columns(events.select(indices), streams.first, context_keys))
    sample = Sample(indices, streams, events.activities, np.full(len(indices), np.nan), context)
    if labels is None:
        return sample
    sample = sample.replace_labels(labels)
    return (
        sample
        if labels.external is None
        else _append_examples(sample, labels.external, labels.external_labels)
    )


def sample_streams(
    events: Events, required: IntArray, random_state: int
) -> tuple[IntArray, Streams]:
    """Return the result of ``select_sample_indices``, and the events at those indices."""
    size = np.clip(_EVENTS_PER_ACTIVITY * len(events.activities), *SAMPLE_SIZE_RANGE)
    size = max(size, min(int(len(events) * _MIN_SAMPLED_SHARE), MAX_SAMPLE_SIZE))
    indices = select_sample_indices(events.first, required, size, random_state)
    stream_starts, stream_ends = events.first[indices], events.first[(indices + 1) % len(events)]
    first = stream_starts | (np.diff(indices, prepend=-2) > 1)
    gap = np.where(first, np.nan, events.gap[indices])
    return indices, Streams(
        events.activity[indices].astype(np.int64), gap, first, stream_starts, stream_ends
    )


def _append_examples(sample: Sample, examples: Events, labels: FloatArray) -> Sample:
    activities = sample.activities.append(examples.activities.difference(sample.activities))
    # An excerpt, whose first label is unknown, starts and ends in mid-stream.
    stream_starts = examples.first & np.isfinite(labels)
    activity = activities.get_indexer(examples.activities)[examples.activity]
    appended = (activity, examples.gap, examples.first, stream_starts, np.roll(stream_starts, -1))
    own = sample.streams
    arrays = zip(
        (own.activity, own.gap, own.first, own.stream_starts, own.stream_ends),
        appended,
        strict=True,
    )
    context = tuple(
        replace(
            column, changes=np.append(column.changes, mark_column_changes(examples, column.name))
        )
        for column in sample.context
    )
    streams = Streams(*(np.append(*pair) for pair in arrays))
    return Sample(
        sample.event_indices, streams, activities, np.append(sample.labels, labels), context
    )


def select_sample_indices(
    first: BoolArray, required: IntArray, budget: int, random_state: int
) -> IntArray:
    """Return about ``budget`` ascending indices: whole short streams, and blocks of long ones.

    Blocks with a ``required`` index have priority, then some that start or end a stream, since
    those show how cases start and end. A stream of one event is left out: it has no step, and
    would make the usual first activity look like the usual last.
    """
    stream_offsets = np.flatnonzero(first)
    lengths = np.diff(stream_offsets, append=len(first))
    block_counts = np.maximum(1, lengths // _BLOCK_SIZE)
    block_number = _concatenate_ranges(block_counts)
    offsets = np.repeat(stream_offsets, block_counts) + block_number * _BLOCK_SIZE
    sizes = np.diff(offsets, append=len(first))

    rank = np.random.default_rng(random_state).random(len(offsets))
    is_edge = (block_number == 0) | np.roll(block_number == 0, -1)
    is_eligible = (sizes > 1) & (is_edge | (block_number < _get_max_block_count(lengths)))
    edges = np.flatnonzero(is_edge & is_eligible)
    edges = edges[np.argsort(rank[edges])]
    rank[edges[np.cumsum(sizes[edges]) <= budget / 3]] -= 1
    required_blocks = np.searchsorted(offsets, required, side="right") - 1
    rank[required_blocks] -= 2
    is_eligible[required_blocks] = True
    blocks = np.flatnonzero(is_eligible)
    if sizes[blocks].sum() > max(budget, MAX_UNSAMPLED_SIZE):
        order = blocks[np.argsort(rank[blocks])]
        blocks = np.sort(order[np.cumsum(sizes[order]) <= budget])
    return np.repeat(offsets[blocks], sizes[blocks]) + _concatenate_ranges(sizes[blocks])


def _get_max_block_count(lengths: IntArray) -> int:
    """Return the most blocks that one stream contributes, so that a bot does not dominate."""
    lengths = lengths[lengths > 1]
    return 2 * int(np.quantile(lengths, 0.95, method="lower")) // _BLOCK_SIZE if len(lengths) else 0


def _concatenate_ranges(sizes: IntArray) -> IntArray:
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
