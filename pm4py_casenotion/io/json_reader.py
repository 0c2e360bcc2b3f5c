"""Read JSON Lines and JSON documents. Nested objects become columns with dotted names."""

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from pm4py_casenotion.core.columns import find_candidate_columns, make_unique_name
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.garbage_collection import disable_garbage_collection
from pm4py_casenotion.io import limits
from pm4py_casenotion.io.lines import LineBlock, iter_line_blocks, report_invalid_lines
from pm4py_casenotion.io.text_conversion import TEXT, format_column
from pm4py_casenotion.io.type_inference import is_identifier_column, to_series

type KeyPath = tuple[str, ...]
type Record = dict[str, Any]
type Columns = dict[KeyPath, pa.Array | pa.ChunkedArray]

_TWO_OBJECT_LINES = re.compile(rb"^\{[^\n]*\}\s*\n\{[^\n]*\}\s*$", re.MULTILINE)
_WHITESPACE = re.compile(r"\s*")
_SAMPLE_BYTES = 1 << 20
_DEPTH_MESSAGE = f"A value exceeds the limit of {limits.MAX_NESTING_DEPTH} nesting levels."


def read_json(data: bytes, text_columns: Collection[str], drop_untimed: bool) -> pd.DataFrame:
    """Return one row per event of ``data``, which is UTF-8.

    :param text_columns: further columns whose integers are identifiers, and so become text.
    """
    is_lines = not re.match(rb"\s*\[", data) and _TWO_OBJECT_LINES.search(data[:_SAMPLE_BYTES])
    try:
        with disable_garbage_collection():
            if is_lines or _has_object_on_first_of_several_lines(data):
                blocks = _parse_lines(data, drop_untimed)
            else:
                records = _find_records(list(_iter_documents(data.decode())))
                blocks = [_build_columns(_expand_nested_events(records))]
    except RecursionError:
        raise CaseNotionError(_DEPTH_MESSAGE) from None
    series_by_name: dict[str, pd.Series] = {}
    for path, values in _concatenate_blocks([block for block in blocks if block]).items():
        name = make_unique_name(".".join(path), series_by_name)
        if is_identifier_column(name, text_columns) and _are_integers(values):
            values = values.cast(pa.int64()).cast(TEXT)
        series_by_name[name] = to_series(values)
    return pd.DataFrame(series_by_name, copy=False)


def _are_integers(values: pa.ChunkedArray) -> bool:
    if not pa.types.is_floating(values.type):
        return pa.types.is_integer(values.type)
    # pandas writes the id 7 as 7.0 if its column has nulls.
    is_exact = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**53))
    return bool(pc.all(is_exact).as_py())


def _has_object_on_first_of_several_lines(data: bytes) -> bool:
    return bool(re.match(rb"\s*\{[^\n]*\}\s*\n\s*[^\s\]},]", data[: limits.MAX_ELEMENT_BYTES]))


def _iter_documents(text: str) -> Iterator[Any]:
    """Yield the JSON values in ``text``. Tools such as jq write several, each on many lines."""
    decoder, position = json.JSONDecoder(), 0
    while (position := next(_WHITESPACE.finditer(text, position)).end()) < len(text):
        try:
            document, position = decoder.raw_decode(text, position)
        except ValueError as error:
            raise CaseNotionError(
                f"The file is cut short or not valid JSON ({error}). Export it again."
            ) from None
        yield document


def _is_record_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(type(item) is dict for item in value)


def _is_event(record: Record) -> bool:
    names = [".".join(path) for path, value in _iter_leaves(record) if not isinstance(value, list)]
    return all(find_candidate_columns(names, role) for role in ("activity", "timestamp"))


def _find_records(documents: list[Any]) -> list[Record]:
    """Return the objects of ``documents``, which may be in arrays, or inside a response object."""
    if len(documents) == 1 and type(response := documents[0]) is dict and not _is_event(response):
        if {"events", "objects"} <= response.keys() or "ocel:events" in response:
            raise CaseNotionError(
                "The file is an object-centric log (OCEL). Flatten it with pm4py.ocel_flattening."
            )
        arrays = [value for _, value in _iter_leaves(response) if _is_record_list(value)]
        documents = [max(arrays, key=len, default=response)]
    records = [item for value in documents for item in (value if type(value) is list else [value])]
    if records and not _is_record_list(records):
        raise CaseNotionError(
            "The file must contain one JSON object per event, on separate lines or in an array."
        )
    return records


def _expand_nested_events(records: list[Record]) -> list[Record]:
    """Return the events of ``records`` that are visits, each with an array of its events."""
    if not records or _is_event(records[0]):
        return records
    keys = (
        key
        for record in records[:100]
        for key, value in record.items()
        if _is_record_list(value) and find_candidate_columns(value[0], "timestamp")
    )
    if (events_key := next(keys, None)) is None:
        return records
    return [
        {f"visit:{key}" if key in event else key: value for key, value in visit.items()} | event
        for visit in records
        for event in _validate_event_array(visit.pop(events_key, None) or [], events_key)
    ]


def _validate_event_array(events: Any, key: str) -> list[Record]:
    if events and not _is_record_list(events):
        raise CaseNotionError(f"The key {key!r} must be an array of objects in every record.")
    return events


def _parse_lines(data: bytes, drop_untimed: bool) -> list[Columns]:
    """Parse each block with Arrow if it fits the keys and types seen so far, else in Python.

    Arrow's own inference would drop UTC offsets, round large integers and reject mixed types.
    """
    blocks: list[Columns] = []
    types: dict[KeyPath, pa.DataType] = {}
    invalid_offsets: list[int] = []
    for block in iter_line_blocks(data):
        columns = _parse_with_schema(block, types) if types else None
        if columns is None:
            records = _expand_nested_events(list(_iter_line_records(block, invalid_offsets)))
            columns = _build_columns(records)
            for path, values in columns.items():
                if path not in types or values.null_count < len(values):
                    types[path] = values.type
            limits.validate_table_size(0, len(types), 0)
        blocks.append(columns)
    report_invalid_lines(data, invalid_offsets, "a complete JSON object", drop_untimed)
    return blocks


def _iter_line_records(block: LineBlock, invalid_offsets: list[int]) -> Iterator[Record]:
    """Yield the objects of ``block``, and append the other lines to ``invalid_offsets``."""
    for offset, line in block.iter_lines():
        try:
            record = json.loads(line.decode())
        except ValueError:
            record = None
        if type(record) is dict:
            yield record
        else:
            invalid_offsets.append(offset)


def _parse_with_schema(block: LineBlock, types: dict[KeyPath, pa.DataType]) -> Columns | None:
    """Return the columns of ``block``, or None if it has other keys or types than ``types``."""
    options = pyarrow.json.ParseOptions(
        explicit_schema=pa.schema(_build_fields(types)), unexpected_field_behavior="error"
    )
    try:
        table = pyarrow.json.read_json(pa.BufferReader(block.data), parse_options=options)
    except pa.ArrowException:
        return None

    def iter_columns(path: KeyPath, values: Any) -> Iterator[tuple[KeyPath, Any]]:
        if not pa.types.is_struct(values.type):
            yield path, values
            return
        for field, child in zip(values.type, values.flatten(), strict=True):
            yield from iter_columns((*path, field.name), child)

    return dict(iter_columns((), table.to_struct_array()))


def _build_fields(types: dict[KeyPath, pa.DataType]) -> list[pa.Field]:
    """Nest ``types`` by their key paths. A key that was both an object and null is an object."""
    children: dict[str, dict[KeyPath, pa.DataType]] = defaultdict(dict)
    for path, value_type in types.items():
        children[path[0]][path[1:]] = value_type
    fields = []
    for key, child_types in children.items():
        leaf_type = child_types.pop((), None)
        fields.append(
            pa.field(key, pa.struct(_build_fields(child_types)) if child_types else leaf_type)
        )
    return fields


def _iter_leaves(record: Record, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    if len(path) >= limits.MAX_NESTING_DEPTH:
        raise CaseNotionError(_DEPTH_MESSAGE)
    for key, value in record.items():
        if type(value) is dict:
            yield from _iter_leaves(value, (*path, key))
        else:
            yield (*path, key), value


def _validate_depth(values: list[Any], depth: int) -> None:
    for _ in range(depth, limits.MAX_NESTING_DEPTH + 1):
        containers = [value for value in values if type(value) in (list, dict)]
        if not containers:
            return
        values = [
            child
            for container in containers
            for child in (container.values() if type(container) is dict else container)
        ]
    raise CaseNotionError(_DEPTH_MESSAGE)


def _build_columns(records: list[Record]) -> Columns:
    value_by_row: dict[KeyPath, dict[int, Any]] = defaultdict(dict)
    for row, record in enumerate(records):
        for path, value in _iter_leaves(record):
            value_by_row[path][row] = value
    value_count = sum(map(len, value_by_row.values()))
    limits.validate_table_size(len(records), len(value_by_row), value_count)
    return {
        path: _build_array(list(map(values.get, range(len(records)))), len(path))
        for path, values in value_by_row.items()
    }


def _build_array(values: list[Any], depth: int) -> pa.Array:
    """Return ``values`` with their common type, or as text if they have none."""
    types = set(map(type, values)) - {type(None)}
    if list in types:
        _validate_depth(values, depth)
    if len(types) <= 1 or types == {int, float}:
        with contextlib.suppress(pa.ArrowException, OverflowError, UnicodeError):
            return pa.array(values, TEXT if types == {str} else None)
    return format_column(pd.Series(values, dtype=object))


def _concatenate_blocks(blocks: list[Columns]) -> dict[KeyPath, pa.ChunkedArray]:
    """Return the columns of ``blocks`` that have a value, each with one type."""
    row_counts = [len(next(iter(block.values()))) for block in blocks]
    paths = dict.fromkeys(path for block in blocks for path in block)
    value_count = sum(len(part) - part.null_count for block in blocks for part in block.values())
    limits.validate_table_size(sum(row_counts), len(paths), value_count)
    parent_paths = {path[:length] for path in paths for length in range(len(path))}
    columns = {}
    for path in paths:
        parts = [
            block[path] if path in block and block[path].null_count < count else pa.nulls(count)
            for block, count in zip(blocks, row_counts, strict=True)
        ]
        try:
            tables = [pa.table({"values": part}) for part in parts]
            values = pa.concat_tables(tables, promote_options="permissive")["values"]
        except pa.ArrowException:
            objects = [value for part in parts for value in part.to_pylist()]
            values = pa.chunked_array([format_column(pd.Series(objects, dtype=object))])
        if not pa.types.is_null(values.type):
            columns[path] = values
        elif path not in parent_paths:
            columns[path] = values.cast(TEXT)
    return columns
