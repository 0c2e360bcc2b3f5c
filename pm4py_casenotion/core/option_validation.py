"""Build the pydantic validator for the value types of an option."""

import math
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from numbers import Integral, Real
from typing import Annotated, Any, Literal, Union, get_origin

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    StrictInt,
    TypeAdapter,
    WrapValidator,
)

from pm4py_casenotion.core.option_types import ValueType, accepts_any_value

_PLAIN_CLASSES = (str, int, float, list, tuple, set, frozenset, range, dict, np.number, np.bool_)


def build_validator(value_types: Sequence[ValueType]) -> Callable[[Any], Any]:
    """Return a function that returns the parsed value or raises ``ValueError``."""
    return TypeAdapter(_build_union(value_types)).validator.validate_python


def _build_union(value_types: Sequence[ValueType]) -> Any:
    if accepts_any_value(value_types):
        return Any
    members = tuple(_build_member(member) for member in value_types if member.kind != "none")
    union: Any = Union[members]  # noqa: UP007
    if get_origin(union) is Union:
        union = Annotated[union, Field(union_mode="left_to_right")]
    return union | None if len(members) < len(value_types) else union


def _build_member(value_type: ValueType) -> Any:
    base: Any
    validator: AfterValidator | BeforeValidator | WrapValidator
    match value_type.kind:
        case "choice":
            base, validator = Literal[value_type.choices], BeforeValidator(_unwrap_numpy_scalar)
        case "bool":
            base, validator = StrictBool, BeforeValidator(_convert_bool)
        case "int":
            base, validator = StrictInt, BeforeValidator(_convert_int)
        case "float":
            base, validator = float, WrapValidator(_validate_float)
        case "list":
            base = list[_build_union(value_type.item_types)]  # type: ignore[misc]
            validator = WrapValidator(partial(_validate_list, value_type.origin))
        case _:
            base, validator = Any, AfterValidator(partial(_validate_instance, value_type))
    return Annotated[base, *value_type.constraints, validator]


def _unwrap_numpy_scalar(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool | np.timedelta64)


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str) or not isinstance(value, Iterable)


def _convert_bool(value: Any) -> Any:
    is_binary = isinstance(value, Integral | np.bool_) and value in (0, 1)
    return bool(value) if is_binary else value


def _convert_int(value: Any) -> Any:
    is_whole = _is_number(value) and abs(value) < math.inf and value % 1 == 0
    return int(value) if is_whole else value


def _validate_float(value: Any, check_constraints: Callable[[Any], float]) -> float:
    if not _is_number(value) or math.isnan(number := check_constraints(value)):
        raise ValueError("not a number")
    # An integer keeps its type, so that it is stored and displayed as it was passed.
    return int(value) if isinstance(value, Integral) else number


def _validate_list(
    origin: type | None, value: Any, validate_items: Callable[[Any], list[Any]]
) -> Any:
    if value is None:
        raise ValueError("not a list")
    if _is_scalar(value):
        items = [value]
    else:
        items = value.tolist() if hasattr(value, "tolist") else list(value)
    parsed = validate_items(items)
    is_reusable = isinstance(value, Collection) and not isinstance(value, str)
    if is_reusable and list(map(type, items)) == list(map(type, parsed)):
        return value
    return origin(parsed) if origin in (tuple, set, frozenset) else parsed


def _validate_instance(value_type: ValueType, value: Any) -> Any:
    match value_type.kind:
        case "text":
            # Labels and column names can be numbers, booleans or dates.
            is_valid = value is not None and _is_scalar(value)
        case "path":
            is_valid = isinstance(value, str | os.PathLike)
        case "mapping":
            is_valid = hasattr(value, "keys")
        case _:
            # The function checks objects itself. Plain values must match another union member.
            is_valid = not isinstance(value, _PLAIN_CLASSES) or (
                value_type.origin is not None and value_type.origin in type(value).__mro__
            )
    if not is_valid:
        raise ValueError(f"not of kind {value_type.kind}")
    return value
