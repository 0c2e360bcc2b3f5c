"""Find the steps that nearly all converted cases take, and their order."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.funnels.progress import Attempts, Step

MIN_CONVERTED_CASES = 3
# The share of converted cases that take a step, and that take two steps in the same order.
_MIN_STEP_SHARE = 0.8
# If nearly all cases are lost before such steps, less usual ones and choices must show where.
_MIN_EXPLAINED_LOSS_SHARE, _MIN_FALLBACK_STEP_SHARE = 0.2, 0.6
_MIN_CHOICE_SHARE, _MAX_CHOICE_OVERLAP = 0.95, 0.1
_MAX_ALTERNATIVE_COUNT, _MIN_ALTERNATIVE_CASES = 6, 5
_MAX_ACTIVITY_COUNT, _MAX_SAMPLE_SIZE = 100, 5000


@dataclass(frozen=True, eq=False)
class MainPath:
    """The usual steps of converted cases.

    :param steps: the steps in order, ending with the goal. An earlier step with several activities
        is a choice between alternatives, such as payment methods.
    :param visible_steps: the steps of the funnel. It has choices only if it needs them.
    :param required_codes: the activities that are usual on their own, with or without an order.
    """

    steps: list[Step]
    visible_steps: list[Step]
    required_codes: IntArray


def find_main_path(attempts: Attempts) -> MainPath:
    """Return the longest sequence of usual steps that converted cases take in one order."""
    codes, ranks = _rank_first_occurrences(attempts)
    is_present = ~np.isnan(ranks)
    choices = _find_choices(is_present)
    shares = is_present.mean(axis=1)
    shares[[row for choice in choices for row in choice]] = 0
    required_codes = codes[shares >= _MIN_STEP_SHARE]
    if attempts.is_converted.sum() < MIN_CONVERTED_CASES:
        return MainPath([attempts.goal], [attempts.goal], required_codes)

    def find_steps(min_share: float) -> list[Step]:
        groups = [*([row] for row in np.flatnonzero(shares >= min_share).tolist()), *choices]
        step_ranks = np.array([np.fmin.reduce(ranks[group]) for group in groups])
        chain = _find_longest_chain(step_ranks) if groups else []
        return [*(codes[groups[index]].tolist() for index in chain), attempts.goal]

    steps = find_steps(_MIN_STEP_SHARE)
    visible_steps = [*(step for step in steps[:-1] if len(step) == 1), attempts.goal]
    if not _explains_losses(attempts, visible_steps):
        extended_steps = find_steps(_MIN_FALLBACK_STEP_SHARE)
        for start in reversed(range(len(extended_steps))):
            if _explains_losses(attempts, extended_steps[start:]):
                return MainPath(extended_steps, extended_steps[start:], required_codes)
    return MainPath(steps, visible_steps, required_codes)


def _explains_losses(attempts: Attempts, steps: list[Step]) -> bool:
    """Return whether enough of the unconverted cases take any of ``steps``."""
    traces, is_lost = attempts.traces, ~attempts.is_converted
    is_entered = traces.mark_cases(np.isin(traces.events.activity, np.concatenate(steps)))
    return bool((is_entered & is_lost).sum() >= _MIN_EXPLAINED_LOSS_SHARE * is_lost.sum())


def _rank_first_occurrences(attempts: Attempts) -> tuple[IntArray, FloatArray]:
    """Return the most common activities, and their first index in a sample of converted cases."""
    traces, converted = attempts.traces, np.flatnonzero(attempts.is_converted)
    sample = converted[:: len(converted) // _MAX_SAMPLE_SIZE + 1]
    traces = traces.select(np.isin(traces.case, sample))
    indices = np.flatnonzero(
        traces.is_first_occurrence & ~np.isin(traces.events.activity, attempts.goal)
    )
    counts = np.bincount(traces.events.activity[indices])
    codes = np.argsort(-counts, kind="stable")[: min(_MAX_ACTIVITY_COUNT, (counts > 0).sum())]
    rows = pd.Index(codes).get_indexer(traces.events.activity[indices])
    ranks = np.full((len(codes) + 1, len(traces)), np.nan)
    ranks[rows, traces.case[indices]] = indices - traces.first_indices[traces.case[indices]]
    return codes, ranks[:-1]


def _find_choices(is_present: BoolArray) -> list[list[int]]:
    """Return sets of mutually exclusive rows that together cover nearly all columns."""
    counts, choices = is_present.sum(axis=1), []
    rows = np.flatnonzero(
        (counts >= _MIN_ALTERNATIVE_CASES) & (is_present.mean(axis=1) < _MIN_CHOICE_SHARE)
    ).tolist()
    while rows:
        choice = [rows.pop(0)]
        is_covered = is_present[choice[0]].copy()
        for row in rows:
            if (is_present[row] & is_covered).sum() <= _MAX_CHOICE_OVERLAP * counts[row] * (
                is_covered.mean()
            ):
                choice.append(row)
                is_covered |= is_present[row]
        if is_covered.mean() >= _MIN_CHOICE_SHARE and len(choice) <= _MAX_ALTERNATIVE_COUNT:
            choices.append(choice)
            rows = [row for row in rows if row not in choice]
    return choices


def _find_longest_chain(ranks: FloatArray) -> list[int]:
    """Return the sequence of rows with the most values in which each row precedes the next."""
    earlier_counts = np.array([(row < ranks).sum(axis=1) for row in ranks])
    precedes = earlier_counts > 0
    precedes &= earlier_counts >= _MIN_STEP_SHARE * (earlier_counts + earlier_counts.T)
    coverage = (~np.isnan(ranks)).mean(axis=1)
    chains: list[list[int]] = [[]]
    for index in np.argsort(-(earlier_counts > earlier_counts.T).sum(axis=1), kind="stable"):
        prefixes = [chain for chain in chains if not chain or precedes[chain[-1], index]]
        chains.append([*max(prefixes, key=lambda chain: coverage[chain].sum()), int(index)])
    return max(chains, key=lambda chain: coverage[chain].sum())
