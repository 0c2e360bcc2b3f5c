"""Select the reader of a file by its leading text or its suffix."""

import re
import zipfile
from functools import cache
from pathlib import Path

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.hookspecs import Variant
from pm4py_casenotion.core.registry import get_variant, get_variants
from pm4py_casenotion.io.compression import (
    get_format_suffix,
    get_single_member,
    is_compressed,
    open_decompressed,
)
from pm4py_casenotion.io.decoding import detect_encoding
from pm4py_casenotion.io.tabular.excel_reader import WORKBOOK_SUFFIXES, read_workbook_head
from pm4py_casenotion.io.variants import BUILT_IN_READERS

_HEAD_BYTES = 1 << 16
_MAX_LISTED_SUFFIXES = 30
_ROTATION_SUFFIX = re.compile(r"(?<=\.log)[-._][\d-]+$")  # access.log.1, access.log-20240314


def select_reader(path: Path, encoding: str | None = None, *, use_plugins: bool = True) -> Variant:
    """Return the reader that recognizes the content of ``path``, else the one for its suffix.

    :param use_plugins: whether the ``detect`` functions of plugins are consulted.
    """
    if path.is_dir():
        if any(any(path.rglob(pattern)) for pattern in ("*.parquet", "*.pq")):
            return _find_reader_by_suffix(path) or get_variant("readers", "parquet")
        return _find_reader_by_suffix(path) or _reject_directory(path)
    suffix_reader = _find_reader_by_suffix(path)
    if suffix_reader and suffix_reader.name not in ("csv", "xlsx", "json", "access_log"):
        return suffix_reader
    readers = get_variants("readers").values()
    get_head = cache(lambda: read_head(path, encoding))
    is_workbook = suffix_reader is not None and suffix_reader.name == "xlsx"
    candidates = [reader for reader in readers if use_plugins and reader not in BUILT_IN_READERS]
    candidates += () if is_workbook else BUILT_IN_READERS
    for reader in candidates if path.is_file() else ():  # A pipe can be read only once.
        if reader.detect and reader.detect(get_head()):
            return reader
    if suffix_reader:
        return suffix_reader
    suffixes = sorted({suffix.lower() for reader in readers for suffix in reader.suffixes})
    raise CaseNotionError(
        "The file name does not end in a known format: "
        f"{format_items(suffixes, _MAX_LISTED_SUFFIXES)}. Rename the file, or "
        f"choose one of the readers {format_items((reader.name for reader in readers), 30)} with "
        "the option reader (in read_log: variant)."
    )


def read_head(path: Path, encoding: str | None = None) -> str:
    """Return the leading text of ``path``. The cells of a workbook are separated by tabs."""
    if get_format_suffix(path) in WORKBOOK_SUFFIXES:
        return read_workbook_head(path)[:_HEAD_BYTES]
    with open_decompressed(path) as file:
        data = file.read(_HEAD_BYTES)
    whole_lines = data[: data.rfind(b"\n") + 1 or None] if len(data) == _HEAD_BYTES else data
    try:
        text = data.decode(encoding or detect_encoding(whole_lines), errors="replace")
    except LookupError, ValueError:  # The reader reports an invalid encoding.
        return ""
    return text.removeprefix("\ufeff")


def _reject_directory(path: Path) -> Variant:
    raise CaseNotionError(
        "It is a directory without Parquet files. Pass the path of a file, or a pattern such as "
        f"{str(path / '*.csv')!r}."
    )


def _find_reader_by_suffix(path: Path) -> Variant | None:
    """Return the reader that is registered for the suffix of ``path`` or of its zip member."""
    name = path.name.lower()
    if path.suffix.lower() == ".zip" and path.is_file():
        with zipfile.ZipFile(path) as archive:
            name = get_single_member(archive).filename.lower()
    readers = get_variants("readers").values()
    # A plugin that registers a suffix of the built-in JSON or access log reader takes it over.
    ranked_readers = sorted(readers, key=lambda reader: reader.name in ("json", "access_log"))
    reader_by_suffix = {
        suffix.lower(): reader for reader in reversed(ranked_readers) for suffix in reader.suffixes
    }
    base_name = _ROTATION_SUFFIX.sub("", Path(name).stem if is_compressed(name) else name)
    # The longest suffix wins, so a plugin can register ".ga4.csv" beside the built-in ".csv".
    for suffix in sorted(reader_by_suffix, key=len, reverse=True):
        if name.endswith(suffix) or base_name.endswith(suffix):
            return reader_by_suffix[suffix]
    return None
