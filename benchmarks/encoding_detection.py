"""Measure encoding detection on synthetic logs whose labels come from gettext catalogs.

python -m benchmarks.encoding_detection [LOCALE_DIRECTORY]
"""

import argparse
import gettext
import random
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path

from pm4py_casenotion import CaseNotionError, CaseNotionWarning
from pm4py_casenotion.io.decoding import transcode_to_utf8

ENCODING_BY_LANGUAGE = {
    "Windows-1252": dict.fromkeys(("de", "fr", "es", "pt", "it", "nl", "sv", "da", "fi"), "cp1252"),
    "Other Latin": {"pl": "cp1250", "cs": "cp1250", "hu": "cp1250", "tr": "cp1254", "lt": "cp1257"},
    "Other alphabets": {"ru": "cp1251", "uk": "cp1251", "el": "cp1253", "he": "cp1255"},
    "CJK": {"ja": "cp932", "zh_CN": "gb18030", "ko": "cp949", "zh_TW": "big5"},
}
ASCII_LABELS = ["login", "search", "logout", "home"]
NON_ASCII_LABEL_COUNTS = (1, 3, 8, 20)
REPETITION_COUNT = 5
ROW_COUNT = 200
MAX_LABEL_LENGTH = 30


def load_labels(locale_directory: Path, language: str, encoding: str) -> list[str]:
    """Return the short, non-ASCII translations of ``language`` that ``encoding`` represents."""
    translations: set[str] = set()
    for path in (locale_directory / language).glob("LC_MESSAGES/*.mo"):
        with path.open("rb") as file, suppress(UnicodeError):
            translations.update(vars(gettext.GNUTranslations(file))["_catalog"].values())
    return sorted(
        text
        for text in translations
        if len(text) <= MAX_LABEL_LENGTH
        and not text.isascii()
        and text.replace(" ", "").isalpha()
        and text.encode(encoding, "replace").decode(encoding) == text
    )


def generate_csv(labels: list[str], rng: random.Random) -> str:
    """Return a click log whose activities are drawn from ``labels`` and ``ASCII_LABELS``."""
    activities = rng.choices(labels + ASCII_LABELS, k=ROW_COUNT)
    return "user,activity,timestamp\n" + "".join(
        f"u{rng.randrange(50)},{activity},2024-03-04 09:{rng.randrange(60):02}:00\n"
        for activity in activities
    )


def classify_decoding(text: str, encoding: str) -> str:
    """Return whether ``text`` in ``encoding`` is decoded correctly, incorrectly or rejected."""
    try:
        decoded = transcode_to_utf8(text.encode(encoding), advice="").decode()
    except CaseNotionError:
        return "rejected"
    return "correct" if decoded == text else "incorrect"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locale_directory", type=Path, nargs="?", default="/usr/share/locale")
    locale_directory = parser.parse_args().locale_directory
    warnings.simplefilter("ignore", CaseNotionWarning)
    rng = random.Random(2)  # The prior of Windows-1252 was chosen with seed 0.
    for group, encodings in ENCODING_BY_LANGUAGE.items():
        outcomes: Counter[str] = Counter()
        for language, encoding in encodings.items():
            labels = load_labels(locale_directory, language, encoding)
            if len(labels) < max(NON_ASCII_LABEL_COUNTS):
                parser.error(f"{locale_directory} has only {len(labels)} labels for {language!r}.")
            for label_count in NON_ASCII_LABEL_COUNTS * REPETITION_COUNT:
                text = generate_csv(rng.sample(labels, label_count), rng)
                outcomes[classify_decoding(text, encoding)] += 1
        print(group, dict(sorted(outcomes.items())))


if __name__ == "__main__":
    main()
