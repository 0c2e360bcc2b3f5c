"""Migration of a stored model from format 1 to format 2."""

from pm4py_casenotion.serialization.migrations import cases, clusters, journeys, patterns
from pm4py_casenotion.serialization.migrations.records import Json, decode_dict, encode_dict

_RECORD_MIGRATIONS = {
    "cases": cases.migrate_record,
    "clusters": clusters.migrate_record,
    "journeys": journeys.migrate_record,
    "patterns": patterns.migrate_record,
}
# Explicit values, so that a later change of a field's default does not alter format-1 models.
_ADDED_FIELDS: dict[str, dict[str, Json]] = {
    "cases.model": {"remarks": []},
    "clusters.method": {"false_discovery_rate": None},
    "clusters.model": {"outlier_tests": None},
    "clusters.objects": {"daily_values": None, "system_accounts": []},
    "journeys.actors": {"default_role": None, "unconfirmed": []},
    "journeys.model": {"effects": None},
    "journeys.outcomes": {"is_timeout_inferred": False},
    "patterns.model": {"flexible_motifs": [], "members": None},
}
# Format-1 models were fitted on every row as it is, with raw URLs, which is no longer the default.
_V1_LOG_OPTIONS = {"normalize_urls": False, "automated_traffic": "keep", "raw_events": True}


def migrate_v1_to_v2(stored: Json) -> Json:
    """Return the format-2 form of an encoded value, migrating inner records first."""
    if isinstance(stored, list):
        return [migrate_v1_to_v2(item) for item in stored]
    if not isinstance(stored, dict):
        return stored
    if stored["type"] != "record":
        return {key: migrate_v1_to_v2(item) for key, item in stored.items()}
    tag = stored["name"]
    fields = {name: migrate_v1_to_v2(item) for name, item in stored["fields"].items()}
    if "log_options" in fields:
        fields["log_options"] = encode_dict(decode_dict(fields["log_options"]) | _V1_LOG_OPTIONS)
    fields = _RECORD_MIGRATIONS[tag.partition(".")[0]](tag, fields)
    return {**stored, "fields": _ADDED_FIELDS.get(tag, {}) | fields}
