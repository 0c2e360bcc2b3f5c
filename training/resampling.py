"""Variations of a real log: other users, periods, clocks and labels."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from pm4py_casenotion.core.sorting import mark_run_starts
from training.augmentation import add_defects, drop_single_event_streams, relabel_activities
from training.labeled_log import LabeledLog
from training.simulation.logs import MIN_STEP_COUNT, SimulatedLog, classify_case_overlap


def resample_log(rng: Generator, log: LabeledLog, source: str) -> SimulatedLog:
    """Return a random variation of ``log`` with at most a few thousand events."""
    result = _select_subset(rng, log, int(np.exp(rng.uniform(np.log(800), np.log(9_000)))))
    if rng.random() < 0.25:  # other stream lengths
        splits = result.starts & (rng.random(len(result)) < np.exp(rng.uniform(-4.5, -1.2)))
        result = replace(result, user=np.cumsum(splits | result.first))
    gap = result.gap
    if rng.random() < 0.4:
        median = np.median(gap[gap > 0]) if gap.any() else 1
        gap = median * (gap / median) ** rng.uniform(0.75, 1.25)
    if rng.random() < 0.6:
        gap = gap * rng.lognormal(0, 1.3)
    if rng.random() < 0.2:
        resolution = 10.0 ** np.floor(np.log10(np.median(gap) + 1e-3) + rng.uniform(-0.5, 0.7))
        gap = np.diff(np.floor(np.cumsum(gap) / resolution), prepend=0) * resolution
    result = replace(result, gap=gap, keywords=result.keywords * (rng.random() < 0.65))
    if rng.random() < 0.2:
        result = relabel_activities(rng, result)
    log_class = classify_case_overlap(result)
    if rng.random() < 0.3:
        result = add_defects(rng, result, has_boundaries=True)
    result = drop_single_event_streams(result)
    if (~result.first).sum() < MIN_STEP_COUNT or not (result.starts & ~result.first).any():
        return resample_log(rng, log, source)
    return SimulatedLog(result, source, log_class)


def _select_subset(rng: Generator, log: LabeledLog, event_count: int) -> LabeledLog:
    """Select random users, and of a long stream a run of whole cases."""
    stream, offsets = np.cumsum(log.first) - 1, np.flatnonzero(log.first)
    lengths = np.bincount(stream)
    max_length = max(event_count // min(len(lengths), rng.choice([1, 4, 10])), 300)
    window_start = (rng.random(len(lengths)) * (lengths - max_length).clip(0)).astype(int)
    case_start = np.maximum.accumulate(np.arange(len(log)) * log.starts)
    position = case_start - (offsets + window_start)[stream]
    order = rng.permutation(len(lengths))
    sizes = np.minimum(lengths, max_length)[order]
    is_selected = np.isin(stream, order[np.cumsum(sizes) - sizes < event_count])
    selection = is_selected & (position >= 0) & (position < max_length)
    subset = log.select(selection if selection.sum() > MIN_STEP_COUNT else is_selected)
    return replace(subset, user=np.cumsum(mark_run_starts(subset.user)) - 1)
