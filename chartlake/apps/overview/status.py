"""Summarises a lake: its documents by status, the causes of failures, and the latest runs."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.errors import ErrorCode
from chartlake.lake.damage import Damage
from chartlake.lake.journal import rows_of
from chartlake.lake.layout import FORMAT_VERSION, require_lake
from chartlake.lake.reader import Lake, each_shard
from chartlake.lake.skipped import NoDocument, SkippedFiles
from chartlake.records.ledger import DocumentStatus
from chartlake.storage.base import Store
from chartlake.tables import columns_of

_RUNS_SHOWN = 5
_COLUMNS = ["document_id", "source_uri", "status", "error_code", "page_count", "doc_type", "pipeline_version"]
_PAGE_COLUMNS = ["document_id", "page_number", "needs_review", "reasons"]


class _Counts:
    """Takes a lake a shard at a time, and keeps only what is shown."""

    def __init__(self, limit: int, skipped: SkippedFiles) -> None:
        self._limit = limit
        self.skipped = dict(skipped)
        self.documents = self.pages = self.doubtful_pages = 0
        self.by_column = {name: Counter[str]() for name in ("status", "doc_type", "pipeline_version")}
        self.causes: Counter[tuple[str, str]] = Counter()
        self.troubled: defaultdict[tuple[str, str], list[dict[str, str]]] = defaultdict(list)
        self.first_doubtful_pages: list[dict[str, Any]] = []

    def add(self, documents: pa.Table, pages: pa.Table) -> None:
        self.documents += documents.num_rows
        self.pages += pc.sum(documents["page_count"]).as_py() or 0
        for name, counts in self.by_column.items():
            counts.update(documents[name].drop_null().to_pylist())
        for row in documents.filter(pc.field("error_code").is_valid()).to_pylist():
            self.causes[cause := (row["status"], row["error_code"])] += 1
            if self.causes[cause] <= self._limit:
                self.troubled[cause].append({name: row[name] for name in ("document_id", "source_uri")})
        uris = dict(columns_of(documents, "document_id", "source_uri"))
        # A backfill, or a run over another part of the source, may have taken a file since.
        for uri in uris.values():
            if uri in self.skipped and self.skipped[uri][1] is not NoDocument.NAME_TAKEN:
                del self.skipped[uri]
        # A landing between the two reads may have added a document.
        doubtful = rows_of(pages.filter(pc.field("needs_review")), list(uris)).drop_columns("needs_review")
        self.doubtful_pages += doubtful.num_rows
        named = [page | {"source_uri": uris[page["document_id"]]} for page in doubtful.to_pylist()]
        self.first_doubtful_pages = heapq.nsmallest(
            self._limit, self.first_doubtful_pages + named, key=itemgetter("document_id", "page_number")
        )


def lake_status(
    store: Store, limit: int, damage: Sequence[Damage] = (), skipped: SkippedFiles | None = None
) -> dict[str, Any]:
    runs = Lake(store).arrow(["runs"])["runs"].sort_by([("started_at", "descending")]).slice(0, _RUNS_SHOWN)
    counts = _Counts(limit, skipped or {})
    for shard in each_shard(store, documents=_COLUMNS, pages=_PAGE_COLUMNS):
        counts.add(**shard)
    statuses, doc_types, versions = (dict(each.most_common()) for each in counts.by_column.values())
    return {
        "lake": store.uri,
        "format_version": require_lake(store),
        "damaged_files": len(damage),
        "damage": [str(each) for each in damage[:limit]],
        "documents": counts.documents,
        "pages": counts.pages,
        "statuses": dict.fromkeys(map(str, DocumentStatus), 0) | statuses,
        "doc_types": doc_types,
        "doubtful_pages": {"count": counts.doubtful_pages, "pages": counts.first_doubtful_pages},
        "pipeline_versions": versions,
        "causes": [
            {
                "status": status,
                "error_code": code,
                "count": count,
                "remedy": ErrorCode(code).remedy,
                "documents": counts.troubled[status, code],
            }
            for (status, code), count in counts.causes.most_common()
        ],
        "skipped": _by_reason(counts.skipped, limit),
        "latest_runs": runs.to_pylist(),
    }


def status_text(status: dict[str, Any]) -> str:
    lines = [
        f"{status['lake']}: {status['documents']} documents, {status['pages']} pages",
        f"Statuses:  {_listed(status['statuses'])}",
        f"Types:     {_listed(status['doc_types'])}",
        f"Made with: {_listed(status['pipeline_versions'])}",
    ]
    if (earlier := status["format_version"]) < FORMAT_VERSION:
        lines += ["", f"The lake has format {earlier}, and the next change to it migrates it to {FORMAT_VERSION}."]
        lines += ["Back it up, then run `chartlake backfill SOURCE LAKE --outdated` to fill what is new."]
    if count := status["damaged_files"]:
        lines += ["", f"The lake is damaged. Files left out of these counts: {count}. Run `chartlake check --repair`."]
        lines += [f"  {each}" for each in status["damage"]]
    for cause in status["causes"]:
        lines += ["", f"{cause['count']} {cause['status']}, {cause['error_code']}. {cause['remedy']}"]
        lines += [f"  {document['document_id']}  {document['source_uri']}" for document in cause["documents"]]
        lines += _unnamed(cause["count"], cause["documents"])
    for kind in status["skipped"]:
        lines += ["", f"{kind['count']} skipped, {kind['reason']}. {kind['explanation']}"]
        lines += [f"  {uri}" for uri in kind["source_uris"]]
        lines += _unnamed(kind["count"], kind["source_uris"])
    lines += _doubtful_lines(status["doubtful_pages"])
    lines += ["", "Latest runs:"]
    lines += [
        f"  {run['run_id']}  {run['command']:8}  {run['outcome']:15}  {run['documents_landed']} landed, "
        f"{run['documents_failed']} failed, {run['documents_deleted']} deleted, {run['pages_read']} pages read"
        for run in status["latest_runs"]
    ]
    return "\n".join(lines)


def _by_reason(skipped: SkippedFiles, limit: int) -> list[dict[str, Any]]:
    uris = defaultdict(list)
    for uri, (_, reason) in sorted(skipped.items()):
        uris[reason].append(uri)
    return [
        {"reason": reason, "count": len(some), "explanation": reason.explanation, "source_uris": some[:limit]}
        for reason, some in sorted(uris.items())
    ]


def _doubtful_lines(doubtful: dict[str, Any]) -> list[str]:
    if not doubtful["count"]:
        return []
    lines = ["", f"Doubtful pages: {doubtful['count']}. Compare each with its scan in `chartlake review`."]
    lines += [
        f"  {page['document_id']}  {page['source_uri']}  page {page['page_number']}: {'; '.join(page['reasons'])}"
        for page in doubtful["pages"]
    ]
    return lines + _unnamed(doubtful["count"], doubtful["pages"])


def _unnamed(count: int, named: Sequence[object]) -> list[str]:
    return [f"  and {count - len(named)} more; raise --limit to see them"] if count > len(named) else []


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items()) or "none"
