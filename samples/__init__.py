"""A seeded generator of fictional Chinese and English medical records with exact labels."""

from samples.drawing.damage import HARD_KINDS, POOR_KINDS
from samples.drawing.files import QUALITIES, write_lines
from samples.labels import Labels
from samples.patients import Patient, make_patient
from samples.records import DOC_TYPES, TYPES_WITH_DIAGNOSES, Record, make_record, make_records
from samples.writing.diagnoses import PLANTS

__all__ = [
    "DOC_TYPES",
    "HARD_KINDS",
    "PLANTS",
    "POOR_KINDS",
    "QUALITIES",
    "TYPES_WITH_DIAGNOSES",
    "Labels",
    "Patient",
    "Record",
    "make_patient",
    "make_record",
    "make_records",
    "write_lines",
]
