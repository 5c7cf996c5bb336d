"""What each type of document says, and in which order."""

from collections.abc import Callable
from typing import NamedTuple

from samples.labels import DiagnosisLabel
from samples.writing.chart import Chart
from samples.writing.diagnoses import (
    choose_diagnoses,
    mention_condition,
    write_diagnoses,
    write_diagnosis_field,
    write_front_sheet_grid,
)
from samples.writing.fields import label_field, write_examination, write_form, write_measured_section
from samples.writing.labs import choose_panels, write_lab_prose, write_lab_table
from samples.writing.medications import allergy_sentence, write_medications

PATIENT = "patient_name sex age id department"
LONG_TABLE_PANELS = 6


def _head(chart: Chart, keys: str, **given: str) -> None:
    write_form(chart, f"{PATIENT} {keys}", **given)
    _divide(chart)


def _divide(chart: Chart) -> None:
    if chart.layout["form"] != "boxed":
        chart.sheet.rule()


def _sign(chart: Chart, keys: str) -> None:
    chart.sheet.skip(0.6)
    write_form(chart, keys)


def _history(chart: Chart, level: int = 1) -> None:
    _, complaint, story = chart.prose["departments"][chart.department]
    gap = "" if chart.language == "zh" else " "
    chart.section("complaint", chart.fill(complaint), level)
    text = chart.words["opening"] + story + gap + chart.sentences("history", 2) + gap + chart.words["informant"]
    chart.section("present_illness", chart.fill(text), level)


def _investigations(chart: Chart, level: int) -> None:
    if chart.layout["labs_in_prose"] and not chart.long:
        write_lab_prose(chart, level)
        return
    chart.heading(chart.words["investigations"], level)
    if chart.long:
        write_lab_table(chart, choose_panels(chart, LONG_TABLE_PANELS))
        return
    for panel in choose_panels(chart, 2):
        chart.heading(chart.prose["panels"][panel], level + 1)
        write_lab_table(chart, [panel], most_rows=5)


def _assessment(chart: Chart, diagnoses: list[DiagnosisLabel]) -> None:
    write_diagnoses(chart, "diagnoses", diagnoses)
    chart.heading(chart.words["medications"])
    write_medications(chart, chart.layout["medication_style"])


def write_lab_report(chart: Chart) -> None:
    write_form(chart, f"{PATIENT} bed accession collection_date")
    if chart.planted or chart.rng.random() < 0.5:
        write_diagnosis_field(chart)
    chart.sheet.skip(0.3)
    write_lab_table(chart, choose_panels(chart, LONG_TABLE_PANELS if chart.long else 1))
    write_form(chart, "report_date doctor checker")
    chart.paragraph(chart.sentences("lab_remark", 1))


def write_prescription(chart: Chart) -> None:
    write_form(chart, f"{PATIENT} visit_date phone")
    write_diagnosis_field(chart)
    _divide(chart)
    chart.paragraph(allergy_sentence(chart))
    chart.sheet.line(chart.words["rx"], chart.sheet.size + 4, bold=True)
    write_medications(chart, chart.layout["prescription_style"])
    _sign(chart, "doctor checker")


def write_discharge_summary(chart: Chart) -> None:
    diagnoses = choose_diagnoses(chart, chart.rng.randint(2, 5))
    _head(chart, "bed birth_date admission_date discharge_date")
    write_diagnoses(chart, "admission_diagnoses", diagnoses[:1], "prose")
    chart.heading(chart.words["on_admission"])
    _history(chart, level=2)
    chart.section("past_history", mention_condition(chart, "denied", diagnoses) + allergy_sentence(chart), level=2)
    write_examination(chart, level=2)
    _investigations(chart, level=2)
    chart.section("course", chart.fill(chart.words["round"]) + chart.sentences("course", 4))
    write_diagnoses(chart, "discharge_diagnoses", diagnoses)
    chart.heading(chart.words["instructions"])
    chart.heading(chart.words["discharge_medications"], level=2)
    write_medications(chart, chart.layout["medication_style"])
    chart.heading(chart.words["advice"], level=2)
    chart.list_items([*chart.rng.sample(chart.prose["sentences"]["advice"], 2), chart.fill(chart.words["contact"])])
    _sign(chart, "doctor checker")


def write_admission_note(chart: Chart) -> None:
    diagnoses = choose_diagnoses(chart, chart.rng.randint(2, 4))
    _head(chart, "birth_date admission_date resident_id phone relative address")
    _history(chart)
    chart.heading(chart.words["past_history"])
    chart.section("illnesses", mention_condition(chart, "denied", diagnoses), level=2)
    chart.section("allergies", allergy_sentence(chart), level=2)
    chart.section("family_history", mention_condition(chart, "family", diagnoses))
    write_examination(chart)
    _investigations(chart, level=1)
    _assessment(chart, diagnoses)
    _sign(chart, "doctor")


def write_outpatient_note(chart: Chart) -> None:
    diagnoses = choose_diagnoses(chart, chart.rng.randint(1, 3))
    _head(chart, "visit_date phone")
    _history(chart)
    chart.section("past_history", "".join(mention_condition(chart, kind, diagnoses) for kind in ("denied", "family")))
    write_examination(chart)
    _assessment(chart, diagnoses)
    chart.section("advice", chart.fill(chart.words["contact"]))
    _sign(chart, "doctor")


def write_radiology_report(chart: Chart) -> None:
    study = chart.rng.choice(chart.prose["imaging"])
    _head(chart, "bed accession study", study=study["study"])
    label_field(chart, "findings", *write_measured_section(chart, "findings", study["findings"]))
    label_field(chart, "impression", study["impression"], chart.section("impression", study["impression"])[0])
    _sign(chart, "doctor checker report_date")


def write_pathology_report(chart: Chart) -> None:
    _head(chart, "accession collection_date")
    write_measured_section(chart, "gross", chart.prose["pathology"]["gross"])
    chart.section("microscopy", chart.sentences("microscopy", 2))
    write_diagnoses(chart, "pathology_diagnoses", choose_diagnoses(chart, 1, "pathology"), "prose")
    _sign(chart, "doctor checker report_date")


def write_front_sheet(chart: Chart) -> None:
    _head(chart, "inpatient birth_date resident_id phone email address relative admission_date discharge_date")
    diagnoses = choose_diagnoses(chart, chart.rng.randint(3, 7))
    if chart.language == "zh":
        write_front_sheet_grid(chart, diagnoses)
    else:
        write_diagnoses(chart, "discharge_diagnoses", diagnoses, "grid")
    chart.paragraph(allergy_sentence(chart))
    _sign(chart, "doctor checker")


def write_consent_form(chart: Chart) -> None:
    _head(chart, "bed")
    chart.heading(chart.words["risks"])
    chart.section("general_risks", chart.sentences("consent", 3), level=2)
    chart.section("special_risks", chart.sentences("consent", 2), level=2)
    chart.section("statement", chart.fill(chart.words["signed"]))
    _sign(chart, "doctor relative phone")


class DocumentType(NamedTuple):
    write: Callable[[Chart], None]
    id_kind: str
    paper: str = "paper"


DOCUMENT_TYPES = {
    "lab_report": DocumentType(write_lab_report, "inpatient", "lab_paper"),
    "prescription": DocumentType(write_prescription, "outpatient", "prescription_paper"),
    "discharge_summary": DocumentType(write_discharge_summary, "inpatient"),
    "admission_note": DocumentType(write_admission_note, "inpatient"),
    "outpatient_note": DocumentType(write_outpatient_note, "outpatient"),
    "radiology_report": DocumentType(write_radiology_report, "outpatient"),
    "pathology_report": DocumentType(write_pathology_report, "inpatient"),
    "front_sheet": DocumentType(write_front_sheet, "medical_record"),
    "other": DocumentType(write_consent_form, "inpatient"),
}
