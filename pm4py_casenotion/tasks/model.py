"""The result of ``discover_tasks``."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from pm4py_casenotion.cases.traces import Traces
from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.display import render_notebook_html
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items, format_suggestion
from pm4py_casenotion.serialization.codec import register_record
from pm4py_casenotion.tasks.classifier import NO_TASK, TaskClassifier, count_transitions
from pm4py_casenotion.tasks.description import OTHER_TASK, build_transition_table, measure_tasks
from pm4py_casenotion.tasks.summary import format_summary, list_findings

if TYPE_CHECKING:
    import networkx as nx

    from pm4py_casenotion.plotting.tasks import TaskPlots


@register_record("tasks.model")
@dataclass(frozen=True, eq=False, repr=False)
class Tasks:
    """The kinds of case in a log. ``insert_tasks(log, model)`` applies them to another log."""

    tasks: pd.DataFrame
    """One row per task, largest first, and a last row "(other)" for cases that show no task."""
    transitions: pd.DataFrame
    """The directly-follows counts of each task. A null source or target is a case boundary."""
    notes: list[str]
    classifier: TaskClassifier
    definitions: pd.DataFrame
    """The name and the end activity of each label of ``classifier``."""
    goal: list[str]
    log_options: dict[str, Any]
    random_state: int

    def findings(self) -> list[str]:
        """Return the main results as plain sentences."""
        return list_findings(self.tasks)

    def label_cases(self, traces: Traces) -> IntArray:
        """Return the label of each case. Events without a user or a case id get ``NO_TASK``."""
        labels = self.classifier.predict_tasks(count_transitions(traces))
        labels[traces.events.unowned[traces.first_indices]] = NO_TASK
        if (labels == NO_TASK).all():
            raise CaseNotionError(
                f"No case has the activities of any task of the model in the column "
                f"{traces.events.keys.activity!r}. Check activity_key, or leave out the model."
            )
        return labels

    def measure_traces(self, traces: Traces) -> Tasks:
        """Return a copy with the same tasks, whose tables describe ``traces``."""
        labels, names = self.label_cases(traces), self.definitions["name"]
        return replace(
            self,
            tasks=measure_tasks(traces, labels, self.definitions, self.goal),
            transitions=build_transition_table(count_transitions(traces), labels, names),
            notes=traces.describe_origin(),
        )

    def rename(self, names: Mapping[str, str]) -> Tasks:
        """Return a copy in which each task in ``names`` has the name that it maps to."""
        for task in names:
            self._validate_task(task)
        mapping = {task: str(names.get(task, task)) for task in self.definitions["name"]}
        if len(set(mapping.values())) < len(mapping) or mapping[OTHER_TASK] != OTHER_TASK:
            raise CaseNotionError(
                f"names={dict(names)!r} must leave every task a distinct name, and cannot "
                f"rename {OTHER_TASK!r}."
            )
        return replace(
            self,
            tasks=self.tasks.rename(index=mapping),
            transitions=self.transitions.assign(task=self.transitions["task"].map(mapping)),
            definitions=self.definitions.assign(name=self.definitions["name"].map(mapping)),
        )

    def get_transitions(self, task: str) -> pd.DataFrame:
        """Return the rows of ``transitions`` that belong to ``task``."""
        self._validate_task(task)
        return self.transitions[self.transitions["task"] == task]

    def process_map(self, task: str) -> nx.DiGraph:
        """Return the directly-follows graph of ``task``.

        Edges have a ``count``, and nodes the numbers of cases that they start and end, as
        ``starts`` and ``ends``.
        """
        import networkx as nx

        table = self.get_transitions(task)
        graph = nx.DiGraph()
        graph.add_nodes_from(table["target"].dropna(), starts=0, ends=0)
        for source, target, count in table[["source", "target", "count"]].itertuples(index=False):
            if pd.isna(source):
                graph.nodes[target]["starts"] = count
            elif pd.isna(target):
                graph.nodes[source]["ends"] = count
            else:
                graph.add_edge(source, target, count=count)
        return graph

    @property
    def plot(self) -> TaskPlots:
        """The plots of the model, as in ``model.plot.shares()``."""
        from pm4py_casenotion.plotting.tasks import TaskPlots

        return TaskPlots(self)

    def __repr__(self) -> str:
        return format_summary(self.tasks, self.notes)

    def _repr_html_(self) -> str:
        summary = "\n".join([*self.findings(), *self.notes])
        return render_notebook_html(summary, {"Tasks": self.tasks}, len(self.tasks))

    def _validate_task(self, task: str) -> None:
        if task not in (names := self.tasks.index):
            raise CaseNotionError(
                f"task={task!r} is not in the model.{format_suggestion(task, names)} "
                f"Its tasks are {format_items(names)}."
            )
