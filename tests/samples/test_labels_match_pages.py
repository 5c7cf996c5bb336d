"""The labels are checked against what PDFium finds in the file, not against the generator's own bookkeeping."""

from collections import Counter
from datetime import date
from itertools import combinations

import pypdfium2
import pytest

from chartlake.tasks.quality.measures import normalise
from samples import make_records


@pytest.fixture(scope="module", params=["development", "second"])
def printed(request, tmp_path_factory):
    """Each record, with the text layer of each of its pages."""
    folder = tmp_path_factory.mktemp("records")
    records = [*make_records(54, 0, request.param), *make_records(8, 100, request.param, long=True)]
    documents = (pypdfium2.PdfDocument(record.save(folder / f"{record.name}.pdf")) for record in records)
    return [
        (record, [normalise(page.get_textpage().get_text_bounded()) for page in document])
        for record, document in zip(records, documents, strict=True)
    ]


def test_the_text_layer_has_exactly_the_labelled_characters(printed):
    for record, texts in printed:
        assert [Counter(text) for text in texts] == [Counter(normalise(page.text)) for page in record.labels.pages]


def test_every_page_is_marked_fictional(printed):
    assert all("虚构" in text or "Fictional" in text for _, texts in printed for text in texts)


def test_every_value_is_on_the_page_that_its_label_names(printed):
    for record, texts in printed:
        labels = record.labels
        claims = [
            *((row, row.raw_text[:8]) for row in labels.fields),
            *((row, row.text) for row in labels.headings),
            *((row, text) for row in labels.lab_results for text in (row.name, row.value, row.unit, row.reference)),
            *((row, text) for row in labels.medications for text in (row.name, row.dose, row.strength, row.route)),
            *((row, text) for row in labels.diagnoses for text in (row.text, row.printed_code)),
        ]
        for row, text in claims:
            # A sentence that starts at the foot of a page may end on the next.
            rest = [block.text for block in labels.blocks if block.page_number == row.page_number < block.page_end]
            assert normalise(text) in texts[row.page_number - 1] + normalise("".join(rest)), (record.name, row)


def test_no_text_overlaps_or_leaves_the_page(printed):
    for record, _ in printed:
        for page in record.pages:
            ends = {text: text.x + page.typeface.width(text.text, text.size, text.bold) for text in page.texts}
            assert max(ends.values()) < page.width - 20, record.name
            for one, other in combinations(page.texts, 2):
                if one.top < other.top + other.size and other.top < one.top + one.size:
                    assert min(ends[one], ends[other]) <= max(one.x, other.x) + 0.01, (record.name, one, other)


def test_flags_agree_with_values_and_ranges(printed):
    rows = [row for record, _ in printed for row in record.labels.lab_results]
    capped = [row for row in rows if (row.reference or "").startswith("<") and row.value[0] != "<"]
    assert {row.flag for row in capped} == {None, "high"}
    for row in capped:
        assert (float(row.value) > float(row.reference[1:])) == (row.flag == "high")


def test_age_sex_and_resident_number_agree(printed):
    forms = [{row.name: row.value for row in record.labels.fields} for record, _ in printed]
    forms = [form for form in forms if "resident_id" in form]
    assert forms
    for form in forms:
        number, born = form["resident_id"], date.fromisoformat(form["birth_date"])
        assert sum(int(digit.replace("X", "10")) * 2 ** (17 - place) for place, digit in enumerate(number)) % 11 == 1
        assert number[6:14] == f"{born:%Y%m%d}"
        assert form["sex"] == ("male" if int(number[16]) % 2 else "female")
        assert (date.fromisoformat(form["admission_date"]) - born).days // 365.25 == int(form["age"])


def test_identifiers_of_every_kind_are_planted(printed):
    kinds = {mention.kind for record, _ in printed for mention in record.labels.identifiers}
    names = {"patient_name", "relative_name", "staff_name"}
    assert kinds == names | {
        "record_number",
        "specimen_number",
        "resident_id",
        "phone",
        "address",
        "email",
        "birth_date",
    }


def test_decoys_are_printed_but_are_neither_orders_nor_diagnoses(printed):
    kinds = set()
    for record, _ in printed:
        labels = record.labels
        stated = {row.name for row in labels.medications} | {row.text.lower() for row in labels.diagnoses}
        for decoy in labels.decoys:
            kinds.add(decoy.kind)
            assert any(decoy.text in block.text for block in labels.blocks)
            assert not {decoy.text, decoy.text.lower()} & stated
    assert kinds == {"allergy", "stopped", "denied", "family", "suspected"}
