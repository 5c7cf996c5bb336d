"""Takes from a page's text layer what the page really shows, and leaves the rest to OCR.

The page is drawn twice, with and without its text. A character counts only if it makes a difference, which rules out
invisible OCR layers, white text and text under a box or a scan. What the second drawing shows is no text of the layer.
A character whose font is not in the file may draw nothing, and is then judged by its colour and what lies around it.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby

import cv2
import numpy as np

from chartlake.models.contract import EngineReading, Image
from chartlake.models.imaging.geometry import box_around, map_box, scaling
from chartlake.models.imaging.ink import Blob, Ink, Plane, above, blobs_in, morph
from chartlake.models.imaging.leftovers import find_leftovers, is_barcode, read_mark
from chartlake.models.imaging.rules import Rules, find_rules
from chartlake.models.imaging.typography import stroke_width
from chartlake.records import Box
from chartlake.records.page import Line, Mark, MarkKind, Region
from chartlake.tasks.pages.reading.pdf.characters import Character, read_characters
from chartlake.tasks.pages.reading.pdf.garbling import garbled_fonts, is_meaningless
from chartlake.tasks.pages.reading.pdf.lettering import lettering_marks
from chartlake.tasks.pages.reading.pdf.page import PdfPage
from chartlake.tasks.pages.reading.pdf.runs import Run, ink_box, join_runs, overprinted, to_line

WHOLE_PAGE: Box = 0, 0, 1, 1
_MOST_PICTURES = 8
_STAMP_CHARACTERS = 200
_SURVEY_PIXELS, _SURVEY_EM = 1_500_000, 30
_VISIBLE = 12
"""The least change of grey level that counts as showing."""
_PRINTED = 60
"""The least range of grey levels that counts as print on a scan."""
_SMALL_CHARACTERS = frozenset(".,-'·’−")


@dataclass(frozen=True)
class Picture:
    """A part of the page for OCR, without the text that the layer gave."""

    image: Image
    bbox: Box = WHOLE_PAGE


@dataclass
class TextLayer:
    """What a page's text layer gave, and the pictures that are left for OCR."""

    reading: EngineReading
    """The page as shown, which may not be upright. Its `unexplained_ink` is text that is lost for want of its font."""
    turns: int = 0
    """Quarter turns anticlockwise that bring most of its text level."""
    pictures: list[Picture] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    backdrop: Plane | None = None
    """The page in grey, drawn without its text."""


def read_text_layer(page: PdfPage) -> TextLayer | None:
    """Reads a page's text layer. Returns None if it gives nothing, so that the whole page goes to OCR."""
    characters = [character for character in read_characters(page) if not character.style.is_invisible]
    if not characters and not page.field_values:
        return None
    em = float(np.median([character.style.em for character in characters] or [10]))
    scale = (_SURVEY_PIXELS / (page.width * page.height)) ** 0.5
    scale = min(scale, max(_SURVEY_EM / em, 1.7))
    whole = page.draw(scale, grey=True)
    with page.without_text():
        rest = page.draw(scale, grey=True)
    text_ink = cv2.absdiff(whole, rest)
    characters, missed = _shown(characters, text_ink, rest, scale, is_on_scan=page.is_mostly_image)
    ink = Ink.of(rest, float(np.clip(0.75 * em * scale, 8, 30)))
    rules = find_rules(ink)
    sound, unsound, watermarks = _judged(join_runs(characters, [_scaled(rule, 1 / scale) for rule in rules.boxes]))
    lines = [_line(run, page, text_ink, scale) for run in sound]
    marks = lettering_marks(page, sound, lines)
    left_out = (to_line(run, page.width, page.height) for run in watermarks)
    marks += [Mark(MarkKind.WATERMARK, line.bbox, line.text) for line in left_out]
    lines += _undrawn_field_values(page, lines, em)
    lost_runs = [run for run in unsound if any(map(_cannot_be_drawn, run))] + [[character] for character in missed]
    lost = [_room_of(run, page) for run in lost_runs]
    width, height = page.size_at(page.scan_scale)
    if not lines and not lost:
        return None
    if not lines:
        pictures = [Picture(image)] if np.ptp(image := page.draw(page.scan_scale)) else []
        return TextLayer(EngineReading(width=width, height=height, unexplained_ink=lost), pictures=pictures)
    to_fractions = scaling(1 / rest.shape[1], 1 / rest.shape[0])
    leftovers = find_leftovers(ink, rules)
    unread = leftovers.figures + _small_print(ink, rules)
    for mark in leftovers.marks:
        if line := read_mark(mark, leftovers, lines, ink.text_size):
            lines.append(line)
        elif min(mark.height, 1.5 * mark.width) > 0.35 * ink.text_size:
            unread.append(mark)
    reading = EngineReading(
        width=width,
        height=height,
        lines=lines,
        regions=[Region(kind="figure", bbox=map_box(figure.corners, to_fractions)) for figure in leftovers.figures],
        rules=[map_box(rule, to_fractions) for rule in rules.boxes + leftovers.dashed_rules if _is_thin(rule, ink)],
        unexplained_ink=lost,
    )
    angles = Counter(character.style.angle for run in sound for character in run)
    turns = round(angles.most_common(1)[0][0] / 90) % 4 if angles else 0
    # A few typed words on a large image are a stamp on a scan. Many are a digital page on a printed letterhead.
    is_scan = page.is_mostly_image and len(characters) < _STAMP_CHARACTERS and _has_faint_marks(ink)
    needs_ocr = unread or unsound or is_scan
    pictures = _pictures(page, unread, unsound, scale, ink, whole=is_scan) if needs_ocr else []
    return TextLayer(reading, turns, pictures, marks, rest)


def _is_thin(rule: Box, ink: Ink) -> bool:
    return min(rule[2] - rule[0], rule[3] - rule[1]) < 0.6 * ink.text_size


def _scaled(box: Box, scale: float) -> Box:
    return box[0] * scale, box[1] * scale, box[2] * scale, box[3] * scale


def _window(box: Box, scale: float, margin: float = 0) -> tuple[slice, slice]:
    x0, y0, x1, y1 = box
    top, bottom = int(y0 * scale - margin), int(y1 * scale + margin) + 1
    left, right = int(x0 * scale - margin), int(x1 * scale + margin) + 1
    if top < 0 or bottom < 0 or left < 0 or right < 0:
        top, bottom, left, right = (max(0, edge) for edge in (top, bottom, left, right))
    return slice(top, bottom), slice(left, right)


def _shown(
    characters: list[Character], text_ink: Plane, rest: Plane, scale: float, *, is_on_scan: bool
) -> tuple[list[Character], list[Character]]:
    """Returns the characters that the page shows, and the small ones between them that were expected but not found."""
    changed = above(text_ink, _VISIBLE)

    def is_drawn(box: Box) -> bool:
        window = changed[_window(box, scale)]
        return bool(window.size and cv2.countNonZero(window))

    def is_shown(character: Character) -> bool:
        if character.lacks_glyph:
            return _would_show(character, rest, scale, is_on_scan=is_on_scan)
        return is_drawn(character.ink)

    shown: list[Character] = []
    missed: list[Character] = []
    stretches = [(is_seen, list(stretch)) for is_seen, stretch in groupby(characters, is_shown)]
    for index, (is_seen, stretch) in enumerate(stretches):
        if is_seen:
            shown += stretch
        elif 0 < index < len(stretches) - 1 and all(each.text in _SMALL_CHARACTERS for each in stretch):
            # A decimal point may be drawn beside its box, by a substitute font or when small type snaps to pixels.
            if all(is_drawn(character.cell) for character in stretch):
                shown += stretch
            elif not stretch[0].style.is_embedded and _is_beside(stretches[index - 1][1][-1], stretch[0]):
                missed += stretch
    return shown, missed


def _would_show(character: Character, rest: Plane, scale: float, *, is_on_scan: bool) -> bool:
    """Judges whether a character without a glyph would be seen with its own font."""
    style, em = character.style, character.style.em * scale
    x0, y0, x1, y1 = character.cell
    ground = rest[_window(((x0 + x1) / 2, (y0 + y1) / 2) * 2, scale, 0.25 * em)]
    if not ground.size or style.grey is None or character.text < " ":
        return False
    if is_on_scan and style.is_under_image and np.ptp(rest[_window(character.cell, scale, 0.3 * em)]) > _PRINTED:
        return False
    return max(int(ground.max()) - style.grey, style.grey - int(ground.min())) > _VISIBLE


def _is_beside(before: Character, after: Character) -> bool:
    return math.dist((before.end, before.baseline), (after.start, after.baseline)) < after.style.em


def _cannot_be_drawn(character: Character) -> bool:
    """Tells whether OCR would see nothing in the character's place, or a glyph that a substitute font chose blindly."""
    return character.lacks_glyph or (character.is_unmapped and not character.style.is_embedded)


def _room_of(run: Run, page: PdfPage) -> Box:
    """Returns the room that a run takes in any font, in fractions of the page."""
    corners = np.reshape([character.cell for character in run], (-1, 2))
    margin = 0.1 * run[0].style.em
    return box_around(np.vstack([corners - margin, corners + margin]) / (page.width, page.height))


def _judged(runs: list[Run]) -> tuple[list[Run], list[Run], list[Run]]:
    """Splits runs into those to trust, those that OCR must read, and large watermarks."""
    garbled = garbled_fonts(character for run in runs for character in run)
    clashes = overprinted(runs)
    usual_em = float(np.median([run[0].style.em for run in runs] or [0]))
    sound: list[Run] = []
    unsound: list[Run] = []
    watermarks: list[Run] = []
    for index, run in enumerate(runs):
        is_garbled = any(character.style.font in garbled for character in run)
        is_unsound = is_garbled or index in clashes or is_meaningless("".join(character.text for character in run))
        (unsound if is_unsound else watermarks if _is_watermark(run, usual_em) else sound).append(run)
    return sound, unsound, watermarks


def _is_watermark(run: Run, usual_em: float) -> bool:
    return 15 < run[0].style.angle % 90 < 75 and run[0].style.em > 2 * usual_em


def _line(run: Run, page: PdfPage, text_ink: Plane, scale: float) -> Line:
    line = to_line(run, page.width, page.height)
    stroke = stroke_width(text_ink[_window(ink_box(run), scale, 2)])
    if stroke and line.text_height:
        line.stroke_weight = round(stroke / (line.text_height * len(text_ink)), 4)
    return line


def _undrawn_field_values(page: PdfPage, lines: list[Line], em: float) -> list[Line]:
    """Returns lines for field values that are stored without a drawing, or in characters that their font lacks."""
    missing = []
    for value in page.field_values:
        x0, y0, x1, y1 = map_box(value.corners, scaling(1 / page.width, 1 / page.height) @ page.to_display())
        is_drawn = any(
            y0 < (line.bbox[1] + line.bbox[3]) / 2 < y1
            and line.bbox[0] < x1 - (x1 - x0) / 20
            and line.bbox[2] > x0
            and set(line.text) & set(value.text) - {" "}
            for line in lines
        )
        if not is_drawn and x1 > x0 and y1 > y0:
            height = min(em / page.height, y1 - y0)
            top = y0 + min(height / 2, (y1 - y0 - height) / 2)
            box = x0, top, min(x1, x0 + len(value.text) * em / page.width), top + height
            sure = [1.0] * len(value.text)
            missing.append(
                Line(text=value.text, bbox=box, char_confidences=sure, from_text_layer=True, text_height=height)
            )
    return missing


def _small_print(ink: Ink, rules: Rules) -> list[Blob]:
    """Finds text in a picture that is so small that the survey takes it for specks or a dotted line."""
    ruled = morph(rules.horizontal | rules.vertical, cv2.MORPH_DILATE, 3, 3)
    marks = cv2.subtract(above(ink.darkness, 2 * ink.faint_level), ruled)
    if not cv2.countNonZero(marks):
        return []
    rows = [row for row in blobs_in(morph(marks, cv2.MORPH_CLOSE, ink.text_size, 1)) if 4 <= row.height < row.width / 3]
    return [row for row in rows if len(blobs_in(marks[row.window])) >= 4 and not is_barcode(marks[row.window])]


def _has_faint_marks(ink: Ink) -> bool:
    return len(blobs_in(above(ink.darkness, ink.faint_level))) > 20


def _pictures(
    page: PdfPage, unread: list[Blob], unsound: list[Run], survey_scale: float, ink: Ink, *, whole: bool
) -> list[Picture]:
    scale = page.scan_scale
    with page.without_text():
        image = page.draw(scale)
    wanted = np.zeros_like(ink.grey)
    for blob in unread:
        wanted[_window(blob.corners, 1, 0.6 * ink.text_size)] = 1
    if unsound:
        with_text = page.draw(scale)
        for run in unsound:
            window = _window(ink_box(run), scale, 2)
            image[window] = with_text[window]
            wanted[_window(ink_box(run), survey_scale, ink.text_size)] = 1
    # Cut out, a letterhead is the same picture on every page, and is then read only once.
    areas = blobs_in(_boxed(morph(wanted, cv2.MORPH_CLOSE, 3 * ink.text_size, ink.text_size)))
    if whole or len(areas) > _MOST_PICTURES or sum(area.area for area in areas) > 0.4 * wanted.size:
        return [Picture(image)]
    to_fractions = scaling(1 / image.shape[1], 1 / image.shape[0])
    windows = [_window(area.corners, scale / survey_scale) for area in areas]
    return [
        Picture(
            image[rows, columns].copy(), map_box((columns.start, rows.start, columns.stop, rows.stop), to_fractions)
        )
        for rows, columns in windows
        if image[rows, columns].size
    ]


def _boxed(mask: Plane) -> Plane:
    """Grows the mask's blobs into rectangles until none overlaps another."""
    while loose := [blob for blob in blobs_in(mask) if blob.area < blob.width * blob.height]:
        for blob in loose:
            mask[blob.window] = 1
    return mask
