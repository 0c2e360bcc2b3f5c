"""The flags and recipe keys of ``casenotion variants``."""

from typing import Annotated

from pm4py_casenotion.recipes.commands.base import register_command
from pm4py_casenotion.recipes.schema import Command, CommandSchema, Usage


@register_command("variants")
class VariantsCommand(Command):
    """List the built-in and plugin methods, with their options.

    :param kind: list only the methods of this kind, such as segmenters or readers
    """

    summary = "list the methods and their options"
    verbs = ("list_variants",)
    has_recipe_section = False

    kind: Annotated[str | None, Usage(is_positional=True)] = None

    @classmethod
    def add_options(cls, schema: CommandSchema) -> None:
        """Add no options: ``kind`` is the only parameter of the verb."""
