"""Align traces with a Petri net that pm4py has read.

The search runs on the net's deterministic automaton, which is built on demand, so a fitting
trace takes one lookup per event. Unlike pm4py's alignments, it accepts a trace that stops early
as one deviation, however many steps remain.
"""

import heapq
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pm4py_casenotion as cn

# On a tie, a skipped step explains a trace better than an event that should not have occurred.
_MODEL_MOVE_COST, _LOG_MOVE_COST, _STOP_COST = 1000, 1001, 1000
_BEAM_WIDTH = 16
_MAX_MARKING_COUNT = 200_000
_MAX_TOKEN_COUNT = 1000  # more indicate an unbounded net

type _Marking = tuple[int, ...]


class Alignment(NamedTuple):
    """The deviations in an optimal alignment of a trace."""

    cost: int
    log_moves: tuple[int, ...] = ()
    """The positions of the events that the model does not allow."""
    model_moves: tuple[tuple[int, str], ...] = ()
    """The position of the next event, and the label, of each step that the trace lacks."""
    next_labels: tuple[str, ...] = ()
    """The steps that may follow, if the trace stops before the end of the model."""


class ReferenceModel:
    """The language of a Petri net, as states that are sets of markings."""

    def __init__(self, net: Any, initial_marking: Any, final_marking: Any) -> None:
        indices = {place: index for index, place in enumerate(net.places)}
        self._transitions = [
            (
                " ".join((transition.label or "").split()) or None,
                Counter({indices[arc.source]: arc.weight for arc in transition.in_arcs}),
                Counter({indices[arc.target]: arc.weight for arc in transition.out_arcs}),
            )
            for transition in net.transitions
        ]
        self.labels = sorted({label for label, _, _ in self._transitions if label})
        initial, self._final_marking = (
            tuple(sorted(indices[place] for place in marking.elements()))
            for marking in (initial_marking, final_marking)
        )
        self._firings: dict[_Marking, list[tuple[str | None, _Marking]]] = {}
        self._states: list[frozenset[_Marking]] = []
        self._state_indices: dict[frozenset[_Marking], int] = {}
        self._successors: dict[int, dict[str, int]] = {}
        self._add_state([initial])

    def get_successors(self, state: int) -> dict[str, int]:
        """Return the state after each label that `state` allows. The initial state is 0."""
        if state not in self._successors:
            targets: dict[str, list[_Marking]] = {}
            for marking in self._states[state]:
                for label, target in self._fire_transitions(marking):
                    if label:
                        targets.setdefault(label, []).append(target)
            self._successors[state] = {
                label: self._add_state(targets[label]) for label in sorted(targets)
            }
        return self._successors[state]

    def align_trace(self, trace: Sequence[str]) -> Alignment:
        """Return the cheapest alignment of `trace`, by Dijkstra's algorithm."""
        # An entry is (cost, -position, state, log moves, model moves); a finished one has state -1.
        heap: list[tuple[int, int, int, tuple, tuple, tuple]] = [(0, 0, 0, (), (), ())]
        visited = set()
        while True:
            cost, negative_position, state, log_moves, model_moves, next_labels = heapq.heappop(
                heap
            )
            if state < 0:
                return Alignment(cost, log_moves, model_moves, next_labels)
            position = -negative_position
            if (position, state) in visited:
                continue
            visited.add((position, state))
            successors = self.get_successors(state)
            if position < len(trace):
                if (target := successors.get(trace[position])) is not None:
                    heapq.heappush(heap, (cost, -position - 1, target, log_moves, model_moves, ()))
                heapq.heappush(
                    heap,
                    (
                        cost + _LOG_MOVE_COST,
                        -position - 1,
                        state,
                        (*log_moves, position),
                        model_moves,
                        (),
                    ),
                )
            elif self._final_marking in self._states[state] or not successors:
                return Alignment(cost, log_moves, model_moves)
            else:
                heapq.heappush(
                    heap,
                    (cost + _STOP_COST, -position, -1, log_moves, model_moves, tuple(successors)),
                )
            for label, target in successors.items():
                if (position, target) not in visited:
                    heapq.heappush(
                        heap,
                        (
                            cost + _MODEL_MOVE_COST,
                            -position,
                            target,
                            log_moves,
                            (*model_moves, (position, label)),
                            (),
                        ),
                    )

    def order_ties(self, trace: Sequence[str], groups: Iterable[list[int]]) -> list[int]:
        """Order each group of simultaneous positions in `trace` as the model allows.

        This beam search keeps the orders in which the fewest events are disallowed.
        """
        paths: dict[int, Any] = {0: None}  # by state, as linked lists of (position, rest)
        for group in groups:
            queues: dict[str, list[int]] = {}
            for position in group:
                queues.setdefault(trace[position], []).append(position)
            beam = {(state, (0,) * len(queues)): path for state, path in paths.items()}
            for _ in group:
                allowed: dict[tuple[int, tuple[int, ...]], Any] = {}
                disallowed: dict[tuple[int, tuple[int, ...]], Any] = {}
                for (state, counts), path in itertools.islice(beam.items(), _BEAM_WIDTH):
                    successors = self.get_successors(state)
                    for index, (label, queue) in enumerate(queues.items()):
                        if (count := counts[index]) < len(queue):
                            new_counts = (*counts[:index], count + 1, *counts[index + 1 :])
                            key = successors.get(label, state), new_counts
                            target = allowed if label in successors else disallowed
                            target.setdefault(key, (queue[count], path))
                beam = allowed or disallowed
            paths = {state: path for (state, _), path in beam.items()}
        path = paths[max(paths, key=lambda state: self._final_marking in self._states[state])]
        order = []
        while path:
            position, path = path
            order.append(position)
        return order[::-1]

    def _add_state(self, markings: Iterable[_Marking]) -> int:
        """Return the index of the state of all markings that silent transitions reach."""
        closure, pending = set(markings), list(markings)
        while pending:
            for label, target in self._fire_transitions(pending.pop()):
                if label is None and target not in closure:
                    closure.add(target)
                    pending.append(target)
        state = frozenset(closure)
        if state not in self._state_indices:
            self._state_indices[state] = len(self._states)
            self._states.append(state)
        return self._state_indices[state]

    def _fire_transitions(self, marking: _Marking) -> list[tuple[str | None, _Marking]]:
        if marking not in self._firings:
            if len(self._firings) >= _MAX_MARKING_COUNT or len(marking) > _MAX_TOKEN_COUNT:
                raise cn.CaseNotionError(
                    f"The model has over {_MAX_MARKING_COUNT:,} states. Check that every parallel "
                    "split has a join, or simplify the model."
                )
            tokens = Counter(marking)
            self._firings[marking] = [
                (label, tuple(sorted((tokens - consumed + produced).elements())))
                for label, consumed, produced in self._transitions
                if consumed <= tokens
            ]
        return self._firings[marking]


def read_reference_model(path: Path) -> ReferenceModel:
    """Read a BPMN or PNML file with pm4py."""
    if path.suffix.lower() not in (".bpmn", ".pnml"):
        raise cn.CaseNotionError(f"model={path.name!r} must end in .bpmn or .pnml.")
    if not path.is_file():
        raise cn.CaseNotionError(f"The model {str(path)!r} does not exist.")
    import pm4py

    try:
        if path.suffix.lower() == ".bpmn":
            net, initial, final = pm4py.convert_to_petri_net(pm4py.read_bpmn(str(path)))
        else:
            net, initial, final = pm4py.read_pnml(str(path), auto_guess_final_marking=True)
    except Exception as error:
        raise cn.CaseNotionError(f"pm4py cannot read the model {path.name!r}: {error}") from error
    model = ReferenceModel(net, initial, final)
    if not (initial and final and model.get_successors(0)):
        raise cn.CaseNotionError(f"The model {path.name!r} needs a start, a named step and an end.")
    return model
