"""Joins paragraphs over column and page breaks, and tables over page breaks."""

from collections.abc import Iterable, Iterator

from chartlake.records.structure import BlockKind, Cell, Span
from tasks.structure.drafts import Draft
from tasks.structure.fragments import enclosing
from tasks.structure.margins import MARGIN_KINDS
from tasks.structure.paragraphs import opens_block
from tasks.structure.tables.joining import OpenTable
from tasks.structure.wording import ends_sentence, is_cjk, is_continuation_note, starts_in_lower_case, starts_with_label

_PROSE = (BlockKind.PARAGRAPH, BlockKind.LIST_ITEM)
_ASIDES = (*MARGIN_KINDS, BlockKind.FOOTNOTE, BlockKind.FIGURE)
_LOW_ON_THE_PAGE = 0.6


def join_continuations(drafts: Iterable[Draft]) -> Iterator[Draft]:
    """A joined block keeps the place of its first part. Parts are added to it after it has been yielded."""
    opener: Draft | None = None
    last_part: Draft | None = None
    table: OpenTable | None = None
    for draft in drafts:
        if draft.kind in _ASIDES or is_continuation_note(draft.text):
            yield draft
            continue
        if opener and last_part and opener.kind in _PROSE and _carries_on(last_part, draft):
            opener.append(draft.text, draft.spans)
        elif (
            opener
            and table
            and last_part
            and _may_extend(last_part, draft)
            and (repeated := table.take(draft.cells)) is not None
        ):
            opener.kind = BlockKind.TABLE
            if repeated:
                yield _repeated_header(repeated, draft.page_number)
        else:
            yield draft
            opener = draft
            table = OpenTable(draft.cells) if len(draft.cells) > 1 else None
        last_part = draft


def _carries_on(before: Draft, after: Draft) -> bool:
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
        # Only a text that indents its paragraphs shows that a new sentence is not a new paragraph.
        return before.fills_last_line and before.indented and not after.indented and not starts_with_label(after.text)
    if starts_in_lower_case(after.text) or before.text[-1] in ",，、":
        return True
    if before.from_engine:
        return len(before.text) > 30 and is_cjk(after.text[0]) and "，" in before.text
    return (
        before.fills_last_line and not after.indented and not (starts_with_label(after.text) and len(before.spans) == 1)
    )


def _may_extend(before: Draft, after: Draft) -> bool:
    is_low = before.bbox is None or before.bbox[3] > _LOW_ON_THE_PAGE
    return is_low and after.page_number == before.page_number + 1 and len(after.cells) > 1


def _repeated_header(cells: list[Cell], page_number: int) -> Draft:
    text = " ".join(cell.text for cell in cells if cell.text)
    box = enclosing(cell.bbox for cell in cells)
    spans = [Span(0, len(text), page_number, box)]
    return Draft(kind=BlockKind.HEADER, page_number=page_number, text=text, spans=spans, bbox=box, running=True)
