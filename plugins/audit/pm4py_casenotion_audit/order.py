"""The order of steps within a case."""

import numpy as np
import pandas as pd

import pm4py_casenotion as cn
from pm4py_casenotion_audit.selection import (
    NO_CASE_REASON,
    Names,
    format_distinct,
    get_case_codes,
    mark_events,
    match_activities,
    match_cases,
    match_completions,
    match_ignored_users,
    may_be_unassigned,
    select_rows,
    to_list,
)


def check_step_order(events: cn.Events, *, first: Names, then: Names) -> cn.CheckResult:
    """A step was skipped, or came after the step that depends on it.

    Events with equal timestamps count as in order, because their order is unknown.

    :param first: the prerequisite activity, or a list of alternatives.
    :param then: the activities that depend on it.
    """
    cases = get_case_codes(events)
    is_required, is_dependent = match_activities(events, first), match_activities(events, then)
    required, dependent = (
        select_rows(events, side & (cases >= 0), case=cases).drop_duplicates("case")
        for side in (is_required, is_dependent)
    )
    pairs = dependent.merge(required, on="case", how="left", suffixes=("", " first"))
    pairs = pairs[~(pairs["time first"] <= pairs["time"])]
    unchecked = {NO_CASE_REASON: cases < 0}
    if may_be_unassigned(events, is_required, len(pairs)):
        is_uncertain = pairs["time"] >= events.time[is_required & (cases < 0)].min()
        reason = "the earlier step may be among the events without a case id"
        unchecked[reason] = mark_events(events, pairs["event"][is_uncertain])
        pairs = pairs[~is_uncertain]
    prerequisites = " or ".join(f"'{name}'" for name in to_list(first))
    is_skipped = pairs["time first"].isna()
    findings = pd.DataFrame(
        {
            "event": pairs["event"],
            "other_event": pairs["event first"],
            "kind": is_skipped.map({True: "skipped", False: "out of order"}),
            "message": format_distinct(
                lambda code, skipped: (
                    f"'{events.activities[code]}' "
                    f"{'without' if skipped else 'came before'} {prerequisites}"
                ),
                events.activity[pairs["event"]],
                is_skipped,
            ),
        }
    )
    return cn.CheckResult(findings, scope=is_dependent, unchecked=unchecked)


def check_changes_after_approval(
    events: cn.Events,
    *,
    approval: Names,
    change: Names,
    allow_reapproval: bool = True,
    before: Names = (),
    ignore_users: Names = (),
) -> cn.CheckResult:
    """Something was changed after its approval and not approved again.

    :param approval: the approving activities.
    :param change: the activities that invalidate an approval.
    :param allow_reapproval: whether a later approval covers a change.
    :param before: activities, such as the payment, that the new approval must precede.
    :param ignore_users: users whose changes are accepted; * is a wildcard.
    """
    cases, is_complete = get_case_codes(events), match_completions(events)
    is_approval = match_activities(events, approval) & is_complete
    is_change = match_activities(events, change) & is_complete & ~is_approval
    is_change &= ~match_ignored_users(events, ignore_users)
    changes, approvals, deadlines = (
        select_rows(events, mask & (cases >= 0), case=cases).sort_values("time", kind="stable")
        for mask in (is_change, is_approval, match_activities(events, before, optional=True))
    )
    changes["approval"] = _find_neighbors(changes, approvals, "event", is_later=False)
    is_violation = changes["approval"].notna()
    unchecked = {NO_CASE_REASON: cases < 0}
    if allow_reapproval:
        reapproval_times = _find_neighbors(changes, approvals, "time", is_later=True)
        is_late = reapproval_times > _find_neighbors(changes, deadlines, "time", is_later=True)
        is_violation &= np.isnan(reapproval_times) | is_late
        if may_be_unassigned(events, is_approval, is_violation.sum()):
            is_uncertain = is_violation & (
                changes["time"] <= events.time[is_approval & (cases < 0)].max()
            )
            reason = "a new approval may be among the events without a case id"
            unchecked[reason] = mark_events(events, changes["event"][is_uncertain])
            is_violation &= ~is_uncertain
    changes = changes[is_violation].sort_values("event")
    names, approval_events = events.activities, changes["approval"].to_numpy(np.int64)
    messages = format_distinct(
        lambda changed, approved: f"'{names[changed]}' after '{names[approved]}'",
        events.activity[changes["event"]],
        events.activity[approval_events],
    )
    findings = changes[["event"]].assign(other_event=approval_events, message=messages)
    scope = (is_approval | is_change) & (match_cases(events, is_approval) | (cases < 0))
    return cn.CheckResult(findings, scope=scope, unchecked=unchecked)


def _find_neighbors(
    rows: pd.DataFrame, others: pd.DataFrame, column: str, is_later: bool
) -> np.ndarray:
    """Return `column` of the nearest of `others` in each row's case. A tie counts as later."""
    return pd.merge_asof(
        rows[["case", "time"]],
        others[["case", "time"]].assign(value=others[column]),
        on="time",
        by="case",
        direction="forward" if is_later else "backward",
        allow_exact_matches=is_later,
    )["value"].to_numpy(float)
