"""The program of a worker process: it keeps the engine loaded and answers one request at a time."""

import resource
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection

from chartlake.errors import ChartlakeError, DocumentError, ErrorCode, describe_fault
from chartlake.processes import adopt_channel


def serve() -> None:
    channel = Connection(adopt_channel())
    # A core dump would hold page images.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    settings = channel.recv()
    try:
        from tasks.pages.reading.files import count_pages
        from tasks.pages.reading.reader import PageReader

        reader = PageReader(settings)
    except Exception as error:
        channel.send(_cannot_start(error))
        return
    actions: dict[str, Callable[..., object]] = {
        "count_pages": partial(count_pages, settings=settings),
        "warm_up": reader.warm_up,
        "read_pages": reader.read_pages,
        "read_crops": reader.read_crops,
    }
    channel.send(None)
    while True:
        action, arguments = channel.recv()
        try:
            answer = actions[action](*arguments)
        except (DocumentError, ChartlakeError) as error:
            answer = error
        except Exception as error:
            answer = _cannot_start(error) if action == "warm_up" else DocumentError(ErrorCode.PAGE_CRASHED)
        channel.send(answer)


def _cannot_start(error: Exception) -> ChartlakeError:
    if isinstance(error, ChartlakeError):
        return error
    # No page has been opened by the engine's loader, so its message is safe to show.
    return ChartlakeError(f"The OCR engine cannot start: {describe_fault(error)}: {error}. Check the installation.")


if __name__ == "__main__":
    serve()
