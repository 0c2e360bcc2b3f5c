"""The data that the review page displays, as JSON values."""

from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.durations import format_duration
from pm4py_casenotion.core.label_encoding import to_label
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.review.session import QUESTION_RADIUS, ReviewSession

type Json = dict[str, Any]

PAGE_SIZE = 100
_CONTEXT_SIZE = 64
_MAX_COLUMN_COUNT = 8
_MAX_TEXT_LENGTH = 300
_MAX_USER_COUNT = 50
_MAP_NODE_COUNT = 9
_MAP_EDGE_COUNT = 18
_EXCERPT_COUNT = 3
_EXCERPT_LENGTH = 36


def build_state_view(review: ReviewSession) -> Json:
    """Return the next question and the statistics of the current cases."""
    question, sample = review.get_next_question(), review.state.result.sample
    events = review.events.select(sample.event_indices)
    starts = (
        review.learner.mark_starts(events, review.state.learned) if len(events) else events.first
    )
    table = review.state.learned.get("candidates")
    skipped_count = int(review.events.first.sum() - events.first.sum())
    return {
        "answerCount": len(review.state.answers.items),
        "answersPath": review.answers_path and str(review.answers_path),
        "agreement": review.estimated_agreement,
        "isConverged": bool(review.is_converged),
        "canUndo": review.can_undo,
        "candidate": review.candidate,
        "caseCount": int(starts.sum()) + skipped_count
        if table is None
        else int(table["cases"].iloc[0]),
        "starts": _list_frequent_activities(events, starts),
        "ends": _list_frequent_activities(events, np.roll(starts, -1)),
        "map": _build_process_map(events, starts),
        "question": question
        and {
            "position": question.position,
            "user": question.user,
            **_build_event_rows(
                review, review.get_neighbor_positions(question.position, QUESTION_RADIUS)
            ),
        },
    }


def build_timeline_view(
    review: ReviewSession, user: str | None, offset: int, position: int | None
) -> Json:
    """Return one page of a user's events: that of ``position``, or from ``offset`` of ``user``."""
    events = review.events
    if position is not None:
        stream = events.stream[position]
    else:
        stream = events.streams.get_indexer([user])[0] if user else events.stream[0]
    start, stop = np.searchsorted(events.stream, [stream, stream + 1]).tolist()
    if start == stop:
        return {
            "user": user,
            "total": 0,
            "offset": 0,
            "pageSize": PAGE_SIZE,
            "columns": [],
            "rows": [],
        }
    offset = offset if position is None else position - start - QUESTION_RADIUS
    offset = min(max(offset, 0), stop - start - 1)
    return {
        "user": events.streams[stream],
        "previousUser": events.streams[events.stream[start - 1]],
        "nextUser": events.streams[events.stream[stop % len(events)]],
        "total": stop - start,
        "offset": offset,
        "pageSize": PAGE_SIZE,
        **_build_event_rows(
            review, np.arange(start + offset, min(start + offset + PAGE_SIZE, stop))
        ),
    }


def find_users(review: ReviewSession, query: str) -> list[str]:
    """Return the first users whose names contain ``query``."""
    users = review.events.streams
    return users[users.str.contains(query, case=False, regex=False)][:_MAX_USER_COUNT].tolist()


def build_candidates_view(review: ReviewSession) -> Json:
    """Return the candidates, and how each cuts a few excerpts on which they disagree."""
    table, learner = review.candidates, review.learner
    events = review.events.select(review.state.result.sample.event_indices)
    if table.empty:
        return {"candidates": [], "excerpts": []}
    starts = np.array(
        [learner.mark_starts(events, learner.initial_learned, label) for label in table.index]
    )
    # An excerpt is informative if every two candidates differ in it, but not at every step.
    window = np.cumsum(events.first | (np.arange(len(events)) % _EXCERPT_LENGTH == 0)) - 1
    differences = [
        np.bincount(window, first != second)
        for index, first in enumerate(starts)
        for second in starts[:index]
    ]
    cut_counts = [np.bincount(window, row & ~events.first) for row in starts]
    score = (
        np.minimum([*differences, *cut_counts], 2).sum(axis=0)
        + np.bincount(window) / _EXCERPT_LENGTH * 4
    )
    excerpts = []
    for number in np.argsort(-score, kind="stable")[:_EXCERPT_COUNT]:
        indices = np.flatnonzero(window == number)
        excerpts.append(
            {
                "user": events.streams[events.stream[indices[0]]],
                "activities": [
                    _truncate_text(label) for label in events.activities[events.activity[indices]]
                ],
                "pauses": [_format_pause(gap) for gap in events.gap[indices]],
                "starts": starts[:, indices].tolist(),
            }
        )
    candidates = [
        {
            "label": label,
            "probability": row.probability,
            "cases": int(row.cases),
            "length": row.median_length,
            "duration": format_duration(row.median_duration.total_seconds()),
            "description": row.description,
        }
        for label, row in table.iterrows()
    ]
    return {"candidates": candidates, "excerpts": excerpts}


def _build_event_rows(review: ReviewSession, positions: IntArray) -> Json:
    """Return consecutive events with their pauses, current cuts, answers and other columns."""
    events, state = review.events, review.state
    context = np.arange(
        max(positions[0] - _CONTEXT_SIZE, 0), min(positions[-1] + _CONTEXT_SIZE, len(events))
    )
    labels = dict(zip(state.labels.indices.tolist(), state.labels.starts.tolist(), strict=True))
    learned = state.learned | {"pinned": None}
    starts = review.learner.mark_starts(events.select(context), learned)[positions - context[0]]
    selected, keys = events.select(positions), events.keys
    used = (keys.activity, keys.timestamp, keys.stream)
    # A column of true cases would answer the question for the analyst.
    names = [
        name
        for name in events.source
        if name not in used and not str(name).startswith(("true_", "casenotion:"))
    ]
    cells = {
        str(name): [
            "" if value is None else _truncate_text(to_label(value))
            for value in events.source[name].iloc[selected.order].to_numpy(object, na_value=None)
        ]
        for name in names
    }
    # The columns that change here come first, as they may mark the boundary.
    columns = sorted(cells, key=lambda name: len(set(cells[name])) == 1)[:_MAX_COLUMN_COUNT]
    rows = [
        {
            "position": position,
            "time": f"{time:%Y-%m-%d %H:%M:%S}",
            "activity": _truncate_text(events.activities[events.activity[position]]),
            "pause": _format_pause(events.gap[position]),
            "isStart": labels.get(position, bool(starts[index])),
            "isAnswered": position in labels,
            "cells": [cells[name][index] for name in columns],
        }
        for index, (position, time) in enumerate(
            zip(positions.tolist(), selected.local_time, strict=True)
        )
    ]
    return {"columns": columns, "rows": rows}


def _list_frequent_activities(events: Events, selection: BoolArray) -> list[Json]:
    shares = pd.Series(events.activity[selection]).value_counts(normalize=True).head(3)
    return [
        {"activity": _truncate_text(events.activities[code]), "share": share}
        for code, share in shares.items()
    ]


def _build_process_map(events: Events, starts: BoolArray) -> Json:
    """Return the most frequent activities in their usual order, with directly-follows counts."""
    if not len(events):
        return {"nodes": [], "edges": []}
    case, counts = np.cumsum(starts) - 1, np.bincount(events.activity)
    progress = (np.arange(len(events)) - np.flatnonzero(starts)[case] + 0.5) / np.bincount(case)[
        case
    ]
    codes = np.argsort(-counts, kind="stable")[: min(_MAP_NODE_COUNT, np.count_nonzero(counts))]
    codes = codes[
        np.argsort(np.bincount(events.activity, progress)[codes] / counts[codes], kind="stable")
    ]
    node = pd.Index(codes).get_indexer(events.activity) + 1
    node, case = node[node > 0], case[node > 0]
    is_first = np.diff(case, prepend=-1) > 0
    last = node[np.roll(is_first, -1)]
    sources = np.append(np.where(is_first, 0, np.roll(node, 1)), last)
    targets = np.append(node, np.full(len(last), len(codes) + 1))
    edges = (
        pd.DataFrame({"source": sources, "target": targets})[sources != targets]
        .value_counts()
        .head(_MAP_EDGE_COUNT)
    )
    return {
        "nodes": ["start", *map(_truncate_text, events.activities[codes]), "end"],
        "edges": edges.reset_index().to_dict("records"),
    }


def _format_pause(seconds: float) -> str | None:
    return None if np.isnan(seconds) else format_duration(seconds)


def _truncate_text(text: str) -> str:
    return text if len(text) <= _MAX_TEXT_LENGTH else f"{text[:_MAX_TEXT_LENGTH]}…"
