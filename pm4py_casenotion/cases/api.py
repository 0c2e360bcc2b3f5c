"""Public functions that segment a log and discover its case notion."""

import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from annotated_types import Ge

from pm4py_casenotion.cases.auto.vocabulary import validate_vocabulary
from pm4py_casenotion.cases.cuts import Cases
from pm4py_casenotion.cases.model import CaseNotion
from pm4py_casenotion.cases.segmenter import DEFAULT_VARIANT, Segmenter, build_segmented_log
from pm4py_casenotion.cases.selection import fit_segmenter
from pm4py_casenotion.core.columns import PreferredColumn, merge_stored_options
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.log_types import Log, is_spark
from pm4py_casenotion.core.options import validate_call_options
from pm4py_casenotion.events.loading import split_options
from pm4py_casenotion.serialization.archive import resolve_model


@validate_call_options
def segment(
    log: Log,
    model: CaseNotion | str | os.PathLike[str] | None = None,
    *,
    variant: str | None = None,
    activity_key: str | None = None,
    timestamp_key: str | None = None,
    user_key: str | None = None,
    case_id_key: str | None = None,
    random_state: Annotated[int, Ge(0)] = 0,
    **options: Any,
) -> Log:
    """Assign a case to each event of ``log``, and return a log of the same type.

    By default, events are correlated if the columns show that cases pass between users.
    Otherwise each user's stream is cut.

    Writes ``case:concept:name``, ``concept:name``, ``time:timestamp`` and ``casenotion:estimated``,
    and the ``casenotion:confidence`` and ``casenotion:reason`` of the cut that starts the event's
    case or, after correlation, of the event's link. An existing case id is kept as
    ``casenotion:original_case``.

    :param log: a pandas, Polars or Spark frame, an EventLog, an EventStream or a file path. An
        OCEL or a mapping of tables (see ``build_event_log``) comes back as a DataFrame.
    :param model: a result of ``discover_case_notion``, or its path. By default the segmenter
        learns from ``log``.
    :param variant: the segmenter: auto, correlation, timeout, markers, word2vec or a plugin's.
        By default auto or correlation.
    :param activity_key: the activity column; detected by name by default.
    :param timestamp_key: the timestamp column; detected by name by default.
    :param user_key: the column whose streams are cut. By default the existing traces if there
        are several, else a column named like a user, else ``org:resource``, else the whole log.
    :param case_id_key: the column of existing case ids.
    :param random_state: the seed for sampling.
    :param options: the options of the variant (see ``list_variants``) and those for reading
        files and timestamps, such as ``dayfirst`` and ``timezone``.

    >>> import pandas as pd
    >>> times = pd.to_datetime(["2024-03-04 09:00", "2024-03-04 09:01", "2024-03-04 15:00"])
    >>> clicks = pd.DataFrame({"user": "u1", "screen": ["map", "book", "map"], "time": times})
    >>> segment(clicks)["case:concept:name"].tolist()
    ['u1#20240304T090000', 'u1#20240304T090000', 'u1#20240304T150000']
    """
    options |= {
        "activity_key": activity_key,
        "timestamp_key": timestamp_key,
        "user_key": user_key,
        "case_id_key": case_id_key,
    }
    if is_spark(log):
        from pm4py_casenotion.spark.api import segment_on_spark

        return segment_on_spark(log, *_resolve_segmenter(model, variant, random_state, options))
    options |= {"variant": variant, "random_state": random_state}
    # Binding the cases to a variable would keep their arrays alive during the conversion.
    return build_segmented_log(find_cases(log, model, **options)[1]).convert_like(log)


@validate_call_options
def discover_case_notion(
    log: Log,
    *,
    variant: str | None = None,
    activity_key: str | None = None,
    timestamp_key: str | None = None,
    user_key: str | None = None,
    case_id_key: str | None = None,
    summary_by: Sequence[str] = (),
    random_state: Annotated[int, Ge(0)] = 0,
    **options: Any,
) -> CaseNotion:
    """Learn a segmentation model from ``log``, which ``segment(new_log, model)`` applies.

    The options are those of ``segment``, and:

    :param summary_by: columns with more than 30 values to make available to
        ``model.summary(by=...)``.

    >>> from pm4py_casenotion import sample_log
    >>> model = discover_case_notion(sample_log("clicks"), variant="timeout")
    >>> bool(model.summary(by="os")["cases"].sum() == model.summary()["cases"].iloc[0])
    True
    """
    options |= {
        "activity_key": activity_key,
        "timestamp_key": timestamp_key,
        "user_key": user_key,
        "case_id_key": case_id_key,
    }
    if is_spark(log):
        from pm4py_casenotion.spark.api import discover_on_spark

        segmenter, log_options = _resolve_segmenter(None, variant, random_state, options)
        return discover_on_spark(log, segmenter, log_options, summary_by)
    options |= {"variant": variant, "random_state": random_state}
    return discover_model_and_cases(log, None, summary_by, **options)[0]


def discover_model_and_cases(
    log: Log,
    model: CaseNotion | None,
    summary_by: Sequence[str] = (),
    *,
    variant: str | None = None,
    random_state: int = 0,
    **options: Any,
) -> tuple[CaseNotion, Cases]:
    """Segment ``log`` once, and return both the model and the cases."""
    segmenter, log_options = _resolve_segmenter(model, variant, random_state, options)
    segmenter, cases = _learn_and_cut(log, segmenter, log_options, model is None and not variant)
    return segmenter.build_model(cases, log_options, summary_by), cases


def find_cases(
    log: Log,
    model: CaseNotion | str | os.PathLike[str] | None = None,
    *,
    variant: str | None = None,
    random_state: int = 0,
    **options: Any,
) -> tuple[Segmenter, Cases]:
    """Segment ``log``, and return the fitted segmenter and the cases."""
    segmenter, log_options = _resolve_segmenter(model, variant, random_state, options)
    return _learn_and_cut(log, segmenter, log_options, model is None and not variant)


def _learn_and_cut(
    log: Log, segmenter: Segmenter, log_options: Mapping[str, Any], is_default: bool
) -> tuple[Segmenter, Cases]:
    stored = segmenter.learned
    segmenter, events = fit_segmenter(log, segmenter, log_options, is_default)
    if stored is not None and segmenter.variant.name == DEFAULT_VARIANT:
        validate_vocabulary(stored, events)
    return segmenter, segmenter.cut(events)


def _resolve_segmenter(
    model: CaseNotion | str | os.PathLike[str] | None,
    variant: str | None,
    random_state: int,
    options: Mapping[str, Any],
) -> tuple[Segmenter, dict[str, Any]]:
    """Return the segmenter for ``model`` or ``variant``, and the options for loading the log."""
    log_options, variant_options = split_options(options)
    if model is None:
        return Segmenter.from_name(variant, variant_options, random_state), log_options
    case_notion = resolve_model(model, CaseNotion, "discover_case_notion")
    if variant not in (None, case_notion.variant):
        raise CaseNotionError(
            f"variant={variant!r} conflicts with the model's variant {case_notion.variant!r}. "
            "Pass either model or variant."
        )
    default_keys = {"activity_key": PreferredColumn(case_notion.activity_key)}
    has_case_id_key = "case_id_key" in log_options | case_notion.log_options
    if case_notion.stream_key is not None and not has_case_id_key:
        default_keys["user_key"] = PreferredColumn(case_notion.stream_key)
    log_options = default_keys | merge_stored_options(case_notion.log_options, log_options)
    return Segmenter.from_model(case_notion, variant_options), log_options
