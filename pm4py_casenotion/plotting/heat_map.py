"""Game graph of the most visited states, colored by success probability."""

import heapq

import pandas as pd
from matplotlib.axes import Axes

from pm4py_casenotion.journeys.journey_variants import NEGATIVE, POSITIVE, PROVIDER, TURN
from pm4py_casenotion.journeys.model import JourneyGame
from pm4py_casenotion.plotting.drawing import style
from pm4py_casenotion.plotting.drawing.diagram import Arrow, Box, Diagram
from pm4py_casenotion.plotting.drawing.plot import Plot
from pm4py_casenotion.plotting.drawing.style import (
    BLUE,
    DIVERGING_COLORMAP,
    FULL_WIDTH,
    MUTED_COLOR,
    SMALL_FONT_SIZE,
    apply_plot_style,
)
from pm4py_casenotion.plotting.drawing.text import wrap_text

DEFAULT_STATE_COUNT = 18
MAX_STATE_COUNT = 80
_EDGES_PER_STATE = 1.5
_LEGEND_HEIGHT = 26
_AGGREGATE_STATE = ""
_MOVE_STYLES = {
    "User's step": (MUTED_COLOR, "-"),
    "Provider's best step": (BLUE, "-."),
    "Provider's other step": (style.TEXT_COLOR, ":"),
}


@apply_plot_style
def plot_heat_map(game: JourneyGame, state_count: int = DEFAULT_STATE_COUNT) -> Plot:
    """Plot `state_count` states of `game`. Turn states are omitted: line styles show the player."""
    states = game.states[game.states["kind"] != TURN]
    moves = _contract_turn_states(game)
    terminal_states = states.index[states["kind"].isin([POSITIVE, NEGATIVE])]
    visible_states = _select_frequent_states(
        moves, states.index[0], list(terminal_states), state_count
    )
    boxes = {}
    for state in states.loc[visible_states].itertuples():
        is_terminal = state.Index in terminal_states
        lines = wrap_text(state.label, 150)
        if not is_terminal:
            lines[-1] += f" · {style.format_short_percent(state.success_probability)}"
        color = DIVERGING_COLORMAP(state.success_probability)
        boxes[state.Index] = Box(lines, color, is_terminal or state.Index == states.index[0])
    if hidden_count := len(states) - len(visible_states):
        boxes[_AGGREGATE_STATE] = Box([f"({hidden_count:,} rarer states)"], "white")
    edges = _aggregate_moves(moves, visible_states)
    visible_edges = _select_edges(edges, state_count)
    max_count = visible_edges["count"].max() or 1
    arrows = {
        (edge.source, edge.target): Arrow(
            f"{edge.count:,.0f}" if game.journeys.journey_count else "",
            edge.count / max_count,
            *_MOVE_STYLES[edge.kind],
        )
        for edge in visible_edges.itertuples()
    }
    diagram = Diagram(boxes, arrows, FULL_WIDTH)
    figure, axes = style.create_canvas(FULL_WIDTH, diagram.height + _LEGEND_HEIGHT)
    diagram.draw(axes, 0, _LEGEND_HEIGHT)
    _draw_legends(axes)
    caption = (
        "A box is a point in the journey, with the model's bound on the chance of success "
        "from there. An activity appears twice if what came before it matters. A number "
        "on an arrow says how often the step was taken."
    )
    if len(visible_edges) < len(edges):
        caption += " Rare steps are left out."
    return Plot(figure, "The journey and its chances of success", caption)


def _draw_legends(axes: Axes) -> None:
    """Draw the legend of line styles and the color bar."""
    entries = {
        name: {"color": color, "ls": line_style}
        for name, (color, line_style) in _MOVE_STYLES.items()
    }
    style.draw_legend(axes, 2, 8, entries)
    for step in range(21):
        style.draw_bar(axes, FULL_WIDTH - 135 + 5 * step, 8, 5.3, 9, DIVERGING_COLORMAP(step / 20))
    style.draw_text(axes, FULL_WIDTH - 139, 8, "Success: 0%", "right", size=SMALL_FONT_SIZE)
    style.draw_text(axes, FULL_WIDTH - 27, 8, "100%", size=SMALL_FONT_SIZE)


def _aggregate_moves(moves: pd.DataFrame, visible_states: list[str]) -> pd.DataFrame:
    """Merge the states outside `visible_states`, and sum parallel `moves`, most frequent first."""
    endpoints = moves[["source", "target"]]
    is_visible = endpoints.isin(visible_states)
    moves = moves.assign(**endpoints.where(is_visible, _AGGREGATE_STATE))[is_visible.any(axis=1)]
    moves = moves.sort_values("count", ascending=False, kind="stable")
    groups = moves.groupby(["source", "target"], as_index=False, sort=False)
    edges = groups.agg({"count": "sum", "kind": "first"})
    return edges.sort_values("count", ascending=False, kind="stable", ignore_index=True)


def _select_edges(edges: pd.DataFrame, state_count: int) -> pd.DataFrame:
    """Return the leading `edges`, and each state's top incoming and outgoing edge."""
    non_loops = edges[edges["source"] != edges["target"]]
    top_outgoing = non_loops.drop_duplicates("source").index
    top_incoming = non_loops.drop_duplicates("target").index
    is_frequent = edges.index < _EDGES_PER_STATE * state_count
    return edges[is_frequent | edges.index.isin(top_outgoing.union(top_incoming))]


def _contract_turn_states(game: JourneyGame) -> pd.DataFrame:
    """Return the moves between event states, bypassing the turn states of `game`."""
    states, edges = game.states, game.edges
    is_provider = edges["source"].map(states["owner"]) == PROVIDER
    user_move, best_move, other_move = _MOVE_STYLES
    kind = pd.Series(user_move, edges.index).mask(is_provider, other_move)
    edges = edges.assign(kind=kind.mask(is_provider & edges["chosen"], best_move))
    leaves_turn, enters_turn = (
        edges[column].map(states["kind"]) == TURN for column in ("source", "target")
    )
    incoming = edges.loc[enters_turn & ~leaves_turn, ["source", "target", "count"]]
    turn_totals = incoming.groupby("target")["count"].transform("sum").clip(lower=1)
    incoming = incoming.assign(share=incoming.pop("count") / turn_totals)
    contracted = incoming.rename(columns={"target": "turn"}).merge(
        edges[leaves_turn & ~enters_turn].rename(columns={"source": "turn"})
    )
    contracted["count"] = contracted["count"] * contracted["share"]
    direct = edges[~leaves_turn & ~enters_turn & (edges["source"] != edges["target"])]
    return pd.concat([contracted, direct], ignore_index=True)[["source", "target", "count", "kind"]]


def _select_frequent_states(
    moves: pd.DataFrame, start: str, terminal_states: list[str], state_count: int
) -> list[str]:
    """Select states by best-first search from `start`, so that the subgraph is connected."""
    successors: dict[str, list[tuple[float, str]]] = {}
    for move in moves.itertuples():
        successors.setdefault(move.source, []).append((-move.count, move.target))
    selected, frontier = dict.fromkeys(terminal_states), [(0.0, start)]
    while frontier and len(selected) < state_count:
        if (state := heapq.heappop(frontier)[1]) not in selected:
            selected[state] = None
            for successor in successors.get(state, ()):
                heapq.heappush(frontier, successor)
    return list(selected)
