"""The flags and recipe keys of ``casenotion clusters``."""

from pm4py_casenotion.recipes.commands.base import (
    FileInput,
    LogInput,
    LogOutput,
    OtherOutput,
    TableOutput,
    register_command,
)
from pm4py_casenotion.recipes.schema import Command, CommandSchema


@register_command("clusters")
class ClustersCommand(Command):
    """Cluster the users, vendors or other objects of a log, and list the outliers.

    :param log: the log: CSV, XES, Parquet or xlsx
    :param output: write the log with each event's cluster
    :param table: write a row for each object as CSV, or every result as xlsx
    :param gexf: write the network for Gephi
    :param model: assign the objects to the clusters of a stored model
    :param save_model: store the model
    :param pseudonym_key_file: read --pseudonym-key from a file, to keep it out of shell history
    :param decompose: also cluster each cluster again
    :param measures: also compute the network's path measures
    """

    summary = "group users, vendors or other objects, and find the outliers"
    verbs = ("discover_clusters", "insert_clusters")

    log: LogInput
    output: LogOutput = None
    table: TableOutput = None
    gexf: OtherOutput = None
    model: FileInput = None
    save_model: OtherOutput = None
    pseudonym_key_file: FileInput = None
    decompose: bool = False
    measures: bool = False

    @classmethod
    def add_options(cls, schema: CommandSchema) -> None:
        from pm4py_casenotion.clusters.variants import DEFAULT_VARIANT

        super().add_options(schema)
        schema.add_variant_options("clusterers", DEFAULT_VARIANT)
