"""The ICD-10 rules. The coder answers each question, so the gate and coding cannot disagree."""

from collections.abc import Iterator
from typing import Any

from chartlake.records.clinical import RowStatus
from chartlake.records.reasons import Reason
from chartlake.tasks.coding.rows import PRINTED
from chartlake.tasks.quality.facts import Facts, years_of
from chartlake.tasks.quality.rule import PRESENT, Derivation, Rule, is_among, warning


def code_rules() -> Iterator[Rule]:
    coded = {
        "where": {"code": PRESENT},
        "columns": ("part", "code", "edition", "text", "method", "status"),
        "repeats_a_stage": True,
    }
    yield warning(
        "diagnoses",
        "icd10_exists",
        "An ICD-10 code exists in its edition.",
        "the code is not in its ICD-10 edition",
        code=Reason.UNKNOWN_CODE,
        **_named("expect_icd10_code_to_exist", code_exists=_exists),
        columns=("printed_code", "code", "edition", "method"),
        repeats_a_stage=True,
    )
    yield warning(
        "diagnoses",
        "icd10_fits_text",
        "An ICD-10 code fits the words beside it.",
        "the code does not fit the diagnosis as written",
        code=Reason.CODE_DISAGREES,
        **_named("expect_icd10_code_to_fit_text", code_fits_text=_fits_text),
        **coded,
    )
    yield warning(
        "diagnoses",
        "icd10_fits_sex",
        "An ICD-10 code is possible for the patient's sex.",
        "the code does not fit the patient's sex",
        code=Reason.CODE_DISAGREES,
        **_named("expect_icd10_code_to_fit_sex", code_fits_sex=_fits_sex),
        **coded,
    )
    yield warning(
        "diagnoses",
        "icd10_fits_age",
        "An ICD-10 code is possible at the patient's age.",
        "the code does not fit the patient's age",
        code=Reason.CODE_DISAGREES,
        **_named("expect_icd10_code_to_fit_age", code_fits_age=_fits_age),
        **coded,
    )


def _named(expectation: str, **derived: Derivation) -> dict[str, Any]:
    """`icd10_expectations` defines these types."""
    return is_among([True], **derived) | {"expectation": expectation}


def _fits_sex(row: Any, facts: Facts) -> bool:
    return facts.coder.fits_patient(row.code, facts.parts[row.part].only("sex"), None)


def _fits_age(row: Any, facts: Facts) -> bool:
    return facts.coder.fits_patient(row.code, None, years_of(facts.parts[row.part].only("age")))


def _exists(row: Any, facts: Facts) -> bool:
    # Where no edition has the printed code, the row's code was matched from its text instead.
    if row.printed_code and row.method != PRINTED:
        return False
    return row.code is None or facts.coder.exists(row.code, row.edition)


def _fits_text(row: Any, facts: Facts) -> bool:
    """A mere suggestion claims no fit, and a code that does not exist has a rule of its own."""
    is_suggestion = row.method != PRINTED and row.status != RowStatus.ACCEPTED
    if is_suggestion or not facts.coder.exists(row.code, row.edition):
        return True
    return facts.coder.fits_text(row.code, row.edition, row.text)
