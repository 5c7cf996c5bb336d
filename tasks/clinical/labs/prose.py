"""Lab results in running text, such as `血红蛋白 98g/L（偏低）` or `creatinine fell from 1.9 to 1.2`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from chartlake.records.clinical import Assertion, LabResult
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.labs.cells import cell_pattern, is_lab_unit, is_worded_value
from chartlake.tasks.clinical.labs.evidence import is_vital_sign
from chartlake.tasks.clinical.labs.grammar import FLAG, HAS_BOUND, NUMBER, QUALITATIVE, RANGE
from chartlake.tasks.clinical.labs.moments import WHEN, Moments, Step
from chartlake.tasks.clinical.labs.result import ResultParts, lab_finding
from chartlake.tasks.clinical.labs.sentences import Passage, passages_of, words_of
from chartlake.tasks.clinical.labs.series import BEFORE_DIFFERENCE, next_step, step_of
from chartlake.tasks.clinical.lazy_pattern import lazy
from chartlake.tasks.clinical.medications.grammar import FREQUENCY, ROUTE
from chartlake.tasks.clinical.names import is_known
from chartlake.tasks.clinical.plausibility import suits
from chartlake.tasks.clinical.sections import Section
from chartlake.tasks.clinical.terms import Hit
from chartlake.tasks.clinical.text import HAN, HAS_HAN, Text
from chartlake.tasks.clinical.units import UNIT, read_unit
from chartlake.tasks.clinical.vocabulary import Concept, Topic, Vocabulary, pattern_of

_RESULT = (
    rf"(?P<value>[<>]?1:\d{{1,5}}(?!\d)|[1-4]\+|{RANGE}(?= ?个?/[HhLl][Pp])|{NUMBER}|{QUALITATIVE})"
    rf"(?!\.?\d)\s*+(?P<flag>{FLAG})??\s*+(?P<unit>(?![KLM]\b(?! ?/)){UNIT})?"
    rf"\s*+(?P<after>{FLAG})?(?:[\s,]*+[(\[]?\s*+"
    r"(?:(?:参考|正常)(?:值|范围|区间)?|(?i:ref(?:erence)?\.?|normal|nr|rr|n)(?i: range)?)?\s*+:?\s*+"
    rf"(?<![^(\[:\s值围间考常])(?P<reference>{HAS_BOUND.pattern})(?![-/.]?\d)"
    rf"\s*+(?P<reference_unit>{UNIT})?[)\]]?\s*+(?P<last>{FLAG})?)?"
)
_LINK = rf"(?:\s*+(?:{words_of('link')}|[:=]|\.{{2,}}+|\.(?= \d+\.\d)|-(?= )|\((?![-+±]|\d\+))){{0,7}}\s*+"
_AFTER_NAME = lazy(
    lambda: re.compile(
        rf"(?P<rest>(?:计数|测定|定量|浓度|检测|[%#]| level)?(?: ?\((?![\d<>]|[-+]\))[^()]{{1,18}}\))?)"
        rf"(?P<link>(?: (?:(?:on|in|by) )?(?:{WHEN})(?= (?:was|is|of) |:))?{_LINK}){_RESULT}"
    )
)
_NEXT_VALUE = lazy(lambda: re.compile(_RESULT))
_BY_SHAPE = re.compile(rf"(?<=[A-Za-z{HAN})\d])(?P<link>(?![\d.])(?<![-.]){_LINK}|(?<=[{HAN})])){_RESULT}")
_SPAN = re.compile(r"\s*+(?:[-~至]|to )\s*+\d")
_LEAD = re.compile(rf"{words_of('lead')}|[:、]|^\W++|^\d\d?[.)] |(?<![\w-])\d{{1,4}}[-/.]\d\d?(?:[-/.]\d{{1,4}})?\)?")
_MAY_FOLLOW = re.compile(rf"\s*+(?:$|[,;。、()\t]|\.(?!\d)|[-/|] |{words_of('after')}|[{HAN}]|[A-Z]\w{{0,8}} \d)")
_NOT_A_RESULT_AFTER = lazy(
    lambda: re.compile(
        rf"[ ,]*+(?:{ROUTE.pattern}|{FREQUENCY.pattern})"
        r"|\s*+(?:[年月天日次岁周片粒支袋瓶]|(?i:days?|weeks?|months?|years?|hours?|times|tab\w*|cap\w*|[ap]m)\b)|[/:]\d"
    )
)
_CULTURE = re.compile(
    r"(?P<name>(?i:\bcultures?|\borganisms?(?: isolated)?|\bisolate)|培养(?:结果)?|鉴定结果|检出菌)"
    r"\s{0,8}(?:[:\t]|grew|yielded|示|检出)\s{0,8}(?:\d[.)] )?(?:(?i:heavy|moderate|light|scanty|pure) growth of )?"
    rf"(?P<value>(?:{words_of('genus')}|[A-Z]\.) ?(?:[a-z]{{3,20}}|Typhi|Paratyphi)\b"
    rf"|(?![未无])[{HAN}]{{2,10}}菌(?![{HAN}]))"
)
_LABELLED = re.compile(r"(?P<name>[^:\t]{2,32}):\s{0,4}(?P<value>[^:\t]{3,60}?)[.。]?")
_TEST_WORD = re.compile(rf"{words_of('test')}$")
_COUNT = re.compile(r"(?i)\b(?:colony count|load)$|菌落计数|载量")
"""Tests whose results are often printed as a limit."""
_REST_OF_NAME = re.compile(r" (?:level|count)\b|计数|浓度|值|")
_NO_SPECIMEN = re.compile(r"(?i)\b(?:sign|reflex|history|exam\w*|x-?ray|systems?)\b|[征史]|反射|痛")
_IS_NAME = re.compile(rf"[A-Za-z]{{2}}|[{HAN}].|.[{HAN}]")
_LETTER_AND_DIGIT = re.compile(r"[A-Z]\d")
_ENDS = re.compile(r"$|[,;。、]|\.(?!\d)")
_IS_OF_ALL = re.compile(r"were|are|均")
_APPLIED_FORM = re.compile(pattern_of("form_with_many_doses"), re.IGNORECASE)
_RELATIVE = re.compile(pattern_of("relative"), re.IGNORECASE)
_SATURATION = re.compile(cell_pattern("saturation"))
_NO_TEST = re.compile(pattern_of("not_a_test"), re.IGNORECASE)
_SIGN = re.compile(r"[+阴阳]|\(-\)|未检出|1:\d|(?i:neg|pos|reactive|detected|no growth|seen|nil|absent|trace)")
_ADVICE = (Topic.NOTES, Topic.MEDICATIONS, Topic.NOT_ORDERS, Topic.PLAN, Topic.DIRECTIONS)
_OF_DRUGS = (Topic.MEDICATIONS, Topic.NOT_ORDERS)
_LONGEST_NAME = 48


@dataclass(slots=True)
class _Result:
    """A name and one value in a passage."""

    start: int
    match: re.Match[str]
    parts: ResultParts
    step: Step
    is_span: bool = False
    """The value is one end of a span, as in `4.4-7.0`."""


def find_in_prose(section: Section, vocabulary: Vocabulary, *, is_commentary: bool) -> Iterator[Finding[LabResult]]:
    """The lab results in a section's sentences, and the targets and thresholds that look like them.

    `is_commentary`: the text stands around a report's table, so it more likely explains than reports.
    """
    passages = list(passages_of(section, vocabulary))
    known = [list(_known_tests(passage, vocabulary, section.topic)) for passage in passages]
    for index, passage in enumerate(passages):
        is_among_results = section.topic is Topic.TESTS or is_commentary or any(known[max(index - 1, 0) : index + 2])
        results = known[index] + _unknown_tests(passage, known[index], vocabulary, is_among_results=is_among_results)
        results += _cultures(passage, results)
        results = results or (_worded(passage) if is_among_results else [])
        results.sort(key=lambda result: result.match.start("value"))
        is_run = any(not _is_limit(result) and not passage.has_condition(result.start) for result in results)
        for result, when in zip(results, _when_measured(results, passage, section), strict=True):
            if result.match.start("value") in passage.fused:
                result.parts.doubts += [Reason.UNCLEAR_EDGES, Reason.SEVERAL_VALUES]
            finding = lab_finding(result.parts, vocabulary)
            finding.row.collected = when
            finding.whole = passage.text[result.start : result.match.end()].strip()
            finding.lead = passage.lead(result.start)
            _judge(finding, result, passage, section.topic, is_commentary=is_commentary, is_run=is_run)
            yield finding


def _when_measured(results: list[_Result], passage: Passage, section: Section) -> Iterator[str | None]:
    moments = Moments(passage.text, section.heading, is_list=section.topic is Topic.TESTS) if results else None
    for start, of_one_test in groupby(results, lambda result: result.start):
        assert moments
        yield from moments.of_steps(start, [result.step for result in of_one_test])


def _is_limit(result: _Result) -> bool:
    return result.is_span or HAS_BOUND.match(result.parts.value.text) is not None


def _judge(
    finding: Finding[LabResult],
    result: _Result,
    passage: Passage,
    topic: Topic | None,
    *,
    is_commentary: bool,
    is_run: bool,
) -> None:
    """Tells a result from a target or threshold. `is_run`: the passage reports other results."""
    at, text, is_limit = result.match.start("value"), passage.text.text, _is_limit(result)
    is_advice = topic in _ADVICE or is_commentary
    is_listed = topic is Topic.TESTS or bool(result.parts.reference or re.search("(?i)/[hl]p", result.parts.unit.text))
    is_doubtful = passage.has_condition_before(at) or (passage.has_condition(at) and (is_advice or is_limit))
    if is_limit:
        # A limit is a result only where something says that it is one.
        is_told = (is_run and not passage.has_condition(at)) or _COUNT.search(result.parts.name.text)
        is_condition = passage.has_condition_before(at) or (
            not is_listed and (is_doubtful or (is_advice and not is_told))
        )
        is_reported = is_listed or (not is_advice and (is_run or passage.reports(at)))
    else:
        is_condition = passage.has_condition_before(at, in_clause=True)
        is_alone = not text[: result.start].strip(" -*•") and len(text) - result.match.end() < 12
        is_reported = is_listed or is_alone or (not is_doubtful and (not is_commentary or passage.reports(at)))
    if is_condition:
        finding.assertion = Assertion.CONDITIONAL
    elif _RELATIVE.search(result.parts.name.text):
        finding.assertion = Assertion.FAMILY
    elif not is_reported or result.is_span or _RELATIVE.search(text[passage.clause_start(at) : at][-80:]):
        finding.doubts.append(Reason.MAY_NOT_BE_CURRENT)


def _known_tests(passage: Passage, vocabulary: Vocabulary, topic: Topic | None) -> Iterator[_Result]:
    text, reached = passage.text, 0
    hits = list(vocabulary.tests.find(text.text))
    starts = {hit.start for hit in hits}
    matches = [_AFTER_NAME.match(text.text, hit.end) for hit in hits]
    has_run = sum(bool(match and match["value"][-1].isdigit()) for match in matches) > 2
    # A run of results may follow a list of drugs under a heading that is not known.
    is_among_drugs = topic is Topic.MEDICATIONS and sum(is_lab_unit(m["unit"] or "") for m in matches if m) < 2
    for index, (hit, match) in enumerate(zip(hits, matches, strict=True)):
        is_saturation = _SATURATION.match(text.text, hit.start) and topic is not Topic.TESTS
        if not match or hit.start < reached or is_saturation:
            continue
        word = text.text[hit.start : hit.end]
        is_short = len(word) < 3 and word.isascii() and word != "Hb" and (word.isupper() or not has_run)
        is_dosed = is_among_drugs or (topic in _OF_DRUGS and any(vocabulary.drugs.find(word)))
        is_in_run = 0 < hit.start - reached < 4 or not starts.isdisjoint(range(match.end(), match.end() + 3))
        if not _is_result(text, match, hit.entry, topic, is_vague=is_short and not is_in_run, is_dosed=is_dosed):
            continue
        start = _name_start(passage, reached, hit.start)
        name = text[start : match.end("rest")].strip()
        results = list(_values(text, start, name, match))
        end = results[-1].match.end()
        follower = end + len(text.text[end : end + 2]) - len(text.text[end : end + 2].lstrip())
        for result in results:
            if not (results[-1].parts.unit or follower in starts or _MAY_FOLLOW.match(text.text, end)):
                result.parts.doubts.append(Reason.UNEXPLAINED_WORDS)
            if start < hit.start and not is_known(name.text, vocabulary.tests):
                result.parts.doubts.append(Reason.INCOMPLETE_NAME)
        if _IS_OF_ALL.search(match["link"]) and not match["value"][-1].isdigit():
            for earlier in _listed_before(text.text, hits[max(index - 8, 0) : index], reached, start):
                results += _values(text, earlier.start, text[earlier.start : earlier.end], match)
        reached = end
        yield from results


def _listed_before(text: str, hits: list[Hit[Concept]], earliest: int, start: int) -> Iterator[Hit[Concept]]:
    """The tests that share a result, as in "HIV, HBsAg and VDRL were negative"."""
    for hit in reversed(hits):
        if hit.start < earliest or not re.fullmatch(r",? and |, ?|[、及和/]", text[hit.end : start]):
            return
        start = hit.start
        yield hit


def _is_result(
    text: Text, match: re.Match[str], test: Concept, topic: Topic | None, *, is_vague: bool, is_dosed: bool
) -> bool:
    """`is_vague`: the name is short and stands by no other test. `is_dosed`: it may be a drug's here."""
    value, unit = match["value"], match["unit"] or ""
    if not value[-1].isdigit():
        is_whole_line = match.end() == len(text) and ":" in match["link"]
        return value != "-" and (_SIGN.search(value) is not None or is_whole_line)
    is_concentration = "/" in unit or unit == "%"
    if not _unit_suits(unit, test) or (not is_concentration and _NOT_A_RESULT_AFTER.match(text.text, match.end())):
        return False
    if unit == "%" and _APPLIED_FORM.match(text.text[match.end() :][:16].lstrip()):
        return False
    if is_concentration:
        return not (topic in _ADVICE and unit == "%" and not any(usual.unit == "%" for usual in test.usual))
    # Without a unit, "T4" is a vertebra, "K 2" anything, and "Calcium 500" among drugs a dose.
    before = text.text[max(match.start() - 2, 0) : match.start()]
    # "pH7.33" is a result, but "K71.9" a code.
    is_plain = "." in value and len(before) == 2 and before.isascii() and before.isalpha()
    is_glued = match.start("value") == match.start() and before[-1].isascii() and not is_plain
    return not is_glued and not is_dosed and (not is_vague or topic is Topic.TESTS or "." in value)


def _values(text: Text, start: int, name: Text, first: re.Match[str]) -> Iterator[_Result]:
    """The result; or each step of a course such as `1.9 -> 1.2 mg/dL`, whose steps share their unit."""
    matches, steps = [first], [step_of(first)]
    while found := next_step(text.text, first, matches[-1], _NEXT_VALUE.match):
        if not found[0]["unit"] and _NOT_A_RESULT_AFTER.match(text.text, found[0].end()):
            break
        matches.append(found[0])
        steps.append(found[1])
    unit = next((text.group(match, "unit") for match in matches if match["unit"]), Text())
    for match, step in zip(matches, steps, strict=True):
        parts = ResultParts(
            name=name,
            value=text.group(match, "value"),
            unit=text.group(match, "unit") or text.group(match, "reference_unit") or unit,
            reference=text.group(match, "reference"),
            flag=" ".join(match[group] or "" for group in ("flag", "after", "last")),
        )
        if match["unit"] and match["unit"][0].isdigit() and match.end("value") == match.start("unit"):
            parts.doubts.append(Reason.UNCLEAR_EDGES)
        if ", " in match["value"]:
            parts.doubts.append(Reason.SEVERAL_VALUES)
        if re.search("(?i)baseline|基线", step.lead):
            parts.doubts.append(Reason.MAY_NOT_BE_CURRENT)
        if match is first and BEFORE_DIFFERENCE.search(match["link"]):
            parts.doubts.append(Reason.UNEXPLAINED_WORDS)
        span = _SPAN.match(text.text, match.end("value")) if match is matches[-1] else None
        is_followed = match is matches[-1] and re.match(r"\s+[\d.]++(?![-/\w])", text.text[match.end() :][:12])
        yield _Result(start, match, parts, step, bool(span or is_followed))


def _unknown_tests(
    passage: Passage, known: list[_Result], vocabulary: Vocabulary, *, is_among_results: bool
) -> list[_Result]:
    """Tests that no vocabulary knows: a few words and a lab unit or a range, or a word such as `antigen` and a sign."""
    text, results, reached = passage.text, [], 0
    for gap_end, next_start in [*((result.start, result.match.end()) for result in known), (len(text), 0)]:
        last_end = position = reached
        while match := _BY_SHAPE.search(text.text, max(position, reached), max(gap_end, reached)):
            position = match.end()
            if not match["link"] and match["value"][0] == "-" and not match["unit"]:
                continue  # The number ends a name, like that of CoV-2.
            start = _name_start(passage, reached, match.start())
            rest = _REST_OF_NAME.match(text.text, match.start())
            name, reached = text[start : rest.end() if rest else match.start()].strip(), match.end()
            is_next = 0 < last_end <= start < last_end + 3
            is_short_form = _is_short_form(name.text, match["unit"], vocabulary)
            is_name = is_short_form or (
                _IS_NAME.search(text.text[start : match.start()]) and not _NO_TEST.fullmatch(name.text)
            )
            is_result = _has_shape_of_result(name.text, match, is_next=is_next, is_among_results=is_among_results)
            if is_name and is_result and not any(vocabulary.drugs.find(name.text)):
                for result in _values(text, start, name, match):
                    is_borne_out = is_short_form or (result.parts.reference and match["unit"])
                    result.parts.doubts += [] if is_borne_out else [Reason.UNKNOWN_NAME]
                    results.append(result)
                    reached = result.match.end()
        reached = max(reached, next_start)
    return results


def _is_short_form(name: str, unit: str | None, vocabulary: Vocabulary) -> bool:
    """Whether a letter and a digit, which may be a vertebra or a bed, have the unit of the test that they stand for."""
    meanings = vocabulary.tests.meanings(name) if _LETTER_AND_DIGIT.fullmatch(name) else []
    return any(suits(test, unit, None, None) for test in meanings)


def _has_shape_of_result(name: str, match: re.Match[str], *, is_next: bool, is_among_results: bool) -> bool:
    """`is_next`: it comes right after the result of a known test."""
    text, value = match.string, match["value"]
    if _NOT_A_RESULT_AFTER.match(text, match.end()) or _is_pack(text, match):
        return False
    if is_lab_unit(match["unit"] or ""):
        return True
    if _SIGN.search(value) and not HAS_HAN.match(text, match.end("value")):
        is_listed = is_among_results and ":" in match["link"] and not _NO_SPECIMEN.search(name)
        return bool(is_listed or _TEST_WORD.search(name))
    has_range = match["reference"] and "(" in match[0] and value[0] != "-"
    is_in_run = is_next and "." in value and _ENDS.match(text, match.end())
    return bool(has_range or is_in_run) and not match["unit"] and not is_vital_sign(name)


def _cultures(passage: Passage, found: list[_Result]) -> list[_Result]:
    """The organisms that cultures grew."""
    text, ends = passage.text, {result.match.start("value") for result in found}
    results = []
    for match in _CULTURE.finditer(text.text):
        if match.start("value") not in ends:
            start = _name_start(passage, 0, match.start())
            parts = ResultParts(name=text[start : match.end("name")], value=text.group(match, "value"))
            results.append(_Result(start, match, parts, step_of(match)))
    return results


def _worded(passage: Passage) -> list[_Result]:
    """A line that is a label and a result in words, such as `Appearance: turbid`."""
    text = passage.text
    match = _LABELLED.fullmatch(text.text)
    if not match or not is_worded_value(match["value"]) or _NO_TEST.fullmatch(match["name"]):
        return []
    parts = ResultParts(name=text.group(match, "name"), value=text.group(match, "value"), doubts=[Reason.UNKNOWN_NAME])
    return [_Result(0, match, parts, step_of(match))]


def _is_pack(text: str, match: re.Match[str]) -> bool:
    """Whether it is a drug's strength, as in `100 units/mL injection`."""
    return (
        re.match(r"(?i) ?(?:inj|sol|oral|susp|syr|pen|vial|amp|注射|口服|[,x×*] ?\d+ ?ml)", text[match.end() :][:12])
        is not None
    )


def _name_start(passage: Passage, reached: int, known_from: int) -> int:
    """Where a name begins: after the last word that only leads to it. `Urine` or `Aspergillus` is part of it."""
    start = max(passage.clause_start(known_from), reached, known_from - _LONGEST_NAME)
    before = passage.text.text[start:known_from]
    offset = max((match.end() for match in _LEAD.finditer(before) if match[0] != "A" or not match.start()), default=0)
    if before.count("(", offset) > before.count(")", offset):
        offset = before.rindex("(") + 1
    elif before.count(")", offset) > before.count("(", offset):
        offset = before.rindex(")") + 1
    words = re.split(r"(?<!\S)[\d.]++ ", before[offset:])[-1].lstrip(" )]")
    if not HAS_HAN.search(words):
        words = " ".join(words.split(" ")[-4:])
    return known_from - len(words)


def _unit_suits(printed: str, test: Concept) -> bool:
    """Whether the test is reported in such a unit. `Potassium 20 mEq` and `白蛋白 10g` are doses."""
    unit = read_unit(printed) if printed else None
    if unit is None or "/" in unit.base or unit.base in ("%", "index", "ratio", "1"):
        return True
    if unit.base in ("g", "mol") and test.name.startswith("24-hour"):
        return True
    reported = (*(test.limits or ()), *(usual.unit for usual in test.usual))
    return printed != "g" and any((known := read_unit(ucum)) and known.base == unit.base for ucum in reported if ucum)
