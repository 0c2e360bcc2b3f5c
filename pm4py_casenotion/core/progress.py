"""Progress reporting through a listener, so that library code never prints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

type ProgressListener = Callable[[str, float], None]
_listener: ContextVar[ProgressListener | None] = ContextVar("progress_listener", default=None)


def report_progress(task: str, fraction: float) -> None:
    """Report the completed ``fraction``, from 0 to 1, of a ``task`` such as "Reading"."""
    if (listener := _listener.get()) is not None:
        listener(task, fraction)


@contextmanager
def use_progress_listener(listener: ProgressListener) -> Iterator[None]:
    """Send the progress reported inside the ``with`` block to ``listener``."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
