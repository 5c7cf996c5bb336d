"""The Prefect server of a command: the user's, or else a temporary one.

Prefect's own temporary server survives kill -9, and two that start together collide over one database.
"""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from chartlake.errors import ChartlakeError
from chartlake.processes import start_child, stop_child
from chartlake.scratch import scratch_folder

_START_SECONDS = 300
_ANSWER_SECONDS = 8


@contextmanager
def temporary_server(scratch: Path | None) -> Iterator[str | None]:
    """Its URL, or None if the environment names a server. Returns at once: requests queue until it is up."""
    if os.environ.get("PREFECT_API_URL"):
        yield None
        return
    with scratch_folder(scratch) as home, ExitStack() as held:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
            database = f"sqlite+aiosqlite:///{home}/prefect.db"
            variables = {
                "PREFECT_HOME": str(home),
                "PREFECT_API_DATABASE_CONNECTION_URL": database,
                "PREFECT_SERVER_DATABASE_CONNECTION_URL": database,
                "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
                "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
            }
            held.callback(stop_child, start_child("chartlake.apps.temporary_server_main", listener, variables))
        yield url


@contextmanager
def connected(temporary_url: str | None) -> Iterator[None]:
    """Points Prefect at the user's server, which a Prefect profile may name too, or else at the temporary one."""
    from prefect.logging.handlers import PrefectConsoleHandler
    from prefect.settings import (
        PREFECT_API_URL,
        PREFECT_LOGGING_TO_API_ENABLED,
        get_current_settings,
        temporary_settings,
    )

    # The command has its own progress and summary. Prefect's log lines still reach its UI.
    for logger in (logging.getLogger(), logging.getLogger("prefect")):
        for handler in logger.handlers:
            if isinstance(handler, PrefectConsoleHandler):
                handler.setLevel(logging.CRITICAL)
    own_url = get_current_settings().api.url
    if not own_url:
        os.environ["no_proxy"] = ",".join(
            filter(None, [os.environ.get("no_proxy", os.environ.get("NO_PROXY")), "127.0.0.1"])
        )
    with temporary_settings({} if own_url else {PREFECT_API_URL: temporary_url, PREFECT_LOGGING_TO_API_ENABLED: False}):
        require_server(is_temporary=not own_url)
        yield
        if own_url:
            _flush_history()


def require_server(is_temporary: bool = False) -> None:
    from prefect.client.orchestration import get_client
    from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, get_current_settings, temporary_settings

    patience = {"timeout": _START_SECONDS if is_temporary else _ANSWER_SECONDS}
    try:
        with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}), get_client(patience, sync_client=True) as client:
            client.read_flows(limit=1)
    except Exception as error:
        if is_temporary:
            raise ChartlakeError(
                "The temporary Prefect server did not start. Run `prefect server start` and set PREFECT_API_URL."
            ) from None
        address = (get_current_settings().api.url or "").rpartition("@")[2]
        raise ChartlakeError(
            f"The Prefect server at {address} does not answer ({type(error).__name__}). "
            "Start it, or unset PREFECT_API_URL to run without one."
        ) from None


def _flush_history() -> None:
    """The command ends without Python's exit handlers, which would have sent these."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=60)
    EventsWorker.drain_all(timeout=60)
