"""Learn which columns identify the cases of a log, and how to separate cases that share them."""

from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.correlation.candidates import build_candidate_table, select_rivals
from pm4py_casenotion.cases.correlation.columns import (
    encode_columns,
    list_evidence_columns,
    mark_first_events,
)
from pm4py_casenotion.cases.correlation.completeness import (
    get_min_restart_share,
    is_key_unique,
    measure_restart_share,
    remove_key_hubs,
)
from pm4py_casenotion.cases.correlation.cutting import (
    MAX_CONFIDENCE,
    build_blocks,
    cache_result,
    correlate_events,
    encode_states,
)
from pm4py_casenotion.cases.correlation.examples import (
    count_transitions,
    describe_events,
    encode_known_cases,
    locate_examples,
)
from pm4py_casenotion.cases.correlation.fitting import fit_link_model
from pm4py_casenotion.cases.correlation.notions import EncodedLog, Notion
from pm4py_casenotion.cases.correlation.search import RatedNotion, find_notions, rate_notion
from pm4py_casenotion.cases.correlation.separation import (
    find_group_predecessors,
    merge_groups_of_known_cases,
    select_attributes,
)
from pm4py_casenotion.cases.correlation.tables import TABLE
from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.core.columns import CASE, resolve_column
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.events.grouping_evidence import sample_groups
from pm4py_casenotion.events.placeholders import find_resource_columns
from pm4py_casenotion.events.table import Events

_PARTY_WORDS = ("customer", "client", "student", "case")
_FIT_SAMPLE_SIZE = 15_000
_MAX_STATE_COUNT = 100
_MIN_CONSTANCY = 0.99
_MIN_RECALL = 0.95
_LIKELY_SCORE = 0.3
_WEAK_KEY_CONFIDENCE = 0.7


class NoKeyError(CaseNotionError):
    """No column identifies the cases of a log."""


def learn_correlation(
    events: Events, *, resource_key: str | None = None, examples: Log | None = None
) -> dict[str, Any]:
    """Find cases that overlap and pass between users, from keys and references in the columns.

    :param resource_key: the column of who performs each event, which is never a key; detected
        by name by default.
    :param examples: a log of complete, correct cases.
    """
    if len(events.streams) > 1:
        raise CaseNotionError("The variant 'correlation' needs the whole log, not a user's stream.")
    log = encode_log(events)
    resources = find_resources(events, resource_key)
    return learn_from_notions(events, log, find_notions(log, resources), resources, examples)


def encode_log(events: Events) -> EncodedLog:
    """Return the evidence columns and the states of the time-ordered ``events``."""
    columns = encode_columns(events, list_evidence_columns(events))
    return EncodedLog(columns, encode_states(events)[0], events.time)


def find_resources(events: Events, resource_key: str | None = None) -> list[str]:
    """Return the column of who performs each event, in a list that is empty if there is none."""
    if resource_key is not None:
        return [resolve_column(events.source.columns, resource_key, "resource_key")]
    names = find_resource_columns(list_evidence_columns(events))
    # A customer is a user of a shop, but in a ticket system it is part of the key.
    return [name for name in names if not any(word in name.lower() for word in _PARTY_WORDS)][:1]


def learn_from_notions(
    events: Events,
    log: EncodedLog,
    ranking: Sequence[RatedNotion],
    resources: Sequence[str],
    examples: Events | None,
) -> dict[str, Any]:
    """Select one of ``ranking``, fit its link model if it needs one, and list its rivals."""
    learned: dict[str, Any] = {}
    known_case, example_case = encode_known_cases(events).codes, np.full(len(events), -1)
    if examples is not None:
        examples = examples.regroup_streams(np.zeros(len(examples), np.int32), pd.Index(["log"]))
        names = [name for name in log.columns if name in examples.source]
        case = encode_known_cases(examples).codes
        learned["examples"] = describe_events(examples, names).assign(**{CASE: case})
        example_case = locate_examples(learned["examples"], events)
        if (example_case >= 0).sum() > len(examples) / 2:
            agreeing = _select_agreeing(log, log, example_case, ranking)
        else:
            agreeing = _select_agreeing(log, encode_log(examples), case, ranking)
        ranking = sorted(agreeing, key=lambda rated: -rated.score) or ranking
    if known_case.max() >= 0:
        # An event without a value joins no group, so it does not make a notion finer.
        agreeing = _select_agreeing(log, log, known_case, ranking)
        best = max(agreeing, key=lambda rated: mark_first_events(rated.group).sum(), default=None)
        best = best or rate_notion(log, Notion())
    elif ranking and (ranking[0].is_usable or TABLE in events.source):
        best = ranking[0]
    else:
        raise NoKeyError(f"None of the columns {format_items(log.columns)} identifies the cases.")

    settings = _fit_settings(events, log, best, known_case, example_case, examples)
    correlation = correlate_events(events, log, settings, learned)
    cache_result(events, settings, correlation)
    notion = Notion(**settings["notion"])
    rivals = [] if known_case.max() >= 0 else select_rivals(log, best, notion, ranking, resources)
    learned["notions"] = {notion.label: settings} | {
        rival.notion.label: _describe_complete_notion(rival) for rival in rivals
    }
    learned["candidates"] = build_candidate_table(
        events.time, [replace(best, notion=notion, group=correlation.case), *rivals]
    )
    return learned


def _select_agreeing(
    log: EncodedLog, labelled_log: EncodedLog, case: IntArray, ranking: Sequence[RatedNotion]
) -> list[RatedNotion]:
    """Return the notions that keep the labelled cases whole, and the key of constant columns."""
    earlier, later = find_group_predecessors(case)
    if not len(earlier):
        return list(ranking[:1])
    constant_columns = [
        column
        for name, column in labelled_log.columns.items()
        if name in log.columns
        and log.columns[name].cardinality > 1
        and (column.codes[earlier] == column.codes[later]).mean() >= _MIN_CONSTANCY
        and (column.codes[later] >= 0).any()
    ]
    constant_columns.sort(key=lambda column: (-round(column.filled_share, 1), -column.cardinality))
    constant_key = rate_notion(log, Notion())
    for column in constant_columns:
        rated = rate_notion(log, Notion((*constant_key.notion.key, column.name)))
        if mark_first_events(rated.group).sum() > mark_first_events(constant_key.group).sum():
            constant_key = rated

    def measure_recall(rated: RatedNotion) -> float:
        if not set(rated.notion.columns) <= set(labelled_log.columns):
            return 0
        group = (
            rated.group if labelled_log is log else labelled_log.group_events(rated.notion).group
        )
        return ((group[earlier] == group[later]) & (group[later] >= 0)).mean()

    agreeing = [rated for rated in ranking if measure_recall(rated) >= _MIN_RECALL]
    return [*agreeing, constant_key] if constant_key.notion.key else agreeing


def _describe_complete_notion(rated: RatedNotion) -> dict[str, Any]:
    is_likely = rated.evidence.score >= _LIKELY_SCORE
    max_confidence = MAX_CONFIDENCE if is_likely else _WEAK_KEY_CONFIDENCE
    return {"notion": asdict(rated.notion), "max_confidence": max_confidence}


def _fit_settings(
    events: Events,
    log: EncodedLog,
    rated: RatedNotion,
    known_case: IntArray,
    example_case: IntArray,
    examples: Events | None,
) -> dict[str, Any]:
    """Return the entry of ``learned["notions"]``, with a link model if its key is partial."""
    complete, notion = _describe_complete_notion(rated), replace(rated.notion, is_partial=True)
    if notion.number_ranges or known_case.min() >= 0:
        return complete
    if known_case.max() >= 0:
        group = merge_groups_of_known_cases(log.group_events(notion).group, known_case)
        if notion.key and not rated.has_measurement and is_key_unique(group, known_case):
            return complete | {"max_confidence": MAX_CONFIDENCE}
        min_restart_share = 0.0
    else:
        group = remove_key_hubs(rated.group, log.activity)
        min_restart_share = get_min_restart_share(log, rated, example_case)
        if measure_restart_share(group, log.activity) <= min_restart_share:
            return complete

    state, labels = encode_states(events)
    frequent_states = np.argsort(-np.bincount(state), kind="stable")[:_MAX_STATE_COUNT]
    states = list(labels[frequent_states].unique())
    others = [column for name, column in log.columns.items() if name not in notion.key]
    attributes = select_attributes(others, group, state)
    blocks = build_blocks(events, group, known_case, attributes, states)
    size = len(states) + 2
    prior_counts: FloatArray = np.zeros((size, size))
    if examples is not None:
        example_states = encode_states(examples, states)[0]
        prior_counts = count_transitions(encode_known_cases(examples).codes, example_states, size)
    sample = blocks.select(sample_groups(blocks.block, _FIT_SAMPLE_SIZE))
    model = fit_link_model(sample, prior_counts)
    if model.restart_share < min_restart_share:
        return complete
    return {
        "notion": asdict(notion),
        "max_confidence": MAX_CONFIDENCE,
        "states": states,
        "attributes": [column.name for column in attributes],
        "link_model": {field.name: getattr(model, field.name) for field in fields(model)},
    }
