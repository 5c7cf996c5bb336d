"""Reads the lines of one upright page, then looks at whatever ink is left."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import cv2
import numpy as np

from chartlake.models.contract import EngineReading
from chartlake.models.imaging.geometry import as_transform, map_box, scaling
from chartlake.models.imaging.ink import Blob, Ink, Plane, runs_of
from chartlake.models.imaging.leftovers import find_leftovers, is_barcode, read_mark, row_beside
from chartlake.models.imaging.rules import find_rules
from chartlake.models.imaging.typography import is_wide
from chartlake.models.ppocr.context import read_in_context
from chartlake.models.ppocr.lines import place_glyphs, to_line
from chartlake.models.ppocr.recogniser import Transcript
from chartlake.models.ppocr.segments import LineSegment, cut_pieces
from chartlake.models.ppocr.tidying import tidied
from chartlake.models.ppocr.tracks import UPRIGHT, Track, lay_tracks
from chartlake.models.ppocr.transcriber import Transcriber
from chartlake.models.ppocr.upright import UprightPage
from chartlake.records import Box
from chartlake.records.page import Line, Region

_LEAST_CONFIDENCE, _LEAST_CONFIDENCE_INVERTED = 0.5, 0.8
_LEAST_CONFIDENCE_UNDETECTED, _LEAST_CONFIDENCE_IN_ROW = 0.85, 0.7
_TINY_TYPE, _TINY_DIGIT_CONFIDENCE = 6.5, 0.85
"""Under this many pixels a decimal point can vanish while the model stays sure of the digits."""
_PALEST_MARK = 60
"""Paler marks are stains, creases and print that shows through."""
_MOST_MARKS = 30
"""A noisy page has thousands of marks. The largest get a reading; the others stay unexplained."""


class PageRecognition:
    def __init__(self, page: UprightPage, transcriber: Transcriber) -> None:
        self._page, self._transcriber = page, transcriber
        self._ink = Ink.of(page.grey, page.text_size)
        self._rules = find_rules(self._ink)
        self._explained = np.zeros_like(page.grey)
        self._lines: list[Line] = []
        self._level_pieces: list[LineSegment] = []
        self.line_images: list[tuple[Line, Plane]] = []
        """The detected lines, each with the image that it was read from."""

    def read(self) -> EngineReading:
        tracks = lay_tracks(self._page.cores, self._ink)
        pieces = [piece for track in tracks if not track.angle for piece in cut_pieces(track, self._ink, self._rules)]
        self._level_pieces = pieces
        for piece, transcript in self._read_level(pieces):
            line = self._line(piece, transcript)
            if line and self._is_credible(line) and not _is_no_text(piece, transcript):
                self._keep(piece, line)
        for track in tracks:
            if track.angle:
                self._read_turned(track)
        leftovers = find_leftovers(self._ink, self._rules, self._explained)
        unexplained = []
        for rank, mark in enumerate(sorted(leftovers.marks, key=lambda mark: -mark.area)):
            if line := read_mark(mark, leftovers, self._lines, self._ink.text_size):
                self._lines.append(line)
            elif rank >= _MOST_MARKS or not self._read_undetected(mark):
                unexplained.append(mark)
        height, width = self._ink.grey.shape
        reading = EngineReading(
            width=round(width / self._page.scale),
            height=round(height / self._page.scale),
            transform=as_transform(self._page.matrix),
            lines=self._lines,
            regions=[Region(kind="figure", bbox=self._fractions(figure.corners)) for figure in leftovers.figures],
            rules=[self._fractions(rule) for rule in self._rules.boxes + leftovers.dashed_rules],
            unexplained_ink=[self._fractions(mark.corners) for mark in unexplained if self._is_notable(mark)],
        )
        return tidied(reading)

    def _read_level(self, pieces: Sequence[LineSegment]) -> Iterator[tuple[LineSegment, Transcript]]:
        """A short bold word can pass for light type on dark. If it reads poorly so, it is also read as printed."""
        pairs = zip(pieces, self._transcribe(pieces), strict=True)
        for track, group in groupby(pairs, lambda pair: pair[0].track):
            own, transcripts = map(list, zip(*group, strict=True))
            if own[0].is_inverted and _mean(transcripts) < _LEAST_CONFIDENCE_INVERTED:
                as_printed = cut_pieces(track, self._ink, self._rules, may_invert=False)
                if _mean(again := self._transcribe(as_printed)) > _LEAST_CONFIDENCE_INVERTED:
                    own, transcripts = as_printed, again
            yield from zip(own, transcripts, strict=True)

    def _transcribe(self, pieces: Sequence[LineSegment]) -> list[Transcript]:
        transcripts = self._transcriber.read([piece.image for piece in pieces])
        is_level = not any(piece.track.angle for piece in pieces)
        return read_in_context(pieces, transcripts, self._level_pieces if is_level else [], self._transcriber)

    def _fractions(self, box: Box) -> Box:
        height, width = self._ink.grey.shape
        return map_box(box, scaling(1 / width, 1 / height))

    def _line(self, piece: LineSegment, transcript: Transcript) -> Line | None:
        glyphs = place_glyphs(piece, transcript, self._ink.text_size)
        if piece.row_height / self._page.scale < _TINY_TYPE:
            glyphs = [
                replace(glyph, confidence=min(glyph.confidence, _TINY_DIGIT_CONFIDENCE))
                if glyph.character.isdigit()
                else glyph
                for glyph in glyphs
            ]
        return to_line(piece, glyphs, self._ink.text_size, *self._ink.grey.shape[::-1]) if glyphs else None

    def _is_credible(self, line: Line) -> bool:
        is_speck = not line.text.strip(".,·'`‘’、。，:;°\" ")
        height = (line.bbox[3] - line.bbox[1]) * len(self._ink.grey)
        is_speck |= line.text in "?？!！" and height < 0.5 * self._ink.text_size
        return not is_speck and float(np.mean(line.char_confidences)) >= _LEAST_CONFIDENCE

    def _keep(self, piece: LineSegment, line: Line) -> None:
        self._lines.append(line)
        self.line_images.append((line, piece.image))
        self._explain(piece)

    def _explain(self, piece: LineSegment) -> None:
        margin = 0.12 * piece.row_height
        outline = piece.outline(-margin, len(piece.mask) + margin, margin)
        cv2.fillPoly(self._explained, [outline.round().astype(np.int32)], 1)

    def _read_turned(self, track: Track) -> None:
        """Vertical Chinese, a note along the margin, or a slanted stamp."""
        pieces = cut_pieces(track, self._ink)
        if not pieces or self._is_watermark(track, pieces):
            return
        transcripts = self._transcribe(pieces)
        if _mean(transcripts) < 0.9:
            other_way = cut_pieces(track.reversed(), self._ink)
            pieces, transcripts = max(
                (pieces, transcripts), (other_way, self._transcribe(other_way)), key=lambda pair: _mean(pair[1])
            )
        for piece, transcript in zip(pieces, transcripts, strict=True):
            line = self._line(piece, transcript)
            if line and transcript.mean > 0.75 and len(line.text) > 1 and not self._is_column_of_cells(piece, line):
                self._keep(piece, line)

    def _is_watermark(self, track: Track, pieces: list[LineSegment]) -> bool:
        if track.angle == UPRIGHT or track.height < 2.5 * self._ink.text_size:
            return False
        (band,) = track.sample([self._ink.darkness], int(track.start), int(track.end), round(track.height / 3))
        if (band > 110).sum() > 0.5 * (band > self._ink.faint_level).sum():
            return False
        for piece in pieces:
            self._explain(piece)
        return True

    def _is_column_of_cells(self, piece: LineSegment, line: Line) -> bool:
        """One-character cells of a table, which the detector takes for a vertical line. They are read one by one."""
        if not line.vertical:
            return False
        gaps = [end - start for start, end in runs_of(~piece.mask.any(axis=0))[1:-1]]
        wide_gaps = sum(gap > 0.35 * piece.row_height for gap in gaps)
        is_mostly_level = sum(not other.vertical for other in self._lines) > len(self._lines) / 2
        is_chinese = any(map(is_wide, line.text))
        is_spaced_out = wide_gaps >= 0.7 * (len(line.text.replace(" ", "")) - 1)
        return (is_spaced_out and (is_mostly_level or not is_chinese)) or not any(map(str.isalnum, line.text))

    def _read_undetected(self, mark: Blob) -> bool:
        size = self._ink.text_size
        if not 0.35 * size <= mark.height <= 2.5 * size:
            return False
        middle, height = mark.y + mark.height // 2, 1.4 * max(mark.height, 0.8 * size)
        left, right = mark.x, mark.x + mark.width
        pieces = cut_pieces(Track(0, (middle,), left, right, height, left - 2, right + 2), self._ink, self._rules)
        row = row_beside(self._fractions(mark.corners), [line for line in self._lines if len(line.text) > 1])
        if not pieces or (row is None and mark.width < 0.6 * size and mark.height < 0.7 * size):
            return False
        lines = [self._line(*pair) for pair in zip(pieces, self._transcribe(pieces), strict=True)]
        sure = [line for line in lines if line and self._is_sure(line, in_row=row is not None)]
        self._lines += sure
        return len(sure) == len(lines)

    def _is_sure(self, line: Line, in_row: bool) -> bool:
        """A scratch reads as 1 or l with confidence, so a lone stroke counts only within a row."""
        has_substance = in_row or len(line.text) > 1 or line.text in "23456789"
        is_confident = float(np.mean(line.char_confidences)) >= (
            _LEAST_CONFIDENCE_IN_ROW if in_row else _LEAST_CONFIDENCE_UNDETECTED
        )
        return has_substance and is_confident and self._is_credible(line) and bool(line.text.strip("|/\\_-—一"))

    def _is_notable(self, mark: Blob) -> bool:
        size = self._ink.text_size
        if self._ink.darkness[mark.window].max() < _PALEST_MARK:
            return False
        if mark.area >= 0.15 * size**2 and min(mark.width, mark.height) >= 0.4 * size:
            return True
        return mark.area >= 0.04 * size**2 and row_beside(self._fractions(mark.corners), self._lines) is not None


def _is_no_text(piece: LineSegment, transcript: Transcript) -> bool:
    """A barcode, or what is left of a rule: ink too low for the letters that were read into it."""
    is_sliver = len(piece.mask) < 0.5 * piece.row_height and sum(map(str.isalnum, transcript.text)) > 1
    return (is_sliver and transcript.mean < 0.8) or (transcript.mean < 0.95 and is_barcode(piece.mask))


def _mean(transcripts: list[Transcript]) -> float:
    count = sum(len(transcript.text) for transcript in transcripts)
    return sum(transcript.mean * len(transcript.text) for transcript in transcripts) / (count + 0.1)
