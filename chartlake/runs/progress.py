"""Counts a run's pages, and estimates how many it will have."""

from collections import Counter
from collections.abc import Iterable

from chartlake.metrics import PAGES
from chartlake.records.ledger import RunCounts
from chartlake.tasks.pages.checkpoints import PageOutcome
from chartlake.tasks.pages.ranges import PageRange


class PageProgress:
    """Adds the pages of finished tasks to the run's counts and to the metrics."""

    def __init__(self, counts: RunCounts, documents: int) -> None:
        self._counts = counts
        self._documents = documents
        self._documents_counted = 0
        self._pages_counted = 0

    def add(self, ranges: Iterable[PageRange]) -> None:
        for each in ranges:
            if each.first == 1:
                self._documents_counted += 1
                self._pages_counted += each.page_count or 0
            outcomes = Counter(
                page.value if isinstance(page, PageOutcome) else "failed" for page in each.pages.values()
            )
            for outcome, count in outcomes.items():
                PAGES.labels(outcome).inc(count)
                setattr(self._counts, f"pages_{outcome}", getattr(self._counts, f"pages_{outcome}") + count)

    def estimate(self, under_way: Iterable[PageRange]) -> tuple[int, int]:
        """Pages done, and expected in all. Documents not yet opened are taken to be like those that were."""
        done = self._counts.pages_read + self._counts.pages_reused + self._counts.pages_failed
        documents, pages = self._documents_counted, self._pages_counted
        # A task on this machine fills its ranges as it goes.
        for each in under_way:
            done += len(each.pages)
            if each.first == 1 and each.page_count is not None:
                documents, pages = documents + 1, pages + each.page_count
        typical = max(1, pages / max(1, documents))
        return done, pages + round(typical * max(0, self._documents - documents))
