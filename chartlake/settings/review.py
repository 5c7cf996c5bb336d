import re
from typing import Any

from pydantic import Field, SecretStr, field_validator

from chartlake.settings.group import SettingsGroup

_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{16,}")


class ReviewSettings(SettingsGroup):
    """Review"""

    review_tokens: dict[str, SecretStr] = Field(default={})
    """Each reviewer's name and token. In a variable: `name=token,name=token`. With none, one is made at the start."""
    review_sample: float = Field(default=0.01, ge=0, le=1)
    """The share of accepted values that is queued for a spot check."""

    @field_validator("review_tokens", mode="before")
    @classmethod
    def _split_pairs(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        pairs = [pair.partition("=") for pair in re.split(r"[,;\n]", given) if pair.strip()]
        tokens = {name.strip(): token.strip() for name, _, token in pairs}
        if len(tokens) < len(pairs):
            raise ValueError("a name is given twice")
        return tokens

    @field_validator("review_tokens")
    @classmethod
    def _require_strong_tokens(cls, tokens: dict[str, SecretStr]) -> dict[str, SecretStr]:
        secrets = {token.get_secret_value() for token in tokens.values()}
        if not all(name.strip() for name in tokens) or not all(map(_TOKEN.fullmatch, secrets)):
            raise ValueError("each reviewer needs a name and a token of at least 16 letters and digits")
        if len(secrets) < len(tokens):
            raise ValueError("two reviewers have the same token")
        return tokens
