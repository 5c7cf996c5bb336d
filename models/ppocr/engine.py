"""The default engine."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from chartlake.models.contract import EngineReading, Image
from chartlake.models.imaging.cleaning import clean
from chartlake.models.imaging.ink import Plane, to_grey
from chartlake.models.imaging.seals import grey_without_seals
from chartlake.models.ppocr.alphabet import read_alphabet
from chartlake.models.ppocr.detector import Detector
from chartlake.models.ppocr.networks import FULL_HEIGHT, LOW_HEIGHT, Networks
from chartlake.models.ppocr.page import PageRecognition
from chartlake.models.ppocr.recogniser import Recogniser, Transcript
from chartlake.models.ppocr.runtime import OnnxNetworks
from chartlake.models.ppocr.transcriber import Transcriber
from chartlake.models.ppocr.upright import find_upright_page
from chartlake.models.ppocr.weights import Weights, find_weights
from chartlake.records.page import Line
from chartlake.settings.reading import ReadingSettings


class PPOCREngine:
    name = "ppocr"

    def __init__(self, settings: ReadingSettings, networks: Networks | None = None) -> None:
        """Without `networks`, the models run on ONNX Runtime in this process."""
        weights = find_weights(settings.ppocr_models)
        networks = networks or OnnxNetworks(weights, settings)
        self._detector = Detector(networks)
        self._quick, self._careful = recognisers(networks, weights)

    def read_pages(self, images: Sequence[Image], follows: Sequence[bool] = ()) -> list[EngineReading]:
        return [self.read_with_line_images(image)[0] for image in images]

    def read_lines(self, crops: Sequence[Image]) -> list[Line | None]:
        return [_spanning_line(transcript) for transcript in self._careful.read([to_grey(crop) for crop in crops])]

    def read_blocks(self, crops: Sequence[Image]) -> list[list[Line]]:
        return [self._recognition(grey_without_seals(crop)).read().lines for crop in crops]

    def read_with_line_images(self, image: Image) -> tuple[EngineReading, list[tuple[Line, Plane]]]:
        """Also gives what the recogniser saw of each line, for tuning."""
        cleaned = clean(grey_without_seals(image))
        recognition = self._recognition(cleaned.grey, cleaned.is_restored)
        return replace(recognition.read(), is_restored=cleaned.is_restored), recognition.line_images

    def _recognition(self, grey: Plane, is_restored: bool = False) -> PageRecognition:
        page = find_upright_page(grey, self._detector, self._quick)
        return PageRecognition(page, Transcriber(self._quick, self._careful, page.text_size / page.scale, is_restored))


def recognisers(networks: Networks, weights: Weights) -> tuple[Recogniser, Recogniser]:
    """The quick one and the careful one."""
    alphabet = read_alphabet(weights)
    careful = Recogniser(networks, alphabet, FULL_HEIGHT)
    return Recogniser(networks, alphabet, LOW_HEIGHT) if weights.has_default_architecture else careful, careful


def _spanning_line(transcript: Transcript) -> Line | None:
    if not transcript.text:
        return None
    borders = [0.0, *(min(1.0, (left + right) / 2) for left, right in pairwise(transcript.centres)), 1.0]
    return Line(
        text=transcript.text,
        bbox=(0, 0, 1, 1),
        char_confidences=transcript.confidences,
        char_starts=borders[:-1],
        char_ends=borders[1:],
    )
