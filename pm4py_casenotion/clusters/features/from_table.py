"""Construction of the object table from an input that already has one row per object."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from pm4py_casenotion.clusters.features.aggregation import MAX_LEVEL_COUNT, VOLUME_WEIGHT
from pm4py_casenotion.clusters.features.object_table import (
    CUMULATIVE,
    MARGINAL,
    REPRESENTATIVE,
    Attribute,
    AttributeColumn,
    Measure,
    ObjectTable,
    build_attribute_frame,
)
from pm4py_casenotion.clusters.features.sources import resolve_object_column
from pm4py_casenotion.clusters.features.table_options import TableOptions
from pm4py_casenotion.clusters.features.table_rows import ObjectRows, index_by_object, is_id_column
from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.core.columns import derive_column_noun
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.label_encoding import encode_labels
from pm4py_casenotion.core.options import to_list
from pm4py_casenotion.events.activity_validation import validate_activity_overlap
from pm4py_casenotion.events.placeholders import find_placeholders
from pm4py_casenotion.pseudonymization.hashing import compute_pseudonym
from pm4py_casenotion.pseudonymization.identifier_columns import (
    MAX_CATEGORY_COUNT,
    is_numeric_column,
)

_KIND_KEYWORDS = {
    REPRESENTATIVE: {"mean", "avg", "av", "average", "median", "typical", "share", "rate"},
    MARGINAL: {"min", "max", "minimum", "maximum", "least", "greatest"},
    CUMULATIVE: {"total", "sum", "count", "number", "nr", "n", "distinct", "events"},
}
_LOG_ONLY_OPTIONS = (
    "role_key", "related_keys", "period", "complete_cases", "start_activities",
    "end_activities", "system_accounts",
)  # fmt: skip
_DEFAULT_TOTAL_NAME = "sum of counts"
_ONE_HOT_WEIGHT = 0.5
_REGRESSION_SAMPLE_SIZE, _MAX_TOTAL_CANDIDATES = 2000, 4
# A contingency table has rows of very different sizes, and many zeros.
_MIN_LOG_ROW_SUM_STD, _MIN_ZERO_SHARE = 0.7, 0.05


def build_objects_from_table(
    input_frame: pd.DataFrame, options: TableOptions, reference: ObjectTable | None
) -> tuple[ObjectTable, ObjectRows]:
    """Convert ``input_frame`` to an object table, with text columns one-hot encoded.

    :param reference: a fitted table whose columns the result must have.
    """
    for name in _LOG_ONLY_OPTIONS:
        if getattr(options, name):
            raise CaseNotionError(f"{name} requires an event log, got a table of objects.")
    if input_frame.empty:
        raise CaseNotionError("The table is empty. It needs a row for each object.")
    frame, rows = index_by_object(input_frame, options, reference)
    if reference is not None:
        values = _align_with_reference(frame, reference, options.pseudonym_key)
        return replace(reference, values=values, notes=[], daily_values=None), rows
    if options.attributes is not None:
        names = to_list(options.attributes)
        frame = frame[[resolve_object_column(frame, name, "attributes") for name in names]]
    frame = pd.DataFrame({name: _convert_numeric_text(frame[name]) for name in frame}, frame.index)
    if options.attributes is None:
        frame = _drop_id_columns(frame, options)
    total_column, share_columns = _find_count_columns(frame, options)
    columns = list(_build_columns(frame, total_column, share_columns, options.pseudonym_key))
    if not columns:
        raise CaseNotionError("The table has no attribute to cluster on. It needs numbers.")
    values = pd.DataFrame({attribute.name: array for attribute, array in columns}, frame.index)
    attributes = build_attribute_frame(attribute for attribute, _ in columns)
    for name, kind in (options.kinds or {}).items():
        if kind not in _KIND_KEYWORDS:
            raise CaseNotionError(
                f"kinds[{name!r}] must be one of {format_items(_KIND_KEYWORDS)}, got {kind!r}."
            )
        attributes.loc[resolve_object_column(values, name, "kinds"), "kind"] = kind
    notes = []
    if share_columns:
        attributes.loc[attributes["kind"] != REPRESENTATIVE, "weight"] = VOLUME_WEIGHT
        notes.append(
            f"The counts {format_items(share_columns, 4)} are taken as shares of their sum."
        )
    noun = derive_column_noun(frame.index.name) if frame.index.name else "object"
    extraction_options = {
        "is_table": True,
        "object_key": frame.index.name,
        "total_column": total_column,
        "share_columns": share_columns,
    }
    return ObjectTable(
        values, attributes, noun, bool(share_columns), extraction_options, notes
    ), rows


def _drop_id_columns(frame: pd.DataFrame, options: TableOptions) -> pd.DataFrame:
    candidates = frame.drop(columns=to_list(options.count_columns), errors="ignore")
    id_columns = [
        name
        for name, values in candidates.items()
        if is_numeric_column(values) and is_id_column(values, bool(options.pseudonym_key))
    ]
    if id_columns:
        warn(
            f"Leaving out {format_items(id_columns)}: the numbers may be ids. If they are "
            "quantities, list the columns to use in attributes. If one names the rows, give it as "
            "object_key."
        )
    return frame.drop(columns=id_columns)


def _find_count_columns(frame: pd.DataFrame, options: TableOptions) -> tuple[str, list[str]]:
    """Return the name of the total, and the columns of event counts that sum to it."""
    if options.count_columns is None:
        return _infer_count_columns(frame) if options.shares else ("", [])
    names = [
        resolve_object_column(frame, name, "count_columns")
        for name in to_list(options.count_columns)
    ]
    if invalid_names := [name for name in names if not _is_count_column(frame[name].fillna(0))]:
        raise CaseNotionError(
            f"count_columns must hold non-negative integers, got {format_items(invalid_names)}."
        )
    row_sums = frame[names].sum(axis=1)
    totals = (name for name in frame if name not in names and frame[name].equals(row_sums))
    return next(totals, _DEFAULT_TOTAL_NAME), names


def _infer_count_columns(frame: pd.DataFrame) -> tuple[str, list[str]]:
    """Detect counts that sum to another column, or that form a contingency table."""
    counts = frame[[name for name in frame if _is_count_column(frame[name])]].astype(float)
    if not 3 <= counts.shape[1] < len(counts):
        return "", []
    sample = counts.head(_REGRESSION_SAMPLE_SIZE)
    for total in sample.sum().nlargest(_MAX_TOTAL_CANDIDATES).index:
        # Least squares finds the summands without a search over subsets.
        predictors = sample.drop(columns=total)
        coefficients = np.linalg.lstsq(predictors.to_numpy(), sample[total].to_numpy())[0]
        summands = list(predictors.columns[np.isclose(coefficients, 1)])
        if len(summands) > 1 and counts[summands].sum(axis=1).equals(counts[total]):
            return total, summands
    is_contingency_table = (
        counts.shape[1] == sum(is_numeric_column(frame[name]) for name in frame)
        and np.log1p(counts.sum(axis=1)).std() > _MIN_LOG_ROW_SUM_STD
        and counts.max().min() > 1
        and (counts == 0).mean(axis=None) > _MIN_ZERO_SHARE
    )
    return (_DEFAULT_TOTAL_NAME, list(counts.columns)) if is_contingency_table else ("", [])


def _is_count_column(values: pd.Series) -> bool:
    if not is_numeric_column(values):
        return False
    numbers = _to_floats(values)
    return bool(((numbers >= 0) & (numbers == np.floor(numbers))).all())


def _to_floats(values: pd.Series) -> FloatArray:
    """Return ``values`` as floats, with timedeltas in seconds and infinities as NaN."""
    if values.dtype.kind == "m":
        values = values.dt.total_seconds()
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _build_columns(
    frame: pd.DataFrame, total_column: str, share_columns: list[str], pseudonym_key: str | None
) -> Iterator[AttributeColumn]:
    totals = frame[share_columns].sum(axis=1).to_numpy(dtype=float)
    if share_columns:
        yield Attribute(total_column, CUMULATIVE, "events", 1), totals
    for name, values in frame.items():
        if name in share_columns:
            shares = np.nan_to_num(_to_floats(values)) / np.maximum(totals, 1)
            yield Attribute(name, REPRESENTATIVE, "mix", 1, name, name), shares
        elif name == total_column:
            continue
        elif is_numeric_column(values) or values.dtype.kind == "m":
            measure: Measure = "time" if values.dtype.kind == "m" else "number"
            yield Attribute(name, _infer_kind(name), measure, 1, name), _to_floats(values)
        else:
            yield from _build_one_hot_columns(name, values, pseudonym_key)


def _build_one_hot_columns(
    name: str, values: pd.Series, pseudonym_key: str | None
) -> Iterator[AttributeColumn]:
    codes, labels = _encode_categories(values, pseudonym_key)
    max_label_count = np.clip(len(values) / 2, MAX_CATEGORY_COUNT, MAX_LEVEL_COUNT)
    if len(labels) > max_label_count or len(labels) == len(values) > 2:
        warn(f"Leaving out the column {name!r}: {len(labels):,} values are too many categories.")
        return
    for code, label in enumerate(labels):
        attribute = Attribute(
            f"{name}: {label}", REPRESENTATIVE, "share", _ONE_HOT_WEIGHT, name, label
        )
        yield attribute, (codes == code).astype(float)


def _encode_categories(values: pd.Series, pseudonym_key: str | None) -> tuple[IntArray, pd.Index]:
    codes, labels = encode_labels(values)
    if pseudonym_key is not None:
        labels = labels.map(lambda label: compute_pseudonym(label, pseudonym_key))
    return codes, labels


def _convert_numeric_text(values: pd.Series) -> pd.Series:
    """Convert a text column of numbers and placeholders to numbers. Codes like 007 stay text."""
    if is_numeric_column(values) or values.dtype.kind in "bmM":
        return values
    texts = values.dropna().astype(str)
    texts = texts[~texts.isin(find_placeholders(pd.Index(texts.unique()), None))]
    if isinstance(values.dtype, pd.CategoricalDtype) or texts.str.match(r"0\d").any():
        return values
    non_numeric = texts[pd.to_numeric(texts, errors="coerce").isna()]
    if non_numeric.empty:
        return pd.to_numeric(values.astype(object), errors="coerce")
    if len(non_numeric) < len(texts) / 2:
        raise CaseNotionError(
            f"The column {values.name!r} holds numbers, and text such as {non_numeric.iloc[0]!r}. "
            "Empty those cells, or list the columns to use in attributes."
        )
    return values


def _infer_kind(name: str) -> str:
    """Return the attribute kind that the words of the column ``name`` suggest."""
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    kinds = (kind for kind, keywords in _KIND_KEYWORDS.items() if words & keywords)
    return next(kinds, REPRESENTATIVE)


def _align_with_reference(
    frame: pd.DataFrame, reference: ObjectTable, pseudonym_key: str | None
) -> pd.DataFrame:
    """Compute the attributes of ``reference`` from ``frame``; NaN where a column is absent."""
    fitted_options = reference.extraction_options
    share_columns = fitted_options.get("share_columns", [])
    if frame.columns.isin(share_columns).any():
        validate_activity_overlap(share_columns, frame.columns)
        # A contingency table omits the activities that did not occur.
        counts = {
            name: _convert_numeric_text(frame[name]).fillna(0) if name in frame else 0
            for name in share_columns
        }
        frame = frame.assign(**counts)
    totals = (
        frame.reindex(columns=share_columns).sum(axis=1, numeric_only=True).to_numpy(dtype=float)
    )
    columns = {}
    for name, attribute in reference.attributes.iterrows():
        source = attribute["source"] if fitted_options.get("is_table") else name
        if share_columns and name == fitted_options["total_column"]:
            columns[name] = totals
        elif source not in frame:
            continue
        elif attribute["measure"] == "share" and source != name:
            codes, labels = _encode_categories(frame[source], pseudonym_key)
            columns[name] = np.append(labels == attribute["label"], False)[codes].astype(float)
        elif (values := _convert_numeric_text(frame[source])).dtype.kind not in "biufm":
            raise CaseNotionError(
                f"The column {source!r} must hold numbers, as in the model, got {values.dtype}."
            )
        else:
            columns[name] = _to_floats(values) / (
                np.maximum(totals, 1) if name in share_columns else 1
            )
    return pd.DataFrame(columns, index=frame.index).reindex(columns=reference.values.columns)
