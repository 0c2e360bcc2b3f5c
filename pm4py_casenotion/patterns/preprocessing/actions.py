"""Rules that map activities to actions or drop them."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import pandas as pd

from pm4py_casenotion.core.columns import normalize_column_name
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_items, format_suggestion
from pm4py_casenotion.core.label_encoding import to_label
from pm4py_casenotion.core.log_types import is_path
from pm4py_casenotion.core.options import to_list

_ACTIVITY_COLUMN_NAMES = ("activity", "event", "conceptname")

type ActionRules = dict[str, str | None]
"""The action for each activity name or wildcard pattern. None drops the activity's events."""


def build_action_rules(actions: Any, drop_activities: Sequence[str] | None) -> ActionRules:
    """Build rules from ``actions`` and ``drop_activities``, which takes precedence."""
    if is_path(actions):
        from pm4py_casenotion.io.tables import read_table

        actions = read_table(actions)
    if isinstance(actions, pd.DataFrame):
        actions = _convert_table_to_series(actions)
    if actions is not None and not isinstance(actions, Mapping | pd.Series):
        raise CaseNotionError(
            "actions must be a dict from activity to action, or a table or file with those two "
            f"columns, got {type(actions).__name__}."
        )
    rules: ActionRules = {}
    for activity, action in () if actions is None else actions.items():
        if pd.api.types.is_list_like(action):
            raise CaseNotionError(f"actions[{activity!r}] must be a single action, got {action!r}.")
        action_name = None if pd.isna(action) else to_label(action).strip() or None
        if rules.setdefault(to_label(activity), action_name) != action_name:
            raise CaseNotionError(
                f"actions maps {activity!r} to both {rules[to_label(activity)]!r} and "
                f"{action_name!r}. Keep one of them."
            )
    drop_rules: ActionRules = dict.fromkeys(map(to_label, to_list(drop_activities)))
    return drop_rules | {rule: action for rule, action in rules.items() if rule not in drop_rules}


def map_activities_to_actions(activities: pd.Index, rules: ActionRules) -> list[str | None]:
    """Return the action for each of ``activities``.

    An exact rule precedes the first matching wildcard. An unmatched activity maps to itself.

    >>> activities = pd.Index(["Quiz 1", "Quiz 2", "Cron", "Home"])
    >>> map_activities_to_actions(activities, {"Quiz *": "Quiz", "Cron": None})
    ['Quiz', 'Quiz', None, 'Home']
    """
    action_by_activity: ActionRules = {}
    matches = _match_rules(rules, activities)
    for rule in sorted(rules, key=lambda rule: (rule not in activities, "*" in rule)):
        for activity in matches[rule]:
            action_by_activity.setdefault(activity, rules[rule])
    return [action_by_activity.get(activity, activity) for activity in activities.tolist()]


def validate_action_rules(rules: ActionRules, activities: pd.Index) -> None:
    """Raise if none of ``rules`` matches ``activities``, and warn if only some do.

    A partial match is valid because one table of actions can serve several logs.
    """
    unmatched_rules = [rule for rule, names in _match_rules(rules, activities).items() if not names]
    if not unmatched_rules:
        return
    message = f"No activity in the log matches {format_items(unmatched_rules, 3)}."
    suggestion = format_suggestion(unmatched_rules[0], activities)
    if len(unmatched_rules) == len(rules):
        raise CaseNotionError(
            message + (suggestion or f" Its activities are {format_items(activities)}.")
        )
    warn(message + suggestion)


def _match_rules(rules: ActionRules, activities: pd.Index) -> dict[str, list[str]]:
    """Return the activities that each rule matches.

    ``*`` is the only wildcard, and it is literal in a rule that equals an activity name.
    """
    # A typed or pasted name can differ from the log's in whitespace.
    names_by_normalized: dict[str, list[str]] = {}
    for name in activities.tolist():
        names_by_normalized.setdefault(" ".join(name.split()), []).append(name)

    def match_rule(rule: str) -> list[str]:
        if "*" not in rule:
            return names_by_normalized.get(rule, [])
        pattern = rule.replace("[", "[[]").replace("?", "[?]")
        return [
            name
            for normalized in names_by_normalized
            if fnmatchcase(normalized, pattern)
            for name in names_by_normalized[normalized]
        ]

    return {
        rule: [rule] if rule in activities else match_rule(" ".join(rule.split())) for rule in rules
    }


def _convert_table_to_series(table: pd.DataFrame) -> pd.Series:
    columns_by_name = {normalize_column_name(column): column for column in table.columns}
    candidates = [name for name in _ACTIVITY_COLUMN_NAMES if name in columns_by_name]
    if not candidates or "action" not in columns_by_name:
        raise CaseNotionError(
            "The actions table must have the columns 'activity' and 'action', got "
            f"{format_items(table.columns)}."
        )
    activity_column, action_column = columns_by_name[candidates[0]], columns_by_name["action"]
    if table[activity_column].isna().all():
        raise CaseNotionError(f"The column {activity_column!r} of the actions table is empty.")
    return table.dropna(subset=activity_column).set_index(activity_column)[action_column]
