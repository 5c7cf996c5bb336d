"""Joins what the recogniser read to the ink it read it from."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

import cv2
import numpy as np

from chartlake.models.imaging.geometry import box_around
from chartlake.models.imaging.ink import bordered, runs_of
from chartlake.models.imaging.shapes import SHAPE_CONFIDENCE, is_ticked_by_hand, read_shape, roman_numeral
from chartlake.models.imaging.typography import ASCENT, DESCENT, is_wide, reach_of, stroke_width
from chartlake.models.ppocr.recogniser import Transcript
from chartlake.models.ppocr.segments import LineSegment
from chartlake.records.page import Line

_BESIDE_SKIPPED_INK = 0.7
_MOSTLY_CAPITALS = re.compile(r"\b[cosuvwxz]*(?:[A-Z][cosuvwxz]*){2,}\b")
_LOOKALIKES = {"↑": "1Il|!t†个↑↓丨", "↓": "1Il|!↑↓丨J", "☐": "□☐口Oo0D■", "☑": "□☐☑☒区图回凶冈√✓✔Xx×"}


@dataclass(frozen=True)
class Glyph:
    character: str
    confidence: float
    start: float
    """In the piece's columns."""
    end: float


def place_glyphs(piece: LineSegment, transcript: Transcript, text_size: float) -> list[Glyph]:
    if (shape := read_shape(piece.mask, text_size)) and _may_be(shape, transcript):
        return [Glyph(shape, SHAPE_CONFIDENCE, 0, piece.mask.shape[1])]
    beside, width = piece.margin, piece.mask.shape[1]
    written = [index for index, character in enumerate(transcript.text) if not _is_filler(transcript.text, index)]
    centres = [min(max(transcript.centres[i] * (width + 2 * beside) - beside, 0), width) for i in written]
    borders = _borders(piece, centres, [transcript.text[index] for index in written])
    word_gap = _word_gap(centres, borders)
    glyphs: list[Glyph] = []
    for index, centre, (before, after) in zip(written, centres, pairwise(borders), strict=False):
        glyph = Glyph(transcript.text[index], transcript.confidences[index], before[1], max(before[1], after[0]))
        if glyphs:
            space_chance = 1.0 if _is_filler(transcript.text, index - 1) else transcript.space_chances[index]
            gap, pair = before[1] - before[0], glyphs[-1].character + glyph.character
            parts_words = pair.isascii() and pair.isalpha() and gap > word_gap and space_chance > 0.001
            if parts_words or _is_spaced(pair[0], pair[1], gap=gap / piece.row_height, chance=space_chance):
                glyphs.append(Glyph(" ", 1.0, *before))
        glyphs += _with_skipped_ink(_checked_by_shape(glyph, piece), centre, piece)
    return _with_capitals_mended(glyphs, piece)


def to_line(piece: LineSegment, glyphs: list[Glyph], text_size: float, width: int, height: int) -> Line:
    text = "".join(glyph.character for glyph in glyphs)
    em, baseline = _em_and_baseline(piece, text, text_size)
    outline = piece.outline(baseline - ASCENT * em, baseline + DESCENT * em) / (width, height)
    ends = piece.track.points(piece.left + np.array([(glyph.start, glyph.end) for glyph in glyphs]), 0)
    run = ends[-1, 1] - ends[0, 0]
    vertical = bool(abs(np.sin(piece.track.angle)) > 0.8)
    positions = np.clip(ends[..., int(vertical)] / (height if vertical else width), 0, 1)
    runs_forward = run[int(vertical)] > 0
    stroke = stroke_width(bordered(piece.darkness * (piece.darkness > 30), 1, 1))
    return Line(
        text=text,
        bbox=box_around(outline),
        char_confidences=[glyph.confidence for glyph in glyphs],
        char_starts=positions[:, 0].tolist() if runs_forward else (),
        char_ends=positions[:, 1].tolist() if runs_forward else (),
        slope=round(float(run[1] / height / (run[0] / width)), 5) if runs_forward and not vertical else 0.0,
        vertical=vertical,
        text_height=round(em / height, 5),
        stroke_weight=stroke and round(stroke / em, 4),
    )


def _is_filler(text: str, index: int) -> bool:
    """A space, or an underline that the model spelled out. Only an underscore within a word is text."""
    is_inside_word = 0 < index < len(text) - 1 and (text[index - 1] + text[index + 1]).encode().isalpha()
    return text[index] == " " or (text[index] == "_" and not is_inside_word)


def _may_be(shape: str, transcript: Transcript) -> bool:
    text = transcript.text
    if shape == "-":
        return True
    return not text or (len(text) == 1 and (text in _LOOKALIKES[shape] or transcript.mean < 0.8))


def _with_skipped_ink(glyph: Glyph, centre: float, piece: LineSegment) -> list[Glyph]:
    """A character that spans far too much ink stands beside something that the model passed over in silence."""
    start, end = round(glyph.start), round(glyph.end)
    if end - start < (1.9 if is_wide(glyph.character) else 1.3) * piece.row_height:
        return [glyph]
    blanks = runs_of(~piece.mask[:, start:end].any(axis=0))
    if not blanks:
        return [glyph]
    left, right = (start + edge for edge in max(blanks, key=lambda blank: blank[1] - blank[0]))
    is_before = centre > (left + right) / 2
    skipped = (start, left) if is_before else (right, end)
    mask = piece.mask[:, slice(*skipped)]
    if not mask.size or mask.any(axis=1).sum() < 0.6 * piece.row_height:
        return [glyph]
    if glyph.character == "I" and (numeral := roman_numeral(mask)):
        return [replace(glyph, character=numeral, confidence=min(glyph.confidence, _BESIDE_SKIPPED_INK))]
    shape = read_shape(mask, piece.row_height) or ("☑" if is_ticked_by_hand(mask) else None)
    if shape is None:
        return [replace(glyph, confidence=min(glyph.confidence, _BESIDE_SKIPPED_INK))]
    found = Glyph(shape, _BESIDE_SKIPPED_INK, *skipped)
    return [found, replace(glyph, start=right)] if is_before else [replace(glyph, end=left), found]


def _with_capitals_mended(glyphs: list[Glyph], piece: LineSegment) -> list[Glyph]:
    """In a word of capitals, the model may write o for O. The ink is then as tall as its neighbours'."""

    def height(glyph: Glyph) -> int:
        return int(cv2.boundingRect(piece.mask[:, round(glyph.start) : round(glyph.end)])[3])

    for word in _MOSTLY_CAPITALS.finditer("".join(glyph.character for glyph in glyphs)):
        letters = glyphs[word.start() : word.end()]
        if any(letter.character.islower() for letter in letters):
            capital = median(height(letter) for letter in letters if letter.character.isupper())
            glyphs[word.start() : word.end()] = [
                replace(letter, character=letter.character.upper()) if height(letter) > 0.92 * capital else letter
                for letter in letters
            ]
    return glyphs


def _checked_by_shape(glyph: Glyph, piece: LineSegment) -> Glyph:
    """An arrow after a value must not become its last digit."""
    mask = piece.mask[:, round(glyph.start) : round(glyph.end)]
    # The recogniser also knows vertical Chinese, where 工 lies on its side.
    if (
        glyph.character == "工"
        and mask.size
        and mask.mean(axis=0).max() > 0.8
        and mask[:, len(mask.T) // 2].mean() < 0.4
    ):
        return replace(glyph, character="H")
    is_prose = glyph.character in "Ilt个" and glyph.confidence > 0.95
    if glyph.character in _LOOKALIKES["↑"] + "□" and not is_prose:
        shape = read_shape(mask, piece.row_height)
        if shape and glyph.character in _LOOKALIKES.get(shape, ""):
            return replace(glyph, character=shape, confidence=SHAPE_CONFIDENCE)
    return replace(glyph, character="☐") if glyph.character == "□" else glyph


def _borders(piece: LineSegment, centres: list[float], characters: list[str]) -> list[tuple[float, float]]:
    """The blank columns before, between and after the characters. The model itself places them only roughly."""
    width = piece.mask.shape[1]
    blanks = [(start, end) for start, end in runs_of(~piece.mask.any(axis=0)) if start > 0 and end < width]
    middles = [(start + end) / 2 for start, end in blanks]
    borders: list[tuple[float, float]] = [(0, 1)]
    for (left, right), pair in zip(pairwise(centres), pairwise(characters), strict=True):
        shares = [2.0 if is_wide(c) and c.isalnum() else 0.5 if c in ".,:;il|!'" else 1.0 for c in pair]
        expected = max(left + (right - left) * shares[0] / sum(shares), borders[-1][1])
        between = blanks[bisect_right(middles, max(left, borders[-1][1])) : bisect_left(middles, right)]
        merits = [end - start - 0.5 * abs((start + end) / 2 - expected) for start, end in between]
        borders.append(between[merits.index(max(merits))] if between else (expected, expected))
    return [*borders, (width - 1, width)]


def _word_gap(centres: list[float], borders: list[tuple[float, float]]) -> float:
    """A gap that is clearly wider than those between this line's letters."""
    if len(centres) < 6:
        return float("inf")
    pitch = median(right - left for left, right in pairwise(centres))
    return max(0.45 * pitch, 2.5 * median(end - start for start, end in borders[1:-1]) + 1)


def _is_spaced(before: str, after: str, gap: float, chance: float) -> bool:
    """`gap` is in text heights. Full-width punctuation brings a gap of its own."""
    if is_wide(before) or is_wide(after):
        has_own_gap = any(is_wide(character) and not character.isalnum() for character in (before, after))
        if has_own_gap or (is_wide(before) and is_wide(after)):
            return gap > (1.1 if has_own_gap else 0.55) or (chance == 1 and not has_own_gap and gap > 0.4)
        return gap > 0.55 or (chance == 1 and gap > 0.2)
    if before in "0123456789." and after in "0123456789.":
        return chance == 1 or gap > 0.9
    return chance == 1 or gap > 0.8 or (chance > 0.1 and gap > 0.25) or (chance > 0.01 and gap > 0.45)


def _em_and_baseline(piece: LineSegment, text: str, text_size: float) -> tuple[float, float]:
    _, top, _, tall = cv2.boundingRect((piece.darkness > 110).astype(np.uint8) & piece.mask)
    reach = reach_of(text)
    if reach is None or tall < 0.4 * piece.row_height:
        em = max(tall, 1.15 * min(text_size, piece.row_height))
        return em, len(piece.mask) / 2 + (ASCENT - 0.5) * em
    # Over a long line, slight waves add to the height, so it is measured in stretches.
    stretches = np.array_split(piece.darkness, max(1, piece.mask.shape[1] // (8 * tall)), axis=1)
    heights = [cv2.boundingRect((stretch > 110).astype(np.uint8))[3] for stretch in stretches]
    em = max(sorted(heights)[3 * len(heights) // 4], 0.5 * tall) / sum(reach)
    return em, top + tall / 2 + (reach[0] - reach[1]) / 2 * em
