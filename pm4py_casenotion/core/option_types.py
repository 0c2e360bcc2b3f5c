"""Reduce annotations to the value types that validation, recipes and flags distinguish."""

import annotationlib
import builtins
import collections.abc
import math
import os
import types
import typing
from collections import ChainMap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any, Literal

from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.log_types import is_from_package

type Kind = Literal[
    "any", "none", "object", "choice", "bool", "int", "float", "text", "path", "mapping", "list"
]
# A union tries its members in this order, so that the most specific one converts the value.
_KIND_ORDER = typing.get_args(Kind.__value__)
_SCALAR_KINDS: dict[type, Kind] = {
    types.NoneType: "none",
    bool: "bool",
    int: "int",
    float: "float",
    str: "text",
}
_LIST_CLASSES = (
    list,
    tuple,
    set,
    frozenset,
    collections.abc.Sequence,
    collections.abc.Collection,
    collections.abc.Iterable,
    collections.abc.Set,
)
_KIND_DESCRIPTIONS = {
    "any": "any value",
    "none": "None",
    "bool": "True or False",
    "int": "a whole number",
    "float": "a number",
    "text": "a string",
    "path": "a path",
    "mapping": "a mapping",
}
_CONSTRAINT_DESCRIPTIONS = {
    "ge": "{:,} or more",
    "gt": "above {:,}",
    "le": "at most {:,}",
    "lt": "below {:,}",
    "multiple_of": "a multiple of {:,}",
    "min_length": "minimum length {:,}",
    "max_length": "maximum length {:,}",
}


@dataclass(frozen=True)
class ValueType:
    """One member of an annotation's union.

    :param metadata: the metadata of ``Annotated``, such as ``Ge(1)``.
    :param choices: the values of a ``Literal``.
    :param item_types: the union of a list's items.
    :param origin: the annotated class, or None if its name is undefined at run time.
    """

    kind: Kind
    metadata: tuple[Any, ...] = ()
    choices: tuple[Any, ...] = ()
    item_types: tuple[ValueType, ...] = ()
    origin: type | None = None

    @property
    def constraints(self) -> list[Any]:
        """The items of ``metadata`` that pydantic enforces."""
        return [
            item
            for item in self.metadata
            if is_from_package(item, "annotated_types") or is_from_package(item, "pydantic")
        ]

    def accepts_unchanged(self, value: Any) -> bool:
        """Return whether ``value`` is valid as it is. False means that pydantic must decide."""
        if self.constraints:
            return False
        if self.kind == "list":
            return type(value) in (list, tuple) and all(
                any(member.accepts_unchanged(item) for member in self.item_types) for item in value
            )
        if self.kind == "mapping":
            return isinstance(value, Mapping)
        if self.kind == "path":
            return isinstance(value, str | os.PathLike)
        if self.kind == "choice":
            return type(value) is str and value in self.choices
        return type(value) in (str, bool, int) and _SCALAR_KINDS[type(value)] == self.kind


ANY_TYPES = (ValueType("any"),)


class _UnresolvedName(type):
    """Metaclass of the placeholder for a name that is imported only for type checkers."""

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return cls

    def __getitem__(cls, arguments: Any) -> Any:
        return cls


_UNRESOLVED = _UnresolvedName("Unresolved", (), {})


class _Namespace(ChainMap[str, Any]):
    """Names for evaluating an annotation. An undefined name gives a placeholder class."""

    def __missing__(self, name: str) -> type:
        return _UNRESOLVED


def parse_annotation(annotation: Any, namespace: dict[str, Any]) -> tuple[ValueType, ...]:
    """Return the members of ``annotation``, in the order in which validation tries them.

    :param namespace: the globals in which string annotations are evaluated.

    >>> [member.kind for member in parse_annotation("list[str] | int | Undefined", {})]
    ['object', 'int', 'list']
    """
    try:
        members = _parse_members(annotation, namespace)
    except Exception:
        # A plugin's annotation can be any expression, including prose and recursive aliases.
        return ANY_TYPES
    if any(member.kind == "any" for member in members):
        return ANY_TYPES
    return tuple(sorted(members, key=lambda member: _KIND_ORDER.index(member.kind)))


def _parse_members(annotation: Any, namespace: dict[str, Any]) -> list[ValueType]:
    if isinstance(annotation, annotationlib.ForwardRef):
        annotation = annotation.__forward_arg__
    if isinstance(annotation, str):
        names = _Namespace(namespace, vars(builtins), vars(typing))
        return _parse_members(eval(annotation, {}, names), namespace)
    if isinstance(annotation, typing.TypeAliasType):
        return _parse_members(annotation.__value__, namespace)
    annotation = types.NoneType if annotation is None else annotation
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin is typing.Union:
        return [member for item in arguments for member in _parse_members(item, namespace)]
    if origin is typing.Annotated:
        return [
            replace(member, metadata=member.metadata + arguments[1:])
            for member in _parse_members(arguments[0], namespace)
        ]
    if origin is Literal:
        return [ValueType("choice", choices=arguments)]
    if isinstance(origin, typing.TypeAliasType):
        return [ValueType("object")]
    if origin is Any or origin is object or not isinstance(origin, type):
        return [*ANY_TYPES]
    if origin in _SCALAR_KINDS:
        return [ValueType(_SCALAR_KINDS[origin])]
    if origin in (dict, Mapping, collections.abc.MutableMapping):
        return [ValueType("mapping")]
    if origin is os.PathLike or issubclass(origin, PurePath):
        return [ValueType("path")]
    if origin in _LIST_CLASSES:
        return [_parse_list(origin, arguments, namespace)]
    return [ValueType("object", origin=None if origin is _UNRESOLVED else origin)]


def _parse_list(origin: type, arguments: tuple[Any, ...], namespace: dict[str, Any]) -> ValueType:
    from annotated_types import MaxLen, MinLen

    item_annotations = tuple(item for item in arguments if item is not Ellipsis) or (Any,)
    item_types = parse_annotation(typing.Union[item_annotations], namespace)  # noqa: UP007
    has_fixed_length = origin is tuple and arguments and Ellipsis not in arguments
    lengths = (MinLen(len(arguments)), MaxLen(len(arguments))) if has_fixed_length else ()
    return ValueType("list", lengths, item_types=item_types, origin=origin)


def accepts_any_value(value_types: Iterable[ValueType]) -> bool:
    """Return whether ``value_types`` has no member that is validated.

    Classes alone are not checked, because hosts convert some values first: a plugin's
    ``link_graph: DataFrame`` can be passed as a path.
    """
    return all(member.kind in ("any", "none", "object") for member in value_types)


def describe_types(value_types: Iterable[ValueType]) -> str:
    """Describe the accepted values for an error message.

    >>> describe_types(parse_annotation(Literal["best", "observed"] | int | None, {}))
    "one of 'best', 'observed', or a whole number"
    """
    descriptions = (_describe_type(member) for member in value_types if member.kind != "none")
    return ", or ".join(dict.fromkeys(descriptions))


def _describe_type(value_type: ValueType) -> str:
    match value_type.kind:
        case "choice":
            noun = f"one of {format_items(value_type.choices, 30)}"
        case "list":
            noun = f"a list in which each item is {describe_types(value_type.item_types)}"
        case "object":
            noun = f"a {value_type.origin.__name__}" if value_type.origin else "an object"
        case kind:
            noun = _KIND_DESCRIPTIONS[kind]
    bounds = [
        "finite" if math.isinf(bound) else template.format(bound)
        for constraint in value_type.constraints
        for attribute, template in _CONSTRAINT_DESCRIPTIONS.items()
        if isinstance(bound := getattr(constraint, attribute, None), int | float)
    ]
    if not bounds:
        return noun
    limits = " and ".join(bounds)
    return f"{noun}, {limits}" if value_type.kind in ("int", "float") else f"{noun} ({limits})"
