"""Words beside a diagnosis that neither deny it nor change its code, such as `stable`, a date or a TNM stage."""

import re
from collections.abc import Iterator
from functools import cache

from chartlake.tasks.coding.data_files import read_sections
from chartlake.tasks.coding.matcher import Matcher
from chartlake.tasks.coding.rules import listed
from chartlake.tasks.coding.wording import normalised

_KINDS = {
    kind: re.compile("|".join(lines), re.IGNORECASE | re.ASCII)
    for kind, lines in read_sections("qualifiers.txt").items()
}
_FOR_ANY_CODE = "course"
_ABBREVIATED = re.compile(r"\(([A-Z]{2,6})\)")
_EMPTY_BRACKETS = re.compile(r"[(\[][ ,、;:+/-]{0,20}[)\]]")
_LOOSE_LINK = re.compile(r"(?i)(?:\b(?:and|with)|伴|并|及)[ ,]{0,9}$")
_EDGES = " \t,、;:.。+/-—–"


def without_qualifiers(text: str) -> str:
    """The text without any qualifier, whatever code it may suit."""
    text = normalised(text)
    for pattern in _KINDS.values():
        text = pattern.sub(" ", text)
    return _tidy(text)


def named_core(text: str, matcher: Matcher) -> str | None:
    """The name of a code that is left when qualifiers are taken away, if the text is nothing but those two."""
    if is_named(text, matcher):
        return text
    previous, text = text, _ABBREVIATED.sub(_without_initials, normalised(text))
    for kinds in _selections():
        bare = _without(text, kinds)
        ranked, previous = matcher.rank(bare) if bare != previous else [], bare
        if not ranked:
            continue
        key = ranked[0].entry.key
        suited = tuple(kind for kind in kinds if kind == _FOR_ANY_CODE or key in listed(kind))
        core = _without(text, suited, matcher, key[:3])
        if is_named(core, matcher) and matcher.rank(core)[0].entry.key[:3] == key[:3]:
            return core
    return None


def _without_initials(match: re.Match[str]) -> str:
    """Drops an abbreviation that only repeats the words before it."""
    initials = "".join(word[0] for word in re.findall("[A-Za-z]+", match.string[: match.start()][-120:])).upper()
    return "" if initials.endswith(match[1]) else match[0]


def is_named(text: str, matcher: Matcher) -> bool:
    return any(candidate.features.is_same for candidate in matcher.rank(text)[:1])


@cache
def _selections() -> list[tuple[str, ...]]:
    """Fewest first, so that `severe` is dropped only where no name has it."""
    return [tuple(_KINDS)[:count] for count in range(1, len(_KINDS) + 1)]


def _without(text: str, kinds: tuple[str, ...], matcher: Matcher | None = None, category: str = "") -> str:
    """The text without those kinds of qualifier, but for any by which the category tells its codes apart."""
    for kind in kinds:
        text = "".join(_kept(text, kind, matcher, category))
    return _tidy(text)


def _kept(text: str, kind: str, matcher: Matcher | None, category: str) -> Iterator[str]:
    start = 0
    for match in _KINDS[kind].finditer(text):
        if not (matcher and _is_telling(match[0], kind, matcher, category)):
            yield text[start : match.start()] + " " * match[0].isascii()
            start = match.end()
    yield text[start:]


def _is_telling(qualifier: str, kind: str, matcher: Matcher, category: str) -> bool:
    wording = matcher.index.wording
    words = wording.read(qualifier)
    used = [bool(matcher.index.usage(category)[token]) for token in {*words.tokens, *words.asides} - wording.sides]
    return any(used) if kind == "grade" else kind == "course" and bool(used) and all(used)


def _tidy(text: str) -> str:
    return _LOOSE_LINK.sub("", " ".join(_EMPTY_BRACKETS.sub(" ", text).split()).strip(_EDGES)).strip(_EDGES)
