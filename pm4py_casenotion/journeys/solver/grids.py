"""Parsing of options that take one number or a grid of numbers."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from pm4py_casenotion.core.arrays import FloatArray
from pm4py_casenotion.core.errors import CaseNotionError

MAX_GRID_SIZE = 1_000_000


def parse_grid(value: Any, option: str, default: float = math.nan) -> FloatArray:
    """Return the sorted unique numbers in ``value``, substituting ``default`` for None."""
    if isinstance(value, range) and len(value) > MAX_GRID_SIZE:
        raise CaseNotionError(
            f"{option} must have at most {MAX_GRID_SIZE:,} values, got {len(value):,}."
        )
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    numbers = [default if item is None else item for item in items]
    if not numbers or not all(isinstance(item, Real) and not math.isnan(item) for item in numbers):
        raise CaseNotionError(f"{option} must be one or more numbers, got {value!r}.")
    return np.unique(np.array(numbers, dtype=float))
