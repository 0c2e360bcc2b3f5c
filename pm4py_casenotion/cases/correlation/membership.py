"""Assign the events without a recorded id to their most probable case.

The best matching follows one path. Summing over all paths to the recorded events before and after
an event gives the probability of each case.
"""

from typing import Any

import numpy as np

from pm4py_casenotion.cases.correlation.blocks import Blocks
from pm4py_casenotion.cases.correlation.columns import find_first_indices
from pm4py_casenotion.cases.correlation.matching import Matching
from pm4py_casenotion.core.arrays import BoolArray, IntArray

_MAX_PATH_LENGTH = 12
_MIN_PROBABILITY = 0.002
# An event that is far more likely to belong elsewhere would falsify a recorded case.
_MIN_MEMBERSHIP = 0.2


def reassign_by_membership(
    blocks: Blocks, matching: Matching, representative: IntArray
) -> IntArray:
    """Return ``representative`` revised. An event that fits no case represents itself."""
    from scipy.sparse import csr_array

    indices, is_known = np.arange(len(blocks)), blocks.known_case >= 0
    # A case is identified by its first known event or, without one, by its first event.
    is_anchor = is_known | (representative == indices)
    case = np.where(is_known, find_first_indices(blocks.known_case)[blocks.known_case], indices)
    shape, anchors = (len(blocks), len(blocks)), np.flatnonzero(is_anchor)
    labels = csr_array((np.ones(len(anchors)), (anchors, case[anchors])), shape)
    is_likely = matching.probability > _MIN_PROBABILITY
    source, target = matching.links.source[is_likely], matching.links.target[is_likely]
    steps = csr_array((matching.probability[is_likely], (target, source)), shape)
    earlier = _propagate_labels(labels, steps, is_anchor)
    later = _propagate_labels(labels, steps.T.tocsr(), is_anchor)
    # Where a case starts or ends, one side has no say.
    earlier_mass, later_mass = (side.sum(axis=1).clip(max=1)[:, None] for side in (earlier, later))
    membership = (earlier * (1 - later_mass / 2) + later * (1 - earlier_mass / 2)).tocsr()
    best = _find_row_maxima(membership + earlier * later)
    is_placed = (best >= 0) & (membership[indices, best] >= _MIN_MEMBERSHIP)
    is_reached = earlier_mass[:, 0] + later_mass[:, 0] > _MIN_MEMBERSHIP
    revised = np.where(is_placed, best, np.where(is_reached, indices, representative))
    return np.where(is_anchor, indices, revised)


def _propagate_labels(labels: Any, steps: Any, is_anchor: BoolArray) -> Any:
    """Return for each event the probability that ``steps`` lead to an anchor of each case."""
    steps, result = (steps * ~is_anchor[:, None]).tocsr(), labels
    for _ in range(_MAX_PATH_LENGTH):
        result = labels + steps @ result
        result.data[result.data < _MIN_PROBABILITY] = 0
        result.eliminate_zeros()
    return result


def _find_row_maxima(matrix: Any) -> IntArray:
    """Return the column of the greatest entry of each row, or -1 for an empty row."""
    entries, best = matrix.tocoo(), np.full(matrix.shape[0], -1)
    order = np.argsort(entries.data, kind="stable")
    best[entries.row[order]] = entries.col[order]
    return best
