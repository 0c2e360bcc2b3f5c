"""Estimated cases are distinguishable from recorded ones after a round trip."""

import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cases.estimation import ESTIMATED, get_case_estimates
from pm4py_casenotion.events.loading import load_events

TIMES = pd.to_datetime(["2024-03-04 09:00", "2024-03-04 09:01", "2024-03-04 15:00"])
CLICKS = pd.DataFrame({"user": "u1", "activity": list("aba"), "timestamp": TIMES, "truth": "t"})


@pytest.mark.parametrize("suffix", ["xes", "csv", "parquet"])
def test_marks_round_trip(suffix, tmp_path):
    path = tmp_path / f"log.{suffix}"
    cn.write_log(cn.segment(CLICKS, variant="timeout"), path)
    estimates = get_case_estimates(load_events(path, "case"))
    assert estimates.is_case_estimated.all()
    assert estimates.case_confidence.tolist() == [1, 1, 1]


def test_marks_do_not_describe_another_case_column():
    log = cn.segment(CLICKS, variant="timeout")
    assert get_case_estimates(load_events(log, "case", case_id_key="truth")) is None


def test_confidence_alone_marks_a_log():
    log = cn.segment(CLICKS, variant="timeout").drop(columns=ESTIMATED)
    assert get_case_estimates(load_events(log, "case")).is_estimated.all()


def test_uncut_trace_stays_recorded():
    traces = pd.concat([CLICKS.assign(case="a"), CLICKS.head(2).assign(case="b")])
    assert cn.segment(traces, variant="timeout")[ESTIMATED].tolist() == [True] * 3 + [False] * 2


def test_second_segmentation_keeps_marks():
    log = cn.segment(CLICKS, variant="timeout")
    assert cn.segment(log, variant="timeout")[ESTIMATED].all()


def test_rule_based_model_has_one_candidate():
    model = cn.discover_case_notion(CLICKS, variant="timeout")
    assert model.candidates.loc["timeout", ["cases", "median_length"]].tolist() == [2, 1.5]
    assert cn.segment(CLICKS, model, candidate="timeout").equals(cn.segment(CLICKS, model))
    with pytest.raises(cn.CaseNotionError, match="candidate='order'"):
        cn.segment(CLICKS, model, candidate="order")
