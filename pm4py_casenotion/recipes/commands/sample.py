"""The flags and recipe keys of ``casenotion sample``."""

from typing import Annotated

from pm4py_casenotion.recipes.commands.base import LogOutput, TableOutput, register_command
from pm4py_casenotion.recipes.schema import Command, CommandSchema, Usage


@register_command("sample")
class SampleCommand(Command):
    """Write a simulated log, and its link graph if it has one.

    :param name: the name of the sample
    :param output: write the log
    :param links: write the link graph as CSV
    :param directory: write the tables of a sample that has several, as CSV files
    """

    summary = "write a simulated log"
    verbs = ("sample_log",)
    has_recipe_section = False

    name: Annotated[str, Usage(is_positional=True)]
    output: LogOutput = None
    links: TableOutput = None
    directory: str | None = None

    @classmethod
    def add_options(cls, schema: CommandSchema) -> None:
        schema.add_verb_options("the simulation")
