"""Selection of the steps whose labels would reduce the error of the segmentation most."""

from dataclasses import dataclass

import numpy as np

from pm4py_casenotion.cases.auto.labels.posterior import StepPosterior
from pm4py_casenotion.cases.auto.log_odds import sigmoid
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray

_POOL_SIZE = 400


@dataclass(frozen=True, eq=False)
class Questions:
    """Step indices, best first, and the share of the reducible error that each would remove."""

    indices: IntArray
    gains: FloatArray


def select_questions(
    posterior: StepPosterior, is_eligible: BoolArray, count: int, seed: int
) -> Questions:
    """Greedily select ``count`` steps that explain most of the variance of the uncertain steps.

    A doubtful cut, a suspected missing cut and a step on which candidates disagree are all
    selected by this one criterion: their log odds covary with those of many other steps.
    """
    probability = sigmoid(posterior.log_odds)
    relevance = (probability * (1 - probability) + 1e-6) * is_eligible
    # Systematic sampling in proportion to the relevance makes the pool's steps equally important.
    if not (total := relevance.sum()):
        return Questions(np.empty(0, dtype=np.int64), np.empty(0))
    order = np.argsort(posterior.log_odds, kind="stable")
    offsets = (np.arange(_POOL_SIZE) + np.random.default_rng(seed).random()) * total / _POOL_SIZE
    positions = np.searchsorted(np.cumsum(relevance[order]), offsets).clip(max=len(order) - 1)
    pool, weights = np.unique(order[positions], return_counts=True)
    whitened = posterior.whiten_covariance(pool)
    covariance = posterior.prior.compute_covariance(pool, pool) - whitened.T @ whitened
    noise = 1 / relevance[pool].clip(1e-6)
    total_variance = weights @ covariance.diagonal()
    selected: list[int] = []
    gains: list[float] = []
    for _ in range(min(count, len(pool))):
        gain = weights @ covariance**2 / (covariance.diagonal() + noise)
        gain[selected] = -1
        best = int(gain.argmax())
        selected.append(best)
        gains.append(gain[best] / total_variance)
        covariance -= np.outer(
            covariance[best], covariance[best] / (covariance[best, best] + noise[best])
        )
    return Questions(pool[selected], np.array(gains))
