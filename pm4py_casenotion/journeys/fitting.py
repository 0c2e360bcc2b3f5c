"""Fitting of a game from the validated options of ``discover_game``."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pm4py_casenotion.core.columns import select_column_options
from pm4py_casenotion.core.durations import Duration, parse_duration_seconds
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.events.loading import load_events
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.journeys.effects.estimation import estimate_effects
from pm4py_casenotion.journeys.learning.game_building import (
    DEFAULT_VARIANT,
    LearningSettings,
    learn_arena,
    warn_about_missing_edges,
)
from pm4py_casenotion.journeys.model import JourneyGame
from pm4py_casenotion.journeys.preprocessing.actors import parse_actors
from pm4py_casenotion.journeys.preprocessing.outcomes import Outcomes, to_labels
from pm4py_casenotion.journeys.preprocessing.pipeline import Preprocessor

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods")


@dataclass(frozen=True)
class GameLearner:
    """The options of ``discover_game``, validated before the log is read."""

    preprocessor: Preprocessor
    settings: LearningSettings
    log_options: dict[str, Any]
    adjust_for: Sequence[str] | None

    def load_events(self, log: Log) -> Events:
        """Read ``log``, grouped by case. ``lifecycle`` selects among all recorded rows."""
        as_recorded = bool(self.preprocessor.lifecycle)
        return load_events(log, "case", as_recorded=as_recorded, **self.log_options)

    def resolve_preprocessor(self, events: Events) -> Preprocessor:
        """Return the preprocessor with the labels and the timeout of the full log ``events``."""
        return self.preprocessor.resolve_labels(events).resolve_timeout(events)

    def fit_game(self, events: Events) -> JourneyGame:
        """Learn the game of all ``events``."""
        return self.fit_subset(events, self.resolve_preprocessor(events), int(events.time.max()))

    def fit_subset(self, events: Events, preprocessor: Preprocessor, log_end: int) -> JourneyGame:
        """Learn the game of ``events`` with the full log's ``preprocessor`` and ``log_end``."""
        journeys, journey_counts, event_steps = preprocessor.extract_journeys(events, log_end)
        effects = estimate_effects(
            events,
            preprocessor,
            event_steps,
            adjust_for=self.adjust_for,
            min_support=self.settings.min_support,
            random_state=self.settings.random_state,
        )
        game = JourneyGame(
            learn_arena(journeys, self.settings),
            self.settings,
            journeys,
            journey_counts,
            preprocessor,
            select_column_options(self.log_options),
            effects,
        )
        if self.settings.variant != DEFAULT_VARIANT:
            warn_about_missing_edges(journeys, game.paths)
        return game


def build_preprocessor(options: Mapping[str, Any]) -> Preprocessor:
    """Return the preprocessor for ``options``, which has every option of ``discover_game``."""
    keep_activities, number_repeats = options["keep_activities"], options["number_repeats"]
    outcomes = Outcomes(
        to_labels(options["success"]),
        to_labels(options["failure"]),
        options["outcome_key"],
        _parse_timeout_seconds(options["abandoned_after"]),
    )
    return Preprocessor(
        outcomes,
        parse_actors(_load_actor_table(options["actors"]), options["actions"]),
        keep_activities=None if keep_activities is None else to_labels(keep_activities),
        lifecycle=to_labels(options["lifecycle"]) or None,
        cut_at_outcome=options["cut_at_outcome"],
        collapse_repeats=options["collapse_repeats"],
        number_repeats=number_repeats
        if isinstance(number_repeats, bool)
        else to_labels(number_repeats),
        min_variant_count=options["min_variant_count"],
    )


def _parse_timeout_seconds(timeout: Duration | None) -> float | None:
    if isinstance(timeout, str) and timeout.strip().lower() == "never":
        return math.inf
    return None if timeout is None else parse_duration_seconds(timeout, "abandoned_after")


def _load_actor_table(actors: Any) -> Any:
    """Return the table at ``actors`` if it is a file path, else ``actors`` unchanged."""
    has_table_suffix = isinstance(actors, str) and Path(actors).suffix.lower() in _TABLE_SUFFIXES
    if not has_table_suffix and not isinstance(actors, os.PathLike):
        return actors
    from pm4py_casenotion.io.tables import read_table

    return read_table(actors)
