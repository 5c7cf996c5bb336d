"""The patient that a file's own header names."""

from collections.abc import Sequence
from dataclasses import replace

from chartlake.patient_ids import comparable
from chartlake.records.ledger import Document, FactsOrigin
from chartlake.records.page import PageReading

_NOBODY = {"unknown", "anonymous", "anonymized", "anonymised", "anon", "none", "null", "na", "noid"}


def with_header_patient(document: Document, readings: Sequence[PageReading]) -> Document:
    return with_patient(document, next((each.header_patient for each in readings if each.header_patient), ""))


def with_patient(document: Document, patient: str) -> Document:
    """A header's patient counts as told by the site, unless the manifest or the pattern speaks of the file."""
    # A placeholder would make one patient of many.
    if document.site_origin not in (None, FactsOrigin.HEADER) or comparable(patient) in ("", *_NOBODY):
        return document
    return replace(document, site_patient=patient, site_origin=FactsOrigin.HEADER)
