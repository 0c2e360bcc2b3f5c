"""The effect of each action at each decision, with a verdict that controls false findings."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.core.columns import find_candidate_columns, resolve_column
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.journeys.effects.attributes import collect_attributes, find_case_starts
from pm4py_casenotion.journeys.effects.decisions import (
    Visits,
    extract_visits,
    group_decisions,
    mark_followed_cases,
    split_by_key,
)
from pm4py_casenotion.journeys.effects.doubly_robust import (
    FOLD_COUNT,
    Estimate,
    Scores,
    compute_e_value,
    estimate_policy_gain,
    fit_scores,
)
from pm4py_casenotion.journeys.effects.features import (
    iter_attribute_features,
    iter_history_features,
    select_features,
)
from pm4py_casenotion.journeys.effects.verdicts import (
    ANNOUNCES_OUTCOME,
    COLUMN_DEFAULTS,
    CRITICAL_VALUE,
    SUPPORTED,
    ChoiceEffects,
    assign_verdicts,
)
from pm4py_casenotion.journeys.preprocessing.outcomes import FAILURE, OPEN, SUCCESS
from pm4py_casenotion.journeys.preprocessing.pipeline import EventSteps, Preprocessor

MIN_JOURNEY_COUNT = 10
"""The number of journeys, with an action and without it, below which there is no estimate."""
_MIN_OVERLAP_SHARE = 0.1
_MAX_DECISIVE_RATE, _MAX_DECISIVE_RATIO, _MIN_DECISIVE_EXPECTED_COUNT = 0.03, 0.05, 5
_HETEROGENEITY_LEVEL, _MIN_CONTEXT_COUNT = 0.002, 20
_MIN_RESULT_SHARE = 0.05
"""If results have this share of a decision, it is a check and all its actions are results."""
_MAX_USER_SHARE = 0.03
_MIN_RATE = 1e-3


@dataclass
class _Choice:
    """One action at one decision. ``scores`` is None if its effect cannot be estimated."""

    row: dict[str, Any]
    visit_indices: IntArray
    scores: Scores | None = None


def estimate_effects(
    events: Events,
    preprocessor: Preprocessor,
    event_steps: EventSteps,
    *,
    adjust_for: Sequence[str] | None,
    min_support: int,
    random_state: int,
) -> ChoiceEffects:
    """Estimate the effect of every provider choice that ``min_support`` journeys had."""
    for name in adjust_for or ():
        resolve_column(events.source.columns, name, "adjust_for")
    is_followed = mark_followed_cases(events, event_steps.case_outcomes)
    visits = extract_visits(events, preprocessor, event_steps, is_followed)
    # A decision whose journeys all share one outcome has nothing to explain.
    decisions = [
        indices
        for indices in group_decisions(visits)
        if 0 < visits.is_successful[indices].mean() < 1
    ]
    if not decisions:
        return ChoiceEffects(assign_verdicts(pd.DataFrame(columns=list(COLUMN_DEFAULTS))))
    estimator = _Estimator(events, visits, preprocessor, adjust_for, min_support, random_state)
    choices = [choice for indices in decisions for choice in estimator.iter_choices(indices)]
    rows = [COLUMN_DEFAULTS | choice.row for choice in choices]
    table = assign_verdicts(pd.DataFrame(rows, columns=list(COLUMN_DEFAULTS)))
    table["gain"] *= np.count_nonzero(event_steps.case_outcomes != OPEN) / is_followed.sum()
    gain = None
    if supported := [choices[index] for index in table.index[table["verdict"] == SUPPORTED]]:
        value, error = np.array(estimator.estimate_gain(supported)) / is_followed.sum()
        gain = [value, value - CRITICAL_VALUE * error, value + CRITICAL_VALUE * error]
    return ChoiceEffects(
        table.reset_index(drop=True),
        gain,
        estimator.attributes.adjusted_columns,
        estimator.attributes.leaking_columns,
    )


class _Estimator:
    """The data that the decisions of one log share. Methods take indices into ``visits``."""

    def __init__(
        self,
        events: Events,
        visits: Visits,
        preprocessor: Preprocessor,
        adjust_for: Sequence[str] | None,
        min_support: int,
        random_state: int,
    ) -> None:
        self.events, self.visits, self.min_support = events, visits, min_support
        self.attributes = collect_attributes(events, visits, preprocessor, adjust_for)
        self.case_starts = find_case_starts(events, visits.event_indices)
        self.clusters = _assign_clusters(events, visits.cases, self.case_starts)
        case_folds = np.random.default_rng(random_state).permutation(len(events.streams))
        self.folds = (case_folds % FOLD_COUNT)[visits.cases]

    def iter_choices(self, indices: IntArray) -> Iterator[_Choice]:
        """Yield the choices of the decision whose visits are ``indices``."""
        decision = self.visits.select(indices)
        supports = {
            action: _count_journeys(decision.cases[decision.actions == action])
            for action in np.unique(decision.actions).tolist()
        }
        if len(indices) - max(supports.values()) < self.min_support:
            return
        results = [action for action in supports if _is_result(decision, action)]
        free_indices = indices[~np.isin(decision.actions, results)]
        free_cases, free_actions = (
            self.visits.cases[free_indices],
            self.visits.actions[free_indices],
        )
        is_check = len(free_indices) <= (1 - _MIN_RESULT_SHARE) * len(indices)
        estimable = []
        for action in (action for action in supports if supports[action] >= self.min_support):
            other_count = _count_journeys(free_cases[free_actions != action])
            if action in results:
                reason = f"it {ANNOUNCES_OUTCOME}, so it is a result and not a free choice"
            elif is_check:
                names = format_items(decision.action_names[result] for result in results)
                reason = f"it looks like the result of a check, since {names} {ANNOUNCES_OUTCOME}"
            elif min(supports[action], other_count) < MIN_JOURNEY_COUNT:
                reason = f"fewer than {MIN_JOURNEY_COUNT} journeys had it, or an alternative"
            else:
                estimable.append(action)
                continue
            yield _Choice(_describe_choice(decision, action) | {"reason": reason}, indices)
        if estimable:
            yield from self._iter_estimated_choices(free_indices, estimable)

    def estimate_gain(self, choices: list[_Choice]) -> Estimate:
        """Return the additional successes if the provider made all ``choices``."""
        indices = np.concatenate([choice.visit_indices for choice in choices])
        terms = [choice.scores.compute_policy_terms() for choice in choices if choice.scores]
        order = np.argsort(indices)
        advantages, ratios = np.hstack(terms)[:, order]
        indices = indices[order]
        return estimate_policy_gain(
            advantages, ratios, self.visits.cases[indices], self.clusters[indices]
        )

    def _iter_estimated_choices(self, indices: IntArray, actions: list[int]) -> Iterator[_Choice]:
        decision, folds = self.visits.select(indices), self.folds[indices]
        is_binary = len(actions) == len(np.unique(decision.actions)) == 2
        treatments = decision.actions == np.array(actions[:1] if is_binary else actions)[:, None]
        targets = np.vstack([decision.is_successful, treatments]).astype(float)
        features = [
            *iter_history_features(self.events, decision.event_indices, self.case_starts[indices]),
            *(
                feature
                for attribute in self.attributes.items
                for feature in iter_attribute_features(
                    attribute, indices, treatments, decision.cases
                )
            ),
        ]
        design, names = select_features(features, targets)
        fits = [fit_scores(design, row, decision.is_successful, folds) for row in treatments]
        groups = _split_by_effect(fits, decision.contexts, self.clusters[indices])
        if is_binary:
            fits.append(fits[0].swap_arms())
        for action, scores in zip(actions, fits, strict=True):
            for group in groups:
                group_visits, group_scores = decision.select(group), scores.select(group)
                if not group_scores.is_treated.any():
                    continue
                choice = _Choice(_describe_choice(group_visits, action), indices[group])
                if _has_overlap(group_scores, group_visits.cases):
                    choice.scores = group_scores
                    choice.row |= self._summarize_scores(choice, group_scores)
                else:
                    choice.row["reason"] = _explain_missing_overlap(design, names, scores)
                yield choice

    def _summarize_scores(self, choice: _Choice, scores: Scores) -> dict[str, float]:
        effect, error = scores.estimate_effect(self.clusters[choice.visit_indices])
        rate_now, rate_with = (
            float(np.average(values, weights=scores.weights))
            for values in (scores.outcomes, scores.compute_potential_outcomes())
        )
        margin, rate_without = CRITICAL_VALUE * error, max(rate_with - effect, _MIN_RATE)
        weakest_effect = math.copysign(max(abs(effect) - margin, 0), effect)
        e_value, e_value_low = (
            compute_e_value(max(1 + difference / rate_without, _MIN_RATE))
            for difference in (effect, weakest_effect)
        )
        return {
            "success_now": rate_now,
            "success_advised": min(max(rate_with, 0), 1),
            "gain": self.estimate_gain([choice]).value,
            "effect": effect,
            "effect_low": max(effect - margin, -1),
            "effect_high": min(effect + margin, 1),
            "p_value": math.erfc(abs(effect) / error / math.sqrt(2)),
            "e_value": e_value,
            "e_value_low": e_value_low,
            "overlap": float((scores.weights > 0).mean()),
        }


def _count_journeys(sorted_cases: IntArray) -> int:
    return int(np.count_nonzero(sorted_cases[1:] != sorted_cases[:-1])) + bool(len(sorted_cases))


def _assign_clusters(events: Events, cases: IntArray, case_starts: IntArray) -> IntArray:
    """Return each visit's user, or its case if the user is unknown or a shared account."""
    if not (columns := find_candidate_columns(events.source.columns, "user")):
        return cases
    codes, users = events.encode_column(columns[0])
    codes = codes[case_starts] + 1
    is_shared = np.bincount(codes) > _MAX_USER_SHARE * len(codes)
    is_shared[0] = True
    return np.where(is_shared[codes], len(users) + 1 + cases, codes)


def _is_result(decision: Visits, action: int) -> bool:
    """Return whether ``action`` is an outcome, or almost always followed by the same one."""
    is_treated = decision.actions == action
    if (decision.step_outcomes[is_treated] != OPEN).all():
        return True
    treated_count = np.count_nonzero(is_treated)
    for is_exception in decision.is_successful, ~decision.is_successful:
        expected_count = is_exception[~is_treated].mean() * treated_count
        limit = min(_MAX_DECISIVE_RATIO * expected_count, _MAX_DECISIVE_RATE * treated_count)
        if (
            expected_count >= _MIN_DECISIVE_EXPECTED_COUNT
            and is_exception[is_treated].sum() <= limit
        ):
            return True
    return False


def _has_overlap(scores: Scores, cases: IntArray) -> bool:
    is_included = scores.weights > 0
    return bool(is_included.mean() >= _MIN_OVERLAP_SHARE) and all(
        _count_journeys(cases[is_included & arm]) >= MIN_JOURNEY_COUNT
        for arm in (scores.is_treated, ~scores.is_treated)
    )


def _explain_missing_overlap(design: FloatArray, names: list[str], scores: Scores) -> str:
    reason = "too few similar journeys had it and an alternative"
    if not names:
        return reason
    return f"{reason}, as the choice follows {names[np.abs(design @ scores.is_treated).argmax()]}"


def _split_by_effect(fits: list[Scores], contexts: IntArray, clusters: IntArray) -> list[IntArray]:
    """Return one group of visits, or one for each context if Cochran's Q finds unequal effects."""
    indices = np.arange(len(contexts))
    is_frequent = np.bincount(contexts)[contexts] >= 2 * _MIN_CONTEXT_COUNT
    groups = split_by_key(indices, np.where(is_frequent, contexts, -1))
    for scores in fits if len(groups) > 1 else ():
        arms = scores.weights * [scores.is_treated, ~scores.is_treated]
        estimates = [
            scores.select(group).estimate_effect(clusters[group])
            for group in groups
            if np.count_nonzero(arms[:, group], axis=1).min() >= _MIN_CONTEXT_COUNT
        ]
        if len(estimates) > 1:
            from scipy.special import chdtrc

            effects, errors = np.transpose(estimates)
            statistic = (((effects - np.average(effects, weights=errors**-2)) / errors) ** 2).sum()
            if chdtrc(len(effects) - 1, statistic) < _HETEROGENEITY_LEVEL / len(fits):
                return groups
    return [indices]


def _describe_choice(decision: Visits, action: int) -> dict[str, Any]:
    """Return the location and the unadjusted counts of ``action`` at ``decision``."""
    is_treated = decision.actions == action
    is_first = mark_run_starts(decision.cases)
    had_action = np.logical_or.reduceat(is_treated, np.flatnonzero(is_first))
    outcomes = decision.is_successful[is_first]
    contexts, counts = np.unique(decision.contexts, return_counts=True)
    activities = [
        decision.context_names[code] for code in contexts[np.argsort(-counts, stable=True)]
    ]
    failure_actions = decision.actions[decision.step_outcomes == FAILURE]
    return {
        "decision": int(decision.event_indices[0]),
        "activity": activities[0],
        "after": _format_contexts(activities),
        "action": decision.action_names[action],
        "journeys": len(outcomes),
        "support": int(had_action.sum()),
        "observed_with": outcomes[had_action].mean(),
        "observed_without": math.nan if had_action.all() else outcomes[~had_action].mean(),
        "is_outcome": bool((decision.step_outcomes[is_treated] == SUCCESS).all()),
        "avoids": decision.action_names[failure_actions[0]] if len(failure_actions) else None,
    }


def _format_contexts(activities: list[str | None]) -> str:
    names = ["the start" if activity is None else repr(activity) for activity in activities]
    if len(names) > 4:
        names[3:] = [f"{len(names) - 3:,} other activities"]
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
