"""Boundary F1 of the default segmenter and of baselines: python -m benchmarks.segmentation"""

import argparse

import numpy as np
import pandas as pd

import pm4py_casenotion as cn
from benchmarks.common import get_data_directory
from benchmarks.segmentation_logs import CASE, BenchmarkLog, iterate_logs, mark_changes, print_table
from pm4py_casenotion.core.arrays import BoolArray

EXAMPLE_COUNT = 30
HIGH_CONFIDENCE = 0.9
MIN_CONFIDENT_COUNT = 30
SINGLE_CASE_LOGS = ("bpic2012", "bpic2019_disco_export", "helpdesk", "receipt")


def score_log(log: BenchmarkLog) -> dict[str, float]:
    """Return the F1 of each setting, and the precision and recall of the confident cuts."""
    gap = log.events["timestamp"].diff().dt.total_seconds().mask(log.first)
    model = cn.discover_case_notion(log.unlabeled)
    results = [log.segment(model, candidate=label) for label in model.candidates.index]
    is_confident = (
        mark_changes(results[0][CASE])
        & (results[0]["casenotion:confidence"] >= HIGH_CONFIDENCE)
        & ~log.first
    )
    is_right = log.true_starts[is_confident]
    run = np.cumsum(log.true_starts)
    is_example = run <= min(EXAMPLE_COUNT, run[-1] // 4)
    examples = log.unlabeled[is_example].assign(**{CASE: run[is_example].astype(str)})
    scores = {
        "30 min": log.compute_f1((gap > 1800).to_numpy()),
        "best timeout†": score_best_timeout(gap[~log.first], log.true_starts[~log.first]),
        "no hints": log.compute_f1(results[0]),
        "best candidate†": max(map(log.compute_f1, results)),
        "30 examples": log.compute_f1(log.segment(examples=examples), is_example),
        "confident: precision": is_right.mean() if len(is_right) >= MIN_CONFIDENT_COUNT else np.nan,
        "confident: recall": is_right.sum() / (log.true_starts & ~log.first).sum(),
    }
    return (
        scores
        if log.links is None
        else scores | {"links": log.compute_f1(log.segment(link_graph=log.links))}
    )


def score_best_timeout(gap: pd.Series, is_boundary: BoolArray) -> float:
    """Return the highest F1 of any threshold on ``gap``."""
    counts = pd.Series(is_boundary, gap.index).groupby(gap).agg(["sum", "size"])[::-1].cumsum()
    return (2 * counts["sum"] / (counts["size"] + is_boundary.sum())).max()


def score_truncated_recordings() -> dict[str, dict[str, float]]:
    """Return the F1 of each routine log without its first events."""
    rows = {}
    for log in iterate_logs("segmentation"):
        if log.name.startswith("routine"):
            truncated = {count: BenchmarkLog(log.name, log.events[count:]) for count in (1, 3, 10)}
            rows[log.name] = {
                f"without {count}": part.compute_f1(part.segment())
                for count, part in truncated.items()
            }
    return rows


def count_cuts_in_single_cases() -> None:
    """Print how many cases the logs have whose traces already are single cases."""
    for name in SINGLE_CASE_LOGS:
        log = cn.read_log(get_data_directory("xes") / f"{name}.xes.gz")
        print(
            f"{name}: {log[CASE].nunique():,} traces come back as "
            f"{cn.segment(log)[CASE].nunique():,} cases"
        )


def main() -> None:
    """Print the tables. † marks a figure that uses the truth."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["segmentation_real", "segmentation", "edge_cases"])
    only = parser.parse_args().only
    for suite in ("segmentation_real", "segmentation"):
        if only in (None, suite):
            print_table({log.name: score_log(log) for log in iterate_logs(suite)})
    if only in (None, "edge_cases"):
        print_table(score_truncated_recordings())
        count_cuts_in_single_cases()


if __name__ == "__main__":
    main()
