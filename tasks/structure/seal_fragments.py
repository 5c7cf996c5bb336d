"""Recognises the words of seals that were laid out as text: seals that are not red, not round, or scanned in grey."""

import math
import re
from collections.abc import Sequence

from chartlake.chinese import simplified
from chartlake.records.structure import BlockKind
from chartlake.tasks.structure.drafts import DraftBlock
from chartlake.tasks.structure.wording import is_section_name, is_title

_SEAL_WORDS = re.compile(r"[★☆]|[★☆\u3400-\u9fff]{0,24}(?:专用|用|公|印|证明|业务|骑缝)章(?:[(（]\d{1,2}[)）])?")
_INSTITUTION = re.compile(r"[\u3400-\u9fff]{2,30}(?:医院|卫生院|保健院|中心|诊所|门诊部|检验所)")
_OWNER = re.compile(r"[\u3400-\u9fff]{2,3}[省市县](?:第|[\u3400-\u9fff]{0,12}(?:医院|卫生院|保健院))?")
_LETTERHEAD_DEPTH = 0.15
_LONGEST_STAMP = 30
_MOST_COMPARED = 40
_REACH = 0.15
"""As a fraction of the page: the parts of one seal are no farther apart."""


def mark_seal_fragments(drafts: Sequence[DraftBlock]) -> None:
    """Makes a figure of each of a page's blocks that is a seal's wording, or its owner's name beside one."""
    texts = {
        draft: simplified("".join(draft.text.split()))
        for draft in drafts
        if 0 < len(draft.text) <= _LONGEST_STAMP and not draft.text.isascii() and not draft.is_form
    }
    top = [draft for draft in texts if draft.bbox and draft.bbox[1] < _LETTERHEAD_DEPTH][:_MOST_COMPARED]
    letterheads = {draft: name[0] for draft in top if (name := _INSTITUTION.match(texts[draft]))}
    own = [draft for draft in texts if draft.kind in (BlockKind.PARAGRAPH, BlockKind.HEADING, BlockKind.TITLE)]
    seals = [draft for draft in own if _SEAL_WORDS.fullmatch(texts[draft])][:_MOST_COMPARED]
    for draft in seals:
        draft.kind = BlockKind.FIGURE
    stamps = [draft for draft in texts if draft.kind == BlockKind.FIGURE][:_MOST_COMPARED]
    for draft in own:
        text = texts[draft]
        is_owner = _OWNER.fullmatch(text) and _is_near(draft, seals)
        is_piece = any(text in name for name in letterheads.values()) and _is_near(draft, stamps)
        if (is_owner or is_piece) and not (draft in letterheads or is_section_name(text) or is_title(text)):
            draft.kind = BlockKind.FIGURE


def _is_near(draft: DraftBlock, others: Sequence[DraftBlock]) -> bool:
    return any(draft.bbox and other.bbox and math.dist(draft.bbox[:2], other.bbox[:2]) < _REACH for other in others)
