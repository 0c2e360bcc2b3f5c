"""Transformations of the relations between cases: nesting, interruption and concurrency."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from pm4py_casenotion.core.sorting import mark_run_starts
from training.labeled_log import LabeledLog


def nest_cases(rng: Generator, log: LabeledLog) -> LabeledLog:
    """Group consecutive cases behind longer gaps, and make either level the true one."""
    starts = log.starts
    group_size = np.exp(rng.uniform(np.log(2), np.log(25)))
    number = np.cumsum(starts * rng.gamma(shape := rng.choice([1, 4, 30]), 1 / shape, len(log)))
    group_starts = mark_run_starts(number // group_size) | log.first
    log_scale = np.log(np.quantile(log.gap[starts], 0.9) + 0.01) + rng.uniform(0.5, 5)
    extra = rng.lognormal(min(log_scale, 14), rng.uniform(0.2, 1.2), len(log))
    case = np.cumsum(group_starts) if rng.random() < 0.55 else log.case
    return replace(log, gap=log.gap + group_starts * extra, case=case)


def interrupt_cases(rng: Generator, log: LabeledLog) -> LabeledLog:
    """Postpone the tails of some cases until the user's next case has ended."""
    starts = log.starts
    case = np.cumsum(starts) - 1
    offsets, lengths = np.flatnonzero(starts), np.bincount(case)
    split = offsets + 1 + (rng.random(len(offsets)) * (lengths - 1)).astype(int)
    is_interrupted = rng.random(len(offsets)) < rng.choice([0.1, 0.3, 0.7])
    is_tail = is_interrupted[case] & (np.arange(len(log)) >= split[case])
    result = log.select(np.lexsort((case + 1.5 * is_tail, log.user)))
    resumes = mark_run_starts(result.case) & (rng.random(len(log)) < rng.choice([0.2, 0.7, 1]))
    return replace(result, gap=np.where(resumes, rng.choice(log.gap[starts], len(log)), result.gap))


def overlap_cases(rng: Generator, log: LabeledLog, load: float) -> LabeledLog:
    """Start cases independently of each other, so that ``load`` are open on average."""
    starts = log.starts
    case = np.cumsum(starts) - 1
    elapsed = np.cumsum(log.gap)
    elapsed -= elapsed[starts][case]
    durations = elapsed[np.roll(starts, -1)]
    typical_duration = np.minimum(durations, np.quantile(durations, 0.9)).mean() + 1e-3
    intervals = rng.exponential(typical_duration / load, len(durations))
    intervals *= rng.lognormal(0, rng.choice([0, 1, 2]), len(durations))
    if rng.random() < 0.4:  # busy periods alternate with the original idle times
        intervals += log.gap[starts] * (rng.random(len(durations)) < rng.uniform(0.05, 0.7))
    if rng.random() < 0.3:  # cases arrive in bursts
        intervals *= np.where(rng.random(len(durations)) < rng.uniform(0.3, 0.95), 0.01, 3)
    time = np.cumsum(intervals)[case] + elapsed
    order = np.lexsort((time, log.user))
    return replace(log.select(order), gap=np.diff(time[order], prepend=0).clip(0))


def perturb_boundaries(rng: Generator, log: LabeledLog) -> LabeledLog:
    """Remove and add some boundaries at random: the log does not determine every true case."""
    starts = log.starts
    is_removed = rng.random(len(log)) < rng.choice([0.02, 0.1, 0.3])
    is_added = rng.random(len(log)) < starts.mean() * rng.choice([0.02, 0.1, 0.5])
    return replace(log, case=np.cumsum(starts & ~is_removed | is_added))
