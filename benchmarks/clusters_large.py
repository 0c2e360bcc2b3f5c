"""Quality and CPU time of the sampled network and the full one, on logs with many users.

python -m benchmarks.clusters_large [USER_COUNT [FIRST_SEED [LOG_COUNT]]]
"""

import sys
import time
from functools import partial
from typing import Any

import pandas as pd
from sklearn.metrics import adjusted_rand_score

import pm4py_casenotion as cn
from benchmarks.clusters_quality import CASE, USER, get_ground_truth, simulate_role_log

RARE_ROLE_SIZES = (10, 30, 100, 400)


def simulate_rare_role_log(seed: int, user_count: int) -> pd.DataFrame:
    """Return a log with 3 to 8 common roles, 25 outliers, and a role of each rare size.

    The ``true_role`` of a rare role is its negated size.
    """
    simulate_log = partial(simulate_role_log, median_event_count=30, event_count_sigma=1.2)
    logs = [simulate_log(seed, 3 + seed % 6, user_count, outlier_count=25)]
    for size in RARE_ROLE_SIZES:
        log = simulate_log(seed + 1000 * size, 1, size, outlier_count=0)
        unique_ids = {USER: f"rare {size} " + log[USER], CASE: log[CASE] + size * 10**8}
        logs.append(log.assign(**unique_ids, true_role=-size))
    return pd.concat(logs, ignore_index=True)


def score_rare_roles(log: pd.DataFrame, **options: Any) -> dict[str, float]:
    """Score ``discover_clusters(log, **options)`` against the log's ground truth.

    A rare role's member is recalled if it is flagged or its role is the mode of its cluster.
    """
    start_time = time.process_time()
    model = cn.discover_clusters(log, **options)
    cpu_seconds = time.process_time() - start_time
    roles, is_outlier = get_ground_truth(log, model.labels.index)
    is_flagged = roles.index.isin(model.outliers.index)
    modal_roles = roles.groupby(model.labels).transform(lambda values: values.mode()[0])
    is_recalled = is_flagged | (modal_roles == roles)
    return {
        "ARI": adjusted_rand_score(roles, model.labels),
        **{f"role of {size}": is_recalled[roles == -size].mean() for size in RARE_ROLE_SIZES},
        "outlier recall": is_flagged[is_outlier].mean(),
        "false positive rate": is_flagged[~is_outlier & (roles >= 0)].mean(),
        "CPU seconds": cpu_seconds,
    }


def main(user_count: int = 125_000, first_seed: int = 200, log_count: int = 3) -> None:
    rows = {}
    for seed in range(first_seed, first_seed + log_count):
        log = simulate_rare_role_log(seed, user_count)
        rows["sampled", seed] = score_rare_roles(log)
        rows["full", seed] = score_rare_roles(log, max_nodes=user_count + sum(RARE_ROLE_SIZES))
    print(pd.DataFrame(rows).T.groupby(level=0).mean().round(3).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
