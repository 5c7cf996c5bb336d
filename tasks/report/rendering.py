"""Turns figures into the page, its JSON, and the Markdown for Prefect's UI."""

import json
import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from chartlake.lake.layout import REPORTS
from chartlake.storage.base import Store
from chartlake.tasks.report import words
from chartlake.tasks.report.figures import Figures
from chartlake.tasks.report.grouping import FEWEST_PATIENTS
from chartlake.tasks.report.verdict import LEAST_PRECISION


class WrittenReport(NamedTuple):
    """The address of a stored report, and what it says in short."""

    uri: str
    markdown: str
    backlog: str
    """The verdict in English, if it is that values or pages await review."""


def as_html(figures: Figures, language: str) -> str:
    """Returns the report as one page that holds every language and opens in `language`."""
    return _render(
        "report.html", figures, opens_in=language, least_precision=LEAST_PRECISION, fewest_patients=FEWEST_PATIENTS
    )


def as_json(figures: Figures) -> str:
    return json.dumps(figures, ensure_ascii=False, allow_nan=False, indent=1) + "\n"


def store_report(store: Store, name: str, figures: Figures, language: str) -> WrittenReport:
    store.write(f"{REPORTS}/{name}/report.json", as_json(figures).encode())
    store.write(page := f"{REPORTS}/{name}/report.html", as_html(figures, language).encode())
    uri = store.uri_of(page)
    verdict = figures["verdict"]
    backlog = words.Messages("en").finding(verdict, "says") if verdict["level"] == "review" else ""
    return WrittenReport(uri, _render("summary.md", figures, opens_in=language, report_uri=uri), backlog)


def axis_top(largest: float) -> float:
    """Returns a round number for the top of a chart's axis, no smaller than `largest`."""
    power = 10.0 ** math.floor(math.log10(max(largest, 1)))
    return next(power * step for step in (2, 3, 4, 6, 8, 10) if power * step >= largest)


def _render(template: str, figures: Figures, **values: object) -> str:
    languages = [words.Messages(language) for language in words.LANGUAGES]
    return _environment().get_template(f"{template}.j2").render(f=figures, languages=languages, **values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=select_autoescape(disabled_extensions=["md.j2"], default=True),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": words.number, "percent": words.percent, "moment": words.moment, "top": axis_top}
    environment.filters["hours"] = words.hours
    return environment
