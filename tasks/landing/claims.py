"""Which contents each document has had, so that erasing it finds the checkpoints of all its versions."""

from chartlake.lake.layout import CLAIMS
from chartlake.storage.base import Store


def claim(store: Store, document_id: str, content_sha256: str) -> None:
    """Call it before any checkpoint of that content is written."""
    store.write(f"{CLAIMS}/{document_id}/{content_sha256}", b"")


def claimed_contents(store: Store, document_id: str) -> list[str]:
    return [info.key.rpartition("/")[2] for info in store.walk(f"{CLAIMS}/{document_id}")]
