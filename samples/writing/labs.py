"""Test results, as tables and in prose."""

from collections.abc import Sequence
from random import Random

from samples.labels import LabLabel
from samples.writing.chart import Chart
from samples.writing.content import Entry

ABNORMAL_SHARE = 0.22
FLAGS = ("high", "low", "abnormal")


def choose_panels(chart: Chart, count: int) -> list[str]:
    if chart.visit.panel and count == 1:
        return [chart.visit.panel]
    return chart.rng.sample(list(chart.prose["panels"]), count)


def write_lab_table(chart: Chart, panels: Sequence[str], most_rows: int | None = None) -> None:
    """Several panels share the table, each under a row with its name."""
    layout, results, rows = chart.layout, list[Entry](), list[Entry | str]()
    columns = layout["lab_columns"]
    for panel in panels:
        if len(panels) > 1:
            rows.append(chart.prose["panels"][panel])
        for result in _run_panel(chart, panel, most_rows, joined_unit="+unit" in columns):
            results.append(result)
            row = {**result, "number": str(len(results))}
            if layout["lab_method_lines"] and "method" not in columns:
                row["name"] += f"\n({result['method']})"
            rows.append(row)
    two_panels = layout["lab_two_panels"] and len(panels) == 1
    if two_panels:
        columns = " ".join(column for column in columns.split() if column not in {"code", "method", "previous"})
    _label(chart, results, chart.records_table("lab", columns, rows, two_panels=two_panels))


def write_lab_prose(chart: Chart, level: int) -> None:
    panel = chart.rng.choice([panel for panel in chart.prose["panels"] if panel != "urine"])
    results = [{**result, "reference": "", "meaning": ""} for result in _run_panel(chart, panel, 4, joined_unit=True)]
    chart.heading(chart.words["investigations"], level)
    items = ["{name} {value} {unit}".format(**result).strip() for result in results]
    _label(chart, results, chart.run_together(items, "，" if chart.language == "zh" else "; "))


def _label(chart: Chart, results: Sequence[Entry], pages: Sequence[int]) -> None:
    chart.labels.lab_results += [
        LabLabel(
            **chart.place(page),
            name=result["name"],
            value=result["value"],
            unit=result["unit"] or None,
            reference=result["reference"] or None,
            flag=result["meaning"] or None,
        )
        for result, page in zip(results, pages, strict=True)
    ]


def _run_panel(chart: Chart, panel: str, most_rows: int | None, joined_unit: bool) -> list[Entry]:
    tests = [test for test in chart.entries("tests") if test["panel"] == panel]
    count = min(most_rows or len(tests), len(tests) - chart.rng.randrange(2))
    marks = dict(zip(FLAGS, chart.layout["flags"], strict=True))
    # Without a sign between them, "6.5 10^9/L" would be no real report's spelling.
    power = "×10^" if joined_unit and chart.layout["power"][0] == "1" else chart.layout["power"]
    results = []
    given = {index for index, test in enumerate(tests) if test["code"] in chart.visit.results}
    for index in sorted({*chart.rng.sample(range(len(tests)), count), *given}):
        test = tests[index]
        value, meaning = _measure(chart, test)
        if index in given:
            value = chart.visit.results[test["code"]]
            meaning = "high" if float(value) > float(test["high"]) else "low" * (float(value) < float(test["low"]))
        results.append(
            {
                "code": test["code"],
                "name": test[chart.language],
                "value": value,
                "previous": _measure(chart, test)[0],
                "flag": marks.get(meaning, ""),
                "meaning": meaning if marks.get(meaning) else "",
                "unit": test["unit"].replace("10^", power).replace("μ", chart.layout["micro"]),
                "reference": _reference(chart, test),
                "method": chart.prose["methods"][test["method"]],
            }
        )
    return results


def _reference(chart: Chart, test: Entry) -> str:
    low, high = test["low"], test["high"]
    if low and high:
        return str(chart.layout["range"].format(low, high))
    if low or high:
        return f">{low}" if low else f"<{high}"
    return str(chart.layout["grades"][0])


def _measure(chart: Chart, test: Entry) -> tuple[str, str]:
    """A value, and the flag that it deserves."""
    rng, kind = chart.rng, test["kind"]
    abnormal = kind != "steady" and rng.random() < ABNORMAL_SHARE
    if kind in {"graded", "binary"}:
        negative, positive, *grades = chart.layout["grades"]
        return (positive if kind == "binary" else rng.choice(grades), "abnormal") if abnormal else (negative, "")
    if kind == "span":
        start = int(test["high"]) + rng.randint(1, 9) if abnormal else rng.randint(0, int(test["high"]) - 2)
        return f"{start}-{start + 2}", "high" if abnormal else ""
    decimals = len((test["high"] or test["low"]).partition(".")[2])
    if kind == "trace" and not abnormal and rng.random() < 0.5:
        return f"<{float(test['high']) / 10:.{decimals}f}", ""
    number, flag = _draw_number(rng, test, abnormal, step=10**-decimals)
    return f"{number:.{decimals}f}", flag


def _draw_number(rng: Random, test: Entry, abnormal: bool, step: float) -> tuple[float, str]:
    low = float(test["low"] or float(test["high"]) / 5)
    high = float(test["high"] or low * 1.5)
    if not abnormal:
        return rng.uniform(low + step, high - step), ""
    beyond = step + (high - low) * rng.uniform(0.02, 0.55)
    if test["low"] and low - beyond > step and (not test["high"] or rng.random() < 0.4):
        return low - beyond, "low"
    return high + beyond, "high"
