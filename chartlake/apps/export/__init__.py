"""Copies a lake's content into files for people and for other programs."""

from collections.abc import Sequence
from pathlib import Path

from chartlake.apps.export.documents import write_json, write_markdown
from chartlake.apps.export.fhir import write_fhir
from chartlake.apps.export.labels import write_labels
from chartlake.apps.export.private_files import private_file, private_folder
from chartlake.apps.export.selection import ExportSelection
from chartlake.apps.export.workbook import write_workbook
from chartlake.apps.lookup import document_names, find_document
from chartlake.lake.journal import rows_of
from chartlake.lake.reader import Lake
from chartlake.settings import Settings
from chartlake.storage.base import Store
from chartlake.tasks.landing.audit_chain import local_actor
from chartlake.tasks.landing.writer import LakeWriter


def export_lake(
    store: Store, settings: Settings, form: str, out: Path, names: Sequence[str] = (), since: Path | None = None
) -> str:
    """Exports documents as `xlsx`, `json`, `markdown`, `labels` or `fhir`, and returns a message for the user."""
    documents = document_names(Lake(store))
    if names:
        documents = rows_of(documents, [find_document(documents, name) for name in names])
    writer = LakeWriter(store)
    writer.require_whole()
    ids = documents["document_id"].to_pylist()
    selection = ExportSelection(writer, ids)
    remarks: list[str] = []
    with (private_folder if form in ("labels", "fhir") else private_file)(out) as draft:
        if form == "fhir":
            exported, remarks = write_fhir(writer, ids if names else None, draft, since)
        elif form == "labels":
            exported, remarks = write_labels(selection, draft, settings)
        elif form == "xlsx":
            exported = write_workbook(selection, draft, settings)
        else:
            exported = (write_json if form == "json" else write_markdown)(selection, draft)
        # Before the file gets its name: without an entry there is no export.
        writer.audit("export", local_actor(), exported, str(form))
    return "\n".join([f"Documents exported: {len(exported)}, to {out}. It holds patient data.", *remarks])
