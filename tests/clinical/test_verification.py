from dataclasses import replace

import pytest

from chartlake.records.page import Line, Method, PageReading, PageStatus, Region
from chartlake.tasks.structure import build_structure
from tests.clinical.pages import Reader, columns, extract, page

TABLE = "Test         Result      Unit     Reference\nNewtest      {:12}mg/L     {}"


def blind(crops):
    return [None] * len(crops)


def key_rows(content):
    return [
        *(row for row in content.fields if row.name == "patient_id"),
        *content.lab_results,
        *content.medications,
        *content.diagnoses,
    ]


@pytest.mark.parametrize(
    ("template", "read", "printed"),
    [
        (TABLE.format("{:>6}", ""), "125", "12.5"),
        (TABLE.format("{:>6}", ""), "0.5", "<0.5"),
        (TABLE.format("{:>6}", ""), "2.5", "-2.5"),
        (TABLE.format("{:6}", ""), "4.5", "4.56"),
        ("Rx\nNewdrug {} PO daily", "50 mg", "50 μg"),
        ("Rx\nNewdrug {:>6} PO daily", "5 mg", ".5 mg"),
        ("MRN: {}", "A10234", "A1O234"),
        ("诊断：肺炎 {}", "J18.900", "J16.900"),
        ("Rx\n{} 5 mg PO daily", "Newdrag", "Newdrug"),
    ],
)
def test_a_sure_first_reading_is_not_enough_when_the_second_differs(template, read, printed):
    first = page(template.format(read), scanned=True, confidence=0.85 if read == "Newdrag" else 0.999)
    (row,) = key_rows(extract(first, reader=Reader(page(template.format(printed)))))
    assert row.status == "review"
    assert row.reason_codes[0] in ("second_reading_differs", "unsure_name")
    assert row.confidence < 0.7
    (agreed,) = key_rows(extract(first))
    assert (agreed.status, agreed.reasons) == ("accepted", [])
    assert agreed.confidence > 0.95


@pytest.mark.parametrize("value", ["12.5", "-"])
def test_a_value_on_a_restored_page_needs_the_files_own_pixels_to_agree(value):
    scan = page(TABLE.format(value, "-" if value == "-" else "10.0-20.0"), scanned=True, confidence=0.9999)
    assert extract(scan, reader=blind).lab_results[0].status == "accepted"
    assert extract(replace(scan, is_restored=True), reader=blind).lab_results[0].status == "review"
    assert extract(replace(scan, is_restored=True)).lab_results[0].status == "accepted"


def test_one_weak_character_counts_though_the_line_is_sure():
    (row,) = extract(page("住院号：0012345678", scanned=True, faint="5"), reader=blind).fields
    assert row.status == "review"


def test_a_weak_character_outside_the_value_does_not_count():
    (row,) = extract(page("住院号：0012345678", scanned=True, faint="院")).fields
    assert row.status == "accepted"


@pytest.mark.parametrize(
    ("printed", "in_a_scan"),
    [("12O456", "review"), ("0P345678", "review"), ("1P345678", "review"), ("MR012345", "accepted")],
)
def test_a_character_that_could_be_letter_or_digit_keeps_an_id_from_being_accepted(printed, in_a_scan):
    assert columns(extract(page(f"MRN: {printed}", scanned=True)).fields, "status", status=None) == [(in_a_scan,)]
    assert columns(extract(page(f"MRN: {printed}")).fields, "status", status=None) == [("accepted",)]


def test_a_code_that_hinges_on_a_look_alike_is_left_for_the_table_to_settle():
    first = page("Diagnosis: Angina (120.9)", scanned=True, faint="1")
    (row,) = extract(first, reader=Reader(page("Diagnosis: Angina (I20.9)"))).diagnoses
    assert (row.status, row.ambiguous_code_only) == ("review", True)
    (row,) = extract(first, reader=Reader(page("Diagnosis: Angina (I26.9)"))).diagnoses
    assert (row.status, row.ambiguous_code_only) == ("review", False)


def test_what_is_sure_is_not_read_again_and_the_rest_is_asked_in_bulk():
    text = TABLE.format("4.5", "3.0-6.0") + "\nOthertest    19.5        mg/L     3.0-6.0\nMRN: 1002003"
    for scanned, crops in ((False, []), (True, [4])):
        pages = [page(text.replace("1002003", ""), n, scanned=scanned) for n in (1, 2, 3, 4)]
        reader = Reader(*pages)
        assert len(columns(extract(*pages, reader=reader).lab_results, "value")) == 8
        assert [len(call) for call in reader.calls] == crops


def test_the_same_id_on_two_pages_vouches_for_itself():
    pages = [page("MRN: 1002003", scanned=True)] * 2
    assert columns(extract(*pages, reader=blind).fields, "value") == [("1002003",)]
    assert columns(extract(pages[0], reader=blind).fields, "value") == []


def test_lines_without_confidences_need_the_second_reader():
    reading = page("姓名：王测试  住院号：1002003", scanned=True, confidence=None)
    assert len(columns(extract(reading).fields, "value")) == 2
    assert columns(extract(reading, reader=blind).fields, "value") == []


def test_a_value_that_only_the_second_reader_sees_is_offered_for_review():
    rows = "\nOthertest    {:12}mg/L     3.0-6.0"
    first, second = (page(TABLE.format("4.5", "3.0-6.0") + rows.format(value), scanned=True) for value in ("", "5.1"))
    results = extract(first, reader=Reader(second)).lab_results
    assert columns(results, "value", "status", status=None) == [("4.5", "accepted"), ("5.1", "review")]


def test_a_values_box_is_its_own():
    reading = page("住院号：1002003")
    (row,) = extract(reading).fields
    assert row.bbox == pytest.approx(reading.lines[0].span_box(4, 11))


BLOCKS = PageReading(
    page_number=1,
    status=PageStatus.OK,
    method=Method.OCR,
    width=1000,
    height=1400,
    regions=[
        Region(kind="paragraph", bbox=(0.1, 0.1, 0.9, 0.15), text="姓名：王测试 住院号：1002003"),
        Region(
            kind="table",
            bbox=(0.1, 0.2, 0.9, 0.4),
            html="<table><tr><td>项目</td><td>结果</td><td>单位</td><td>参考值</td></tr>"
            "<tr><td>钾</td><td>4.1</td><td>mmol/L</td><td>3.5-5.3</td></tr>"
            "<tr><td>尿素</td><td>5.3</td><td>mmol/L</td><td>2.6-7.5</td></tr></table>",
        ),
        Region(kind="paragraph", bbox=(0.1, 0.5, 0.9, 0.6), text="出院带药：\n1. 地高辛片 0.125mg 口服 qd"),
    ],
)
SEEN_AGAIN = {
    0.1: "姓名：王测试 住院号：1002003",
    0.2: "项目 结果 单位 参考值 钾 4.1 mmol/L 3.5-5.3 尿素 {} mmol/L 2.6-7.5",
    0.5: "出院带药： 1. 地高辛片 0.125mg 口服 qd",
}


def block_reader(urea):
    def read(crops):
        assert all(crop.whole_block for crop in crops)
        texts = [
            SEEN_AGAIN[max(top for top in SEEN_AGAIN if top <= crop.bbox[1] + 0.01)].format(urea) for crop in crops
        ]
        return [
            Line(text=text, bbox=crop.bbox, char_confidences=[0.99] * len(text))
            for crop, text in zip(crops, texts, strict=True)
        ]

    return read


@pytest.mark.parametrize(
    ("reader", "statuses"),
    [
        (block_reader("5.3"), ["accepted"] * 4),
        # 5.3 also stands in the row above, as a bound.
        (block_reader("6.3"), ["accepted", "accepted", "review", "accepted"]),
        (blind, ["review"] * 4),
    ],
)
def test_an_engine_that_gives_only_blocks(reader, statuses):
    content = extract(BLOCKS, reader=reader, structure=build_structure([BLOCKS]))
    assert [row.status for row in key_rows(content)] == statuses
    assert columns(content.lab_results, "name", "value", "reference", status=None) == [
        ("钾", "4.1", "3.5-5.3"),
        ("尿素", "5.3", "2.6-7.5"),
    ]
    assert content.medications[0].dose == "0.125mg"


def test_blocks_without_boxes_are_never_accepted():
    reading = replace(BLOCKS, regions=[replace(region, bbox=None) for region in BLOCKS.regions])
    rows = key_rows(extract(reading, reader=blind, structure=build_structure([reading])))
    assert [(row.status, row.bbox) for row in rows] == [("review", None)] * 4


def test_an_id_that_lost_a_character_is_outvoted_by_the_other_pages():
    content = extract(page("MRN: I531141", scanned=True), page("MRN: 531141", scanned=True))
    assert (columns(content.fields, "value"), content.quarantine) == ([], None)


@pytest.mark.parametrize(("confidence", "status"), [(0.88, "review"), (0.999, "accepted")])
def test_a_second_reading_alone_does_not_make_a_result_positive(confidence, status):
    scan = page("项目        结果    参考值\n亚硝酸盐    阳性    阴性", scanned=True)
    lines = [replace(line, char_confidences=[confidence] * 2) if line.text == "阳性" else line for line in scan.lines]
    (row,) = extract(replace(scan, lines=lines)).lab_results
    assert (row.value, row.status) == ("阳性", status)


def test_a_digit_that_was_cut_off_the_value_sends_it_to_review():
    scan = page("Test         Result    Range        Unit\nPotassium    3.7       3.50-5.30    mmol/L", scanned=True)
    value = next(line for line in scan.lines if line.text == "3.7")
    _, top, right, bottom = value.bbox
    stray = Line(
        text="1",
        bbox=(right + 0.002, top + 0.003, right + 0.007, bottom - 0.003),
        char_confidences=[0.87],
        char_starts=[right + 0.002],
        char_ends=[right + 0.007],
    )
    assert columns(extract(scan).lab_results, "value") == [("3.7",)]
    (row,) = extract(replace(scan, lines=[*scan.lines, stray])).lab_results
    assert "odd_number" in row.reason_codes
