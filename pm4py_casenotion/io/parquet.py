"""Read and write logs as Parquet."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import IO
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.io.compression import validate_decompressed_size
from pm4py_casenotion.io.path_validation import register_input_file, sort_naturally
from pm4py_casenotion.io.row_order import KEEP_ORDER_KEY
from pm4py_casenotion.io.text_conversion import TEXT, map_present_values
from pm4py_casenotion.io.type_inference import infer_column_types, to_series
from pm4py_casenotion.io.xes.attributes import (
    format_attribute,
    is_nested,
    parse_attribute,
    parse_xml,
)
from pm4py_casenotion.timestamps.utc_offsets import OFFSETS_ATTRIBUTE

# pandas stores DataFrame.attrs under this key, so pd.read_parquet restores the XES header too.
_ATTRS_METADATA_KEY = b"PANDAS_ATTRS"
_PERSISTED_ATTRS = ("xes", OFFSETS_ATTRIBUTE)
# A Parquet column has one type, so mixed and nested values are stored as XES attribute elements.
_XES_FIELD_METADATA = {b"casenotion:encoding": b"xes"}
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(path: Path, text_columns: Collection[str] = ()) -> pd.DataFrame:
    """Read the Parquet file or directory ``path``. A named index is returned as a column."""
    try:
        table, partition_keys = _read_directory(path) if path.is_dir() else (_read_file(path), [])
        columns = {
            field.name: _decode_column(field, values)
            for field, values in zip(table.schema, table.columns, strict=True)
            if not field.name.startswith("__index_level_")
        }
        metadata = table.schema.metadata or {}
        attrs = json.loads(metadata.get(_ATTRS_METADATA_KEY, "{}"))
    except (pa.ArrowException, json.JSONDecodeError, UnicodeError) as error:
        raise CaseNotionError(
            f"The file is cut short, damaged or not Parquet ({error}). Copy or export it again."
        ) from error
    columns |= dict(
        infer_column_types(table.select(partition_keys), text_columns, None, ",").items()
    )
    frame = pd.DataFrame(columns, copy=False)
    frame.attrs = _select_persisted_attrs(attrs) if isinstance(attrs, dict) else {}
    if KEEP_ORDER_KEY.encode() in metadata:
        frame.attrs[KEEP_ORDER_KEY] = True
    return frame


def write_parquet(frame: pd.DataFrame, file: IO[bytes]) -> None:
    """Write ``frame`` to ``file`` with its column types, XES header and UTC offsets."""
    fields, columns = [], []
    for name, column in frame.items():
        values, field_metadata = _to_native_array(column), None
        if values is None:
            values = map_present_values(column, lambda value: format_attribute("", value))
            field_metadata = _XES_FIELD_METADATA
        fields.append(pa.field(str(name), values.type, metadata=field_metadata))
        columns.append(values)
    attrs = _select_persisted_attrs(frame.attrs)
    metadata = {_ATTRS_METADATA_KEY: json.dumps(attrs)} if attrs else {}
    metadata[KEEP_ORDER_KEY.encode()] = "true"
    pq.write_table(pa.table(columns, schema=pa.schema(fields, metadata)), file)


def _read_directory(directory: Path) -> tuple[pa.Table, list[str]]:
    """Return the union of the files in ``directory``, and the keys that only their paths have.

    pyarrow's dataset reader would take the columns of the first file, and read 007 as 7.
    """
    if (directory / "_delta_log").exists():
        raise CaseNotionError(
            "It is a Delta table, whose files include deleted rows. Export it as plain Parquet."
        )
    tables, partition_keys = [], dict[str, None]()
    for path in sort_naturally(directory.rglob("*")):
        parts = path.relative_to(directory).parts
        is_metadata = any(part.startswith((".", "_")) and "=" not in part for part in parts)
        if is_metadata or not path.is_file():
            continue
        register_input_file(path)
        table = _read_file(path)
        for key, value in (map(unquote, part.split("=", 1)) for part in parts[:-1] if "=" in part):
            if key not in table.column_names:
                scalar = pa.scalar(None if value == _NULL_PARTITION else value, TEXT)
                table = table.append_column(key, pa.repeat(scalar, len(table)))
                partition_keys[key] = None
        tables.append(table)
    if not tables:
        raise CaseNotionError("It is a directory without Parquet files.")
    try:
        return pa.concat_tables(tables, promote_options="permissive"), list(partition_keys)
    except pa.ArrowException as error:
        raise CaseNotionError(
            f"Its files have conflicting column types ({error}). Write them with one schema."
        ) from error


def _read_file(path: Path) -> pa.Table:
    """Read ``path`` if the size that its metadata declares is within the expansion limit."""
    with pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
        metadata = file.metadata
        row_groups = map(metadata.row_group, range(metadata.num_row_groups))
        byte_count = sum(row_group.total_byte_size for row_group in row_groups)
        # Run-length encoding can make the byte count far smaller than the cell count.
        cell_count = metadata.num_rows * metadata.num_columns
        validate_decompressed_size(max(byte_count, cell_count), path.stat().st_size)
        table = file.read()
        int96_names = {column.path for column in file.schema if column.physical_type == "INT96"}
    for index, field in enumerate(table.schema):
        if field.name in int96_names:  # Spark, Hive and Impala store an instant without a flag.
            instants = table[index].cast(pa.timestamp("us", "UTC"))
            table = table.set_column(index, field.name, instants)
        elif pa.types.is_dictionary(field.type):
            table = table.set_column(index, field.name, table[index].cast(field.type.value_type))
    return table


def _select_persisted_attrs(attrs: dict[str, object]) -> dict[str, object]:
    return {key: attrs[key] for key in _PERSISTED_ATTRS if isinstance(attrs.get(key), str)}


def _decode_column(field: pa.Field, values: pa.ChunkedArray) -> pd.Series:
    if field.metadata == _XES_FIELD_METADATA:
        objects = [xml and parse_attribute(parse_xml(xml)) for xml in values.to_pylist()]
        return pd.Series(objects, dtype=object)
    return to_series(values)


def _to_native_array(column: pd.Series) -> pa.Array | None:
    """Convert ``column`` to Arrow, or return None if no Arrow type represents it losslessly."""
    if column.dtype == object and pd.api.types.infer_dtype(column) in ("mixed", "mixed-integer"):
        values = column.dropna().tolist()
        # Arrow would give every dict the union of all keys.
        schemas = {frozenset(value) if isinstance(value, dict) else type(value) for value in values}
        if len(schemas) > 1 or frozenset() in schemas or any(map(is_nested, values)):
            return None
    try:
        array = pa.array(column, from_pandas=True)
        return array.cast(array.type.value_type) if pa.types.is_dictionary(array.type) else array
    except pa.ArrowException, OverflowError, UnicodeError:
        return None
