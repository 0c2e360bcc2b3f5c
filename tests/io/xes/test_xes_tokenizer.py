"""Differential tests: the tokenizer gives the same element tree as lxml."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from pm4py_casenotion.io.xes.tokenizer import strip_non_element_markup, tokenize_block
from tests.io.xes.documents import EQUIVALENT_DOCUMENTS

VALUE_FRAGMENTS = [
    *("a", "é", "😀", " ", ">", "/>", "=", '"', "'", "value=", "\t", "\n", "\r", "\r\n", "!", "?"),
    *("&amp;", "&lt;", "&quot;", "&apos;", "&amp;lt;", "&#10;", "&#xD;", "&#x1F600;"),
]
NON_ELEMENT_CONTENT = [
    *("", "\n\t", 'text "quoted" >', '"', "'", "&amp;", ' value="text"/>'),
    *('<!-- <event value="x"> -->', '<?target <a " ?>', '<![CDATA[<event>"]]>'),
]
WHITESPACE = st.sampled_from([" ", "\n", "\t", "\r\n "])
OPTIONAL_WHITESPACE = st.just("") | WHITESPACE


@st.composite
def generate_attribute(draw, name):
    quote = draw(st.sampled_from("\"'"))
    value = "".join(draw(st.lists(st.sampled_from(VALUE_FRAGMENTS), max_size=4)))
    equals = f"{draw(OPTIONAL_WHITESPACE)}={draw(OPTIONAL_WHITESPACE)}"
    return f"{draw(WHITESPACE)}{name}{equals}{quote}{value.replace(quote, '')}{quote}"


@st.composite
def generate_element(draw, max_depth):
    name = draw(st.sampled_from(["event", "string", "list", "x:int"]))
    attribute_names = draw(st.lists(st.sampled_from(["key", "value", "myvalue"]), unique=True))
    attributes = "".join(draw(generate_attribute(attribute)) for attribute in attribute_names)
    start = f"<{name}{attributes}{draw(OPTIONAL_WHITESPACE)}"
    if max_depth == 0 or draw(st.booleans()):
        return f"{start}/>"
    return f"{start}>{draw(generate_content(max_depth - 1))}</{name}{draw(OPTIONAL_WHITESPACE)}>"


def generate_content(max_depth):
    nodes = generate_element(max_depth) | st.sampled_from(NON_ELEMENT_CONTENT)
    return st.lists(nodes, max_size=5).map("".join)


def convert_to_tuple(element):
    """Return the local name, attributes and children of ``element``, without namespaces."""
    attributes = {name: value for name, value in element.items() if not name.startswith("xmlns")}
    children = [convert_to_tuple(child) for child in element if isinstance(child.tag, str)]
    return element.tag.rpartition("}")[2], attributes, children


def assert_tree_matches_lxml(data):
    complete_data, remainder = strip_non_element_markup(data)
    assert remainder == b""
    tags = tokenize_block(complete_data)
    (root,) = tags.build_elements(np.arange(len(tags.codes)))
    assert convert_to_tuple(root) == convert_to_tuple(etree.fromstring(data))


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(generate_content(max_depth=2))
def test_tokenizer_matches_lxml_on_generated_xml(content):
    assert_tree_matches_lxml(f'<log xmlns:x="urn:x">{content}</log>'.encode())


@pytest.mark.parametrize(
    "name", [name for name, document in EQUIVALENT_DOCUMENTS.items() if isinstance(document, str)]
)
def test_tokenizer_matches_lxml_on_xes_document(name):
    assert_tree_matches_lxml(EQUIVALENT_DOCUMENTS[name].lstrip().encode())


@pytest.mark.parametrize("name", ["comments", "single quotes", "unescaped bracket"])
def test_tokenizer_finds_every_tag_for_any_block_boundary(name):
    data = EQUIVALENT_DOCUMENTS[name].replace("é", "e").encode()
    expected = [element.get("value") for element in etree.fromstring(data).iter(etree.Element)]
    for offset in range(1, len(data), 7):
        first_block, remainder = strip_non_element_markup(data[:offset])
        second_block, _ = strip_non_element_markup(remainder + data[offset:])
        values = [
            value if tag.has_value else None
            for tags in map(tokenize_block, (first_block, second_block))
            for code, value in zip(tags.codes, tags.values.to_pylist(), strict=True)
            if (tag := tags.unique_tags[code]).depth_change >= 0
        ]
        assert values == expected
