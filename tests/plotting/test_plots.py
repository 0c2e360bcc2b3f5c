import re
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from lxml import etree

import pm4py_casenotion as cn


def extract_texts(plot):
    return [text.text for text in etree.fromstring(str(plot.to_svg())).iter("{*}text")]


@pytest.fixture(scope="module")
def segmented_log():
    """A log and its timeout model, which cuts it into ab, abc (ann) and ac (bo)."""
    minutes = pd.to_timedelta([0, 1, 121, 122, 132, 0, 5], unit="m")
    log = pd.DataFrame({"user": [*["ann"] * 5, "bo", "bo"], "activity": list("ababcac")})
    log["timestamp"] = pd.Timestamp("2024-03-04 09:00") + minutes
    return log, cn.discover_case_notion(log, variant="timeout", timeout="8min")


@pytest.fixture(scope="module")
def clusters():
    return cn.discover_clusters(cn.sample_log("invoices"))


@pytest.fixture(scope="module")
def game():
    log = cn.sample_log("journeys")
    return cn.discover_game(log, success="subscribe", failure="cancel", actors="actor")


def test_gaps_plot_counts_gaps_at_cuts_and_within_cases(segmented_log):
    log, model = segmented_log
    plot = model.plot.gaps(log)
    assert [axes.patches[0].get_data().values.sum() for axes in plot.figure.axes] == [2, 3]
    assert "would miss 1 of these cuts, and make 0 more" in plot.caption


def test_timeline_lists_events_and_scores(segmented_log):
    log, model = segmented_log
    texts = extract_texts(model.plot.timeline(log, "ann"))
    assert [text for text in texts if text in ("a", "b", "c")] == list("ababc")
    assert [text for text in texts if re.fullmatch(r"\d\.\d\d", text)] == ["0.00", "1.00"] * 2
    with pytest.raises(cn.CaseNotionError, match=r"`user`.*'cy'"):
        model.plot.timeline(log, "cy")
    with pytest.raises(cn.CaseNotionError, match=r"`start`.*\(5\), got 5"):
        model.plot.timeline(log, "ann", start=5)


def test_process_map_removes_edges_across_cuts(segmented_log):
    log, model = segmented_log
    texts = extract_texts(model.plot.process_map(log))
    split_index = texts.index("After: cut into cases")
    before, after = (
        [int(text) for text in part if text.isdigit()]
        for part in (texts[:split_index], texts[split_index:])
    )
    # Each event has one incoming edge, and each trace one edge to the end node.
    assert (sum(before), sum(after)) == (7 + 2, 7 + 4)


def test_embedding_plot_labels_activities():
    clicks = cn.sample_log("clicks", events=3000).drop(columns="true_case")
    texts = extract_texts(cn.discover_case_notion(clicks, variant="word2vec").plot.embedding())
    assert "(end of a case)" in texts
    assert len(set(texts) & set(clicks["screen"])) > clicks["screen"].nunique() / 2


def test_pattern_plots_match_model_values():
    model = cn.discover_patterns(cn.sample_log("course"), resamples=0)
    top_motif = model.motifs("P2").head(1)
    assert extract_texts(model.plot.loadings("P2"))[:2] == [
        top_motif.index[0].replace(" > ", " → "),
        f"{top_motif['loading'].iloc[0]:.2f}",
    ]
    assert set(top_motif.index[0].split(" > ")) <= set(
        extract_texts(model.plot.net(model.names["P2"]))
    )
    assert f"P3: {model.patterns.loc['P3', 'high_users']} high" in extract_texts(
        model.plot.scores()
    )
    (axes,) = model.plot.scores("P1").figure.axes
    assert sum(bars.get_data().values.sum() for bars in axes.patches) == len(model.scores)
    high_user_shares = model.trend.query("pattern == 'P1' and users == 'high'")["share"]
    assert model.plot.trend("P1").figure.axes[0].lines[0].get_ydata()[0] == high_user_shares.iloc[0]
    with pytest.raises(cn.CaseNotionError, match="no pattern 'P9'"):
        model.plot.scores("P9")


def test_cluster_plots_match_model_values(clusters):
    sizes = clusters.clusters["size"]
    network = clusters.plot.network()
    assert extract_texts(network) == [
        f"Cluster {number} ({size})" for number, size in sizes.items()
    ]
    points = [line for line in network.figure.axes[0].lines if line.get_marker() in ("o", "D")]
    assert sum(len(line.get_xdata()) for line in points) == sizes.sum()
    assert len(points[-1].get_xdata()) == len(clusters.outliers)
    reason = clusters.outlier_details["attribute"].iloc[0]
    assert extract_texts(clusters.plot.outlier())[0] == reason
    assert "share: Pay invoice" in extract_texts(clusters.plot.profiles())
    assert any("share: Pay invoice" in text for text in extract_texts(clusters.plot.profile(3)))
    decomposition = clusters.decompose(min_silhouette=-1)
    assert set(decomposition.tree.query("depth == 1").index) <= set(
        extract_texts(clusters.plot.tree(decomposition))
    )


def test_network_plot_aggregates_large_network():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(10 + 20 * np.eye(3).repeat(500, axis=0)), columns=list("xyz"))
    plot = cn.discover_clusters(table).plot.network()
    assert "A disc's area" in plot.caption
    assert len(plot.to_svg()) < 20_000


def test_game_plots_match_model_values(game):
    top_bottleneck = game.bottlenecks.iloc[0]
    texts = extract_texts(game.plot.sankey())
    row_index = next(
        index for index, text in enumerate(texts) if text.startswith(top_bottleneck["label"])
    )
    assert f"{top_bottleneck['lost']:.0f}" in texts[row_index : row_index + 3]
    texts = extract_texts(game.plot.heat_map())
    assert f"start · {game.success_probability:.0%}" in texts
    assert {f"{game.journeys.journey_count:,}", f"{game.journeys.success_count:,}"} <= set(texts)
    assert any(
        text.endswith("rarer states)") for text in extract_texts(game.plot.heat_map(states=6))
    )
    gain = game.plot.gas_by_steps(12).figure.axes[0].lines[0].get_ydata()
    assert list(gain) == game.gas_by_steps(12)["gas_gain"].tolist()
    probabilities = game.plot.bounded_success([8, 12, 40]).figure.axes[0].lines[0].get_ydata()
    assert list(probabilities) == game.bounded_success([8, 12, 40])["success_probability"].tolist()


def test_heat_map_accepts_game_without_log(game):
    graph_game = cn.JourneyGame.from_graph(game.graph)
    assert "success" in extract_texts(graph_game.plot.heat_map())


def test_plot_renders_to_png_svg_and_html(segmented_log, tmp_path):
    plot = segmented_log[1].plot.starts_and_ends()
    for name in ("a.png", "a.SVG", "a.html"):
        plot.save(tmp_path / name)
    assert (tmp_path / "a.png").read_bytes()[:4] == plot._repr_png_()[:4] == b"\x89PNG"
    assert plot.title in "".join(etree.parse(tmp_path / "a.SVG").getroot().itertext())
    assert plot._repr_html_() in (tmp_path / "a.html").read_text("utf-8")
    with pytest.raises(cn.CaseNotionError, match=r"\.png, \.svg or \.html"):
        plot.save(tmp_path / "a.jpg")


def test_labels_stay_text_regardless_of_rc_params(segmented_log, tmp_path):
    log = segmented_log[0].replace({"a": r"$\frac$ <b>", "b": "nul\x00", "c": "\U00013000"})
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        plot = cn.discover_case_notion(log, variant="timeout").plot.starts_and_ends()
        assert {r"$\frac$ <b>", "nul\ufffd", "\U00013000"} <= set(extract_texts(plot))
        assert matplotlib.rcParams["text.usetex"]
    with pytest.warns(cn.CaseNotionWarning, match="Save it as SVG"):
        plot.save(tmp_path / "a.png")


def test_importing_verbs_does_not_import_matplotlib():
    names = "segment, discover_patterns, discover_clusters, discover_game, save_report"
    code = (
        f"from pm4py_casenotion import {names}; import sys; sys.exit('matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_outlier_plot_shows_typical_value_of_caption():
    model = cn.discover_clusters(cn.sample_log("invoices"))
    plot = model.plot.outlier()
    typical = re.search(r"\(typically (.*?)\)", plot.caption)[1].replace("under ", "<")
    assert [text.get_text() for text in plot.figure.axes[0].texts][2] == typical
