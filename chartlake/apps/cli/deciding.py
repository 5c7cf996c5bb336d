"""The commands by which a person changes a lake."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from chartlake.apps.cli.options import Config, LakeUri, lake_store
from chartlake.errors import ChartlakeError, SettingsError

if TYPE_CHECKING:
    from chartlake.tasks.landing.writer import LakeWriter


def forget(
    lake: LakeUri,
    document: Annotated[
        str | None, Argument(metavar="[DOC]", help="A document id, a source URI or a file name.")
    ] = None,
    patient: Annotated[
        str | None, Option(metavar="ID", help="Instead of DOC: all documents of this pseudonym or patient id.")
    ] = None,
    undo: Annotated[bool, Option("--undo", help="Let it be ingested again. DOC is its id or source URI.")] = False,
    config: Config = None,
) -> None:
    """Erase a document or a patient from every table and checkpoint, and never ingest it again."""
    from chartlake.apps import decisions
    from chartlake.apps.lookup import document_names, find_document, full_uri
    from chartlake.lake.reader import Lake
    from chartlake.tasks.landing.claims import claimed_contents
    from chartlake.tasks.landing.document_ids import document_id_of
    from chartlake.tasks.landing.writer import LakeWriter

    if (document is None) == (patient is None) or (undo and patient):
        raise SettingsError("Give either DOC or --patient. --undo takes one DOC.")
    writer = LakeWriter(lake_store(lake, config))
    writer.catch_up()
    if document is None:
        _forget_patient(writer, patient or "")
        return
    uri = full_uri(document)
    by_uri = document_id_of(writer, uri)
    forgotten = {document.strip().lower(), by_uri} & writer.catalog.forgotten_ids
    if undo and not forgotten:
        raise ChartlakeError("No such document was forgotten. Give its id or its whole source URI.")
    if undo:
        decisions.unforget(writer, forgotten.pop())
        print("The next run may ingest it again.")
        return
    # A run that was cut short may have left checkpoints of a document that never landed.
    has_traces = claimed_contents(writer.store, by_uri) or decisions.members_of(writer, uri)
    known = forgotten or ({by_uri} if has_traces else None)
    document_id = known.pop() if known else find_document(document_names(Lake(writer.store)), document)
    if document_id in writer.catalog:
        uri = writer.catalog.source_uri(document_id)
    members = decisions.members_of(writer, uri)
    copies = decisions.forget(writer, document_id, uri)
    print(f"Document {document_id} is erased and will not be ingested again. Its source object is untouched.")
    if members:
        print(f"It is an archive. Its members that are erased with it: {len(members)}.")
    if copies:
        print(f"Copies of the same file remain under other names: {copies}. Forget them too to erase its text.")


def _forget_patient(writer: "LakeWriter", patient: str) -> None:
    from chartlake.apps import decisions
    from chartlake.lake.patients import unlinked_documents

    # A missing shard would hide some of the patient's documents.
    writer.require_whole()
    erased = decisions.forget_patient(writer, patient)
    print(f"Documents erased, which will not be ingested again: {len(erased)}. Their source objects are untouched.")
    print("\n".join(erased))
    if unlinked := unlinked_documents(writer.store):
        counts = ", ".join(f"{count} {status}" for status, count in sorted(unlinked.items()))
        print(
            f"Not erased, as they are linked to no patient, but they may be this one's: {counts}. Their "
            "patient_pseudonym in `documents` is null. Look at them, and forget any that is this patient's by its id."
        )


def release(
    lake: LakeUri,
    documents: Annotated[list[str] | None, Argument(metavar="[DOC]...", help="By default, all of them.")] = None,
    held: Annotated[bool, Option("--held", help="Leave quarantined documents as they are.")] = False,
    config: Config = None,
) -> None:
    """Publish held or quarantined documents, once a person has looked at them."""
    from chartlake.apps import decisions
    from chartlake.apps.lookup import find_document
    from chartlake.lake.journal import is_among, rows_of
    from chartlake.lake.reader import Lake
    from chartlake.records.ledger import WITHHELD_STATUSES, DocumentStatus
    from chartlake.tables import columns_of
    from chartlake.tasks.landing.writer import LakeWriter

    store = lake_store(lake, config)
    rows = Lake(store).arrow(["documents"], columns=["document_id", "version", "source_uri", "status"])["documents"]
    if documents:
        rows = rows_of(rows, [find_document(rows, name) for name in documents])
    rows = rows.filter(is_among(rows, "status", [DocumentStatus.HELD.value] if held else list(WITHHELD_STATUSES)))
    versions = dict(columns_of(rows, "document_id", "version"))
    print(f"Documents released: {decisions.release(LakeWriter(store), versions)}.")


def retention(lake: LakeUri, config: Config = None) -> None:
    """Remove old reports, and checkpoints that nothing has referred to for the rollback period."""
    from chartlake.settings.loading import load_settings
    from chartlake.tasks.landing.retention import apply_retention
    from chartlake.tasks.landing.writer import LakeWriter

    print(apply_retention(LakeWriter(lake_store(lake, config)), load_settings(config)))
