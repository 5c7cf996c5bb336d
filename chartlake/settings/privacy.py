from chartlake.settings.group import SettingsGroup


class PrivacySettings(SettingsGroup):
    """Privacy"""

    deidentify: bool = True
    """Remove identifiers from chunks, their heading paths and their embeddings."""


class RedactionSettings(SettingsGroup):
    """Redacted PDFs"""

    redacted_pdfs: bool = False
    """Also write each published document to `redacted/` in the lake, as pictures without identifiers or barcodes."""
