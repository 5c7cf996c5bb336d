import re
from pathlib import Path

from pydantic import field_validator

from chartlake.settings.group import SettingsGroup

_GROUPS = ("patient", "encounter", "date", "type")


class PatientSettings(SettingsGroup):
    """Patients"""

    patient_pattern: str | None = None
    """A regular expression that is searched in each key. Its group `patient` names the patient. It may also have the
    groups `encounter`, `date` and `type`."""
    manifest: Path | None = None
    """A CSV or xlsx file with the columns `key` and `patient`, and any of `encounter`, `date`, `type` and others."""
    patient_links: Path | None = None
    """A CSV or xlsx file with the columns `patient` and `id`, and optionally `kind`: the ids that each patient has."""

    @field_validator("patient_pattern")
    @classmethod
    def _names_the_patient(cls, pattern: str | None) -> str | None:
        try:
            groups = re.compile(pattern).groupindex if pattern else {"patient": 1}
        except re.error as error:
            raise ValueError(f"it is no regular expression ({error.msg})") from None
        if "patient" not in groups or not set(groups) <= set(_GROUPS):
            raise ValueError(
                r"it needs a group named patient, as in (?P<patient>\d+)/, and may have only encounter, date and type "
                "beside it"
            )
        return pattern or None
