"""The result types of segmenters, and their validation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.sorting import argsort_events, mark_run_starts
from pm4py_casenotion.events.table import Events

FIRST_EVENT = "first event"
NO_USER_REASON = "no user"


@dataclass(frozen=True, eq=False)
class Cuts:
    """Case starts with their confidences and reasons. Each array has one entry per event.

    :param starts: true at the first event of each case. A stream always starts with a case.
    :param score: the probability that each event starts a case. With None, each cut scores 1.
    :param reason: at each start, an index into ``reasons``.
    :param reasons: the reason strings shown to users.
    """

    starts: BoolArray
    score: FloatArray | None = None
    reason: IntArray | None = None
    reasons: Sequence[str] = ()

    @classmethod
    def from_rules(cls, rules: Mapping[str, BoolArray]) -> Cuts:
        """Cut wherever a mask in ``rules`` is true. The first such key is the reason."""
        masks = np.array(list(rules.values()))
        return cls(np.logical_or.reduce(masks), None, masks.argmax(axis=0), list(rules))


@dataclass(frozen=True, eq=False)
class EventLinks:
    """How each event came to its case. Each array has one entry per event.

    :param confidence: the probability that the event follows its predecessor, or starts its case.
    :param reason: the strings shown to users.
    :param is_estimated: false where the log records the event's case id.
    """

    confidence: FloatArray
    reason: ExtensionArray
    is_estimated: BoolArray


@dataclass(frozen=True, eq=False)
class Correlation:
    """Cases that may overlap and span users.

    :param case: each event's index into ``case_ids``.
    :param start_reason: at the first event of each case, an index into ``start_reasons``.
    """

    case: IntArray
    case_ids: pd.Index
    links: EventLinks
    start_reason: IntArray
    start_reasons: Sequence[str]


@dataclass(frozen=True, eq=False)
class Cases:
    """Validated ``Cuts`` of a whole log, with ``events`` ordered so that cases are contiguous."""

    events: Events
    starts: BoolArray
    score: FloatArray
    reason: IntArray
    reasons: list[str]
    links: EventLinks | None = None
    """Set for a ``Correlation``. The streams of ``events`` are then its cases."""


def build_cases(result: Any, events: Events, variant: str) -> Cases:
    """Validate a segmenter's ``result`` and extend it to all of ``events``.

    :param result: ``Cuts``, a ``Correlation`` or case labels for ``events.select_owned()``.
    :param variant: the name of the segmenter, for messages and the default reason.
    """
    if isinstance(result, Correlation):
        return _convert_correlation(result, events)
    owned_indices = np.flatnonzero(~events.unowned)
    if isinstance(result, Cuts):
        cuts = result
    else:
        order, cuts = _convert_labels_to_cuts(result, events.stream[owned_indices], variant)
        if order is not None:
            indices = np.arange(len(events))
            indices[owned_indices] = owned_indices[order]
            events = events.select(indices)
    arrays = (cuts.starts, cuts.score, cuts.reason)
    shapes = [np.shape(array) for array in arrays if array is not None]
    if set(shapes) != {owned_indices.shape}:
        raise CaseNotionError(
            f"The segmenter {variant!r} returned arrays of shape {shapes} for "
            f"{len(owned_indices):,} events. Each array needs one entry per event."
        )

    reasons = [*(cuts.reasons or [f"cut by {variant}"]), FIRST_EVENT, NO_USER_REASON]
    first_event_code, no_user_code = len(reasons) - 2, len(reasons) - 1
    owned = owned_indices if len(owned_indices) < len(events) else slice(None)
    # Events without a user may belong to different users, so each is a separate case.
    starts, score = np.ones(len(events), dtype=bool), np.ones(len(events))
    reason = np.full(len(events), no_user_code, dtype=np.int32)
    starts[owned] = cuts.starts
    score[owned] = cuts.starts if cuts.score is None else cuts.score
    reason[owned] = 0 if cuts.reason is None else cuts.reason
    stream_starts = events.first & ~events.unowned
    starts[stream_starts], score[stream_starts], reason[stream_starts] = True, 1.0, first_event_code
    if not (score.min() >= 0 and score.max() <= 1):
        raise CaseNotionError(
            f"The segmenter {variant!r} returned a score outside 0 to 1: the scores range from "
            f"{score.min()} to {score.max()}."
        )
    reason_codes = reason[starts]
    if reason_codes.min() < 0 or reason_codes.max() >= len(reasons):
        raise CaseNotionError(
            f"The segmenter {variant!r} returned an unlisted reason: each reason must be an "
            f"index into its {len(cuts.reasons)} reasons."
        )
    return Cases(events, starts, score, reason, reasons)


def _convert_correlation(correlation: Correlation, events: Events) -> Cases:
    order = argsort_events(correlation.case)
    case, links = correlation.case[order].astype(np.int32), correlation.links
    events = replace(events.select(order), stream=case, streams=correlation.case_ids)
    links = EventLinks(links.confidence[order], links.reason.take(order), links.is_estimated[order])
    score = np.where(events.first, links.confidence, 0)
    reasons = list(correlation.start_reasons)
    return Cases(events, events.first, score, correlation.start_reason[order], reasons, links)


def _convert_labels_to_cuts(
    labels: Any, stream: IntArray, variant: str
) -> tuple[IntArray | None, Cuts]:
    """Return the order that makes the cases contiguous (None if they are), and their cuts."""
    if not pd.api.types.is_list_like(labels) or np.shape(labels) != stream.shape:
        raise CaseNotionError(
            f"The segmenter {variant!r} must return one case label for each of the "
            f"{len(stream):,} events, got {type(labels).__name__} of shape {np.shape(labels)}."
        )
    if isinstance(labels, pd.Series) and _is_permuted_range(labels.index):
        raise CaseNotionError(
            f"The segmenter {variant!r} returned a Series whose index is out of order. Return its "
            "sort_index() if the index is that of events.frame, and its to_numpy() otherwise."
        )
    label_codes = pd.factorize(pd.Series(labels))[0]
    if missing_count := int((label_codes < 0).sum()):
        raise CaseNotionError(
            f"The segmenter {variant!r} left {missing_count:,} events without a label."
        )
    case_codes = pd.factorize((stream.astype(np.int64) << 32) | label_codes)[0].astype(np.int32)
    if (np.diff(case_codes) >= 0).all():
        return None, Cuts(mark_run_starts(case_codes))
    order = argsort_events(case_codes)
    return order, Cuts(mark_run_starts(case_codes[order]))


def _is_permuted_range(index: pd.Index) -> bool:
    return (
        not index.is_monotonic_increasing
        and index.isin(pd.RangeIndex(len(index))).all()
        and index.is_unique
    )
