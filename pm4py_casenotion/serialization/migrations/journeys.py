"""Migration of the ``journeys.*`` records from format 1 to format 2."""

from pm4py_casenotion.serialization.migrations.records import Json, rename_keys

RENAMED_FIELDS: dict[str, dict[str, str]] = {
    "journeys.census": {
        "open": "open_count",
        "open_at": "open_counts_by_activity",
        "rare": "rare_count",
        "abandoned": "abandoned_count",
        "mixed": "mixed_outcome_count",
    },
    "journeys.model": {"census": "journey_counts", "preparation": "preprocessor"},
    "journeys.outcomes": {"key": "outcome_key", "abandoned_after": "timeout_seconds"},
}


def migrate_record(tag: str, fields: dict[str, Json]) -> dict[str, Json]:
    """Return the format-2 ``fields`` of a record whose nested records are already migrated."""
    return rename_keys(fields, RENAMED_FIELDS.get(tag, {}))
