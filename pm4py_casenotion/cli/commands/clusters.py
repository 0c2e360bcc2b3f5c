"""Run ``casenotion clusters``."""

from typing import Any

import pandas as pd

from pm4py_casenotion.cli.terminal import print_result
from pm4py_casenotion.clusters.api import assign_objects, build_labeled_log, find_clusters
from pm4py_casenotion.clusters.model import Clusters
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.events.ocel import is_ocel
from pm4py_casenotion.io.compression import get_format_suffix
from pm4py_casenotion.io.config_files import read_key_file
from pm4py_casenotion.io.logs import write_log
from pm4py_casenotion.io.tables import write_table
from pm4py_casenotion.recipes.commands.clusters import ClustersCommand
from pm4py_casenotion.serialization.archive import write_model

_MAX_PRINTED_OUTLIERS = 10


def run_command(arguments: ClustersCommand, options: dict[str, Any]) -> None:
    """Fit or apply a cluster model, print its summary and write the requested outputs."""
    if arguments.output and is_ocel(arguments.log):
        raise CaseNotionError("For an OCEL, write each object's cluster with --table, not -o.")
    if arguments.pseudonym_key_file:
        options["pseudonym_key"] = read_key_file(arguments.pseudonym_key_file)
    model, objects, object_rows = find_clusters(arguments.log, arguments.model, **options)
    assignments = assign_objects(model, objects)
    if arguments.model:
        _print_assignments(model, assignments)
    else:
        print_result(model)
    if arguments.decompose:
        print_result(f"\nClusters within clusters:\n{model.decompose()}")
    if arguments.measures:
        print_result("\n" + model.measures(paths=True).to_string(float_format="{:.6g}".format))

    if arguments.output:
        write_log(build_labeled_log(arguments.log, assignments, object_rows), arguments.output)
    if arguments.table:
        attributes = objects.values.drop(columns=assignments.columns, errors="ignore")
        table = pd.concat([assignments, attributes], axis=1)
        table = table.rename_axis(table.index.name or "object")
        sheets = {"Objects": table, "Clusters": model.clusters, "Profiles": model.profiles}
        if not arguments.model:
            sheets["Outliers"] = model.outliers.rename_axis(table.index.name)
        is_workbook = get_format_suffix(arguments.table) == ".xlsx"
        write_table(sheets if is_workbook else table, arguments.table)
    if arguments.gexf:
        model.write_gexf(arguments.gexf)
    if arguments.save_model:
        write_model(model, arguments.save_model)
    paths = [arguments.output, arguments.table, arguments.gexf, arguments.save_model]
    if any(paths):
        print_result(f"Wrote {', '.join(filter(None, paths))}")
    else:
        print_result("Pass --table FILE to write every object's result.")


def _print_assignments(model: Clusters, assignments: pd.DataFrame) -> None:
    sizes = assignments["cluster"].value_counts()
    for cluster, description in model.descriptions.items():
        print_result(f"Cluster {cluster} ({sizes.get(cluster, 0):,} here): {description}.")
    reasons = assignments["reason"][assignments["outlier"]]
    print_result(f"Standing out: {len(reasons):,} of {len(assignments):,}.")
    for name, reason in reasons.head(_MAX_PRINTED_OUTLIERS).items():
        print_result(f"{name}. {reason}.")
