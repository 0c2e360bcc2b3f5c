"""Generation of segmentations at many boundary rates and from several kinds of evidence."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import maximum_filter1d

from pm4py_casenotion.cases.auto.features import Features
from pm4py_casenotion.cases.auto.hints import Hints
from pm4py_casenotion.cases.auto.steps import Side, Steps
from pm4py_casenotion.cases.rule_based import DEFAULT_TIMEOUT_SECONDS
from pm4py_casenotion.core.arrays import BoolArray, FloatArray

PROPOSAL_KINDS = ("network", "gap", "blend", "peak", "start", "end", "hint", "timeout", "none")
MAX_PROPOSAL_COUNT = 70
_LOG_ODDS_THRESHOLDS = (-1.6, -1.0, -0.5, 0.0, 1.0)
_PEAK_THRESHOLDS = (-3.5, -2.3, -1.3, -0.5, 0.5)
_MARKERS_PER_SIDE = 2
_MAX_MARKER_RATE = 0.55


@dataclass(frozen=True, eq=False)
class Proposal:
    """The segmentation that cuts wherever a step's ``score`` exceeds ``threshold``."""

    kind: str
    score: FloatArray
    threshold: float

    @property
    def cuts(self) -> BoolArray:
        return self.score > self.threshold


def generate_proposals(
    steps: Steps, static_features: Features, hints: Hints, log_odds: FloatArray
) -> list[Proposal]:
    """Return at most ``MAX_PROPOSAL_COUNT`` proposals, given the network's ``log_odds``."""
    # The blend keeps those of the network's boundaries that have long gaps: a coarser level.
    blend = log_odds.clip(-5, 1) + 1.5 * static_features["gap_rarity"]
    # Where the network hesitates between adjacent steps, only the likelier one is a boundary.
    neighbor_max = maximum_filter1d(steps.to_events(log_odds, -np.inf), 5)[
        steps.streams.step_indices
    ]
    peaks = log_odds - 4.0 * (log_odds < neighbor_max)
    timeout = np.log(DEFAULT_TIMEOUT_SECONDS + steps.gap_offset)
    proposals = [
        Proposal("none", log_odds, np.inf),
        Proposal("timeout", steps.log_gap, float(timeout)),
        *(Proposal("network", log_odds, threshold) for threshold in _LOG_ODDS_THRESHOLDS),
        *(Proposal("peak", peaks, threshold) for threshold in _PEAK_THRESHOLDS),
        *_scan_thresholds("network", log_odds, np.geomspace(0.002, 1, 18)),
        *_scan_thresholds("gap", steps.log_gap, np.geomspace(0.002, 0.8, 19)),
        *_scan_thresholds("blend", blend, np.geomspace(0.004, 0.4, 11)),
        *(
            proposal
            for side, _ in steps.sides
            for proposal in _propose_markers(steps, side, static_features)
        ),
        *_propose_hints(steps, hints, log_odds),
    ]
    distinct: dict[tuple[str, bytes], Proposal] = {}
    for proposal in proposals:
        cuts = proposal.cuts
        if cuts.any() or proposal.kind == "none":
            distinct.setdefault((proposal.kind, np.packbits(cuts).tobytes()), proposal)
    return list(distinct.values())


def _scan_thresholds(kind: str, score: FloatArray, rates: FloatArray) -> list[Proposal]:
    """Return a proposal between each two ``rates``, where the density of ``score`` is lowest."""
    descending = np.sort(score)[::-1]
    bounds = np.unique((rates * (len(score) - 1)).astype(int))
    proposals = []
    for low, high in pairwise(bounds):
        ranks, radius = np.arange(low, high), (high - low) // 6
        spacing = descending[ranks] - descending[ranks + 1]
        spread = (
            descending[(ranks - radius).clip(0)]
            - descending[(ranks + 1 + radius).clip(max=len(score) - 1)]
        )
        rank = ranks[np.argmax((spread + spacing) * (spacing > 0) * (ranks + 1))]
        proposals.append(Proposal(kind, score, (descending[rank] + descending[rank + 1]) / 2))
    return proposals


def _propose_hints(steps: Steps, hints: Hints, log_odds: FloatArray) -> list[Proposal]:
    """Return proposals that cut at a hint, and wherever the network is certain."""
    columns = sorted(hints.context, key=lambda column: -(column.novelty + column.is_requested))
    flags = [*hints.list_analyst_flags(steps.streams), *(column.changes for column in columns[:2])]
    indices = steps.streams.step_indices
    return [Proposal("hint", log_odds.clip(-3, 3) + 6.0 * flag[indices], 2.5) for flag in flags]


def _propose_markers(steps: Steps, side: Side, features: Features) -> list[Proposal]:
    """Return proposals that cut beside keywords, and beside activities that delimit streams."""
    activity, is_change = side.ngrams[1], ~features["is_repeat"]
    keywords = features[f"{side.name}_keyword"], features[f"{side.name}_strong_keyword"]
    evidence = (
        features[f"{side.name}_1_edge_lift"].clip(0) * features[f"{side.name}_1_edge_share"]
        + 0.4 * keywords[0]
        + 0.6 * keywords[1]
        - 0.2
        * features[f"{side.name}_count_dispersion"].clip(max=0)
        * features[f"{side.name}_stream_coverage"]
    )
    counts = activity.sum_by_group(is_change)
    support = np.minimum(1, counts / (0.01 * steps.size + 2))
    ranking = activity.sum_by_group(evidence) / (activity.group_sizes + 1) * np.sqrt(support)
    best = np.argsort(-ranking, kind="stable")[:_MARKERS_PER_SIDE]
    flags = [activity.code == code for code in best if ranking[code] > 0]
    flags.append(keywords[1] if keywords[1].any() else keywords[0])
    return [
        Proposal(side.name, (flag & is_change) * 6.0, 3.0)
        for flag in flags
        if (flag & is_change).mean() < _MAX_MARKER_RATE
    ]
