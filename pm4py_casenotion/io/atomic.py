"""Atomic file replacement."""

import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.io.path_validation import (
    PathLike,
    get_protected_inputs,
    to_path,
    validate_outputs_are_not_inputs,
)

_MAX_NAME_PREFIX_LENGTH = 50  # Keeps the temporary name within the 255-byte file name limit.
_TERMINATION_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def write_atomically(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a temporary binary file that replaces ``path`` if the block raises no exception."""
    target_path = to_path(path).resolve()
    validate_outputs_are_not_inputs([os.fspath(path)], get_protected_inputs())
    name_prefix = target_path.name[:_MAX_NAME_PREFIX_LENGTH]
    temporary_path = target_path.parent / f".{name_prefix}.{secrets.token_hex(4)}.part"
    try:
        if target_path.exists() and not target_path.is_file():
            raise CaseNotionError(
                f"Cannot write {path}: it is not a regular file. Pass the path of a file."
            )
        with _remove_on_exit(temporary_path):
            with temporary_path.open("xb") as file:
                if target_path.exists():
                    shutil.copymode(target_path, temporary_path)
                yield file
            # Some writers close the file object, so it is reopened for fsync.
            with temporary_path.open("rb+") as file:
                os.fsync(file.fileno())
            temporary_path.replace(target_path)
    except OSError as error:
        raise CaseNotionError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def _remove_on_exit(path: Path) -> Iterator[None]:
    """Remove ``path`` when the block ends, or before SIGTERM or SIGHUP ends the process."""

    def handle_signal(signal_number: int, frame: object) -> None:
        remove_file()
        signal.signal(signal_number, previous_handlers[signal_number])
        signal.raise_signal(signal_number)

    def remove_file() -> None:
        with suppress(OSError):
            path.unlink()

    previous_handlers: dict[int, Any] = {}
    if threading.current_thread() is threading.main_thread():
        for signal_number in _TERMINATION_SIGNALS:
            handler = signal.getsignal(signal_number)
            # An application's own handler may let the write complete, so it is not replaced.
            if handler is signal.SIG_DFL or getattr(handler, "__module__", None) == __name__:
                previous_handlers[signal_number] = handler
                signal.signal(signal_number, handle_signal)
    try:
        yield
    finally:
        remove_file()
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
