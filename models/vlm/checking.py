"""Holds the large model's page against ppocr's, which supplies boxes, what was left out, and evidence for values."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean

from rapidfuzz import fuzz

from chartlake.models.alignment import AlignedCharacter, align, comparable
from chartlake.models.contract import EngineReading
from chartlake.models.doubts import is_unsure, unread_writing
from chartlake.models.rows import around, holds
from chartlake.models.vlm.placing import lines_of_regions, printed_text
from chartlake.records import Box
from chartlake.records.page import Line, Region
from chartlake.records.structure import BlockKind

UNFINISHED = "the large model gave no finished reading, so ppocr's stands in for it"
CONTRADICTED = "the large model's reading did not fit what ppocr read, so ppocr's stands in for it"
LEFT_OUT = "the large model left out text inside a block, which ppocr supplies"
INVENTED = "the large model wrote text where the page has no ink, and that text is left out"
REPEATED = "the large model repeated text more often than it is printed, so ppocr's reading stands in for it"
UNCONFIRMED = "ppocr does not confirm all that the large model read"

_SURE = 0.9
_LEAST_AGREEMENT = 0.5
_FEW_CHARACTERS = 8
_UNCONFIRMED_SHARE = 0.03
_LEAST_REPEAT_BYTES = 12
"""Twelve letters, or four Chinese characters."""
_COUNTS = re.compile(r"[^\W_]|(?<=\d)\.(?=\d)")
"""Letters, digits and decimal points. Engines differ harmlessly in other marks."""


@dataclass(slots=True)
class _Held:
    """A region, laid over ppocr's lines."""

    region: Region
    lines: list[Line]
    text: str
    spots: list[AlignedCharacter | None]


def checked(regions: Sequence[Region], first: EngineReading) -> EngineReading | None:
    """None if the regions are no reading of this page."""
    everything = [
        _Held(region, lines, text := printed_text(region), align(text, lines))
        for region, lines in zip(regions, lines_of_regions(regions, first.lines), strict=True)
    ]
    inked = [held for held in everything if not _is_on_bare_paper(held, first)]
    unrepeated = _without_repeats(inked, first)
    kept = [held for held in unrepeated if not _is_contradicted(held) and not _runs_cells_together(held)]
    spots = [spot for held in kept for spot in held.spots if spot]
    if not any(held.text.strip() for held in kept) or not is_borne_out(first.lines, spots):
        return None
    claims = Counter(line for line, _ in {(id(spot.line), spot.position) for spot in spots})
    read = {id(line) for held in kept for line in held.lines if not _is_left_out(line, claims[id(line)], held)}
    for held in kept:
        held.lines = [line for line in held.lines if id(line) in read]
    others = [line for line in first.lines if id(line) not in read]
    placed = [replace(held.region, bbox=_box(held), witnesses=held.lines) for held in kept]
    findings = {
        INVENTED: len(inked) < len(everything),
        REPEATED: len(unrepeated) < len(inked),
        CONTRADICTED: len(kept) < len(unrepeated),
        LEFT_OUT: any(holds(box, line.bbox) for line in others for region in placed if (box := _text_box(region))),
        UNCONFIRMED: _is_unconfirmed(kept),
    }
    return replace(
        first,
        lines=others,
        regions=placed,
        review_reasons=[reason for reason, is_found in findings.items() if is_found],
    )


def is_borne_out(lines: Sequence[Line], spots: Sequence[AlignedCharacter | None]) -> bool:
    """Whether the text that has these spots holds most of what ppocr is sure of."""
    sure = {
        (id(line), match.start())
        for line in filter(_is_sure, lines)
        for match in _COUNTS.finditer(line.text)
        if line.char_confidences[match.start()] >= _SURE
    }
    agreed = {(id(spot.line), spot.position) for spot in spots if spot and spot.agrees}
    return len(sure) < _FEW_CHARACTERS or len(sure & agreed) >= _LEAST_AGREEMENT * len(sure)


def _is_sure(line: Line) -> bool:
    return bool(line.char_confidences) and fmean(line.char_confidences) >= _SURE


def _is_on_bare_paper(held: _Held, first: EngineReading) -> bool:
    if held.lines or not held.text.strip() or not (box := held.region.bbox):
        return False
    pictures = [region.bbox for region in first.regions if region.bbox]
    marks = [*first.unexplained_ink, *pictures, *(line.bbox for line in first.lines)]
    return not any(box[0] < mark[2] and mark[0] < box[2] and box[1] < mark[3] and mark[1] < box[3] for mark in marks)


def _without_repeats(blocks: Sequence[_Held], first: EngineReading) -> list[_Held]:
    """On a page that ppocr is sure of, a block must not add a further copy of what is printed."""
    if is_unsure(first.lines) or unread_writing(first):
        return list(blocks)
    lines = {id(line): line for line in (*(line for held in blocks for line in held.lines), *first.lines)}
    printed = _counted("".join(line.text for line in lines.values()))
    written = _counted("".join(held.text for held in blocks))
    claimed: set[tuple[int, int]] = set()
    kept = []
    for held in blocks:
        places = [(id(spot.line), spot.position) if spot and spot.agrees else None for spot in held.spots]
        marked = (
            "\0" if place and place not in claimed and each.isalnum() else each
            for each, place in zip(held.text, places, strict=True)
        )
        added = [run for run in map(_counted, "".join(marked).split("\0")) if len(run.encode()) >= _LEAST_REPEAT_BYTES]
        if not any(_is_extra_copy(run, printed, written) for run in added):
            kept.append(held)
            claimed.update(filter(None, places))
    return kept


def _is_extra_copy(run: str, printed: str, written: str) -> bool:
    """The run may be several copies in a row."""
    once = run[: (run * 2).index(run, 1)]
    return 0 < printed.count(once) < written.count(once)


def _counted(text: str) -> str:
    return "".join(_COUNTS.findall(comparable(text)))


def _is_contradicted(held: _Held) -> bool:
    faced = [spot.agrees for spot in held.spots if spot and _is_sure(spot.line)]
    is_text = held.region.kind != BlockKind.FORMULA
    return is_text and len(faced) >= _FEW_CHARACTERS and fmean(faced) < _LEAST_AGREEMENT


def _runs_cells_together(held: _Held) -> bool:
    """A table that lost its cell marks would turn a 1 beside a 25 into 125."""
    for (left, before), (right, after) in pairwise(zip(held.text, held.spots, strict=True)):
        if before and after and before.agrees and after.agrees and before.line is not after.line:
            (_, top, end, bottom), (start, y0, _, y1) = before.line.bbox, after.line.bbox
            is_apart = top < (y0 + y1) / 2 < bottom and start - end > bottom - top
            if is_apart and (left + right).isascii() and (left + right).isalnum():
                return True
    return False


def _is_left_out(line: Line, claimed: int, held: _Held) -> bool:
    """A line that the model only put in another order is not. Nor is one that ppocr could hardly read itself."""
    own = comparable(line.text)
    if claimed > len(own) / 3 or held.region.kind == BlockKind.FORMULA or not _is_sure(line):
        return False
    unmatched = "".join(each for each, spot in zip(held.text, held.spots, strict=True) if not (spot and spot.agrees))
    return len(unmatched := comparable(unmatched)) < len(own) or fuzz.partial_ratio(own, unmatched) < 80


def _is_unconfirmed(kept: Sequence[_Held]) -> bool:
    """One digit is enough. Letters count once they are more than a few."""
    texts = [held for held in kept if held.region.kind != BlockKind.FORMULA]
    faced = {(id(spot.line), spot.position) for held in texts for spot in held.spots if spot}
    written = [(match[0], held.spots[match.start()]) for held in texts for match in _COUNTS.finditer(held.text)]
    differing = [character for character, spot in written if not (spot and spot.agrees)]
    differing += [
        match[0]
        for line in {id(line): line for held in texts for line in held.lines}.values()
        for match in _COUNTS.finditer(line.text)
        if (id(line), match.start()) not in faced
    ]
    return any(not each.isalpha() for each in differing) or len(differing) > max(2, _UNCONFIRMED_SHARE * len(written))


def _box(held: _Held) -> Box | None:
    """ppocr's boxes are measured, where the model's are written."""
    own = {id(line) for line in held.lines}
    spots = [spot for spot in held.spots if spot and id(spot.line) in own]
    boxes = [spot.line.span_box(spot.position, spot.position + 1) for spot in spots]
    is_all_seen = len(spots) >= 0.9 * len(comparable(held.text))
    if held.region.bbox and not (is_all_seen and boxes):
        boxes.append(held.region.bbox)
    return around(boxes) if boxes else None


def _text_box(region: Region) -> Box | None:
    return region.bbox if region.witnesses else None
