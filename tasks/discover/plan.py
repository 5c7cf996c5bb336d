"""Lists the source once, and turns it into jobs and deletions."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from chartlake.errors import ChartlakeError, Stopped
from chartlake.on_disk import DiskList, DiskSet
from chartlake.records.ledger import RunCounts
from chartlake.storage.base import ObjectInfo, StorageError
from chartlake.storage.page_folders import is_page_folder
from chartlake.tasks.discover.doubtful import documents_with_doubtful_scans
from chartlake.tasks.discover.listing import Listing
from chartlake.tasks.discover.moves import Move, find_move
from chartlake.tasks.discover.selection import Selection
from chartlake.tasks.discover.site_facts import FactsPlanner
from chartlake.tasks.discover.source import Source
from chartlake.tasks.landing.document_ids import document_id_of
from chartlake.tasks.landing.jobs import DocumentJob
from chartlake.tasks.landing.writer import LakeWriter

_MASS_DELETE_SHARE = 0.5
_MASS_DELETE_COUNT = 10


@dataclass(slots=True)
class Plan:
    """What a run has to do."""

    jobs: DiskList[DocumentJob]
    departed: DiskList[DocumentJob]
    """Documents of this source whose objects were not listed. Empty if the listing broke off."""
    unpacked: DiskList[DocumentJob]
    """The failed rows of archives that have now been unpacked."""
    documents_listed: int = 0
    documents_known: int = 0
    """Of this source, in the lake. Zero if the listing broke off."""
    listing_fault: StorageError | None = None
    move: Move | None = None
    """Where the lake seems to hold the new files already."""

    def require_credible_deletions(self) -> None:
        count = len(self.departed)
        is_mass = count > _MASS_DELETE_COUNT and count > self.documents_known * _MASS_DELETE_SHARE
        if count and (is_mass or not self.documents_listed):
            raise ChartlakeError(
                f"Nothing was deleted: {count} of this source's {self.documents_known} documents would go. "
                "Check the source; if that is right, run again with --allow-mass-delete."
            )


def make_plan(
    source: Source,
    writer: LakeWriter,
    selection: Selection,
    pipeline_version: str,
    counts: RunCounts,
    site: FactsPlanner,
    dry: bool = False,
    is_stopped: Callable[[], bool] = lambda: False,
) -> Plan:
    # Before the listing, so that a document which another run lands meanwhile is never taken for departed.
    writer.catch_up()
    catalog, settings = writer.catalog, source.store.settings
    plan = Plan(DiskList(settings), DiskList(settings), DiskList(settings))
    listed = DiskSet(settings)
    doubtful = documents_with_doubtful_scans(writer.store) if selection.doubtful else ()
    listing = Listing(source, writer)

    def consider(job: DocumentJob, is_listed: bool = True) -> None:
        may_work = is_listed or selection.backfill
        redo = may_work and job.seen is not None and selection.redoes(job.seen, pipeline_version)
        if is_listed and job.document_id in doubtful:
            job, redo = replace(job, reread_doubtful=True), True
        is_wanted = redo or (may_work and selection.loads(job.info, job.seen))
        if is_wanted or site.can_change_rows or selection.has_clinical_period:
            key = job.info.key + "/" * is_page_folder(job.info)
            facts = site.of(job.document_id, key, is_known=job.seen is not None)
            if selection.has_clinical_period and not selection.covers_day(site.clinical_date(job.document_id, facts)):
                return
            is_retold = job.seen is not None and not selection.failed and site.have_changed(job.document_id, facts)
            if is_wanted or is_retold:
                # So that a backfill limited to a night does not spend each night on the same documents.
                rank = job.seen.read_at.timestamp() if job.seen and (selection.failed or selection.doubtful) else 0
                plan.jobs.append(replace(job, redo=redo or is_retold, facts=facts), rank)
                return
        if may_work and job.seen and job.seen.source_etag == job.info.etag:
            counts.documents_unchanged += 1

    try:
        for info in listing.objects(selection.prefix):
            if is_stopped():
                raise Stopped
            document_id = document_id_of(writer, source.uri_of(info.key))
            if entry := catalog.entry(document_id):
                listed.add(document_id)
            if not selection.covers(document_id, source.name_within(info.key), info.modified):
                continue
            is_new = not entry and document_id not in catalog.forgotten_ids
            if is_new and listing.skipper.skips(info):
                counts.files_skipped += 1
                continue
            plan.documents_listed += 1
            if document_id in catalog.forgotten_ids:
                counts.documents_forgotten += 1
            else:
                consider(DocumentJob(document_id, info, entry))
    except StorageError as fault:
        plan.listing_fault = fault
    plan.move = find_move(source, catalog, lambda: (job.info for job in plan.jobs if job.seen is None), listed)
    if plan.listing_fault:
        return plan
    if not dry:
        listing.remember(whole_listing=not selection.backfill)

    for document_id, uri in catalog.under(source.uri):
        if is_stopped():
            raise Stopped
        plan.documents_known += 1
        if document_id in listed:
            continue
        entry = catalog.entry(document_id)
        assert entry
        info = ObjectInfo(source.key_of(uri), entry.source_size, entry.source_etag, entry.source_modified)
        job = DocumentJob(document_id, info, entry, is_replaced=listing.has_replaced(info))
        if listing.was_unpacked(info.key) and not entry.page_count:
            plan.unpacked.append(job)
        elif not listing.may_hide(info.key):
            plan.departed.append(job)
        # Inboxes expire, but the checkpoints may be enough to redo a document.
        if entry.page_count and selection.covers(document_id, source.name_within(info.key), info.modified):
            consider(job, is_listed=False)
    if not selection.backfill:
        site.warn()
    return plan
