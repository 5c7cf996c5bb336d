"""The figures that come from the `runs` and `checks` tables."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.lake.journal import is_among
from chartlake.records.ledger import DocumentStatus, Severity
from chartlake.tables import Row
from chartlake.tasks.quality.batch_rules import COVERAGE, FAILED_PAGES, VALID_CODES
from chartlake.tasks.quality.measures import Share

MOST_POINTS = 30
_TRENDS = {"key_values_accepted": COVERAGE, "printed_codes_valid": VALID_CODES, "pages_readable": FAILED_PAGES}


def working_runs(runs: pa.Table) -> list[Row]:
    """Returns the runs that read a page or handled a document, oldest first."""
    counts = ["pages_read", *(f"documents_{status}" for status in DocumentStatus)]
    return [run for run in runs.sort_by("started_at").to_pylist() if any(run[name] for name in counts)]


def run_totals(runs: pa.Table) -> Row:
    outcomes = runs.sort_by("started_at")["outcome"].to_pylist()
    return {
        "total": len(outcomes),
        "outcomes": dict(Counter(outcomes).most_common()),
        "last_outcome": outcomes[-1] if outcomes else None,
        "engines": sorted(set(runs["engine"].to_pylist())),
        **{name: pc.sum(runs[name]).as_py() or 0 for name in ("documents_deleted", "files_skipped")},
    }


def throughput(runs: Sequence[Row]) -> Row:
    """Returns page counts and speed. Runs that are unfinished or read no page do not count towards the speed."""
    timed = [run for run in runs if run["finished_at"] and run["pages_read"]]
    seconds = sum((run["finished_at"] - run["started_at"]).total_seconds() for run in timed)
    return {
        "pages_read": sum(run["pages_read"] for run in runs),
        "pages_reused": sum(run["pages_reused"] for run in runs),
        "seconds": round(seconds, 3),
        "pages_per_minute": round(60 * sum(run["pages_read"] for run in timed) / seconds, 2) if seconds > 0 else None,
    }


def trend(runs: Sequence[Row], checks: pa.Table) -> list[Row]:
    """Returns a point of the trend chart for each run. If there are too many, consecutive runs are pooled."""
    checks = checks.filter(is_among(checks, "expectation", list(_TRENDS.values())))
    shares: dict[tuple[str, str], Share] = defaultdict(Share)
    for check in checks.filter(is_among(checks, "run_id", [run["run_id"] for run in runs])).to_pylist():
        passed = check["rows_checked"] - check["rows_failed"]
        shares[check["run_id"], check["expectation"]] += Share(passed, check["rows_checked"])
    size = math.ceil(len(runs) / MOST_POINTS) or 1
    return [
        {
            "started_at": pooled[0]["started_at"].astimezone().isoformat(timespec="seconds"),
            "first_run_id": pooled[0]["run_id"],
            "runs": len(pooled),
            **throughput(pooled),
            **{
                name: sum((shares[run["run_id"], expectation] for run in pooled), Share()).as_json()
                for name, expectation in _TRENDS.items()
            },
        }
        for pooled in (runs[start : start + size] for start in range(0, len(runs), size))
    ]


def check_totals(checks: pa.Table, runs: pa.Table) -> Row:
    keys = ["table", "expectation", "severity"]
    sums = [("rows_checked", "sum"), ("rows_failed", "sum"), ("success", "all")]
    ours = checks.filter(is_among(checks, "run_id", runs["run_id"].to_pylist()))
    groups = ours.group_by(keys, use_threads=False).aggregate(sums).to_pylist()
    failed = [
        {key: group[key] for key in keys} | {name: group[f"{name}_sum"] for name in ("rows_checked", "rows_failed")}
        for group in groups
        if not group["success_all"]
    ]
    gravest_first = list(reversed(Severity))
    failed.sort(key=lambda check: (gravest_first.index(check["severity"]), -check["rows_failed"], check["expectation"]))
    return {"expectations": len(groups), "failed": failed}
