"""Lays a timeline out as titled tables of text in one language, which both the terminal and the page show."""

import os.path
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from chartlake.apps.patient.plots import Plot, plot_of
from chartlake.lake.timeline import Timeline, series_of
from chartlake.records.clinical import DateKind
from chartlake.tables import Row
from chartlake.tasks.report.words import LANGUAGES, Messages


@dataclass(frozen=True)
class Table:
    """Rows of text by column name. A column that no row fills is left out."""

    rows: Sequence[dict[str, str]]
    caption: str = ""
    plot: Plot | None = None
    is_doubtful: bool = False

    @property
    def columns(self) -> list[str]:
        return [name for name in self.rows[0] if any(row[name] for row in self.rows)]


@dataclass(frozen=True)
class Section:
    """A part of the summary. `name` is the key of its title."""

    name: str
    tables: list[Table] = field(default_factory=list)
    if_empty: str = ""
    """The key of what it says without tables. With none, an empty section is left out."""


class Summary:
    """A timeline's texts in one language."""

    def __init__(self, timeline: Timeline, language: str) -> None:
        self.language = language
        self.pseudonyms = timeline.pseudonyms
        self.notes = [gap.note(count, language) for gap, count in timeline.gaps.items()]
        self._rows, self._identity = timeline.rows, timeline.identity
        self._messages = Messages(language)
        folders = [row["source_uri"].rpartition("/")[0] + "/" for row in self._rows["documents"]]
        # `commonpath` would spoil `s3://`.
        self._shared_folder = os.path.commonprefix(folders).rpartition("/")[0] + "/"  # noqa: RUF071

    def word(self, name: str) -> str:
        return str(_words()[name][LANGUAGES.index(self.language)])

    @property
    def patient(self) -> str:
        """Where documents disagree, every value is shown."""
        names, sexes, births = (self._identity[name] for name in ("patient_name", "sex", "birth_date"))
        parts = [names, [self.word(sex) if sex in _words() else sex for sex in sexes], births]
        name, sex, birth = (" / ".join(values) for values in parts)
        return ", ".join(filter(None, [name, sex, birth and f"{self.word('born')} {birth}"]))

    @property
    def sections(self) -> list[Section]:
        rows = self._rows
        plotted, others = self._results()
        sections = [
            Section("allergies", _table(map(self._mention, rows["allergies"])), "no_allergies"),
            Section("orders", self._latest_lists(), "no_orders"),
            Section("stopped", _table(self._mention(row, self._value(row["assertion"])) for row in rows["stopped"])),
            Section("diagnoses", _table(self._diagnoses()), "none"),
            Section("results", plotted, "" if others else "none"),
            Section("single_results" if plotted else "results", others),
            Section("earlier_orders", _table(map(self._earlier_order, rows["earlier_orders"]))),
            Section("review", _table(map(self._doubt, rows["review"]), is_doubtful=True)),
            Section("documents", _table(map(self._document, rows["documents"]))),
        ]
        return [section for section in sections if section.tables or section.if_empty]

    def _latest_lists(self) -> list[Table]:
        lists = groupby(self._rows["orders"], lambda row: (row["clinical_date"], row["heading"], row["document_id"]))
        tables = [
            Table([self._order(row) for row in orders], "  ".join(filter(None, [str(day), heading])))
            for (day, heading, _), orders in lists
        ]
        if doubts := [row for row in self._rows["review"] if row["in_latest_list"]]:
            caption = f"{doubts[0]['clinical_date']}  {self.word('review')}"
            tables.append(Table([self._doubt(row) | {"date": ""} for row in doubts], caption, is_doubtful=True))
        return tables

    def _order(self, row: Row) -> dict[str, str]:
        printed = {name: row[name] or "" for name in ("dose", "strength", "route", "frequency", "duration")}
        strength = "" if row["strength"] == row["dose"] else printed["strength"]
        return {"drug": row["name"], **printed, "strength": strength, "source": self._source(row)}

    def _earlier_order(self, row: Row) -> dict[str, str]:
        return {"date": self._date(row), "heading": row["heading"] or "", **self._order(row)}

    def _mention(self, row: Row, state: str = "") -> dict[str, str]:
        return {"text": row["text"], "state": state, "date": self._date(row), "source": self._source(row)}

    def _diagnoses(self) -> Iterable[dict[str, str]]:
        """One line for each wording and code, with the source that lists it last."""
        listings: dict[tuple[str, str | None], list[Row]] = {}
        for row in self._rows["diagnoses"]:
            listings.setdefault((row["text"].casefold(), row["code"]), []).append(row)
        for last, *earlier in listings.values():
            first = min(filter(None, (row["clinical_date"] for row in (last, *earlier))), default=None)
            yield {
                "diagnosis": last["text"],
                "code": last["code"] or "",
                "since": str(first or ""),
                "last": self._date(last),
                "heading": last["heading"] or "",
                "source": self._source(last),
            }

    def _results(self) -> tuple[list[Table], list[Table]]:
        plotted, others = [], []
        for _, series in groupby(self._rows["results"], series_of):
            results = list(series)
            if plot := plot_of(results):
                rows = [self._result(row, plot.is_converted) for row in results]
                plotted.append(Table(rows, self._test(results[-1]), plot))
            else:
                others += [{"test": self._test(row), **self._result(row, False)} for row in results]
        return plotted, _table(others)

    def _test(self, result: Row) -> str:
        name = result["name"] if self.language == "zh" else result["standard_name"] or result["name"]
        return f"{name} ({self._value(result['specimen'])})" if result["specimen"] not in (None, "blood") else str(name)

    def _result(self, row: Row, with_standard: bool) -> dict[str, str]:
        own_time = row["collected"] if row["clinical_date_kind"] != DateKind.RESULT else None
        has_standard = with_standard and row["standard_value"] is not None
        standard = f"{row['comparator'] or ''}{_rounded(row['standard_value'])}" if has_standard else ""
        return {
            "date": self._date(row) + (f" ({own_time})" if own_time else ""),
            "value": " ".join(filter(None, [row["value"], row["unit"], row["interpretation"]])),
            "state": self._value(row["flag"] or ""),
            "standard": standard and f"{standard} {row['standard_unit']}",
            "reference": row["reference"] or "",
            "source": self._source(row),
        }

    def _doubt(self, row: Row) -> dict[str, str]:
        is_coded = self.language == "zh" and row["reason_codes"]
        reasons = map(self._messages.reason, row["reason_codes"]) if is_coded else row["reasons"]
        about = {"read_as": row["read_as"], "state": self.word("not_accepted"), "reasons": "; ".join(reasons)}
        return about | {"date": self._date(row), "source": self._source(row)}

    def _document(self, row: Row) -> dict[str, str]:
        return {
            "date": self._date(row),
            "doc_type": self._messages.name("doc_type", row["doc_type"]) if row["doc_type"] else "",
            "state": self._messages.name("statuses", row["status"]),
            "source": row["source_uri"],
        }

    def _date(self, row: Row) -> str:
        return str(row["clinical_date"] or self.word("undated"))

    def _source(self, row: Row) -> str:
        return f"{row['source_uri'].removeprefix(self._shared_folder)} {self.word('page').format(row['page_number'])}"

    def _value(self, value: str) -> str:
        texts = _words()["values"].get(value)
        return str(texts[LANGUAGES.index(self.language)]) if texts else value


def _rounded(value: float) -> str:
    """Four significant digits, and no exponent for an ordinary count."""
    return f"{float(f'{value:.4g}'):.10g}"


def _table(rows: Iterable[dict[str, str]], is_doubtful: bool = False) -> list[Table]:
    return [Table(found, is_doubtful=is_doubtful)] if (found := list(rows)) else []


@cache
def _words() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
