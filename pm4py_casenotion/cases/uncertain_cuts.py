"""Selection of doubtful cuts and suspected missing cuts, with their surrounding events."""

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from pm4py_casenotion.cases.auto.labels.examples import EXCERPT_COLUMN
from pm4py_casenotion.cases.auto.labels.posterior import fit_posterior
from pm4py_casenotion.cases.auto.labels.prior import build_step_prior
from pm4py_casenotion.cases.auto.labels.questions import select_questions
from pm4py_casenotion.cases.auto.log_odds import logit
from pm4py_casenotion.cases.auto.sampling import sample_streams
from pm4py_casenotion.cases.auto.steps import Steps
from pm4py_casenotion.cases.cuts import Cases
from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.columns import ACTIVITY, CASE, TIMESTAMP
from pm4py_casenotion.core.label_encoding import decode_labels

_MAX_EXCERPT_COUNT = 50
_EXCERPT_RADIUS = 5
_NO_CUT_REASON = "no cut, but possibly a boundary"


def select_uncertain_cuts(cases: Cases) -> pd.DataFrame:
    """Return excerpts around the steps that a review would ask about, as ``examples``."""
    events, cuts = cases.events, _select_uncertain_steps(cases)
    windows = cuts[:, None] + np.arange(-_EXCERPT_RADIUS, _EXCERPT_RADIUS)
    clipped = windows.clip(0, len(events) - 1)
    in_stream = (windows == clipped) & (events.stream[clipped] == events.stream[cuts][:, None])
    excerpt_indices, rows = np.nonzero(in_stream)[0], windows[in_stream]
    is_cut = rows == cuts[excerpt_indices]
    starts_by_excerpt = pd.Series(cases.starts[rows]).groupby(excerpt_indices)
    case_indices = starts_by_excerpt.transform(lambda starts: starts.iloc[1:].cumsum()).fillna(0)
    reasons = np.where(cases.starts[rows], cases.reason[rows], len(cases.reasons))
    return pd.DataFrame(
        {
            EXCERPT_COLUMN: excerpt_indices + 1,
            "user": decode_labels(events.streams, events.stream[rows]),
            ACTIVITY: decode_labels(events.activities, events.activity[rows]),
            TIMESTAMP: events.timestamps[rows].array,
            **({} if events.offsets is None else {"local_time": events.local_time[rows]}),
            "pause_seconds": events.gap[rows],
            CASE: [
                f"review{excerpt + 1}_{int(case) + 1}"
                for excerpt, case in zip(excerpt_indices, case_indices, strict=True)
            ],
            "confidence": np.where(is_cut, cases.score[rows].round(3), np.nan),
            "reason": decode_labels(
                [*cases.reasons, _NO_CUT_REASON], np.where(is_cut, reasons, -1)
            ),
        }
    )


def _select_uncertain_steps(cases: Cases) -> IntArray:
    """Return the indices of the events whose labels would teach most, best first."""
    no_indices = np.empty(0, dtype=np.int64)
    is_uncertain = (cases.score > 0) & (cases.score < 1)
    if not is_uncertain.any():
        return no_indices
    indices, streams = sample_streams(cases.events, no_indices, random_state=0)
    indices = indices[streams.step_indices]
    if not len(indices):
        return no_indices
    with threadpool_limits(1, "blas"):
        prior = build_step_prior(Steps(streams), logit(cases.score[indices]))
        posterior = fit_posterior(prior, no_indices, np.empty(0), np.empty(0))
        return indices[
            select_questions(posterior, is_uncertain[indices], _MAX_EXCERPT_COUNT, seed=0).indices
        ]
