"""The audit trail: who did what to which documents. It holds ids, counts and codes, and never a value."""

import getpass
import os
import socket
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tasks.landing.writer import LakeWriter


def record(writer: "LakeWriter", action: str, actor: str, document_ids: Iterable[str] = (), detail: str = "") -> None:
    """Commits an entry for something that changes no table. Call it before the data is handed out."""
    ids = list(document_ids)
    writer.commit(lambda landing: landing.audit(action, actor, ids, detail))


@cache
def local_actor() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        # A container's user often has no name.
        user = f"uid {os.getuid()}"
    return f"{user}@{socket.gethostname()}"
