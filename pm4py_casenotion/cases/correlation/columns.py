"""The columns that can serve as evidence, as integer codes in time order."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.columns import ACTIVITY, CASE_PREFIX, TIMESTAMP, select_evidence_columns
from pm4py_casenotion.core.label_encoding import encode_labels, factorize_values
from pm4py_casenotion.core.sorting import gather_codes
from pm4py_casenotion.events.grouping_evidence import sample_groups
from pm4py_casenotion.events.placeholders import PLACEHOLDERS
from pm4py_casenotion.events.table import Events

LIFECYCLE = "lifecycle:transition"
_STANDARD_NAMES = (ACTIVITY, TIMESTAMP, LIFECYCLE)
_DATE_PATTERN = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}([ T].*)?")
_FRACTION_PATTERN = re.compile(r"-?\d+(,\d\d?|\.\d+)")
_NUMERIC_PLACEHOLDER_PATTERN = r"0+(\.0+)?|-1|#|\*"
_VALUE_SAMPLE_SIZE = 100
_MIN_PLACEHOLDER_RATIO_TO_MEDIAN = 3
# Prices and quantities are multiples of 5 or 10 far more often than serial numbers are.
_MIN_ROUND_SHARE = 0.6
_MIN_LENGTH_SHARE, _MIN_AMOUNT_LENGTH_COUNT, _MAX_AMOUNT = 0.1, 3, 10**7
_MIN_ROUND_VALUE_COUNT = 10


@dataclass(frozen=True, eq=False)
class Column:
    """A column as indices into ``values``, with -1 for an empty cell or a placeholder."""

    name: Any
    codes: IntArray
    values: pd.Index

    @classmethod
    def from_series(cls, name: Any, cells: pd.Series, order: IntArray) -> Column:
        """Encode ``cells`` in the row ``order``."""
        # Unlike encode_labels, this does not format every distinct number as text.
        codes, values = factorize_values(cells)
        codes = gather_codes(codes.astype(np.int32, copy=False), order)
        if (is_placeholder := _mark_placeholders(values, codes)).any():
            codes = np.where(is_placeholder[codes], -1, codes)
        return cls(name, codes, values)

    @property
    def cardinality(self) -> int:
        return len(self.values)

    @cached_property
    def labels(self) -> pd.Index:
        """The ``values`` as text."""
        codes, labels = encode_labels(pd.Series(self.values), missing="")
        return labels[codes]

    @cached_property
    def filled_share(self) -> float:
        return float((self.codes >= 0).mean())

    @cached_property
    def sample_indices(self) -> IntArray:
        """The events of randomly chosen values."""
        return sample_groups(self.codes)

    @cached_property
    def sample_texts(self) -> list[str]:
        """The text of evenly spaced ``values``."""
        step = self.cardinality // _VALUE_SAMPLE_SIZE + 1
        return [str(value).removesuffix(".0") for value in self.values[::step]]

    @cached_property
    def is_measurement(self) -> bool:
        """Whether the values are dates or amounts, which two cases can share by chance."""
        date_count = sum(bool(_DATE_PATTERN.fullmatch(text)) for text in self.sample_texts)
        return date_count > len(self.sample_texts) / 2 or self.is_amount

    @cached_property
    def is_amount(self) -> bool:
        """Whether the values are fractional, mostly round or widely spread numbers."""
        texts = self.sample_texts
        match_count = sum(bool(_FRACTION_PATTERN.fullmatch(text)) for text in texts)
        if match_count > len(texts) / 2 or (match_count and self.values.dtype.kind == "f"):
            return True
        if self.cardinality < _MIN_ROUND_VALUE_COUNT or not all(map(str.isdecimal, texts)):
            return False
        numbers = pd.to_numeric(pd.Series(self.values), errors="coerce").dropna().to_numpy(float)
        # Serial numbers are consecutive or of one length, while amounts span orders of magnitude.
        lengths = pd.Series(list(map(len, texts))).value_counts(normalize=True)
        is_spread = (lengths >= _MIN_LENGTH_SHARE).sum() >= _MIN_AMOUNT_LENGTH_COUNT and (
            np.median(np.diff(np.sort(numbers))) > 1 and numbers.max() < _MAX_AMOUNT
        )
        # Item numbers such as 10, 20, 30 are round too, but evenly spaced.
        is_serial = (numbers % 10 == 0).all() and np.ptp(numbers) <= 20 * len(numbers)
        return bool(is_spread or ((numbers % 5 == 0).mean() > _MIN_ROUND_SHARE and not is_serial))


def list_evidence_columns(events: Events) -> list[Any]:
    """Return the input columns besides the activity, timestamp, case id and ground truth."""
    keys = events.keys
    excluded = (
        keys.activity,
        keys.timestamp,
        keys.case_id,
        *keys.interval_columns,
        *_STANDARD_NAMES,
    )
    return [
        name
        for name in events.source.columns
        if name not in excluded and select_evidence_columns([str(name).removeprefix(CASE_PREFIX)])
    ]


def encode_columns(events: Events, names: Collection[Any]) -> dict[Any, Column]:
    """Return the input columns ``names`` in the order of ``events``."""
    return {name: Column.from_series(name, events.source[name], events.order) for name in names}


def combine_codes(first: IntArray, second: IntArray) -> IntArray:
    """Return a code for each pair of values. It is -1 where ``first`` is.

    >>> combine_codes(np.array([0, 0, 0, -1]), np.array([5, -1, 5, 5])).tolist()
    [0, 1, 0, -1]
    """
    pairs = first.astype(np.int64) * (int(second.max(initial=0)) + 2) + second + 1
    return np.where(first < 0, -1, pd.factorize(pairs)[0])


def find_first_indices(group: IntArray) -> IntArray:
    """Return the index of the first event of each code in ``group``, or -1 if it has none."""
    # The last of repeated assignments wins, and group -1 is written to an extra last element.
    first_indices = np.full(group.max(initial=-1) + 2, -1)
    first_indices[group[::-1]] = np.arange(len(group))[::-1]
    return first_indices[:-1]


def mark_first_events(group: IntArray) -> BoolArray:
    """Return true at the first event of each non-negative code in ``group``."""
    is_first = np.zeros(len(group) + 1, dtype=bool)
    is_first[find_first_indices(group)] = True
    return is_first[:-1]


def _mark_placeholders(values: pd.Index, codes: IntArray) -> BoolArray:
    """Return true for the ``values`` that denote a missing value, such as ``n/a`` or ``0``."""
    is_placeholder = np.zeros(len(values), dtype=bool)
    if values.dtype.kind in "bmM" or not len(values):
        return is_placeholder
    counts = np.bincount(codes + 1, minlength=len(values) + 1)[1:]
    if values.dtype.kind in "iuf":
        numbers = values.to_numpy(float)
        is_zero, has_one = np.isin(numbers, [0, -1]), 1 in numbers
    else:
        texts = values.astype(str).str.strip().str.lower()
        is_placeholder = np.asarray(texts.isin(["", *map(str.lower, PLACEHOLDERS)]))
        is_zero = np.asarray(texts.str.fullmatch(_NUMERIC_PLACEHOLDER_PATTERN), dtype=bool)
        has_one = bool((texts == "1").any())
    # A serial number can begin at zero.
    if is_zero.any() and has_one:
        is_zero = is_zero & (counts > _MIN_PLACEHOLDER_RATIO_TO_MEDIAN * np.median(counts))
    return is_placeholder | is_zero
