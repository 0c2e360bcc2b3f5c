"""Export of the network in GEXF, the file format of Gephi."""

import os
from typing import TYPE_CHECKING

import pandas as pd

from pm4py_casenotion.core.label_encoding import INVALID_XML_CHARACTERS
from pm4py_casenotion.io.atomic import write_atomically

if TYPE_CHECKING:
    import networkx as nx

# networkx interprets node attributes with these names as GEXF elements.
_RESERVED_NAMES = {
    "id",
    "label",
    "pid",
    "start",
    "end",
    "viz",
    "parents",
    "spells",
    "slices",
    "key",
}


def write_gexf(network: nx.Graph, values: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write ``network`` to ``path``, with the rows of ``values`` as node attributes.

    Nodes are numbered, and object names become their labels.
    """
    import networkx as nx

    used_names = _RESERVED_NAMES | {key for _, data in network.nodes(data=True) for key in data}
    titles = [
        f"{name} (attribute)" if name in used_names else _to_xml_text(name)
        for name in values.columns
    ]
    node_ids = {name: str(index) for index, name in enumerate(values.index)}
    graph = nx.Graph()
    for name, row in zip(values.index, values.to_numpy().tolist(), strict=True):
        attributes = {
            key: _to_xml_text(value) if isinstance(value, str) else value
            for key, value in (network.nodes[name] | dict(zip(titles, row, strict=True))).items()
            if pd.notna(value)
        }
        graph.add_nodes_from([(node_ids[name], {**attributes, "label": _to_xml_text(name)})])
    graph.add_edges_from(
        (node_ids[source], node_ids[target], data)
        for source, target, data in network.edges(data=True)
    )
    with write_atomically(path) as file:
        nx.write_gexf(graph, file)


def _to_xml_text(value: object) -> str:
    return INVALID_XML_CHARACTERS.sub("\ufffd", str(value))
