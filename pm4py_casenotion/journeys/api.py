"""The public verbs for journey games."""

import datetime as dt
import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import pandas as pd
from annotated_types import Ge, Le

from pm4py_casenotion.core.columns import merge_stored_options
from pm4py_casenotion.core.durations import Duration
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.core.options import (
    inspect_options,
    reject_learning_options,
    to_list,
    validate_call_options,
    validate_option_names,
    validate_options,
    validate_required_options,
)
from pm4py_casenotion.core.registry import get_variant, validate_variant_options
from pm4py_casenotion.events.loading import LOG_OPTIONS, load_events, split_options
from pm4py_casenotion.events.output import build_log_with_columns
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.journeys.analysis.comparison import Comparison, run_permutation_test
from pm4py_casenotion.journeys.analysis.resampling import ConfidenceLevel, ResampleCount
from pm4py_casenotion.journeys.fitting import GameLearner, build_preprocessor
from pm4py_casenotion.journeys.insertion import compute_game_columns
from pm4py_casenotion.journeys.learning.alergia import DEFAULT_EPSILON, Epsilon
from pm4py_casenotion.journeys.learning.game_building import (
    DEFAULT_MIN_SUPPORT,
    DEFAULT_VARIANT,
    SHARED_OPTIONS,
    LearningSettings,
)
from pm4py_casenotion.journeys.model import JourneyGame
from pm4py_casenotion.journeys.preprocessing.actor_inference import infer_actors
from pm4py_casenotion.journeys.preprocessing.grouping import split_by_column, split_by_date
from pm4py_casenotion.serialization.archive import resolve_model


@validate_call_options
def discover_game(
    log: Log,
    *,
    success: str | Sequence[str],
    failure: str | Sequence[str] | None = None,
    outcome_key: str | None = None,
    actors: Mapping[str, str] | pd.DataFrame | str | os.PathLike[str] | None = None,
    actions: Mapping[str, str] | pd.Series | None = None,
    adjust_for: str | Sequence[str] | None = None,
    epsilon: Epsilon = DEFAULT_EPSILON,
    weight_offset: Annotated[float, Ge(-1), Le(1)] = 0,
    do_nothing: bool = False,
    min_support: Annotated[int, Ge(1)] = DEFAULT_MIN_SUPPORT,
    abandoned_after: Duration | None = None,
    lifecycle: str | Sequence[str] | None = None,
    cut_at_outcome: bool = False,
    keep_activities: Sequence[str] | None = None,
    collapse_repeats: bool = False,
    number_repeats: bool | Sequence[str] = False,
    min_variant_count: Annotated[int, Ge(1)] = 1,
    variant: str | None = None,
    activity_key: str | None = None,
    timestamp_key: str | None = None,
    case_id_key: str | None = None,
    random_state: Annotated[int, Ge(0)] = 0,
    **options: Any,
) -> JourneyGame:
    """Learn a game between a provider and its users, to find where and why users are lost.

    Follows Kobialka et al., *Stochastic Games for User Journeys* (2024), sections 4 to 6. Each
    case is a journey. Journeys without an outcome fail if they have long been inactive, and are
    otherwise counted and excluded. The advice is estimated from the outcomes, not from the game.

    :param log: a pandas or Polars frame, an EventLog, an EventStream or a file path.
    :param success: the activities, or values of the outcome column, that denote success.
    :param failure: those that denote failure. With an outcome column, the default is all its
        other non-empty values.
    :param outcome_key: the column that holds the outcome. A case's last value applies.
    :param actors: a column of "provider" and "user", or an actor table or its file. In Python
        also a mapping by activity, in which "positive" and "negative" denote the outcomes.
        Without it, the game has bottlenecks and no advice.
    :param actions: the action of each activity; activities that share one are random results of
        one move. By default each provider activity is an action, and all user activities are one.
    :param adjust_for: the columns that the advice is adjusted for, besides the journey's history.
        By default all that were known before the choice.
    :param epsilon: above 0 and at most 2. A larger value merges fewer states.
    :param weight_offset: subtracted from each move's weight, on a scale from -1 to 1, so that a
        move that is uninformative about the outcome still costs gas.
    :param do_nothing: let the user pass the turn wherever the provider could move instead.
    :param min_support: restrict the provider to choices observed this often, and to the most
        frequent choice of each state. The paper uses 1.
    :param abandoned_after: classify an open journey as a failure if it has been inactive for this
        long at the end of the log, such as "30 days", or "never". By default the longest
        pause of 99% of the journeys.
    :param lifecycle: keep only events with these lifecycle transitions, such as "complete".
    :param cut_at_outcome: drop the events after a journey's first success or failure activity.
    :param keep_activities: keep only these activities. The outcome is determined first.
    :param collapse_repeats: count consecutive repeats of an activity once.
    :param number_repeats: rename the second "offer" of a journey to "offer #2", for all
        activities or the listed ones.
    :param min_variant_count: exclude the variants that have fewer journeys than this.
    :param variant: the game builder: alergia (the default), aalpy or a plugin's.
    :param activity_key: the activity column; by default detected by name.
    :param timestamp_key: the timestamp column; by default detected by name.
    :param case_id_key: the column that identifies journeys; by default detected by name.
    :param random_state: the seed of the bootstrap and of the cross-fitting.
    :param options: the variant's options, and those for reading files and timestamps.

    >>> from pm4py_casenotion import sample_log
    >>> log = sample_log("journeys")
    >>> game = discover_game(log, success="subscribe", failure="cancel", actors="actor")
    >>> game.advice["action"].iloc[0]
    'offer a call'
    """
    arguments = {name: value for name, value in locals().items() if name not in ("log", "options")}
    learner = _build_learner(arguments | options, "discover_game")
    return learner.fit_game(learner.load_events(log))


def insert_game(
    log: Log, model: JourneyGame | str | os.PathLike[str] | None = None, **options: Any
) -> Log:
    """Return ``log``, in the same type, with each event's game state, also for running cases.

    The columns hold the values after the event: ``casenotion:state``,
    ``casenotion:success_probability`` (the model's bound Q1 from that state),
    ``casenotion:observed_success`` (the success rate of the model's journeys from that state),
    ``casenotion:gas``, and ``casenotion:fits_game``, which is false from a case's first step
    without an edge.

    :param model: a result of ``discover_game``, or its file. By default the game is learned from
        this log, with the options of ``discover_game``.
    :param options: with a model, only the options for reading the log.

    >>> from pm4py_casenotion import sample_log
    >>> log = sample_log("journeys")
    >>> log = insert_game(log, success="subscribe", failure="cancel", actors="actor")
    >>> log.loc[log["concept:name"] == "cancel", "casenotion:success_probability"].unique().tolist()
    [0.0]
    """
    game, events = load_game_and_events(log, model, options)
    return build_log_with_columns(events, compute_game_columns(game, events)).convert_like(log)


@validate_call_options
def compare_games(
    log: Log,
    *,
    by: str | None = None,
    groups: Sequence[str] | None = None,
    split_at: str | dt.date | None = None,
    resamples: ResampleCount | None = None,
    level: ConfidenceLevel = 0.95,
    **options: Any,
) -> Comparison[JourneyGame]:
    """Learn a game for each of two groups or periods, and test the differences for significance.

    :param by: the column that assigns journeys to two groups. A journey's last value applies.
    :param groups: the two values to compare, if the column has more.
    :param split_at: compare the journeys that started before this date with the later ones.
    :param resamples: the number of resamples for the intervals; 200, or 50 for a large game.
    :param level: the confidence level of the intervals.
    :param options: those of ``discover_game``.

    >>> from pm4py_casenotion import sample_log
    >>> options = {"success": "subscribe", "failure": "cancel", "actors": "actor"}
    >>> compare_games(sample_log("journeys"), by="device", resamples=40, **options).within_noise
    False
    """
    learner = _build_learner(options, "compare_games")
    events = learner.load_events(log)
    preprocessor = learner.resolve_preprocessor(events)
    if by is not None and split_at is None:
        masks = split_by_column(events, by, groups)
    elif by is None and split_at is not None:
        masks = split_by_date(events, split_at)
    else:
        raise CaseNotionError(
            f"Pass either a column with by or a date with split_at, got {by=} and {split_at=}."
        )
    games, log_end = {}, int(events.time.max())
    for name, mask in masks.items():
        try:
            games[name] = learner.fit_subset(events.select(mask), preprocessor, log_end)
        except CaseNotionError as error:
            raise CaseNotionError(f"In the group {name!r}: {error}") from None
    return run_permutation_test(games, resamples, level)


def draft_actors(log: Log, **options: Any) -> pd.DataFrame:
    """Infer the actor of each activity, as a table to correct and pass as ``actors``.

    ``actor`` can be "provider", "user" or "ignore". Give the same ``action`` to activities that
    are random results of one move; an empty one means the default. ``reason`` names the evidence:
    a role column, a staff column, or an English word in the activity's name. Only a role
    column sets ``confirmed``; a provider's activity yields no advice until you set it to true.

    :param options: the options for reading the log, such as ``activity_key``.

    >>> from pm4py_casenotion import sample_log
    >>> draft = draft_actors(sample_log("journeys").drop(columns="actor"))
    >>> draft.set_index("activity").loc["send welcome mail", ["actor", "reason"]].tolist()
    ['provider', "the word 'send'"]
    """
    validate_option_names(options, LOG_OPTIONS, "draft_actors")
    return infer_actors(load_events(log, "case", **options))


def load_game_and_events(
    log: Log, model: JourneyGame | str | os.PathLike[str] | None, options: Mapping[str, Any]
) -> tuple[JourneyGame, Events]:
    """Return ``model``, or the game learned from ``log`` if it is None, and the log's events."""
    if model is None:
        learner = _build_learner(options, "A game")
        events = learner.load_events(log)
        return learner.fit_game(events), events
    game = resolve_model(model, JourneyGame, "discover_game")
    log_options, other_options = split_options(options)
    stored = {"variant": game.settings.variant, "random_state": game.settings.random_state}
    conflicting_names = [
        name
        for name, value in other_options.items()
        if value is not None and (name, value) not in stored.items()
    ]
    learning_names = sorted(inspect_options(discover_game).keys() & conflicting_names)
    reject_learning_options(learning_names, "discover_game")
    validate_option_names(conflicting_names, LOG_OPTIONS, "A stored game")
    # A game without effects is from model format 1, which was learned from all recorded rows.
    as_recorded = game.effects is None or bool(game.preprocessor and game.preprocessor.lifecycle)
    log_options = merge_stored_options(game.log_options, log_options)
    return game, load_events(log, "case", as_recorded=as_recorded, **log_options)


def _build_learner(options: Mapping[str, Any], owner: str) -> GameLearner:
    """Validate ``options`` against ``discover_game`` and the variant. Errors name ``owner``."""
    declared = inspect_options(discover_game)
    log_options, other_options = split_options(options)
    game_options = {name: other_options.pop(name) for name in declared if name in other_options}
    variant = get_variant("game_builders", game_options.get("variant") or DEFAULT_VARIANT)
    defaults = {name: option.default for name, option in declared.items()}
    values = defaults | validate_options(game_options, declared, owner, partial=True)
    shared = {name: values[name] for name in SHARED_OPTIONS}
    # Unknown names come first, because a misspelled required option is also a missing one.
    parsed = validate_variant_options(
        variant, other_options, [*declared, *LOG_OPTIONS], shared=shared
    )
    validate_required_options(game_options, declared, owner)
    variant_options = {name: parsed[name] for name in other_options}
    settings = LearningSettings(variant.name, **shared, options=variant_options)
    adjust_for = None if values["adjust_for"] is None else to_list(values["adjust_for"])
    return GameLearner(build_preprocessor(values), settings, log_options, adjust_for)
