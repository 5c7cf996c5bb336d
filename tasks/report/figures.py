"""Computes a report's figures as plain data. The page shows these and no others."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from itertools import pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.lake.damage import find_damage, without_damaged
from chartlake.lake.layout import shard_number
from chartlake.lake.reader import Lake
from chartlake.records.clinical import Assertion, RowStatus
from chartlake.records.ledger import DocumentStatus
from chartlake.records.page import PageStatus
from chartlake.settings.report import ReportSettings
from chartlake.storage.base import Store
from chartlake.tasks.landing.catalog import recent_rows
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.quality.measures import Share
from chartlake.tasks.report import history
from chartlake.tasks.report.counting import CODE_KINDS, CONFIDENCE_EDGES, Counts, Tally, count_shards
from chartlake.tasks.report.verdict import judge, judge_use
from chartlake.tasks.review.log import Action
from chartlake.tasks.review.sampling import measured_precision

# One run's own sample has not been reviewed when its report is written.
_PRECISION_OF_A_RUN = timedelta(days=90)
_KEY_FIELDS = ("patient_id", "lab_results", "medications", "diagnoses")

Figures = dict[str, Any]


def run_figures(writer: LakeWriter, settings: ReportSettings | None = None) -> Figures:
    """Returns the figures of the writer's run. It reads only that run's shards and two months of runs."""
    writer.catch_up()
    damage = find_damage(writer.store)
    store, is_ours = without_damaged(writer.store, damage), pc.field("run_id") == writer.run_id
    counts = count_shards(store, writer.shards_written, is_ours, settings or ReportSettings())
    counts.lake = writer.catalog.tally("status", "error_code")
    runs, checks = recent_rows(store, "runs"), recent_rows(store, "checks")
    return _figures(
        _scope(writer.run_id, None, None),
        counts,
        runs.filter(is_ours),
        checks,
        trend=history.trend(history.working_runs(runs)[-history.MOST_POINTS :], checks),
        precision=_precision(store, datetime.now(UTC) - _PRECISION_OF_A_RUN, None),
        damaged_files=len(damage),
    )


def period_figures(
    store: Store, since: datetime | None, until: datetime | None, settings: ReportSettings | None = None
) -> Figures:
    """Returns the figures of the runs that started in a period, and of the documents that were last read in it."""
    store = without_damaged(store, damage := find_damage(store))
    numbers = [number for info in store.walk("documents") if (number := shard_number(info.key)) is not None]
    ledger = Lake(store).arrow(["runs", "checks"])
    runs = ledger["runs"].filter(_within("started_at", since, until))
    return _figures(
        _scope(None, since, until),
        count_shards(store, numbers, _within("read_at", since, until), settings or ReportSettings()),
        runs,
        ledger["checks"],
        trend=history.trend(history.working_runs(runs), ledger["checks"]),
        precision=_precision(store, since, until),
        damaged_files=len(damage),
    )


def _figures(
    scope: Figures,
    counts: Counts,
    runs: pa.Table,
    checks: pa.Table,
    trend: list[Figures],
    precision: Figures,
    damaged_files: int,
) -> Figures:
    by_band = _by_status(counts.values, 2)
    valid = counts.codes["printed_accepted"] + counts.codes["printed_doubted"]
    figures = {
        "chartlake_version": version("chartlake"),
        "made_at": _moment(datetime.now(UTC)),
        "scope": scope,
        "documents": _totals(counts.documents, DocumentStatus),
        "pages": _totals(counts.pages, PageStatus)
        | {"needs_review": sum(count for (_, is_doubted), count in counts.pages.items() if is_doubted)},
        "values": _by_status(counts.values)[()],
        "workload": counts.workload.figures(),
        "values_by_field": _ranked(counts.values, field=0),
        "values_by_doc_type": _ranked(counts.values, doc_type=1),
        "values_by_doc_type_and_field": _ranked(counts.values, doc_type=1, field=0),
        "confidence": [
            {"from": low, "to": high, **by_band[band,]} for band, (low, high) in enumerate(pairwise(CONFIDENCE_EDGES))
        ],
        "icd10": {
            "diagnoses": {kind: counts.codes[kind] for kind in CODE_KINDS},
            "printed_codes_valid": Share(valid, valid + counts.codes["printed_invalid"]).as_json(),
        },
        "reasons": {"values": _commonest(counts.value_reasons), "pages": _commonest(counts.page_reasons)},
        "mentions": _totals(counts.mentions, Assertion),
        "unexplained_mentions": {
            decision or "open": counts.mentions[Assertion.UNEXPLAINED, decision]
            for decision in (None, Action.CONFIRM.value, Action.DISMISS.value)
        },
        "measured_precision": precision,
        "failures": _failures(counts.documents),
        "checks": history.check_totals(checks, runs),
        "runs": history.run_totals(runs),
        "throughput": history.throughput(history.working_runs(runs)),
        "trend": trend,
        "lake": _totals(counts.lake, DocumentStatus),
        "damaged_files": damaged_files,
    }
    return {"verdict": judge(figures), "use": judge_use(figures), **figures}


def _scope(run_id: str | None, since: datetime | None, until: datetime | None) -> Figures:
    return {"run_id": run_id, "since": _moment(since), "until": _moment(until)}


def _precision(store: Store, since: datetime | None, until: datetime | None) -> Figures:
    share = measured_precision(store, since, until)
    interval = list(share.interval) if share.total else None
    return share.as_json() | {"interval_95": interval, "since": _moment(since), "until": _moment(until)}


def _within(column: str, since: datetime | None, until: datetime | None) -> pc.Expression:
    within = pc.field(column).is_valid()
    if since:
        within &= pc.field(column) >= since.astimezone(UTC)
    if until:
        within &= pc.field(column) < until.astimezone(UTC)
    return within


def _totals(tally: Tally, statuses: Iterable[str]) -> dict[str, int]:
    by_status = {str(status): sum(n for key, n in tally.items() if key[0] == status) for status in statuses}
    return {"total": tally.total(), **by_status}


def _by_status(values: Tally, *positions: int) -> dict[tuple[Any, ...], dict[str, int]]:
    """Counts values by status, grouped by the parts of the key at `positions`. An empty group gives zeros."""
    groups: dict[tuple[Any, ...], Tally] = defaultdict(Counter)
    for key, count in values.items():
        groups[tuple(key[position] for position in positions)][key[-1],] += count
    totals = {group: _totals(tally, RowStatus) for group, tally in groups.items()}
    return defaultdict(lambda: _totals(Counter(), RowStatus), totals)


def _ranked(values: Tally, **positions: int) -> list[Figures]:
    """Returns a row for each group, with key fields first and then those with the most values not accepted."""
    groups = sorted(_by_status(values, *positions.values()).items())
    rows: list[Figures] = [dict(zip(positions, group, strict=True)) | totals for group, totals in groups]
    return sorted(rows, key=lambda r: (r.get("field") not in _KEY_FIELDS, r["accepted"] - r["total"], -r["total"]))


def _commonest(reasons: Counter[str]) -> list[Figures]:
    return [{"code": code, "count": reasons[code]} for code in sorted(reasons, key=lambda code: (-reasons[code], code))]


def _failures(documents: Tally) -> list[Figures]:
    causes = sorted((-count, code, status) for (status, code), count in documents.items() if code)
    return [{"error_code": code, "status": status, "documents": -count} for count, code, status in causes]


def _moment(moment: datetime | None) -> str | None:
    return moment.astimezone().isoformat(timespec="seconds") if moment else None
