"""The flags and recipe keys of ``casenotion funnel``."""

from pm4py_casenotion.recipes.commands.base import (
    LogInput,
    OtherOutput,
    TableOutput,
    register_command,
)
from pm4py_casenotion.recipes.schema import Command


@register_command("funnel")
class FunnelCommand(Command):
    """Find the path to a goal, where cases drop out, and what goes with reaching the goal.

    :param log: the log: CSV, XES, Parquet or xlsx
    :param table: write the steps as CSV, or the steps, exits and drivers as xlsx
    :param drivers: write the drivers as CSV or xlsx
    :param plot: draw the funnel as PNG, SVG or HTML
    :param save_model: store the model
    """

    summary = "find where cases drop out on the way to a goal, and what goes with it"
    verbs = ("discover_funnel",)

    log: LogInput
    table: TableOutput = None
    drivers: TableOutput = None
    plot: OtherOutput = None
    save_model: OtherOutput = None
