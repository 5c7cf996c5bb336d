"""The service's entries in a lake's audit trail."""

import threading
from collections import Counter
from collections.abc import Sequence

from chartlake.storage.base import Store
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.landing import Landing
from chartlake.tasks.landing.writer import LakeWriter


class RequestTrail:
    def __init__(self, lake: Store) -> None:
        create_lake(lake)
        self._writer = LakeWriter(lake)
        self._turn = threading.Lock()
        self._counting = threading.Lock()
        self._counts: Counter[tuple[str, str, str]] = Counter()

    def document_id(self, content_sha256: str) -> str:
        return self._writer.keyed_hash(f"upload {content_sha256}")

    def record(self, action: str, caller: str, document_id: str, detail: str) -> None:
        """Call it before the data is handed out."""
        self._commit([(action, caller, [document_id], detail)])

    def count(self, action: str, caller: str, detail: str) -> None:
        """For what comes in floods and names no document. The sum goes in with the next entry or `flush`."""
        with self._counting:
            self._counts[action, caller, detail] += 1

    def flush(self) -> None:
        if self._counts:
            self._commit([])

    def _commit(self, entries: Sequence[tuple[str, str, list[str], str]]) -> None:
        def plan(landing: Landing) -> None:
            for (action, caller, detail), count in counts.items():
                landing.audit(action, caller, [], f"{detail}; requests: {count}")
            for entry in entries:
                landing.audit(*entry)

        with self._turn:
            with self._counting:
                counts = self._counts.copy()
            self._writer.commit(plan, needs_catalog=False)
            with self._counting:
                self._counts -= counts
