"""Repairs a lake: first the journal, then what has a copy, then the rows that checkpoints and decisions give."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial

from chartlake.apps.integrity.checking import check_lake
from chartlake.apps.integrity.rebuilding import Rebuilder
from chartlake.apps.integrity.restoring import rebuild_journal, restore_from_copies
from chartlake.lake import layout
from chartlake.lake.damage import Damage, Fault
from chartlake.settings import Settings
from chartlake.storage.base import Store
from chartlake.tables import with_column
from chartlake.tasks.landing.audit_chain import local_actor
from chartlake.tasks.landing.decision_copies import content_of
from chartlake.tasks.landing.landing import CHILD_FOLDERS, Landing
from chartlake.tasks.landing.writer import LakeWriter

# No release has this version, so `backfill --outdated` takes the document up and reads the pages that it lacks.
_WITHOUT_CHECKPOINTS = "checkpoints-lost"


@dataclass(slots=True)
class Repair:
    """What a repair found, what it did, and what is still wrong."""

    found: list[Damage]
    remaining: list[Damage]
    files_restored: list[str] = field(default_factory=list)
    files_given_up: list[str] = field(default_factory=list)
    """Replaced by whatever could still be read of them, or removed."""
    documents_rebuilt: int = 0
    documents_changed: int = 0
    """Of the rebuilt, those whose rows differ from the lost ones."""


def repair_lake(store: Store, settings: Settings, accept_loss: bool = False) -> Repair:
    """Reads no page and no source. Without `accept_loss`, it overwrites nothing that it cannot give back."""
    found = check_lake(store)
    repair = Repair(found, found)
    if not found or _of(found, Fault.WRONG_KEY):
        return repair
    if any(each.file == layout.JOURNAL_FILE for each in found):
        rebuild_journal(store)
        repair.files_restored.append(layout.JOURNAL_FILE)
    writer = LakeWriter(store)
    writer.finish_pending()
    # What stops a step is among the damage that remains.
    with suppress(layout.Damaged):
        _repair(writer, settings, accept_loss, repair)
    if repair.files_restored or repair.files_given_up:
        # The audit trail outlives an erasure, so it names no content.
        names = {layout.DECISIONS if content_of(file) else file for file in repair.files_restored}
        detail = f"restored: {' '.join(sorted(names)) or 'none'}; files given up: {len(repair.files_given_up)}"
        with suppress(layout.Damaged):
            writer.audit("repair", local_actor(), detail=detail)
    repair.remaining = check_lake(store)
    return repair


def _repair(writer: LakeWriter, settings: Settings, accept_loss: bool, repair: Repair) -> None:
    """Each step can uncover damage that the files it mends had hidden, so the lake is checked again after it."""
    store = writer.store
    damage = check_lake(store) if repair.files_restored else repair.found
    if not accept_loss and _of(damage, Fault.NEWER):
        return
    restored, repair.files_given_up = restore_from_copies(writer, damage, accept_loss)
    repair.files_restored += restored
    if restored or repair.files_given_up:
        damage = check_lake(store)
    if shards := _shards_to_rebuild(damage):
        with closing(Rebuilder(writer, settings)) as rebuilder:
            for number, some in sorted(shards.items()):
                rebuilt, changed = rebuilder.rebuild(number, some)
                repair.documents_rebuilt += rebuilt
                repair.documents_changed += changed
        damage = check_lake(store)
    writer.commit(partial(_mend_references, damage=damage))


def _shards_to_rebuild(damage: list[Damage]) -> dict[int, list[Damage]]:
    shards = defaultdict(list)
    for each in damage:
        is_of_rows = layout.folder_of(each.file) in CHILD_FOLDERS or each.fault is Fault.ROWS_LOST
        if is_of_rows and each.fault is not Fault.UNKNOWN and (number := layout.shard_number(each.file)) is not None:
            shards[number].append(each)
    return shards


def _mend_references(landing: Landing, damage: list[Damage]) -> None:
    catalog = landing.catalog
    # An older shard that had to be accepted may have brought forgotten documents back.
    unwanted = [each for each in {*_ids(damage, Fault.DOUBLED), *catalog.forgotten_ids} if each in catalog]
    landing.delete(unwanted, why="repair")
    kept = [each for each in _ids(damage, Fault.CHECKPOINTS) if each in catalog and each not in unwanted]
    documents = landing.stored_rows(kept, ["documents"])["documents"]
    landing.amend(with_column(documents, "pipeline_version", [_WITHOUT_CHECKPOINTS] * documents.num_rows))
    # Landing a row of `documents` chooses its first copy anew.
    misnamed = _ids([each for each in damage if each.file == "documents"], Fault.ROWS)
    others = [each for each in misnamed if each in catalog and each not in (*kept, *unwanted)]
    landing.amend(landing.stored_rows(others, ["documents"])["documents"])
    landing.announce(_ids(damage, Fault.CHANGES))


def _of(damage: Iterable[Damage], fault: Fault) -> list[Damage]:
    return [each for each in damage if each.fault is fault]


def _ids(damage: Iterable[Damage], fault: Fault) -> list[str]:
    return [document for each in _of(damage, fault) for document in each.document_ids]
