"""Drivers: planted ones come first, and nothing that follows from the outcome is one."""

import numpy as np
import pytest

import pm4py_casenotion as cn
from benchmarks.funnel_logs import EFFECTS, GOAL, NULLS, simulate_shop


@pytest.mark.parametrize(("scenario", "expected"), EFFECTS.items())
def test_planted_driver_is_the_only_one(scenario, expected):
    drivers = cn.discover_funnel(simulate_shop(scenario), goal=GOAL).drivers
    assert len(drivers) == 1
    assert drivers["name"][0].startswith(expected)
    assert drivers["low"][0] < drivers["difference"][0] < drivers["high"][0]


@pytest.mark.parametrize("scenario", NULLS)
def test_null_log_has_no_driver(scenario):
    funnel = cn.discover_funnel(simulate_shop(scenario), goal=GOAL)
    assert funnel.drivers.empty
    assert "No attribute or earlier activity" in repr(funnel)


def test_consequences_of_the_outcome_are_listed_as_excluded():
    excluded = cn.discover_funnel(simulate_shop("leaks"), goal=GOAL).excluded
    assert {"status", "revenue", "is_refunded", "click_count", "cancel"} <= set(excluded["name"])


def test_driver_is_located_at_its_step():
    funnel = cn.discover_funnel(simulate_shop("attribute"), goal=GOAL)
    driver = funnel.drivers.iloc[0]
    assert driver[["value", "compared_with", "step"]].tolist() == ["cash", "card", "checkout"]
    assert driver["step_rate"] == pytest.approx(0.53, abs=0.04)
    assert driver["step_rate_otherwise"] == pytest.approx(0.9, abs=0.03)
    assert "payment = cash" in funnel.plot.drivers().to_svg()


def test_alternative_activities_are_compared_with_each_other():
    funnel = cn.discover_funnel(simulate_shop("alternative"), goal=GOAL)
    driver = funnel.drivers.iloc[0]
    assert driver[["name", "compared_with"]].tolist() == ["pay by cash", "pay by card"]
    assert driver["rate_otherwise"] == pytest.approx(0.9, abs=0.03)
    assert "pay by card" not in funnel.steps["activity"].tolist()


def test_proxy_of_a_stronger_driver_is_not_listed():
    log = simulate_shop("attribute")
    is_flipped = (np.random.default_rng(1).random(4000) < 0.2)[log["case"]]
    log["is_rural"] = (log["payment"] == "cash") != is_flipped
    assert cn.discover_funnel(log, goal=GOAL).drivers["name"].tolist() == ["payment"]
    drivers = cn.discover_funnel(log, goal=GOAL, ignore="payment").drivers
    assert drivers["driver"].tolist() == ["is_rural = True"]


@pytest.mark.parametrize("name", ["true_payment", "casenotion:payment"])
def test_reserved_columns_are_not_drivers(name):
    log = simulate_shop("attribute").rename(columns={"payment": name})
    assert cn.discover_funnel(log, goal=GOAL).drivers.empty


def test_attributes_limit_the_tested_columns():
    log = simulate_shop("attribute")
    assert cn.discover_funnel(log, goal=GOAL, attributes=["device"]).drivers.empty


def test_numbers_stored_as_text_are_split_at_thresholds():
    log = simulate_shop("number").astype({"age": str})
    assert cn.discover_funnel(log, goal=GOAL).drivers["driver"][0].startswith("age over ")


def test_placeholder_before_the_first_value_is_skipped():
    log = simulate_shop("late attribute").fillna({"payment": "(not set)"})
    assert cn.discover_funnel(log, goal=GOAL).drivers["driver"].tolist() == ["payment = cash"]


def test_attributes_of_late_cases_are_not_drivers():
    log = cn.sample_log("journeys", journeys=4000).drop(columns="device")
    start_times = log.groupby("case")["timestamp"].transform("min")
    log["order_number"] = start_times.rank(method="dense") + 45_000
    log["is_new_release"] = start_times > log["timestamp"].max() - np.timedelta64(5, "D")
    funnel = cn.discover_funnel(log, goal="subscribe")
    assert "attribute" not in funnel.drivers["kind"].tolist()
    assert "order_number" in funnel.excluded["name"].tolist()
