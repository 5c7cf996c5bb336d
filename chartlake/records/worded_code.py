"""The base of the codes that are shown to people in both languages."""

from enum import StrEnum
from typing import Self


class WordedCode(StrEnum):
    """Each member is declared with its code, its English wording and its Chinese wording."""

    english: str
    chinese: str

    def __new__(cls, code: str, english: str, chinese: str) -> Self:
        member = str.__new__(cls, code)
        member._value_, member.english, member.chinese = code, english, chinese
        return member

    @classmethod
    def known(cls, code: str) -> Self | None:
        """None for a code that a later release wrote."""
        return next((member for member in cls if member == code), None)
