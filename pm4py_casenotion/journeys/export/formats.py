"""Serialization of a game graph as DOT or GraphML, and validation of export paths."""

import io
import os

import networkx as nx
import numpy as np

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.label_encoding import INVALID_XML_CHARACTERS
from pm4py_casenotion.io.path_validation import to_path
from pm4py_casenotion.journeys.export.prism import is_generated_properties
from pm4py_casenotion.journeys.journey_variants import CHANCE, PROVIDER, USER

_SUFFIXES = (".prism", ".dot", ".gv", ".graphml")
_NODE_SHAPES = {PROVIDER: "box", USER: "diamond", CHANCE: "ellipse"}
_COLOR_STOPS = np.array([[0xD5, 0x5E, 0x00], [0xF0, 0xE4, 0x42], [0x00, 0x9E, 0x73]])
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n", "\r": "\\n"})


def validate_export_path(path: str | os.PathLike[str]) -> str:
    """Return the lowercase suffix of ``path``, which must name an export format.

    The caller does not name the ``.props`` file of a PRISM export, so it must not hold their work.
    """
    suffix = to_path(path).suffix.lower()
    if suffix not in _SUFFIXES:
        raise CaseNotionError(f"Cannot export to {path}: end its name in .prism, .dot or .graphml.")
    if suffix == ".prism" and (properties_path := to_path(path).with_suffix(".props")).exists():
        try:
            text = properties_path.read_text("utf-8", errors="replace")
        except OSError as error:
            raise CaseNotionError(f"Cannot replace {properties_path}: {error.strerror}.") from error
        if not is_generated_properties(text):
            raise CaseNotionError(
                f"Exporting to {path} would also replace {properties_path}, which is not an "
                "unedited export. Move that file, or choose another name."
            )
    return suffix


def format_dot(graph: nx.MultiDiGraph) -> str:
    """Return ``graph`` as DOT, with chosen edges bold and disallowed edges dashed."""
    lines = ["digraph game {", "  node [style=filled];"]
    for name, state in graph.nodes(data=True):
        value = state["success_probability"]
        label = _quote_string(f"{state['label']}\n{name}: {value:.1%}")
        attributes = (
            f'shape={_NODE_SHAPES[state["owner"]]}, fillcolor="{_interpolate_color(value)}"'
        )
        lines.append(f"  {_quote_string(name)} [label={label}, {attributes}];")
    for source, target, edge in graph.edges(data=True):
        gas = f", gas {edge['weight']:+}" if edge["weight"] else ""
        label = _quote_string(f"{edge['action']}\n{edge['probability']:.1%}{gas}")
        style = "bold" if edge["chosen"] else "solid" if edge["allowed"] else "dashed"
        attributes = f'label={label}, probability="{edge["probability"]!r}", style={style}'
        lines.append(f"  {_quote_string(source)} -> {_quote_string(target)} [{attributes}];")
    return "\n".join([*lines, "}", ""])


def format_graphml(graph: nx.MultiDiGraph) -> str:
    """Return ``graph`` as GraphML. Characters that are invalid in XML become U+FFFD."""
    keyed_graph = nx.MultiDiGraph(**graph.graph)
    keyed_graph.add_nodes_from(graph.nodes(data=True))
    for index, (source, target, edge) in enumerate(graph.edges(data=True)):
        keyed_graph.add_edge(source, target, f"e{index}", **edge)  # GraphML edge ids are unique.
    buffer = io.BytesIO()
    nx.write_graphml_xml(keyed_graph, buffer)
    return INVALID_XML_CHARACTERS.sub("\ufffd", buffer.getvalue().decode()).replace("\r", "&#13;")


def _interpolate_color(probability: float) -> str:
    """Return the paper's color for ``probability``: orange at 0, yellow at 0.5, green at 1.

    >>> _interpolate_color(0), _interpolate_color(1)
    ('#D55E00', '#009E73')
    """
    channels = (round(np.interp(probability, [0, 0.5, 1], stops)) for stops in _COLOR_STOPS.T)
    return "#{:02X}{:02X}{:02X}".format(*channels)


def _quote_string(text: str) -> str:
    return '"' + INVALID_XML_CHARACTERS.sub("\ufffd", text).translate(_DOT_ESCAPES) + '"'
