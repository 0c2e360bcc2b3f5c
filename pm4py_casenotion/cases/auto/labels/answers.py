"""The answers of a review, and their JSON file."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.auto.labels.event_identity import (
    IDENTITY_COLUMNS,
    describe_events,
    locate_events,
)
from pm4py_casenotion.cases.auto.labels.examples import StepLabels
from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.label_encoding import TEXT_DTYPE
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.io.atomic import write_atomically
from pm4py_casenotion.io.compression import wrap_read_errors

FORMAT = "pm4py_casenotion answers"
FORMAT_VERSION = 1
_ERROR_RATE = 0.05
_ANSWER_TEXTS = {True: "new case", False: "same case", None: "unsure"}
_ANSWER_VALUES = {text: value for value, text in _ANSWER_TEXTS.items()}


@dataclass(frozen=True)
class Answer:
    """Whether an event starts a case; None if the analyst is unsure."""

    stream: str
    time: int
    """Microseconds since 1970, in UTC."""
    activity: str
    occurrence: int
    is_boundary: bool | None

    @classmethod
    def from_event(cls, events: Events, index: int, is_boundary: bool | None) -> Self:
        """Return the answer about the event at ``index``."""
        stream, time, activity, occurrence = describe_events(events, np.array([index])).iloc[0]
        return cls(stream, int(time), activity, int(occurrence), is_boundary)


@dataclass(frozen=True)
class Answers:
    """Answers in the order given, and the label of the candidate that they correct."""

    items: Sequence[Answer] = ()
    candidate: str | None = None

    def locate_events(self, events: Events) -> IntArray:
        """Return each answer's index in ``events``. Raise an error if it is another log."""
        descriptions = pd.DataFrame([vars(item) for item in self.items], columns=IDENTITY_COLUMNS)
        dtypes = {
            "stream": TEXT_DTYPE,
            "time": np.int64,
            "activity": TEXT_DTYPE,
            "occurrence": np.int64,
        }
        indices = locate_events(descriptions.astype(dtypes), events)
        if (indices < 0).any():
            missing = self.items[int(indices.argmin())]
            raise CaseNotionError(
                f"The answers belong to another log: {(indices < 0).sum():,} of their "
                f"{len(indices):,} events are not in this one, such as {missing.activity!r} by "
                f"{missing.stream!r} at {_format_time(missing.time)}. Use the log and the options "
                "of the review, or apply the model that it saved."
            )
        return indices

    def to_step_labels(self, event_indices: IntArray) -> StepLabels:
        """Return the latest definite answer about each of ``event_indices``, the located events."""
        latest = dict(zip(event_indices.tolist(), self.items, strict=True))
        labels = {
            index: item.is_boundary
            for index, item in sorted(latest.items())
            if item.is_boundary is not None
        }
        indices, starts = (
            np.array(list(labels), dtype=np.int64),
            np.array(list(labels.values()), dtype=bool),
        )
        return StepLabels(indices, starts, np.ones(len(labels), dtype=bool), error_rate=_ERROR_RATE)


def write_answers(answers: Answers, path: str | os.PathLike[str]) -> None:
    """Replace the file ``path`` atomically, with one answer on each line."""
    records = [
        {
            "user": item.stream,
            "time": _format_time(item.time),
            "activity": item.activity,
            "occurrence": item.occurrence,
            "answer": _ANSWER_TEXTS[item.is_boundary],
        }
        for item in answers.items
    ]
    header = json.dumps(
        {"format": FORMAT, "format_version": FORMAT_VERSION, "candidate": answers.candidate}
    )
    lines = ",".join(f"\n  {json.dumps(record, ensure_ascii=False)}" for record in records)
    with write_atomically(path) as file:
        file.write(f'{header[:-1]}, "answers": [{lines}\n]}}\n'.encode())


def read_answers(path: str | os.PathLike[str]) -> Answers:
    """Read a file that ``write_answers`` wrote."""
    with wrap_read_errors(path) as file:
        try:
            content = json.loads(file.read_bytes())
            if content["format"] != FORMAT or content["format_version"] > FORMAT_VERSION:
                raise ValueError(
                    f"its format is {content['format']!r}, version {content['format_version']}"
                )
            items = [
                Answer(
                    str(record["user"]),
                    pd.Timestamp(record["time"])
                    .as_unit("us")
                    .to_datetime64()
                    .astype(np.int64)
                    .item(),
                    str(record["activity"]),
                    int(record["occurrence"]),
                    _ANSWER_VALUES[record["answer"]],
                )
                for record in content["answers"]
            ]
            return Answers(
                items, None if content["candidate"] is None else str(content["candidate"])
            )
        except (LookupError, RecursionError, TypeError, ValueError) as error:
            raise CaseNotionError(
                f"It is not an answers file of a review ({type(error).__name__}: {error!s:.100}). "
                'Each answer needs "user", "time", "activity", "occurrence" and "answer", which is '
                '"new case", "same case" or "unsure".'
            ) from error


def _format_time(microseconds: int) -> str:
    return pd.Timestamp(microseconds, unit="us", tz="UTC").isoformat()
