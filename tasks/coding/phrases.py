"""Cuts a phrase into its diagnoses, and notes which are doubted or denied."""

import re
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from tasks.coding.data_files import read_sections
from tasks.coding.matcher import Matcher

_NEARLY_A_NAME = 0.97
_MOST_PARTS_JOINED = 5
_TRIMMED = " \t\"'“”‘’,，、.:：-—·•"


class Cut(Enum):
    """What a diagnosis was cut from its neighbour at."""

    LIST = auto()
    LINK = auto()
    """`with`, 伴: one code may cover both."""
    ENDING = auto()


# What a cut adds to the fit of the parts. A Chinese comma nearly always ends a diagnosis; an English one seldom does.
_CUT_GAIN = {
    "zh": {Cut.LIST: 0.3, Cut.LINK: -0.1, Cut.ENDING: -0.35},
    "en": {Cut.LIST: -0.3, Cut.LINK: -0.4, Cut.ENDING: -1.0},
}


class Piece(NamedTuple):
    text: str
    """As written."""
    core: str
    """Without the words that doubt it."""


class Clause(NamedTuple):
    """Diagnoses between two firm breaks. A doubt about one may be about all."""

    text: str
    pieces: list[Piece]
    is_linked: bool
    doubt: str | None


@cache
def _pattern(section: str) -> re.Pattern[str]:
    return re.compile("|".join(read_sections("phrasing.txt")[section]), re.I)


def without_doubts(text: str) -> str:
    return _pattern("suspected").sub(" ", text).strip(_TRIMMED)


def split_phrase(text: str, matcher: Matcher) -> list[Clause]:
    if _is_a_name(text, matcher):
        return [Clause(text, [Piece(text.strip(_TRIMMED), text.strip(_TRIMMED))], False, None)]
    clauses = (clause.strip(_TRIMMED) for clause in _pattern("clause break").split(text))
    return [_read_clause(clause, matcher) for clause in clauses if clause]


def _is_a_name(text: str, matcher: Matcher) -> bool:
    """Whether it is a title as it stands, as 无精子症 is, whatever its words suggest."""
    if matcher.overlap(text) < _NEARLY_A_NAME or re.search(r"[?？]|^\W*\d+[.、)]", text):
        return False
    return any(candidate.features.is_verbatim for candidate in matcher.compare(text))


def _read_clause(text: str, matcher: Matcher) -> Clause:
    parts, cuts = _best_parts(text, matcher)
    pieces, doubt = [], None
    for part in parts:
        marks = [mark for mark in ("suspected", "denied", "not current") if _pattern(mark).search(part)]
        if not marks or _is_a_name(part, matcher):
            pieces.append(Piece(part, part))
            continue
        if marks[0] == "suspected":
            doubt = "The diagnosis is suspected, not established."
            pieces.append(Piece(part, without_doubts(part)))
        elif any(candidate.features.is_same for candidate in matcher.compare(part)[:5]) and marks != ["denied"]:
            pieces.append(Piece(part, part))
        elif marks[0] == "denied":
            doubt = "The text denies a diagnosis, and may deny this one too."
        else:
            doubt = "It may be a past or a relative's condition."
            pieces.append(Piece(part, part))
    is_linked = Cut.LINK in cuts or (bool(cuts) and matcher.index.wording.language == "en")
    return Clause(text, pieces, is_linked, doubt)


def _breaks(text: str) -> list[tuple[int, int, Cut]]:
    """Where a diagnosis may end, and where the next would begin. Nothing is cut inside brackets."""
    bracketed = {place for match in re.finditer(r"[(（\[][^()（）]*[)）\]]", text) for place in range(*match.span())}
    found = [
        (*match.span(), cut)
        for section, cut in (("list break", Cut.LIST), ("link", Cut.LINK), ("ending", Cut.ENDING))
        for match in _pattern(section).finditer(text)
        if match.start() > 0 and match.end() < len(text) and not {match.start() - 1, match.start()} <= bracketed
    ]
    breaks: list[tuple[int, int, Cut]] = []
    for start, end, cut in sorted(found, key=lambda place: (place[0], place[2].value)):
        if breaks and not text[breaks[-1][1] : start].strip():
            first, last, earlier = breaks.pop()
            start, end, cut = first, max(last, end), Cut.LINK if cut is Cut.LINK else earlier
        breaks.append((start, end, cut))
    return breaks


def _best_parts(text: str, matcher: Matcher) -> tuple[list[str], list[Cut]]:
    """The way to cut it whose parts are most nearly names of codes."""
    breaks = _breaks(text)
    if not breaks or matcher.overlap(without_doubts(text)) >= _NEARLY_A_NAME:
        return [text], []
    gain = _CUT_GAIN[matcher.index.wording.language]
    starts = [0, *(end for _, end, _ in breaks)]
    ends = [*(start for start, _, _ in breaks), len(text)]
    best: list[tuple[float, int]] = [(0.0, 0)]
    for last, end in enumerate(ends):
        firsts = range(max(0, last - _MOST_PARTS_JOINED + 1), last + 1)
        best.append(
            max(
                (
                    best[first][0]
                    + _worth(text[starts[first] : end], matcher)
                    + (gain[breaks[first - 1][2]] if first else 0),
                    first,
                )
                for first in firsts
            )
        )
    parts, cuts, last = [], [], len(ends)
    while last:
        first = best[last][1]
        parts.append(text[starts[first] : ends[last - 1]].strip(_TRIMMED))
        cuts += [breaks[first - 1][2]] if first else []
        last = first
    return parts[::-1], cuts


def _worth(part: str, matcher: Matcher) -> float:
    core = without_doubts(part)
    weights, wording = matcher.index.query(core).weights, matcher.index.wording
    if all(token in wording.qualifiers or token in wording.anatomy or token.isdigit() for token in weights):
        return -2.0  # `stage 3` or `left knee` belongs to its neighbour.
    return sum(weights.values()) * matcher.overlap(core) ** 1.5
