"""Correlation finds keys and chains, separates partial keys, and is selected by default."""

import numpy as np
import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cases.estimation import ESTIMATED
from tests.cases.business_logs import (
    CASE,
    CONFIDENCE,
    REASON,
    STEPS,
    add_case_attribute,
    add_chain,
    compute_exact_share,
    number_documents,
    simulate_orders,
)

ORDERS = simulate_orders()
CHAIN = add_chain(ORDERS)
PARTIAL = add_case_attribute(add_case_attribute(ORDERS, "buyer", 20), "product", 4, seed=2)


def test_plain_id_becomes_case_id():
    log = ORDERS.assign(x="PO" + ORDERS["true_case"].astype(str))
    result = cn.segment(log)
    assert result[CASE].equals(result["x"])
    assert result[ESTIMATED].all()
    assert "correlated by equal 'x'" in repr(cn.discover_case_notion(log))


def test_composite_key_is_found():
    log = ORDERS.assign(a=ORDERS["true_case"] % 17 + 1, b=ORDERS["true_case"] // 17 + 1)
    assert compute_exact_share(cn.segment(log)) == 1


@pytest.mark.parametrize("prefixes", [("PO", "INV"), ("", "")], ids=["distinct", "colliding"])
@pytest.mark.parametrize("has_user", [True, False])
def test_chain_joins_payments_to_orders(prefixes, has_user):
    log = add_chain(ORDERS, *prefixes)
    assert compute_exact_share(cn.segment(log if has_user else log.drop(columns="user"))) == 1


def test_reason_names_reference():
    result = cn.segment(add_chain(simulate_orders(3, days=1)))
    payment = result[result["activity"] == STEPS[3]].iloc[0]
    assert (
        payment[REASON] == f"invoice_no {payment['invoice_no']} refers to order_no {payment[CASE]}"
    )
    assert compute_exact_share(result) == 1


@pytest.mark.parametrize("offset", [0, 50, 10_000])
def test_document_and_reference_columns_with_colliding_ranges(offset):
    step = ORDERS["activity"].map(STEPS.index).to_numpy()
    numbers = np.array([number_documents(ORDERS, index) + index * offset for index in range(4)])
    rows = np.arange(len(step))
    log = ORDERS.assign(
        document=numbers[step, rows], reference=np.where(step, numbers[step - 1, rows], np.nan)
    )
    assert compute_exact_share(cn.segment(log)) == 1


def test_numbers_that_restart_in_each_company():
    log = add_chain(add_case_attribute(ORDERS, "company", 3), scope="company")
    assert compute_exact_share(cn.segment(log)) == 1


@pytest.mark.parametrize("template", ["{};{}", "{}, {}", "['{}', '{}']"])
def test_list_cell_joins_its_documents(template):
    log = CHAIN.copy()
    row = log.index[log["invoice_no"] == "INV1"][-1]
    log.loc[row, "invoice_no"] = template.format("INV1", "INV2")
    sizes = cn.segment(log)[CASE].value_counts()
    assert sizes.value_counts().to_dict() == {4: 298, 8: 1}


@pytest.mark.parametrize("value", ["0", "n/a", "COLLECTIVE"])
def test_hub_value_merges_no_cases(value):
    is_hub = (CHAIN["true_case"] % 3 == 0) & CHAIN["invoice_no"].notna()
    log = CHAIN.assign(invoice_no=CHAIN["invoice_no"].mask(is_hub, value))
    result = cn.segment(log)
    assert len(result) == len(log)
    assert (result.groupby(CASE)["true_case"].nunique() == 1).all()
    assert result[REASON].str.startswith("fits no case").sum() == 100
    assert "a case of their own: 100" in repr(cn.discover_case_notion(log))


@pytest.mark.parametrize("value", ["0", "PENDING"])
def test_hub_value_in_place_of_an_empty_cell(value):
    assert compute_exact_share(cn.segment(CHAIN.fillna({"invoice_no": value}))) == 1


def test_hub_value_in_a_plain_key():
    key = ("PO" + ORDERS["true_case"].astype(str)).mask(ORDERS["true_case"] % 4 == 0, "MISC")
    result = cn.segment(ORDERS.assign(key=key))
    assert result[CASE].value_counts().max() == 4
    assert compute_exact_share(result) >= 0.75


def test_long_list_merges_no_cases():
    payment = CHAIN.tail(1).assign(invoice_no=";".join(f"INV{n}" for n in range(1, 200)))
    sizes = cn.segment(pd.concat([CHAIN, payment], ignore_index=True))[CASE].value_counts()
    assert sizes.value_counts().to_dict() == {4: 300, 1: 1}


def test_partial_key_is_separated_with_calibrated_confidence():
    result = cn.segment(PARTIAL)
    assert compute_exact_share(result) > 0.85
    is_right = result["true_case"] == result.groupby(CASE)["true_case"].shift()
    is_link = result.duplicated(CASE)
    assert is_right[is_link & (result[CONFIDENCE] >= 0.9)].mean() > 0.95
    assert result.loc[is_link & ~is_right, CONFIDENCE].mean() < 0.85


def test_stored_model_applies_to_another_log(tmp_path):
    cn.write_model(cn.discover_case_notion(PARTIAL), tmp_path / "model.zip")
    assert cn.segment(PARTIAL, tmp_path / "model.zip").equals(cn.segment(PARTIAL))
    other = add_case_attribute(
        add_case_attribute(simulate_orders(seed=5), "buyer", 20), "product", 4, 2
    )
    assert compute_exact_share(cn.segment(other, tmp_path / "model.zip")) > 0.85
    with pytest.raises(cn.CaseNotionError, match="column 'buyer'"):
        cn.segment(other.drop(columns="buyer"), tmp_path / "model.zip")


@pytest.mark.parametrize("log", [CHAIN, PARTIAL, ORDERS], ids=["chain", "partial", "no key"])
def test_known_ids_are_kept_and_extended(log):
    is_known = np.random.default_rng(0).random(len(log)) < 0.5
    known_ids = ("c" + log["true_case"].astype(str)).where(is_known)
    result = cn.segment(log.assign(**{CASE: known_ids})).sort_index()
    assert result[CASE][is_known].equals(known_ids[is_known])
    assert result[ESTIMATED].tolist() == (~is_known).tolist()
    assert result[CASE].notna().all()
    if log is not ORDERS:
        assert compute_exact_share(result) > 0.9


def test_examples_are_kept_and_select_the_notion():
    log = ORDERS.assign(item=ORDERS["true_case"] + 1, order=ORDERS["true_case"] // 2 + 1)
    examples = log[log["order"] <= 15]
    result = cn.segment(log, examples=examples.assign(**{CASE: examples["order"]}))
    assert result[CASE].nunique() == 150
    assert (result[REASON] == "shown by the examples").sum() == len(examples)


def test_corrected_uncertain_cases_serve_as_examples():
    excerpts = cn.discover_case_notion(PARTIAL).uncertain_cuts(5)
    result = cn.segment(PARTIAL, examples=excerpts)
    assert (result[REASON] == "shown by the examples").sum() == len(excerpts) > 0


def test_candidates_list_order_and_item():
    log = ORDERS.assign(item=ORDERS["true_case"] + 1, order=ORDERS["true_case"] // 2 + 1)
    model = cn.discover_case_notion(log)
    assert model.candidates["cases"].to_dict() == {"item": 300, "order": 150}
    assert model.candidates["probability"].sum() == pytest.approx(1)
    assert cn.segment(log, model, candidate="order")[CASE].nunique() == 150
    with pytest.raises(cn.CaseNotionError, match="Did you mean 'order'"):
        cn.segment(log, model, candidate="orders")


def test_user_key_forces_cutting():
    assert cn.discover_case_notion(CHAIN, user_key="user").variant == "auto"


@pytest.mark.parametrize("variant", [None, "correlation"])
def test_log_without_key_yields_work_sessions(variant):
    log = ORDERS.rename(columns={"user": "resource"})
    assert (
        "work sessions, not business cases"
        in repr(cn.discover_case_notion(log, variant=variant)).partition("\n")[0]
    )
    assert cn.segment(log, variant=variant)[CONFIDENCE].max() < 0.5
    assert "Reliability" not in repr(cn.discover_case_notion(log, variant=variant))


@pytest.mark.parametrize("visit_count", [600, 8000])
def test_shop_log_with_product_and_session_columns_is_cut(visit_count):
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 5, visit_count)
    visit = np.repeat(np.arange(visit_count), lengths)
    step = pd.Series(visit).groupby(visit).cumcount()
    seconds = rng.integers(10**7, size=visit_count)[visit] + 20 * step
    log = pd.DataFrame(
        {
            "user": rng.integers(1, visit_count // 5, visit_count)[visit],
            "activity": np.array(["view", "zoom", "cart", "buy"])[step],
            "timestamp": pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, unit="s"),
            "product": rng.integers(1, visit_count // 3, visit_count)[visit],
            "basket": visit + 1,
        }
    )
    assert cn.segment(log).equals(cn.segment(log, variant="auto"))


def test_suggest_follows_chain_and_rejects_amount():
    log = CHAIN.assign(amount=CHAIN["true_case"] * 1.37 + 0.01).drop(columns="true_case")
    ranking = cn.suggest_case_id(log)
    assert (
        ranking.loc[ranking["verdict"] == "likely", "candidate"].iloc[0] == "order_no > invoice_no"
    )
    assert (
        not ranking.loc[ranking["verdict"] == "likely", "candidate"]
        .str.contains("amount|user")
        .any()
    )
    assert compute_exact_share(cn.insert_case_id(CHAIN, ranking.iloc[0])) == 1


def test_inserted_case_id_is_not_estimated():
    assert ESTIMATED not in cn.insert_case_id(cn.segment(CHAIN), "true_case")
