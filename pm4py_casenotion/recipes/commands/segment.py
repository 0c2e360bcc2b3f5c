"""The flags and recipe keys of ``casenotion segment``."""

from pm4py_casenotion.recipes.commands.base import (
    FileInput,
    LogInput,
    LogOutput,
    OtherOutput,
    TableOutput,
    register_command,
)
from pm4py_casenotion.recipes.schema import Command, CommandSchema


@register_command("segment")
class SegmentCommand(Command):
    """Give a log cases, print a summary of them, and write the log as XES, CSV or Parquet.

    :param log: the log (CSV, XES, Parquet, xlsx or OCEL), or several tables of records
    :param output: write the segmented log
    :param model: apply a stored model
    :param save_model: store the model
    :param by: also summarise by the values of this column
    :param review: write the least certain cuts as CSV or xlsx, for correction
    :param tables: read even a single file as records with a time column for each step
    """

    summary = "give a log cases"
    verbs = ("segment", "discover_case_notion")

    log: LogInput
    output: LogOutput = None
    model: FileInput = None
    save_model: OtherOutput = None
    by: str | None = None
    review: TableOutput = None
    tables: bool = False

    @classmethod
    def add_options(cls, schema: CommandSchema) -> None:
        from pm4py_casenotion.cases.model import CaseNotion
        from pm4py_casenotion.cases.segmenter import DEFAULT_VARIANT
        from pm4py_casenotion.serialization.archive import resolve_model

        super().add_options(schema)
        path = schema.get_selector("model")
        variant = resolve_model(path, CaseNotion, "segment").variant if path else DEFAULT_VARIANT
        schema.add_variant_options("segmenters", variant)
