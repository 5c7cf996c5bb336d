"""Gathers finished documents into batches, gates each, and lands it together with the run's own row."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import pyarrow as pa

from chartlake.records.ledger import Check, Outcome, Run
from chartlake.runs.monitoring.counting import count_rows
from chartlake.settings import Settings
from chartlake.storage.base import Store
from chartlake.tables import DOCUMENT_TABLES, Tables
from chartlake.tasks.landing.batch import Landed, land_batch, land_deletions
from chartlake.tasks.landing.catalog import recent_rows
from chartlake.tasks.landing.jobs import DocumentJob, FinishedJob
from chartlake.tasks.landing.landing import Landing
from chartlake.tasks.landing.versions import with_versions
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.quality.gate import Gate
from chartlake.tasks.review.applying import Applier


class Batches:
    def __init__(self, settings: Settings, source: Store, writer: LakeWriter, gate: Gate, record: Run) -> None:
        self._settings = settings
        self._source = source
        self._writer = writer
        self._gate = gate
        self._record = record
        self._decisions = Applier(settings, writer)
        self._waiting: list[FinishedJob] = []
        self._pages_waiting = 0
        self._due = 0.0
        self._checks: dict[tuple[str, str], Check] = {}
        self._earlier_checks: pa.Table | None = None
        self.error_codes: Counter[str] = Counter()

    def add(self, finished: FinishedJob) -> None:
        if not self._waiting:
            self._due = time.monotonic() + self._settings.batch_seconds
        self._waiting.append(finished)
        self._pages_waiting += finished.rows["pages"].num_rows if finished.rows else 0
        if len(self._waiting) >= self._settings.batch_documents or self._pages_waiting >= self._settings.batch_pages:
            self.land()

    def land_if_due(self) -> None:
        if time.monotonic() >= self._due:
            self.land()

    def land(self) -> None:
        batch, self._waiting, self._pages_waiting = self._waiting, [], 0
        if batch:
            gated = self._gated([finished.rows for finished in batch if finished.rows])
            self._commit(
                lambda landing: land_batch(landing, self._source, batch, gated and self._decisions.replay(gated))
            )

    def delete(self, departed: Sequence[DocumentJob]) -> None:
        size = self._settings.batch_documents
        for start in range(0, len(departed), size):
            # The listing may be hours old by now.
            gone = [job for job in departed[start : start + size] if self._source.stat(job.info.key) is None]
            self._commit(partial(land_deletions, departed=gone))

    def close(self, outcome: Outcome) -> None:
        # A run that gated nothing is spared the import of Great Expectations.
        if self._checks:
            ledger = {table: recent_rows(self._writer.store, table) for table in ("runs", "checks", "changes")}
            self._count(self._gate.check_ledger(ledger, self._record.run_id))
        self.abandon(outcome)

    def abandon(self, outcome: Outcome) -> None:
        """Records how the run ended. Documents still waiting are left to the next run, which has their checkpoints."""
        self._record.outcome, self._record.finished_at = outcome, datetime.now(UTC)
        self._commit(lambda landing: Landed())

    def _gated(self, documents: Sequence[Tables]) -> Tables | None:
        if not documents:
            return None
        if self._earlier_checks is None:
            self._earlier_checks = recent_rows(self._writer.store, "checks")
        tables = {
            name: pa.concat_tables([rows[name] for rows in documents]).combine_chunks() for name in DOCUMENT_TABLES
        }
        verdict = self._gate.check(tables, self._earlier_checks, self._record.run_id)
        self._count(verdict.checks)
        count_rows(verdict.tables)
        return with_versions(verdict.tables)

    def _count(self, checks: Sequence[Check]) -> None:
        for check in checks:
            key = check.table, check.expectation
            self._checks[key] = self._checks[key] + check if key in self._checks else check

    def _commit(self, fill: Callable[[Landing], Landed]) -> None:
        def plan(landing: Landing) -> Landed:
            landed = fill(landing)
            record = replace(self._record)
            landed.add_to(record)
            landing.record(record, list(self._checks.values()))
            return landed

        landed = self._writer.commit(plan)
        landed.add_to(self._record)
        self.error_codes += landed.error_codes
