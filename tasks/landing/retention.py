"""Removes old reports, and checkpoints that no document has referred to for the rollback period.

It never touches the audit trail.
"""

import json
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import groupby

from chartlake.lake import layout
from chartlake.settings.running import RetentionSettings
from chartlake.storage.base import Store
from chartlake.tasks.landing.catalog import Catalog
from chartlake.tasks.landing.landing import Landing
from chartlake.tasks.landing.writer import RUN_ID, LakeWriter

# No run takes this long from extracting a document to landing it, so older staged rows are a dead run's.
_STAGED_FOR = timedelta(days=2)


@dataclass(frozen=True, slots=True)
class Removed:
    checkpoint_files: int
    report_files: int

    def __str__(self) -> str:
        return f"Checkpoint files removed: {self.checkpoint_files}. Report files removed: {self.report_files}."


def apply_retention(writer: LakeWriter, settings: RetentionSettings, now: datetime | None = None) -> Removed:
    now = now or datetime.now(UTC)
    report_limit = now - timedelta(days=settings.report_days)
    # The site may keep files of its own in a folder of this name.
    ours = (info for info in writer.store.walk(layout.REPORTS) if RUN_ID.fullmatch(info.key.split("/")[1]))
    reports = [info.key for info in ours if info.modified < report_limit]
    writer.store.delete(reports)
    writer.store.delete([info.key for info in writer.store.walk(layout.STAGED) if info.modified < now - _STAGED_FOR])
    return Removed(_remove_checkpoints(writer, now, timedelta(days=settings.rollback_days)), len(reports))


def _remove_checkpoints(writer: LakeWriter, now: datetime, rollback: timedelta) -> int:
    """The period runs from when retention first finds a set unused, since its age says nothing about that."""
    store = writer.store
    writer.catch_up()
    written: dict[str, datetime] = {}
    files: dict[str, int] = defaultdict(int)
    for folder, infos in groupby(store.walk(layout.CHECKPOINTS), layout.checkpoint_set):
        for info in () if _is_used(writer.catalog, folder) else infos:
            written[folder] = max(info.modified, written.get(folder, info.modified))
            files[folder] += 1
    # The listing may have taken hours.
    writer.catch_up()
    used = {folder for folder in written if _is_used(writer.catalog, folder)}
    marks = _read_marks(store)
    unused_since = {folder: max(marks.get(folder, now), last) for folder, last in written.items() if folder not in used}
    expired = {folder for folder, since in unused_since.items() if now - since >= rollback}
    for folder in sorted(expired):
        store.delete_folder(f"{layout.CHECKPOINTS}/{folder}")
    waiting = {folder: since.isoformat() for folder, since in unused_since.items() if folder not in expired}
    store.write(layout.UNREFERENCED_FILE, json.dumps(waiting).encode())

    emptied = {folder.partition("/")[0] for folder in expired} - {f.partition("/")[0] for f in written.keys() - expired}
    emptied -= writer.catalog.contents_in_use(emptied, but_by=set())

    def delete_decisions(landing: Landing) -> None:
        landing.delete_decisions(emptied - landing.catalog.contents_in_use(emptied, but_by=set()))

    if emptied:
        # Once its claims are gone, erasing a document could no longer find these.
        writer.commit(delete_decisions)
        store.delete([info.key for info in store.walk(layout.CLAIMS) if info.key.rpartition("/")[2] in emptied])
    return sum(files[folder] for folder in expired)


def _is_used(catalog: Catalog, folder: str) -> bool:
    content, _, fingerprint = folder.partition("/")
    entries = map(catalog.entry, catalog.with_content(content))
    return any(entry and entry.engine_fingerprint == fingerprint for entry in entries)


def _read_marks(store: Store) -> dict[str, datetime]:
    stored = store.read(layout.UNREFERENCED_FILE)
    return (
        {folder: datetime.fromisoformat(since) for folder, since in json.loads(stored.data).items()} if stored else {}
    )
