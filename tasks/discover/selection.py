"""Which objects a run takes up."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING

from chartlake.records.ledger import DocumentStatus
from chartlake.storage.base import ObjectInfo
from chartlake.tasks.discover.periods import parse_period

if TYPE_CHECKING:
    from chartlake.tasks.landing.catalog import CatalogEntry


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """The default is an ingest: what is new or changed, and what failed for a passing reason."""

    backfill: bool = False
    since: datetime | None = None
    until: datetime | None = None
    """Exclusive."""
    clinical_since: date | None = None
    clinical_until: date | None = None
    """Inclusive."""
    prefix: str = ""
    failed: bool = False
    outdated: bool = False
    doubtful: bool = False
    """Documents with a doubtful scanned page. Which they are takes the `pages` table, so the plan adds them."""
    document_ids: frozenset[str] | None = None
    """Those of a backfill's part that is run again. It redoes whichever of them did not land whole."""

    def covers(self, document_id: str, name: str, modified: datetime) -> bool:
        if self.document_ids is not None and document_id not in self.document_ids:
            return False
        in_period = (not self.since or modified >= self.since) and (not self.until or modified < self.until)
        return in_period and f"{name}/".startswith(self.prefix)

    @property
    def has_clinical_period(self) -> bool:
        return bool(self.clinical_since or self.clinical_until)

    def covers_day(self, clinical_date: date | None) -> bool:
        """A file that the lake does not hold yet has a clinical date only if the site gives one."""
        return bool(
            clinical_date and (self.clinical_since or date.min) <= clinical_date <= (self.clinical_until or date.max)
        )

    def redoes(self, entry: "CatalogEntry", pipeline_version: str) -> bool:
        """Whether the document is worked through again even if its content is the same."""
        is_outdated = entry.pipeline_version != pipeline_version
        if self.document_ids is not None:
            return is_outdated or entry.status != DocumentStatus.LANDED
        if self._only_redoes:
            return (self.failed and entry.status != DocumentStatus.LANDED) or (self.outdated and is_outdated)
        return entry.has_transient_fault or (self.backfill and (is_outdated or entry.status == DocumentStatus.HELD))

    def loads(self, info: ObjectInfo, entry: "CatalogEntry | None") -> bool:
        return not self._only_redoes and (entry is None or entry.source_etag != info.etag)

    @property
    def _only_redoes(self) -> bool:
        return self.failed or self.outdated or self.doubtful


def backfill_selection(
    since: str | None,
    until: str | None,
    prefix: str | None,
    failed: bool,
    outdated: bool,
    clinical_since: str | None = None,
    clinical_until: str | None = None,
    doubtful: bool = False,
) -> Selection:
    start, end = parse_period(since, until)
    within = (prefix or "").removeprefix("./").lstrip("/")
    first, after_last = parse_period(clinical_since, clinical_until, "--clinical-")
    return Selection(
        backfill=True,
        since=start,
        until=end,
        clinical_since=first.date() if first else None,
        clinical_until=(after_last - timedelta(microseconds=1)).date() if after_last else None,
        prefix=within,
        failed=failed,
        outdated=outdated,
        doubtful=doubtful,
    )
