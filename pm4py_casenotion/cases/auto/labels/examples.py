"""Conversion of example cases to labels on steps."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from pm4py_casenotion.cases.auto.labels.event_identity import (
    describe_events,
    locate_events,
    locate_rounded_excerpt,
)
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.label_encoding import decode_labels
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.events.table import Events

EXCERPT_COLUMN = "casenotion:review"


@dataclass(frozen=True, eq=False)
class StepLabels:
    """Whether the events at ``indices`` start a case, and the examples that are not in the log."""

    indices: IntArray
    starts: BoolArray
    is_certain: BoolArray
    """False for the event after an example, because that example may have been truncated."""
    external: Events | None = None
    external_labels: FloatArray = field(default_factory=lambda: np.empty(0))
    error_rate: float = 0
    """The assumed share of mistakes among the labels."""

    def merge(self, other: Self) -> Self:
        """Return these labels and those of ``other``, which win where both label an event."""
        is_retained = ~np.isin(self.indices, other.indices)
        return replace(
            self,
            indices=np.append(self.indices[is_retained], other.indices),
            starts=np.append(self.starts[is_retained], other.starts),
            is_certain=np.append(self.is_certain[is_retained], other.is_certain),
        )


def label_examples(examples: Events, events: Events) -> StepLabels:
    """Locate ``examples`` in ``events``. A case is located if its events are consecutive there."""
    case = examples.encode_column(str(examples.keys.case_id))[0]
    are_excerpts = EXCERPT_COLUMN in examples.source
    if are_excerpts:
        _validate_excerpts(examples, case >= 0)
    examples, case = examples.select(case >= 0), case[case >= 0]
    starts = mark_run_starts(case) | examples.first
    indices = _locate_examples(examples, events, are_excerpts)

    previous = np.roll(indices, 1)
    is_consecutive = (indices == previous + 1) & (previous >= 0) & ~examples.first
    # An excerpt starts and ends in mid-case, whereas a whole case shows both its boundaries.
    run_starts = examples.first if are_excerpts else starts
    run = np.cumsum(run_starts) - 1
    is_located = np.bincount(run, (indices < 0) | (~is_consecutive & ~run_starts))[run] == 0
    if are_excerpts:
        is_labeled, successors = is_located & is_consecutive, np.empty(0, dtype=np.int64)
    else:
        is_labeled = is_located
        successors = np.setdiff1d(indices[is_located] + 1, [*indices[is_located], len(events)])
    external = examples.select(~is_located)
    return StepLabels(
        np.append(indices[is_labeled], successors),
        np.append(starts[is_labeled], np.ones(len(successors), dtype=bool)),
        np.arange(is_labeled.sum() + len(successors)) < is_labeled.sum(),
        external if len(external) else None,
        np.where(external.first & are_excerpts, np.nan, starts[~is_located]),
    )


def _locate_examples(examples: Events, events: Events, are_excerpts: bool) -> IntArray:
    descriptions = describe_events(examples, np.arange(len(examples)))
    if are_excerpts and "user" in examples.source:
        descriptions["stream"] = decode_labels(*reversed(examples.encode_column("user")))
    if not descriptions["stream"].isin(events.streams).all():
        descriptions = descriptions.drop(columns="stream")
    indices = locate_events(descriptions, events)
    if are_excerpts:
        for rows in np.split(np.arange(len(examples)), np.flatnonzero(examples.first)[1:]):
            if (indices[rows] < 0).any() or (np.diff(indices[rows]) != 1).any():
                indices[rows] = locate_rounded_excerpt(descriptions.iloc[rows], events)
    return indices


def _validate_excerpts(excerpts: Events, has_case: BoolArray) -> None:
    indices = np.flatnonzero(has_case)
    after_hole = indices[1:][
        (np.diff(indices) > 1) & ~mark_run_starts(excerpts.stream[indices])[1:]
    ]
    if len(after_hole):
        raise CaseNotionError(
            f"Excerpt {excerpts.streams[excerpts.stream[after_hole[0]]]} of the examples has rows "
            "without a case between others. Give every row its case, or remove the excerpt."
        )
