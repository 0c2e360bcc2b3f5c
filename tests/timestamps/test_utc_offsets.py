"""Hours and dates are evaluated at the original UTC offsets, although frames hold UTC."""

import datetime as dt
from importlib.metadata import entry_points

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pm4py.objects.log.obj import Event, EventStream

import pm4py_casenotion as cn
from pm4py_casenotion.core.columns import TIMESTAMP
from pm4py_casenotion.events.loading import load_events
from pm4py_casenotion.timestamps.utc_offsets import attach_offsets, get_offsets

# Office hours in Tokyo, Berlin (across a DST transition) and New York. Three share one instant.
LOG = pd.DataFrame(
    [
        ("u1", "2024-03-25T10:00:00+09:00"),
        ("u2", "2024-03-28T09:30:00+01:00"),
        ("u1", "2024-04-01T21:00:00+09:00"),
        ("u3", "2024-04-01T08:00:00-04:00"),
        ("u2", "2024-04-01T14:00:00+02:00"),
        ("u3", "2024-04-05T21:30:00-04:00"),
    ],
    columns=["user", "timestamp"],
).assign(activity="work")
EXPECTED_HOURS = [10, 21, 9, 14, 8, 21]  # Ordered by user, then by time.


def load_local_hours(log, **options):
    return load_events(log, "user", **options).local_time.hour.tolist()


@pytest.fixture
def log_path(tmp_path):
    LOG.to_csv(tmp_path / "log.csv", index=False)
    return tmp_path / "log.csv"


@pytest.mark.parametrize("random_offset_fraction", [0, 0.01, 1])
def test_get_offsets_is_invariant_under_permutation_and_filtering(random_offset_fraction):
    rng, row_count = np.random.default_rng(1), 9000
    hours = rng.integers(0, 20_000, row_count)
    has_random_offset = rng.random(row_count) < random_offset_fraction
    offsets = np.where(has_random_offset, rng.integers(-5, 5, row_count), hours // 4001) * 30
    times = attach_offsets(pd.Series(pd.to_datetime(hours, unit="h", utc=True)), offsets)
    row_indices = rng.permutation(row_count)[:5000]
    assert get_offsets(times.take(row_indices)).tolist() == offsets[row_indices].tolist()


def test_local_hours_are_preserved_for_every_input_type(log_path):
    datetime_log = LOG.assign(timestamp=LOG["timestamp"].map(dt.datetime.fromisoformat))
    records = datetime_log.rename(columns={"timestamp": TIMESTAMP}).to_dict("records")
    stream = EventStream(map(Event, records))
    pattern = "%d %b %Y %H:%M %z"
    text_log = LOG.assign(timestamp=[time.strftime(pattern) for time in datetime_log["timestamp"]])
    for log in (log_path, LOG, LOG[::-1], pl.from_pandas(LOG), datetime_log, stream, text_log):
        assert load_local_hours(log) == EXPECTED_HOURS
    assert load_local_hours(text_log, timestamp_format=pattern) == EXPECTED_HOURS
    assert load_local_hours(cn.segment(stream, variant="timeout")) == EXPECTED_HOURS
    assert LOG.attrs == {}


def test_local_hours_are_preserved_in_descending_file(log_path):
    LOG[::-1].to_csv(log_path, index=False)
    assert load_local_hours(log_path) == EXPECTED_HOURS


def test_read_log_returns_utc_frame_that_can_be_shuffled_and_filtered(log_path):
    log = cn.read_log(log_path)
    assert str(log["timestamp"].dt.tz) == "UTC"
    assert list(log) == list(LOG)
    assert load_local_hours(log.sample(frac=1, random_state=1)) == EXPECTED_HOURS
    assert load_local_hours(log[log["user"] == "u3"]) == [8, 21]


@pytest.mark.parametrize("file_name", ["output.csv", "output.xes", "output.parquet"])
def test_write_log_preserves_offsets(log_path, file_name):
    cases, output_path = cn.segment(log_path, variant="timeout"), log_path.with_name(file_name)
    cn.write_log(cases, output_path)
    assert load_local_hours(output_path) == EXPECTED_HOURS
    assert cn.read_log(output_path)[TIMESTAMP].tolist() == cases[TIMESTAMP].tolist()


def test_explicit_timezone_overrides_offsets(log_path):
    log = cn.read_log(log_path)
    utc_hours, tokyo_hours = [1, 12, 8, 12, 12, 1], [10, 21, 17, 21, 21, 10]
    assert load_local_hours(log_path, timezone="UTC") == utc_hours
    assert load_local_hours(log, timezone="UTC") == utc_hours
    assert load_local_hours(log, timezone="Asia/Tokyo") == tokyo_hours
    tokyo_log = log.assign(timestamp=log["timestamp"].dt.tz_convert("Asia/Tokyo"))
    assert load_local_hours(tokyo_log) == tokyo_hours


@pytest.mark.parametrize("timezone", ["Asia/Tokyo", "+09:00"])
def test_examples_file_inherits_timezone_and_dayfirst(tmp_path, timezone):
    times = [f"01.02.2024 09:0{minute}" for minute in range(6)]
    log = pd.DataFrame({"user": "007", "activity": list("abcabc"), "time": times})
    log.assign(case=list("112222")).to_csv(tmp_path / "examples.csv", index=False)
    cases = cn.segment(log, examples=tmp_path / "examples.csv", dayfirst=True, timezone=timezone)
    assert cases["case:concept:name"].value_counts().tolist() == [4, 2]


def test_cluster_features_and_period_use_local_time(log_path):
    table = cn.discover_clusters(log_path).table
    assert table[["night share", "weekend share"]].to_numpy().max() == 0
    assert cn.discover_clusters(log_path, period="2024-04-05").table.index.tolist() == ["u3"]


@pytest.mark.skipif(
    not entry_points(group="pm4py_casenotion", name="audit"), reason="requires the audit plugin"
)
def test_unusual_hours_check_uses_local_time(log_path):
    assert cn.run_checks(log_path, {"unusual_hours": {}}).table.empty
    audit = cn.run_checks(log_path, {"unusual_hours": {"end": "21:15"}})
    assert "u3, 2024-04-05 21:30: 'work' on a Friday at 21:30 UTC-04:00" in repr(audit)
    findings_path = log_path.with_name("findings.xlsx")
    audit.write(findings_path)
    findings = cn.read_table(findings_path, sheet="Findings")
    assert findings["timestamp"][0] == "2024-04-05 21:30:00"


def test_daily_pattern_scores_use_local_dates(log_path):
    with pytest.warns(cn.CaseNotionWarning, match="too small"):
        model = cn.discover_patterns(log_path)
    _, last_local_day = model.score(log_path, by="day").index[-1]
    _, last_utc_day = model.score(log_path, by="day", timezone="UTC").index[-1]
    assert last_local_day.date() == dt.date(2024, 4, 5)
    assert last_utc_day.date() == dt.date(2024, 4, 6)


def test_report_period_uses_local_time(log_path):
    report_path = log_path.with_name("report.html")
    report = cn.save_report(log_path, report_path, skip=["patterns", "clusters", "check"])
    assert "2024-03-25 10:00 to 2024-04-05 21:30" in report.path.read_text("utf-8")
