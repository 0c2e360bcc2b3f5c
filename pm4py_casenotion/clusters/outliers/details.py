"""The outlier tables: one row per deviating attribute, and one row per object."""

from typing import Any

import pandas as pd

from pm4py_casenotion.clusters.descriptions import format_attribute_name, format_attribute_value
from pm4py_casenotion.clusters.features.object_table import ObjectTable
from pm4py_casenotion.core.arrays import IntArray

NETWORK, ATTRIBUTE, SMALL_CLUSTER = "network", "attribute", "small cluster"
MIN_SCORE = 4.0
"""The lowest score of an outlier, in standard deviations."""
MAX_REASON_ATTRIBUTES = 3
# An object that matches several rules gets the first kind in this order.
_REASON_PREFIXES = {
    NETWORK: "Far from all others",
    SMALL_CLUSTER: "One of a handful unlike the rest",
    ATTRIBUTE: "Unusual in its cluster",
}
_DETAIL_COLUMNS = ("row", "kind", "attribute", "value", "typical", "score")


def build_detail_rows(**columns: Any) -> pd.DataFrame:
    """Return one rule's result from ``columns``, which are ``_DETAIL_COLUMNS`` or none at all."""
    return pd.DataFrame(columns, columns=_DETAIL_COLUMNS)


def concat_detail_rows(*rule_results: pd.DataFrame) -> pd.DataFrame:
    """Return ``rule_results`` as one table with fixed dtypes."""
    frames = [frame for frame in rule_results if len(frame)] or rule_results[:1]
    return pd.concat(frames, ignore_index=True).astype(
        {"row": int, "kind": str, "value": float, "typical": float, "score": float}
    )


def combine_details(
    objects: ObjectTable, labels: IntArray, detail_rows: pd.DataFrame
) -> pd.DataFrame:
    """Return ``detail_rows`` indexed by object and sorted by descending score."""
    details = detail_rows.sort_values("score", ascending=False, kind="stable")
    rows = details.pop("row").to_numpy()
    details.insert(0, "cluster", labels[rows])
    return details.set_axis(objects.values.index[rows])


def summarize_outliers(objects: ObjectTable, details: pd.DataFrame) -> pd.DataFrame:
    """Return one row per object in ``details``, with its reason as text."""
    attributes = {attribute.Index: attribute for attribute in objects.attributes.itertuples()}
    rows_by_object: dict[object, list[Any]] = {}
    for row in details.itertuples():
        rows_by_object.setdefault(row.Index, []).append(row)
    records = []
    for rows in rows_by_object.values():
        kind = next(kind for kind in _REASON_PREFIXES if any(row.kind == kind for row in rows))
        phrases: dict[str, str] = {}
        for row in sorted(rows, key=lambda row: row.kind != ATTRIBUTE):
            attribute = attributes[row.attribute]
            value = format_attribute_value(row.value, attribute.measure)
            typical = format_attribute_value(row.typical, attribute.measure)
            phrase = f"{format_attribute_name(attribute)} {value} (typically {typical})"
            phrases.setdefault(row.attribute, phrase)
        reason = f"{_REASON_PREFIXES[kind]}: " + "; ".join(
            list(phrases.values())[:MAX_REASON_ATTRIBUTES]
        )
        records.append((rows[0].cluster, kind, rows[0].score, ", ".join(phrases), reason))
    columns = ["cluster", "kind", "score", "attributes", "reason"]
    table = pd.DataFrame(records, index=details.index.unique(), columns=columns)
    return table.astype({"cluster": int, "score": float})
