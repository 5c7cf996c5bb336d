from pathlib import Path

import numpy as np
import pypdfium2 as pdfium

from chartlake.errors import DocumentError, ErrorCode
from chartlake.records.page import Line
from chartlake.settings.reading import ReadingSettings
from models.contract import Image


class PdfFile:
    def __init__(self, path: Path, settings: ReadingSettings) -> None:
        try:
            self._pdf = pdfium.PdfDocument(path)
        except pdfium.PdfiumError as error:
            code = ErrorCode.PASSWORD_REQUIRED if error.err_code == 4 else ErrorCode.CORRUPT_FILE
            raise DocumentError(code) from None
        self.page_count = len(self._pdf)

    def render(self, page_number: int) -> Image:
        page = self._pdf[page_number - 1]
        scale = min(200 / 72, 3500 / max(page.get_size()))
        return np.array(page.render(scale=scale).to_pil().convert("RGB"))

    def text_lines(self, page_number: int) -> list[Line]:
        page = self._pdf[page_number - 1]
        width, height = page.get_size()
        text = page.get_textpage()
        runs: list[list[tuple[str, float, float, float, float]]] = []
        for index in range(text.count_chars()):
            char = chr(pdfium.raw.FPDFText_GetUnicode(text, index))
            if char.isspace():
                continue
            left, bottom, right, top = text.get_charbox(index, loose=True)
            last, size = runs[-1][-1] if runs else None, top - bottom
            if last is None or abs(last[2] - bottom) > size / 2 or not -size < left - last[3] < size:
                runs.append([])
            elif left - last[3] > 0.15 * size:
                runs[-1].append((" ", last[3], bottom, left, top))
            runs[-1].append((char, left, bottom, right, top))
        return [
            Line(
                text="".join(c[0] for c in run),
                bbox=(run[0][1] / width, 1 - run[0][4] / height, run[-1][3] / width, 1 - run[0][2] / height),
                char_confidences=[1.0] * len(run),
                char_starts=[c[1] / width for c in run],
                char_ends=[c[3] / width for c in run],
                from_text_layer=True,
                text_height=0.85 * (run[0][4] - run[0][2]) / height,
            )
            for run in runs
        ]

    def close(self) -> None:
        self._pdf.close()
