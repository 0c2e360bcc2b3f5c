"""The solver against brute force over all strategies, on stopping and non-stopping games."""

import functools
import itertools

import networkx as nx
import numpy as np
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.journeys.solver.reachability import is_stopping_game
from tests.journeys.logs import make_random_walk_game

WON, LOST = 1, 2
for_each_seed = pytest.mark.parametrize("seed", range(120))


class BruteForceGame:
    """A random game. ``moves[state]`` has a list of (target, probability, weight) per action."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.state_count = state_count = rng.integers(5, 9)
        self.owner = rng.choice(["provider", "user", "chance"], state_count, p=[0.45, 0.4, 0.15])
        self.moves, graph = {WON: [], LOST: []}, nx.MultiDiGraph()
        for state in range(state_count):
            kind = {0: "start", WON: "positive", LOST: "negative"}.get(state, "event")
            graph.add_node(state, kind=kind, owner=self.owner[state])
        for state in set(range(state_count)) - {WON, LOST}:
            self.moves[state] = []
            for action in range(1 if self.owner[state] == "chance" else rng.integers(1, 4)):
                targets = rng.choice(state_count, rng.integers(1, 4), replace=False)
                frequencies = rng.integers(1, 4, len(targets))
                weights = rng.choice([-3, -1, 0, 0, 0, 2], len(targets))
                self.moves[state].append(
                    list(zip(targets, frequencies / frequencies.sum(), weights, strict=True))
                )
                for target, probability, weight in self.moves[state][-1]:
                    edge = {"action": action, "probability": probability, "weight": weight}
                    graph.add_edge(state, target, **edge)
        self.game = cn.JourneyGame.from_graph(graph)

    def enumerate_strategies(self, player):
        states = [
            state for state, moves in self.moves.items() if moves and self.owner[state] == player
        ]
        for strategy in itertools.product(*(range(len(self.moves[state])) for state in states)):
            yield dict(zip(states, strategy, strict=True))

    def evaluate_strategies(self, strategy):
        """Return the success probability, the total rewards (Fc) and the gas until the end (F)."""
        identity = np.eye(self.state_count)
        chain, rewards = np.zeros_like(identity), np.zeros((self.state_count, 4))
        for state, moves in self.moves.items():
            for target, probability, weight in moves[strategy.get(state, 0)] if moves else []:
                edge_rewards = np.array([target == WON, 1, max(-weight, 0), max(weight, 0)])
                chain[state, target] += probability
                rewards[state] += probability * edge_rewards
        is_reachable = np.linalg.matrix_power((chain > 0) + identity, self.state_count) > 0
        can_terminate = is_reachable[:, [WON, LOST]].any(axis=1)
        is_recurrent = (is_reachable <= is_reachable.T).all(axis=1)
        visit_counts = np.linalg.inv(identity - chain * ~is_recurrent[:, None])[0] * ~is_recurrent
        is_unbounded = rewards[is_recurrent & is_reachable[0]].any(axis=0)
        totals = np.where(is_unbounded, np.inf, visit_counts @ rewards)
        return [*totals, *(totals[2:] if can_terminate[is_reachable[0]].all() else [np.inf] * 2)]

    def evaluate_all_strategies(self):
        user_strategies = list(self.enumerate_strategies("user"))
        return np.array(
            [
                [self.evaluate_strategies(provider | user) for user in user_strategies]
                for provider in self.enumerate_strategies("provider")
            ]
        )


@for_each_seed
def test_query_values_equal_brute_force(seed):
    oracle = BruteForceGame(seed)
    game = oracle.game
    success, steps, loss, gain, loss_to_end, gain_to_end = np.moveaxis(
        oracle.evaluate_all_strategies(), 2, 0
    )
    assert game.success_probability == pytest.approx(success.min(axis=1).max(), abs=1e-9)
    assert game.unavoidable_gas_loss == pytest.approx(loss_to_end.min(), abs=1e-9)
    assert game.guaranteed_gas_loss == pytest.approx(loss_to_end.max(axis=1).min(), abs=1e-9)
    assert game.guaranteed_gas_gain == pytest.approx(gain_to_end.max(axis=0).min(), abs=1e-9)
    totals = [reward.min(axis=1).max() for reward in (steps, loss, gain)]
    assert list(game.largest_totals.values()) == pytest.approx(totals, abs=1e-9)
    assert is_stopping_game(game.arena) == np.isfinite(steps).all()


@for_each_seed
def test_strategies_achieve_q1_against_all_opponents(seed):
    oracle = BruteForceGame(seed)
    game = oracle.game
    provider, user = (
        {int(state): int(action) for state, action in strategy.items()}
        for strategy in (game.provider_strategy, game.user_strategy)
    )
    guaranteed_minimum = min(
        oracle.evaluate_strategies(provider | opponent)[0]
        for opponent in oracle.enumerate_strategies("user")
    )
    guaranteed_maximum = max(
        oracle.evaluate_strategies(user | opponent)[0]
        for opponent in oracle.enumerate_strategies("provider")
    )
    assert [guaranteed_minimum, guaranteed_maximum] == pytest.approx(
        [game.success_probability] * 2, abs=1e-9
    )


def test_random_games_include_stopping_and_nonstopping_games():
    games = [BruteForceGame(seed).game for seed in range(120)]
    assert 20 < sum(is_stopping_game(game.arena) for game in games) < 100
    assert any(np.isinf(game.guaranteed_gas_gain) for game in games)


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("gas_cap", [None, 2])
def test_bounded_success_equals_game_tree_search(seed, gas_cap):
    oracle = BruteForceGame(seed)

    @functools.cache
    def solve_game_tree(state, gas, remaining_steps, final_gas, lowest_gas):
        if gas < lowest_gas or state in (WON, LOST) or not remaining_steps:
            return float(state == WON and gas >= max(final_gas, lowest_gas))
        choice_values = [
            sum(
                probability
                * solve_game_tree(
                    target,
                    min(gas + weight, gas_cap or 99),
                    remaining_steps - 1,
                    final_gas,
                    lowest_gas,
                )
                for target, probability, weight in move
            )
            for move in oracle.moves[state]
        ]
        return min(choice_values) if oracle.owner[state] == "user" else max(choice_values)

    table = oracle.game.bounded_success(
        [0, 1, 3, 6], final_gas=[None, -2, 0, 3], lowest_gas=[None, -4, -1, 0, 1], gas_cap=gas_cap
    )
    expected = [solve_game_tree(0, 0, *row[:3]) for row in table.itertuples(index=False)]
    assert table["success_probability"].tolist() == pytest.approx(expected)


def test_trade_offs_equal_pareto_front(sample_game):
    bounds = {"final_gas": range(30, 60, 5), "lowest_gas": range(-8, 0, 2)}
    grid = sample_game.bounded_success(range(8, 14), **bounds)
    scores = (grid.to_numpy() * [-1, 1, 1, 1]).round(9)
    is_dominated = [
        ((scores >= row).all(axis=1) & (scores > row).any(axis=1)).any() for row in scores
    ]
    expected = grid[~np.array(is_dominated) & (scores[:, 3] > 0)]
    actual = sample_game.trade_offs(range(8, 14), **bounds)
    assert len(actual) > 3
    assert sorted(actual.to_numpy().tolist()) == sorted(expected.to_numpy().tolist())


def test_bounded_success_converges_to_q1(sample_game):
    actual = sample_game.bounded_success(200)["success_probability"].item()
    assert actual == pytest.approx(sample_game.success_probability)


@pytest.mark.parametrize(
    "bounds",
    [
        {"max_steps": 90_000, "final_gas": 0},
        {"max_steps": 10**12},
        {"max_steps": range(50), "final_gas": range(1000), "lowest_gas": range(-99, 0)},
    ],
)
def test_bounded_success_rejects_oversized_query(sample_game, bounds):
    with pytest.raises(cn.CaseNotionError, match=r"too large.*Lower max_steps"):
        sample_game.bounded_success(**bounds)


def make_random_chain(state_count, seed=0):
    """Return a Markov chain too branched for factorization, and its success probability."""
    rng = np.random.default_rng(seed)
    chain = np.zeros((state_count, state_count + 2))
    for row in chain:
        row[rng.integers(0, state_count, 4)] = rng.random(4)
    chain[::20, -2:] = rng.random((len(chain[::20]), 2))
    chain /= chain.sum(axis=1, keepdims=True)
    graph = nx.DiGraph()
    graph.add_nodes_from([(0, {"kind": "start"})])
    graph.add_nodes_from(
        [(state_count, {"kind": "positive"}), (state_count + 1, {"kind": "negative"})]
    )
    graph.add_weighted_edges_from(
        [(*edge, chain[*edge]) for edge in np.argwhere(chain).tolist()], "probability"
    )
    return graph, np.linalg.solve(np.eye(state_count) - chain[:, :-2], chain[:, -2])[0]


def test_iterative_solver_matches_dense_solution(monkeypatch):
    graph, expected = make_random_chain(900)
    monkeypatch.delattr("scipy.sparse.linalg.splu")
    assert cn.JourneyGame.from_graph(graph).success_probability == pytest.approx(
        expected, abs=1e-11
    )


@pytest.mark.parametrize("do_nothing", [False, True])
def test_iterative_solver_with_turn_elimination_matches_factorization(do_nothing, monkeypatch):
    def compute_values():
        game = make_random_walk_game(10_000, 1000, do_nothing=do_nothing)
        return [*game.states["success_probability"], game.unavoidable_gas_loss]

    with monkeypatch.context() as patch:
        patch.setattr(
            "pm4py_casenotion.journeys.solver.strategy_evaluation._MAX_DIRECT_BRANCH_COUNT", np.inf
        )
        factorized = compute_values()
    monkeypatch.setattr(
        "pm4py_casenotion.journeys.solver.strategy_evaluation._MAX_DIRECT_BRANCH_COUNT", -np.inf
    )
    monkeypatch.delattr("scipy.sparse.linalg.splu")
    assert compute_values() == pytest.approx(factorized, abs=1e-10)


@pytest.mark.parametrize("extra_state_count", [0, 900])
def test_solver_rejects_ill_conditioned_cycle(extra_state_count):
    graph = make_random_chain(extra_state_count)[0] if extra_state_count else nx.DiGraph()
    graph.add_node(0, kind="start")
    graph.remove_edges_from(list(graph.out_edges(0)))
    graph.add_nodes_from([("won", {"kind": "positive"}), ("lost", {"kind": "negative"})])
    for state in range(0, -60, -1):
        graph.add_edges_from([(state, state - 1), (state, 0)], probability=0.5)
    graph.add_edges_from([(-60, "won"), (-60, "lost")], probability=0.5)
    with pytest.raises(cn.CaseNotionError, match="cannot be solved reliably"):
        cn.JourneyGame.from_graph(graph).success_probability  # noqa: B018
