"""Split text into words and numbers, and find known phrases among them."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple
from urllib.parse import unquote

# Scripts that are written without spaces: Thai to Myanmar, Khmer, kana, Han and Hangul.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_TOKEN = re.compile(
    r"(?P<pseudonym>id_[0-9a-f]{16})"
    r"|(?P<email>(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+)"
    r"|(?P<number>\d{4}-\d\d-\d\d(?!\d)|\d\d?(?::\d\d){1,2}(?!\d)"
    r"|\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)*)"
    rf"|(?P<word>[{_UNSPACED}]|(?:(?!id_[0-9a-f]{{16}})[^\W\d_{_UNSPACED}])+)"
)
_CAMEL_CASE_PART = re.compile("U?l+|U+(?!l)")
_MAX_PHRASE_LENGTH = 40


class Token(NamedTuple):
    """A span of text. `key` is its form for comparisons, without letter case and accents."""

    kind: Literal["pseudonym", "email", "number", "word"]
    text: str
    key: str
    start: int
    end: int


def normalize_text(text: str) -> str:
    """Return `text` in NFKC form, percent-decoded twice: a nested URL encodes @ as %2540."""
    return unicodedata.normalize("NFKC", unquote(unquote(text)))


def split_tokens(text: str) -> list[Token]:
    """Return the tokens of the normalized `text`.

    >>> [token.key for token in split_tokens("OpenJürgenInbox_12 田中")]
    ['open', 'jurgen', 'inbox', '12', '田', '中']
    """
    tokens = []
    for match in _TOKEN.finditer(text):
        kind, value, spans = match.lastgroup, match[0], [match.span()]
        if kind == "word" and not (value.islower() or value.isupper() or value.istitle()):
            shape = "".join("U" if letter.isupper() else "l" for letter in value)
            spans = [
                (match.start() + part.start(), match.start() + part.end())
                for part in _CAMEL_CASE_PART.finditer(shape)
            ]
        for start, end in spans:
            tokens.append(Token(kind, text[start:end], _fold_text(text[start:end]), start, end))  # type: ignore[arg-type]
    return tokens


def _fold_text(text: str) -> str:
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in decomposed if not unicodedata.combining(letter))


class PhraseIndex:
    """Phrases, matched by their tokens regardless of letter case, accents and separators."""

    def __init__(self) -> None:
        self.phrases: dict[str, str] = {}
        self._max_length = 0

    def add_phrase(self, tokens: Sequence[Token], phrase: str) -> None:
        """Index `phrase` under `tokens`, unless an earlier phrase has them."""
        self.phrases.setdefault(" ".join(token.key for token in tokens), phrase)
        self._max_length = min(max(self._max_length, len(tokens)), _MAX_PHRASE_LENGTH)

    def find_phrases(self, tokens: Sequence[Token]) -> Iterator[tuple[int, int, str]]:
        """Yield the start index, end index and phrase of each leftmost longest match."""
        keys, start = [token.key for token in tokens], 0
        while start < len(keys):
            for end in range(min(len(keys), start + self._max_length), start, -1):
                if (phrase := self.phrases.get(" ".join(keys[start:end]))) is not None:
                    yield start, end, phrase
                    start = end - 1
                    break
            start += 1
