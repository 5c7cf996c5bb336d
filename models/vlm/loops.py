"""Tells a model that is going round in circles from a page that truly repeats itself."""

import re
import zlib

CHECK_EVERY_TOKENS = 64
"""How often a generating backend should ask."""

_NUMBER = re.compile(r"\d+")
_LONG, _SHORT = 8000, 2000
_ROUNDS = 8
_LEAST_NEWS = 0.04
"""The share of its size to which a page's text can be compressed, at the very least."""


def is_looping(text: str) -> bool:
    """Whether the output so far, with its special tokens, ends in a loop. The cost does not grow with its length."""
    tail = _NUMBER.sub("0", text[-_LONG:])
    periods = range(1, len(tail) // _ROUNDS + 1)
    if any(tail.endswith(tail[-period:] * max(_ROUNDS, _SHORT // period)) for period in periods):
        return True
    # A few lines that take turns in no order have no period.
    return len(tail) > _LONG / 2 and len(zlib.compress(tail.encode(errors="replace"))) < _LEAST_NEWS * len(tail)
