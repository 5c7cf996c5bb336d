"""The acceptance model: a logistic regression from what speaks against a value to the chance that it is right."""

import json
import math
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files

from chartlake.records.clinical import ClinicalRow, Diagnosis, LabResult
from chartlake.records.reasons import Reason

VETOES = frozenset(
    {
        Reason.UNREAD,
        Reason.SECOND_READING_DIFFERS,
        Reason.UNEXPLAINED_WORDS,
        Reason.SEVERAL_VALUES,
        Reason.IMPLAUSIBLE,
        Reason.RANGE_DISAGREES,
        Reason.MAY_NOT_BE_CURRENT,
        Reason.FAILED_CHECKSUM,
    }
)
"""These send a row to review whatever its confidence."""
MOST_WITH_A_VETO = 0.5

BASE = "base"
EVIDENCE = {
    "scanned": Reason.UNSURE_CHARACTER,
    "weak_character": Reason.UNSURE_CHARACTER,
    "poor_page": Reason.UNSURE_CHARACTER,
    "weak_character_in_name": Reason.UNSURE_NAME,
    "name_not_in_vocabulary": Reason.UNKNOWN_NAME,
    "scanned_name_not_in_vocabulary": Reason.UNKNOWN_NAME,
}
"""The features that are no reason codes, each from 0 to 1, with the reason that is given when it weighs most."""

Features = Mapping[str, float]


@cache
def shipped_weights() -> dict[str, float]:
    content = json.loads((files(__package__) / "data" / "acceptance.json").read_text(encoding="utf-8"))
    return dict(content["weights"])


def confidence_of(features: Features, weights: Mapping[str, float]) -> float:
    return 1 / (1 + math.exp(-weights[BASE] - sum(weights[name] * value for name, value in features.items())))


def weightiest_reason(features: Features, weights: Mapping[str, float]) -> Reason:
    """Why a row that nothing doubts is still below the threshold."""
    name = min(EVIDENCE, key=lambda name: weights[name] * features.get(name, 0.0))
    return EVIDENCE[name]


def is_vetoed(row: ClinicalRow, reasons: Iterable[Reason]) -> bool:
    """Doubts are weighed only for lab values and printed codes. A wrong dose or id costs too much."""
    is_weighed = isinstance(row, LabResult) or (isinstance(row, Diagnosis) and row.printed_code is not None)
    return any(reason in VETOES or not is_weighed for reason in reasons)
