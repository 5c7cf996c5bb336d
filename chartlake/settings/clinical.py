from pathlib import Path
from typing import Literal

from pydantic import Field

from chartlake.settings.text_files import TextFileSettings

DEFAULT_THRESHOLD = 0.98


class ClinicalSettings(TextFileSettings):
    """Clinical fields"""

    vocabulary: Path | None = None
    """A file with the site's own labels, fields, tests, drugs and diagnoses."""
    acceptance_threshold: float = Field(default=DEFAULT_THRESHOLD, gt=0.5, le=1)
    """The least confidence at which a value is accepted. A higher one sends more right values to review."""
    acceptance_model: Path | None = None
    """The file that `chartlake tune acceptance` wrote. It has its own threshold for key fields."""
    patient_id_kind: (
        Literal["record", "patient", "chart", "inpatient", "outpatient", "card", "national", "resident_id", "none"]
        | None
    ) = None
    """Which printed number the site's ids of patients are, or `none`. By default, a lifelong one of their form."""
