"""Bottlenecks, advice, bootstrap and comparison, on logs with known results."""

import numpy as np
import pandas as pd
import pytest

import pm4py_casenotion as cn
from tests.journeys.logs import (
    OUTCOME_OPTIONS,
    SAMPLE_OPTIONS,
    make_actors,
    make_game,
    make_log,
)

# The product of the sample's transition probabilities along the path that offers the call.
TRUE_Q1 = (0.8 + 0.15 * 0.9) * 0.6 * 0.92 * 0.88


@pytest.fixture(scope="module")
def funnel_game():
    """Of 100 users, 50 leave at the first step and 15 at the second."""
    log = make_log(("a lost", 50), ("a b lost", 15), ("a b c won", 35))
    return make_game(log)


def test_ranking_of_funnel_matches_closed_form(funnel_game):
    ranking = funnel_game.bottlenecks
    assert ranking["activity"].tolist() == ["a", "b"]
    assert ranking["flow"].tolist() == pytest.approx([2 * 50 * 0.35, 2 * 15 * 0.7])
    assert ranking["lost"].tolist() == pytest.approx([17.5, 10.5])
    assert ranking[["journeys", "lost_to"]].to_numpy().tolist() == [[100, "lost"], [50, "lost"]]


def test_reduction_and_flows_of_funnel_match_closed_form(funnel_game):
    clusters = funnel_game.reduce()
    assert sorted(dict(clusters.nodes(data="success_probability")).values()) == [0, 0.35, 0.7, 1]
    assert sorted(
        state for _, states in clusters.nodes(data="states") for state in states
    ) == sorted(funnel_game.graph)
    flows = funnel_game.sankey().set_index(["source_success", "target_label"])
    assert flows.loc[(0.35, "failure"), ["change", "flow"]].tolist() == ["lost", 17.5]
    assert flows.loc[(0.7, "success"), "flow"] == pytest.approx(10.5)
    assert flows["flow"].sum() == pytest.approx(funnel_game.bottlenecks["flow"].sum())


def test_sample_game_recovers_planted_bottleneck_and_advice(sample_game):
    bottleneck, advice = sample_game.uncertainty.ranking.iloc[0], sample_game.advice.iloc[0]
    assert (bottleneck["activity"], bottleneck["rank_high"]) == ("request ID check", 1)
    assert bottleneck["flow_low"] < bottleneck["flow"] < bottleneck["flow_high"]
    assert (advice["activity"], advice["action"]) == ("confirm ID", "offer a call")
    assert advice["success_advised"] == pytest.approx(0.92 * 0.88, abs=0.05)
    assert not advice["within_noise"]
    low, high = sample_game.uncertainty.success_probability
    assert low < TRUE_Q1 < high < low + 0.12
    assert advice["advice"] in sample_game.findings()


def test_observed_play_ranks_states_avoided_by_best_strategy(sample_game):
    assert "send tips" not in set(sample_game.bottlenecks["activity"])
    observed_ranking = sample_game.ranking(play="observed")
    assert observed_ranking["activity"].iloc[:2].tolist() == ["request ID check", "send tips"]


@pytest.mark.parametrize(("success_count", "within_noise"), [(22, True), (38, False)])
def test_advice_marks_insignificant_differences(success_count, within_noise):
    log = make_log(
        ("mail won", 30),
        ("mail lost", 30),
        ("call won", success_count),
        ("call lost", 40 - success_count),
    )
    game = make_game(log, "mail", "call")
    row = game.advice.set_index("action").loc["call"]
    assert (row.observed_with, row.observed_without) == pytest.approx((success_count / 40, 0.5))
    assert row.success_now == pytest.approx((30 + success_count) / 100)
    assert row.success_advised == pytest.approx(success_count / 40, abs=0.03)
    assert (row.journeys, row.support, row.within_noise) == (100, 40, within_noise)
    assert row.advice.startswith("At the start, choose 'call'") != within_noise


def test_eagerness_interpolates_between_players():
    log = make_log(("ask help won", 20), ("ask won", 20), ("ask lost", 60))
    game = make_game(log, "help")
    curve = game.eagerness([-1, -0.5, 0, 0.5, 1])["success_probability"]
    assert curve.tolist() == pytest.approx([1, 0.7, 0.4, 0.325, 0.25])


def test_gas_by_steps_accumulates_weights(funnel_game):
    curve = funnel_game.gas_by_steps(6)
    assert curve["gas_loss"].tolist()[:3] == pytest.approx([0, 1, 11])
    assert curve["gas_gain"].iloc[-1] == pytest.approx(funnel_game.guaranteed_gas_gain)


@pytest.mark.parametrize("relearn", [True, False])
def test_bootstrap_of_funnel_matches_binomial_interval(funnel_game, relearn):
    result = funnel_game.bootstrap(150, relearn=relearn)
    assert result.success_probability == pytest.approx((0.26, 0.44), abs=0.03)
    assert result.samples.equals(funnel_game.bootstrap(150, relearn=relearn).samples)
    assert result.ranking["flow_low"].tolist() == pytest.approx([27, 14], abs=3)


def test_bootstrap_handles_resample_with_one_outcome():
    log = make_log(("a won", 1), ("a lost", 1))
    game = make_game(log)
    assert game.bootstrap(40).success_probability == (0, 1)


def test_sweep_equals_separately_learned_games(sample_journeys, sample_game):
    sweep, fine_grained_game = (
        sample_game.sweep([0.05, 1.8]),
        cn.discover_game(sample_journeys, **SAMPLE_OPTIONS, epsilon=1.8),
    )
    assert sweep["states"].tolist() == [len(sample_game.graph), len(fine_grained_game.graph)]
    assert sweep.loc[1.8, "success_probability"] == fine_grained_game.success_probability
    assert len(fine_grained_game.graph) > len(sample_game.graph)


def test_compare_games_detects_and_locates_planted_difference(sample_journeys):
    result = cn.compare_games(sample_journeys, by="device", resamples=60, **SAMPLE_OPTIONS)
    assert not result.within_noise
    assert result.difference == pytest.approx(TRUE_Q1 / 0.6 * (0.45 - 0.75), abs=0.06)
    assert result.losses.query("not within_noise").index[0] == "request ID check"


def simulate_offers(seed, journey_count):
    """Simulate a choice among 12 offers, of which the rarest have the highest success rates."""
    rng = np.random.default_rng(seed)
    offers = np.minimum(rng.geometric(0.3, journey_count), 12)
    is_won = rng.random(journey_count) < 0.2 + 0.06 * offers
    log = make_log(
        *(
            (f"offer{number} {'won' if success else 'lost'}", 1)
            for number, success in zip(offers, is_won, strict=True)
        )
    )
    return log, {
        **OUTCOME_OPTIONS,
        "actors": make_actors(log, *(f"offer{number}" for number in range(13))),
    }


def test_compare_games_corrects_for_group_size():
    results = []
    for seed in range(10):
        log, options = simulate_offers(seed, 3000)
        is_small = log["case"] < "c00100"
        results.append(
            cn.compare_games(log.assign(is_small=is_small), by="is_small", resamples=60, **options)
        )
    mean_q1 = np.mean(
        [result.table.loc["success_probability", ["first", "second"]] for result in results], axis=0
    )
    assert mean_q1[0] > mean_q1[1] + 0.3  # Fewer choices pass min_support in the smaller group.
    assert abs(np.mean([result.difference for result in results])) < 0.1
    assert sum(not result.within_noise for result in results) <= 1
    assert sum(not result.losses["within_noise"].all() for result in results) <= 1


def test_compare_finds_no_difference_for_identical_games(sample_game):
    result = sample_game.compare(sample_game, resamples=60)
    assert result.difference == 0
    assert result.losses["within_noise"].all()


def test_compare_rejects_games_with_different_options(sample_journeys, sample_game):
    with pytest.raises(cn.CaseNotionError, match="with the same options"):
        sample_game.compare(cn.discover_game(sample_journeys, **SAMPLE_OPTIONS, min_support=1))


def test_expected_gain_includes_supported_advice_only():
    first_stage = [("mail won", 40), ("mail lost", 160), ("call lost", 60)]
    second_stage = [
        ("call gift won", 16),
        ("call gift lost", 4),
        ("call wait won", 72),
        ("call wait lost", 48),
    ]
    log = make_log(*first_stage, *second_stage)
    game = make_game(log, "mail", "call", "gift", "wait")
    assert game.success_probability == pytest.approx(0.7 * 0.8)
    assert game.advice.query("not within_noise")["action"].tolist() == ["call"]
    assert game.observed_success_rate + game.expected_gain.rate == pytest.approx(0.44, abs=0.01)
    assert "bound on success (Q1) is 56.0%. That is not a forecast" in game.findings()[-1]


def test_compare_games_finds_no_difference_between_stationary_periods(sample_journeys):
    result = cn.compare_games(
        sample_journeys, split_at="2024-03-01", resamples=60, **SAMPLE_OPTIONS
    )
    assert result.within_noise
    assert "is within the noise" in repr(result)
    games = result.games.values()
    assert sum(game.journeys.journey_count + game.open_journeys for game in games) == 800


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "by=None and split_at=None"),
        ({"by": "case"}, "Two groups are needed"),
        ({"by": "device", "groups": ["phone", "tablet"]}, "Two groups are needed"),
        ({"split_at": "01/03/2024"}, "split_at='01/03/2024' is not a date"),
        ({"split_at": pd.Timestamp("2030-01-01")}, "split_at=.*leaves one period empty"),
    ],
)
def test_compare_games_rejects_invalid_grouping(sample_journeys, options, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        cn.compare_games(sample_journeys, **options, **SAMPLE_OPTIONS)


def test_notebook_html_escapes_labels():
    log = make_log((["<script>", "won"], 3), (["<script>", "lost"], 2))
    html = make_game(log)._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script>" not in html


def test_deterministic_game_has_no_bottleneck():
    log = make_log(("good won", 30), ("bad lost", 30))
    game = make_game(log, "good", "bad")
    assert game.bottlenecks.empty
    assert game.sankey().empty
    assert np.isclose(game.uncertainty.success_probability, 1).all()
    assert game.compare(game, resamples=10).within_noise
    assert game.advice["verdict"].tolist() == ["not identifiable"] * 2


@pytest.mark.parametrize("variant", ["alergia", "aalpy"])
def test_events_after_outcome_do_not_change_results(variant):
    log = make_log(
        ("ask mail call won mail call", 20),
        ("ask mail call lost mail", 10),
        ("ask mail lost call mail gift", 30),
    )
    options = {**OUTCOME_OPTIONS, "actors": make_actors(log, "mail", "gift"), "epsilon": 1e-30}
    full_game, truncated_game = (
        cn.discover_game(log, **options, variant=variant, cut_at_outcome=cut_at_outcome)
        for cut_at_outcome in (False, True)
    )
    assert full_game.success_probability == pytest.approx(1 / 3)
    assert full_game.advice.empty
    for game in full_game, truncated_game:
        assert game.bottlenecks["activity"].tolist() == ["mail", "call"]
        assert game.bottlenecks["lost"].tolist() == pytest.approx([10, 20 / 3])
        assert game.bottlenecks["journeys"].tolist() == [60, 30]
    values = full_game.states.groupby("activity")["success_probability"].max()
    assert values["mail (after success)"] == pytest.approx(1)
    assert values["mail (after failure)"] == pytest.approx(0)


def test_state_after_reversible_outcome_is_ranked():
    log = make_log(("ask lost call won", 30), ("ask lost call", 30))
    game = make_game(log)
    assert game.bottlenecks["activity"].tolist() == ["call (after failure)"]
    assert game.success_probability == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("ranking", {"play": "worst"}, "play='worst'"),
        ("sankey", {"decimals": -1}, "decimals=-1"),
        ("bootstrap", {"resamples": 1}, "resamples=1"),
        ("bootstrap", {"level": 95}, "level=95"),
        ("sweep", {"epsilons": [0, 1]}, "epsilons must be.*got 0 to 1"),
        ("eagerness", {"levels": 2}, "levels must be.*got 2"),
        ("gas_by_steps", {"steps": -1}, "steps.*-1"),
        ("bounded_success", {"max_steps": 2.5}, "max_steps.*got 2.5"),
        ("bounded_success", {"max_steps": range(10**12)}, "max_steps must have at most"),
        ("trade_offs", {"gas_cap": -1}, "gas_cap=-1"),
        ("to_prism", {"max_steps": 9}, "max_steps=9 and gas_range=None"),
    ],
)
def test_game_methods_reject_invalid_options(funnel_game, method, options, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        getattr(funnel_game, method)(**options)
