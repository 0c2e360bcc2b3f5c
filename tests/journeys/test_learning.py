"""IOAlergia against AALpy, and the weights and choices added to the learned MDP."""

import numpy as np
import pytest
from aalpy.learning_algs import run_Alergia

import pm4py_casenotion as cn
from pm4py_casenotion.journeys.learning.game_building import learn_arena_and_paths
from tests.journeys.logs import (
    OUTCOME_OPTIONS,
    SAMPLE_OPTIONS,
    make_actors,
    make_game,
    make_log,
    make_random_walk_game,
)


def generate_journeys(seed):
    """Sample a second-order Markov chain, so that some merges must fail."""
    rng = np.random.default_rng(seed)
    names = list("abcde")[: rng.integers(2, 6)]
    probabilities = rng.dirichlet(np.full(len(names) + 2, 0.6), (len(names), len(names))) * 0.9
    probabilities[..., -2:] += 0.05
    journeys = [["a", "won"], ["a", "lost"]]
    for _ in range(rng.integers(5, 250)):
        steps = [0, 0]
        while steps[-1] < len(names):
            steps.append(rng.choice(len(names) + 2, p=probabilities[steps[-2], steps[-1]]))
        journeys.append([[*names, "won", "lost"][step] for step in steps[2:]])
    actors = {name: rng.choice(["provider", "user"]) for name in [*names, "won", "lost"]}
    actions = {name: rng.choice(["x", "y", name]) for name in actors}
    return journeys, actors, actions, rng.choice([0.01, 0.1, 0.8, 1.5, 2])


def encode_paper_trace(journey, actors, actions):
    events = [*journey, "positive" if journey[-1] == "won" else "negative"]
    trace = ["start"]
    for previous, event in zip(["start", *events], events, strict=False):
        player = "company" if actors.get(event) == "provider" else "customer"
        trace += [("env", player + previous), (actions.get(event, "user"), event)]
    return trace


def get_transitions(mdp):
    return {
        (state.state_id, state.output, action, target.state_id): pytest.approx(probability)
        for state in mdp.states
        for action, distribution in state.transitions.items()
        for target, probability in distribution
    }


@pytest.mark.parametrize("seed", range(40))
def test_alergia_equals_aalpy_on_random_logs(seed):
    journeys, actors, actions, epsilon = generate_journeys(seed)
    log = make_log(*((journey, 1) for journey in journeys))
    game = cn.discover_game(log, **OUTCOME_OPTIONS, actors=actors, actions=actions, epsilon=epsilon)
    traces = sorted(encode_paper_trace(journey, actors, actions) for journey in journeys)
    assert game.journeys.io_traces() == traces
    expected_mdp = run_Alergia(traces, "mdp", eps=epsilon)
    assert get_transitions(game.to_aalpy(all_choices=True)) == get_transitions(expected_mdp)


@pytest.mark.parametrize("seed", range(5))
def test_learning_ignores_journey_order(seed):
    journeys, actors, actions, _ = generate_journeys(seed)
    options = {**OUTCOME_OPTIONS, "actors": actors, "actions": actions, "epsilon": 0.8}
    forward, backward = (
        cn.discover_game(make_log(*((journey, 1) for journey in order)), **options)
        for order in (journeys, journeys[::-1])
    )
    assert forward.edges.equals(backward.edges)


@pytest.mark.parametrize("do_nothing", [False, True])
def test_learning_paths_equal_replay_on_final_game(do_nothing):
    game = make_random_walk_game(1000, 20, do_nothing=do_nothing)
    paths = learn_arena_and_paths(game.journeys, game.settings)[1]
    np.testing.assert_equal(vars(paths), vars(game.paths))


def test_learning_handles_journeys_with_thousands_of_events():
    activities = [f"step {index}" for index in range(3000)]
    log = make_log(
        ([*activities, "won"], 3), ([*activities, "lost"], 1), (["step 0"] * 5000 + ["lost"], 1)
    )
    game = make_game(log)
    assert game.success_probability == pytest.approx(3 / 5)
    assert game.largest_totals["steps"] == pytest.approx((4 * 3002 + 5002) / 5)


def test_reserved_words_are_valid_activity_names():
    reserved_names = [
        "start",
        "positive",
        "negative",
        "env",
        "companystart",
        "do_nothing",
        "deposit",
    ]
    plain_names = list("abcdefg")
    games = []
    for names in reserved_names, plain_names:
        log = make_log(([*names, "won"], 30), ([*names[:3], "lost"], 20), ([*names, "lost"], 10))
        actors = make_actors(log, *names[3:6])
        games += [cn.discover_game(log, **OUTCOME_OPTIONS, actors=actors)]
        games += [cn.discover_game(log, **OUTCOME_OPTIONS, actors=actors, variant="aalpy")]
        games += [cn.JourneyGame.from_aalpy(games[-2].to_aalpy(), like=games[-2])]
    assert {len(game.graph) for game in games} == {len(games[3].graph)}
    assert [game.success_probability for game in games] == pytest.approx([0.5] * 6)
    assert [game.largest_totals for game in games] == [pytest.approx(games[3].largest_totals)] * 6


@pytest.mark.parametrize(("offset", "weights"), [(0, [3, 20, -20]), (0.35, [-3, 13, -27])])
def test_weights_equal_signed_outcome_certainty(offset, weights):
    log = make_log(("visit won", 3), ("visit lost", 1))
    game = make_game(log, weight_offset=offset)
    weights_by_target = game.edges.join(game.states["label"], on="target").set_index("label")[
        "weight"
    ]
    assert (
        weights_by_target[["visit", "won", "lost"]].tolist() == weights
    )  # 20 * (1 - H(3/4)) = 3.77
    assert weights_by_target["visit (user's turn)"] == 0


def test_do_nothing_lets_user_pass_turn():
    log = make_log(("ask pay won", 30), ("ask remind lost", 5), ("ask remind won", 5))
    options = {**OUTCOME_OPTIONS, "actors": make_actors(log, "remind")}
    assert cn.discover_game(log, **options).success_probability == pytest.approx(35 / 40)
    game = cn.discover_game(log, **options, do_nothing=True)
    assert game.success_probability == pytest.approx(0.5)
    assert "do_nothing" in game.user_strategy.values()
    assert any("below today's rate" in sentence for sentence in game.findings())


def test_default_min_support_excludes_rare_choice():
    log = make_log(("ask mail won", 50), ("ask mail lost", 50), ("ask gift won", 2))
    options = {**OUTCOME_OPTIONS, "actors": make_actors(log, "mail", "gift")}
    assert cn.discover_game(log, **options, min_support=1).success_probability == pytest.approx(1)
    game = cn.discover_game(log, **options)
    assert game.success_probability == pytest.approx(0.5)
    assert game.edges.query("not allowed")["action"].tolist() == ["gift"]
    assert game.advice.empty


def test_min_support_keeps_exit_from_cycle():
    log = make_log(("remind " * 9 + "offer won", 2), ("remind " * 9 + "offer lost", 2))
    game = make_game(log, "remind", "offer")
    assert game.success_probability == pytest.approx(0.5)


@pytest.mark.parametrize("learner", ["alergia", "gsm", "edsm", "merged_counts"])
def test_aalpy_variant_matches_default_builder(learner, sample_journeys, sample_game):
    game = cn.discover_game(sample_journeys, **SAMPLE_OPTIONS, variant="aalpy", learner=learner)
    assert game.success_probability == pytest.approx(sample_game.success_probability, abs=0.02)
    assert game.bottlenecks["activity"].iloc[0] == "request ID check"
    if learner == "alergia":
        assert get_transitions(game.to_aalpy()) == get_transitions(sample_game.to_aalpy())


@pytest.mark.parametrize("names", [("a", "b"), ("b", "a")])
def test_min_support_tie_break_ignores_activity_names(names):
    successful_action, mixed_action = names
    log = make_log(
        (f"{successful_action} won", 2), (f"{mixed_action} won", 1), (f"{mixed_action} lost", 1)
    )
    game = make_game(log, *names)
    assert game.success_probability == pytest.approx(0.5)


@pytest.mark.parametrize("limit", ["MAX_STATES", "MAX_FAILED_MERGES"])
def test_learning_rejects_game_above_size_limit(limit, sample_journeys, monkeypatch):
    monkeypatch.setattr(f"pm4py_casenotion.journeys.learning.alergia.{limit}", 50)
    assert len(cn.discover_game(sample_journeys, **SAMPLE_OPTIONS).graph) < 50
    with pytest.raises(cn.CaseNotionError, match=r"too large to learn.*Lower epsilon"):
        cn.discover_game(sample_journeys, **SAMPLE_OPTIONS, epsilon=2)
