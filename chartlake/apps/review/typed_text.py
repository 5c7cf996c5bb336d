"""Brings what a reviewer typed, with any input method, to the form in which it is stored."""

import re
import unicodedata

from chartlake.apps.review.refusals import InvalidDecision
from chartlake.apps.review.wording import Message

_LONGEST = 2000
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
# Brackets and commas in a Chinese name are printed wide.
_IN_WORDS = {code: plain for code, plain in _FULL_WIDTH.items() if chr(plain).isalnum()}
_WORDED_COLUMNS = ("name", "text")
_POINT = re.compile(r"(?<=\d)[。．](?=\d)")
_FLAGS = {
    "high": ("high", "h", "hh", "↑", "↑↑", "⬆", "▲", "高", "偏高", "升高", "增高"),
    "low": ("low", "l", "ll", "↓", "↓↓", "⬇", "▼", "低", "偏低", "降低"),
    "abnormal": ("abnormal", "a", "*", "!", "异常", "異常"),
}


def one_line(text: str | None) -> str | None:
    return " ".join((text or "").split()) or None


def stored_form(column: str, text: str | None) -> str | None:
    tidy = one_line(text) or ""
    if len(tidy) > _LONGEST or any(unicodedata.category(character) in ("Cc", "Cs") for character in tidy):
        raise InvalidDecision(Message("A value is plain text of at most {count} characters.", count=_LONGEST))
    plain = _POINT.sub(".", tidy).translate(_IN_WORDS if column in _WORDED_COLUMNS else _FULL_WIDTH)
    return _flag(plain) if column == "flag" and plain else plain or None


def _flag(text: str) -> str:
    for flag, spellings in _FLAGS.items():
        if text.lower().removesuffix("\ufe0f") in spellings:
            return flag
    raise InvalidDecision(Message("The flag is high (↑, H), low (↓, L), abnormal (*) or empty."))
