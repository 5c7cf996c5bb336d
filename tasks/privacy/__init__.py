"""Removes from a document's text what identifies a person, and leaves the clinical values."""

from collections.abc import Callable

from chartlake.records.clinical import ClinicalContent
from chartlake.records.structure import Structure
from chartlake.settings.privacy import PrivacySettings
from tasks.privacy.document import DocumentIdentifiers


def deidentifier(content: ClinicalContent, structure: Structure, settings: PrivacySettings) -> Callable[[str], str]:
    """A function for any text of this one document."""
    return DocumentIdentifiers(content, structure).remove if settings.deidentify else str
