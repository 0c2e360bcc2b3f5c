"""The fields of each record are the model format: changing them needs a migration.

After adding the migration, update the snapshot: python -m tests.serialization.test_record_fields
"""

import json
from pathlib import Path

from pm4py_casenotion.serialization.codec import list_record_fields
from pm4py_casenotion.serialization.migrations.manifest import migrate_v1_to_v2
from tests.model_files.fixtures import FIXTURE_DIRECTORY, read_manifest

SNAPSHOT_PATH = Path(__file__).with_name("record_fields.json")


def iterate_records(encoded):
    if isinstance(encoded, dict):
        if encoded.get("type") == "record":
            yield encoded
        encoded = list(encoded.values())
    if isinstance(encoded, list):
        for item in encoded:
            yield from iterate_records(item)


def test_record_fields_match_snapshot():
    assert list_record_fields() == json.loads(SNAPSHOT_PATH.read_text("utf-8"))


def test_migrated_v1_records_have_exactly_the_current_fields():
    # A field with a default would otherwise be lost without an error.
    current_fields = list_record_fields()
    paths = sorted(FIXTURE_DIRECTORY.glob("v1/*.zip"))
    models = [migrate_v1_to_v2(read_manifest(path)["model"]) for path in paths]
    records = list(iterate_records(models))
    assert len({record["name"] for record in records}) >= 18
    for record in records:
        assert sorted(record["fields"]) == current_fields[record["name"]], record["name"]


if __name__ == "__main__":
    SNAPSHOT_PATH.write_text(json.dumps(list_record_fields(), indent=2) + "\n", "utf-8")
