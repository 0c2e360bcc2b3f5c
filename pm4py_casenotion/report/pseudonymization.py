"""Apply `Pseudonymizer` to the log, options and finished page of a report.

The segmenter links cases by ids, and audit rules may name users, so both run on the original log
and their results are pseudonymized afterwards. All other analyses receive a pseudonymized log.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import lxml.html
import numpy as np
import pandas as pd

from pm4py_casenotion.cases.cuts import Cases
from pm4py_casenotion.clusters.features.sources import resolve_object_column
from pm4py_casenotion.core.columns import CASE
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.label_encoding import decode_labels, encode_labels, to_label
from pm4py_casenotion.core.log_types import Log, is_file_input
from pm4py_casenotion.core.options import to_list
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.pseudonymization.identifier_columns import (
    has_identifier_name,
    is_numeric_column,
)
from pm4py_casenotion.pseudonymization.pseudonymizer import Pseudonymizer
from pm4py_casenotion.report.plan import COLUMN_OPTIONS, Plan

PERSON_OPTION_PATTERN = re.compile(
    r"(user|resource|people|person|vendor|owner|case|name|account)s$|^users?$"
)
"""Matches the names of options whose values may identify people."""

_LABEL_OPTIONS = ("activity_key", "outcome_key", "actors", "role_key", "by", "currency_key")
_VISIBLE_TEXT = "//text()[not(parent::style or parent::script)] | //@aria-label | //section/@id"


def build_pseudonymizer(log: Log, events: Events, plan: Plan) -> Pseudonymizer:
    """Return the pseudonymizer for `events`, which were read from `log`."""
    frame, keys = events.source, events.keys
    user_columns = {keys.stream, *keys.identity_columns} - {None, keys.case_id}
    paths = [Path(path) for path in to_list(log)] if is_file_input(log) else []

    def resolve_options(*option_names: str) -> list[str]:
        columns = []
        for value in plan.get_option_values(*option_names):
            # The value may be a path; if it is a misspelled column, its analysis reports that.
            with suppress(CaseNotionError):
                columns.append(resolve_object_column(frame, value, ""))
        return columns

    quantities = [
        name
        for name in resolve_options("attributes", "amount_key")
        if is_numeric_column(frame[name]) and not has_identifier_name(frame[name])
    ]
    return Pseudonymizer(
        frame,
        plan.pseudonym_key or "",
        people=[
            *resolve_options("user_key", "object_key", "vendor_key"),
            *user_columns,
        ],
        identifiers=[*resolve_options("case_id_key"), keys.case_id],
        labels=[keys.activity, *resolve_options(*_LABEL_OPTIONS, "amount_key")],
        unchanged=[
            *resolve_options("order_key"),
            *keys.interval_columns,
            keys.timestamp,
            *quantities,
        ],
        readable_keys=[
            resolve_object_column(frame, name, "readable_keys") for name in plan.readable_keys
        ],
        readable_labels=plan.readable_labels,
        names=list(_find_names_in_rules(plan.analysis_options.get("check"))),
        secrets=[text for path in paths for text in (str(path), path.name)],
        placeholders=plan.get_option_values("placeholders") or None,
    )


def pseudonymize_log(
    frame: pd.DataFrame, cases: Cases, pseudonymizer: Pseudonymizer, plan: Plan
) -> tuple[pd.DataFrame, Cases]:
    """Return `frame`, which has the rows of the source of `cases`, and `cases` with pseudonyms.

    Loading derives three things from values that are hashed here, so they are applied first: URLs
    are normalized, crawlers dropped, and rows with tied times put in order.
    """
    events, column = cases.events, cases.events.keys.activity
    frame = frame.copy(deep=False)
    if events.keys.is_activity_derived:
        codes, labels = encode_labels(frame[column])
        codes = codes.copy()
        codes[events.order] = len(labels) + events.activity
        frame[column] = decode_labels(labels.append(events.activities), codes)
    frame = pseudonymizer.pseudonymize_frame(frame, pseudonymizer.label_columns)
    for name in frame.columns.intersection([CASE, *pseudonymizer.hidden_columns]):
        # As text, each column of pseudonyms would take 27 bytes per event.
        frame[name] = pseudonymizer.pseudonymize_column(frame[name]).astype("category")
    used_names = {column, events.keys.stream, *plan.get_option_values(*COLUMN_OPTIONS)}
    frame = frame.rename(
        columns={
            name: pseudonymizer.pseudonymize_column_name(name)
            for name in frame
            if isinstance(name, str) and name not in used_names
        }
    )
    activities = [pseudonymizer.pseudonymize_label(label, column) for label in events.activities]
    activity_codes, unique_activities = encode_labels(pd.Series(activities))
    pseudonymized_events = replace(
        events,
        source=frame,
        streams=pd.Index(pseudonymizer.pseudonymize_column(pd.Series(events.streams))),
        activity=activity_codes[events.activity],
        activities=unique_activities,
        notes=tuple(map(pseudonymizer.pseudonymize_message, events.notes)),
        recorded=None,
    )
    reasons = list(map(pseudonymizer.pseudonymize_message, cases.reasons))
    if events.recorded is not None or events.row_ranks is not None:
        rows = events.order
        if events.recorded is not None:
            rows = events.recorded.events.order[events.recorded.anchors >= 0]
        ranks = rows if events.row_ranks is None else events.row_ranks[rows]
        frame = frame.take(rows[np.argsort(ranks)])
    return frame, replace(cases, events=pseudonymized_events, reasons=reasons)


def pseudonymize_option(value: Any, pseudonymizer: Pseudonymizer, activity_column: str) -> Any:
    """Return `value` with its activity names as they are in the pseudonymized log."""

    def convert(item: Any) -> Any:
        if isinstance(item, pd.DataFrame):
            return item.map(convert).rename(index=convert)
        if isinstance(item, Mapping | pd.Series):
            return {convert(key): convert(element) for key, element in item.items()}
        if isinstance(item, list | tuple):
            return [convert(element) for element in item]
        if isinstance(item, str):
            return pseudonymizer.pseudonymize_label(item, activity_column)
        return item

    return convert(value)


def validate_page(page: str, pseudonymizer: Pseudonymizer, own_text: str) -> None:
    """Raise an error if the HTML `page` contains a known identifier."""
    texts = dict.fromkeys(map(str, lxml.html.fromstring(page).xpath(_VISIBLE_TEXT)))
    leaks = {leak: text for text in texts for leak in pseudonymizer.find_leaks(text, own_text)}
    if leaks:
        raise CaseNotionError(
            f"The report was not written, because it still contains {format_items(leaks, 5)}, as "
            f"in {next(iter(leaks.values())).strip()[:200]!r}. Omit that section with skip or, if "
            "the text identifies nobody, add it to readable_labels."
        )


def _find_names_in_rules(options: Any) -> Iterator[str]:
    """Yield the names in the audit `options`, which need not occur in the log."""
    for name, value in options.items() if isinstance(options, Mapping) else ():
        for item in [value] if isinstance(value, Mapping) else to_list(value):
            if isinstance(item, Mapping):
                yield from _find_names_in_rules(item)
            elif PERSON_OPTION_PATTERN.search(str(name)) and not isinstance(item, bool):
                yield to_label(item)
