"""What tick boxes and strokes make of orders, results and diagnoses."""

import re
from dataclasses import replace

import pytest

from chartlake.records.page import Line, Mark, MarkKind
from chartlake.settings.chunks import ChunkSettings
from chartlake.tasks.chunks import cut_chunks
from chartlake.tasks.privacy.document import DocumentIdentifiers
from chartlake.tasks.redaction.places import boxes_to_cover
from chartlake.tasks.structure import build_structure
from tests.clinical.pages import columns, extract, page


def struck(text, *patterns, is_sure=True):
    reading = page(text)
    marks = [
        Mark(MarkKind.STROKE, line.span_box(*match.span()), is_sure=is_sure)
        for line in reading.lines
        for pattern in patterns
        for match in re.finditer(pattern, line.text)
    ]
    return replace(reading, marks=marks, marks_revision=1)


def doses(content, status="accepted"):
    return columns(content.medications, "name", "dose", status=status)


def mentioned(content, assertion):
    return [mention.text for mention in content.mentions if mention.assertion == assertion]


def standing(text):
    """The text that stands, row by row."""
    rows = {}
    for line in sorted(build_structure([page(text)]).marks[1].standing.lines, key=lambda line: line.bbox):
        rows.setdefault(line.bbox[1], []).append(line.text)
    return [" ".join(rows[top]) for top in sorted(rows)]


@pytest.mark.parametrize(
    ("empty", "ticked"),
    [("☐", "☑"), ("□", "☒"), ("□", "■"), ("[ ]", "[X]"), ("[ ]", "[√]"), ("( )", "(x)"), ("○", "●"), ("□", "√")],
)
@pytest.mark.parametrize("row", ["{box} {order}", "{box}   {order}", "{order:<40}{box}"])
def test_only_the_ticked_order_is_a_row(empty, ticked, row):
    orders = [(empty, "Digoxin 125 mcg PO daily"), (ticked, "Ramipril 5 mg PO daily")]
    content = extract("Medications\n" + "\n".join(row.format(box=box, order=order) for box, order in orders))
    assert doses(content, status=None) == doses(content) == [("Ramipril", "5 mg")]
    assert mentioned(content, "unticked") == ["Digoxin 125 mcg PO daily"]


@pytest.mark.parametrize(
    ("printed", "stands"),
    [
        ("Sex: ☐ Male ☑ Female  MRN: 4410276", "Sex: Female MRN: 4410276"),
        ("Sex: ☑ Male ☐ Female MRN: 4410276", "Sex: Male MRN: 4410276"),
        ("Sex: Male ☐  Female ☑", "Sex: Female"),
        ("Sex: Male ☑  Female ☐  Age: 40", "Sex: Male Age: 40"),
        ("性别：□男 ☑女 年龄：45岁", "性别： 女 年龄：45岁"),
        ("性别：男☑ 女□ 年龄：45岁", "性别：男 年龄：45岁"),
        ("Ramipril ☐ 2.5 mg ☑ 5 mg", "Ramipril 5 mg"),
        ("Route: ☑ oral ☐ IV  Frequency: ☐ daily ☑ weekly", "Route: oral Frequency: weekly"),
        ("Gout  ☑ Yes ☐ No    Asthma  ☐ Yes ☑ No", "Gout"),
        ("☐ Yes ☑ No  Gout    ☑ Yes ☐ No  Asthma", "Asthma"),
        ("痛风  是□ 否☑    哮喘  是☑ 否□", "哮喘"),
        ("MRN: 4410276  Smoker: ☐ Yes ☑ No", "MRN: 4410276 Smoker:"),
        ("付费方式：□ 病案号：4410276", "付费方式： 病案号：4410276"),
    ],
)
def test_boxes_in_one_row(printed, stands):
    assert standing(printed) == [stands]


@pytest.mark.parametrize(
    "printed",
    [
        "■ Ramipril 5 mg\n■ Digoxin 125 mcg",
        "○ Ramipril 5 mg\n○ Digoxin 125 mcg",
        "● Heart\n    ○ Ramipril 5 mg\n● Lungs",
        "Protein  (-)  ( )\nKetones  (+)  ( )",
        "二〇二五年三月",
        "Tablet  1  x  30",
        "Test    Result  Checked\nSodium  140     ✓",
    ],
)
def test_bullets_brackets_and_signs_are_no_boxes(printed):
    marks = build_structure([page(printed)]).marks[1]
    assert (marks.standing, marks.marked) == (page(printed), [])


def test_a_box_that_ocr_read_for_the_character_mouth_takes_nothing_back():
    reading = page("☑阿莫西林胶囊 0.5g\n☐服 每日三次", scanned=True)
    assert build_structure([reading]).marks[1].marked == []


def test_an_empty_box_governs_the_lines_that_its_item_wraps_to():
    content = extract("""
        Medications
        ☑ Ramipril 5 mg PO daily
        ☐ Prednisolone
          40 mg PO daily
        ☑ Digoxin 125 mcg PO daily
        """)
    assert doses(content, status=None) == [("Ramipril", "5 mg"), ("Digoxin", "125 mcg")]
    assert mentioned(content, "unticked") == ["Prednisolone 40 mg PO daily"]


def test_an_empty_box_governs_its_row_of_a_table():
    content = extract("""
        Order  Medication  Dose     Route  Frequency
        ☐      Digoxin     125 mcg  PO     daily
        ☑      Ramipril    5 mg     PO     daily
        """)
    assert doses(content, status=None) == doses(content) == [("Ramipril", "5 mg")]


def test_a_heading_after_an_empty_box_stands():
    assert standing("☑ Gout\n☐ Asthma\nMedications\nRamipril 5 mg") == ["Gout", "Medications", "Ramipril 5 mg"]


@pytest.mark.parametrize("boxes", ["☐☐", "☑☒"], ids=["no tick at all", "a cross beside a tick"])
def test_a_box_that_could_mean_either_sends_its_order_to_review(boxes):
    content = extract(f"Medications\n{boxes[0]} Ramipril 5 mg PO daily\n{boxes[1]} Digoxin 125 mcg PO daily")
    assert "may_not_be_current" in content.medications[1].reason_codes
    assert (content.medications[1].status, mentioned(content, "unticked")) == ("review", [])


YES_AND_NO = """
    Medications                  Yes  No
    Ramipril 5 mg PO daily       {yes}    {blank}
    Digoxin 125 mcg PO daily     {blank}    {yes}
    Atenolol 50 mg PO daily      {blank}    {blank}
    """


@pytest.mark.parametrize(("yes", "blank"), [("X", " "), ("✓", " "), ("☑", "☐")])
def test_yes_and_no_columns(yes, blank):
    content = extract(YES_AND_NO.format(yes=yes, blank=blank))
    assert (doses(content), doses(content, "review")) == ([("Ramipril", "5 mg")], [("Atenolol", "50 mg")])
    assert mentioned(content, "unticked") == ["Digoxin 125 mcg PO daily"]


def test_yes_and_no_columns_go_on_overleaf():
    content = extract(YES_AND_NO.format(yes="X", blank=" "), "Warfarin 3 mg PO daily            X")
    assert "Warfarin 3 mg PO daily" in mentioned(content, "unticked")


def test_columns_say_whether_a_drug_goes_on():
    content = extract("""
        Medication  Dose     Frequency  Continue  Hold  Stop  Change
        Ramipril    5 mg     daily      ☑         ☐     ☐     ☐
        Digoxin     125 mcg  daily      ☐         ☑     ☐     ☐
        Warfarin    3 mg     daily      ☐         ☐     ☑     ☐
        Atenolol    50 mg    daily      ☐         ☐     ☐     ☑
        """)
    assert (doses(content), doses(content, "review")) == ([("Ramipril", "5 mg")], [("Atenolol", "50 mg")])
    assert mentioned(content, "held") == ["Digoxin 125 mcg daily"]
    assert mentioned(content, "stopped") == ["Warfarin 3 mg daily"]


@pytest.mark.parametrize(
    "printed",
    [
        "Medications\nWarfarin 3 mg PO daily    Continue? ☐ Yes ☑ No",
        "Medications\nWarfarin 3 mg PO daily    ☐ Continue\nRamipril 5 mg PO daily    ☑ Continue",
        "Medications               Withdrawn?\nWarfarin 3 mg PO daily    ☑ Yes ☐ No",
        "Medications               Withdrawn\nWarfarin 3 mg PO daily    ☑",
    ],
)
def test_an_order_is_not_accepted_when_a_box_beside_it_may_end_it(printed):
    assert ("Warfarin", "3 mg") not in doses(extract(printed))


def test_a_struck_dose_gives_way_to_its_correction():
    content = extract(
        struck("Medications\n1. Ramipril 10 mg 5 mg PO daily\n2. Digoxin 125 mcg PO daily", "10 mg", "Dig.*")
    )
    assert doses(content, status=None) == doses(content) == [("Ramipril", "5 mg")]
    assert mentioned(content, "struck") == ["10 mg", "Digoxin 125 mcg PO daily"]


def test_a_struck_chinese_dose_gives_way_to_its_correction():
    content = extract(struck("出院带药：\n阿司匹林肠溶片 300mg100mg 口服 每日一次", "300mg"))
    assert [dose for _, dose in doses(content)] == ["100mg"]


@pytest.mark.parametrize(
    ("order", "stroke"),
    [
        ("Ramipril 10 mg PO daily", "PO daily"),
        ("Ramipril 10 mg PO daily", "0"),
        ("Ramipril 10 mg PO daily", "Ramipril"),
        ("Ramipril 10 mg 2 times daily", "10 mg"),
        ("Do not take Ramipril 10 mg PO daily", "Do not take"),
    ],
)
def test_an_order_that_a_stroke_leaves_incomplete_is_not_accepted(order, stroke):
    assert doses(extract(struck(f"Medications\n{order}", stroke))) == []


def test_a_stroke_that_may_be_a_rule_loses_nothing():
    content = extract(struck("Medications\nRamipril 10 mg PO daily", "Ram.*", is_sure=False))
    assert (doses(content, "review"), content.mentions) == ([("Ramipril", "10 mg")], [])


def test_a_rule_through_words_is_doubted_on_a_page_that_was_not_searched_for_marks():
    reading = page("Medications\nRamipril 10 mg PO daily")
    x0, y0, x1, y1 = reading.lines[1].bbox
    reading.rules = [(x0, (y0 + y1) / 2, x1, (y0 + y1) / 2 + 0.001)]
    assert doses(extract(reading), "review") == [("Ramipril", "10 mg")]


RESULTS = """
    Test       Result   Flag  Units   Reference range

    Sodium     141            mmol/L  135-145
    Potassium  6.2 4.4        mmol/L  3.5-5.1
    Chloride   104            mmol/L  98-107
    """


def test_a_struck_result_is_a_mention_and_stays_in_its_own_row_of_the_text():
    reading = struck(RESULTS, r"6\.2", "104")
    content = extract(reading)
    assert columns(content.lab_results, "name", "value", status=None) == [("Sodium", "141"), ("Potassium", "4.4")]
    assert len(mentioned(content, "struck")) == 2
    rows = build_structure([reading]).page_texts[1].splitlines()
    assert [row.split("\t")[:2] for row in rows[2:]] == [["Potassium", "~~6.2~~ 4.4"], ["Chloride", "~~104~~"]]


@pytest.mark.parametrize("printed", ["Sodium     1412", "Sodium2    141 "])
def test_a_raised_digit_joins_neither_a_value_nor_a_name(printed):
    reading = page(RESULTS.replace("Sodium     141 ", printed))
    (line,) = (line for line in reading.lines if line.text in ("1412", "Sodium2"))
    reading.marks = [Mark(MarkKind.RAISED, line.span_box(len(line.text) - 1, len(line.text)))]
    assert columns(extract(reading).lab_results, "standard_name", "value")[0] == ("Sodium", "141")


@pytest.mark.parametrize(
    ("printed", "secrets"),
    [
        ("Patient: Imogen Varley  MRN: 7731905 4410276", ["Imogen Varley", "7731905"]),
        ("姓名：欧阳青岚  住院号：7731905", ["欧阳青岚", "7731905"]),
    ],
)
def test_struck_identifiers_are_still_removed_and_covered(printed, secrets):
    reading = struck(printed, *secrets)
    structure = build_structure([reading])
    identifiers = DocumentIdentifiers(extract(reading), structure)
    text = " ".join(chunk.text for chunk in cut_chunks("d", structure, ChunkSettings(), identifiers.remove))
    assert "~~" in text
    assert not [part for secret in [*secrets, "4410276"] for part in secret.split() if part in text]
    covered = boxes_to_cover([reading], structure, identifiers.find)[1]
    for x0, _, x1, _ in (mark.bbox for mark in reading.marks):
        assert any(box[0] <= x0 and box[2] >= x1 for box in covered)


def slanted(text, x, y):
    return Line(text=text, bbox=(x, y, x + 0.1, y + 0.04), slope=-0.3, text_height=0.012)


def test_a_watermark_that_ocr_read_unevenly_is_in_the_text_and_not_in_chunks():
    reading = page(RESULTS, scanned=True)
    tiles = ["Ward clerk 30418", "Ward cIerk 30418", "Ward clerk 3O418", "30418"]
    reading.lines += [slanted(text, 0.1 * index, 0.08) for index, text in enumerate(tiles)]
    structure = build_structure([reading])
    assert all(text in structure.page_texts[1] for text in tiles)
    assert "418" not in " ".join(chunk.text for chunk in cut_chunks("d", structure, ChunkSettings(), str))


@pytest.mark.parametrize(("stamp", "status"), [("CANCELLED", "review"), ("作废", "review"), ("COPY", "accepted")])
def test_a_stamp_that_cancels_the_page_sends_its_orders_to_review(stamp, status):
    reading = page("Medications\nRamipril 10 mg PO daily")
    reading.lines.append(slanted(stamp, 0.1, 0.07))
    assert doses(extract(reading), status) == [("Ramipril", "10 mg")]
