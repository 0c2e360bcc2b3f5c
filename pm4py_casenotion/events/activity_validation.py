"""Check that the activities of a log match those of a fitted model."""

from collections.abc import Iterable

from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.label_encoding import make_label_matcher
from pm4py_casenotion.events.table import NO_ACTIVITY

_MIN_SHARED_FRACTION = 0.2


def validate_activity_overlap(
    model_activities: Iterable[str],
    log_activities: Iterable[str],
    noun: str = "activities",
    option: str = "activity_key",
) -> None:
    """Raise an error unless more activities match exactly than only after normalization.

    Fewer inexact matches issue a warning. A log that shares almost no activity with the model is
    a different log, and an error too. A model or a log without activities is accepted.

    :param noun: what the message calls the labels.
    :param option: the parameter that the message suggests checking.

    >>> validate_activity_overlap(["Pay", "Order"], ["Pay", "Cancel"])
    >>> validate_activity_overlap(["Pay", "OK"], ["PAY", "OK"])  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    pm4py_casenotion.core.errors.CaseNotionError: The model knows only 1 of ... 'PAY' for ...
    """
    model_labels, log_labels = set(model_activities) - {NO_ACTIVITY}, set(log_activities)
    if not model_labels or not log_labels or model_labels <= log_labels:
        return
    absent_labels, unknown_labels = model_labels - log_labels, sorted(log_labels - model_labels)
    match_label = make_label_matcher(absent_labels)
    inexact_labels = [label for label in unknown_labels if match_label(label) in absent_labels]
    if inexact_labels:
        detail = (
            f"The log has {format_items(inexact_labels, 3)} for the model's "
            f"{format_items(map(match_label, inexact_labels), 3)}. Letter case and whitespace "
            "are significant, so rename them to match the model."
        )
    else:
        detail = (
            f"It has {format_items(sorted(model_labels), 3)}, and the log "
            f"{format_items(unknown_labels, 3)}. Check the log and {option}."
        )
    exact_count = len(model_labels & log_labels)
    # A short log may use few of the model's activities, and a longer one may add many.
    is_different = exact_count < _MIN_SHARED_FRACTION * min(len(model_labels), len(log_labels)) or (
        exact_count == 1 and min(len(absent_labels), len(unknown_labels)) > 1
    )
    if exact_count <= len(inexact_labels) or is_different:
        quantity = f"only {exact_count:,}" if exact_count else "none"
        raise CaseNotionError(f"The model knows {quantity} of this log's {noun}. {detail}")
    if inexact_labels:
        warn(detail)
