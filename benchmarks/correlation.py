"""Accuracy of correlation on public business logs, with no options.

Run: python -m benchmarks.correlation DIRECTORY [--setting all|resource|examples|half] [LOG ...]
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import pm4py_casenotion as cn
from benchmarks.correlation_metrics import find_predecessors, score_cases

CASE = "case:concept:name"
LOGS = ("helpdesk", "loans", "purchases", "receipt", "sap_documents", "sepsis")
EXAMPLE_COUNT = 30


def evaluate_log(log, setting):
    """Return the scores of ``segment`` on ``log``, whose ``true_case`` it does not receive."""
    rng, truth, options = np.random.default_rng(0), log["true_case"], {}
    log, is_scored = log.drop(columns="true_case"), np.ones(len(log), dtype=bool)
    if setting == "resource":
        log = log.filter(["activity", "timestamp", "resource"])
    elif setting == "half":
        log = log.assign(**{CASE: truth.where(rng.random(len(log)) < 0.5)})
    elif setting == "examples":
        is_scored = ~truth.isin(rng.choice(truth.unique(), EXAMPLE_COUNT, replace=False))
        options["examples"] = log.assign(**{CASE: truth})[~is_scored]
    start = time.process_time()
    result = cn.segment(log, **options).sort_index()
    seconds = time.process_time() - start
    result, truth = result[is_scored], truth[is_scored]
    true_links, links = (find_predecessors(pd.factorize(ids)[0]) for ids in (truth, result[CASE]))
    is_sure = result["casenotion:confidence"].to_numpy() >= 0.9
    return score_cases(truth, result[CASE], result["activity"]) | {
        "sure_share": is_sure.mean(),
        "sure_accuracy": (true_links == links)[is_sure].mean() if is_sure.any() else np.nan,
        "cpu_seconds": seconds,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("logs", nargs="*", default=LOGS)
    parser.add_argument("--setting", nargs="+", default=["all", "half"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", cn.CaseNotionWarning)
    logs = {name: cn.read_log(arguments.directory / f"{name}.csv.gz") for name in arguments.logs}
    for setting in arguments.setting:
        table = pd.DataFrame({name: evaluate_log(log, setting) for name, log in logs.items()}).T
        means = {
            "mean": table.mean(),
            "without sepsis": table.drop("sepsis", errors="ignore").mean(),
        }
        table = pd.concat([table, pd.DataFrame(means).T])
        print(f"Setting: {setting}\n{table.round(3).to_string()}\n")


if __name__ == "__main__":
    main()
