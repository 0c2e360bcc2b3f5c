"""The report section on tasks."""

from pm4py_casenotion.report.context import ReportContext
from pm4py_casenotion.report.sections.elements import Section
from pm4py_casenotion.tasks.description import OTHER_TASK
from pm4py_casenotion.tasks.model import Tasks
from pm4py_casenotion.tasks.summary import format_path

TITLE = "Tasks"
_FINDING_PRIORITIES = (99, 94)
_MAX_PROCESS_MAPS = 4


def build_section(context: ReportContext) -> Section | None:
    """Build the table and the process maps of the report's tasks, if it has any."""
    model: Tasks | None = context.models.get("tasks")
    if model is None:
        return None
    section = Section(
        TITLE,
        "A task is a kind of case, named after the activity that it leads to. A case is complete "
        "if it gets to that activity.",
        depends_on_cases=True,
    )
    task_names = model.tasks.index.drop(OTHER_TASK, errors="ignore")
    # With a single task, its drop-outs repeat those of the funnel.
    is_redundant = len(task_names) == 1 and "funnel" in context.models
    priorities = _FINDING_PRIORITIES[:1] if is_redundant else _FINDING_PRIORITIES
    for sentence, priority in zip(model.findings(), priorities, strict=False):
        section.add_finding(sentence, priority)
    section.add_plot(model.plot.shares)
    section.add_table(
        "The tasks and their paths",
        model.tasks.assign(typical_path=model.tasks["typical_path"].map(format_path)).reset_index(),
        {
            "task": "Task",
            "cases": "Cases",
            "share": "Share%",
            "completion_rate": "Complete%",
            "goal_rate": "Reach the goal%",
            "median_duration": "Usual duration",
            "drop_out_after": "Unfinished mostly after",
            "typical_path": "Typical path",
        },
    )
    for task in task_names[:_MAX_PROCESS_MAPS]:
        section.add_plot(model.plot.process_map, task)
    section.add_method_note(
        "Tasks are clusters of cases by their activities, directly-follows pairs and endings. A "
        "mixture of Markov chains assigns each case to one. Durations are medians."
    )
    return section
