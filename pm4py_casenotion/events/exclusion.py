"""Exclude the rows that are no steps of a user from ``Events``, and restore them in a result.

An excluded row has an *anchor*, the event whose case and results it shares: a start event has
its completion, and an asset its page. A crawler's row has none.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.formatting import format_count
from pm4py_casenotion.core.label_encoding import EncodedColumn, unwrap_column
from pm4py_casenotion.core.sorting import argsort_events, find_marked_neighbors, mark_run_starts
from pm4py_casenotion.events.intervals import pair_lifecycle_events
from pm4py_casenotion.events.table import VISIT_TIMEOUT_MICROS, Events, RecordedRows
from pm4py_casenotion.events.web import ASSET_TRAFFIC, USER_TRAFFIC
from pm4py_casenotion.timestamps.column_context import NAT_TICKS

AUTOMATED_LABEL = "automated traffic"
"""The value of a result's text columns in a row without an anchor."""
_NO_ANCHOR = -1
# A server logs a request when it completes, so an asset can precede its page.
_MAX_ASSET_LEAD_MICROS = 2_000_000


def exclude_secondary_rows(
    events: Events, traffic: IntArray | None, *, pair_lifecycle: bool
) -> Events:
    """Return ``events`` without paired start events and, given ``traffic``, assets and crawlers."""
    group = events.stream
    if events.keys.case_id not in (None, events.keys.stream):
        case_codes = events.encode_column(str(events.keys.case_id))[0] + 1
        group = pd.factorize((group.astype(np.int64) << 32) | case_codes)[0]
    no_pairs: IntArray = np.empty(0, dtype=np.int64)
    starts = completions = no_pairs
    if pair_lifecycle:
        starts, completions = pair_lifecycle_events(events, group)
    if traffic is None and not len(starts):
        return events
    anchors = np.arange(len(events)) if traffic is None else _find_pages(events, group, traffic)
    if len(starts):
        intervals = events.intervals
        intervals = (
            np.full((2, len(events.source)), NAT_TICKS) if intervals is None else intervals.copy()
        )
        intervals[:, events.order[completions]] = events.time[starts], events.time[completions]
        redirections = np.append(np.arange(len(events)), _NO_ANCHOR)
        redirections[starts] = anchors[completions]
        anchors = redirections[anchors]
        events = replace(events, intervals=intervals).add_note(
            f"{format_count(len(starts), 'pair')} of start and complete events count as one "
            "event each."
        )
    retained = events.select(anchors == np.arange(len(events))).remove_unused_labels()
    return replace(retained, recorded=RecordedRows(events, anchors))


def locate_anchors(events: Events, recorded: RecordedRows) -> IntArray:
    """Return the index in ``events`` of each recorded row's anchor, or -1 if it has none."""
    index_by_row = np.empty(len(events.source), dtype=np.int64)
    index_by_row[events.order] = np.arange(len(events))
    anchor_rows = recorded.events.order[recorded.anchors]
    return np.where(recorded.anchors == _NO_ANCHOR, _NO_ANCHOR, index_by_row[anchor_rows])


def argsort_recorded_rows(recorded: RecordedRows, case_codes: IntArray) -> IntArray:
    """Return the order by case and time. An asset follows a page with the same timestamp."""
    events, indices = recorded.events, np.arange(len(recorded.anchors))
    is_asset = (recorded.anchors > indices) & np.isnan(events.duration[recorded.anchors])
    ties = np.where(is_asset, 2 * recorded.anchors + 1, 2 * indices)
    return argsort_events(case_codes, events.timestamps.asi8, ties=ties)


def gather_columns(
    columns: Mapping[str, Any], indices: IntArray, defaults: Mapping[str, Any]
) -> dict[str, Any]:
    """Return ``columns`` at ``indices``. Index -1 gives the value in ``defaults``, or null."""

    def gather_column(name: str, values: Any) -> Any:
        if isinstance(values, EncodedColumn):
            codes = np.where(indices == _NO_ANCHOR, len(values.labels), values.codes[indices])
            return EncodedColumn([*values.labels, AUTOMATED_LABEL], codes)
        series = pd.Series(unwrap_column(values))
        if series.dtype.kind in "iub" and (indices == _NO_ANCHOR).any():
            series = series.convert_dtypes()
        return pd.Series(series.array.take(indices, allow_fill=True, fill_value=defaults.get(name)))

    return {name: gather_column(name, values) for name, values in columns.items()}


def _find_pages(events: Events, group: IntArray, traffic: IntArray) -> IntArray:
    """Return the anchor of each event: itself, the page that loaded it, or none."""
    order = argsort_events(group)
    time, traffic = events.time[order], traffic[order]
    visit_starts = mark_run_starts(group[order]) | events.unowned[order]
    visit_starts[1:] |= np.diff(time) > VISIT_TIMEOUT_MICROS
    previous, following = find_marked_neighbors(traffic == USER_TRAFFIC, visit_starts)
    lead = time[following] - time
    precedes_page = (
        (following >= 0) & (lead <= _MAX_ASSET_LEAD_MICROS) & (lead < time - time[previous])
    )
    pages = np.where((previous < 0) | precedes_page, following, previous)
    anchors = np.empty(len(order), dtype=np.int64)
    anchors[order] = np.where((pages >= 0) & (traffic <= ASSET_TRAFFIC), order[pages], _NO_ANCHOR)
    return anchors
