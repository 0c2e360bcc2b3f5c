"""A CSV file with stray quotes or a truncated line is parsed correctly or rejected by line."""

import pandas as pd
import pytest

import pm4py_casenotion as cn

HEADER = "user,activity,time,query\n"


def read_log_from_text(directory, text):
    (directory / "log.txt").write_bytes(text.encode())
    return cn.read_log(directory / "log.txt")


def make_search_csv(queries):
    rows = (f"u,a,2024-03-14 10:0{minute},{query}\n" for minute, query in enumerate(queries))
    return HEADER + "".join(rows)


@pytest.mark.parametrize(
    "queries",
    [
        ['"red shoes', "x", "y", 'tv 27"', "z"],
        ['"red shoes', 'tv 27"'],
        ["x", '"red shoes', "y"],
        ['"red shoes" cheap', '"boots"'],
    ],
)
def test_read_csv_keeps_literal_quotes_in_unquoted_tsv(tmp_path, queries):
    log = read_log_from_text(tmp_path, make_search_csv(queries).replace(",", "\t"))
    assert log["query"].tolist() == queries


@pytest.mark.parametrize("sep", [",", "\t"])
@pytest.mark.parametrize("query", ['tv 27"', "a, b", "a\nb,c,d,e\nf", "a\n2024-03-15 10:00 b"])
def test_read_csv_accepts_correctly_quoted_cells(tmp_path, sep, query):
    source = pd.DataFrame(
        {"activity": "a", "time": "2024-03-14 10:00", "os": "x", "query": [query, "b"]}
    )
    log = read_log_from_text(tmp_path, source.to_csv(sep=sep, index=False))
    assert log["query"].tolist() == [query, "b"]


def test_read_csv_accepts_multiline_field_with_timestamp(tmp_path):
    notes = ["Called\nAt 10:15 rang, no answer, left a message, will retry", "b"]
    source = pd.DataFrame({"time": "2024-03-14 10:00", "user": "u", "activity": "a", "note": notes})
    assert read_log_from_text(tmp_path, source.to_csv(index=False))["note"].tolist() == notes


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "text",
    [
        make_search_csv(["x", '"red shoes', "y", 'tv 27"', "z"]),
        make_search_csv(['"a, b"', '"red shoes', 'tv 27"']),
        make_search_csv(["x", '"red shoes', "y"]),
        HEADER + 'u,a,1710410400,x\nu,"a,1710410401,y\nu,a,1710410402,27"\n',
        (make_search_csv(["x", '"red shoes', 'tv 27"']) + "u,a,2024-03-14 11:00\n").replace(
            ",", "\t"
        ),
    ],
)
def test_read_csv_rejects_quote_that_encloses_rows(tmp_path, text, newline):
    with pytest.raises(cn.CaseNotionError, match="Line 4 has a quote"):
        read_log_from_text(tmp_path, ("Searches\n" + text).replace("\n", newline))


@pytest.mark.parametrize("timestamp", ["2024-03-14 10:25:35", "14.03.2024 10:25", "1710411935123"])
@pytest.mark.parametrize(("names", "row_format"), [("time,os", "{},ios"), ("os,time", "ios,{}")])
def test_read_csv_rejects_truncation_inside_last_timestamp(tmp_path, timestamp, names, row_format):
    line = "u,a," + row_format.format(timestamp)
    leading_lines = f"user,activity,{names}\n" + f"{line}\n" * 3
    assert len(read_log_from_text(tmp_path, leading_lines + line)) == 4
    timestamp_start = line.index(timestamp)
    for length in range(timestamp_start + 1, timestamp_start + len(timestamp)):
        with pytest.raises(cn.CaseNotionError, match="Line 5, the last, appears to be truncated"):
            read_log_from_text(tmp_path, leading_lines + line[:length])


@pytest.mark.parametrize("last_line", ["u,a,2024-03-1\n", "u,a,2024-03-14 10:05", "u,sea"])
def test_read_csv_rejects_short_last_line_with_second_truncation_indicator(tmp_path, last_line):
    with pytest.raises(cn.CaseNotionError, match="Line 4, the last, appears to be truncated"):
        read_log_from_text(tmp_path, make_search_csv("xy") + last_line)


@pytest.mark.parametrize(
    "text",
    [
        make_search_csv("xy") + "u,a,2024-03-14 10:05\n",
        make_search_csv("x") + "u,a,2024-03-14 10:04\nu,a,2024-03-14 10:05",
        "user,time\nu,2024-03-14 10:03\nu,2024-03-14 10:04:30\nu,2024-03-14 10:05",
        "user,time\nu,12/30/2023 10:03\nu,12/31/2023 10:04\nu,1/1/2024 10:05",
        "time\n2024-03-14 10:03:00.25\n2024-03-14 10:04:00.75\n2024-03-14 10:05:00.5",
        "time,sum\n2024-03-14 10:03,120\n2024-03-14 10:04,20500000\n2024-03-14 10:05,75",
    ],
)
def test_read_csv_accepts_last_line_with_one_truncation_indicator(tmp_path, text):
    times = read_log_from_text(tmp_path, text)["time"]
    assert times.dt.strftime("%H:%M").tolist()[2:] == ["10:05"]
