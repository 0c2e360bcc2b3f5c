"""The default segmenter with links, listed activities, other columns and examples."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import pm4py_casenotion as cn
from tests.cases.auto.planted_logs import (
    CASE,
    ORDERS,
    REASON,
    build_log,
    build_nested_log,
    compute_f1,
    draw_random_cases,
    draw_variants,
)


@pytest.fixture(scope="module")
def clicks():
    return cn.sample_log("clicks")


def test_link_graph_reveals_cuts_and_allows_backtracking():
    rng = np.random.default_rng(0)
    links = {page: rng.choice(400, 4) for page in range(400)}
    cases = []
    for _ in range(500):
        path = [rng.integers(400)]
        for _ in range(rng.integers(3, 9)):
            goes_back = len(path) > 1 and rng.random() < 0.2
            path.append(path[-2] if goes_back else rng.choice(links[path[-1]]))
        cases.append([str(page) for page in path])
    log = build_log(cases, 50)
    result = cn.segment(log, link_graph=links)
    assert cn.evaluate_segmentation(result)["f1"] > max(0.9, compute_f1(log) + 0.1)
    assert result[REASON].str.contains("no such link").mean() > 0.7


def test_incomplete_link_graph_does_not_add_cuts():
    cases = draw_variants(ORDERS, 400)
    pairs = sorted({pair for case in cases for pair in pairwise(case)})
    assert compute_f1(build_log(cases, 40), link_graph=pairs[1:4] + pairs[5:]) > 0.97


@pytest.mark.parametrize("context_keys", [["coin", "window"], []])
def test_only_informative_context_column_is_used(context_keys):
    log = build_log(draw_random_cases(300), 20)
    is_filled = (log.index % 7 > 0) | (log["true_case"].diff() != 0)
    coin = np.random.default_rng(1).integers(2, size=len(log))
    log = log.assign(window=log["true_case"].where(is_filled), coin=coin)
    result = cn.segment(log, context_keys=context_keys, variant="auto")
    assert cn.evaluate_segmentation(result)["f1"] > 0.95
    assert set(result[REASON].str.findall(r"change of \w+").explode().dropna()) == {
        "change of window"
    }


def test_derived_and_irrelevant_columns_do_not_change_cuts():
    log = build_log(draw_variants(ORDERS, 400), 10, mean_gap=3_000)
    extended = log.assign(
        date=log["timestamp"].dt.strftime("%d.%m."),
        hour_of_day=log["timestamp"].dt.hour,
        department=log["activity"].str.len() > 4,
        network=(np.random.default_rng(0).random(len(log)) < 0.05).cumsum() % 3,
    )
    assert cn.segment(extended, user_key="user")[CASE].equals(cn.segment(log)[CASE])


def test_later_log_needs_requested_but_not_detected_columns():
    log = build_log(draw_random_cases(300), 20, case_gap=30).assign(
        document=lambda log: log["true_case"]
    )
    detected = cn.discover_case_notion(log, variant="auto")
    assert "change of document" in detected.evidence.index
    assert len(cn.segment(log.drop(columns="document"), detected)) == len(log)
    requested = cn.discover_case_notion(log, context_keys="document")
    with pytest.raises(cn.CaseNotionError, match="context_keys='document'"):
        cn.segment(log.drop(columns="document"), requested)


def test_listed_start_activity_marks_cases():
    log = build_log([["menu", *case] for case in draw_random_cases(100)], 1).iloc[3:]
    result = cn.segment(log, start_activities=["menu"])
    assert cn.evaluate_segmentation(result)["f1"] > 0.95
    assert "known start" in result[REASON].iloc[-1]


@pytest.mark.parametrize("are_in_log", [True, False])
def test_examples_overturn_confident_default(are_in_log):
    def build_finer_log(seed):
        log = build_log(draw_variants(ORDERS, 400, seed), 10, seed=seed)
        return log.assign(true_case=log["activity"].isin(["order", "ship"]).cumsum())

    log = build_finer_log(0)
    examples = (
        build_finer_log(0 if are_in_log else 1)
        .query("user == 'u0'")
        .rename(columns={"true_case": CASE})
    )
    assert compute_f1(log) < 0.85
    assert compute_f1(log, examples=examples) > 0.95


@pytest.mark.parametrize("key", ["true_case", "true_visit"])
def test_examples_select_level_of_nested_cases(key):
    log = build_nested_log()
    examples = log.query("user == 'u0'").rename(columns={key: CASE})
    assert compute_f1(log, true_case_key=key, examples=examples) > 0.97


def test_uncertain_cuts_include_missing_cuts_and_corrections_are_exact(clicks):
    model = cn.discover_case_notion(clicks)
    excerpts = model.uncertain_cuts(30)
    asked = excerpts[excerpts["confidence"].notna()]
    assert len(asked) == 30
    assert 0 < asked["reason"].str.startswith("no cut").sum() < 30

    corrected = excerpts.assign(**{CASE: excerpts["casenotion:review"]})  # no cut in any excerpt
    starts = cn.segment(clicks, examples=corrected).drop_duplicates(CASE)
    assert starts.merge(asked, on=["user", "time:timestamp"]).empty


@pytest.mark.parametrize(("rounding", "unit"), [("round", "ms"), ("round", "s"), ("floor", "min")])
def test_corrections_survive_rounded_times(rounding, unit):
    log = cn.sample_log("clicks")[:3000]
    log = log.assign(timestamp=log["timestamp"].dt.as_unit("us") + pd.Timedelta(microseconds=617))
    excerpts = cn.discover_case_notion(log).uncertain_cuts(8)
    excerpts[CASE] = excerpts.groupby("casenotion:review").cumcount() // 3
    saved = excerpts.assign(
        **{"time:timestamp": getattr(excerpts["time:timestamp"].dt, rounding)(unit)}
    )
    exact, rounded = (cn.segment(log, examples=table) for table in (excerpts, saved))
    assert exact[REASON].eq("shown by the examples").any()
    pd.testing.assert_frame_equal(rounded, exact)
    with pytest.raises(cn.CaseNotionError, match=r"Excerpt 1 .* without a case between others"):
        cn.segment(
            log, examples=excerpts.assign(**{CASE: excerpts[CASE].mask(excerpts.index == 1)})
        )


def test_longest_pause_always_cuts(clicks):
    result = cn.segment(clicks, longest_pause="20s")
    assert result.groupby(CASE)["timestamp"].diff().max() <= pd.Timedelta("20s")
    assert "pause over 20 s" in set(result[REASON])


def test_hints_on_small_log_are_applied_with_longest_pause():
    log = build_log([list("abcd")] * 4, 1, mean_gap=5_000).assign(device=lambda log: log.index // 8)
    assert cn.segment(log, context_keys="device", longest_pause="1d")[CASE].nunique() == 2
    assert cn.segment(log, context_keys="device")[CASE].nunique() > 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_confidence": 50}, "min_confidence=50"),
        ({"context_keys": ["devise"]}, "context_keys='devise' is not a column"),
        ({"examples": build_log(draw_random_cases(3), 1)}, "correct cases in a column"),
    ],
)
def test_invalid_hint_is_rejected(options, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        cn.segment(build_log(draw_random_cases(30), 2), **options)


def test_fitted_model_rejects_learning_option(clicks):
    with pytest.raises(cn.CaseNotionError, match="link_graph"):
        cn.segment(clicks, cn.discover_case_notion(clicks), link_graph=cn.sample_links("clicks"))


def test_ground_truth_column_is_no_hint_when_its_header_has_spaces():
    log = cn.sample_log("clicks").head(2000)
    expected = cn.segment(log)["case:concept:name"]
    actual = cn.segment(log.rename(columns={"true_case": "True Case"}))["case:concept:name"]
    assert actual.equals(expected)
