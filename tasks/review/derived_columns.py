"""Recomputes the derived columns of a stored row that a reviewer has corrected or accepted."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from chartlake.records.clinical import LabResult, Medication
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.standards.orders import DOUBTS_OF_THE_DOSE, standardise_order
from chartlake.tasks.clinical.standards.results import standardise_result
from chartlake.tasks.clinical.standards.specimens import BLOOD, Cue
from chartlake.tasks.clinical.vocabulary import Vocabulary
from chartlake.tasks.review.values import as_record

Row = Mapping[str, Any]

_OF_RESULTS = ("standard_name", "specimen", "loinc", "standard_value", "standard_unit", "site_codes")
_OF_THE_DRUG = ("standard_name", "rxnorm", "site_codes")
_OF_THE_DOSE = ("drug_amount", "drug_amount_unit")


def derived_columns(table: str, row: Row, before: Row, vocabulary: Vocabulary) -> dict[str, Any]:
    """The standard name, codes and amounts that follow from `row`. `before` is the row without the decision."""
    if table == "medications":
        return _of_order(row, before, vocabulary)
    return _of_result(row, before, vocabulary) if table == "lab_results" and row != before else {}


def _of_order(row: Row, before: Row, vocabulary: Vocabulary) -> dict[str, Any]:
    old, order = as_record(Medication, before), as_record(Medication, row)
    standardise_order(old, vocabulary)
    if doubts := DOUBTS_OF_THE_DOSE.intersection(before["reason_codes"] or ()):
        # Accepting "2 tablets daily in divided doses" says that it was read right, and not that both are one dose.
        is_bare = not (row["frequency"] or row["route"]) and row["strength"] in (None, row["dose"])
        is_sure = row["dose"] != before["dose"] or (is_bare and doubts == {Reason.NOT_ONE_ADMINISTRATION})
    else:
        # Words that no column keeps, such as `cream`, may have ruled the amount out.
        is_sure = old.drug_amount is None or before["drug_amount"] is not None
    standardise_order(order, vocabulary, is_dose_sure=is_sure)
    return _columns(order, _OF_THE_DOSE + (_OF_THE_DRUG if row["name"] != before["name"] else ()))


def _of_result(row: Row, before: Row, vocabulary: Vocabulary) -> dict[str, Any]:
    old, result = as_record(LabResult, before), as_record(LabResult, row)
    standardise_result(old, vocabulary)
    specimen, is_renamed = before["specimen"], row["name"] != before["name"]
    if old.specimen and not (specimen or is_renamed):
        # The page left the specimen in doubt, or the row is of format 1. A corrected value does not settle that.
        return {"standard_name": before["standard_name"], "loinc": None, "standard_value": None, "standard_unit": None}
    # A specimen that the old values do not explain came from the page, and still holds.
    is_kept = specimen != old.specimen or not (is_renamed or specimen == BLOOD)
    standardise_result(result, vocabulary, Cue(specimen) if specimen and is_kept else None)
    return _columns(result, _OF_RESULTS)


def _columns(record: LabResult | Medication, names: tuple[str, ...]) -> dict[str, Any]:
    return {column: value for column, value in asdict(record).items() if column in names}
