"""Reads a lone character again with a neighbour from its row. Alone, a % or a + gives the model too little to go on."""

from collections.abc import Sequence

import numpy as np

from chartlake.models.imaging.ink import Plane
from chartlake.models.ppocr.recogniser import Transcript
from chartlake.models.ppocr.segments import LineSegment
from chartlake.models.ppocr.transcriber import Transcriber

_SURE = 0.85
_MOST_RETRIES = 60
_LENT_HEIGHTS = 3
"""How much of the neighbour is shown, in text heights."""


def read_in_context(
    pieces: Sequence[LineSegment],
    transcripts: Sequence[Transcript],
    neighbours: Sequence[LineSegment],
    transcriber: Transcriber,
) -> list[Transcript]:
    results = list(transcripts)
    lone = [
        (index, neighbour)
        for index, (piece, transcript) in enumerate(zip(pieces, transcripts, strict=True))
        if transcript.mean < _SURE and piece.mask.shape[1] < 1.6 * piece.row_height
        if (neighbour := _neighbour(piece, neighbours))
    ][:_MOST_RETRIES]
    images = [_side_by_side(neighbour, pieces[index]) for index, neighbour in lone]
    for (index, _), image, both in zip(lone, images, transcriber.read(images), strict=True):
        share = pieces[index].image.shape[1] / image.shape[1]
        own = [place for place, centre in enumerate(both.centres) if centre > 1 - share and both.text[place] != " "]
        again = both[own[0] :].placed(1 - 1 / share, 1) if own else None
        if again and again.mean > results[index].mean:
            results[index] = again
    return results


def _neighbour(piece: LineSegment, candidates: Sequence[LineSegment]) -> LineSegment | None:
    middle = piece.image_top + len(piece.image) / 2
    row = [
        other
        for other in candidates
        if other is not piece and other.mask.shape[1] > other.row_height and other.row_height < 2 * piece.row_height
        if abs(other.image_top + len(other.image) / 2 - middle) < 0.35 * other.row_height
    ]
    return min(row, key=lambda other: (other.left > piece.left, abs(other.left - piece.left)), default=None)


def _side_by_side(neighbour: LineSegment, piece: LineSegment) -> Plane:
    parts = neighbour.image[:, -round(_LENT_HEIGHTS * neighbour.row_height) :], piece.image
    tops = round(neighbour.image_top), round(piece.image_top)
    first, last = min(tops), max(top + len(part) for top, part in zip(tops, parts, strict=True))
    return np.hstack(
        [
            np.pad(part, ((top - first, last - top - len(part)), (0, 0)), constant_values=255)
            for top, part in zip(tops, parts, strict=True)
        ]
    )
