"""Decide whether the cases of a log pass between its users."""

from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.correlation.boundaries import measure_false_starts
from pm4py_casenotion.cases.correlation.columns import (
    Column,
    combine_codes,
    list_evidence_columns,
    mark_first_events,
)
from pm4py_casenotion.cases.correlation.notions import EncodedLog
from pm4py_casenotion.cases.correlation.references import LIST_PATTERN
from pm4py_casenotion.cases.correlation.search import RatedNotion
from pm4py_casenotion.cases.correlation.separation import find_group_predecessors
from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.columns import normalize_column_name
from pm4py_casenotion.core.label_encoding import factorize_values
from pm4py_casenotion.events.grouping_evidence import (
    compute_evidence,
    estimate_evidence,
    sample_groups,
)
from pm4py_casenotion.events.table import Events

_PERFORMER_NAMES = ("resource", "orggroup", "orgrole", "department", "clerk", "assignee")
_PROBE_SIZE = 2_000
_MAX_UNSCREENED_SIZE = 20_000
_SCREEN_SAMPLE_SIZE = 10_000
_MAX_STREAM_CONSTANCY = 0.98
_MIN_KEY_CARDINALITY = 10
_MIN_UNIQUE_SHARE = 0.7
_MAX_UNIQUE_COLUMNS = 5
_MIN_SHARED_SHARE = 0.05
_MIN_SCREEN_ORDER, _MIN_SCREEN_STARTS = 0.05, 0.15
_MIN_HANDOVER_STARTS = 0.08
_MIN_HANDOVER_SHARE = 0.1
_MIN_ORDER_RATIO = 1.05
_CLEAR_SCORE = 0.45
_MIN_INTERLEAVING = 0.1
_MIN_KNOWN_CASE_SCORE = 0.15
_MIN_ROLE_EVENTS, _MIN_EVENTS_PER_RESOURCE = 200, 20
_MIN_ROLE_INFORMATION = 0.1


def has_key_candidates(events: Events, resource: str | None) -> bool:
    """Screen ``events``, sorted by stream, for a column that could tie the events of two users.

    It reads a few thousand rows, and whole columns only if they vary within streams, so that a
    large click log pays next to nothing.
    """
    names = [name for name in list_evidence_columns(events) if name != resource]
    if not names or len(events) < 2:
        return False
    indices = np.unique(np.linspace(1, len(events) - 1, _PROBE_SIZE, dtype=np.int64))
    indices = indices[events.stream[indices] == events.stream[indices - 1]]
    rows = events.order[np.append(indices, indices - 1)]
    probes = {}
    for name in names:
        column = Column.from_series(name, events.source[name].take(rows), np.arange(len(rows)))
        later, earlier = np.split(column.codes, 2)
        is_constant = (later == earlier).sum() > _MAX_STREAM_CONSTANCY * len(later)
        if not (is_constant and resource == events.keys.stream):
            probes[name] = column
    if len(events) <= _MAX_UNSCREENED_SIZE:
        return bool(probes)
    probes = {name: c for name, c in probes.items() if c.cardinality >= _MIN_KEY_CARDINALITY}
    return any(_screen_column(events, column, resource) for column in probes.values()) or (
        _have_shared_ids(events, list(probes.values()))
    )


def are_cases_handed_over(log: EncodedLog, rated: RatedNotion, resource: Any) -> bool:
    """Return whether the cases of ``rated`` pass between the values of ``resource``.

    Visitors share a product too, but each starts anew, and their own streams explain more order.
    """
    users, rows = log.columns[resource].codes, sample_groups(rated.group)
    # An event without a user is no handover.
    rows = rows[users[rows] >= 0] if rated.notion.key and (users[rows] >= 0).any() else rows
    if measure_false_starts(rated.group[rows], users[rows], log.activity[rows]) < (
        _MIN_HANDOVER_STARTS
    ):
        return False
    user_order = estimate_evidence(users, log.activity).order
    return rated.evidence.order > _MIN_ORDER_RATIO * user_order or rated.score >= _CLEAR_SCORE


def are_groups_interleaved(group: IntArray) -> bool:
    """Return whether events of other groups often lie between those of a group."""
    earlier, later = find_group_predecessors(group[group >= 0])
    return bool((later - earlier > 1).sum() > _MIN_INTERLEAVING * mark_first_events(group).sum())


def are_known_cases_shared(log: EncodedLog, known_case: IntArray, resource: Any | None) -> bool:
    """Return whether recorded ids denote business cases, and not users or their sessions."""
    if resource is None:
        return estimate_evidence(known_case, log.activity).score >= (
            _MIN_KNOWN_CASE_SCORE * float((known_case >= 0).mean())
        )
    users = log.columns[resource].codes
    case = np.where(users < 0, -1, known_case)
    case_count = mark_first_events(case).sum()
    handover_count = mark_first_events(combine_codes(case, users)).sum() - case_count
    return bool(handover_count > _MIN_HANDOVER_SHARE * case_count)


def is_performer_name(name: object) -> bool:
    """Return whether the column ``name`` denotes staff or a unit of an organization."""
    return normalize_column_name(name).endswith(_PERFORMER_NAMES)


def has_roles(events: Events) -> bool:
    """Return whether staff or units specialize in activities, so that work passes between them."""
    stream_key = events.keys.stream
    has_user = stream_key is not None and not events.keys.is_stream_inferred
    names = [stream_key] if has_user else list_evidence_columns(events)
    name = next(filter(is_performer_name, names), None)
    if name is None:
        return False
    step = len(events) // _MAX_UNSCREENED_SIZE + 1
    stream, performers = factorize_values(events.source[name].take(events.order[::step]))
    stream, activity = stream + 1, events.activity[::step]
    if len(stream) < max(_MIN_ROLE_EVENTS, _MIN_EVENTS_PER_RESOURCE * len(performers)):
        return False

    def compute_entropy(codes: IntArray) -> float:
        return float(-np.log(np.bincount(codes)[codes] / len(codes)).mean())

    shuffled = np.random.default_rng(0).permutation(activity)
    information = compute_entropy(combine_codes(stream, shuffled))
    information -= compute_entropy(combine_codes(stream, activity))
    return information > _MIN_ROLE_INFORMATION * compute_entropy(activity)


def _screen_column(events: Events, probe: Column, resource: str | None) -> bool:
    """Return whether the events of a few values of a column look like cases with handovers."""
    if any(LIST_PATTERN.fullmatch(text) for text in probe.sample_texts):
        return not probe.is_measurement
    codes, values = factorize_values(events.source[probe.name])
    # A stride over the codes selects whole groups without a second pass over the values.
    stride = min(len(codes) // _SCREEN_SAMPLE_SIZE, len(values) // _MIN_KEY_CARDINALITY) + 1
    is_sampled = np.append(np.arange(len(values)) % stride == 0, False)[codes]
    indices = np.flatnonzero(is_sampled[events.order])
    if not len(indices):
        return False
    indices = indices[np.lexsort((events.tie_rank[indices], events.time[indices]))]
    indices = indices[sample_groups(codes[events.order[indices]], _SCREEN_SAMPLE_SIZE)]
    group, activity = codes[events.order[indices]], events.activity[indices]
    evidence = compute_evidence(group, activity)
    if evidence.order < _MIN_SCREEN_ORDER or (
        max(evidence.start_agreement, evidence.starts) < _MIN_SCREEN_STARTS
    ):
        return False
    if resource is None:
        return True
    users = factorize_values(events.source[resource].take(events.order[indices]))[0]
    return measure_false_starts(group, users, activity) >= _MIN_HANDOVER_STARTS


def _have_shared_ids(events: Events, probes: list[Column]) -> bool:
    """Return whether one column of mostly unique values refers to another."""
    unique = [
        probe
        for probe in probes
        if probe.cardinality > _MIN_UNIQUE_SHARE * (probe.codes >= 0).sum()
        and not probe.is_measurement
    ]

    def count_shared(probe: Column, other: Column) -> int:
        values, cells = pd.Series(probe.values), events.source[other.name]
        if cells.dtype.kind in "iuf" or values.dtype.kind in "iuf":
            values, cells = (pd.to_numeric(x, errors="coerce").dropna() for x in (values, cells))
        return int(cells.isin(values).sum())

    return any(
        count_shared(probe, other) > _MIN_SHARED_SHARE * probe.cardinality
        for probe, other in permutations(unique[:_MAX_UNIQUE_COLUMNS], 2)
    )
