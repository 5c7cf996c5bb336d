"""Sends rendered pages to the service. Second readings are a few small crops, and stay here."""

from collections.abc import Callable, Sequence
from functools import cached_property

import cv2

from chartlake.models.contract import EngineReading, Image
from chartlake.models.ppocr.engine import PPOCREngine
from chartlake.models.served.wire import PageImage
from chartlake.records.page import Line
from chartlake.settings import Settings


class ServedEngine:
    def __init__(self, settings: Settings, send: Callable[[list[PageImage]], list[EngineReading]]) -> None:
        self.name = settings.engine
        self._settings = settings
        self._send = send

    def read_pages(self, images: Sequence[Image], follows: Sequence[bool] = ()) -> list[EngineReading]:
        pairs = zip(images, follows or [False] * len(images), strict=True)
        return self._send([PageImage(_as_png(image), is_next) for image, is_next in pairs])

    def read_lines(self, crops: Sequence[Image]) -> list[Line | None]:
        return self._ppocr.read_lines(crops)

    def read_blocks(self, crops: Sequence[Image]) -> list[list[Line]]:
        return self._ppocr.read_blocks(crops)

    @cached_property
    def _ppocr(self) -> PPOCREngine:
        return PPOCREngine(self._settings.model_copy(update={"device": "cpu"}))


def _as_png(image: Image) -> bytes:
    is_grey = (image[..., 0] == image[..., 1]).all() and (image[..., 0] == image[..., 2]).all()
    return cv2.imencode(".png", image[..., 0] if is_grey else image[..., ::-1])[1].tobytes()
