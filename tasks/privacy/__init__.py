"""Removes from a document's text what identifies a person, and leaves the clinical values."""

from collections.abc import Callable, Iterable
from functools import lru_cache

from chartlake.records.clinical import ClinicalContent
from chartlake.records.structure import Structure
from chartlake.settings.privacy import PrivacySettings
from chartlake.tasks.privacy.document import DocumentIdentifiers

_REMEMBERED = 256
"""How many texts' results are kept. A block is asked for as a heading, at both its seams and as a chunk's part."""


def deidentifier(
    content: ClinicalContent, structure: Structure, settings: PrivacySettings, site_ids: Iterable[str | None] = ()
) -> Callable[[str], str]:
    """A function that removes the identifiers from any text of this one document."""
    if not settings.deidentify:
        return str
    return lru_cache(_REMEMBERED)(DocumentIdentifiers(content, structure, site_ids, settings.exempt_phrases).remove)
