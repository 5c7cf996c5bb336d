import re

from pydantic import field_validator

from chartlake.settings.group import SettingsGroup, as_list

_BETWEEN_PHRASES = re.compile(r"[,;，；、\r\n]")


class PrivacySettings(SettingsGroup):
    """Privacy"""

    deidentify: bool = True
    """Remove identifiers from chunks, their heading paths and their embeddings."""
    exempt_phrases: tuple[str, ...] = ()
    """Phrases that de-identification leaves, such as a local brand. As a variable: with commas, or a JSON list."""

    @field_validator("exempt_phrases", mode="before")
    @classmethod
    def _phrases_from_text(cls, given: object) -> object:
        return as_list(given, _BETWEEN_PHRASES)

    @field_validator("exempt_phrases")
    @classmethod
    def _in_one_order(cls, phrases: tuple[str, ...]) -> tuple[str, ...]:
        """So that another order or spacing does not make documents outdated."""
        return tuple(sorted({phrase.strip() for phrase in phrases} - {""}))


class RedactionSettings(SettingsGroup):
    """Redacted PDFs"""

    redacted_pdfs: bool = False
    """Also write each published document to `redacted/` in the lake, as pictures without identifiers or barcodes."""
