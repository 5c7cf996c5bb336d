"""Keyed pseudonyms that link one patient's documents. In doubt there is none: a wrong link is worse than no link."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.errors import ErrorCode
from chartlake.patient_ids import ID_FIELDS, LIFELONG_KINDS, bare, plain, pseudonym, site_identity
from chartlake.records.clinical import RowStatus
from chartlake.tables import EXTRACTED_TABLES, Row, Tables, columns_of, with_column

_PREFERRED_KINDS = ("record", "patient", "chart", "inpatient", "card", "outpatient", "national", "resident_id")
_SHORTEST_ID = 5
"""A shorter number is often a place in the day's queue."""
_IDENTIFYING_COLUMNS = ["document_id", "part", "name", "id_kind", "value", "status", "linked_patient"]
_TITLES = {"mr", "mrs", "ms", "miss", "mx", "dr", "master", "smt", "shri"}


def with_pseudonyms(tables: Tables, key: bytes) -> Tables:
    """Fills every table's pseudonyms from what the site said and from `fields`, whose statuses must be final."""
    by_page = _by_page(tables, key)
    documents = columns_of(tables["documents"], "document_id", "page_count", "site_patient")

    def shared(document: str, first: int | None, last: int | None) -> list[str]:
        return _shared([by_page.get((document, page), []) for page in range(first or 1, (last or 0) + 1)])

    def filled(rows: pa.Table, found: Iterable[list[str]]) -> pa.Table:
        names = list(found)
        rows = with_column(rows, "patient_pseudonym", [some[0] if some else None for some in names])
        has_others = "other_pseudonyms" in rows.column_names
        return with_column(rows, "other_pseudonyms", [some[1:] for some in names]) if has_others else rows

    whole = (
        shared(document, 1, pages) if pages else [pseudonym(key, site_identity(told))] if told else []
        for document, pages, told in documents
    )
    chunks = columns_of(tables["chunks"], "document_id", "page_start", "page_end")
    return {
        **tables,
        **{
            name: filled(rows, (by_page.get(place, []) for place in columns_of(rows, "document_id", "page_number")))
            for name, rows in tables.items()
            if name in EXTRACTED_TABLES
        },
        "documents": filled(tables["documents"], whole),
        "chunks": filled(tables["chunks"], (shared(*span) for span in chunks)),
    }


def _by_page(tables: Tables, key: bytes) -> dict[tuple[str, int], list[str]]:
    """The site's patient comes first. A document that may hold another patient's pages has no pseudonym."""
    fields: defaultdict[tuple[str, int], list[Row]] = defaultdict(list)
    identifying = tables["fields"].filter(pc.field("name").isin([*ID_FIELDS, "patient_name"]))
    for row in identifying.select(_IDENTIFYING_COLUMNS).to_pylist():
        if row["value"] and row["status"] != RowStatus.REJECTED:
            fields[row["document_id"], row["part"]].append(row)
    told = dict(columns_of(tables["documents"], "document_id", "site_patient"))
    codes = dict(columns_of(tables["documents"], "document_id", "error_code"))

    def of_part(document: str, part: int) -> list[str]:
        code, rows = codes.get(document), fields[document, part]
        if code == ErrorCode.PATIENT_MISMATCH:
            return []
        linked = {site_identity(row["linked_patient"]) for row in rows if row["linked_patient"]}
        named = {site_identity(patient)} if (patient := told.get(document)) else linked
        is_sure = len(named) == 1 and code != ErrorCode.MIXED_PATIENTS
        return [pseudonym(key, identity) for identity in (*(named if is_sure else ()), *_identities(rows))]

    pages = columns_of(tables["pages"], "document_id", "page_number", "part")
    by_part = {place: of_part(*place) for place in {(document, part) for document, _, part in pages}}
    return {(document, page): by_part[document, part] for document, page, part in pages}


def _identities(fields: Sequence[Row]) -> list[str]:
    """One for each sure number of a part. Two hospitals give out the same numbers, so the name goes in too."""
    names = _names([row for row in fields if row["name"] == "patient_name"])
    numbers: dict[str, str] = {}
    sure = set()
    for row in fields:
        if row["name"] != "patient_name":
            kind, number = row["id_kind"] or row["name"], bare(row["value"])
            if numbers.setdefault(kind, number) != number:
                return []
            if row["status"] == RowStatus.ACCEPTED and _tells_patients_apart(number) and "*" not in row["value"]:
                sure.add(kind)
    if not all(name <= names[0] for name in names):
        return []
    kinds = [*(kind for kind in _PREFERRED_KINDS if kind in sure), *sorted(sure.difference(_PREFERRED_KINDS))]
    if names:
        return list(dict.fromkeys(f"{numbers[kind]} of {' '.join(sorted(names[0]))}" for kind in kinds))
    return [f"{numbers[kind]} as {kind}" for kind in kinds if kind in LIFELONG_KINDS]


def _names(rows: Sequence[Row]) -> list[frozenset[str]]:
    """As sets of words, the fullest first. A doubtful name will do, since a misread one can only undo a link."""
    sure = [row for row in rows if row["status"] == RowStatus.ACCEPTED]
    return sorted((_words(row["value"]) for row in sure or rows), key=len, reverse=True)


def _words(name: str) -> frozenset[str]:
    text = re.sub("['’]", "", plain(name))
    if re.search("[\u3400-\u9fff]", text):
        return frozenset([re.sub(r"\W", "", text)])
    words = set(re.findall(r"\w+", text)) - _TITLES
    # A middle initial comes and goes, but beside a lone surname an initial is all that tells relatives apart.
    spelt_out = {word for word in words if len(word) > 1}
    return frozenset(spelt_out if len(spelt_out) > 1 else words)


def _tells_patients_apart(number: str) -> bool:
    """Not a placeholder such as 000000."""
    return len(number) >= _SHORTEST_ID and len(set(filter(str.isdigit, number))) > 1


def _shared(pages: Sequence[list[str]]) -> list[str]:
    return [name for name in pages[0] if all(name in others for others in pages)] if pages else []
