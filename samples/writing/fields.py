"""Form fields, vital signs and lesion sizes."""

from datetime import date, timedelta

from samples.drawing.forms import draw_form
from samples.labels import FieldLabel, Mention
from samples.writing.chart import Chart
from samples.writing.people import fill_pattern

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
ID_KINDS = ("inpatient", "outpatient", "medical_record")
MAY_BE_BLANK = ("bed", "department", "phone", "accession", "email")
UNLABELLED = ("bed", "accession", "phone", "address", "email", "relative", "doctor", "checker", "study")
BLANK_SHARE = 0.15


def write_form(chart: Chart, keys: str, **given: str) -> None:
    """`keys` are words of the layout; `id` stands for the kind of number that this document goes by."""
    names = [chart.id_kind if key == "id" else key for key in keys.split()]
    # English records have a single patient number and no resident number.
    names = [name for name in names if name in chart.words]
    if chart.language == "en":
        names = [name for name in names if name == chart.id_kind or name not in ID_KINDS]
    values = [(given[name],) * 2 if name in given else _spell(chart, name) for name in names]
    entries = [(chart.words[name], printed) for name, (printed, _) in zip(names, values, strict=True)]
    pages = draw_form(chart.sheet, entries, chart.form_style)
    for name, (printed, value), page in zip(names, values, pages, strict=True):
        if name in ID_KINDS:
            kind = name if chart.language == "zh" else "medical_record"
            label_field(chart, "patient_id", value, page, id_kind=kind)
        elif printed and name not in UNLABELLED:
            label_field(chart, name, value, page, printed)


def label_field(
    chart: Chart, name: str, value: str, page: int, printed: str | None = None, id_kind: str | None = None
) -> None:
    label = FieldLabel(**chart.place(page), name=name, value=value, raw_text=printed or value, id_kind=id_kind)
    chart.labels.fields.append(label)


def _spell(chart: Chart, name: str) -> tuple[str, str]:
    """The value as printed, and in its plain form."""
    cast, rng = chart.cast, chart.rng
    if name in MAY_BE_BLANK and rng.random() < BLANK_SHARE:
        return "", ""
    dates = {
        "birth_date": cast.birth_date,
        "admission_date": cast.admission_date,
        "visit_date": cast.admission_date,
        "collection_date": cast.admission_date,
        "report_date": cast.admission_date + timedelta(1),
        "discharge_date": cast.discharge_date,
    }
    if name in dates:
        printed = _spell_date(chart, dates[name])
        if name == "birth_date":
            chart.labels.identifiers.append(Mention(name, printed))
        else:
            printed += chart.layout["time"].format(hour=rng.randint(7, 17), minute=rng.randrange(60))
        return printed, dates[name].isoformat()
    if name == "sex":
        return chart.words[cast.sex], cast.sex
    if name == "age":
        return chart.layout["age"].format(cast.age), str(cast.age)
    plain = {
        **cast.ids,
        "patient_name": cast.patient,
        "department": chart.prose["departments"][chart.department][0],
        "bed": str(rng.randint(1, 60)),
        "accession": fill_pattern(rng, "2#####"),
    }
    value = plain.get(name) or getattr(cast, name)
    if name == "accession":
        chart.labels.identifiers.append(Mention("specimen_number", value))
    return value, value


def _spell_date(chart: Chart, day: date) -> str:
    month = MONTHS[day.month - 1]
    return str(chart.layout["date"]).format(y=day.year, m=day.month, d=day.day, month=month, mon=month[:3])


def write_examination(chart: Chart, level: int = 1) -> None:
    rng = chart.rng
    diastolic = rng.randint(58, 102)
    vitals = {
        "temperature": f"{rng.uniform(36, 38.9):.1f}",
        "pulse": str(rng.randint(54, 118)),
        "respiratory_rate": str(rng.randint(14, 24)),
        "blood_pressure": f"{diastolic + rng.randint(35, 70)}/{diastolic}",
    }
    gap = "" if chart.language == "zh" else " "
    text = chart.layout["vitals"].format(**vitals) + gap + chart.sentences("examination", 3)
    pages = chart.section("examination", text, level)
    for name, value in vitals.items():
        label_field(chart, name, value, pages[text.index(value)])


def write_measured_section(chart: Chart, key: str, template: str) -> tuple[str, int]:
    """A section that gives a lesion's size. Returns its text and its first page."""
    short = chart.rng.randint(3, 28)
    long = short + chart.rng.randint(1, 15)
    size = chart.layout["lesion_size"].format(a=long, b=short, a_cm=long / 10, b_cm=short / 10)
    text = template.format(size=size)
    pages = chart.section(key, text)
    label_field(chart, "lesion_size", size, pages[text.index(size)])
    return text, pages[0]
