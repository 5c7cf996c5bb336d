"""Turns a timeline into text, JSON or one HTML file that loads nothing."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from rich.cells import cell_len

from chartlake.apps.patient.sections import Summary, Table
from chartlake.lake.timeline import Timeline
from chartlake.tables import rows_as_json
from chartlake.tasks.report.words import LANGUAGES

_WIDEST_PADDING = 40


def as_html(timeline: Timeline, language: str) -> str:
    """The page holds every language, and opens in `language`."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    summaries = [Summary(timeline, each) for each in LANGUAGES]
    return environment.get_template("patient.html.j2").render(summaries=summaries, opens_in=language)


def as_json(timeline: Timeline) -> str:
    about = {"pseudonyms": timeline.pseudonyms, **timeline.identity, "gaps": timeline.gaps, "notes": timeline.notes}
    return rows_as_json(about | timeline.rows)


def as_text(timeline: Timeline, language: str) -> str:
    summary = Summary(timeline, language)
    lines = [
        _one_line(f"{summary.word('title')}  {summary.patient}"),
        f"{summary.word('pseudonym')}: {', '.join(summary.pseudonyms)}",
        summary.word("caution"),
    ]
    if summary.notes:
        lines += ["", summary.word("notes"), *(f"  ! {note}" for note in summary.notes)]
    for section in summary.sections:
        lines += ["", summary.word(section.name)]
        lines += [line for table in section.tables for line in _lines(table, summary)]
        lines += [] if section.tables else [f"  {summary.word(section.if_empty)}"]
    return "\n".join(lines)


def _lines(table: Table, summary: Summary) -> list[str]:
    columns = table.columns
    rows = [[*map(summary.word, columns)], *([_one_line(row[name]) for name in columns] for row in table.rows)]
    widths = [min(_WIDEST_PADDING, max(map(cell_len, cells))) for cells in zip(*rows, strict=True)]
    padded = ([cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)] for row in rows)
    caption = [f"  {_one_line(table.caption)}"] if table.caption else []
    return caption + [f"{'    ' if caption else '  '}{'  '.join(cells)}".rstrip() for cells in padded]


def _one_line(text: str) -> str:
    """A document's text must not be able to pose as a further line."""
    return " ".join(text.split())
