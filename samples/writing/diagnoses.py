"""Diagnoses with their codes, planted faults, and conditions that the patient is not said to have."""

from dataclasses import replace

from samples.drawing.forms import draw_form
from samples.labels import DiagnosisLabel
from samples.writing.chart import Chart
from samples.writing.content import Entry

PLANTS = ("invalid", "mismatched", "sex_conflict")
INVALID_CODES = ("I19.9", "J19.9", "K39.1", "E19.2", "N24.9", "C27.9", "I10.7", "K21.5", "E03.7")
SUSPECTED_SHARE = 0.25


def choose_diagnoses(chart: Chart, count: int, department: str | None = None) -> list[DiagnosisLabel]:
    """The principal one first. All have a code; whether it is printed is decided when they are written."""
    possible = [entry for entry in chart.entries("diagnoses") if entry["sex"] in {"", chart.cast.sex}]
    principal = chart.rng.choice(
        [entry for entry in possible if entry["department"] == (department or chart.department)]
    )
    principal = next((entry for entry in possible if entry["who"] == chart.visit.diagnosis), principal)
    others = chart.rng.sample([entry for entry in possible if entry is not principal], count - 1)
    diagnoses = [_diagnose(chart, entry) for entry in (principal, *others)]
    if chart.planted:
        diagnoses[-1] = _plant(chart, diagnoses[-1])
    return diagnoses


def _diagnose(chart: Chart, entry: Entry) -> DiagnosisLabel:
    code = entry[chart.labels.icd_edition]
    text = chart.rng.choice(entry[chart.language].split(";"))
    return DiagnosisLabel(text=text, printed_code=_spell_code(chart, code), right_code=code)


def _spell_code(chart: Chart, code: str) -> str:
    """Chinese national editions extend a WHO code to six digits."""
    if chart.language != "zh":
        return code
    return f"{code}00" if "." in code else f"{code}.x00"


def _plant(chart: Chart, diagnosis: DiagnosisLabel) -> DiagnosisLabel:
    entries = chart.entries("diagnoses")
    if chart.planted == "sex_conflict":
        impossible = chart.rng.choice([entry for entry in entries if entry["sex"] not in {"", chart.cast.sex}])
        return replace(_diagnose(chart, impossible), right_code=None, planted=chart.planted)
    chapter = (diagnosis.right_code or "")[:1]
    unrelated = [
        entry[chart.labels.icd_edition] for entry in entries if not entry["sex"] and entry["who"][0] != chapter
    ]
    code = chart.rng.choice(INVALID_CODES if chart.planted == "invalid" else unrelated)
    return replace(diagnosis, printed_code=_spell_code(chart, code), planted=chart.planted)


def mention_condition(chart: Chart, kind: str, stated: list[DiagnosisLabel]) -> str:
    """Words on a `denied`, `family` or `suspected` condition that is none of the stated ones."""
    taken = {(diagnosis.right_code or "")[:3] for diagnosis in stated}
    entries = [entry for entry in chart.entries("diagnoses") if not entry["sex"] and entry["who"][:3] not in taken]
    name = chart.rng.choice(entries)[chart.language].split(";")[-1]
    return chart.decoy(kind, name if name.isupper() or chart.words[kind][0] == "{" else name[0].lower() + name[1:])


def _as_printed(chart: Chart, diagnoses: list[DiagnosisLabel], coded: bool) -> tuple[list[DiagnosisLabel], list[str]]:
    if not (coded or chart.planted or chart.layout["print_codes"]):
        return [replace(row, printed_code=None) for row in diagnoses], [row.text for row in diagnoses]
    return diagnoses, [chart.layout["diagnosis_code"].format(text=row.text, code=row.printed_code) for row in diagnoses]


def write_diagnosis_field(chart: Chart) -> None:
    """The one line on a request form or a prescription."""
    diagnoses, items = _as_printed(chart, choose_diagnoses(chart, 1), coded=False)
    entry = chart.words["clinical_diagnosis"], items[0]
    style = chart.form_style
    if chart.sheet.measure(style.spell(entry[0]) + entry[1]) + 2 * chart.sheet.size < chart.sheet.body_width:
        pages = draw_form(chart.sheet, [entry], style)
    else:
        pages = chart.sheet.paragraph(entry[1], lead=f"{entry[0]}: ")[:1]
    _label(chart, diagnoses, pages, with_roles=False)


def write_diagnoses(chart: Chart, heading: str, diagnoses: list[DiagnosisLabel], style: str | None = None) -> None:
    """`style` is `list`, `prose`, `roles`, `table` or the front sheet's `grid`."""
    style = style or chart.layout["diagnosis_style"]
    diagnoses, items = _as_printed(chart, diagnoses, coded=style in {"table", "grid"})
    roles = [chart.words["other_diagnosis" if index else "principal_diagnosis"] for index in range(len(items))]
    columns = chart.layout["diagnosis_columns"]
    if style == "prose":
        if len(items) > 1 and chart.rng.random() < 0.5:
            items = [f"{number}.{'' if chart.language == 'zh' else ' '}{item}" for number, item in enumerate(items, 1)]
        pages = chart.run_together(items, chart.layout["diagnosis_separator"], heading)
    else:
        chart.heading(chart.words[heading])
    if style == "list":
        suspected = [mention_condition(chart, "suspected", diagnoses)] if chart.rng.random() < SUSPECTED_SHARE else []
        pages = chart.list_items(items + suspected)[: len(items)]
    elif style == "roles":
        colon = "：" if chart.language == "zh" else ": "
        pages = [chart.paragraph(role + colon + item)[0] for role, item in zip(roles, items, strict=True)]
    elif style != "prose":
        rows = [
            {"number": str(number), "role": role, "text": row.text, "code": row.printed_code or ""}
            | {"condition": chart.words["condition"]}
            for number, (role, row) in enumerate(zip(roles, diagnoses, strict=True), 1)
        ]
        pages = chart.records_table("diagnosis", columns, rows, rules="grid" if style == "grid" else None)
    _label(chart, diagnoses, pages, with_roles=style == "roles" or (style in {"table", "grid"} and "role" in columns))


def write_front_sheet_grid(chart: Chart, diagnoses: list[DiagnosisLabel]) -> None:
    """The national front sheet's grid: the roles are prefixes inside the cells, and spare rows stay empty."""
    words = chart.words
    prefixes = [f"{words['principal_diagnosis']}：", f"{words['other_diagnosis']}：", *[""] * len(diagnoses)]
    rows = [
        [prefix + row.text, row.printed_code or "", words["condition"]]
        for prefix, row in zip(prefixes, diagnoses, strict=False)
    ]
    header = [words["discharge_diagnoses"], words["diagnosis"]["code"], words["diagnosis"]["condition"]]
    pages = chart.table(header, [*rows, ["", "", ""]], two_panels=chart.layout["lab_two_panels"], rules="grid")
    _label(chart, diagnoses, pages[:-1], with_roles=True)


def _label(chart: Chart, diagnoses: list[DiagnosisLabel], pages: list[int], with_roles: bool) -> None:
    for index, (diagnosis, page) in enumerate(zip(diagnoses, pages, strict=True)):
        role = ("other" if index else "principal") if with_roles else None
        chart.labels.diagnoses.append(replace(diagnosis, **chart.place(page), role=role))
