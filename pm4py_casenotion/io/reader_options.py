"""Make the reader options in error messages valid for the verbs, which nest them in a mapping."""

import re
from collections.abc import Container, Iterator
from contextlib import contextmanager

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.registry import get_variant_options, get_variants

LITERAL_PATTERN = r"""'[^']*'|"[^"]*"|\[[^\]]*\]|-?\d+(?:\.\d+)?|True|False|\.\.\."""
# Quoted text is matched first, so that user data stays unchanged.
_ASSIGNMENT = re.compile(rf"(?<!\w)'[^']*'|(?<![\w/.-])(?P<name>\w+)=(?P<value>{LITERAL_PATTERN})")


@contextmanager
def qualify_reader_options(verb_options: Container[str]) -> Iterator[None]:
    """Rewrite ``year=2016`` as ``reader_options={'year': 2016}`` in the errors of the block.

    :param verb_options: the options that the caller accepts directly, which are not rewritten.
    """
    try:
        yield
    except CaseNotionError as error:
        readers = get_variants("readers").values()
        declared = {name for reader in readers for name in get_variant_options(reader)}

        def qualify_assignment(match: re.Match[str]) -> str:
            if match["name"] not in declared or match["name"] in verb_options:
                return match[0]
            return f"reader_options={{{match['name']!r}: {match['value']}}}"

        error.args = (_ASSIGNMENT.sub(qualify_assignment, str(error)),)
        raise
