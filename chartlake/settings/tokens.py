"""Bearer tokens by their holder's name."""

import hmac
import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, SecretStr

_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{16,}")


def _split_pairs(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    pairs = [pair.partition("=") for pair in re.split(r"[,;\n]", given) if pair.strip()]
    tokens = {name.strip(): token.strip() for name, _, token in pairs}
    if len(tokens) < len(pairs):
        raise ValueError("a name is given twice")
    return tokens


def _require_strong(tokens: dict[str, SecretStr]) -> dict[str, SecretStr]:
    secrets = {token.get_secret_value() for token in tokens.values()}
    if not all(name.strip() for name in tokens) or not all(map(_TOKEN.fullmatch, secrets)):
        raise ValueError("each holder needs a name and a token of at least 16 letters and digits")
    if len(secrets) < len(tokens):
        raise ValueError("two names have the same token")
    return tokens


NamedTokens = Annotated[dict[str, SecretStr], BeforeValidator(_split_pairs), AfterValidator(_require_strong)]


def holder_of(given: str, tokens: Mapping[str, str]) -> str | None:
    return next((name for name, token in tokens.items() if hmac.compare_digest(given.encode(), token.encode())), None)
