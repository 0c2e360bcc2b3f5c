"""Classification of events and journeys as successful, failed or open."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_items, format_suggestion
from pm4py_casenotion.core.label_encoding import to_label
from pm4py_casenotion.core.options import to_list
from pm4py_casenotion.events.placeholders import find_placeholders
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.serialization.codec import register_record

SUCCESS, OPEN, FAILURE = 1, 0, -1
# "None" and "-" are excluded because they may be real outcomes, such as "no purchase".
_NULL_MARKERS = ("null", "\\N", "(not set)", "nan", "NA", "n/a", "#n/a", "<na>", "undefined")
_PAUSE_QUANTILE = 0.99
_HOUR_SECONDS, _DAY_SECONDS = 3600, 86_400


def to_labels(values: Any) -> list[str]:
    """Convert ``values``, a scalar or an iterable, to a list of labels."""
    return [to_label(value) for value in to_list(values)]


def normalize_label(label: str) -> str:
    """Return ``label`` case-folded and without surrounding whitespace."""
    return label.strip().casefold()


def get_last_by_case(events: Events, values: IntArray, mask: BoolArray, default: int) -> IntArray:
    """Return each case's last element of ``values`` where ``mask`` is true, else ``default``."""
    cases = events.stream[mask]
    is_last = np.append(cases[1:] != cases[:-1], True)[: len(cases)]
    last_values = np.full(len(events.streams), default)
    last_values[cases[is_last]] = values[mask][is_last]
    return last_values


def infer_timeout_seconds(events: Events, is_undecided: BoolArray) -> float:
    """Return an inactivity that 99% of the cases never recover from, in whole hours or days.

    :param is_undecided: marks the events after which their case has no outcome yet.
    """
    is_pause = np.roll(is_undecided, 1) & ~events.first & ~events.unowned
    longest_pauses = np.maximum.reduceat(
        np.where(is_pause, events.gap, -1), np.flatnonzero(events.first)
    )
    longest_pauses = longest_pauses[longest_pauses >= 0]
    if not len(longest_pauses):
        return math.inf
    seconds = np.quantile(longest_pauses, _PAUSE_QUANTILE, method="higher")
    unit = _DAY_SECONDS if seconds > _DAY_SECONDS else _HOUR_SECONDS
    return float(max(math.ceil(seconds / unit), 1) * unit)


def validate_outcome_counts(success_count: int, failure_count: int, open_count: int) -> None:
    """Raise ``CaseNotionError`` unless ``success_count`` and ``failure_count`` are positive."""
    if success_count and failure_count:
        return
    if success_count:
        cause = f"All {success_count:,} finished journeys succeed"
    elif failure_count:
        cause = f"All {failure_count:,} finished journeys fail"
    else:
        cause = "No journey has an outcome"
    if open_count:
        cause += f", and {open_count:,} are still open"
    hint = "Check success, failure and the options that filter the log."
    if success_count and open_count:
        hint = (
            "Name the failed outcomes with the option failure, or set an inactivity timeout, as "
            "in abandoned_after='30 days'."
        )
    raise CaseNotionError(f"{cause}. A game requires both successful and failed journeys. {hint}")


@register_record("journeys.outcomes")
@dataclass(frozen=True)
class Outcomes:
    """The activities, or the values of the column ``outcome_key``, that end a journey."""

    success: list[str]
    failure: list[str]
    outcome_key: str | None = None
    timeout_seconds: float | None = None
    """The inactivity at the end of the log after which an open journey counts as failed.

    None until it is inferred from the log, and infinite for ``abandoned_after="never"``.
    """
    is_timeout_inferred: bool = False

    def __post_init__(self) -> None:
        if not self.success:
            raise CaseNotionError(
                f"success must name at least one activity or outcome value, got {self.success!r}."
            )
        success, failure = (set(map(self._to_key, names)) for names in (self.success, self.failure))
        if overlap := sorted(success & failure):
            raise CaseNotionError(f"{format_items(overlap)} cannot be both success and failure.")

    def classify_events(self, events: Events) -> IntArray:
        """Return ``SUCCESS``, ``FAILURE`` or ``OPEN`` for each of ``events``."""
        codes, labels = self.encode_values(events)
        keys = pd.Index([self._to_key(label) for label in labels], dtype=object)
        default = FAILURE if self.outcome_key and not self.failure else OPEN
        outcomes = np.full(len(labels), default, np.int8)
        outcomes[keys.isin(list(map(self._to_key, self.failure)))] = FAILURE
        outcomes[keys.isin(list(map(self._to_key, self.success)))] = SUCCESS
        return np.append(outcomes, np.int8(OPEN))[codes]

    def encode_values(self, events: Events) -> tuple[IntArray, pd.Index]:
        """Return the codes and labels of the outcome column or the activities; -1 is missing."""
        if self.outcome_key is None:
            return events.activity, events.activities
        codes, labels = events.encode_column(self.outcome_key, option="outcome_key")
        declared = set(map(normalize_label, self.success + self.failure))
        markers = [marker for marker in _NULL_MARKERS if normalize_label(marker) not in declared]
        null_codes = labels.get_indexer(find_placeholders(labels, markers))
        return np.where(np.isin(codes, null_codes), -1, codes), labels

    def get_activities(self, outcome: int) -> set[str]:
        """Return the activities that denote ``outcome``; none if ``outcome_key`` is set."""
        if self.outcome_key:
            return set()
        return set(self.success if outcome == SUCCESS else self.failure)

    def validate_labels(self, events: Events) -> None:
        """Warn about labels that do not occur in ``events``; raise if an option has no other."""
        labels = self.encode_values(events)[1]
        self._validate_option("success", self.success, labels)
        self._validate_option("failure", self.failure, labels)

    def _to_key(self, label: str) -> str:
        """Return the comparison key of ``label``. Only column values are case-insensitive."""
        return normalize_label(label) if self.outcome_key else label

    def _validate_option(self, option: str, names: list[str], labels: pd.Index) -> None:
        log_keys = set(map(self._to_key, labels))
        missing = [name for name in names if self._to_key(name) not in log_keys]
        if not missing:
            normalized, declared = set(map(normalize_label, names)), {*self.success, *self.failure}
            near_matches = [
                label
                for label in labels
                if normalize_label(label) in normalized and label not in declared
            ]
            if near_matches and not self.outcome_key:
                warn(
                    f"The log also has {format_items(near_matches)}. If that is a {option} too, "
                    f"add it to the option {option}."
                )
            return
        source = f"the column {self.outcome_key!r}" if self.outcome_key else "the log's activities"
        message = (
            f"The {option} {format_items(missing)} does not occur in {source}."
            f"{format_suggestion(missing[0], labels)}"
        )
        if len(missing) < len(names):
            warn(message)
            return
        hint = "" if self.outcome_key else " If a column holds the outcome, set outcome_key."
        raise CaseNotionError(
            f"{message} A game needs journeys with each outcome. "
            f"Found: {format_items(labels, 30) or 'only empty cells'}.{hint}"
        )
