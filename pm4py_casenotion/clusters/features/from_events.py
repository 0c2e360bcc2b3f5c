"""Construction of the object table from an event log."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.clusters.features.aggregation import (
    VOLUME_WEIGHT,
    ObjectAggregator,
    build_calendar_columns,
    build_lead_time_column,
    build_mean_column,
    build_share_columns,
    build_time_columns,
    build_volume_columns,
    compute_calendar,
    format_distinct_name,
)
from pm4py_casenotion.clusters.features.column_types import (
    ExtraColumns,
    classify_columns,
    is_known_quantity,
)
from pm4py_casenotion.clusters.features.daily_values import build_daily_values
from pm4py_casenotion.clusters.features.event_filters import select_complete_cases, select_period
from pm4py_casenotion.clusters.features.object_table import (
    CUMULATIVE,
    OTHER_LABEL,
    Attribute,
    AttributeColumn,
    ObjectTable,
    build_attribute_frame,
)
from pm4py_casenotion.clusters.features.sources import ObjectEvents, resolve_object_column
from pm4py_casenotion.clusters.features.step_durations import (
    compute_step_durations,
)
from pm4py_casenotion.clusters.features.system_accounts import mark_scheduled_objects
from pm4py_casenotion.clusters.features.table_options import TableOptions
from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.columns import CASE, derive_column_noun
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_count, format_items
from pm4py_casenotion.core.options import to_list
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.events.activity_validation import validate_activity_overlap
from pm4py_casenotion.pseudonymization.hashing import compute_pseudonym
from pm4py_casenotion.pseudonymization.identifier_columns import (
    has_identifier_name,
    is_numeric_column,
)

_NO_ROLE = "(no role)"
_NUMERIC_WEIGHT = 0.4
"""The Euclidean norm of the weights of the numeric columns that ``attributes`` does not name."""
_MIN_VALIDATED_OBJECT_COUNT = 10
"""Fewer objects with only unknown activities are outliers, not a sign of the wrong log."""
_MAX_CASE_LIKE_EVENT_COUNT = 20
_MAX_CASE_LIKE_OBJECTS_PER_CASE = 1.5


def build_objects_from_events(
    object_events: ObjectEvents,
    options: TableOptions,
    reference: ObjectTable | None,
    related_counts: pd.DataFrame | None,
) -> ObjectTable:
    """Aggregate ``object_events`` into one row per object.

    :param reference: a fitted table whose columns the result must have.
    :param related_counts: for an OCEL, each object's count of related objects by type.
    """
    object_key = object_events.object_column if related_counts is None else str(options.object_key)
    noun = derive_column_noun(object_key)
    is_selected, notes = _select_events(object_events, options, noun)
    aggregator, names = _create_aggregator(object_events, is_selected)
    fitted_source = reference.extraction_options.get("duration_source") if reference else None
    seconds, duration_source = compute_step_durations(object_events, fitted_source)
    if not is_selected.all():
        seconds = seconds[is_selected]
    if fitted_source not in (None, duration_source):
        warn(
            f"Times are not compared: the model's are {fitted_source}, and this log's are "
            f"{duration_source}."
        )
        seconds = np.full(len(seconds), np.nan)
    events, calendar = object_events.events, compute_calendar(aggregator.events)
    role_column = None
    if options.role_key:
        role_column = resolve_object_column(events.source, options.role_key, "role_key")
    mix_encoding = (
        aggregator.events.encode_column(role_column, _NO_ROLE)
        if role_column
        else (aggregator.events.activity, events.activities)
    )
    columns = [
        *_build_event_columns(
            aggregator, object_events, options, reference, role_column, mix_encoding
        ),
        *build_calendar_columns(aggregator, calendar),
        *build_time_columns(aggregator, seconds),
    ]
    if events.keys.case_id is not None and len(events.streams) < len(events):
        columns.append(build_lead_time_column(aggregator, events))
    if related_counts is not None:
        columns += _build_related_columns(related_counts, names, options.pseudonym_key)
    columns = _deduplicate_names(columns)
    table = pd.DataFrame(
        {attribute.name: values for attribute, values in columns}, index=names.rename(object_key)
    )
    if reference is None:
        attributes = build_attribute_frame(attribute for attribute, _ in columns)
        is_sampled = not _are_objects_case_like(aggregator)
        extraction_options = _collect_extraction_options(options, object_key, duration_source)
        objects = ObjectTable(table, attributes, noun, is_sampled, extraction_options, notes)
        notes += _describe_unused_numbers(objects)
    else:
        values = table.reindex(columns=reference.values.columns)
        objects = replace(reference, values=values, notes=notes)
    is_system_account = names.isin(object_events.system_accounts)
    if options.system_accounts is None and object_events.is_user_column:
        is_system_account |= mark_scheduled_objects(aggregator, calendar)
    daily_values = None
    if objects.is_sampled:
        daily_values = build_daily_values(
            aggregator, names, objects.attributes, calendar, seconds, mix_encoding
        )
    return replace(
        objects, daily_values=daily_values, system_accounts=names[is_system_account].tolist()
    )


def _describe_unused_numbers(objects: ObjectTable) -> list[str]:
    attributes = objects.attributes[objects.is_informational]
    columns = attributes["source"][attributes["measure"] == "number"]
    if columns.empty:
        return []
    return [
        f"Not known to be quantities, and so not used: {format_items(columns, 6)}. List the "
        "quantities in attributes."
    ]


def _collect_extraction_options(
    options: TableOptions, object_key: str, duration_source: str
) -> dict[str, Any]:
    return {
        "object_key": object_key,
        "role_key": options.role_key,
        "duration_source": duration_source,
        "shares": options.shares,
        "readable_keys": options.readable_keys,
        "placeholders": None if options.placeholders is None else to_list(options.placeholders),
        # The patterns may be real names, which a pseudonymized model must not store.
        "system_accounts": None if options.pseudonym_key else options.system_accounts,
    }


def _select_events(
    object_events: ObjectEvents, options: TableOptions, noun: str
) -> tuple[BoolArray, list[str]]:
    """Return the mask of events to aggregate, and a note for each filter that was applied."""
    events, notes = object_events.events, []
    is_selected = np.ones(len(events), dtype=bool)
    if options.period is not None:
        is_selected = select_period(events, options.period)
        notes.append(f"The period holds {is_selected.sum():,} of the {len(events):,} events.")
    if options.complete_cases or options.start_activities or options.end_activities:
        is_selected, starts, ends = select_complete_cases(
            events, is_selected, options.start_activities, options.end_activities
        )
        complete_count = mark_run_starts(events.stream[is_selected]).sum()
        notes.append(
            f"{complete_count:,} of {format_count(len(events.streams), 'case')} are complete: "
            f"they hold a start ({format_items(starts, 4)}) and an end ({format_items(ends, 4)})."
        )
    has_object, placeholders = object_events.object_indices >= 0, object_events.placeholders
    if missing_count := int((is_selected & ~has_object).sum()):
        placeholder_list = f" ({format_items(placeholders, 4)})" if placeholders else ""
        notes.append(
            f"No {noun}{placeholder_list} is given for {format_count(missing_count, 'event')}, or "
            f"{missing_count / is_selected.sum():.0%}. They belong to no cluster."
        )
        if placeholders:
            warn(f"{notes[-1]} If that is a real {noun}, list the true ones in placeholders.")
    is_selected = is_selected & has_object
    if not is_selected.any():
        raise CaseNotionError(f"None of the selected events has a {noun}. Widen the selection.")
    return is_selected, notes


def _create_aggregator(
    object_events: ObjectEvents, is_selected: BoolArray
) -> tuple[ObjectAggregator, pd.Index]:
    """Return an aggregator over the selected events, and the names of their objects."""
    events, object_indices = object_events.events, object_events.object_indices
    if not is_selected.all():
        events, object_indices = events.select(is_selected), object_indices[is_selected]
    object_indices = object_indices.astype(np.int64)
    is_present = np.bincount(object_indices, minlength=len(object_events.object_names)) > 0
    if not is_present.all():
        object_indices = (np.cumsum(is_present) - 1)[object_indices]
    names = object_events.object_names[is_present]
    return ObjectAggregator(events, object_indices, len(names)), names


def _are_objects_case_like(aggregator: ObjectAggregator) -> bool:
    """Return whether objects correspond to short cases, whose events are not a random sample."""
    events = aggregator.events
    if (
        events.keys.case_id is None
        or np.median(aggregator.event_counts) >= _MAX_CASE_LIKE_EVENT_COUNT
    ):
        return False
    case_counts = aggregator.count_distinct(events.stream)
    max_total = _MAX_CASE_LIKE_OBJECTS_PER_CASE * events.first.sum()
    return bool(np.median(case_counts) <= 1 and case_counts.sum() < max_total)


def _deduplicate_names(columns: Iterable[AttributeColumn]) -> list[AttributeColumn]:
    """Append the source column to each attribute name that is already in use."""
    columns_by_name: dict[str, AttributeColumn] = {}
    for attribute, values in columns:
        while attribute.name in columns_by_name:
            attribute = attribute._replace(name=f"{attribute.name} ({attribute.source})")
        columns_by_name[attribute.name] = attribute, values
    return list(columns_by_name.values())


def _build_related_columns(
    related_counts: pd.DataFrame, names: pd.Index, pseudonym_key: str | None
) -> Iterator[AttributeColumn]:
    if pseudonym_key is not None:
        related_counts = related_counts.rename(
            index=lambda name: compute_pseudonym(name, pseudonym_key)
        )
    for object_type, counts in (
        related_counts.rename(index=str).reindex(names, fill_value=0).items()
    ):
        attribute = Attribute(format_distinct_name(object_type), CUMULATIVE, "count", VOLUME_WEIGHT)
        yield attribute, counts.to_numpy(dtype=float)


def _build_event_columns(
    aggregator: ObjectAggregator,
    object_events: ObjectEvents,
    options: TableOptions,
    reference: ObjectTable | None,
    role_column: str | None,
    mix_encoding: tuple[IntArray, pd.Index],
) -> Iterator[AttributeColumn]:
    """Yield the volume, the activity mix and the aggregates of the log's extra columns."""
    events, pseudonym_key = aggregator.events, options.pseudonym_key
    encode_column = functools.cache(events.encode_column)
    if reference is None:
        extra_columns = _select_extra_columns(
            object_events, options, role_column, lambda column: encode_column(column)[1]
        )
    else:
        extra_columns = _select_reference_columns(events.source, reference)

    related_codes = {column: encode_column(column)[0] for column in extra_columns.related}
    if events.keys.case_id not in (None, object_events.object_column):
        related_codes = {CASE: np.where(events.unowned, -1, events.stream), **related_codes}
    yield from build_volume_columns(aggregator, related_codes)

    levels = _get_reference_levels(reference, column=None)
    is_validated = len(object_events.object_names) >= _MIN_VALIDATED_OBJECT_COUNT
    yield from _build_mix_columns(
        aggregator, role_column, mix_encoding, levels, options.shares, is_validated
    )

    is_explicit = options.attributes is not None
    quantities = [name for name in extra_columns.numeric if is_known_quantity(events.source[name])]
    default_weights = {name: _NUMERIC_WEIGHT / math.sqrt(len(quantities)) for name in quantities}
    for column in extra_columns.numeric:
        weight = 1 if is_explicit else default_weights.get(column, 0)
        yield build_mean_column(aggregator, column, weight)
    for column in extra_columns.categorical:
        codes, labels = encode_column(column)
        if pseudonym_key is not None:
            labels = labels.map(lambda label: compute_pseudonym(label, pseudonym_key))
        levels = _get_reference_levels(reference, column)
        yield from build_share_columns(
            aggregator, column, (codes, labels), levels, "share", float(is_explicit)
        )


def _build_mix_columns(
    aggregator: ObjectAggregator,
    role_column: str | None,
    encoding: tuple[IntArray, pd.Index],
    levels: list[str] | None,
    use_shares: bool,
    is_validated: bool,
) -> Iterator[AttributeColumn]:
    """Yield the share or count of each activity, or of each value of ``role_column``."""
    column = role_column or aggregator.events.keys.activity
    if is_validated and levels:
        message_terms = ("roles", "role_key") if role_column else ()
        validate_activity_overlap(
            {*levels} - {OTHER_LABEL, _NO_ROLE}, encoding[1].tolist(), *message_terms
        )
    for attribute, shares in build_share_columns(aggregator, column, encoding, levels, "mix", 1):
        if use_shares:
            yield attribute, shares
        else:
            name = f"count: {attribute.label}"
            counts = np.rint(shares * aggregator.event_counts)
            yield attribute._replace(name=name, kind=CUMULATIVE, measure="count"), counts


def _get_reference_levels(reference: ObjectTable | None, column: str | None) -> list[str] | None:
    """Return the labels that ``reference`` counts for ``column``, or for the mix if it is None."""
    if reference is None:
        return None
    attributes = reference.attributes[reference.attributes["label"] != ""]
    is_mix = attributes["measure"].isin(["mix", "count"])
    is_match = is_mix if column is None else ~is_mix & (attributes["source"] == column)
    return list(attributes["label"][is_match])


def _select_extra_columns(
    object_events: ObjectEvents,
    options: TableOptions,
    role_column: str | None,
    get_labels: Callable[[str], pd.Index],
) -> ExtraColumns:
    """Classify the extra columns, then apply ``attributes`` and ``related_keys``."""
    frame, keys = object_events.events.source, object_events.events.keys
    excluded_names = [keys.activity, keys.timestamp, keys.case_id, object_events.object_column]
    excluded_names += [role_column, *keys.interval_columns]
    is_pseudonymized = options.pseudonym_key is not None
    columns = classify_columns(frame, excluded_names, get_labels, is_pseudonymized)
    if is_pseudonymized:
        columns.categorical = []  # they may contain names, and hashes are useless in descriptions
    if options.attributes is not None:
        names = [
            resolve_object_column(frame, name, "attributes") for name in to_list(options.attributes)
        ]
        columns.numeric = [
            name
            for name in names
            if is_numeric_column(frame[name]) and not has_identifier_name(frame[name])
        ]
        columns.categorical = [name for name in names if name not in columns.numeric]
    if options.related_keys is not None:
        columns.related = [
            resolve_object_column(frame, name, "related_keys")
            for name in to_list(options.related_keys)
        ]
    return columns


def _select_reference_columns(frame: pd.DataFrame, reference: ObjectTable) -> ExtraColumns:
    """Return the source columns of ``reference`` that ``frame`` also has."""
    sources = reference.attributes["source"]
    attributes = reference.attributes[sources.isin(frame.columns) & (sources != CASE)]
    sources, measures = attributes["source"], attributes["measure"]
    return ExtraColumns(
        numeric=list(sources[measures == "number"]),
        categorical=list(sources[measures == "share"].unique()),
        related=list(sources[(measures == "count") & (attributes["label"] == "")]),
    )
