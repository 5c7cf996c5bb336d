"""Stated diagnoses and their printed codes, from lists, sentences and the front sheet's grid."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from chartlake.records.clinical import Diagnosis
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.fields import Marks
from chartlake.tasks.clinical.finding import Finding, unjudged
from chartlake.tasks.clinical.grids import Record, find_grids
from chartlake.tasks.clinical.headings import Column
from chartlake.tasks.clinical.medications.grammar import AMOUNT, FREQUENCY
from chartlake.tasks.clinical.page_text import PageText
from chartlake.tasks.clinical.sections import LIST_MARKER, Section, SectionLine
from chartlake.tasks.clinical.text import HAN, HAS_HAN, Text, squash, unwrap
from chartlake.tasks.clinical.vocabulary import Topic, Vocabulary, pattern_of
from chartlake.tasks.coding.syntax import FoundCode, find_codes

_ROLES = {Topic.PRINCIPAL_DIAGNOSIS: "principal", Topic.OTHER_DIAGNOSES: "other"}
_ROLE_WORD = re.compile(
    r"(?i)(?:^|[(\[])\s*(?:(?P<principal>主要?诊断|主要(?=\W|$)"
    r"|(?:principal|primary|main)(?: diagnosis|(?=\s*(?:[:)\]]|$))))"
    r"|其[他它]诊断|次要诊断|(?:其他|次要)(?=\W|$)"
    r"|(?:secondary|other|additional)(?: diagnos[ie]s|(?=\s*(?:[:)\]]|$))))\s*[:)\]]?"
)
_CODE_WORD = re.compile(
    r"(?i)(?:\bI[CG]D[- ]?(?:1[0O](?:-?CM)?)?(?: ?(?:codes?|编?码))?|(?:疾病|诊断)?编码|\bcode\b)\s*[:#]?"
)
_EMPTY_BRACKETS = re.compile(r"[(\[][\s:,]*[)\]]|[(\[][\s:]*$|^\s*[)\]]")
_NUMBER = re.compile(r"(?<![A-Za-z\d.+/-])\(?(\d{1,2})(?:[、)]|\.(?!\d)|\.(?=[12I]型|\d度|\d级))|[①-⑳]")
_OUTSIDE_BRACKETS = r"(?![^()]{0,200}+\))"
_SENTENCE_END = re.compile(rf"[;。]{_OUTSIDE_BRACKETS}|(?<=[a-z)]{{2}})\. (?=[A-Z])")
_CLAUSE_END = re.compile(r"[;。:\t]|\. ")
_CHINESE_BREAK = re.compile(rf"(?:[,、]|(?<=[{HAN})?])\s+(?=[{HAN}]|[12]型)){_OUTSIDE_BRACKETS}")
_DENIED = re.compile(pattern_of("denied"), re.IGNORECASE)
_SUSPECTED = re.compile(pattern_of("suspected"), re.IGNORECASE)
_QUALIFIER = re.compile(pattern_of("qualifier"), re.IGNORECASE)
_NOTHING = re.compile(rf"{pattern_of('blank')}|[\W\d_]*|\d\W?[有无]", re.IGNORECASE)
_COMMENT = re.compile(r"(?: -+ |: )(?=[a-z]|Continue|Start|Stable)")
_ENGLISH_BREAK = re.compile(
    r"\t|, (?=[A-Z][a-z]|(?!NOS|NEC|NYHA|GOLD|[IV]+\b)[A-Z][A-Z\d]{2,4}(?:,|\.?$)"
    r"|(?i:no|denies|possible|suspected|rule out|r/o|family history) )"
    rf"|(?i:{pattern_of('hedged_remark')})"
)
_ASSESSMENT = re.compile(r"(?i)assessment|impression|A/P")
_PROBLEM = re.compile(r"(?P<words>[A-Za-z][^:.;\t]{1,70}?)(?: -+ |:|\.(?: |$)|$)")
_PLAN_ITEM = re.compile(pattern_of("plan_item"), re.IGNORECASE)
_EDGES = ":,.;、。-_|"


def find_in_grids(page: PageText, marks: Marks, vocabulary: Vocabulary) -> Iterator[Finding[Diagnosis]]:
    for grid in find_grids(page, marks, vocabulary.columns["diagnosis"], lambda roles: {"name", "code"} <= set(roles)):
        role, found = _ROLES.get(grid.topic) if grid.topic else None, []
        for record in grid.records(_starts_code):
            text, code_text = record.text("name"), Text.join(record.lines("code"), "\n")
            role = _role_in(record.text("role").text) or _role_in(text.text) or ("other" if role else None)
            text, codes = _bare(text), find_codes(code_text.text)
            inside = [] if codes else find_codes(text.text)
            if is_misplaced := bool(inside):
                codes, code_text, text = inside, text, _bare(text[: inside[0].start])
            if not codes and (_NOTHING.fullmatch(text.text) or len(text) > 40):
                continue
            code = code_text[codes[0].start : codes[0].end] if codes else Text()
            for finding in _stated(text, code, role, grid.heading):
                if (
                    len(squash(code_text.text)) > len(squash(code.text))
                    and "code" in record.roles
                    and re.search(r"\d", code_text.text)
                ):
                    finding.doubts.append(Reason.UNEXPLAINED_WORDS)
                elif not code and _has_unread_code(record, page, grid.columns):
                    finding.doubts.append(Reason.UNREAD)
                if is_misplaced:
                    finding.doubts.append(Reason.UNCLEAR_PLACE)
                if record.is_unclear:
                    finding.doubts.append(Reason.UNCLEAR_PLACE)
                found.append(finding)
            page.taken.update(record.rows)
        page.taken.update(grid.head, (row for row in grid.body if _NOTHING.fullmatch(_bare(row.text).text)))
        yield from found


def find_in_section(section: Section, vocabulary: Vocabulary) -> Iterator[Finding[Diagnosis]]:
    if section.topic is Topic.PLAN and _ASSESSMENT.match(section.heading or ""):
        yield from _problems(section, vocabulary)
    if section.topic not in (Topic.DIAGNOSES, Topic.IMPRESSION, *_ROLES):
        yield from _coded_elsewhere(section)
        return
    for item, is_numbered in _items(section):
        if _is_order(item.text):
            continue  # An order whose own heading was not read.
        role = _role_in(item.text) or _ROLES.get(section.topic)
        for sentence in item.split(_SENTENCE_END):
            codes = [
                code
                for code in find_codes(re.sub(r"(?<=[^\d\s] )-", ":", sentence.text))
                if _is_code(code, sentence, section.topic)
            ]
            pairs = (
                _paired(sentence, codes) if codes else [(phrase, Text()) for phrase in _phrases(sentence, is_numbered)]
            )
            for text, code in pairs:
                # A drug's name alone is an allergy or an order whose own heading was not read.
                if code or not vocabulary.drugs.get(_bare(text).text):
                    yield from _stated(_bare(text), code, role, section.heading)


def _problems(section: Section, vocabulary: Vocabulary) -> Iterator[Finding[Diagnosis]]:
    """The problems under "Assessment and Plan", where a numbered item opens with one and goes on with what to do."""
    for item, is_numbered in _items(section):
        item = item.strip()
        match = _PROBLEM.match(item.text) if is_numbered and not find_codes(item.text) else None
        if match and not _PLAN_ITEM.match(match["words"]) and not any(vocabulary.drugs.find(match["words"])):
            words = next(_phrases(item.group(match, "words"), is_numbered))
            yield from _stated(_bare(words), Text(), None, section.heading)


def _coded_elsewhere(section: Section) -> Iterator[Finding[Diagnosis]]:
    """Diagnoses under another heading, where words count only if a code is plainly printed after them."""
    for text in section.paragraphs() if section.topic in (None, Topic.PLAN, Topic.NARRATIVE) else ():
        start = 0
        for code in find_codes(text.text):
            before = text[start : code.start]
            is_bracketed = before.text.endswith(("(", "[")) and ("." in code.text or section.topic is Topic.PLAN)
            if re.search(r"ICD\S{0,80} ?(?:code)?:? ?$", before.text[-100:]) or (is_bracketed and not code.is_doubtful):
                words = _bare(_bare(before).split(_CLAUSE_END)[-1])
                for finding in _stated(words, text[code.start : code.end], None, section.heading):
                    if section.topic is Topic.NARRATIVE:
                        finding.doubts.append(Reason.MAY_NOT_BE_CURRENT)
                    yield finding
                start = code.end


def _is_order(item: str) -> bool:
    """Whether it is an order like "Metformin 500 mg daily", and no diagnosis like "Diabetes: on metformin 500 mg"."""
    amount = AMOUNT.search(item)
    if amount is None or re.search(r"\S - |[,.;。]\s*\D|(?<!用法)(?<![Ss]ig):|\bon\b", item[: amount.start()]):
        return False
    return bool(FREQUENCY.search(item) or re.match(r"\s*[×*x]", item[amount.end() :]))


def _items(section: Section) -> Iterator[tuple[Text, bool]]:
    """Each entry of the list, and whether it is numbered."""
    expected = 1
    for entry in _unwrapped(section.stretches):
        start, is_numbered = 0, False
        for match in _NUMBER.finditer(entry.text):
            number = int(match[1]) if match[1] else ord(match[0]) - ord("①") + 1
            before = entry.text[start : match.start()]
            closes_bracket = match[0].endswith(")") and before.count("(") > before.count(")")
            if match.start() == 0 or before.endswith("\t") or (number - expected in (0, 1) and not closes_bracket):
                yield entry[start : match.start()], is_numbered
                start, is_numbered, expected = match.end(), True, number + 1
        yield entry[start:], is_numbered


def _unwrapped(stretches: list[SectionLine]) -> list[Text]:
    entries = [stretches[0].text]
    for previous, stretch in pairwise(stretches):
        entry, text = entries[-1].text, stretch.text
        codes = find_codes(text.text)
        is_code_alone = bool(codes) and not _bare(text[: codes[0].start]) and not _bare(text[codes[0].end :])
        is_rest = (is_code_alone or text.text[0].islower()) and not find_codes(entry[-24:])
        is_open = entry.count("(") > entry.count(")")
        is_marked = _NUMBER.match(text.text) or LIST_MARKER.match(text.text)
        if not is_marked and (is_rest or is_open or previous.runs_into(stretch)):
            entries[-1] = unwrap([entries[-1], text])
        else:
            entries.append(text)
    return entries


def _is_code(code: FoundCode, sentence: Text, topic: Topic | None) -> bool:
    """Whether it is an ICD code. A doubtful one must end or start the entry, or be announced as a code."""
    before, after = sentence.text[: code.start], sentence.text[code.end :]
    is_announced = bool(_CODE_WORD.search(before[-16:])) or before.rstrip().endswith(("(", "["))
    if topic is Topic.IMPRESSION and len(code.text) < 5:
        return is_announced
    return not code.is_doubtful or is_announced or not before.strip() or not after.strip(" .") or after[0] in "\t,、"


def _paired(sentence: Text, codes: Sequence[FoundCode]) -> Iterator[tuple[Text, Text]]:
    """Each code with its words, which stand after it if the sentence starts with a code and otherwise before it."""
    edges = [0, *(edge for code in codes for edge in (code.start, code.end)), len(sentence)]
    gaps = [sentence[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    code_comes_first = not _bare(gaps[0])
    for code, words in zip(codes, gaps[1:] if code_comes_first else gaps[:-1], strict=True):
        yield words, sentence[code.start : code.end]
    if not code_comes_first and gaps[-1].text.lstrip(" )]")[:1] in (",", "、") and HAS_HAN.search(gaps[-1].text):
        yield from ((phrase, Text()) for phrase in _phrases(_bare(gaps[-1]), is_numbered=False))


def _phrases(sentence: Text, is_numbered: bool) -> Iterator[Text]:
    if not HAS_HAN.search(sentence.text):
        for cell in sentence.split(_ENGLISH_BREAK):
            yield cell.split(_COMMENT)[0]
        return
    sentence = sentence.with_word_gaps()
    start, previous, is_denied = 0, 0, False
    breaks = [match.span() for match in _CHINESE_BREAK.finditer(sentence.text)]
    for (end, following), (next_end, _) in zip(breaks, [*breaks[1:], (len(sentence), 0)], strict=False):
        this, rest = sentence.text[previous:end].strip(), sentence.text[following:next_end].strip()
        is_denied = (is_denied or bool(_DENIED.search(this))) and sentence.text[end] == "、"
        is_apart = any(pattern.search(words) for pattern in (_DENIED, _SUSPECTED) for words in (this, rest))
        is_one = (
            is_denied
            or len(this) < 2
            or _QUALIFIER.fullmatch(rest)
            or (is_numbered and not is_apart and sentence.text[end] != "\t")
        )
        if not is_one:
            yield sentence[start:end]
            start = following
        previous = following
    yield sentence[start:]


def _stated(text: Text, code: Text, role: str | None, heading: str | None) -> Iterator[Finding[Diagnosis]]:
    """The diagnosis, unless its words deny it, give it to a relative or only suspect it."""
    is_unstated = bool(_DENIED.search(text.text) or _SUSPECTED.search(text.text))
    if not code and (is_unstated or _NOTHING.fullmatch(text.text) or _QUALIFIER.fullmatch(text.text)):
        return
    row = Diagnosis(
        text=text.printed, role=role, heading=heading, printed_code=squash(code.text) or None, **unjudged(code or text)
    )
    finding = Finding(row, code or text, text if code else Text(), is_key=bool(code))
    if not text:
        finding.doubts.append(Reason.INCOMPLETE_NAME)
    # Chapter Z codes what is only history or suspicion, so there the words rightly say so.
    if is_unstated and not code.text.startswith(("Z", "2")):
        finding.doubts.append(Reason.MAY_NOT_BE_CURRENT)
    if not code and (len(HAS_HAN.findall(text.text)) > 30 or len(text.text.split()) > 14):
        finding.doubts.append(Reason.UNUSUAL_VALUE)
    if not code and re.search(r"[A-Z]\d\S{0,2}\.\w|[(\[]\W?\w\d\d", text.text):
        finding.doubts.append(Reason.UNREAD)
    yield finding


def _role_in(text: str) -> str | None:
    match = _ROLE_WORD.search(text)
    return None if match is None else "principal" if match["principal"] else "other"


def _bare(text: Text) -> Text:
    """The diagnosis without its role, its number, and what introduced its code."""
    text = text.strip().without(_ROLE_WORD).without(_CODE_WORD).without(_EMPTY_BRACKETS).strip(_EDGES)
    marker = _NUMBER.match(text.text) or LIST_MARKER.match(text.text)
    return text[marker.end() if marker else 0 :].strip(_EDGES)


def _starts_code(line: Record) -> bool:
    """Whether the line starts a code, and is not the wrapped rest of one: a few digits, or half of a pair."""
    text = line.text("code").text
    return (
        len(text) > 2
        and bool(re.search(r"\d", text))
        and not re.fullmatch(r"[0xX3-9][\dxX]{2,3}|\+.*|[A-Z]?[\d.]+\*|M\d+/\d", text)
    )


def _has_unread_code(record: Record, page: PageText, columns: Sequence[Column]) -> bool:
    own, cell = record.cells[0]
    column = next((column for column in columns if column.role == "code" and column.panel == own.panel), None)
    return column is not None and page.has_ink(page.box_beside(cell, column.left, column.right))
