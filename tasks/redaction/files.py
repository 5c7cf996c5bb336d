"""The redacted files of a lake: their names, which are due, and how pages are bound into one."""

import io
from collections.abc import Iterable

from PIL import Image, ImageDraw
from pypdf import PdfReader, PdfWriter

from chartlake.lake.layout import REDACTED
from chartlake.on_disk import DiskGroups, DiskSet
from chartlake.records.ledger import PUBLISHED_STATUSES
from chartlake.tasks.landing.writer import LakeWriter

PAGES_PER_FILE = 50
"""A file is held in memory while it is written, so a long document gets several."""
_A4 = 595, 842


def files_due(writer: LakeWriter, document_id: str) -> dict[str, range]:
    """The page numbers of each file that the document should have now."""
    entry, prefix = writer.catalog.entry(document_id), _prefix(writer, document_id)
    if not entry or not prefix:
        return {}
    end = entry.page_count + 1
    return {
        f"{prefix}{entry.version}-{first:04d}.pdf": range(first, min(first + PAGES_PER_FILE, end))
        for first in range(1, end, PAGES_PER_FILE)
    }


def sweep(writer: LakeWriter, document_ids: Iterable[str] | None = None) -> DiskSet:
    """Removes what is no longer wanted, of some documents or of all. Returns the files that stay."""
    found: DiskGroups[str] = DiskGroups(writer.store.settings)
    for folder in [REDACTED] if document_ids is None else [f"{REDACTED}/{document}" for document in document_ids]:
        for info in writer.store.walk(folder):
            found.add(info.key.split("/")[1], info.key)
    # After the listing, so that another run's newer files are never taken for stale ones.
    writer.catch_up()
    staying = DiskSet(writer.store.settings)
    for document, keys in found:
        files, due, prefix = set(keys), set(files_due(writer, document)), _prefix(writer, document)
        # An earlier drawing of the same content stays until its successor is whole: the source may have expired.
        kept = due if due <= files else {file for file in files if prefix and file.startswith(prefix)}
        if stale := files - kept:
            writer.store.delete(sorted(stale))
        staying.update(kept)
    return staying


def bind(pages: Iterable[bytes | None]) -> bytes:
    """One PDF without metadata, from PDFs of one page. None stands for a page that cannot be shown."""
    pdf = PdfWriter()
    pdf.metadata = None
    for page in pages:
        pdf.add_page(PdfReader(io.BytesIO(page or _withheld_page())).pages[0])
    file = io.BytesIO()
    pdf.write(file)
    return file.getvalue()


def _prefix(writer: LakeWriter, document_id: str) -> str | None:
    entry = writer.catalog.entry(document_id)
    if not entry or entry.status not in PUBLISHED_STATUSES:
        return None
    return f"{REDACTED}/{document_id}/{writer.keyed_hash(f'redacted {entry.content_sha256}')[:8]}-"


def _withheld_page() -> bytes:
    picture = Image.new("L", _A4, 230)
    notice = "This page could not be read, so it is withheld."
    ImageDraw.Draw(picture).text((_A4[0] / 2, _A4[1] / 3), notice, 0, anchor="mm", font_size=20)
    file = io.BytesIO()
    picture.save(file, "PDF")
    return file.getvalue()
