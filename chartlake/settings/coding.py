from pathlib import Path
from typing import Literal

from chartlake.settings.group import SettingsGroup


class CodingSettings(SettingsGroup):
    """ICD-10"""

    icd_table: Path | None = None
    """The site's own ICD-10 table, as xlsx or CSV."""
    icd_edition: Literal["who", "cm"] | None = None
    """The built-in edition for documents that the site's table does not cover."""
