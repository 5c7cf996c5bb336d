"""Lab results in running text, such as `血红蛋白 98g/L（偏低）` or `Creatinine 1.4 mg/dL (0.7-1.3)`."""

import re
from collections.abc import Iterator

from chartlake.records.clinical import LabResult
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.labs.entry import clean_name
from chartlake.tasks.clinical.labs.grammar import FLAG, HAS_BOUND, NUMBER, QUALITATIVE, RANGE
from chartlake.tasks.clinical.labs.result import ResultParts, lab_finding
from chartlake.tasks.clinical.medications.grammar import FREQUENCY, ROUTE
from chartlake.tasks.clinical.sections import Section
from chartlake.tasks.clinical.text import HAN, Text
from chartlake.tasks.clinical.units import UNIT, read_unit
from chartlake.tasks.clinical.vocabulary import Concept, Topic, Vocabulary, pattern_of

_RESULT = (
    rf"(?P<value>[1-4]\+|{RANGE}(?= ?个?/[HhLl][Pp])|{NUMBER}|{QUALITATIVE})"
    rf"(?![\d.]\d)\s*(?P<flag>{FLAG})??\s*(?P<unit>(?!L\b(?!/)){UNIT})?"
    rf"\s*(?P<after>{FLAG})?(?:[\s,]*+[(\[]?\s*+"
    r"(?:(?:参考|正常)(?:值|范围|区间)?|(?i:ref(?:erence)?\.?|normal)(?i: range)?)?\s*+:?\s*+"
    rf"(?P<reference>{HAS_BOUND.pattern})\s*(?P<reference_unit>{UNIT})?[)\]]?\s*(?P<last>{FLAG})?)?"
)
_AFTER_NAME = re.compile(
    r"(?P<rest>(?:计数|测定|定量|浓度)? ?(?:\([^()]{1,14}\))?)\s*+"
    rf"(?:[:=]|\.{{2,}}|-(?= )|为|值?示|was|is|of)?\s*+:?\s*+{_RESULT}"
)
_BY_SHAPE = re.compile(
    rf"(?:^|(?<=[,;。:]))\s*(?P<name>[A-Za-z{HAN}][^,;。:\t]{{1,44}}?)(?:\s*+:\s*+|\s++|(?<=[{HAN})])){_RESULT}"
)
_NAME_GOES_BACK = re.compile(rf"(?:{pattern_of('test_prefix')}){{1,12}}$")
_NO_RESULT_BEFORE = re.compile(pattern_of("target"), re.IGNORECASE)
_DIRECTIONS_AFTER = re.compile(rf"[ ,]*(?:{ROUTE.pattern}|{FREQUENCY.pattern})")
_TREND_AFTER = re.compile(r"\s*(?:-?->|→|[-~/:]\s?\d|\.\d|to \d|[降升]至)")
_WITHOUT_RESULTS = (Topic.NOTES, Topic.MEDICATIONS, Topic.NOT_ORDERS, Topic.PLAN, Topic.DIRECTIONS)


def find_in_prose(section: Section, vocabulary: Vocabulary, *, is_commentary: bool) -> Iterator[Finding[LabResult]]:
    """The lab results in a section's sentences.

    `is_commentary`: the text stands around a report's table, so it more likely explains than reports.
    """
    if section.topic in _WITHOUT_RESULTS:
        return
    for text in section.paragraphs():
        found = list(_known_tests(text, vocabulary, is_listed=section.topic is Topic.TESTS))
        spans = [(start, end) for start, end, _ in found]
        found += [hit for hit in _by_shape(text, section) if not any(a < hit[1] and hit[0] < b for a, b in spans)]
        for start, _, parts in sorted(found, key=lambda hit: hit[0]):
            if not is_commentary or (start < 4 and parts.reference):
                yield lab_finding(parts, vocabulary)


def _known_tests(text: Text, vocabulary: Vocabulary, *, is_listed: bool) -> Iterator[tuple[int, int, ResultParts]]:
    reached = 0
    for hit in vocabulary.tests.find(text.text):
        match = _AFTER_NAME.match(text.text, hit.end)
        if not match or hit.start < reached or _NO_RESULT_BEFORE.search(text.text[max(hit.start - 16, 0) : hit.start]):
            continue
        prefix = _NAME_GOES_BACK.search(text.text, max(reached, hit.start - 24), hit.start)
        start = prefix.start() if prefix else hit.start
        parts = _parts(text, text[start : match.end("rest")].strip(), match)
        is_number = match["value"][-1].isdigit()
        is_alone = start == 0 and match.end() == len(text)
        is_mere_letter = hit.end - hit.start < 3 and text.text[hit.start].isascii()
        if is_mere_letter and not (
            "/" in parts.unit.text or (is_listed and is_number and text.text[hit.start].isupper())
        ):
            continue
        if not _unit_suits(parts.unit.text, hit.entry) or _DIRECTIONS_AFTER.match(text.text, match.end()):
            continue
        if not is_number and not (is_listed or is_alone or re.search(r"[+阴阳]|\(-\)", match["value"])):
            continue
        if match["value"] == "-" or re.match(
            r"\s*[年月天日次岁周]|\s*(?:days?|weeks?|months?|years?)\b", text.text[match.end("value") :]
        ):
            continue
        is_unitless = "" in (hit.entry.limits or ())
        if is_number and not (parts.unit or parts.reference or is_unitless or is_listed):
            parts.doubts.append(Reason.UNSUITED_UNIT)
        if (
            re.search(r"[A-Za-z]-?\d", text.text[match.start("value") - 1 : match.start("value") + 2])
            and not parts.unit
        ):
            parts.doubts.append(Reason.UNCLEAR_EDGES)
        reached = match.end()
        yield start, reached, parts


def _by_shape(text: Text, section: Section) -> Iterator[tuple[int, int, ResultParts]]:
    """Tests that no vocabulary knows: a few words, a number, and a unit that only a laboratory uses."""
    for match in _BY_SHAPE.finditer(text.text):
        parts = _parts(text, clean_name(text.group(match, "name")), match)
        unit = read_unit(parts.unit.text)
        is_concentration = unit is not None and unit.base.endswith("/L")
        if is_concentration and (parts.reference or section.topic is Topic.TESTS) and len(parts.name.text.split()) < 6:
            if not parts.reference and (len(parts.name) > 14 or re.search(r"[示查]|\d", parts.name.text)):
                parts.doubts.append(Reason.INCOMPLETE_NAME)
            yield match.start("name"), match.end(), parts


def _parts(text: Text, name: Text, match: re.Match[str]) -> ResultParts:
    parts = ResultParts(
        name=name,
        value=text.group(match, "value"),
        unit=text.group(match, "unit") or text.group(match, "reference_unit"),
        reference=text.group(match, "reference"),
        flag=" ".join(match[group] or "" for group in ("flag", "after", "last")),
    )
    if _TREND_AFTER.match(text.text, match.end("unit" if match["unit"] else "value")) or re.match(
        r"\s+\d", text.text[match.end() :]
    ):
        parts.doubts.append(Reason.SEVERAL_VALUES)
    if parts.unit.text[:1].isdigit() and match.end("value") == match.start("unit"):
        parts.doubts.append(Reason.UNCLEAR_EDGES)
    return parts


def _unit_suits(printed: str, test: Concept) -> bool:
    """Whether the test is reported in such a unit. `Potassium 20 mEq` and `白蛋白 10g` are doses."""
    unit = read_unit(printed) if printed else None
    if unit is None or "/" in unit.base or unit.base in ("%", "index", "ratio"):
        return True
    return (
        any((known := read_unit(ucum)) and known.base == unit.base for ucum in test.limits or () if ucum)
        and printed != "g"
    )
