"""Diagnoses and printed ICD-10 codes: in tables, under headings, and wherever else a form prints a code."""

from chartlake.tasks.clinical.diagnoses.forms import find_other_codes
from chartlake.tasks.clinical.diagnoses.lists import find_in_section
from chartlake.tasks.clinical.diagnoses.tables import find_in_grids

__all__ = ["find_in_grids", "find_in_section", "find_other_codes"]
