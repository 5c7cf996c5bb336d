"""Notices that files which seem new are in the lake already, under the address that they had before a move."""

import hashlib
import heapq
import logging
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

from chartlake.errors import ChartlakeError, DocumentError
from chartlake.on_disk import DiskDict, DiskGroups, DiskList, DiskSet
from chartlake.storage.base import ObjectInfo, StorageError
from chartlake.tasks.discover.source import Source
from chartlake.tasks.landing.catalog import Catalog

logger = logging.getLogger(__name__)

_FEW_FILES = 10
_SAMPLES = 3
_LARGEST_SAMPLE_BYTES = 64 << 20

NewFiles = Callable[[], Iterable[ObjectInfo]]
"""Gives them afresh with each call."""


@dataclass(frozen=True, slots=True)
class Move:
    """Files under `new` that the lake holds under `old`, with the same names and sizes."""

    old: str = field(repr=False)
    new: str = field(repr=False)
    files: int
    example_id: str
    is_whole_source: bool
    """Rather than a change within the source, or a few copies from elsewhere."""


class _Match(NamedTuple):
    info: ObjectInfo
    document_id: str
    uri: str
    content_sha256: str
    old: str
    new: str


def find_move(source: Source, catalog: Catalog, new: NewFiles, listed: Container[str]) -> Move | None:
    """The move that explains the most of the `new` files. `listed` are the lake's ids that the source's listing had."""
    if catalog.is_empty:
        return None
    groups: DiskGroups[_Match] = DiskGroups(source.store.settings)
    explained = DiskSet(source.store.settings)
    for match in _matches(source, catalog, new, listed):
        groups.add(repr((match.old, match.new)), match)
        explained.add(match.info.key)
    if not explained:
        return None
    largest, _ = max(groups, key=lambda group: sum(1 for _ in group[1]))
    matches = next(matches for addresses, matches in groups if addresses == largest)
    # Uncompressed scans can have equal names and sizes, so a few are hashed.
    samples = heapq.nsmallest(_SAMPLES, matches, key=lambda match: match.info.size)
    if 2 * sum(_differs(source, sample) for sample in samples) > len(samples):
        return None
    # A link from the old place to the new one leaves no file behind.
    is_linked = Source(samples[0].uri, source.store.settings).uri != samples[0].uri
    is_gone = is_linked or not still_existing(source, [sample.uri for sample in samples])
    if (is_within := _lies_in(source, samples[0].uri)) and not is_gone:
        return None
    first, count = samples[0], len(explained)
    is_many = count > _FEW_FILES or (is_gone and not any(catalog.under(source.uri)))
    return Move(first.old, first.new, count, first.document_id, is_whole_source=is_many and not is_within)


def refuse_moved_source(move: Move | None) -> None:
    """Raises if the whole source has moved, and warns of less. It gives no path, which may name a patient."""
    if move is None:
        return
    found = f"{move.files} of its files are in the lake under another address, such as document {move.example_id[:8]}"
    if move.is_whole_source:
        raise ChartlakeError(
            f"The source seems to have moved: {found}. Nothing was landed. Run `chartlake rebase SOURCE LAKE`, "
            "or set CHARTLAKE_ALLOW_COPIES=true to land them as second copies."
        )
    logger.warning("Warning: %s. If they moved, `chartlake rebase SOURCE LAKE` removes the second copies.", found)


def still_existing(source: Source, uris: Sequence[str]) -> set[str]:
    """Those of one earlier place's objects that are still there. Unless `source` is in S3, no bucket is asked."""
    if not uris or (uris[0].startswith("s3://") and not source.uri.startswith("s3://")):
        return set()
    earlier = Source(uris[0], source.store.settings)
    earlier.store.stop_retrying()

    def exists(uri: str) -> bool:
        with suppress(StorageError):
            return earlier.store.stat(earlier.key_of(uri)) is not None
        return False

    with ThreadPoolExecutor(8) as threads:
        return set(compress(uris, threads.map(exists, uris)))


def _matches(source: Source, catalog: Catalog, new: NewFiles, listed: Container[str]) -> Iterator[_Match]:
    """A match's old and new address are what precedes the longest path that both URIs end in."""
    settings = source.store.settings
    new_names = DiskSet(settings, (_sized_name(source.uri_of(info.key), info.size) for info in new() if info.size))
    rows = catalog.downloaded() if new_names else ()
    known = DiskList(
        settings, (row for row in rows if _sized_name(row[1], row[2]) in new_names and row[0] not in listed)
    )
    known_names = DiskSet(settings, (_sized_name(uri, size) for _, uri, size, _ in known))
    by_ending: DiskDict[ObjectInfo] = DiskDict(settings)
    for info in new() if known else ():
        if _sized_name(uri := source.uri_of(info.key), info.size) in known_names:
            for ending in _endings(uri.removeprefix(source.uri.rstrip("/")) or uri[uri.rfind("/") :]):
                by_ending.put(f"{info.size}{ending}", info)
    for document_id, uri, size, content in known:
        for shared in _endings(uri.removeprefix("s3://")):
            if found := by_ending.get(f"{size}{shared}"):
                old, moved_to = uri.removesuffix(shared), source.uri_of(found.key).removesuffix(shared)
                if old != moved_to:
                    yield _Match(found, document_id, uri, content, old, moved_to)
                break


def _sized_name(uri: str, size: int) -> str:
    return f"{size}/{uri.rpartition('/')[2]}"


def _endings(path: str) -> Iterator[str]:
    """From each slash on, the longest first."""
    return (path[start:] for start, character in enumerate(path) if character == "/")


def _lies_in(source: Source, uri: str) -> bool:
    return f"{uri}/".startswith(f"{source.uri.rstrip('/')}/")


def _differs(source: Source, match: _Match) -> bool:
    with suppress(StorageError, DocumentError):
        stored = source.store.read(match.info.key) if match.info.size <= _LARGEST_SAMPLE_BYTES else None
        return stored is not None and hashlib.sha256(stored.data).hexdigest() != match.content_sha256
    return False
