"""Finds drugs' names in running text: those that the vocabulary knows, and those that their place betrays."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chartlake.tasks.clinical.medications.grammar import AMOUNT, FREQUENCY, ROUTE
from chartlake.tasks.clinical.sections import LIST_MARKER
from chartlake.tasks.clinical.text import HAN, HAS_HAN, start_of_last_run
from chartlake.tasks.clinical.vocabulary import Vocabulary, pattern_of

# In a mask, these stand for the characters of amounts, of directions and of list markers.
AMOUNT_BLOT, DIRECTION_BLOT, MARKER_BLOT = "\x01", "\x02", "\x03"
DRUG_FORM = re.compile(pattern_of("drug_form"), re.IGNORECASE)
_STEM = re.compile(pattern_of("drug_stem"), re.IGNORECASE)
_INSTRUCTION = re.compile(pattern_of("instruction"), re.IGNORECASE)
_LEAD = re.compile(rf".*{pattern_of('before_drug')}\s*", re.IGNORECASE)
_END_OF_EARLIER_LINE = re.compile(r"(?:[a-z\d]+ ){2,}(?=[A-Z]$)")
_NO_DRUG = re.compile(pattern_of("not_a_drug"), re.IGNORECASE)
_MARKERS = re.compile(
    r"(?:^|(?<=[\n;。\t])|(?<=[^\d.] )(?=\d|\(\d+\)[{HAN}])) ?"
    rf"(?:{LIST_MARKER.pattern}|(?<![^\n])\d\d? (?=[A-Z{HAN}])|[1-9]\d?\.(?=0\.\d+%|[125]0%|5%))"
)
_AFTER_NAME = re.compile(r"(?:[ .\-/×*#]|\b(?:x|to|at|by)\b)+")
_FREE_WORDS = re.compile(r"(?:[^\x01-\x03\n\t;。,、:+()]|\([^()\x01\n\t]{1,24}\))+")


@dataclass(frozen=True, slots=True)
class DrugName:
    """Where a drug's name stands in a text."""

    start: int
    end: int
    is_known: bool
    opens_item: bool
    """Whether it stands first in its row, or after a list marker."""


def mask_of(text: str, vocabulary: Vocabulary) -> str:
    """The text with what is no part of a name blotted out. Known names are spared, for some hold digits or routes."""
    spared = list(_blot(_MARKERS, MARKER_BLOT, text))
    for hit in vocabulary.drugs.find(text):
        spared[hit.start : hit.end] = "^" * (hit.end - hit.start)
    mask = "".join(spared)
    for pattern, blot in (
        (FREQUENCY, DIRECTION_BLOT),
        (AMOUNT, AMOUNT_BLOT),
        (ROUTE, DIRECTION_BLOT),
        (_INSTRUCTION, DIRECTION_BLOT),
    ):
        mask = _blot(pattern, blot, mask)
    return "".join(original if new == "^" else new for new, original in zip(mask, text, strict=True))


def _blot(pattern: re.Pattern[str], blot: str, text: str) -> str:
    return pattern.sub(lambda match: blot * len(match[0]), text)


def find_names(text: str, mask: str, vocabulary: Vocabulary, *, is_listed: bool) -> Iterator[DrugName]:
    for words in _FREE_WORDS.finditer(mask):
        start, end = _trimmed(text, words.start(), words.end())
        name = text[start:end]
        hits = [
            hit for hit in vocabulary.drugs.find(name) if not hit.entry.is_herb or len(name) <= len(hit.entry.name) + 6
        ]
        before, after = mask[:start].rstrip(" \t"), mask[end : end + 80]
        opens_item = not before or before[-1] in "\n\x03;:"
        if hits:
            if _is_inside_brackets(before) and AMOUNT_BLOT not in after[:3]:
                continue
            lead = _LEAD.match(name[: hits[0].start]) or _END_OF_EARLIER_LINE.match(name[: hits[0].start + 1])
            yield DrugName(start + (lead.end() if lead else 0), end, True, opens_item)
            continue
        if lead := _LEAD.match(name):
            start, name = start + lead.end(), name[lead.end() :]
        is_short = len(name) <= (22 if HAS_HAN.search(name) else 48) and len(name.split()) <= 5
        stem = DRUG_FORM.sub("", name)
        if not is_short or not re.search(rf"[A-Za-z]{{3}}|[{HAN}]{{2}}", stem) or _NO_DRUG.search(name):
            continue
        has_amount = re.match(r"[ \t:,(-]*\x01", after) is not None
        looks_like_drug = stem != name or _STEM.search(name) is not None
        is_directed = re.match(r"[^\n]*(?:\n[ \t]*)?\x02", after) is not None
        is_in_row = before[-1:] in (AMOUNT_BLOT, "、", ",", "+") and HAS_HAN.match(name) is not None and is_listed
        if (opens_item and (has_amount + looks_like_drug + is_directed >= 2 or (has_amount and is_listed))) or (
            has_amount and (is_in_row or (looks_like_drug and not name.islower())) and not _is_inside_brackets(before)
        ):
            yield DrugName(start, end, False, opens_item)


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """The range of a name: the last sentence of the words, without the punctuation around it."""
    words = text[start:end]
    sentence = list(re.finditer(r"(?<![Tt]ab)(?<![Cc]ap)(?<!Inj)(?<!Syp)(?<!\b[A-Z])\. (?=[A-Z])", words))
    offset = sentence[-1].end() if sentence else 0
    kept = words[offset:]
    start += offset
    return start + len(kept) - len(kept.lstrip(" .-/*")), start + start_of_last_run(_AFTER_NAME, kept)


def _is_inside_brackets(before: str) -> bool:
    return before.rfind("(") > max(before.rfind(")"), before.rfind("\n"))
