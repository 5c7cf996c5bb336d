from pydantic import field_validator

from chartlake.settings.group import SettingsGroup


class TextFileSettings(SettingsGroup):
    """Text files"""

    text_encoding: str | None = None
    """The encoding of the site's tables, rules and text notes, and of the input of `code`, such as `gbk` or `big5`. By
    default UTF-8, UTF-16, GBK or Windows-1252 is detected, which a file with a single Chinese word can defeat."""

    @field_validator("text_encoding")
    @classmethod
    def _is_known(cls, name: str | None) -> str | None:
        try:
            "text".encode(name or "utf-8")
        except LookupError:
            raise ValueError("it is no known encoding. Give a name such as utf-8, gbk or cp1252") from None
        return name
