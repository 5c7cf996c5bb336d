import re
from typing import Literal

from pydantic import Field, field_validator

from chartlake.settings.group import SettingsGroup, as_list

_BETWEEN_PREFIXES = re.compile(r"[,，\n]")


class ReportSettings(SettingsGroup):
    """The report"""

    report_language: Literal["en", "zh"] = "en"
    """The language that a report opens in. It holds both."""
    report_prefixes: tuple[str, ...] = ()
    """Starts of `source_uri` that a report counts apart; by default, folders. In a variable, with commas between."""
    report_seconds_per_value: float = Field(default=15, gt=0, le=3600)
    """The time that the backlog allows for reviewing a value."""
    report_seconds_per_page: float = Field(default=60, gt=0, le=3600)
    """The time that the backlog allows for a doubtful page, or for a held or quarantined document."""

    @field_validator("report_prefixes", mode="before")
    @classmethod
    def _prefixes_from_text(cls, given: object) -> object:
        return as_list(given, _BETWEEN_PREFIXES)
