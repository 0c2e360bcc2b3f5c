"""Migration of the ``patterns.*`` records from format 1 to format 2."""

from pm4py_casenotion.serialization.migrations.cases import migrate_learned
from pm4py_casenotion.serialization.migrations.records import Json, rename_keys

RENAMED_FIELDS: dict[str, dict[str, str]] = {
    "patterns.residuals": {
        "shares": "probabilities",
        "typical": "mean_counts",
        "longest": "max_session_length",
    },
}


def migrate_record(tag: str, fields: dict[str, Json]) -> dict[str, Json]:
    """Return the format-2 ``fields`` of a record whose nested records are already migrated."""
    fields = rename_keys(fields, RENAMED_FIELDS.get(tag, {}))
    if tag == "patterns.preparation" and fields["learned"] is not None:
        fields["learned"] = migrate_learned(fields["segmenter"], fields["learned"])
    return fields
