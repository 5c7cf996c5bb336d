"""The words around a lab result in a sentence."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator

from chartlake.tasks.clinical.labs.fused import parted
from chartlake.tasks.clinical.sections import LIST_MARKER, Section, SectionLine
from chartlake.tasks.clinical.text import Text, unwrap
from chartlake.tasks.clinical.vocabulary import Vocabulary, read_data


def words_of(kind: str) -> str:
    """A pattern for any one word of the kind in `data/sentences.tsv`."""
    words = [word for key, line in read_data("sentences") if key == kind for word in line.split("|")]
    words.sort(key=len, reverse=True)
    latin, chinese = ("|".join(word for word in words if word.isascii() is is_latin) for is_latin in (True, False))
    return rf"(?:(?<![A-Za-z-])(?i:{latin})(?![A-Za-z-]){'|' if chinese else ''}{chinese})"


_CONDITIONAL, _REPORTS = re.compile(words_of("conditional")), re.compile(words_of("reports"))
_SENTENCE_END = re.compile(r"[。;]|(?<!(?<![\w/])[A-Z])\.(?= [A-Z]|$)")
_CLAUSE_END = re.compile(r"[。;\t]|(?<!\d),|,(?!\d)|(?<!(?<![\w/])[A-Z])\.(?= [A-Z]|$)")
_LONGEST_LEAD = 400


class Passage:
    """A paragraph, with what its sentences say about the values in them."""

    def __init__(self, text: Text, fused: Collection[int] = ()) -> None:
        self.text = text
        self.fused = fused
        """Where the values start that ran into the last digit of their test's name."""
        self._sentence_ends, self._clause_ends, self._conditions, self._reports = (
            [match.start() for match in pattern.finditer(text.text)]
            for pattern in (_SENTENCE_END, _CLAUSE_END, _CONDITIONAL, _REPORTS)
        )
        self._full_stops = [end for end in self._sentence_ends if text.text[end] != ";"]

    def clause_start(self, position: int) -> int:
        return self._around(self._clause_ends, position)[0]

    def lead(self, position: int) -> str:
        """The text since the last full stop. A semicolon does not end it."""
        stop = self._last(self._full_stops, 0, position)
        return self.text.text[max(0 if stop is None else stop + 1, position - _LONGEST_LEAD) : position].lstrip()

    def has_condition_before(self, position: int, *, in_clause: bool = False) -> bool:
        """Whether a word such as `if` or `target` stands before it in its sentence, with no report since."""
        start, _ = self._around(self._clause_ends if in_clause else self._sentence_ends, position)
        condition = self._last(self._conditions, start, position)
        if condition is None:
            return False
        # In "if glucose is 20", the verb reports nothing.
        return in_clause or self._last(self._reports, condition + 1, position) is None

    def has_condition(self, position: int) -> bool:
        return self._last(self._conditions, *self._around(self._sentence_ends, position)) is not None

    def reports(self, position: int) -> bool:
        """Whether a word such as `showed` stands before it in the paragraph, with no condition since."""
        report = self._last(self._reports, 0, position)
        return report is not None and self._last(self._conditions, report, position) is None

    def _around(self, ends: list[int], position: int) -> tuple[int, int]:
        index = bisect_left(ends, position)
        return ends[index - 1] + 1 if index else 0, ends[index] if index < len(ends) else len(self.text)

    @staticmethod
    def _last(places: list[int], start: int, end: int) -> int | None:
        index = bisect_right(places, end - 1)
        return places[index - 1] if index and places[index - 1] >= start else None


def passages_of(section: Section, vocabulary: Vocabulary) -> Iterator[Passage]:
    """The section's paragraphs. A run of results is full of wide gaps, so these do not end one."""
    lines, start = section.stretches, 0
    for end, line in enumerate(lines, 1):
        if end == len(lines) or not (line.runs_into(lines[end]) or _is_cut_off(line, lines[end])):
            yield Passage(*parted(unwrap(part.text for part in lines[start:end]), vocabulary.tests))
            start = end


def _is_cut_off(line: SectionLine, following: SectionLine) -> bool:
    is_full = line.text.right + 5 * line.row.height > line.margin
    is_run_of_results = len(re.findall(r"[,;、]", line.text.text)) >= 2
    return is_full and is_run_of_results and not LIST_MARKER.match(following.text.text)
