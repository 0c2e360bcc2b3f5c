"""Attributes as candidate drivers. A case's value is the first one recorded before the goal."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.columns import CASE_PREFIX
from pm4py_casenotion.core.label_encoding import factorize_values, to_label
from pm4py_casenotion.core.sorting import gather_codes, mark_run_starts
from pm4py_casenotion.funnels.comparison import Candidate, Comparisons, mark_absent_events
from pm4py_casenotion.funnels.progress import Attempts

_RESERVED_NAME = re.compile(r"(case:)?(true_|casenotion:|@@)")
_NULL_LABELS = ("", "-", "none", "null", "nan", "n/a", "unknown", "(none)", "(not set)")
_TRUE_LABELS = ("true", "yes", "1")
_MAX_LEVEL_COUNT, _MIN_LEVEL_SIZE, _MAX_DISCRETE_NUMBERS = 50, 10, 6
_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
_MAX_TIME_CORRELATION, _MAX_CORRELATION_SAMPLE = 0.9, 5000


class UnusableAttributeError(Exception):
    """The attribute cannot be a driver. The message is the reason."""


def list_attribute_columns(attempts: Attempts, excluded: Collection[object]) -> list[str]:
    """Return the columns that are not ``excluded``, keys, times, labels or this package's own."""
    events = attempts.traces.events
    used = {*events.keys.role_columns, *excluded}
    return [
        name
        for name, dtype in events.source.dtypes.items()
        if name not in used and dtype.kind not in "mM" and not _RESERVED_NAME.match(str(name))
    ]


def build_attribute_comparisons(
    attempts: Attempts, stages: IntArray, column: str
) -> Comparisons | None:
    """Return the comparisons of the values of ``column``, or None if it has nothing to compare.

    :raises UnusableAttributeError: if the values determine the outcome or measure time.
    """
    indices, codes, values = _find_first_values(attempts, column)
    if len(values) < 2 or not len(indices):
        return None
    cases, name = attempts.traces.case[indices], str(column).removeprefix(CASE_PREFIX)
    values = _parse_numbers(values)
    is_numeric = values.dtype.kind in "iuf" and len(values) > _MAX_DISCRETE_NUMBERS
    if is_numeric:
        numbers = values.to_numpy(float)[codes]
        _reject_time_measure(attempts, cases, numbers)
        thresholds = np.unique(np.quantile(numbers, _QUANTILES, method="lower"))
        codes = np.searchsorted(thresholds, numbers)
    is_compared = ~_mark_determined(codes, attempts.is_converted[cases], stages[indices])
    sizes = np.bincount(codes[is_compared])
    if (sizes >= _MIN_LEVEL_SIZE).sum() < 2 and not is_compared.all():
        raise UnusableAttributeError("its values determine the outcome")
    indices, cases, codes = indices[is_compared], cases[is_compared], codes[is_compared]
    if is_numeric:
        candidates, exposure = _split_at_thresholds(name, codes, thresholds)
    else:
        candidates, exposure = _split_by_value(name, codes, values, attempts.is_converted[cases])
    if not candidates:
        return None
    return Comparisons(candidates, cases, stages[indices], exposure, is_exclusive=is_numeric)


def _find_first_values(attempts: Attempts, column: str) -> tuple[IntArray, IntArray, pd.Index]:
    """Return each case's first event with a value, that value's code, and the distinct values."""
    traces = attempts.traces
    codes, values = factorize_values(traces.events.source[column])
    codes, values = gather_codes(codes, traces.events.order), values.infer_objects()
    is_known = (codes >= 0) & (~attempts.is_goal | traces.starts)
    if values.dtype.kind == "f":
        is_known &= np.append(np.isfinite(values.to_numpy(float)), False)[codes]
    elif values.dtype.kind not in "iub":
        labels = values.astype(str).str.strip().str.lower()
        # "none" is a value of a constant attribute, but in one that changes it means "not yet".
        is_variable = (mark_run_starts(codes) & ~traces.starts & is_known).any()
        is_known &= ~np.append(labels.isin(_NULL_LABELS if is_variable else [""]), True)[codes]
    indices = np.flatnonzero(is_known)
    indices = indices[mark_run_starts(traces.case[indices])] if len(indices) else indices
    return indices, codes[indices], values


def _parse_numbers(values: pd.Index) -> pd.Index:
    """Return ``values`` as numbers if all are, as XES files often store amounts as strings."""
    if values.dtype.kind != "O" or len(values) <= _MAX_DISCRETE_NUMBERS:
        return values
    texts = values.astype(str).str.strip()
    # A leading zero marks a code, such as a postcode.
    is_number = texts.str.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?|")
    return pd.Index(pd.to_numeric(texts.where(texts != ""))) if is_number.all() else values


def _reject_time_measure(attempts: Attempts, cases: IntArray, numbers: FloatArray) -> None:
    traces, stride = attempts.traces, len(cases) // _MAX_CORRELATION_SAMPLE + 1
    first, last = traces.first_indices[cases[::stride]], traces.last_indices[cases[::stride]]
    durations = traces.events.time[last] - traces.events.time[first]
    table = pd.DataFrame({"value": numbers[::stride], "length": last - first, "time": durations})
    table["start"] = traces.events.time[first]
    is_correlated = table.corr("spearman")["value"].abs() > _MAX_TIME_CORRELATION
    if is_correlated[["length", "time"]].any():
        raise UnusableAttributeError("it measures the length of the case")
    if is_correlated["start"] and table["value"].nunique() > _MAX_LEVEL_COUNT:
        raise UnusableAttributeError("it is a serial number or a time")


def _mark_determined(codes: IntArray, outcomes: BoolArray, stages: IntArray) -> BoolArray:
    """Return whether each observation has a value with practically only one outcome."""
    cells = pd.factorize(codes.astype(np.int64) * (stages.max() + 1) + stages)[0]
    rows = np.arange(len(codes))
    never_converts, never_fails = (
        mark_absent_events(cells, rows, has_event, stages, cells.max() + 1)
        for has_event in (outcomes, ~outcomes)
    )
    return (never_converts | never_fails)[cells]


def _split_at_thresholds(
    name: str, bins: IntArray, thresholds: Sequence[float] | FloatArray
) -> tuple[list[Candidate], sparse.csc_array]:
    """Return a candidate for the smaller side of each threshold."""
    candidates, columns = [], []
    for index, threshold in enumerate(thresholds):
        text = to_label(threshold if float(threshold).is_integer() else float(f"{threshold:.6g}"))
        is_above, sides = bins > index, [f"over {text}", f"up to {text}"]
        is_minority = is_above.mean() <= 0.5
        value, other_value = sides if is_minority else sides[::-1]
        candidates.append(Candidate("attribute", name, value, other_value, separator=" "))
        columns.append(is_above == is_minority)
    return candidates, sparse.csc_array(np.transpose(columns), dtype=float)


def _split_by_value(
    name: str, codes: IntArray, values: pd.Index, outcomes: BoolArray
) -> tuple[list[Candidate], sparse.csc_array]:
    """Return a candidate for each frequent value. Of two values, one stands for the comparison."""
    sizes = np.bincount(codes, minlength=len(values))
    levels = np.flatnonzero(sizes >= _MIN_LEVEL_SIZE)
    levels = levels[np.argsort(-sizes[levels], kind="stable")][:_MAX_LEVEL_COUNT]
    labels = {level: to_label(values[level]) for level in levels}
    candidates = [Candidate("attribute", name, label) for label in labels.values()]
    if len(levels) == 2 == (sizes > 0).sum():
        rates = np.bincount(codes, outcomes, len(values)) / np.maximum(sizes, 1)
        level, other = sorted(
            levels, key=lambda level: (labels[level].lower() not in _TRUE_LABELS, rates[level])
        )
        levels = np.array([level])
        candidates = [Candidate("attribute", name, labels[level], labels[other])]
    rows = np.flatnonzero((columns := pd.Index(levels).get_indexer(codes)) >= 0)
    shape = (len(codes), len(levels))
    return candidates, sparse.csc_array((np.ones(len(rows)), (rows, columns[rows])), shape)
