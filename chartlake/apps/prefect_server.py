"""The user's Prefect server, if there is one. Importing Prefect takes seconds, so a command without one avoids it."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from chartlake.errors import ChartlakeError

_ANSWER_SECONDS = 8


def has_server() -> bool:
    """Whether Prefect's settings name a server."""
    if not _may_name_server():
        return False
    from prefect.settings import get_current_settings

    return bool(get_current_settings().api.url)


def require_server() -> None:
    from prefect.client.orchestration import get_client
    from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, get_current_settings, temporary_settings

    patience = {"timeout": _ANSWER_SECONDS}
    try:
        with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}), get_client(patience, sync_client=True) as client:
            client.read_flows(limit=1)
    except Exception as error:
        address = (get_current_settings().api.url or "").rpartition("@")[2]
        raise ChartlakeError(
            f"The Prefect server at {address} does not answer ({type(error).__name__}). "
            "Start it, or unset PREFECT_API_URL to run without one."
        ) from None


@contextmanager
def reporting_quietly() -> Iterator[None]:
    """Prefect's log lines go to its server alone, since the command has its own progress and summary."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker, PrefectConsoleHandler

    for logger in (logging.getLogger(), logging.getLogger("prefect")):
        for handler in logger.handlers:
            if isinstance(handler, PrefectConsoleHandler):
                handler.setLevel(logging.CRITICAL)
    yield
    # The command ends without Python's exit handlers, which would have sent these.
    APILogWorker.drain_all(timeout=60)
    EventsWorker.drain_all(timeout=60)


def _may_name_server() -> bool:
    """Whether any of the places that Prefect's manual gives for settings holds one that could."""
    if any(name.upper().startswith(("PREFECT_API_URL", "PREFECT_PROFILE", "PREFECT_PLUGINS")) for name in os.environ):
        return True
    profiles = Path(os.environ.get("PREFECT_HOME") or "~/.prefect", "profiles.toml")
    signs = {
        profiles: b"",
        Path("prefect.toml"): b"",
        Path(".env"): b"prefect_",
        Path("pyproject.toml"): b"tool.prefect",
    }
    for file, sign in signs.items():
        with suppress(OSError, RuntimeError):
            if file.expanduser().is_file() and sign in file.expanduser().read_bytes().lower():
                return True
    return False
