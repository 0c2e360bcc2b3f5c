"""``read_table`` and ``write_table`` on xlsx workbooks."""

import datetime as dt

import openpyxl
import pandas as pd
import pytest

from pm4py_casenotion import CaseNotionError, CaseNotionWarning, read_table, write_table


def write_workbook(directory, **rows_by_sheet):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    path = directory / "workbook.xlsx"
    workbook.save(path)
    return path


def test_read_table_skips_cover_sheet_and_title(tmp_path):
    rows = [
        ["Links"],
        [],
        ["id", "count", "time"],
        ["007", 7.0, dt.datetime(2024, 3, 4)],
        [],
        ["NA", 1.5],
    ]
    table = read_table(write_workbook(tmp_path, Cover=[["About"]], Data=rows))
    assert table.fillna("-").to_numpy().tolist() == [
        ["007", "7", "2024-03-04 00:00:00"],
        ["NA", "1.5", "-"],
    ]


def test_read_table_selects_sheet_by_name_or_index(tmp_path):
    path = write_workbook(tmp_path, One=[["a", "b"], [1, 2]], Two=[["c", "d"], [3, 4]])
    with pytest.warns(CaseNotionWarning, match="'One' is read, not 'Two'"):
        assert list(read_table(path)) == ["a", "b"]
    assert list(read_table(path, sheet="two")) == list(read_table(path, sheet=1)) == ["c", "d"]
    with pytest.raises(CaseNotionError, match=r"sheet='Twoo'.*Did you mean 'Two'"):
        read_table(path, sheet="Twoo")


def test_read_table_fills_vertically_merged_cells(tmp_path):
    path = write_workbook(tmp_path, Data=[[], ["a", "b"], ["u", 1], [None, 2]])
    workbook = openpyxl.load_workbook(path)
    workbook.active.merge_cells("A3:A4")
    workbook.save(path)
    assert read_table(path)["a"].tolist() == ["u", "u"]


def test_read_table_rejects_sparse_sheet_with_maximal_bounding_box(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["XFD1048576"] = "x"
    workbook.save(tmp_path / "sparse.xlsx")
    with pytest.raises(CaseNotionError, match="1,048,576 rows and 16,384 columns"):
        read_table(tmp_path / "sparse.xlsx")


def test_write_table_stores_formulas_links_and_long_integers_as_strings(tmp_path):
    labels = ["=1+1", "{=A1}", "https://example.org", "007", "<r>&</r>"]
    table = pd.DataFrame({"=name": labels, "n": [1, -2, 3, 2**60, 0]})
    write_table({"a/b": table, "A:B": table.set_index("=name")}, tmp_path / "output.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "output.xlsx")
    assert workbook.sheetnames == ["a b", "A B (2)"]
    for sheet in workbook:
        assert [cell.value for cell in sheet["A"]] == ["=name", *labels]
        assert {cell.data_type for cell in sheet["A"]} == {"s"}
        assert [cell.value for cell in sheet["B"]] == ["n", 1, -2, 3, str(2**60), 0]
