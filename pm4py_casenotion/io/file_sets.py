"""Resolve lists of paths and glob patterns, and decide whether the files form one log."""

import glob
import re
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path

from pm4py_casenotion.core.columns import find_candidate_columns
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.options import call_with_declared_options
from pm4py_casenotion.io.compression import wrap_read_errors
from pm4py_casenotion.io.csv.reader import parse_header
from pm4py_casenotion.io.path_validation import PathLike, sort_naturally, to_path
from pm4py_casenotion.io.reader_selection import read_head, select_reader

type PathsLike = PathLike | Sequence[PathLike]


def expand_paths(paths: PathsLike) -> list[Path]:
    """Return each file of ``paths`` once, with the matches of a glob pattern in natural order."""
    expanded_paths = []
    for path in map(to_path, paths if isinstance(paths, list | tuple) else [paths]):
        if not re.search(r"[*?[]", str(path)) or path.exists():
            expanded_paths.append(path)
        # Path.glob rejects absolute patterns, and matches hidden files.
        elif matches := glob.glob(str(path), recursive=True):  # noqa: PTH207
            expanded_paths += sort_naturally(map(Path, matches))
        else:
            raise CaseNotionError(f"Cannot read {path}: There is no such file or matching file.")
    return list({path.resolve(): path for path in expanded_paths}.values())


def have_compatible_columns(
    column_sets: Sequence[Collection[str]], named_columns: Collection[str] = ()
) -> bool:
    """Return whether ``column_sets`` are equal, or all have the same activity and time columns.

    :param named_columns: the columns that the caller selected, which may include the activity.
    """
    shared_names = set(column_sets[0]).intersection(*column_sets)
    if all(len(names) == len(shared_names) for names in column_sets):
        return True
    has_named_column = not shared_names.isdisjoint(named_columns)
    return all(
        has_named_column or find_candidate_columns(shared_names, role)
        for role in ("activity", "timestamp")
    )


def is_single_log(
    paths: PathsLike,
    encoding: str | None = None,
    sep: str | None = None,
    sheet: str | int | None = None,
) -> bool:
    """Return whether ``read_log`` can concatenate ``paths``. Of CSV, only the header is read."""
    expanded_paths, column_sets = expand_paths(paths), []
    if len(expanded_paths) == 1:
        return True
    for path in expanded_paths:
        # The warnings are issued when the file is read for analysis.
        with wrap_read_errors(path), warnings.catch_warnings(action="ignore"):
            reader = select_reader(path, encoding)
            if reader.name == "csv":
                column_sets.append(parse_header(read_head(path, encoding), sep))
            elif reader.name in ("xlsx", "parquet"):
                frame = call_with_declared_options(reader.function, path, sheet=sheet)
                column_sets.append(list(frame.columns))
    column_sets = [names for names in column_sets if names]
    return not column_sets or have_compatible_columns(column_sets)
