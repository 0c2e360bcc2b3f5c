"""Transcode logs, tables and configuration files to UTF-8."""

import codecs
import io
import itertools
import re
from pathlib import Path

import pyarrow as pa

from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.io.compression import open_decompressed

_ENCODING_ADVICE = "Pass its encoding, such as encoding='cp1252', 'cp1250', 'cp1251' or 'cp932'."

# Unicode and the Windows code pages. With more candidates, more Windows-1252 logs are misread.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp874", "cp932", "cp949", "gb18030", "big5hkscs", "koi8-r"),
)
# Code pages score almost equally on a few short labels, so the most common one has a prior.
_WINDOWS_1252_FACTOR, _WINDOWS_1252_OFFSET = 2, 0.01
_LATIN_CONTEXT = b"user,activity,timestamp"  # Without any, a lone "à" scores as a Russian word.
_SAMPLE_LINE_COUNT = 5000


def read_as_utf8(path: Path, encoding: str | None = None) -> bytes:
    """Return the decompressed content of ``path`` in UTF-8."""
    with open_decompressed(path) as file:
        return transcode_to_utf8(file.read(), encoding)


def transcode_to_utf8(
    data: bytes, encoding: str | None = None, *, advice: str = _ENCODING_ADVICE
) -> bytes:
    """Return ``data`` in UTF-8, without a byte order mark. Messages never quote ``data``.

    :param encoding: the encoding of ``data``, or None to detect it.
    :param advice: the sentence that tells the user how to override a failed detection.
    """
    if encoding is None and _is_utf8(data):
        return data.removeprefix(codecs.BOM_UTF8)
    codec = encoding or detect_encoding(data)
    try:
        utf8_data = data.decode(codec).encode()
    except (LookupError, ValueError) as error:
        if encoding is None:
            raise CaseNotionError(f"The file is damaged or not in {codec}. {advice}") from None
        raise CaseNotionError(f"encoding={encoding!r} cannot decode the file: {error}.") from error
    if encoding is None and not codec.startswith("utf"):
        warn(f"The file is not UTF-8. It is read as {codec}, which may be wrong. {advice}")
    return utf8_data.removeprefix(codecs.BOM_UTF8)


def detect_encoding(data: bytes) -> str:
    """Return chardet's best encoding for the distinct non-ASCII cells of ``data``.

    Ids and timestamps would otherwise outweigh the few labels that identify a code page.
    """
    if data.startswith(codecs.BOM_UTF8) or _is_utf8(data):
        return "utf-8"  # Importing chardet takes 0.1 s.
    import chardet

    if not _has_wide_characters(data):
        lines = (line for line in io.BytesIO(data) if not line.isascii())
        cells = re.split(rb"[,;\t\r\n]", b"".join(itertools.islice(lines, _SAMPLE_LINE_COUNT)))
        data = b" ".join(
            [_LATIN_CONTEXT, *dict.fromkeys(itertools.filterfalse(bytes.isascii, cells))]
        )
    results = chardet.detect_all(
        data, ignore_threshold=True, compat_names=False, include_encodings=_ENCODINGS
    )
    scores = {result["encoding"] or "utf-8": result["confidence"] for result in results}
    if "cp1252" in scores:
        scores["cp1252"] = scores["cp1252"] * _WINDOWS_1252_FACTOR + _WINDOWS_1252_OFFSET
    return max(scores, key=scores.__getitem__)


def _has_wide_characters(data: bytes) -> bool:
    return data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data[:20]


def _is_utf8(data: bytes) -> bool:
    offsets = pa.array([0, len(data)]).buffers()[1]
    try:  # Unlike bytes.decode, this does not copy the data.
        pa.LargeStringArray.from_buffers(1, offsets, pa.py_buffer(data)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return not _has_wide_characters(data)
