"""Measure the effect of epsilon and min_support on simulated services and on public logs."""

import argparse
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

import pm4py_casenotion as cn
from benchmarks.common import get_data_directory
from benchmarks.games_logs import STUDIES, load_bpic2012_options, load_study
from pm4py_casenotion.core.arrays import FloatArray
from pm4py_casenotion.journeys.learning.game_building import learn_arena
from pm4py_casenotion.journeys.replay import replay_journeys

EPSILONS = (0.001, 0.01, 0.05, 0.1, 0.3, 0.8, 1.5)
MIN_SUPPORTS = (1, 5, 10, 20, 30, 50, 100)
JOURNEY_COUNTS = (100, 1000, 10_000)
SAMPLE_TRUE_Q1 = (0.8 + 0.15 * 0.9) * 0.6 * 0.92 * 0.88
MIN_STEP_PROBABILITY = 1e-3
MASS_TOLERANCE = 1e-5
ADVANCE, ASK, DOUBT, LEAVE = range(4)


@dataclass
class SimulatedService:
    """A sequence of stages in which the provider selects a touchpoint and the user responds.

    The user advances, asks again, advances with doubt, or leaves. Doubt is logged once and
    persists as a hidden state, so the last activity does not determine the state.
    """

    touchpoint_probabilities: list[FloatArray]
    """For each stage, the provider's distribution over touchpoints."""
    response_probabilities: list[FloatArray]
    """For each stage, the distribution over responses by doubt flag and touchpoint."""

    def compute_true_q1(self) -> float:
        """Return Q1 of the true game, by backward induction."""
        values = np.ones(2)
        for responses in reversed(self.response_probabilities):
            next_values = (
                responses[..., ADVANCE] * values[:, None] + responses[..., DOUBT] * values[1]
            )
            values = (next_values / (1 - responses[..., ASK])).max(axis=1)
        return float(values[0])

    def simulate_log(self, journey_count: int, rng: np.random.Generator) -> pd.DataFrame:
        """Return a log of ``journey_count`` journeys."""
        rows = []
        for case in range(journey_count):
            stage, has_doubt, activities = 0, 0, []
            while stage < len(self.touchpoint_probabilities) and "leave" not in activities[-1:]:
                touchpoint = _sample_index(self.touchpoint_probabilities[stage], rng)
                response = _sample_index(
                    self.response_probabilities[stage][has_doubt, touchpoint], rng
                )
                activities += [f"P{stage}.{touchpoint}", _format_response(stage, response)]
                stage += response in (ADVANCE, DOUBT)
                has_doubt |= response == DOUBT
            if activities[-1] != "leave":
                activities.append("buy")
            rows += [(case, activity, second) for second, activity in enumerate(activities)]
        log = pd.DataFrame(rows, columns=["case", "activity", "timestamp"])
        actors = np.where(log["activity"].str.startswith("P"), "provider", "user")
        return log.assign(timestamp=pd.to_datetime(log["timestamp"], unit="s"), actor=actors)

    def evaluate_strategy(self, game: cn.JourneyGame) -> float:
        """Return the true success rate of the strategy of ``game``, completed by the default."""
        arena, strategy = game.arena, game.provider_strategy
        edge_keys = zip(arena.source, arena.activity[arena.target], arena.is_move, strict=True)
        targets = dict(zip(edge_keys, arena.target, strict=True))

        def get_turn_state(state: int | None) -> int | None:
            return None if state is None else targets.get((state, arena.activity[state], False))

        def get_next_state(state: int | None, activity: str) -> int | None:
            return targets.get((get_turn_state(state), activity, True))

        # The probability mass of the running journeys, by game state, stage and doubt flag.
        masses: dict[tuple[int | None, int, int], float] = {(0, 0, 0): 1.0}
        success_rate = 0.0
        while sum(masses.values()) > MASS_TOLERANCE:
            current_masses, masses = masses, defaultdict(float)
            for (state, stage, has_doubt), mass in current_masses.items():
                if stage == len(self.touchpoint_probabilities):
                    success_rate += mass
                    continue
                turn_state = get_turn_state(state)
                action = None if turn_state is None else strategy.get(arena.name[turn_state])
                default_policy = dict(enumerate(self.touchpoint_probabilities[stage]))
                policy = {int(action[-1]): 1.0} if action else default_policy
                for touchpoint, probability in policy.items():
                    touchpoint_state = get_next_state(state, f"P{stage}.{touchpoint}")
                    responses = self.response_probabilities[stage][has_doubt, touchpoint]
                    for response in ADVANCE, ASK, DOUBT:
                        next_state = get_next_state(
                            touchpoint_state, _format_response(stage, response)
                        )
                        key = next_state, stage + (response != ASK), has_doubt | (response == DOUBT)
                        masses[key] += mass * probability * responses[response]
        return success_rate


def generate_service(rng: np.random.Generator) -> SimulatedService:
    """Return a service of 3 to 6 stages, each with 1 to 5 touchpoints."""
    touchpoint_probabilities, response_probabilities = [], []
    for _ in range(rng.integers(3, 7)):
        touchpoint_count = rng.integers(1, 6)
        touchpoint_probabilities.append(rng.dirichlet(np.full(touchpoint_count, 0.5)))
        without_doubt = rng.dirichlet([14, 1, 2, 2], touchpoint_count)
        with_doubt = without_doubt * [1, 1, 1, rng.uniform(1, 6)]
        with_doubt /= with_doubt.sum(axis=1, keepdims=True)
        response_probabilities.append(np.stack([without_doubt, with_doubt]))
    return SimulatedService(touchpoint_probabilities, response_probabilities)


def _sample_index(probabilities: FloatArray, rng: np.random.Generator) -> int:
    return min(int(probabilities.cumsum().searchsorted(rng.random())), len(probabilities) - 1)


def _format_response(stage: int, response: int) -> str:
    return (f"go{stage}", f"ask{stage}", f"doubt{stage}", "leave")[response]


def relearn_game(game: cn.JourneyGame, **overrides: Any) -> cn.JourneyGame:
    """Return ``game`` relearned with ``overrides`` applied to its settings."""
    settings = replace(game.settings, **overrides)
    return replace(game, arena=learn_arena(game.journeys, settings), settings=settings)


def measure_strategy_quality(service_count: int, seed: int) -> None:
    """Print the error and bias of Q1, and the regret of its strategy, for each option value."""
    configurations = [("epsilon", value) for value in EPSILONS]
    configurations += [("min_support", value) for value in MIN_SUPPORTS]
    rows = []
    for index in range(service_count):
        rng = np.random.default_rng([seed, index])
        service = generate_service(rng)
        for journey_count in JOURNEY_COUNTS:
            log = service.simulate_log(journey_count, rng)
            default_game = cn.discover_game(log, success="buy", failure="leave", actors="actor")
            for option, value in configurations:
                game = relearn_game(default_game, **{option: value})
                true_rate = service.evaluate_strategy(game)
                bias, regret = (
                    game.success_probability - true_rate,
                    service.compute_true_q1() - true_rate,
                )
                rows.append((option, value, journey_count, abs(bias), bias, regret))
    metrics = ["error", "bias", "regret"]
    table = pd.DataFrame(rows, columns=["option", "value", "journeys", *metrics])
    print(f"Means over {service_count} services, in points; the other option is at its default.")
    print("bias: Q1 minus the true success rate of its strategy. error: its absolute value.")
    print("regret: the true Q1 minus the true success rate of that strategy.")
    means = table.pivot_table(metrics, ["option", "value"], "journeys") * 100
    print(means.round(1).to_string())


def measure_calibration(run_count: int) -> None:
    """Print the interval coverage and the false positive rate on the sample's service."""
    coverage_count = top_rank_count = false_positive_count = 0
    options = {"success": "subscribe", "failure": "cancel", "actors": "actor"}
    for run in range(run_count):
        logs = (cn.sample_log("journeys", random_state=2 * run + offset) for offset in (0, 1))
        game, replicate = (cn.discover_game(log, **options) for log in logs)
        low, high = game.uncertainty.success_probability
        coverage_count += low <= SAMPLE_TRUE_Q1 <= high
        top_rank_count += game.bottlenecks["activity"].iloc[0] == "request ID check"
        false_positive_count += not game.compare(replicate).within_noise
    print(
        f"\nOf {run_count} sample logs: the 95% interval covered the true Q1 in {coverage_count}, "
        f"the planted bottleneck ranked first in {top_rank_count}, and {false_positive_count} "
        "differed significantly from a replicate."
    )


def measure_unequal_groups(run_count: int) -> None:
    """Print the false positive rates when a random tenth of a log is compared with the rest."""
    log, study_options = load_study(get_data_directory("games"), "bpic17_1")
    options = {
        name: study_options[name] for name in ("success", "outcome_key", "actors", "actions")
    }
    q1_differences, q1_positive_count, loss_positive_count = [], 0, 0
    for run in range(run_count):
        is_sampled = np.random.default_rng(run).random(log["case"].max() + 1) < 0.1
        result = cn.compare_games(
            log.assign(sampled=is_sampled[log["case"]]), by="sampled", **options
        )
        large_game, small_game = result.games.values()
        q1_differences.append(large_game.success_probability - small_game.success_probability)
        q1_positive_count += not result.within_noise
        loss_positive_count += not result.losses["within_noise"].all()
    print(
        f"Of {run_count} random tenths of BPIC 2017, whose Q1 is "
        f"{100 * np.mean(q1_differences):.0f} points below the rest's, {q1_positive_count} "
        f"differed significantly in Q1, and {loss_positive_count} in some loss."
    )


def measure_held_out_loss() -> None:
    """Print the log loss on half of each public log, for games learned from the other half."""
    data_directory = get_data_directory("games")
    logs = {name: load_study(data_directory, name) for name in STUDIES}
    logs["bpic2012"] = (
        get_data_directory("xes") / "bpic2012.xes.gz",
        load_bpic2012_options(data_directory),
    )
    mean_losses = {}
    for name, (log, options) in logs.items():
        game, rng = cn.discover_game(log, **options), np.random.default_rng(0)
        journeys = game.journeys
        splits = [rng.binomial(journeys.counts, 0.5) for _ in range(20)]
        for epsilon in EPSILONS:
            settings, losses = replace(game.settings, epsilon=epsilon), []
            for training_counts in splits:
                arena = learn_arena(journeys.replace_counts(training_counts), settings)
                paths = replay_journeys(arena, journeys)
                probabilities = np.append(arena.probability, 0)
                likelihoods = probabilities[paths.turn_edges] * probabilities[paths.move_edges]
                step_losses = -np.log2(np.maximum(likelihoods, MIN_STEP_PROBABILITY))
                test_counts = (journeys.counts - training_counts)[journeys.variant_indices]
                losses.append(np.average(step_losses, weights=test_counts))
            mean_losses[name, epsilon] = np.mean(losses)
    print("\nBits per held-out step, by epsilon (a step without an edge costs 10):")
    print(pd.Series(mean_losses).unstack().round(4).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--services", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    measure_strategy_quality(arguments.services, arguments.seed)
    measure_held_out_loss()
    measure_calibration(arguments.services)
    measure_unequal_groups(arguments.services)
