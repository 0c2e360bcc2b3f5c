"""Conversion of events to sessions of actions: the first two phases of the paper."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pm4py_casenotion.cases.model import CaseNotion
from pm4py_casenotion.cases.rule_based import DEFAULT_TIMEOUT, DEFAULT_TIMEOUT_SECONDS
from pm4py_casenotion.cases.segmenter import Segmenter
from pm4py_casenotion.core.arrays import BoolArray
from pm4py_casenotion.core.durations import format_duration, parse_duration_seconds
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_count, format_items, format_suggestion
from pm4py_casenotion.core.label_encoding import encode_labels
from pm4py_casenotion.core.log_types import Log, is_path
from pm4py_casenotion.core.options import Option, validate_option_names
from pm4py_casenotion.core.registry import (
    get_variant,
    get_variant_options,
    get_variants,
    list_variants,
)
from pm4py_casenotion.core.sorting import argsort_events, mark_run_starts
from pm4py_casenotion.events.loading import LOG_OPTIONS, load_events
from pm4py_casenotion.events.placeholders import find_placeholders
from pm4py_casenotion.events.table import NO_USER, Events
from pm4py_casenotion.patterns.preprocessing.actions import (
    ActionRules,
    map_activities_to_actions,
    validate_action_rules,
)
from pm4py_casenotion.patterns.preprocessing.sessions import Sessions
from pm4py_casenotion.serialization.archive import resolve_model
from pm4py_casenotion.serialization.codec import register_record

EXISTING_CASES = "cases"
MAX_GROUP_COUNT = 5000
NO_GROUP = "(no group)"


@register_record("patterns.preparation")
@dataclass(frozen=True, eq=False)
class Preparation:
    """The preprocessing parameters of a model, which also apply to later logs."""

    actions: ActionRules
    group_key: str | None
    segmenter: str
    """The name of a segmenter, or "cases" for the log's existing cases."""
    segmenter_options: dict[str, Any]
    learned: dict[str, Any] | None
    random_state: int
    placeholders: list[str] | None = None

    @classmethod
    def from_events(
        cls,
        events: Events,
        actions: ActionRules,
        group_key: str | None,
        sessions: str | CaseNotion | None,
        options: Mapping[str, Any],
        random_state: int,
    ) -> Preparation:
        """Resolve the source of ``sessions``, and fit its segmenter to the retained events."""
        validate_action_rules(actions, events.activities)
        preparation = cls(actions, group_key, EXISTING_CASES, {}, None, random_state)
        if sessions == EXISTING_CASES or (
            sessions is None and not options and _has_multiple_cases_per_user(events)
        ):
            if events.keys.case_id is None:
                raise CaseNotionError(
                    "sessions='cases' requires a case id column. Set case_id_key."
                )
            return preparation
        if isinstance(sessions, CaseNotion):
            segmenter = Segmenter.from_model(sessions, options)
        else:
            segmenter = Segmenter.from_name(sessions or "timeout", options, random_state)
            if segmenter.variant.learn is not None:
                segmenter = segmenter.learn(preparation._filter_events(events)[0])
        return replace(
            preparation,
            segmenter=segmenter.variant.name,
            segmenter_options=segmenter.options,
            learned=segmenter.learned,
            random_state=segmenter.random_state,
        )

    def build_sessions(self, events: Events) -> Sessions:
        """Return the sessions of ``events``, without dropped events and events with no user."""
        retained, action_codes, actions = self._filter_events(events)
        are_cases = self.segmenter == EXISTING_CASES and retained.keys.case_id is not None
        if are_cases:
            retained, starts = _split_by_existing_cases(retained)
        else:
            name = "timeout" if self.segmenter == EXISTING_CASES else self.segmenter
            variant = get_variant("segmenters", name)
            segmenter = Segmenter(variant, self.segmenter_options, self.random_state, self.learned)
            cases = segmenter.cut(retained) if len(retained) else None
            retained, starts = (cases.events, cases.starts) if cases else (retained, retained.first)
        group_codes, groups = np.zeros(len(retained), dtype=np.int32), pd.Index([""])
        if self.group_key is not None:
            group_codes, groups = encode_labels(
                retained.column(self.group_key, "group_key"), NO_GROUP
            )
            if len(groups) > MAX_GROUP_COUNT:
                raise CaseNotionError(
                    f"group_key={self.group_key!r} has {len(groups):,} values; the maximum is "
                    f"{MAX_GROUP_COUNT:,}. Choose a column whose values many users share."
                )
        return Sessions(
            retained.source,
            retained.keys,
            retained.order,
            retained.stream,
            retained.streams,
            action_codes[retained.activity],
            actions,
            retained.timestamps,
            np.cumsum(starts | mark_run_starts(group_codes), dtype=np.int32),
            group_codes,
            groups,
            are_cases=are_cases,
            time_options=retained.time_options,
        )

    def describe_sessions(self) -> str:
        """Return a description of the session source for summaries."""
        if self.segmenter == EXISTING_CASES:
            return "each user's part of a case"
        if self.segmenter != "timeout":
            return f"cut by the segmenter {self.segmenter!r}"
        timeout_seconds = parse_duration_seconds(
            self.segmenter_options.get("timeout", DEFAULT_TIMEOUT), "timeout"
        )
        return f"cut at pauses over {format_duration(timeout_seconds)}"

    def _filter_events(self, events: Events) -> tuple[Events, NDArray[np.int32], pd.Index]:
        """Return the retained events, the action code of each activity, and the action names."""
        action_codes, actions = encode_labels(
            pd.Series(map_activities_to_actions(events.activities, self.actions), dtype=object)
        )
        mask = (action_codes >= 0)[events.activity] & ~events.unowned
        return events if mask.all() else events.select(mask), action_codes, actions


def load_user_events(
    log: Log, options: Mapping[str, Any], group_key: str | None, placeholders: list[str] | None
) -> Events:
    """Load the events of ``log`` with one stream per user."""
    validate_option_names(options, LOG_OPTIONS, "Reading a log")
    events = load_events(log, "user", [group_key] if group_key else [], **options)
    if events.keys.stream is None:
        readers = list_variants("readers").query("plugin != 'built in'")["variant"]
        suggest_reader = is_path(log) and len(readers) and "reader" not in options
        hint = f" For an application's export, set reader to one of {format_items(readers)}."
        raise CaseNotionError(
            "No user column was detected among "
            f"{format_items(events.source.columns, 30)}. Set user_key."
            + (hint if suggest_reader else "")
        )
    if events.keys.stream == events.keys.case_id:
        return events
    return _unassign_placeholder_users(events, placeholders)


def _unassign_placeholder_users(events: Events, placeholders: list[str] | None) -> Events:
    """Remove placeholder users such as NONE, which stand for many people or for a system."""
    names = [name for name in find_placeholders(events.streams, placeholders) if name != NO_USER]
    if not names:
        return events
    is_placeholder = events.streams.isin(names)
    if is_placeholder.all():
        raise CaseNotionError(
            f"Every user is a placeholder ({format_items(names)}). Check user_key."
        )
    warn(
        f"The user is {format_items(names, 4)} in "
        f"{format_count(is_placeholder[events.stream].sum(), 'event')}, which are excluded. "
        "If that is a real user, set placeholders to a list without it."
    )
    codes, streams = encode_labels(pd.Series(events.streams.where(~is_placeholder)), NO_USER)
    return events.regroup_streams(codes[events.stream], streams)


def resolve_session_source(sessions: Any) -> str | CaseNotion | None:
    """Resolve the option ``sessions`` to "cases", a segmenter name, a case model or None."""
    names = [EXISTING_CASES, *get_variants("segmenters")]
    if sessions is None or (isinstance(sessions, str) and sessions in names):
        return sessions
    if isinstance(sessions, CaseNotion) or (
        is_path(sessions) and Path(sessions).expanduser().is_file()
    ):
        return resolve_model(sessions, CaseNotion, "discover_case_notion")
    description = repr(sessions) if is_path(sessions) else f"<{type(sessions).__name__}>"
    raise CaseNotionError(
        f"sessions must be one of {format_items(names)} or a model from discover_case_notion, "
        f"got {description}.{format_suggestion(description, names)} To change the session "
        "timeout, set timeout='10min'."
    )


def get_session_options(source: str | CaseNotion | None) -> dict[str, Option]:
    """Return the options of the segmenter that ``source`` selects."""
    if source == EXISTING_CASES:
        return {}
    name = source.variant if isinstance(source, CaseNotion) else source or "timeout"
    return get_variant_options(get_variant("segmenters", name))


def _has_multiple_cases_per_user(events: Events) -> bool:
    """Return whether any user in ``events`` has more than one case."""
    if events.keys.case_id in (None, events.keys.stream):
        return False
    case_codes = events.encode_column(str(events.keys.case_id))[0]
    is_valid = (case_codes >= 0) & ~events.unowned
    return bool(
        (mark_run_starts(case_codes[is_valid]) & ~mark_run_starts(events.stream[is_valid])).any()
    )


def _split_by_existing_cases(events: Events) -> tuple[Events, BoolArray]:
    """Return ``events`` sorted into one session per user and case, and the session starts.

    Events without a case id are split by the default timeout.
    """
    case_codes = events.encode_column(str(events.keys.case_id))[0].astype(np.int64)
    if (case_codes < 0).any():
        timeout_sessions = np.cumsum(events.first | (events.gap > DEFAULT_TIMEOUT_SECONDS))
        case_codes = np.where(case_codes < 0, case_codes.max() + timeout_sessions, case_codes)
    session_ids = pd.factorize(events.stream.astype(np.int64) << 32 | case_codes)[0].astype(
        np.int32
    )
    order = argsort_events(session_ids)
    return events.select(order), mark_run_starts(session_ids[order])
