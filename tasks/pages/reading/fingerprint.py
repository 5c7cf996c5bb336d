"""Names what produced a reading, so that a checkpoint is reused only while it would come out the same."""

import hashlib

from chartlake.settings import Settings
from models.registry import engine_identity

READING_REVISION = 5
"""Raise this with any change to rendering, preparation or decoding that changes readings."""


def engine_fingerprint(settings: Settings) -> str:
    return hashlib.sha256(f"{READING_REVISION} {engine_identity(settings)}".encode()).hexdigest()[:12]
