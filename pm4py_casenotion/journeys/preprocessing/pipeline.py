"""Conversion of events to journeys: the log-independent steps of the paper's preprocessing."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_items, format_suggestion
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.journeys.journey_variants import (
    NEGATIVE,
    POSITIVE,
    PROVIDER,
    USER,
    Journeys,
    Step,
    compute_offsets,
    find_unique_sequences,
)
from pm4py_casenotion.journeys.preprocessing.actors import IGNORE, ROLES, UNKNOWN_ROLE, Actors
from pm4py_casenotion.journeys.preprocessing.lifecycle import match_lifecycle, resolve_lifecycle
from pm4py_casenotion.journeys.preprocessing.outcomes import (
    FAILURE,
    OPEN,
    SUCCESS,
    Outcomes,
    get_last_by_case,
    infer_timeout_seconds,
    validate_outcome_counts,
)
from pm4py_casenotion.serialization.codec import register_record

_OUTCOME_SUFFIXES = {OPEN: "", SUCCESS: " (after success)", FAILURE: " (after failure)"}
"""States merge by activity name, so the name must record an outcome that has occurred."""
_REPORTED_OPEN_ACTIVITY_COUNT = 3
_MICROSECONDS_PER_SECOND = 1e6


@register_record("journeys.census")
@dataclass(frozen=True)
class JourneyCounts:
    """Counts of the journeys that preprocessing excluded or reclassified."""

    open_count: int = 0
    """Excluded because they have no outcome."""
    open_counts_by_activity: dict[str, int] = field(default_factory=dict)
    """The most frequent last activities of the open journeys."""
    rare_count: int = 0
    """Excluded by ``min_variant_count``."""
    abandoned_count: int = 0
    """Classified as failures by ``abandoned_after``."""
    mixed_outcome_count: int = 0
    """Classified by the last of their conflicting outcome activities."""


@dataclass(frozen=True)
class EventSteps:
    """The steps of the finished journeys, aligned with the events."""

    is_step: BoolArray
    steps: list[Step]
    codes: IntArray
    """The index into ``steps`` of each event that ``is_step`` marks."""
    case_outcomes: IntArray


@register_record("journeys.preparation")
@dataclass(frozen=True)
class Preprocessor:
    """The mapping from events to steps, stored so that new logs are processed identically."""

    outcomes: Outcomes
    actors: Actors
    keep_activities: list[str] | None = None
    lifecycle: list[str] | None = None
    cut_at_outcome: bool = False
    collapse_repeats: bool = False
    number_repeats: bool | list[str] = False
    min_variant_count: int = 1

    def __post_init__(self) -> None:
        if self.cut_at_outcome and self.outcomes.outcome_key:
            raise CaseNotionError(
                "cut_at_outcome requires outcome activities, but "
                f"outcome_key={self.outcomes.outcome_key!r} is set. Use one of the two."
            )

    def resolve_labels(self, events: Events) -> Preprocessor:
        """Validate all labels against ``events``, and return a copy that uses the log's labels."""
        self.outcomes.validate_labels(events)
        _validate_activities(events, "keep_activities", self.keep_activities or [])
        if isinstance(self.number_repeats, list):
            _validate_activities(events, "number_repeats", self.number_repeats)
        actors = self.actors.match_activities(events.activities)
        return replace(self, actors=actors, lifecycle=resolve_lifecycle(events, self.lifecycle))

    def resolve_timeout(self, events: Events) -> Preprocessor:
        """Return a copy whose timeout, if it was not given, is inferred from ``events``."""
        if self.outcomes.timeout_seconds is not None:
            return self
        seconds = infer_timeout_seconds(events, self.compute_running_outcomes(events) == OPEN)
        outcomes = replace(self.outcomes, timeout_seconds=seconds, is_timeout_inferred=True)
        return replace(self, outcomes=outcomes)

    def extract_journeys(
        self, events: Events, log_end: int
    ) -> tuple[Journeys, JourneyCounts, EventSteps]:
        """Return the finished journeys. ``log_end`` is the full log's last time in microseconds."""
        is_eligible = self._mark_eligible_events(events)
        outcomes, journey_counts = self._classify_cases(events, is_eligible, log_end)
        is_finished = outcomes != OPEN
        is_step, steps, codes = self._encode_steps(
            events, is_eligible & is_finished[events.stream], strict=True
        )
        event_steps = EventSteps(is_step, steps, codes, outcomes)

        positive, negative = map(self.actors.make_terminal_step, (POSITIVE, NEGATIVE))
        sorted_steps = sorted({*steps, positive, negative})
        step_codes = {step: code for code, step in enumerate(sorted_steps)}
        codes = np.array([step_codes[step] for step in steps], dtype=np.int32)[codes]
        lengths = np.bincount(events.stream[is_step], minlength=len(outcomes))[is_finished]
        is_successful = outcomes[is_finished] == SUCCESS
        terminal_codes = np.where(is_successful, step_codes[positive], step_codes[negative])
        codes, offsets, variant_indices = find_unique_sequences(
            np.insert(codes, np.cumsum(lengths), terminal_codes), compute_offsets(lengths + 1)
        )
        counts = np.bincount(variant_indices)
        journeys = Journeys(sorted_steps, codes, offsets, counts)
        if self.min_variant_count > 1:
            journeys = journeys.replace_counts(counts * (counts >= self.min_variant_count))
            if journeys.success_count in (0, journeys.journey_count):
                raise CaseNotionError(
                    f"min_variant_count={self.min_variant_count} leaves {journeys.journey_count:,} "
                    f"of {len(lengths):,} journeys, and not both outcomes. Lower it."
                )
        rare_count = len(lengths) - journeys.journey_count
        return journeys, replace(journey_counts, rare_count=rare_count), event_steps

    def encode_steps(self, events: Events) -> tuple[BoolArray, list[Step], IntArray]:
        """Return the mask of step events, the distinct steps and the step codes, for all cases."""
        return self._encode_steps(events, self._mark_eligible_events(events), strict=False)

    def compute_running_outcomes(self, events: Events) -> IntArray:
        """Return at each event the outcome of its case's latest outcome activity, or ``OPEN``."""
        if self.outcomes.outcome_key is not None:
            return np.full(len(events), OPEN, dtype=np.int8)
        outcomes = self.outcomes.classify_events(events) * self._mark_eligible_events(events)
        run_starts = np.flatnonzero(events.first | (outcomes != OPEN))
        return np.repeat(outcomes[run_starts], np.diff(run_starts, append=len(events)))

    def _mark_eligible_events(self, events: Events) -> BoolArray:
        """Mark the events that have a case and pass ``lifecycle`` and ``cut_at_outcome``."""
        is_eligible = ~events.unowned
        if self.lifecycle:
            is_eligible &= match_lifecycle(events, self.lifecycle)
        if self.cut_at_outcome:
            is_outcome = is_eligible & (self.outcomes.classify_events(events) != OPEN)
            prior_counts = np.cumsum(is_outcome) - is_outcome
            is_eligible &= prior_counts == np.maximum.accumulate(prior_counts * events.first)
        return is_eligible

    def _classify_cases(
        self, events: Events, is_eligible: BoolArray, log_end: int
    ) -> tuple[IntArray, JourneyCounts]:
        has_case, event_outcomes = ~events.unowned, self.outcomes.classify_events(events)
        mixed_count = 0
        if self.outcomes.outcome_key is None:
            event_outcomes = event_outcomes * is_eligible
            has_value = event_outcomes != OPEN
            cases = (events.stream[event_outcomes == outcome] for outcome in (SUCCESS, FAILURE))
            success_counts, failure_counts = (
                np.bincount(indices, minlength=len(events.streams)) for indices in cases
            )
            mixed_count = int(((success_counts > 0) & (failure_counts > 0)).sum())
        else:  # A status can change, so its last value applies even if that value is open.
            has_value = has_case & (self.outcomes.encode_values(events)[0] >= 0)
        outcomes = get_last_by_case(events, event_outcomes, has_value, OPEN)

        abandoned_count = 0
        if self.outcomes.timeout_seconds is not None:
            last_times = get_last_by_case(events, events.time, has_case, log_end)
            idle_seconds = (log_end - last_times) / _MICROSECONDS_PER_SECOND
            is_abandoned = (outcomes == OPEN) & (idle_seconds > self.outcomes.timeout_seconds)
            outcomes[is_abandoned] = FAILURE
            abandoned_count = int(is_abandoned.sum())

        last_activities = get_last_by_case(events, events.activity, has_case, -1)
        open_counts = np.bincount(last_activities[(last_activities >= 0) & (outcomes == OPEN)])
        top_codes = np.argsort(-open_counts, kind="stable")[:_REPORTED_OPEN_ACTIVITY_COUNT]
        journey_counts = JourneyCounts(
            int(open_counts.sum()),
            {
                events.activities[code]: int(open_counts[code])
                for code in top_codes
                if open_counts[code]
            },
            abandoned_count=abandoned_count,
            mixed_outcome_count=mixed_count,
        )
        validate_outcome_counts(
            int((outcomes == SUCCESS).sum()),
            int((outcomes == FAILURE).sum()),
            journey_counts.open_count,
        )
        return outcomes, journey_counts

    def _encode_steps(
        self, events: Events, is_eligible: BoolArray, strict: bool
    ) -> tuple[BoolArray, list[Step], IntArray]:
        """Encode the eligible events. ``strict`` rejects missing actors and name collisions."""
        roles = self.actors.encode_roles(events)
        is_step = is_eligible & (roles != ROLES.index(IGNORE))
        if self.keep_activities is not None:
            is_step &= events.activities.isin(self.keep_activities)[events.activity]
        if strict:
            self.actors.reject_unassigned_events(events, is_step & (roles == UNKNOWN_ROLE))
        prior_outcomes = self.compute_running_outcomes(events)
        if self.outcomes.outcome_key is None:  # Outcome activities need no suffix.
            prior_outcomes *= self.outcomes.classify_events(events) == OPEN

        # A key is the flat index of (occurrence number, activity, is user, prior outcome).
        activities, outcome_count = events.activities.tolist(), len(_OUTCOME_SUFFIXES)
        key_shape = len(events) + 1, len(activities), 2, outcome_count
        keys = events.activity * np.int32(2 * outcome_count)
        keys += (roles != ROLES.index(PROVIDER)) * np.int8(outcome_count)
        keys += prior_outcomes - np.int8(FAILURE)
        if self.collapse_repeats:
            is_case_start = mark_run_starts(events.stream[is_step])
            is_step[is_step] = is_case_start | mark_run_starts(keys[is_step])
        keys = keys[is_step]
        if self.number_repeats:
            keys = keys + self._number_occurrences(events, is_step) * math.prod(key_shape[1:])
        encoded = pa.array(keys).dictionary_encode()

        steps, log_activities = [], set(activities)
        key_fields = np.transpose(np.unravel_index(encoded.dictionary.to_numpy(), key_shape))
        for occurrence, activity_code, is_user, outcome_index in key_fields.tolist():
            activity = activities[activity_code]
            name = f"{activity} #{occurrence}" if occurrence else activity
            step = self.actors.make_step(activity, USER if is_user else PROVIDER, name)
            step = replace(step, activity=name + _OUTCOME_SUFFIXES[outcome_index + FAILURE])
            if strict and step.activity != activity and step.activity in log_activities:
                raise CaseNotionError(
                    f"The step name {step.activity!r}, derived from {activity!r}, collides with "
                    "an activity of the log. Rename that activity."
                )
            steps.append(step)
        return is_step, steps, encoded.indices.to_numpy()

    def _number_occurrences(self, events: Events, is_step: BoolArray) -> IntArray:
        """Return each step's occurrence number in its case, from 2; 0 if it is not numbered."""
        activities = events.activity[is_step]
        keys = events.stream[is_step].astype(np.int64) * len(events.activities) + activities
        occurrences = pd.Series(keys).groupby(keys, sort=False).cumcount().to_numpy() + 1
        if self.number_repeats is not True:
            occurrences = occurrences * events.activities.isin(self.number_repeats)[activities]
        return np.where(occurrences > 1, occurrences, 0)


def _validate_activities(events: Events, option: str, names: list[str]) -> None:
    """Warn about ``names`` that are not activities of ``events``; raise if none is."""
    activities = [name for name in names if name not in (POSITIVE, NEGATIVE)]
    if missing := [name for name in activities if name not in events.activities]:
        suggestion = format_suggestion(missing[0], events.activities)
        message = f"{option} names {format_items(missing)}, not in the log.{suggestion}"
        if len(missing) == len(activities):
            raise CaseNotionError(message)
        warn(message)
