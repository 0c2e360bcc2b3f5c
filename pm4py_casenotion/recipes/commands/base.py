"""The registry of commands, and the argument types that they share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, dataclass_transform

from pm4py_casenotion.recipes.schema import Command, Usage

COMMANDS: dict[str, type[Command]] = {}
COMPARISON_OPTIONS = ("by", "groups", "split_at", "resamples")

type LogInput = Annotated[str, Usage("input", is_positional=True)]
type FileInput = Annotated[str | None, Usage("input")]
type LogOutput = Annotated[str | None, Usage("log_output")]
type TableOutput = Annotated[str | None, Usage("table_output")]
type OtherOutput = Annotated[str | None, Usage("other_output")]


@dataclass_transform(kw_only_default=True, frozen_default=True)
def register_command[C: Command](name: str) -> Callable[[type[C]], type[C]]:
    """Return a class decorator that makes a ``Command`` a dataclass and registers it."""

    def register_class(command: type[C]) -> type[C]:
        COMMANDS[name] = dataclass(frozen=True, kw_only=True, eq=False, repr=False)(command)
        return command

    return register_class
