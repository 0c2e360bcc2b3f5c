"""Distinguish numeric identifiers, such as personnel numbers, from numeric quantities."""

import re

import numpy as np
import pandas as pd

from pm4py_casenotion.core.columns import derive_column_noun

MAX_CATEGORY_COUNT = 20
"""A column with more distinct values identifies related objects, not categories."""
_ACTOR_SUFFIX = (
    r"((creat|chang|approv|post|enter|modifi|updat|releas|request|handl|process)ed|paid) by"
)
# Five-letter names that end in "nr" are SAP's id fields, such as PERNR and LIFNR.
_IDENTIFIER_PATTERN = re.compile(rf"(\bid|{_ACTOR_SUFFIX}|\b[a-z]{{3}}nr)$")
_ENTITY_NOUNS = ("order", "document", "vendor", "customer", "user", "resource", "case")
_KEY_SUFFIX_PATTERN = re.compile(r"\b(no|nr|number|key|code|index|row)$")
_QUANTITY_PATTERN = re.compile(
    r"^(n|(number|nr|no) of|amount|total|sum|count|mean|avg|min|max) (?!.*\b(no|nr|number)$)|"
    r"\b(amount|amt|price|cost|worth|revenue|salary|income|fee|balance|total|sum|count|quantity|"
    r"qty|size|weight|length|age|score|grade|percent|duration|points|days|hours|minutes|seconds|"
    r"ms|bytes|cents|eur|usd|gbp|betrag|menge|preis|netwr|dmbtr|wrbtr)s?$"
)


def is_numeric_column(values: pd.Series) -> bool:
    """Return whether `values` has a numeric dtype other than bool."""
    return pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)


def is_integer_valued(values: pd.Series) -> bool:
    """Return whether all finite numbers in `values` are integers."""
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    return not (numbers[np.isfinite(numbers)] % 1).any()


def has_identifier_like_name(column: object) -> bool:
    """Return whether the name `column` suggests an identifier."""
    words = _split_column_name(column)
    has_key_suffix = _KEY_SUFFIX_PATTERN.search(words) or derive_column_noun(str(column)).endswith(
        _ENTITY_NOUNS
    )
    return bool(
        _IDENTIFIER_PATTERN.search(words)
        or (has_key_suffix and not _QUANTITY_PATTERN.search(words))
    )


def has_identifier_name(values: pd.Series) -> bool:
    """Return whether `values` are integers with an unambiguous name, such as "manager_id"."""
    return bool(_IDENTIFIER_PATTERN.search(_split_column_name(values.name))) and is_integer_valued(
        values
    )


def may_contain_identifiers(values: pd.Series) -> bool:
    """Return whether `values` need pseudonyms: fractions and named quantities do not."""
    is_quantity = _QUANTITY_PATTERN.search(
        _split_column_name(values.name)
    ) or not is_integer_valued(values)
    return has_identifier_like_name(values.name) or not is_quantity


def _split_column_name(column: object) -> str:
    """Return `column` as lowercase, space-separated words, without its XES prefix."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(column).rpartition(":")[2])
    return re.sub(r"[\W_]+", " ", spaced).lower().strip()
