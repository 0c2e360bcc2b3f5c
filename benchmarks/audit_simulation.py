"""Recall of the audit checks on planted violations, and their findings in clean logs.

A clean log has what a naive check would report: partial deliveries, equal instalments, cancelled
and reposted invoices, price changes with a new approval, differences within the tolerance,
recurring amounts, simultaneous events, two currencies and open cases.

    python -m benchmarks.audit_simulation
"""

import tempfile
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pm4py_casenotion as cn

RULES_PATH = Path(__file__).resolve().parents[1] / "plugins" / "audit" / "purchase_to_pay.toml"
PROCESS_TREE = (
    "->('Order', 'Approve', *(tau, ->('Change', 'Approve')), "
    "*(->('Receive', 'Invoice', *(tau, ->('Cancel', 'Invoice'))), tau), *('Pay', tau))"
)
VIOLATIONS = {
    "three_way_match": ["price", "quantity", "no receipt"],
    "duplicate_invoices": ["invoice twice", "invoice in another case"],
    "duplicate_payments": ["payment twice"],
    "split_orders": ["split"],
    "changes_after_approval": ["late change"],
    "conformance": ["no receipt", "late change", "swap", "extra step", "no approval"],
}
_LIMIT = 10_000
_DAY_COUNT = 360
_VIOLATION_SHARE = 0.05


@dataclass(frozen=True)
class _Step:
    activity: str
    amount: float = np.nan
    quantity: float = np.nan
    reference: str | None = None


def simulate_purchases(
    case_count: int, seed: int, violation: str = ""
) -> tuple[pd.DataFrame, set[str]]:
    """Return a shuffled purchase-to-pay log, and the cases with `violation`."""
    rng = np.random.default_rng(seed)
    rows, planted_cases = [], set()
    vendor_count = case_count // 30 + 1
    for index in range(case_count):
        # A vendor's orders are twelve days apart, except for the parts of one purchase.
        vendor, day = index % vendor_count, index // vendor_count * 12 + rng.uniform(0, 4)
        is_planted = bool(violation) and rng.random() < _VIOLATION_SHARE
        price = 250.0 if vendor % 3 == 0 else round(rng.lognormal(5, 1), 2)
        part_count = 2 if rng.random() < 0.1 else 1
        if part_count > 1:
            price = min(price, _LIMIT / 25)
        if is_planted and violation == "split":
            part_count = int(rng.integers(2, 5))
            price = round(_LIMIT / 12 * rng.uniform(1.05 / part_count, 0.99), 2)
        elif is_planted and violation == "invoice in another case":
            part_count, price = 2, min(price, _LIMIT / 25)
        for part in range(part_count):
            case = f"c{index}-{part}"
            is_copy = is_planted and violation == "invoice in another case"
            reference = f"INV-{index}" + (" " * part if is_copy else f"-{part}")
            steps = _simulate_steps(rng, price, reference, is_simple=is_copy)
            steps = _plant_violation(rng, steps, violation) if is_planted else steps
            waits = rng.exponential(2, len(steps)) * (is_planted or rng.random(len(steps)) > 0.1)
            waits = np.full(len(steps), 2) if is_copy else waits  # the copy is the later invoice
            days = day + part * 0.7 + np.append(0, waits[1:]).cumsum()
            rows += [
                (
                    case,
                    time,
                    f"{step.activity[0]}{vendor % 7}",
                    f"v{vendor}",
                    "USD" if vendor % 5 == 0 else "EUR",
                    *vars(step).values(),
                )
                for step, time in zip(steps, days, strict=True)
                if time <= _DAY_COUNT or is_planted
            ]
            if is_planted and (part or not is_copy):
                planted_cases.add(case)
    columns = ["case", "timestamp", "user", "vendor", "currency", *vars(_Step(""))]
    log = pd.DataFrame(rows, columns=columns)
    minutes = (log["timestamp"] * 1440).round()
    log["timestamp"] = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(minutes, unit="min")
    return log.sample(frac=1, random_state=seed), planted_cases


def _simulate_steps(
    rng: np.random.Generator, price: float, reference: str, is_simple: bool
) -> list[_Step]:
    steps = [_Step("Order", 12 * price, 12), _Step("Approve")]
    if not is_simple and rng.random() < 0.2:
        price = round(price * rng.uniform(0.8, 1.3), 2)
        steps += [_Step("Change", 12 * price, 12), _Step("Approve")]
    delivery_count = 1 if is_simple else int(rng.choice([1, 1, 2, 3]))
    quantity = 12 / delivery_count
    amount = round(quantity * price * (1 if is_simple else rng.choice([1, 1, 1.015])), 2)
    invoices = [
        _Step("Invoice", amount, quantity, f"{reference}/{n}") for n in range(delivery_count)
    ]
    for invoice in invoices:
        steps += [_Step("Receive", quantity * price, quantity), invoice]
        if not is_simple and rng.random() < 0.1:
            steps += [replace(invoice, activity="Cancel", amount=-amount), invoice]
    instalment_count = int(rng.choice([1, 1, 1, 2]))
    payment_amount = np.floor(amount * 100 / instalment_count + 1e-6) / 100
    payments = [replace(invoice, activity="Pay", amount=payment_amount) for invoice in invoices]
    return steps + payments * instalment_count


def _plant_violation(rng: np.random.Generator, steps: list[_Step], violation: str) -> list[_Step]:
    activities = [step.activity for step in steps]
    invoice_index, receipt_index = activities.index("Invoice"), activities.index("Receive")
    factor = rng.uniform(1.05, 1.5)
    match violation:
        case "price":
            return [
                replace(step, amount=step.amount * factor + 11)
                if step.activity in ("Invoice", "Cancel")
                else step
                for step in steps
            ]
        case "quantity":
            receipt = steps[receipt_index]
            steps[receipt_index] = _Step(
                "Receive", receipt.amount / factor, receipt.quantity / factor
            )
        case "no receipt":
            return [step for step in steps if step.activity != "Receive"]
        case "no approval":
            del steps[1]
        case "invoice twice":
            invoice = steps[invoice_index]
            reference = str(invoice.reference)
            variants = [reference, reference.lower().replace("-", " 0"), f"{reference}A"]
            steps.append(replace(invoice, reference=str(rng.choice(variants))))
        case "payment twice":
            steps.append(steps[-1])
        case "late change":
            steps.insert(receipt_index, replace(steps[0], activity="Change"))
        case "swap":
            steps[receipt_index], steps[invoice_index] = steps[invoice_index], steps[receipt_index]
        case "extra step":
            steps.insert(int(rng.integers(len(steps))), _Step("Override"))
    return steps


def build_rules(directory: Path) -> dict[str, Any]:
    """Return the purchase-to-pay rules for the simulated log, with a model in `directory`."""
    import pm4py

    model = pm4py.convert_to_bpmn(pm4py.parse_process_tree(PROCESS_TREE))
    pm4py.write_bpmn(model, str(directory / "model.bpmn"), auto_layout=False)
    rules = tomllib.loads(RULES_PATH.read_text())
    rules["activities"] = dict.fromkeys(rules["activities"], ()) | {
        "order": "Order",
        "approval": "Approve",
        "change": "Change",
        "receipt": "Receive",
        "invoice": "Invoice",
        "cancel_invoice": "Cancel",
        "payment": "Pay",
    }
    rules["three_way_match"]["quantity_key"] = "quantity"
    rules["duplicate_invoices"]["reference_key"] = "reference"
    rules["duplicate_payments"]["reference_key"] = "reference"
    rules["split_orders"]["limit"] = {"EUR": _LIMIT, "USD": _LIMIT}
    rules["conformance"] = {"model": str(directory / "model.bpmn")}
    return rules


def measure_checks(case_count: int, seed: int, rules: dict[str, Any]) -> pd.DataFrame:
    """Return the planted, found and falsely flagged cases per check and violation."""
    rows = []
    clean_log = simulate_purchases(case_count, seed)[0]
    for check, violations in VIOLATIONS.items():
        for violation in ["", *violations]:
            log, planted = (
                simulate_purchases(case_count, seed, violation) if violation else (clean_log, set())
            )
            audit = cn.run_checks(log, rules, checks=[check])
            assert audit.complete, audit
            flagged = set(audit.table["case"])
            rows.append(
                (
                    check,
                    violation or "(clean)",
                    len(planted),
                    len(flagged & planted),
                    len(flagged - planted),
                )
            )
    return pd.DataFrame(rows, columns=["check", "violation", "planted", "found", "false"])


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        rules = build_rules(Path(directory))
        results = measure_checks(2_000, 1, rules)
    print(results.to_string(index=False))


if __name__ == "__main__":
    main()
