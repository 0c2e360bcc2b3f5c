"""Measure how often the game's advice is right on simulated services, and what it costs."""

import argparse
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import pandas as pd

import pm4py_casenotion as cn
from benchmarks.common import get_data_directory, measure_cpu_seconds
from benchmarks.games import simulate_random_walks
from benchmarks.games_services import OPTIONS, SERVICES, build_service_log

TRUE_EFFECT = 0.1
REAL_LOG_NAME = "bpic2012"


def count_correct_runs(logs: Iterable[pd.DataFrame], effect: float) -> tuple[int, int, float]:
    """Return the runs with exactly the right advice, those with coverage, and the mean estimate."""
    correct_count, covered_count, estimates = 0, 0, []
    for log in logs:
        advice = cn.discover_game(log, **OPTIONS).advice
        supported = set(advice.loc[advice["verdict"] == "supported", "action"])
        correct_count += supported == ({"call"} if effect else set())
        row = advice[advice["action"] == "call"].iloc[0]
        covered_count += row["effect_low"] <= effect <= row["effect_high"]
        estimates.append(row["effect"])
    return correct_count, covered_count, float(np.mean(estimates))


def load_loan_applications() -> pd.DataFrame:
    """Return BPIC 2012's accepted applications up to their acceptance, with their outcomes."""
    columns = {
        "case:concept:name": "case",
        "concept:name": "activity",
        "time:timestamp": "timestamp",
    }
    log = cn.read_log(get_data_directory("xes") / "bpic2012.xes.gz").rename(columns=columns)
    log = log[log["lifecycle:transition"] == "COMPLETE"].drop(columns="lifecycle:transition")
    log = log.assign(
        approved=(log["activity"] == "A_APPROVED").groupby(log["case"]).transform("any")
    )
    is_accepted = (log["activity"] == "A_ACCEPTED").iloc[::-1].groupby(log["case"]).cummax()
    return log[is_accepted.iloc[::-1]].assign(actor="user")


def plant_choice(applications: pd.DataFrame, effect: float, seed: int) -> pd.DataFrame:
    """Append to real histories a call that depends on the amount and the delay, and an outcome."""
    rng, cases = np.random.default_rng(seed), applications.groupby("case", sort=False)
    last = cases.tail(1)
    delays = last["timestamp"] - cases["timestamp"].transform("first")[last.index]
    is_typical = pd.to_numeric(last["case:AMOUNT_REQ"]).between(5001, 24_999)
    is_called = rng.random(len(last)) < 0.2 + 0.3 * is_typical + 0.3 * (delays < pd.Timedelta("6h"))
    is_converted = is_called & (rng.random(len(last)) < effect / (1 - last["approved"].mean()))
    choices = last.assign(activity=np.where(is_called, "call", "mail"), actor="provider")
    outcomes = last.assign(activity=np.where(last["approved"] | is_converted, "buy", "leave"))
    return pd.concat([applications, choices, outcomes], ignore_index=True).drop(columns="approved")


def benchmark_accuracy(names: list[str], seeds: range, journey_count: int) -> None:
    print(f"Runs out of {len(seeds)}: right advice, coverage, mean | false advice, coverage, mean")
    for name in names:
        build_log: Callable[[float, int], pd.DataFrame] = (
            partial(plant_choice, load_loan_applications())
            if name == REAL_LOG_NAME
            else partial(build_service_log, name, journey_count=journey_count)
        )
        (right, covered, mean), (silent, null_covered, null_mean) = (
            count_correct_runs(map(partial(build_log, effect), seeds), effect)
            for effect in (TRUE_EFFECT, 0)
        )
        print(
            f"{name:20} {right:4} {covered:4} {mean:+.3f} | "
            f"{len(seeds) - silent:4} {null_covered:4} {null_mean:+.3f}",
            flush=True,
        )


def benchmark_speed(event_count: int = 1_000_000) -> None:
    """Time the game with its advice against ``segment`` on the same events."""
    sample_options = {"success": "subscribe", "failure": "cancel", "actors": "actor"}
    walk_options = {"success": True, "outcome_key": "won", "actors": "actor"}
    logs = {
        "sample": (cn.sample_log("journeys", journeys=event_count * 10 // 68), sample_options),
        "three decisions": (
            build_service_log("three_decisions", 0.1, 0, event_count // 8),
            OPTIONS,
        ),
        **{
            f"walks on {count} activities": (
                simulate_random_walks(event_count, count),
                walk_options,
            )
            for count in (40, 400, 4000)
        },
    }
    for name, (log, options) in logs.items():
        clicks = log[["activity", "timestamp"]].assign(user=log["case"].factorize()[0] % 5000)
        segment_seconds = measure_cpu_seconds(lambda: cn.segment(clicks))  # noqa: B023
        game_seconds = measure_cpu_seconds(lambda: cn.discover_game(log, **options).advice)  # noqa: B023
        print(
            f"{name}, {len(log):,} events: {game_seconds:.2f} s against {segment_seconds:.2f} s, "
            f"ratio {game_seconds / segment_seconds:.1f}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*SERVICES, REAL_LOG_NAME]
    parser.add_argument("--services", nargs="+", choices=names, default=list(SERVICES))
    parser.add_argument("--journeys", type=int, default=4000, help="in each simulated log")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=100, help="the number of logs of each kind")
    parser.add_argument("--speed", action="store_true", help="time a million events instead")
    arguments = parser.parse_args()
    if arguments.speed:
        benchmark_speed()
    else:
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
        benchmark_accuracy(arguments.services, seeds, arguments.journeys)
