from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cli.main import main
from pm4py_casenotion.samples.catalog import SAMPLES

SAMPLE_DIRECTORY = Path(__file__).resolve().parents[1] / "sample_logs"


@pytest.fixture(scope="module")
def transitions():
    """Each click with the previous screen of the same user, the gap and the true boundary."""
    log = cn.sample_log("clicks")
    previous = log.groupby("user").shift()
    return log.assign(
        previous=previous["screen"],
        seconds=(log["timestamp"] - previous["timestamp"]).dt.total_seconds(),
        boundary=log["true_case"] != previous["true_case"],
    ).dropna()


@pytest.mark.parametrize("name", SAMPLES)
def test_sample_log_is_determined_by_seed(name):
    pd.testing.assert_frame_equal(cn.sample_log(name), cn.sample_log(name))
    assert not cn.sample_log(name).equals(cn.sample_log(name, random_state=1))


def test_sample_command_reproduces_committed_files(tmp_path):
    log_path, links_path = tmp_path / "clicks.csv", tmp_path / "clicks.links.csv"
    assert main(["sample", "clicks", "-o", str(log_path), "--links", str(links_path)]) == 0
    for path in (log_path, links_path):
        assert (
            path.read_bytes().splitlines()
            == (SAMPLE_DIRECTORY / path.name).read_bytes().splitlines()
        )
    edges = set(pd.read_csv(links_path).itertuples(index=False))
    assert edges == set(cn.sample_links("clicks").edges)


@pytest.mark.parametrize("events", [1, 2, 7, 3000])
def test_clicks_have_requested_event_count(events):
    log = cn.sample_log("clicks", events=events)
    assert len(log) == events
    assert log["timestamp"].is_monotonic_increasing


def test_click_cases_do_not_interleave_within_user():
    log = cn.sample_log("clicks")
    run_count = (log["true_case"] != log.groupby("user")["true_case"].shift()).sum()
    assert run_count == log["true_case"].nunique()


def test_click_volume_is_heavy_tailed():
    volumes = cn.sample_log("clicks")["user"].value_counts(normalize=True)
    assert volumes.iloc[: len(volumes) // 5].sum() > 0.5


def test_unlinked_transitions_within_case_are_back_navigation(transitions):
    log, links = cn.sample_log("clicks"), cn.sample_links("clicks")
    assert isinstance(links, nx.DiGraph)
    assert set(links) == set(log["screen"])
    assert 38 <= len(links) <= 45
    is_link = pd.MultiIndex.from_frame(transitions[["previous", "screen"]]).isin(list(links.edges))
    unlinked_rows = transitions.index[~is_link & ~transitions["boundary"]]
    assert len(unlinked_rows) > 100
    assert log.duplicated(["user", "screen"])[unlinked_rows].all()
    # The remainder return to the last screen of the previous case.
    assert log.duplicated(["true_case", "screen"])[unlinked_rows].mean() > 0.9
    assert 0.2 < is_link[transitions["boundary"]].mean() < 0.8


def test_gap_distributions_overlap_within_and_between_cases(transitions):
    seconds, is_boundary = transitions["seconds"], transitions["boundary"]
    assert (seconds[is_boundary] < 60).mean() > 0.15
    assert (seconds[~is_boundary] > 300).sum() > 50


def test_xes_sample_has_one_trace_per_user(tmp_path):
    path = tmp_path / "clicks.xes"
    assert main(["sample", "clicks", "--events", "300", "-o", str(path)]) == 0
    users = cn.sample_log("clicks", events=300)["user"]
    assert sorted(cn.read_log(path)["case:concept:name"]) == sorted(users)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("click", {}, "Did you mean 'clicks'"),
        ("clicks", {"event": 5}, "Did you mean 'events'"),
        ("clicks", {"events": 0}, "events=0 must be a whole number"),
        ("clicks", {"random_state": -1}, "random_state=-1 must be"),
        ("course", {"rate": 2}, "rate=2 must be"),
        ("invoices", {"roles": 9}, "roles=9 must be"),
        ("invoices", {"users": 5}, "users=5 must be at least roles=6"),
    ],
)
def test_sample_log_rejects_invalid_options(name, options, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        cn.sample_log(name, **options)


def test_failed_sample_command_writes_no_files(tmp_path, capsys):
    flags = ["-o", str(tmp_path / "log.csv"), "--links", str(tmp_path / "links.csv")]
    assert main(["sample", "course", *flags]) == 1
    assert "no link graph" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
