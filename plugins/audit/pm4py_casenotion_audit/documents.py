"""Read orders, receipts, invoices and payments from the events that record them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

import pm4py_casenotion as cn
from pm4py_casenotion_audit.selection import (
    AMOUNT,
    CASE,
    CURRENCY,
    VENDOR,
    Names,
    encode_names,
    match_activities,
    match_completions,
    select_rows,
)

NO_AMOUNT_REASON, NO_VENDOR_REASON = "no amount", "no vendor"
ROUNDING_ERROR = 0.005
_MIN_REPEATING_CASE_COUNT, _MIN_REPEATING_CASE_SHARE = 20, 0.15
_MIN_REPEATED_VALUE_RATIO = 1.9


def load_documents(
    events: cn.Events, activities: Names, cancellations: Names = (), optional: bool = False
) -> pd.DataFrame:
    """Return the event, time, case, vendor, currency, amount and sign of each document.

    `amount` is not negative. `sign` is -1 for `cancellations` and for amounts whose sign is the
    opposite of the usual one, such as credit notes. The case and vendor are codes, -1 if missing.
    """
    is_cancellation = match_activities(events, cancellations, optional=True)
    is_document = match_activities(events, activities, optional) & ~is_cancellation
    missing_codes = np.broadcast_to(np.int32(-1), len(events))
    source = events.source
    documents = select_rows(
        events,
        (is_document | is_cancellation) & match_completions(events),
        case=np.where(events.unowned, -1, events.stream) if CASE in source else missing_codes,
        vendor=encode_names(events, VENDOR)[0] if VENDOR in source else missing_codes,
    )
    rows = events.order[documents["event"]]
    amounts = source[AMOUNT].to_numpy()[rows] if AMOUNT in source else np.full(len(rows), np.nan)
    signs, is_cancelled = np.sign(amounts), is_cancellation[documents["event"]]
    usual_sign = -1 if np.nansum(signs[~is_cancelled]) < 0 else 1
    return documents.assign(
        currency=source[CURRENCY].array.take(rows) if CURRENCY in source else "",
        amount=np.abs(amounts).round(2),
        sign=np.where(is_cancelled | (signs == -usual_sign), -1, 1),
    )


def has_document_amounts(events: cn.Events, documents: pd.DataFrame) -> bool:
    """Return whether each of `documents` has its own amount, rather than that of its whole case.

    Some extracts repeat the order's value, or a running total, on every event. The documents of
    many cases then add up to twice the case's first amount or more.
    """
    if f"case:{AMOUNT}" in events.source:
        return False
    amounts = events.column(AMOUNT).abs()
    first_amounts = amounts.where(amounts > 0).groupby(events.stream).first()
    totals = sum_by_case(documents[documents["case"] >= 0])
    repeating_count = (totals / first_amounts >= _MIN_REPEATED_VALUE_RATIO).sum()
    return repeating_count < max(_MIN_REPEATING_CASE_COUNT, _MIN_REPEATING_CASE_SHARE * len(totals))


def drop_cancelled(documents: pd.DataFrame, reference_columns: Sequence[str] = ()) -> pd.DataFrame:
    """Drop each cancellation, and the latest open document of its case with the same amount.

    :param reference_columns: columns whose equality identifies the cancelled document first.
    """
    if (documents["sign"] > 0).all():
        return documents
    documents = documents.sort_values(["time", "sign"], ascending=[True, False], kind="stable")
    # A cancellation without an amount refers to the previous document.
    previous_amounts = documents.groupby("case")["amount"].ffill()
    documents["amount"] = documents["amount"].where(documents["sign"] > 0, previous_amounts)
    keys = ["case", "vendor", "currency", "amount"]
    for group_keys in [[*keys, *reference_columns], keys] if reference_columns else [keys]:
        # Documents and cancellations pair like brackets, at the depth of open documents.
        groups = documents.groupby(group_keys, dropna=False).ngroup()
        depths = documents["sign"].groupby(groups).cumsum()
        is_open = depths[::-1].groupby(groups[::-1]).cummin()[::-1] >= depths
        is_unmatched = depths < depths.groupby(groups).cummin().groupby(groups).shift().clip(
            upper=0
        ).fillna(0)
        documents = documents[is_open.where(documents["sign"] > 0, is_unmatched)]
    return documents[documents["sign"] > 0].sort_index()


def sum_by_case(documents: pd.DataFrame, column: str = "amount") -> pd.Series:
    """Return the net total of `column` in each case, or NaN if one of its values is missing."""
    return (documents[column] * documents["sign"]).groupby(documents["case"]).sum(skipna=False)


def format_amount(amount: float, currency: str = "") -> str:
    """Return text such as "1,250.00 EUR"."""
    return f"{amount:,.2f} {currency}".strip()
