"""Read the common and combined log formats of Apache and nginx, and their custom formats."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.io.access_logs.columns import (
    build_access_log,
    map_distinct_values,
    mask_placeholders,
    tokenize_block,
    tokenize_line,
)
from pm4py_casenotion.io.lines import LineBlock, iter_line_blocks, report_invalid_lines
from pm4py_casenotion.io.tabular.assembly import transpose_rows
from pm4py_casenotion.io.text_conversion import (
    TEXT,
    concatenate_strings,
    contains_any,
    map_distinct,
)

# The tokens of the combined format, in which a space splits the time from its offset. nginx's
# packaged configuration appends X-Forwarded-For.
_TOKEN_NAMES = (
    *("host", "ip", "remote_logname", "remote_user", "time", "offset", "request", "status"),
    *("bytes", "referrer", "user_agent", "forwarded_for"),
)
_TIME_INDEX = _TOKEN_NAMES.index("time")
_MIN_TOKEN_COUNT = _TOKEN_NAMES.index("bytes") + 1
_TIME_TOKEN = re.compile(r"\[\d\d/\w{3}/\d{4}:\d\d:\d\d:\d\d")
_TIME_TOKEN_LENGTH = len("[14/Mar/2024:09:00:00")
_REQUEST_PATTERN = r"^(?P<method>[A-Z-]+) (?P<url>.+?)(?: (?P<protocol>HTTP/[\d.]+))?$"
_QUOTE_ESCAPE = re.compile(rb'\\\\|\\"')
_BYTE_ESCAPE = re.compile(rb"\\(\\|x[0-9A-Fa-f]{2})")

_NGINX_VARIABLE = re.compile(r"\[\$time_local\]|\$\{?(\w+)\}?|%")
_DIRECTIVE_BY_NGINX_VARIABLE = {
    "remote_addr": "%h",
    "remote_user": "%u",
    "time_local": "%{%d/%b/%Y:%H:%M:%S %z}t",
    "request": "%r",
    "request_method": "%m",
    "request_uri": "%U",
    "uri": "%U",
    "status": "%s",
    "body_bytes_sent": "%b",
}
# The keys are apachelogs' attributes, request headers and nginx variables, in lower snake case.
_COLUMN_BY_FIELD = {
    **dict.fromkeys(("remote_host", "remote_address"), "ip"),
    **dict.fromkeys(("request_time", "time_iso8601", "msec"), "timestamp"),
    **dict.fromkeys(("bytes_sent", "bytes_out"), "bytes"),
    **dict.fromkeys(("referer", "http_referer"), "referrer"),
    **dict.fromkeys(("x_forwarded_for", "http_x_forwarded_for"), "forwarded_for"),
    "request_line": "request",
    "request_method": "method",
    "request_uri": "url",
    "final_status": "status",
    "http_user_agent": "user_agent",
    "virtual_host": "host",
}


def read_ncsa(data: bytes, log_format: str | None, drop_untimed: bool) -> pd.DataFrame:
    """Return one row per request in ``data``, which is UTF-8."""
    invalid_offsets: list[int] = []
    blocks = iter_line_blocks(data)
    if log_format is None:
        tables = [_parse_standard_block(block, invalid_offsets) for block in blocks]
        expected = "a request in the common or combined log format"
    else:
        tables = [_parse_custom_block(block, log_format, invalid_offsets) for block in blocks]
        expected = "a request in the format that log_format specifies"
    tables = [_split_requests(table) for table in tables if len(table)]
    if invalid_offsets and not tables:
        raise CaseNotionError(
            f"No line is {expected}. Copy Apache's LogFormat or nginx's format string from the "
            """server configuration, as in log_format='%h %t "%r" %>s'. """
            "If the file is a table, rename it to end in .csv."
        )
    report_invalid_lines(data, invalid_offsets, expected, drop_untimed)
    return build_access_log(tables)


def _double_escaped_quotes(data: bytes) -> bytes:
    """Convert Apache's escaped quotes to those of CSV. Other escapes are decoded later."""
    if b"\\" not in data:
        return data
    return _QUOTE_ESCAPE.sub(lambda match: b'""' if match[0] == b'\\"' else match[0], data)


def _decode_escapes(text: str) -> str:
    """Decode the bytes that servers escape, unless they are not UTF-8."""
    data = _BYTE_ESCAPE.sub(
        lambda match: b"\\" if match[1] == b"\\" else bytes.fromhex(match[1][1:].decode()),
        text.encode(),
    )
    decoded = data.decode(errors="backslashreplace")
    return decoded if decoded.isprintable() else text


def _parse_standard_block(block: LineBlock, invalid_offsets: list[int]) -> pa.Table:
    data = _double_escaped_quotes(block.data)
    columns = _align_columns(tokenize_block(data, " ", use_quoting=True) or [])
    # A truncated line has an open quote, and Arrow would join it with the next line.
    if columns is None or data.count(b'"') % 2:
        columns = mask_placeholders(transpose_rows(_iter_aligned_rows(block, invalid_offsets)))
    if not columns:
        return pa.table({})
    names = itertools.chain(_TOKEN_NAMES, map("field_{}".format, itertools.count(1)))
    fields = dict(zip(names, columns, strict=False))
    if b"\\" in data:
        for name, values in fields.items():
            if contains_any(values, b"\\"):
                fields[name] = map_distinct(values, _decode_escapes)
    if "forwarded_for" in fields and _contains_numbers(fields["forwarded_for"]):
        fields["field_0"] = fields.pop("forwarded_for")  # Custom formats append a duration.
    fields["timestamp"] = concatenate_strings(
        pc.ascii_ltrim(fields.pop("time"), "["),
        pc.ascii_rtrim(fields.pop("offset"), "]"),
        between=" ",
    )
    return pa.table(fields)


def _contains_numbers(strings: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.match_substring_regex(strings[:100], r"^\d+(\.\d+)?$")).as_py())


def _align_columns(columns: list[pa.ChunkedArray]) -> list[pa.ChunkedArray] | None:
    """Return ``columns`` in the order of ``_TOKEN_NAMES``, or None if a line has other tokens."""
    for aligned in ([pa.nulls(len(columns[0]), TEXT), *columns], columns) if columns else ():
        if len(aligned) >= _MIN_TOKEN_COUNT:
            times = aligned[_TIME_INDEX]
            is_time = pc.and_(
                pc.starts_with(times, "["), pc.equal(pc.binary_length(times), _TIME_TOKEN_LENGTH)
            )
            if pc.all(is_time, skip_nulls=False).as_py() and not contains_any(aligned[0], b","):
                return aligned
    return None


def _iter_aligned_rows(block: LineBlock, invalid_offsets: list[int]) -> Iterator[list[str]]:
    """Yield the tokens of each request, and append the other lines to ``invalid_offsets``."""
    for offset, line in block.iter_lines():
        tokens = tokenize_line(_double_escaped_quotes(line), " ", use_quoting=True)
        index = next((i for i, token in enumerate(tokens) if _TIME_TOKEN.fullmatch(token)), 0)
        # The identity is a hyphen on nearly every server. A user name may contain spaces.
        identity_index = tokens.index("-") if "-" in tokens[1 : index - 1] else index - 2
        if identity_index < 1 or len(tokens) - index < _MIN_TOKEN_COUNT - _TIME_INDEX:
            invalid_offsets.append(offset)
            continue
        *hosts, ip, identity = tokens[: identity_index + 1]
        if hosts and hosts[0].endswith(","):  # A proxy chain, which starts with the client.
            hosts, ip = [], hosts[0].removesuffix(",")
        user = " ".join(tokens[identity_index + 1 : index])
        yield [" ".join(hosts), ip, identity, user, *tokens[index:]]


def _translate_nginx_variable(match: re.Match[str]) -> str:
    if (name := match[1]) is None:
        return "%%" if match[0] == "%" else "%t"
    # nginx's request_time is a duration, and apachelogs' is the timestamp.
    name = "request_seconds" if name == "request_time" else name
    return _DIRECTIVE_BY_NGINX_VARIABLE.get(name, f"%{{{name}}}e")


def _parse_custom_block(block: LineBlock, log_format: str, invalid_offsets: list[int]) -> pa.Table:
    import apachelogs

    if re.search(r"\$\{?[a-z]", log_format):
        log_format = _NGINX_VARIABLE.sub(_translate_nginx_variable, log_format)
    try:
        parser = apachelogs.LogParser(
            log_format.replace('\\"', '"'), encoding="utf-8", errors="backslashreplace"
        )
    except apachelogs.Error as error:
        raise CaseNotionError(f"log_format is invalid: {error}.") from error
    rows = []
    for offset, line in block.iter_lines():
        # apachelogs matches only ASCII, because Apache escapes all other bytes.
        try:
            rows.append(_get_fields(parser.parse(line.decode("ascii", "backslashreplace"))))
        except ValueError:
            invalid_offsets.append(offset)
    names = rows[0] if rows else ()
    return pa.table({name: pa.array([row.get(name) for row in rows], TEXT) for name in names})


def _get_fields(entry: Any) -> dict[str, str | None]:
    """Return the values of an apachelogs ``entry`` as strings, by column name."""
    fields = {}
    for attribute, value in vars(entry).items():
        if attribute in ("entry", "format", "directives") or attribute.endswith("_fields"):
            continue
        for key, item in value.items() if hasattr(value, "items") else [(attribute, value)]:
            name = key.lower().replace("-", "_")
            fields[_COLUMN_BY_FIELD.get(name, name)] = None if item is None else str(item)
    return fields


def _split_requests(table: pa.Table) -> pa.Table:
    """Replace the request line with its parts. A malformed one stays in ``request``."""
    if "request" not in table.column_names:
        return table

    def parse_requests(requests: pa.Array) -> list[pa.Array]:
        parts = pc.extract_regex(requests, _REQUEST_PATTERN)
        return [*parts.flatten(), pc.if_else(parts.is_null(), requests, None)]

    names = ("method", "url", "protocol", "request")
    parts = dict(zip(names, map_distinct_values(table["request"], parse_requests), strict=True))
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | parts)
