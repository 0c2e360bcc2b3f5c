"""The public functions for behaviour patterns."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple

import pandas as pd
from annotated_types import Ge, Le
from threadpoolctl import threadpool_limits

from pm4py_casenotion.core.columns import resolve_column, select_column_options
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.core.options import (
    inspect_options,
    reject_learning_options,
    to_list,
    validate_call_options,
    validate_option_names,
    validate_options,
)
from pm4py_casenotion.core.registry import (
    get_variant,
    get_variant_options,
    validate_variant_options,
)
from pm4py_casenotion.events.loading import LOG_OPTIONS, drop_unset_options, split_options
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.patterns.insertion import build_labeled_log
from pm4py_casenotion.patterns.mining import mine_patterns
from pm4py_casenotion.patterns.model import Patterns, load_log_for_model
from pm4py_casenotion.patterns.preprocessing.actions import build_action_rules
from pm4py_casenotion.patterns.preprocessing.pipeline import (
    Preparation,
    get_session_options,
    load_user_events,
    resolve_session_source,
)
from pm4py_casenotion.patterns.preprocessing.sessions import Sessions
from pm4py_casenotion.patterns.scoring.user_scores import score_users
from pm4py_casenotion.patterns.variants import DEFAULT_VARIANT
from pm4py_casenotion.serialization.archive import resolve_model


class PatternAnalysis(NamedTuple):
    """A model with the events, sessions and user scores of one log."""

    model: Patterns
    events: Events
    sessions: Sessions
    scores: pd.DataFrame


@validate_call_options
def discover_patterns(
    log: Log,
    *,
    variant: str | None = None,
    activity_key: str | None = None,
    timestamp_key: str | None = None,
    user_key: str | None = None,
    case_id_key: str | None = None,
    actions: dict[str, str | None] | pd.DataFrame | str | os.PathLike[str] | None = None,
    drop_activities: Sequence[str] | None = None,
    placeholders: Sequence[str] | None = None,
    sessions: Any = None,
    group_key: str | None = None,
    outcome_key: str | None = None,
    window: Annotated[int, Ge(2), Le(50)] | None = None,
    n_motifs: Annotated[int, Ge(1), Le(1000)] | None = None,
    resamples: Annotated[int, Ge(0)] = 20,
    random_state: Annotated[int, Ge(0)] = 0,
    **options: Any,
) -> Patterns:
    """Find the sequences of actions that some users follow much more often than others.

    The method is that of Codish, Rabin and Ravid (2019), "User behavior pattern detection in
    unstructured processes". The default variant adds a volume correction and a permutation test.

    :param log: a pandas or Polars DataFrame, an EventLog, an EventStream or a file path.
    :param variant: the miner: shuffle (the default), paper or a plugin's.
    :param activity_key: the activity column; detected from the column names by default.
    :param timestamp_key: the timestamp column; detected from the column names by default.
    :param user_key: the user column; detected from the column names by default.
    :param case_id_key: the column of existing cases, which become the sessions.
    :param actions: maps activities to actions: a dict, or a table or file with the columns
        activity and action. A * in an activity matches any text; an empty action drops it.
    :param drop_activities: activities to exclude, such as system events. A * matches any text.
    :param placeholders: user names that denote no user; NONE, N/A and similar by default.
    :param sessions: "cases", the name of a segmenter, or a model from discover_case_notion. By
        default the log's cases if it has any, otherwise a 30-minute timeout.
    :param group_key: a column, such as the course, within whose values users are compared.
    :param outcome_key: a column with one value per user, such as a grade, to correlate with.
    :param window: the number of steps in a motif; by default the knee of the window table.
    :param n_motifs: the number of most frequent motifs to consider; selected by default.
    :param resamples: the number of refits on half of the users for stability; 0 for none.
    :param random_state: the seed of the permutations, initial points and resamples.
    :param options: options of the miner and the segmenter (see ``list_variants``), such as
        ``min_loading`` and ``timeout``, and options for reading files and timestamps.

    >>> from pm4py_casenotion import sample_log
    >>> model = discover_patterns(sample_log("course"))
    >>> model.scores.columns.tolist()
    ['P1', 'P2', 'P3']
    """
    named_options = {
        name: value for name, value in locals().items() if name not in ("log", "options")
    }
    return find_patterns(log, None, named_options | options).model


@validate_call_options
def insert_patterns(
    log: Log, model: Patterns | str | os.PathLike[str] | None = None, **options: Any
) -> Log:
    """Return a log of the same type with each user's patterns added to their events.

    Writes ``casenotion:pattern`` (the user's strongest high pattern, such as P2, or "none"),
    ``casenotion:pattern_name``, ``casenotion:pattern_group`` (all their high patterns), and for
    each pattern ``casenotion:pattern_score:P1`` and ``casenotion:pattern_class:P1``. All events
    and existing cases are preserved. A log without cases gets its sessions as cases.

    :param log: a pandas or Polars DataFrame, an EventLog, an EventStream or a file path.
    :param model: a result of ``discover_patterns`` or its file; by default fitted to ``log``.
    :param options: those of ``discover_patterns``. With ``model``, only those for reading the log.

    >>> from pm4py_casenotion import sample_log
    >>> sorted(insert_patterns(sample_log("course"))["casenotion:pattern"].unique())
    ['P1', 'P2', 'P3', 'none']
    """
    if model is None:
        options.setdefault("resamples", 0)  # No column depends on stability.
    fitted_model, events, sessions, scores = find_patterns(log, model, options)
    sessions = replace(sessions)  # Frees the cached steps before the output is built.
    return build_labeled_log(events, sessions, fitted_model, scores).convert_like(log)


def find_patterns(
    log: Log, model: Patterns | str | os.PathLike[str] | None, options: Mapping[str, Any]
) -> PatternAnalysis:
    """Apply ``model`` to ``log``, or fit a model with ``options`` if ``model`` is None."""
    log_options, fit_options = split_options(drop_unset_options(options))
    if model is None:
        return _fit_model(log, log_options, fit_options)
    stored_model = resolve_model(model, Patterns, "discover_patterns")
    stored_options = {"variant": stored_model.variant, "random_state": stored_model.random_state}
    conflicting_names = [
        name for name, value in fit_options.items() if (name, value) not in stored_options.items()
    ]
    fit_option_names = {
        *inspect_options(discover_patterns),
        *get_variant_options(get_variant("pattern_miners", DEFAULT_VARIANT)),
        *get_session_options(None),
    }
    reject_learning_options(
        [name for name in conflicting_names if name in fit_option_names], "discover_patterns"
    )
    validate_option_names(conflicting_names, LOG_OPTIONS, "A stored model")
    events, sessions = load_log_for_model(stored_model, log, log_options)
    scores = score_users(sessions, stored_model.measure, stored_model.weights)
    return PatternAnalysis(stored_model, events, sessions, scores)


def _fit_model(log: Log, log_options: dict[str, Any], options: dict[str, Any]) -> PatternAnalysis:
    """Fit a model to ``log`` with the ``options`` of the verb, the segmenter and the miner."""
    declared = inspect_options(discover_patterns)
    verb_options = {name: options.pop(name, option.default) for name, option in declared.items()}
    settings = SimpleNamespace(**validate_options(verb_options, declared, "discover_patterns"))
    miner = get_variant("pattern_miners", settings.variant or DEFAULT_VARIANT)
    source = resolve_session_source(settings.sessions)
    segmenter_names = get_session_options(source).keys() - get_variant_options(miner).keys()
    segmenter_options = {
        name: options.pop(name) for name in sorted(segmenter_names & options.keys())
    }
    miner_options = validate_variant_options(
        miner, options, also=[*declared, *LOG_OPTIONS, *segmenter_names]
    )
    rules = build_action_rules(settings.actions, settings.drop_activities)

    placeholders = settings.placeholders
    if placeholders is not None:
        placeholders = list(map(str, to_list(placeholders)))
    events = load_user_events(log, log_options, settings.group_key, placeholders)
    outcome = (
        None if settings.outcome_key is None else _extract_outcome(events, settings.outcome_key)
    )
    preparation = Preparation.from_events(
        events, rules, settings.group_key, source, segmenter_options, settings.random_state
    )
    preparation = replace(preparation, placeholders=placeholders)
    sessions = preparation.build_sessions(events)
    if not len(sessions):
        raise CaseNotionError(
            f"actions and drop_activities remove all {len(events):,} events. Drop fewer activities."
        )

    mining_options = {name: getattr(settings, name) for name in ("window", "n_motifs", "resamples")}
    # On many small matrices, BLAS threads cost more in synchronization than they save.
    with threadpool_limits(1, "blas"):
        model_fields = mine_patterns(
            sessions, miner, miner_options, random_state=settings.random_state, **mining_options
        )
    model = Patterns(
        miner.name,
        {**drop_unset_options(mining_options), **miner_options},
        settings.random_state,
        select_column_options(log_options),
        preparation,
        **model_fields,
    )
    if outcome is not None:
        model = replace(model, outcomes=model.relate(outcome))
    return PatternAnalysis(model, events, sessions, model.scores)


def _extract_outcome(events: Events, outcome_key: str) -> pd.Series:
    """Return each user's distinct values of the column ``outcome_key``, indexed by user."""
    column_name = resolve_column(events.source.columns, outcome_key, "outcome_key")
    user_events = events.select_owned()
    pairs = pd.DataFrame({"user": user_events.stream, "value": user_events.column(column_name)})
    pairs = pairs.drop_duplicates()
    return pairs["value"].set_axis(events.streams[pairs["user"]]).rename(column_name)
