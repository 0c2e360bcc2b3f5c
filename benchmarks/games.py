"""Benchmark the journey games against AALpy and PRISM-games, and measure their memory."""

import argparse
import json
import subprocess
import sys
import time
from typing import Any

import numpy as np
import pandas as pd

import pm4py_casenotion as cn
from benchmarks.common import get_data_directory, get_peak_megabytes, measure_cpu_seconds
from benchmarks.games_logs import STUDIES, load_bpic2012_actors, load_study

PRISM_SECONDS_PER_CELL = 19  # PRISM-games 3.2.1; it is not run here
GREPS_GRID = {
    "max_steps": range(12, 37, 4),
    "final_gas": range(-10, 31, 2),
    "lowest_gas": range(-70, -29, 2),
    "gas_cap": 450,
}


def get_transitions(mdp: Any) -> dict[tuple[str, ...], float]:
    return {
        (state.state_id, state.output, action, target.state_id): round(probability, 10)
        for state in mdp.states
        for action, distribution in state.transitions.items()
        for target, probability in distribution
    }


def benchmark_learning() -> None:
    """Time learning on ten copies of BPIC 2012: ours from the table, AALpy's from traces."""
    from aalpy.learning_algs import run_Alergia

    base_log = cn.read_log(get_data_directory("xes") / "bpic2012.xes.gz")
    base_log = base_log[["case:concept:name", "concept:name", "time:timestamp"]]
    case = base_log["case:concept:name"]
    copies = [base_log.assign(**{case.name: case + f"_{index}"}) for index in range(10)]
    log = pd.concat(copies, ignore_index=True)
    options = {
        "success": "A_APPROVED",
        "failure": ["A_CANCELLED", "A_DECLINED"],
        "actors": load_bpic2012_actors(get_data_directory("games")),
        "min_support": 1,
    }
    our_seconds = measure_cpu_seconds(lambda: cn.discover_game(log, **options))
    game = cn.discover_game(log, **options)
    traces = game.journeys.io_traces()
    start = time.process_time()
    mdp = run_Alergia(traces, "mdp", eps=game.settings.epsilon)
    aalpy_seconds = time.process_time() - start
    print(
        f"learning, {len(log):,} events: {our_seconds:.2f} s against {aalpy_seconds:.1f} s, "
        f"{aalpy_seconds / our_seconds:.0f} times as fast; {len(mdp.states):,} states, "
        f"same model: {get_transitions(mdp) == get_transitions(game.to_aalpy())}"
    )


def benchmark_bounded_queries() -> None:
    """Time the paper's Q8 grid for GrepS."""
    log, options = load_study(get_data_directory("games"), "greps")
    game = cn.discover_game(log, **options)
    seconds = measure_cpu_seconds(lambda: game.bounded_success(**GREPS_GRID))
    print(
        f"bounded, {len(game.bounded_success(**GREPS_GRID)):,} cells: {seconds:.2f} s, "
        f"{seconds / PRISM_SECONDS_PER_CELL:.1%} of PRISM-games' time for one cell"
    )


def benchmark_published_studies() -> None:
    """Time all results of the three case studies, starting from their event tables."""
    data_directory = get_data_directory("games")
    published = json.loads((data_directory / "reference.json").read_text())
    logs = {name: load_study(data_directory, name) for name in STUDIES}

    def compute_all_results() -> None:
        for name, (log, options) in logs.items():
            game, q8 = cn.discover_game(log, **options), published[name]["Q8"]
            final, steps, lowest, _ = np.array(q8["rows"]).T
            game.trade_offs(steps, final_gas=final, lowest_gas=lowest, gas_cap=q8["bounds"]["cap"])
            game.queries(), game.gas_by_steps(), game.eagerness(), game.ranking(), game.sankey()

    print(f"paper, all three studies: {measure_cpu_seconds(compute_all_results):.2f} s")


def simulate_random_walks(event_count: int, activity_count: int) -> pd.DataFrame:
    """Simulate walks of 20 events on a sparse graph, so that almost all variants are unique."""
    rng = np.random.default_rng(0)
    successors = rng.integers(0, activity_count, (activity_count, 6))
    codes = np.zeros((event_count // 20, 20), dtype=int)
    for position in range(1, 20):
        codes[:, position] = successors[codes[:, position - 1], rng.integers(0, 6, len(codes))]
    is_won = rng.random(len(codes)) < 0.2 + 0.6 * (codes[:, -1] % 2)
    case = np.repeat(np.arange(len(codes)), 20)
    return pd.DataFrame(
        {
            "case": case,
            "activity": pd.Categorical.from_codes(
                codes.ravel(), [f"a{code}" for code in range(activity_count)]
            ),
            "timestamp": pd.to_datetime(np.arange(len(case)), unit="s", utc=True),
            "actor": pd.Categorical.from_codes((codes.ravel() % 4 == 0) * 1, ["user", "provider"]),
            "won": is_won[case],
        }
    )


def benchmark_log_size(activity_count: int, event_count: int) -> None:
    """Time one log of random walks, or the sample log if ``activity_count`` is 0."""
    if activity_count:
        log = simulate_random_walks(event_count, activity_count)
        options = {"success": True, "outcome_key": "won"}
    else:
        log = cn.sample_log("journeys", journeys=event_count * 10 // 68)
        options = {"success": "subscribe", "failure": "cancel"}
    cn.discover_game(log.head(5000), actors="actor", **options).bottlenecks  # noqa: B018 - warm-up
    start = time.process_time()
    game = cn.discover_game(log, actors="actor", **options)
    state_count, _ = len(game.states), game.bottlenecks
    ranking_end = time.process_time()
    cn.insert_game(log, game)
    insertion_end = time.process_time()
    game.findings()
    print(
        f"scale, {len(log):,} events, {len(game.journeys.counts):,} variants, "
        f"{state_count:,} states: ranking {ranking_end - start:.2f} s, "
        f"insert_game {insertion_end - ranking_end:.2f} s, "
        f"findings {time.process_time() - insertion_end:.1f} s, peak {get_peak_megabytes():.0f} MB"
    )


def benchmark_scaling() -> None:
    """Run each log size in a separate process, to isolate its peak memory."""
    for activity_count in (0, 40, 4000):
        for event_count in (100_000, 1_000_000):
            call = f"benchmark_log_size({activity_count}, {event_count})"
            code = f"from benchmarks.games import benchmark_log_size; {call}"
            subprocess.run([sys.executable, "-c", code], check=True)


if __name__ == "__main__":
    parts = {
        "bounded": benchmark_bounded_queries,
        "paper": benchmark_published_studies,
        "scale": benchmark_scaling,
        "learning": benchmark_learning,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts, help="all by default")
    for name in parser.parse_args().parts:
        parts[name]()
        sys.stdout.flush()
