"""Stratified comparisons of the conversion of exposed and unexposed cases."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray

# An outcome is determined if it has under this share of the exceptions that others predict.
_MAX_EXCEPTION_RATIO, _MAX_CHANCE_OF_NO_EXCEPTION = 0.03, 0.002
# Below this variance, the normal approximation fails in the tails that the correction uses.
_MIN_VARIANCE = 2.0


@dataclass(frozen=True)
class Candidate:
    """A possible driver: an attribute with a value, or an activity.

    :param compared_with: the value or activity of the unexposed cases, if all have the same.
    :param separator: the text between ``name`` and ``value`` in the driver's label.
    """

    kind: str
    name: str
    value: str | None = None
    compared_with: str | None = None
    separator: str = " = "


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Candidates that share their observations. An observation is a case at one stage.

    :param cases: the case of each observation.
    :param stages: the stage of each observation. Only those at the same stage are compared.
    :param exposure: a binary observation-by-candidate matrix.
    :param volumes: a code of each observation's number of optional events, for activities.
    :param is_exclusive: whether only one candidate may be reported, as with thresholds.
    """

    candidates: list[Candidate]
    cases: IntArray
    stages: IntArray
    exposure: sparse.csc_array
    volumes: IntArray | None = None
    is_exclusive: bool = False

    def mark_exposed(self, index: int) -> BoolArray:
        """Return whether each observation is exposed to the candidate ``index``."""
        return self.exposure[:, [index]].toarray().ravel() > 0


@dataclass(frozen=True, eq=False)
class Scores:
    """The Cochran-Mantel-Haenszel statistics of each candidate.

    :param excess: the conversions of exposed observations, less those expected without an effect.
    :param weight: the ``excess`` per unit of difference between the conversion rates.
    """

    excess: FloatArray
    variance: FloatArray
    weight: FloatArray

    @cached_property
    def z(self) -> FloatArray:
        """The signed, continuity-corrected z-score; 0 where there are too few observations."""
        corrected = np.sign(self.excess) * np.maximum(np.abs(self.excess) - 0.5, 0)
        z = corrected / np.sqrt(np.maximum(self.variance, _MIN_VARIANCE))
        return np.where(self.variance >= _MIN_VARIANCE, z, 0)

    @cached_property
    def difference(self) -> FloatArray:
        """The Mantel-Haenszel difference between the conversion rates."""
        return self.excess / np.maximum(self.weight, 1e-9)


def compute_scores(exposure: sparse.csc_array, outcomes: BoolArray, strata: IntArray) -> Scores:
    """Compare ``outcomes`` between exposed and unexposed observations within ``strata``."""
    strata = pd.factorize(strata)[0]
    sizes = np.bincount(strata).astype(float)
    rates = np.bincount(strata, outcomes) / sizes
    columns = np.repeat(np.arange(exposure.shape[1]), np.diff(exposure.indptr))
    cells = columns * len(sizes) + strata[exposure.indices]
    shape = (exposure.shape[1], len(sizes))
    exposed_counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    weights = exposed_counts * (1 - exposed_counts / sizes)
    variances = rates * (1 - rates) * sizes / np.maximum(sizes - 1, 1)
    return Scores(exposure.T @ (outcomes - rates[strata]), weights @ variances, weights.sum(axis=1))


def compute_clustered_variance(
    is_exposed: BoolArray, outcomes: BoolArray, strata: IntArray, clusters: IntArray
) -> float:
    """Return the variance of ``Scores.excess`` if observations in a cluster are dependent."""
    strata = pd.factorize(strata)[0]
    sizes = np.bincount(strata)
    exposure_residuals = is_exposed - (np.bincount(strata, is_exposed) / sizes)[strata]
    outcome_residuals = outcomes - (np.bincount(strata, outcomes) / sizes)[strata]
    return float((np.bincount(clusters, exposure_residuals * outcome_residuals) ** 2).sum())


def mark_absent_events(
    groups: IntArray, observations: IntArray, has_event: BoolArray, strata: IntArray, size: int
) -> BoolArray:
    """Return whether ``has_event`` is practically never true in each of ``size`` groups.

    :param groups: the group of each entry of ``observations``.
    :param observations: indices into ``has_event`` and ``strata``.
    :param strata: the stratum of each observation. A group must lie within one stratum.
    """
    sizes = np.bincount(groups, minlength=size)
    counts = np.bincount(groups, has_event[observations], size)
    group_strata = np.zeros(size, dtype=np.int64)
    group_strata[groups] = strata[observations]
    other_counts = np.bincount(strata, has_event, 1)[group_strata] - counts
    other_sizes = np.bincount(strata, minlength=1)[group_strata] - sizes
    other_rates = other_counts / (other_sizes + 1)
    is_large = (1 - other_rates) ** sizes <= _MAX_CHANCE_OF_NO_EXCEPTION
    return is_large & (counts <= _MAX_EXCEPTION_RATIO * sizes * other_rates)
