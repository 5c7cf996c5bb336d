"""Counts tokens without a model, so that chunks and their ids do not depend on which one is installed."""

import re
from collections.abc import Iterator
from itertools import islice

TOKEN = re.compile(r"[A-Za-z]{1,4}|[0-9]{1,3}|\S")
# From the best place to cut to the worst: after a sentence, a clause, a word, and anything but a part of a number.
_CUTS = (
    re.compile(r"[。！？；\n][”’）]?\s*|[.!?;][\"')]?\s+(?![a-z0-9])"),
    re.compile(r"[，、]\s*|,\s+"),
    re.compile(r"(?<![0-9])\s+"),
    re.compile(r"[0-9][0-9.,]*\s?[A-Za-z]*\s*|[A-Za-z]+\s*|\S\s*"),
    re.compile(TOKEN.pattern + r"\s*"),
)


def count_tokens(text: str) -> int:
    return len(TOKEN.findall(text))


def truncate(text: str, budget: int) -> str:
    first_over = next(islice(TOKEN.finditer(text), budget, None), None)
    return text[: first_over.start()].rstrip() if first_over else text


def split_to_fit(text: str, budget: int, offset: int = 0, depth: int = 0) -> Iterator[tuple[int, int]]:
    """Ranges that cover `text`, each within the budget, cut at the best places that allow it."""
    if count_tokens(text) <= budget:
        yield offset, offset + len(text)
        return
    start = 0
    for end in [*(cut.end() for cut in _CUTS[depth].finditer(text)), len(text)]:
        if end > start:
            yield from split_to_fit(text[start:end], budget, offset + start, depth + 1)
        start = end
