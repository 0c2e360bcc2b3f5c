"""The advice, on simulated services whose effects are known."""

import json

import numpy as np
import pandas as pd
import pytest

import pm4py_casenotion as cn
from benchmarks.games_services import OPTIONS, SERVICES, Simulation, build_service_log
from pm4py_casenotion.io.tables import write_table
from tests.model_files.fixtures import FIXTURE_DIRECTORY, compute_fingerprint


def get_supported_actions(game):
    is_supported = game.advice["verdict"] == "supported"
    assert is_supported.equals(~game.advice["within_noise"])
    return game.advice.loc[is_supported, "action"].tolist()


def get_call_row(game):
    (row,) = game.advice.query("action == 'call'").itertuples()
    return row


@pytest.mark.parametrize("effect", [0, 0.1])
@pytest.mark.parametrize("name", SERVICES)
def test_advice_recovers_true_effect(name, effect):
    game = cn.discover_game(build_service_log(name, effect), **OPTIONS)
    assert get_supported_actions(game) == (["call"] if effect else [])
    assert get_call_row(game).effect == pytest.approx(effect, abs=0.045)


def test_adjust_for_selects_columns():
    log = build_service_log("column_confounder", 0.1)
    assert cn.discover_game(log, **OPTIONS).adjusted_columns == ["lead"]
    assert get_supported_actions(cn.discover_game(log, **OPTIONS, adjust_for=[])) == ["mail"]


def test_columns_recorded_after_choice_are_not_adjusted_for():
    simulation = Simulation(0, 4000)
    is_called = simulation.add_choice(0.5)
    is_engaged = simulation.add_choice(0.3 + 0.4 * is_called, "demo", "faq")
    for _ in range(3):
        simulation.add_pages(1, is_engaged & simulation.draw(0.8))
    log = simulation.build_log(0.3 + 0.3 * is_engaged)
    activities = log.groupby("case")["activity"]
    is_bought = activities.transform("last") == "buy"
    log = log.assign(
        status=is_bought.map({True: "won", False: "lost"}),
        cancel_reason=np.where(~is_bought & (log["case"] % 2 == 0), "price", None),
        channel=np.where(is_called, "call", "mail")[log["case"]],
        event_count=activities.transform("size"),
        rating=np.where(log["activity"] == "demo", log["case"] % 5, np.nan),
    )
    game = cn.discover_game(log, **OPTIONS)
    assert game.adjusted_columns == []
    assert game.effects.leaking_columns == ["status", "cancel_reason", "channel", "event_count"]
    assert get_call_row(game).effect == pytest.approx(0.12, abs=0.04)


@pytest.mark.parametrize("is_numeric", [False, True])
def test_choice_without_overlap_is_not_identifiable(is_numeric):
    simulation = Simulation(0, 4000)
    scores = simulation.rng.random(4000)
    simulation.columns["score"] = scores if is_numeric else scores > 0.6
    simulation.add_choice(scores > 0.6)
    row = get_call_row(cn.discover_game(simulation.build_log(0.2 + 0.5 * scores), **OPTIONS))
    assert (row.verdict, np.isnan(row.effect)) == ("not identifiable", True)
    assert row.reason.endswith("the choice follows score")


def test_announced_coin_toss_gives_no_advice_and_no_bound():
    simulation = Simulation(0, 2000)
    is_approved = simulation.add_choice(0.26, "approve", "reject")
    game = cn.discover_game(simulation.build_log(is_approved), **OPTIONS)
    assert game.success_probability == pytest.approx(1)
    assert set(game.advice["verdict"]) == {"not identifiable"}
    assert "100.0%" not in repr(game)


def test_equal_actions_at_two_stages_have_separate_effects():
    simulation = Simulation(0, 4000)
    is_called_early = simulation.add_choice(0.5)
    simulation.add_step("quote")
    is_called_late = simulation.add_choice(0.5)
    log = simulation.build_log(0.4 + 0.15 * is_called_early - 0.1 * is_called_late)
    game = cn.discover_game(log, **OPTIONS)
    supported = game.advice.query("not within_noise")
    assert supported[["activity", "action"]].to_numpy().tolist() == [
        ["start", "call"],
        ["quote", "mail"],
    ]
    assert game.states.loc[supported.index, "activity"].tolist() == ["start", "quote"]
    assert game.expected_gain.low < 0.075 + 0.05 < game.expected_gain.high


def test_contexts_with_opposite_effects_are_not_pooled():
    simulation = Simulation(0, 4000)
    is_warm = simulation.add_choice(0.5, "pricing", "blog")
    log = simulation.build_log(0.4 + 0.15 * (simulation.add_choice(0.5) == is_warm))
    supported = cn.discover_game(log, **OPTIONS).advice.query("not within_noise")
    assert supported.set_index("activity")["action"].to_dict() == {
        "pricing": "call",
        "blog": "mail",
    }


def test_only_best_of_several_actions_is_supported():
    simulation = Simulation(0, 6000)
    codes = simulation.rng.integers(0, 3, 6000)
    simulation.add_step(np.array(["mail", "gift", "call"])[codes])
    game = cn.discover_game(simulation.build_log(np.array([0.2, 0.5, 0.6])[codes]), **OPTIONS)
    assert game.advice.set_index("action")["verdict"].to_dict() == {
        "call": "supported",
        "mail": "contradicted",
        "gift": "inconclusive",
    }


def test_expected_gain_counts_repeated_choice_once_if_last_one_decides():
    simulation = Simulation(0, 20_000)
    is_active, is_called = simulation.draw(1), simulation.draw(0)
    for _ in range(3):
        simulation.add_step("question", is_active)
        is_called = np.where(is_active, simulation.add_choice(0.5, is_active=is_active), is_called)
        is_active &= simulation.draw(0.6)
    game = cn.discover_game(simulation.build_log(0.3 + 0.3 * is_called), **OPTIONS)
    assert game.expected_gain.rate == pytest.approx(0.15, abs=0.02)


def test_faster_outcome_at_end_of_log_is_not_an_effect():
    simulation = Simulation(0, 20_000)
    is_called = simulation.add_choice(0.5)
    log = simulation.build_log(0.5)
    delays = (log["activity"] == "leave") | ((log["activity"] == "buy") & ~is_called[log["case"]])
    log["timestamp"] += pd.to_timedelta(100 * delays, unit="D")
    log = log[log["timestamp"] < pd.Timestamp("2024-10-26", tz="UTC")]
    assert get_call_row(cn.discover_game(log, **OPTIONS)).effect == pytest.approx(0, abs=0.03)


def test_interval_widens_if_journeys_of_one_user_correlate():
    simulation = Simulation(0, 3000)
    users = np.arange(3000) // 3
    simulation.add_choice(simulation.draw(0.5)[users])
    log = simulation.build_log(np.where(simulation.draw(0.5), 0.9, 0.1)[users])
    independent, clustered = (
        get_call_row(cn.discover_game(table, **OPTIONS))
        for table in (log, log.assign(user=users[log["case"]]))
    )
    assert clustered.effect_high - clustered.effect > 1.3 * (
        independent.effect_high - independent.effect
    )


def test_e_value_matches_closed_form():
    row = get_call_row(cn.discover_game(build_service_log("direct", 0.1), **OPTIONS))
    ratio = row.observed_with / row.observed_without
    assert row.e_value == pytest.approx(ratio + np.sqrt(ratio * (ratio - 1)), abs=0.03)
    assert 1 < row.e_value_low < row.e_value


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_guessed_actors_give_no_advice_until_confirmed(tmp_path, suffix):
    names = {"call": "delivery_courier", "mail": "delivery_pickup"}
    log = build_service_log("direct", 0.2, journey_count=500).drop(columns="actor")
    log = log.replace({"activity": names})
    draft, path = cn.draft_actors(log), tmp_path / f"actors{suffix}"
    write_table(draft, path)
    game = cn.discover_game(log, **OPTIONS | {"actors": path})
    assert game.advice.empty
    assert "only guessed to be the provider's steps" in repr(game)
    write_table(draft.assign(confirmed="Yes"), path)
    game = cn.discover_game(log, **OPTIONS | {"actors": path})
    assert get_supported_actions(game) == ["delivery_courier"]
    with pytest.raises(cn.CaseNotionError, match="must hold 'yes' or 'no', got 'maybe'"):
        cn.discover_game(log, **OPTIONS | {"actors": draft.assign(confirmed="maybe")})


def test_game_without_actors_has_bottlenecks_and_no_advice(sample_journeys, tmp_path):
    game = cn.discover_game(sample_journeys, success="subscribe", failure="cancel")
    cn.write_model(game, tmp_path / "game.zip")
    stored_game = cn.read_model(tmp_path / "game.zip")
    assert stored_game.bottlenecks["activity"].iloc[0] == "request ID check"
    assert stored_game.advice.empty
    assert stored_game.expected_gain is None
    assert cn.insert_game(sample_journeys, stored_game)["casenotion:fits_game"].all()


def test_stored_game_keeps_advice(sample_game, tmp_path):
    cn.write_model(sample_game, tmp_path / "game.zip")
    stored_game = cn.read_model(tmp_path / "game.zip")
    pd.testing.assert_frame_equal(stored_game.advice, sample_game.advice)
    assert stored_game.findings() == sample_game.findings()


def test_format_1_game_keeps_recorded_advice_values():
    advice = cn.read_model(FIXTURE_DIRECTORY / "v1" / "game.zip").advice
    recorded = json.loads((FIXTURE_DIRECTORY / "v1_tables" / "game.json").read_text("utf-8"))
    assert compute_fingerprint([advice.index.names, advice.index]) == recorded["advice.index"]
    assert compute_fingerprint(advice.columns[:15]) == recorded["advice.columns"]
    for column in advice.columns[:15].drop(["within_noise", "advice"]):
        assert compute_fingerprint(advice[column]) == pytest.approx(recorded[f"advice[{column}]"])


def test_format_1_game_has_no_supported_advice():
    game = cn.read_model(FIXTURE_DIRECTORY / "v1" / "game.zip")
    assert game.advice[["action", "verdict", "within_noise"]].to_numpy().tolist() == [
        ["offer a call", "not identifiable", True]
    ]
    assert "no verified advice" in repr(game)
    assert "choose" not in repr(game)
