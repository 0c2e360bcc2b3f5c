"""The three-way match of orders, goods receipts and invoices."""

from typing import Annotated

import numpy as np
import pandas as pd
from annotated_types import Ge, Le

import pm4py_casenotion as cn
from pm4py_casenotion_audit.documents import (
    NO_AMOUNT_REASON,
    ROUNDING_ERROR,
    format_amount,
    has_document_amounts,
    load_documents,
    sum_by_case,
)
from pm4py_casenotion_audit.selection import (
    AMOUNT,
    NO_CASE_REASON,
    Names,
    get_case_codes,
    mark_events,
    may_be_unassigned,
    require_column,
)

type Fraction = Annotated[float, Ge(0), Le(1)]

_QUANTITY_ROUNDING_ERROR = 1e-9


def check_three_way_match(
    events: cn.Events,
    *,
    order: Names,
    receipt: Names,
    invoice: Names,
    change: Names = (),
    cancel_receipt: Names = (),
    cancel_invoice: Names = (),
    tolerance: Fraction = 0.02,
    absolute_tolerance: Annotated[float, Ge(0)] = 0,
    quantity_key: str | None = None,
    quantity_tolerance: Fraction = 0,
    compare_amounts: bool | None = None,
) -> cn.CheckResult:
    """An invoice is not covered by an order and a goods receipt.

    Each case's totals are compared, so partial deliveries and partial invoices pass.

    :param order: the activities that create an order.
    :param receipt: the activities that record a goods receipt.
    :param invoice: the activities that record an invoice.
    :param change: the activities whose amount and quantity replace those of the order.
    :param cancel_receipt: the activities that reverse a receipt.
    :param cancel_invoice: the activities that reverse an invoice.
    :param tolerance: the accepted excess as a fraction; 0.02 is 2%.
    :param absolute_tolerance: an excess up to this amount is accepted too.
    :param quantity_key: the column of quantities, to compare quantities and unit prices.
    :param quantity_tolerance: the accepted excess quantity as a fraction.
    :param compare_amounts: by default, unless the log repeats a case's amount on each document.
    """
    case_codes = get_case_codes(events)
    if compare_amounts:
        require_column(events, AMOUNT)
    documents = {
        "order": load_documents(events, order),
        "change": load_documents(events, change, optional=True),
        "receipt": load_documents(events, receipt, cancel_receipt),
        "invoice": load_documents(events, invoice, cancel_invoice),
    }
    quantities = _read_quantities(events, quantity_key)
    documents = {
        name: table.assign(quantity=quantities[table["event"]]) for name, table in documents.items()
    }
    limitation = ""
    if compare_amounts is None:
        compare_amounts = AMOUNT in events.source and has_document_amounts(
            events, documents["receipt"]
        )
        if not compare_amounts:
            limitation = "Amounts were not compared: the log lacks the amount of each document."
    cases = _total_cases(documents, compare_amounts)

    def exceeds(actual: pd.Series, expected: pd.Series) -> pd.Series:
        allowance = np.maximum(tolerance * expected, absolute_tolerance) + ROUNDING_ERROR
        return (actual > expected + allowance) & ~cases["has mixed currencies"] & compare_amounts

    # For each kind of finding, in order of priority: its mask, and the justified amount.
    invoiced, invoiced_quantity = cases["invoice amount"], cases["invoice quantity"]
    at_order_price = cases["order amount"] / cases["order quantity"] * invoiced_quantity
    covered_quantity = cases[["order quantity", "receipt quantity"]].min(axis="columns")
    violations = {
        "no order": (cases["order event"].isna(), 0),
        "no receipt": (cases["receipt event"].isna(), 0),
        "quantity": (
            invoiced_quantity
            > covered_quantity * (1 + quantity_tolerance) + _QUANTITY_ROUNDING_ERROR,
            invoiced * covered_quantity / invoiced_quantity,
        ),
        "price": (exceeds(invoiced, at_order_price), at_order_price),
        "above order": (exceeds(invoiced, cases["order amount"]), cases["order amount"]),
        "above receipts": (exceeds(invoiced, cases["receipt amount"]), cases["receipt amount"]),
    }
    masks, justified_amounts = zip(*violations.values(), strict=True)
    cases["kind"] = np.select(masks, list(violations), "")
    cases["justified"] = np.select(masks, justified_amounts, np.nan)
    cases["covered quantity"] = covered_quantity

    invoice_events = cases["invoice event"]
    unchecked = {NO_CASE_REASON: case_codes < 0}
    for name, kinds in (
        ("order", ["no order"]),
        ("receipt", ["no receipt", "quantity", "above receipts"]),
    ):
        is_uncertain = cases["kind"].isin(kinds)
        if may_be_unassigned(
            events, mark_events(events, documents[name]["event"]), is_uncertain.sum()
        ):
            reason = f"the {name} may be among the events without a case id"
            unchecked[reason] = mark_events(events, invoice_events[is_uncertain])
            cases.loc[is_uncertain, "kind"] = ""
    if compare_amounts:
        has_no_receipt_value = (
            cases["receipt amount"].isna() & (cases["receipt quantity"] + invoiced_quantity).isna()
        )
        is_incomplete = (invoiced + cases["order amount"]).isna() | has_no_receipt_value
        unchecked[NO_AMOUNT_REASON] = mark_events(events, invoice_events[is_incomplete])
        unchecked["several currencies"] = mark_events(
            events, invoice_events[cases["has mixed currencies"]]
        )
    invoices = documents["invoice"]
    scope = mark_events(events, invoices["event"][invoices["case"].isin([-1, *cases.index])])
    findings = _build_findings(cases[cases["kind"] != ""], compare_amounts)
    return cn.CheckResult(findings, scope=scope, unchecked=unchecked, limitation=limitation)


def _read_quantities(events: cn.Events, quantity_key: str | None) -> np.ndarray:
    if quantity_key is None:
        return np.broadcast_to(np.nan, len(events))
    try:
        quantities = pd.to_numeric(events.column(quantity_key, "quantity_key"))
    except cn.CaseNotionError:
        raise
    except ValueError as error:
        raise cn.CaseNotionError(
            f"quantity_key={quantity_key!r} must hold numbers: {error}"
        ) from None
    return np.abs(quantities.to_numpy(float, na_value=np.nan))


def _total_cases(documents: dict[str, pd.DataFrame], compare_amounts: bool) -> pd.DataFrame:
    """Return the last event, net amount and quantity of each document type per invoiced case."""
    documents = {name: table[table["case"] >= 0] for name, table in documents.items()}
    columns = {}
    for name in ("invoice", "order", "receipt"):
        table = documents[name]
        amounts, net_counts = sum_by_case(table), table.groupby("case")["sign"].sum()
        # Without usable amounts, a cancellation reverses one document.
        has_amount = amounts.notna() & (table.groupby("case")["amount"].max() > 0) & compare_amounts
        is_open = (amounts > ROUNDING_ERROR).where(has_amount, net_counts > 0)
        last_events = table[table["sign"] > 0].groupby("case")["event"].last()
        columns[f"{name} event"] = last_events[is_open.reindex(last_events.index)]
        columns[f"{name} amount"] = amounts
        columns[f"{name} quantity"] = sum_by_case(table, "quantity")
    cases = pd.DataFrame(columns).dropna(subset="invoice event")
    changes = documents["change"].groupby("case")[["amount", "quantity"]].last()
    cases.update(changes.add_prefix("order "))
    currencies = pd.concat(documents.values()).dropna(subset="amount").groupby("case")["currency"]
    cases["has mixed currencies"] = currencies.nunique().reindex(cases.index) > 1
    cases["currency"] = documents["invoice"].groupby("case")["currency"].last()
    return cases


def _build_findings(cases: pd.DataFrame, compare_amounts: bool) -> pd.DataFrame:
    def format_message(case: dict) -> str:
        if case["kind"] in ("no order", "no receipt"):
            return f"An invoice has {case['kind']}"
        if case["kind"] == "quantity":
            return (
                f"A quantity of {case['invoice quantity']:,g} was invoiced, but "
                f"{case['covered quantity']:,g} ordered and received"
            )
        invoiced, justified = (
            format_amount(case[name], case["currency"]) for name in ("invoice amount", "justified")
        )
        basis = {"price": "due at the order's price", "above order": "ordered"}.get(
            case["kind"], "received"
        )
        return f"{invoiced} invoiced, but {justified} {basis}"

    concerns_receipt = cases["kind"].isin(["no order", "quantity", "above receipts"])
    return pd.DataFrame(
        {
            "event": cases["invoice event"],
            "other_event": cases["receipt event"].where(concerns_receipt, cases["order event"]),
            "kind": cases["kind"],
            "message": list(map(format_message, cases.to_dict("records"))),
            "excess": (cases["invoice amount"] - cases["justified"]).round(2)
            if compare_amounts
            else np.nan,
        }
    ).reset_index(drop=True)
