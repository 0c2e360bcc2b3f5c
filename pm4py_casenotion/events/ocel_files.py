"""Parse OCEL 1.0 and 2.0 files in JSON, XML or SQLite into plain tables.

pm4py's importers drop UTC offsets and events without objects, so timestamps stay text here and
are parsed like those of any other file.
"""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from pm4py_casenotion.core.columns import ACTIVITY, TIMESTAMP
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.io.compression import get_format_suffix, open_decompressed, wrap_read_errors
from pm4py_casenotion.io.path_validation import PathLike

EVENT_ID, OBJECT_ID, OBJECT_TYPE = "ocel:eid", "ocel:oid", "ocel:type"
_SUFFIXES = (".jsonocel", ".xmlocel", ".sqlite")
_SIGNATURES = {
    ".json": rb'"(ocel:(events|objects|global-\w+)|eventTypes|objectTypes|relationships)"\s*:',
    ".xml": rb"<(object-types|event-types|events|objects)[\s/>]|<global\s+scope=.object",
}
_HEAD_BYTES = 1 << 16
_NUMERIC_TYPES = ("float", "int", "integer")

type Tables = tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]
"""The events, the objects and the pairs of an event id and an object id."""
type Record = dict[str, Any]


def is_ocel_file(path: PathLike) -> bool:
    """Return whether ``path`` has an OCEL suffix, or is JSON or XML that begins like an OCEL."""
    suffix, file_path = get_format_suffix(path), Path(path).expanduser()
    if suffix not in _SIGNATURES or not file_path.is_file():
        return suffix in _SUFFIXES
    with wrap_read_errors(path), open_decompressed(file_path) as file:
        return re.search(_SIGNATURES[suffix], file.read(_HEAD_BYTES)) is not None


def read_ocel_tables(path: PathLike) -> Tables:
    """Return the tables of the file ``path``. An object has its attributes' initial values."""
    from lxml import etree

    suffix = get_format_suffix(path)
    with wrap_read_errors(path) as input_path:
        try:
            with open_decompressed(input_path) as file:
                if suffix == ".sqlite":
                    return _read_sqlite(input_path)
                if suffix in (".json", ".jsonocel"):
                    return _parse_json(json.load(file))
                parser = etree.XMLParser(resolve_entities=False, remove_comments=True)
                return _parse_xml(etree.parse(file, parser).getroot())
        except (
            AttributeError, LookupError, TypeError, ValueError, etree.XMLSyntaxError,
            sqlite3.Error, pd.errors.DatabaseError,
        ) as error:  # fmt: skip
            raise CaseNotionError(
                f"It is not a valid OCEL 1.0 or 2.0 file ({type(error).__name__}: {error})."
            ) from None


def _build_tables(
    events: Iterable[tuple[Any, Any, Any, Record, Iterable[Any]]],
    objects: Iterable[tuple[Any, Any, Record]],
) -> Tables:
    event_rows, pairs = [], []
    for event_id, activity, time, attributes, object_ids in events:
        event_rows.append({**attributes, EVENT_ID: event_id, ACTIVITY: activity, TIMESTAMP: time})
        pairs += [(event_id, object_id) for object_id in object_ids]
    object_rows = [{**values, OBJECT_ID: key, OBJECT_TYPE: kind} for key, kind, values in objects]
    relations = pd.DataFrame(pairs, columns=[EVENT_ID, OBJECT_ID])
    return pd.DataFrame(event_rows), pd.DataFrame(object_rows), relations


def _collect_initial_values(entries: Iterable[tuple[str | None, str, Any]]) -> Record:
    values: Record = {}
    for _, name, value in sorted(entries, key=lambda entry: entry[0] or ""):
        values.setdefault(name, value)
    return values


def _parse_json(document: Record) -> Tables:
    if "ocel:events" in document:
        return _build_tables(
            (
                (
                    key,
                    e["ocel:activity"],
                    e["ocel:timestamp"],
                    e.get("ocel:vmap", {}),
                    e["ocel:omap"],
                )
                for key, e in document["ocel:events"].items()
            ),
            (
                (key, entry["ocel:type"], entry.get("ocel:ovmap", {}))
                for key, entry in document["ocel:objects"].items()
            ),
        )

    def get_values(entry: Record) -> Record:
        attributes = entry.get("attributes") or ()
        return _collect_initial_values((a.get("time"), a["name"], a["value"]) for a in attributes)

    def list_objects(event: Record) -> list[Any]:
        return [relation["objectId"] for relation in event.get("relationships") or ()]

    tables = _build_tables(
        (
            (e["id"], e["type"], e["time"], get_values(e), list_objects(e))
            for e in document["events"]
        ),
        ((entry["id"], entry["type"], get_values(entry)) for entry in document["objects"]),
    )
    kinds = [*document.get("eventTypes", ()), *document.get("objectTypes", ())]
    return _convert_numbers(tables, (a for kind in kinds for a in kind.get("attributes") or ()))


def _parse_xml(root: Any) -> Tables:
    events, objects = root.findall("events/event"), root.findall("objects/object")
    if "id" not in events[0].attrib:

        def parse_values(element: Any) -> Record:
            return {
                child.get("key"): child
                if child.tag == "list"
                else float(child.get("value"))
                if child.tag in _NUMERIC_TYPES
                else child.get("value")
                for child in element
            }

        return _build_tables(
            (
                (
                    event["id"],
                    event["activity"],
                    event["timestamp"],
                    parse_values(event.get("vmap", ())),
                    [child.get("value") for child in event.get("omap", ())],
                )
                for event in map(parse_values, events)
            ),
            (
                (entry["id"], entry["type"], parse_values(entry.get("ovmap", ())))
                for entry in map(parse_values, objects)
            ),
        )

    def get_values(element: Any) -> Record:
        attributes = element.iterfind("attributes/attribute")
        return _collect_initial_values((a.get("time"), a.get("name"), a.text) for a in attributes)

    tables = _build_tables(
        (
            (
                e.get("id"),
                e.get("type"),
                e.get("time"),
                get_values(e),
                e.xpath("objects/*/@object-id"),
            )
            for e in events
        ),
        ((entry.get("id"), entry.get("type"), get_values(entry)) for entry in objects),
    )
    return _convert_numbers(tables, root.xpath("(event-types|object-types)//attribute"))


def _convert_numbers(tables: Tables, declarations: Iterable[Any]) -> Tables:
    """Convert the attributes that OCEL 2.0 declares as numbers and stores as text."""
    names = {entry.get("name") for entry in declarations if entry.get("type") in _NUMERIC_TYPES}
    for table in tables[:2]:
        for name in names.intersection(table.columns):
            numbers = pd.to_numeric(table[name], errors="coerce")
            if numbers.count() == table[name].count():
                table[name] = numbers
    return tables


def _read_sqlite(path: Path) -> Tables:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:

        def read_table(name: str) -> pd.DataFrame:
            return pd.read_sql(f'SELECT * FROM "{name.replace('"', '""')}"', connection)

        def read_typed_rows(kind: str) -> Iterator[pd.DataFrame]:
            for suffix in read_table(f"{kind}_map_type")["ocel_type_map"]:
                yield read_table(f"{kind}_{suffix}")

        if "event_object" not in set(read_table("sqlite_master")["name"]):
            names = {"ocel:activity": ACTIVITY, "ocel:timestamp": TIMESTAMP}
            relations = read_table("RELATIONS")[[EVENT_ID, OBJECT_ID]]
            return read_table("EVENTS").rename(columns=names), read_table("OBJECTS"), relations
        event_values = pd.concat(read_typed_rows("event")).drop_duplicates("ocel_id")
        events = read_table("event").merge(event_values, "left", "ocel_id")
        changes = pd.concat(read_typed_rows("object"))
        if "ocel_time" in changes:
            changes = changes.sort_values("ocel_time", kind="stable", na_position="first")
        changes = changes.drop(columns=["ocel_time", "ocel_changed_field"], errors="ignore")
        objects = read_table("object").join(changes.groupby("ocel_id").first(), "ocel_id")
        relations = read_table("event_object")[["ocel_event_id", "ocel_object_id"]]
    return (
        events.rename(columns={"ocel_id": EVENT_ID, "ocel_type": ACTIVITY, "ocel_time": TIMESTAMP}),
        objects.rename(columns={"ocel_id": OBJECT_ID, "ocel_type": OBJECT_TYPE}),
        relations.set_axis([EVENT_ID, OBJECT_ID], axis="columns"),
    )
