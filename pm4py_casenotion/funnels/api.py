"""The public function that discovers a funnel."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
from annotated_types import Ge, Gt, Lt

from pm4py_casenotion.cases.traces import load_traces
from pm4py_casenotion.core.columns import find_candidate_columns, resolve_column
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_suggestion
from pm4py_casenotion.core.label_encoding import TEXT_DTYPE, factorize_values, take_rows
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.core.options import (
    inspect_options,
    to_list,
    validate_call_options,
    validate_options,
)
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.events.loading import LOG_OPTIONS, drop_unset_options
from pm4py_casenotion.events.table import Events, resolve_activities
from pm4py_casenotion.funnels.activity_candidates import build_activity_comparisons
from pm4py_casenotion.funnels.attribute_candidates import (
    UnusableAttributeError,
    build_attribute_comparisons,
    list_attribute_columns,
)
from pm4py_casenotion.funnels.drivers import CaseOutcomes, select_drivers
from pm4py_casenotion.funnels.main_path import MainPath, find_main_path
from pm4py_casenotion.funnels.model import Funnel
from pm4py_casenotion.funnels.progress import Attempts, Step, compute_stages
from pm4py_casenotion.funnels.tables import build_step_tables, name_step, shorten_path

# A cluster-robust variance needs many clusters.
_MIN_USER_COUNT = 20


@validate_call_options
def discover_funnel(
    log: Log,
    *,
    goal: str | Sequence[str] = (),
    steps: Sequence[Any] = (),
    attributes: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    alpha: Annotated[float, Gt(0), Lt(1)] = 0.02,
    random_state: Annotated[int, Ge(0)] = 0,
    **options: Any,
) -> Funnel:
    """Find the path to a goal, the cases lost at each step, and what goes with reaching the goal.

    A log without a case id is segmented first.

    :param log: a pandas or Polars frame, an EventLog, an EventStream or a file path.
    :param goal: the activity that counts as success, or several of which any does. By default the
        last of the steps.
    :param steps: the activities that a case must take in this order; in Python, a nested list
        gives alternatives. By default the main path to the goal is found from the log.
    :param attributes: the columns to test as drivers; by default all but keys and times.
    :param ignore: columns and activities that are not drivers, such as those set by the outcome.
    :param alpha: the probability of reporting any driver in a log that has none.
    :param random_state: the seed for segmentation.
    :param options: the options for reading a log, such as ``case_id_key`` and ``dayfirst``.

    >>> from pm4py_casenotion import sample_log
    >>> discover_funnel(sample_log("journeys"), goal="subscribe").drivers["driver"][0]
    'device = phone'
    """
    known_names = inspect_options(discover_funnel)
    options = validate_options(
        drop_unset_options(options), LOG_OPTIONS, "discover_funnel", known_names
    )
    if not to_list(goal) and not to_list(steps):
        raise CaseNotionError("Pass goal, the activity that counts as success, or steps.")
    traces = load_traces(log, options, random_state).select_owned()
    events = traces.events
    goal_step = _resolve_step(events, goal, "goal")
    given_steps = [_resolve_step(events, step, "steps") for step in to_list(steps)]
    given_steps = _complete_steps(given_steps, goal_step, events.activities)
    attempts = Attempts.from_traces(traces, goal_step or given_steps[-1])
    if not attempts.is_converted.any():
        name = name_step(attempts.goal, events.activities)
        raise CaseNotionError(f"The goal {name!r} never occurs in an event with a user or case id.")
    main_path = find_main_path(attempts)
    step_table, exits = build_step_tables(
        Attempts.from_traces(traces, attempts.goal, given_steps) if given_steps else attempts,
        given_steps or shorten_path(attempts, main_path.visible_steps),
        allow_skips=not given_steps,
    )
    user_column = _find_user_column(attempts, options.get("user_key"))
    drivers, excluded = _find_drivers(attempts, main_path, user_column, attributes, ignore, alpha)
    return Funnel(
        events.activities[list(attempts.goal)].tolist(),
        len(traces),
        int(attempts.is_converted.sum()),
        step_table,
        exits,
        drivers,
        excluded,
        alpha,
        traces.describe_origin(),
    )


def _resolve_step(events: Events, names: object, option: str) -> Step:
    labels = resolve_activities(events, names, option)
    return events.activities.get_indexer(list(dict.fromkeys(labels))).tolist()


def _complete_steps(steps: list[Step], goal: Step, activities: pd.Index) -> list[Step]:
    """Return the given ``steps``, ending in ``goal``."""
    if not all(steps):
        raise CaseNotionError("steps contains an empty list. Each step needs an activity.")
    if not steps or not goal:
        return steps
    earlier_steps = steps[:-1] if set(steps[-1]) <= set(goal) else steps
    if any(set(step) & set(goal) for step in earlier_steps):
        raise CaseNotionError(
            f"goal={name_step(goal, activities)!r} must be the last of steps, or not among them."
        )
    return [*earlier_steps, goal]


def _find_user_column(attempts: Attempts, user_key: str | None) -> str | None:
    events = attempts.traces.events
    if user_key is not None:
        return resolve_column(events.source.columns, user_key, "user_key")
    if attempts.traces.segmentation is not None:
        return events.keys.stream
    # A resource that changes within cases does not own them, and is an ordinary attribute.
    for column in find_candidate_columns(events.source.columns, "user"):
        codes = factorize_values(events.source[column])[0][events.order]
        is_change = mark_run_starts(codes) & ~attempts.traces.starts
        if attempts.traces.mark_cases(is_change).mean() < 0.5:
            return column
    return None


def _find_drivers(
    attempts: Attempts,
    main_path: MainPath,
    user_column: str | None,
    attributes: Sequence[str] | None,
    ignore: Sequence[str],
    alpha: float,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return ``Funnel.drivers`` and ``Funnel.excluded``."""
    traces, events = attempts.traces, attempts.traces.events
    all_columns = events.source.columns
    for name in ignore:
        if name not in (known_names := [*all_columns, *events.activities]):
            raise CaseNotionError(
                f"ignore names {name!r}, which is neither a column nor an activity of the log."
                + format_suggestion(name, known_names)
            )
    columns = list_attribute_columns(attempts, [user_column, *ignore])
    if attributes is not None:
        columns = [resolve_column(all_columns, name, "attributes") for name in attributes]
    stages = compute_stages(traces, main_path.steps, allow_skips=True)
    families, excluded = [], []
    for column in columns:
        try:
            families.append(build_attribute_comparisons(attempts, stages, column))
        except UnusableAttributeError as reason:
            excluded.append(("attribute", str(column), str(reason)))
    family, reasons = build_activity_comparisons(
        attempts, main_path, stages, events.activities.isin(ignore)
    )
    excluded += [("activity", name, reason) for name, reason in reasons.items()]

    clusters = np.arange(len(traces))
    if user_column is not None:
        first_rows = events.order[traces.first_indices]
        codes, users = factorize_values(take_rows(events.source[user_column], first_rows))
        if len(users) >= _MIN_USER_COUNT:
            clusters = np.where(codes >= 0, codes, len(users) + clusters)
    visits = np.zeros((len(main_path.steps) + 1, len(traces)), dtype=bool)
    visits[stages, traces.case] = True
    outcomes = CaseOutcomes(
        attempts.is_converted,
        stages[traces.last_indices],
        visits,
        clusters,
        attempts.compute_cohorts(),
    )
    step_names = [name_step(step, events.activities) for step in main_path.steps]
    return (
        select_drivers([*filter(None, families), family], outcomes, step_names, alpha),
        pd.DataFrame(excluded, columns=["kind", "name", "reason"], dtype=TEXT_DTYPE),
    )
