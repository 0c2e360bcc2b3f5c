"""Stable sorting of integer codes, timestamps and strings, and gathering in sorted order."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pm4py_casenotion.core.arrays import BoolArray, IntArray

_LOW_32_BITS = 0xFFFFFFFF
_WORD_BYTES = 4
# Comparison sorting is faster than radix sorting for fewer or longer strings.
_MIN_RADIX_STRING_COUNT = 10_000
_MAX_RADIX_STRING_BYTES = 48
# Shorter arrays fit in the CPU cache without downcasting.
_MIN_DOWNCAST_LENGTH = 1 << 21


def mark_run_starts(values: NDArray[Any]) -> BoolArray:
    """Return a mask of the first element of each run of equal ``values``.

    >>> mark_run_starts(np.array([4, 4, 7])).tolist()
    [True, False, True]
    """
    is_start = np.ones(len(values), dtype=bool)
    np.not_equal(values[1:], values[:-1], out=is_start[1:])
    return is_start


def find_marked_neighbors(is_marked: BoolArray, run_starts: BoolArray) -> tuple[IntArray, IntArray]:
    """Return for each element the previous and the next marked index in its run, or -1.

    A marked element is its own neighbor.

    >>> is_marked, run_starts = np.array([[0, 1, 0, 0], [1, 0, 0, 1]], dtype=bool)
    >>> [indices.tolist() for indices in find_marked_neighbors(is_marked, run_starts)]
    [[-1, 1, 1, -1], [1, 1, -1, -1]]
    """
    indices, run = np.arange(len(is_marked)), np.cumsum(run_starts)
    previous = np.maximum.accumulate(np.where(is_marked, indices, 0))
    following = np.minimum.accumulate(np.where(is_marked, indices, len(indices) - 1)[::-1])[::-1]
    return (
        np.where(is_marked[previous] & (run[previous] == run), previous, -1),
        np.where(is_marked[following] & (run[following] == run), following, -1),
    )


def is_sorted(values: NDArray[Any]) -> bool:
    """Return whether ``values`` is non-decreasing."""
    return not (values[1:] < values[:-1]).any()


def argsort_events(
    group: IntArray, time: IntArray | None = None, ties: IntArray | None = None
) -> NDArray[np.int64]:
    """Return the indices that stably sort events by ``group``, then ``time``, then ``ties``.

    ``time`` is int64. The values of ``group`` and ``ties`` must fit in 32 bits.

    >>> argsort_events(np.array([1, 0, 1, 1]), np.array([5, 9, 2, 2])).tolist()
    [1, 2, 3, 0]
    """
    order = _argsort_codes(group)
    if time is None or (ties is None and is_sorted(time)):
        return order
    grouped_time = time.take(order)
    is_inversion = grouped_time[1:] < grouped_time[:-1]
    if ties is not None:
        tie_indices = np.flatnonzero(grouped_time[1:] == grouped_time[:-1])
        is_inversion[tie_indices] = ties[order[tie_indices + 1]] < ties[order[tie_indices]]
    if not (is_inversion & ~mark_run_starts(gather_codes(group, order))[1:]).any():
        return order
    elapsed = (time - time.min()).view(np.uint64)
    keys = [elapsed.astype(np.uint32), (elapsed >> 32).astype(np.uint32), group]
    return _lexsort_codes(keys if ties is None else [ties, *keys])


def argsort_strings(strings: pa.LargeStringArray) -> NDArray[np.int64]:
    """Return the indices that sort ``strings``, which must have no nulls, by code point.

    >>> argsort_strings(pa.array(["b", "ä", "ab", "a"], pa.large_string())).tolist()
    [3, 2, 0, 1]
    """
    lengths = pc.binary_length(strings).to_numpy()
    max_length = int(lengths.max(initial=0))
    if len(strings) < _MIN_RADIX_STRING_COUNT or not 0 < max_length <= _MAX_RADIX_STRING_BYTES:
        return pc.sort_indices(strings).to_numpy().astype(np.int64)
    word_count = math.ceil(max_length / _WORD_BYTES)
    padded = pc.ascii_rpad(strings, word_count * _WORD_BYTES, "\0").buffers()[2]
    words = np.frombuffer(padded, ">u4", len(strings) * word_count).reshape(-1, word_count)
    # The length breaks ties between strings that differ only in trailing NUL characters.
    return _lexsort_codes([lengths, *(column.astype(np.uint32) for column in words.T[::-1])])


def gather_codes(codes: NDArray[Any], order: IntArray) -> NDArray[Any]:
    """Return ``codes[order]``, reading large arrays from a downcast copy to reduce cache misses."""
    if len(codes) > _MIN_DOWNCAST_LENGTH:
        for dtype in (np.int8, np.int16):
            if np.iinfo(dtype).min <= codes.min() and codes.max() <= np.iinfo(dtype).max:
                return codes.astype(dtype).take(order).astype(codes.dtype)
    return codes.take(order)


def _argsort_codes(codes: IntArray) -> NDArray[np.int64]:
    # Sorting code and index packed into one integer is several times as fast as a stable argsort.
    order = np.arange(len(codes))
    if not is_sorted(codes):
        packed = order.view(np.uint64) if codes.dtype == np.uint32 else order
        packed |= np.left_shift(codes, 32, dtype=packed.dtype, casting="unsafe")
        packed.sort()
        order &= _LOW_32_BITS
    return order


def _lexsort_codes(keys: Iterable[IntArray]) -> NDArray[np.int64]:
    """Return the indices that sort by 32-bit ``keys``. The last key is the most significant."""
    first_key, *other_keys = keys
    order = _argsort_codes(first_key)
    for key in other_keys:
        if key.min() < key.max():
            order = order.take(_argsort_codes(key.take(order)))
    return order
