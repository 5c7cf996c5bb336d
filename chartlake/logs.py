"""Where log lines and tracebacks go. Log lines hold ids, counts and codes, and never patient text."""

import logging
import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from chartlake.errors import TRACEBACKS, SettingsError

if TYPE_CHECKING:
    from chartlake.settings.running import LogSettings

PACKAGE_LOGGER = logging.getLogger("chartlake")

_console = logging.StreamHandler()


def log_to_console() -> None:
    """Prints warnings and errors on standard error, and all lines once the settings ask for that."""
    _console.setLevel(logging.WARNING)
    PACKAGE_LOGGER.addHandler(_console)
    PACKAGE_LOGGER.propagate = False


def apply_log_settings(settings: "LogSettings") -> None:
    if settings.verbose:
        PACKAGE_LOGGER.setLevel(logging.DEBUG)
        _console.setLevel(logging.DEBUG)
        _console.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    TRACEBACKS.handlers = [logging.NullHandler()]
    if settings.traceback_file:
        handler = logging.StreamHandler(open_traceback_file(settings.traceback_file))
        handler.setFormatter(logging.Formatter("%(asctime)s process %(process)d"))
        TRACEBACKS.addHandler(handler)


@cache
def open_traceback_file(path: Path) -> TextIO:
    """Opens it for appending, and makes it readable by its owner alone."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        if path.is_file():
            os.fchmod(descriptor, 0o600)
    except OSError as error:
        raise SettingsError(f"Cannot write to {path}: {error.strerror}. Check traceback_file.") from None
    return os.fdopen(descriptor, "a", encoding="utf-8", errors="backslashreplace")
