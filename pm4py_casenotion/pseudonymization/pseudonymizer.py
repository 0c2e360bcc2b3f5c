"""Decide what a pseudonymized output may show, and replace everything else.

The policy is an allowlist. A column is hashed unless it is known to hold labels, times or
quantities, and a word in a label is hashed unless `vocabulary` knows that it is not a name.
`find_leaks` checks a finished output independently of how it was produced.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from pm4py_casenotion.core.columns import Role, find_candidate_columns, normalize_column_name
from pm4py_casenotion.core.label_encoding import decode_labels, encode_labels, to_label
from pm4py_casenotion.events.placeholders import find_placeholders
from pm4py_casenotion.io.text_conversion import is_missing
from pm4py_casenotion.pseudonymization.hashing import compute_pseudonym, pseudonymize_column
from pm4py_casenotion.pseudonymization.identifier_columns import (
    has_identifier_like_name,
    is_numeric_column,
    may_contain_identifiers,
)
from pm4py_casenotion.pseudonymization.tokens import (
    PhraseIndex,
    Token,
    normalize_text,
    split_tokens,
)
from pm4py_casenotion.pseudonymization.vocabulary import WordClass, classify_word

type _Mode = Literal["label", "readable", "message"]

_PERSON_NOUN = (
    "(?:user|resource|person|people|employee|staff|student|teacher|patient|member|customer|client|"
    "vendor|supplier|owner|author|approver|manager|agent|assignee|profile|account)s?"
)
_PERSON_COLUMN = re.compile(rf"({_PERSON_NOUN}(id|name)?|(first|last|full|sur)name|edby|e?mail)$")
_LABEL_COLUMNS = ("lifecycletransition", "lifecycle", "currency", "casecurrency", "waers")
_TIME_COLUMNS = ("starttimestamp", "starttime", "timestart")
_NAME_COLUMNS = ("case", "user", "object", "vendor", "other_case", "other_user")
_RESERVED_WORDS = ("user", "provider", "case", "event", "none")
_MONTH_NAMES = ("march", "april", "may", "june", "august")
_HONORIFICS = ("mr", "mrs", "ms", "miss", "dr", "prof", "sir")
_ID_PREFIX = re.compile(rf"(?:(?:{_PERSON_NOUN}|case|id|by)[\W_]{{1,2}}|['\"])$", re.IGNORECASE)
_ORDINAL_PREFIX = re.compile(
    r"(?<![a-z])(?:step|page|quiz|level|week|day|part|stage|phase|round|chapter|lesson|unit|"
    r"version|attempt|cluster)[ _-]?$",
    re.IGNORECASE,
)
_UNIT_SUFFIX = re.compile(r" ?%| (?!(?:is|was|has|does)\b)[a-z]+s\b| (?:h|min|s|d|of)\b")
_NAME_SEPARATORS = ("", " ", ".", ". ", "-", "_", "'", "’", "+")
_CONTEXT_LENGTH = 20
_MAX_SHORT_LENGTH = 4
"""Numbers and ids up to this length also occur as counts and years."""
_MIN_LONG_NUMBER_LENGTH = 7
_MIN_NAME_PART_LENGTH = 3


class Pseudonymizer:
    """Replace the names and identifiers of `frame` with keyed hashes.

    :param key: the HMAC key.
    :param people: columns of people, besides those that are named like one.
    :param identifiers: other columns to hash regardless of their type, such as the case id.
    :param labels: columns to hash word by word, besides the activity and lifecycle columns.
    :param unchanged: columns of times and quantities, besides those that are recognized.
    :param readable_keys: columns in which only known identifiers and addresses are replaced.
    :param readable_labels: labels or words that the user declares free of names.
    :param names: names of people that need not occur in `frame`.
    :param secrets: other text to replace wherever it occurs, such as a file name.
    :param placeholders: the values that denote a missing user, which are kept.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        key: str,
        *,
        people: Collection[Any] = (),
        identifiers: Collection[Any] = (),
        labels: Collection[Any] = (),
        unchanged: Collection[Any] = (),
        readable_keys: Collection[Any] = (),
        readable_labels: Iterable[str] = (),
        names: Iterable[str] = (),
        secrets: Iterable[str] = (),
        placeholders: Sequence[str] | None = None,
    ) -> None:
        compute_pseudonym("", key)  # raises for an invalid key
        self._key, self._placeholders = key, placeholders

        def find_columns(role: Role) -> set[Any]:
            return {name for name in frame if find_candidate_columns([name], role)}

        def match_columns(normalized_names: Collection[str]) -> set[Any]:
            return {name for name in frame if normalize_column_name(name) in normalized_names}

        people = {*people, *find_columns("user") - {*readable_keys, *labels}}
        identifiers = {*people, *identifiers, *find_columns("case_id")}
        labels = {
            *labels,
            *find_candidate_columns(frame, "activity"),
            *match_columns(_LABEL_COLUMNS),
        }
        unchanged = {*unchanged, *find_candidate_columns(frame, "timestamp")}
        unchanged |= match_columns(_TIME_COLUMNS)
        self.label_columns: dict[Any, _Mode] = {
            name: "readable" if name in readable_keys else "label"
            for name in frame
            if name in (*labels, *readable_keys) and name not in identifiers
        }
        """The columns that are hashed word by word."""
        self.hidden_columns = [
            name
            for name in frame
            if name in identifiers
            or (
                name not in (*self.label_columns, *unchanged) and _may_identify(frame, name, people)
            )
        ]
        """The columns whose values are hashed whole."""
        self.replaced_words: set[str] = set()
        """The parts of labels that were replaced only because they might be names."""
        people |= {
            name
            for name in self.hidden_columns
            if _PERSON_COLUMN.search(normalize_column_name(name))
        }

        self._readable_phrases, self._people, self._values = (PhraseIndex() for _ in range(3))
        self._leak_phrases = PhraseIndex()
        self._name_parts: set[str] = set()
        self._schema_words = {token.key for name in frame for token in _tokenize_text(str(name))}
        for label in readable_labels:
            self._readable_phrases.add_phrase(_tokenize_text(label), label)
        for name in (
            *self._collect_values(frame, [name for name in frame if name in people]),
            *names,
        ):
            self._add_person(name)
        for secret in secrets:
            self._people.add_phrase(tokens := _tokenize_text(secret), secret)
            self._leak_phrases.add_phrase(tokens, secret)
        readable_values = set(self._collect_values(frame, [*readable_keys]))
        for value in self._collect_values(
            frame, [name for name in self.hidden_columns if name not in people]
        ):
            if value not in readable_values:
                self._add_value(value)

    def pseudonymize_frame(
        self, frame: pd.DataFrame, columns: Collection[Any] | None = None
    ) -> pd.DataFrame:
        """Return `frame` with pseudonyms in `columns`; by default in all that need them."""
        frame = frame.copy(deep=False)
        for name in frame.columns if columns is None else columns:
            if name in self.hidden_columns:
                frame[name] = self.pseudonymize_column(frame[name])
            elif name in self.label_columns and _needs_word_replacement(frame[name]):
                codes, labels = encode_labels(frame[name])
                replaced = [
                    self._replace_words(label, self.label_columns[name]) for label in labels
                ]
                if replaced != list(labels):
                    frame[name] = pd.Series(decode_labels(replaced, codes), frame.index)
        return frame

    def pseudonymize_column(self, values: pd.Series) -> pd.Series:
        """Return `values` as pseudonyms. Placeholders such as NONE are unchanged."""
        placeholders = find_placeholders(encode_labels(values)[1], self._placeholders)
        return pseudonymize_column(values, self._key, keep=placeholders)

    def pseudonymize_label(self, label: str, column: Any = None) -> str:
        """Return `label` as `pseudonymize_frame` writes it in `column`."""
        if column in self.hidden_columns:
            return str(self.pseudonymize_column(pd.Series([label])).iloc[0])
        return self._replace_words(label, self.label_columns.get(column, "label"))

    def pseudonymize_column_name(self, name: str) -> str:
        """Return the column name `name` without known identifiers."""
        return self._replace_words(name, "readable") if self._find_leaks(name, ()) else name

    def pseudonymize_message(self, text: str, names: Collection[str] = ()) -> str:
        """Return the sentence `text` about the original log, with its counts and amounts intact.

        :param names: short ids that `text` is known to mention.
        """
        return self._replace_words(text, "message", names)

    def pseudonymize_table(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return `table`, a result computed from the original log, with pseudonyms."""
        name_columns = [name for name in table if name in (*_NAME_COLUMNS, *self.hidden_columns)]
        row_names = [
            {to_label(value) for value in row if pd.notna(value)}
            for row in table[name_columns].to_numpy(object)
        ]
        result = table.copy()
        for name, values in table.items():
            if name in name_columns or (is_numeric_column(values) and self._has_ids(values)):
                result[name] = self.pseudonymize_column(values)
            elif _is_text_column(values):
                result[name] = [
                    value
                    if is_missing(value) or isinstance(value, datetime)
                    else self.pseudonymize_message(str(value), names)
                    for value, names in zip(values, row_names, strict=True)
                ]
        return result

    def find_leaks(self, text: str, own_text: str = "") -> list[str]:
        """Return the known identifiers and the e-mail addresses in `text`.

        :param own_text: text without names, such as a time zone, whose words are not name parts.
        """
        own_words = {token.key for token in _tokenize_text(own_text)} if own_text else set()
        return self._find_leaks(text, self._schema_words | own_words)

    def _find_leaks(self, text: str, own_words: Collection[str]) -> list[str]:
        text = normalize_text(text)
        tokens = split_tokens(text)
        spans = self._find_leak_spans(tokens, own_words)
        readable = self._mark_readable(tokens)
        return [
            text[tokens[start].start : tokens[end - 1].end]
            for start, end in spans
            if not readable.issuperset(range(start, end))
        ]

    def _find_leak_spans(
        self, tokens: Sequence[Token], own_words: Collection[str] = ()
    ) -> Iterator[tuple[int, int]]:
        for start, end, _ in self._leak_phrases.find_phrases(tokens):
            yield start, end
        for index, token in enumerate(tokens):
            is_part = token.key in self._name_parts and token.key not in own_words
            if token.kind == "email" or (is_part and classify_word(token.key) == WordClass.UNKNOWN):
                yield index, index + 1

    def _collect_values(self, frame: pd.DataFrame, columns: Iterable[Any]) -> Iterator[str]:
        """Yield the distinct values of each of `columns`, without placeholders."""
        for name in columns:
            labels = encode_labels(frame[name])[1]
            yield from labels[~labels.isin(find_placeholders(labels, self._placeholders))].tolist()

    def _add_person(self, name: str) -> None:
        tokens = _tokenize_text(name)
        if not tokens or name.strip().lower() in _RESERVED_WORDS:
            return
        self._people.add_phrase(tokens, name)
        words = _tokenize_text(name.partition("@")[0]) if "@" in name else tokens
        if any(token.kind == "number" for token in words) and len(words) > 1:
            words = words[:2] if words[1].kind == "word" else []  # "user" of user_7 is no name
        keys = [token.key for token in words if token.kind == "word"]
        self._name_parts.update(key for key in keys if len(key) >= _MIN_NAME_PART_LENGTH)
        if len(keys) > 1:
            self._name_parts.add("".join(keys))
        # An output's own text contains short numbers and dictionary words.
        key_length = sum(len(token.key) for token in tokens)
        is_word = len(tokens) == 1 and classify_word(tokens[0].key) != WordClass.UNKNOWN
        min_length = _MAX_SHORT_LENGTH + 1 if tokens[0].kind == "number" else _MAX_SHORT_LENGTH
        is_numbered_noun = [token.kind for token in tokens] == ["word", "number"] and (
            _ORDINAL_PREFIX.match(tokens[0].key)
        )
        if not (is_word or is_numbered_noun) and (key_length >= min_length or not name.isascii()):
            self._leak_phrases.add_phrase(tokens, name)

    def _add_value(self, value: str) -> None:
        tokens = _tokenize_text(value)
        numbers = [token.key for token in tokens if token.kind == "number"]
        word_class = max(
            (classify_word(token.key) for token in tokens if token.kind != "number"),
            default=WordClass.COMMON,
        )
        if numbers or word_class > WordClass.PROCESS:
            self._values.add_phrase(tokens, value)
        is_long_number = any(key.isdigit() and len(key) > _MAX_SHORT_LENGTH for key in numbers)
        is_name = (
            word_class == WordClass.UNKNOWN and len(tokens) > 1 and len(value) > _MAX_SHORT_LENGTH
        )
        if is_long_number or is_name:
            self._leak_phrases.add_phrase(tokens, value)

    def _mark_readable(self, tokens: Sequence[Token]) -> set[int]:
        matches = self._readable_phrases.find_phrases(tokens)
        return {index for start, end, _ in matches for index in range(start, end)}

    def _replace_words(self, original: str, mode: _Mode, names: Collection[str] = ()) -> str:
        """Return `original` with a pseudonym for each known identifier and each unsafe span."""
        text = normalize_text(original)
        tokens = split_tokens(text)
        readable = self._mark_readable(tokens)
        spans: list[tuple[int, int, str | None]] = []
        is_free = [
            index not in readable and token.kind != "pseudonym"
            for index, token in enumerate(tokens)
        ]
        for start, end, name in self._find_identifiers(text, tokens, mode, names):
            # A readable word must not expose the rest of an identifier that contains it.
            is_covered = any(start < other[1] and other[0] < end for other in spans)
            if any(is_free[start:end]) and not is_covered:
                spans.append((start, end, name))
                is_free[start:end] = [False] * (end - start)
        is_unsafe = [
            free and self._is_unsafe(text, tokens, index, mode)
            for index, free in enumerate(is_free)
        ]
        if mode == "label":
            _extend_unsafe_tokens(text, tokens, is_unsafe, is_free)
        spans += [
            (start, end, None) for start, end in _group_unsafe_tokens(text, tokens, is_unsafe)
        ]
        pieces, cursor = [], 0
        for start, end, known_name in sorted(spans, key=lambda span: span[0]):
            span_text = text[tokens[start].start : tokens[end - 1].end]
            if known_name is None and mode == "label":
                self.replaced_words.add(span_text)
                if not span_text.isdigit() or len(span_text) > _MAX_SHORT_LENGTH:
                    self._values.add_phrase(tokens[start:end], span_text)
            pieces += [
                text[cursor : tokens[start].start],
                compute_pseudonym(known_name or span_text, self._key),
            ]
            cursor = tokens[end - 1].end
        return "".join([*pieces, text[cursor:]]) if pieces else original

    def _find_identifiers(
        self, text: str, tokens: Sequence[Token], mode: _Mode, names: Collection[str]
    ) -> list[tuple[int, int, str]]:
        """Return the token spans of known identifiers, longest first."""
        certain_names = PhraseIndex()
        for name in names:
            certain_names.add_phrase(_tokenize_text(name), name)
        values = self._values if mode == "message" else self._leak_phrases
        matches = []
        for index in (self._people, certain_names, values):
            for start, end, name in index.find_phrases(tokens):
                first, last = tokens[start], tokens[end - 1]
                prefix = text[max(0, first.start - _CONTEXT_LENGTH) : first.start]
                is_number = all(token.kind == "number" for token in tokens[start:end])
                is_short = len(name) <= (_MAX_SHORT_LENGTH if is_number else 1)
                if is_short or (is_number and not name.replace("_", "").isdigit()):
                    is_quantity = _ORDINAL_PREFIX.search(prefix) or _UNIT_SUFFIX.match(
                        text, last.end
                    )
                    needs_prefix = index is values or not is_number
                    if is_quantity or (needs_prefix and not _ID_PREFIX.search(prefix)):
                        continue
                matches.append((start, end, name))
        return sorted(matches, key=lambda match: match[0] - match[1])

    def _is_unsafe(self, text: str, tokens: Sequence[Token], index: int, mode: _Mode) -> bool:
        """Return whether the token at `index` cannot be shown to be free of names."""
        token = tokens[index]
        if token.kind == "email":
            return True
        if token.kind == "number":
            if mode == "label":
                return _is_identifying_number(text, tokens, index)
            digits = token.key.replace(",", "")
            is_long = token.key.isdigit() and len(digits) >= _MIN_LONG_NUMBER_LENGTH
            return mode == "message" and (is_long or digits in self._long_numbers)
        word_class, is_name_part = classify_word(token.key), token.key in self._name_parts
        if mode == "readable":
            return is_name_part and word_class >= WordClass.NAME_LIKE
        if not token.text.isascii() or (
            index and tokens[index - 1].key in _HONORIFICS and token.text.istitle()
        ):
            return True
        is_plain = token.text.islower() and text[token.start - 1 : token.start] in " ("
        if (
            mode == "message"
            and (is_plain or token.key in _MONTH_NAMES)
            and word_class < WordClass.UNKNOWN
        ):
            return False
        if is_name_part and word_class and not (is_plain and word_class == WordClass.PROCESS):
            return True
        is_schema_word = mode == "message" and token.key in self._schema_words
        return (
            word_class > WordClass.PROCESS and not is_schema_word and token.key not in _HONORIFICS
        )

    @cached_property
    def _long_numbers(self) -> set[str]:
        """The numeric identifiers, which a mean or a median shows with thousands separators."""
        return {key for key in self._leak_phrases.phrases if key.isdigit()}

    def _has_ids(self, values: pd.Series) -> bool:
        """Return whether the numbers `values` are ids. A check may rename a hidden column."""
        labels = encode_labels(values)[1]
        known_count = sum(
            label in self._values.phrases or label in self._people.phrases for label in labels
        )
        return has_identifier_like_name(values.name) or (
            2 * known_count > len(labels) and may_contain_identifiers(values)
        )


def _tokenize_text(text: str) -> list[Token]:
    return split_tokens(normalize_text(text))


def _is_text_column(values: pd.Series) -> bool:
    return not is_numeric_column(values) and values.dtype.kind not in "bmM"


def _needs_word_replacement(values: pd.Series) -> bool:
    return _is_text_column(values) or values.dtype.kind in "iu"


def _may_identify(frame: pd.DataFrame, name: Any, people: Collection[Any]) -> bool:
    """Return whether the column `name` may contain names or identifiers."""
    values = frame[name]
    if not is_numeric_column(values):
        return _is_text_column(values)
    is_own_output = str(name).startswith("casenotion:") and values.dtype.kind == "f"
    return (may_contain_identifiers(values) and not is_own_output) or any(
        values.equals(frame[column]) for column in people
    )


def _get_separator(text: str, tokens: Sequence[Token], index: int) -> str:
    """Return the text between the tokens at `index - 1` and `index`."""
    return text[tokens[index - 1].end : tokens[index].start]


def _is_identifying_number(text: str, tokens: Sequence[Token], index: int) -> bool:
    """Return whether the number at `index` is part of a long number, a date or a code."""

    def count_digits(position: int) -> int:
        return sum(map(str.isdigit, tokens[position].text))

    digit_count = count_digits(index)
    if index and not _get_separator(text, tokens, index) and digit_count > 2:
        return True
    for step in (-1, 1):
        position = index + step
        while 0 <= position < len(tokens):
            separator = _get_separator(text, tokens, max(position, position - step))
            if tokens[position].kind == "number" and len(separator) <= 3:
                digit_count += count_digits(position)
            elif separator or len(tokens[position].text) > 2:  # letters within a hexadecimal code
                break
            position += step
    return digit_count > _MAX_SHORT_LENGTH


def _extend_unsafe_tokens(
    text: str, tokens: Sequence[Token], is_unsafe: list[bool], is_free: Sequence[bool]
) -> None:
    """Mark the tokens that may belong to the same name or code as an adjacent unsafe token."""
    pending = [(index, True) for index, unsafe in enumerate(is_unsafe) if unsafe]
    while pending:
        index, is_origin = pending.pop()
        for neighbor in (index - 1, index + 1):
            if not (0 <= neighbor < len(tokens) and is_free[neighbor]) or is_unsafe[neighbor]:
                continue
            separator, token = _get_separator(text, tokens, max(index, neighbor)), tokens[neighbor]
            is_initial = token.kind == "word" and len(token.text) == 1 and token.text != "a"
            is_code = not separator and (token.kind == "number" or len(token.text) == 1)
            is_surname = neighbor > index and (
                classify_word(token.key) == WordClass.PROCESS
                or (token.text.istitle() and tokens[index].text.istitle())
            )
            is_name = is_origin and token.kind == "word" and (is_surname or separator == ".")
            if separator in _NAME_SEPARATORS and (is_name or is_initial or is_code):
                is_unsafe[neighbor] = True
                pending.append((neighbor, False))


def _group_unsafe_tokens(
    text: str, tokens: Sequence[Token], is_unsafe: Sequence[bool]
) -> list[tuple[int, int]]:
    """Return the start and end index of each run of unsafe tokens."""
    spans: list[tuple[int, int]] = []
    for index in (index for index, unsafe in enumerate(is_unsafe) if unsafe):
        if (
            spans
            and spans[-1][1] == index
            and not set(_get_separator(text, tokens, index)) & set("/?=&,;")
        ):
            spans[-1] = (spans[-1][0], index + 1)
        else:
            spans.append((index, index + 1))
    return spans
