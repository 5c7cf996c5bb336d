"""Finds a wrong setting or site file before a page is read, rather than in a worker afterwards."""

from chartlake.settings import Settings
from chartlake.tasks.pipeline_version import ROW_SETTINGS


def check_row_settings(settings: Settings) -> None:
    """Raises `SettingsError`. The defaults need no check, which spares this process the import of the stages."""
    if settings.model_fields_set & ROW_SETTINGS:
        from chartlake.tasks.extraction.stages import Extraction
        from chartlake.tasks.quality.gate import Gate

        Gate(settings, Extraction(settings).coder)
