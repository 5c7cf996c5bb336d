"""An independent search of a page for what looks clinical and is part of no finding."""

import re
from collections.abc import Iterable, Iterator

from chartlake.records.clinical import Assertion, ClinicalRow, LabResult, Medication, MentionKind
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.labs.lookalikes import ResultSearch
from chartlake.tasks.clinical.medications.grammar import AMOUNT, FREQUENCY, read_amount
from chartlake.tasks.clinical.page_text import PageText, TextRow
from chartlake.tasks.clinical.text import Text, squash
from chartlake.tasks.clinical.vocabulary import Vocabulary
from chartlake.tasks.coding.syntax import find_codes

Leftover = tuple[Text, MentionKind, Assertion]

_NEAR_NAME = re.compile(r"[^\d。;]{0,32}")
_SAYS_CODE = re.compile(r"(?i)\bICD|diagnos|\bdx\b|诊断|编码")
_SAYS_ID = re.compile(
    r"(?i)(?:\b(?:MRN|UHID|(?:patient|hospital|record|chart) (?:id|no|number))\b|[住门病患][院诊案历人者](?:编?号|ID))"
    r"[ .:#\t-]{0,4}(?P<value>[A-Z/-]{0,6}\d[\dA-Z/-]{3,24})"
)
_ROUTE = re.compile(r" (?:PO|IV|IM|SC|SQ|po|iv|im|sc)\b| ?(?:口服(?!葡萄糖|无水)|静[滴推注脉]|肌注|皮下)")
_PIECES_OF_DRUGS = ("{tablet}", "{capsule}", "{pill}", "{puff}", "[drp]", "{patch}")
_LONGEST_QUOTE = 60
"""Characters on either side of what was found."""


class Accounted:
    """The printed characters that findings stand for."""

    def __init__(self, findings: Iterable[Finding[ClinicalRow]]) -> None:
        self._characters: set[tuple[int, int]] = set()
        self._only_quoted: set[tuple[int, int]] = set()
        """The words around a stopped drug or a denied condition. No parser of results has judged them."""
        self.values: set[str] = set()
        self.orders: set[tuple[str | None, str]] = set()
        """Each drug's standard name with its dose, and with its strength."""
        for finding in findings:
            self.values.add(finding.value.text)
            if isinstance(row := finding.row, Medication):
                self.orders.update((row.standard_name, squash(amount)) for amount in (row.dose, row.strength) if amount)
            is_quoted = finding.assertion and not isinstance(row, LabResult)
            (self._only_quoted if is_quoted else self._characters).update(_characters(finding.whole))
            self.add(finding.name)
            self.add(finding.value)

    def add(self, text: Text) -> None:
        self._characters.update(_characters(text))

    def touches(self, text: Text) -> bool:
        return self.explains(text) or not self._only_quoted.isdisjoint(_characters(text))

    def explains(self, text: Text) -> bool:
        return not self._characters.isdisjoint(_characters(text))


def _characters(text: Text) -> Iterator[tuple[int, int]]:
    return ((id(run.source.line), index) for run in text.runs() for index in range(run.start, run.end))


def find_leftovers(page: PageText, accounted: Accounted, vocabulary: Vocabulary) -> Iterator[Leftover]:
    """For a printed row: at most one of each kind that is unexplained, and one threshold."""
    for unread in page.unread_rows:
        if not accounted.touches(unread.text):
            accounted.add(unread.text)
            yield unread.text[: 4 * _LONGEST_QUOTE].strip(), MentionKind.LAB_RESULT, Assertion.UNEXPLAINED
    results = ResultSearch(accounted.explains, vocabulary)
    for above, row in zip([None, *page.rows], page.rows, strict=False):
        reported: set[tuple[MentionKind, Assertion]] = set()
        for kind, start, end, assertion in _in_row(row, above, results, accounted, vocabulary):
            accounted.add(row.text[start:end])
            if (kind, assertion) not in reported:
                reported.add((kind, assertion))
                yield row.text[max(start - _LONGEST_QUOTE, 0) : end + _LONGEST_QUOTE].strip(), kind, assertion


def _in_row(
    row: TextRow, above: TextRow | None, results: ResultSearch, accounted: Accounted, vocabulary: Vocabulary
) -> Iterator[tuple[MentionKind, int, int, Assertion]]:
    yield from ((MentionKind.MEDICATION, *span, Assertion.UNEXPLAINED) for span in _drugs(row, accounted, vocabulary))
    yield from ((MentionKind.LAB_RESULT, *found) for found in results.in_row(row))
    yield from ((MentionKind.DIAGNOSIS, *span, Assertion.UNEXPLAINED) for span in _codes(row, above, accounted))
    yield from ((MentionKind.IDENTIFIER, *span, Assertion.UNEXPLAINED) for span in _ids(row, accounted))


def _drugs(row: TextRow, accounted: Accounted, vocabulary: Vocabulary) -> Iterator[tuple[int, int]]:
    """An amount soon after a known drug, or any amount of a drug with a frequency or a route."""
    text = row.text
    amounts = list(AMOUNT.finditer(text.text))
    for hit in vocabulary.drugs.find(text.text) if amounts else ():
        gap = _NEAR_NAME.match(text.text, hit.end)
        amount = gap and AMOUNT.match(text.text, gap.end())
        is_concentration = amount and re.match(r"(?i) ?/ ?d?l", text.text[amount.end() :][:4])
        if amount and not is_concentration and not accounted.touches(text[hit.start : hit.end]):
            if (hit.entry.name, squash(amount[0])) in accounted.orders:
                accounted.add(text[hit.start : amount.end()])
            else:
                yield hit.start, amount.end()
    for amount in amounts:
        is_of_drug = amount["measure"] or read_amount(amount[0])[1] in _PIECES_OF_DRUGS
        after = text.text[amount.end() : amount.end() + 32].split("。")[0]
        is_directed = is_of_drug and (FREQUENCY.search(after) or _ROUTE.match(after))
        if is_directed and not accounted.touches(text.group(amount)):
            yield amount.span()


def _codes(row: TextRow, above: TextRow | None, accounted: Accounted) -> Iterator[tuple[int, int]]:
    """A code with its dot, or any code near a word that announces one."""
    is_announced = any(_SAYS_CODE.search(near.text.text) for near in (row, above) if near)
    for code in find_codes(row.text.text):
        is_plain = "." in code.text and code.text[0].isalpha() and not code.is_doubtful and len(code.text) < 9
        is_new = code.text not in accounted.values and not accounted.touches(row.text[code.start : code.end])
        if is_new and (is_plain or (is_announced and code.text[0].isalpha())):
            yield code.start, code.end


def _ids(row: TextRow, accounted: Accounted) -> Iterator[tuple[int, int]]:
    for match in _SAYS_ID.finditer(row.text.text):
        if match["value"] not in accounted.values and not accounted.touches(row.text.group(match, "value")):
            yield match.span("value")
