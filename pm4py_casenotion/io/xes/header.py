"""The header of an XES log: extensions, globals, classifiers and log attributes."""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import pandas as pd

from pm4py_casenotion.core.columns import ACTIVITY, RESOURCE, TIMESTAMP
from pm4py_casenotion.io.xes.attributes import (
    ATTRIBUTE_TYPES,
    escape_xml,
    format_attributes,
    parse_attribute,
    parse_xml,
)

type Columns = Mapping[str, pd.Series]

LIFECYCLE = "lifecycle:transition"
_STANDARD_EXTENSIONS = {
    "concept": "Concept",
    "lifecycle": "Lifecycle",
    "time": "Time",
    "org": "Organizational",
    "cost": "Cost",
    "identity": "Identity",
    "semantic": "Semantic",
}
_STANDARD_GLOBALS = {
    "trace": {"concept:name": ("string", "name")},
    "event": {
        ACTIVITY: ("string", "name"),
        LIFECYCLE: ("string", "transition"),
        RESOURCE: ("string", "resource"),
        TIMESTAMP: ("date", "1970-01-01T00:00:00.000+00:00"),
    },
}
_STANDARD_CLASSIFIERS = {"Activity": ACTIVITY, "Resource": RESOURCE}
_DECLARATION_ORDER = {"extension": 0, "global": 1, "classifier": 2}
# Internal annotations that are not written to XES files. The first lists a key of the XES type
# "id". The second marks a global that the input used as a default value for absent attributes.
_ID_KEY_TAG = "id-key"
_DEFAULT_ATTRIBUTE = "default"


class Header:
    """The children of ``<log>`` other than traces and events.

    A frame stores them in ``attrs["xes"]`` as one XML string, because pandas deep-copies ``attrs``
    in every operation and strings are copied by reference.
    """

    def __init__(self, elements: Iterable[Element] = ()) -> None:
        self.root = Element("log")
        header_tags = (*_DECLARATION_ORDER, *ATTRIBUTE_TYPES, _ID_KEY_TAG)
        self.root.extend(element for element in elements if element.tag in header_tags)
        # Other elements and attributes belong to namespaces that the output does not declare.
        for element in self.root.iter():
            if element is not self.root:
                element[:] = [
                    child for child in element if child.tag in (*ATTRIBUTE_TYPES, "values")
                ]
            element.attrib = {
                name: text for name, text in element.items() if re.fullmatch("(?!xml)[a-z]+", name)
            }

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Header:
        """Return the header stored in ``frame.attrs``, or an empty one."""
        return cls(parse_xml(frame.attrs.get("xes") or "<log/>"))

    @classmethod
    def from_eventlog(cls, log: Any) -> Header:
        """Return the header of ``log``, a pm4py EventLog or EventStream."""
        fragments = []
        for name, extension in log.extensions.items():
            prefix, uri = extension.get("prefix", ""), extension.get("uri", "")
            fragments.append(_format_empty_element("extension", name=name, prefix=prefix, uri=uri))
        for scope, values in log.omni_present.items():
            body = format_attributes(values.items(), 0)
            fragments.append(f'<global scope="{escape_xml(scope)}">{body}</global>')
        for name, keys in log.classifiers.items():
            # pm4py splits either at quotes or at spaces, so all keys are quoted or none.
            quote = "'" if any(" " in key for key in keys) else ""
            key_list = " ".join(quote + key + quote for key in keys)
            fragments.append(_format_empty_element("classifier", name=name, keys=key_list))
        fragments.append(format_attributes(log.attributes.items(), 0))
        return cls(parse_xml(f"<log>{''.join(fragments)}</log>"))

    def to_attrs_value(self) -> str:
        """Return the string to store in ``DataFrame.attrs["xes"]``."""
        return tostring(self.root, encoding="unicode")

    def to_eventlog_arguments(self) -> dict[str, Any]:
        """Return the header as keyword arguments for pm4py's EventLog."""
        return {
            "extensions": {
                element.get("name"): {"prefix": element.get("prefix"), "uri": element.get("uri")}
                for element in self.root.findall("extension")
            },
            "omni_present": {
                _get_scope(element): _parse_child_attributes(element)
                for element in self.root.findall("global")
            },
            "classifiers": {
                element.get("name"): _parse_classifier_keys(element)
                for element in self.root.findall("classifier")
            },
            "attributes": _parse_child_attributes(self.root),
        }

    def format_xml(self) -> str:
        """Return the lines that follow ``<log>``, in the order that the standard requires."""
        lines = []
        for element in sorted(self.root, key=_get_declaration_rank):
            if element.tag != _ID_KEY_TAG and (element.tag != "global" or len(element)):
                if any(child.tag in ("container", "list") for child in element.iter()):
                    element = _convert_to_ieee(element)
                element.tail = None
                indent(element, "\t", level=1)
                lines.append(f"\t{tostring(element, encoding='unicode')}\n")
        return "".join(lines).replace(" />\n", "/>\n")

    def get_log_attribute(self, key: str) -> str | None:
        """Return the text of the log attribute ``key``."""
        return next((child.get("value") for child in self.root if child.get("key") == key), None)

    def set_log_attribute(self, key: str, value: str | None) -> None:
        """Set the string attribute ``key`` of the log, or remove it if ``value`` is None."""
        self.root[:] = [child for child in self.root if child.get("key") != key]
        if value is not None:
            self.root.append(parse_xml(format_attributes([(key, value)], 0)))

    def add_id_key(self, key: str) -> None:
        """Record that ``key`` has the XES type ``id``, which a frame stores as a string."""
        SubElement(self.root, _ID_KEY_TAG, key=key)

    def get_id_keys(self) -> set[str | None]:
        """Return the keys of the XES type ``id``."""
        return {element.get("key") for element in self.root.findall(_ID_KEY_TAG)}

    def mark_default_globals(self, event_columns: Columns, trace_columns: Columns) -> None:
        """Mark the globals that some events or traces of the input lack."""
        for declaration in self.root.findall("global"):
            columns = trace_columns if _get_scope(declaration) == "trace" else event_columns
            for attribute in declaration:
                if not _is_complete(key := attribute.get("key"), columns):
                    attribute.set(_DEFAULT_ATTRIBUTE, "partial" if key in columns else "absent")

    def remove_stale_declarations(self, event_columns: Columns, trace_columns: Columns) -> None:
        """Remove globals that the columns no longer satisfy, and classifiers of dropped globals."""
        dropped_keys = set()
        for declaration in self.root.findall("global"):
            scope = _get_scope(declaration)
            columns = trace_columns if scope == "trace" else event_columns
            for attribute in list(declaration):
                key, marker = attribute.get("key"), attribute.attrib.pop(_DEFAULT_ATTRIBUTE, None)
                is_default = marker == "absent" or (marker == "partial" and key in columns)
                if not (is_default or _is_complete(key, columns)):
                    declaration.remove(attribute)
                    if key not in columns:
                        dropped_keys.add((scope, key))
        for classifier in self.root.findall("classifier"):
            scope = _get_scope(classifier)
            if any((scope, key) in dropped_keys for key in _parse_classifier_keys(classifier)):
                self.root.remove(classifier)

    def add_standard_declarations(self, event_columns: Columns, trace_columns: Columns) -> None:
        """Add the missing declarations of a Disco export that the columns satisfy."""
        self._add_standard_extensions([*event_columns, *trace_columns])
        declared_scopes = set(map(_get_scope, self.root.findall("global")))
        for scope, columns in (("trace", trace_columns), ("event", event_columns)):
            if scope not in declared_scopes:
                declaration = SubElement(self.root, "global", scope=scope)
                for key, (xes_type, value) in _STANDARD_GLOBALS[scope].items():
                    if _is_complete(key, columns):
                        SubElement(declaration, xes_type, key=key, value=value)
        if self.root.find("classifier") is None:
            for name, key in _STANDARD_CLASSIFIERS.items():
                if _is_complete(key, event_columns):
                    SubElement(self.root, "classifier", name=name, keys=key)

    def _add_standard_extensions(self, keys: Iterable[object]) -> None:
        extensions = self.root.findall("extension")
        declared = {element.get(field) for element in extensions for field in ("prefix", "name")}
        used_prefixes = {str(key).partition(":")[0] for key in keys if ":" in str(key)}
        for prefix, name in _STANDARD_EXTENSIONS.items():
            if prefix in used_prefixes and not declared & {prefix, name}:
                uri = f"http://www.xes-standard.org/{prefix}.xesext"
                SubElement(self.root, "extension", name=name, prefix=prefix, uri=uri)


def _format_empty_element(tag: str, /, **attributes: object) -> str:
    pairs = " ".join(f'{name}="{escape_xml(str(value))}"' for name, value in attributes.items())
    return f"<{tag} {pairs}/>"


def _convert_to_ieee(element: Element) -> Element:
    """Return an attribute or global with its containers and lists as IEEE 1849-2016 has them."""
    if element.tag in ATTRIBUTE_TYPES:
        return parse_xml(format_attributes([(element.get("key", ""), parse_attribute(element))], 0))
    declaration = Element(element.tag, element.attrib)
    declaration.extend(map(_convert_to_ieee, element))
    return declaration


def _get_scope(declaration: Element) -> str:
    return declaration.get("scope", "event")


def _get_declaration_rank(element: Element) -> int:
    return _DECLARATION_ORDER.get(element.tag, len(_DECLARATION_ORDER))


def _parse_child_attributes(parent: Element) -> dict[str, Any]:
    return {
        child.get("key", ""): parse_attribute(child)
        for child in parent
        if child.tag in ATTRIBUTE_TYPES
    }


def _parse_classifier_keys(classifier: Element) -> list[str]:
    matches = re.findall(r"'([^']*)'|(\S+)", classifier.get("keys", ""))
    return [quoted or unquoted for quoted, unquoted in matches]


def _is_complete(key: str | None, columns: Columns) -> bool:
    """Return whether ``columns`` has a column ``key`` without nulls."""
    return key is not None and key in columns and not columns[key].isna().any()
