"""Run ``casenotion funnel``."""

from typing import Any

from pm4py_casenotion.cli.terminal import print_result
from pm4py_casenotion.funnels.api import discover_funnel
from pm4py_casenotion.io.compression import get_format_suffix
from pm4py_casenotion.io.tables import write_table
from pm4py_casenotion.recipes.commands.funnel import FunnelCommand
from pm4py_casenotion.serialization.archive import write_model


def run_command(arguments: FunnelCommand, options: dict[str, Any]) -> None:
    """Discover a funnel, print its summary and write the requested outputs."""
    funnel = discover_funnel(arguments.log, **options)
    print_result(funnel)
    if arguments.table:
        sheets = {"Steps": funnel.steps, "Exits": funnel.exits, "Drivers": funnel.drivers}
        is_workbook = get_format_suffix(arguments.table) == ".xlsx"
        write_table(sheets if is_workbook else funnel.steps, arguments.table)
    if arguments.drivers:
        write_table(funnel.drivers, arguments.drivers)
    if arguments.save_model:
        write_model(funnel, arguments.save_model)
    if arguments.plot:
        funnel.plot.steps().save(arguments.plot)
    paths = [arguments.table, arguments.drivers, arguments.save_model, arguments.plot]
    if any(paths):
        print_result(f"Wrote {', '.join(filter(None, paths))}")
