"""The ICD-10 expectations. Importing this module registers them with Great Expectations.

Each expects a true/false column to be true. `code_rules` derives these columns from the coder's answers.
"""

from great_expectations.expectations import ExpectColumnValuesToBeInSet


class ExpectIcd10CodeToExist(ExpectColumnValuesToBeInSet):  # type: ignore[misc]
    """Expects a diagnosis's code, and its printed code, to be a complete code of its edition."""


class ExpectIcd10CodeToFitText(ExpectColumnValuesToBeInSet):  # type: ignore[misc]
    """Expects the words beside a code not to name another disease."""


class ExpectIcd10CodeToFitSex(ExpectColumnValuesToBeInSet):  # type: ignore[misc]
    """Expects a code to be possible for the patient's accepted sex."""


class ExpectIcd10CodeToFitAge(ExpectColumnValuesToBeInSet):  # type: ignore[misc]
    """Expects a code to be possible at the patient's accepted age."""
