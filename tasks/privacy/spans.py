"""Stretches of text that identify someone, and their replacement."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from chartlake.chinese import simplified

# One character for one, so that positions in the folded text are positions in the original.
_FOLDS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u3000\u00a0\u2002\u2003\u2009’‘‐‑‒–—−∶︰•・", "     ''------::··"
)


class Kind(StrEnum):
    """The kinds of identifier, as their placeholders name them."""

    NAME = "NAME"
    ID = "ID"
    PHONE = "PHONE"
    ADDRESS = "ADDRESS"
    EMAIL = "EMAIL"
    BIRTH_DATE = "BIRTH_DATE"


@dataclass(frozen=True, slots=True)
class IdentifierSpan:
    """Where an identifier stands in a text."""

    start: int
    end: int
    kind: Kind
    is_guess: bool = False
    """Whether it is too weakly marked to be searched for in the rest of the document."""


def fold(text: str) -> str:
    """Full-width letters, digits and punctuation as ASCII, and Traditional characters as Simplified ones."""
    return simplified(text.translate(_FOLDS))


def matches(pattern: re.Pattern[str], text: str, kind: Kind) -> list[IdentifierSpan]:
    """The spans of the pattern's group `value`, or of the whole pattern if it has none."""
    group = "value" if "value" in pattern.groupindex else 0
    return [IdentifierSpan(*match.span(group), kind) for match in pattern.finditer(text)]


def replace(text: str, spans: Iterable[IdentifierSpan]) -> str:
    """The text with a placeholder for each span.

    Overlapping spans become one placeholder. Tabs and line ends stay, so tables keep their shape.
    """
    pieces = []
    done = 0
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if span.start >= done:
            pieces += [text[done : span.start], f"[{span.kind}]"]
        pieces += re.findall(r"[\t\n]", text[max(span.start, done) : span.end])
        done = max(done, span.end)
    return "".join([*pieces, text[done:]])
