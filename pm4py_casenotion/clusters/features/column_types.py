"""Classification of a log's extra columns as quantities, categories or related object ids."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from pm4py_casenotion.core.errors import warn
from pm4py_casenotion.pseudonymization.identifier_columns import (
    MAX_CATEGORY_COUNT,
    has_identifier_like_name,
    is_integer_valued,
    is_numeric_column,
    may_contain_identifiers,
)

_IGNORED_PREFIXES = ("@@", "casenotion:", "lifecycle:", "Unnamed:", "true_")
_NUMBER_PATTERN = r"-?(?:0|[1-9]\d*)(?:[.,]\d+)*"
_CODE_NAME_PATTERN = re.compile(
    r"\b(zip|plz|(zip|post|postal|area|pin) ?code|(tele)?phone|fax|cost cent(er|re)|version)$"
)
_SAMPLE_SIZE = 200
_MIN_NUMBER_SHARE = 0.9


@dataclass
class ExtraColumns:
    """The names of the input columns that become attributes, by type of aggregation."""

    numeric: list[str] = field(default_factory=list)
    """Aggregated as a mean."""
    categorical: list[str] = field(default_factory=list)
    """Aggregated as the share of each value."""
    related: list[str] = field(default_factory=list)
    """Aggregated as the count of distinct values."""


def classify_columns(
    frame: pd.DataFrame,
    excluded_names: Sequence[str | None],
    get_labels: Callable[[str], pd.Index],
    is_pseudonymized: bool,
) -> ExtraColumns:
    """Classify the columns of ``frame``, except ``excluded_names`` and their exact copies.

    :param get_labels: returns the distinct values of a column as text.
    :param is_pseudonymized: average no column whose values could be identifiers.
    """
    columns = ExtraColumns()
    excluded_columns = [frame[name] for name in excluded_names if name is not None]
    for name, values in frame.items():
        if (
            not isinstance(name, str)
            or name.startswith(_IGNORED_PREFIXES)
            or values.dtype.kind in "mM"
            or name in excluded_names
            or any(_is_copy(values, excluded) for excluded in excluded_columns)
        ):
            continue
        is_numeric = is_numeric_column(values)
        is_quantity = is_numeric and not (
            may_contain_identifiers(values) if is_pseudonymized else has_identifier_like_name(name)
        )
        distinct_count = values.nunique() if is_quantity else len(get_labels(name))
        is_high_cardinality = distinct_count > MAX_CATEGORY_COUNT
        if is_high_cardinality and not is_numeric and not has_identifier_like_name(name):
            _warn_if_mostly_numeric(name, get_labels(name))
        if is_quantity and (is_high_cardinality or not is_integer_valued(values)):
            columns.numeric.append(name)
        elif 1 < distinct_count <= MAX_CATEGORY_COUNT:
            columns.categorical.append(name)
        elif is_high_cardinality and distinct_count <= len(values) / 2:
            columns.related.append(name)
    return columns


def has_code_name(column: object) -> bool:
    """Return whether the name ``column`` denotes numbers that are no quantities."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", str(column)).lower().strip()
    return bool(_CODE_NAME_PATTERN.search(words))


def is_known_quantity(values: pd.Series) -> bool:
    """Return whether the numeric ``values`` are named like a quantity or have fractions."""
    return not (has_code_name(values.name) or may_contain_identifiers(values))


def _is_copy(values: pd.Series, original: pd.Series) -> bool:
    # Most columns differ in the first rows, which avoids the full comparison.
    return values.head(_SAMPLE_SIZE).equals(original.head(_SAMPLE_SIZE)) and values.equals(original)


def _warn_if_mostly_numeric(column: str, labels: pd.Index) -> None:
    sample = labels[:: len(labels) // _SAMPLE_SIZE + 1]
    if sample.str.fullmatch(_NUMBER_PATTERN).mean() <= _MIN_NUMBER_SHARE:
        return
    if len(non_numeric := labels[~labels.str.fullmatch(_NUMBER_PATTERN)]):
        warn(
            f"The column {column!r} holds numbers, and text such as {non_numeric[0]!r}, so it is "
            "not averaged. Empty those cells to use it."
        )
