"""Decides which paragraphs are titles, headings, list items, captions and footnotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from chartlake.records.structure import BlockKind
from chartlake.tasks.structure.drafts import DraftBlock
from chartlake.tasks.structure.fragments import weighted_median
from chartlake.tasks.structure.margins import MARGIN_KINDS
from chartlake.tasks.structure.seal_fragments import mark_seal_fragments
from chartlake.tasks.structure.wording import (
    LIST_STYLES,
    NUMBERING_RANKS,
    Numbering,
    ends_sentence,
    heading_numbering,
    is_caption,
    is_cjk,
    is_diagnosis_name,
    is_field_name,
    is_filled_field,
    is_title,
    numbering_of,
    section_opening,
    starts_in_lower_case,
    starts_with_label,
)

_A_LITTLE_LARGER = 1.1
_LARGER = 1.15
_MUCH_LARGER = 1.3
_HEADLINE = 1.6
_BOLDER = 1.25
_LONGEST_HEADING = 70
_LONGEST_TITLE = 130
_FOOTNOTE_MARK = re.compile(r"[*†‡§①-⑳¹²³]|\d{1,2}\s?[A-Z\u4e00-\u9fff]|注\s*\d?[:：]")
_NAME_IN_CAPITALS = re.compile(r"(?!(?:NO|NOT|DO|NONE)\b)[A-Z][A-Z &/-]{5,40}")
_ONE_DIAGNOSIS = re.compile("[中西]医|principal|primary|secondary|other", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class BodyType:
    """The usual size and weight of a page's type, against which headings stand out."""

    size: float
    weight: float

    @classmethod
    def of(cls, drafts: Sequence[DraftBlock]) -> "BodyType":
        known = [draft for draft in drafts if draft.size and draft.kind not in MARGIN_KINDS]
        prose = [draft for draft in known if draft.kind != BlockKind.TABLE]
        sample = prose if sum(len(draft.text) for draft in prose) >= 120 else known
        return cls(
            weighted_median((draft.size, len(draft.text)) for draft in sample),
            weighted_median((draft.weight, len(draft.text)) for draft in sample),
        )

    def scale_of(self, draft: DraftBlock) -> float:
        return draft.size / self.size if draft.size and self.size else 1.0

    def stands_out(self, draft: DraftBlock) -> bool:
        scale = self.scale_of(draft)
        # Weight is relative to size, so type that is a little larger and a little bolder counts too.
        stroke = draft.weight * max(scale, 1) / self.weight if self.weight else 0.0
        return scale > _LARGER or (stroke > _BOLDER and scale > 0.9) or (stroke > _LARGER and scale > _A_LITTLE_LARGER)


def with_roles(pages: Sequence[list[DraftBlock]]) -> list[DraftBlock]:
    """The drafts of all pages, each with its kind, and with run-in headings parted from their text."""
    for drafts in pages:
        mark_seal_fragments(drafts)
    body = [draft for drafts in pages for draft in drafts if draft.kind not in MARGIN_KINDS]
    neighbours = dict(zip(body, zip([None, *body], [*body[1:], None], strict=False), strict=False))
    done = []
    heading = None
    chapters = _bare_chapters(body)
    for drafts in pages:
        usual = BodyType.of(drafts)
        _find_title([draft for draft in drafts if draft.kind not in MARGIN_KINDS], usual)
        for draft in drafts:
            if draft.kind in (BlockKind.PARAGRAPH, BlockKind.LIST_ITEM) and not draft.is_form:
                before, after = neighbours[draft]
                opening = section_opening(draft.text)
                if 0 < opening < len(draft.text) and not _is_diagnosis_entry(draft, before, after, heading):
                    heading, draft = draft.split_off_heading(opening)
                    draft.kind = BlockKind.LIST_ITEM if numbering_of(draft.text) else BlockKind.PARAGRAPH
                    # It is set in the body's type, whose size the whole page measures better than one line.
                    heading.size = usual.size
                    done.append(heading)
                elif draft in chapters or _is_next_in_capitals(draft, before, after, heading):
                    draft.kind = BlockKind.HEADING
                elif draft.kind == BlockKind.PARAGRAPH:
                    draft.kind = _role(draft, before, after, usual)
            heading = draft if draft.kind == BlockKind.HEADING else heading
            done.append(draft)
    return done


def _bare_chapters(body: Sequence[DraftBlock]) -> set[DraftBlock]:
    """Short lines that count up from 1 with no mark after the number, each with text under it: "1 Scope"."""
    runs: list[list[DraftBlock]] = [[]]
    for draft, after in pairwise(body):
        numbering = None if numbering_of(draft.text) else heading_numbering(draft.text)
        if not numbering or draft.kind != BlockKind.PARAGRAPH or draft.is_form or len(draft.spans) > 1:
            continue
        is_short = _could_be_heading(draft.text[numbering.end :], is_numbered=True)
        if is_short and _introduces(draft.text, numbering.style, after):
            if numbering.is_first:
                runs.append([draft])
            elif runs[-1] and numbering.count == len(runs[-1]) + 1:
                runs[-1].append(draft)
    return {draft for run in runs if len(run) > 1 for draft in run}


def _is_next_in_capitals(
    draft: DraftBlock, before: DraftBlock | None, after: DraftBlock | None, heading: DraftBlock | None
) -> bool:
    """Whether an unlisted name in capitals is a heading, as it is where headings differ only by their capitals."""
    if not (heading and after and heading.text.isupper()) or before is heading or draft.kind != BlockKind.PARAGRAPH:
        return False
    is_name = _NAME_IN_CAPITALS.fullmatch(draft.text) and not is_filled_field(draft.text)
    return bool(is_name) and not after.is_form and ends_sentence(after.text) and not after.text.isupper()


def _is_diagnosis_entry(
    draft: DraftBlock, before: DraftBlock | None, after: DraftBlock | None, heading: DraftBlock | None
) -> bool:
    """Whether "Diagnosis:" opens no section, but a form's field or an entry under a heading of diagnoses."""
    if not is_diagnosis_name(draft.text[: section_opening(draft.text)]):
        return False
    if heading and is_diagnosis_name(heading.text):
        is_general = not _ONE_DIAGNOSIS.match(heading.text) and bool(_ONE_DIAGNOSIS.match(draft.text))
        return is_general or not heading.text.endswith((":", "：", "】"))
    is_in_form = before is not None and (before.is_form or is_field_name(re.split("[:：]", before.text)[0]))
    return is_in_form and len(draft.spans) == 1 and not (after and _follows_a_section(after.text))


def _follows_a_section(text: str) -> bool:
    """Whether the text is another section's name, listed or not, or the second entry of a list."""
    is_name = text.endswith((":", "：")) and len(text) > 4 and _could_be_heading(text) and not is_field_name(text)
    return is_name or bool(section_opening(text) or re.match(r"2[.、．]", text))


def _role(draft: DraftBlock, before: DraftBlock | None, after: DraftBlock | None, usual: BodyType) -> BlockKind:
    text, scale = draft.text, usual.scale_of(draft)
    if is_caption(text) or _is_under_figure(draft, before):
        return BlockKind.CAPTION
    if scale < 0.92 and _FOOTNOTE_MARK.match(text) and _is_at_the_foot(draft, before):
        return BlockKind.FOOTNOTE
    if section_opening(text) == len(text):
        return BlockKind.HEADING
    numbering = numbering_of(text)
    name = text[numbering.end :] if numbering else text
    is_short = _could_be_heading(name, is_numbered=bool(numbering)) and len(draft.spans) <= 2
    is_headline = len(draft.spans) <= 3 and 5 < len(text) < _LONGEST_TITLE and not re.search(r"[。.]$|\d{3}", text)
    if scale > _HEADLINE and is_headline and not is_field_name(re.split("[:：]", text)[0]):
        return BlockKind.HEADING
    stands_out = is_short and usual.stands_out(draft)
    if not numbering:
        is_label = is_short and text[-1] in ":：" and text.isupper()
        return BlockKind.HEADING if stands_out or is_label else BlockKind.PARAGRAPH
    if not is_short or (numbering.style == "•" and not stands_out):
        return BlockKind.LIST_ITEM
    previous = before if before and before.kind == BlockKind.LIST_ITEM else None
    for other, step in ((previous, -1), (after, 1)):
        if other and _is_next_in_list(numbering, other, step) and not BodyType.of([other]).stands_out(draft):
            return BlockKind.LIST_ITEM
    is_heading = stands_out or numbering.style not in LIST_STYLES or _introduces(text, numbering.style, after)
    return BlockKind.HEADING if is_heading else BlockKind.LIST_ITEM


def _is_under_figure(draft: DraftBlock, before: DraftBlock | None) -> bool:
    if not (before and before.kind == BlockKind.FIGURE and before.bbox and draft.bbox) or section_opening(draft.text):
        return False
    (left, _, right, bottom), (x0, top, x1, _) = before.bbox, draft.bbox
    is_centred = abs(left + right - x0 - x1) < 0.06 and x1 - x0 < right - left
    return is_centred and len(draft.spans) <= 2 and bottom > 0.2 and 0 < top - bottom < 1.5 * draft.size


def _is_at_the_foot(draft: DraftBlock, before: DraftBlock | None) -> bool:
    if not (before and before.bbox and draft.bbox and draft.bbox[1] > 0.75):
        return False
    is_apart = draft.bbox[1] - before.bbox[3] > 0.5 * draft.size and draft.size < 0.92 * before.size
    return is_apart or before.kind == BlockKind.FOOTNOTE


def _is_next_in_list(numbering: Numbering, other: DraftBlock, step: int) -> bool:
    theirs = numbering_of(other.text)
    if theirs is None or theirs.style != numbering.style:
        return False
    return numbering.count is None or theirs.count == numbering.count + step


def _could_be_heading(text: str, longest: int = _LONGEST_HEADING, is_numbered: bool = False) -> bool:
    text = text.strip().rstrip(":：")
    length = sum(2.5 if is_cjk(character) else 1 for character in text)
    letters = sum(map(str.isalpha, text))
    # "2. Patient Selection" only looks like a label and its value.
    is_filled = starts_with_label(text) if is_numbered else is_filled_field(text)
    is_field = (is_filled and length < 40) or bool(re.search(r"[:：][^:：\n\d]*\d", text))
    is_sentence = bool(re.search(r"[，。；;]|[.,]$", text)) or starts_in_lower_case(text)
    return letters >= max(2, 0.5 * len(text.replace(" ", ""))) and length <= longest and not (is_field or is_sentence)


def _introduces(text: str, style: str, after: DraftBlock | None) -> bool:
    """Whether a short numbered line has text of its own under it, as a list's only item does not."""
    if after is None or after.is_form or after.kind == BlockKind.HEADING or re.search(r"\d", text[4:]):
        return False
    if numbering := numbering_of(after.text):
        return NUMBERING_RANKS[numbering.style] > NUMBERING_RANKS[style]
    is_prose = not _could_be_heading(after.text) and not starts_with_label(after.text)
    return after.kind == BlockKind.TABLE or (is_prose and not section_opening(after.text))


def _is_form_table(draft: DraftBlock) -> bool:
    return sum(is_field_name(cell.text) or is_filled_field(cell.text) for cell in draft.cells[:12]) >= 2


def _find_title(drafts: list[DraftBlock], usual: BodyType) -> None:
    """Marks the page's title and letterhead.

    A title opens a page: the name of a kind of record, or type that nothing below matches. So does a letterhead.
    """
    opening = []
    for draft in drafts[:8]:
        is_section = section_opening(draft.text) and not (draft.centred or usual.scale_of(draft) > _MUCH_LARGER)
        if draft.kind == BlockKind.TABLE or is_section or len(draft.spans) > 3:
            break
        if heading_numbering(draft.text):
            continue
        if draft.kind == BlockKind.PARAGRAPH and not draft.is_form and _could_be_heading(draft.text, _LONGEST_TITLE):
            opening.append(draft)
    top = [draft for draft in opening if drafts.index(draft) < 3 or draft.centred]
    largest = max((draft.size for draft in drafts if draft not in top and len(draft.text) > 1), default=0.0)
    titles = []
    for draft in opening:
        following = drafts[drafts.index(draft) + 1 :][:1]
        heads_a_form = any(other.is_form or _is_form_table(other) for other in following)
        heads_a_record = draft.centred or heads_a_form
        is_over_form = heads_a_form and draft.centred and drafts.index(draft) < 3 and usual.scale_of(draft) > _LARGER
        is_named = is_title(draft.text) and (draft.centred or usual.stands_out(draft) or draft is drafts[0])
        is_largest = draft.size > 1.08 * largest and usual.scale_of(draft) > _LARGER
        is_first = draft.page_number == 1 and draft is opening[0] and usual.scale_of(draft) > _MUCH_LARGER
        if (
            is_named
            or is_over_form
            or (is_largest and (heads_a_record or (is_first and not section_opening(draft.text))))
        ):
            titles.append(draft)
    for draft in opening[: opening.index(titles[-1]) + 1] if titles else []:
        if draft in titles or usual.stands_out(draft):
            draft.kind = BlockKind.TITLE
