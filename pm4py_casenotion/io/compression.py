"""Open plain and compressed files, with size limits and uniform read errors."""

import bz2
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.progress import report_progress
from pm4py_casenotion.io import limits
from pm4py_casenotion.io.atomic import write_atomically
from pm4py_casenotion.io.path_validation import PathLike, register_input_file, to_path

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")
_BUFFER_BYTES = 1 << 16
_READ_ALL_BLOCK_BYTES = 1 << 22
_ZIP_ENCRYPTED_FLAG = 0x1
# zipfile bounds the output of a single read only for these methods.
_STREAMABLE_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def get_format_suffix(path: PathLike) -> str:
    """Return the lowercase suffix of ``path`` that precedes any compression suffix.

    >>> get_format_suffix("March.Clicks.CSV.gz")
    '.csv'
    """
    name = Path(to_path(path).name.lower())
    return (name.with_suffix("") if name.suffix in COMPRESSION_SUFFIXES else name).suffix


def is_compressed(path: PathLike) -> bool:
    """Return whether ``path`` ends in one of ``COMPRESSION_SUFFIXES``."""
    return Path(path).suffix.lower() in COMPRESSION_SUFFIXES


@contextmanager
def wrap_read_errors(path: PathLike) -> Iterator[Path]:
    """Yield ``path`` as an existing input file, and prefix the block's errors with its name."""
    with prefix_read_errors(path):
        input_path = Path(path).expanduser()
        if not input_path.exists():
            raise CaseNotionError("There is no such file. Check the file name and the directory.")
        register_input_file(input_path)
        yield input_path


@contextmanager
def prefix_read_errors(path: object) -> Iterator[None]:
    """Convert the read errors of the block to a ``CaseNotionError`` that names ``path``."""
    try:
        yield
    except CaseNotionError as error:
        if str(error).startswith("Cannot read "):  # A nested block has named its own file.
            raise
        raise CaseNotionError(f"Cannot read {path}: {error}") from error
    except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, OSError) as error:
        reason = getattr(error, "strerror", None) or (
            f"The file is cut short, damaged or not in the format of its suffix ({error}). "
            "Copy or export it again"
        )
        raise CaseNotionError(f"Cannot read {path}: {reason}.") from error


def validate_decompressed_size(decompressed_bytes: int, compressed_bytes: int) -> None:
    """Reject ``decompressed_bytes`` that exceed the expansion limit for ``compressed_bytes``."""
    max_bytes = max(limits.ALWAYS_UNPACKED_BYTES, compressed_bytes * limits.MAX_EXPANSION)
    if decompressed_bytes > max_bytes:
        raise CaseNotionError(
            f"The file unpacks to more than {limits.MAX_EXPANSION} times its size, which is the "
            "limit. If you trust it, decompress it first, or load it and pass the DataFrame."
        )


def get_single_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    """Return the only file in ``archive``, ignoring directories and dotfiles (macOS metadata)."""
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        names = format_items(member.filename for member in members) or "none"
        raise CaseNotionError(f"The archive must contain one file, got {names}. Extract it first.")
    return members[0]


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    """Open ``member`` if it is unencrypted and can be decompressed in bounded blocks."""
    if (
        member.flag_bits & _ZIP_ENCRYPTED_FLAG
        or member.compress_type not in _STREAMABLE_ZIP_METHODS
    ):
        raise CaseNotionError(
            f"The archive member {member.filename!r} has a password or an unusual compression "
            "method. Extract it first."
        )
    try:
        return archive.open(member)
    except NotImplementedError as error:
        raise zipfile.BadZipFile(error) from error


def read_zip_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Read the member ``name`` up to its declared size, which ``ZipFile.read`` does not enforce."""
    member = archive.getinfo(name)
    with _open_member(archive, member) as file:
        return file.read(member.file_size + 1)


class _SizeLimitedReader(io.RawIOBase):
    """A wrapper of ``stream`` that limits expansion and reports progress through ``raw_file``."""

    def __init__(self, stream: Any, raw_file: IO[bytes]) -> None:
        self.stream = stream
        self.raw_file = raw_file
        self.file_size = os.fstat(raw_file.fileno()).st_size
        self.decompressed_bytes = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        byte_count: int = self.stream.readinto(buffer)
        self.decompressed_bytes += byte_count
        if self.file_size:  # A pipe has size 0 and no position.
            position = self.raw_file.tell()
            validate_decompressed_size(self.decompressed_bytes, position)
            report_progress("Reading", min(position / self.file_size, 1))
        return byte_count

    def readall(self) -> bytes:
        if self.stream is self.raw_file:
            return self.raw_file.read()
        return b"".join(iter(lambda: self.read(_READ_ALL_BLOCK_BYTES), b""))


@contextmanager
def open_decompressed(path: Path) -> Iterator[io.BufferedReader]:
    """Yield the content of ``path``, decompressed by its magic bytes because suffixes mislead."""
    with path.open("rb") as raw_file, ExitStack() as stack:
        magic = raw_file.peek(10)
        stream: Any = raw_file
        if magic.startswith(b"\x1f\x8b"):
            stream = stack.enter_context(gzip.open(raw_file))
        elif magic.startswith(b"BZh") and magic[4:10] == b"1AY&SY":
            stream = stack.enter_context(bz2.open(raw_file))
        elif magic.startswith(b"\xfd7zXZ"):
            stream = stack.enter_context(lzma.open(raw_file))
        elif magic.startswith(b"PK\x03\x04"):
            archive = stack.enter_context(zipfile.ZipFile(raw_file))
            stream = stack.enter_context(_open_member(archive, get_single_member(archive)))
        yield io.BufferedReader(_SizeLimitedReader(stream, raw_file), _BUFFER_BYTES)


@contextmanager
def open_compressed_output(path: PathLike) -> Iterator[Any]:
    """Yield a binary file that atomically replaces ``path``, compressed as its suffix specifies."""
    suffix = Path(path).suffix.lower()
    with write_atomically(path) as file, ExitStack() as stack:
        if suffix == ".gz":
            # Without a name and mtime in the header, equal content gives equal bytes.
            gzip_file = gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0)
            yield stack.enter_context(gzip_file)
        elif suffix == ".bz2":
            yield stack.enter_context(bz2.open(file, "wb"))
        elif suffix == ".xz":
            yield stack.enter_context(lzma.open(file, "wb", preset=1))
        elif suffix == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED))
            yield stack.enter_context(archive.open(Path(path).stem, "w", force_zip64=True))
        else:
            yield file
