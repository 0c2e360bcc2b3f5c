"""The local properties of a step, as integer keys into the tables of a scorecard.

Stored models contain these keys, so their definitions are part of the file format.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pm4py_casenotion.cases.auto.streams import Streams
from pm4py_casenotion.cases.windows import shift_within_streams
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray

CONTEXT_SIZE = 32
"""No key depends on an event further from its step than this."""
CONTEXT_TABLE_PREFIX = "change of "
LINK_TABLES = ("link", "link_and_gap")
BASIC_TABLES = (
    "gap",
    "recurrence",
    "start",
    "end",
    "pair",
    "pair_and_gap",
    "adjacent_gaps",
    "relative_gap",
)
NGRAM_TABLES = ("quad", "end_trigram", "start_trigram", "start_hexagram")
_DISTANCE_BINS = np.digitize(np.arange(CONTEXT_SIZE + 1), [2, 3, 5, 9, 16, CONTEXT_SIZE])
_HASH_MULTIPLIER = np.int64(0x2545F4914F6CDD1D)
_COARSE_BIN_COUNT = 7


def select_gap_edges(gap: FloatArray, segmentations: Sequence[BoolArray]) -> FloatArray:
    """Return bin edges in seconds, finer towards the long gaps.

    The timeout that best reproduces each of ``segmentations`` is an edge, so no bin straddles it.
    """
    order = np.argsort(gap)
    gap = gap[order]
    levels = np.append(np.arange(1, 23) / 24, 1 - np.geomspace(1 / 16, 1 / 400, 9))
    tie_penalty = np.where(np.diff(gap) > 0, 0, np.inf)
    index = np.array(
        [(np.cumsum(cuts[order] - 0.5)[:-1] + tie_penalty).argmin() for cuts in segmentations]
    )
    quantiles = gap[(levels * (len(gap) - 1)).astype(int)]
    return np.unique(np.append(quantiles, np.sqrt(gap[index] * gap[index + 1])))


def build_gap_bin_table(edges: FloatArray) -> IntArray:
    """Return the bin of every value of a gap's leading bits: ten times as fast as a search."""
    return np.searchsorted(np.unique(_get_leading_bits(edges)), np.arange(1 << 16))


def _get_leading_bits(seconds: FloatArray) -> IntArray:
    """Return the exponent and five mantissa bits: ordered like ``seconds``, and 3% apart."""
    return seconds.view(np.int64) >> 47 & 0xFFFF


@dataclass(frozen=True, eq=False)
class StepKeys:
    """Each table's key for the step into each event. Keys of long n-grams are 64-bit hashes."""

    streams: Streams
    vocabulary_codes: IntArray
    """The vocabulary code of each activity code in ``streams``."""
    vocabulary_size: int
    gap_bin_table: IntArray
    is_linked: BoolArray | None
    context_changes: Mapping[str, BoolArray]

    def compute_keys(self, table: str) -> IntArray:
        """Return the keys of the table named ``table``."""
        shift, multiplier, activity = self._shift_codes, _HASH_MULTIPLIER, self._activity
        match table:
            case "gap":
                return self._gap_bin
            case "recurrence":
                return self._recurrence
            case "start":
                return activity
            case "end":
                return self._previous
            case "pair":
                return self._pair
            case "pair_and_gap":
                return self._pair * _COARSE_BIN_COUNT + self._coarse_gap_bin
            case "adjacent_gaps":
                return (
                    (shift(self._coarse_gap_bin, -1) + 1) * 8 + shift(self._coarse_gap_bin, 1) + 1
                )
            case "relative_gap":
                gap_bin = np.where(self.streams.first, -1, self._gap_bin)
                neighbors = np.maximum.reduce([shift(gap_bin, offset) for offset in (-2, -1, 1, 2)])
                return ((gap_bin - neighbors) // 2).clip(-3, 4) + 3 + 8 * self._coarse_gap_bin
            case "quad":
                return self._end_bigram * multiplier * multiplier + self._start_bigram
            case "end_trigram":
                return (
                    shift(self._end_bigram, -1) * multiplier + self._previous
                ) * multiplier + activity
            case "start_trigram":
                return self._start_trigram * multiplier + self._previous
            case "start_hexagram":
                return (
                    shift(self._start_trigram, 3) * multiplier * multiplier * multiplier
                    + self._start_trigram
                )
            case "link":
                return self._recurrence * 2 + np.asarray(self.is_linked)
            case "link_and_gap":
                return self._coarse_gap_bin * 2 + np.asarray(self.is_linked)
        return self.context_changes[table.removeprefix(CONTEXT_TABLE_PREFIX)].astype(np.int64)

    def _shift_codes(self, codes: IntArray, offset: int) -> IntArray:
        return shift_within_streams(codes, self.streams.fragment, offset)

    @cached_property
    def _activity(self) -> IntArray:
        return self.vocabulary_codes[self.streams.activity]

    @cached_property
    def _previous(self) -> IntArray:
        return self._shift_codes(self._activity, -1)

    @cached_property
    def _pair(self) -> IntArray:
        return self._previous * self.vocabulary_size + self._activity

    @cached_property
    def _gap_bin(self) -> IntArray:
        return self.gap_bin_table.take(_get_leading_bits(self.streams.gap))

    @cached_property
    def _coarse_gap_bin(self) -> IntArray:
        return self._gap_bin * _COARSE_BIN_COUNT // (self.gap_bin_table[-1] + 1)

    @cached_property
    def _recurrence(self) -> IntArray:
        distance = np.minimum(self.streams.repeat_distance, CONTEXT_SIZE)
        return _DISTANCE_BINS[distance] * 2 + self.streams.is_backtrack

    @cached_property
    def _end_bigram(self) -> IntArray:
        return self._shift_codes(self._previous, -1) * _HASH_MULTIPLIER + self._previous

    @cached_property
    def _start_bigram(self) -> IntArray:
        return self._shift_codes(self._activity, 1) * _HASH_MULTIPLIER + self._activity

    @cached_property
    def _start_trigram(self) -> IntArray:
        return self._shift_codes(self._start_bigram, 1) * _HASH_MULTIPLIER + self._activity
