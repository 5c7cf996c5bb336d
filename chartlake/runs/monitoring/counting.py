"""Counts documents and their values once the gate has judged them."""

from collections import Counter

from chartlake.metrics import DOCUMENTS, FAILURES, REGISTRY, REVIEW_SHARE, VALUES
from chartlake.records.clinical import RowStatus
from chartlake.tables import CLINICAL_TABLES, Tables


def count_rows(tables: Tables) -> None:
    for document in tables["documents"].select(["status", "error_code"]).to_pylist():
        DOCUMENTS.labels(document["status"]).inc()
        if document["error_code"]:
            FAILURES.labels(document["error_code"]).inc()
    statuses = Counter(status for name in CLINICAL_TABLES for status in tables[name]["status"].to_pylist())
    for status, count in statuses.items():
        VALUES.labels(status).inc(count)
    totals = {each: REGISTRY.get_sample_value("chartlake_values_total", {"status": each}) or 0 for each in RowStatus}
    REVIEW_SHARE.set(totals[RowStatus.REVIEW] / max(1, sum(totals.values())))
