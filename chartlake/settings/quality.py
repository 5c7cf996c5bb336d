from pathlib import Path

from chartlake.settings.group import SettingsGroup


class QualitySettings(SettingsGroup):
    """Quality gates"""

    quality_rules: Path | None = None
    """A file with the site's thresholds and expectations."""
