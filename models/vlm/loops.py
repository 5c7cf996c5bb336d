"""Tells a model that is going round in circles from a page that truly repeats itself."""

import re

CHECK_EVERY_TOKENS = 64
"""How often a generating backend should ask."""

_NUMBER = re.compile(r"\d+")


def is_looping(text: str) -> bool:
    """Whether the output so far, with its special tokens, ends in a loop. The cost does not grow with its length."""
    tail = _NUMBER.sub("0", text[-8000:])
    return any(tail.endswith(tail[-period:] * max(8, 2000 // period)) for period in range(1, len(tail) // 8 + 1))
