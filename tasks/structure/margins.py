"""Tells headers and footers from the body, by their place and by their return on neighbouring pages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from rapidfuzz import fuzz

from chartlake.records.structure import BlockKind
from chartlake.tasks.structure.drafts import DraftBlock
from chartlake.tasks.structure.fragments import PageGeometry
from chartlake.tasks.structure.rows import Row, rows_of
from chartlake.tasks.structure.wording import (
    PAGE_NUMBER,
    is_caption,
    is_continuation_note,
    is_filled_field,
    is_page_number,
    is_title,
    is_value,
    numbering_of,
    reads_as_prose,
    section_opening,
    squeezed,
)

# Fractions of the page's height, from its nearer edge.
_MARGIN = 0.085
_WIDE_MARGIN = 0.14
_LETTERHEAD = 0.3
_LARGE_TYPE = 1.3
# The few letters in a logo or seal are read differently on each page.
_LOGO_LETTERS = 12
_DECISIVE = re.compile(r"[\d阴阳无有未不否左右男女+<>↑↓]|\b(?:no|not|non|left|right|high|low|male)\b|neg|pos|abn")
MARGIN_KINDS = (BlockKind.HEADER, BlockKind.FOOTER)


@dataclass(slots=True)
class PageRows:
    """A page's geometry, with its horizontal text in rows."""

    geometry: PageGeometry
    rows: list[Row]

    @classmethod
    def of(cls, geometry: PageGeometry) -> "PageRows":
        return cls(geometry, rows_of([fragment for fragment in geometry.fragments if not fragment.line.vertical]))

    def repeats(self, row: Row, height: float) -> bool:
        near = (other for other in self.rows if abs(other.y / self.geometry.height - row.y / height) < 0.03)
        return any(is_repeat(row.text, other.text) for other in near)


def margin_rows(page: PageRows, earlier: Sequence[PageRows], later: Sequence[PageRows]) -> tuple[list[Row], list[Row]]:
    """The rows of the header and of the footer."""
    neighbours = [*earlier, *later]
    # On a page that was scanned twice everything returns, which then shows nothing.
    sample = [row for row in page.rows if _LETTERHEAD < row.y / page.geometry.height < 1 - _WIDE_MARGIN][
        :8
    ] or page.rows
    copies = [n for n in neighbours if all(n.repeats(row, page.geometry.height) for row in sample)]
    earlier, neighbours = ([n for n in pages if all(n is not c for c in copies)] for pages in (earlier, neighbours))
    top = max(_set_apart(page, page.rows, neighbours), _letterhead(page, earlier))
    upwards = page.rows[top:][::-1]
    bottom = max(_set_apart(page, upwards, neighbours, from_foot=True), _returning_foot(page, upwards, neighbours))
    return page.rows[:top], upwards[:bottom][::-1]


def is_repeat(text: str, other: str) -> bool:
    """Whether two rows are the same but for the page number and a misread letter.

    What could change a finding must agree exactly.
    """
    one, two = (PAGE_NUMBER.sub("", each) for each in (text, other))
    return fuzz.ratio(squeezed(one), squeezed(two)) >= 85 and _DECISIVE.findall(one.lower()) == _DECISIVE.findall(
        two.lower()
    )


def mark_running(pages: Sequence[list[DraftBlock]]) -> None:
    """Marks what chunks may leave out: page numbers, and text that another page's margin has too."""
    margins = [[draft for draft in drafts if draft.kind in MARGIN_KINDS] for drafts in pages]
    for index, drafts in enumerate(margins):
        earlier = [other for page in pages[max(index - 2, 0) : index] for other in page]
        later = [other for page in margins[index + 1 : index + 3] for other in page]
        for draft in drafts:
            at_edge = draft.bbox is None or min(draft.bbox[3], 1 - draft.bbox[1]) < _MARGIN + 0.015
            text = squeezed(draft.text)
            draft.running = (
                draft.running
                or is_page_number(draft.text)
                or is_continuation_note(draft.text)
                or any(text in squeezed(o.text) for o in earlier if o.is_form or o.kind in MARGIN_KINDS)
                or any(is_repeat(draft.text, other.text) for other in (earlier + later if at_edge else earlier))
            )


def _depth(row: Row, geometry: PageGeometry, from_foot: bool) -> float:
    return 1 - row.y / geometry.height if from_foot else row.y / geometry.height


def _has_page_number(row: Row) -> bool:
    ends = (row.phrases[0], row.phrases[-1]) if len(row.phrases) <= 3 else ()
    return bool(PAGE_NUMBER.search(row.text)) or any(is_page_number(phrase.text) for phrase in ends)


def _may_be_furniture(row: Row) -> bool:
    is_table_row = len(row.phrases) >= 3 and not row.is_form and not _has_page_number(row)
    opens = not row.is_form and (section_opening(row.text) or numbering_of(row.text) or is_caption(row.text))
    return is_continuation_note(row.text) or not (opens or row.names_columns or (is_table_row and len(row.phrases) > 3))


def _set_apart(page: PageRows, rows: list[Row], neighbours: Sequence[PageRows], from_foot: bool = False) -> int:
    """How many rows from the edge lie in the margin, with a gap or a rule between them and the body."""
    geometry = page.geometry
    usual_gap = min(median([lower.y0 - upper.y1 for upper, lower in pairwise(page.rows)] or [0.0]), 2 * geometry.em)
    count = 0
    for index, row in enumerate(rows[: min(4, len(page.rows) - 1)]):
        inner = rows[index + 1] if index + 1 < len(rows) else None
        if not _is_in_margin(row, geometry, from_foot) or (inner and _is_row_of_same_table(row, inner)):
            break
        gap = abs(inner.y - row.y) - (inner.height + row.height) / 2 if inner else geometry.height
        is_small = row.height < 0.95 * geometry.em
        is_ruled_off = inner is not None and _is_ruled_off(row, inner, geometry)
        if PAGE_NUMBER.search(row.text):
            is_apart = True
        elif any(other.repeats(row, geometry.height) for other in neighbours):
            is_apart = gap > 1.2 * usual_gap or is_ruled_off or is_small or row.is_form
        elif _has_page_number(row):
            is_apart = gap > max(0.25 * geometry.em, 1.3 * usual_gap) or is_ruled_off
        else:
            is_apart = gap > max(geometry.em, 1.6 * usual_gap) or (is_ruled_off and is_small)
            is_apart = is_apart and (
                is_small or not neighbours or ((is_filled_field(row.text) or row.is_form) and not from_foot)
            )
        if is_apart:
            count = index + 1
    return count


def _is_in_margin(row: Row, geometry: PageGeometry, from_foot: bool) -> bool:
    depth, is_numbered = _depth(row, geometry, from_foot), _has_page_number(row)
    is_large = row.height > _LARGE_TYPE * geometry.em and not (from_foot or is_numbered or _is_logo(row, geometry))
    if is_large or not _may_be_furniture(row):
        return False
    if PAGE_NUMBER.search(row.text) and not reads_as_prose(PAGE_NUMBER.sub("", row.text)):
        return depth < _LETTERHEAD
    # A screenshot or a cut-out has no margins.
    is_whole_page = geometry.height > 30 * geometry.em and geometry.width < 1.8 * geometry.height
    has_margins = is_whole_page or (row.height < 0.95 * geometry.em and is_page_number(row.text))
    return has_margins and depth < (_WIDE_MARGIN if is_numbered else _MARGIN)


def _is_row_of_same_table(row: Row, inner: Row) -> bool:
    """Whether the row is a table's first or last, so that a value at its end is no page number."""
    values = [phrase for phrase in row.phrases if is_value(phrase.text)]
    cells = [phrase for phrase in inner.phrases if phrase.width < 8 * inner.height]
    is_near = len(row.phrases) > 1 and len(inner.phrases) > 1 and abs(row.y - inner.y) < 3.5 * row.height
    return is_near and any(value.x_overlap(cell) > 0 for value in values for cell in cells)


def _is_logo(row: Row, geometry: PageGeometry) -> bool:
    in_corner = all(abs(phrase.x / geometry.width - 0.5) > 0.2 for phrase in row.phrases)
    return in_corner and row.y < 0.06 * geometry.height and not is_title(row.text)


def _is_ruled_off(row: Row, inner: Row, geometry: PageGeometry) -> bool:
    is_boxed = any(rule.y0 < row.y < rule.y1 and row.x0 - 3 * geometry.em < rule.x < row.x1 for rule in geometry.down)
    return not is_boxed and geometry.is_ruled_between(min(row.y, inner.y), max(row.y, inner.y), row.x)


def _letterhead(page: PageRows, earlier: Sequence[PageRows]) -> int:
    """How many rows at the top repeat an earlier page's. If the form under them differs, a new document starts."""
    height = page.geometry.height
    count = 0
    for index, row in enumerate(page.rows):
        returns = is_page_number(row.text) or any(other.repeats(row, height) for other in earlier)
        is_table_row = len(row.phrases) >= 3 and not row.is_form and not _has_page_number(row) and index > 0
        if is_continuation_note(row.text):
            continue
        if row.y > _LETTERHEAD * height or not _may_be_furniture(row) or is_table_row:
            return count
        if returns:
            count = index + 1
        elif row.is_form:
            return 0
        elif index > count or len(row.text) > _LOGO_LETTERS:
            return count
    return 0


def _returning_foot(page: PageRows, upwards: list[Row], neighbours: Sequence[PageRows]) -> int:
    geometry = page.geometry
    for index, row in enumerate(upwards):
        returns = any(other.repeats(row, geometry.height) for other in neighbours)
        is_note = is_page_number(row.text) or is_continuation_note(row.text)
        is_table_row = len(row.phrases) >= 3 and not row.is_form and not _has_page_number(row)
        is_low = _depth(row, geometry, from_foot=True) < _WIDE_MARGIN
        if not (neighbours and is_low and (returns or (is_note and index)) and _may_be_furniture(row)) or is_table_row:
            return index
    return 0
