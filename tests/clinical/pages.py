"""Pages typed as text. Where a character stands in the text is where it stands on the page."""

import re
import textwrap
import unicodedata
from dataclasses import replace
from itertools import accumulate

from chartlake.records.page import Line, Method, PageReading, PageStatus
from chartlake.settings.clinical import ClinicalSettings
from chartlake.tasks.clinical import extract_clinical, load_vocabulary
from chartlake.tasks.structure import build_structure

HEIGHT, PITCH, MARGIN = 0.012, 0.02, 0.06
WIDTH = HEIGHT / 2 * 1400 / 1000


def page(text, number=1, *, scanned=False, faint="", confidence=0.999, bend=0.0):
    """Two spaces end a line. The characters of `faint` are read with low confidence; `bend` curls the paper."""
    lines = []
    for row, printed in enumerate(textwrap.dedent(text).strip("\n").split("\n")):
        edges = [0, *accumulate(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in printed)]
        for match in re.finditer(r"\S+(?: \S+)*", printed):
            places = [MARGIN + WIDTH * edge for edge in edges[match.start() : match.end() + 1]]
            tops = [MARGIN + PITCH * row + bend * (x - 0.3) ** 2 for x in (places[0], places[-1])]
            weak = {index for hit in re.finditer(faint or "$^", match[0]) for index in range(*hit.span())}
            sureness = [0.55 if index in weak else confidence for index in range(len(match[0]))]
            lines.append(
                Line(
                    text=match[0],
                    bbox=(places[0], min(tops), places[-1], max(tops) + HEIGHT),
                    char_starts=places[:-1],
                    char_ends=places[1:],
                    char_confidences=sureness if scanned and confidence else (),
                    slope=(tops[1] - tops[0]) / (places[-1] - places[0]),
                    from_text_layer=not scanned,
                    text_height=HEIGHT,
                )
            )
    method = Method.OCR if scanned else Method.TEXT_LAYER
    return PageReading(page_number=number, status=PageStatus.OK, method=method, width=1000, height=1400, lines=lines)


class Reader:
    """A second reader that sees `pages`, which may differ from what the first reading saw."""

    def __init__(self, *pages):
        self.pages, self.calls = {page.page_number: page for page in pages}, []

    def __call__(self, crops):
        self.calls.append(list(crops))
        return [self._read(crop) for crop in crops]

    def _read(self, crop):
        x0, y0, x1, y1 = crop.bbox
        texts = [
            "".join(
                c for c, x in zip(line.text, line.char_starts, strict=True) if x0 - 1.2 * WIDTH < x < x1 + WIDTH / 2
            )
            for line in self.pages[crop.page_number].lines
            if y0 < (line.bbox[1] + line.bbox[3]) / 2 < y1
        ]
        text = " ".join(filter(None, texts))
        return Line(text=text, bbox=crop.bbox, char_confidences=[0.999] * len(text)) if text else None


def extract(*pages, reader=None, vocabulary=None, structure=None):
    readings = [replace(page(p) if isinstance(p, str) else p, page_number=n) for n, p in enumerate(pages, 1)]
    return extract_clinical(
        readings,
        structure or build_structure(readings),
        reader or Reader(*readings),
        load_vocabulary(ClinicalSettings(vocabulary=vocabulary)),
    )


def columns(rows, *names, status="accepted"):
    return [tuple(getattr(row, name) for name in names) for row in rows if status in (None, row.status)]
