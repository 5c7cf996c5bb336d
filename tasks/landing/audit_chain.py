"""Entries of the audit trail. `chartlake.lake.key` has the keyed hashes that chain them.

An entry's hash covers its content and the link that the entry before it left. A link is a second keyed hash, and only
the journal holds the latest. So without the key, nobody can make the trail end at an earlier entry.
"""

import getpass
import os
import socket
from datetime import datetime
from functools import cache
from typing import NamedTuple

import pyarrow as pa

ENTRIES_PER_SHARD = 500
DOCUMENTS_PER_ENTRY = 1000

SCHEMA = pa.schema(
    {
        "sequence": pa.int64(),
        "at": pa.timestamp("us", tz="UTC"),
        "action": pa.string(),
        "actor": pa.string(),
        "run_id": pa.string(),
        "document_ids": pa.list_(pa.field("element", pa.string())),
        "detail": pa.string(),
        "hash": pa.string(),
    }
)


class AuditEntry(NamedTuple):
    sequence: int
    at: datetime
    action: str
    actor: str
    run_id: str
    document_ids: list[str]
    detail: str
    hash: str = ""


@cache
def local_actor() -> str:
    """The user and host that this process acts as."""
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        # A container's user often has no name.
        user = f"uid {os.getuid()}"
    return f"{user}@{socket.gethostname()}"
