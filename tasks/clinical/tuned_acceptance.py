"""An acceptance model that was tuned for a site. It judges key fields again, after the shipped one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from chartlake.errors import SettingsError
from chartlake.records.clinical import ClinicalContent, ClinicalRow, Diagnosis, LabResult, RowStatus
from chartlake.records.reasons import Reason
from chartlake.settings.clinical import DEFAULT_THRESHOLD
from chartlake.tasks.clinical.acceptance import (
    BASE,
    EVIDENCE,
    confidence_of,
    is_vetoed,
    shipped_weights,
    weightiest_reason,
)
from chartlake.text_files import read_user_text

MODEL_FILE = "acceptance.json"
LARGEST_WEIGHT = 20
_REASONS = {str(reason): reason for reason in Reason}


class TunedAcceptance(BaseModel):
    """The content of the file that `acceptance_model` names."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    threshold: float = Field(gt=0.5, le=1)
    weights: dict[str, Annotated[float, Field(ge=-LARGEST_WEIGHT, le=LARGEST_WEIGHT)]]

    @field_validator("weights")
    @classmethod
    def _complete(cls, weights: dict[str, float]) -> dict[str, float]:
        """A reason code of a later release keeps its shipped weight."""
        for name, weight in weights.items():
            if name not in shipped_weights() or (name != BASE and weight > 0):
                raise ValueError(f"{name} is no feature, or its weight is no penalty")
        return shipped_weights() | weights

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(read_user_text(path))
        except ValidationError as error:
            problem = error.errors()[0]
            raise SettingsError(
                f"{path} is no acceptance model ({': '.join([*map(str, problem['loc']), problem['msg']])}). "
                f"Set acceptance_model to the {MODEL_FILE} that `chartlake tune acceptance` wrote."
            ) from None

    def judge(self, content: ClinicalContent, acceptance_threshold: float) -> None:
        """It lifts no veto, and accepts no dose or id that the shipped model does not."""
        is_raised = acceptance_threshold > DEFAULT_THRESHOLD
        threshold = max(self.threshold, acceptance_threshold) if is_raised else self.threshold
        for _, row in key_rows(content):
            if not is_tunable(row):
                continue
            confidence = round(confidence_of(row.features, self.weights), 4)
            if confidence < threshold:
                reasons = doubts_of(row) or [weightiest_reason(row.features, self.weights)]
                row.confidence, row.status = confidence, RowStatus.REVIEW
                row.reason_codes, row.reasons = list(reasons), [reason.english for reason in reasons]
            elif row.status is RowStatus.ACCEPTED or isinstance(row, LabResult | Diagnosis):
                row.confidence, row.status, row.reason_codes, row.reasons = confidence, RowStatus.ACCEPTED, [], []


def key_rows(content: ClinicalContent) -> Iterator[tuple[str, ClinicalRow]]:
    """Each with its table."""
    yield from (("fields", row) for row in content.fields if row.name == "patient_id")
    yield from (("lab_results", row) for row in content.lab_results)
    yield from (("medications", row) for row in content.medications)
    yield from (("diagnoses", row) for row in content.diagnoses if row.printed_code)


def doubts_of(row: ClinicalRow) -> list[Reason]:
    return [_REASONS[name] for name in row.features if name not in EVIDENCE]


def is_tunable(row: ClinicalRow) -> bool:
    """Whether only weights decide its status: it has a value, no veto, and no doubt from a later step."""
    doubts = doubts_of(row)
    is_doubted_later = not {*doubts, *EVIDENCE.values()}.issuperset(row.reason_codes)
    return row.confidence > 0 and not is_vetoed(row, doubts) and not is_doubted_later
