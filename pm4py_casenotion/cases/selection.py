"""Load a log for a segmenter, and select between cutting streams and correlating events."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from pm4py_casenotion.cases.correlation import detection
from pm4py_casenotion.cases.correlation.columns import list_evidence_columns
from pm4py_casenotion.cases.correlation.examples import encode_known_cases
from pm4py_casenotion.cases.correlation.learning import (
    NoKeyError,
    encode_log,
    find_resources,
    learn_from_notions,
)
from pm4py_casenotion.cases.correlation.notions import Notion
from pm4py_casenotion.cases.correlation.search import find_notions
from pm4py_casenotion.cases.correlation.tables import TABLE, combine_tables
from pm4py_casenotion.cases.model import CONFIDENCE_SCALE, WORK_SESSIONS
from pm4py_casenotion.cases.segmenter import DEFAULT_VARIANT, Segmenter
from pm4py_casenotion.core.columns import CASE, PreferredColumn
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.events.column_resolution import FrameProfile, resolve_case_column
from pm4py_casenotion.events.loading import load_events
from pm4py_casenotion.events.ocel import is_ocel, load_object_log
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.events.user_inference import UnknownUserError

CORRELATION = "correlation"
_MAX_RESTART_SHARE_OF_KEY = 0.5
_WORK_SESSION_CONFIDENCE = 0.3
_WORK_SESSION_NOTE = (
    "The result is work sessions, not business cases: cases overlap or pass between users, and no "
    "column identifies them. Export a key, such as the order or customer number, to correlate them."
)

type Warnings = list[warnings.WarningMessage]


def fit_segmenter(
    log: Log, segmenter: Segmenter, log_options: Mapping[str, Any], is_default: bool
) -> tuple[Segmenter, Events]:
    """Return the fitted segmenter and the events for it to cut.

    :param is_default: whether the caller named no variant and no model, so that correlation may
        replace ``segmenter``.
    """
    log, log_options = combine_tables(log, log_options)
    may_correlate = (
        is_default
        and not ("user_key" in log_options or log_options.get("single_user"))
        and segmenter.options.keys() <= {"examples", "candidate"}
    )
    is_correlation = segmenter.variant.name == CORRELATION
    if is_ocel(log) and (may_correlate or is_correlation):
        return _fit_object_type(log, segmenter, log_options)
    if is_correlation:
        return _fit_correlation(log, segmenter, log_options)
    if not may_correlate:
        events = load_events(log, **log_options)
        return segmenter.learn(events), events

    # Warnings about missing users are misleading if the events are then correlated.
    with _defer_warnings() as stream_warnings:
        try:
            events = load_events(log, **log_options)
        except UnknownUserError:
            if not (result := _try_correlation(log, None, segmenter, log_options)):
                raise
        else:
            result = _try_correlation(log, events, segmenter, log_options)
        if result:
            stream_warnings[:] = result[2]
            return result[:2]
    return _mark_work_sessions(segmenter.learn(events), events), events


def _load_whole_log(log: Log, log_options: Mapping[str, Any]) -> Events:
    """Return ``log`` as one stream in time order, with the column of any recorded case ids."""
    options = {name: value for name, value in log_options.items() if name != "user_key"}
    events, case_id_key = load_events(log, "log", **options), log_options.get("case_id_key")
    profile = FrameProfile(events.source)
    column = resolve_case_column(profile, case_id_key)
    if column and not case_id_key and not profile.has_multiple_values(column):
        column = None if profile.count_non_null(column) == len(events) else column
    return replace(events, keys=replace(events.keys, case_id=column))


def _fit_correlation(
    log: Log, segmenter: Segmenter, log_options: Mapping[str, Any]
) -> tuple[Segmenter, Events]:
    user_key = log_options.get("user_key")
    if user_key is not None and not isinstance(user_key, PreferredColumn):
        segmenter = replace(segmenter, options={"resource_key": user_key, **segmenter.options})
    events = _load_whole_log(log, log_options)
    try:
        return segmenter.learn(events), events
    except NoKeyError:
        # Without a key, a resource's work sessions are closer to the cases than any linking is.
        resources = find_resources(events, segmenter.options.get("resource_key"))
    events = load_events(log, **{**log_options, **dict(zip(["user_key"], resources, strict=False))})
    options = {name: value for name, value in segmenter.options.items() if name == "examples"}
    segmenter = Segmenter.from_name(DEFAULT_VARIANT, options, segmenter.random_state).learn(events)
    return _mark_work_sessions(segmenter, events, is_requested=True), events


def _try_correlation(
    log: Log, streams: Events | None, default: Segmenter, log_options: Mapping[str, Any]
) -> tuple[Segmenter, Events, Warnings] | None:
    """Return the fitted correlation with its events and warnings, or None to cut ``streams``."""
    user_column = None if streams is None else streams.keys.stream
    if streams is not None:
        has_traces = user_column is not None and user_column == streams.keys.case_id
        if has_traces and not streams.unowned.any():
            return None
        if streams.keys.identity_columns or streams.keys.is_activity_derived:
            return None  # Only web analytics have anonymous ids and URLs.
        resource = next(iter(find_resources(streams)), user_column)
        is_screened = not has_traces and TABLE not in streams.source
        if is_screened and not detection.has_key_candidates(
            streams, None if streams.keys.is_stream_inferred else resource
        ):
            return None
    with warnings.catch_warnings(record=True, action="always") as load_warnings:
        events = _load_whole_log(log, log_options)
    encoded, resources = encode_log(events), find_resources(events)
    known_case = encode_known_cases(events).codes
    is_user_named = streams is not None and not streams.keys.is_stream_inferred
    users = [*resources, *[user_column] * (is_user_named and user_column in encoded.columns)]
    user = next(iter(users), None)
    if known_case.max() >= 0 and not detection.are_known_cases_shared(encoded, known_case, user):
        return None
    ranking, may_be_user = find_notions(encoded, resources), False
    if known_case.max() < 0 and not (TABLE in events.source and ranking):
        if not ranking or not (best := ranking[0]).is_usable:
            return None
        if user is not None:
            if not detection.are_cases_handed_over(encoded, best, user):
                return None
        elif not detection.are_groups_interleaved(best.group) and not best.notion.number_ranges:
            return None
        else:
            # One column whose groups each hold many cases may be the user, under another name.
            may_be_user = (
                len(best.notion.key) == 1
                and not best.has_measurement
                and (streams is None or user_column in best.notion.key)
            )
    examples = default.prepare_learn_options(events).get("examples")
    learned = learn_from_notions(events, encoded, ranking, resources, examples)
    link_model = next(iter(learned["notions"].values())).get("link_model", {})
    if may_be_user and link_model.get("restart_share", 0) > _MAX_RESTART_SHARE_OF_KEY:
        return None
    segmenter = Segmenter.from_name(CORRELATION, default.options, default.random_state)
    return segmenter.attach_learned(learned), events, load_warnings


def _fit_object_type(
    log: Log, segmenter: Segmenter, log_options: Mapping[str, Any]
) -> tuple[Segmenter, Events]:
    """Return the OCEL ``log`` flattened by an object type, and a segmenter that keeps its cases."""
    object_log = load_object_log(log)
    candidates = object_log.rank_object_types()
    stored_types = (segmenter.learned or {}).get("notions", ())
    object_type = object_log.resolve_object_type(
        segmenter.options.get("candidate")
        or log_options.get("case_id_key")
        or next(iter(stored_types), candidates.index[0]),
        "case_id_key" if "case_id_key" in log_options else "candidate",
    )
    labels = dict.fromkeys([object_type, *candidates.index])
    settings = {"notion": asdict(Notion()), "max_confidence": 1.0}
    learned = {
        "notions": {label: {**settings, "object_type": label} for label in labels},
        "candidates": candidates,
    }
    options = {"timezone": log_options.get("timezone"), "case_id_key": CASE}
    events = _load_whole_log(object_log.flatten(object_type), options)
    events = replace(events, notes=(object_log.describe_flattening(object_type),))
    correlation = Segmenter.from_name(
        CORRELATION, {"candidate": object_type}, segmenter.random_state
    )
    return correlation.attach_learned(learned), events


def _mark_work_sessions(
    segmenter: Segmenter, events: Events, is_requested: bool = False
) -> Segmenter:
    """Add a note, and lower the confidence, if the streams cannot hold whole business cases."""
    learned, stream = segmenter.learned or {}, events.keys.stream
    if stream is not None and stream == events.keys.case_id:
        return segmenter
    is_resource = detection.is_performer_name(stream)
    has_attributes = bool(set(list_evidence_columns(events)) - {stream})
    is_interleaved = learned.get("log_class") == "interleaved"
    if not (is_requested or is_interleaved or detection.has_roles(events)):
        return segmenter
    learned = {
        **learned,
        WORK_SESSIONS: True,
        "notes": [_WORK_SESSION_NOTE, *learned.get("notes", ())],
    }
    # For a bare log of users, the segmenter's own confidence already allows for interleaving.
    if is_requested or is_resource or has_attributes:
        learned[CONFIDENCE_SCALE] = _WORK_SESSION_CONFIDENCE
        # The segmenter rates its cuts as session boundaries, which would contradict the note.
        learned["notes"] = [note for note in learned["notes"] if not note.startswith("Reliability")]
    return replace(segmenter, learned=learned)


@contextmanager
def _defer_warnings() -> Iterator[Warnings]:
    """Yield the list of warnings issued in the block, and issue what it holds at the end."""
    deferred: Warnings = []
    try:
        with warnings.catch_warnings(record=True, action="always") as deferred:
            yield deferred
    finally:
        for warning in deferred:
            warnings.warn_explicit(
                warning.message, warning.category, warning.filename, warning.lineno
            )
