"""Rank the obfuscated case id of the public logs, and time a wide table.

Run: python -m benchmarks.suggest
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd

import pm4py_casenotion as cn
from benchmarks.common import apply_pandas_timeout, get_data_directory, measure_cpu_seconds


def obfuscate_columns(log: pd.DataFrame, case_column: str) -> tuple[pd.DataFrame, str]:
    """Sort ``log`` by time, shuffle and rename its columns, and return the new ``case_column``."""
    log = log.rename(columns={"concept:name": "activity", "time:timestamp": "timestamp"})
    other_columns = np.random.default_rng(0).permutation(
        log.columns.drop(["activity", "timestamp"])
    )
    names = {name: f"x{index}" for index, name in enumerate(other_columns)}
    log = log[["activity", "timestamp", *other_columns]].rename(columns=names)
    return log.sort_values("timestamp", kind="stable", ignore_index=True), names[case_column]


def report_accuracy() -> None:
    paths = [
        *sorted(get_data_directory("xes").iterdir()),
        *get_data_directory("clusters").glob("*.csv.gz"),
    ]
    paths += sorted(
        path for path in get_data_directory("segmentation").iterdir() if ".links" not in path.name
    )
    print("| Log | Rank | Score | Best verdict without it |\n|---|---|---|---|")
    for path in paths:
        log = cn.read_log(path)
        log, case_column = obfuscate_columns(
            log, "true_case" if "true_case" in log else "case:concept:name"
        )
        ranking = cn.suggest_case_id(log)
        rank = ranking.index[ranking["candidate"] == case_column][0]
        runner_up = cn.suggest_case_id(log.drop(columns=case_column)).iloc[0]
        print(
            f"| {path.name.split('.')[0]} | {rank + 1} of {len(ranking)} "
            f"| {ranking['score'][rank]:.2f} | {runner_up['verdict']} ({runner_up['score']:.2f}) |"
        )


def report_speed() -> None:
    log, rng = cn.sample_log("clicks", events=1_000_000), np.random.default_rng(0)
    case_codes = pd.factorize(log["true_case"])[0]
    for index, cardinality in enumerate(np.geomspace(2, 500_000, 24).astype(int)):
        column = rng.integers(cardinality, size=len(log))
        column = column[case_codes] if index % 2 else column
        log[f"x{index}"] = column.astype(str) if index % 3 else column
    seconds = measure_cpu_seconds(partial(cn.suggest_case_id, log), repeats=2)
    baseline_seconds = measure_cpu_seconds(partial(apply_pandas_timeout, log))
    ratio = seconds / baseline_seconds
    print(f"1,000,000 rows, 30 columns: {seconds:.1f} CPU s, {ratio:.0f} times the pandas timeout")


if __name__ == "__main__":
    warnings.simplefilter("ignore", cn.CaseNotionWarning)
    report_accuracy()
    report_speed()
