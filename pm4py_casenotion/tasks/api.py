"""Public functions that discover the tasks of a log and label its cases with them."""

import os
from collections.abc import Sequence
from typing import Annotated, Any

from annotated_types import Ge, Lt

from pm4py_casenotion.cases.traces import Traces, load_traces
from pm4py_casenotion.core.columns import merge_stored_options, select_column_options
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_count
from pm4py_casenotion.core.label_encoding import EncodedColumn
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.core.options import (
    inspect_options,
    reject_learning_options,
    validate_call_options,
    validate_options,
)
from pm4py_casenotion.events.loading import LOG_OPTIONS, drop_unset_options, split_options
from pm4py_casenotion.events.output_log import OutputLog
from pm4py_casenotion.events.table import resolve_activities
from pm4py_casenotion.serialization.archive import resolve_model
from pm4py_casenotion.tasks.classifier import count_transitions
from pm4py_casenotion.tasks.clustering import fit_classifier
from pm4py_casenotion.tasks.description import build_transition_table, define_tasks, measure_tasks
from pm4py_casenotion.tasks.model import Tasks

TASK = "casenotion:task"
MIN_CASE_COUNT = 10


@validate_call_options
def discover_tasks(
    log: Log,
    *,
    goal: str | Sequence[str] = (),
    task_count: Annotated[int, Ge(1)] | None = None,
    min_share: Annotated[float, Ge(0), Lt(1)] = 0.02,
    random_state: Annotated[int, Ge(0)] = 0,
    **options: Any,
) -> Tasks:
    """Group the cases of ``log`` into a few named tasks, by their activities and their order.

    A log without a case id is segmented first.

    :param log: a pandas or Polars frame, an EventLog, an EventStream or a file path.
    :param goal: activities that count as success. They complete the tasks that lead to them.
    :param task_count: the maximum number of tasks; found from the log by default.
    :param min_share: the share of the cases below which a task joins the most similar one.
    :param random_state: the seed for sampling and clustering.
    :param options: the options for reading a log, such as ``case_id_key`` and ``dayfirst``.

    >>> from pm4py_casenotion import sample_log
    >>> discover_tasks(sample_log("clicks"), case_id_key="true_case").tasks.index[:2].tolist()
    ['pre_booking', 'booking_confirmed']
    """
    options |= {"goal": goal, "task_count": task_count, "min_share": min_share}
    return find_tasks(log, None, random_state=random_state, **options)[0]


@validate_call_options
def insert_tasks(
    log: Log, model: Tasks | str | os.PathLike[str] | None = None, **options: Any
) -> Log:
    """Write each case's task as ``casenotion:task``, and return a log of the same type.

    A log without a case id also gets the columns of ``segment``.

    :param log: a pandas or Polars frame, an EventLog, an EventStream or a file path.
    :param model: a result of ``discover_tasks``, or its path. By default the tasks are found in
        ``log``.
    :param options: the options of ``discover_tasks``.

    >>> from pm4py_casenotion import sample_log
    >>> log = insert_tasks(sample_log("clicks"), case_id_key="true_case")
    >>> log.loc[log["screen"] == "unlock_vehicle", "casenotion:task"].mode()[0]
    'unlock_vehicle'
    """
    return build_labeled_log(*find_tasks(log, model, **options)).convert_like(log)


def find_tasks(
    log: Log, model: Tasks | str | os.PathLike[str] | None, **options: Any
) -> tuple[Tasks, Traces]:
    """Return ``model``, fitted to ``log`` if it is None, and the cases of ``log``."""
    declared = inspect_options(discover_tasks)
    options = validate_options(
        drop_unset_options(options), declared | LOG_OPTIONS, "discover_tasks"
    )
    log_options, fit_options = split_options(options)
    if model is not None:
        model = resolve_model(model, Tasks, "discover_tasks")
        reject_learning_options(fit_options, "discover_tasks")
        log_options = merge_stored_options(model.log_options, log_options)
        return model, load_traces(log, log_options, model.random_state)
    fit_options = {name: option.default for name, option in declared.items()} | fit_options
    traces = load_traces(log, log_options, fit_options["random_state"])
    return _fit_model(traces.select_owned(), log_options, **fit_options), traces


def build_labeled_log(model: Tasks, traces: Traces) -> OutputLog:
    """Return the log of ``traces`` with the column ``casenotion:task``."""
    rows = model.definitions.index.get_indexer(model.label_cases(traces))
    return traces.build_log({TASK: EncodedColumn(model.definitions["name"], rows[traces.case])})


def _fit_model(
    traces: Traces,
    log_options: dict[str, Any],
    goal: str | Sequence[str],
    task_count: int | None,
    min_share: float,
    random_state: int,
) -> Tasks:
    goals = resolve_activities(traces.events, goal, "goal")
    if len(traces) < MIN_CASE_COUNT:
        raise CaseNotionError(
            f"The log has {format_count(len(traces), 'case')}, too few to find tasks: it needs "
            f"at least {MIN_CASE_COUNT}."
        )
    classifier = fit_classifier(traces, task_count, min_share, random_state)
    transitions = count_transitions(traces)
    labels = classifier.predict_tasks(transitions)
    definitions = define_tasks(traces, labels, len(classifier.counts), goals)
    return Tasks(
        measure_tasks(traces, labels, definitions, goals),
        build_transition_table(transitions, labels, definitions["name"]),
        traces.describe_origin(),
        classifier,
        definitions,
        goals,
        select_column_options(log_options),
        random_state,
    )
