"""The table of rival case notions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.correlation.columns import combine_codes, mark_first_events
from pm4py_casenotion.cases.correlation.notions import EncodedLog, Notion
from pm4py_casenotion.cases.correlation.search import RatedNotion, find_finer_notions
from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.events.grouping_evidence import measure_groups, normalize_scores

_MAX_RIVAL_COUNT = 4
_MIN_RIVAL_SCORE = 0.2
_MIN_DIFFERENCE = 0.05
_MIN_START_RATIO = 0.45
_MAX_SCORE_RATIO = 0.99
# A notion is split only if its groups hold several cases, so the unsplit one is less probable.
_UNSPLIT_SCORE_RATIO = 0.75


def select_rivals(
    log: EncodedLog,
    best: RatedNotion,
    selected: Notion,
    ranking: Sequence[RatedNotion],
    resources: Sequence[str],
) -> list[RatedNotion]:
    """Return the other notions with different cases. ``selected`` is ``best``, perhaps split."""
    others = [*ranking, *find_finer_notions(log, best, resources)]
    kept = [best]
    for rated in sorted(others, key=lambda rated: -rated.score):
        if rated.score < _MIN_RIVAL_SCORE or len(kept) > _MAX_RIVAL_COUNT:
            break
        has_start = (
            rated.evidence.start_agreement >= _MIN_START_RATIO * best.evidence.start_agreement
        )
        if (
            has_start
            and not rated.has_measurement
            and all(_are_different(rated, other) for other in kept)
        ):
            kept.append(rated)
    return kept[0 if selected.is_partial and not best.has_measurement else 1 :]


def build_candidate_table(time: IntArray, candidates: Sequence[RatedNotion]) -> pd.DataFrame:
    """Return ``model.candidates``. The first of ``candidates`` is the selected one."""
    best = candidates[0]
    ratio = _UNSPLIT_SCORE_RATIO if best.notion.is_partial else 1
    scores = [ratio * min(rated.score, _MAX_SCORE_RATIO * best.score) for rated in candidates[1:]]
    rows = [
        {**measure_groups(rated.group, time), "description": rated.notion.description}
        for rated in candidates
    ]
    table = pd.DataFrame(
        rows, pd.Index([rated.notion.label for rated in candidates], name="candidate")
    )
    table.insert(0, "probability", normalize_scores([best.score, *scores]))
    return table.sort_values("probability", ascending=False, kind="stable")


def _are_different(first: RatedNotion, second: RatedNotion) -> bool:
    groups = first.group + 1, second.group + 1
    counts = [mark_first_events(group).sum() for group in (*groups, combine_codes(*groups))]
    return bool(np.ptp(counts) > _MIN_DIFFERENCE * counts[-1])
