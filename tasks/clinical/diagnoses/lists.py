"""Diagnoses under a heading, each read with its item, the lines that continue it and the lead-in above it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from chartlake.records.clinical import Assertion, Diagnosis
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.diagnoses.entries import Entry, entries_of
from chartlake.tasks.clinical.diagnoses.phrases import SENTENCE_END, coded, uncoded
from chartlake.tasks.clinical.diagnoses.statement import Statement
from chartlake.tasks.clinical.diagnoses.wording import (
    ADVICE,
    CODE_WORD,
    MARKER,
    NARRATIVE,
    NOTHING,
    OTHER_CODE_LABEL,
    PLAN_ITEM,
    ROLES,
    assertion_in,
    bare,
    codes_in,
    is_harmless,
    is_plain_heading,
    lead_in,
    role_in,
)
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.medications.grammar import AMOUNT, FREQUENCY
from chartlake.tasks.clinical.sections import Section
from chartlake.tasks.clinical.text import HAS_HAN, Text, fold
from chartlake.tasks.clinical.vocabulary import Topic, Vocabulary
from chartlake.tasks.coding.conditions import names_a_condition
from chartlake.tasks.coding.syntax import FoundCode

_ASSESSMENT = re.compile(r"(?i)assessment|impression|A/P")
_UNTICKED = re.compile(r"[☐□]|\[ \]")
_LETTERED = re.compile(r"\(?[A-La-l][.)] ")
_SUBHEADING = re.compile(r"(?i)ongoing|active|current|chronic|new")
_SENTENCE_FROM = 8
"""Words, or twice as many Chinese characters, from which an entry with a narrative word is prose."""
_PROSE_FROM = 24
"""Words, or twice as many Chinese characters, from which any sentence without a code is prose."""


def find_in_section(section: Section, vocabulary: Vocabulary) -> Iterator[Finding[Diagnosis]]:
    is_plan = section.topic is Topic.PLAN and bool(_ASSESSMENT.match(section.heading or ""))
    if is_plan or section.topic in (Topic.DIAGNOSES, Topic.IMPRESSION, *ROLES):
        reader = _ListReader(section, vocabulary, is_plan)
        for entry in entries_of(section.stretches):
            reader.read(entry)
        for statement in reader.statements or reader.set_aside[:1]:
            statement.heading = section.heading
            yield from statement.findings(vocabulary)


@dataclass(slots=True)
class _ListReader:
    """Reads a section's entries in order, and keeps what an earlier one says about the later ones."""

    section: Section
    vocabulary: Vocabulary
    is_plan: bool
    """Under "Assessment and Plan" a numbered item opens with a problem, and goes on with what to do."""
    statements: list[Statement] = field(default_factory=list)
    set_aside: list[Statement] = field(default_factory=list)
    """Prose and a form's own words. The first is kept for review if the section holds nothing else."""
    governing: Assertion | None = None
    is_under_unknown_words: bool = False
    has_ended: bool = False
    """Prose or another part of the form has begun, after which only marked or coded entries count."""
    is_listed_otherwise: bool = False
    """Its diagnoses have numbers, bullets or codes, so unknown words without any are none of them."""
    has_codes: bool = False
    role: str | None = None

    def __post_init__(self) -> None:
        heading = fold(self.section.heading or "")
        self.role, self.governing = ROLES.get(self.section.topic) if self.section.topic else None, assertion_in(heading)
        self.has_codes = any(self._codes(line.text) for line in self.section.stretches)
        self.is_under_unknown_words = not self.is_plan and not is_plain_heading(heading, self.vocabulary)

    def read(self, entry: Entry) -> None:
        words = bare(entry.text)
        has_code = bool(self._codes(entry.text))
        if not words and not has_code:
            if role := role_in(entry.text.text.lstrip("•●○▪*- \t")):
                self.role, self.governing = role, None
        elif self.is_plan and (not (entry.is_numbered or has_code) or PLAN_ITEM.match(words.text)):
            self._note_denial(words)
        elif _is_order(entry.text.text) or (not has_code and self._is_no_item(entry, words)):
            return
        elif not self.is_plan or not any(self.vocabulary.drugs.find(re.split(r"[:.(]| - ", words.text)[0])):
            self._read_item(entry)

    def _is_no_item(self, entry: Entry, words: Text) -> bool:
        """Takes up prose, a lead-in or a remark on the item above. Returns whether the entry is one of those."""
        is_condition = names_a_condition(words.text)
        is_marked = entry.is_marked and (is_condition or not _LETTERED.match(entry.text.text))
        if not is_marked and (_is_prose(words.text) or self.has_ended):
            self._note_denial(words)
            self._set_aside(words)
            self.has_ended = True
            return True
        if is_condition:
            return False
        if (
            self.has_codes
            and words.text.isupper()
            and (entry.is_numbered or not self.statements)
            and not _is_lead_in(entry, words.text)
        ):
            return True  # The caption of a neighbouring box.
        if (said := assertion_in(words.text)) and _is_lead_in(entry, words.text):
            self.governing = said
            if self.statements and not entry.text.text.endswith(":") and not is_marked:
                self._note_possible_remark(entry)
        elif is_marked and not entry.text.text.endswith(":") and not (entry.is_indented and self.statements):
            return False
        elif entry.text.text.endswith(":") or _SUBHEADING.fullmatch(words.text):
            self.governing, self.is_under_unknown_words = None, not is_plain_heading(words.text, self.vocabulary)
        elif self.statements and (entry.is_indented or said or is_harmless(words.text, self.vocabulary)):
            if not lead_in(words.text) or entry.is_indented:
                self.statements[-1].remarks.append(words)
            else:
                self._read_item(entry)
                self.is_under_unknown_words |= said is not Assertion.DENIED
        elif _is_printed_form(entry.text.text):
            self.has_ended = bool(self.statements)
        elif self.is_listed_otherwise or self.is_under_unknown_words:
            self.has_ended = bool(self.statements)
            self.is_under_unknown_words |= self.has_ended and not _LETTERED.match(entry.text.text)
        else:
            # An unknown diagnosis, or a heading that may say anything of those under it.
            is_first = not self.statements
            self._read_item(entry)
            self.is_under_unknown_words = not (is_first and HAS_HAN.search(words.text))
        return True

    def _note_possible_remark(self, entry: Entry) -> None:
        """A line such as `Excluded` heads what follows it. If nothing does, it is about the item above."""
        if entry.is_indented or entry.text.origins[-1].source is self.section.stretches[-1].text.origins[-1].source:
            self.statements[-1].remarks.append(entry.text)
            self.governing = None

    def _note_denial(self, words: Text) -> None:
        """The first sentence of prose under an item may take it back."""
        words = words.split(SENTENCE_END)[0]
        said = assertion_in(words.text) if self.statements and not self.has_ended else None
        if said in (Assertion.DENIED, Assertion.SUSPECTED) and not lead_in(words.text):
            self.statements[-1].doubts.append(Reason.MAY_NOT_BE_CURRENT)

    def _set_aside(self, words: Text) -> None:
        if not self.is_plan and names_a_condition(words.text):
            self.set_aside.append(Statement(words.split(SENTENCE_END)[0], doubts=[Reason.UNEXPLAINED_WORDS]))

    def _read_item(self, entry: Entry) -> None:
        self.has_ended = False
        found: list[Statement] = []
        opening, is_list = None, False
        for sentence in entry.text.split(SENTENCE_END):
            words, codes = bare(sentence), self._codes(sentence)
            if not codes and (NOTHING.fullmatch(words.text) and not assertion_in(words.text)):
                continue
            if found and not codes and self._is_about_the_last(words, opening is not None):
                found[-1].remarks.append(words)
                continue
            if found and not codes and (self.is_plan or _is_prose(words.text)):
                if assertion_in(words.text) and not lead_in(words.text):
                    found[-1].doubts.append(Reason.MAY_NOT_BE_CURRENT)
                continue
            if codes:
                own = coded(sentence, codes, self.vocabulary)
            else:
                own = uncoded(sentence, self.vocabulary, is_numbered=entry.is_numbered)
            for statement in own:
                statement.role = role_in(sentence.text) or role_in(entry.text.text) or self.role
                if opening and not statement.said():
                    if is_list:
                        statement.assertion = opening
                    else:
                        statement.doubts.append(Reason.MAY_NOT_BE_CURRENT)
            if (lead := lead_in(words.text)) and not words.text.startswith("?"):
                is_list = _opens_a_list(words.text, lead[1])
                opening = lead[0] if is_list or not HAS_HAN.search(words.text) else None
            found += own
        for statement in found:
            is_unticked = _UNTICKED.match(entry.text.text)
            statement.assertion = Assertion.UNTICKED if is_unticked else statement.assertion or self.governing
            if self.is_under_unknown_words:
                statement.doubts.append(Reason.UNEXPLAINED_WORDS)
        self.is_listed_otherwise |= entry.is_marked or any(statement.code for statement in found)
        self.statements += found

    def _is_about_the_last(self, words: Text, is_in_list: bool) -> bool:
        """Whether a later sentence of an item is a remark. In Chinese it is more often a name that is not known."""
        if is_in_list or names_a_condition(words.text) or ADVICE.search(words.text):
            return False
        if self.is_plan and PLAN_ITEM.match(words.text):
            return False
        return not HAS_HAN.search(words.text) or bool(assertion_in(words.text))

    def _codes(self, text: Text) -> list[FoundCode]:
        return [code for code in codes_in(text.text) if _is_code(code, text.text, self.section.topic)]


def _is_lead_in(entry: Entry, words: str) -> bool:
    opening = lead_in(words)
    is_bare = opening is not None and len(words[opening[1] :].split()) <= 1 and words.lower()[:3] not in ("no ", "nil")
    return entry.text.text.endswith(":") or (is_bare and not (HAS_HAN.search(words) and len(words) > 5))


def _opens_a_list(words: str, end: int) -> bool:
    """Whether a lead-in reaches past a semicolon, as `negative for` and any with a colon do."""
    return words[end:].lstrip().startswith(":") or bool(re.search(r"(?i)(?: of| for|denie[sd]| out)$", words[:end]))


def _length(text: str) -> float:
    return len(HAS_HAN.findall(text)) / 2 if HAS_HAN.search(text) else len(text.split())


def _is_prose(text: str) -> bool:
    first = SENTENCE_END.split(text, maxsplit=1)[0]
    is_told = bool(NARRATIVE.search(first)) and not lead_in(first)
    longest = max(map(_length, re.split(r"[,、\t]| (?=[^ -~])", first)))
    return (is_told and _length(first) >= _SENTENCE_FROM) or longest >= _PROSE_FROM


def _is_printed_form(text: str) -> bool:
    """Whether it reads like a form's captions and instructions, and not like an unknown diagnosis."""
    return "\t" in text or ":" in text or "__" in text or _length(text) > 6 or text.startswith(("(", "ICD"))


def _is_order(item: str) -> bool:
    """Whether it is an order like "Metformin 500 mg daily", and no diagnosis like "Diabetes: on metformin 500 mg"."""
    amount = AMOUNT.search(item)
    if amount is None or names_a_condition(item[: amount.start()]):
        return False
    return bool(FREQUENCY.search(item) or re.match(r"\s*[×*x]", item[amount.end() :]))


def _is_code(code: FoundCode, sentence: str, topic: Topic | None) -> bool:
    """Whether it is an ICD code. A doubtful one must end or start its cell, or be announced as a code."""
    before, after = sentence[max(code.start - 24, 0) : code.start], sentence[code.end : code.end + 8]
    label = before.rstrip(" \t:#.(")
    if any(match.end() == len(label) for match in OTHER_CODE_LABEL.finditer(label)):
        return False
    is_announced = bool(CODE_WORD.search(before[-16:])) or before.rstrip().endswith(("(", "["))
    if topic in (Topic.IMPRESSION, Topic.PLAN) and (len(code.text) < 5 or code.is_doubtful):
        return is_announced or (not code.is_doubtful and topic is Topic.PLAN and not after.strip())
    opening = before.rsplit("\t", 1)[-1].strip()
    is_at_edge = not opening or MARKER.fullmatch(opening) or not after.strip(" .") or after[0] in "\t,、;。"
    return not code.is_doubtful or is_announced or bool(is_at_edge)
