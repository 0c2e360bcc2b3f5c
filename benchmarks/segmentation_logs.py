"""Public logs with known cases, and the weights that have not seen each of them."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

import pm4py_casenotion as cn
from benchmarks.common import get_data_directory
from pm4py_casenotion.cases.auto import network
from pm4py_casenotion.cases.evaluation import compute_boundary_scores
from pm4py_casenotion.core.arrays import BoolArray
from training.real_logs import FOLDS

CASE = "case:concept:name"
HELD_OUT_DIRECTORY = Path(__file__).with_name("held_out_weights")


@dataclass(frozen=True)
class BenchmarkLog:
    """A log in user and time order, whose column ``true_case`` no segmenter gets to see."""

    name: str
    events: pd.DataFrame
    links: pd.DataFrame | None = None

    @functools.cached_property
    def unlabeled(self) -> pd.DataFrame:
        return self.events.drop(columns="true_case")

    @functools.cached_property
    def first(self) -> BoolArray:
        return mark_changes(self.events["user"])

    @functools.cached_property
    def true_starts(self) -> BoolArray:
        return mark_changes(self.events["true_case"]) | self.first

    def segment(self, *model: cn.CaseNotion, **options: Any) -> pd.DataFrame:
        """Return the result of ``cn.segment`` in the order of ``events``."""
        return cn.segment(self.unlabeled, *model, **options).sort_index()

    def compute_f1(
        self, starts: BoolArray | pd.DataFrame, is_excluded: BoolArray | bool = False
    ) -> float:
        """Return the boundary F1 of case ``starts``, or of a result of ``segment``."""
        starts = mark_changes(starts[CASE]) if isinstance(starts, pd.DataFrame) else starts
        return compute_boundary_scores(starts, self.true_starts, self.first | is_excluded)["f1"]


def iterate_logs(suite: str) -> Iterator[BenchmarkLog]:
    """Yield the logs in the data directory ``suite``, each under its held-out weights."""
    for path in sorted(get_data_directory(suite).glob("*.csv.gz")):
        if ".links." not in path.name:
            name = path.name.partition(".")[0]
            events = cn.read_log(path).sort_values(
                ["user", "timestamp"], kind="stable", ignore_index=True
            )
            links_path = path.with_name(f"{name}.links.csv.gz")
            with use_held_out_weights(name):
                yield BenchmarkLog(
                    name, events, cn.read_table(links_path) if links_path.exists() else None
                )


@contextmanager
def use_held_out_weights(name: str) -> Iterator[None]:
    """Use the weights of the fold that holds out the log ``name``, if it is a training log."""
    paths = [
        HELD_OUT_DIRECTORY / f"fold_{index}.npz" for index, fold in enumerate(FOLDS) if name in fold
    ]
    weights = network.split_weights(dict(np.load(paths[0]))) if paths else network.load_weights()
    with mock.patch.object(network, "load_weights", lambda: weights):
        yield


def mark_changes(values: pd.Series) -> BoolArray:
    """Return true at the first value and wherever a value differs from the previous one."""
    return values.ne(values.shift()).to_numpy()


def print_table(rows: dict[str, dict[str, float]]) -> None:
    """Print one Markdown row per log, and the mean of each column."""
    table = pd.DataFrame(rows).T
    print(f"| Log | {' | '.join(table.columns)} |\n|---|{'--:|' * len(table.columns)}")
    for name, row in table.iterrows():
        print(
            f"| {name} | {' | '.join('' if np.isnan(value) else f'{value:.2f}' for value in row)} |"
        )
    print(f"| **mean** | {' | '.join(f'**{value:.3f}**' for value in table.mean())} |\n")
