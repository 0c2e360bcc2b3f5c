"""A column is converted to numbers only if no information is lost."""

import pandas as pd
import pytest

import pm4py_casenotion as cn


def read_column(directory, cells, name="x", sep=";", **options):
    rows = "".join(f"a{sep}{cell}\n" for cell in cells)
    (directory / "log.csv").write_text(f"activity{sep}{name}\n{rows}", encoding="utf-8")
    return cn.read_log(directory / "log.csv", **options)[name]


@pytest.mark.parametrize(
    ("name", "options"),
    [("user", {}), ("action", {}), ("orderId", {}), ("Till", {"text_columns": ["till"]})],
)
def test_role_identifier_and_listed_columns_stay_text(tmp_path, name, options):
    assert read_column(tmp_path, ["1", "2"], name, **options).tolist() == ["1", "2"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-20"], [1, -20]),
        (["1.5", "2", "1e-05"], [1.5, 2.0, 1e-5]),
        (["12.5", "1.7213813E7", "1.0E-4"], [12.5, 17213813, 0.0001]),
        (["1,5", "1.234,50"], [1.5, 1234.5]),
        (["1\xa0234,5", "1\u202f000,5", "1’000,25"], [1234.5, 1000.5, 1000.25]),
        (["1,234.5", "0.30000000000000004"], [1234.5, 0.1 + 0.2]),
        (["529.0700000000001", "0.10000000000000001"], [529.07, 0.1]),
        (["TRUE", "FALSE"], [True, False]),
    ],
)
def test_numeric_and_boolean_cells_are_converted(tmp_path, cells, expected):
    assert read_column(tmp_path, cells).tolist() == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "8"],
        ["+49", "1"],
        ["1", "1a"],
        ["1.2.3"],
        ["12e345"],
        ["12", "17E7"],
        ["9" * 20],
        ["1.5", "9007199254740993"],
        ["192.168.100.200"],
        ["12,50 €", "7,00 $"],
        ["12-", "7"],
    ],
)
def test_column_stays_text_if_conversion_is_lossy(tmp_path, cells):
    assert read_column(tmp_path, cells).tolist() == cells


@pytest.mark.parametrize("marker", ["NA", "n/a", "#N/A", "#DIV/0!", "NaN", "NULL", "\\N", "-"])
def test_null_marker_is_missing_only_in_numeric_column(tmp_path, marker):
    for numbers in (["1", "20"], ["1,5", "20"]):
        expected = read_column(tmp_path, ["", *numbers])
        pd.testing.assert_series_equal(read_column(tmp_path, [marker, *numbers]), expected)
    for labels in ([marker, "DE"], [marker, marker], [marker, "007"]):
        assert read_column(tmp_path, labels).tolist() == labels


def test_ambiguous_decimal_mark_is_resolved_by_option_or_separator(tmp_path):
    cells = ["1.234", "5"]
    with pytest.warns(cn.CaseNotionWarning, match="'1.234'.*decimal="):
        assert read_column(tmp_path, cells).tolist() == cells
    assert read_column(tmp_path, cells, decimal=",").tolist() == [1234, 5]
    assert read_column(tmp_path, cells, sep=",").tolist() == [1.234, 5]


def test_quoted_decimal_comma_is_converted(tmp_path):
    assert read_column(tmp_path, ['"1,5"', "2"], sep=",").tolist() == [1.5, 2]


def test_decimal_option_does_not_change_numeric_workbook_cells(tmp_path):
    path = tmp_path / "log.xlsx"
    pd.DataFrame({"activity": "a", "x": [1.234, "2,5"]}).to_excel(path, index=False)
    assert cn.read_log(path, decimal=",")["x"].tolist() == [1.234, 2.5]


def test_ambiguous_point_in_workbook_text_cell_stays_text(tmp_path):
    path = tmp_path / "log.xlsx"
    source = pd.DataFrame({"activity": "a", "text": ["1.200", "5"], "numeric": [1.234, 5]})
    source.to_excel(path, index=False)
    with pytest.warns(cn.CaseNotionWarning, match="'text' is kept as text"):
        assert cn.read_log(path).iloc[0].tolist() == ["a", "1.200", 1.234]


@pytest.mark.parametrize("name", ["lesson", "price tier", "Cost center"])
@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.1", "1.2", "1.10"], "'1.1' and '1.10'"),
        (["250", "NA", "250.0", "250.01"], "'250' and '250.0'"),
        (["None", "1", "2"], "'None'"),
    ],
)
def test_numeric_labels_stay_distinct(tmp_path, name, cells, message):
    with pytest.warns(cn.CaseNotionWarning, match=f"kept as text: {message}.*decimal="):
        assert read_column(tmp_path, cells, name).tolist() == cells


@pytest.mark.parametrize(
    ("name", "cells", "options", "expected"),
    [
        ("Amount (EUR)", ["10.5", "10.50"], {}, [10.5, 10.5]),
        ("unitPrice", ["10", "10.00"], {}, [10, 10]),
        ("item_count", ["None", "2"], {}, [2]),
        ("x", ["10.5", "10.50"], {"decimal": "."}, [10.5, 10.5]),
        ("x", ["10.5", "10.50", "-1"], {}, [10.5, 10.5, -1]),
        ("x", ["$10.5", "$10.50"], {}, [10.5, 10.5]),
        ("x", ["10.5", "10.50", "1,000.00"], {}, [10.5, 10.5, 1000]),
        ("x", ["10,5", "10,50", "1.000.000,00"], {}, [10.5, 10.5, 1e6]),
        ("x", ["10.50", "3.2", "7", "None"], {}, [10.5, 3.2, 7]),
    ],
)
def test_quantities_are_converted_despite_mixed_notation(tmp_path, name, cells, options, expected):
    assert read_column(tmp_path, cells, name, **options).dropna().tolist() == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234,50 €", "-7,00 €", "N/A"], [1234.5, -7]),
        (["$1,234.50", "-$7.00"], [1234.5, -7]),
        (["€ 12", "€ 7"], [12, 7]),
        (["1.234,50", "7,00-"], [1234.5, -7]),
    ],
)
def test_single_currency_amounts_are_converted(tmp_path, cells, expected):
    assert read_column(tmp_path, cells).dropna().tolist() == expected


def test_discover_clusters_warns_of_text_in_numeric_column():
    log = cn.sample_log("invoices").astype({"case:amount": object})
    log.loc[3, "case:amount"] = "about 12"
    with pytest.warns(cn.CaseNotionWarning, match=r"'case:amount'.*'about 12'"):
        cn.discover_clusters(log)
