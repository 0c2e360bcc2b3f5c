"""The effect of disabling each stage of cluster refinement, on simulated and real logs.

python -m benchmarks.clusters_ablation FIRST_SEED [LOG OBJECT_KEY ...]
"""

import itertools
import sys
from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import pm4py_casenotion as cn
from benchmarks.clusters_quality import generate_noise_inputs, generate_role_logs, get_ground_truth
from pm4py_casenotion.clusters.clustering import cluster_objects
from pm4py_casenotion.clusters.refinement import pipeline
from pm4py_casenotion.core.arrays import IntArray

BASELINE = "all stages"
REAL_LOG_SEED_COUNT = 4
CONFIGURATIONS = {
    BASELINE: (pipeline.STAGES, pipeline.ROUND_COUNT),
    **{
        f"without {disabled.__name__}": (
            tuple(stage for stage in pipeline.STAGES if stage is not disabled),
            pipeline.ROUND_COUNT,
        )
        for disabled in pipeline.STAGES
    },
    "one round": (pipeline.STAGES, 1),
}


def run_configurations(
    data: pd.DataFrame, object_key: str | None = None, seed: int = 0
) -> tuple[pd.Index, dict[str, IntArray]]:
    """Return the names of the objects in ``data``, and their labels under each configuration."""
    # The unrefined model only supplies the scaled table.
    model = cn.discover_clusters(data, object_key=object_key, merge_communities=False)
    method, labels = replace(model.method, options={}, random_state=seed), {}
    for name, (stages, round_count) in CONFIGURATIONS.items():
        with mock.patch.multiple(pipeline, STAGES=stages, ROUND_COUNT=round_count):
            labels[name] = cluster_objects(model.objects, model.scaler, model.scaled, method).labels
    return model.labels.index, labels


def score_simulations(first_seed: int) -> pd.DataFrame:
    """Return each configuration's ARI on logs with roles, and its false splits of noise."""
    score_rows = []
    for _, log in generate_role_logs(first_seed):
        users, results = run_configurations(log)
        roles, _ = get_ground_truth(log, users)
        score_rows.append(
            {name: adjusted_rand_score(roles, labels) for name, labels in results.items()}
        )
    scores = pd.DataFrame(score_rows)
    differences = scores.sub(scores[BASELINE], axis="index")
    is_split = pd.DataFrame(
        {name: labels.max() > 1 for name, labels in run_configurations(data)[1].items()}
        for _, data in generate_noise_inputs(first_seed)
    )
    return pd.DataFrame(
        {
            "ARI": scores.mean(),
            "difference": differences.mean(),
            "standard error": differences.sem(),
            f"false splits of {len(is_split)}": is_split.sum(),
        }
    )


def score_real_log(log: pd.DataFrame, object_key: str) -> pd.DataFrame:
    """Return each configuration's cluster count, and its ARI with the baseline and across seeds."""
    runs = [run_configurations(log, object_key, seed)[1] for seed in range(REAL_LOG_SEED_COUNT)]
    rows = {
        name: {
            "clusters": np.mean([run[name].max() for run in runs]),
            "ARI with baseline": np.mean(
                [adjusted_rand_score(run[name], run[BASELINE]) for run in runs]
            ),
            "ARI across seeds": np.mean(
                [
                    adjusted_rand_score(first[name], second[name])
                    for first, second in itertools.combinations(runs, 2)
                ]
            ),
        }
        for name in CONFIGURATIONS
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def main(first_seed: str = "0", path: str | None = None, *object_keys: str) -> None:
    if path is not None:
        log = cn.read_log(path)
        for object_key in object_keys:
            print(f"{object_key}\n{score_real_log(log, object_key).round(3).to_string()}")
    print(score_simulations(int(first_seed)).round(4).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
