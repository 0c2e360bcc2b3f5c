"""Simulated business logs whose cases overlap and pass between clerks."""

import numpy as np
import pandas as pd

CASE, CONFIDENCE, REASON = "case:concept:name", "casenotion:confidence", "casenotion:reason"
STEPS = ("Create order", "Receive goods", "Record invoice", "Pay invoice")


def simulate_orders(order_count=300, days=60, seed=0):
    """Return four events for each order, in time order, with the order's index in `true_case`."""
    rng = np.random.default_rng(seed)
    hours = rng.lognormal(3.5, 0.5, (order_count, len(STEPS)))
    hours[:, 0] = np.sort(rng.uniform(0, days * 24, order_count))
    step = np.tile(np.arange(len(STEPS)), order_count)
    seconds = (hours.cumsum(axis=1).ravel() * 3600).astype(int)
    log = pd.DataFrame(
        {
            "activity": np.array(STEPS)[step],
            "timestamp": pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, unit="s"),
            "user": [f"clerk{code}" for code in step * 3 + rng.integers(3, size=len(step))],
            "true_case": np.repeat(np.arange(order_count), len(STEPS)),
        }
    )
    return log.sort_values("timestamp", kind="stable", ignore_index=True)


def number_documents(log, step, scope=None):
    """Return for each event the serial number that its case got at `step`."""
    rows = log[log["activity"] == STEPS[step]].set_index("true_case")
    numbers = rows.groupby(scope or "activity").cumcount() + 1
    return log["true_case"].map(numbers)


def add_chain(log, order_prefix="PO", invoice_prefix="INV", scope=None):
    """Return `log` with order numbers up to the invoice, and invoice numbers from it onward."""
    order_no = order_prefix + number_documents(log, 0, scope).astype(str)
    invoice_no = invoice_prefix + number_documents(log, 2, scope).astype(str)
    return log.assign(
        order_no=order_no.where(log["activity"] != STEPS[3]),
        invoice_no=invoice_no.where(log["activity"].isin(STEPS[2:])),
    )


def add_case_attribute(log, name, value_count, seed=1):
    """Return `log` with a random label that is constant within each case."""
    values = np.random.default_rng(seed).integers(value_count, size=log["true_case"].max() + 1)
    return log.assign(**{name: [f"{name}{value}" for value in values[log["true_case"]]]})


def compute_exact_share(result):
    """Return the share of the true cases that `result` recovers with exactly their events."""
    sizes = [result.groupby(keys)[CASE].transform("size") for keys in (CASE, [CASE, "true_case"])]
    is_exact = (sizes[0] == sizes[1]) & (
        sizes[0] == result.groupby("true_case")[CASE].transform("size")
    )
    return is_exact.groupby(result["true_case"]).all().mean()
