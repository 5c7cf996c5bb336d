from pathlib import Path

from chartlake.settings.group import SettingsGroup


class ClinicalSettings(SettingsGroup):
    """Clinical fields"""

    vocabulary: Path | None = None
    """A file with the site's own labels, fields, tests and drugs."""
