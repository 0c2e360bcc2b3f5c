"""Use example cases as evidence, and select uncertain cases for an analyst to correct."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.correlation.columns import Column
from pm4py_casenotion.cases.correlation.separation import find_group_predecessors
from pm4py_casenotion.cases.cuts import Cases
from pm4py_casenotion.cases.uncertain_cuts import EXCERPT_COLUMN
from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.core.columns import ACTIVITY, CASE, TIMESTAMP
from pm4py_casenotion.core.label_encoding import decode_labels
from pm4py_casenotion.events.table import Events

_MAX_EXCERPT_COUNT = 50
_MAX_EXCERPT_LENGTH = 100


def encode_known_cases(events: Events) -> Column:
    """Return the recorded case ids of ``events``, which are all empty without a case column."""
    name = events.keys.case_id
    if name is None:
        return Column(CASE, np.full(len(events), -1, dtype=np.int32), pd.Index([], dtype=str))
    return Column.from_series(name, events.source[name], events.order)


def describe_events(events: Events, names: Sequence[Any]) -> pd.DataFrame:
    """Return what identifies each event in another export: its time, activity and ``names``."""
    columns = {TIMESTAMP: events.time, ACTIVITY: decode_labels(events.activities, events.activity)}
    for name in names:
        codes, labels = events.encode_column(name, missing="")
        columns[name] = decode_labels(labels, codes)
    return pd.DataFrame(columns)


def locate_examples(examples: pd.DataFrame, events: Events) -> IntArray:
    """Return the example case of each event, or -1.

    :param examples: the result of ``describe_events``, with a case code in ``case:concept:name``.
    """
    rows = np.flatnonzero(np.isin(events.time, examples[TIMESTAMP]))
    names = [name for name in examples.columns[2:] if name != CASE and name in events.source]
    keys = [TIMESTAMP, ACTIVITY, *names]
    # Identical events are paired in their order.
    candidates, examples = (
        table.assign(**{EXCERPT_COLUMN: table.groupby(keys).cumcount()})
        for table in (describe_events(events.select(rows), names), examples)
    )
    matches = candidates.merge(examples, how="left", on=[*keys, EXCERPT_COLUMN])
    example_case = np.full(len(events), -1)
    example_case[rows] = matches[CASE].fillna(-1)
    return example_case


def count_transitions(case: IntArray, state: IntArray, size: int) -> FloatArray:
    """Return the transition counts of complete cases, in the layout of ``LinkModel.counts``."""
    earlier, later = find_group_predecessors(case)
    previous, is_last = np.full(len(case), size - 1), case >= 0
    previous[later], is_last[earlier] = state[earlier], False
    counts = np.zeros((size, size))
    np.add.at(counts, (previous[case >= 0], state[case >= 0]), 1)
    np.add.at(counts[:, -1], state[is_last], 1)
    return counts


def select_uncertain_cases(cases: Cases, names: Sequence[Any]) -> pd.DataFrame:
    """Return the least certain cases with the columns ``names``, in the format of ``examples``."""
    assert cases.links is not None
    events, confidence = cases.events, cases.links.confidence
    start_indices = np.flatnonzero(cases.starts)
    lengths = np.diff(start_indices, append=len(events))
    lowest = np.minimum.reduceat(np.where(cases.links.is_estimated, confidence, 1), start_indices)
    eligible = np.flatnonzero((lowest < 0.9) & (lengths <= _MAX_EXCERPT_LENGTH))
    selected = eligible[np.argsort(lowest[eligible], kind="stable")[:_MAX_EXCERPT_COUNT]]
    ranks = np.zeros(len(start_indices), dtype=np.int64)
    ranks[selected] = np.arange(len(selected)) + 1
    rank = np.repeat(ranks, lengths)
    rows = np.flatnonzero(rank)
    rows = rows[np.argsort(rank[rows], kind="stable")]
    excerpts = events.select(rows)
    return pd.DataFrame(
        {
            EXCERPT_COLUMN: rank[rows],
            ACTIVITY: decode_labels(excerpts.activities, excerpts.activity),
            TIMESTAMP: excerpts.timestamps.array,
            **{name: excerpts.column(name) for name in names},
            CASE: decode_labels(excerpts.streams, excerpts.stream),
            "confidence": confidence[rows].round(3),
            "reason": cases.links.reason.take(rows),
        }
    )
