"""Validation of output paths and protection of input files."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from pm4py_casenotion.core.errors import CaseNotionError

type PathLike = str | os.PathLike[str]

_protected_inputs: ContextVar[set[str]] = ContextVar("protected_inputs")


@contextmanager
def protect_input_files() -> Iterator[None]:
    """Reject writes to any file read in this block, including files that a reader discovers."""
    token = _protected_inputs.set(set())
    try:
        yield
    finally:
        _protected_inputs.reset(token)


def register_input_file(path: Path) -> None:
    """Protect ``path`` until the enclosing ``protect_input_files`` block ends, if there is one."""
    _protected_inputs.get(set()).add(str(path))


def get_protected_inputs() -> list[str]:
    """Return the paths registered in the enclosing ``protect_input_files`` block."""
    return list(_protected_inputs.get(()))


def to_path(path: object) -> Path:
    """Convert ``path`` to a ``Path`` with ``~`` expanded, and reject any other type."""
    if not isinstance(path, str | os.PathLike):
        raise CaseNotionError(f"path must be str or os.PathLike, got {type(path).__name__}.")
    return Path(path).expanduser()


def sort_naturally(paths: Iterable[Path]) -> list[Path]:
    """Sort ``paths`` with numbers compared by value, so that part 2 precedes part 10."""
    return sorted(
        paths, key=lambda path: (re.sub(r"\d+", lambda match: match[0].zfill(20), str(path)), path)
    )


def validate_writable(path: PathLike) -> None:
    """Reject a ``path`` that is a directory, or whose parent is missing or read-only."""
    target_path = to_path(path)
    if target_path.is_dir():
        reason = "it is a directory. Pass the path of a file"
    elif not target_path.resolve().parent.is_dir():
        reason = f"the directory {target_path.parent} does not exist. Create it first"
    elif not os.access(target_path.resolve().parent, os.W_OK):
        reason = f"the directory {target_path.parent} is not writable. Choose another directory"
    else:
        return
    raise CaseNotionError(f"Cannot write {path}: {reason}.")


def is_same_file(first_path: PathLike, second_path: PathLike) -> bool:
    """Return whether the paths refer to one file, allowing for links and case insensitivity."""
    first, second = Path(first_path).expanduser(), Path(second_path).expanduser()
    try:
        return first.samefile(second)
    except OSError:
        return first.resolve() == second.resolve()


def validate_outputs_are_not_inputs(
    outputs: Sequence[str | None], inputs: Sequence[str | None]
) -> None:
    """Reject any path in ``outputs`` that is the same file as a path in ``inputs``."""
    for output_path in filter(None, outputs):
        if any(is_same_file(output_path, input_path) for input_path in filter(None, inputs)):
            raise CaseNotionError(
                f"Writing {output_path} would destroy an input. Choose another output path."
            )
