"""Run ``casenotion segment``."""

from typing import Any

from pm4py_casenotion.cases.api import discover_model_and_cases
from pm4py_casenotion.cases.correlation.tables import combine_tables
from pm4py_casenotion.cases.model import CaseNotion
from pm4py_casenotion.cases.segmenter import build_segmented_log
from pm4py_casenotion.cli.terminal import print_result
from pm4py_casenotion.io.logs import write_log
from pm4py_casenotion.io.tables import write_table
from pm4py_casenotion.recipes.commands.segment import SegmentCommand
from pm4py_casenotion.serialization.archive import resolve_model, write_model


def run_command(arguments: SegmentCommand, options: dict[str, Any]) -> None:
    """Segment the log, write the requested outputs and print the summary."""
    stored_model = (
        resolve_model(arguments.model, CaseNotion, "segment")
        if arguments.model is not None
        else None
    )
    summary_by = [arguments.by] if arguments.by else []
    log, options = combine_tables(arguments.log, options, arguments.tables)
    model, cases = discover_model_and_cases(log, stored_model, summary_by, **options)
    if arguments.output:
        segmented_log = build_segmented_log(cases)
        del cases  # Frees the input columns while the output is built.
        write_log(segmented_log.to_frame(), arguments.output)
    if arguments.save_model:
        write_model(model, arguments.save_model)
    if arguments.review:
        write_table(model.uncertain_cuts(), arguments.review)
    print_result(model)
    if arguments.by:
        table = model.summary(by=arguments.by).drop(columns=["top_variant", "top_variant_share"])
        print_result(table.to_string(float_format="{:.2f}".format))
    print_result(
        f"Wrote {arguments.output}" if arguments.output else "Pass -o FILE to write the log."
    )
