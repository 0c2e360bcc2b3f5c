"""Permutation test of the differences between the games of two groups or periods."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.core.display import render_notebook_html
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.progress import report_progress
from pm4py_casenotion.journeys.analysis.ranking import SOLVER_DECIMALS
from pm4py_casenotion.journeys.analysis.resampling import (
    get_default_resample_count,
    make_fixed_state_solver,
)
from pm4py_casenotion.journeys.journey_variants import Journeys, merge_journeys
from pm4py_casenotion.journeys.learning.game_building import LearningSettings, learn_arena_and_paths

_RATE_NAMES = ["observed_success_rate", "success_probability"]
_MIN_RELATIVE_STD = 0.25
"""Relative to the largest. A rare activity's loss is mostly 0, and its outliers would otherwise
dominate the maximum statistic."""
_MIN_STD = 1e-12
_MIN_BIAS_STANDARD_ERRORS = 4
_ZERO_TOLERANCE = 10.0**-SOLVER_DECIMALS
_REPORTED_LOSS_COUNT = 3


class ComparableGame(Protocol):
    """The attributes of a game that a comparison reads."""

    @property
    def journeys(self) -> Journeys: ...
    @property
    def settings(self) -> LearningSettings: ...
    @property
    def success_probability(self) -> float: ...


@dataclass(frozen=True, eq=False, repr=False)
class Comparison[Game: ComparableGame]:
    """The differences between two games.

    A ``difference`` is the second value minus the first, corrected for the group sizes: with fewer
    journeys, fewer of the provider's choices pass ``min_support``.
    """

    games: Mapping[str, Game]
    table: pd.DataFrame
    """The observed success rate and Q1: both values, difference, interval and ``within_noise``."""
    losses: pd.DataFrame
    """The same columns for the users lost after each activity, per 100 journeys."""
    method: str

    @property
    def difference(self) -> float:
        """The change in Q1."""
        return float(self.table.loc["success_probability", "difference"])

    @property
    def within_noise(self) -> bool:
        """Whether sampling error alone could explain the change in Q1."""
        return bool(self.table.loc["success_probability", "within_noise"])

    def findings(self) -> list[str]:
        """Return the differences as sentences."""
        first_group, second_group = (
            f"{name} ({game.journeys.journey_count:,} journeys)"
            for name, game in self.games.items()
        )
        prefixes = "The", "Allowing for the groups' sizes, the"
        observed_change, q1_change = (
            f"from {row.first:.1%} to {row.second:.1%}. {prefix} difference of "
            f"{100 * row.difference:+.1f} points ({100 * row.low:+.1f} to {100 * row.high:+.1f}) "
            f"is {'within' if row.within_noise else 'beyond'} the noise."
            for prefix, row in zip(prefixes, self.table.itertuples(), strict=True)
        )
        significant_losses = self.losses[~self.losses["within_noise"]].head(_REPORTED_LOSS_COUNT)
        loss_sentences = [
            f"The loss after {row.Index!r} goes from {row.first:.1f} to {row.second:.1f} users per "
            "100 journeys, which is beyond the noise."
            for row in significant_losses.itertuples()
        ]
        return [
            f"First: {first_group}. Second: {second_group}.",
            f"Observed success goes {observed_change}",
            f"The model's bound on success (Q1) goes {q1_change}",
            *(
                loss_sentences
                or ["No activity loses more or fewer users than noise would explain."]
            ),
            f"The ranges are {self.method}.",
        ]

    def __repr__(self) -> str:
        return "\n".join(self.findings())

    def _repr_html_(self) -> str:
        tables = {"Success": self.table, "Users lost per 100 journeys": self.losses}
        return render_notebook_html(repr(self), tables)


def run_permutation_test[Game: ComparableGame](
    games: Mapping[str, Game], resamples: int | None, level: float
) -> Comparison[Game]:
    """Test the differences between two ``games`` against random groups of the same sizes.

    All groups are measured on the states learned from the pooled journeys. Bootstrapping each
    group separately would ignore that the smaller group's Q1 is biased downward.
    """
    first, second = games.values()
    _validate_settings(first.settings, second.settings)
    journeys, first_counts = merge_journeys(first.journeys, second.journeys)
    arena, paths = learn_arena_and_paths(journeys, first.settings)
    resamples = resamples or get_default_resample_count(arena, journeys)
    solve_resample = make_fixed_state_solver(arena, journeys, paths, first.settings)
    activity_codes, activities = pd.factorize(pd.Series(arena.activity).fillna("start"))

    def compute_statistics(counts: IntArray) -> FloatArray:
        """Return the observed rate, Q1, and each activity's loss, which is half of its flow."""
        (success_probability, flows), total = solve_resample(counts), counts.sum()
        rates = [counts[journeys.is_successful].sum() / total, success_probability]
        return np.concatenate([rates, np.bincount(activity_codes, flows) * 100 / 2 / total])

    first_statistics = compute_statistics(first_counts)
    second_statistics = compute_statistics(journeys.counts - first_counts)
    differences = [
        second_statistics - first_statistics
    ]  # Row 0 is observed; the rest are permuted.
    rng = np.random.default_rng(first.settings.random_state)
    for index in range(resamples):
        counts = rng.multivariate_hypergeometric(journeys.counts, first.journeys.journey_count)
        differences.append(
            compute_statistics(journeys.counts - counts) - compute_statistics(counts)
        )
        report_progress("Regrouping the journeys", (index + 1) / resamples)

    rate_count = len(_RATE_NAMES)
    rate_differences, loss_differences = np.hsplit(np.array(differences), [rate_count])
    losses = _build_difference_table(
        activities.rename("activity"),
        first_statistics[rate_count:],
        second_statistics[rate_count:],
        *_compute_simultaneous_intervals(loss_differences, level),
    )
    losses = losses[losses[["first", "second"]].any(axis=1)].sort_values(
        "difference", key=lambda column: -column.abs().round(SOLVER_DECIMALS), kind="stable"
    )
    method = f"{level:.0%} intervals from {resamples} random regroupings of the journeys"
    if (resamples + 1) * (1 - level) < 2:
        method += ", which are too few, so they are too narrow"
    return Comparison(games, _compare_rates(first, second, rate_differences, level), losses, method)


def _validate_settings(first: LearningSettings, second: LearningSettings) -> None:
    if first.variant is None or first != replace(second, random_state=first.random_state):
        raise CaseNotionError(
            "Both games must be learned by discover_game with the same options, got "
            f"{vars(first)} and {vars(second)}."
        )


def _compare_rates(
    first: ComparableGame, second: ComparableGame, differences: FloatArray, level: float
) -> pd.DataFrame:
    first_rates, second_rates = (
        np.array([game.journeys.success_rate, game.success_probability]) for game in (first, second)
    )
    quantiles = [(1 - level) / 2, (1 + level) / 2]
    null_low, null_high = np.quantile(differences[1:], quantiles, axis=0, method="weibull")
    bias = _estimate_size_bias(differences) * [0, 1]  # The observed rate has no size bias.
    # The interval covers the difference both on the pooled states and on each game's states.
    game_differences = second_rates - first_rates
    low, high = np.sort([differences[0], game_differences], axis=0) - [null_high, null_low]
    return _build_difference_table(
        pd.Index(_RATE_NAMES), first_rates, second_rates, game_differences - bias, low, high
    )


def _estimate_size_bias(differences: FloatArray) -> FloatArray:
    """Return the column medians of ``differences``, or 0 where a median is not significant."""
    medians = np.median(differences, axis=0)
    standard_errors = differences.std(axis=0) / np.sqrt(len(differences))
    return medians * (np.abs(medians) > _MIN_BIAS_STANDARD_ERRORS * standard_errors)


def _compute_simultaneous_intervals(
    differences: FloatArray, level: float
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the bias-corrected ``differences[0]`` and its max-statistic interval bounds."""
    stds = differences.std(axis=0)
    stds = np.hypot(stds, max(_MIN_RELATIVE_STD * stds.max(), _MIN_STD))
    corrected = differences - _estimate_size_bias(differences)
    max_statistics = np.abs(corrected[1:] / stds).max(axis=1)
    margins = stds * np.quantile(max_statistics, level, method="weibull")
    return corrected[0], corrected[0] - margins, corrected[0] + margins


def _build_difference_table(index: pd.Index, *columns: FloatArray) -> pd.DataFrame:
    names = ["first", "second", "difference", "low", "high"]
    table = pd.DataFrame(dict(zip(names, columns, strict=True)), index)
    contains_zero = (table["low"] <= _ZERO_TOLERANCE) & (table["high"] >= -_ZERO_TOLERANCE)
    return table.assign(within_noise=contains_zero)
