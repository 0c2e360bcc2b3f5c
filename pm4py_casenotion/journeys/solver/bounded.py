"""Queries with a bound on steps or gas (Q5, Q6 and Q8)."""

import math

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.progress import report_progress
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.journeys.arena import GAIN, LOSS, Arena
from pm4py_casenotion.journeys.journey_variants import Journeys, compute_offsets
from pm4py_casenotion.journeys.replay import Replay
from pm4py_casenotion.journeys.solver.grids import MAX_GRID_SIZE
from pm4py_casenotion.journeys.solver.unfolding import unfold_game

MAX_UNFOLDED_EDGES = 10_000_000
"""Edges times gas levels. At this limit a query needs about 1 GB."""
MAX_UPDATES = 10**11
MAX_STEPS = 100_000
_BATCH_VALUE_COUNT = 1_000_000
_BOUND_COLUMNS = ["max_steps", "final_gas", "lowest_gas"]
_DOMINANCE_TOLERANCE = 1e-9
_DEFAULT_BOUND_QUANTILES = np.linspace(0.01, 0.99, 7)


def compute_gas_by_steps(arena: Arena, steps: FloatArray) -> pd.DataFrame:
    """Return the model's bounds on gas within each of sorted ``steps`` (Q5, Q6)."""
    if steps[0] < 0 or steps[-1] > MAX_STEPS:
        raise CaseNotionError(
            f"steps must be between 0 and {MAX_STEPS:,}, got {steps[0]:g} to {steps[-1]:g}."
        )
    # In a game with turn states, each event takes two edges.
    edge_counts = np.floor(steps * (2 if arena.is_turn.any() else 1)).astype(int)
    first_choices = np.flatnonzero(mark_run_starts(arena.choice_state))
    columns = {}
    for name, direction in ("gas_loss", LOSS), ("gas_gain", GAIN):
        rewards = arena.compute_gas(direction)
        signs = np.where(arena.is_user, -direction, direction)[arena.choice_state]
        values, start_values = np.zeros(arena.state_count), [0.0]
        for _ in range(edge_counts[-1]):
            choice_values = signs * arena.compute_choice_values(rewards, values)
            best_values = np.maximum.reduceat(choice_values, first_choices)
            values[arena.choice_state[first_choices]] = np.abs(best_values)
            start_values.append(values[0])
        columns[name] = np.array(start_values)[edge_counts]
    return pd.DataFrame(columns, index=pd.Index(_downcast_to_integers(steps), name="steps"))


def compute_bounded_success(
    arena: Arena,
    max_steps: FloatArray,
    final_gas: FloatArray,
    lowest_gas: FloatArray,
    gas_cap: int | None,
) -> pd.DataFrame:
    """Return Q8 for each combination of the sorted bounds. One pass serves all ``max_steps``."""
    is_valid = np.isfinite(max_steps) & (max_steps >= 0) & (max_steps == max_steps.round())
    if not is_valid.all():
        raise CaseNotionError(
            f"max_steps must contain non-negative integers, got {max_steps[~is_valid][0]:g}."
        )
    horizon, pair_count = int(max_steps[-1]), len(final_gas) * len(lowest_gas)
    has_gas_bound = np.isfinite(final_gas).any() or np.isfinite(lowest_gas).any()
    weights = arena.weight * has_gas_bound
    max_gas = min(horizon * int(weights.max(initial=0)), math.inf if gas_cap is None else gas_cap)
    min_gas = min(0, max(horizon * int(weights.min(initial=0)), np.ceil(lowest_gas[0])))
    level_count = int(max_gas - min_gas + 1)
    _validate_query_size(arena.edge_count, level_count, horizon, pair_count, len(max_steps))

    unfolded = unfold_game(arena, weights, int(min_gas), int(max_gas), horizon)
    final_grid, lowest_grid = map(np.ravel, np.meshgrid(final_gas, lowest_gas, indexing="ij"))
    batch_size = max(1, _BATCH_VALUE_COUNT // len(unfolded.gas))
    results = []
    for start in range(0, pair_count, batch_size):
        batch = slice(start, start + batch_size)
        results.append(
            unfolded.solve_bounds(max_steps.astype(int), final_grid[batch], lowest_grid[batch])
        )
        report_progress("Solving the bounded queries", min(1, batch.stop / pair_count))
    axes = [_downcast_to_integers(bounds) for bounds in (max_steps, final_gas, lowest_gas)]
    table = pd.MultiIndex.from_product(axes, names=_BOUND_COLUMNS).to_frame(index=False)
    return table.assign(success_probability=np.hstack(results).ravel())


def select_pareto_front(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of a Q8 ``table`` where tightening any bound lowers the success."""
    shape = [table[column].nunique() for column in _BOUND_COLUMNS]
    values = table["success_probability"].to_numpy().reshape(shape)
    is_optimal = values > _DOMINANCE_TOLERANCE
    is_optimal &= np.diff(values, axis=0, prepend=0) > _DOMINANCE_TOLERANCE
    for gas_axis in (1, 2):
        is_optimal &= np.diff(values, axis=gas_axis, append=0) < -_DOMINANCE_TOLERANCE
    return table[is_optimal.ravel()].sort_values(
        "success_probability", ascending=False, kind="stable", ignore_index=True
    )


def compute_default_bounds(
    arena: Arena, journeys: Journeys, paths: Replay
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return ``max_steps``, ``final_gas`` and ``lowest_gas`` spanning the successful journeys."""
    starts, stops = journeys.offsets[:-1], journeys.offsets[1:]
    cumulative_gas = compute_offsets(np.append(arena.weight, 0)[paths.move_edges])
    gas = cumulative_gas[1:] - cumulative_gas[starts][journeys.variant_indices]
    success_counts = journeys.counts * journeys.is_successful
    max_steps, final_gas, lowest_gas = (
        np.quantile(np.repeat(values, success_counts), _DEFAULT_BOUND_QUANTILES).round()
        for values in (stops - starts, gas[stops - 1], np.minimum.reduceat(gas, starts).clip(max=0))
    )
    if arena.is_idle.any():  # With do_nothing, each event can take one more move.
        max_steps = np.append(max_steps, max_steps[-1] * 2)
    return np.unique(max_steps), np.unique(final_gas), np.unique(lowest_gas)


def _downcast_to_integers(values: FloatArray) -> FloatArray | IntArray:
    """Return ``values`` as integers if the conversion is lossless, else unchanged."""
    is_integer = (np.abs(values) < 2**53) & (values == values.round())
    return values.astype(int) if is_integer.all() else values


def _validate_query_size(
    edge_count: int, level_count: int, horizon: int, pair_count: int, step_bound_count: int
) -> None:
    unfolded_edge_count, grid_size = edge_count * level_count, pair_count * step_bound_count
    if unfolded_edge_count > MAX_UNFOLDED_EDGES:
        cause = (
            f"{edge_count:,} edges at {level_count:,} gas levels would need about "
            f"{unfolded_edge_count / MAX_UNFOLDED_EDGES:,.1f} GB of memory, and the limit is 1 GB"
        )
    elif grid_size > MAX_GRID_SIZE:
        cause = f"it has {grid_size:,} combinations, and the limit is {MAX_GRID_SIZE:,}"
    elif horizon > MAX_STEPS or unfolded_edge_count * horizon * pair_count > MAX_UPDATES:
        cause = f"max_steps={horizon:,} at {level_count:,} gas levels exceeds the run time limit"
    else:
        return
    raise CaseNotionError(
        f"The bounded query is too large: {cause}. Lower max_steps, set gas_cap and lowest_gas, "
        "or pass fewer bounds."
    )
