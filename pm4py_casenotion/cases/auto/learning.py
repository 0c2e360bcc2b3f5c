"""The learning step of ``auto``: from a log to one scorecard for each candidate."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from pm4py_casenotion.cases.auto import explanation, notes
from pm4py_casenotion.cases.auto.adaptation import LabelModel
from pm4py_casenotion.cases.auto.analysis import Analysis
from pm4py_casenotion.cases.auto.candidates.description import describe_candidates
from pm4py_casenotion.cases.auto.labels.answers import Answers, read_answers
from pm4py_casenotion.cases.auto.labels.event_identity import describe_events
from pm4py_casenotion.cases.auto.labels.examples import StepLabels, label_examples
from pm4py_casenotion.cases.auto.log_analysis import (
    MAIN_CANDIDATE,
    LogAnalysis,
    analyze_log,
    resolve_timeout,
    validate_candidate,
)
from pm4py_casenotion.cases.auto.log_odds import sigmoid
from pm4py_casenotion.cases.auto.scorecard import keys
from pm4py_casenotion.cases.auto.scorecard.fitting import ScorecardFitter
from pm4py_casenotion.cases.auto.segmentation import Segmentation
from pm4py_casenotion.cases.link_graph import LinkGraph
from pm4py_casenotion.core.durations import Duration
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.events.table import Events

_MAIN_SWEEP_COUNT = 7
_ALTERNATIVE_SWEEP_COUNT = 4
_TABLES_BY_KIND = {
    "none": (),
    "gap": ("gap",),
    "timeout": ("gap",),
    "start": ("start", "recurrence"),
    "end": ("end", "recurrence"),
}


def learn_scorecards(
    events: Events,
    *,
    link_graph: LinkGraph = None,
    examples: Log = None,
    answers: str | os.PathLike[str] | Answers | None = None,
    start_activities: Sequence[str] = (),
    end_activities: Sequence[str] = (),
    context_keys: Sequence[str] = (),
    longest_pause: Duration | None = None,
    random_state: int = 0,
) -> dict[str, Any]:
    """Learn where cases begin from pauses, the flow of activities, labels and other columns.

    :param link_graph: which activity can follow which. It need not be complete.
    :param examples: a small log of correct cases, or the corrected table of uncertain cuts.
    :param answers: the answers file of a review of this log.
    :param start_activities: activities with which cases are known to begin.
    :param end_activities: activities with which cases are known to end.
    :param context_keys: columns, such as the device, whose change hints at a new case.
    :param longest_pause: a pause that no case outlasts, such as 2h. A longer one always cuts.
    :param random_state: the seed of the sample that is read from a large log.
    """
    answers = read_answers(answers) if isinstance(answers, str | os.PathLike) else answers
    labels = _collect_labels(events, examples, answers)
    # The matrices are small: a second thread only spins, and could change the rounding.
    with threadpool_limits(1, "blas"):
        result = analyze_log(
            events,
            labels,
            link_graph=link_graph,
            start_activities=start_activities,
            end_activities=end_activities,
            context_keys=context_keys,
            longest_pause=longest_pause,
            random_state=random_state,
        )
        return build_learned(
            events, result, labels, answers.candidate if answers else None, longest_pause
        )


def build_learned(
    events: Events,
    result: LogAnalysis,
    labels: StepLabels | None,
    candidate: str | None,
    longest_pause: Duration | None,
) -> dict[str, Any]:
    """Return what the model stores, after correcting ``candidate`` with the sample's labels."""
    learned = result.settings | {
        "pinned": None if labels is None else _describe_labels(labels, events)
    }
    candidates = _apply_labels(result, candidate)
    analysis = result.analysis
    if analysis is None or candidates[MAIN_CANDIDATE].kind == "fallback":
        log_class = analysis.log_class if analysis else "small"
        return learned | notes.describe_fallback(log_class, resolve_timeout(longest_pause))
    scorecards, candidates = _fit_scorecards(result, analysis, candidates)
    if candidate is not None and len(candidates) > 1:  # selected, but not corrected
        scorecards = {MAIN_CANDIDATE: scorecards[candidate]}
        candidates = {MAIN_CANDIDATE: replace(candidates[candidate], probability=1.0)}
    max_gap = np.inf if longest_pause is None else resolve_timeout(longest_pause)
    table = describe_candidates(events, result.sample, candidates, max_gap)
    evidence = explanation.measure_evidence(analysis, candidates[MAIN_CANDIDATE])
    detected = {
        name for scorecard in scorecards.values() for name in scorecard["markers"]["context"]
    }
    return learned | {
        "detected_context": sorted(detected - set(learned["context"] or ())),
        "scorecards": scorecards,
        "log_class": analysis.log_class,
        "candidates": table,
        "evidence": evidence,
        "notes": notes.write_notes(
            result.sample, analysis.log_class, candidates[MAIN_CANDIDATE], table, evidence, max_gap
        ),
    }


def _collect_labels(
    events: Events, examples: Events | None, answers: Answers | None
) -> StepLabels | None:
    """Return the labels of ``examples`` and ``answers``. An answer overrides an example."""
    labels = None if examples is None else label_examples(examples, events)
    if answers is None:
        return labels
    answered = answers.to_step_labels(answers.locate_events(events))
    return answered if labels is None else labels.merge(answered)


def _describe_labels(labels: StepLabels, events: Events) -> pd.DataFrame:
    table = describe_events(events, labels.indices[labels.is_certain])
    return table.assign(starts=labels.starts[labels.is_certain]).reset_index(drop=True)


def _apply_labels(result: LogAnalysis, candidate: str | None) -> dict[str, Segmentation]:
    """Return the candidates or, if the sample has labels, only the corrected ``candidate``."""
    candidates = result.name_candidates()
    if result.analysis is None:
        return candidates
    indices, labels = result.sample.get_step_labels()
    validate_candidate(candidate or MAIN_CANDIDATE, list(candidates))
    if not len(indices):
        return candidates
    error_rate = result.sample.label_error_rate
    model = LabelModel(result.analysis, candidates[candidate or MAIN_CANDIDATE])
    corrected = model.build_segmentation(model.fit_labels(indices, labels, error_rate), error_rate)
    return {MAIN_CANDIDATE: Segmentation(corrected.log_odds, corrected.threshold, corrected.kind)}


def _fit_scorecards(
    result: LogAnalysis, analysis: Analysis, candidates: dict[str, Segmentation]
) -> tuple[dict[str, Any], dict[str, Segmentation]]:
    """Return a scorecard for each candidate, and the candidates as those scorecards cut them."""
    steps, hints = analysis.steps, analysis.hints
    edges = keys.select_gap_edges(steps.gap, [candidate.cuts for candidate in candidates.values()])
    changes = {column.name: column.changes for column in hints.context}
    gap_bins = keys.build_gap_bin_table(edges)
    step_keys = keys.StepKeys(
        result.sample.streams,
        result.vocabulary_codes,
        result.vocabulary_size,
        gap_bins,
        hints.is_linked,
        changes,
    )
    fitter, scorecards, fitted = ScorecardFitter(step_keys), {}, {}
    for label, candidate in candidates.items():
        markers = explanation.find_markers(analysis, candidate, result.vocabulary_size)
        hint_tables = [keys.CONTEXT_TABLE_PREFIX + name for name in markers["context"]]
        hint_tables += keys.LINK_TABLES * (hints.is_linked is not None)
        tables: Sequence[str] = [*hint_tables, *keys.BASIC_TABLES, *keys.NGRAM_TABLES]
        is_main = label == MAIN_CANDIDATE
        if not is_main or candidate.kind == "none":
            tables = _TABLES_BY_KIND.get(candidate.kind, tables)
        sweep_count = _MAIN_SWEEP_COUNT if is_main else _ALTERNATIVE_SWEEP_COUNT
        scorecard, log_odds = fitter.fit_scorecard(tables, sigmoid(candidate.log_odds), sweep_count)
        threshold = _match_threshold(log_odds, candidate)
        scorecards[label] = scorecard | {
            "gap_edges": edges,
            "min_confidence": float(sigmoid(np.array(threshold, float))),
            "markers": markers,
        }
        fitted[label] = Segmentation(log_odds, threshold, candidate.kind, candidate.probability)
    return scorecards, fitted


def _match_threshold(log_odds: np.ndarray, candidate: Segmentation) -> float:
    """Return the threshold at which ``log_odds`` reproduce the cuts of ``candidate`` best."""
    cuts = candidate.cuts
    if not cuts.any():
        return max(0.0, float(log_odds.max()) + 1)
    order = np.argsort(-log_odds)
    descending = np.append(log_odds[order], log_odds.min() - 2)
    f1 = np.cumsum(cuts[order]) / (np.arange(1, len(cuts) + 1) + cuts.sum())
    index = int(np.argmax(f1 * (descending[:-1] - descending[1:] > 1e-4)))
    return float(descending[index] + descending[index + 1]) / 2
