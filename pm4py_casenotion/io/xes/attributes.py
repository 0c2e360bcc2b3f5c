"""Convert one XES attribute between XML and its Python value.

Nested values use pm4py's representation, ``{"value": ..., "children": ...}``, where the children
are a dict, or a list of key-value pairs for an XES list.
"""

import datetime as dt
import re
from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np

from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.label_encoding import INVALID_XML_CHARACTERS
from pm4py_casenotion.io import limits
from pm4py_casenotion.io.text_conversion import is_missing, serialize_value

SCALAR_TYPES = ("string", "id", "int", "float", "boolean", "date")
ATTRIBUTE_TYPES = (*SCALAR_TYPES, "list", "container")
# UTF-8 text without any of these bytes is unchanged by escape_xml.
BYTES_TO_ESCAPE = b'&<>"\xef' + bytes(range(32))

_ESCAPE_TABLE = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
    | {whitespace: f"&#{ord(whitespace)};" for whitespace in "\t\n\r"}
)
_BOOLEAN_LITERALS = {"true": True, "1": True, "false": False, "0": False}
_CONTROL_PICTURES_START = 0x2400


class _ListChildren(dict[str, Any]):
    """The items of an XES 2.0 ``<list>``, which pm4py represents like nested attributes."""


def escape_xml(text: str) -> str:
    """Escape ``text`` for an XML attribute, replacing characters that XML does not allow."""
    if INVALID_XML_CHARACTERS.search(text):
        warn(
            "XML does not allow control characters. They are written as Unicode control "
            "pictures, such as ␀."
        )
        text = INVALID_XML_CHARACTERS.sub(_replace_invalid_character, text)
    return text.translate(_ESCAPE_TABLE)


def parse_scalar(xes_type: str, text: str) -> Any:
    """Return ``text`` as a value of ``xes_type``, or unchanged if it is invalid for that type."""
    try:
        match xes_type:
            case "int":
                return int(text)
            case "float":
                return float(text)
            case "boolean":
                return _BOOLEAN_LITERALS[text.strip().lower()]
            case "date":
                time = dt.datetime.fromisoformat(text.strip())
                return time.astimezone(dt.UTC) if time.tzinfo else time.replace(tzinfo=dt.UTC)
    except ValueError, KeyError, OverflowError:
        pass
    return text


def parse_attribute(element: Element, depth: int = 0) -> Any:
    """Return the Python value of an attribute ``element`` at nesting level ``depth``."""
    _check_depth(depth)
    text, is_scalar = element.get("value"), element.tag in SCALAR_TYPES
    value = parse_scalar(element.tag, text) if is_scalar and text is not None else None
    if is_scalar and not len(element):
        return value
    if value == "":  # This is how format_attribute writes a container.
        value = None
    # XES 2.0 puts the items of a list directly inside it; IEEE 1849-2016, inside <values>.
    items = [item for child in element for item in (child if child.tag == "values" else [child])]
    pairs = [
        (item.get("key", ""), parse_attribute(item, depth + 1))
        for item in items
        if item.tag in ATTRIBUTE_TYPES
    ]
    if element.find("values") is not None or len(dict(pairs)) < len(pairs):
        return {"value": value, "children": pairs}
    children_type = _ListChildren if element.tag == "list" else dict
    return {"value": value, "children": children_type(pairs)}


def is_nested(value: object) -> bool:
    """Return whether ``value`` is pm4py's representation of a nested attribute or list."""
    if not isinstance(value, dict) or value.keys() != {"value", "children"}:
        return False
    children = value["children"]
    return isinstance(children, dict) or (
        isinstance(children, list)
        and all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in children)
    )


def format_attribute(key: object, value: Any, depth: int = 0) -> str:
    """Return an attribute as XML lines indented by ``depth``; empty if ``value`` is missing."""
    _check_depth(depth)
    if is_missing(value):
        return ""
    children: Any = None
    if is_nested(value):
        value, children = value["value"], value["children"]
    elif isinstance(value, dict):
        value, children = None, value
    elif isinstance(value, list | tuple | set | frozenset | np.ndarray):
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        value, children = None, [("item", item) for item in items]

    indent, xml_attributes = "\t" * depth, f'key="{escape_xml(str(key))}"'
    # IEEE 1849-2016 has no container, so its children are nested in an empty string.
    is_container = isinstance(children, dict) and not isinstance(children, _ListChildren)
    pairs = children.items() if isinstance(children, dict) else children
    if is_missing(value) and not (is_container and children):
        # The schema declares <values> as an attribute, which requires a key.
        lines = format_attributes(pairs, depth + 2)
        xes_type, body = "list", f'{indent}\t<values key="values">\n{lines}{indent}\t</values>\n'
    else:
        xes_type, text = serialize_value("" if is_missing(value) else value)
        xml_attributes += f' value="{escape_xml(text)}"'
        if not (body := format_attributes(pairs or (), depth + 1)):
            return f"{indent}<{xes_type} {xml_attributes}/>\n"
    return f"{indent}<{xes_type} {xml_attributes}>\n{body}{indent}</{xes_type}>\n"


def format_attributes(pairs: Iterable[tuple[object, Any]], depth: int) -> str:
    """Return key-value ``pairs`` as consecutive XML attribute elements indented by ``depth``."""
    return "".join(format_attribute(key, value, depth) for key, value in pairs)


def parse_xml(text: str) -> Element:
    """Parse an XES fragment stored with a log. ``text`` must not declare a DOCTYPE."""
    try:
        if "<!DOCTYPE" not in text:
            return fromstring(text)
    except ParseError, TypeError, UnicodeError:
        pass
    raise CaseNotionError(f"The XES metadata stored with the log is damaged: {str(text)[:60]!r}.")


def _replace_invalid_character(match: re.Match[str]) -> str:
    return chr(_CONTROL_PICTURES_START + ord(match[0])) if match[0] < " " else "\ufffd"


def _check_depth(depth: int) -> None:
    if depth >= limits.MAX_NESTING_DEPTH:
        raise CaseNotionError(
            f"A value is nested more than {limits.MAX_NESTING_DEPTH} levels deep."
        )
