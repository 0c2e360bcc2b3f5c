"""The exception and the warning that this package raises for its users."""

import os
import warnings
from pathlib import Path

_PACKAGE_PATH_PREFIX = f"{Path(__file__).parents[1]}{os.sep}"


class CaseNotionError(ValueError):
    """Invalid input. The message names the parameter, the value received and the fix."""


class CaseNotionWarning(UserWarning):
    """Irregular input that was handled in a way that may affect the result."""


def warn(message: str) -> None:
    """Issue ``message`` as a warning attributed to the first caller outside this package."""
    warnings.warn(
        message, CaseNotionWarning, stacklevel=2, skip_file_prefixes=(_PACKAGE_PATH_PREFIX,)
    )
