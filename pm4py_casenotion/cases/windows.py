"""Column-wise operations on windows of neighboring activity codes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pm4py_casenotion.core.arrays import IntArray

PADDING = -1
_MAX_KEY = 2**62


def shift_within_streams(codes: NDArray[Any], stream: IntArray, offset: int) -> NDArray[Any]:
    """Return the code ``offset`` events after each event, or ``PADDING`` outside its stream."""
    shifted = np.full_like(codes, PADDING)
    head, tail = slice(0, max(len(codes) - abs(offset), 0)), slice(abs(offset), None)
    target, source = (head, tail) if offset > 0 else (tail, head)
    np.copyto(shifted[target], codes[source], where=stream[target] == stream[source])
    return shifted


def encode_rows(columns: Sequence[IntArray]) -> tuple[NDArray[np.int64], int]:
    """Return a code for each row of ``columns`` (values from -1), and the distinct row count."""
    keys, key_bound = columns[0], int(columns[0].max()) + 2
    for column in columns[1:]:
        radix = int(column.max()) + 2
        if key_bound * radix >= _MAX_KEY:
            keys, key_bound = encode_rows([keys])
        keys, key_bound = np.multiply(keys, radix, dtype=np.int64) + column, key_bound * radix
    codes, distinct_keys = pd.factorize(keys)
    return codes, len(distinct_keys)


def find_distinct_rows(columns: Sequence[IntArray]) -> tuple[IntArray, IntArray]:
    """Return a code for each row of ``columns``, and for each code the index of one such row."""
    codes, distinct_count = encode_rows(columns)
    row_indices = np.empty(distinct_count, dtype=np.int64)
    row_indices[codes] = np.arange(len(codes))
    return codes, row_indices
