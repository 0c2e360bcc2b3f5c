"""The flags and recipe keys of ``casenotion game``."""

from collections.abc import Sequence
from typing import Annotated

from pm4py_casenotion.core.options import inspect_options
from pm4py_casenotion.recipes.commands.base import (
    COMPARISON_OPTIONS,
    FileInput,
    LogInput,
    LogOutput,
    OtherOutput,
    TableOutput,
    register_command,
)
from pm4py_casenotion.recipes.schema import Command, CommandSchema, Usage

_REPLACED_BY_ACTORS = Usage(
    recipe_alternative="Use actors: a column, the path of an actor table, or [game.actors]."
)


@register_command("game")
class GameCommand(Command):
    """Find where a service loses its users, and what its provider can do about it.

    :param log: the log: CSV, XES, Parquet or xlsx
    :param output: write the log with each event's state and gas
    :param model: apply a stored game
    :param save_model: store the game
    :param tables: write the results as xlsx, or the bottlenecks as CSV
    :param export: write .prism (with .props), .dot or .graphml; may be repeated
    :param queries: also print the model's bounds on gas and the best trade-offs
    :param sweep: also print how the result depends on epsilon
    :param draft_actors: only write a draft actor table as CSV or xlsx, for correction
    :param provider: the provider's activities, in place of --actors
    :param user: the user's activities, in place of --actors
    :param only_named: drop the activities that --provider and --user do not list
    """

    summary = "find where a service loses its users"
    verbs = ("discover_game", "insert_game", "compare_games")

    log: LogInput
    output: LogOutput = None
    model: FileInput = None
    save_model: OtherOutput = None
    tables: TableOutput = None
    export: Annotated[Sequence[str], Usage("other_output")] = ()
    queries: bool = False
    sweep: bool = False
    draft_actors: Annotated[
        str | None, Usage("table_output", recipe_alternative="Pass it on the command line.")
    ] = None
    provider: Annotated[Sequence[str], _REPLACED_BY_ACTORS] = ()
    user: Annotated[Sequence[str], _REPLACED_BY_ACTORS] = ()
    only_named: Annotated[bool, _REPLACED_BY_ACTORS] = False

    @classmethod
    def add_options(cls, schema: CommandSchema) -> None:
        from pm4py_casenotion.journeys.api import compare_games
        from pm4py_casenotion.journeys.learning.game_building import DEFAULT_VARIANT

        super().add_options(schema)
        schema.add_variant_options("game_builders", DEFAULT_VARIANT)
        declared = inspect_options(compare_games)
        schema.add_group("comparing", {name: declared[name] for name in COMPARISON_OPTIONS})
