"""Random draws that the case generators share."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from random import Random

type Case = list[int]
type CaseSampler = Callable[[], Case]


def draw_log_uniform(rng: Random, low: float, high: float) -> float:
    """Draw a number whose logarithm is uniform between those of ``low`` and ``high``."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def draw_geometric(rng: Random, probability: float) -> int:
    """Count the consecutive successes of trials that succeed with ``probability``."""
    if probability <= 0:
        return 0
    return int(math.log(1 - rng.random()) / math.log(min(probability, 0.999)))


def make_sampler[Item](rng: Random, items: Sequence[Item], skew: float) -> Callable[[], Item]:
    """Return a sampler of ``items`` with log-normal weights of standard deviation ``skew``."""
    weights = list(accumulate(rng.lognormvariate(0, skew) for _ in items))
    return lambda: rng.choices(items, cum_weights=weights)[0]
