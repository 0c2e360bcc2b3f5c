"""Assignment of activities to actors and actions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.columns import normalize_column_name, resolve_column
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_count, format_items, format_suggestion
from pm4py_casenotion.core.label_encoding import encode_labels, make_label_matcher, to_label
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.journeys.journey_variants import (
    EVENT,
    NEGATIVE,
    PAPER_PLAYER_NAMES,
    POSITIVE,
    PROVIDER,
    USER,
    Step,
)
from pm4py_casenotion.journeys.preprocessing.outcomes import normalize_label
from pm4py_casenotion.serialization.codec import register_record

IGNORE = "ignore"
ROLES = (PROVIDER, USER, IGNORE)
UNKNOWN_ROLE = -1
_ROLE_ALIASES = {role: role for role in ROLES} | {
    alias: role for role, alias in PAPER_PLAYER_NAMES.items()
}
_CONFIRMATIONS = {
    **dict.fromkeys(("true", "yes", "y", "x", "1"), True),
    **dict.fromkeys(("false", "no", "n", "0"), False),
}


def parse_role(label: str) -> str | None:
    """Return the element of ``ROLES`` that ``label`` denotes, or None."""
    return _ROLE_ALIASES.get(normalize_label(label))


@register_record("journeys.actors")
@dataclass(frozen=True)
class Actors:
    """The role of each activity, or the column with each event's role, and explicit actions."""

    roles: dict[str, str]
    column: str | None
    actions: dict[str, str]
    unconfirmed: list[str] = field(default_factory=list)
    """The provider's activities whose role is a guess. They yield no advice."""
    default_role: str | None = None
    """The role of every activity if ``actors`` was not given."""

    def match_activities(self, activities: pd.Index) -> Actors:
        """Match the keys to ``activities``, which a spreadsheet may have trimmed or escaped."""
        log_activities = set(activities)
        match_label = make_label_matcher(activities)

        def match_keys(entries: dict[str, str]) -> dict[str, str]:
            exact = {name: value for name, value in entries.items() if name in log_activities}
            inexact = {match_label(name): entries[name] for name in entries if name not in exact}
            return inexact | exact

        actions = match_keys(self.actions)
        valid_names = {*log_activities, *self.roles, POSITIVE, NEGATIVE}
        if missing := [name for name in actions if name not in valid_names]:
            suggestion = format_suggestion(missing[0], log_activities)
            warn(f"actions names {format_items(missing)}, not in the log.{suggestion}")
        unconfirmed = [match_label(name) for name in self.unconfirmed]
        return replace(self, roles=match_keys(self.roles), actions=actions, unconfirmed=unconfirmed)

    def encode_roles(self, events: Events) -> IntArray:
        """Return each event's index into ``ROLES``, or ``UNKNOWN_ROLE``."""
        if self.column is None:
            codes = events.activity
            roles = [self.roles.get(name, self.default_role) for name in events.activities]
        else:
            codes, labels = events.encode_column(self.column, option="actors")
            roles = [parse_role(label) for label in labels]
        role_indices = [ROLES.index(role) if role else UNKNOWN_ROLE for role in roles]
        return np.array([*role_indices, UNKNOWN_ROLE], dtype=np.int8)[codes]

    def reject_unassigned_events(self, events: Events, is_unassigned: BoolArray) -> None:
        """Raise one error that lists the activities of all events marked in ``is_unassigned``."""
        if not is_unassigned.any():
            return
        activities = events.activities[np.unique(events.activity[is_unassigned])]
        message = (
            f"No actor is given for {format_count(len(activities), 'activity')}: "
            f"{format_items(activities, 200)}."
        )
        if self.column is not None:
            values = encode_labels(events.column(self.column)[is_unassigned], "(empty)")[1]
            raise CaseNotionError(
                f"{message} The column {self.column!r} must hold 'provider' or 'user', got "
                f"{format_items(values, 5)}."
            )
        if unused := sorted(set(self.roles) - {*events.activities, POSITIVE, NEGATIVE}):
            message += f" The log has no {format_items(unused, 5)}."
        raise CaseNotionError(
            f"{message} Assign each to 'provider', 'user' or 'ignore', or exclude it with "
            "keep_activities. draft_actors creates an initial table."
        )

    def make_step(self, activity: str, role: str, step_name: str, kind: str = EVENT) -> Step:
        """Return a step. By default each provider step is an action and all user steps are one."""
        action = self.actions.get(activity, step_name if role == PROVIDER else USER)
        return Step(role, action, step_name, kind)

    def make_terminal_step(self, kind: str) -> Step:
        """Return the step of ``kind`` that ends a journey, by default a user step."""
        role = PROVIDER if self.roles.get(kind) == PROVIDER else USER
        return self.make_step(kind, role, kind, kind)


def parse_actors(actors: Any, actions: Any) -> Actors:
    """Parse ``actors`` (a mapping, an actor table, a column name or None) and ``actions``."""
    if actions is not None and not isinstance(actions, Mapping | pd.Series):
        raise CaseNotionError(
            f"actions must map activities to action names, got {type(actions).__name__}."
        )
    action_names = _parse_entries(() if actions is None else actions.items(), "actions")
    if actors is None:
        return Actors({}, None, action_names, default_role=USER)
    confirmations: dict[str, str] | None = None
    if isinstance(actors, str):
        return Actors({}, actors, action_names)
    if isinstance(actors, pd.DataFrame):
        actors, table_actions, confirmations = _parse_actor_table(actors)
        action_names = table_actions | action_names
    elif not isinstance(actors, Mapping | pd.Series):
        raise CaseNotionError(
            "actors must map each activity to 'provider' or 'user', name a column, or be a table "
            f"from draft_actors, got {type(actors).__name__}."
        )
    labels = _parse_entries(actors.items(), "actors")
    roles = {name: role for name, label in labels.items() if (role := parse_role(label))}
    if invalid := {name: label for name, label in labels.items() if name not in roles}:
        raise CaseNotionError(
            "Each value of actors must be 'provider', 'user' or 'ignore', got "
            f"{format_items(set(invalid.values()), 5)} for {format_items(invalid, 5)}."
        )
    unconfirmed = [] if confirmations is None else _list_unconfirmed(roles, confirmations)
    return Actors(roles, None, action_names, unconfirmed)


def _list_unconfirmed(roles: dict[str, str], confirmations: dict[str, str]) -> list[str]:
    """Return the provider's activities whose cell in the column ``confirmed`` is false or empty."""
    if invalid := set(map(normalize_label, confirmations.values())) - _CONFIRMATIONS.keys():
        raise CaseNotionError(
            "The column 'confirmed' of the actor table must hold 'yes' or 'no', got "
            f"{format_items(sorted(invalid), 5)}."
        )
    return [
        name
        for name, role in roles.items()
        if role == PROVIDER and not _CONFIRMATIONS[normalize_label(confirmations.get(name, "no"))]
    ]


def _parse_entries(entries: Iterable[tuple[Any, Any]], source_name: str) -> dict[str, str]:
    """Return the non-empty ``entries`` as labels, rejecting conflicting duplicates."""
    labels: dict[str, str] = {}
    for activity, value in entries:
        if not pd.api.types.is_scalar(value):
            raise CaseNotionError(
                f"{source_name} must map each activity to one name, got {value!r} for {activity!r}."
            )
        if pd.isna(activity) or pd.isna(value) or not (label := to_label(value).strip()):
            continue
        first_label = labels.setdefault(to_label(activity), label)
        if normalize_label(first_label) != normalize_label(label):
            raise CaseNotionError(
                f"{source_name} maps {activity!r} to both {first_label!r} and {label!r}."
            )
    return labels


def _parse_actor_table(
    table: pd.DataFrame,
) -> tuple[dict[str, str], dict[str, str], dict[str, str] | None]:
    """Return each activity's actor, action and, if ``table`` has that column, confirmation."""
    if table.index.name and table.index.name not in table:
        table = table.reset_index()
    column_names = set(map(normalize_column_name, table.columns))
    if not {"activity", "actor"} <= column_names:
        raise CaseNotionError(
            "The actor table needs the columns 'activity' and 'actor', and may have 'action'; got "
            f"{format_items(table.columns)}."
        )

    def parse_column(name: str) -> dict[str, str]:
        activities = table[resolve_column(table, "activity", "actors")]
        values = table[resolve_column(table, name, "actors")]
        return _parse_entries(zip(activities, values, strict=True), "The actor table")

    return (
        parse_column("actor"),
        parse_column("action") if "action" in column_names else {},
        parse_column("confirmed") if "confirmed" in column_names else None,
    )
