"""Proposes entries for the site's vocabulary from reviewers' decisions: names and codes, and never a value."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from chartlake.apps.export.private_files import private_file
from chartlake.apps.export.selection import ExportSelection
from chartlake.records.clinical import RowStatus
from chartlake.settings import Settings
from chartlake.storage.base import Store
from chartlake.tables import Row, Rows
from chartlake.tasks.clinical import Vocabulary, load_vocabulary
from chartlake.tasks.clinical.medications.grammar import AMOUNT
from chartlake.tasks.clinical.names import is_known
from chartlake.tasks.clinical.site_file import Term, read_terms
from chartlake.tasks.clinical.text import fold
from chartlake.tasks.coding import Coder
from chartlake.tasks.coding.site_codes import system_of, wording_key
from chartlake.tasks.landing.audit_chain import local_actor
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.review.log import contents_with_logs
from chartlake.tasks.review.printed_text import occurrences

_KINDS = {"diagnoses": "diagnosis", "lab_results": "test", "medications": "drug"}
_LONGEST_TERM = 100
_MEASUREMENT = re.compile(r"\d[.,/]\d|\d{4}")


class Proposal(NamedTuple):
    """A row for the site's vocabulary."""

    term: Term
    documents: int
    title: str
    """Of a diagnosis's code."""

    @property
    def note(self) -> str:
        return "; ".join(filter(None, [f"proposed; documents: {self.documents}", self.title]))


def write_proposals(store: Store, settings: Settings, out: Path, least_documents: int) -> list[Proposal]:
    """Writes the site's vocabulary, with the proposals after it. With none to make, it writes nothing."""
    writer = LakeWriter(store)
    writer.catch_up()
    decided = contents_with_logs(store)
    ids = [document for document, entry in writer.catalog.entries() if entry.content_sha256 in decided]
    proposals = propose(ExportSelection(writer, ids).documents(*_KINDS), settings, least_documents)
    if not proposals:
        return []
    present = read_terms(settings.vocabulary, settings.text_encoding) if settings.vocabulary else ()
    # With its byte order mark, Excel opens the file as UTF-8.
    with private_file(out) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        rows = csv.writer(file)
        rows.writerow([*Term._fields, "note"])
        rows.writerows([*term, ""] for _, term in present)
        rows.writerows([*proposal.term, proposal.note] for proposal in proposals)
        writer.audit("export", local_actor(), ids, "proposals")
    return proposals


def propose(documents: Iterable[Rows], settings: Settings, least_documents: int) -> list[Proposal]:
    """The wordings that people have decided alike in so many different files, and never otherwise."""
    decided: defaultdict[tuple[str, str, str], list[Row]] = defaultdict(list)
    for rows in documents:
        content = rows["documents"][0]["content_sha256"]
        for table, row in ((name, row) for name in _KINDS for row in rows[name] if row["decision"]):
            # A printed code may say more than the words beside it do.
            if not row.get("printed_code"):
                key = table, wording_key(row.get("text") or row.get("name") or ""), system_of(row.get("edition") or "")
                decided[key].append(row | {"content": content})
    vocabulary = load_vocabulary(settings)
    coder = Coder(settings, site_codes=vocabulary.diagnoses)
    proposals = []
    for (table, wording, _), alike in decided.items():
        count = len({row["content"] for row in alike})
        uncoded = decided.get((table, wording, ""), []) if table == "diagnoses" else []
        if count >= least_documents and all(row["status"] == RowStatus.ACCEPTED for row in alike) and not uncoded:
            terms = _diagnosis(alike, coder) if table == "diagnoses" else _name(_KINDS[table], alike, vocabulary)
            proposals += [Proposal(term, count, alike[0].get("title") or "") for term in terms if _is_plain(term.term)]
    return sorted(proposals, key=lambda proposal: (proposal.term.kind, -proposal.documents, proposal.term))


def _diagnosis(alike: list[Row], coder: Coder) -> Iterator[Term]:
    text, code, edition = (alike[0][column] for column in ("text", "code", "edition"))
    if all(row["code"] == code for row in alike) and not coder.accepts(text, code, edition):
        yield Term("diagnosis", text, "", "", "", "", system_of(edition), code)


def _name(kind: str, alike: list[Row], vocabulary: Vocabulary) -> Iterator[Term]:
    """A name that is one character from a known one keeps that one's standard name, and so its limits."""
    name, standard_names = alike[0]["name"], {row["standard_name"] for row in alike}
    has_value = any(occurrences(row["value"], name) for row in alike if row.get("value"))
    is_new = not is_known(fold(name), vocabulary.tests if kind == "test" else vocabulary.drugs)
    if is_new and not has_value and len(standard_names) == 1:
        yield Term(kind, name, standard_names.pop() or "", "", "", "", "", "")


def _is_plain(term: str) -> bool:
    """Whether it holds no amount, measurement or date, and no spreadsheet takes it for a formula."""
    text = fold(term)
    has_amount = any(re.search(r"\d", amount[0]) for amount in AMOUNT.finditer(text))
    return text[:1].isalnum() and len(text) <= _LONGEST_TERM and not has_amount and not _MEASUREMENT.search(text)
