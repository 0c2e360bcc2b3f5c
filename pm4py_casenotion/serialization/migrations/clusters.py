"""Migration of the ``clusters.*`` records from format 1 to format 2."""

from pm4py_casenotion.serialization.migrations.records import (
    Json,
    decode_dict,
    encode_dict,
    rename_keys,
)

RENAMED_FIELDS: dict[str, dict[str, str]] = {
    "clusters.model": {
        "scale": "scaler",
        "key_check": "key_fingerprint",
        "node": "representative_indices",
    },
    "clusters.objects": {"sampled": "is_sampled", "recipe": "extraction_options"},
    "clusters.scale": {"columns": "parameters"},
}
_RENAMED_EXTRACTION_OPTIONS = {
    "timing": "duration_source",
    "total": "total_column",
    "parts": "share_columns",
}


def migrate_record(tag: str, fields: dict[str, Json]) -> dict[str, Json]:
    """Return the format-2 ``fields`` of a record whose nested records are already migrated."""
    fields = rename_keys(fields, RENAMED_FIELDS.get(tag, {}))
    if tag == "clusters.objects":
        options = decode_dict(fields["extraction_options"])
        fields["extraction_options"] = encode_dict(
            rename_keys(options, _RENAMED_EXTRACTION_OPTIONS)
        )
    elif tag == "clusters.model":
        options = decode_dict(fields["objects"]["fields"]["extraction_options"])
        if duration_key := options.get("duration_key"):  # a log option since format 2
            log_options = decode_dict(fields["log_options"]) | {"duration_key": duration_key}
            fields["log_options"] = encode_dict(log_options)
    return fields
