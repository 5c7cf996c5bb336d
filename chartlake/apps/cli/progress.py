"""A progress bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

_LINE_SECONDS = 30


@contextmanager
def show_progress(what: str = "Pages") -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with the number done and the number expected."""
    console = Console(stderr=True)
    columns = (TextColumn(what), BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}"))
    began: float | None = None
    last_line = (0.0, 0)

    def update(done: int, expected: int) -> None:
        nonlocal began, last_line
        now = time.monotonic()
        began = began or now
        left = f"{timedelta(seconds=round((now - began) / done * max(0, expected - done)))} left" if done else ""
        bar.update(pages, completed=done, total=expected, description=left)
        if (
            not console.is_terminal
            and done != last_line[1]
            and (done == expected or now - last_line[0] > _LINE_SECONDS)
        ):
            print(f"{what} {done}/{expected}, {left}", file=sys.stderr)
            last_line = now, done

    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
    ) as bar:
        pages = bar.add_task("starting", total=None)
        yield update
