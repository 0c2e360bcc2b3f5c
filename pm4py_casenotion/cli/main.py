"""Dispatch a command line to its command, and print errors and warnings on one line each."""

import importlib
import sys
import warnings
from collections.abc import Sequence

from pm4py_casenotion import __version__
from pm4py_casenotion.cli.messages import translate_message
from pm4py_casenotion.cli.parser import CommandParser, RaisingParser
from pm4py_casenotion.cli.terminal import print_diagnostic, show_progress_bars
from pm4py_casenotion.core.errors import CaseNotionError, CaseNotionWarning
from pm4py_casenotion.core.formatting import format_suggestion
from pm4py_casenotion.recipes.commands.base import COMMANDS
from pm4py_casenotion.recipes.recipe import RecipeError

_INTERRUPTED_STATUS = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run ``casenotion`` with ``argv``, by default ``sys.argv[1:]``, and return the exit status."""
    tokens = list(sys.argv[1:] if argv is None else argv)
    parser: CommandParser | None = None

    def print_message(severity: str, message: object) -> None:
        if parser is not None and not isinstance(message, RecipeError):
            message = translate_message(str(message), parser)
        print_diagnostic(severity, message)

    try:
        with warnings.catch_warnings(), show_progress_bars():
            warnings.simplefilter("default", CaseNotionWarning)
            warnings.showwarning = lambda message, *_: print_message("warning", message)
            name = _parse_command_name(tokens)
            # These imports load pandas, which `casenotion --help` does not need.
            from pm4py_casenotion.cli.outputs import validate_outputs
            from pm4py_casenotion.io.path_validation import protect_input_files

            module = importlib.import_module(f"pm4py_casenotion.cli.commands.{name}")
            with protect_input_files():
                parser = getattr(module, "Parser", CommandParser)(name, tokens[1:])
                arguments, options = parser.parse_command()
                validate_outputs(arguments, options)
                return module.run_command(arguments, options) or 0
    except CaseNotionError as error:
        print_message("error", error)
    except MemoryError:
        print_diagnostic("error", "There is not enough memory for this log. Try a part of it.")
    except BrokenPipeError:
        sys.stderr.close()  # The reader of the pipe, such as `head`, has exited.
    except KeyboardInterrupt:
        print_diagnostic("error", "Interrupted.")
        return _INTERRUPTED_STATUS
    return 1


def _parse_command_name(tokens: list[str]) -> str:
    """Return the command in ``tokens[0]``, or exit after handling ``--help`` or ``--version``."""
    if tokens and tokens[0] in COMMANDS:
        return tokens[0]
    if tokens and not tokens[0].startswith("-"):
        raise CaseNotionError(
            f"There is no command {tokens[0]!r}.{format_suggestion(tokens[0], COMMANDS)} "
            f"Choose from {', '.join(COMMANDS)}."
        )
    parser = RaisingParser(
        prog="casenotion",
        description="Cases, behaviour patterns, clusters and journey games for event logs.",
    )
    parser.add_argument("--version", action="version", version=f"casenotion {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        subparsers.add_parser(name, help=command.summary)
    parser.parse_args(tokens or ["--help"])
    raise CaseNotionError("The command comes first, as in: casenotion segment clicks.csv")
