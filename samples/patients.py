"""Fictional patients with several dated records each."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from random import Random

from samples.records import Record, make_record
from samples.writing.chart import Visit
from samples.writing.content import LANGUAGES, choose_layout, load_prose
from samples.writing.people import Cast, fill_pattern, invent_cast

_VISITS = (
    ("lab_report", "kidney"),
    ("outpatient_note", None),
    ("lab_report", "lipids"),
    ("lab_report", "kidney"),
    ("prescription", None),
)
_DIABETES = "E11.9"


@dataclass(frozen=True, slots=True)
class Patient:
    number: str
    """The medical record number. Chinese records print another number, which changes with each visit."""
    records: dict[date, Record]
    """By the day of the visit, in order."""


def make_patient(seed: int, family: str = "development") -> Patient:
    """Even seeds are Chinese. About half have diabetes. Each record has a layout of its own."""
    rng, language = Random(f"patient-{family}-{seed}"), LANGUAGES[seed % len(LANGUAGES)]
    id_format = choose_layout(rng, family, language, {})["id_format"]
    cast = invent_cast(rng, language, load_prose(language), id_format)
    diagnosis = _DIABETES if rng.random() < 0.5 else None
    records = {}
    for index, (doc_type, panel) in enumerate(_VISITS):
        cast = _next_visit(rng, cast, id_format, changes_numbers=language == "zh")
        results = {"CREA": str(rng.randint(60, 190)), "HbA1c": f"{rng.uniform(5.2, 9.5):.1f}"}
        visit = Visit(cast=cast, panel=panel, results=results, diagnosis=diagnosis)
        records[cast.admission_date] = make_record(len(_VISITS) * seed + index, doc_type, language, family, visit=visit)
    return Patient(cast.ids["medical_record"], records)


def _next_visit(rng: Random, cast: Cast, id_format: str, *, changes_numbers: bool) -> Cast:
    day, born = cast.admission_date + timedelta(rng.randint(20, 120)), cast.birth_date
    numbers = {kind: fill_pattern(rng, id_format) for kind in ("inpatient", "outpatient") if changes_numbers}
    age = day.year - born.year - ((day.month, day.day) < (born.month, born.day))
    return replace(cast, admission_date=day, discharge_date=day, age=age, ids=cast.ids | numbers)
