"""Cuts one item of a list, or one row of a form, into its diagnoses, their codes and the remarks on them."""

import re
from collections.abc import Iterator, Sequence

from chartlake.records.clinical import Assertion
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.diagnoses.statement import Statement
from chartlake.tasks.clinical.diagnoses.wording import (
    ADVICE,
    BELONGS_BEFORE,
    HEDGED_CAUSE,
    NOTHING,
    assertion_in,
    bare,
    is_caption,
    is_harmless,
    lead_in,
)
from chartlake.tasks.clinical.sections import ABOUT_CERTAINTY
from chartlake.tasks.clinical.text import HAN, HAS_HAN, Text
from chartlake.tasks.clinical.vocabulary import Vocabulary
from chartlake.tasks.coding.conditions import is_common_diagnosis, names_a_condition
from chartlake.tasks.coding.qualifiers import without_qualifiers
from chartlake.tasks.coding.syntax import FoundCode

_OUTSIDE_BRACKETS = r"(?![^()]{0,200}+\))"
SENTENCE_END = re.compile(rf"[;。]{_OUTSIDE_BRACKETS}|(?<=[a-z)]{{2}})(?<!vs)\. (?=[A-Z])")
_CHINESE_BREAK = re.compile(rf"(?:[,、]|(?<=[{HAN})?])\s+(?=[{HAN}]|[12]型)){_OUTSIDE_BRACKETS}")
_ENGLISH_BREAK = re.compile(rf"(?:\t|, ){_OUTSIDE_BRACKETS}")
_REMARK_START = re.compile(rf"(?: -+ |: ){_OUTSIDE_BRACKETS}")
_BARE_CAUSE = re.compile(r"(?<!most)(?<!less)(?<!not) \(?(?=(?:most )?(?:likely|probably|possibly|presumably) )")
_GAP_BREAK = re.compile(rf"[\t,、]{_OUTSIDE_BRACKETS}")
_TAB = re.compile("\t")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_CAPTION = re.compile(r"\d\d?[a-z]?\. |[^:]{1,40}:")
"""A cell that belongs to another box of a form."""
_YES_OR_NO = re.compile(r"(?i)[^:]{1,40}: ?(?:no|none|nil|[否无])")
_ABOUT_PRESENCE = re.compile(
    r"(?i)status|result|present(?! on)|current|active|appli|valid|diagnos|found|状态|结果|诊断"
)
_OF_SEVERAL = re.compile(r"(?i)\b(?:and|or|were|are|all|both)\b|[及和均]")
_CONNECTIVE = re.compile(r"(?i)and|or|&|[及和]")
_LONGEST_PHRASE = 200


def uncoded(sentence: Text, vocabulary: Vocabulary, *, is_numbered: bool) -> list[Statement]:
    """The diagnoses of a sentence that has no code. Words that deny or doubt one govern those listed after it."""
    statements: list[Statement] = []
    governing = None
    is_chinese = bool(HAS_HAN.search(sentence.text))
    for separator, phrase in _chinese_phrases(sentence, is_numbered) if is_chinese else _english_phrases(sentence):
        own = _with_remark(bare(phrase), vocabulary)
        opening = lead_in(own[0].name.text)
        if governing and not opening and separator != "\t":
            if is_chinese and separator != "、":
                own[0].doubts.append(Reason.MAY_NOT_BE_CURRENT)
            else:
                own[0].assertion = governing
        elif statements and not opening and _may_cover_earlier(own[0], separator):
            for earlier in statements[-8:]:
                earlier.doubts.append(Reason.MAY_NOT_BE_CURRENT)
        if opening and not own[0].name.text.startswith("?") and not HEDGED_CAUSE.match(own[0].name.text):
            governing = opening[0]
        statements += own
    return statements


def _may_cover_earlier(statement: Statement, separator: str) -> bool:
    """Whether closing words may be about the whole list, as in `a, b and c were excluded` and 甲、乙待排."""
    text = statement.name.text
    return "?" not in text and statement.said() is not None and (separator == "、" or bool(_OF_SEVERAL.search(text)))


def _with_remark(phrase: Text, vocabulary: Vocabulary) -> list[Statement]:
    """The diagnosis without a harmless remark or a doubted cause. Any other remark stays, for coding to account for."""
    if start := _REMARK_START.search(phrase.text):
        name, remark = phrase[: start.start()], phrase[start.end() :]
        if vocabulary.drugs.get(name.text):
            return [Statement(name, remarks=[remark])]
        if _is_doubted_cause(remark.text) and not lead_in(name.text):
            return [Statement(name), Statement(remark)]
        if is_harmless(remark.text, vocabulary) and not _YEAR.search(remark.text):
            return [Statement(name, remarks=[remark])]
    if (cause := _BARE_CAUSE.search(phrase.text)) and HEDGED_CAUSE.match(phrase.text, cause.end()):
        return [Statement(phrase[: cause.start()]), Statement(phrase[cause.end() :].strip("()"))]
    return [Statement(phrase)]


def _is_doubted_cause(text: str) -> bool:
    opening = lead_in(text)
    is_doubted = opening is not None and opening[0] is Assertion.SUSPECTED
    return bool(HEDGED_CAUSE.match(text)) or (is_doubted and names_a_condition(text))


def _english_phrases(sentence: Text) -> Iterator[tuple[str, Text]]:
    """Each phrase with the mark before it. A comma parts two diagnoses, but not `anemia, iron deficiency`."""
    text, start, separator = sentence.text, 0, ""
    breaks = [match.span() for match in _ENGLISH_BREAK.finditer(text)]
    for (end, following), (next_end, _) in zip(breaks, [*breaks[1:], (len(text), 0)], strict=False):
        this, rest = text[max(start, end - _LONGEST_PHRASE) : end], text[following:next_end].strip()
        if text[end] == "\t":
            is_apart = names_a_condition(rest) or not names_a_condition(this) or bool(_CAPTION.match(rest))
        else:
            is_apart = bool(HEDGED_CAUSE.match(rest)) or (names_a_condition(rest) and _stands_alone(this, rest))
        if is_apart:
            yield separator, sentence[start:end]
            start, separator = following, text[end]
    yield separator, sentence[start:]


def _stands_alone(before: str, phrase: str) -> bool:
    if assertion_in(phrase):
        return True
    if not names_a_condition(before) or is_common_diagnosis(f"{before} {phrase}"):
        return False
    is_capitalised = phrase[0].isupper() and not re.match(r"(?i)with|due|secondary|in\b|not\b|s/p", phrase)
    return is_capitalised or (is_common_diagnosis(phrase) and is_common_diagnosis(before))


def _chinese_phrases(sentence: Text, is_numbered: bool) -> Iterator[tuple[str, Text]]:
    sentence = sentence.with_word_gaps()
    text, start, previous, separator = sentence.text, 0, 0, ""
    breaks = [match.span() for match in _CHINESE_BREAK.finditer(text)]
    for (end, following), (next_end, _) in zip(breaks, [*breaks[1:], (len(text), 0)], strict=False):
        this, rest, mark = text[previous:end].strip(), text[following:next_end].strip(), text[end]
        is_own = names_a_condition(rest) and bool(without_qualifiers(rest))
        is_apart = bool(ADVICE.search(rest)) or (is_own and bool(assertion_in(this) or assertion_in(rest)))
        is_listed = mark == "、" or (is_own and (mark == "\t" or not is_numbered))
        if len(this) > 1 and not BELONGS_BEFORE.fullmatch(rest) and (is_apart or is_listed):
            yield separator, sentence[start:end]
            start, separator = following, mark
        previous = following
    yield separator, sentence[start:]


def coded(sentence: Text, codes: Sequence[FoundCode], vocabulary: Vocabulary) -> list[Statement]:
    """Each code with its words, which stand after it or before it, and the diagnoses beside them that have none."""
    edges = [0, *(edge for code in codes for edge in (code.start, code.end)), len(sentence)]
    gaps = [sentence[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    printed = [sentence[code.start : code.end] for code in codes]
    opening = _cells(gaps[0])
    is_named_before = bool(opening) and (names_a_condition(opening[-1].text) or not names_a_condition(gaps[-1].text))
    if is_named_before:
        return _named_before(gaps, printed, vocabulary)
    statements = []
    for code, gap in zip(printed, gaps[1:], strict=True):
        name, *others = _cells(gap) or [Text()]
        first, *causes = _with_remark(name, vocabulary)
        statements.append(Statement(first.name, code, [*opening, *first.remarks]))
        if not names_a_condition(first.name.text) and (said := assertion_in(first.name.text)):
            statements[-1].assertion = said
        statements += [*_beside(others, statements[-1], vocabulary), *causes]
    return statements


def _named_before(gaps: list[Text], codes: list[Text], vocabulary: Vocabulary) -> list[Statement]:
    statements: list[Statement] = []
    last = None
    for index, (code, gap) in enumerate(zip(codes, gaps, strict=False)):
        head, *rest = gap.split(_GAP_BREAK)
        if last and rest and bare(head) and not names_a_condition(head.text) and _cells(gap[len(head) :]):
            last.remarks.append(bare(head))
            gap = gap[len(head) :]
        *others, name = _cells(gap) or [Text()]
        statement = Statement(name, code)
        if last and not name:
            statement.assertion = last.said()
        elif last and (opening := lead_in(last.name.text)) and not code.text.startswith("Z"):
            statement.assertion = opening[0] if not last.code.text.startswith("Z") else None
        statements += [*_beside(others, last if last and index else statement, vocabulary), statement]
        last = statement
    assert last
    tail = _cells(gaps[-1])
    return _share_names(statements + _beside(tail, last, vocabulary), vocabulary)


def _share_names(statements: list[Statement], vocabulary: Vocabulary) -> list[Statement]:
    """Pairs a list of names with the list of codes after it. A code without words shares its neighbours' remarks."""
    if len(statements) > 1 and all(each.code and not each.name for each in statements[1:]):
        names = uncoded(statements[0].name, vocabulary, is_numbered=False)
        for statement in statements[:-1]:
            statement.remarks += statements[-1].remarks
        if len(names) == len(statements):
            for statement, named in zip(statements, names, strict=True):
                statement.name, statement.assertion = named.name, named.assertion
                statement.remarks += named.remarks
                statement.doubts += named.doubts
    return statements


def _beside(cells: list[Text], owner: Statement, vocabulary: Vocabulary) -> list[Statement]:
    """The cells that are diagnoses of their own. The others become remarks on `owner`."""
    statements = []
    for cell in cells:
        if _is_doubted_cause(cell.text) or (names_a_condition(cell.text) and not _starts_as_remark(cell.text)):
            statements += uncoded(cell, vocabulary, is_numbered=False)
        elif not _CAPTION.match(cell.text) or (assertion_in(cell.text) and not _answers_another_question(cell.text)):
            owner.remarks.append(cell)
    return statements


def _answers_another_question(text: str) -> bool:
    """Whether it is a box like `Work related: No`, whose `no` is not about the diagnosis."""
    return bool(_YES_OR_NO.fullmatch(text)) and not (ABOUT_CERTAINTY.search(text) or _ABOUT_PRESENCE.search(text))


def _starts_as_remark(text: str) -> bool:
    first = _GAP_BREAK.split(text, maxsplit=1)[0]
    return not names_a_condition(first) or bool(BELONGS_BEFORE.fullmatch(first))


def _cells(gap: Text) -> list[Text]:
    cells = (bare(cell) for cell in gap.split(_TAB))
    return [cell for cell in cells if re.search(r"[^\W\d_]", cell.text) and not _is_filler(cell.text)]


def _is_filler(text: str) -> bool:
    return bool(_CONNECTIVE.fullmatch(text) or is_caption(text) or (NOTHING.fullmatch(text) and not assertion_in(text)))
