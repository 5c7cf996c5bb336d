"""The cascade by regions: only the lines that ppocr doubts, and the writing that it missed, go to the large model."""

from collections.abc import Sequence
from dataclasses import replace

from chartlake.models.alignment import align, comparable
from chartlake.models.contract import EngineReading
from chartlake.models.doubts import character_doubts, em_of, struck_characters, unread_writing
from chartlake.models.rows import area_of, around, in_rows
from chartlake.models.vlm.checking import UNCONFIRMED, UNFINISHED, is_borne_out
from chartlake.models.vlm.output import ParsedPage
from chartlake.models.vlm.placing import printed_text
from chartlake.records.page import Line

PATCH_TOKENS = 256
_DOUBTFUL_CHARACTER, _DOUBTFUL_LINE = 0.5, 0.1
_MOST_PATCHED = 0.4
"""With a larger share of its text in doubt, a page is read whole."""


def doubtful_patches(reading: EngineReading) -> list[Line] | None:
    """Missed writing comes as lines without text. None if the whole page should go."""
    # A large model reads through a stroke, and would make the struck value look like any other.
    lines = [line for line in reading.lines if _is_doubtful(line) and not struck_characters(line, reading.rules)]
    missed = _missed_lines(reading)
    doubtful, everything = (sum(area_of(line.bbox) for line in [*some, *missed]) for some in (lines, reading.lines))
    return None if doubtful > _MOST_PATCHED * everything else lines + missed


def patched(reading: EngineReading, patches: Sequence[Line], answers: Sequence[ParsedPage | None]) -> EngineReading:
    """The new lines keep their places, so that tables stay whole. They have no confidences."""
    changed = {}
    for patch, answer in zip(patches, answers, strict=True):
        text = " ".join(" ".join(map(printed_text, answer.regions)).split()) if answer else ""
        is_new = text and comparable(text) != comparable(patch.text)
        if is_new and _fits(text, patch, reading) and is_borne_out([patch], align(text, [patch])):
            changed[id(patch)] = replace(patch, text=text, char_confidences=(), char_starts=(), char_ends=())
    findings = {UNFINISHED: None in answers, UNCONFIRMED: bool(changed)}
    return replace(
        reading,
        lines=[*(line for line in reading.lines if id(line) not in changed), *changed.values()],
        engine=None if changed else "ppocr",
        review_reasons=[reason for reason, is_found in findings.items() if is_found],
    )


def _is_doubtful(line: Line) -> bool:
    doubts = character_doubts(line)
    return max(doubts, default=0) > _DOUBTFUL_CHARACTER or sum(doubts) > _DOUBTFUL_LINE * len(doubts)


def _missed_lines(reading: EngineReading) -> list[Line]:
    reach = 2 * em_of(reading) / reading.width
    lines: list[Line] = []
    for row in in_rows(Line(text="", bbox=mark) for mark in unread_writing(reading)):
        lines.append(row[0])
        for mark in row[1:]:
            if mark.bbox[0] - lines[-1].bbox[2] < reach:
                lines[-1].bbox = around([lines[-1].bbox, mark.bbox])
            else:
                lines.append(mark)
    return lines


def _fits(text: str, patch: Line, reading: EngineReading) -> bool:
    """More text than the place can hold is invented."""
    x0, y0, x1, y1 = patch.bbox
    length = max((x1 - x0) * reading.width, (y1 - y0) * reading.height)
    return len(text) <= max(4 + 3 * length / em_of(reading), 2 * len(patch.text))
