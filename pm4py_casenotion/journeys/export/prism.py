"""Serialization of a game as a model and properties for PRISM-games."""

import json
import re
from fractions import Fraction

import numpy as np

from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.journeys.analysis.tables import format_state_labels
from pm4py_casenotion.journeys.arena import Arena

_DENOMINATOR = 10**9  # PRISM's integers have 32 bits.

_PROPERTIES = """\
// One event is 4 steps of the model checker.
const int k = 120;

"Q1": <<provider>> Pmax=? [ F "positive" ];
"Q2": <<provider,user>> R{"neg"}min=? [ F "done" ];
"Q3": <<provider>> R{"neg"}min=? [ F "done" ];
"Q4": <<provider>> R{"pos"}max=? [ F "done" ];
"Q5": <<provider>> R{"neg"}min=? [ C<=k ];
"Q6": <<provider>> R{"pos"}max=? [ C<=k ];
"Q7_steps": <<provider>> R{"steps"}max=? [ Fc "positive" ];
"Q7_neg": <<provider>> R{"neg"}max=? [ Fc "positive" ];
"Q7_pos": <<provider>> R{"pos"}max=? [ Fc "positive" ];
"""
_Q8_PROPERTY = """
const int final_gas;
const int lowest_gas;
const int max_steps;
// The counters saturate outside the exported ranges, so the bounds are limited to those.
"Q8": <<provider>> Pmax=? [ F "positive" & gas>=final_gas & low>=max(lowest_gas, {min_gas}) \
& moves<=min(max_steps, {max_steps}) ];
"""
_Q8_LIMITS = re.compile(r"lowest_gas, (-?\d+)\).*max_steps, (\d+)\)")


def format_prism_properties(max_steps: int | None, gas_range: tuple[int, int] | None) -> str:
    """Return the paper's queries in rPATL, with Q8 if the model has its counters."""
    if max_steps is None or gas_range is None:
        return _PROPERTIES
    return _PROPERTIES + _Q8_PROPERTY.format(min_gas=int(gas_range[0]), max_steps=max_steps)


def is_generated_properties(text: str) -> bool:
    """Return whether ``text`` is an unedited result of ``format_prism_properties``."""
    if limits := _Q8_LIMITS.search(text):
        return text == format_prism_properties(int(limits[2]), (int(limits[1]), 0))
    return text == _PROPERTIES


def format_prism_model(
    arena: Arena, max_steps: int | None, gas_range: tuple[int, int] | None
) -> str:
    """Return ``arena`` as a model with an auxiliary state on each edge to carry its reward.

    Text from the log appears only in comments, as one line of ASCII.
    """
    declarations, updates = _format_counters(arena, max_steps, gas_range)
    edge_states = arena.state_count + np.arange(arena.edge_count)
    labels = format_state_labels(arena)
    player_actions = {"provider": ["[arrive]"], "user": ["[stay]"]}
    commands = []
    choice_edges = np.split(np.arange(arena.edge_count), np.flatnonzero(arena.is_choice_start)[1:])
    for choice, edges in enumerate(choice_edges):
        state = arena.choice_state[choice]
        player_actions["user" if arena.is_user[state] else "provider"].append(f"[a{choice}]")
        distribution = " + ".join(
            f"{fraction} : (s'={edge_states[edge]}){updates[edge]}"
            for edge, fraction in zip(edges, _compute_fractions(arena, edges), strict=True)
        )
        comment = json.dumps([arena.name[state], labels[state], arena.action[edges[0]]])
        commands.append(f"  [a{choice}] s={state} -> {distribution}; // {comment}")
    for edge_state, target in zip(edge_states, arena.target, strict=True):
        commands.append(f"  [arrive] s={edge_state} -> (s'={target});")
    commands.append(f"  [stay] {_format_disjunction(arena.is_final)} -> true;")

    lines = [
        f"// s < {arena.state_count} is a state of the game, and the others are its edges.",
        "smg",
        "",
        *(
            f"player {name} {', '.join(actions)} endplayer"
            for name, actions in player_actions.items()
        ),
        "",
        "module journey",
        f"  s : [0..{edge_states[-1]}] init 0;",
        *declarations,
        *commands,
        "endmodule",
        "",
        f'label "positive" = {_format_disjunction(arena.is_positive)};',
        f'label "negative" = {_format_disjunction(arena.is_final & ~arena.is_positive)};',
        f'label "done" = {_format_disjunction(arena.is_final)};',
    ]
    reward_structures = {
        "pos": arena.weight,
        "neg": -arena.weight,
        "steps": arena.is_move.astype(int),
    }
    for name, rewards in reward_structures.items():
        items = [
            f"  s={edge_states[edge]} : {rewards[edge]};" for edge in np.flatnonzero(rewards > 0)
        ]
        lines += ["", f'rewards "{name}"', *(items or ["  true : 0;"]), "endrewards"]
    return "\n".join(lines) + "\n"


def _compute_fractions(arena: Arena, edges: IntArray) -> list[Fraction]:
    """Return the probabilities of one choice's ``edges`` as fractions that sum to exactly 1."""
    probabilities, numerators = arena.probability[edges], arena.count[edges]
    matches_counts = numerators.all() and np.allclose(
        probabilities, numerators / numerators.sum(), rtol=1e-12, atol=0
    )
    if not matches_counts:
        numerators = np.maximum(np.rint(probabilities * _DENOMINATOR), 1).astype(np.int64)
        numerators[numerators.argmax()] += _DENOMINATOR - numerators.sum()
    return [Fraction(numerator, int(numerators.sum())) for numerator in numerators.tolist()]


def _format_disjunction(is_member: BoolArray) -> str:
    return " | ".join(f"s={state}" for state in np.flatnonzero(is_member)) or "false"


def _format_counters(
    arena: Arena, max_steps: int | None, gas_range: tuple[int, int] | None
) -> tuple[list[str], list[str]]:
    """Return the declarations of Q8's counters and each edge's update of them."""
    if max_steps is None and gas_range is None:
        return [], [""] * arena.edge_count
    if max_steps is None or not gas_range or not gas_range[0] <= 0 <= gas_range[-1]:
        raise CaseNotionError(
            "Q8's counters need max_steps and a gas_range that contains 0, such as (-100, 100); "
            f"got max_steps={max_steps!r} and gas_range={gas_range!r}."
        )
    # The ranges exceed the bounds by one, so that a saturated counter fails the query.
    min_gas, max_gas, max_moves = int(gas_range[0]) - 1, int(gas_range[-1]), max_steps + 1
    declarations = [
        f"  gas : [{min_gas}..{max_gas}] init 0;",
        f"  low : [{min_gas}..0] init 0;",
        f"  moves : [0..{max_moves}] init 0;",
    ]
    updates = [
        f" & (gas'=max({min_gas}, min({max_gas}, gas+({weight}))))"
        f" & (low'=max({min_gas}, min(low, gas+({weight})))) & (moves'=min(moves+1, {max_moves}))"
        if is_move
        else ""
        for weight, is_move in zip(arena.weight, arena.is_move, strict=True)
    ]
    return declarations, updates
