"""The program of a worker process: it keeps the engine loaded and answers one request at a time."""

import resource
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

from chartlake.errors import ChartlakeError, DocumentError, describe_fault
from chartlake.processes import adopt_channel
from chartlake.settings.reading import ReadingSettings
from models.registry import load_engine

if TYPE_CHECKING:
    from models.contract import Engine

# Notices around work that no page is to blame for, and that its time limit must not count.
LOADING, LOADED = "loading", "loaded"


def serve() -> None:
    channel = Connection(adopt_channel())
    # A core dump would hold page images.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    settings = channel.recv()
    actions = None
    while True:
        action, arguments = channel.recv()
        try:
            actions = actions or _actions(channel, settings)
            answer = actions[action](*arguments)
        except (DocumentError, ChartlakeError) as error:
            answer = error
        except Exception as error:
            answer = RuntimeError(describe_fault(error))
        channel.send(answer)


def _actions(channel: Connection, settings: ReadingSettings) -> dict[str, Callable[..., object]]:
    def load(settings: ReadingSettings) -> "Engine":
        channel.send(LOADING)
        with _loading(channel):
            engine = load_engine(settings)
            engine.read_pages([])
            return engine

    with _loading(channel):
        from tasks.pages.reading.files import count_pages
        from tasks.pages.reading.reader import PageReader
        from tasks.redaction.drawing import redacted_page

    # The engine is loaded by the first page that needs it, so digital PDFs cost no model.
    reader = PageReader(settings, load)
    return {
        "count_pages": partial(count_pages, settings=settings),
        "read_pages": reader.read_pages,
        "read_crops": reader.read_crops,
        "render": reader.render,
        "redact": lambda path, reading, boxes: redacted_page(reader.render(path, reading), boxes),
    }


@contextmanager
def _loading(channel: Connection) -> Iterator[None]:
    try:
        yield
    except ChartlakeError:
        raise
    except Exception as error:
        # No page is involved in loading, so the message is safe to show.
        cause = " ".join(f"{describe_fault(error)}: {error}".split())
        raise ChartlakeError(f"The OCR engine cannot start: {cause}. Check the installation.") from None
    channel.send(LOADED)


if __name__ == "__main__":
    serve()
