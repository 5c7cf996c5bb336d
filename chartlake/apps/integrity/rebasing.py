"""Gives documents the address that their files have moved to. Ids, versions, rows and decisions stay."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from chartlake.errors import ChartlakeError
from chartlake.lake.layout import SKIPPED
from chartlake.storage.archives import archives_above
from chartlake.storage.base import ObjectInfo
from chartlake.storage.page_folders import folder_key, is_page_folder, is_page_image
from chartlake.tables import with_column
from chartlake.tasks.discover.listing import Listing
from chartlake.tasks.discover.moves import find_move, still_existing
from chartlake.tasks.discover.source import Source
from chartlake.tasks.landing.audit_chain import local_actor
from chartlake.tasks.landing.landing import Landing
from chartlake.tasks.landing.writer import LakeWriter


@dataclass(frozen=True, slots=True)
class Rebase:
    """What a rebase did, or would do."""

    old: str
    new: str
    moved: dict[str, str]
    """The new URI by id."""
    doubles: list[str]
    """The documents that had landed again at the new address, with the same content."""
    conflicts: list[str]
    """The documents that stay, as one with other content has their new URI."""


def rebase_source(writer: LakeWriter, source: Source, old: str | None = None, dry: bool = False) -> Rebase:
    """Without `old`, finds where the lake holds the source's files. It is one landing."""
    writer.require_whole()
    writer.catch_up()
    catalog = writer.catalog
    objects = list(Listing(source, writer).objects())
    listed = {source.uri_of(info.key) for info in objects}
    if old is not None:
        old, new = _as_stored(writer, source, old), source.uri.rstrip("/")
    else:
        in_place = {document for document, uri in catalog.under(source.uri) if uri in listed}
        if not (move := find_move(source, catalog, lambda: objects, in_place)):
            raise ChartlakeError(
                "The lake has none of these files under another address. If it has, give it as --from."
            )
        old, new = move.old, move.new
    at_old = [uri for _, uri in catalog.under(old)]
    absent = [uri for uri in at_old if new + uri.removeprefix(old) not in listed]
    if len(absent) == len(at_old) or old == new:
        raise ChartlakeError("SOURCE has none of the files that the lake holds under --from. Check both addresses.")
    plan = partial(_planned, writer, old, new, still_existing(source, absent))
    if dry:
        return plan()
    # The next run lists the skipped files at their new address.
    writer.store.delete([f"{SKIPPED}/{writer.keyed_hash(old)}"])
    if catalog.forgotten_ids:
        listed.update(map(source.uri_of, _other_forms(source, objects)))
    return writer.commit(lambda landing: _land(landing, writer, plan(), listed))


def _other_forms(source: Source, objects: Iterable[ObjectInfo]) -> Iterator[str]:
    """The keys under which the same files may have been forgotten: as archives, page folders or single images."""
    for info in objects:
        yield from archives_above(info.key)
        if is_page_folder(info):
            yield from (page.key for page in source.store.pages_of(info.key))
        elif is_page_image(info):
            yield folder_key(info.key)


def _as_stored(writer: LakeWriter, source: Source, old: str) -> str:
    """The old path may be a link to the new one by now, so it is first taken as it is written."""
    written = str(Path(old).expanduser().absolute())
    return (written if any(writer.catalog.under(written)) else Source(old, source.store.settings).uri).rstrip("/")


def _planned(writer: LakeWriter, old: str, new: str, stayed: Set[str]) -> Rebase:
    """A document whose file has expired goes along. One whose file has `stayed` behind does not."""
    catalog = writer.catalog
    at_new = dict(catalog.under(new))
    leaving = {
        document: new + uri.removeprefix(old)
        for document, uri in catalog.under(old)
        if uri not in stayed and not (new.startswith(f"{old}/") and document in at_new)
    }
    occupants = {uri: document for document, uri in at_new.items() if document not in leaving}
    rebase = Rebase(old, new, {}, [], [])
    for document, target in leaving.items():
        other = occupants.get(target)
        own, theirs = catalog.entry(document), catalog.entry(other) if other else None
        if own and theirs and own.content_sha256 != theirs.content_sha256:
            rebase.conflicts.append(document)
            continue
        rebase.moved[document] = target
        rebase.doubles.extend(filter(None, [other]))
    return rebase


def _land(landing: Landing, writer: LakeWriter, rebase: Rebase, listed: Set[str]) -> Rebase:
    landing.delete(rebase.doubles, why="rebase")
    documents = landing.stored_rows(list(rebase.moved), ["documents"])["documents"]
    landing.amend(with_column(documents, "source_uri", [rebase.moved[d] for d in documents["document_id"].to_pylist()]))
    for uri in listed if landing.catalog.forgotten_ids else ():
        if forgotten := landing.catalog.forgotten_at(writer.keyed_hash(rebase.old + uri.removeprefix(rebase.new))):
            landing.ban_uri(forgotten, uri)
    landing.audit("rebase", local_actor(), rebase.moved)
    return rebase
