"""Run ``casenotion sample``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from pm4py_casenotion.cli.parser import CommandParser
from pm4py_casenotion.cli.terminal import print_result
from pm4py_casenotion.core.columns import find_candidate_columns
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_count
from pm4py_casenotion.core.options import inspect_options
from pm4py_casenotion.io.compression import get_format_suffix
from pm4py_casenotion.io.logs import write_log
from pm4py_casenotion.io.tables import write_table
from pm4py_casenotion.recipes.commands.sample import SampleCommand
from pm4py_casenotion.samples.catalog import (
    SAMPLES,
    TABLE_SAMPLES,
    import_generator,
    sample_links,
    sample_log,
    sample_tables,
)


class Parser(CommandParser):
    """Adds the options of the generator of the sample that the command line names."""

    def __init__(self, name: str, tokens: Sequence[str]) -> None:
        super().__init__(name, tokens)
        samples = SAMPLES | TABLE_SAMPLES
        descriptions = (f"{sample}: {description}" for sample, description in samples.items())
        self.epilog = f"The samples are {'; '.join(descriptions)}."
        if sample := next((token for token in tokens if token in samples), None):
            module = import_generator(sample)
            simulate = module.simulate_tables if sample in TABLE_SAMPLES else module.simulate_log
            self.add_flags(f"the sample {sample}", inspect_options(simulate))


def run_command(arguments: SampleCommand, options: dict[str, Any]) -> None:
    """Write the sample's log, its link graph, or both."""
    import_generator(arguments.name)  # Rejects an unknown name.
    if arguments.name in TABLE_SAMPLES:
        _write_tables(arguments, options)
        return
    if not (arguments.output or arguments.links):
        raise CaseNotionError(f"--output or --links is required, as in: -o {arguments.name}.csv")
    # The log is generated first, so that an invalid option leaves no file.
    if arguments.output:
        log = sample_log(arguments.name, **options)
    if arguments.links:
        links = pd.DataFrame(list(sample_links(arguments.name).edges), columns=["source", "target"])
        write_table(links, arguments.links)
        print_result(f"Wrote {format_count(len(links), 'link')} to {arguments.links}")
    if arguments.output:
        # XES needs traces. Without a case id, each user is one, so the true cases stay hidden.
        case_id_key = None
        is_xes = get_format_suffix(arguments.output) == ".xes"
        if is_xes and not find_candidate_columns(log.columns, "case_id"):
            case_id_key = next(iter(find_candidate_columns(log.columns, "user")), None)
        write_log(log, arguments.output, case_id_key=case_id_key)
        print_result(f"Wrote {format_count(len(log), 'simulated event')} to {arguments.output}")


def _write_tables(arguments: SampleCommand, options: dict[str, Any]) -> None:
    if arguments.output or arguments.links or not arguments.directory:
        raise CaseNotionError(
            f"The sample {arguments.name!r} has several tables, so it takes only --directory."
        )
    tables, directory = sample_tables(arguments.name, **options), Path(arguments.directory)
    paths = {name: directory.expanduser() / f"{name}.csv" for name in tables}
    if existing_paths := [str(path) for path in paths.values() if path.exists()]:
        raise CaseNotionError(f"{existing_paths[0]} exists already. Choose another --directory.")
    try:
        directory.expanduser().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CaseNotionError(f"Cannot create {directory}: {error.strerror}.") from None
    for name, table in tables.items():
        write_table(table, paths[name])
        print_result(f"Wrote {format_count(len(table), 'simulated record')} to {paths[name]}")
