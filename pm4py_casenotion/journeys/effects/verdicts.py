"""The stored effects of a game, and the verdict on each."""

from dataclasses import dataclass, field
from math import nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray, FloatArray
from pm4py_casenotion.core.label_encoding import TEXT_DTYPE
from pm4py_casenotion.serialization.codec import register_record

SUPPORTED, CONTRADICTED = "supported", "contradicted"
INCONCLUSIVE, NOT_IDENTIFIABLE = "inconclusive", "not identifiable"
ANNOUNCES_OUTCOME = "announces the outcome"
CRITICAL_VALUE = 1.959964
"""The normal quantile of a two-sided 95% interval."""
_FAMILY_ERROR_RATE = 0.03
"""The probability of any false advice. It is below 5%, since the adjustment is not exact."""
COLUMN_DEFAULTS: dict[str, Any] = {
    "decision": 0, "activity": None, "action": "", "success_now": nan, "success_advised": nan,
    "journeys": 0, "support": 0, "observed_with": nan, "observed_without": nan, "is_outcome": False,
    "avoids": None, "gain": nan, "after": "", "effect": nan, "effect_low": nan, "effect_high": nan,
    "reason": "", "p_value": nan, "e_value": nan, "e_value_low": nan, "overlap": nan,
}  # fmt: skip


class Gain(NamedTuple):
    """An increase of the success rate, with its 95% interval."""

    rate: float
    low: float
    high: float


@register_record("journeys.effects")
@dataclass(frozen=True, eq=False)
class ChoiceEffects:
    """The effects of the provider's choices. They need the log, so they are stored."""

    table: pd.DataFrame
    """One row for each action of each decision, with the supported rows first."""
    gain: list[float] | None = None
    """The fields of ``Gain`` for all supported rows together."""
    adjusted_columns: list[str] = field(default_factory=list)
    leaking_columns: list[str] = field(default_factory=list)
    """The columns that were not adjusted for, because they record what happened later."""


def assign_verdicts(choices: pd.DataFrame) -> pd.DataFrame:
    """Return ``choices`` with a ``verdict``, sorted by it and then by the size of the gain."""
    numeric_dtypes = {
        name: type(default)
        for name, default in COLUMN_DEFAULTS.items()
        if isinstance(default, int | float)
    }
    choices = choices.astype(numeric_dtypes | {"activity": TEXT_DTYPE, "avoids": TEXT_DTYPE})
    effects, tail_areas = choices["effect"].to_numpy(), choices["p_value"].to_numpy() / 2
    is_better, is_worse = (
        _reject_by_holm(np.where(sign * effects > 0, tail_areas, 1 - tail_areas))
        for sign in (1, -1)
    )
    # Several actions can beat the average of their alternatives, but only one can be chosen.
    rates = choices["success_advised"].where(is_better)
    is_best = (rates.groupby(choices["decision"]).rank(method="first", ascending=False) == 1).array
    conditions = [is_best, is_worse, ~np.isnan(effects)]
    ranks = np.select(conditions, [0, 1, 2], 3)
    reasons = np.select(
        [is_better & ~is_best, ranks == 2],
        ["another action does at least as well", "the difference could be chance"],
        choices["reason"].to_numpy(object),
    )
    verdicts = np.array([SUPPORTED, CONTRADICTED, INCONCLUSIVE, NOT_IDENTIFIABLE], dtype=object)
    choices = choices.assign(verdict=verdicts[ranks], reason=reasons).drop(columns="decision")
    gains = choices["gain"].round(6).where(~is_worse, -choices["gain"].round(6))
    return choices.iloc[np.lexsort([-choices["support"], -gains.fillna(0), ranks])]


def _reject_by_holm(p_values: FloatArray) -> BoolArray:
    """Mark the ``p_values`` that Holm's step-down procedure rejects. NaN is not a test."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    limits = _FAMILY_ERROR_RATE / np.arange(len(order), 0, -1)
    is_rejected = np.zeros(len(p_values), dtype=bool)
    is_rejected[order] = np.logical_and.accumulate(p_values[order] <= limits)
    return is_rejected
