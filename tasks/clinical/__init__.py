"""Finds a document's fields, lab results, medications and diagnoses, and decides which of them are sure."""

from tasks.clinical.extraction import extract_clinical
from tasks.clinical.site_file import load_vocabulary
from tasks.clinical.vocabulary import Vocabulary

__all__ = ["Vocabulary", "extract_clinical", "load_vocabulary"]
