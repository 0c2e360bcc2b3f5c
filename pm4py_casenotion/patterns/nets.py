"""Representations of a pattern's motifs: a causal net and a Petri net."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.patterns.factor_analysis.maximum_likelihood import mark_member_motifs
from pm4py_casenotion.patterns.preprocessing.motifs import AnyMotif, get_step_names

if TYPE_CHECKING:
    import networkx as nx


def rank_member_motifs(loadings: FloatArray, is_member: BoolArray | None = None) -> IntArray:
    """Return the indices of a pattern's motifs by descending ``loadings``.

    :param is_member: the mask of those motifs; by default derived from ``loadings``.
    """
    order = np.argsort(-loadings, kind="stable")
    return order[(mark_member_motifs(loadings) if is_member is None else is_member)[order]]


def build_causal_net(
    motifs: Sequence[AnyMotif],
    loadings: Sequence[float],
    counts: Sequence[int],
    markers: Sequence[str],
) -> nx.DiGraph:
    """Merge the steps of ``motifs`` into one graph, as in Figure 4 of the paper."""
    import networkx as nx

    net = nx.DiGraph()
    paths = (
        (path, loading, count)
        for motif, loading, count in zip(motifs, loadings, counts, strict=True)
        for path in ([motif] if isinstance(motif, tuple) else motif.list_paths())
    )
    for motif, loading, count in paths:
        steps = get_step_names(motif, markers)
        for step, action in zip(steps, motif, strict=True):
            if step not in net:
                net.add_node(step, marker=action is None, start=False, end=False)
        net.nodes[steps[0]]["start"] = net.nodes[steps[-1]]["end"] = True
        for source, target in pairwise(steps):
            # Overlapping motifs count the same occurrence, so a sum would overcount.
            edge = net.get_edge_data(source, target, {"loading": 0.0, "count": 0})
            net.add_edge(
                source,
                target,
                loading=max(edge["loading"], loading),
                count=max(edge["count"], count),
            )
    return net


def build_petri_net(causal_net: nx.DiGraph, name: str) -> tuple[Any, Any, Any]:
    """Return a sound workflow net that replays the paths of ``causal_net`` without markers."""
    from pm4py.objects.petri_net.obj import Marking, PetriNet
    from pm4py.objects.petri_net.utils.petri_utils import add_arc_from_to

    petri_net = PetriNet(name)
    source, sink = PetriNet.Place("source"), PetriNet.Place("sink")
    output_places = {
        step: (source if node["start"] else sink) if node["marker"] else PetriNet.Place(f"p{index}")
        for index, (step, node) in enumerate(causal_net.nodes(data=True))
    }
    petri_net.places.update([source, sink, *output_places.values()])
    actions = {step: node for step, node in causal_net.nodes(data=True) if not node["marker"]}
    transitions = [
        (output_places[previous], step if step in actions else None, output_places[step])
        for previous, step in causal_net.edges
    ]
    transitions += [
        (source, step, output_places[step]) for step, node in actions.items() if node["start"]
    ]
    transitions += [
        (output_places[step], None, sink) for step, node in actions.items() if node["end"]
    ]
    for index, (input_place, label, output_place) in enumerate(dict.fromkeys(transitions)):
        transition = PetriNet.Transition(f"t{index}", label)
        petri_net.transitions.add(transition)
        add_arc_from_to(input_place, transition, petri_net)
        add_arc_from_to(transition, output_place, petri_net)
    return petri_net, Marking({source: 1}), Marking({sink: 1})
