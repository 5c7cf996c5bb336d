"""ICD-10: checks printed codes, and matches diagnoses that have none."""

from chartlake.tasks.coding.coder import CodedPhrase, Coder

__all__ = ["CodedPhrase", "Coder"]
