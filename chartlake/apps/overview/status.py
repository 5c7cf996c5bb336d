"""Summarises a lake: its documents by status, the causes of failures, and the latest runs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.errors import ErrorCode
from chartlake.lake.damage import Damage
from chartlake.lake.journal import rows_of
from chartlake.lake.reader import Lake
from chartlake.lake.skipped import NoDocument, SkippedFiles
from chartlake.records.ledger import DocumentStatus
from chartlake.tables import columns_of

_RUNS_SHOWN = 5
_COLUMNS = ["document_id", "source_uri", "status", "error_code", "page_count", "doc_type", "pipeline_version"]


def lake_status(
    lake: Lake, limit: int, damage: Sequence[Damage] = (), skipped: SkippedFiles | None = None
) -> dict[str, Any]:
    documents = lake.arrow(["documents"], columns=_COLUMNS)["documents"]
    runs = lake.arrow(["runs"])["runs"].sort_by([("started_at", "descending")]).slice(0, _RUNS_SHOWN)
    troubled = documents.filter(pc.field("error_code").is_valid())
    causes = Counter(columns_of(troubled, "status", "error_code"))
    return {
        "lake": lake.uri,
        "damaged_files": len(damage),
        "damage": [str(each) for each in damage[:limit]],
        "documents": documents.num_rows,
        "pages": pc.sum(documents["page_count"]).as_py() or 0,
        "statuses": dict.fromkeys(map(str, DocumentStatus), 0) | _counts(documents["status"]),
        "doc_types": _counts(documents["doc_type"]),
        "doubtful_pages": _doubtful_pages(lake, documents, limit),
        "pipeline_versions": _counts(documents["pipeline_version"]),
        "causes": [
            {
                "status": status,
                "error_code": code,
                "count": count,
                "remedy": ErrorCode(code).remedy,
                "documents": troubled.filter((pc.field("status") == status) & (pc.field("error_code") == code))
                .select(["document_id", "source_uri"])
                .slice(0, limit)
                .to_pylist(),
            }
            for (status, code), count in causes.most_common()
        ],
        "skipped": _by_reason(skipped or {}, documents, limit),
        "latest_runs": runs.to_pylist(),
    }


def status_text(status: dict[str, Any]) -> str:
    lines = [
        f"{status['lake']}: {status['documents']} documents, {status['pages']} pages",
        f"Statuses:  {_listed(status['statuses'])}",
        f"Types:     {_listed(status['doc_types'])}",
        f"Made with: {_listed(status['pipeline_versions'])}",
    ]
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


def _by_reason(skipped: SkippedFiles, documents: pa.Table, limit: int) -> list[dict[str, Any]]:
    # A backfill, or a run over another part of the source, may have taken a file since.
    taken = set(documents["source_uri"].to_pylist()) if skipped else set()
    uris = defaultdict(list)
    for uri, (_, reason) in sorted(skipped.items()):
        if uri not in taken or reason is NoDocument.NAME_TAKEN:
            uris[reason].append(uri)
    return [
        {"reason": reason, "count": len(some), "explanation": reason.explanation, "source_uris": some[:limit]}
        for reason, some in sorted(uris.items())
    ]


def _doubtful_pages(lake: Lake, documents: pa.Table, limit: int) -> dict[str, Any]:
    pages = lake.arrow(["pages"], columns=["document_id", "page_number", "needs_review", "reasons"])["pages"]
    # A landing between the two reads may have added a document.
    pages = rows_of(pages.filter(pc.field("needs_review")), documents["document_id"].to_pylist())
    shown = pages.sort_by([("document_id", "ascending"), ("page_number", "ascending")])[:limit].drop_columns(
        "needs_review"
    )
    named = rows_of(documents, shown["document_id"].to_pylist()).to_pylist()
    uris = {document["document_id"]: document["source_uri"] for document in named}
    return {
        "count": pages.num_rows,
        "pages": [page | {"source_uri": uris[page["document_id"]]} for page in shown.to_pylist()],
    }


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


def _counts(column: pa.ChunkedArray) -> dict[str, int]:
    return dict(Counter(column.drop_null().to_pylist()).most_common())


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items()) or "none"
