"""Orders for drugs, and mentions of drugs that are not orders."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal

from samples.drawing.tables import TableStyle, draw_table
from samples.labels import MedicationLabel, Mention
from samples.writing.chart import Chart
from samples.writing.content import Entry

HERBS_IN_A_ROW = 3
STOPPED_SHARE = 0.4


def write_medications(chart: Chart, style: str) -> None:
    """`style` is `list`, `two-line`, `table`, `prose` or `herbal`."""
    if style == "herbal":
        _write_herbs(chart)
        return
    drugs = [drug for drug in chart.entries("drugs") if drug["form"] != "herb"]
    stopped, *orders = (_order(chart, drug) for drug in chart.rng.sample(drugs, chart.rng.randint(4, 6)))
    if style == "table":
        columns = chart.layout["medication_columns"]
        rows = [{**order, "number": str(number)} for number, order in enumerate(orders, 1)]
        printed, pages = columns.split(), chart.records_table("medication", columns, rows)
    else:
        template = chart.layout["medication_two_lines" if style == "two-line" else "medication_line"]
        items, printed = [template.format(**order) for order in orders], re.findall(r"{(\w+)}", template)
        separator = "；" if chart.language == "zh" else "; "
        pages = chart.run_together(items, separator) if style == "prose" else chart.list_items(items)
    _label(chart, orders, printed, pages)
    if chart.rng.random() < STOPPED_SHARE:
        chart.paragraph(chart.words["stopped"].format(**stopped))
        chart.labels.decoys.append(Mention("stopped", stopped["name"]))


def allergy_sentence(chart: Chart) -> str:
    return chart.decoy("allergy", chart.rng.choice(chart.prose["allergens"]))


def _order(chart: Chart, drug: Entry) -> Entry:
    rng, strength = chart.rng, drug[f"strength_{chart.language}"]
    units = Decimal(rng.choice(drug["units_per_dose"].split()))
    unit = strength.lstrip("0123456789.")
    amount = f"{(Decimal(strength.removesuffix(unit)) * units).normalize():f}{unit}"
    one, several = chart.prose["forms"][drug["form"]]
    gap = "" if chart.language == "zh" else " "
    countable = drug["form"] != "injection" and units == int(units)
    count = f"{units}{gap}{one if units == 1 else several}" if countable else amount
    return {
        "name": drug[chart.language],
        "strength": strength,
        "amount": amount,
        "count": count,
        # The dose of "take 1 tablet" is the tablet's strength.
        "counted_dose": strength if chart.language == "en" and units == 1 else count,
        "form": one,
        "pack": f"{rng.choice([7, 14, 20, 28, 30])}{gap}{several}",
        "route": chart.layout["routes"][drug["route"]],
        "frequency": chart.layout["frequencies"][rng.choice(drug["frequencies"].split())],
        "days": chart.words["days"].format(rng.choice([3, 5, 7, 14])),
    }


def _label(chart: Chart, orders: Sequence[Entry], printed: Collection[str], pages: Sequence[int]) -> None:
    chart.labels.medications += [
        MedicationLabel(
            **chart.place(page),
            name=order["name"],
            dose=order["counted_dose" if "count" in printed else "amount"],
            **{key: order[key] for key in ("strength", "route", "frequency") if key in printed},
        )
        for order, page in zip(orders, pages, strict=True)
    ]


def _write_herbs(chart: Chart) -> None:
    herbs = [drug for drug in chart.entries("drugs") if drug["form"] == "herb"]
    orders = [
        {"name": herb["zh"], "amount": chart.rng.choice(herb["units_per_dose"].split()) + "g"}
        for herb in chart.rng.sample(herbs, HERBS_IN_A_ROW * chart.rng.randint(2, 4))
    ]
    cells = [chart.layout["herb"].format(**order) for order in orders]
    rows = [cells[start : start + HERBS_IN_A_ROW] for start in range(0, len(cells), HERBS_IN_A_ROW)]
    pages = draw_table(chart.sheet, None, rows, TableStyle(rules="none"))
    _label(chart, orders, ["amount"], [page for page in pages for _ in range(HERBS_IN_A_ROW)])
    chart.paragraph(chart.prose["cycle"])
