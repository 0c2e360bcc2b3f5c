"""The analysis of a whole log: its sample, vocabulary, hints, labels and named candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.auto import network
from pm4py_casenotion.cases.auto.analysis import Analysis, analyze_steps
from pm4py_casenotion.cases.auto.hints import Hints
from pm4py_casenotion.cases.auto.keywords import classify_labels
from pm4py_casenotion.cases.auto.labels.examples import StepLabels
from pm4py_casenotion.cases.auto.sampling import Sample, draw_sample
from pm4py_casenotion.cases.auto.segmentation import Segmentation
from pm4py_casenotion.cases.auto.steps import Steps
from pm4py_casenotion.cases.auto.vocabulary import build_vocabulary, encode_activities
from pm4py_casenotion.cases.link_graph import LinkGraph, LinkIndex
from pm4py_casenotion.cases.rule_based import DEFAULT_TIMEOUT
from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.columns import resolve_column
from pm4py_casenotion.core.durations import Duration, parse_duration_seconds
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items, format_suggestion
from pm4py_casenotion.core.options import to_list
from pm4py_casenotion.events.table import Events, resolve_activities

MAIN_CANDIDATE = "main"
# Existing traces are far more often single cases than the streams of users are.
_MIN_SINGLE_PROBABILITY = {"traces": 0.02, "users": 0.4}
_MIN_SIZE_RATIO = 1.3


@dataclass(frozen=True, eq=False)
class LogAnalysis:
    """What the segmenter derives from a log before it uses any labels."""

    sample: Sample
    settings: dict[str, Any]
    """The resolved hints and the vocabulary, as the model stores them."""
    vocabulary_codes: IntArray
    """The vocabulary code of each of ``sample.activities``."""
    vocabulary_size: int
    analysis: Analysis | None
    """None if the sample has fewer than two steps."""

    def name_candidates(self) -> dict[str, Segmentation]:
        """Return the candidates by labels that compare their cases with those of the first."""
        named: dict[str, Segmentation] = {}
        candidates = self.analysis.candidates if self.analysis else []
        stream_count = self.sample.streams.first.sum()
        for candidate in candidates:
            ratio = (candidate.cuts.sum() + stream_count) / (
                candidates[0].cuts.sum() + stream_count
            )
            label = (
                "finer"
                if ratio > _MIN_SIZE_RATIO
                else "coarser"
                if ratio < 1 / _MIN_SIZE_RATIO
                else "other"
            )
            number = 1 + sum(name.startswith(label) for name in named)
            named[MAIN_CANDIDATE if not named else label + str(number) * (number > 1)] = candidate
        return named


def analyze_log(
    events: Events,
    labels: StepLabels | None = None,
    *,
    link_graph: LinkGraph = None,
    start_activities: Sequence[str] = (),
    end_activities: Sequence[str] = (),
    context_keys: Sequence[str] = (),
    longest_pause: Duration | None = None,
    random_state: int = 0,
) -> LogAnalysis:
    """Analyze a sample of ``events`` that includes ``labels``, with the options of ``auto``."""
    starts = resolve_activities(events, start_activities, "start_activities")
    ends = resolve_activities(events, end_activities, "end_activities")
    context = [
        resolve_column(events.source.columns, name, "context_keys")
        for name in to_list(context_keys)
    ]
    timeout = resolve_timeout(longest_pause)
    sample = draw_sample(events, labels, context, random_state)
    streams, activities = sample.streams, sample.activities
    settings = {
        "links": link_graph,
        "context": context,
        "listed_starts": starts,
        "listed_ends": ends,
    }
    if len(streams.step_indices) < 2:
        return LogAnalysis(sample, settings, np.empty(0, dtype=np.int64), 0, None)

    hints = Hints(
        None
        if link_graph is None
        else LinkIndex(link_graph, activities).mark_linked_steps(streams.activity),
        activities.isin(starts)[streams.activity] if starts else None,
        activities.isin(ends)[streams.activity] if ends else None,
        sample.context,
    )
    vocabulary = build_vocabulary(activities, streams.activity)
    # Only the sample's labels are matched: a log may have millions.
    used, inverse = np.unique(streams.activity, return_inverse=True)
    codes = np.zeros(len(activities), dtype=np.int64)
    codes[used], size = encode_activities(vocabulary, pd.Index(activities[used]))
    has_traces = events.keys.stream is not None and events.keys.stream == events.keys.case_id
    analysis = analyze_steps(
        network.load_weights(),
        Steps(replace(streams, activity=codes[streams.activity])),
        classify_labels(activities[used])[inverse],
        hints,
        timeout,
        _MIN_SINGLE_PROBABILITY["traces" if has_traces else "users"],
    )
    return LogAnalysis(sample, settings | vocabulary, codes, size, analysis)


def resolve_timeout(longest_pause: Duration | None) -> float:
    """Return the gap in seconds that cuts where the log shows no boundaries."""
    return parse_duration_seconds(
        DEFAULT_TIMEOUT if longest_pause is None else longest_pause, "longest_pause"
    )


def validate_candidate(label: str, labels: Sequence[str]) -> None:
    """Raise an error unless ``label`` is one of a model's candidate ``labels``."""
    if label not in labels:
        raise CaseNotionError(
            f"candidate={label!r} is not in model.candidates.{format_suggestion(label, labels)} "
            f"Choose from {format_items(labels)}."
        )
