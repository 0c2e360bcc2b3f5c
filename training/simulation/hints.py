"""Simulated hints: link graphs, listed activities and context columns, often incomplete."""

import numpy as np
from numpy.random import Generator

from pm4py_casenotion.cases.auto.hints import ContextColumn, Hints
from pm4py_casenotion.cases.auto.streams import Streams
from pm4py_casenotion.core.arrays import BoolArray
from training.simulation.logs import SimulatedLog


def draw_log_hints(
    rng: Generator, simulated: SimulatedLog, streams: Streams, scale: float = 1
) -> Hints:
    """Draw the hints of a log; usually none. Noise has none, as they would reveal its cases.

    ``scale`` multiplies the probability of each hint.
    """
    if simulated.log_class == "noise":
        return Hints()
    starts, source = simulated.log.starts, simulated.source
    has_back_button = "site" in source or ("app" in source and rng.random() < 0.6)
    has_links, has_starts, has_ends, has_context = rng.random(4) / scale < [
        0.45 if has_back_button else 0.1,
        0.05,
        0.04,
        0.2,
    ]
    context_count = rng.choice([1, 1, 1, 2, 4]) * has_context
    return Hints(
        _draw_links(rng, streams, starts, has_back_button) if has_links else None,
        _draw_listed_activities(rng, streams, starts) if has_starts else None,
        _draw_listed_activities(rng, streams, np.roll(starts, -1)) if has_ends else None,
        tuple(_draw_context_column(rng, streams, starts) for _ in range(context_count)),
    )


def _draw_links(
    rng: Generator, streams: Streams, starts: BoolArray, has_back_button: bool
) -> BoolArray:
    label_count, index = streams.activity.max() + 1, np.arange(len(starts))
    pair = np.roll(streams.activity, 1) * label_count + streams.activity
    is_link = ~starts
    if has_back_button:
        is_link &= index - streams.repeat_distance < np.maximum.accumulate(index * starts)
    links, counts = np.unique(pair[is_link], return_counts=True)
    missing_rate = rng.choice([0, 0.03, 0.1, 0.2, 0.35], p=[0.5, 0.05, 0.1, 0.28, 0.07])
    missing_rate *= 1 if rng.random() < 0.75 else 3 / (1 + counts)
    links = links[rng.random(len(links)) >= missing_rate]
    extra_rate = rng.choice([0, 0, 0, 0.01, 0.1]) * rng.random() * min(1, 100 / label_count)
    pairs = np.unique(pair)
    return np.isin(pair, np.append(links, pairs[rng.random(len(pairs)) < extra_rate]))


def _draw_listed_activities(
    rng: Generator, streams: Streams, is_edge: BoolArray
) -> BoolArray | None:
    counts = np.bincount(streams.activity, is_edge)
    if rng.random() < 0.75:  # a listed activity is usually specific to boundaries
        counts *= counts > np.bincount(streams.activity) * min(0.5, 2 * is_edge.mean())
    ranked = np.argsort(-counts)[: np.count_nonzero(counts)]
    if not len(ranked):
        return None
    return np.isin(streams.activity, ranked[: rng.choice([1, 2, 4, len(ranked)])])


def _draw_context_column(rng: Generator, streams: Streams, starts: BoolArray) -> ContextColumn:
    is_requested = rng.random() < 0.35
    is_identifier = rng.random() < 0.4
    is_relevant = rng.random() < 0.25 + 0.4 * is_requested + 0.33 * is_identifier
    if is_relevant:
        boundary_rate = rng.choice([1, 1, 1, 0.9, 0.5] if is_identifier else [0.9, 0.6, 0.3, 0.1])
        rate = np.where(starts, 1, rng.choice([0, 0, 0, 0.002, 0.02, 0.1])) * boundary_rate
    else:
        rate = np.full(len(starts), np.exp(rng.uniform(np.log(0.003), np.log(0.5))))
        if rng.random() < 0.5:  # an attribute that some activities set
            is_setter = rng.random(streams.activity.max() + 1) < rng.uniform(0.1, 0.5)
            rate = 3 * rate * is_setter[streams.activity]
        if rng.random() < 0.3:  # a value that drifts with time
            rate = rate * np.log1p(np.nan_to_num(streams.gap) / (np.nanmedian(streams.gap) + 0.01))
    novelty = rng.choice([1, 1, rng.uniform(0.7, 1)]) if is_identifier else rng.beta(1, 2)
    changes = (rng.random(len(starts)) < rate) & ~streams.first
    return ContextColumn("context", changes, novelty, is_requested)
