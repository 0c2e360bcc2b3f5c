"""Logs whose cases have a known task, in the columns ``true_case`` and ``true_task``."""

import numpy as np
import pandas as pd


def build_log(paths, tasks) -> pd.DataFrame:
    """Return a log with one case per list of activities in ``paths``."""
    lengths = [len(path) for path in paths]
    cases = np.repeat(np.arange(len(paths)), lengths)
    seconds = cases * 3600 + np.concatenate([np.arange(length) * 10 for length in lengths])
    return pd.DataFrame(
        {
            "activity": np.concatenate(paths),
            "timestamp": pd.to_datetime(seconds + 1_700_000_000, unit="s"),
            "true_case": cases,
            "true_task": np.repeat(tasks, lengths),
        }
    )


def simulate_routines(routines, seed=0, case_count=1000, noise=0.1, drop_out=0.04) -> pd.DataFrame:
    """Simulate ``routines`` with a stray activity and a drop-out possible after each step."""
    rng = np.random.default_rng(seed)
    weights = 1 / np.arange(2, len(routines) + 2)
    tasks = rng.choice(len(routines), case_count, p=weights / weights.sum())
    paths = []
    for task in tasks:
        path = []
        for activity in routines[task]:
            path += [activity, f"stray {rng.integers(8)}"][: 1 + (rng.random() < noise)]
            if len(path) > 1 and rng.random() < drop_out:
                break
        paths.append(path)
    return build_log(paths, tasks)


def simulate_random_cases(seed=0, case_count=1000, activity_count=12) -> pd.DataFrame:
    """Simulate independent random activities, which form a single task."""
    rng = np.random.default_rng(seed)
    lengths = rng.integers(3, 10, case_count)
    paths = [rng.integers(activity_count, size=length).astype(str) for length in lengths]
    return build_log(paths, np.zeros(case_count, dtype=int))


def _list_steps(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


SIMULATIONS = {
    "order only": lambda seed: simulate_routines(["abcde", "edcba", "cadbe"], seed),
    "common start and end": lambda seed: simulate_routines(
        [["login", "home", *_list_steps(task, 3), "submit", "logout"] for task in "abcde"], seed
    ),
    "twelve tasks": lambda seed: simulate_routines(
        [["home", *_list_steps(task, 4)] for task in "abcdefghijkl"], seed
    ),
    "many strays": lambda seed: simulate_routines(
        [["home", *_list_steps(task, 5)] for task in "abcd"], seed, noise=0.5
    ),
    "frequent drop-out": lambda seed: simulate_routines(
        [["home", *_list_steps(task, 5)] for task in "abcd"], seed, drop_out=0.2
    ),
    "shared prefixes": lambda seed: simulate_routines(
        [
            ["home", *_list_steps(area, 2), *_list_steps(area + task, 3)]
            for area in "ab"
            for task in "xyz"
        ],
        seed,
    ),
    "one task": lambda seed: simulate_routines(["abcdefg"], seed, drop_out=0.12),
    "no structure": simulate_random_cases,
}


def compute_task_agreement(log: pd.DataFrame) -> float:
    """Return the adjusted Rand index of the cases' ``casenotion:task`` and ``true_task``."""
    cases = log.drop_duplicates("true_case")
    table = pd.crosstab(cases["casenotion:task"], cases["true_task"]).to_numpy()
    both, found, true, total = (
        (counts * (counts - 1.0)).sum()
        for counts in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    expected = found * true / total
    return 1.0 if both == total else (both - expected) / ((found + true) / 2 - expected)
