"""Tables of records become one event table whose keys are matched."""

import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cli.main import main
from tests.cases.business_logs import CASE, compute_exact_share

TABLES = cn.sample_tables("purchases", orders=120)


def test_milestone_columns_become_events(tmp_path):
    path = tmp_path / "orders.csv"
    path.write_text(
        "order,vendor,created_at,received_at,paid_at,due_date\n"
        "PO1,v1,2024-03-01 09:00,2024-03-06 08:30,2024-03-28 07:00,2024-04-01\n"
        "PO2,v2,2024-03-01 09:02,2024-03-05 11:00,,2024-04-02\n"
    )
    result = cn.segment(cn.build_event_log(path))
    assert result[CASE].tolist() == ["PO1"] * 3 + ["PO2"] * 2
    assert result["concept:name"].tolist()[:3] == [
        "created",
        "received",
        "paid",
    ]
    assert main(["segment", str(path), "--tables", "-o", str(tmp_path / "cases.csv")]) == 0
    assert len(cn.read_log(tmp_path / "cases.csv")) == 5


def test_sample_tables_yield_true_cases():
    log = cn.build_event_log(TABLES)
    assert len(log) == sum(table.filter(like="_at").count().sum() for table in TABLES.values())
    assert (
        log.loc[log["concept:name"] == "orders approved", "org:resource"]
        .str[:7]
        .eq("manager")
        .all()
    )
    assert compute_exact_share(cn.segment(log)) == 1
    assert compute_exact_share(cn.segment(TABLES)) == 1


@pytest.mark.parametrize("reference_names", [("order_id", "invoice_id"), ("x", "y")])
def test_serial_ids_of_different_tables_stay_apart(reference_names):
    def strip_prefix(values):
        return values.str.extract(r"(\d+)")[0].astype(int) - 1000

    orders, invoices, payments = (TABLES[name] for name in ("orders", "invoices", "payments"))
    tables = {
        "orders": {"id": orders["order_no"]},
        "invoices": {"id": invoices["invoice_no"], reference_names[0]: invoices["true_case"]},
        "payments": {"id": payments["payment_no"], reference_names[1]: payments["invoice"]},
    }
    tables = {
        name: pd.DataFrame(columns).apply(strip_prefix).join(TABLES[name].filter(regex="_at|true"))
        for name, columns in tables.items()
    }
    assert compute_exact_share(cn.segment(tables)) == 1


def test_tables_without_times_are_joined():
    lines = TABLES["invoices"][["invoice_no", "true_case"]].rename(columns={"true_case": "po"})
    vendors = TABLES["orders"][["vendor"]].drop_duplicates().assign(country="NL")
    invoices = TABLES["invoices"].drop(columns="deliveries")
    result = cn.segment({**TABLES, "invoices": invoices, "lines": lines, "vendors": vendors})
    assert compute_exact_share(result) == 1
    assert (result["country"] == "NL").sum() == result["vendor"].count()


def test_time_columns_select_and_name_steps():
    log = cn.build_event_log(
        {"orders": TABLES["orders"]}, time_columns={"orders": {"created_at": "Create"}}
    )
    assert set(log["concept:name"]) == {"Create"}


def test_one_column_settles_the_day_order_of_another():
    table = pd.DataFrame({"id": ["a"], "opened": ["01/02/2024"], "closed": ["20/02/2024"]})
    assert cn.build_event_log(table)["time:timestamp"].dt.month.tolist() == [2, 2]


def test_table_without_any_time_is_rejected():
    with pytest.raises(cn.CaseNotionError, match="No table has a time column"):
        cn.build_event_log({"vendors": pd.DataFrame({"id": [1]})})


def test_command_line_takes_several_tables(tmp_path):
    assert main(["sample", "purchases", "--orders", "60", "--directory", str(tmp_path / "t")]) == 0
    paths = [str(path) for path in (tmp_path / "t").iterdir()]
    assert main(["segment", *paths, "-o", str(tmp_path / "cases.xes")]) == 0
    assert cn.read_log(tmp_path / "cases.xes")[CASE].nunique() == 60
