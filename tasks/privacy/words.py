"""The word lists and labels in `data/`."""

import re
import tomllib
from importlib.resources import files
from itertools import groupby
from operator import itemgetter
from typing import Any

HAN = "[\u3400-\u9fff]"
# A number before one of these is a measurement.
UNIT = (
    r"(?:[ ]?(?:(?i:[mµμunk]?(?:g|l|mol|iu|eq)|mcg|u|units?|cells|copies|cfu|[mc]m|mmhg|million|lakhs?|per)"
    r"(?![A-Za-z:])|/[A-Za-zµμ]|[%×]|(?:单位|毫克|拷贝)(?!:)))"
)
MEASURED = re.compile(rf"\.\d|{UNIT}")
"""What follows the digits of a measurement."""

_LATIN_BEFORE_CHINESE = 6
"""The most Latin letters with which a Chinese label may start, as `CT号` does."""
_BETWEEN_CHARACTERS = re.compile(rf"(?<={HAN})(?={HAN}(?![^\[]{{0,200}}\]))|(?<=\))(?=(?:\[|\(\?:){HAN})")


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads((files("chartlake.tasks.privacy") / "data" / f"{name}.toml").read_text(encoding="utf-8"))


_CHINESE, _ENGLISH, _LABELS = _load("chinese"), _load("english"), _load("labels")


def chinese_characters(name: str) -> frozenset[str]:
    return frozenset("".join(_CHINESE[name].split()))


def chinese_words(name: str) -> frozenset[str]:
    return frozenset(_CHINESE[name].split())


def english_words(name: str) -> frozenset[str]:
    return frozenset(_ENGLISH[name].split())


def any_of(words: frozenset[str]) -> str:
    """A pattern that prefers the longest word."""
    # Grouped by first letter, most words are never tried.
    groups = groupby(sorted(words, key=lambda word: (word[0], -len(word), word)), itemgetter(0))
    choices = (f"{re.escape(first)}(?:{'|'.join(re.escape(word[1:]) for word in group)})" for first, group in groups)
    return f"(?:{'|'.join(choices)})"


def label(*kinds: str) -> str:
    """A pattern for the labels of these kinds. Forms space Chinese labels out, as in `姓  名`."""
    patterns = [pattern for kind in kinds for pattern in _LABELS[kind]]
    chinese = [_BETWEEN_CHARACTERS.sub(r"[ _\\t]{0,16}", pattern) for pattern in patterns if re.search(HAN, pattern)]
    english = [p for p in patterns if not re.search(HAN, p)]
    # Each look-ahead spares trying hundreds of words at a place where none can start.
    choices = [rf"(?=[\0-~]{{0,{_LATIN_BEFORE_CHINESE}}}+[^\0-~])(?:{'|'.join(chinese)})"] if chinese else []
    choices += [rf"(?<![a-z])(?=[a-z])(?:{'|'.join(english)})(?![a-z])"] if english else []
    return f"(?i:{'|'.join(choices)})"


# Between a label and its value: a hint in brackets or a second language, a colon, and at most one line end.
GAP = r"(?: ?\([^()\n\t]{1,30}\))?(?P<gap>[ \t]{0,8}[:#;=]?[ \t_.-]{0,40}\n? {0,8}[【\[]?)"
_WEAK_LABEL = re.compile(label("weak_name"))


def is_sure_name_label(match: re.Match[str]) -> bool:
    """For a match with a `label` and a `GAP`: whether a name must follow on the same line."""
    return ":" in match["gap"] and "\n" not in match["gap"] and not _WEAK_LABEL.fullmatch(match["label"])
