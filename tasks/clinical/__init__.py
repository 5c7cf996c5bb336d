"""Finds a document's fields, lab results, medications and diagnoses, and decides which of them are sure."""

from chartlake.tasks.clinical.extraction import extract_clinical
from chartlake.tasks.clinical.site_file import load_vocabulary
from chartlake.tasks.clinical.vocabulary import Vocabulary

__all__ = ["Vocabulary", "extract_clinical", "load_vocabulary"]
