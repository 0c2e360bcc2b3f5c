import numpy as np
import pandas as pd
import pm4py
import pytest
from pm4py.objects.ocel.obj import OCEL

import pm4py_casenotion as cn

ROWS = [
    ("c1", "order", "2024-01-01 09:00", "ann", "v1", 10.0, "buyer"),
    ("c1", "pay", "2024-01-01 10:00", "bob", "v1", 10.0, "clerk"),
    ("c2", "order", "2024-01-31 09:00", "ann", "v2", 30.5, "buyer"),
    ("c2", "edit", "2024-01-31 09:10", "ann", "v2", 30.5, "buyer"),
    ("c2", "pay", "2024-02-03 09:10", "bob", "v2", 30.5, "clerk"),
    ("c3", "order", "2024-02-05 09:00", "bob", "v1", 50.0, "buyer"),
]


@pytest.fixture
def log():
    columns = ["case", "activity", "timestamp", "resource", "case:vendor", "amount", "role"]
    return pd.DataFrame(ROWS, columns=columns)


def test_attributes_match_worked_example(log):
    model = cn.discover_clusters(log, related_keys=["vendor"], attributes=["amount", "role"])
    expected = {
        "events": (3, "cumulative"),
        "distinct cases": (3, "cumulative"),
        "distinct vendors": (2, "cumulative"),
        "total time": (73 * 3600, "cumulative"),
        "mean time": (36.5 * 3600, "representative"),
        "least time": (3600, "marginal"),
        "greatest time": (72 * 3600, "marginal"),
        "share: pay": (2 / 3, "representative"),
        "role: buyer": (1 / 3, "representative"),
        "mean amount": (90.5 / 3, "representative"),
        "weekend share": (1 / 3, "representative"),
    }
    for name, (value, kind) in expected.items():
        assert model.table.loc["bob", name] == pytest.approx(value)
        assert model.attributes.loc[name, "kind"] == kind


def test_options_select_objects_roles_counts_and_durations(log):
    def build_table(log=log, **options):
        return cn.discover_clusters(log, **options).table

    assert build_table(object_key="vendor")["events"].to_dict() == {"v1": 3, "v2": 3}
    assert build_table(object_key="case")["events"].tolist() == [2, 3, 1]
    assert build_table(role_key="role", shares=False)["count: buyer"].tolist() == [3, 1]
    assert build_table(duration_key="amount")["total time"].tolist() == [71, 90.5]
    start_times = pd.to_datetime(log["timestamp"]) - pd.Timedelta("1min")
    assert build_table(log.assign(start_timestamp=start_times))["mean time"].tolist() == [60, 60]
    assert build_table(log.drop(columns="case"))["least time"]["ann"] == 600


def test_period_and_complete_cases_filter_events(log):
    def count_events(**options):
        return cn.discover_clusters(log, **options).table["events"].to_dict()

    assert count_events(period="2024-01") == {"ann": 3, "bob": 1}
    assert count_events(period=("2024-01-31", "2024-02-03")) == {"ann": 2, "bob": 1}
    assert count_events(period=("2024-02", None)) == {"bob": 2}
    assert count_events(complete_cases=True) == {"ann": 3, "bob": 2}
    assert count_events(complete_cases=True, period="2024-01") == {"ann": 1, "bob": 1}


def test_night_share_uses_timezone(log):
    log["timestamp"] = pd.to_datetime(log["timestamp"], utc=True)
    assert cn.discover_clusters(log).table["night share"].max() == 0
    assert cn.discover_clusters(log, timezone="-08:00").table["night share"].min() == 1


def test_placeholders_and_missing_objects_get_no_cluster(log):
    log.loc[[0, 1], "resource"] = ["NONE", None]
    with pytest.warns(cn.CaseNotionWarning, match="2 events"):
        result = cn.insert_clusters(log)
    assert result["casenotion:cluster"].tolist() == [-1, -1, 1, 1, 1, 1]
    assert "NONE" in cn.discover_clusters(log, placeholders=[]).labels


@pytest.mark.parametrize("rows", [[0], [0, 2], [0, 1]])
def test_fewer_than_three_objects_form_one_cluster(log, rows):
    model = cn.discover_clusters(log.iloc[rows])
    assert set(model.labels) == {1}
    assert model.outliers.empty
    assert "too few" in repr(model)


def test_constant_and_empty_attributes_are_unused():
    values = np.repeat([0.0, 9.0], 20) + np.random.default_rng(0).normal(size=40)
    table = pd.DataFrame({"x": values, "same": 1.5, "empty": np.nan})
    model = cn.discover_clusters(table)
    assert model.clusters["size"].tolist() == [20, 20]
    assert "not used: 'same', 'empty'" in repr(model)
    assert set(cn.discover_clusters(table[["same", "empty"]]).labels) == {1}


def test_object_table_is_read_from_file(tmp_path):
    (tmp_path / "t.csv").write_text(
        "vendor;TimeMax;OrdersTotal;time;plant\n007;1,5;3;1;A\n008;2,5;;2;B\n009;9,5;4;3;A\n"
    )
    model = cn.discover_clusters(tmp_path / "t.csv", is_table=True, kinds={"time": "cumulative"})
    assert model.labels.index.tolist() == ["007", "008", "009"]
    assert model.table["plant: A"].tolist() == [1, 0, 1]
    assert model.attributes["kind"].tolist()[:3] == ["marginal", "cumulative", "cumulative"]


def test_total_row_is_dropped_and_placeholder_cell_is_missing(tmp_path):
    (tmp_path / "t.csv").write_text("name,x,y\na,1.5,n/a\nb,2,3\nc,4,5\nTotal,7.5,8\n")
    with pytest.warns(cn.CaseNotionWarning, match="1 row of totals"):
        table = cn.discover_clusters(tmp_path / "t.csv").table
    assert table["y"].fillna(0).to_dict() == {"a": 0, "b": 3, "c": 5}


def test_ocel_is_flattened_and_annotated(log, tmp_path):
    events = pd.DataFrame(
        {
            "ocel:eid": [f"e{index}" for index in log.index],
            "ocel:activity": log["activity"],
            "ocel:timestamp": pd.to_datetime(log["timestamp"], utc=True),
        }
    )
    relations = pd.concat(
        events.assign(**{"ocel:oid": log[column], "ocel:type": object_type})
        for column, object_type in (("case", "order"), ("case:vendor", "vendor"))
    ).reset_index(drop=True)
    objects = relations[["ocel:oid", "ocel:type"]].drop_duplicates()
    ocel = OCEL(events=events, objects=objects, relations=relations)
    pm4py.write_ocel2_json(ocel, str(tmp_path / "log.jsonocel"))
    for source in (ocel, tmp_path / "log.jsonocel"):
        table = cn.discover_clusters(source, object_key="vendor").table
        assert table["distinct orders"].to_dict() == {"v1": 2, "v2": 1}
    labeled = cn.insert_clusters(ocel, object_key="vendor").objects
    assert labeled["casenotion:cluster"].notna().tolist() == [False] * 3 + [True] * 2
    assert "casenotion:cluster" not in ocel.objects
    with pytest.raises(cn.CaseNotionError, match="'order', 'vendor'"):
        cn.discover_clusters(ocel)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"object_key": "resorce"}, "Did you mean 'resource'"),
        ({"period": "2030"}, "runs from 2024-01-01 to 2024-02-05"),
        ({"period": "01/02/2024"}, "period must contain ISO dates, got '01/02/2024'"),
        ({"end_activities": ["pya"]}, "Did you mean 'pay'"),
        ({"scaling": "z"}, "scaling='z' must be .*'log'"),
        ({"radius": -1}, "radius=-1 must be"),
        ({"radios": 1}, "Did you mean 'radius'"),
        ({"pseudonym_key": ""}, "secret"),
        ({"duration_key": "role"}, "duration_key='role' must name a column of timedeltas"),
        ({"placeholders": ["ann", "bob"]}, "placeholder in every event"),
        ({"count_columns": ["amount"]}, "count_columns requires a table of objects"),
    ],
)
def test_discover_clusters_rejects_invalid_options(log, options, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        cn.discover_clusters(log, **options)


def test_discover_clusters_rejects_invalid_inputs(log):
    for data, message in [
        (log.head(0), "no events"),
        (log.drop(columns="resource"), "object_key"),
        (log.rename(columns={"activity": "Vorgang", "timestamp": "Zeit"}), "activity_key"),
        (pd.DataFrame({"user": ["a", "a"], "x": [1, 2]}), "'a' has several"),
        (pd.DataFrame({"id": list("abc"), "x": [1, 2, 3], "y": ["1", "2", "n.a."]}), "'n.a.'"),
    ]:
        with pytest.raises(cn.CaseNotionError, match=message):
            cn.discover_clusters(data)


@pytest.mark.parametrize(
    ("time_of_day", "zone"), [("00:00", None), ("00:00", "CET"), ("23:59", "CET")]
)
def test_date_only_activities_are_not_night_work(time_of_day, zone):
    mondays = pd.date_range(f"2024-01-01 {time_of_day}", periods=30, freq="7D").tz_localize(
        zone or "UTC"
    )
    saturday_nights = pd.date_range("2024-01-06 02:00", periods=30, freq="7D", tz="UTC")
    log = pd.DataFrame(
        {
            "activity": np.repeat(["file", "delete"], 30),
            "resource": np.repeat(["ann", "bob"], 30),
            "timestamp": mondays.tz_convert("UTC").append(saturday_nights),
        }
    )
    table = cn.discover_clusters(log).table
    assert table[["night share", "weekend share"]].to_numpy().tolist() == [[0, 0], [1, 1]]


def test_attributes_match_pandas_aggregation():
    log = cn.sample_log("invoices", random_state=3).sample(frac=0.7, random_state=0)
    log.loc[log.index[::7], ["org:resource"]] = None
    log.loc[log.index[::5], ["case:amount", "case:vendor"]] = None
    table = cn.discover_clusters(log, related_keys=["vendor"]).table
    log = log.sort_values("time:timestamp", kind="stable")
    times = log["time:timestamp"]
    step = times.groupby(log["case:concept:name"]).diff().dt.total_seconds()
    night = times.dt.date.where((times.dt.hour >= 22) | (times.dt.hour < 6))
    users = log.assign(step=step, day=times.dt.date, night=night).groupby("org:resource")
    expected = {
        "events": users.size(),
        "distinct activities": users["concept:name"].nunique(),
        "distinct cases": users["case:concept:name"].nunique(),
        "distinct vendors": users["case:vendor"].nunique(),
        "mean amount": users["case:amount"].mean(),
        "mean time": users["step"].mean(),
        "total time": users["step"].sum(min_count=1),
        "greatest time": users["step"].max(),
        "active days": users["day"].nunique(),
        "night share": users["night"].nunique() / users["day"].nunique(),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(table[name], values, err_msg=name)


def test_high_cardinality_text_column_is_dropped():
    table = pd.DataFrame(
        {"x": np.arange(40.0), "sum": [f"{index % 35}.50 EUR" for index in range(40)]}
    )
    with pytest.warns(cn.CaseNotionWarning, match="Leaving out the column 'sum'"):
        assert cn.discover_clusters(table).table.columns.tolist() == ["x"]


def test_kinds_rejects_unknown_kind():
    table = pd.DataFrame({"x": [1.5, 2.5, 4.0]})
    with pytest.raises(cn.CaseNotionError, match=r"kinds\['x'\] must be one of .* got 'total'"):
        cn.discover_clusters(table, kinds={"x": "total"})
