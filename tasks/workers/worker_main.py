"""The program of a page worker: it renders pages and keeps the engine loaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from chartlake.models.registry import load_engine
from chartlake.models.vlm.generation import Completion, Request
from chartlake.settings import Settings
from chartlake.tasks.workers.channel import Actions, Channel

if TYPE_CHECKING:
    from chartlake.models.contract import Engine


@dataclass
class _SharedModel:
    channel: Channel

    def generate(self, requests: Sequence[Request]) -> list[Completion]:
        return self.channel.relay(list(requests))


def serve() -> None:
    Channel().serve(_actions)


def _actions(channel: Channel) -> Actions:
    def load(settings: Settings) -> "Engine":
        with channel.loading():
            if settings.ocr_services:
                from chartlake.models.served.engine import ServedEngine

                return ServedEngine(settings, channel.relay)
            return load_engine(settings, _SharedModel(channel))

    with channel.loading():
        from chartlake.tasks.pages.reading.files import count_pages
        from chartlake.tasks.pages.reading.reader import PageReader
        from chartlake.tasks.redaction.drawing import redacted_page

    # The engine is loaded by the first page that needs it, so digital PDFs cost no model.
    reader = PageReader(channel.settings, load)
    return {
        "warm_up": reader.warm_up,
        "count_pages": partial(count_pages, settings=channel.settings),
        "read_pages": reader.read_pages,
        "read_images": reader.read_images,
        "read_crops": reader.read_crops,
        "render": reader.render,
        "redact": lambda path, reading, boxes: redacted_page(reader.render(path, reading), boxes),
    }


if __name__ == "__main__":
    serve()
