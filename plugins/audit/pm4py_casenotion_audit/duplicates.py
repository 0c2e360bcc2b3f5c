"""Duplicate invoices and payments."""

from typing import Annotated, Literal

import numpy as np
import pandas as pd
from annotated_types import Ge

import pm4py_casenotion as cn
from pm4py_casenotion_audit.documents import (
    NO_AMOUNT_REASON,
    NO_VENDOR_REASON,
    drop_cancelled,
    format_amount,
    has_document_amounts,
    load_documents,
    sum_by_case,
)
from pm4py_casenotion_audit.selection import (
    AMOUNT,
    CASE,
    MICROSECONDS_PER_DAY,
    NO_CASE_REASON,
    VENDOR,
    Names,
    format_distinct,
    get_case_codes,
    mark_events,
    require_column,
)

type Scope = Literal["case", "vendor"] | None
type Days = Annotated[float, Ge(0)] | None

_DEFAULT_DAYS_ACROSS_CASES = 30
_MIN_UNCOVERED_SHARE = 0.5  # a smaller shortfall is a price difference, not a second document


def check_duplicate_invoices(
    events: cn.Events,
    *,
    invoice: Names,
    cancel: Names = (),
    covered_by: Names = (),
    cancel_cover: Names = (),
    reference_key: str | None = None,
    within: Scope = None,
    days: Days = None,
) -> cn.CheckResult:
    """An invoice was recorded twice.

    :param invoice: the activities that record an invoice.
    :param cancel: the activities that reverse one.
    :param covered_by: the goods receipts. Equal partial invoices pass if these cover their total.
    :param cancel_cover: the activities that reverse one of `covered_by`.
    :param reference_key: the column of the vendor's invoice number, which must then match too.
    :param within: where to search; by default "vendor" with `reference_key`, else "case".
    :param days: the longest interval; by default 30 within "vendor" without `reference_key`,
        else unlimited.
    """
    covering_documents = load_documents(events, covered_by, cancel_cover, optional=True)
    return _find_duplicates(
        events,
        load_documents(events, invoice, cancel),
        covering_documents,
        reference_key,
        within,
        days,
    )


def check_duplicate_payments(
    events: cn.Events,
    *,
    payment: Names,
    cancel: Names = (),
    covered_by: Names = (),
    cancel_cover: Names = (),
    reference_key: str | None = None,
    within: Scope = None,
    days: Days = None,
) -> cn.CheckResult:
    """A payment was made twice.

    :param payment: the activities that record a payment.
    :param cancel: the activities that reverse one.
    :param covered_by: the invoices. Equal instalments pass if these cover their total.
    :param cancel_cover: the activities that reverse one of `covered_by`.
    :param reference_key: the column of the paid invoice's number, which must then match too.
    :param within: where to search; by default "vendor" with `reference_key`, else "case".
    :param days: the longest interval; by default 30 within "vendor" without `reference_key`,
        else unlimited.
    """
    covering_documents = load_documents(events, covered_by, cancel_cover, optional=True)
    return _find_duplicates(
        events,
        load_documents(events, payment, cancel),
        covering_documents,
        reference_key,
        within,
        days,
    )


def _find_duplicates(
    events: cn.Events,
    all_documents: pd.DataFrame,
    covering_documents: pd.DataFrame,
    reference_key: str | None,
    within: Scope,
    days: float | None,
) -> cn.CheckResult:
    require_column(events, AMOUNT)
    if within is None:
        within = "vendor" if reference_key and VENDOR in events.source else "case"
    if within == "case":
        get_case_codes(events)
    else:
        require_column(events, VENDOR)
        if days is None and reference_key is None:
            days = _DEFAULT_DAYS_ACROSS_CASES
    references = _split_references(events, reference_key, all_documents["event"])
    documents = drop_cancelled(all_documents.assign(**references), list(references))
    documents = documents[documents["amount"] != 0]
    is_missing = {
        NO_CASE_REASON if within == "case" else NO_VENDOR_REASON: documents[within] < 0,
        NO_AMOUNT_REASON: documents["amount"].isna(),
        "no reference": documents["letters"].isna(),
    }
    unchecked = {
        reason: mark_events(events, documents["event"][mask]) for reason, mask in is_missing.items()
    }
    scope = mark_events(events, documents["event"])
    documents = documents[~np.logical_or.reduce(list(is_missing.values()))]
    pairs = _pair_documents(documents, within, days)

    if within == "vendor" and CASE in events.source:
        # Without its case, a repeat cannot be told from an instalment or a line item.
        is_uncertain = (pairs["case"] < 0) | (pairs["other case"] < 0)
        is_uncertain &= (pairs["time"] == pairs["other time"]) | (len(covering_documents) > 0)
        unchecked[NO_CASE_REASON] = mark_events(events, pairs["event"][is_uncertain])
        pairs = pairs[~is_uncertain]
    limitation = ""
    if len(covering_documents):
        if not has_document_amounts(events, covering_documents):
            limitation = (
                "The log lacks the amount of each document, so a finding only shows that a case "
                "has more of these documents than of those that cover them."
            )
        coverage = _compute_coverage(
            pairs, all_documents, covering_documents, by_count=bool(limitation)
        )
        unchecked[NO_AMOUNT_REASON] |= mark_events(events, pairs["event"][coverage.isna()])
        pairs = pairs[coverage < -_MIN_UNCOVERED_SHARE]
    findings = _build_findings(events, pairs)
    findings = findings.drop(columns="excess") if limitation else findings
    return cn.CheckResult(findings, scope=scope, unchecked=unchecked, limitation=limitation)


def _compute_coverage(
    pairs: pd.DataFrame, documents: pd.DataFrame, covering_documents: pd.DataFrame, by_count: bool
) -> pd.Series:
    """Return the case's unused cover without the later repeats, as a multiple of each repeat.

    It is negative for a shortfall, and NaN if an amount is missing. A repeat in another case than
    its original, or in a case without covering documents, is never covered.
    """
    if by_count:
        pairs, documents, covering_documents = (
            table.assign(amount=1.0) for table in (pairs, documents, covering_documents)
        )
    balances = sum_by_case(covering_documents).sub(sum_by_case(documents))
    later_amounts = pairs[::-1].groupby("case")["amount"].cumsum() - pairs["amount"]
    is_comparable = (pairs["case"] == pairs["other case"]) & (pairs["case"] >= 0)
    is_comparable &= pairs["case"].isin(covering_documents["case"])
    return (
        ((pairs["case"].map(balances) + later_amounts) / pairs["amount"])
        .reindex(pairs.index)
        .where(is_comparable, -np.inf)
    )


def _split_references(
    events: cn.Events, reference_key: str | None, indices: pd.Series
) -> dict[str, object]:
    """Return the digits and the letters of the references, without punctuation or zero padding."""
    if reference_key is None:
        return {"digits": "", "letters": ""}
    codes, references = events.encode_column(reference_key, option="reference_key")
    texts = (
        references.str.normalize("NFKC")
        .str.casefold()
        .str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True)
    )
    digits = texts.str.replace(r"\D", "", regex=True)
    letters = texts.str.replace(r"[\x00-\x60\x7b-\x7f]", "", regex=True)
    parts = {"digits": digits, "letters": letters.where((digits != "") | (letters != ""))}
    return {name: part.array.take(codes[indices], allow_fill=True) for name, part in parts.items()}


def _pair_documents(documents: pd.DataFrame, within: str, days: float | None) -> pd.DataFrame:
    """Return the documents that repeat an earlier one, with its event, time and case."""
    keys = [within, "currency", "amount", "digits"]
    documents = documents[documents.duplicated(keys, keep=False)].sort_values("time", kind="stable")
    candidates = []
    # The second pass finds a reference that was retyped with a prefix or suffix, as 123 and 123A.
    for group_keys in ([*keys, "letters"], keys):
        previous = documents.groupby(group_keys)[["event", "time", "case", "letters"]].shift()
        # One document that covers several cases is recorded in each of them at the same time.
        # Such line items do not repeat each other, but share the predecessor of the first.
        is_line_item = (previous["time"] == documents["time"]) & (
            previous["case"] != documents["case"]
        )
        previous = (
            previous.mask(is_line_item)
            .groupby([documents[key] for key in [*group_keys, "time"]])
            .ffill()
        )
        pairs = documents.join(previous.add_prefix("other ")).dropna(subset="other event")
        is_similar = np.array(
            [
                a in b or b in a
                for a, b in zip(pairs["letters"], pairs["other letters"], strict=True)
            ],
            dtype=bool,
        )
        is_recent = pairs["time"] - pairs["other time"] <= (
            np.inf if days is None else days * MICROSECONDS_PER_DAY
        )
        candidates.append(pairs[is_similar & is_recent])
    return pd.concat(candidates).drop_duplicates("event").sort_values("event")


def _build_findings(events: cn.Events, pairs: pd.DataFrame) -> pd.DataFrame:
    def format_message(activity: int, amount: float, currency: str, day_count: int) -> str:
        interval = {0: "within a day", 1: "after 1 day"}.get(day_count, f"after {day_count:,} days")
        name = events.activities[activity]
        return f"'{name}' for {format_amount(amount, currency)} again {interval}"

    other_events = pairs["other event"].to_numpy(np.int64)
    day_counts = (pairs["time"] - events.time[other_events]) // MICROSECONDS_PER_DAY
    findings = pairs[["event"]].assign(
        other_event=other_events,
        message=format_distinct(
            format_message,
            events.activity[pairs["event"]],
            pairs["amount"],
            pairs["currency"],
            day_counts,
        ),
        excess=pairs["amount"],
    )
    if CASE in events.source:
        findings["other_case"] = events.source[CASE].array.take(events.order[other_events])
    return findings
