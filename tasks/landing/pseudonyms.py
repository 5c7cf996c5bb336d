"""Keyed pseudonyms that link one patient's documents. In doubt there is none: a wrong link is worse than no link."""

import hmac
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.records.clinical import RowStatus
from chartlake.tables import Tables
from chartlake.tasks.landing.versions import with_column

Row = dict[str, Any]

# These follow a patient from visit to visit, so the first that is printed links the most documents.
_LIFELONG_KINDS = ("record", "patient", "chart", "national", "resident_id")
_PREFERRED_KINDS = ("record", "patient", "chart", "inpatient", "card", "outpatient", "national", "resident_id")
_SHORTEST_ID = 5
"""A shorter number is often a place in the day's queue."""
_TITLES = {"mr", "mrs", "ms", "miss", "mx", "dr", "master", "smt", "shri"}


def with_pseudonyms(tables: Tables, key: bytes) -> Tables:
    """Fills the pseudonyms of `documents` and `chunks` from `fields`, whose statuses must be final."""
    identifying = pc.field("name").isin(["patient_id", "resident_id", "patient_name"])
    fields: defaultdict[tuple[str, int], list[Row]] = defaultdict(list)
    for row in tables["fields"].filter(identifying).to_pylist():
        if row["value"] and row["status"] != RowStatus.REJECTED:
            fields[row["document_id"], row["part"]].append(row)
    by_part = {part: [_keyed(key, identity) for identity in _identities(rows)] for part, rows in fields.items()}
    by_page = {
        (document, page): by_part.get((document, part), [])
        for document, page, part in _columns(tables["pages"], "document_id", "page_number", "part")
    }

    def filled(rows: pa.Table, spans: Iterable[tuple[str, int, int]]) -> pa.Table:
        found = [
            _shared([by_page.get((document, page), []) for page in range(first or 1, (last or 0) + 1)])
            for document, first, last in spans
        ]
        rows = with_column(rows, "patient_pseudonym", [names[0] if names else None for names in found])
        return with_column(rows, "other_pseudonyms", [names[1:] for names in found])

    whole = [(document, 1, pages) for document, pages in _columns(tables["documents"], "document_id", "page_count")]
    return {
        **tables,
        "documents": filled(tables["documents"], whole),
        "chunks": filled(tables["chunks"], _columns(tables["chunks"], "document_id", "page_start", "page_end")),
    }


def _identities(fields: Sequence[Row]) -> list[str]:
    """One for each sure number of a part. Two hospitals give out the same numbers, so the name goes in too."""
    names = _names([row for row in fields if row["name"] == "patient_name"])
    numbers: dict[str, str] = {}
    sure = set()
    for row in fields:
        if row["name"] != "patient_name":
            kind, number = row["id_kind"] or row["name"], re.sub(r"[\W_]", "", _plain(row["value"]))
            if numbers.setdefault(kind, number) != number:
                return []
            if row["status"] == RowStatus.ACCEPTED and _tells_patients_apart(number) and "*" not in row["value"]:
                sure.add(kind)
    if not all(name <= names[0] for name in names):
        return []
    kinds = [*(kind for kind in _PREFERRED_KINDS if kind in sure), *sorted(sure.difference(_PREFERRED_KINDS))]
    if names:
        return list(dict.fromkeys(f"{numbers[kind]} of {' '.join(sorted(names[0]))}" for kind in kinds))
    return [f"{numbers[kind]} as {kind}" for kind in kinds if kind in _LIFELONG_KINDS]


def _names(rows: Sequence[Row]) -> list[frozenset[str]]:
    """As sets of words, the fullest first. A doubtful name will do, since a misread one can only undo a link."""
    sure = [row for row in rows if row["status"] == RowStatus.ACCEPTED]
    return sorted((_words(row["value"]) for row in sure or rows), key=len, reverse=True)


def _words(name: str) -> frozenset[str]:
    text = re.sub("['’]", "", _plain(name))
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


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _keyed(key: bytes, identity: str) -> str:
    # No source URI holds a NUL, so a pseudonym never equals a document id.
    return hmac.digest(key, f"patient\0{identity}".encode(), "sha256").hex()[:32]


def _columns(rows: pa.Table, *names: str) -> Iterator[Any]:
    return zip(*(rows[name].to_pylist() for name in names), strict=True)
