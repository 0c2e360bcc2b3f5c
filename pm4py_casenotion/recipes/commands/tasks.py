"""The flags and recipe keys of ``casenotion tasks``."""

from pm4py_casenotion.recipes.commands.base import (
    FileInput,
    LogInput,
    LogOutput,
    OtherOutput,
    TableOutput,
    register_command,
)
from pm4py_casenotion.recipes.schema import Command


@register_command("tasks")
class TasksCommand(Command):
    """Group the cases into a few named tasks, and write each case's task on the log.

    :param log: the log: CSV, XES, Parquet or xlsx
    :param output: write the log with each case's task
    :param table: write the tasks as CSV, or the tasks and their transitions as xlsx
    :param plot: draw the tasks' shares and completion as PNG, SVG or HTML
    :param model: assign the cases to the tasks of a stored model
    :param save_model: store the model
    """

    summary = "find the tasks that users attempt, and how often they complete them"
    verbs = ("discover_tasks", "insert_tasks")

    log: LogInput
    output: LogOutput = None
    table: TableOutput = None
    plot: OtherOutput = None
    model: FileInput = None
    save_model: OtherOutput = None
