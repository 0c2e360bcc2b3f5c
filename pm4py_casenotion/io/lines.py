"""Split line-oriented logs into blocks, and report the rows that are not events."""

from collections.abc import Iterator
from dataclasses import dataclass

from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_count
from pm4py_casenotion.io import limits

_FIRST_BLOCK_BYTES = 1 << 16
_BLOCK_BYTES = 1 << 22


@dataclass(frozen=True)
class LineBlock:
    """The whole lines in ``source[start:stop]``."""

    source: bytes
    start: int
    stop: int

    @property
    def data(self) -> bytes:
        """The bytes of the block."""
        return self.source[self.start : self.stop]

    def iter_lines(self) -> Iterator[tuple[int, bytes]]:
        """Yield the byte offset and the stripped content of each line that is not blank."""
        offset = self.start
        for line in self.data.splitlines(keepends=True):
            if content := line.strip():
                yield offset, content
            offset += len(line)


def iter_line_blocks(data: bytes, start: int = 0, stop: int | None = None) -> Iterator[LineBlock]:
    """Split ``data[start:stop]``, so that an irregular line slows the parsing of one block only.

    The first block is small, because readers infer their schema from it.
    """
    stop, block_bytes = len(data) if stop is None else stop, _FIRST_BLOCK_BYTES
    while start < stop:
        end = data.find(b"\n", start + block_bytes, stop) + 1 or stop
        if end - start > block_bytes + limits.MAX_ELEMENT_BYTES:
            raise CaseNotionError(
                f"A line exceeds the limit of {limits.MAX_ELEMENT_BYTES:,} bytes."
            )
        yield LineBlock(data, start, end)
        start, block_bytes = end, _BLOCK_BYTES


def report_invalid_rows(row_count: int, first_problem: str, drop_untimed: bool) -> None:
    """Raise an error for ``row_count`` rows that are not events, or warn that they are skipped.

    :param first_problem: a sentence that locates and describes the first of the rows.
    """
    rows = format_count(row_count, "invalid row")
    if not drop_untimed:
        raise CaseNotionError(
            f"{first_problem} The file has {rows}. To omit such rows, pass drop_untimed=True."
        )
    warn(f"Skipped {rows}. {first_problem}")


def report_invalid_lines(
    data: bytes, offsets: list[int], expected: str, drop_untimed: bool
) -> None:
    """Call ``report_invalid_rows`` for the lines at ``offsets``, which are not ``expected``."""
    if offsets:
        line_number = data.count(b"\n", 0, min(offsets)) + 1
        problem = f"Line {line_number:,} is not {expected}."
        report_invalid_rows(len(offsets), problem, drop_untimed)
