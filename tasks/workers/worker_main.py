"""The program of a worker: it does all the work on documents, and keeps the engine and the vocabularies loaded."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chartlake.tasks.workers.channel import Actions, Channel

if TYPE_CHECKING:
    from chartlake.tasks.extraction.actions import ExtractionActions

_EXTRACTION_ACTIONS = (
    "extract",
    "convert",
    "redact",
    "load_gate",
    "gate_batch",
    "gate_document",
    "gate_ledger",
    "data_docs",
    "suites",
    "apply_decisions",
)


def serve() -> None:
    Channel().serve(_actions)


def _actions(channel: Channel) -> Actions:
    with channel.loading():
        from chartlake.tasks.pages.actions import PageActions
        from chartlake.tasks.pages.reading.files import count_pages
        from chartlake.tasks.pages.reading.reader import PageReader
        from chartlake.tasks.workers.engines import SharedModel, load_worker_engine

    model = SharedModel(channel)
    # The engine is loaded by the first page that needs it, so digital PDFs cost no model.
    reader = PageReader(channel.settings, partial(load_worker_engine, channel, model))
    pages = PageActions(channel, reader)

    @cache
    def extraction() -> "ExtractionActions":
        with channel.loading():
            from chartlake.tasks.extraction.actions import ExtractionActions

            return ExtractionActions(channel, pages)

    def extraction_action(name: str, *arguments: Any) -> Any:
        return getattr(extraction(), name)(*arguments)

    def read_pages(wanted: Sequence[Any], is_urgent: bool) -> Any:
        model.is_urgent = is_urgent
        return pages.read_pages(wanted)

    def read_images(paths: Sequence[Path], follows: Sequence[bool]) -> Any:
        model.is_urgent = False
        return reader.read_images(paths, follows)

    def warm_up() -> None:
        model.warm_up()
        reader.warm_up()
        extraction().warm_up()

    return {
        "warm_up": warm_up,
        "download": pages.download,
        "open": pages.open,
        "count_pages": partial(count_pages, settings=channel.settings),
        "read_pages": read_pages,
        "read_images": read_images,
        "render": reader.render,
        "keep_images": pages.keep_images,
        **{name: partial(extraction_action, name) for name in _EXTRACTION_ACTIONS},
    }


if __name__ == "__main__":
    serve()
