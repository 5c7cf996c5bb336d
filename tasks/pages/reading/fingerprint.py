"""Identifies what produced a reading, so that a checkpoint is reused only while it would come out the same."""

import hashlib

from chartlake.errors import ChartlakeError
from chartlake.models.registry import engine_identity
from chartlake.settings import Settings

READING_REVISION = 6
"""Raise this with any change to rendering, preparation or decoding that changes readings."""
CLEANING_REVISION = 1
"""Raise this instead for a change that only hard scans gain from. `backfill --doubtful` then reads those again."""


def engine_fingerprint(settings: Settings) -> str:
    if settings.ocr_services:
        return settings.ocr_service_fingerprint or engine_fingerprint(with_served_engine(settings))
    return hashlib.sha256(f"{READING_REVISION} {engine_identity(settings)}".encode()).hexdigest()[:12]


def with_served_engine(settings: Settings) -> Settings:
    """Takes over the service's engine and fingerprint, so that a whole run keeps to one version."""
    if not settings.ocr_services:
        return settings
    from chartlake.models.served.replicas import ready_replicas

    first, *_ = replicas = ready_replicas(settings)
    if first.reading_revision != READING_REVISION:
        raise ChartlakeError("The OCR service runs a release that renders pages differently. Install the same here.")
    pages = settings.ocr_service_pages or 2 * sum(replica.pages_at_once for replica in replicas)
    chosen = {"engine": first.engine, "ocr_service_fingerprint": first.fingerprint, "ocr_service_pages": pages}
    return settings.model_copy(update=chosen)
