"""Summary statistics of cases, overall and grouped by attribute."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.cuts import Cases
from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.columns import ACTIVITY, CASE
from pm4py_casenotion.core.label_encoding import encode_labels
from pm4py_casenotion.events.table import Events

WHOLE_LOG = ""
"""The value of ``attribute`` in the rows that describe all cases."""
MAX_GROUP_COUNT = 30
_TOP_LABEL_COUNT = 10
_MAX_FORMATTED_STEPS = 40
_CARDINALITY_SAMPLE_SIZE = 500
_SIZE_COLUMNS = ["cases", "events", "variants", "mean_length", "median_length", "median_duration"]
_FREQUENCY_COLUMNS = ["kind", "label", "cases", "share"]


def summarize_cases(
    cases: Cases, attributes: Sequence[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a size table and a frequency table for the whole log and for each group.

    The frequency table lists the top first activities, last activities, variants and reasons.
    Cases are grouped by the value at their first event, for each of ``attributes`` and each
    column with at most ``MAX_GROUP_COUNT`` values.
    """
    events = cases.events
    first_indices = np.flatnonzero(cases.starts)
    last_indices = np.append(first_indices[1:], len(events)) - 1
    start_times = np.minimum.reduceat(events.start_time, first_indices)
    end_times = np.maximum.reduceat(events.end_time, first_indices)
    case_table = pd.DataFrame(
        {
            "length": last_indices - first_indices + 1,
            "seconds": (end_times - start_times) / 1e6,
            "first": events.activity[first_indices],
            "last": events.activity[last_indices],
            "variant": _encode_variants(events.activity, first_indices, last_indices),
            "reason": cases.reason[first_indices],
        }
    )
    activities = events.activities.tolist()

    def format_variant(case_index: int) -> str:
        steps = events.activity[first_indices[case_index] : last_indices[case_index] + 1]
        labels = [activities[step] for step in steps[:_MAX_FORMATTED_STEPS]]
        if len(steps) > _MAX_FORMATTED_STEPS:
            labels.append(f"({len(steps) - _MAX_FORMATTED_STEPS:,} more)")
        return " → ".join(labels)

    decoders: dict[str, Callable[[int], str]] = {
        "first": activities.__getitem__,
        "last": activities.__getitem__,
        "variant": format_variant,
        "reason": cases.reasons.__getitem__,
    }
    size_rows, frequency_rows = [], []
    for attribute, value, group in _group_cases(events, first_indices, case_table, attributes):
        lengths, variant_count = group["length"], group["variant"].nunique()
        median_duration = np.timedelta64(round(group["seconds"].median() * 1e6), "us")
        sizes = len(group), lengths.sum(), variant_count, lengths.mean(), lengths.median()
        size_rows.append((attribute, value, *sizes, median_duration))
        for kind, decode in decoders.items():
            codes, counts = np.unique(group[kind], return_counts=True)
            top_indices = np.argsort(-counts, kind="stable")[:_TOP_LABEL_COUNT]
            frequency_rows += [
                (attribute, value, kind, decode(code), count, count / len(group))
                for code, count in zip(codes[top_indices], counts[top_indices], strict=True)
            ]
    return (
        pd.DataFrame(size_rows, columns=["attribute", "value", *_SIZE_COLUMNS]),
        pd.DataFrame(frequency_rows, columns=["attribute", "value", *_FREQUENCY_COLUMNS]),
    )


def _group_cases(
    events: Events, first_indices: IntArray, case_table: pd.DataFrame, attributes: Sequence[str]
) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Yield the attribute, the value and the rows of ``case_table`` for each group."""
    yield WHOLE_LOG, "all", case_table
    source, keys = events.source, events.keys
    rows = events.order[first_indices]
    sample_rows = rows[:: max(1, len(rows) // _CARDINALITY_SAMPLE_SIZE)]
    key_columns = (keys.activity, keys.timestamp, keys.stream, keys.case_id, ACTIVITY, CASE)
    for name in source.columns:
        if name not in attributes and (
            name in key_columns
            or not isinstance(name, str)
            or len(encode_labels(source[name].take(sample_rows))[1]) > MAX_GROUP_COUNT
        ):
            continue
        codes, values = encode_labels(source[name].take(rows), missing="(empty)")
        if name in attributes or len(values) <= MAX_GROUP_COUNT:
            for code, group in case_table.groupby(codes):
                yield name, values[code], group


def _encode_variants(
    activity: IntArray, first_indices: IntArray, last_indices: IntArray
) -> IntArray:
    """Return for each case the index of the first case with the same 64-bit sequence hash."""
    lengths = last_indices - first_indices + 1
    positions = np.arange(len(activity)) - np.repeat(first_indices, lengths)
    hashes = np.add.reduceat(pd.util.hash_array(((positions + 1) << 32) | activity), first_indices)
    _, first_cases, inverse_indices = np.unique(hashes, return_index=True, return_inverse=True)
    return first_cases[inverse_indices]
