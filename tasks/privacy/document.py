"""Learns one document's identifiers from all of its text, so that each is also found where nothing marks it."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from chartlake.records.clinical import ClinicalContent, LabResult, Medication, RowStatus
from chartlake.records.structure import BlockKind, Structure
from chartlake.tasks.privacy.addresses import Addresses
from chartlake.tasks.privacy.birth_dates import ANY_DATE, BirthDates
from chartlake.tasks.privacy.chinese_names import ChineseNames
from chartlake.tasks.privacy.columns import values_under_labels
from chartlake.tasks.privacy.english_names import EnglishNames
from chartlake.tasks.privacy.numbers import Numbers
from chartlake.tasks.privacy.site import ExemptPhrases, SiteIds
from chartlake.tasks.privacy.spans import IdentifierSpan, Kind, fold, replace

# By the name of a form field, so that a site's own fields are covered too.
_FIELD_KINDS = {
    Kind.BIRTH_DATE: re.compile("^birth_date$"),
    Kind.PHONE: re.compile("phone"),
    Kind.ADDRESS: re.compile("address"),
    Kind.ID: re.compile("_(id|number)$"),
    Kind.NAME: re.compile("^(patient|contact|doctor|nurse|relative|guardian|staff)_name$"),
}
_PATIENT_FIELDS = ("patient_name", "patient_id", "resident_id")
_STRIKE_SIGN, _STRUCK = re.compile("~~"), re.compile("~~[^~]{1,200}~~ ?")
_SEAM = 24
"""Characters on either side of a break that are read together."""


def is_identifying(field_name: str) -> bool:
    return any(pattern.search(field_name) for pattern in _FIELD_KINDS.values())


class DocumentIdentifiers:
    """Finds and removes the identifiers of one document."""

    def __init__(
        self,
        content: ClinicalContent,
        structure: Structure,
        site_ids: Iterable[str | None] = (),
        exempt_phrases: Iterable[str] = (),
    ) -> None:
        """`site_ids` are the patient's and the encounter's, as the site gave them."""
        # An encounter can be named after its day, and dates of care stay.
        given = [value for value in map(fold, filter(None, site_ids)) if not ANY_DATE.fullmatch(value)]
        numbered = [value for value in given if any(map(str.isdigit, value))]
        own = [field.value for field in content.fields if field.value and field.name in _PATIENT_FIELDS]
        self._site_ids, self._exempt = SiteIds(numbered), ExemptPhrases(exempt_phrases, [*given, *own])
        pages = [fold(text) for text in structure.page_texts.values()]
        blocks = [fold(block.text) for block in structure.blocks]
        terms = _clinical_terms(content)
        self._chinese = ChineseNames(terms)
        self._english = EnglishNames(terms, "\n".join(blocks))
        self._numbers = Numbers(result.value for result in content.lab_results if result.value)
        self._birth_dates = BirthDates(pages)
        self._addresses = Addresses()
        self._finders = (self._numbers, self._birth_dates, self._addresses, self._chinese, self._english)
        for value in given:
            self._learn(value, Kind.ID if value in numbered else Kind.NAME)
        for field in content.fields:
            for kind, pattern in _FIELD_KINDS.items():
                if field.value and pattern.search(field.name):
                    self._learn(fold(field.value), kind)
                    break
        self._marked = {text: list(self._find_marked(text)) for text in dict.fromkeys(blocks)}
        for before, after in _broken_sentences(structure):
            self._mark_across(fold(before), fold(after))
        # A label and its value can be separate blocks, which the page's text puts side by side.
        for text, spans in (*self._marked.items(), *((page, self._find_marked(page)) for page in pages)):
            for span in self._exempt.outside(text, spans):
                if not span.is_guess:
                    self._learn(text[span.start : span.end], span.kind)

    def remove(self, text: str) -> str:
        return replace(text, self.find(text))

    def find(self, text: str) -> list[IdentifierSpan]:
        folded = fold(text)
        marked = self._marked[folded] if folded in self._marked else self._find_marked(folded)
        known = [span for finder in self._finders for span in finder.find_known(folded)]
        return [*self._exempt.outside(folded, [*marked, *known]), *self._site_ids.find(folded)]

    def _find_marked(self, text: str) -> Iterator[IdentifierSpan]:
        """The identifiers that their own form or their neighbours give away."""
        if _STRIKE_SIGN.search(text):
            # A label may announce the struck value or its correction.
            for left_out in (_STRIKE_SIGN, _STRUCK):
                yield from self._find_without(left_out, text)
        yield from self._find_as_printed(text)

    def _find_without(self, left_out: re.Pattern[str], text: str) -> Iterator[IdentifierSpan]:
        hidden = {index for match in left_out.finditer(text) for index in range(*match.span())}
        places = [index for index in range(len(text)) if index not in hidden]
        for span in self._find_as_printed("".join(text[index] for index in places)):
            yield IdentifierSpan(places[span.start], places[span.end - 1] + 1, span.kind, span.is_guess)

    def _find_as_printed(self, text: str) -> Iterator[IdentifierSpan]:
        for finder in self._finders:
            yield from finder.find(text)
        for prefix, start, end in values_under_labels(text):
            for finder in self._finders:
                for span in finder.find(prefix + text[start:end]):
                    if span.start >= len(prefix):
                        yield IdentifierSpan(
                            span.start - len(prefix) + start, span.end - len(prefix) + start, span.kind
                        )

    def _mark_across(self, before: str, after: str) -> None:
        """Marks identifiers that a break between blocks cuts in two, where neither half looks like one."""
        tail = before[-_SEAM:] + (" " if before[-1].isascii() else "")
        shift = len(before) - len(before[-_SEAM:])
        for span in self._find_marked(tail + after[:_SEAM]):
            if span.start + shift < len(before) and span.end > len(tail):
                self._marked[before].append(IdentifierSpan(span.start + shift, len(before), span.kind))
                self._marked[after].append(IdentifierSpan(0, span.end - len(tail), span.kind))

    def _learn(self, value: str, kind: Kind) -> None:
        if kind is Kind.NAME:
            self._chinese.learn(value)
            self._english.learn(value)
        elif kind in (Kind.ID, Kind.PHONE):
            self._numbers.learn(value, kind)
        elif kind is Kind.BIRTH_DATE:
            self._birth_dates.learn(value)
        elif kind is Kind.ADDRESS:
            self._addresses.learn(value)


def _broken_sentences(structure: Structure) -> Iterator[tuple[str, str]]:
    """Neighbouring paragraphs of which the first stops in mid-sentence."""
    for first, second in pairwise(block for block in structure.blocks if not block.running):
        is_prose = first.kind == second.kind == BlockKind.PARAGRAPH and len(first.text) >= _SEAM
        if is_prose and first.text[-1].isalpha() and ":" not in fold(first.text[-_SEAM:]):
            yield first.text, second.text


def _clinical_terms(content: ClinicalContent) -> set[str]:
    """Names of tests, drugs and diseases. Doubtful rows do not count, since one could be a misplaced person."""
    named: list[LabResult | Medication] = [*content.lab_results, *content.medications]
    terms = {row.name for row in named if row.status is RowStatus.ACCEPTED}
    return terms | {row.text for row in content.diagnoses if row.status is RowStatus.ACCEPTED}
