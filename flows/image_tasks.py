"""The order of the tasks that keep the page images which a source's documents lack."""

import logging
from collections.abc import Sequence
from concurrent.futures import wait
from contextlib import suppress

from chartlake.errors import WorkerLost
from chartlake.runs.resources import RunResources
from chartlake.storage.base import ObjectInfo
from chartlake.tasks.landing.jobs import DocumentJob
from chartlake.tasks.pages.checkpoints import Checkpoints, pages_without_images
from chartlake.tasks.pages.image_task import MissingImages, keep_images
from chartlake.tasks.workers.groups import Group, label_of

logger = logging.getLogger(__name__)

_DOCUMENTS_PER_TASK = 16


def keep_missing_images(run: RunResources, departed: Sequence[DocumentJob]) -> None:
    if not (missing := _missing(run, {job.document_id for job in departed})):
        return
    tasks = run.tasks_in_flight(len(missing))
    shares = [missing[start : start + _DOCUMENTS_PER_TASK] for start in range(0, len(missing), _DOCUMENTS_PER_TASK)]
    # However short the time limit, each run does one round.
    for start in range(0, len(shares), tasks):
        groups = [
            Group(run.spec, share, label_of([each.job for each in share])) for share in shares[start : start + tasks]
        ]
        futures = [run.submit_to_workers(keep_images, group) for group in groups]
        while wait(futures, timeout=1).not_done:
            run.check_cluster()
        for future in futures:
            with suppress(WorkerLost):
                run.received(future)
        _remove_those_of_erased(run, [each for group in groups for each in group.items])
        if run.is_past_deadline():
            return


def _missing(run: RunResources, departed: set[str]) -> list[MissingImages]:
    """One document for each content that lacks images, of those whose file is still in the source."""
    lacking = pages_without_images(run.writer.store)
    run.writer.catch_up()
    found, gone = {}, set()
    for document_id, uri in run.writer.catalog.under(run.source.uri).items():
        entry = run.writer.catalog.entry(document_id)
        assert entry
        if (key := (entry.content_sha256 or "", entry.engine_fingerprint)) not in lacking:
            continue
        if document_id in departed:
            gone.add(key)
        else:
            info = ObjectInfo(run.source.key_of(uri), entry.source_size, entry.source_etag, entry.source_modified)
            found[key] = MissingImages(DocumentJob(document_id, info, entry), *key)
    if lost := len(gone - found.keys()):
        logger.info("Files that have no kept page images, and were not listed in the source: %d.", lost)
    return list(found.values())


def _remove_those_of_erased(run: RunResources, drawn: Sequence[MissingImages]) -> None:
    """A document may have been erased while its pages were drawn."""
    run.writer.catch_up()
    in_use = run.writer.catalog.contents_in_use({each.content_sha256 for each in drawn}, but_by=set())
    for each in drawn:
        if each.content_sha256 not in in_use:
            Checkpoints(run.writer.store, each.content_sha256, each.fingerprint).delete_images()
