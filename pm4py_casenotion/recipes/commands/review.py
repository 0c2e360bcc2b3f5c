"""The flags and recipe keys of ``casenotion review``."""

from typing import Annotated

from annotated_types import Ge, Le

from pm4py_casenotion.core.registry import get_variant, get_variant_options
from pm4py_casenotion.recipes.commands.base import (
    LogInput,
    LogOutput,
    OtherOutput,
    register_command,
)
from pm4py_casenotion.recipes.schema import Command, CommandSchema


@register_command("review")
class ReviewCommand(Command):
    """Open a local page whose yes/no questions find the cases that you mean.

    :param log: the log: CSV, XES, Parquet or xlsx
    :param answers: the file that holds the answers; by default the log's name plus .answers.json
    :param output: the path that the page proposes for the segmented log
    :param save_model: the path that the page proposes for the model
    :param port: the port on 127.0.0.1; by default a free one
    :param browser: open the page in the default browser
    """

    summary = "correct the cases by answering questions in the browser"
    verbs = ("create_review",)

    log: LogInput
    answers: OtherOutput = None
    output: LogOutput = None
    save_model: OtherOutput = None
    port: Annotated[int, Ge(0), Le(65535)] = 0
    browser: bool = True

    @classmethod
    def add_options(cls, schema: CommandSchema) -> None:
        super().add_options(schema)
        schema.add_group("the segmenter", get_variant_options(get_variant("segmenters", "auto")))
