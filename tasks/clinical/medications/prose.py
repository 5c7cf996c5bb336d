"""Cuts running text into orders. An order starts at a drug's name, which the vocabulary knows or its place betrays."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chartlake.records.clinical import Medication
from tasks.clinical.finding import Finding
from tasks.clinical.medications.grammar import AMOUNT, FREQUENCY, ROUTE, times_per_day
from tasks.clinical.medications.order import read_order
from tasks.clinical.sections import LIST_MARKER, Section
from tasks.clinical.text import HAN, HAS_HAN, Text
from tasks.clinical.vocabulary import Topic, Vocabulary, pattern_of

# In a mask, these stand for the characters of amounts, of directions and of list markers.
_AMOUNT, _DIRECTION, _MARKER = "\x01", "\x02", "\x03"
_FORM = re.compile(pattern_of("drug_form"), re.IGNORECASE)
_STEM = re.compile(pattern_of("drug_stem"), re.IGNORECASE)
_INSTRUCTION = re.compile(pattern_of("instruction"), re.IGNORECASE)
_LEAD = re.compile(rf".*{pattern_of('before_drug')}\s*", re.IGNORECASE)
_NO_DRUG = re.compile(pattern_of("not_a_drug"), re.IGNORECASE)
_STOP_BEFORE = re.compile(pattern_of("stop_before"), re.IGNORECASE)
_GO_BEFORE = re.compile(pattern_of("go_before"), re.IGNORECASE)
STOP_AFTER = re.compile(pattern_of("stop_after"), re.IGNORECASE)
_MARKERS = re.compile(
    r"(?:^|(?<=[\n;。\t])|(?<=[^\d.] )(?=\d|\(\d+\)[{HAN}])) ?"
    rf"(?:{LIST_MARKER.pattern}|(?<![^\n])\d\d? (?=[A-Z{HAN}])|[1-9]\d?\.(?=0\.\d+%|[125]0%|5%))"
)
_FREE_WORDS = re.compile(r"(?:[^\x01-\x03\n\t;。,、:+()]|\([^()\x01\n\t]{1,24}\))+")
_HERB = re.compile(rf"[{HAN}]{{2,6}}(?<![片囊液粒丸])(?:\(.{{1,4}}\))?")
_GRAMS = re.compile(r"[\s:]*[\d.]+ ?[g克]")
_CLAUSE_START = re.compile(r"[\n;。,、\x03]|\. (?=[A-Z])")
_CONTINUATION = re.compile(r"\n[ \t(]*(?:[\x01\x02×*#a-z]|x ?\d)")
_LISTS = (Topic.MEDICATIONS, Topic.DIRECTIONS, Topic.PLAN)
_IN_NARRATIVE = "it is mentioned in the narrative, not in a list of orders"


@dataclass(frozen=True, slots=True)
class _Name:
    start: int
    end: int
    is_known: bool
    opens_item: bool


def find_in_prose(section: Section, vocabulary: Vocabulary, *, is_prescription: bool) -> Iterator[Finding[Medication]]:
    is_stopped = section.topic is Topic.NOT_ORDERS and not re.search("(?i)allerg|过敏", section.heading or "")
    if is_stopped or section.topic in (Topic.FINDINGS, Topic.IMPRESSION):
        return
    text = Text.join(section.paragraphs(), "\n")
    is_listed = section.topic in _LISTS or (is_prescription and section.topic is None)
    if not is_listed and not AMOUNT.search(text.text):
        return
    mask = mask_of(text.text, vocabulary)
    names = list(_names(text.text, mask, vocabulary, is_listed=is_listed, is_form=section.topic is not Topic.NOTES))
    is_herbal = sum(bool(hit.entry.is_herb) for hit in vocabulary.drugs.find(text.text)) >= 3
    herbs = {
        name
        for name in names
        if is_herbal and _HERB.fullmatch(text.text, name.start, name.end) and _GRAMS.match(text.text, name.end)
    }
    starts = [_order_start(mask, name, names[index - 1].end if index else 0) for index, name in enumerate(names)]
    for name, start, limit in zip(names, starts, [*starts[1:], len(text)], strict=False):
        end = _order_end(mask, name.end, limit)
        lead = text[start : name.start] if _DIRECTION in mask[start : name.start] else Text()
        directions = Text.join([text[name.end : end], lead], "\t")
        is_herb = name in herbs
        stop = _stop_before(text.text, name.start)
        if stop is True or STOP_AFTER.search(directions.text):
            continue
        finding = read_order(text[name.start : name.end], directions, vocabulary, is_herbal=is_herb)
        row = finding.row
        is_directed = bool(row.route or row.frequency)
        is_bare_item = name.opens_item and section.topic is Topic.MEDICATIONS and len(directions) < 40
        if not (row.dose or row.strength or (is_listed and (is_directed or is_bare_item))):
            continue
        is_row = (
            name.opens_item
            and mask[:start].rstrip(_MARKER + " \t")[-1:] in ("", "\n")
            and "\n" in mask[end : end + 2] + "\n" * (end >= len(mask) - 1)
        )
        if not is_listed and not (
            is_directed and (name.opens_item if section.topic is None else is_row and len(directions) < 70)
        ):
            if not (is_directed and name.is_known and row.dose):
                continue
            finding.doubts.append(_IN_NARRATIVE)
        if section.topic is Topic.NOT_ORDERS:
            if not (row.frequency and name.opens_item and "\n" in text.text[:start]):
                continue
            finding.doubts.append("it reads like an order, but follows a list of allergies")
        if stop is None:
            finding.doubts.append("it follows a drug that was stopped, and may be stopped too")
        if not name.is_known and not name.opens_item and not is_herbal and not _FORM.search(row.name):
            finding.doubts.append("it is not clear where the drug's name begins")
        if is_herb and not is_directed:
            # How a decoction is taken is printed once, after all of its herbs.
            after = next((other.start for other in names if other.start > name.start and other not in herbs), len(text))
            shared = text[name.end : after]
            route, frequency = (
                next((shared.group(m).printed for m in p.finditer(shared.text)), None) for p in (ROUTE, FREQUENCY)
            )
            row.route, row.frequency, row.times_per_day = route, frequency, times_per_day(frequency or "")
        row.heading = section.heading
        yield finding


def mask_of(text: str, vocabulary: Vocabulary) -> str:
    """The text with what is no part of a name blotted out. Known names are spared, for some hold digits or routes."""
    spared = list(_blot(_MARKERS, _MARKER, text))
    for hit in vocabulary.drugs.find(text):
        spared[hit.start : hit.end] = "^" * (hit.end - hit.start)
    mask = "".join(spared)
    for pattern, blot in ((FREQUENCY, _DIRECTION), (AMOUNT, _AMOUNT), (ROUTE, _DIRECTION), (_INSTRUCTION, _DIRECTION)):
        mask = _blot(pattern, blot, mask)
    return "".join(original if new == "^" else new for new, original in zip(mask, text, strict=True))


def _blot(pattern: re.Pattern[str], blot: str, text: str) -> str:
    return pattern.sub(lambda match: blot * len(match[0]), text)


def _names(text: str, mask: str, vocabulary: Vocabulary, *, is_listed: bool, is_form: bool) -> Iterator[_Name]:
    for words in _FREE_WORDS.finditer(mask):
        start, end = _trimmed(text, words.start(), words.end())
        name = text[start:end]
        hits = [
            hit for hit in vocabulary.drugs.find(name) if not hit.entry.is_herb or len(name) <= len(hit.entry.name) + 6
        ]
        before, after = mask[:start].rstrip(" \t"), mask[end : end + 80]
        opens_item = not before or before[-1] in "\n\x03;:"
        if hits:
            if _is_inside_brackets(before) and _AMOUNT not in after[:3]:
                continue
            lead = _LEAD.match(name[: hits[0].start])
            yield _Name(start + (lead.end() if lead else 0), end, True, opens_item)
            continue
        if lead := _LEAD.match(name):
            start, name = start + lead.end(), name[lead.end() :]
        is_short = len(name) <= (22 if HAS_HAN.search(name) else 48) and len(name.split()) <= 5
        stem = _FORM.sub("", name)
        if (
            not (is_listed or is_form)
            or not is_short
            or not re.search(rf"[A-Za-z]{{3}}|[{HAN}]{{2}}", stem)
            or _NO_DRUG.search(name)
        ):
            continue
        has_amount = re.match(r"[ \t:,(-]*\x01", after) is not None
        looks_like_drug = stem != name or _STEM.search(name) is not None
        is_directed = re.match(r"[^\n]*(?:\n[ \t]*)?\x02", after) is not None
        is_in_row = before[-1:] in (_AMOUNT, "、", ",", "+") and HAS_HAN.match(name) is not None and is_listed
        if (opens_item and (has_amount + looks_like_drug + is_directed >= 2 or (has_amount and is_listed))) or (
            has_amount and (is_in_row or (looks_like_drug and not name.islower())) and not _is_inside_brackets(before)
        ):
            yield _Name(start, end, False, opens_item)


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """Without the punctuation around it, and only its last sentence."""
    words = text[start:end]
    sentence = list(re.finditer(r"(?<![Tt]ab)(?<![Cc]ap)(?<!Inj)(?<!Syp)(?<!\b[A-Z])\. (?=[A-Z])", words))
    offset = sentence[-1].end() if sentence else 0
    kept = words[offset:]
    return start + offset + len(kept) - len(kept.lstrip(" .-/*")), start + offset + len(
        re.sub(r"(?:[ .\-/×*#]|\bx\b)+$", "", kept)
    )


def _is_inside_brackets(before: str) -> bool:
    return before.rfind("(") > max(before.rfind(")"), before.rfind("\n"))


def _order_start(mask: str, name: _Name, earliest: int) -> int:
    """The start of the name's clause, so that `口服` in `，口服阿司匹林` goes with the drug after it."""
    breaks = list(_CLAUSE_START.finditer(mask, earliest, name.start))
    start = breaks[-1].end() if breaks else name.start if earliest else 0
    return name.start if _AMOUNT in mask[start : name.start] and earliest else start


def _order_end(mask: str, start: int, limit: int) -> int:
    for match in re.finditer(r"[\n。\x03]|;(?! ?[\x01\x02])", mask[start:limit]):
        position = start + match.start()
        following = mask[position + 1 : limit].lstrip("\x03 ")
        goes_on = _CONTINUATION.match(mask, position) or (
            match[0] != ";" and following.startswith(_DIRECTION) and "\x03" not in mask[position : position + 2]
        )
        if not goes_on:
            return position
    return limit


def _stop_before(text: str, position: int) -> bool | None:
    """Whether the sentence has said to stop this drug. None where a comma leaves that open."""
    sentence = re.split(r"[\n;。]|\. (?=[A-Z])", text[max(position - 200, 0) : position])[-1]
    stops = list(_STOP_BEFORE.finditer(sentence))
    if not stops:
        return False
    since = sentence[stops[-1].end() :]
    if _GO_BEFORE.search(since):
        return False
    return None if "," in since else True


def without_mentions(findings: list[Finding[Medication]]) -> list[Finding[Medication]]:
    """Leaves out where the narrative or later directions only speak again of a drug that is listed."""

    def is_mention(finding: Finding[Medication]) -> bool:
        return _IN_NARRATIVE in finding.doubts or (finding.row.heading or "").lower() == "directions"

    listed = {finding.row.standard_name or finding.row.name for finding in findings if not is_mention(finding)}
    return [f for f in findings if not is_mention(f) or (f.row.standard_name or f.row.name) not in listed]
