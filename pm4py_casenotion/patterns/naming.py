"""Short pattern names that occur in the sessions of the pattern's users."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pm4py_casenotion.core.arrays import FloatArray
from pm4py_casenotion.patterns.contrast import SessionContrast
from pm4py_casenotion.patterns.preprocessing.flexible_motifs import FlexibleMotif
from pm4py_casenotion.patterns.preprocessing.motifs import AnyMotif, Motif, get_step_names

MAX_NAME_LENGTH = 80
_MAX_NAME_STEPS = 5
_MIN_LOADING_FRACTION = 0.7
"""Motifs below this fraction of the top loading are incidental neighbors."""
_MIN_EXTENSION_FRACTION = 0.6
"""An extended path must be in this fraction of the sessions that contain the top motif."""


def build_pattern_name(
    motifs: Sequence[AnyMotif],
    loadings: FloatArray,
    contrast: SessionContrast,
    used_names: Collection[str] = (),
) -> str:
    """Return the most distinctive of a pattern's ``motifs``, or a part of it if that is too long.

    :param motifs: the members of the pattern, by descending ``loadings``.
    :param used_names: the names of other patterns, which are avoided if possible.
    """

    def format_name(motif: AnyMotif) -> str:
        if isinstance(motif, FlexibleMotif):
            return str(motif)
        return " → ".join(get_step_names(motif, contrast.steps.markers))

    min_loading = _MIN_LOADING_FRACTION * loadings[0]
    strong = [motif for motif, value in zip(motifs, loadings, strict=True) if value >= min_loading]
    candidates: list[AnyMotif] = [motif for motif in strong if isinstance(motif, FlexibleMotif)]
    if paths := [motif for motif in strong if isinstance(motif, tuple)]:
        candidates.append(_extend_path(paths, contrast))
    best = candidates[contrast.correlate_motifs(candidates).argmax()]
    name = format_name(best)
    if len(name) <= MAX_NAME_LENGTH and name not in used_names:
        return name
    parts = list(
        dict.fromkeys(part for motif in (best, *strong[:3]) for part in _iter_parts(motif))
    )
    names = [format_name(parts[index]) for index in np.argsort(-contrast.correlate_motifs(parts))]
    name = min(names or [name], key=lambda name: (len(name) > MAX_NAME_LENGTH, name in used_names))
    return name if len(name) <= MAX_NAME_LENGTH else name[: MAX_NAME_LENGTH - 1] + "…"


def _extend_path(motifs: Sequence[Motif], contrast: SessionContrast) -> Motif:
    """Return the first of ``motifs``, extended by overlapping ones while the result is common."""
    path, *remaining = motifs
    overlap = len(path) - 1
    min_count = max(_MIN_EXTENSION_FRACTION * contrast.count_high_sessions(path), 1)
    while overlap and len(path) < _MAX_NAME_STEPS:
        for motif in remaining:
            extensions = [(*path, motif[-1])] * (motif[:-1] == path[-overlap:])
            extensions += [(motif[0], *path)] * (motif[1:] == path[:overlap])
            common = [
                item for item in extensions if contrast.count_high_sessions(item) >= min_count
            ]
            if common:
                path = common[0]
                remaining.remove(motif)
                break
        else:
            break
    return path


def _iter_parts(motif: AnyMotif) -> Iterator[AnyMotif]:
    """Yield the contiguous parts of ``motif`` that contain an action."""
    steps = motif.actions if isinstance(motif, FlexibleMotif) else motif
    for start in range(len(steps)):
        for end in range(start + 1, min(start + _MAX_NAME_STEPS, len(steps)) + 1):
            if isinstance(motif, FlexibleMotif):
                yield replace(motif, actions=motif.actions[start:end])
            elif any(step is not None for step in steps[start:end]):
                yield steps[start:end]
