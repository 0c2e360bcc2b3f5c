"""The question loop: one analysis of a log, and its state after each set of answers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from pm4py_casenotion.cases.auto.adaptation import LabelModel
from pm4py_casenotion.cases.auto.cutting import cut_by_scorecard
from pm4py_casenotion.cases.auto.labels.answers import Answers
from pm4py_casenotion.cases.auto.labels.examples import StepLabels, label_examples
from pm4py_casenotion.cases.auto.labels.posterior import StepPosterior
from pm4py_casenotion.cases.auto.labels.questions import Questions, select_questions
from pm4py_casenotion.cases.auto.learning import build_learned
from pm4py_casenotion.cases.auto.log_analysis import (
    MAIN_CANDIDATE,
    LogAnalysis,
    analyze_log,
    validate_candidate,
)
from pm4py_casenotion.cases.auto.log_odds import sigmoid
from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.options import call_with_declared_options
from pm4py_casenotion.events.table import Events

_MIN_ANSWER_COUNT = 12
# The expected gain in F1 below which one more answer is not worth its time.
_MIN_EXPECTED_GAIN = 0.0025


class ActiveLearner:
    """The analysis of ``events`` under the prepared ``options`` of ``auto``."""

    def __init__(self, events: Events, options: Mapping[str, Any]) -> None:
        self.events, self.options = events, options
        examples = options.get("examples")
        self.example_labels = None if examples is None else label_examples(examples, events)
        with threadpool_limits(1, "blas"):
            self.result: LogAnalysis = call_with_declared_options(
                analyze_log, events, self.example_labels, **options
            )
        candidates, analysis = self.result.name_candidates(), self.result.analysis
        self.models = {
            label: LabelModel(analysis, candidate)
            for label, candidate in candidates.items()
            if analysis
        }

    @cached_property
    def initial_learned(self) -> dict[str, Any]:
        """What the model stores when there are no labels."""
        sample = replace(self.result.sample, labels=np.full(len(self.result.sample.labels), np.nan))
        return build_learned(
            self.events,
            replace(self.result, sample=sample),
            None,
            None,
            self.options.get("longest_pause"),
        )

    def describe_candidates(self) -> pd.DataFrame:
        """Return the table of candidates; it is empty if the log falls back to a timeout."""
        return self.initial_learned.get(
            "candidates", pd.DataFrame(index=pd.Index([], name="candidate"))
        )

    def build_state(self, answers: Answers) -> LearnerState:
        """Return the state after ``answers``. Raise an error if they belong to another log."""
        if answers.candidate is not None:
            validate_candidate(answers.candidate, list(self.models))
        indices = answers.locate_events(self.events)
        labels = answers.to_step_labels(indices)
        labels = labels if self.example_labels is None else self.example_labels.merge(labels)
        return LearnerState(
            self,
            answers,
            indices,
            labels,
            replace(self.result, sample=self.result.sample.replace_labels(labels)),
        )

    def mark_starts(
        self, events: Events, learned: dict[str, Any], candidate: str | None = None
    ) -> BoolArray:
        """Return where ``learned`` starts cases in ``events``, a part of the log."""
        cuts = call_with_declared_options(
            cut_by_scorecard, events, learned, **self.options, candidate=candidate
        )
        return cuts.starts | events.first


@dataclass(frozen=True, eq=False)
class LearnerState:
    """The model of the log after ``answers``. Each part is computed when it is first needed."""

    learner: ActiveLearner
    answers: Answers
    answered_indices: IntArray
    labels: StepLabels
    result: LogAnalysis

    @cached_property
    def learned(self) -> dict[str, Any]:
        """What the model would store now."""
        with threadpool_limits(1, "blas"):
            longest_pause = self.learner.options.get("longest_pause")
            return build_learned(
                self.learner.events, self.result, self.labels, self.answers.candidate, longest_pause
            )

    @property
    def question(self) -> tuple[int, float] | None:
        """The index of the event to ask about, and its probability of starting a case."""
        if self._model is None or not len(self._questions.indices):
            return None
        step = self._questions.indices[0]
        return int(self._step_events[step]), float(sigmoid(self._posterior.log_odds[step]))

    @cached_property
    def expected_f1(self) -> float:
        return (
            0.0
            if self._model is None
            else self._model.build_segmentation(self._posterior, self.labels.error_rate).expected_f1
        )

    @property
    def is_converged(self) -> bool:
        if self.question is None:
            return True
        expected_gain = self._questions.gains[0] * (1 - self.expected_f1)
        return len(self.answers.items) >= _MIN_ANSWER_COUNT and expected_gain < _MIN_EXPECTED_GAIN

    @property
    def _model(self) -> LabelModel | None:
        return self.learner.models.get(self.answers.candidate or MAIN_CANDIDATE)

    @cached_property
    def _step_events(self) -> IntArray:
        """The index in the log of the event after each step; -1 in external examples."""
        sample = self.result.sample
        return np.append(sample.event_indices, -1).take(sample.streams.step_indices, mode="clip")

    @cached_property
    def _posterior(self) -> StepPosterior:
        assert self._model is not None
        return self._model.fit_labels(*self.result.sample.get_step_labels(), self.labels.error_rate)

    @cached_property
    def _questions(self) -> Questions:
        assert self.result.analysis is not None
        is_answered = np.isin(
            self._step_events, np.append(self.answered_indices, self.labels.indices)
        )
        is_eligible = (self._step_events >= 0) & ~is_answered
        # A step like one that the analyst could not judge is asked only when no other is left.
        is_unsure = is_answered & ~np.isin(self._step_events, self.labels.indices)
        if is_unsure.any():
            kind = self.result.analysis.steps.pair_and_gap.code
            is_new = is_eligible & ~np.isin(kind, kind[is_unsure])
            is_eligible = is_new if is_new.any() else is_eligible
        return select_questions(self._posterior, is_eligible, 1, seed=len(self.answers.items))
