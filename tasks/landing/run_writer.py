"""Lands a run's batches and deletions, each together with the run's own row and checks."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import islice

import pyarrow as pa

from chartlake.records.ledger import Check, Outcome, Run
from chartlake.storage import open_store
from chartlake.storage.base import StorageError, Store
from chartlake.tables import Tables
from chartlake.tasks.landing.batch import Failure, Landed, land_batch, land_deletions
from chartlake.tasks.landing.jobs import Batch, DocumentJob
from chartlake.tasks.landing.landing import Landing
from chartlake.tasks.landing.writer import LakeWriter

logger = logging.getLogger(__name__)


class RunWriter:
    """The landings of one run. For one thread at a time."""

    def __init__(
        self, source: Store, writer: LakeWriter, record: Run, replay_decisions: Callable[[Tables], Tables]
    ) -> None:
        self._source = source
        self._writer = writer
        self._record = record
        self._replay_decisions = replay_decisions
        self._checks: dict[tuple[str, str], Check] = {}
        self.error_codes: Counter[str] = Counter()

    @property
    def checks(self) -> list[Check]:
        """Summed over the batches so far."""
        return list(self._checks.values())

    def land(self, batch: Batch) -> list[Failure]:
        self.add_checks(batch.checks)
        tables = batch.tables
        landed = self._commit(
            lambda landing: land_batch(landing, self._source, batch.jobs, tables and self._replay_decisions(tables))
        )
        counts = ", ".join(f"{count} {kind}" for kind, count in landed.documents.items())
        logger.info("Batch %d: %s.", batch.number, counts)
        # Retention removes what stays.
        with suppress(StorageError):
            open_store(batch.staging.uri, self._writer.store.settings).delete(batch.staged_keys)
        # Arrow's allocator would keep what each landing freed, so that a long run's memory creeps up.
        pa.default_memory_pool().release_unused()
        return landed.failures

    def delete(self, departed: Iterable[DocumentJob], batch_size: int) -> None:
        waiting = iter(departed)
        while jobs := list(islice(waiting, batch_size)):
            # The listing may be hours old by now.
            gone = [job for job in jobs if job.is_replaced or self._source.stat(job.info.key) is None]
            self._commit(partial(land_deletions, departed=gone))

    def add_checks(self, checks: Sequence[Check]) -> None:
        for check in checks:
            key = check.table, check.expectation
            self._checks[key] = self._checks[key] + check if key in self._checks else check

    def end(self, outcome: Outcome) -> None:
        """Records how the run ended. Documents still waiting are left to the next run, which has their checkpoints."""
        self._record.outcome, self._record.finished_at = outcome, datetime.now(UTC)
        self._commit(lambda landing: Landed())

    def _commit(self, fill: Callable[[Landing], Landed]) -> Landed:
        def plan(landing: Landing) -> Landed:
            landed = fill(landing)
            record = replace(self._record)
            landed.add_to(record)
            landing.record(record, self.checks)
            return landed

        landed = self._writer.commit(plan)
        landed.add_to(self._record)
        self.error_codes.update(failure.code.value for failure in landed.failures)
        return landed
