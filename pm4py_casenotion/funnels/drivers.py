"""Select the drivers of conversion: forward selection with a family-wise error rate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.label_encoding import TEXT_DTYPE
from pm4py_casenotion.core.proportions import Z_95
from pm4py_casenotion.funnels.comparison import (
    Comparisons,
    compute_clustered_variance,
    compute_scores,
)

_TEXT_COLUMNS = ["driver", "kind", "name", "value", "compared_with", "step"]
_COLUMNS = [
    *["driver", "kind", "name", "value", "compared_with", "cases", "rate", "rate_otherwise"],
    *["difference", "low", "high", "p_value", "step", "step_rate", "step_rate_otherwise"],
]
_MAX_DRIVER_COUNT = 8
# The variance of the volume-matched test, relative to the plain one, from which it must be
# significant too, and from which it must show half of the difference.
_MIN_DECISIVE_INFORMATION, _MIN_USABLE_INFORMATION = 0.5, 0.05


@dataclass(frozen=True, eq=False)
class CaseOutcomes:
    """One entry per case.

    :param final_stages: the number of the furthest step of the main path.
    :param visits: a stage-by-case matrix that is false where a case skips or misses the stage.
    :param clusters: the user if known, because the cases of one user are not independent.
    :param cohorts: strata of the cases that had equally long to convert before the log ended.
    """

    is_converted: BoolArray
    final_stages: IntArray
    visits: BoolArray
    clusters: IntArray
    cohorts: IntArray


def select_drivers(
    families: Sequence[Comparisons], outcomes: CaseOutcomes, step_names: Sequence[str], alpha: float
) -> pd.DataFrame:
    """Return ``Funnel.drivers``.

    Each driver is significant alone and among cases that agree in all stronger drivers, so a proxy
    of a stronger driver is not listed.
    """
    test_count = max(sum(len(family.candidates) for family in families), 1)
    threshold = -NormalDist().inv_cdf(alpha / 2 / test_count)
    case_strata = outcomes.cohorts
    remaining = [np.arange(len(family.candidates)) for family in families]
    rows: list[dict[str, Any]] = []
    while len(rows) < _MAX_DRIVER_COUNT:
        ranking = []
        for family_index, family in enumerate(families):
            indices = remaining[family_index]
            scores = dict(_test_candidates(family, indices, outcomes, case_strata, threshold))
            remaining[family_index] = np.array(list(scores), dtype=np.int64)
            ranking += [
                (-round(abs(z), 6), z > 0, family_index, index) for index, z in scores.items()
            ]
        # Of two alternatives with mirrored scores, the worse one is reported.
        for negative_z, is_positive, family_index, index in sorted(ranking):
            family, is_exposed = families[family_index], families[family_index].mark_exposed(index)
            remaining[family_index] = np.setdiff1d(remaining[family_index], [index])
            z = min(-negative_z, _compute_clustered_z(family, index, outcomes, case_strata))
            if z < threshold:
                continue
            row = _describe_driver(family, index, outcomes, step_names)
            if (row["difference"] > 0) == is_positive:  # otherwise stronger drivers explain it
                if family.is_exclusive:
                    remaining[family_index] = remaining[family_index][:0]
                rows.append(row | {"p_value": min(2 * NormalDist().cdf(-z) * test_count, 1)})
                is_case_exposed = np.zeros(len(case_strata), dtype=bool)
                is_case_exposed[family.cases[is_exposed]] = True
                case_strata = 2 * case_strata + is_case_exposed
                break
        else:
            break
    dtypes = dict.fromkeys(_COLUMNS, float) | dict.fromkeys(_TEXT_COLUMNS, TEXT_DTYPE)
    return pd.DataFrame(rows, columns=_COLUMNS).astype(dtypes | {"cases": np.int64})


def _combine_strata(first: IntArray, second: IntArray) -> IntArray:
    return first * (second.max(initial=0) + 1) + second


def _test_candidates(
    family: Comparisons,
    indices: IntArray,
    outcomes: CaseOutcomes,
    case_strata: IntArray,
    threshold: float,
) -> Iterator[tuple[int, float]]:
    """Yield the index and z-score of each of the candidates ``indices`` that is significant."""
    if not len(indices) or not len(family.cases):
        return
    exposure, is_converted = family.exposure[:, indices], outcomes.is_converted[family.cases]
    strata = _combine_strata(case_strata[family.cases], family.stages)
    scores = compute_scores(exposure, is_converted, strata)
    is_significant = np.abs(scores.z) >= threshold
    if family.volumes is not None and is_significant.any():
        # Staying longer raises the chance of every activity, so compare equally long stays too.
        matched = compute_scores(exposure, is_converted, _combine_strata(strata, family.volumes))
        information, sign = matched.variance / np.maximum(scores.variance, 1e-9), np.sign(scores.z)
        is_significant &= np.select(
            [information >= _MIN_DECISIVE_INFORMATION, information >= _MIN_USABLE_INFORMATION],
            [
                sign * matched.z >= threshold,
                sign * (2 * matched.difference - scores.difference) > 0,
            ],
            True,
        )
    yield from zip(indices[is_significant].tolist(), scores.z[is_significant].tolist(), strict=True)


def _compute_clustered_z(
    family: Comparisons, index: int, outcomes: CaseOutcomes, case_strata: IntArray
) -> float:
    strata = _combine_strata(case_strata[family.cases], family.stages)
    is_converted, clusters = outcomes.is_converted[family.cases], outcomes.clusters[family.cases]
    excess = compute_scores(family.exposure[:, [index]], is_converted, strata).excess[0]
    variance = compute_clustered_variance(
        family.mark_exposed(index), is_converted, strata, clusters
    )
    return float(abs(excess) / np.sqrt(variance))


def _compare_rates(
    is_exposed: BoolArray, successes: BoolArray, strata: IntArray
) -> tuple[float, float, FloatArray]:
    """Return the rates of exposed observations and of others in the same strata.

    The array holds each observation's first-order contribution to the error of their difference.
    """
    cells, cell_count = 2 * strata + is_exposed, 2 * strata.max() + 2
    sizes = np.bincount(cells, minlength=cell_count).reshape(-1, 2)
    rates = np.bincount(cells, successes, cell_count).reshape(-1, 2) / np.maximum(sizes, 1)
    matched_sizes = sizes[:, 1] * (sizes[:, 0] > 0)
    weights = matched_sizes / np.maximum(matched_sizes.sum(), 1)
    factors = weights[:, None] / np.maximum(sizes, 1) * [-1, 1]
    other_rate, rate = weights @ rates
    return rate, other_rate, factors.ravel()[cells] * (successes - rates.ravel()[cells])


def _describe_driver(
    family: Comparisons, index: int, outcomes: CaseOutcomes, step_names: Sequence[str]
) -> dict[str, Any]:
    candidate, is_exposed = family.candidates[index], family.mark_exposed(index)
    rate, other_rate, errors = _compare_rates(
        is_exposed, outcomes.is_converted[family.cases], family.stages
    )
    margin = Z_95 * np.sqrt((np.bincount(outcomes.clusters[family.cases], errors) ** 2).sum())
    difference = rate - other_rate
    row = vars(candidate) | {
        "driver": candidate.separator.join(filter(None, [candidate.name, candidate.value])),
        "cases": len(pd.unique(family.cases[is_exposed])),
        "rate": rate,
        "rate_otherwise": other_rate,
        "difference": difference,
        "low": max(difference - margin, -1),
        "high": min(difference + margin, 1),
    }
    # Locate the step after which the two groups diverge most clearly.
    final_stages, max_z = outcomes.final_stages[family.cases], Z_95
    exposure = family.exposure[:, [index]]
    for stage, name in enumerate(step_names[:-1], 1):
        is_present = (family.stages <= stage) & outcomes.visits[stage, family.cases]
        continues = is_present & (final_stages > stage)
        strata = np.where(is_present, family.stages + 1, 0)
        if (z := np.sign(difference) * compute_scores(exposure, continues, strata).z[0]) > max_z:
            rates = _compare_rates(
                *(array[is_present] for array in (is_exposed, continues, strata))
            )
            row |= {"step": name, "step_rate": rates[0], "step_rate_otherwise": rates[1]}
            max_z = z
    return row
