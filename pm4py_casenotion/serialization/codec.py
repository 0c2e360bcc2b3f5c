"""Encode model fields as JSON and arrays, and decode them.

Every JSON object names its type under ``"type"``. Only classes registered with
``register_record`` are instantiated, so a file cannot refer to arbitrary code.
"""

import dataclasses
import datetime as dt
import functools
import importlib
import math
import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.label_encoding import TEXT_DTYPE
from pm4py_casenotion.core.log_types import is_from_package
from pm4py_casenotion.serialization.migrations.records import Json
from pm4py_casenotion.timestamps.parsing import get_timezone_name, validate_timezone

NUMERIC_DTYPE_KINDS = "biufmM"
_MODULE_BY_FAMILY = {
    "cases": "pm4py_casenotion.cases.model",
    "patterns": "pm4py_casenotion.patterns.model",
    "clusters": "pm4py_casenotion.clusters.model",
    "journeys": "pm4py_casenotion.journeys.model",
    "funnels": "pm4py_casenotion.funnels.model",
    "tasks": "pm4py_casenotion.tasks.model",
}
_GRAPH_CLASS_NAMES = ("Graph", "DiGraph", "MultiGraph", "MultiDiGraph")
_MASKED_DTYPES = ("boolean", "Int8", "Int16", "Int32", "Int64", "UInt64", "Float32", "Float64")
# A field annotated `str` may hold any scalar, because column labels need not be strings.
_ACCEPTED_SCALAR_TYPES: dict[type, tuple[type, ...]] = {
    str: (str, int, float),
    int: (int, float),
    float: (int, float),
    bool: (int, float),
    NoneType: (),
}
_MAX_RANGE_LENGTH = 20_000_000
_get_field_types = functools.cache(get_type_hints)
_class_by_tag: dict[str, type] = {}
_tag_by_class: dict[type, str] = {}


def register_record[RecordClass: type](tag: str) -> Callable[[RecordClass], RecordClass]:
    """Return a decorator that makes a dataclass storable under a permanent ``tag``.

    The prefix of a tag such as ``"cases.model"`` names the package whose ``model`` module must
    import the class. The constructor's fields are stored, so they are part of the file format.
    """

    def register_class(record_class: RecordClass) -> RecordClass:
        _class_by_tag[tag], _tag_by_class[record_class] = record_class, tag
        return record_class

    return register_class


def is_record(value: object) -> bool:
    """Return whether the class of ``value`` is registered with ``register_record``."""
    return type(value) in _tag_by_class


def list_record_fields() -> dict[str, list[str]]:
    """Return the sorted names of the stored fields of every record tag."""
    for module_name in _MODULE_BY_FAMILY.values():
        importlib.import_module(module_name)
    return {tag: sorted(_list_stored_fields(_class_by_tag[tag])) for tag in sorted(_class_by_tag)}


def encode_value(value: Any, arrays: list[NDArray[Any]]) -> Json:
    """Return ``value`` as JSON. Numeric arrays are appended to ``arrays`` and stored by index."""

    def encode_items(items: Iterable[Any]) -> list[Json]:
        return [encode_value(item, arrays) for item in items]

    def encode_object(type_name: str, **parts: Any) -> dict[str, Json]:
        return {"type": type_name, **dict(zip(parts, encode_items(parts.values()), strict=True))}

    match value:
        case None | bool() | int() | str():
            return value
        case float():
            return float(value) if math.isfinite(value) else encode_object("float", text=str(value))
        case list():
            return encode_items(value)
        case _ if value is pd.NA or value is pd.NaT:
            return None
        case dt.datetime() | np.datetime64() | dt.timedelta() | np.timedelta64():
            return encode_object("time", column=pd.Series([value]))
        case np.generic():
            return encode_value(value.item(), arrays)
        case os.PathLike():
            return os.fspath(value)
        case tuple():
            return encode_object("tuple", items=list(value))
        case set() | frozenset():
            return encode_object("set", items=sorted(value, key=str))
        case Mapping():
            return encode_object("dict", keys=list(value), values=list(value.values()))
        case np.ndarray() if value.dtype.kind in NUMERIC_DTYPE_KINDS:
            arrays.append(value)
            return encode_object("array", number=len(arrays) - 1)
        case np.ndarray() if value.ndim == 1:
            return encode_object("objects", items=value.tolist())
        case pd.RangeIndex() if value.equals(pd.RangeIndex(len(value))) and value.name is None:
            return encode_object("range", length=len(value))
        case pd.Index():
            levels = [_pack_column(value.get_level_values(level)) for level in range(value.nlevels)]
            return encode_object("index", levels=levels, names=list(value.names))
        case pd.Series():
            data = _pack_column(value)
            return encode_object("series", data=data, index=value.index, name=value.name)
        case pd.DataFrame():
            data = [_pack_column(column) for _, column in value.items()]
            return encode_object("table", data=data, index=value.index, columns=value.columns)
        case _ if is_record(value):
            field_names = _list_stored_fields(type(value))
            fields = {name: encode_value(getattr(value, name), arrays) for name in field_names}
            return {"type": "record", "name": _tag_by_class[type(value)], "fields": fields}
        case _ if is_from_package(value, "networkx") and type(value).__name__ in _GRAPH_CLASS_NAMES:
            edge_options = {"keys": True} if value.is_multigraph() else {}
            return encode_object(
                "graph",
                name=type(value).__name__,
                nodes=list(value.nodes(data=True)),
                edges=list(value.edges(data=True, **edge_options)),
                attributes=value.graph,
            )
    raise CaseNotionError(
        f"A model file cannot store a value of type {type(value).__name__}. Options and learned "
        "values must be numbers, strings, lists, dicts, arrays, tables or graphs."
    )


def decode_value(encoded: Json, load_array: Callable[[int], NDArray[Any]]) -> Any:
    """Invert ``encode_value``, raising an exception if ``encoded`` is malformed.

    :param load_array: returns the array with a given index.
    """
    if isinstance(encoded, list):
        return [decode_value(item, load_array) for item in encoded]
    if not isinstance(encoded, dict):
        return encoded
    if encoded["type"] == "record":
        importlib.import_module(_MODULE_BY_FAMILY[encoded["name"].partition(".")[0]])
        fields = {name: decode_value(item, load_array) for name, item in encoded["fields"].items()}
        return _build_record(encoded["name"], fields)
    match {key: decode_value(item, load_array) for key, item in encoded.items()}:
        case {"type": "float", "text": str(text)}:
            return float(text)
        case {"type": "time", "column": pd.Series() as column}:
            return column.iloc[0]
        case {"type": "tuple", "items": list(items)}:
            return tuple(items)
        case {"type": "set", "items": list(items)}:
            return frozenset(items)
        case {"type": "dict", "keys": list(keys), "values": list(values)}:
            return dict(zip(keys, values, strict=True))
        case {"type": "array", "number": int(array_index)}:
            return load_array(array_index)
        case {"type": "objects", "items": list(items)}:
            return np.fromiter(items, object, len(items))
        case {"type": "range", "length": int(length)} if length <= _MAX_RANGE_LENGTH:
            return pd.RangeIndex(length)
        case {"type": "index", "levels": list(levels), "names": list(names)}:
            levels = list(map(_unpack_column, levels))
            if len(levels) > 1:
                return pd.MultiIndex.from_arrays(levels, names=names)
            return pd.Index(levels[0], name=names[0], tupleize_cols=False)
        case {
            "type": "series",
            "data": data,
            "index": pd.Index() as index,
            "name": Hashable() as name,
        }:
            return _unpack_column(data).set_axis(index).rename(name)
        case {
            "type": "table",
            "data": list(data),
            "index": pd.Index() as index,
            "columns": pd.Index() as names,
        }:
            columns = [_unpack_column(column).set_axis(index) for column in data]
            table = pd.DataFrame(dict(enumerate(columns)), index=index)
            return table.set_axis(names, axis="columns")
        case {
            "type": "graph",
            "name": str(class_name),
            "nodes": list(nodes),
            "edges": list(edges),
            "attributes": dict(attributes),
        } if class_name in _GRAPH_CLASS_NAMES:
            return _build_graph(class_name, nodes, edges, attributes)
    raise ValueError(f"unknown or incomplete value of type {encoded['type']!r:.40}")


def count_columns(encoded: Json) -> int:
    """Return how many pandas objects decoding would build. Each has a fixed time cost."""
    column_count, stack = 0, [encoded]
    while stack:
        if isinstance(item := stack.pop(), dict):
            if "type" in item:
                column_count += item["type"] in ("table", "index", "series", "graph")
                column_count += len(item.get("data", ())) + len(item.get("levels", ()))
            item = item.values()
        stack += [child for child in item if isinstance(child, dict | list)]
    return column_count


def _list_stored_fields(record_class: type) -> list[str]:
    return [field.name for field in dataclasses.fields(record_class) if field.init]


def _build_record(tag: str, fields: dict[str, Any]) -> Any:
    record_class = _class_by_tag[tag]
    field_types = _get_field_types(record_class)
    for name, value in fields.items():
        if name not in field_types:
            raise ValueError(f"record {tag!r} has no field {name!r}")
        if not _matches_annotation(value, field_types[name]):
            raise ValueError(f"field {name!r} of {tag!r} has invalid type {type(value).__name__}")
    return record_class(**fields)


def _build_graph(
    class_name: str, nodes: list[Any], edges: list[Any], attributes: dict[Any, Any]
) -> Any:
    import networkx as nx

    graph = getattr(nx, class_name)()
    graph.graph.update(attributes)
    try:
        graph.add_nodes_from(nodes)
        graph.add_edges_from(edges)
    except nx.NetworkXError as error:
        raise ValueError(error) from error
    return graph


def _matches_annotation(value: Any, annotation: Any) -> bool:
    """Return whether ``value`` has the container and element types of ``annotation``."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin is UnionType:
        return any(_matches_annotation(value, member) for member in arguments)
    if origin is Annotated:
        return _matches_annotation(value, arguments[0])
    if origin is Literal:
        return value in arguments
    if hasattr(origin, "__value__"):  # a type alias, such as NDArray
        return _matches_annotation(value, origin.__value__)
    if origin in _ACCEPTED_SCALAR_TYPES:
        return value is None or isinstance(value, _ACCEPTED_SCALAR_TYPES[origin])
    if origin in (list, tuple):
        items = value if origin is list and arguments else ()
        return isinstance(value, list | tuple) and all(
            _matches_annotation(item, arguments[0]) for item in items
        )
    if origin is dict and arguments and isinstance(value, dict):
        return all(_matches_annotation(item, arguments[1]) for item in value.values())
    return origin is Any or isinstance(value, origin)


def _pack_column(column: pd.Series | pd.Index) -> list[Any]:
    """Return ``column`` as ``[type name, values, metadata]``, independent of pandas internals."""
    dtype = column.dtype
    if isinstance(dtype, pd.DatetimeTZDtype):
        timezone = get_timezone_name(pd.DatetimeIndex([0], tz=dtype.tz))
        return ["zoned", pd.DatetimeIndex(column).tz_convert(None).to_numpy(), timezone]
    if isinstance(dtype, pd.CategoricalDtype):
        return ["category", pd.Categorical(column).codes, [dtype.categories, dtype.ordered]]
    if isinstance(dtype, np.dtype) and dtype.kind in NUMERIC_DTYPE_KINDS:
        return ["plain", column.to_numpy(), None]
    values = column.to_numpy(dtype=object, na_value=None).tolist()
    if str(dtype) in _MASKED_DTYPES:
        return ["masked", values, str(dtype)]
    is_text = all(value is None or isinstance(value, str) for value in values)
    return ["text" if is_text and (values or dtype == TEXT_DTYPE) else "objects", values, None]


def _unpack_column(packed: Any) -> pd.Series:
    """Invert ``_pack_column``."""
    match packed:
        case ["zoned", np.ndarray() as values, str(timezone)]:
            utc_times = pd.Series(values).dt.tz_localize("UTC")
            return utc_times.dt.tz_convert(validate_timezone(timezone))
        case ["category", np.ndarray() as codes, [pd.Index() as categories, ordered]]:
            return pd.Series(pd.Categorical.from_codes(codes, categories, ordered))
        case ["plain", np.ndarray() as values, None]:
            return pd.Series(values)
        case ["masked", list(values), str(dtype)] if dtype in _MASKED_DTYPES:
            return pd.Series(values, dtype=dtype)
        case ["text", list(values), None] if set(map(type, values)) <= {str, NoneType}:
            return pd.Series(values, dtype=TEXT_DTYPE)
        case ["objects", list(values), None]:
            return pd.Series(np.fromiter(values, object, len(values)), dtype=object)
    raise ValueError("unknown or incomplete column")
