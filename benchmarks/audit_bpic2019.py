"""Compare the audit of BPI Challenge 2019 with a separate calculation in pandas and pm4py.

python -m benchmarks.audit_bpic2019
"""

import tempfile
import time
import tomllib
from pathlib import Path

import pandas as pd

import pm4py_casenotion as cn
from benchmarks.audit_simulation import RULES_PATH
from benchmarks.common import get_data_directory

CASE, ACTIVITY, TIME, USER = "case:concept:name", "concept:name", "time:timestamp", "org:resource"
AMOUNT, VENDOR, ORDER_NUMBER = "net_worth_eur", "case:vendor", "case:purchase_order"
ORDER, RECEIPT = "Create Purchase Order Item", "Record Goods Receipt"
INVOICE, PAYMENT = "Record Invoice Receipt", "Clear Invoice"
CHANGES = ["Change Price", "Change Quantity"]
APPROVALS = ["Release Purchase Order", "SRM: Ordered"]
PROCESS_TREE = (
    f"->('{ORDER}', X(tau, ->(*('{RECEIPT}', tau), "
    f"X(tau, *('{INVOICE}', tau)), X(tau, *('{PAYMENT}', tau)))))"
)
_MAX_ALIGNED_CASE_LENGTH = 12  # pm4py takes minutes for the longest cases


def read_purchases() -> pd.DataFrame:
    """Return the log, sorted by case and time."""
    log = pd.read_csv(get_data_directory("clusters") / "bpic2019_invoice_after_gr.csv.gz")
    log[TIME] = pd.to_datetime(log[TIME]).dt.tz_convert("Europe/Amsterdam")
    return log.sort_values([CASE, TIME], kind="stable")


def build_rules() -> dict:
    """Return the purchase-to-pay rules, and a second match that compares the amounts as given."""
    rules = tomllib.loads(RULES_PATH.read_text())
    rules["split_orders"]["order_number_key"] = ORDER_NUMBER
    match = rules["three_way_match"]
    rules["three_way_match"] = [
        match,
        match | {"name": "Amounts as given", "compare_amounts": True},
    ]
    return rules


def find_failing_cases(log: pd.DataFrame) -> dict[str, set[str]]:
    """Return the failing cases of each rule, without using the package."""
    people = log[(log[USER] != "NONE") & ~log[USER].str.startswith("batch")]

    def select(activities: str | list[str], table: pd.DataFrame = log) -> pd.DataFrame:
        return table[
            table[ACTIVITY].isin([activities] if isinstance(activities, str) else activities)
        ]

    def find_conflicts(first: str | list[str], second: str | list[str]) -> set[str]:
        return set(select(first, people).merge(select(second, people), on=[CASE, USER])[CASE])

    def find_early_payments(first: str) -> set[str]:
        paid = select(PAYMENT).groupby(CASE)[TIME].min()
        return set(
            paid.index[~(select(first).groupby(CASE)[TIME].min().reindex(paid.index) <= paid)]
        )

    def compute_net(activity: str, cancellation: str, statistic: str) -> pd.Series:
        totals = [
            select(name).groupby(CASE)[AMOUNT].agg(statistic) for name in (activity, cancellation)
        ]
        return totals[0].sub(totals[1], fill_value=0).reindex(log[CASE].unique(), fill_value=0)

    invoice_counts, invoiced = (
        compute_net(INVOICE, "Cancel Invoice Receipt", name) for name in ("count", "sum")
    )
    receipt_counts, received = (
        compute_net(RECEIPT, "Cancel Goods Receipt", name) for name in ("count", "sum")
    )
    covered = received.clip(upper=select([ORDER, *CHANGES]).groupby(CASE)[AMOUNT].last())
    is_uncovered = (invoiced > 0) & (
        (invoiced > covered + (0.02 * covered).clip(lower=10)) | (received <= 0)
    )

    late_changes = set()
    for case, events in log[log[CASE].isin(select(APPROVALS)[CASE])].groupby(CASE):
        approvals, payments = select(APPROVALS, events)[TIME], select(PAYMENT, events)[TIME]
        for changed in select(CHANGES, events)[TIME]:
            new_approvals = approvals[approvals >= changed]
            is_late = (
                new_approvals.empty
                or payments.between(changed, new_approvals.min(), inclusive="left").any()
            )
            if (approvals < changed).any() and is_late:
                late_changes.add(case)

    payments = select(PAYMENT, people)
    minutes = payments[TIME].dt.hour * 60 + payments[TIME].dt.minute
    is_unusual = (payments[TIME].dt.weekday >= 5) | ~minutes.between(6 * 60, 22 * 60)
    return {
        "Invoice not covered by order and receipt": set(
            invoiced.index[(invoice_counts > 0) & (receipt_counts <= 0)]
        ),
        "Amounts as given": set(invoiced.index[is_uncovered]),
        "Invoice recorded twice": _find_repeats(
            select([INVOICE, "Cancel Invoice Receipt"]), receipt_counts
        ),
        "Paid twice": _find_repeats(select([PAYMENT, "Cancel Invoice Receipt"]), invoice_counts),
        "Orders split under the approval limit": _find_split_orders(
            select(ORDER, people), select("Delete Purchase Order Item")
        ),
        "Changed after approval": late_changes,
        "Paid before the goods receipt": find_early_payments(RECEIPT),
        "Paid before the invoice": find_early_payments(INVOICE),
        "Approves own order": find_conflicts(
            [ORDER, "Create Purchase Requisition Item"], APPROVALS
        ),
        "Orders and receives": find_conflicts(ORDER, RECEIPT),
        "Orders and releases the payment": find_conflicts(
            [ORDER, *CHANGES], ["Remove Payment Block", PAYMENT]
        ),
        "Records and pays the invoice": find_conflicts(INVOICE, PAYMENT),
        "Payment outside working hours": set(payments[CASE][is_unusual]),
    }


def _find_repeats(documents: pd.DataFrame, covering_counts: pd.Series) -> set[str]:
    """Return the cases with two open documents of one amount, and too few covering documents."""
    documents = documents.assign(is_cancellation=documents[ACTIVITY].str.startswith("Cancel"))
    cases = set()
    for case, rows in (
        documents[documents.duplicated(CASE, keep=False)]
        .sort_values([TIME, "is_cancellation"], kind="stable")
        .groupby(CASE)
    ):
        amounts = []
        for amount, is_cancellation in zip(rows[AMOUNT], rows["is_cancellation"], strict=True):
            if not is_cancellation and amount:
                amounts.append(amount)
            elif amount in amounts:
                amounts.remove(amount)
        net_count = len(rows) - 2 * rows["is_cancellation"].sum()
        if len(set(amounts)) < len(amounts) and net_count > covering_counts.get(case, 0):
            cases.add(case)
    return cases


def _find_split_orders(items: pd.DataFrame, deletions: pd.DataFrame) -> set[str]:
    items = items[
        ~pd.MultiIndex.from_frame(items[[CASE, AMOUNT]]).isin(
            pd.MultiIndex.from_frame(deletions[[CASE, AMOUNT]])
        )
    ]
    columns = {AMOUNT: "sum", TIME: "first", USER: "first", VENDOR: "first"}
    orders = (
        items.sort_values(TIME, kind="stable").groupby(ORDER_NUMBER, as_index=False).agg(columns)
    )
    orders = orders[orders[AMOUNT].between(0, 10_000, inclusive="right")]
    pairs = orders.merge(orders, on=[USER, VENDOR], suffixes=("", " last"))
    pairs = pairs[
        (pairs[f"{TIME} last"] - pairs[TIME]).between(pd.Timedelta(0), pd.Timedelta(days=3))
    ]
    is_split = pairs.groupby(f"{ORDER_NUMBER} last")[AMOUNT].transform("sum") > 10_000
    return set(items[CASE][items[ORDER_NUMBER].isin(pairs[ORDER_NUMBER][is_split])])


def compare_conformance(log: pd.DataFrame) -> None:
    """Compare the deviating cases and the CPU time with pm4py's alignments, on untied events."""
    import pm4py

    log = log[log[ACTIVITY].isin([ORDER, RECEIPT, INVOICE, PAYMENT])]
    log = log[log.groupby(CASE)[CASE].transform("size") <= _MAX_ALIGNED_CASE_LENGTH]
    log = log.assign(**{TIME: log[TIME] + pd.to_timedelta(log.groupby(CASE).cumcount(), unit="ms")})
    net = pm4py.convert_to_petri_net(pm4py.parse_process_tree(PROCESS_TREE))
    with tempfile.TemporaryDirectory() as directory:
        pm4py.write_pnml(*net, path := str(Path(directory) / "model.pnml"))
        start = time.process_time()
        audit = cn.run_checks(log, {"conformance": {"model": path, "max_idle_days": 0}})
        seconds, start = time.process_time() - start, time.process_time()
    alignments = pm4py.conformance_diagnostics_alignments(log, *net)
    peer_seconds = time.process_time() - start
    expected = {
        case
        for case, result in zip(log[CASE].unique(), alignments, strict=True)
        if result["fitness"] < 1
    }
    print(audit)
    print(
        f"Same cases as pm4py: {expected == set(audit.table['case'])}. "
        f"CPU seconds: {seconds:.1f}, pm4py {peer_seconds:.1f}."
    )


def main() -> None:
    log = read_purchases()
    audit = cn.run_checks(log, build_rules())
    amounts = log.groupby(CASE)[AMOUNT].first()
    table = audit.status[["cases", "amount EUR"]]
    for rule, cases in find_failing_cases(log).items():
        table.loc[rule, ["pandas cases", "pandas amount"]] = len(cases), amounts[list(cases)].sum()
        table.loc[rule, "differing cases"] = len(
            cases ^ set(audit.table["case"][audit.table["rule"] == rule])
        )
    print(table.dropna().astype(int).to_string())
    compare_conformance(log)


if __name__ == "__main__":
    main()
