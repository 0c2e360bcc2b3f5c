"""The provider's decisions, found from the step sequences without a learned model.

A *visit* is one provider step, and its *context* is the preceding step. A *decision* pools the
contexts that offer the same actions at the same stage of a journey.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.journeys.journey_variants import PROVIDER
from pm4py_casenotion.journeys.preprocessing.outcomes import FAILURE, OPEN, SUCCESS
from pm4py_casenotion.journeys.preprocessing.pipeline import EventSteps, Preprocessor

_MIN_OFFERED_SHARE, _MIN_OFFERED_COUNT, _MIN_EXPECTED_COUNT = 0.02, 3, 8
_MAX_ABSENT_RATIO = 0.01
"""An action is absent from a context if it has less than this ratio of its expected count."""
_MIN_STAGE_PURITY = 0.9
_OPEN_START_QUANTILE, _MIN_OPEN_SHARE, _MIN_FOLLOWED_SHARE = 0.05, 0.02, 0.5


@dataclass(frozen=True)
class Visits:
    """Provider steps in event order. Each array has one element for each visit."""

    event_indices: IntArray
    cases: IntArray
    contexts: IntArray
    """Indices into ``context_names``."""
    actions: IntArray
    """Indices into ``action_names``."""
    is_successful: BoolArray
    step_outcomes: IntArray
    """``SUCCESS`` or ``FAILURE`` if the step is itself an outcome activity, else ``OPEN``."""
    prior_outcomes: IntArray
    context_names: list[str | None]
    """The activity of each context; None at the start of a journey."""
    action_names: list[str]

    def __len__(self) -> int:
        return len(self.cases)

    def select(self, selector: BoolArray | IntArray) -> Visits:
        """Return the visits at ``selector``, a mask or ascending indices."""
        arrays = {name: item for name, item in vars(self).items() if isinstance(item, np.ndarray)}
        return replace(self, **{name: array[selector] for name, array in arrays.items()})  # type: ignore[arg-type]


def mark_followed_cases(events: Events, case_outcomes: IntArray) -> BoolArray:
    """Mark the finished cases that started before open cases became common.

    Among later cases only the fast ones have finished, so an action that merely accelerates
    success would appear to cause it.
    """
    is_finished = case_outcomes != OPEN
    is_start = events.first & ~events.unowned
    cases, start_times = events.stream[is_start], events.time[is_start]
    is_open = ~is_finished[cases]
    if is_open.mean() < _MIN_OPEN_SHARE:
        return is_finished
    is_followed = is_finished.copy()
    is_followed[cases] &= start_times < np.quantile(start_times[is_open], _OPEN_START_QUANTILE)
    # If open cases occur throughout the log, their start time is not what keeps them open.
    is_censored = is_followed.sum() >= _MIN_FOLLOWED_SHARE * is_finished.sum()
    return is_followed if is_censored else is_finished


def extract_visits(
    events: Events, preprocessor: Preprocessor, event_steps: EventSteps, is_included: BoolArray
) -> Visits:
    """Return the steps of confirmed provider activities in the cases marked ``is_included``."""
    steps, codes = event_steps.steps, event_steps.codes
    event_indices = np.flatnonzero(event_steps.is_step)
    cases = events.stream[event_indices]
    is_visit = np.array([step.actor == PROVIDER for step in steps], dtype=bool)[codes]
    is_visit &= is_included[cases]
    if unconfirmed := preprocessor.actors.unconfirmed:
        is_visit &= ~events.activities.isin(unconfirmed)[events.activity[event_indices]]
    indices = np.flatnonzero(is_visit)
    previous_codes = np.where(mark_run_starts(cases)[indices], len(steps), codes[indices - 1])
    event_indices, cases = event_indices[indices], cases[indices]

    activity_names, activity_codes = np.unique([s.activity for s in steps], return_inverse=True)
    action_names, action_codes = np.unique([s.action for s in steps], return_inverse=True)
    step_outcomes = np.full(len(indices), OPEN)
    if preprocessor.outcomes.outcome_key is None:
        step_outcomes = preprocessor.outcomes.classify_events(events)[event_indices]
    prior_outcomes = preprocessor.compute_running_outcomes(events)[event_indices - 1]
    return Visits(
        event_indices,
        cases,
        np.append(activity_codes, len(activity_names))[previous_codes],
        action_codes[codes[indices]],
        event_steps.case_outcomes[cases] == SUCCESS,
        step_outcomes,
        np.where(events.first[event_indices], OPEN, prior_outcomes),
        [*activity_names.tolist(), None],
        action_names.tolist(),
    )


def group_decisions(visits: Visits) -> list[IntArray]:
    """Return the ascending indices into ``visits`` of each decision that has two actions."""
    decisions = []
    for prior_outcome in OPEN, FAILURE, SUCCESS:
        indices = np.flatnonzero(visits.prior_outcomes == prior_outcome)
        pools = _pool_contexts(visits.contexts[indices], visits.actions[indices])
        for pool in split_by_key(indices, pools):
            if np.ptp(visits.actions[pool]):
                stages = _assign_stages(visits.cases[pool], visits.contexts[pool])
                decisions += split_by_key(pool, stages)
    return [indices for indices in decisions if np.ptp(visits.actions[indices])]


def split_by_key(values: IntArray, keys: IntArray) -> list[IntArray]:
    """Return the ``values`` of each distinct element of ``keys``, in their original order."""
    if not len(values):
        return []
    order = np.argsort(keys, kind="stable")
    return np.split(values[order], np.flatnonzero(np.diff(keys[order])) + 1)


def _pool_contexts(contexts: IntArray, actions: IntArray) -> IntArray:
    """Return each visit's pool: its context joins the most similar pool with the same actions."""
    action_count = int(actions.max(initial=0)) + 1
    keys, counts = np.unique(contexts.astype(np.int64) * action_count + actions, return_counts=True)
    counts_by_context: dict[int, Counter[int]] = defaultdict(Counter)
    for key, count in zip(keys.tolist(), counts.tolist(), strict=True):
        counts_by_context[key // action_count][key % action_count] = count

    pools: list[Counter[int]] = []
    pools_by_action: dict[int, set[int]] = defaultdict(set)
    context_pools = np.zeros(contexts.max(initial=0) + 1, dtype=np.int32)
    for context, own in sorted(counts_by_context.items(), key=lambda item: -item[1].total()):
        similarities = {
            index: _compute_similarity(own, pools[index])
            for index in sorted(pools_by_action[own.most_common(1)[0][0]])
            if not _lacks_action(own, pools[index]) and not _lacks_action(pools[index], own)
        }
        index = max(similarities, key=similarities.__getitem__, default=len(pools))
        if not similarities:
            pools.append(Counter())
        pools[index].update(own)
        context_pools[context] = index
        for action in own:
            pools_by_action[action].add(index)
    return context_pools[contexts]


def _compute_similarity(first: Counter[int], second: Counter[int]) -> float:
    """Return the overlap of two distributions of actions, from 0 to 1."""
    first_total, second_total = first.total(), second.total()
    return sum(min(count / first_total, second[key] / second_total) for key, count in first.items())


def _lacks_action(counts: Counter[int], reference: Counter[int]) -> bool:
    """Return whether an action of ``reference`` is absent from ``counts`` beyond chance."""
    reference_total = reference.total()
    min_count = max(_MIN_OFFERED_COUNT, _MIN_OFFERED_SHARE * reference_total)
    ratio = counts.total() / reference_total
    return any(
        count >= min_count
        and count * ratio >= _MIN_EXPECTED_COUNT
        and counts[action] < _MAX_ABSENT_RATIO * count * ratio
        for action, count in reference.items()
    )


def _assign_stages(cases: IntArray, contexts: IntArray) -> IntArray:
    """Return each visit's occurrence number in its case if contexts determine it, else zeros."""
    indices = np.arange(len(cases))
    occurrences = indices - np.maximum.accumulate(indices * mark_run_starts(cases))
    if occurrences.any():
        stages = pd.Series(occurrences).groupby(contexts).transform("median").to_numpy(int)
        if (stages == occurrences).mean() >= _MIN_STAGE_PURITY:
            return stages
    return np.zeros_like(indices)
