"""Tests of the SAP reader, on synthetic tables whose fields follow SAP's data dictionary."""

from importlib.metadata import entry_points

import pandas as pd
import pytest
import xlsxwriter

import pm4py_casenotion as cn
from pm4py_casenotion.cli.main import main

pytestmark = pytest.mark.skipif(
    not entry_points(group="pm4py_casenotion", name="audit"), reason="the plugin is not installed"
)
HEADERS = """MANDANT,OBJECTCLAS,OBJECTID,CHANGENR,USERNAME,UDATE,UTIME,TCODE,CHANGE_IND
100,EINKBELEG,4500000001,0000000010,BUYER1,20240102,093000,ME22N,U
100,EINKBELEG,4500000001,0000000009,BUYER1,20240102,093000,ME21N,I
100,KRED,0000000042,0000000011,CLERK1,20240103,000507,XK01,I
"""
ITEMS = """MANDANT,OBJECTCLAS,OBJECTID,CHANGENR,TABNAME,TABKEY,FNAME,CHNGIND,VALUE_NEW,VALUE_OLD
100,EINKBELEG,4500000001,0000000009,EKKO,1004500000001,KEY,I,,
100,EINKBELEG,4500000001,0000000010,EKPO,100450000000100010,NETPR,U,12.00,10.00
100,EINKBELEG,4500000001,0000000010,EKKO,1004500000001,FRGKE,U,R,B
"""
ACTIVITIES = ["Create EKKO", "Change EKPO-NETPR", "Change EKKO-FRGKE", "Create KRED"]


def write_sap_tables(directory, headers=HEADERS, items=ITEMS):
    (directory / "q1_CDHDR.csv").write_text(headers)
    (directory / "q1_CDPOS.csv").write_text(items)
    return directory / "q1_CDHDR.csv"


@pytest.mark.parametrize(
    "replacements",
    [
        {},
        {"20240102": "02.01.2024", "20240103": "03.01.2024", "093000": "09:30:00", ",": ";"},
        {"00000000": "", "093000": "93000", "000507": "507"},
        {"MANDANT": "mandt", "USERNAME": "CDHDR-USERNAME"},
        {"MANDANT,": "MANDT,MANDANT,", "100,": "100,100,"},
        {"093000": "1900-01-01 09:30:00.000", "000507": "1899-12-30T00:05:07"},
        {"20240102": "2024-01-02 00:00:00.000000", "20240103": "2024-01-03.000000"},
    ],
)
def test_sap_reader_converts_change_documents_to_events(tmp_path, replacements):
    headers = HEADERS
    for old, new in replacements.items():
        headers = headers.replace(old, new)
    log = cn.read_log(write_sap_tables(tmp_path, headers), timezone="Europe/Berlin")
    assert log["concept:name"].tolist() == ACTIVITIES
    assert log["case:concept:name"][0] == "EINKBELEG#4500000001"
    assert log["time:timestamp"][0] == pd.Timestamp("2024-01-02 08:30Z")
    assert log["time:timestamp"][3] == pd.Timestamp("2024-01-02 23:05:07Z")
    assert log["VALUE_OLD"][1] == "10.00"


def test_run_checks_accepts_sap_tables(tmp_path):
    rules = {"segregation_of_duties": {"first": "Create EKKO", "second": "*FRGKE"}}
    assert cn.run_checks(write_sap_tables(tmp_path), rules).table["user"].tolist() == ["BUYER1"]


def test_sap_reader_warns_about_items_without_header(tmp_path):
    with pytest.warns(cn.CaseNotionWarning, match="1 of 4 rows"):
        cn.read_log(write_sap_tables(tmp_path, items=ITEMS + "100,KRED,1,77,LFA1,1,NAME1,U,a,b\n"))


@pytest.mark.parametrize(
    ("headers", "message"),
    [
        (HEADERS.replace("UDATE", "Date"), "lacks the fields UDATE"),
        (HEADERS.replace("4500000001", "4.5E+09"), "rounded OBJECTID"),
        (HEADERS.replace("EINKBELEG", "BANF"), "No row of CDPOS"),
        (HEADERS.replace("0000000009", "0000000010"), "different rows"),
    ],
)
def test_sap_reader_rejects_invalid_tables(tmp_path, headers, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        cn.read_log(write_sap_tables(tmp_path, headers))


def test_sap_reader_uses_transaction_codes_without_items_file(tmp_path):
    path = write_sap_tables(tmp_path)
    items = (tmp_path / "q1_CDPOS.csv").rename(tmp_path / "other.csv")
    with pytest.warns(cn.CaseNotionWarning, match="side by side"):
        assert cn.read_log(path)["concept:name"].tolist() == ["ME21N", "ME22N", "XK01"]
    assert len(cn.read_log(path, items=items)) == 4
    path.write_text(HEADERS.replace("TCODE", "OTHER"))
    with pytest.raises(cn.CaseNotionError, match="side by side"):
        cn.read_log(path)


def test_sap_reader_reads_gui_list(tmp_path):
    def format_list(table):
        heading, *rows = (f"|{line.replace(',', '|')}|" for line in table.splitlines())
        separator = "-" * len(heading)
        return "\n".join(["14.03.2024  List", separator, heading, separator, *rows, separator])

    log = cn.read_log(write_sap_tables(tmp_path, format_list(HEADERS), format_list(ITEMS)))
    assert log["concept:name"].tolist() == ACTIVITIES


@pytest.mark.parametrize("number_format", ["hh:mm:ss", "[h]:mm:ss"])
def test_sap_reader_reads_workbook_time_of_24_00(tmp_path, number_format):
    with xlsxwriter.Workbook(tmp_path / "CDHDR.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for index, line in enumerate(HEADERS.splitlines()):
            sheet.write_row(index, 0, line.split(","))
        time_format = workbook.add_format({"num_format": number_format})
        sheet.write_column(1, 6, [0.25, 0, 1], time_format)
    (tmp_path / "items.csv").write_text(ITEMS)
    log = cn.read_log(tmp_path / "CDHDR.xlsx", items=tmp_path / "items.csv")
    times = log["time:timestamp"].dt.strftime("%d %H:%M:%S").unique().tolist()
    assert times == ["02 00:00:00", "02 06:00:00", "03 23:59:59"]


def test_cli_does_not_overwrite_items_file(tmp_path, capsys):
    items = tmp_path / "q1_CDPOS.csv"
    assert main(["segment", str(write_sap_tables(tmp_path)), "-o", str(items)]) == 1
    assert "would destroy an input" in capsys.readouterr().err
    assert items.read_text() == ITEMS
    cn.write_log(
        cn.read_log(write_sap_tables(tmp_path)), items
    )  # the Python API allows overwriting
    assert cn.read_table(items)["concept:name"].tolist() == ACTIVITIES
