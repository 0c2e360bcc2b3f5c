import tomllib
from importlib.metadata import entry_points
from pathlib import Path

import pandas as pd
import pytest

import pm4py_casenotion as cn

pytestmark = pytest.mark.skipif(
    not entry_points(group="pm4py_casenotion", name="audit"), reason="the plugin is not installed"
)
MATCH = {"order": "order", "receipt": "receive", "invoice": "invoice"}
BASE_CASE = "order 100, change 100, receive 100, return 100, receive 100, invoice 100, cancel 100"


def build_log(**cases):
    """Parse steps such as "invoice 100 A-1": activity, amount and detail, one hour apart."""
    rows = []
    for number, (case, steps) in enumerate(cases.items()):
        for hour, step in enumerate(steps.split(", ")):
            activity, amount, detail, *_ = [*step.split(), None, None]
            time = pd.Timestamp("2024-03-04 08:00") + pd.Timedelta(days=number, hours=hour)
            rows.append((case, activity, time, "ann", "v1", float(amount or "nan"), detail))
    return pd.DataFrame(
        rows, columns=["case", "activity", "timestamp", "user", "vendor", "amount", "detail"]
    )


def run_check(check, log, **options):
    audit = cn.run_checks(log, {check: options})
    assert audit.complete
    return audit


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("order 100, receive 60, invoice 60, receive 40, invoice 41.5", []),
        ("order 100, receive 100, invoice 50", []),
        ("order 100, change 150, receive 150, invoice 150", []),
        ("order 100, receive 100, invoice 130, cancel -130, invoice 100", []),
        ("order 100, receive 100, invoice 130, invoice -30", []),
        ("order 100, receive 100, invoice 102.01", [["above order", 2.01]]),
        ("order 100, receive 60, invoice 100", [["above receipts", 40]]),
        ("order 100, receive 100, return 100, invoice 100", [["no receipt", 100]]),
        ("receive 100, invoice 100", [["no order", 100]]),
    ],
)
def test_three_way_match_compares_net_totals(steps, expected):
    reversals = {"change": "change", "cancel_receipt": "return", "cancel_invoice": "cancel"}
    table = run_check(
        "three_way_match", build_log(a=BASE_CASE, b=steps), **MATCH, **reversals
    ).table
    assert table.reindex(columns=["kind", "excess"]).to_numpy().tolist() == expected


def test_three_way_match_compares_quantities_and_prices():
    log = build_log(
        a="order 100 10, receive nan 5, invoice 50 5",
        b="order 100 10, receive nan 5, invoice 80 5",
        c="order 100 10, receive nan 5, invoice 60 6",
        d="order 100 10, receive nan, invoice 60 6",
    )
    audit = run_check("three_way_match", log, **MATCH, quantity_key="detail")
    assert audit.table[["case", "kind", "excess"]].to_numpy().tolist() == [
        ["b", "price", 30],
        ["c", "quantity", 10],
    ]
    assert audit.get_unchecked_events("three_way_match")["case"].tolist() == ["d"]


def test_three_way_match_does_not_compare_currencies():
    log = build_log(a="order 100, receive 100, invoice 130").assign(currency=["EUR", "EUR", "USD"])
    assert run_check("three_way_match", log, **MATCH).status.iloc[0]["status"] == "not checked"


def test_repeated_case_amount_is_not_a_document_amount():
    steps = "order 100, receive 100, invoice 100, receive 100, invoice 100"
    log = build_log(**{f"c{number}": steps for number in range(30)}, bad="order 5, invoice 5")
    audit = run_check("three_way_match", log, **MATCH)
    assert audit.table["case"].tolist() == ["bad"]
    assert "Amounts were not compared" in audit.describe_rule("three_way_match")
    assert run_check("duplicate_invoices", log, invoice="invoice", covered_by="receive").table.empty


@pytest.mark.parametrize(
    ("steps", "expected_count"),
    [
        ("invoice 100, pay 100, pay 100", 1),
        ("invoice 100, pay 50, pay 50", 0),
        ("invoice 100, pay 50, pay 50, pay 50", 1),
        ("invoice 100, pay 100, reverse 100, pay 100", 0),
        ("invoice 100, cancel 100, invoice 100, pay 100, pay 100", 1),
    ],
)
def test_duplicate_payments_accept_instalments_and_reversals(steps, expected_count):
    log = build_log(a="invoice 1, cancel 1, pay 1, reverse 1", b=steps)
    options = {"cancel": "reverse", "covered_by": "invoice", "cancel_cover": "cancel"}
    assert (
        len(run_check("duplicate_payments", log, payment="pay", **options).table) == expected_count
    )


@pytest.mark.parametrize(
    ("first", "second", "is_duplicate"),
    [
        ("INV-0017", "inv17", True),
        ("17", "17A", True),
        ("17", "18", False),
        ("JAN-24", "FEB-24", False),
    ],
)
def test_duplicate_invoices_match_references_across_cases(first, second, is_duplicate):
    log = build_log(a=f"invoice 80 {first}", b=f"invoice 80 {second}")
    table = run_check("duplicate_invoices", log, invoice="invoice", reference_key="detail").table
    assert (
        table.reindex(columns=["case", "other_case"]).to_numpy().tolist()
        == [["b", "a"]] * is_duplicate
    )


def test_instalments_in_estimated_cases_are_not_checked():
    log = build_log(a="invoice 100 7, pay 50 7, pay 50 7").drop(columns="case")
    options = {"payment": "pay", "covered_by": "invoice", "reference_key": "detail"}
    audit = run_check("duplicate_payments", cn.segment(log, variant="timeout"), **options)
    assert audit.status.iloc[0]["status"] == "not checked"


def test_line_items_of_one_invoice_are_not_duplicates():
    log = build_log(a="invoice 80 7", b="invoice 80 7").assign(timestamp="2024-03-04 09:00")
    options = {"invoice": "invoice", "reference_key": "detail"}
    assert run_check("duplicate_invoices", log, **options).table.empty
    log = pd.concat([log, log.assign(timestamp="2024-03-09 09:00")])
    assert run_check("duplicate_invoices", log, **options).table["case"].tolist() == ["a", "b"]


def test_split_orders_need_one_vendor_user_and_window():
    log = build_log(
        a="order 600 p", b="order 600 q", c="order 1500 r", d="order 500 s", e="order 500 t"
    )

    def find_cases(log, **options):
        audit = run_check(
            "split_orders", log, order="order", **{"limit": 1000, "days": 1} | options
        )
        return "".join(sorted(audit.table["case"]))

    assert find_cases(log) == "ab"
    assert find_cases(log, days=2) == "abd"
    assert find_cases(log, limit=[1000, 2000]) == "abc"
    assert find_cases(log.assign(vendor=list("vwvvv"))) == ""
    assert find_cases(log.assign(user=list("vwvvv"))) == ""
    assert find_cases(log.assign(user=list("vwvvv")), same_user=False) == "ab"
    assert find_cases(log.assign(detail=list("ppqrs")), order_number_key="detail") == ""
    log = log.assign(currency=["EUR", "USD", "EUR", "USD", "USD"])
    assert find_cases(log, limit={"EUR": 1000, "usd": 900}) == "de"
    with pytest.warns(cn.CaseNotionWarning, match="table by currency"):
        cn.run_checks(log, {"split_orders": {"order": "order", "limit": 1000}})


def test_changes_after_approval_accept_timely_reapproval():
    log = build_log(
        a="change, approve, pay",
        b="approve, change, pay",
        c="approve, change, approve, pay",
        d="approve, change, pay, approve",
        e="change, pay",
    )
    options = {"approval": "approve", "change": "change"}
    for extra, expected in (
        ({}, "b"),
        ({"before": "pay"}, "bd"),
        ({"allow_reapproval": False}, "bcd"),
    ):
        audit = run_check("changes_after_approval", log, **options, **extra)
        assert "".join(audit.table["case"]) == expected
        assert audit.status.iloc[0]["cases_checked"] == 4


@pytest.fixture(params=["bpmn", "pnml"])
def model_path(request, tmp_path):
    import pm4py

    tree = pm4py.parse_process_tree("->('order', +('receive', 'invoice'), 'approve', 'pay')")
    path = str(tmp_path / f"model.{request.param}")
    if request.param == "bpmn":
        pm4py.write_bpmn(pm4py.convert_to_bpmn(tree), path, auto_layout=False)
    else:
        pm4py.write_pnml(*pm4py.convert_to_petri_net(tree), path)
    return Path(path)


def test_conformance_groups_deviations_by_kind(model_path):
    log = build_log(
        fits="order, invoice, receive, approve, pay",
        skips="order, invoice, approve, pay",
        repeats="order, invoice, receive, approve, pay, pay",
        swaps="order, approve, invoice, receive, pay",
        adds="order, invoice, call, receive, approve, pay",
        stops="order",
        tied="pay, approve, receive, invoice, order",
        open="order, invoice",
    )
    log.loc[log["case"] == "tied", "timestamp"] = log["timestamp"].min()
    rules_path = model_path.with_name("rules.toml")
    rules_path.write_text(f"[conformance]\nmodel = '{model_path.name}'")
    audit = cn.run_checks(log, rules_path)
    assert {row.case: (row.kind, row.step) for row in audit.table.itertuples()} == {
        "skips": ("skipped", "receive"),
        "repeats": ("repeated", "pay"),
        "swaps": ("out of order", "approve"),
        "adds": ("unexpected", "call"),
        "stops": ("stopped early", "order"),
    }
    assert audit.by_kind["cases"].tolist() == [1] * 5
    assert audit.get_unchecked_events("conformance")["case"].tolist() == ["open"]


def test_conformance_maps_activities(model_path):
    log = build_log(a="PO, GR, IR, approve, note, pay")
    with pytest.warns(cn.CaseNotionWarning, match="Map them in activities"):
        cn.run_checks(log, {"conformance": {"model": model_path}})
    activities = {"order": "PO", "receive": "GR", "invoice": "IR"}
    audit = run_check(
        "conformance", log, model=model_path, activities=activities, ignore_unmodeled=True
    )
    assert audit.status.iloc[0]["status"] == "passed"


def test_purchase_to_pay_rules_need_only_an_activity_mapping():
    rules = tomllib.loads((Path(__file__).parents[1] / "purchase_to_pay.toml").read_text())
    mapping = {"order": "order", "receipt": "receive", "invoice": "invoice", "payment": "pay"}
    rules["activities"] = dict.fromkeys(rules["activities"], "") | mapping
    log = build_log(a="order 100, receive 100, invoice 100, pay 100, pay 100")
    audit = cn.run_checks(log, rules)
    assert audit.complete
    assert audit.status.loc["Paid twice", "amount"] == 100
    assert audit.describe_rule("Changed after approval").startswith("not checked. No activity is")
