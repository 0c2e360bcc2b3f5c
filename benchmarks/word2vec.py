"""Score and time each installed word2vec trainer.

Run: python -m benchmarks.word2vec
"""

from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd

import pm4py_casenotion as cn
from benchmarks.common import apply_pandas_timeout, get_data_directory, measure_cpu_seconds

SEED_COUNT = 20


def compute_f1(log_name: str, trainer: str, seed: int = 0) -> float:
    """Return the boundary F1 on the public log ``log_name`` with its link graph."""
    directory = get_data_directory("segmentation")
    result = cn.segment(
        directory / f"{log_name}.csv.gz",
        variant="word2vec",
        link_graph=directory / f"{log_name}.links.csv.gz",
        trainer=trainer,
        random_state=seed,
    )
    return cn.evaluate_segmentation(result)["f1"]


def report_quality(trainer: str) -> None:
    link_paths = sorted(get_data_directory("segmentation").glob("*.links.csv.gz"))
    log_names = [path.name.partition(".")[0] for path in link_paths]
    scores = pd.Series({name: compute_f1(name, trainer) for name in log_names})
    print(scores.round(3).to_string(), f"Mean F1 {scores.mean():.3f}", sep="\n")
    sepsis = [compute_f1("flow_sepsis", trainer, seed) for seed in range(SEED_COUNT)]
    print(f"flow_sepsis, {SEED_COUNT} seeds: F1 {min(sepsis):.2f} to {max(sepsis):.2f}")


def report_speed(trainer: str) -> None:
    clicks = cn.sample_log("clicks", events=1_000_000)
    pages = np.random.default_rng(0).integers(4000, size=len(clicks)).astype(str)
    inputs = {
        "43 activities": (clicks, cn.sample_links("clicks")),
        "4,000 activities": (clicks.assign(screen=pages), None),
    }
    for name, (log, links) in inputs.items():
        options = {"variant": "word2vec", "link_graph": links, "trainer": trainer}
        seconds = measure_cpu_seconds(partial(cn.segment, log, **options))
        ratio = seconds / measure_cpu_seconds(partial(apply_pandas_timeout, log))
        print(f"1,000,000 events, {name}: {seconds:.2f} CPU s, {ratio:.1f} times pandas")


def main() -> None:
    for trainer in ["gensim", "numpy"] if find_spec("gensim") else ["numpy"]:
        print(f"\n## {trainer}\n")
        report_quality(trainer)
        report_speed(trainer)


if __name__ == "__main__":
    main()
