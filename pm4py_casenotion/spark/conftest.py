"""Exclude this package from doctest collection if PySpark is not installed."""

from importlib.util import find_spec

collect_ignore_glob = [] if find_spec("pyspark") else ["*.py"]
