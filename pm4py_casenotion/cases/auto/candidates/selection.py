"""Selection of the best proposal, and of alternatives that really differ from it."""

import numpy as np

from pm4py_casenotion.cases.auto.candidates.ranking import Ranking
from pm4py_casenotion.cases.auto.log_odds import sigmoid
from pm4py_casenotion.cases.auto.segmentation import Segmentation, separate_log_odds
from pm4py_casenotion.core.arrays import FloatArray

MAX_CANDIDATE_COUNT = 4
_MAX_SIMILARITY = 0.75
_DUPLICATE_SIMILARITY = 0.85
_MIN_GAIN = 0.01
# A flat softmax, because alternatives are for the logs on which the ranking is wrong.
_COVERAGE_SHARPNESS = 0.5
_MIN_TRUSTED_F1 = 0.5
_MIN_LEAD_OVER_TIMEOUT = 0.15
_MARGIN = 0.4
# An alternative is uncertain by definition, so its cuts get confidences from 0.73 to 0.85.
_ALTERNATIVE_LOG_ODDS = (1.0, 1.7)


def select_first_proposal(ranking: Ranking) -> int:
    """Return the best proposal or, if it is doubtful and not clearly better, the usual timeout."""
    expected_f1, kinds = sigmoid(ranking.scores), [proposal.kind for proposal in ranking.proposals]
    best = int(expected_f1.argmax())
    if "timeout" in kinds and expected_f1[best] < _MIN_TRUSTED_F1:
        timeout = kinds.index("timeout")
        return (
            timeout if expected_f1[best] - expected_f1[timeout] < _MIN_LEAD_OVER_TIMEOUT else best
        )
    return best


def select_proposals(ranking: Ranking, first: int) -> list[int]:
    """Return ``first`` and the proposals that add most to the expected F1 of the best listed."""
    sizes = ranking.cuts.sum(axis=1)
    similarity = (2 * ranking.cuts @ ranking.cuts.T + 1e-3) / (sizes[:, None] + sizes + 1e-3)
    duplicate_counts = (similarity > _DUPLICATE_SIMILARITY).sum(axis=1)
    weights = ranking.compute_weights(_COVERAGE_SHARPNESS) / np.sqrt(duplicate_counts)
    weights, selected = weights / weights.sum(), [first]
    while len(selected) < MAX_CANDIDATE_COUNT:
        covered = similarity[selected].max(axis=0)
        gains = (similarity - covered).clip(0) @ weights * (covered < _MAX_SIMILARITY)
        if gains.max() < _MIN_GAIN:
            break
        selected.append(int(gains.argmax()))
    return [first, *sorted(selected[1:], key=lambda index: -ranking.scores[index])]


def build_candidates(
    ranking: Ranking, indices: list[int], log_odds: FloatArray, sharpness: float
) -> list[Segmentation]:
    """Return the proposals at ``indices`` with confidences from the calibrated ``log_odds``."""
    odds = np.exp(
        sharpness
        * (ranking.scores[indices] - ranking.scores[indices[0]]).clip(
            max=-0.01 * np.arange(len(indices))
        )
    )
    candidates = []
    for index, probability in zip(indices, odds / odds.sum(), strict=True):
        proposal = ranking.proposals[index]
        cuts = proposal.cuts
        if index == indices[0]:
            # The threshold lies where the confidences would give as many cuts.
            threshold = (
                float(np.clip(np.quantile(log_odds, 1 - cuts.mean()), -2, 0)) if cuts.any() else 0.0
            )
            values = separate_log_odds(log_odds, cuts, threshold, _MARGIN if cuts.any() else 3)
        else:
            threshold, values = (
                0.0,
                np.where(cuts, log_odds.clip(*_ALTERNATIVE_LOG_ODDS), log_odds.clip(max=-2)),
            )
        candidates.append(Segmentation(values, threshold, proposal.kind, float(probability)))
    return candidates
