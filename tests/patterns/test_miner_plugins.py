import numpy as np
import pandas as pd
import pytest

import pm4py_casenotion as cn
from benchmarks.patterns_simulation import compute_best_aucs


def mine_motifs_with_action(sessions, *, action: str = "View leaderboard"):
    """Return one pattern with the motifs that contain ``action``."""
    motifs = sessions.motif_counts(60).columns
    return pd.DataFrame({"pattern": motifs.str.contains(action) * -0.8}, index=motifs)


def test_plugin_model_has_scores_names_stability_and_serializes(
    plug_in, course, carrier_table_factory, tmp_path
):
    plug_in("pattern_miners", cn.Variant("by_action", mine_motifs_with_action))
    model = cn.discover_patterns(course, variant="by_action", action="View badges", resamples=3)
    assert compute_best_aucs(model.scores, carrier_table_factory(course)[["watches_rank"]])[0] > 0.9
    assert "View badges" in model.names["P1"]
    assert 0.5 < model.stability["P1"] <= 1 + 1e-9
    cn.write_model(model, tmp_path / "model.zip")
    assert "P1" in set(cn.insert_patterns(course, tmp_path / "model.zip")["casenotion:pattern"])


def test_plugin_can_use_session_frame(plug_in, course):
    def mine_initial_pairs(events):
        cases = events.frame.groupby("case:concept:name")["concept:name"]
        pairs = cases.agg(lambda steps: tuple(steps.unique()[:2]))
        top_pairs = pairs[pairs.map(len) == 2].value_counts().index[:3]
        return pd.DataFrame(np.eye(3), index=list(top_pairs))

    plug_in("pattern_miners", cn.Variant("first", mine_initial_pairs))
    model = cn.discover_patterns(course, variant="first", resamples=0)
    assert model.scores.shape == (150, 3)
    assert model.window == 2


def test_empty_plugin_result_gives_no_patterns(plug_in, course):
    plug_in("pattern_miners", cn.Variant("none", lambda sessions: pd.DataFrame()))
    assert cn.discover_patterns(course, variant="none").scores.shape == (150, 0)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "must return a DataFrame"),
        (pd.DataFrame({"a": [np.nan]}, index=["a > b"]), "finite numeric loadings, got .*nan"),
        (pd.DataFrame({"a": [1, 1]}, index=["a > b", "a > b > c"]), "equal length, got 'a > b'"),
        (pd.DataFrame({"a": [1]}, index=["x > y"]), "not in the log: 'x > y'"),
    ],
)
def test_invalid_plugin_result_is_rejected(plug_in, course, result, message):
    plug_in("pattern_miners", cn.Variant("invalid", lambda sessions: result))
    with pytest.raises(cn.CaseNotionError, match=message):
        cn.discover_patterns(course, variant="invalid")


def test_builtin_miners_are_registered_through_hook():
    assert cn.list_variants("pattern_miners")["variant"].tolist()[:2] == ["shuffle", "paper"]
