"""A document's running text as lines, with what each one's heading says of the drugs under it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from chartlake.records.clinical import Assertion
from chartlake.tasks.clinical.labels import without_numbering
from chartlake.tasks.clinical.medications.drug_names import find_names
from chartlake.tasks.clinical.medications.grammar import FREQUENCY
from chartlake.tasks.clinical.medications.tokens import (
    AMOUNTS,
    ASSERTIONS,
    DIRECTIONS,
    PUNCTUATION,
    Kind,
    Token,
    kinds_of,
    tokenise,
)
from chartlake.tasks.clinical.medications.wording import (
    Standing,
    is_understood,
    own_tokens,
    read_lead,
    speaks_of_a_drug,
)
from chartlake.tasks.clinical.page_text import TextRow
from chartlake.tasks.clinical.sections import Section, SectionLine
from chartlake.tasks.clinical.text import HAS_HAN, Text, fold, unwrap
from chartlake.tasks.clinical.vocabulary import Topic, Vocabulary

OPENS_DIRECTIONS = (
    AMOUNTS | DIRECTIONS | {Kind.DOSE, Kind.STRENGTH, Kind.SUPPLY, Kind.LIMIT, Kind.DAILY, Kind.ALIAS, Kind.FORM}
)
NEAR, FAR = 2.1, 4.5
"""In text heights: the next line of the same paragraph, and the farthest line of the same order."""
_WIDER = 1.5
"""A gap that is this much wider than the one before ends a paragraph."""
_ENDS_DIRECTIONS = AMOUNTS | DIRECTIONS | {Kind.NUMBER, Kind.HARMLESS, Kind.CONDITION, Kind.TIME, Kind.DATE, Kind.CLOSE}
_LONGEST_REMARK = 12
"""In tokens. A longer sentence under a list is about all of it, unless it speaks of a dose."""
_LONGEST_HEADING = 60
"""In Latin letters. A Chinese character counts as three."""
_POINTS_DOWN = frozenset({"these", "following", "below", "以下", "下列", "如下"})


@dataclass
class Line:
    """A paragraph of a section: one printed row, or several that wrap."""

    text: Text
    section: Section
    first_row: TextRow
    gap: float
    """The distance from the row above, in text heights. Over a page break it counts as none."""
    opens_section: bool
    vocabulary: Vocabulary

    @cached_property
    def tokens(self) -> list[Token]:
        return tokenise(self.text.text, self.vocabulary)

    @property
    def left(self) -> float:
        return self.text.left

    @property
    def is_beside_heading(self) -> bool:
        return self.opens_section and self.left > self.first_row.cells[0].left + self.first_row.height

    def is_set_in(self, earlier: "Line") -> bool:
        return self.left > earlier.left + self.first_row.height

    def is_under(self, earlier: "Line") -> bool:
        """Whether it is set in from the earlier line, or lacks the list marker that that one has."""
        return (self.is_set_in(earlier) and not earlier.is_beside_heading) or earlier.tokens[0].kind is Kind.MARKER


def lines_of(sections: Sequence[Section], vocabulary: Vocabulary) -> Iterator[Line]:
    above = None
    for section in sections:
        start, stretches = 0, section.stretches
        for end, stretch in enumerate(stretches, 1):
            before = stretches[end - 2].row if end > start + 1 else above
            if end == len(stretches) or not _wraps(stretch, stretches[end], _gap(before, stretch.row), vocabulary):
                row, text = stretches[start].row, unwrap(part.text for part in stretches[start:end])
                yield Line(text, section, row, _gap(above, row), not start, vocabulary)
                start, above = end, stretch.row


def _gap(above: TextRow | None, row: TextRow) -> float:
    return max(row.y - above.y, 0) / above.height if above else 0


def _wraps(row: SectionLine, following: SectionLine, gap_above: float, vocabulary: Vocabulary) -> bool:
    """Whether a row goes on in the next. A row of directions may reach the margin and end there all the same."""
    if not row.runs_into(following):
        return False
    if not FREQUENCY.search(row.text.text):
        return True
    tokens = tokenise(row.text.text, vocabulary)
    if tokens[-1].kind not in _ENDS_DIRECTIONS or not kinds_of(tokens).isdisjoint({*ASSERTIONS, Kind.SWITCH}):
        return True
    if gap_above and _gap(row.row, following.row) > max(NEAR, _WIDER * gap_above):
        return False
    name = next(find_names(tokenise(following.text.text, vocabulary)), None)
    return tokens[0].kind not in OPENS_DIRECTIONS or not name or name.start > 0 or following.text.text[0].islower()


def continues(line: Line, tokens: Sequence[Token], order: Line, *, is_item: bool) -> bool:
    """Whether the tokens that open a line belong to the order above, which starts on the line `order`.

    Under an item of a list, a short remark that is not understood does, so that it sends the order to review.
    """
    words = [token for token in tokens if token.kind not in PUNCTUATION]
    first, kinds = tokens[0], kinds_of(tokens)
    # An item of the same list stands by itself, but a dash under a numbered order is one of its points.
    is_sibling = first.text[0].isdigit() or first.text[-1] == order.tokens[0].text[-1] or order.is_beside_heading
    is_lead_in = announces_a_list(tokens) and (words[0].kind not in OPENS_DIRECTIONS or Kind.CAPTION in kinds)
    is_about_drug = speaks_of_a_drug(tokens[:_LONGEST_REMARK])
    is_elsewhere = Kind.SUBJECT in kinds and (
        kinds_of(own_tokens(tokens)) <= PUNCTUATION or (Kind.SUBJECT in kinds_of(words[:2]) and not is_about_drug)
    )
    if (
        line.gap > FAR
        or is_lead_in
        or is_elsewhere
        or (first.kind is Kind.MARKER and is_sibling and not line.is_set_in(order))
    ):
        return False
    if words[0].kind in OPENS_DIRECTIONS or (words[0].text.islower() and line.gap < NEAR):
        return True
    if not is_item:
        return False
    if (words[0].kind is Kind.NUMBER and not kinds.isdisjoint(DIRECTIONS)) or is_understood(own_tokens(tokens)):
        return True
    has_other_label = Kind.COLON in kinds and words[0].kind is Kind.WORD
    is_short = len(words) <= _LONGEST_REMARK and not has_other_label
    return (is_short or is_about_drug or line.is_set_in(order)) if line.gap < NEAR else is_about_drug and is_short


def read_heading(heading: str | None, topic: Topic | None, vocabulary: Vocabulary) -> Standing:
    """What a section's heading says. One that was only guessed from its words must be understood like any lead-in."""
    heading = without_numbering(fold(heading or ""))
    standing = read_lead(tokenise(heading, vocabulary))
    if topic is Topic.NOT_ORDERS:
        return standing if standing.assertion or standing.is_open else Standing(Assertion.STOPPED)
    is_known = topic is not Topic.MEDICATIONS or vocabulary.labels.get(heading) is not None
    return Standing(standing.assertion, standing.is_open) if is_known else standing


def announces_a_list(tokens: Sequence[Token]) -> bool:
    """Whether the words plainly lead to what follows them."""
    kinds = kinds_of(tokens)
    names_medicines = Kind.CAPTION in kinds and is_heading_like(tokens) and not kinds.isdisjoint({*ASSERTIONS, Kind.GO})
    return bool(tokens) and (
        tokens[-1].kind is Kind.COLON or names_medicines or any(token.text.lower() in _POINTS_DOWN for token in tokens)
    )


def is_heading_like(tokens: Sequence[Token]) -> bool:
    """Whether the words are few, and are no sentence, no form field and no remark on another subject."""
    length = sum(len(token.text) + 2 * len(HAS_HAN.findall(token.text)) for token in tokens)
    is_other = kinds_of(tokens) & {Kind.END, Kind.COLON, Kind.CELL, Kind.NUMBER, Kind.MEASURE, Kind.COUNT, Kind.CODE}
    is_elsewhere = Kind.SUBJECT in kinds_of(tokens) and kinds_of(tokens).isdisjoint({*ASSERTIONS, Kind.UNCLEAR})
    return 2 < length <= _LONGEST_HEADING and not is_other and not is_elsewhere
