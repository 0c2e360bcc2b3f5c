"""Measure, truncate and wrap labels. Widths are in points."""

import functools
import re
import unicodedata

from matplotlib import font_manager

FONT_FAMILY = "DejaVu Sans"
FONT_SIZE = 9.0
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# Bidirectional controls would reverse the text that follows a label.
_DIRECTION_CONTROLS = re.compile("[\u202a-\u202e\u2066-\u2069]")
_WORD = re.compile(r"[^\s_/-]*[\s_/-]+|[^\s_/-]+")
_MAX_LINE_LENGTH = 400
_MISSING_GLYPH_EMS = 1.15


def sanitize_text(text: object) -> str:
    """Return `text` without the characters that XML or UTF-8 cannot represent."""
    return _UNPRINTABLE.sub("\ufffd", _DIRECTION_CONTROLS.sub("", str(text)))


def measure_text_width(text: str, font_size: float = FONT_SIZE) -> float:
    """Return an upper bound on the width of `text`: browser fonts are narrower than ours."""
    return font_size * sum(map(_measure_glyph_advance, text))


def truncate_text(text: object, width: float, font_size: float = FONT_SIZE) -> str:
    """Return `text` as one line of at most `width` points.

    The middle is elided, because labels often differ only at the end.

    >>> truncate_text("Record the goods receipt, second attempt", 120)
    'Record the good…attempt'
    """
    line = " ".join(sanitize_text(text).split())
    if len(line) <= _MAX_LINE_LENGTH and measure_text_width(line, font_size) <= width:
        return line
    available_ems = width / font_size - _measure_glyph_advance("…")
    tail = _take_prefix(line[::-1], available_ems / 3)[::-1]
    head = _take_prefix(line, available_ems - measure_text_width(tail, 1))
    return f"{head.rstrip()}…{tail.lstrip()}"


def wrap_text(
    text: object, width: float, max_line_count: int = 2, font_size: float = FONT_SIZE
) -> list[str]:
    """Wrap `text` to at most `max_line_count` lines, breaking between words if possible.

    >>> wrap_text("free_floating_dashboard", 80)
    ['free_floating_', 'dashboard']
    """
    remainder, lines = " ".join(sanitize_text(text).split()), list[str]()
    while len(lines) < max_line_count - 1 and len(
        prefix := _take_prefix(remainder, width / font_size)
    ) < len(remainder):
        words = "".join(_WORD.findall(remainder[: len(prefix) + 1])[:-1])
        line = words if len(words) > len(prefix) / 3 else prefix
        lines.append(line.rstrip())
        remainder = remainder[len(line) :].lstrip()
    return [*lines, truncate_text(remainder, width, font_size)]


def _take_prefix(text: str, width_ems: float) -> str:
    """Return the longest prefix of `text` that fits in `width_ems`."""
    for index, character in enumerate(text[:_MAX_LINE_LENGTH]):
        width_ems -= _measure_glyph_advance(character)
        if width_ems < -1e-9:
            return text[:index]
    return text[:_MAX_LINE_LENGTH]


@functools.cache
def _measure_glyph_advance(character: str) -> float:
    """Return the horizontal advance of `character`, in ems."""
    font = font_manager.get_font(font_manager.findfont(FONT_FAMILY))
    if not font.get_char_index(ord(character)):
        return 0 if unicodedata.combining(character) else _MISSING_GLYPH_EMS
    font.set_size(100, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 65536 / 100
