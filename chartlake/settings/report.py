from typing import Literal

from chartlake.settings.group import SettingsGroup


class ReportSettings(SettingsGroup):
    """The report"""

    report_language: Literal["en", "zh"] = "en"
    """The language that a report opens in. It holds both."""
