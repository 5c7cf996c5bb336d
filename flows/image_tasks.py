"""The order of the tasks that keep the page images which a source's documents lack."""

import logging
from collections.abc import Iterable, Sequence

from chartlake.flows.rounds import in_rounds
from chartlake.on_disk import DiskList, DiskSet
from chartlake.runs.resources import RunResources
from chartlake.storage.base import ObjectInfo
from chartlake.tasks.landing.jobs import DocumentJob
from chartlake.tasks.pages.checkpoints import Checkpoints, sets_lacking_images
from chartlake.tasks.pages.image_task import MissingImages, keep_images

logger = logging.getLogger(__name__)

_DOCUMENTS_PER_TASK = 16


def keep_missing_images(run: RunResources, departed: Iterable[DocumentJob]) -> None:
    for drawn in in_rounds(run, keep_images, _missing(run, departed), _DOCUMENTS_PER_TASK):
        _remove_those_of_erased(run, drawn)


def _missing(run: RunResources, departed: Iterable[DocumentJob]) -> DiskList[MissingImages]:
    """One document for each content that lacks images, of those whose file is still in the source."""
    settings, catalog = run.writer.store.settings, run.writer.catalog
    lacking = DiskSet(settings, sets_lacking_images(run.writer.store))
    departed_ids = DiskSet(settings, (job.document_id for job in departed))
    run.writer.catch_up()
    missing, found, lacking_here = DiskList[MissingImages](settings), DiskSet(settings), DiskSet(settings)
    for document_id, uri in catalog.under(run.source.uri):
        entry = catalog.entry(document_id)
        assert entry
        if (name := f"{entry.content_sha256}/{entry.engine_fingerprint}") not in lacking:
            continue
        lacking_here.add(name)
        if document_id not in departed_ids and name not in found:
            found.add(name)
            info = ObjectInfo(run.source.key_of(uri), entry.source_size, entry.source_etag, entry.source_modified)
            job = DocumentJob(document_id, info, entry)
            missing.append(MissingImages(job, entry.content_sha256 or "", entry.engine_fingerprint))
    if lost := len(lacking_here) - len(found):
        logger.info("Files that have no kept page images, and were not listed in the source: %d.", lost)
    return missing


def _remove_those_of_erased(run: RunResources, drawn: Sequence[MissingImages]) -> None:
    """A document may have been erased while its pages were drawn."""
    run.writer.catch_up()
    in_use = run.writer.catalog.contents_in_use({each.content_sha256 for each in drawn}, but_by=set())
    for each in drawn:
        if each.content_sha256 not in in_use:
            Checkpoints(run.writer.store, each.content_sha256, each.fingerprint).delete_images()
