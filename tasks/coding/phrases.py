"""Cuts a phrase into its diagnoses, and notes which are doubted or denied."""

import re
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from chartlake.chinese import simplified
from chartlake.records.reasons import Reason
from chartlake.tasks.coding.data_files import read_sections
from chartlake.tasks.coding.doubts import Doubt
from chartlake.tasks.coding.matcher import Matcher
from chartlake.tasks.coding.qualifiers import named_core, without_qualifiers

_NEARLY_A_NAME = 0.97
_MOST_OF_IT = 0.65
_MOST_PARTS_JOINED = 4
_PREGNANT = "妊娠状态"
_TRIMMED = " \t\"'“”‘’,，、.:：-—·•"
_BRACKETED = re.compile(r"[(（\[][^()（）]{0,200}[)）\]]")
_SITE_ZH = "淋巴结|肾上腺|胸膜|腹膜|肝|肺|骨|脑"
_SITE_EN = "(?:lymph nodes?|adrenals?|pleura|peritoneum|liver|lungs?|bones?|brain)"
_SITES_EN = rf"{_SITE_EN}(?:(?:,? and |, | & ){_SITE_EN}){{0,5}}"
_METASTASES = re.compile(
    rf"(?P<zh>(?:{_SITE_ZH})(?:[、及和]?(?:{_SITE_ZH})){{1,5}})(?:多发)?转移[癌瘤]?"
    rf"|(?:,? (?:with )?|^)(?:(?:metastatic|metastas[ie]s|mets) to (?:the )?(?P<to>{_SITES_EN})"
    rf"|(?P<en>{_SITES_EN}) (?:metastas[ie]s|mets))\b",
    re.IGNORECASE,
)
_SITE = re.compile(f"{_SITE_ZH}|{_SITE_EN}", re.IGNORECASE)
_NO_PART_OF_A_TITLE = re.compile(r"[?？]|^\W*\d+[.、)]")


class Cut(Enum):
    """What a diagnosis was cut from its neighbour at."""

    LIST = auto()
    LINK = auto()
    """`with`, 伴: one code may cover both."""
    CAUSE = auto()
    """`due to`: the cause mostly decides the code."""
    ENDING = auto()
    """Nothing but the end of a word such as 炎."""


_SECTIONS = {Cut.LIST: "list break", Cut.LINK: "link", Cut.CAUSE: "cause", Cut.ENDING: "ending"}
# What a cut adds to the fit of the parts. A Chinese comma nearly always ends a diagnosis; an English one seldom does.
_CUT_GAIN = {
    "zh": {Cut.LIST: 0.3, Cut.LINK: -0.1, Cut.CAUSE: -0.3, Cut.ENDING: -0.45},
    "en": {Cut.LIST: -0.3, Cut.LINK: -0.4, Cut.CAUSE: -0.6, Cut.ENDING: -1.0},
}


class PhrasePart(NamedTuple):
    """One diagnosis of a phrase."""

    text: str
    """The diagnosis as written."""
    core: str
    """The diagnosis without the words that doubt or merely qualify it."""


class Clause(NamedTuple):
    """Diagnoses between two firm breaks. A doubt about one may be about all."""

    text: str
    pieces: list[PhrasePart]
    cuts: list[Cut]
    doubt: Doubt | None = None


@cache
def _pattern(section: str) -> re.Pattern[str]:
    return re.compile("|".join(read_sections("phrasing.txt")[section]), re.I)


def without_doubts(text: str) -> str:
    return _pattern("suspected").sub(" ", simplified(text)).strip(_TRIMMED)


def split_phrase(text: str, matcher: Matcher) -> list[Clause]:
    whole = text.strip(_TRIMMED)
    if _is_a_name(whole, matcher):
        return [Clause(whole, [PhrasePart(whole, whole)], [])]
    clauses = (clause.strip(_TRIMMED) for clause in _pattern("clause break").split(text))
    return [_read_clause(clause, matcher) for clause in clauses if clause]


def _each_metastasis(match: re.Match[str]) -> str:
    """`肝、肺转移` and `metastatic to liver and bone` as one diagnosis for each site."""
    sites = _SITE.findall(match["zh"] or match["to"] or match["en"])
    if match["zh"]:
        return "、".join(f"{site}转移" for site in sites)
    return " with " * bool(match.start()) + " and ".join(f"{site} metastasis" for site in sites)


def _marks(text: str) -> list[str]:
    """What it says of itself besides its qualifiers, which may sound like a denial: `HER2 negative`."""
    bare = without_qualifiers(text)
    return [mark for mark in ("suspected", "denied", "not current") if _pattern(mark).search(bare)]


def _is_a_name(text: str, matcher: Matcher) -> bool:
    """Whether it is a title as it stands, as 无精子症 is, whatever its words suggest."""
    return not _NO_PART_OF_A_TITLE.search(text) and matcher.index.has_name(text)


def _read_clause(text: str, matcher: Matcher) -> Clause:
    if _pattern("gestational age").fullmatch(text):
        inferred = Doubt(Reason.WEAK_MATCH, "The pregnancy is inferred from the weeks since the last period.")
        return Clause(text, [PhrasePart(text, _PREGNANT)], [], inferred)
    if not _marks(text) and (core := named_core(text, matcher)) not in (None, text):
        return Clause(text, [PhrasePart(text, core)], [])
    parts, cuts = _best_parts(_METASTASES.sub(_each_metastasis, text), matcher)
    pieces, doubt = [], None
    for part in parts:
        marks = _marks(part)
        if _is_a_name(part, matcher):
            pieces.append(PhrasePart(part, part))
        elif not marks:
            pieces.append(PhrasePart(part, named_core(part, matcher) or part))
        elif marks[0] == "suspected":
            doubt = Doubt(Reason.MAY_NOT_BE_CURRENT, "The diagnosis is suspected, not established.")
            pieces.append(PhrasePart(part, without_doubts(part)))
        elif marks[0] == "denied":
            doubt = Doubt(Reason.MAY_NOT_BE_CURRENT, "The text denies a diagnosis, and may deny this one too.")
        else:
            if len(parts) > 1 or not any(candidate.features.is_same for candidate in matcher.compare(part)):
                doubt = Doubt(Reason.MAY_NOT_BE_CURRENT, "It may be a past or a relative's condition.")
            pieces.append(PhrasePart(part, part))
    return Clause(text, pieces, cuts, doubt)


def _breaks(text: str, matcher: Matcher) -> list[tuple[int, int, Cut]]:
    """Where a diagnosis may end, and where the next would begin. Nothing is cut inside brackets or a known word."""
    text = simplified(text)
    inside = {place for match in _BRACKETED.finditer(text) for place in range(match.start() + 1, match.end())}
    found = [
        (*match.span(), cut)
        for cut, section in _SECTIONS.items()
        for match in _pattern(section).finditer(text)
        if match.start() > 0 and match.end() < len(text) and match.start() not in inside
    ]
    breaks: list[tuple[int, int, Cut]] = []
    for start, end, cut in sorted(found, key=lambda place: (place[0], place[2].value)):
        if breaks and not text[breaks[-1][1] : start].strip():
            first, last, earlier = breaks.pop()
            breaks.append((first, max(last, end), earlier if cut in (Cut.LIST, Cut.ENDING) else cut))
        elif cut is not Cut.ENDING or text[start].isdigit() or not matcher.index.is_word(text[start - 1 : start + 1]):
            breaks.append((start, end, cut))
    return breaks


def _best_parts(text: str, matcher: Matcher) -> tuple[list[str], list[Cut]]:
    """The way to cut it whose parts are most nearly names of codes."""
    breaks = _breaks(text, matcher)
    if not breaks or _is_a_name(without_doubts(text), matcher):
        return [text], []
    starts = [0, *(end for _, end, _ in breaks)]
    ends = [*(start for start, _, _ in breaks), len(text)]
    gains = [0.0, *(_CUT_GAIN[matcher.index.wording.language][cut] for _, _, cut in breaks)]
    best: list[tuple[float, int]] = [(0.0, 0)]
    for last, end in enumerate(ends):
        firsts = set(range(max(0, last - _MOST_PARTS_JOINED + 1), last + 1)) | ({0} if end == len(text) else set())
        best.append(max((best[at][0] + gains[at] + _worth(text[starts[at] : end], matcher), at) for at in firsts))
    parts, cuts, last = [], [], len(ends)
    while last:
        first = best[last][1]
        parts.append(text[starts[first] : ends[last - 1]].strip(_TRIMMED))
        cuts += [breaks[first - 1][2]] if first else []
        last = first
    return parts[::-1], cuts


def _worth(part: str, matcher: Matcher) -> float:
    index, query = matcher.index, matcher.index.query(without_doubts(part))
    if not without_qualifiers(part):
        return -2.0
    telling = set(query.weights) - index.wording.qualifiers - index.wording.anatomy
    if all(map(str.isdigit, telling)):
        return -2.0  # `stage 3` or `left knee` belongs to its neighbour.
    if telling <= index.wording.vague and index.wording.anatomy.isdisjoint(query.weights):
        return -0.2  # So may `stones` or `bleeding`.
    closest = index.search(query, 1)
    if not closest:
        return 0.0
    number, overlap = closest[0]
    name = index.words[number]
    is_held = overlap >= _MOST_OF_IT and query.implied.union(query.weights).issuperset(name.tokens)
    if not index.wording.ends_alike(query.words, name):
        overlap *= 0.8  # 高血压糖尿病 has all the words of 糖尿病性高血压.
    elif overlap >= _NEARLY_A_NAME or (name.is_compound and query.words.is_compound and is_held):
        overlap = 1.1  # A name that covers several parts wins over them.
    return float(sum(query.weights.values()) * overlap**1.5)
