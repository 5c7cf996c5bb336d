"""Every person here is fictional."""

import pyarrow as pa
import pytest

from chartlake.tables import schema_of
from chartlake.tasks.landing.pseudonyms import with_pseudonyms


def number(value, kind="record", status="accepted"):
    return {"name": "patient_id", "id_kind": kind, "value": value, "status": status}


def name(value, status="accepted"):
    return {"name": "patient_name", "value": value, "status": status}


def filled(*parts, key=b"one"):
    """A document with a page and a chunk for each part."""
    pages = range(1, len(parts) + 1)
    rows = {
        "documents": [{"page_count": len(parts)}],
        "pages": [{"page_number": page, "part": page} for page in pages],
        "chunks": [{"page_start": page, "page_end": page} for page in pages],
        "fields": [{**field, "part": page} for page, fields in zip(pages, parts, strict=True) for field in fields],
    }
    tables = {
        table: pa.Table.from_pylist([{"document_id": "d", **row} for row in some], schema_of(table))
        for table, some in rows.items()
    }
    return with_pseudonyms(tables, key)


def pseudonym(*fields, **options):
    return filled(fields, **options)["documents"]["patient_pseudonym"][0].as_py()


ANN = number("A4471902"), name("Ann Lee")


@pytest.mark.parametrize(
    "fields",
    [
        (number("a44-71902"), name("LEE, ANN B.")),
        (number("Ａ４４７１９０２", "inpatient"), name("Mrs. Ann Lee", "review")),
        (number("55120", "outpatient"), *ANN),
        (*ANN, number("A4471903", status="rejected"), name("Ann Lec", "review")),
    ],
)
def test_one_patient_is_linked_however_a_document_spells_her(fields):
    assert pseudonym(*fields) == pseudonym(*ANN) is not None


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (ANN, (number("A4471903"), name("Ann Lee"))),
        (ANN, (number("A4471902"), name("Bo Lindqvist"))),
        ((number("55120"), name("A. Lee")), (number("55120"), name("B. Lee"))),
        ((number("55120"), name("王建国")), (number("55120"), name("王国建"))),
        ((number("55120"),), (number("55120", "chart"),)),
    ],
)
def test_two_patients_are_not_linked(one, other):
    assert len({pseudonym(*one), pseudonym(*other), None}) == 3


@pytest.mark.parametrize(
    "fields",
    [
        (name("Ann Lee"),),
        (number("A4471902", status="review"), name("Ann Lee")),
        (*ANN, number("B9000417", status="review")),
        (number("A4471902"), name("Ann Lee", "review"), name("Bo Lindqvist", "review")),
        (number("0000000"), name("Ann Lee")),
        (number("44***902"), name("Ann Lee")),
        (number("12", "outpatient"), name("Ann Lee")),
        (number("55120", "outpatient"),),
    ],
)
def test_in_doubt_there_is_none(fields):
    assert pseudonym(*fields) is None


def test_it_depends_on_the_key():
    assert pseudonym(*ANN) != pseudonym(*ANN, key=b"another")


def test_a_further_id_links_documents_that_print_only_that():
    visit = number("55120", "outpatient")
    others = filled([*ANN, visit])["chunks"]["other_pseudonyms"].to_pylist()
    assert others == [[pseudonym(visit, name("Ann Lee"))]]


def test_each_part_of_a_bundle_has_its_own_patient():
    bo = number("B9000417"), name("Bo Lindqvist")
    tables = filled(ANN, bo, [])
    assert tables["chunks"]["patient_pseudonym"].to_pylist() == [pseudonym(*ANN), pseudonym(*bo), None]
    assert tables["documents"]["patient_pseudonym"].to_pylist() == [None]
    assert filled(ANN, ANN)["documents"]["patient_pseudonym"].to_pylist() == [pseudonym(*ANN)]
