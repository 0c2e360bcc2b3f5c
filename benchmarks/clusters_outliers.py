"""Outliers on a real log: agreement between seeds, and false alarms after permuting workdays.

python -m benchmarks.clusters_outliers LOG [PERMUTATION_COUNT]
"""

import sys

import numpy as np
import pandas as pd

import pm4py_casenotion as cn

USER, TIMESTAMP = "org:resource", "time:timestamp"
SEEDS = (0, 2, 5, 7, 11)


def permute_workdays(log: pd.DataFrame, labels: pd.Series, seed: int) -> pd.DataFrame:
    """Return ``log`` with whole workdays permuted among the members of each cluster."""
    events = log[log[USER].isin(labels.index)]
    day_codes, days = pd.MultiIndex.from_arrays(
        [events[USER], events[TIMESTAMP].dt.floor("D")]
    ).factorize()
    users = pd.Series(days.get_level_values(0))
    owners = users.groupby(users.map(labels)).transform(np.random.default_rng(seed).permutation)
    permuted = log.copy()
    permuted.loc[events.index, USER] = owners.to_numpy()[day_codes]
    return permuted


def main(path: str, permutation_count: str = "5") -> None:
    log = cn.read_log(path)
    models = [cn.discover_clusters(log, random_state=seed) for seed in SEEDS]
    flagged = [set(model.outliers.index) for model in models]
    print(f"Under any seed: {len(set.union(*flagged))}; all: {len(set.intersection(*flagged))}")
    counts = [
        len(cn.discover_clusters(permute_workdays(log, models[0].labels, seed)).outliers)
        for seed in range(int(permutation_count))
    ]
    print(f"After permuting workdays: {counts}")


if __name__ == "__main__":
    main(*sys.argv[1:])
