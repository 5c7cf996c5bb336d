"""Joins what the recogniser read to the ink it read it from."""

from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np

from chartlake.records.page import Line
from models.imaging.geometry import box_around
from models.imaging.ink import runs_of
from models.imaging.shapes import SHAPE_CONFIDENCE, read_shape
from models.imaging.typography import ASCENT, DESCENT, is_wide, reach_of, stroke_width
from models.ppocr.pieces import Piece
from models.ppocr.recogniser import Transcript

_LOOKALIKES = {"↑": "1Il|!t†个↑↓丨", "↓": "1Il|!↑↓丨J", "☐": "□☐口Oo0D■", "☑": "□☐☑☒区图回凶冈√✓✔Xx×"}


@dataclass(frozen=True)
class Glyph:
    character: str
    confidence: float
    start: float
    """In the piece's columns."""
    end: float


def place_glyphs(piece: Piece, transcript: Transcript, text_size: float) -> list[Glyph]:
    if (shape := read_shape(piece.mask, text_size)) and _may_be(shape, transcript):
        return [Glyph(shape, SHAPE_CONFIDENCE, 0, piece.mask.shape[1])]
    beside, width = piece.margins[0], piece.mask.shape[1]
    written = [index for index, character in enumerate(transcript.text) if character != " "]
    centres = [float(np.clip(transcript.centres[i] * (width + 2 * beside) - beside, 0, width)) for i in written]
    borders = _borders(piece, centres, [transcript.text[index] for index in written])
    glyphs: list[Glyph] = []
    for index, (before, after) in zip(written, pairwise(borders), strict=False):
        glyph = Glyph(transcript.text[index], transcript.confidences[index], before[1], max(before[1], after[0]))
        if glyphs:
            space_chance = 1.0 if transcript.text[index - 1] == " " else transcript.space_chances[index]
            gap = (before[1] - before[0]) / piece.row_height
            if _is_spaced(glyphs[-1].character, glyph.character, gap, space_chance):
                glyphs.append(Glyph(" ", 1.0, *before))
        glyphs.append(_checked_by_shape(glyph, piece))
    return glyphs


def to_line(piece: Piece, glyphs: list[Glyph], text_size: float, width: int, height: int) -> Line:
    text = "".join(glyph.character for glyph in glyphs)
    em, baseline = _em_and_baseline(piece, text, text_size)
    outline = piece.outline(baseline - ASCENT * em, baseline + DESCENT * em) / (width, height)
    ends = piece.track.points(piece.left + np.array([(glyph.start, glyph.end) for glyph in glyphs]), 0)
    run = ends[-1, 1] - ends[0, 0]
    vertical = bool(abs(np.sin(piece.track.angle)) > 0.8)
    positions = np.clip(ends[..., int(vertical)] / (height if vertical else width), 0, 1)
    runs_forward = run[int(vertical)] > 0
    stroke = stroke_width(np.pad(piece.darkness * (piece.darkness > 30), 1))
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


def _may_be(shape: str, transcript: Transcript) -> bool:
    text = transcript.text
    if shape == "-":
        return True
    return not text or (len(text) == 1 and (text in _LOOKALIKES[shape] or transcript.mean < 0.8))


def _checked_by_shape(glyph: Glyph, piece: Piece) -> Glyph:
    """An arrow after a value must not become its last digit."""
    if glyph.character in _LOOKALIKES["↑"] + "□":
        shape = read_shape(piece.mask[:, round(glyph.start) : round(glyph.end)], piece.row_height)
        is_prose = glyph.character in "t个J" and glyph.confidence > 0.9
        if shape and glyph.character in _LOOKALIKES.get(shape, "") and not is_prose:
            return replace(glyph, character=shape, confidence=SHAPE_CONFIDENCE)
    return replace(glyph, character="☐") if glyph.character == "□" else glyph


def _borders(piece: Piece, centres: list[float], characters: list[str]) -> list[tuple[float, float]]:
    """The blank columns before, between and after the characters. The model itself places them only roughly."""
    inked = piece.mask.any(axis=0)
    blanks = np.array(runs_of(~inked), dtype=float).reshape(-1, 2)
    blanks = blanks[(blanks[:, 0] > 0) & (blanks[:, 1] < len(inked))]
    middles, widths = blanks.mean(axis=1), blanks[:, 1] - blanks[:, 0]
    borders = [(0.0, 1.0)]
    for (left, right), pair in zip(pairwise(centres), pairwise(characters), strict=True):
        shares = [2.0 if is_wide(c) and c.isalnum() else 0.5 if c in ".,:;il|!'" else 1.0 for c in pair]
        expected = max(left + (right - left) * shares[0] / sum(shares), borders[-1][1])
        between = np.flatnonzero((middles > max(left, borders[-1][1])) & (middles < right))
        if len(between):
            distances = np.abs(middles[between] - expected)
            start, end = blanks[between[(widths[between] - 0.5 * distances).argmax()]].tolist()
            borders.append((start, end))
        else:
            borders.append((expected, expected))
    return [*borders, (len(inked) - 1, len(inked))]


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


def _em_and_baseline(piece: Piece, text: str, text_size: float) -> tuple[float, float]:
    _, top, _, tall = cv2.boundingRect((piece.darkness > 110).astype(np.uint8) & piece.mask)
    reach = reach_of(text)
    if reach is None or tall < 0.4 * piece.row_height:
        em = max(tall, 1.15 * min(text_size, piece.row_height))
        return em, len(piece.mask) / 2 + (ASCENT - 0.5) * em
    # Over a long line, slight waves add to the height, so it is measured in stretches.
    stretches = np.array_split(piece.darkness, max(1, piece.mask.shape[1] // (8 * tall)), axis=1)
    heights = [cv2.boundingRect((stretch > 110).astype(np.uint8))[3] for stretch in stretches]
    em = max(min(tall, float(np.quantile(heights, 0.75))), 0.5 * tall) / sum(reach)
    return em, top + tall / 2 + (reach[0] - reach[1]) / 2 * em
