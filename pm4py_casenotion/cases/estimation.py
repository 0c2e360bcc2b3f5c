"""The columns that distinguish estimated cases from recorded ones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray, FloatArray
from pm4py_casenotion.core.columns import CASE
from pm4py_casenotion.events.table import Events

CONFIDENCE = "casenotion:confidence"
REASON = "casenotion:reason"
ESTIMATED = "casenotion:estimated"
ESTIMATION_COLUMNS = (CONFIDENCE, REASON, ESTIMATED)


@dataclass(frozen=True, eq=False)
class CaseEstimates:
    """The certainty of a log's cases. Each array has one entry per event, in event order.

    :param is_estimated: whether ``segment`` assigned the event's case. The others are recorded.
    :param confidence: the event's ``casenotion:confidence``; 1 if its case id is recorded.
    :param is_case_estimated: whether any event of the event's case is estimated.
    :param case_confidence: the lowest ``confidence`` in the event's case.
    """

    is_estimated: BoolArray
    confidence: FloatArray
    is_case_estimated: BoolArray
    case_confidence: FloatArray


def get_case_estimates(events: Events) -> CaseEstimates | None:
    """Return the certainty of the cases in ``events.keys.case_id``, or None if all are recorded.

    The marks describe only the column that ``segment`` wrote, not another ``case_id_key``.
    """
    source = events.source
    if events.keys.case_id != CASE or not (ESTIMATED in source or CONFIDENCE in source):
        return None
    confidence = np.full(len(events), np.nan)
    if CONFIDENCE in source:
        confidence = pd.to_numeric(events.column(CONFIDENCE), errors="coerce").to_numpy(
            float, na_value=np.nan
        )
    # Logs from release 0.1.0 have a confidence only.
    is_estimated = ~np.isnan(confidence)
    if ESTIMATED in source:
        codes, labels = events.encode_column(ESTIMATED, missing="")
        is_true = labels.str.lower().isin(["true", "1"])[codes]
        is_estimated = np.where((labels == "")[codes], is_estimated, is_true)
    if not is_estimated.any():
        return None
    confidence = np.where(is_estimated, np.nan_to_num(confidence), 1.0)
    case_codes, case_ids = events.encode_column(CASE, missing="")
    case_confidence = np.ones(len(case_ids))
    np.minimum.at(case_confidence, case_codes, confidence)
    is_case_estimated = np.bincount(case_codes, is_estimated) > 0
    return CaseEstimates(
        is_estimated, confidence, is_case_estimated[case_codes], case_confidence[case_codes]
    )
