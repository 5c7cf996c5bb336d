"""Rejoins the rows of running text into paragraphs and list items."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from chartlake.records.structure import BlockKind, Cell
from chartlake.tasks.structure.drafts import DraftBlock, draft_of, weight_of
from chartlake.tasks.structure.fragments import Area, PageGeometry, box_of, sources_of
from chartlake.tasks.structure.rows import Row
from chartlake.tasks.structure.wording import (
    LIST_STYLES,
    ends_sentence,
    is_cjk,
    is_title,
    numbering_of,
    opens_block,
    reads_as_prose,
    section_opening,
    starts_in_lower_case,
    starts_with_label,
)

_FIRST_WORD = re.compile(r"[!-~]+|..?")
_NEVER_STARTS_A_PARAGRAPH = "，。、；）)”%"
_USUAL_PITCH = 1.8
_WIDEST_PITCH = 2.6


@dataclass(frozen=True, slots=True)
class ColumnMetrics:
    """How the text of one column is set."""

    left: float
    right: float
    pitch: float
    """The distance from one line to the next, in ems."""


def measure_of(rows: Sequence[Row], geometry: PageGeometry) -> ColumnMetrics:
    left, widest = min(row.x0 for row in rows), max(row.x1 for row in rows)
    prose = [row for row in rows if reads_as_prose(row.text)]
    # Two wrapped lines that end level show the margin, even if a form or table is wider.
    ends = sorted((row.x1 for row in prose if len(row.phrases) == 1 and not ends_sentence(row.text)), reverse=True)
    level = [
        end for end, following in pairwise(ends[:3]) if end - following < geometry.em and end - left > 25 * geometry.em
    ]
    if level:
        widest = right = level[0]
    elif widest > 0.8 * geometry.width or sum(row.x1 > widest - 2.5 * geometry.em for row in prose) >= 3:
        right = widest
    else:
        # The longest entry of a list of short ones has not reached a margin.
        right = max(widest + 6 * geometry.em, geometry.width - left)
    pitches = [
        (lower.y - upper.y) / upper.height
        for upper, lower in pairwise(rows)
        if len(upper.phrases) == 1 and upper.x1 > widest - 3 * geometry.em and not ends_sentence(upper.text)
    ]
    return ColumnMetrics(left, right, min(median(pitches), _WIDEST_PITCH) if pitches else _USUAL_PITCH)


def paragraphs_of(rows: Sequence[Row], measure: ColumnMetrics, geometry: PageGeometry) -> list[DraftBlock]:
    groups: list[list[Row]] = []
    hanging = set()
    for row in rows:
        if groups and _carries_on(groups[-1], row, measure, geometry):
            groups[-1].append(row)
        elif groups and _hangs_under_item(groups[-1], row, measure) and not _is_set_off(groups[-2:], row):
            groups[-1].append(row)
            hanging.add(row)
        else:
            groups.append([row])
    return [_described(draft_of(BlockKind.PARAGRAPH, g, geometry, hanging), g, measure, geometry) for g in groups]


def _carries_on(paragraph: list[Row], row: Row, measure: ColumnMetrics, geometry: PageGeometry) -> bool:
    last, em = paragraph[-1], max(paragraph[-1].height, row.height)
    leeway = 0.7 if starts_in_lower_case(row.text) else 0.35
    if row.y - last.y > (measure.pitch + leeway) * em or row.x_overlap(last) <= 0:
        return False
    if _is_spread(row) or (_is_spread(last) and not section_opening(last.text)):
        return False
    by_words = _carries_on_by_its_words(paragraph, row, measure, geometry)
    return _carries_on_by_its_shape(paragraph, row, measure) if by_words is None else by_words


def _carries_on_by_its_words(
    paragraph: list[Row], row: Row, measure: ColumnMetrics, geometry: PageGeometry
) -> bool | None:
    """Whether the words at the break show that the row continues the paragraph. None where they do not tell."""
    last, column_width = paragraph[-1], measure.right - measure.left
    smaller, em = sorted((last.height, row.height))
    mid_sentence = not ends_sentence(last.text)
    if mid_sentence and starts_in_lower_case(row.text) and not numbering_of(row.text):
        return last.width > 0.6 * row.width and len(last.text) > 12 and section_opening(last.text) < len(last.text)
    if row.text[0] in _NEVER_STARTS_A_PARAGRAPH:
        return True
    if opens_block(row.text) or (len(row.text) > 4 and smaller < 0.75 * em):
        return False
    is_hanging = numbering_of(paragraph[0].text) and row.x0 - paragraph[0].x0 > 0.6 * em
    if is_hanging and mid_sentence and reads_as_prose(last.text) and last.width > 0.7 * column_width:
        return True
    if last.text[-1] in ",，、" and not starts_with_label(row.text):
        return _is_full(last, row.text, measure) or last.width > 0.8 * row.width > 10 * em
    if _is_title_case(last.text) and row.text[0].isupper():
        is_long_headline = smaller > max(1.25 * geometry.em, 0.92 * em) and last.width > 0.6 * column_width
        return is_long_headline and mid_sentence and not is_title(row.text)
    return None


def _carries_on_by_its_shape(paragraph: list[Row], row: Row, measure: ColumnMetrics) -> bool:
    """Whether the lines' widths and indents show that the row continues the paragraph.

    A line that stops short ends its paragraph. After a full line that ends a sentence, the indent decides.
    """
    last, is_second_line = paragraph[-1], len(paragraph) == 1
    mid_sentence = not ends_sentence(last.text)
    is_level = not is_second_line and abs(last.x1 - paragraph[-2].x1) < 0.6 * last.height
    if not (_is_full(last, row.text, measure) or is_level or (mid_sentence and _is_justified(last, row))):
        return False
    if mid_sentence:
        return not (is_second_line and starts_with_label(last.text) and starts_with_label(row.text))
    if row.width < 0.5 * last.width and not (ends_sentence(row.text) or reads_as_prose(row.text)):
        # A paragraph of sentences would end in one. This is a heading or a signature.
        return False
    step = (row.x0 - last.x0) / last.height
    may_hang = is_second_line and (opens_block(last.text) or starts_with_label(last.text))
    has_new_indent = (step > 0.8 and not may_hang) or (step < -0.8 and not is_second_line)
    return not (has_new_indent or starts_with_label(row.text) or _differ_in_weight(last, row))


def _hangs_under_item(item: list[Row], row: Row, measure: ColumnMetrics) -> bool:
    """Whether the row is a further line of a list item, such as a drug's directions."""
    first, numbering = item[0], numbering_of(item[0].text)
    if not numbering or numbering.style not in LIST_STYLES or opens_block(row.text) or section_opening(first.text):
        return False
    is_close = row.y - item[-1].y < (measure.pitch + 0.2) * row.height and 0.6 < (row.x0 - first.x0) / row.height < 5
    starts_with_dose = row.text[0].isdigit() and not ends_sentence(row.text) and not _is_full(row, "average", measure)
    is_order = starts_with_dose or any(map(str.isdigit, first.text[numbering.end :]))
    return is_close and is_order and not _differ_in_weight(first, row)


def _is_set_off(items: list[list[Row]], row: Row) -> bool:
    """Whether the row lies further from a list's last item than that does from the item before."""
    if len(items) < 2 or not numbering_of(items[0][0].text):
        return False
    return row.y - items[1][-1].y > 1.15 * (items[1][0].y - items[0][-1].y)


def _is_title_case(text: str) -> bool:
    """Whether its words are capitalised like the entries of a list of names, and unlike a sentence."""
    words = re.findall(r"[A-Za-z]{4,}", text)
    return text.isascii() and 0 < len(words) <= 5 and all(word[0].isupper() for word in words) and len(text) < 45


def _is_spread(row: Row) -> bool:
    return row.is_form or any(after.x0 - before.x1 > 2.5 * row.height for before, after in pairwise(row.phrases))


def _is_full(row: Area, following: str, measure: ColumnMetrics) -> bool:
    """Whether the next word would not have fitted on the row."""
    word = _FIRST_WORD.match(following)
    ems = sum(1.0 if is_cjk(character) else 0.55 for character in word[0]) if word else 0
    return row.x1 + (ems + 0.8) * row.height > measure.right and row.width > 0.4 * (measure.right - measure.left)


def _is_justified(upper: Row, lower: Row) -> bool:
    return abs(upper.x1 - lower.x1) < 0.6 * upper.height and reads_as_prose(upper.text)


def _differ_in_weight(upper: Row, lower: Row) -> bool:
    lighter, heavier = sorted((weight_of([upper]), weight_of([lower])))
    return heavier > 1.35 * lighter > 0


def _described(draft: DraftBlock, rows: list[Row], measure: ColumnMetrics, geometry: PageGeometry) -> DraftBlock:
    first, last = rows[0], rows[-1]
    draft.first_line = first.fragments[0].line
    draft.is_form = _is_spread(first) and not (len(first.phrases) == 2 and _is_name_and_text(first))
    draft.indented = first.x0 - (rows[1].x0 if len(rows) > 1 else measure.left) > 0.8 * first.height
    middles = ((measure.left + measure.right) / 2, geometry.width / 2)
    is_inset = first.x0 > measure.left + 2 * first.height or first.x0 > 0.2 * geometry.width
    draft.centred = is_inset and any(abs(first.x - middle) < 0.05 * geometry.width for middle in middles)
    draft.fills_last_line = not draft.is_form and _is_full(last, "average", measure)
    if len(rows) == 1 and not first.is_form and _is_spread(first):
        draft.cells = [
            Cell(
                row=0,
                column=column,
                text=phrase.text,
                page_number=geometry.number,
                bbox=box_of(phrase.fragments),
                is_header=first.names_columns,
                sources=[sources_of(phrase.fragments)],
            )
            for column, phrase in enumerate(first.phrases)
        ]
    return draft


def _is_name_and_text(row: Row) -> bool:
    name, text = row.phrases
    if section_opening(name.text) and text.text.startswith("ICD"):
        return True
    return (
        section_opening(name.text) == len(name.text) and name.text[-1] in ":：】" and not starts_with_label(text.text)
    )
