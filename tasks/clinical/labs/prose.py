"""Lab results in running text, such as `血红蛋白 98g/L（偏低）` or `creatinine fell from 1.9 to 1.2`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from chartlake.records.clinical import Assertion, LabResult
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.labs.cells import cell_pattern
from chartlake.tasks.clinical.labs.grammar import FLAG, HAS_BOUND, NUMBER, QUALITATIVE, RANGE
from chartlake.tasks.clinical.labs.moments import Moments, Step
from chartlake.tasks.clinical.labs.result import ResultParts, lab_finding
from chartlake.tasks.clinical.labs.sentences import Passage, passages_of, words_of
from chartlake.tasks.clinical.lazy_pattern import lazy
from chartlake.tasks.clinical.medications.grammar import FREQUENCY, ROUTE
from chartlake.tasks.clinical.names import is_known
from chartlake.tasks.clinical.sections import Section
from chartlake.tasks.clinical.terms import Hit
from chartlake.tasks.clinical.text import HAN, HAS_HAN, Text
from chartlake.tasks.clinical.units import UNIT, read_unit, unit_readings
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
        rf"(?P<link>{_LINK}){_RESULT}"
    )
)
_NEXT_VALUE = lazy(
    lambda: re.compile(
        r"\s*+(?:-{0,2}>|→|,? ?\(?(?i:(?:down |up )?from|was|prev(?:ious(?:ly)?)?:?)"
        r"|,?(?:[降升]|下降|上升|回升|恢复)[至到](?:(?:本次|目前)的?)?"
        rf"|(?P<to>to)|\((?=[\d.]{{1,8}} ?[^\s()/]{{1,6}}/[^\s()]{{1,8}}\))"
        rf"|(?:(?:on|at|in) \w{{1,16}})?(?:,| ?and) "
        rf"(?=[\d.]{{1,8}}(?: ?%| ?[^\s/]{{1,6}}/\S{{1,8}})? (?:on|at|in|by) ))"
        rf"\s*+{_RESULT}"
    )
)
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
    r"\s{0,8}(?:[:\t]|grew|yielded|示|检出)\s{0,8}(?:(?i:heavy|moderate|light|scanty|pure) growth of )?"
    rf"(?P<value>(?:{words_of('genus')}|[A-Z]\.) ?[a-z]{{3,20}}\b|(?![未无])[{HAN}]{{2,10}}菌(?![{HAN}]))"
)
_TEST_WORD = re.compile(rf"{words_of('test')}$")
_IS_OF_ALL = re.compile(r"were|are|均")
_APPLIED_FORM = re.compile(pattern_of("form_with_many_doses"), re.IGNORECASE)
_RELATIVE = re.compile(pattern_of("relative"), re.IGNORECASE)
_SATURATION = re.compile(cell_pattern("saturation"))
_NO_TEST = re.compile(pattern_of("not_a_test"), re.IGNORECASE)
_SIGN = re.compile(r"[+阴阳]|\(-\)|未检出|1:\d|(?i:neg|pos|reactive|detected|no growth|seen|nil|absent|trace)")
_ADVICE = (Topic.NOTES, Topic.MEDICATIONS, Topic.NOT_ORDERS, Topic.PLAN, Topic.DIRECTIONS)
_LONGEST_NAME = 48


@dataclass(slots=True)
class _Result:
    """A name and one value in a passage."""

    start: int
    match: re.Match[str]
    parts: ResultParts
    is_span: bool = False
    """The value is one end of a span, as in `4.4-7.0`."""


def find_in_prose(section: Section, vocabulary: Vocabulary, *, is_commentary: bool) -> Iterator[Finding[LabResult]]:
    """The lab results in a section's sentences, and the targets and thresholds that look like them.

    `is_commentary`: the text stands around a report's table, so it more likely explains than reports.
    """
    for passage in passages_of(section):
        results = list(_known_tests(passage, vocabulary, section.topic))
        results += _unknown_tests(passage, results, vocabulary, section.topic)
        results += _cultures(passage, results)
        results.sort(key=lambda result: result.match.start("value"))
        is_run = any(not _is_limit(result) and not passage.has_condition(result.start) for result in results)
        for result, when in zip(results, _when_measured(results, passage, section), strict=True):
            finding = lab_finding(result.parts, vocabulary)
            finding.row.collected = when
            finding.whole = passage.text[result.start : result.match.end()].strip()
            finding.lead = passage.lead(result.start)
            _judge(finding, result, passage, section.topic, is_commentary=is_commentary, is_run=is_run)
            yield finding


def _when_measured(results: list[_Result], passage: Passage, section: Section) -> Iterator[str | None]:
    moments = Moments(passage.text, section.heading, is_list=section.topic is Topic.TESTS) if results else None
    for _, of_one_test in groupby(results, lambda result: result.start):
        assert moments
        matches, text = [result.match for result in of_one_test], passage.text.text
        steps = [
            Step(m.start("value"), m.end(), text[m.start() : m.start("value")].strip(" ,") or ",") for m in matches
        ]
        yield from moments.of_steps(steps)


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
        is_condition = passage.has_condition_before(at) or (not is_listed and (is_advice or is_doubtful))
        is_reported = is_listed or is_run or passage.reports(at)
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
    for index, hit in enumerate(hits):
        match = _AFTER_NAME.match(text.text, hit.end)
        is_vital_sign = _SATURATION.match(text.text, hit.start) and topic is not Topic.TESTS
        if not match or hit.start < reached or is_vital_sign:
            continue
        is_short = hit.end - hit.start < 3 and text.text[hit.start].isascii()
        is_in_run = 0 < hit.start - reached < 4 or not starts.isdisjoint(range(match.end(), match.end() + 3))
        if not _is_result(text, match, hit.entry, topic, is_short=is_short, is_in_run=is_in_run):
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
    text: Text, match: re.Match[str], test: Concept, topic: Topic | None, *, is_short: bool, is_in_run: bool
) -> bool:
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
    is_among_results = topic is Topic.TESTS or is_in_run or "." in value
    return not is_glued and topic not in (Topic.MEDICATIONS, Topic.NOT_ORDERS) and (is_among_results or not is_short)


def _values(text: Text, start: int, name: Text, first: re.Match[str]) -> Iterator[_Result]:
    """The result; or each step of a course such as `1.9 -> 1.2 mg/dL`, whose steps share their unit."""
    matches = [first]
    while (step := _NEXT_VALUE.match(text.text, matches[-1].end())) and step["value"][-1].isdigit():
        if (step["to"] and "from" not in first["link"]) or _NOT_A_RESULT_AFTER.match(text.text, step.end()):
            break
        matches.append(step)
    unit = next((text.group(match, "unit") for match in matches if match["unit"]), Text())
    for match in matches:
        parts = ResultParts(
            name=name,
            value=text.group(match, "value"),
            unit=text.group(match, "unit") or text.group(match, "reference_unit") or unit,
            reference=text.group(match, "reference"),
            flag=" ".join(match[group] or "" for group in ("flag", "after", "last")),
        )
        if match["unit"] and match["unit"][0].isdigit() and match.end("value") == match.start("unit"):
            parts.doubts.append(Reason.UNCLEAR_EDGES)
        span = _SPAN.match(text.text, match.end("value")) if match is matches[-1] else None
        is_followed = match is matches[-1] and re.match(r"\s+[\d.]++(?![-/\w])", text.text[match.end() :][:12])
        yield _Result(start, match, parts, bool(span or is_followed))


def _unknown_tests(
    passage: Passage, known: list[_Result], vocabulary: Vocabulary, topic: Topic | None
) -> list[_Result]:
    """Tests that no vocabulary knows: a few words and a concentration, or a word such as `antigen` and a sign."""
    text, results, reached = passage.text, [], 0
    for gap_end, next_start in [*((result.start, result.match.end()) for result in known), (len(text), 0)]:
        for match in _BY_SHAPE.finditer(text.text, reached, max(gap_end, reached)):
            start = _name_start(passage, reached, match.start())
            name, reached = text[start : match.start()].strip(), match.end()
            is_concentration = any(unit.base.endswith("/L") for unit in unit_readings(match["unit"] or ""))
            is_listed = topic is Topic.TESTS and ":" in match["link"]
            is_sign = _SIGN.search(match["value"]) and (is_listed or _TEST_WORD.search(name.text))
            is_name = re.search(rf"[A-Za-z]{{2}}|[{HAN}]", name.text) and not _NO_TEST.fullmatch(name.text)
            if (is_concentration or is_sign) and is_name and not any(vocabulary.drugs.find(name.text)):
                if _NOT_A_RESULT_AFTER.match(text.text, match.end()) or _is_pack(text.text, match):
                    continue
                for result in _values(text, start, name, match):
                    result.parts.doubts += [] if result.parts.reference else [Reason.UNKNOWN_NAME]
                    results.append(result)
        reached = max(reached, next_start)
    return results


def _cultures(passage: Passage, found: list[_Result]) -> list[_Result]:
    """The organisms that cultures grew."""
    text, ends = passage.text, {result.match.start("value") for result in found}
    results = []
    for match in _CULTURE.finditer(text.text):
        if match.start("value") not in ends:
            start = _name_start(passage, 0, match.start())
            parts = ResultParts(name=text[start : match.end("name")], value=text.group(match, "value"))
            results.append(_Result(start, match, parts))
    return results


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
    offset = max((match.end() for match in _LEAD.finditer(before)), default=0)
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
    reported = (*(test.limits or ()), *(usual.unit for usual in test.usual))
    return printed != "g" and any((known := read_unit(ucum)) and known.base == unit.base for ucum in reported if ucum)
