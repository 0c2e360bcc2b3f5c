"""Detection of the user column from its values."""

import numpy as np
import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.events.loading import load_events
from tests.events.logs import CASE, make_log


@pytest.fixture(scope="module")
def clicks():
    return cn.sample_log("clicks", events=3000)


def make_recording():
    """Return one person's routine, in which the activity continues across two applications."""
    steps = [
        ("open", "Mail"),
        ("copy", "Mail"),
        ("click", "Sheet"),
        ("paste", "Sheet"),
        ("click", "Mail"),
    ]
    activities, applications = zip(*steps * 60, strict=True)
    noise = np.random.default_rng(0).integers(20, size=300)
    return make_log(range(300), activity=activities, zorp=applications, frob=noise)


@pytest.mark.parametrize("name", ["employee", "Benutzer", "device_id", "agent", "zorp"])
def test_user_column_with_unknown_name_is_found(clicks, name):
    events = load_events(clicks.rename(columns={"user": name}))
    assert events.keys.stream == name
    assert f"user {name!r}" in events.notes[0]


def test_property_of_users_is_not_selected(clicks):
    log = clicks.rename(columns={"user": "zorp", "os": "blick", "team": "frob"})
    assert load_events(log).keys.stream == "zorp"


def test_named_property_of_concurrent_users_asks_for_user_key():
    starts = np.random.default_rng(0).uniform(0, 300, 100)
    minutes = (starts[:, None] + np.arange(6)).ravel()
    log = make_log(minutes, activity=list("abcdef") * 100, grade=np.repeat(np.arange(100) % 30, 6))
    with pytest.raises(cn.CaseNotionError, match=r"'grade'.*user_key"):
        load_events(log)


def test_ground_truth_is_no_evidence(clicks):
    log = clicks[["screen", "timestamp"]].assign(true_user=clicks["user"])
    assert load_events(log).keys.stream is None


def test_recording_of_one_user_is_one_stream():
    assert load_events(make_recording()).keys.stream is None


def test_undecided_column_asks_for_user_key():
    log = make_log(zorp=["ann", "ben"] * 2)
    with pytest.raises(cn.CaseNotionError, match=r"'zorp'.*user_key.*single_user=True"):
        cn.segment(log)
    assert cn.segment(log, variant="timeout", single_user=True)[CASE].nunique() == 2
    assert cn.segment(log, variant="timeout", user_key="zorp")[CASE].nunique() == 4


@pytest.mark.parametrize(("files", "expected"), [("abab", "source_file"), ("aabb", None)])
def test_files_are_users_if_they_overlap_in_time(files, expected):
    assert load_events(make_log(source_file=pd.Series(list(files)))).keys.stream == expected
