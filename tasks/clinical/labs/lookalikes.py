"""What looks like a lab result in a page's rows, whatever the parsers made of them."""

import re
from collections.abc import Callable, Iterator

from chartlake.records.clinical import Assertion
from chartlake.tasks.clinical.labs.cells import ANTIBIOTIC, FULL_DATE, HAS_WORD, IS_VERDICT, TIME, is_lab_unit, is_unit
from chartlake.tasks.clinical.labs.grammar import FLAG, HAS_BOUND, IS_REFERENCE, NUMBER, RANGE
from chartlake.tasks.clinical.labs.sentences import Passage, words_of
from chartlake.tasks.clinical.lazy_pattern import lazy
from chartlake.tasks.clinical.names import identify_test
from chartlake.tasks.clinical.page_text import TextCell, TextRow
from chartlake.tasks.clinical.sections import LIST_MARKER
from chartlake.tasks.clinical.terms import Hit
from chartlake.tasks.clinical.text import Text
from chartlake.tasks.clinical.units import UNIT
from chartlake.tasks.clinical.vocabulary import Concept, Vocabulary

# Dates, times and ranges are matched so that their numbers are passed over.
_VALUE = re.compile(
    rf"(?<![\d./^*×~#-])(?<!\d,)(?:{FULL_DATE}|{TIME}|{RANGE}|(?P<slashed>\d[\d.]{{0,7}}(?:/\d[\d.]{{0,7}}){{1,5}})"
    rf"|(?P<value>{NUMBER})(?![-/:.]\d|\d))"
    r"|(?P<sign>[阴阳]性|\b(?i:negative|positive)\b)"
)
_UNIT_AFTER = lazy(lambda: re.compile(rf"[ \t]?(?:[HL↑↓*][ \t])?(?!/ ?1)(?P<unit>{UNIT})"))
_ENDS_CELL = re.compile(rf" ?(?:{FLAG} ?)?%?(?:\t|$)")
_STARTS_CELL = re.compile(rf"\t(?:{FLAG} ?|: ?)?$")
_ENDS_PHRASE = re.compile(rf" ?(?:{FLAG})?(?:$|[,;。、()\t]|/ |\.(?!\d)|{words_of('after')})")
_BESIDE_NAME = re.compile(r"(?: ?\([^()]{1,18}\))?(?:\t| ?: ?| - | ?\.{2,}+)\s*+(?:[HL↑↓*] )?")
_COUNTS = re.compile(
    r"(?i)(?:\b(?:days?|weeks?|page|no|bed|room|type|stage|grade|cycle|x"
    r"|of|in|for|every|between|normal|uln|by|up|down)\.?|第) ?$"
)
_BREAK = re.compile(r"[。;\t]|\.(?= [A-Z])")
_TOO_VAGUE = re.compile(r"[A-Z]\.?[A-Z\d]?|Ph")
_CAPITALISED = re.compile(r"\b[A-Z][^\W\d]{2}")
_IS_DECIMAL = re.compile(r"\d[.,]\d")
_IN_BRACKETS = re.compile(r"\(([^()]{1,16})\)")
_FARTHEST_NAME = 80
"""Characters from a test's name to its value."""
_LONGEST_ROW = 400
_MOST_HEADINGS = 40


class ResultSearch:
    """Searches one page. Give it the rows from top to bottom."""

    def __init__(self, is_accounted: Callable[[Text], bool], vocabulary: Vocabulary) -> None:
        self._is_accounted, self._vocabulary = is_accounted, vocabulary
        self._above: TextRow | None = None
        self._headings: list[TextCell] = []
        """The cells of the last row of words, while rows of several cells follow it."""

    def in_row(self, row: TextRow) -> Iterator[tuple[int, int, Assertion]]:
        """The values that no finding accounts for, each with whether it is only a threshold."""
        above, self._above = self._above, row
        if len(row.cells) < 2 or (above and row.y - above.y > 4 * row.height):
            self._headings = []
        marker = LIST_MARKER.match(row.text.text)
        values = [match for match in _VALUE.finditer(row.text.text, marker.end() if marker else 0) if match.lastgroup]
        if len(row.cells) > 1 and not values and not self._headings:
            self._headings = list(row.cells[:_MOST_HEADINGS])
        # A sentence may have begun in the row above.
        is_wrapped = above and not marker and above.cells[-1].right - above.cells[-1].left > 20 * row.height
        lead = f"{above.text.text[-_FARTHEST_NAME:]} " if above and is_wrapped else ""
        for match in values:
            if self._is_accounted(row.text.group(match)):
                continue
            start, end = match.span()
            before = (lead + row.text.text[max(start - _LONGEST_ROW, 0) : start])[-_LONGEST_ROW:]
            if self._is_result(row, match, before):
                is_own_cell = before.endswith("\t") and _ENDS_CELL.match(row.text.text, end)
                is_limit = HAS_BOUND.match(match[0]) and not (is_own_cell and self._is_beside_test(before))
                is_condition = is_limit or Passage(Text(before, before)).has_condition_before(len(before))
                yield start, end, Assertion.CONDITIONAL if is_condition else Assertion.UNEXPLAINED

    def _is_result(self, row: TextRow, match: re.Match[str], before: str) -> bool:
        text, end = row.text.text, match.end()
        if match["sign"]:
            return self._is_beside_test(before)
        unit = _UNIT_AFTER.match(text, end)
        # Digits that touch a letter are most often part of a name, like those of B12.
        if before[-1:].isascii() and before[-1:].isalpha() and not _IS_DECIMAL.search(match[0]):
            return False
        if unit and is_lab_unit(unit["unit"]):
            return HAS_WORD.search(before[-_FARTHEST_NAME:]) is not None
        if match["slashed"]:
            return False
        if self._is_beside_test(before):
            return not re.match(r" ?[年月日次项元]", text[end : end + 2])
        if _STARTS_CELL.search(before[-16:]) and _ENDS_CELL.match(text, end):
            return self._is_in_lab_row(row, before) or self._is_under_test(row.text.group(match))
        phrase = _BREAK.split(before[-_FARTHEST_NAME:])[-1]
        gaps = [phrase[hit.end :] for hit in self._tests(phrase)]
        if not gaps or _COUNTS.search(gaps[-1].replace(" of", "", 1)) or _CAPITALISED.search(gaps[-1]):
            return False
        is_bare = _ENDS_PHRASE.match(text, unit.end() if unit and unit["unit"] == "%" else end)
        is_measured = _IS_DECIMAL.search(match[0]) or (unit and re.match("mmHg|mL/min", unit["unit"]))
        is_next = gaps[-1].strip() in ("", "of") and not any(self._vocabulary.drugs.find(phrase))
        return bool(is_bare or (is_measured and is_next))

    def _tests(self, text: str) -> list[Hit[Concept]]:
        """The tests that the text names. Two capitals stand for too many things."""
        return [hit for hit in self._vocabulary.tests.find(text) if not _TOO_VAGUE.fullmatch(text, hit.start, hit.end)]

    def _is_beside_test(self, before: str) -> bool:
        near = before[-_FARTHEST_NAME:]
        return any(_BESIDE_NAME.fullmatch(near, hit.end) for hit in self._tests(near))

    def _is_in_lab_row(self, row: TextRow, before: str) -> bool:
        """Whether the row has a laboratory's unit, or two of these: a test, a unit, and a range or verdict."""
        cells = [cell.text.text for cell in row.cells[:_MOST_HEADINGS]]
        units = [text for text in (*cells, *_IN_BRACKETS.findall(cells[0])) if is_unit(text)]
        has_range = any(IS_REFERENCE.fullmatch(cell) or IS_VERDICT.fullmatch(cell) for cell in cells)
        is_test = bool(self._tests(before) or (has_range and ANTIBIOTIC.search(before)))
        has_share = "%" in units or row.text.text.endswith("%")
        return any(map(is_lab_unit, units)) or is_test + has_share + has_range > 1

    def _is_under_test(self, value: Text) -> bool:
        over = (cell.text.text for cell in self._headings if cell.gap_to(value.left, value.right) < 0)
        return any(not _TOO_VAGUE.fullmatch(heading) and identify_test(heading, self._vocabulary) for heading in over)
