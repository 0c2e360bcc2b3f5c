"""The state of a review: its answers, and the model of the log that they imply."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.auto.active_learning import ActiveLearner
from pm4py_casenotion.cases.auto.labels.answers import Answer, Answers, read_answers, write_answers
from pm4py_casenotion.cases.auto.log_analysis import validate_candidate
from pm4py_casenotion.cases.cuts import Cases
from pm4py_casenotion.cases.model import CaseNotion
from pm4py_casenotion.cases.segmenter import Segmenter
from pm4py_casenotion.core.columns import ACTIVITY, TIMESTAMP
from pm4py_casenotion.core.durations import format_duration
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_count
from pm4py_casenotion.core.label_encoding import decode_labels
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.core.options import validate_call_options
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.io.dataframes import restore_index_labels
from pm4py_casenotion.io.path_validation import protect_input_files, to_path, validate_writable

QUESTION_RADIUS = 6


@dataclass(frozen=True)
class Question:
    """Whether one event starts a new case."""

    event_index: Hashable
    """The event's index label in the log; its row number if the log has no index."""
    user: str
    previous_activity: str
    activity: str
    pause_seconds: float
    probability: float
    """The current probability that the answer is yes."""
    events: pd.DataFrame = field(repr=False, compare=False)
    """The events around the step, by their index labels."""
    position: int = field(repr=False)
    """The event's position in ``ReviewSession.events``."""

    def __str__(self) -> str:
        return (
            f"Does {self.activity!r} start a new case? {self.user} did it "
            f"{format_duration(self.pause_seconds)} after {self.previous_activity!r}."
        )


class ReviewSession:
    """Questions about a log, and the case notion that their answers select and refine.

    :ivar events: the events that have a user, sorted by user and time.
    :ivar answers_path: the file to which the answers are saved, if any.
    """

    def __init__(
        self,
        log: Log,
        events: Events,
        log_options: Mapping[str, Any],
        segmenter: Segmenter,
        answers_path: str | os.PathLike[str] | None,
    ) -> None:
        self.log, self.events = log, events.select_owned()
        self.answers_path = None if answers_path is None else to_path(answers_path)
        self._all_events, self._log_options = events, log_options
        options = dict(segmenter.options)
        candidate = options.pop("candidate", None)
        self._segmenter = replace(segmenter, options=options)
        answers = Answers()
        if self.answers_path is not None:
            validate_writable(self.answers_path)
            if self.answers_path.exists():
                with protect_input_files():  # this input is rewritten, so it must not be registered
                    answers = read_answers(self.answers_path)
        self.learner = ActiveLearner(self.events, self._segmenter.prepare_learn_options(events))
        self._history = [
            replace(answers, items=answers.items[:count]) for count in range(len(answers.items))
        ]
        self._answers, self.state = answers, self.learner.build_state(answers)
        if candidate is not None:
            self.select_candidate(candidate)

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """The candidate case notions before any answer, as in ``CaseNotion.candidates``."""
        return self.learner.describe_candidates()

    @property
    def candidate(self) -> str | None:
        """The label that ``select_candidate`` was given."""
        return self._answers.candidate

    @property
    def answers(self) -> pd.DataFrame:
        """The answers in the order given. ``is_boundary`` is missing for "unsure"."""
        is_boundary = pd.array([item.is_boundary for item in self._answers.items], dtype="boolean")
        return self._tabulate_events(self.state.answered_indices).assign(is_boundary=is_boundary)

    @property
    def estimated_agreement(self) -> float:
        """The expected F1 of the current cuts against those that the analyst would make."""
        return self.state.expected_f1

    @property
    def is_converged(self) -> bool:
        """Whether more answers are unlikely to improve the result."""
        return self.state.is_converged

    @property
    def can_undo(self) -> bool:
        """Whether there is an answer or a selection to undo."""
        return bool(self._history)

    def get_next_question(self) -> Question | None:
        """Return the question whose answer teaches most, or None if nothing is left to ask."""
        if (question := self.state.question) is None:
            return None
        position, probability = question
        table = self._tabulate_events(self.get_neighbor_positions(position, QUESTION_RADIUS))
        user, activity = self.events.streams[self.events.stream[position]], self.events.activity
        previous_activity, next_activity = self.events.activities[
            activity[position - 1 : position + 1]
        ]
        (label,) = self._get_index_labels(np.array([position])).tolist()
        pause = float(self.events.gap[position])
        return Question(
            label, user, previous_activity, next_activity, pause, probability, table, position
        )

    @validate_call_options
    def record_answer(self, question: Question, is_boundary: bool | None) -> None:
        """Record whether the event of ``question`` starts a case; None means "unsure"."""
        if not isinstance(question, Question):
            raise CaseNotionError(
                f"question must be a result of get_next_question, got {type(question).__name__}."
            )
        self.label_event(question.position, is_boundary)

    def label_event(self, position: int, is_boundary: bool | None) -> None:
        """Record an answer about the event at ``position`` in ``events``, asked or not."""
        if not 0 <= position < len(self.events) or self.events.first[position]:
            raise CaseNotionError(
                f"position={position} must be that of an event after a user's first."
            )
        answer = Answer.from_event(self.events, position, is_boundary)
        self._push_answers(replace(self._answers, items=[*self._answers.items, answer]))

    def select_candidate(self, candidate: str) -> None:
        """Start from the case notion with the label ``candidate`` in ``candidates``."""
        validate_candidate(candidate, list(self.candidates.index))
        self._push_answers(replace(self._answers, candidate=candidate))

    def undo(self) -> None:
        """Take back the latest answer or selection."""
        if not self._history:
            raise CaseNotionError("There is no answer to undo.")
        self._set_answers(self._history[-1])
        self._history.pop()

    def build_model(self) -> CaseNotion:
        """Return the corrected model, which cuts every answered step as it was answered."""
        return self.build_model_and_cases()[0]

    def build_model_and_cases(self) -> tuple[CaseNotion, Cases]:
        """Return the corrected model and its cases of the log, as ``segment(answers=...)`` does."""
        options = self._segmenter.options | {"answers": self._answers}
        segmenter = replace(self._segmenter, options=options).learn(self._all_events)
        cases = segmenter.cut(self._all_events)
        return segmenter.build_model(cases, self._log_options), cases

    def get_neighbor_positions(self, position: int, radius: int) -> np.ndarray:
        """Return the positions of the user's ``radius`` events on each side of a step."""
        positions = np.arange(max(position - radius, 0), min(position + radius, len(self.events)))
        return positions[self.events.stream[positions] == self.events.stream[position]]

    def __repr__(self) -> str:
        advice = (
            "More answers are unlikely to help."
            if self.is_converged
            else "More answers should help."
        )
        return (
            f"Review with {format_count(len(self._answers.items), 'answer')}; estimated agreement "
            f"{self.estimated_agreement:.0%}. {advice}"
        )

    def _push_answers(self, answers: Answers) -> None:
        previous = self._answers
        self._set_answers(answers)
        self._history.append(previous)

    def _set_answers(self, answers: Answers) -> None:
        # Writing first means that an answer which cannot be saved is not accepted either.
        if self.answers_path is not None:
            write_answers(answers, self.answers_path)
        self._answers, self.state = answers, self.learner.build_state(answers)

    def _get_index_labels(self, positions: np.ndarray) -> pd.Index:
        rows = pd.DataFrame(index=self.events.source.index[self.events.order[positions]])
        return (
            restore_index_labels(self.log, rows) if isinstance(self.log, pd.DataFrame) else rows
        ).index

    def _tabulate_events(self, positions: np.ndarray) -> pd.DataFrame:
        events = self.events
        columns = {
            "user": decode_labels(events.streams, events.stream[positions]),
            ACTIVITY: decode_labels(events.activities, events.activity[positions]),
            TIMESTAMP: events.timestamps[positions].array,
            "pause_seconds": events.gap[positions],
        }
        return pd.DataFrame(columns, index=self._get_index_labels(positions))
