"""Decides which paragraphs are titles, headings, list items, captions and footnotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from chartlake.records.structure import BlockKind
from tasks.structure.drafts import Draft
from tasks.structure.fragments import weighted_median
from tasks.structure.margins import MARGIN_KINDS
from tasks.structure.wording import (
    NUMBERING_RANKS,
    is_caption,
    is_cjk,
    is_title,
    numbering_of,
    section_opening,
    starts_in_lower_case,
    starts_with_label,
)

_LARGER = 1.15
_MUCH_LARGER = 1.3
_BOLDER = 1.25
_LONGEST_HEADING = 70
_FOOTNOTE_MARK = re.compile(r"[*†‡§①-⑳¹²³]|\d{1,2}\s?[A-Z\u4e00-\u9fff]|注\s*\d?[:：]")
_LISTS_TOO = ("A.", "1.", "(1)", "①", "(a)")


@dataclass(frozen=True, slots=True)
class BodyType:
    size: float
    weight: float

    @classmethod
    def of(cls, drafts: Sequence[Draft]) -> "BodyType":
        known = [draft for draft in drafts if draft.size and draft.kind not in MARGIN_KINDS]
        prose = [draft for draft in known if draft.kind != BlockKind.TABLE]
        sample = prose if sum(len(draft.text) for draft in prose) >= 120 else known
        return cls(
            weighted_median((draft.size, len(draft.text)) for draft in sample),
            weighted_median((draft.weight, len(draft.text)) for draft in sample),
        )

    def scale_of(self, draft: Draft) -> float:
        return draft.size / self.size if draft.size and self.size else 1.0

    def is_bold(self, draft: Draft) -> bool:
        return draft.weight > _BOLDER * self.weight > 0


def assign_roles(pages: Sequence[list[Draft]]) -> None:
    body = [draft for drafts in pages for draft in drafts if draft.kind not in MARGIN_KINDS]
    neighbours = dict(zip(body, zip([None, *body], [*body[1:], None], strict=False), strict=False))
    for drafts in pages:
        usual = BodyType.of(drafts)
        on_page = [draft for draft in drafts if draft.kind not in MARGIN_KINDS]
        for draft in on_page:
            before, after = neighbours[draft]
            if draft.kind == BlockKind.PARAGRAPH and not draft.is_form:
                draft.kind = _role(draft, before, after, usual)
        _find_title(on_page, usual)


def _role(draft: Draft, before: Draft | None, after: Draft | None, usual: BodyType) -> BlockKind:
    text, scale = draft.text, usual.scale_of(draft)
    numbering = numbering_of(text)
    if before and before.runs_in:
        return BlockKind.LIST_ITEM if numbering else BlockKind.PARAGRAPH
    if is_caption(text):
        return BlockKind.CAPTION
    if scale < 0.9 and draft.bbox and draft.bbox[1] > 0.75 and _FOOTNOTE_MARK.match(text):
        return BlockKind.FOOTNOTE
    if section_opening(text) == len(text):
        return BlockKind.HEADING
    is_short = _could_be_heading(text[numbering.end :] if numbering else text) and len(draft.spans) <= 2
    stands_out = is_short and (scale > _LARGER or (usual.is_bold(draft) and scale > 0.9))
    if not numbering:
        is_label = is_short and text[-1] in ":：" and text.isupper()
        return BlockKind.HEADING if stands_out or is_label else BlockKind.PARAGRAPH
    if not is_short or numbering.style == "•":
        return BlockKind.LIST_ITEM
    styles = [other.style if d and (other := numbering_of(d.text)) else None for d in (before, after)]
    if numbering.style not in _LISTS_TOO:
        return BlockKind.HEADING if stands_out or styles[1] != numbering.style else BlockKind.LIST_ITEM
    if numbering.style in styles and not (stands_out and styles[1] != numbering.style and scale > _LARGER):
        is_after_own_text = styles[0] == numbering.style and before is not None and before.kind == BlockKind.HEADING
        if not is_after_own_text:
            return BlockKind.LIST_ITEM
    return BlockKind.HEADING if stands_out or _introduces(text, numbering.style, after) else BlockKind.LIST_ITEM


def _could_be_heading(text: str) -> bool:
    text = text.strip().rstrip(":：")
    length = sum(2.5 if is_cjk(character) else 1 for character in text)
    letters = sum(map(str.isalpha, text))
    is_field = starts_with_label(text) and length < 40
    is_sentence = bool(re.search(r"[，。；;]|[.,]$", text)) or starts_in_lower_case(text)
    return (
        letters >= max(2, 0.5 * len(text.replace(" ", "")))
        and length <= _LONGEST_HEADING
        and not (is_field or is_sentence)
    )


def _introduces(text: str, style: str, after: Draft | None) -> bool:
    """Whether a short numbered line has text of its own under it, as a list's only item does not."""
    if after is None or after.is_form or after.kind == BlockKind.HEADING or re.search(r"\d", text[4:]):
        return False
    if numbering := numbering_of(after.text):
        return NUMBERING_RANKS[numbering.style] > NUMBERING_RANKS[style]
    is_prose = not _could_be_heading(after.text) and not starts_with_label(after.text)
    return after.kind == BlockKind.TABLE or (is_prose and not section_opening(after.text))


def _find_title(drafts: list[Draft], usual: BodyType) -> None:
    """Titles open a page: the name of a kind of record, or the largest type. A letterhead above one is a title too."""
    opening = []
    for draft in drafts[:6]:
        if draft.kind == BlockKind.TABLE or section_opening(draft.text) or numbering_of(draft.text):
            break
        if (
            draft.kind in (BlockKind.HEADING, BlockKind.PARAGRAPH)
            and _could_be_heading(draft.text)
            and not draft.is_form
        ):
            opening.append(draft)
        elif len(draft.spans) > 2:
            break
    largest = max((draft.size for draft in drafts), default=0.0)
    titles = [
        draft
        for draft in opening
        if (is_title(draft.text) and (draft.centred or draft.kind == BlockKind.HEADING or draft is drafts[0]))
        or (
            draft.size >= 0.95 * largest
            and usual.scale_of(draft) > _MUCH_LARGER
            and (draft.centred or draft.page_number == 1)
        )
    ]
    for draft in opening:
        is_letterhead = titles and draft.kind == BlockKind.HEADING and drafts.index(draft) < drafts.index(titles[-1])
        if draft in titles or is_letterhead:
            draft.kind = BlockKind.TITLE
