"""Segregation of duties."""

import numpy as np
import pandas as pd

import pm4py_casenotion as cn
from pm4py_casenotion_audit.selection import (
    CASE,
    NO_CASE_REASON,
    NO_USER_REASON,
    USER,
    Names,
    encode_names,
    format_distinct,
    get_case_codes,
    match_activities,
    match_ignored_users,
    select_rows,
)


def check_segregation_of_duties(
    events: cn.Events,
    *,
    first: Names,
    second: Names,
    within: str = "case",
    ignore_users: Names = (),
) -> cn.CheckResult:
    """One person did two things that must be done by different people.

    :param first: an activity, or a list of them.
    :param second: the activities that a user who did `first` must not do.
    :param within: the scope of a conflict: "case", "log", or a column such as the vendor.
    :param ignore_users: users to exclude, such as system users; * is a wildcard.
    """
    if within == "case":
        groups, group_names = get_case_codes(events), events.streams
    elif within == "log":
        groups, group_names = np.zeros(len(events), dtype=np.int8), pd.Index([within])
    else:
        groups, group_names = encode_names(events, within, "within")
    users, _ = encode_names(events, USER)
    is_included = ~match_ignored_users(events, ignore_users)
    is_first, is_second = (match_activities(events, side) for side in (first, second))
    is_known = (users >= 0) & (groups >= 0) & is_included
    keys = ["group", "user"]
    # Two events per side suffice to find a pair of distinct events, even if the sides overlap.
    first_rows, second_rows = (
        select_rows(events, side & is_known, group=groups, user=users).groupby(keys).head(2)
        for side in (is_first, is_second)
    )
    pairs = second_rows.merge(first_rows.rename(columns={"event": "other_event"}), on=keys)
    pairs = pairs[pairs["event"] != pairs["other_event"]].drop_duplicates(keys)
    names = events.activities
    findings = pairs[["event", "other_event"]].assign(
        message=format_distinct(
            lambda earlier, later: f"The same user did '{names[earlier]}' and '{names[later]}'",
            events.activity[pairs["other_event"]],
            events.activity[pairs["event"]],
        )
    )
    if within != "case" and CASE in events.source:
        findings["other_case"] = events.source[CASE].array.take(events.order[pairs["other_event"]])
    if within not in ("case", "log"):
        findings["object"] = group_names.take(pairs["group"])

    def match_possible_conflicts(mask: np.ndarray) -> np.ndarray:
        """A conflict needs both sides in one group. An event without a group may be in any."""
        both_sides = np.intersect1d(
            *(pd.unique(groups[side & mask]) for side in (is_first, is_second))
        )
        return (is_first | is_second) & mask & (np.isin(groups, both_sides) | (groups < 0))

    scope = match_possible_conflicts(np.ones(len(events), dtype=bool))
    may_conflict = match_possible_conflicts(is_included)
    missing_group_reason = NO_CASE_REASON if within == "case" else f"no value in {within!r}"
    unchecked = {
        missing_group_reason: may_conflict & (groups < 0),
        NO_USER_REASON: may_conflict & (users < 0),
    }
    return cn.CheckResult(findings, scope=scope, unchecked=unchecked)
