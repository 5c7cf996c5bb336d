from chartlake.settings.group import SettingsGroup


class PrivacySettings(SettingsGroup):
    """Privacy"""

    deidentify: bool = True
    """Remove identifiers from chunks, their heading paths and their embeddings."""
