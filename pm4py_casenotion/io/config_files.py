"""Read TOML configuration files and secret key files."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.io.compression import wrap_read_errors
from pm4py_casenotion.io.decoding import transcode_to_utf8
from pm4py_casenotion.io.path_validation import PathLike

_MAX_FILE_BYTES = 1 << 20


def read_toml(path: Path) -> dict[str, Any]:
    """Parse the TOML file ``path``, with any line ending. Errors give the line and column."""
    try:
        return tomllib.loads(re.sub(r"\r\n?|\Z", "\n", _read_text(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        # The line is not quoted and the cause is not chained, because they may contain a secret.
        raise CaseNotionError(f"The file is not valid TOML: {error}.") from None


def read_key_file(path: PathLike) -> str:
    """Return the secret in the file ``path``, without surrounding whitespace."""
    with wrap_read_errors(path) as key_path:
        return _read_text(key_path).strip()


def _read_text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(_MAX_FILE_BYTES + 1)
    if len(data) > _MAX_FILE_BYTES:
        raise CaseNotionError("The file is over 1 MB, the limit for configuration and key files.")
    return transcode_to_utf8(data, advice="Save the file as UTF-8.").decode()
