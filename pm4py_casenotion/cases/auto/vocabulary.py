"""Codes for activities, which pool rare labels that differ only in an id, as /item/17 does.

No statistic can be estimated for a label that occurs twice, and a later log has other ids.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.label_encoding import TEXT_DTYPE
from pm4py_casenotion.events.activity_validation import validate_activity_overlap
from pm4py_casenotion.events.table import Events

_MIN_FREQUENT_COUNT = 20
# The sum of 1 / count over a family's rare labels: ten singletons are no fixed list of names.
_MIN_FAMILY_VARIETY = 10
# Where nearly all events belong to one family, its numbers are names, not ids.
_MAX_FAMILY_SHARE = 0.9
_ID_OR_QUERY = r"\?.*|[[:alnum:]-]*\d[[:alnum:]-]*"
_LAST_PATH_SEGMENT = r"^([^*]*[^/*]/)[^/*]+/?$"


def build_vocabulary(labels: pd.Index, codes: IntArray) -> dict[str, pd.Index]:
    """Return the ``activities`` that have their own code, and the ``families`` that pool others."""
    counts = np.bincount(codes, minlength=len(labels))
    labels, counts = labels[counts > 0], counts[counts > 0]
    family, families = pd.factorize(_mask_ids(labels))
    is_rare = counts < _MIN_FREQUENT_COUNT
    variety, share = np.bincount(family, is_rare / counts), np.bincount(family, counts) / len(codes)
    is_pooled = (variety >= _MIN_FAMILY_VARIETY) & (share < _MAX_FAMILY_SHARE)
    return {"activities": labels[~(is_rare & is_pooled[family])], "families": families[is_pooled]}


def encode_activities(vocabulary: Mapping[str, Any], labels: pd.Index) -> tuple[IntArray, int]:
    """Return each label's code in ``vocabulary``, and the code count. The last code is "unknown".

    >>> vocabulary = {"activities": pd.Index(["/cart"]), "families": pd.Index(["/item/*"])}
    >>> encode_activities(vocabulary, pd.Index(["/item/9f2", "/cart", "/item/shoe", "/help"]))
    (array([1, 0, 1, 2]), 3)
    """
    activities, families = vocabulary["activities"], vocabulary["families"]
    codes = activities.get_indexer(labels)
    unmatched, unknown_code = np.flatnonzero(codes < 0), len(activities) + len(families)
    codes[unmatched] = unknown_code
    if len(families):
        family = families.get_indexer(_mask_ids(labels[unmatched]))
        codes[unmatched[family >= 0]] = len(activities) + family[family >= 0]
    return codes, unknown_code + 1


def validate_vocabulary(learned: Mapping[str, Any], events: Events) -> None:
    """Raise an error if the frequent activities of ``events`` are not those of a stored model.

    Rare labels are ignored, because free text and ids differ between logs of the same system.
    """
    if not learned.get("scorecards"):
        return
    codes, code_count = encode_activities(learned, events.activities)
    is_pooled = (codes >= len(learned["activities"])) & (codes < code_count - 1)
    counts = np.bincount(events.activity, minlength=len(codes))
    is_frequent = counts >= np.clip(len(events) // 50, 2, _MIN_FREQUENT_COUNT)
    if counts[is_pooled].sum() < len(events) / 2:
        validate_activity_overlap(
            learned["activities"], events.activities[is_frequent & ~is_pooled]
        )


def _mask_ids(labels: pd.Index) -> pd.Index:
    """Replace each id in ``labels`` by a star or, if there is none, the last path segment."""
    text = pc.replace_substring_regex(pa.array(labels, pa.large_string()), _ID_OR_QUERY, "*")
    text = pc.replace_substring_regex(text, _LAST_PATH_SEGMENT, r"\1*")
    return pd.Index(text.to_pandas(), dtype=TEXT_DTYPE)
