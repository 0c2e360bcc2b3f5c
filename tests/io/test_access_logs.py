"""The access logs of Apache, nginx, IIS and CloudFront."""

import apachelogs
import pandas as pd
import pytest

import pm4py_casenotion as cn

COMMON = '192.0.2.1 - - [14/Mar/2024:09:00:00 +0100] "GET /home?a=1 HTTP/1.1" 200 512'
COMBINED = COMMON + ' "-" "Browser/1.0 (X11)"'
FIRST_TIME = pd.Timestamp("2024-03-14 08:00Z")
IIS_HEADER = (
    "#Software: Microsoft Internet Information Services 10.0\n#Date: 2024-03-14 08:00:00\n"
    "#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query c-ip cs(User-Agent) sc-status"
)
IIS_LINE = "2024-03-14 08:00:00 10.0.0.1 GET /home a=1 192.0.2.1 Browser/1.0+(X11) 200"
CLOUDFRONT = (
    "#Version: 1.0\n#Fields: date time c-ip cs-uri-stem sc-status cs(User-Agent) cs-uri-query\n"
    "2024-03-14\t08:00:00\t192.0.2.1\t/home\t200\tBrowser/1.0%20(X11)\ta=1"
)


@pytest.fixture
def read_lines(tmp_path):
    def read(*lines, name="access.log", newline="\n", **options):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8", newline=newline)
        return cn.read_log(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        COMBINED,
        f"shop.example:443 {COMBINED}",
        COMBINED + ' "198.51.100.7"',
        COMBINED.replace("192.0.2.1", "192.0.2.1, 10.0.0.1"),
        f"{IIS_HEADER}\n{IIS_LINE}",
        CLOUDFRONT,
    ],
)
@pytest.mark.parametrize(("name", "newline"), [("access.log.1", "\n"), ("access.txt", "\r\n")])
def test_every_server_gives_same_columns(read_lines, text, name, newline):
    log = read_lines(text, name=name, newline=newline, timezone="Asia/Tokyo")
    assert log[["ip", "timestamp", "url", "status", "user_agent"]].to_numpy().tolist() == [
        ["192.0.2.1", FIRST_TIME, "/home?a=1", 200, "Browser/1.0 (X11)"]
    ]


@pytest.mark.parametrize("user", ["ana", "Ana Lopez"])
def test_combined_format_matches_apachelogs(read_lines, user):
    lines = [
        COMBINED.replace("- -", f"- {user}"),
        COMBINED.replace("(X11)", r"\"quoted\" back\\slash\\"),
        COMBINED.replace("/home", r"/caf\xc3\xa9").replace("512", "-"),
        COMBINED.replace("192.0.2.1", "2001:db8::1").replace('"-"', '"https://a.example/"'),
    ]
    log = read_lines(*lines).astype(object)
    entries = apachelogs.LogParser(apachelogs.COMBINED, encoding="utf-8").parse_lines(lines)
    for row, entry in zip(log.where(log.notna(), None).itertuples(), entries, strict=True):
        assert (row.ip, row.remote_user) == (entry.remote_host, entry.remote_user)
        assert (row.timestamp, row.bytes) == (entry.request_time, entry.bytes_sent)
        assert f"{row.method} {row.url} {row.protocol}" == entry.request_line
        assert [row.referrer, row.user_agent] == list(entry.headers_in.values())


def test_formats_may_be_mixed_and_requests_malformed(read_lines):
    log = read_lines(COMMON, COMBINED.replace("GET /home?a=1 HTTP/1.1", r"\x16\x03"), COMBINED)
    assert log["url"].notna().tolist() == [True, False, True]
    assert log["request"].dropna().tolist() == [r"\x16\x03"]
    assert log["user_agent"].notna().tolist() == [False, True, True]


@pytest.mark.parametrize(
    "lines",
    [
        [COMBINED, "backup failed", COMBINED],
        [COMBINED, COMBINED[:-5], COMBINED],
        [COMBINED, COMBINED, COMBINED[:-5]],
        [IIS_HEADER, IIS_LINE, IIS_LINE[:30], IIS_LINE],
    ],
)
def test_invalid_line_is_counted_and_can_be_skipped(read_lines, lines):
    with pytest.raises(cn.CaseNotionError, match=r"Line \d is not.*1 invalid row.*drop_untimed"):
        read_lines(*lines)
    with pytest.warns(cn.CaseNotionWarning, match="Skipped 1 invalid row"):
        assert len(read_lines(*lines, drop_untimed=True)) == 2


def test_w3c_fields_may_change_within_file(read_lines):
    log = read_lines(IIS_HEADER, IIS_LINE, "#Fields: time cs-uri-stem c-ip", "08:05:00 /b ::1")
    assert log["url"].tolist() == ["/home?a=1", "/b"]
    assert log["timestamp"].tolist() == [FIRST_TIME, FIRST_TIME + pd.Timedelta(minutes=5)]


@pytest.mark.parametrize(
    "log_format",
    [
        r"%t|%a|\"%r\"|%>s|%{User-Agent}i",
        '[$time_local]|$remote_addr|"$request"|$status|$http_user_agent',
    ],
)
def test_custom_format_requires_log_format(read_lines, log_format):
    line = '[14/Mar/2024:09:00:00 +0100]|192.0.2.1|"GET /café HTTP/2.0"|200|Browser/1.0'
    with pytest.raises(cn.CaseNotionError, match="log_format="):
        read_lines(line)
    log = read_lines(line, log_format=log_format)
    assert log[["ip", "timestamp", "url", "status", "user_agent"]].to_numpy().tolist() == [
        ["192.0.2.1", FIRST_TIME, "/café", 200, "Browser/1.0"]
    ]


def test_long_line_is_rejected(read_lines, monkeypatch):
    monkeypatch.setattr("pm4py_casenotion.io.limits.MAX_ELEMENT_BYTES", 1000)
    with pytest.raises(cn.CaseNotionError, match="limit of 1,000 bytes"):
        read_lines(COMBINED, "x" * 100_000)
