"""Apply a learned notion: give each event its case, a confidence and a reason."""

import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.correlation.blocks import Blocks, Timeline
from pm4py_casenotion.cases.correlation.columns import (
    LIFECYCLE,
    Column,
    combine_codes,
    encode_columns,
    find_first_indices,
)
from pm4py_casenotion.cases.correlation.examples import encode_known_cases, locate_examples
from pm4py_casenotion.cases.correlation.link_model import LinkModel
from pm4py_casenotion.cases.correlation.notions import EncodedLog, Grouping, Notion
from pm4py_casenotion.cases.correlation.separation import (
    merge_groups_of_known_cases,
    separate_cases,
)
from pm4py_casenotion.cases.cuts import FIRST_EVENT, Correlation, EventLinks
from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.columns import CASE_PREFIX, format_available_columns
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items, format_suggestion
from pm4py_casenotion.core.label_encoding import TEXT_DTYPE
from pm4py_casenotion.events.output import build_case_ids
from pm4py_casenotion.events.table import Events

NO_CASE_REASON = "fits no case"
HUB_REASON = "fits no case: its id is shared by too many cases"
RECORDED_REASON = "recorded case id"
EXAMPLE_REASON = "shown by the examples"
# Even an exact key is only inferred to be the case id.
MAX_CONFIDENCE = 0.99
_HUB_CONFIDENCE = 0.5

# Learning needs the cases for its table of candidates, so the cut that follows reuses them.
_last_results: weakref.WeakKeyDictionary[Events, tuple[Any, Correlation]] = (
    weakref.WeakKeyDictionary()
)


def cut_by_correlation(
    events: Events, learned: dict[str, Any], *, candidate: str | None = None
) -> Correlation:
    """Assign each event to a case.

    :param candidate: a label of ``model.candidates``; the most probable by default.
    """
    labels = list(learned["notions"])
    if candidate is not None and candidate not in labels:
        raise CaseNotionError(
            f"candidate={candidate!r} is not in model.candidates."
            f"{format_suggestion(candidate, labels)} Choose from {format_items(labels)}."
        )
    settings = learned["notions"][labels[0] if candidate is None else candidate]
    cached_settings, correlation = _last_results.pop(events, (None, None))
    if correlation is not None and cached_settings is settings:
        return correlation
    notion = Notion(**settings["notion"])
    names = [*notion.columns, *settings.get("attributes", ())]
    columns = {name: _encode_stored_column(events, name) for name in names}
    return correlate_events(
        events, EncodedLog(columns, encode_states(events)[0], events.time), settings, learned
    )


def cache_result(events: Events, settings: Mapping[str, Any], correlation: Correlation) -> None:
    """Keep ``correlation`` for the next ``cut_by_correlation`` of ``events`` with ``settings``."""
    _last_results[events] = settings, correlation


def encode_states(events: Events, states: Sequence[str] | None = None) -> tuple[IntArray, pd.Index]:
    """Return the activities, with their lifecycle transition, as indices into ``states``.

    Any other activity gets the code ``len(states)``. By default all activities are states.
    """
    codes: IntArray = events.activity
    labels = events.activities
    if LIFECYCLE in events.source:
        transitions, names = events.encode_column(LIFECYCLE, missing="")
        if len(names) > 1:
            codes = combine_codes(codes, transitions)
            first = find_first_indices(codes)
            labels = labels[events.activity[first]] + "+" + names[transitions[first]].str.lower()
    if states is None:
        return codes, labels
    indices = pd.Index(states).get_indexer(labels)
    return np.where(indices < 0, len(states), indices)[codes], pd.Index(states)


def build_blocks(
    events: Events,
    group: IntArray,
    known_case: IntArray,
    attributes: Sequence[Column],
    states: Sequence[str],
) -> Blocks:
    """Return the groups of the time-ordered ``events`` as blocks."""
    codes = np.array([column.codes + 1 for column in attributes], dtype=np.int32)
    timeline = Timeline(
        events.time, encode_states(events, states)[0], codes.reshape(-1, len(events))
    )
    return Blocks.from_groups(timeline, group, known_case)


def correlate_events(
    events: Events, log: EncodedLog, settings: Mapping[str, Any], learned: Mapping[str, Any]
) -> Correlation:
    """Return the cases of the time-ordered ``events`` under one entry of ``learned["notions"]``."""
    notion, known = Notion(**settings["notion"]), encode_known_cases(events)
    grouping, indices = log.group_events(notion), np.arange(len(events))
    is_known, example_case = known.codes >= 0, np.full(len(events), -1)
    group = np.full(len(events), -1) if "object_type" in settings else grouping.group
    if "examples" in learned:
        example_case = np.where(is_known, -1, locate_examples(learned["examples"], events))
    is_example = example_case >= 0
    group = merge_groups_of_known_cases(np.where(is_example, -1, group), known.codes)

    representative, confidence = indices.copy(), np.zeros(len(events))
    if (group >= 0).any():
        attributes = [log.columns[name] for name in settings.get("attributes", ())]
        blocks = build_blocks(events, group, known.codes, attributes, settings.get("states", ()))
        model = LinkModel(**settings["link_model"]) if notion.is_partial else None
        separation = separate_cases(blocks, model)
        representative[blocks.index] = blocks.index[separation.representative]
        confidence[blocks.index] = np.minimum(separation.probability, settings["max_confidence"])
    confidence[grouping.is_hub_event] = confidence[grouping.is_hub_event].clip(max=_HUB_CONFIDENCE)
    if is_example.any():
        representative[is_example] = find_first_indices(example_case)[example_case[is_example]]
        confidence[is_example] = 1
    known_case = known.codes[representative]
    case = pd.factorize(np.where(known_case < 0, representative, known_case + len(events)))[0]
    first_indices = find_first_indices(case)
    is_first = first_indices[case] == indices
    is_recorded_case = (np.bincount(case, ~is_known) == 0)[case]
    if not notion.is_partial or is_known.all():
        confidence[is_recorded_case] = 1

    is_ungrouped = (group < 0) & ~is_example
    # A document that nothing refers to, and that refers to nothing, is likewise unplaced.
    is_ungrouped |= _mark_isolated_events(events, case, is_first) & ~is_known & ~is_example
    confidence[is_ungrouped] = 0
    reason = grouping.explain_links()
    if notion.is_partial:
        reason += "; linked by order and time"
    start_reasons = [FIRST_EVENT, RECORDED_REASON, EXAMPLE_REASON, NO_CASE_REASON, HUB_REASON]
    masks = [is_first, is_known, is_example, is_ungrouped, is_ungrouped & grouping.is_hub_event]
    start_reason = np.zeros(len(events), dtype=np.int32)
    for code, (text, mask) in enumerate(zip(start_reasons, masks, strict=True)):
        reason, start_reason[mask] = reason.mask(mask, text), code

    case_ids = label_cases(
        events, grouping, first_indices, notion.is_partial or bool(is_known.any())
    )
    if is_known.any():
        known_ids = known.labels[known_case[first_indices]]
        case_ids = known_ids.where(known_case[first_indices] >= 0, case_ids)
    links = EventLinks(confidence, reason.astype(TEXT_DTYPE).array, ~is_known)
    return Correlation(case, case_ids, links, start_reason, start_reasons)


def _mark_isolated_events(events: Events, case: IntArray, is_first: BoolArray) -> BoolArray:
    """Return true for an event that is alone in its case, although its activity starts none."""
    is_alone = np.bincount(case)[case] == 1
    start_counts = np.bincount(events.activity, is_first & ~is_alone)
    return is_alone & (start_counts <= 0.01 * start_counts.sum())[events.activity]


def label_cases(
    events: Events, grouping: Grouping, first_indices: IntArray, needs_time: bool
) -> pd.Index:
    """Return each case's key value, followed by its start time unless the value is unique."""
    labels = grouping.get_labels(first_indices).where(grouping.group[first_indices] >= 0, "event")
    codes, distinct_labels = pd.factorize(labels)
    keys = replace(events.keys, stream=None, case_id=None)
    first_events = replace(events, keys=keys, intervals=None).select(first_indices)
    first_events = first_events.regroup_streams(codes.astype(np.int32), pd.Index(distinct_labels))
    timed_ids = build_case_ids(first_events, np.ones(len(codes), dtype=bool))
    timed_ids = timed_ids.take(np.argsort(np.argsort(codes, kind="stable")))
    is_unique = (np.bincount(codes)[codes] == 1) & (grouping.group[first_indices] >= 0)
    return pd.Index(labels.where(is_unique & (not needs_time), timed_ids.array), dtype=TEXT_DTYPE)


def _encode_stored_column(events: Events, name: Any) -> Column:
    """Return the column ``name``, which an XES round trip may have renamed."""
    for source_name in (name, f"{CASE_PREFIX}{name}", str(name).removeprefix(CASE_PREFIX)):
        if source_name in events.source:
            return replace(encode_columns(events, [source_name])[source_name], name=name)
    raise CaseNotionError(
        f"The model correlates events by the column {name!r}, and this log has no such column. "
        + format_available_columns(events.source.columns)
    )
