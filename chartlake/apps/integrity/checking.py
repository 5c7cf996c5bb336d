"""Verifies a whole lake, a shard at a time. It writes nothing to the lake, and writers may work meanwhile."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import pyarrow as pa

from chartlake.apps.audit.trail import Trail
from chartlake.apps.integrity.across_shards import damage_across_shards
from chartlake.errors import ErrorCode
from chartlake.lake import layout
from chartlake.lake.damage import Damage, Fault, confirmed, find_damage, list_shards
from chartlake.lake.journal import Journal, read_journal
from chartlake.lake.reader import shard_after
from chartlake.lake.record import DECISION_COPIES
from chartlake.records.ledger import WITHHELD_STATUSES, DocumentStatus
from chartlake.records.page import PageStatus
from chartlake.storage.base import Store
from chartlake.tables import ROW_TYPES, columns_of
from chartlake.tasks.landing.decision_copies import COPY_SCHEMA, damaged_logs
from chartlake.tasks.landing.landing import CHILD_FOLDERS, no_rows
from chartlake.tasks.pages.checkpoints import Checkpoints

_DOCUMENT_COLUMNS = ("status", "error_code", "page_count", "content_sha256", "engine_fingerprint")
_UNPUBLISHED = (*WITHHELD_STATUSES, DocumentStatus.FAILED)


def check_lake(store: Store) -> list[Damage]:
    """All that is wrong with the lake. What rests on a damaged file is not judged."""
    damage = find_damage(store, read_all=True)
    files = {each.file for each in damage}
    if layout.JOURNAL_FILE in files:
        return damage
    damage += _foreign_files(store)
    # Once, as it grows with the lake. `confirmed` reads a later one for a shard that looks damaged.
    journal = read_journal(store)[0]
    for number in _shard_numbers(store):
        if layout.shard_file("documents", number) not in files:
            own = [layout.shard_file(folder, number) for folder in (*CHILD_FOLDERS, "documents")]
            damage += confirmed(store, journal, own, partial(_shard_damage, store, number, files))
    if not any(layout.folder_of(file) in ("documents", "changes") for file in files):
        damage += damage_across_shards(store)
    damage += _decision_damage(store, files)
    if layout.KEY_FILE not in files:
        trail = Trail(store)
        for _ in trail.entries():
            pass
        damage += [Damage(layout.AUDIT, Fault.AUDIT, detail=each) for each in trail.breaks]
    return damage


def _shard_numbers(store: Store) -> list[int]:
    return sorted({layout.shard_number(file) or 0 for file in list_shards(store, (*CHILD_FOLDERS, "documents"))})


def _foreign_files(store: Store) -> list[Damage]:
    files = (info.key for table in ROW_TYPES for info in store.walk(table))
    # Readers of a folder pass over folder markers, and names that start with a dot or an underscore.
    return [
        Damage(file, Fault.FOREIGN)
        for file in files
        if layout.shard_number(file) is None and file.rpartition("/")[2][:1] not in ("", ".", "_")
    ]


def _shard_damage(store: Store, number: int, damaged: set[str], journal: Journal) -> list[Damage]:
    """The references of one shard's tables to its documents, and of its pages to their checkpoints."""

    def read(folder: str, *columns: str) -> list[Any]:
        schema = pa.schema([no_rows(folder).schema.field(name) for name in ("document_id", "version", *columns)])
        return columns_of(shard_after(store, journal, layout.shard_file(folder, number), schema), *schema.names)

    def note(folder: str, fault: Fault, ids: set[str]) -> None:
        if ids:
            damage.append(Damage(layout.shard_file(folder, number), fault, sorted(ids)))

    damage: list[Damage] = []
    documents = {
        row[:2]: dict(zip(_DOCUMENT_COLUMNS, row[2:], strict=True)) for row in read("documents", *_DOCUMENT_COLUMNS)
    }
    lacking = {key for key, row in documents.items() if row["error_code"] == ErrorCode.ROWS_LOST}
    note("documents", Fault.ROWS_LOST, {document for document, _ in lacking})
    whole = [folder for folder in CHILD_FOLDERS if layout.shard_file(folder, number) not in damaged]
    for folder in whole:
        counts = Counter(read(folder))
        wrong = counts.keys() - documents.keys()
        if folder == "pages":
            wrong |= {key for key, row in documents.items() if counts[key] != row["page_count"]} - lacking
        elif folder == "chunks":
            wrong |= {key for key, row in documents.items() if counts[key] and row["status"] in _UNPUBLISHED}
        note(folder, Fault.ROWS, {document for document, _ in wrong})

    def lacks_checkpoint(page: tuple[str, str, int, str]) -> bool:
        row = documents.get(page[:2])
        if not row or not row["content_sha256"] or page[:2] in lacking or page[3] == PageStatus.FAILED:
            return False
        return not Checkpoints(store, row["content_sha256"], row["engine_fingerprint"]).is_whole(page[2])

    pages = read("pages", "page_number", "status") if "pages" in whole else []
    with ThreadPoolExecutor(8) as threads:
        verdicts = zip(pages, threads.map(lacks_checkpoint, pages), strict=True)
        note("documents", Fault.CHECKPOINTS, {page[0] for page, lacks in verdicts if lacks})
    return damage


def _decision_damage(store: Store, damaged: set[str]) -> list[Damage]:
    def compare(file: str, journal: Journal) -> list[Damage]:
        return damaged_logs(store, journal, shard_after(store, journal, file, COPY_SCHEMA))

    journal = read_journal(store)[0]
    copies = sorted(list_shards(store, [DECISION_COPIES]).keys() - damaged) if journal.record else []
    damage = [each for file in copies for each in confirmed(store, journal, [file], partial(compare, file))]
    known = {each.file for each in damage}
    # Those that have no copy to be compared with.
    for file in (info.key for info in store.walk(layout.DECISIONS) if info.key not in known):
        stored = store.read(file) if layout.shard_number(file) == 0 else None
        if stored and not layout.readable_shard(file, stored):
            damage.append(Damage(file, Fault.UNREADABLE))
    return damage
