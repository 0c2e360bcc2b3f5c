"""Run a segmenter variant: validate its options, fit it, and validate its result."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
from annotated_types import Ge

from pm4py_casenotion.cases.auto.candidates.description import measure_cases
from pm4py_casenotion.cases.correlation.examples import select_uncertain_cases
from pm4py_casenotion.cases.correlation.notes import describe_correlation, list_used_columns
from pm4py_casenotion.cases.cuts import Cases, build_cases
from pm4py_casenotion.cases.estimation import (
    CONFIDENCE,
    ESTIMATED,
    ESTIMATION_COLUMNS,
    REASON,
    get_case_estimates,
)
from pm4py_casenotion.cases.example_loading import load_example_events
from pm4py_casenotion.cases.link_graph import build_link_table
from pm4py_casenotion.cases.model import CONFIDENCE_SCALE, CaseNotion
from pm4py_casenotion.cases.summary import summarize_cases
from pm4py_casenotion.cases.uncertain_cuts import select_uncertain_cuts
from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.columns import resolve_column, select_column_options
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.hookspecs import Variant
from pm4py_casenotion.core.label_encoding import EncodedColumn
from pm4py_casenotion.core.log_types import is_path
from pm4py_casenotion.core.options import (
    call_with_declared_options,
    inspect_options,
    reject_learning_options,
    to_list,
    validate_call_options,
)
from pm4py_casenotion.core.registry import (
    get_variant,
    get_variant_options,
    validate_variant_options,
)
from pm4py_casenotion.events.loading import LOG_OPTIONS, drop_unset_options
from pm4py_casenotion.events.output import build_log_with_cases, build_log_with_columns
from pm4py_casenotion.events.output_log import OutputLog
from pm4py_casenotion.events.table import Events

DEFAULT_VARIANT = "auto"


@dataclass(frozen=True, eq=False)
class Segmenter:
    """A variant with its options and, after fitting, the result of its ``learn`` function."""

    variant: Variant
    options: dict[str, Any]
    random_state: int = 0
    learned: dict[str, Any] | None = None

    @classmethod
    @validate_call_options
    def from_name(
        cls, name: str | None, options: Mapping[str, Any], random_state: Annotated[int, Ge(0)] = 0
    ) -> Segmenter:
        """Return the unfitted variant ``name``, after validating ``options``."""
        variant = get_variant("segmenters", name or DEFAULT_VARIANT)
        declared = get_variant_options(variant)
        # None means "unset", unless it disables an option that is enabled by default.
        options = {
            key: value
            for key, value in options.items()
            if value is not None or (key in declared and declared[key].default is not None)
        }
        verb_options = [*LOG_OPTIONS, "variant", "random_state"]
        return cls(variant, validate_variant_options(variant, options, verb_options), random_state)

    @classmethod
    def from_model(cls, model: CaseNotion, options: Mapping[str, Any]) -> Segmenter:
        """Return the segmenter of ``model``. ``options`` may override those unused in learning."""
        variant = get_variant("segmenters", model.variant)
        options = drop_unset_options(options)
        has_one_candidate = "candidate" not in get_variant_options(variant)
        if has_one_candidate and (label := options.pop("candidate", None)) not in (
            None,
            variant.name,
        ):
            raise CaseNotionError(
                f"candidate={label!r} is not in model.candidates, which has only {variant.name!r}."
            )
        options = validate_variant_options(variant, options, LOG_OPTIONS, partial=True)
        cut_options = inspect_options(variant.function)
        learn_options = [name for name in options if name not in cut_options]
        reject_learning_options(learn_options, "discover_case_notion")
        return cls(variant, {**model.options, **options}, model.random_state, model.learned)

    def learn(self, events: Events) -> Segmenter:
        """Return this segmenter fitted to ``events``, or unchanged if it is already fitted."""
        if self.learned is not None:
            return self
        options, learned = self.prepare_learn_options(events), {}
        if self.variant.learn is not None:
            learned = call_with_declared_options(
                self.variant.learn, events.select_owned(), **options
            )
            if not isinstance(learned, dict):
                raise CaseNotionError(
                    f"The learn function of {self.variant.name!r} must return a dict, "
                    f"got {type(learned).__name__}."
                )
        cut_options = inspect_options(self.variant.function)
        loaded_options = {name: options[name] for name in self.options if name in cut_options}
        return replace(self, options=self.options | loaded_options).attach_learned(learned)

    def prepare_learn_options(self, events: Events) -> dict[str, Any]:
        """Return the options with ``random_state``, and ``link_graph`` and ``examples`` loaded."""
        options = {**self.options, "random_state": self.random_state}
        if "link_graph" in options:
            options["link_graph"] = build_link_table(options["link_graph"], events.activities)
        if "examples" in options:
            options["examples"] = load_example_events(options["examples"], events)
        return options

    def attach_learned(self, learned: dict[str, Any]) -> Segmenter:
        """Return this segmenter as fitted, with ``learned`` as the result of ``learn``."""
        cut_options = inspect_options(self.variant.function)
        stored_options = {
            name: value if name in cut_options else _describe_option(value)
            for name, value in self.options.items()
        }
        return Segmenter(self.variant, stored_options, self.random_state, learned)

    def cut(self, events: Events) -> Cases:
        """Return the cases of ``events``, fitting first if necessary."""
        fitted = self.learn(events)
        arguments = [events.select_owned()] + [fitted.learned] * (self.variant.learn is not None)
        options = {**fitted.options, "random_state": self.random_state}
        result = call_with_declared_options(self.variant.function, *arguments, **options)
        cases = build_cases(result, events, self.variant.name)
        if scale := (fitted.learned or {}).get(CONFIDENCE_SCALE):
            cases = replace(cases, score=cases.score * scale)
        is_interleaved = cases.events is not events
        if is_interleaved and self.variant.context_size is not None:
            raise CaseNotionError(
                f"The segmenter {self.variant.name!r} declares context_size but returned "
                "interleaved cases. Return contiguous cases, or remove context_size."
            )
        return cases

    def get_context_size(self) -> int | None:
        """Return the declared ``Variant.context_size``, or None if it is unknown."""
        size = self._evaluate_property(self.variant.context_size)
        # The first event of a window looks like a stream start, so windows always overlap.
        return None if size is None else max(int(size), 1)

    def get_input_columns(self) -> list[str] | None:
        """Return the declared ``Variant.columns``, or None if any column may be read."""
        columns = self._evaluate_property(self.variant.columns)
        return None if columns is None else to_list(columns)

    def select_carry_over(self, cases: Cases, end: int) -> IntArray:
        """Return the indices that ``Variant.carry_over`` declares for a window up to ``end``."""
        if self.variant.carry_over is None:
            return np.empty(0, dtype=np.int64)
        indices = self.variant.carry_over(
            cases.events, cases.starts, end, self.learned or {}, self._merge_default_options()
        )
        return np.fromiter(indices, dtype=np.int64)

    def build_model(
        self, cases: Cases, log_options: Mapping[str, Any], summary_by: Sequence[str] = ()
    ) -> CaseNotion:
        """Return the model of this fitted segmenter, with a summary of ``cases``."""
        events = cases.events
        names = to_list(summary_by)
        attributes = [resolve_column(events.source.columns, name, "summary_by") for name in names]
        learned, remarks = self.learned or {}, list(events.notes)
        if cases.links is None:
            excerpts = select_uncertain_cuts(cases)
            if self.variant.name == DEFAULT_VARIANT and "candidates" in learned:
                learned = learned | {
                    "candidates": self._measure_candidates(events, learned["candidates"])
                }
        else:
            candidate = self.options.get("candidate")
            used_columns = list_used_columns(learned, candidate)
            excerpts = select_uncertain_cases(
                cases, [c for c in used_columns if c in events.source]
            )
            remarks = [*describe_correlation(cases, learned, candidate), *remarks]
        return CaseNotion(
            self.variant.name,
            self.options,
            self.random_state,
            select_column_options(log_options),
            learned,
            events.keys.activity,
            events.keys.stream,
            len(events.streams),
            *summarize_cases(cases, attributes),
            excerpts,
            remarks,
        )

    def _measure_candidates(self, events: Events, table: pd.DataFrame) -> pd.DataFrame:
        """Return ``table`` with the sizes of each candidate's cases in the whole of ``events``."""
        starts = (
            replace(self, options=self.options | {"candidate": label}).cut(events).starts
            for label in table.index
        )
        sizes = pd.DataFrame([measure_cases(events.time, flags) for flags in starts], table.index)
        return table.assign(**sizes)

    def _evaluate_property(self, declaration: Any) -> Any:
        if callable(declaration):
            return declaration(self.learned or {}, self._merge_default_options())
        return declaration

    def _merge_default_options(self) -> dict[str, Any]:
        declared = get_variant_options(self.variant)
        return {name: option.default for name, option in declared.items()} | self.options


def build_segmented_log(cases: Cases) -> OutputLog:
    """Return the log with new case ids, and on each event its case's confidence and reason."""
    if (links := cases.links) is not None:
        marks = links.confidence.round(3), links.reason, links.is_estimated
        return _build_correlated_log(
            cases.events, dict(zip(ESTIMATION_COLUMNS, marks, strict=True))
        )
    start_indices = np.flatnonzero(cases.starts)
    lengths = np.diff(start_indices, append=len(cases.starts))
    events, keys = cases.events, cases.events.keys
    is_estimated = np.ones(len(start_indices), dtype=bool)
    if keys.stream is not None and keys.stream == keys.case_id:
        is_first = events.first[start_indices]
        is_uncut_trace = is_first & np.append(is_first[1:], True) & ~events.unowned[start_indices]
        is_estimated = ~is_uncut_trace
    columns: dict[str, Any] = {
        CONFIDENCE: np.repeat(cases.score[start_indices].round(3), lengths),
        REASON: EncodedColumn(cases.reasons, np.repeat(cases.reason[start_indices], lengths)),
        ESTIMATED: np.repeat(is_estimated, lengths),
    }
    if ESTIMATED in events.source and (earlier_estimates := get_case_estimates(events)):
        columns[ESTIMATED] |= earlier_estimates.is_case_estimated
    return build_log_with_cases(events, cases.starts, columns)


def _build_correlated_log(events: Events, columns: dict[str, Any]) -> OutputLog:
    """Return the log whose cases are the streams of ``events``."""
    if ESTIMATED in events.source and (earlier_estimates := get_case_estimates(events)):
        is_kept = ~columns[ESTIMATED] & earlier_estimates.is_estimated
        columns[CONFIDENCE] = np.where(is_kept, earlier_estimates.confidence, columns[CONFIDENCE])
        columns[ESTIMATED] = columns[ESTIMATED] | is_kept
    return build_log_with_columns(replace(events, keys=replace(events.keys, case_id=None)), columns)


def _describe_option(value: Any) -> Any:
    """Return ``value`` as the model stores it: a graph or a log is replaced by its type name."""
    if is_path(value):
        return os.fspath(value)
    if isinstance(value, list | tuple | set) and all(np.isscalar(item) for item in value):
        return sorted(value) if isinstance(value, set) else list(value)
    is_scalar = value is None or np.isscalar(value) or hasattr(value, "total_seconds")
    return value if is_scalar else f"<{type(value).__name__}>"
