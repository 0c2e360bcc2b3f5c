"""Behavioral outliers among users, vendors or other objects."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

import pm4py_casenotion as cn
from pm4py_casenotion_audit.selection import (
    ACTIVITY,
    AMOUNT,
    CASE,
    TIMESTAMP,
    USER,
    VENDOR,
    Names,
    encode_names,
    match_ignored_users,
    merge_name_variants,
)

_ESTIMATED_CASE = "casenotion:estimated_case"
_MIN_OBJECT_COUNT = 5
_EXAMPLE_CASE_COUNT = 5


def check_behavioral_outliers(
    events: cn.Events,
    *,
    object_key: str = USER,
    attributes: Sequence[str] | None = None,
    ignore_users: Names = (),
    random_state: int = 0,
) -> cn.CheckResult:
    """A user or another object behaves unlike its peers.

    :param object_key: the column that identifies the objects, such as the vendor.
    :param attributes: additional columns to use as features.
    :param ignore_users: users to exclude, such as system users; * is a wildcard.
    :param random_state: the seed of the clustering.
    """
    frame = _prepare_frame(events, object_key, ignore_users)
    model = cn.discover_clusters(
        frame,
        object_key=object_key,
        attributes=attributes,
        placeholders=() if object_key == USER else None,
        random_state=random_state,
    )
    if len(model.labels) < _MIN_OBJECT_COUNT:
        raise cn.CaseNotionError(f"It takes {_MIN_OBJECT_COUNT} objects or more to compare them.")
    outliers, key = model.outliers, model.labels.index.name
    findings = pd.DataFrame({"object": outliers.index, "message": outliers["reason"].to_numpy()})
    if key in (USER, CASE):
        findings["user" if key == USER else "case"] = outliers.index
    elif VENDOR in frame and outliers.index.isin(frame[VENDOR].unique()).all():
        findings["vendor"] = outliers.index
    if CASE in frame and key != CASE:
        findings["example_cases"] = findings["object"].map(_select_example_cases(frame, model))
    findings = findings.assign(
        kind=outliers["kind"].to_numpy(),
        score=outliers["score"].round(1).to_numpy(),
        peers=outliers["cluster"].map(model.descriptions).to_numpy(),
        **{
            name: outliers[name].to_numpy()
            for name in outliers.columns.intersection(["p_value", "q_value"])
        },
    )
    return cn.CheckResult(findings)


def _prepare_frame(events: cn.Events, object_key: str, ignore_users: Names) -> pd.DataFrame:
    """Return the log with canonical names, without `ignore_users` and duplicate columns."""
    source, keys = events.source, events.keys
    # Gathering few columns into the order of `source` is cheaper than sorting all of them.
    indices = np.full(len(source), -1, dtype=np.int32)
    indices[events.order] = np.arange(len(events), dtype=np.int32)
    activity_codes, activities = merge_name_variants(events.activity, events.activities)
    columns = {
        ACTIVITY: pd.Categorical.from_codes(activity_codes[indices], activities),
        TIMESTAMP: events.timestamps.array.take(indices),
    }
    is_ignored = match_ignored_users(events, ignore_users)
    is_excluded = is_ignored
    if object_key == USER:
        user_codes, users = encode_names(events, USER)
        user_codes = np.where(is_ignored, -1, user_codes)
        columns[USER] = pd.Categorical.from_codes(user_codes[indices], users)
        # Within a case, excluded events still serve as predecessors.
        is_excluded = (user_codes < 0) & (CASE not in source)
    if _ESTIMATED_CASE in source:  # no single link decides a user's statistics
        columns[CASE] = source[_ESTIMATED_CASE].array
    # `source` has the key columns twice: under pm4py's names and under the log's.
    duplicates = {keys.activity, keys.timestamp, keys.case_id, keys.stream, f"case:{AMOUNT}"}
    duplicates -= {ACTIVITY, TIMESTAMP, CASE, USER, object_key}
    frame = source.assign(**columns).drop(columns=source.columns.intersection(list(duplicates)))
    is_included = (indices >= 0) & ~is_excluded[indices]
    return frame if is_included.all() else frame[is_included]


def _select_example_cases(frame: pd.DataFrame, model: cn.Clusters) -> pd.Series:
    """Return comma-separated case ids from `frame` for each outlier of `model`."""
    key_column = frame[model.labels.index.name]
    codes, values = pd.factorize(key_column, use_na_sentinel=False)
    objects = values.astype(str)
    if key_column.dtype.kind == "f":
        objects = objects.str.removesuffix(".0")
    is_outlier = objects.isin(model.outliers.index)[codes]
    rows = (
        frame.loc[is_outlier, [ACTIVITY, CASE]]
        .astype(str)
        .assign(object=objects[codes[is_outlier]])
    )
    # If an activity is the reason for an outlier, prefer the cases that contain it.
    main_attributes = model.outlier_details["attribute"].groupby(level=0).first()
    activities = rows["object"].map(main_attributes.map(model.attributes["label"]))
    rows = rows.assign(is_unrelated=activities != rows[ACTIVITY])
    rows = rows.sort_values("is_unrelated", kind="stable").dropna()
    examples = rows.drop_duplicates(["object", CASE]).groupby("object").head(_EXAMPLE_CASE_COUNT)
    return examples.groupby("object")[CASE].agg(", ".join)
