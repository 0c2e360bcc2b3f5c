from collections import Counter

import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.patterns.preprocessing.motifs import select_window

pytestmark = pytest.mark.filterwarnings("ignore:The log is too small")


def count_motifs(log, **options):
    table = cn.discover_patterns(log, **options).motif_counts.sum()
    return table[table > 0].to_dict()


def test_sessions_collapse_repeats_and_add_markers(session_log_factory):
    assert count_motifs(session_log_factory([("u", "aabba"), ("u", "a")]), window=3) == {
        "login > a > b": 1,
        "a > b > a": 1,
        "b > a > logout": 1,
        "login > a > logout": 1,
    }


@pytest.mark.parametrize("window", [2, 3, 4, 7])
@pytest.mark.parametrize("actions", ["abc", [f"x{number}" for number in range(300)]])
def test_motif_counts_match_reference_loop(session_log_factory, action_sampler, window, actions):
    sessions = [("u", action_sampler(actions)) for _ in range(100)]
    expected = Counter()
    for _, steps in sessions:
        collapsed = [
            step for index, step in enumerate(steps) if not index or step != steps[index - 1]
        ]
        collapsed = ["login", *collapsed, "logout"]
        expected.update(
            " > ".join(collapsed[index : index + window])
            for index in range(len(collapsed) - window + 1)
        )
    model = cn.discover_patterns(session_log_factory(sessions), window=window, n_motifs=1000)
    assert model.motif_counts.sum().to_dict() == expected
    assert model.window_table.loc[window].tolist()[:2] == [expected.total(), len(expected)]


def test_motif_labels_escape_markers_and_separators(session_log_factory):
    log = session_log_factory([("u", ["login", "a > b", "c"]), ("u", ["a", "b > c", "[logout]"])])
    motif_counts = count_motifs(log, window=2)
    assert {"[[login]] > login", '"a > b" > c', 'a > "b > c"', "[logout] > [[logout]]"} < {
        *motif_counts
    }
    model = cn.discover_patterns(log, window=2)
    assert [len(model.sessions(log, motif)) for motif in motif_counts] == [1] * 8


def test_gap_equal_to_timeout_does_not_split_session():
    times = pd.to_datetime(["2024-03-04 09:00", "2024-03-04 09:30", "2024-03-04 10:01"])
    log = pd.DataFrame({"user": "u", "activity": list("abc"), "timestamp": times})
    assert cn.discover_patterns(log).users["sessions"].tolist() == [2]
    assert cn.discover_patterns(log, timeout="1h").users["sessions"].tolist() == [1]


def test_select_window_caps_at_first_length_quartile():
    table = pd.DataFrame({"ratio": [100, 80, 50, 10, 5]}, index=range(2, 7))
    assert select_window(table, [9, 9, 9, 9]) == 5
    assert select_window(table, [4, 4, 9, 9]) == 4


def test_interleaved_cases_become_sessions(session_log_factory):
    log = session_log_factory([("u", "axbycz")]).assign(case=list("121212"))
    assert count_motifs(log, window=5) == {
        "[start] > a > b > c > [end]": 1,
        "[start] > x > y > z > [end]": 1,
    }
    assert cn.discover_patterns(log, sessions="timeout").users["sessions"].tolist() == [1]


def test_single_case_per_user_is_split_by_timeout(session_log_factory):
    log = session_log_factory([("u", "ab"), ("u", "ab"), ("v", "ab")])
    for input_log in (log.assign(case=log["user"]), log.rename(columns={"user": "case"})):
        assert cn.discover_patterns(input_log).users["sessions"].tolist() == [2, 1]


def test_sessions_option_accepts_segmenter_model_and_path(session_log_factory, tmp_path):
    log = session_log_factory([("u", "sabsab")])
    case_model = cn.discover_case_notion(log, variant="markers", start_activities=["s"])
    cn.write_model(case_model, tmp_path / "cases.zip")
    for options in (
        {"sessions": "markers", "start_activities": ["s"]},
        {"sessions": case_model},
        {"sessions": tmp_path / "cases.zip"},
    ):
        assert count_motifs(log, window=5, **options) == {"login > s > a > b > logout": 2}


def test_action_rules_merge_and_drop_activities(session_log_factory, tmp_path):
    log = session_log_factory([("u", ["quiz 1", "cron", "quiz 2", "quiz end", "mail [1]"])])
    (tmp_path / "actions.csv").write_text(
        "Activity;Action\nquiz *;quiz\nquiz\xa0end ;end\ncron;\n", "utf-8"
    )
    for actions in ({"quiz *": "quiz", "quiz end": "end", "cron": None}, tmp_path / "actions.csv"):
        motif_counts = count_motifs(log, window=4, actions=actions, drop_activities="mail [*")
        assert motif_counts == {"login > quiz > end > logout": 1}


def test_dropped_event_does_not_join_sessions():
    times = pd.to_datetime(["2024-03-04 09:00", "2024-03-04 09:25", "2024-03-04 09:50"])
    log = pd.DataFrame({"user": "u", "activity": ["a", "cron", "b"], "timestamp": times})
    assert cn.discover_patterns(log, drop_activities=["cron"]).users["sessions"].tolist() == [2]


def test_listed_sessions_match_motif_counts(course, model):
    motif = model.motifs("P1").index[0]
    sessions = model.sessions(course, motif)
    counts_by_user = sessions.groupby("user")["count"].sum()
    assert (
        counts_by_user.to_dict()
        == model.motif_counts.loc[lambda table: table[motif] > 0, motif].to_dict()
    )
    assert sessions["steps"].str.contains(motif, regex=False).all()
    user = counts_by_user.idxmax()
    assert (
        model.sessions(course, motif.split(" > "), user=user)["count"].sum() == counts_by_user[user]
    )
    assert {*sessions["session"]} <= {*cn.insert_patterns(course, model)["case:concept:name"]}
    assert len(model.sessions(course, "P1")) >= len(sessions)
