"""Write results, diagnostics and progress bars to the terminal."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pm4py_casenotion.core.progress import use_progress_listener

PROGRESS_DELAY_SECONDS = 1.0
_BAR_FORMAT = "{desc} {percentage:3.0f}% |{bar}| {elapsed}"
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_ERASE_LINE = "\r\x1b[K"


def print_result(result: object) -> None:
    """Print ``result`` to stdout, replacing control characters that a log's labels may contain."""
    text = _CONTROL_CHARACTER.sub("?", str(result))
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def print_diagnostic(severity: str, message: object) -> None:
    """Print ``message`` to stderr on one line. ``severity`` is ``"warning"`` or ``"error"``."""
    line = _CONTROL_CHARACTER.sub("?", " ".join(str(message).split()))
    erase_bar = _ERASE_LINE if sys.stderr.isatty() else ""
    print(f"{erase_bar}casenotion: {severity}: {line}", file=sys.stderr)


@contextmanager
def show_progress_bars() -> Iterator[None]:
    """Draw the progress reported in this block, on a terminal, after ``PROGRESS_DELAY_SECONDS``."""
    start_time = time.monotonic()
    bars: dict[str, Any] = {}

    def close_bars() -> None:
        while bars:
            bars.popitem()[1].close()

    def update_bar(task: str, fraction: float) -> None:
        if fraction >= 1 or task not in bars:
            close_bars()
        elapsed_seconds = time.monotonic() - start_time
        if fraction < 1 and sys.stderr.isatty() and elapsed_seconds >= PROGRESS_DELAY_SECONDS:
            from tqdm import tqdm

            if task not in bars:
                bars[task] = tqdm(desc=task, total=1.0, leave=False, bar_format=_BAR_FORMAT)
            bars[task].update(fraction - bars[task].n)

    try:
        with use_progress_listener(update_bar):
            yield
    finally:
        close_bars()
