"""Clusters and outliers reflect behavior, and not chance, the seed or the form of the log."""

import numpy as np
import pandas as pd
import pytest

import pm4py_casenotion as cn
from benchmarks.clusters_outliers import permute_workdays
from benchmarks.clusters_quality import simulate_role_log

USER, ACTIVITY, TIMESTAMP = "org:resource", "concept:name", "time:timestamp"
START = pd.Timestamp("2024-01-01", tz="UTC")


def simulate_workdays(user_count=60, day_count=30, seed=0):
    """Return a log of equal users, who have ten events on each working day."""
    rng = np.random.default_rng(seed)
    users, days = np.divmod(np.arange(user_count * day_count).repeat(10), day_count)
    minutes = (days // 5 * 7 + days % 5) * 1440 + rng.uniform(480, 1020, len(days))
    return pd.DataFrame(
        {
            USER: [f"user {user}" for user in users],
            ACTIVITY: rng.choice(["Order", "Approve", "Pay"], len(days), p=[0.5, 0.3, 0.2]),
            TIMESTAMP: START + pd.to_timedelta(minutes, unit="min"),
        }
    )


def build_job_events(name, hour=2, minute=15, day_count=40):
    times = START + pd.to_timedelta(np.arange(day_count) * 1440 + hour * 60 + minute, unit="min")
    return pd.DataFrame({USER: name, ACTIVITY: "Pay", TIMESTAMP: times})


def test_habit_is_flagged_but_one_mass_transaction_is_not():
    log = simulate_workdays()
    log.loc[(log[USER] == "user 1") & (log.index % 10 < 4), ACTIVITY] = "Change price"
    burst = log[log[USER] == "user 2"].iloc[[0] * 200].assign(**{ACTIVITY: "Change price"})
    model = cn.discover_clusters(pd.concat([log, burst], ignore_index=True))
    assert model.table["share: Change price"][["user 1", "user 2"]].tolist() == [0.4, 0.4]
    assert model.outliers.index.tolist() == ["user 1"]
    outlier = model.outliers.iloc[0]
    assert outlier["days"] == 30
    assert outlier["q_value"] == pytest.approx(60 * outlier["p_value"])
    assert 0 < model.expected_false_outliers == outlier["q_value"] < 1e-3
    assert "Fewer than one is expected by chance" in repr(model)
    matches = model.nearest_pattern(pd.concat([log, burst], ignore_index=True))
    assert matches.index[matches["outlier"]].tolist() == ["user 1"]


def test_permuted_workdays_give_no_outliers():
    log = simulate_workdays(100, 6)
    rng = np.random.default_rng(0)
    day_activities = rng.choice(["Order", "Cancel", "Block"], 600, p=[0.94, 0.03, 0.03])
    log[ACTIVITY] = log[ACTIVITY].where(
        day_activities.repeat(10) == "Order", day_activities.repeat(10)
    )
    labels = pd.Series(1, log[USER].unique())
    for seed in range(3):
        assert cn.discover_clusters(permute_workdays(log, labels, seed)).outliers.empty


def test_outliers_do_not_depend_on_seed():
    log = simulate_role_log(1, 5, user_count=100, role_concentration=2)
    models = [
        cn.discover_clusters(log, random_state=seed, merge_communities=False) for seed in (0, 9)
    ]
    assert not models[0].labels.equals(models[1].labels)
    assert len(models[0].outliers) >= 3
    pd.testing.assert_frame_equal(*(model.outliers.drop(columns="cluster") for model in models))


def test_false_discovery_rate_bounds_q_values(invoices, invoice_model):
    rate = invoice_model.outliers["q_value"].median()
    strict = cn.discover_clusters(invoices, false_discovery_rate=rate)
    assert set(strict.outliers.index) == set(invoice_model.outliers.query("q_value <= @rate").index)
    assert len(strict.outliers) < len(invoice_model.outliers)


@pytest.fixture(scope="module")
def log_with_jobs():
    jobs = [build_job_events("WF-BATCH", day_count=3), build_job_events("U4711")]
    log = pd.concat([simulate_workdays(), *jobs], ignore_index=True)
    is_night_worker = log[USER] == "user 3"
    log.loc[is_night_worker, TIMESTAMP] -= pd.Timedelta(hours=9)
    return log


def test_system_accounts_form_own_cluster(log_with_jobs, tmp_path):
    cn.write_model(cn.discover_clusters(log_with_jobs), tmp_path / "model.zip")
    model = cn.read_model(tmp_path / "model.zip")
    assert set(model.system_accounts) == set(model.members(2)) == {"WF-BATCH", "U4711"}
    assert model.system_cluster == 2
    assert model.outliers.index.tolist() == ["user 3"]
    assert model.descriptions[2].startswith("system accounts")
    assert "The 60 resources form one cluster" in repr(model)
    matches = model.nearest_pattern(log_with_jobs.replace("WF-BATCH", "svc_new"))
    assert set(matches.index[matches["cluster"] == 2]) == {"svc_new", "U4711"}
    assert matches.index[matches["outlier"]].tolist() == ["user 3"]
    assert model.within(2).system_accounts.empty


def test_system_accounts_option_replaces_detection(log_with_jobs):
    def find_accounts(**options):
        return set(cn.discover_clusters(log_with_jobs, **options).system_accounts)

    assert find_accounts(system_accounts=["u47*"]) == {"U4711"}
    assert find_accounts(system_accounts=[]) == set()
    assert len(find_accounts(pseudonym_key="a long secret")) == 2
    vendor_log = log_with_jobs.rename(columns={USER: "vendor"})
    assert cn.discover_clusters(vendor_log, object_key="vendor").system_cluster is None


@pytest.mark.parametrize("column", ["zip", "branch"])
def test_number_that_is_no_known_quantity_forms_no_clusters(column):
    log, rng = simulate_workdays(120, 5), np.random.default_rng(0)
    codes = rng.choice([10_000, 50_000, 90_000], 120) + rng.integers(0, 900, 120)
    log[column] = codes.repeat(50)
    model = cn.discover_clusters(log)
    assert (len(model.clusters), len(model.outliers)) == (1, 0)
    assert f"Not known to be quantities, and so not used: '{column}'" in repr(model)
    assert len(cn.discover_clusters(log, attributes=[column]).clusters) == 3


def test_zip_column_of_table_forms_no_clusters():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=120), "zip": rng.choice([10115, 80331], 120)})
    with pytest.warns(cn.CaseNotionWarning, match="Leaving out 'zip'"):
        assert len(cn.discover_clusters(table).clusters) == 1


def test_step_time_and_lead_time_are_named_apart():
    rng, rows = np.random.default_rng(0), []
    for case in range(400):
        # Both kinds of vendor take 60 days, but one has most of its steps in the first hour.
        days = [0, 0.01, 0.02, 0.03, 60] if case % 2 else [0, 15, 30, 45, 60]
        start, scale = rng.uniform(0, 300), rng.lognormal(0, 0.01)
        rows += [
            (case, f"vendor {case % 40}", f"Step {step}", start + scale * day)
            for step, day in enumerate(days)
        ]
    log = pd.DataFrame(rows, columns=["case", "vendor", ACTIVITY, TIMESTAMP])
    log[TIMESTAMP] = START + pd.to_timedelta(log[TIMESTAMP], unit="D")
    model = cn.discover_clusters(log, object_key="vendor")
    assert model.table["lead time"].to_numpy() == pytest.approx(60 * 86_400, rel=0.02)
    assert model.descriptions.str.contains(r"step time .*, lead time 60 d \(others 60 d\)").all()
    assert not model.descriptions.str.contains("faster|slower").any()


def test_intervals_and_lifecycle_events_give_equal_tables():
    log = simulate_workdays(6, 3).assign(case=lambda log: log.index // 5)
    starts = log[TIMESTAMP] - pd.Timedelta(seconds=60)
    lifecycle_log = pd.concat(
        [
            log.assign(**{TIMESTAMP: starts, "lifecycle:transition": "start"}),
            log.assign(**{"lifecycle:transition": "complete"}),
        ],
        ignore_index=True,
    )
    table = cn.discover_clusters(log.assign(start_timestamp=starts)).table
    pd.testing.assert_frame_equal(cn.discover_clusters(lifecycle_log).table, table)
    assert table[["events", "mean time"]].to_numpy().tolist() == [[30, 60]] * 6
    assert (cn.insert_clusters(lifecycle_log)["casenotion:cluster"] > 0).sum() == len(lifecycle_log)
