"""Quality and speed of funnels and tasks: ``python -m benchmarks.funnels [PART ...]``."""

import argparse
from functools import partial

import numpy as np
import pandas as pd

import pm4py_casenotion as cn
from benchmarks.common import get_data_directory, measure_cpu_seconds
from benchmarks.funnel_logs import EFFECTS, GOAL, NULLS, simulate_shop
from benchmarks.task_logs import SIMULATIONS, compute_task_agreement

# Lower seeds were used in development.
_FIRST_SEED = 1000
_MIXED_LOGS = ("helpdesk", "loans", "purchases", "receipt", "sepsis")


def measure_drivers(seeds: range) -> None:
    """Print how often a planted driver comes first, and how often a null log has any."""
    for scenario in (*NULLS, *EFFECTS):
        names = [
            cn.discover_funnel(simulate_shop(scenario, seed), goal=GOAL).drivers["name"].tolist()
            for seed in seeds
        ]
        if scenario in NULLS:
            print(f"{scenario}: any driver in {sum(map(bool, names))} of {len(seeds)}")
        else:
            count = sum(bool(found) and found[0].startswith(EFFECTS[scenario]) for found in names)
            print(f"{scenario}: first in {count} of {len(seeds)}")


def measure_tasks(seeds: range) -> None:
    """Print the adjusted Rand index of the tasks, given the true cases."""
    logs = {
        path.name: [pd.read_csv(path)] for path in sorted(get_data_directory("tasks").glob("*.gz"))
    }
    directory = get_data_directory("correlation")
    parts = [
        pd.read_csv(directory / f"{name}.csv.gz").assign(true_task=name) for name in _MIXED_LOGS
    ]
    mixed = pd.concat(parts, ignore_index=True)[["activity", "timestamp", "true_case", "true_task"]]
    logs["five real processes"] = [
        mixed.assign(true_case=mixed["true_task"] + mixed["true_case"].astype(str))
    ]
    simulations = {"clicks": lambda seed: cn.sample_log(random_state=seed, true_task=True)}
    for name, simulate in (simulations | SIMULATIONS).items():
        logs[name] = [simulate(seed) for seed in seeds[: 20 if name == "clicks" else 5]]
    for name, group in logs.items():
        scores = [
            compute_task_agreement(cn.insert_tasks(log, case_id_key="true_case")) for log in group
        ]
        print(f"{name}: mean {np.mean(scores):.3f}, {min(scores):.3f} to {max(scores):.3f}")


def measure_speed(_: range) -> None:
    """Print the CPU time on a million events, relative to ``segment``."""
    log = cn.sample_log("clicks", events=1_000_000).drop(columns="true_case")
    baseline = measure_cpu_seconds(partial(cn.segment, log), 2)
    print(f"segment: {baseline:.2f} s")
    for label, frame in (("without cases", log), ("with cases", cn.segment(log))):
        for verb in (cn.discover_funnel, cn.discover_tasks, cn.insert_tasks):
            seconds = measure_cpu_seconds(partial(verb, frame, goal="booking_confirmed"), 2)
            print(f"{verb.__name__}, {label}: {seconds / baseline:.2f} times segment")


def main() -> None:
    """Run the selected parts."""
    parts = {"drivers": measure_drivers, "tasks": measure_tasks, "speed": measure_speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=list(parts))
    parser.add_argument("--seeds", type=int, default=100)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](range(_FIRST_SEED, _FIRST_SEED + arguments.seeds))


if __name__ == "__main__":
    main()
