"""Joins paragraphs over column and page breaks, and tables over page breaks."""

import re
from collections import defaultdict

from chartlake.records.structure import BlockKind, Cell, Span
from chartlake.tasks.structure.drafts import DraftBlock
from chartlake.tasks.structure.fragments import enclosing
from chartlake.tasks.structure.margins import MARGIN_KINDS
from chartlake.tasks.structure.tables.joining import OpenTable
from chartlake.tasks.structure.wording import (
    ends_sentence,
    is_cjk,
    is_continuation_note,
    opens_block,
    starts_in_lower_case,
    starts_with_label,
)

_PROSE = (BlockKind.PARAGRAPH, BlockKind.LIST_ITEM)
_ASIDES = (*MARGIN_KINDS, BlockKind.FOOTNOTE, BlockKind.FIGURE)
_LOW_ON_THE_PAGE = 0.6
_MOST_LONE_ROWS = 2
# Text with no paragraphs at all must not become one block of a thousand pages.
_LONGEST_PARAGRAPH = 20_000


def join_continuations(drafts: list[DraftBlock]) -> list[DraftBlock]:
    """The blocks with their continuations joined to them.

    A joined block keeps the place of its first part, so that page's footer comes after all of it.
    """
    body = [draft for draft in drafts if not _is_aside(draft)]
    strangers = _pages_of_another_patient(drafts)
    replaced: dict[DraftBlock, list[DraftBlock]] = {}
    index = 0
    while index < len(body):
        opener, index = body[index], index + 1
        while index < len(body) and _is_open(opener) and _carries_on(body[index - 1], body[index]):
            opener.append(body[index].text, body[index].spans)
            replaced[body[index]] = []
            index += 1
        table = OpenTable(opener.cells) if len(opener.cells) > 1 and not _is_form_table(opener) else None
        while table and (parts := _next_part_of_table(body[index - 1 : index + _MOST_LONE_ROWS + 1], table)):
            if parts[-1].page_number in strangers:
                break
            repeated = table.take(parts[-1].cells, [_lone_cell(part) for part in parts[:-1]])
            if repeated is None:
                break
            opener.kind = BlockKind.TABLE
            replaced.update({part: [] for part in parts})
            replaced[parts[-1]] = [_repeated_header(repeated, parts[-1].page_number)] if repeated else []
            index += len(parts)
    return [kept for draft in drafts for kept in replaced.get(draft, [draft])]


def _pages_of_another_patient(drafts: list[DraftBlock]) -> set[int]:
    """Pages whose banner has a long number that the page before does not have."""
    texts: dict[int, list[str]] = defaultdict(list)
    for draft in drafts:
        texts[draft.page_number].append(draft.text)
    return {
        draft.page_number
        for draft in drafts
        if draft.kind == BlockKind.HEADER and not draft.running
        for number in re.findall(r"\d{5,}", draft.text)
        if not any(number in text for text in texts[draft.page_number - 1])
    }


def _is_open(draft: DraftBlock) -> bool:
    return draft.kind in _PROSE and len(draft.text) < _LONGEST_PARAGRAPH


def _is_form_table(draft: DraftBlock) -> bool:
    return draft.kind == BlockKind.TABLE and draft.is_form


def _is_aside(draft: DraftBlock) -> bool:
    is_speck = not any(map(str.isalnum, draft.text))
    return draft.kind in _ASIDES or is_speck or is_continuation_note(draft.text)


def _carries_on(before: DraftBlock, after: DraftBlock) -> bool:
    if after.kind != BlockKind.PARAGRAPH or before.is_form or after.is_form or opens_block(after.text):
        return False
    on_next_page = after.page_number == before.page_number + 1
    in_next_column = (
        after.page_number == before.page_number
        and before.bbox is not None
        and after.bbox is not None
        and after.bbox[1] < before.bbox[3]
        and after.bbox[0] > (before.bbox[0] + before.bbox[2]) / 2
    )
    if not (on_next_page or in_next_column) or (before.size and not 0.8 < after.size / before.size < 1.25):
        return False
    if ends_sentence(before.text):
        is_wrapped = before.fills_last_line and len(before.spans) > 1 and before.kind == BlockKind.PARAGRAPH
        return is_wrapped and not after.indented and not starts_with_label(after.text)
    if starts_in_lower_case(after.text) or before.text[-1] in ",，、":
        return True
    if before.from_engine:
        return len(before.text) > 30 and is_cjk(after.text[0]) and "，" in before.text
    return (
        before.fills_last_line and not after.indented and not (starts_with_label(after.text) and len(before.spans) == 1)
    )


def _next_part_of_table(drafts: list[DraftBlock], table: OpenTable) -> list[DraftBlock]:
    """The drafts after the first, up to a table at the top of the next page. Those before it are rows of one cell."""
    before, *following = drafts
    if before.bbox and before.bbox[3] < _LOW_ON_THE_PAGE:
        return []
    for count, draft in enumerate(following, 1):
        if len(draft.cells) > 1:
            is_next = draft.page_number == before.page_number + 1 and not _is_form_table(draft)
            return following[:count] if is_next else []
        is_wrapped_cell = draft.text[:1] in ("(", "（") and not opens_block(draft.text)
        is_group_name = table.has_groups and not (opens_block(draft.text) or ends_sentence(draft.text))
        if (
            len(draft.spans) != 1
            or draft.is_form
            or draft.kind == BlockKind.TITLE
            or not (is_wrapped_cell or is_group_name)
        ):
            break
    return []


def _lone_cell(draft: DraftBlock) -> Cell:
    return Cell(row=0, column=0, text=draft.text, page_number=draft.page_number, bbox=draft.bbox)


def _repeated_header(cells: list[Cell], page_number: int) -> DraftBlock:
    text = " ".join(cell.text for cell in cells if cell.text)
    box = enclosing(cell.bbox for cell in cells)
    spans = [Span(0, len(text), page_number, box)]
    return DraftBlock(kind=BlockKind.HEADER, page_number=page_number, text=text, spans=spans, bbox=box, running=True)
