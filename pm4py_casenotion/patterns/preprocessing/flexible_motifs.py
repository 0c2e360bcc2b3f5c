"""Motifs whose actions need not be consecutive or in order, and their matching on bit masks."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.serialization.codec import register_record

type MatchKind = Literal["consecutive", "gapped", "unordered", "scattered"]
type Masks = NDArray[np.uint64]

MAX_GAP = 3
"""The number of other steps that may lie between two actions of a gapped motif."""
MAX_ACTION_COUNT = 5
_OVERLAP = (MAX_GAP + 1) * (MAX_ACTION_COUNT - 1)
_STRIDE = 64 - _OVERLAP


@register_record("patterns.flexible_motif")
@dataclass(frozen=True)
class FlexibleMotif:
    """Actions in order with gaps, adjacent in any order, or anywhere in a session.

    A single action is a scattered motif.
    """

    kind: MatchKind
    actions: tuple[str, ...]

    def list_paths(self) -> list[tuple[str, ...]]:
        """Return the orders in which the actions can occur."""
        if self.kind == "gapped":
            return [self.actions]
        return list(itertools.permutations(self.actions))

    def __str__(self) -> str:
        names = [quote_action(action, ">,→") for action in self.actions]
        if self.kind == "gapped" or len(names) == 1:
            return " → … → ".join(names)
        return f"{', '.join(names)} ({'any order' if self.kind == 'unordered' else 'same session'})"


def quote_action(name: str, separators: str) -> str:
    """Return ``name`` in double quotes if it contains any of ``separators``."""
    is_ambiguous = name.startswith('"') or any(separator in name for separator in separators)
    return '"' + name.replace('"', '""') + '"' if is_ambiguous else name


@dataclass(frozen=True, eq=False)
class StepBlocks:
    """Sessions cut into blocks of 64 steps, which overlap by the span of the longest match."""

    codes: IntArray
    lengths: IntArray

    @cached_property
    def _block_counts(self) -> IntArray:
        return -(-self.lengths // _STRIDE)

    @cached_property
    def _first_blocks(self) -> IntArray:
        return np.cumsum(self._block_counts) - self._block_counts

    @cached_property
    def _slots(self) -> IntArray:
        """The index of each step after padding the sessions to whole strides."""
        paddings = self._first_blocks * _STRIDE - (np.cumsum(self.lengths) - self.lengths)
        return np.repeat(paddings, self.lengths) + np.arange(len(self.codes))

    def build_masks(self, code: int) -> Masks:
        """Return an integer per block, with a bit set for each step that equals ``code``."""
        blocks, bits = np.divmod(self._slots[self.codes == code], _STRIDE)
        masks = np.zeros(self._block_counts.sum(), dtype=np.uint64)
        np.add.at(masks, blocks, np.uint64(1) << bits.astype(np.uint64))
        following = masks << _STRIDE
        following[self._first_blocks] = 0
        return masks | np.roll(following, -1)

    def count_matches(self, kind: MatchKind, masks: Sequence[Masks]) -> IntArray:
        """Return the matches per session of the actions with ``masks``, along the last axis."""
        if kind == "scattered":
            return functools.reduce(np.minimum, map(self._count_bits, masks))
        if kind == "unordered":
            windows = (_spread_bits(mask, len(masks)) for mask in masks)
            return self._count_bits(functools.reduce(np.bitwise_and, windows))
        starts, reach = masks[-1], MAX_GAP + 1 if kind == "gapped" else 1
        for mask in masks[-2::-1]:
            starts = mask & _spread_bits(starts >> 1, reach)
        return self._count_bits(starts)

    def _count_bits(self, masks: Masks) -> IntArray:
        counts = np.bitwise_count(masks << _OVERLAP).astype(np.int32)
        if counts.shape[-1] == len(self.lengths):
            return counts
        return np.add.reduceat(counts, self._first_blocks, axis=-1)


def _spread_bits(masks: Masks, width: int) -> Masks:
    """Return the masks of the windows of ``width`` steps that contain a bit of ``masks``."""
    return functools.reduce(np.bitwise_or, (masks >> shift for shift in range(1, width)), masks)
