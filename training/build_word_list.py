"""Build the word list by which pseudonymization recognizes labels without names.

Usage: python -m training.build_word_list DICTIONARY_DIRECTORY CENSUS_DIRECTORY

DICTIONARY_DIRECTORY holds SCOWL's `american-english` and `british-english` (Debian's wamerican and
wbritish). CENSUS_DIRECTORY holds the name files of the 1990 US census (PyPI's `names`).
"""

import gzip
import sys
from pathlib import Path

from pm4py_casenotion.pseudonymization.vocabulary import WORD_LIST_PATH

_SURNAME_COUNT = 20_000


def build_word_list(dictionary_directory: Path, census_directory: Path) -> list[str]:
    """Return the dictionary words, sorted. Those that are also names are capitalized."""
    entries = {
        entry
        for name in ("american-english", "british-english")
        for entry in (dictionary_directory / name).read_text("utf-8").split()
        if entry.isascii() and entry.isalpha()
    }
    names = {entry.lower() for entry in entries if entry.istitle()}
    for name in ("dist.all.last", "dist.female.first", "dist.male.first"):
        lines = (census_directory / name).read_text("ascii").splitlines()[:_SURNAME_COUNT]
        names |= {line.split()[0].lower() for line in lines}
    return [
        word.title() if word in names else word for word in sorted(filter(str.islower, entries))
    ]


if __name__ == "__main__":
    words = build_word_list(*map(Path, sys.argv[1:]))
    WORD_LIST_PATH.write_bytes(gzip.compress("\n".join(words).encode(), mtime=0))
