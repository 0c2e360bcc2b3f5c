"""Read the W3C extended log format of IIS and CloudFront."""

import itertools
import re
from collections.abc import Iterator
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.io import limits
from pm4py_casenotion.io.access_logs.columns import (
    build_access_log,
    mask_placeholders,
    tokenize_block,
    tokenize_line,
)
from pm4py_casenotion.io.lines import LineBlock, iter_line_blocks, report_invalid_lines
from pm4py_casenotion.io.tabular.assembly import transpose_rows
from pm4py_casenotion.io.text_conversion import concatenate_strings, map_distinct

_DIRECTIVE = re.compile(rb"#([^:\r\n]*):?([^\r\n]*)\s*")
_COLUMN_BY_FIELD = {
    "c-ip": "ip",
    "cs-method": "method",
    "cs-uri": "url",
    "cs-uri-stem": "url",
    "sc-status": "status",
    "sc-bytes": "bytes",
    "cs(referer)": "referrer",
    "cs(user-agent)": "user_agent",
    "cs-username": "remote_user",
    "cs-host": "host",
    "cs(host)": "host",
    "x-forwarded-for": "forwarded_for",
}


def read_w3c(data: bytes, drop_untimed: bool) -> pd.DataFrame:
    """Return one row per request in ``data``, which is UTF-8."""
    tables, invalid_offsets = [], list[int]()
    for directives, block in _iter_blocks(data):
        if not (names := directives.get("fields", "").split()):
            invalid_offsets += (offset for offset, _ in block.iter_lines())
            continue
        limits.validate_table_size(0, len(names), 0)
        first_line = next(block.iter_lines(), (0, b""))[1]
        sep = "\t" if b"\t" in first_line else " "
        # IIS and CloudFront never quote, and a client can send a header that starts with a quote.
        use_quoting = sep == " " and "Microsoft" not in directives.get("software", "")
        columns = tokenize_block(block.data, sep, use_quoting)
        if columns is None or len(columns) != len(names):
            rows = []
            for offset, line in block.iter_lines():
                if len(tokens := tokenize_line(line, sep, use_quoting)) == len(names):
                    rows.append(tokens)
                else:
                    invalid_offsets.append(offset)
            columns = mask_placeholders(transpose_rows(rows))
        if columns:
            tables.append(_build_table(dict(zip(names, columns, strict=True)), directives, sep))
    expected = "a request with the values that #Fields declares"
    report_invalid_lines(data, invalid_offsets, expected, drop_untimed)
    return build_access_log(tables)


def _iter_blocks(data: bytes) -> Iterator[tuple[dict[str, str], LineBlock]]:
    """Yield blocks of entries with their directives. IIS repeats these, and may change them."""
    directives: dict[str, str] = {}
    position = 0
    while position < len(data):
        if match := _DIRECTIVE.match(data, position):
            directives[match[1].decode().lower()] = match[2].decode().strip()
            position = match.end()
        else:
            stop = data.find(b"\n#", position) + 1 or len(data)
            yield from zip(itertools.repeat(directives), iter_line_blocks(data, position, stop))
            position = stop


def _build_table(
    values_by_field: dict[str, pa.ChunkedArray], directives: dict[str, str], sep: str
) -> pa.Table:
    columns: dict[str, pa.ChunkedArray] = {}
    for field, values in values_by_field.items():
        name = _COLUMN_BY_FIELD.get(field.lower(), field)
        columns[field if name in columns else name] = values
    if "time" in columns:
        dates = columns.pop("date", directives.get("date", "").partition(" ")[0])
        if isinstance(dates, str) and not dates:
            raise CaseNotionError("The log has no date field and no #Date directive.")
        # The format specifies UTC, so the timezone option must not shift these times.
        columns["timestamp"] = concatenate_strings(dates, "T", columns.pop("time"), "Z")
    if "url" in columns and "cs-uri-query" in columns:
        urls = concatenate_strings(columns["url"], "?", columns.pop("cs-uri-query"))
        columns["url"] = pc.coalesce(urls, columns["url"])
    if "user_agent" in columns:
        # IIS replaces spaces with plus signs, and CloudFront percent-encodes them.
        decode = unquote if sep == "\t" else _restore_spaces
        columns["user_agent"] = map_distinct(columns["user_agent"], decode)
    return pa.table(columns)


def _restore_spaces(text: str) -> str:
    return text if " " in text else text.replace("+", " ")
