"""Cuts running text into orders, and decides by their place which of them are orders indeed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chartlake.records.clinical import Medication
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.medications.drug_names import (
    AMOUNT_BLOT,
    DIRECTION_BLOT,
    DRUG_FORM,
    MARKER_BLOT,
    DrugName,
    find_names,
    mask_of,
)
from chartlake.tasks.clinical.medications.grammar import AMOUNT, FREQUENCY, ROUTE, times_per_day
from chartlake.tasks.clinical.medications.order import read_order
from chartlake.tasks.clinical.sections import Section
from chartlake.tasks.clinical.text import HAN, Text
from chartlake.tasks.clinical.vocabulary import Topic, Vocabulary, pattern_of

_STOP_BEFORE = re.compile(pattern_of("stop_before"), re.IGNORECASE)
_GO_BEFORE = re.compile(pattern_of("go_before"), re.IGNORECASE)
STOP_AFTER = re.compile(pattern_of("stop_after"), re.IGNORECASE)
_HERB = re.compile(rf"[{HAN}]{{2,6}}(?<![片囊液粒丸])(?:\(.{{1,4}}\))?")
_GRAMS = re.compile(r"[\s:]*[\d.]+ ?[g克]")
_CLAUSE_START = re.compile(r"[\n;。,、\x03]|\. (?=[A-Z])")
_CONTINUATION = re.compile(r"\n[ \t(]*(?:[\x01\x02×*#a-z]|x ?\d)")
_LISTS = (Topic.MEDICATIONS, Topic.DIRECTIONS, Topic.PLAN)
_IN_NARRATIVE = Reason.MAY_NOT_BE_CURRENT


@dataclass(frozen=True, slots=True)
class _Item:
    """A drug's name and the words that go with it."""

    name: DrugName
    directions: Text
    fills_row: bool


def find_in_prose(section: Section, vocabulary: Vocabulary, *, is_prescription: bool) -> Iterator[Finding[Medication]]:
    is_stopped = section.topic is Topic.NOT_ORDERS and not re.search("(?i)allerg|过敏", section.heading or "")
    if is_stopped or section.topic in (Topic.FINDINGS, Topic.IMPRESSION):
        return
    text = Text.join(section.paragraphs(), "\n")
    is_listed = section.topic in _LISTS or (is_prescription and section.topic is None)
    if not is_listed and not AMOUNT.search(text.text):
        return
    mask = mask_of(text.text, vocabulary)
    names = list(find_names(text.text, mask, vocabulary, is_listed=is_listed))
    herbs = _herbs(names, text.text, vocabulary)
    shared = dict(_shared_directions(names, herbs, text))
    for item in _items(names, text, mask):
        name, printed = item.name, text[item.name.start : item.name.end]
        stop = _stop_before(text.text, name.start)
        if stop is True or STOP_AFTER.search(item.directions.text):
            continue
        finding = read_order(printed, item.directions, vocabulary, is_herbal=name in herbs)
        doubts = _doubts_of_place(item, finding.row, section, is_listed=is_listed)
        if doubts is None:
            continue
        if stop is None:
            doubts.append(Reason.MAY_NOT_BE_CURRENT)
        if not (name.is_known or name.opens_item or name in herbs or DRUG_FORM.search(printed.text)):
            doubts.append(Reason.INCOMPLETE_NAME)
        if name in herbs and not (finding.row.route or finding.row.frequency):
            route, frequency = shared[name]
            finding.row.route, finding.row.frequency = route.printed or None, frequency.printed or None
            finding.row.times_per_day = times_per_day(frequency.text)
        finding.doubts += doubts
        finding.row.heading = section.heading
        yield finding


def _items(names: list[DrugName], text: Text, mask: str) -> Iterator[_Item]:
    starts = [_order_start(mask, name, names[index - 1].end if index else 0) for index, name in enumerate(names)]
    for name, start, limit in zip(names, starts, [*starts[1:], len(text)], strict=False):
        end = _order_end(mask, name.end, limit)
        lead = text[start : name.start] if DIRECTION_BLOT in mask[start : name.start] else Text()
        starts_row = name.opens_item and mask[:start].rstrip(MARKER_BLOT + " \t")[-1:] in ("", "\n")
        ends_row = end >= len(mask) - 1 or "\n" in mask[end : end + 2]
        yield _Item(name, Text.join([text[name.end : end], lead], "\t"), starts_row and ends_row and end - start < 100)


def _doubts_of_place(item: _Item, row: Medication, section: Section, *, is_listed: bool) -> list[Reason] | None:
    """The doubts that come from where the order stands. None if it is only a mention of a drug."""
    is_directed = bool(row.route or row.frequency)
    if is_listed:
        is_entry = item.name.opens_item and section.topic is Topic.MEDICATIONS and len(item.directions) < 40
        return [] if row.dose or row.strength or is_directed or is_entry else None
    if not (is_directed and (row.dose or row.strength)):
        return None
    if section.topic is Topic.NOT_ORDERS:
        first = section.stretches[0]
        is_beside_label = item.name.start < len(first.text) and first.text.left > first.row.cells[0].left
        is_like_order = item.fills_row and row.frequency and not is_beside_label
        return [Reason.MAY_NOT_BE_CURRENT] if is_like_order else None
    if item.fills_row or (section.topic is None and item.name.opens_item):
        return []
    return [_IN_NARRATIVE] if item.name.is_known and row.dose else None


def _herbs(names: list[DrugName], text: str, vocabulary: Vocabulary) -> set[DrugName]:
    """The names that are herbs. Among three known herbs, any short name with a weight in grams is one too."""
    if sum(hit.entry.is_herb for hit in vocabulary.drugs.find(text)) < 3:
        return set()
    return {name for name in names if _HERB.fullmatch(text, name.start, name.end) and _GRAMS.match(text, name.end)}


def _shared_directions(
    names: list[DrugName], herbs: set[DrugName], text: Text
) -> Iterator[tuple[DrugName, tuple[Text, Text]]]:
    """Each herb with its route and frequency. How a decoction is taken is printed once, after all of its herbs."""
    route, frequency, end = Text(), Text(), len(text)
    for name in reversed(names):
        if name in herbs:
            rest = text[name.end : end]
            route = rest.group(match) if (match := ROUTE.search(rest.text)) else route
            frequency = rest.group(match) if (match := FREQUENCY.search(rest.text)) else frequency
            yield name, (route, frequency)
            end = name.end
        else:
            route, frequency, end = Text(), Text(), name.start


def _order_start(mask: str, name: DrugName, earliest: int) -> int:
    """The start of the name's clause, so that `口服` in `，口服阿司匹林` goes with the drug after it."""
    breaks = list(_CLAUSE_START.finditer(mask, earliest, name.start))
    start = breaks[-1].end() if breaks else name.start if earliest else 0
    return name.start if AMOUNT_BLOT in mask[start : name.start] and earliest else start


def _order_end(mask: str, start: int, limit: int) -> int:
    for match in re.finditer(r"[\n。\x03]|;(?! ?[\x01\x02])", mask[start:limit]):
        position = start + match.start()
        following = mask[position + 1 : limit].lstrip("\x03 ")
        goes_on = _CONTINUATION.match(mask, position) or (
            match[0] != ";" and following.startswith(DIRECTION_BLOT) and "\x03" not in mask[position : position + 2]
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
