"""Validate the output paths of a command before it does any work."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.options import inspect_options, to_list
from pm4py_casenotion.io.file_sets import expand_paths
from pm4py_casenotion.io.logs import validate_log_path
from pm4py_casenotion.io.path_validation import (
    is_same_file,
    validate_outputs_are_not_inputs,
    validate_writable,
)
from pm4py_casenotion.io.tables import validate_table_path
from pm4py_casenotion.recipes.schema import Command, get_usage

_PATH_VALIDATORS: dict[str | None, Callable[[str], object]] = {
    "log_output": validate_log_path,
    "table_output": validate_table_path,
    "other_output": validate_writable,
}


def validate_outputs(arguments: Command, options: Mapping[str, Any]) -> None:
    """Reject the outputs in ``arguments`` that are unwritable, duplicated or also inputs.

    Every other existing file in ``arguments`` or ``options`` is an input, and so is a directory
    that is the log. An output log cannot replace the input log either, because reading discards
    title rows, time formats and types.
    """
    values = dict(vars(arguments))
    outputs = [
        (path, validate_path)
        for name, option in inspect_options(type(arguments)).items()
        if (validate_path := _PATH_VALIDATORS.get(get_usage(option).file))
        for path in to_list(values.pop(name))
    ]
    inputs = list(_iter_existing_files([values, options]))
    log_paths = [path.resolve() for path in expand_paths(to_list(values.get("log")))]
    inputs += map(str, log_paths)
    for index, (path, validate_path) in enumerate(outputs):
        validate_outputs_are_not_inputs([path], inputs)
        if not set(log_paths).isdisjoint(Path(path).expanduser().resolve().parents):
            raise CaseNotionError(
                f"Writing {path} would change the directory that is the log. "
                "Choose a path outside it."
            )
        validate_path(path)
        if any(is_same_file(path, previous_path) for previous_path, _ in outputs[:index]):
            raise CaseNotionError(f"Two outputs have the path {path}. Give each its own path.")


def _iter_existing_files(value: Any) -> Iterator[str]:
    # Path.expanduser raises for text such as "~label", which is not a path here.
    if isinstance(value, str | os.PathLike) and os.path.isfile(os.path.expanduser(value)):  # noqa: PTH111, PTH113
        yield os.fspath(value)
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _iter_existing_files(item)
