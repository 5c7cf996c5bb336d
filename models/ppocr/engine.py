"""The default engine."""

from collections.abc import Sequence

import cv2
import numpy as np

from chartlake.records.page import Line
from chartlake.settings.reading import ReadingSettings
from models.contract import EngineReading, Image
from models.ppocr.runtime import Network
from models.ppocr.weights import find_weights


class PPOCREngine:
    name = "ppocr"

    def __init__(self, settings: ReadingSettings) -> None:
        weights = find_weights(settings.ppocr_models)
        self._detector = Network(weights.detector, settings)
        self._recogniser = Network(weights.recogniser, settings)
        self._alphabet = ["", *self._recogniser.metadata["character"].split("\n"), " "]

    def read_pages(self, images: Sequence[Image]) -> list[EngineReading]:
        return [EngineReading(lines=self._read_page(image)) for image in images]

    def read_lines(self, crops: Sequence[Image]) -> list[Line | None]:
        return [self._recognise(crop, 1.0) for crop in crops]

    def _detect(self, image: Image, scale: float) -> list[np.ndarray]:
        height, width = image.shape[:2]
        size = max(32, round(width * scale / 32) * 32), max(32, round(height * scale / 32) * 32)
        small = cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
        chances = self._detector.run(small[None])[0, 0]
        quads = []
        for contour in cv2.findContours((chances > 0.3).astype(np.uint8), cv2.RETR_EXTERNAL, 2)[0]:
            centre, (a, b), angle = cv2.minAreaRect(contour)
            a, b = a + 1, b + 1
            if min(a, b) < 2.5:
                continue
            grow = 1.5 * a * b / (a + b)
            points = cv2.boxPoints(((centre[0] + 0.5, centre[1] + 0.5), (a + grow, b + grow), angle))
            points = points[np.argsort(points[:, 0])]
            left, right = (pair[np.argsort(pair[:, 1])] for pair in (points[:2], points[2:]))
            quads.append(np.array([left[0], right[0], right[1], left[1]]) * (width / size[0], height / size[1]))
        return quads

    def _read_page(self, image: Image) -> list[Line]:
        height, width = image.shape[:2]
        scale = min(2.0, 900 / (width * height) ** 0.5)
        quads = self._detect(image, scale)
        if quads and (low := np.percentile([q[3, 1] - q[0, 1] for q in quads], 30) * scale) < 12:
            quads = self._detect(image, scale * min(2, 15 / low))
        lines = []
        for quad in quads:
            w, h = (max(2, round(float(np.linalg.norm(quad[0] - quad[i])))) for i in (1, 3))
            target = np.array([[0, 0], [w, 0], [w, h], [0, h]], np.float32)
            matrix = cv2.getPerspectiveTransform(quad.astype(np.float32), target)
            line = self._recognise(cv2.warpPerspective(image, matrix, (w, h), flags=2, borderMode=1), 0.85)
            if line is None:
                continue
            x0, y0, x1, y1 = np.clip([*quad.min(0) / (width, height), *quad.max(0) / (width, height)], 0, 1).tolist()
            line.bbox = x0, y0, x1, y1
            line.char_starts = [x0 + (x1 - x0) * x for x in line.char_starts]
            line.char_ends = [x0 + (x1 - x0) * x for x in line.char_ends]
            line.text_height = 0.75 * h / height
            line.slope = float((quad[1, 1] - quad[0, 1]) / height / max(x1 - x0, 1e-6))
            lines.append(line)
        return lines

    def _recognise(self, crop: Image, narrowing: float) -> Line | None:
        width = max(16, round(crop.shape[1] * 48 / crop.shape[0] * narrowing / 8) * 8)
        strip = cv2.resize(crop, (width, 48), interpolation=cv2.INTER_AREA if crop.shape[0] > 48 else cv2.INTER_CUBIC)
        chances = self._recogniser.run(strip[None])[0]
        best = chances.argmax(1)
        steps = [i for i, k in enumerate(best) if k and (i == 0 or best[i - 1] != k)]
        text = "".join(self._alphabet[best[i]] for i in steps)
        steps = steps[len(text) - len(text.lstrip()) : len(text.rstrip())]
        if not steps:
            return None
        centres = (np.array(steps) + 0.5) / len(best)
        middles = (centres[1:] + centres[:-1]) / 2
        return Line(
            text=text.strip(),
            bbox=(0, 0, 1, 1),
            char_confidences=[float(chances[i, best[i]]) for i in steps],
            char_starts=np.maximum([0, *middles], centres - 18 / width).tolist(),
            char_ends=np.minimum([*middles, 1], centres + 18 / width).tolist(),
        )
