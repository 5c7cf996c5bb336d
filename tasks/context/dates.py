"""Gives every row the type and the date of its part of the document."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.records.clinical import DateKind, DocType, RowStatus
from chartlake.tables import EXTRACTED_TABLES, Tables, columns_of, with_column
from chartlake.tasks.clinical.dates import puts_day_first
from chartlake.tasks.context.result_dates import UNDATED, Dated, date_of_result

_OF_A_SPECIMEN = (DateKind.COLLECTION, DateKind.EXAM, DateKind.REPORT, DateKind.DOCUMENT, DateKind.VISIT)
_OF_A_STAY = (DateKind.DISCHARGE, DateKind.DOCUMENT, DateKind.REPORT, DateKind.ADMISSION, DateKind.VISIT)
_OF_A_VISIT = (DateKind.VISIT, DateKind.DOCUMENT, DateKind.REPORT, DateKind.EXAM)
_OF_ANY = (*_OF_A_VISIT, DateKind.COLLECTION, DateKind.DISCHARGE, DateKind.ADMISSION)
_PREFERRED: dict[str, Sequence[DateKind]] = {
    DocType.LAB_REPORT: _OF_A_SPECIMEN,
    DocType.PATHOLOGY_REPORT: _OF_A_SPECIMEN,
    DocType.RADIOLOGY_REPORT: (DateKind.EXAM, *_OF_A_SPECIMEN),
    DocType.DISCHARGE_SUMMARY: _OF_A_STAY,
    DocType.FRONT_SHEET: _OF_A_STAY,
    DocType.ADMISSION_NOTE: (DateKind.ADMISSION, *_OF_A_VISIT),
    DocType.OUTPATIENT_NOTE: _OF_A_VISIT,
    DocType.PRESCRIPTION: _OF_A_VISIT,
}
_KINDS = {f"{kind}_date": kind for kind in _OF_ANY}


@dataclass(slots=True)
class _Part:
    doc_type: str | None = None
    dated: Dated = UNDATED
    printed: defaultdict[DateKind, set[date]] = field(default_factory=lambda: defaultdict(set))
    day_first: bool | None = None

    @property
    def sure(self) -> dict[DateKind, date]:
        """Two dates of one kind leave open which a row has."""
        return {kind: min(days) for kind, days in self.printed.items() if len(days) == 1}


def with_dates(tables: Tables) -> Tables:
    """Fills `doc_type`, `clinical_date` and `clinical_date_kind` from accepted fields and what the site said."""
    parts = _parts(tables)
    pages = columns_of(tables["pages"], "document_id", "page_number", "part")
    by_page = {(document, page): parts[document][part] for document, page, part in pages}
    filled = {"pages": with_column(tables["pages"], "doc_type", [parts[d][part].doc_type for d, _, part in pages])}
    for name in (*EXTRACTED_TABLES, "chunks"):
        places = columns_of(tables[name], "document_id", "page_start" if name == "chunks" else "page_number")
        own = [by_page.get(place) or _Part() for place in places]
        dates = [part.dated for part in own]
        if name == "lab_results":
            dates = [
                date_of_result(when, part.dated, part.sure, part.day_first) if when else part.dated
                for when, part in zip(tables[name]["collected"].to_pylist(), own, strict=True)
            ]
        filled[name] = _filled(tables[name], [part.doc_type for part in own], dates)
    types, dates = [], []
    for document, found, told, day in columns_of(
        tables["documents"], "document_id", "doc_type", "site_doc_type", "site_date"
    ):
        known = [part.dated for part in parts[document].values() if part.dated.day]
        types.append(told or found)
        dates.append(Dated(day, DateKind.SITE) if day else max(known, default=UNDATED))
    return {**tables, **filled, "documents": _filled(tables["documents"], types, dates)}


def _parts(tables: Tables) -> defaultdict[str, defaultdict[int, _Part]]:
    parts: defaultdict[str, defaultdict[int, _Part]] = defaultdict(lambda: defaultdict(_Part))
    results = tables["lab_results"]
    with_own_dates = set(columns_of(results.filter(pc.field("collected").is_valid()), "document_id", "part"))
    texts: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
    for document, number, doc_type, text in columns_of(tables["pages"], "document_id", "part", "doc_type", "text"):
        parts[document][number].doc_type = doc_type
        if (document, number) in with_own_dates:
            texts[document, number].append(text or "")
    for (document, number), pages in texts.items():
        parts[document][number].day_first = puts_day_first(pages)
    is_sure = pc.field("name").isin(list(_KINDS)) & (pc.field("status") == RowStatus.ACCEPTED.value)
    sure = tables["fields"].filter(is_sure & pc.field("value").is_valid())
    for document, number, name, value in columns_of(sure, "document_id", "part", "name", "value"):
        parts[document][number].printed[_KINDS[name]].add(date.fromisoformat(value))
    for document, doc_type, day in columns_of(tables["documents"], "document_id", "site_doc_type", "site_date"):
        for part in parts[document].values():
            _settle(part, doc_type, day, is_whole=len(parts[document]) == 1)
    return parts


def _settle(part: _Part, site_type: str | None, site_date: date | None, *, is_whole: bool) -> None:
    """What the site says of a file holds for a single document. In a bundle it only fills what a part lacks."""
    if site_type and (is_whole or part.doc_type == DocType.OTHER):
        part.doc_type = site_type
    sure = part.sure
    kind = next((kind for kind in _PREFERRED.get(part.doc_type or "", _OF_ANY) if kind in sure), None)
    if site_date and (is_whole or not kind):
        part.dated = Dated(site_date, DateKind.SITE)
    elif kind:
        part.dated = Dated(sure[kind], kind)


def _filled(rows: pa.Table, types: Sequence[Any], dates: Sequence[Dated]) -> pa.Table:
    rows = with_column(with_column(rows, "doc_type", types), "clinical_date", [each.day for each in dates])
    return with_column(rows, "clinical_date_kind", [each.kind for each in dates])
