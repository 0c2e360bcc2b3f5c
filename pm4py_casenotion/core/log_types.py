"""Type checks for the supported log containers, without importing their libraries."""

import os
from typing import Any

type Log = Any
"""A pandas or Polars frame, a pm4py EventLog or EventStream, or the paths of log files."""


def is_path(log: Log) -> bool:
    """Return whether ``log`` is a file path."""
    return isinstance(log, str | os.PathLike)


def is_file_input(log: Log) -> bool:
    """Return whether ``log`` is a path, a glob pattern or a non-empty list of them."""
    return is_path(log) or (isinstance(log, list | tuple) and bool(log) and all(map(is_path, log)))


def is_from_package(value: object, package: str) -> bool:
    """Return whether the class of ``value`` or a base class is defined in ``package``."""
    return any(base.__module__.partition(".")[0] == package for base in type(value).__mro__)


def is_spark(log: Log) -> bool:
    """Return whether ``log`` is a Spark DataFrame."""
    return is_from_package(log, "pyspark") and hasattr(log, "mapInArrow")


def is_polars(log: Log) -> bool:
    """Return whether ``log`` is a Polars frame, eager or lazy."""
    return is_from_package(log, "polars") and hasattr(log, "lazy")


def is_event_log(log: Log) -> bool:
    """Return whether ``log`` is an EventLog or an EventStream."""
    return is_from_package(log, "pm4py") and hasattr(log, "classifiers")
