"""``read_table`` and ``write_table`` on delimited text files."""

import bz2
import gzip
import io
import lzma
import zipfile

import pandas as pd
import pytest

from pm4py_casenotion import CaseNotionError, read_table, write_table
from pm4py_casenotion.io import limits
from pm4py_casenotion.io.tabular import assembly

LINKS_CSV = "from,to,count\nNA,Café,007\nnull,Menü €,2\nhome,pay,3\n"
EXPECTED_ROWS = [["NA", "Café", "007"], ["null", "Menü €", "2"], ["home", "pay", "3"]]


def make_macos_zip(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("links.csv", content)
        archive.writestr("__MACOSX/._links.csv", "x")
    return buffer.getvalue()


def read_table_from_content(directory, content, **options):
    path = directory / "table.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, **options)


CONTENT_BY_DIALECT = {
    "commas": LINKS_CSV,
    "semicolons": LINKS_CSV.replace(",", ";"),
    "tabs": LINKS_CSV.replace(",", "\t"),
    "pipes": LINKS_CSV.replace(",", "|"),
    "spaces after commas": LINKS_CSV.replace(",", ", "),
    "spaces before quotes": LINKS_CSV.replace(",", ", ").replace("pay", '"pay"'),
    "padded cell": LINKS_CSV.replace("null,", " null\xa0,"),
    "full-width title": "Links, March, final\n\n" + LINKS_CSV,
    "comments": "# links\n# by us, today\n" + LINKS_CSV,
    "excel separator line": "sep=;\n" + LINKS_CSV.replace(",", ";"),
    "crlf": LINKS_CSV.replace("\n", "\r\n"),
    "cr": LINKS_CSV.replace("\n", "\r"),
    "no final newline": LINKS_CSV.strip(),
    "title": "Links, March\nExported by:,admin\n\n" + LINKS_CSV,
    "padded title": "Links,,\n,,\n" + LINKS_CSV,
    "empty rows": "\n" + LINKS_CSV.replace("\nnull", "\n\n,,\n  \nnull") + ",,\n\n",
    "empty last column": LINKS_CSV.replace("\n", ",\n"),
    "trailing separator": LINKS_CSV.replace("007", "007,"),
    "repeated header": LINKS_CSV.replace("\nnull", "\nfrom,to,count\nnull"),
    "utf-8 with bom": LINKS_CSV.encode("utf-8-sig"),
    "utf-16": LINKS_CSV.encode("utf-16"),
    "windows-1252": LINKS_CSV.encode("cp1252"),
    "gzip": gzip.compress(LINKS_CSV.encode()),
    "bzip2": bz2.compress(LINKS_CSV.encode()),
    "xz": lzma.compress(LINKS_CSV.encode()),
    "zip": make_macos_zip(LINKS_CSV),
}


@pytest.mark.parametrize("dialect", CONTENT_BY_DIALECT)
@pytest.mark.filterwarnings("ignore:The file is not UTF-8")
def test_read_table_gives_same_result_for_every_dialect(tmp_path, dialect):
    table = read_table_from_content(tmp_path, CONTENT_BY_DIALECT[dialect])
    assert list(table) == ["from", "to", "count"]
    assert table.to_numpy().tolist() == EXPECTED_ROWS
    assert table["from"].dtype == "str"


def test_read_table_without_header_treats_every_row_as_data(tmp_path):
    table = read_table_from_content(tmp_path, "a,b\nc,d,e\n", header=False)
    assert list(table) == [0, 1, 2]
    assert table.fillna("-").to_numpy().tolist() == [["a", "b", "-"], ["c", "d", "e"]]


def test_read_table_adds_column_that_first_occurs_in_later_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(assembly, "_BATCH_ROW_COUNT", 2)
    table = read_table_from_content(tmp_path, "a\nb\nc\nd,e\nf\n", header=False)
    assert table.fillna("-").to_dict("list") == {0: list("abcdf"), 1: list("---e-")}


def test_read_table_preserves_special_characters_in_quoted_cells(tmp_path):
    table = read_table_from_content(tmp_path, 'a,b\n"x, ""y""\r\nz",1\n')
    assert table["a"][0] == 'x, "y"\r\nz'


def test_read_table_strips_only_unquoted_cells(tmp_path):
    table = read_table_from_content(tmp_path, 'a,b\n" x ", y \n')
    assert table.iloc[0].tolist() == [" x ", "y"]


def test_read_table_detects_semicolon_despite_decimal_commas(tmp_path):
    table = read_table_from_content(tmp_path, "a;b\n1,5;2,5\n3,5;4,5\n")
    assert table["b"].tolist() == ["2,5", "4,5"]


def test_read_table_names_unnamed_index_column(tmp_path):
    assert list(read_table_from_content(tmp_path, ",a\n0,x\n1,y\n")) == ["column 1", "a"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("\n,,\n", {}, "empty"),
        ("a,b\n1,2\n3,4,5\n6,7\n", {}, "Line 3 has 3 cells"),
        ('a,b\n1,"2\n3,4\n5,6\n', {}, "Line 2 has a quote"),
        ('a,b\n1,"2\n3,"4"\n5,6\n', {}, "Line 2 has a quote"),
        ("<!DOCTYPE html><html></html>", {}, "HTML"),
        (LINKS_CSV, {"sep": ";;"}, "sep=';;'"),
        (gzip.compress(LINKS_CSV.encode(), mtime=0)[:-9], {}, "cut short"),
    ],
)
def test_read_table_error_names_file_and_cause(tmp_path, content, options, message):
    with pytest.raises(CaseNotionError, match=rf"table\.csv.*{message}"):
        read_table_from_content(tmp_path, content, **options)


def test_read_table_enforces_expansion_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 100_000)
    with pytest.raises(CaseNotionError, match="unpacks to more than 500 times"):
        read_table_from_content(tmp_path, gzip.compress(b"a" * 5_000_000))


def test_read_table_enforces_line_length_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ELEMENT_BYTES", 1000)
    with pytest.raises(CaseNotionError, match="limit of 1,000 characters"):
        read_table_from_content(tmp_path, "a,b\n1,2\n" + "," * 2000)


def test_write_table_escapes_formulas_in_csv(tmp_path):
    table = pd.DataFrame({"@name": ["=1+1", "-2+3", "a;=1", "é"], "n": [-1, 2, 3, 4]})
    write_table(table, tmp_path / "output.csv")
    content = (tmp_path / "output.csv").read_text(encoding="utf-8")
    assert content == "\ufeff'@name,n\n'=1+1,-1\n'-2+3,2\n\"a;=1\",3\né,4\n"


def test_write_table_rejects_multiple_tables_in_csv(tmp_path):
    with pytest.raises(CaseNotionError, match=r"got 'a', 'b'\. Use \.xlsx"):
        write_table({"a": pd.DataFrame(), "b": pd.DataFrame()}, tmp_path / "output.csv")
    assert not list(tmp_path.iterdir())
