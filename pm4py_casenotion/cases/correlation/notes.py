"""The sentences of a summary that say how events were correlated."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pm4py_casenotion.cases.correlation.cutting import HUB_REASON, NO_CASE_REASON
from pm4py_casenotion.cases.correlation.notions import Notion
from pm4py_casenotion.cases.cuts import Cases
from pm4py_casenotion.core.formatting import format_count, format_items, format_percent

_SURE_CONFIDENCE = 0.9
_MIN_SURE_CASE_SHARE = 0.8


def list_used_columns(learned: Mapping[str, Any], candidate: str | None) -> list[Any]:
    """Return the columns that the notion ``candidate``, or else the most probable one, reads."""
    settings = _get_settings(learned, candidate)
    return [*Notion(**settings["notion"]).columns, *settings.get("attributes", ())]


def describe_correlation(
    cases: Cases, learned: Mapping[str, Any], candidate: str | None
) -> list[str]:
    """Return the columns that form ``cases``, and the counts of uncertain and unplaced events."""
    assert cases.links is not None
    settings, links = _get_settings(learned, candidate), cases.links
    notion, notes = Notion(**settings["notion"]), []
    if "object_type" not in settings:
        attributes = settings.get("attributes")
        support = f", with support from {format_items(attributes)}" if attributes else ""
        notes.append(f"Events are correlated by {notion.description}{support}.")
        if recorded_count := int((~links.is_estimated).sum()):
            notes.append(
                f"{format_count(recorded_count, 'event')} keep their recorded case id; it is "
                f"estimated for {int(links.is_estimated.sum()):,}."
            )
    start_indices = np.flatnonzero(cases.starts)
    counts = dict(
        zip(cases.reasons, np.bincount(cases.reason[start_indices]).tolist(), strict=False)
    )
    hub_count = counts.get(HUB_REASON, 0)
    if unplaced_count := counts.get(NO_CASE_REASON, 0) + hub_count:
        hubs = f", {hub_count:,} because too many cases share their id" if hub_count else ""
        notes.append(
            f"Events that fit no case, and are each a case of their own: {unplaced_count:,}{hubs}."
        )
    sure_share = (np.minimum.reduceat(links.confidence, start_indices) >= _SURE_CONFIDENCE).mean()
    if notion.is_partial and sure_share < _MIN_SURE_CASE_SHARE:
        notes.append(
            f"Only {format_percent(sure_share)} of the cases have no uncertain link. The process "
            "map is more reliable than the durations and variants of single cases."
        )
    if rivals := [label for label, other in learned["notions"].items() if other is not settings]:
        notes.append(f"Other candidates: {format_items(rivals)}.")
    return notes


def _get_settings(learned: Mapping[str, Any], candidate: str | None) -> Mapping[str, Any]:
    return learned["notions"][next(iter(learned["notions"])) if candidate is None else candidate]
