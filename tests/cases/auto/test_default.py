"""The default segmenter without hints."""

import numpy as np
import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cases.auto import cutting
from tests.cases.auto.planted_logs import (
    CASE,
    CONFIDENCE,
    ORDERS,
    REASON,
    ROUTINES,
    build_log,
    build_nested_log,
    compute_f1,
    draw_random_cases,
    draw_variants,
)


@pytest.fixture(scope="module")
def clicks():
    return cn.sample_log("clicks")


def append_unlabeled_events(log, activities, users):
    times = log["timestamp"].min() + pd.to_timedelta(np.arange(len(activities)), "s")
    return pd.concat(
        [log, pd.DataFrame({"user": users, "activity": activities, "timestamp": times})]
    )


def test_segment_finds_pauses_far_below_default_timeout():
    log = build_log(draw_random_cases(300), 20, mean_gap=5, case_gap=240)
    model = cn.discover_case_notion(log)
    assert compute_f1(log, model) > 0.97
    assert model.evidence.index[0] == "pauses"
    assert model.evidence.loc["flow of activities", "strength"] == "none"
    assert model.reasons()["reason"].iloc[0] == "long pause"
    assert model.candidates["description"].iloc[0].startswith("A case begins after a pause of 4")


@pytest.mark.parametrize("mean_gap", [600, 0])
def test_segment_finds_flow_when_gaps_are_uninformative(mean_gap):
    log = build_log(draw_variants(ORDERS, 400), 40, mean_gap)
    model = cn.discover_case_notion(log)
    assert compute_f1(log, model) > 0.97
    assert model.evidence.loc["pauses", "strength"] == "none"
    assert model.reasons()["reason"].iloc[0] == "usual end then usual start"


@pytest.mark.parametrize("case_count", [30, 150])
@pytest.mark.parametrize("skipped_count", [0, 1, 3])
def test_segment_finds_routines_in_recording_that_starts_anywhere(case_count, skipped_count):
    assert (
        compute_f1(build_log(draw_variants(ROUTINES, case_count), 1, mean_gap=2)[skipped_count:])
        > 0.95
    )


@pytest.mark.parametrize("last_activity", ["Logout", "abmelden", "Déconnexion", "btnSubmit"])
def test_segment_cuts_after_end_keyword(last_activity):
    log = build_log([[*case, last_activity] for case in draw_random_cases(150)], 1)[2:-2]
    assert compute_f1(log) > 0.95


def test_second_closing_action_stays_in_its_case():
    log = build_log([["name", "mail", "phone", "submit", "thank you"]] * 60, 1, mean_gap=3)[1:-1]
    assert compute_f1(log) > 0.95


def test_single_event_visitors_do_not_change_cuts():
    log = build_log(draw_variants(ORDERS, 400), 30)
    extended = append_unlabeled_events(
        log, ["order"] * 2000, [f"visitor {index}" for index in range(2000)]
    )
    assert cn.segment(extended)[CASE].tolist()[: len(log)] == cn.segment(log)[CASE].tolist()


def test_segment_finds_flow_in_duplicated_events():
    log = build_log(draw_variants(ORDERS, 400), 30)
    assert compute_f1(log.loc[log.index.repeat(2)]) > 0.98


def test_return_to_main_page_does_not_end_session():
    rng = np.random.default_rng(0)
    visits = ["home notes", "home", "home quiz submit", "home video video", "home forum post"]
    sessions = [" ".join(rng.choice(visits, rng.integers(1, 6))).split() for _ in range(1500)]
    log = build_log(sessions, 60, 90, case_gap=rng.exponential(86_400, sum(map(len, sessions))))
    assert compute_f1(log.assign(timestamp=log["timestamp"].dt.floor("min"))) > 0.97


@pytest.mark.parametrize("user_count", [60, 6])
def test_bot_does_not_dominate_learning(user_count):
    log = build_log(draw_variants(ORDERS, 1500), user_count)
    requests = np.random.default_rng(0).choice(log["activity"].unique(), 40_000)
    assert compute_f1(append_unlabeled_events(log, requests, "bot")) > 0.98


@pytest.mark.parametrize("template", ["/{}/{:x}9", "{} no. {}", "/{}?ref={}"])
def test_model_generalizes_to_new_ids_in_labels(template):
    def build_log_with_ids(seed):
        log = build_log(draw_variants(ORDERS, 400, seed), 30, seed=seed)
        ids = log["true_case"] + 1000 * seed
        return log.assign(activity=list(map(template.format, log["activity"], ids, strict=True)))

    model = cn.discover_case_notion(build_log_with_ids(0), normalize_urls=False)
    assert compute_f1(build_log_with_ids(1), model, normalize_urls=False) > 0.98


def test_model_beats_timeout_on_new_log(clicks):
    other = cn.sample_log("clicks", random_state=5)
    assert (
        compute_f1(other, cn.discover_case_notion(clicks))
        > compute_f1(other, variant="timeout") + 0.05
    )


def test_true_columns_are_not_evidence(clicks):
    assert cn.segment(clicks)[CASE].equals(cn.segment(clicks.drop(columns="true_case"))[CASE])


def test_opaque_labels_score_as_well_as_readable_ones(clicks):
    opaque = clicks.assign(screen="x" + clicks["screen"].str[::-1])
    assert compute_f1(opaque) > compute_f1(clicks) - 0.02


def test_single_case_traces_stay_uncut():
    log = build_log(draw_variants(ORDERS, 300), 300, mean_gap=86_400).rename(columns={"user": CASE})
    model = cn.discover_case_notion(log)
    assert model.summary()["cases"].iloc[0] == 300
    assert "already look like single cases" in repr(model)


@pytest.mark.parametrize(
    ("log", "note"),
    [
        (build_log(draw_random_cases(400), 30, mean_gap=900), "Neither the pauses nor the order"),
        (build_log(draw_random_cases(2), 1, case_gap=4_000).head(12), "too small"),
    ],
)
def test_log_without_evidence_falls_back_to_timeout(log, note):
    model = cn.discover_case_notion(log)
    result = cn.segment(log, model, candidate=model.candidates.index[0])
    assert note in model.notes[0]
    assert result[CASE].equals(cn.segment(log, variant="timeout")[CASE])
    assert result.loc[result[REASON] != "first event", CONFIDENCE].max() < 0.8


def test_summary_reports_interleaved_cases():
    log = build_log(draw_variants(ORDERS, 600), 600, mean_gap=3_600)
    arrival = pd.to_timedelta(log["true_case"] // 15 * 3_000, "s")
    log = log.assign(user=log["true_case"] % 15, timestamp=log["timestamp"] + arrival)
    assert "work sessions, not business cases" in cn.discover_case_notion(log).notes[0]


def test_summary_starts_with_reliability_and_reports_long_pauses():
    model = cn.discover_case_notion(build_log(draw_variants(ORDERS, 400), 40, mean_gap=40_000))
    assert model.notes[0].startswith("Reliability: high.")
    assert any(note.startswith("Very long pauses") for note in model.notes)


def test_candidates_offer_both_levels_of_nested_cases():
    log = build_nested_log()
    model = cn.discover_case_notion(log)
    candidates = model.candidates
    assert 2 <= len(candidates) <= 4
    assert candidates["probability"].is_monotonic_decreasing
    assert candidates["probability"].sum() == pytest.approx(1)
    for key in ("true_case", "true_visit"):
        assert (
            max(
                compute_f1(log, model, true_case_key=key, candidate=label)
                for label in candidates.index
            )
            > 0.95
        )
    for label, row in candidates.iterrows():
        sizes = cn.segment(log, model, candidate=label).groupby(CASE).size()
        assert (len(sizes), sizes.median()) == (row["cases"], row["median_length"])


def test_candidate_applies_without_model_and_from_stored_model(tmp_path):
    log = build_nested_log()
    model = cn.discover_case_notion(log)
    label = model.candidates.index[1]
    cn.write_model(model, tmp_path / "model.zip")
    expected = cn.segment(log, model, candidate=label)
    pd.testing.assert_frame_equal(cn.segment(log, candidate=label), expected)
    pd.testing.assert_frame_equal(
        cn.segment(log, tmp_path / "model.zip", candidate=label), expected
    )
    with pytest.raises(cn.CaseNotionError, match=r"candidate='mian'.*Did you mean 'main'"):
        cn.segment(log, model, candidate="mian")


def test_min_confidence_trades_recall_for_precision(clicks):
    model = cn.discover_case_notion(clicks)
    results = [cn.segment(clicks, model, min_confidence=level) for level in (0.1, 0.5, 0.9)]
    low, medium, high = (set(result[CASE]) for result in results)
    assert low > medium > high
    assert cn.evaluate_segmentation(results[2])["precision"] > 0.9


def test_cuts_are_independent_of_block_size_and_other_users(clicks, monkeypatch):
    model = cn.discover_case_notion(clicks, link_graph=cn.sample_links("clicks"))
    whole = cn.segment(clicks, model)
    monkeypatch.setattr(cutting, "_BLOCK_SIZE", 97)
    part = cn.segment(clicks[clicks["user"].str.endswith("3")], model)
    pd.testing.assert_frame_equal(part, whole.loc[part.index])


@pytest.mark.parametrize("retained", [[], ["order"]])
def test_model_rejects_log_with_renamed_activities(retained):
    log = build_log(draw_variants(ORDERS, 120), 8)
    renamed = log["activity"].where(log["activity"].isin(retained), log["activity"].str[::-1] + "x")
    with pytest.raises(cn.CaseNotionError, match=r"The model knows (none|only 1) of this log's"):
        cn.segment(log.assign(activity=renamed), cn.discover_case_notion(log))
