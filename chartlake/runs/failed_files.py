"""Finds whose DICOM file a failed document is, so that it is found and erased with that patient's others."""

from contextlib import suppress

from chartlake.errors import DocumentError
from chartlake.records.ledger import Document
from chartlake.storage.base import StorageError, Store
from chartlake.tasks.discover.skipping import may_be_dicom
from chartlake.tasks.pages.reading.formats import HEAD_BYTES, sniff_format


def with_patient_of_header(document: Document, source: Store, key: str) -> Document:
    if document.site_origin or not document.content_sha256 or not may_be_dicom(key):
        return document
    with suppress(StorageError, DocumentError):
        if (head := source.read(key, limit=HEAD_BYTES)) and sniff_format(head.data) == "DICOM":
            from chartlake.tasks.context.headers import with_patient
            from chartlake.tasks.pages.reading.dicom import patient_in

            return with_patient(document, patient_in(head.data))
    return document
