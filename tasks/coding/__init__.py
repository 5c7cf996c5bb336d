"""ICD-10: checks printed codes, and matches diagnoses that have none."""
