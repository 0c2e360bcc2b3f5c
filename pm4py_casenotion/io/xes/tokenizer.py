"""Tokenize XML in blocks, without a Python call per tag.

libxml2 first checks that the input is well-formed, without building a tree. Every ``<`` outside
a comment then starts a tag, and a log has only a few dozen distinct tags once their values are
removed. Each distinct tag is parsed once, and the values stay in one Arrow array.
"""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from lxml import etree

from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.io import limits
from pm4py_casenotion.io.text_conversion import TEXT, contains_any, map_distinct

BLOCK_BYTES = 1 << 21
_PROLOG_LENGTH = 10_000
_VALUE_SENTINEL = "\0"  # replaces the removed value; XML cannot contain this character
_QUOTED = r"""(?:"[^"]*"|'[^']*')"""
_TAG = re.compile(rf"""<(/?)([^ \t\r\n/>]+)((?:[^"'>/]+|{_QUOTED})*+)(/?)>""")
_ATTRIBUTE = re.compile(rf"([^ \t\r\n=]+)[ \t\r\n]*=[ \t\r\n]*({_QUOTED})")
_DOCTYPE_START = rb"!DOCTYPE(?:[^\"'>\[]+|%b)*+" % _QUOTED.encode()
_DOCTYPE_WITH_SUBSET = re.compile(rb"<%b\[" % _DOCTYPE_START)
_NON_ELEMENT_MARKUP = re.compile(
    rb"<(?:!--.*?-->|\?.*?\?>|!\[CDATA\[.*?\]\]>|%b>|(?P<unterminated>[!?].*))" % _DOCTYPE_START,
    re.DOTALL,
)
_REFERENCE_OR_WHITESPACE = re.compile(r"&([^;]*);|\r\n?|[\t\n]")
_PREDEFINED_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_ENTITY_MESSAGE = (
    "The file declares or uses XML entities, which are not part of XES. Remove its DOCTYPE."
)


class Tag(NamedTuple):
    """A tag without its ``value`` attribute.

    ``depth_change`` is 1 for a start tag, -1 for an end tag and 0 for an empty-element tag.
    """

    name: str
    attributes: tuple[tuple[str, str], ...]
    depth_change: int
    has_value: bool


@dataclass
class TagSequence:
    """Consecutive tags: tag i is ``unique_tags[codes[i]]``, with the value ``values[i]``."""

    unique_tags: list[Tag]
    codes: IntArray
    values: pa.Array
    byte_offsets: IntArray

    def build_elements(self, tag_indices: IntArray) -> list[Element]:
        """Build elements from the balanced tags at ``tag_indices``, with a Python call per tag."""
        builder = TreeBuilder()
        builder.start("", {})
        values = self.values.take(tag_indices).to_pylist()
        for code, value in zip(self.codes[tag_indices].tolist(), values, strict=True):
            name, attributes, depth_change, has_value = self.unique_tags[code]
            if depth_change >= 0:
                builder.start(name, dict(attributes) | ({"value": value} if has_value else {}))
            if depth_change <= 0:
                builder.end(name)
        return list(builder.end(""))


class _NullTarget:
    """A parser target without callbacks, so that libxml2 only checks the syntax."""

    def close(self) -> None:
        pass


def read_validated_blocks(file: io.BufferedReader, encoding: str | None) -> Iterator[bytes]:
    """Yield ``file`` as UTF-8 blocks. It is well-formed XML if the iterator ends without error.

    :param encoding: overrides the byte order mark and the XML declaration.
    """
    from bs4.dammit import EncodingDetector

    block, bom_encoding = EncodingDetector.strip_byte_order_mark(file.read(BLOCK_BYTES))
    encoding = (
        encoding or bom_encoding or EncodingDetector.find_declared_encoding(block[:1024]) or "utf-8"
    )
    parser = etree.XMLParser(
        target=_NullTarget(), encoding="utf-8", resolve_entities=False, no_network=True
    )
    try:
        b"x".decode(encoding.replace("\0", "?"), "ignore")  # LookupError for non-text codecs
        decoder = codecs.getincrementaldecoder(encoding)()
        text = decoder.decode(block).lstrip()
        _check_prolog(text[:_PROLOG_LENGTH])
        while block:
            data = text.encode()
            parser.feed(data)
            yield data
            block = file.read(BLOCK_BYTES)
            text = decoder.decode(block, final=not block)
        parser.close()
    except (LookupError, UnicodeError) as error:
        raise CaseNotionError(
            f"The file cannot be decoded as {encoding} ({error}). Pass its encoding, as in "
            "encoding='cp1252'."
        ) from error
    except etree.XMLSyntaxError as error:
        reason = " ".join(str(error.msg).split())
        if re.search("(?i)huge|limit|too (long|big)|excessive", reason):
            raise CaseNotionError(
                f"The file exceeds the limit of {limits.MAX_NESTING_DEPTH} nesting levels, or of "
                f"{limits.MAX_VALUE_BYTES:,} bytes per value, at line {error.lineno:,}."
            ) from error
        problem = "not well-formed XML" if block else "truncated"
        raise CaseNotionError(
            f"The file is {problem}: {reason}. Copy or export it again."
        ) from error


def strip_non_element_markup(data: bytes) -> tuple[bytes, bytes]:
    """Remove comments, processing instructions, CDATA and the DOCTYPE from ``data``.

    :return: the complete tags, and the unterminated markup at the end.
    """
    remainder = b""

    def remove_markup(match: re.Match[bytes]) -> bytes:
        nonlocal remainder
        if match["unterminated"]:
            remainder = match[0]
            if _DOCTYPE_WITH_SUBSET.match(remainder):
                raise CaseNotionError(_ENTITY_MESSAGE)
        return b""

    # Searching for one rare byte is many times as fast as searching for "<!".
    if (b"!" in data and b"<!" in data) or (b"?" in data and b"<?" in data):
        data = _NON_ELEMENT_MARKUP.sub(remove_markup, data)
    last_offset = data.rfind(b"<")
    if remainder or last_offset < 0 or _TAG.match(data[last_offset:].decode()):
        return data, remainder
    return data[:last_offset], data[last_offset:]


def tokenize_block(data: bytes) -> TagSequence:
    """Return the tags of well-formed ``data`` returned by ``strip_non_element_markup``."""
    starts, ends, (prefixes, values, suffixes) = _split_around_values(data)
    if len(starts) and pc.max(pc.binary_length(values)).as_py() > limits.MAX_VALUE_BYTES:
        raise CaseNotionError(f"A value exceeds the limit of {limits.MAX_VALUE_BYTES:,} bytes.")
    code_by_tag: dict[Tag, int] = {}
    codes = _encode_templates(prefixes, suffixes, code_by_tag)

    # Slow path for tags whose value is single-quoted, absent or not the last attribute.
    if (is_unparsed := codes < 0).any():
        parsed_values = []
        for index in np.flatnonzero(is_unparsed).tolist():
            tag, value = _parse_tag(data[starts[index] : ends[index]].decode())
            if tag is None:
                raise CaseNotionError("The file is not well-formed XML. Copy or export it again.")
            codes[index] = code_by_tag.setdefault(tag, len(code_by_tag))
            parsed_values.append(value)
        values = pc.replace_with_mask(values, pa.array(is_unparsed), pa.array(parsed_values, TEXT))
    if contains_any(values, b"&\t\n\r"):
        is_escaped = pc.match_substring_regex(values, "[&\t\n\r]")
        unescaped_values = map_distinct(values.filter(is_escaped), _unescape_value)
        values = pc.replace_with_mask(values, is_escaped, unescaped_values)
    return TagSequence(list(code_by_tag), codes, values, starts)


def _check_prolog(text: str) -> None:
    if not text:
        raise CaseNotionError("The file is empty.")
    markup = _NON_ELEMENT_MARKUP.sub(b"", text.encode()).lstrip().lower()
    if markup.startswith((b"<html", b"<head", b"<body")) or text[:14].lower() == "<!doctype html":
        raise CaseNotionError(
            "The file is an HTML page, not XES. Download the log instead of the page that shows it."
        )
    if not text.startswith("<"):
        raise CaseNotionError(
            f"The file is not XES: it starts with {text[:40]!r}. Check its extension."
        )
    strip_non_element_markup(text.encode())  # rejects entity declarations before libxml2 sees them


def _split_around_values(data: bytes) -> tuple[IntArray, IntArray, list[pa.Array]]:
    """Split each tag around its last double-quoted string, which is almost always its value.

    :return: the start and end offset of each tag, and the arrays of prefixes, values and suffixes.
    """
    byte_values = np.frombuffer(data, np.uint8)
    delimiters = np.flatnonzero((byte_values == ord("<")) | (byte_values == ord('"')))
    bracket_indices = np.flatnonzero(byte_values[delimiters] == ord("<"))
    next_bracket_indices = np.append(bracket_indices[1:], len(delimiters))[: len(bracket_indices)]
    starts = delimiters[bracket_indices]
    ends = np.append(starts[1:], len(data))[: len(starts)]
    has_quotes = next_bracket_indices - bracket_indices > 2
    opening_quotes = delimiters[np.maximum(next_bracket_indices - 2, 0)]
    offsets = np.full(3 * len(starts) + 1, len(data))
    offsets[:-1:3] = starts
    offsets[1::3] = np.where(has_quotes, opening_quotes + 1, ends)
    offsets[2::3] = np.where(has_quotes, delimiters[next_bracket_indices - 1], ends)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    segments = pa.Array.from_buffers(TEXT, len(offsets) - 1, buffers)
    return starts, ends, [segments.take(np.arange(first, len(segments), 3)) for first in range(3)]


def _encode_templates(
    prefixes: pa.Array, suffixes: pa.Array, code_by_tag: dict[Tag, int]
) -> IntArray:
    """Parse each distinct pair of ``prefixes`` and ``suffixes``, and add it to ``code_by_tag``.

    :return: the code of each tag, or -1 where the removed string was not the tag's value.
    """
    prefixes, suffixes = prefixes.dictionary_encode(), suffixes.dictionary_encode()
    prefix_texts, suffix_texts = prefixes.dictionary.to_pylist(), suffixes.dictionary.to_pylist()
    prefix_codes = prefixes.indices.to_numpy().astype(np.int64)
    pair_codes = prefix_codes * len(suffix_texts) + suffixes.indices.to_numpy()
    template_indices, unique_pair_codes = pd.factorize(pair_codes)
    template_codes = []
    for pair_code in unique_pair_codes.tolist():
        prefix_code, suffix_code = divmod(pair_code, len(suffix_texts))
        suffix = suffix_texts[suffix_code]
        tag, value = _parse_tag(prefix_texts[prefix_code] + _VALUE_SENTINEL + suffix)
        if tag is not None and (value == _VALUE_SENTINEL if suffix else not tag.has_value):
            template_codes.append(code_by_tag.setdefault(tag, len(code_by_tag)))
        else:
            template_codes.append(-1)
    return np.array(template_codes, np.int32)[template_indices]


def _parse_tag(text: str) -> tuple[Tag | None, str]:
    """Return the tag at the start of ``text``, or None, and its still escaped value."""
    match = _TAG.match(text)
    if match is None:
        return None, ""
    leading_slash, qualified_name, attribute_text, trailing_slash = match.groups()
    attributes = {name: quoted[1:-1] for name, quoted in _ATTRIBUTE.findall(attribute_text)}
    value = attributes.pop("value", None)
    if any(_VALUE_SENTINEL in escaped for escaped in attributes.values()):
        return None, ""
    tag = Tag(
        name=qualified_name.rpartition(":")[2],
        attributes=tuple((name, _unescape_value(escaped)) for name, escaped in attributes.items()),
        depth_change=-1 if leading_slash else 0 if trailing_slash else 1,
        has_value=value is not None,
    )
    return tag, value or ""


def _unescape_value(text: str) -> str:
    return _REFERENCE_OR_WHITESPACE.sub(_resolve_reference, text)


def _resolve_reference(match: re.Match[str]) -> str:
    name = match[1]
    if name is None:
        return " "  # XML normalizes a literal line break or tab in an attribute to a space
    if name in _PREDEFINED_ENTITIES:
        return _PREDEFINED_ENTITIES[name]
    if not name.startswith("#"):
        raise CaseNotionError(_ENTITY_MESSAGE)
    return chr(int(name[2:], 16) if name[1] == "x" else int(name[1:]))
