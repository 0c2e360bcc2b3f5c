"""The event columns of ``insert_game``."""

from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.label_encoding import EncodedColumn
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.journeys.journey_variants import compute_offsets
from pm4py_casenotion.journeys.model import JourneyGame
from pm4py_casenotion.journeys.preprocessing.outcomes import OPEN, SUCCESS
from pm4py_casenotion.journeys.replay import NO_EDGE, replay_sequences

_MIN_KNOWN_SHARE, _MIN_TESTED_COUNT = 0.5, 50
"""A log with this many steps belongs to the game only if the game knows this share of them."""


def compute_game_columns(game: JourneyGame, events: Events) -> dict[str, Any]:
    """Return the columns of ``insert_game`` in event order. No value depends on later events."""
    if game.preprocessor is None:
        raise CaseNotionError(
            "model was created without a log and has no actors. Create it with like= set to a "
            "result of discover_game."
        )
    arena = game.arena
    is_step, steps, codes = game.preprocessor.encode_steps(events)
    is_known = pd.Index([step.activity for step in steps]).isin(arena.activity)[codes]
    min_known_count = _MIN_KNOWN_SHARE * len(codes) if len(codes) >= _MIN_TESTED_COUNT else 1
    if steps and is_known.sum() < min_known_count:
        unknown = [steps[code].activity for code in np.unique(codes[~is_known])]
        raise CaseNotionError(
            f"The game knows {f'only {is_known.mean():.0%}' if is_known.any() else 'none'} of this "
            f"log's activities (not {format_items(unknown, 5)}). Check that model and log belong "
            "together."
        )
    offsets = compute_offsets(np.bincount(events.stream[is_step], minlength=len(events.streams)))
    paths = replay_sequences(arena, steps, codes, offsets)
    case_starts = np.flatnonzero(events.first)

    def accumulate_by_case(step_values: Any, dtype: type) -> IntArray:
        """Return at each event the cumulative sum of ``step_values`` within its case."""
        sums: IntArray = np.zeros(len(events), dtype=dtype)
        sums[is_step] = step_values
        sums[case_starts[1:]] -= np.add.reduceat(sums, case_starts, dtype=dtype)[:-1]
        return np.cumsum(sums, out=sums)

    # Accumulating differences forward-fills the state over events that are not steps.
    state_differences = np.diff(paths.states, prepend=np.int32(0))
    first_steps = offsets[:-1][np.diff(offsets) > 0]
    state_differences[first_steps] = paths.states[first_steps]
    states = accumulate_by_case(state_differences, np.int32)
    bounds, observed = game.solution.values[states], arena.observed_success[states]
    # Without reversals in the log an outcome is final, even if its activity is not a step.
    if not game.journey_counts.mixed_outcome_count:
        outcomes = game.preprocessor.compute_running_outcomes(events)
        is_decided = outcomes != OPEN
        bounds[is_decided] = observed[is_decided] = outcomes[is_decided] == SUCCESS
    missing_edge_counts = accumulate_by_case(paths.move_edges == NO_EDGE, np.int32)
    return {
        "casenotion:state": EncodedColumn(arena.name.tolist(), states),
        "casenotion:success_probability": bounds,
        "casenotion:observed_success": observed,
        "casenotion:gas": accumulate_by_case(
            np.append(arena.weight, 0)[paths.move_edges], np.int64
        ),
        "casenotion:fits_game": (missing_edge_counts == 0) & ~events.unowned,
    }
