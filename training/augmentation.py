"""Transformations that give a log the defects of real exports."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from pm4py_casenotion.cases.auto.keywords import WEAK_END, WEAK_START
from pm4py_casenotion.core.sorting import mark_run_starts
from training.labeled_log import LabeledLog


def add_defects(rng: Generator, log: LabeledLog, has_boundaries: bool) -> LabeledLog:
    """Apply a random subset of the defects. Some require streams of several cases."""
    has_users = log.user[0] != log.user[-1]
    probabilities = {
        _add_one_time_visitors: 0.12 * has_boundaries * has_users,
        _add_lifecycle_events: 0.07,
        _add_heartbeats: 0.06,
        _add_stream_framing: 0.1 * has_boundaries,
        crop_streams: 0.17 * has_boundaries,
        trim_stream_edges: (0.2 if has_users else 0.5) * has_boundaries,
        _add_bot: 0.05 * has_boundaries,
    }
    for transform, probability in probabilities.items():
        if rng.random() < probability and len(log) > 2:
            log = transform(rng, log)
    return log


def drop_single_event_streams(log: LabeledLog) -> LabeledLog:
    """Drop the streams that the segmenter's sampling leaves out."""
    return log.select(~(log.first & np.roll(log.first, -1)))


def relabel_activities(rng: Generator, log: LabeledLog) -> LabeledLog:
    """Make the labels coarser or finer, for all users or for some."""
    label_count = log.activity.max() + 1
    is_affected = rng.random(label_count) < rng.choice([0.3, 0.7, 1])
    method = rng.choice(
        ["merge", "merge_for_users", "split", "split_by_case"], p=[0.4, 0.2, 0.25, 0.15]
    )
    if method == "merge":
        labels = rng.integers(rng.choice([1, 2, 4, 8]), size=label_count)[log.activity]
    elif method == "merge_for_users":
        is_coarse_user = rng.random(log.user.max() + 1) < rng.uniform(0.1, 0.5)
        return replace(
            log,
            activity=np.where(is_coarse_user[log.user], label_count + log.user % 2, log.activity),
        )
    else:
        variant_count = rng.choice([2, 4, 12, 200])
        variant = (rng.random(len(log)) ** 2 * variant_count).astype(int)
        variant = variant[np.cumsum(log.starts) - 1] if method == "split_by_case" else variant
        labels = log.activity * variant_count + variant
    activity = np.where(is_affected[log.activity], label_count + labels, log.activity)
    return replace(log, activity=np.unique(activity, return_inverse=True)[1])


def crop_streams(rng: Generator, log: LabeledLog) -> LabeledLog:
    """Start and end streams at arbitrary events, as an export of one period does."""
    stream, offsets = np.cumsum(log.first) - 1, np.flatnonzero(log.first)
    progress = (np.arange(len(log)) - offsets[stream]) / np.bincount(stream)[stream]
    is_cropped = rng.random((2, len(offsets))) < rng.choice([0.3, 0.7, 1, 1], (2, 1))
    head, tail = (rng.uniform(0, 0.25, (2, len(offsets))) * is_cropped)[:, stream]
    return log.select((progress >= head) & (progress < 1 - tail))


def trim_stream_edges(rng: Generator, log: LabeledLog) -> LabeledLog:
    """Drop a few events from the start or end of long streams."""
    keep = np.ones(len(log), dtype=bool)
    first = np.flatnonzero(log.first)
    last = np.append(first[1:], len(log)) - 1
    rates = [(1, 0), (1, 0), (0, 1), (0.3, 0.7), (0, 0.3), (1, 1)][rng.integers(6)]
    for edges, direction, rate in zip((first, last), (1, -1), rates, strict=True):
        for edge in edges[last - first > 30]:
            if rng.random() < rate:
                keep[edge + direction * np.arange(min(rng.geometric(0.25), 14))] = False
    return log.select(keep)


def _add_one_time_visitors(rng: Generator, log: LabeledLog) -> LabeledLog:
    case = np.cumsum(log.starts) - 1
    is_visit = (rng.random(case[-1] + 1) < rng.uniform(0.3, 0.85))[case]
    position = np.arange(len(log)) - np.flatnonzero(log.starts)[case]
    max_length = 1 + rng.geometric(rng.choice([1e-6, 1e-6, 0.3, 0.7]), case[-1] + 1)
    user = np.where(is_visit, log.user.max() + 1 + case, log.user)
    order = np.argsort(user, kind="stable")
    return replace(log, user=user).select(order[(~is_visit | (position < max_length[case]))[order]])


def _add_lifecycle_events(rng: Generator, log: LabeledLog) -> LabeledLog:
    """Record activities at their start and completion, under one label or two."""
    label_count = log.activity.max() + 1
    is_doubled = (rng.random(label_count) < rng.choice([1, 1, 0.5]))[log.activity]
    source = np.repeat(np.arange(len(log)), 1 + is_doubled)
    result, is_completion = log.select(source), ~mark_run_starts(source)
    duration = np.median(log.gap) * np.exp(rng.uniform(-5, 0.5)) * (rng.random() < 0.75)
    duration *= rng.lognormal(0, 1, label_count)[result.activity]
    duration *= rng.lognormal(0, rng.uniform(0.2, 1), len(source))
    result = replace(result, gap=np.where(is_completion, duration, result.gap))
    if rng.random() < 0.5:
        return result
    keywords = np.where(is_completion, WEAK_END, WEAK_START) * (rng.random() < 0.8)
    return replace(
        result,
        activity=result.activity + label_count * is_completion,
        keywords=result.keywords | keywords * is_doubled[source],
    )


def _insert_events(rng: Generator, log: LabeledLog, counts: np.ndarray, before: bool) -> LabeledLog:
    """Insert ``counts`` events with new labels beside each event, in the same case."""
    source = np.repeat(np.arange(len(log)), 1 + counts)
    result, is_inserted = log.select(source), ~mark_run_starts(source)
    gap = rng.choice(log.gap[~log.starts | log.starts.all()], len(source)) * rng.choice([0, 0.1, 1])
    gap = np.where(is_inserted, gap, result.gap)
    is_inserted = np.roll(is_inserted, -1) if before else is_inserted
    label = log.activity.max() + 1 + rng.integers(rng.choice([1, 1, 3]), size=len(source))
    return replace(
        result,
        activity=np.where(is_inserted, label, result.activity),
        gap=gap,
        keywords=result.keywords * ~is_inserted,
    )


def _add_heartbeats(rng: Generator, log: LabeledLog) -> LabeledLog:
    """Add events, such as a scroll or an autosave, that may follow any other."""
    return _insert_events(rng, log, rng.geometric(rng.uniform(0.7, 0.98), len(log)) - 1, False)


def _add_stream_framing(rng: Generator, log: LabeledLog) -> LabeledLog:
    """Add events, such as a consent form, that occur only at a stream's start or end."""
    if rng.random() < 0.7:
        log = _insert_events(rng, log, log.first * rng.integers(1, 4), True)
    if rng.random() < 0.6:
        log = _insert_events(rng, log, np.roll(log.first, -1) * rng.integers(1, 3), False)
    return log


def _add_bot(rng: Generator, log: LabeledLog) -> LabeledLog:
    """Add a user who requests random pages at a steady pace, all in one case."""
    size = 2 + int(len(log) * rng.uniform(0.1, 1.2))
    pages = np.unique(log.activity, return_index=True)[1] if rng.random() < 0.6 else len(log)
    bot = replace(
        log.select(rng.choice(pages, size)),
        user=np.full(size, log.user.max() + 1),
        case=np.full(size, log.case.max() + 1),
        gap=rng.lognormal(rng.uniform(-2, 4), rng.choice([0, 0.2, 0.7]), size),
    )
    return LabeledLog(*map(np.append, vars(log).values(), vars(bot).values(), strict=True))
