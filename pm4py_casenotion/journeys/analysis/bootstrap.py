"""Bootstrap confidence intervals for Q1 and the ranking of states."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import FloatArray
from pm4py_casenotion.core.progress import report_progress
from pm4py_casenotion.journeys.analysis.resampling import ResampleSolver
from pm4py_casenotion.journeys.journey_variants import Journeys

_RANK_DECIMALS = 6
"""Flows are rounded for ranking, so that solver rounding errors do not order ties."""


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """Percentile intervals from resampled journeys."""

    success_probability: tuple[float, float]
    """The interval of Q1."""
    observed_success_rate: tuple[float, float]
    ranking: pd.DataFrame
    """The ranking with ``flow_low``, ``flow_high``, ``rank_low`` and ``rank_high``.

    ``ranked_first`` is the proportion of resamples in which the state ranks first, and
    ``activity_first`` the proportion in which any state of its activity does.
    """
    samples: pd.DataFrame
    """Q1 and the observed success rate of each resample."""
    flows: pd.DataFrame
    """One row for each resample, and one column for each state with a flow in any resample."""
    level: float
    relearned: bool
    """False if the states were held fixed, which narrows the intervals."""

    def __repr__(self) -> str:
        columns = ["label", "flow", "flow_low", "flow_high", "ranked_first"]
        lines = [
            "Observed success: {:.1%} to {:.1%}".format(*self.observed_success_rate),
            "Bound of the model (Q1): {:.1%} to {:.1%}".format(*self.success_probability),
            f"({self.method})",
            self.ranking[columns].head().to_string(float_format="{:.2f}".format),
        ]
        return "\n".join(lines)

    @property
    def method(self) -> str:
        """A description of the resampling method."""
        mode = "each learned anew" if self.relearned else "on fixed states, so rather too narrow"
        return f"{self.level:.0%} intervals from {len(self.samples)} resamples, {mode}"


def run_bootstrap(
    journeys: Journeys,
    states: pd.DataFrame,
    ranking: pd.DataFrame,
    solve_resample: ResampleSolver,
    *,
    resamples: int,
    level: float,
    relearned: bool,
    random_state: int,
) -> Bootstrap:
    """Resample ``journeys`` with replacement ``resamples`` times, and solve each resample."""
    rng = np.random.default_rng(random_state)
    rates, flows = np.zeros((resamples, 2)), np.zeros((resamples, len(states)))
    for index in range(resamples):
        counts = rng.multinomial(journeys.journey_count, journeys.counts / journeys.journey_count)
        # A resample without successes is no valid game; its Q1 and flows are 0.
        if success_count := counts[journeys.is_successful].sum():
            success_probability, flows[index] = solve_resample(counts)
            rates[index] = success_probability, success_count / journeys.journey_count
        report_progress("Resampling the journeys", (index + 1) / resamples)

    samples = pd.DataFrame(rates, columns=["success_probability", "observed_success_rate"])
    flow_table = pd.DataFrame(flows, columns=states.index)
    flow_table = flow_table.loc[:, flow_table.any() | flow_table.columns.isin(ranking.index)]
    ranks = flow_table.round(_RANK_DECIMALS).rank(axis=1, ascending=False, method="min")
    ranks, ranked_flows = ranks[ranking.index], flow_table[ranking.index].to_numpy()
    activities = states["activity"].fillna("")
    top_activities = np.where(flows.any(axis=1), activities.to_numpy()[flows.argmax(axis=1)], None)
    flow_low, flow_high = _compute_interval(ranked_flows, level)
    rank_low, rank_high = _compute_interval(ranks.to_numpy(), level)
    ranking = ranking.assign(
        flow_low=flow_low,
        flow_high=flow_high,
        rank_low=np.floor(rank_low).astype(int),
        rank_high=np.ceil(rank_high).astype(int),
        ranked_first=((ranks == 1) & (ranked_flows > 0)).mean(),
        activity_first=[
            float((top_activities == name).mean()) for name in activities[ranking.index]
        ],
    )
    q1_interval, observed_interval = map(tuple, _compute_interval(rates, level).T.tolist())
    return Bootstrap(q1_interval, observed_interval, ranking, samples, flow_table, level, relearned)


def _compute_interval(samples: FloatArray, level: float) -> FloatArray:
    """Return the central percentile interval of ``samples`` along the first axis."""
    return np.quantile(samples, [(1 - level) / 2, (1 + level) / 2], axis=0)
