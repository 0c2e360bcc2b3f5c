"""Run ``casenotion tasks``."""

from typing import Any

from pm4py_casenotion.cli.terminal import print_result
from pm4py_casenotion.io.compression import get_format_suffix
from pm4py_casenotion.io.logs import write_log
from pm4py_casenotion.io.tables import write_table
from pm4py_casenotion.recipes.commands.tasks import TasksCommand
from pm4py_casenotion.serialization.archive import write_model
from pm4py_casenotion.tasks.api import build_labeled_log, find_tasks


def run_command(arguments: TasksCommand, options: dict[str, Any]) -> None:
    """Fit or apply a task model, print its summary and write the requested outputs."""
    model, traces = find_tasks(arguments.log, arguments.model, **options)
    if arguments.model:
        model = model.measure_traces(traces.select_owned())
    print_result(model)
    if arguments.output:
        write_log(build_labeled_log(model, traces).to_frame(), arguments.output)
    if arguments.table:
        sheets = {"Tasks": model.tasks, "Transitions": model.transitions}
        is_workbook = get_format_suffix(arguments.table) == ".xlsx"
        write_table(sheets if is_workbook else model.tasks, arguments.table)
    if arguments.save_model:
        write_model(model, arguments.save_model)
    if arguments.plot:
        model.plot.shares().save(arguments.plot)
    paths = [arguments.output, arguments.table, arguments.save_model, arguments.plot]
    if any(paths):
        print_result(f"Wrote {', '.join(filter(None, paths))}")
    else:
        print_result("Pass -o FILE to write the log with each case's task.")
