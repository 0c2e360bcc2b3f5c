"""The public function that starts a review."""

import os
from typing import Annotated, Any

from annotated_types import Ge

from pm4py_casenotion.cases.segmenter import Segmenter
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.core.options import validate_call_options
from pm4py_casenotion.events.loading import load_events, split_options
from pm4py_casenotion.review.session import ReviewSession

VARIANT = "auto"


class Review(ReviewSession):
    """A review session that a notebook displays as a widget."""

    def _repr_mimebundle_(self, **options: Any) -> Any:
        from pm4py_casenotion.review.controller import ReviewController
        from pm4py_casenotion.review.widget import ReviewWidget

        return ReviewWidget(ReviewController(self).handle_request)._repr_mimebundle_(**options)


@validate_call_options
def create_review(
    log: Log,
    *,
    answers: str | os.PathLike[str] | None = None,
    activity_key: str | None = None,
    timestamp_key: str | None = None,
    user_key: str | None = None,
    case_id_key: str | None = None,
    random_state: Annotated[int, Ge(0)] = 0,
    **options: Any,
) -> Review:
    """Start a review, whose yes/no questions find the cases that the analyst means.

    A notebook displays the result as a widget.

    :param log: a pandas or Polars frame, an EventLog, an EventStream or a file path.
    :param answers: the JSON file to which every answer is saved. If it exists, the review resumes.
    :param activity_key: the activity column; detected by name by default.
    :param timestamp_key: the timestamp column; detected by name by default.
    :param user_key: the column whose streams are cut; detected as in ``segment`` by default.
    :param case_id_key: the column of existing case ids.
    :param random_state: the seed for sampling.
    :param options: the other options of ``segment``.

    >>> from pm4py_casenotion import sample_log, segment
    >>> log = sample_log("clicks")
    >>> review = create_review(log)
    >>> question = review.get_next_question()
    >>> review.record_answer(question, is_boundary=True)
    >>> float(segment(log, review.build_model()).loc[question.event_index, "casenotion:confidence"])
    1.0
    """
    if (variant := options.pop("variant", None)) not in (None, VARIANT):
        raise CaseNotionError(
            f"A review corrects the variant {VARIANT!r}, got variant={variant!r}."
        )
    keys = {
        "activity_key": activity_key,
        "timestamp_key": timestamp_key,
        "user_key": user_key,
        "case_id_key": case_id_key,
    }
    log_options, variant_options = split_options(options | keys)
    segmenter = Segmenter.from_name(VARIANT, variant_options, random_state)
    return Review(log, load_events(log, **log_options), log_options, segmenter, answers)
