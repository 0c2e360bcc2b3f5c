"""Convert the text of a flag, or a TOML value, to the type of its option."""

import datetime as dt
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.option_types import ValueType, describe_types, parse_annotation
from pm4py_casenotion.core.options import REQUIRED, Option
from pm4py_casenotion.recipes.schema import get_usage

_BOOLEAN_WORDS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}
_FILE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".parquet", ".xes", ".json",
                  ".graphml", ".gexf", ".toml", ".zip", ".model")  # fmt: skip
_TEXT_KINDS = {"text", "path", "object", "any"}
_FILE_KINDS = {"path", "object", "any"}
_TABLE_KINDS = {"mapping", "object", "any"}


def infer_value_types(option: Option) -> tuple[ValueType, ...]:
    """Return the types that text for ``option`` converts to, without None.

    If the annotation names no type, the default's type applies. With neither, text that spells a
    number becomes one.
    """
    value_types = option.value_types
    if option.kinds == {"any"}:
        if option.default is not None and option.default is not REQUIRED:
            value_types = parse_annotation(type(option.default), {})
        elif not option.is_annotated:
            value_types = parse_annotation(int | float | str, {})
    return tuple(member for member in value_types if member.kind != "none")


def infer_kinds(option: Option) -> set[str]:
    """Return the kinds of ``infer_value_types(option)``."""
    return {member.kind for member in infer_value_types(option)}


def get_scalar_types(option: Option) -> list[ValueType]:
    """Return the types of a single value of ``option``, including those of list items."""
    members = infer_value_types(option)
    return [item for member in members for item in member.item_types or (member,)]


def parse_text(option: Option, text: str) -> Any:
    """Convert ``text`` to a single value, or a list item, of ``option``."""
    scalar_types = get_scalar_types(option)
    kinds = {member.kind for member in scalar_types}
    for choice in (choice for member in scalar_types for choice in member.choices):
        if str(choice) == text:
            return choice
    for kind, number_class in (("int", int), ("float", float)):
        if kind in kinds:
            with suppress(ValueError):
                return number_class(text)
    if kinds.isdisjoint({*_TEXT_KINDS, "choice"}):
        raise CaseNotionError(f"{option.name}={text!r} must be {describe_types(scalar_types)}.")
    return text


def parse_recipe_value(option: Option, value: Any, directory: Path) -> Any:
    """Return the validated ``value`` of ``option``, converted as the text of its flag would be.

    :param directory: the base of relative paths.
    """
    kinds = infer_kinds(option)
    word = str(value).strip().lower() if isinstance(value, str | int) else None
    # Beside other kinds, as in `bool | Sequence[str]`, "no" and "1" can be activity labels.
    if (kinds == {"bool"} and word in _BOOLEAN_WORDS) or (
        "bool" in kinds and word in ("true", "false")
    ):
        value = _BOOLEAN_WORDS[word]
    elif "list" in kinds and isinstance(value, list | str | int | float | dt.date | dt.time):
        items = value if isinstance(value, list) else [value]
        value = [_parse_scalar(option, item, directory) for item in items]
    elif isinstance(value, dict) and kinds.isdisjoint(_TABLE_KINDS) and option.kinds != {"any"}:
        raise CaseNotionError(
            f"{option.name} must be {describe_types(option.value_types)}, got a table."
        )
    else:
        value = _parse_scalar(option, value, directory)
    return option.validate_value(value)


def _parse_scalar(option: Option, value: Any, directory: Path) -> Any:
    # Tables, and the objects in a recipe that was passed as a dict, have no text form.
    if not isinstance(value, str | int | float | dt.date | dt.time):
        return value
    if get_usage(option).file:
        return resolve_path(option.name, value, directory)
    if isinstance(value, bool) and option.kinds == {"any"}:
        return value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    value = parse_text(option, value.isoformat() if isinstance(value, dt.date) else str(value))
    kinds = option.kinds | {member.kind for member in get_scalar_types(option)}
    if kinds - {"none", "list"} == {"path"} or (kinds & _FILE_KINDS and is_file(value, directory)):
        return resolve_path(option.name, value, directory)
    return value


def is_file(value: Any, directory: Path) -> bool:
    """Return whether ``value`` names a file, for options such as ``actors`` that also take text."""
    from pm4py_casenotion.io.compression import get_format_suffix

    if not isinstance(value, str) or not re.search(r"[./\\]", value):
        return False
    return get_format_suffix(value) in _FILE_SUFFIXES or (directory / value).is_file()


def resolve_path(name: str, value: Any, directory: Path) -> str:
    """Return the path ``value`` of the option ``name``, resolved against ``directory``."""
    if not isinstance(value, str | os.PathLike) or not str(value).strip():
        raise CaseNotionError(f"{name}={value!r} must be a path in quotes.")
    if re.search(r"[\x00-\x1f]", text := str(value)):
        raise CaseNotionError(
            f"In {name}={text!r}, a backslash was read as an escape sequence. Write the path "
            "with / or in single quotes."
        )
    return str(directory / Path(text.strip().replace("\\", "/")).expanduser())
