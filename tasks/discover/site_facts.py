"""Compares what the site says of each file with what the lake was told before."""

import logging
from collections.abc import Iterator
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow.compute as pc

from chartlake.lake.reader import each_shard
from chartlake.on_disk import DiskDict, DiskSet
from chartlake.patient_ids import ID_FIELDS
from chartlake.records.ledger import FactsOrigin, SiteFacts
from chartlake.settings import Settings
from chartlake.storage.base import Store
from chartlake.tables import columns_of
from chartlake.tasks.discover.source import Source

if TYPE_CHECKING:
    from chartlake.tasks.discover.manifest import SiteKnowledge

logger = logging.getLogger(__name__)


def _load_knowledge(settings: Settings) -> "SiteKnowledge | None":
    """None if the site says nothing, which spares a run the import of the vocabularies."""
    if not (settings.manifest or settings.patient_pattern or settings.patient_links):
        return None
    from chartlake.tasks.discover.manifest import SiteKnowledge

    return SiteKnowledge(settings)


class FactsPlanner:
    """The facts of one run's documents. A run without the manifest or the pattern keeps what these said before."""

    def __init__(self, settings: Settings, source: Source, lake: Store) -> None:
        self._source = source
        self._lake = lake
        self._knowledge = _load_knowledge(settings)
        given = {FactsOrigin.MANIFEST: settings.manifest, FactsOrigin.PATTERN: settings.patient_pattern}
        self._origins = {origin for origin, setting in given.items() if setting}
        self._unnamed = 0

    def of(self, document_id: str, key: str, *, is_known: bool) -> SiteFacts | None:
        stored = self._stored.get(document_id) if is_known else None
        source, knowledge = self._source, self._knowledge
        now = knowledge.facts_of(source.name_within(key), key, source.uri_of(key)) if knowledge else None
        if (
            stored
            and stored.site_origin not in self._origins
            and (not now or stored.site_origin == FactsOrigin.MANIFEST)
        ):
            now = stored
        self._unnamed += bool(self._origins and not now)
        return (
            now._replace(site_patient=knowledge.links.resolved(now.site_patient))
            if now and knowledge and knowledge.links
            else now
        )

    @property
    def can_change_rows(self) -> bool:
        return self._knowledge is not None

    def have_changed(self, document_id: str, facts: SiteFacts | None) -> bool:
        return facts != self._stored.get(document_id) or document_id in self._with_stale_links

    def clinical_date(self, document_id: str, facts: SiteFacts | None) -> date | None:
        return (facts and facts.site_date) or self._dates.get(document_id)

    def warn(self) -> None:
        """Call it after a whole listing."""
        if self._unnamed:
            logger.warning("Warning: neither the manifest nor the pattern names %d of the files.", self._unnamed)
        if self._knowledge and (unused := self._knowledge.unused_rows):
            logger.warning("Warning: %d of the manifest's keys name no file of this source.", unused)

    @cached_property
    def _stored(self) -> DiskDict[SiteFacts]:
        # A header's facts come from the file itself, each time it is read.
        is_told = pc.field("site_origin").isin([FactsOrigin.MANIFEST.value, FactsOrigin.PATTERN.value])
        rows = self._read("documents", SiteFacts._fields, is_told)
        return DiskDict(self._lake.settings, ((document, SiteFacts(*facts)) for document, *facts in rows))

    @cached_property
    def _dates(self) -> DiskDict[date]:
        rows = self._read("documents", ("clinical_date",), pc.field("clinical_date").is_valid())
        return DiskDict(self._lake.settings, rows)

    @cached_property
    def _with_stale_links(self) -> DiskSet:
        if not self._knowledge or not (links := self._knowledge.links):
            return DiskSet(self._lake.settings)
        columns = ("linked_patient", "name", "id_kind", "value", "status")
        rows = self._read("fields", columns, pc.field("name").isin(ID_FIELDS))
        stale = (document for document, linked, *row in rows if links.of_field(*row) != linked)
        return DiskSet(self._lake.settings, stale)

    def _read(self, table: str, columns: tuple[str, ...], wanted: pc.Expression) -> Iterator[Any]:
        names = "document_id", *columns
        for shard in each_shard(self._lake, **{table: names}):
            yield from columns_of(shard[table].filter(wanted), *names)
