"""The motif that best separates the sessions of a pattern's users from those of the others."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.patterns.preprocessing.flexible_motifs import (
    MAX_ACTION_COUNT,
    FlexibleMotif,
    Masks,
    MatchKind,
)
from pm4py_casenotion.patterns.preprocessing.motifs import AnyMotif, Motif, Steps

_SAMPLE_SIZE = 3000
"""The number of sessions that are sampled from each side."""
_SEARCHED_ACTION_COUNT, _MAX_SET_SIZE, _BEAM_WIDTH = 6, 4, 2
_MIN_Z_SCORE = 5
_MIN_GAIN = 1.12
"""A flexible motif must exceed the correlation of every consecutive one by this factor."""
_TIE_RATIO = 0.96
_KINDS_BY_STRICTNESS = ("scattered", "unordered", "gapped")


class _Candidate(NamedTuple):
    correlation: float
    kind: MatchKind
    indices: tuple[int, ...]


class SessionContrast:
    """A balanced sample of the sessions in ``is_high`` and of the others."""

    def __init__(self, steps: Steps, is_high: BoolArray) -> None:
        sides = [np.flatnonzero(mask) for mask in (is_high, ~is_high)]
        rows = np.concatenate([side[:: len(side) // _SAMPLE_SIZE + 1] for side in sides])
        self.steps, self._is_high = steps.select_sessions(rows), is_high[rows]
        # Longer sessions contain more of everything, so counts are compared within length classes.
        classes = np.unique(self.steps.length_classes, return_inverse=True)[1]
        self._basis = np.eye(classes.max() + 1, dtype=np.float32)[classes]
        self._basis /= np.sqrt(self._basis.sum(axis=0))
        self._target = (self._is_high - self._basis @ (self._is_high @ self._basis)).astype("f4")
        self._target /= max(np.linalg.norm(self._target), 1e-3)

    def count_high_sessions(self, motif: AnyMotif) -> int:
        """Return the number of sampled sessions of the high users that contain ``motif``."""
        return int(np.count_nonzero(self._count_motif(motif)[self._is_high]))

    def correlate_motifs(self, motifs: Sequence[AnyMotif]) -> FloatArray:
        """Return the correlation of each of ``motifs`` with being a high user's session."""
        return self._correlate_counts(np.array([self._count_motif(motif) for motif in motifs]))

    def find_flexible_motif(self, leading_motifs: Sequence[Motif]) -> FlexibleMotif | None:
        """Return the best flexible motif, or None if a consecutive one is about as good.

        :param leading_motifs: the consecutive motifs with the highest loadings, if any.
        """
        actions = self._select_actions(leading_motifs)
        codes = self.steps.actions.get_indexer(actions)
        masks = np.array([self.steps.blocks.build_masks(code) for code in codes])
        baseline = max(
            candidate.correlation for candidate in self._grow_paths("consecutive", masks)
        )
        if leading_motifs:
            baseline = max(baseline, float(self.correlate_motifs(leading_motifs).max()))
        candidates = [*self._grow_paths("gapped", masks), *self._evaluate_sets(masks)]
        best = max(candidate.correlation for candidate in candidates)
        if best < max(_MIN_GAIN * baseline, _MIN_Z_SCORE / np.sqrt(len(self._target))):
            return None
        _, kind, indices = max(
            (candidate for candidate in candidates if candidate.correlation >= _TIE_RATIO * best),
            key=lambda item: (len(item.indices), _KINDS_BY_STRICTNESS.index(item.kind), item[0]),
        )
        names = [actions[index] for index in indices]
        return FlexibleMotif(kind, tuple(names if kind == "gapped" else sorted(names)))

    def _select_actions(self, leading_motifs: Sequence[Motif]) -> list[str]:
        """Return the actions that the high users favor most, and those of their top motif."""
        steps = self.steps
        totals = np.bincount(steps.codes, minlength=len(steps.actions))
        excess = np.bincount(steps.codes, np.repeat(self._target, steps.lengths), len(totals))
        z_scores = (excess / np.sqrt(totals + 1))[: len(steps.actions)]
        favored = steps.actions[np.argsort(-z_scores, kind="stable")[:_SEARCHED_ACTION_COUNT]]
        leading = leading_motifs[0][:MAX_ACTION_COUNT] if leading_motifs else ()
        return [action for action in dict.fromkeys([*favored, *leading]) if action is not None]

    def _grow_paths(self, kind: MatchKind, masks: Masks) -> Iterator[_Candidate]:
        """Yield all pairs, and then the extensions of the best paths at either end."""
        indices = range(len(masks))
        paths: list[tuple[int, ...]] = list(itertools.product(indices, repeat=2))
        while len(paths[0]) <= MAX_ACTION_COUNT:
            candidates = self._evaluate(kind, masks, paths)
            yield from candidates
            beam = [candidate.indices for candidate in sorted(candidates)[-_BEAM_WIDTH:]]
            paths = sorted(
                {path for old in beam for new in indices for path in ((*old, new), (new, *old))}
            )

    def _evaluate_sets(self, masks: Masks) -> Iterator[_Candidate]:
        for size in range(1, min(_MAX_SET_SIZE, len(masks)) + 1):
            sets = list(itertools.combinations(range(len(masks)), size))
            yield from self._evaluate("scattered", masks, sets)
            if size > 1:
                yield from self._evaluate("unordered", masks, sets)

    def _evaluate(
        self, kind: MatchKind, masks: Masks, index_tuples: list[tuple[int, ...]]
    ) -> list[_Candidate]:
        counts = self.steps.blocks.count_matches(kind, list(masks[np.array(index_tuples).T]))
        return [
            _Candidate(correlation, kind, indices)
            for correlation, indices in zip(
                self._correlate_counts(counts).tolist(), index_tuples, strict=True
            )
        ]

    def _count_motif(self, motif: AnyMotif) -> IntArray:
        session_indices = self.steps.find_occurrences([motif])[0]
        return np.bincount(session_indices, minlength=len(self._target))

    def _correlate_counts(self, counts: IntArray) -> FloatArray:
        roots = np.sqrt(counts, dtype=np.float32)  # reduces the effect of bursts
        squares = counts.sum(axis=1) - ((roots @ self._basis) ** 2).sum(axis=1)
        return roots @ self._target / np.sqrt(np.maximum(squares, 1))
