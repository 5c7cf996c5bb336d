from dataclasses import replace

import pytest

from tests.clinical.pages import columns, extract, page

PRINTED = ("name", "value", "unit", "reference", "flag")
TABLES = {
    "columns in another order, with numbers and codes": (
        """
        序号  代号    项目名称        参考范围     单位      结果
        1     WBC     白细胞计数      3.5-9.5      10^9/L    11.20  ↑
        2     HGB     ★血红蛋白       130--175     g/L       98     ↓
        3     XYZ     某新指标        <0.5         ng/mL     <0.01
        """,
        [
            ("白细胞计数", "11.20", "10^9/L", "3.5-9.5", "high"),
            ("血红蛋白", "98", "g/L", "130--175", "low"),
            ("某新指标", "<0.01", "ng/mL", "<0.5", None),
        ],
    ),
    "two panels, with units joined to the range": (
        """
        项目          结果   参考区间          项目          结果    参考区间
        1 钾          4.1    3.5-5.3mmol/L     3 尿酸        470↑    155-428μmol/L
        2 25羟维生素D  41.5  30-100ng/mL       4 剩余碱      -4.5↓   -3-3mmol/L
        """,
        [
            ("钾", "4.1", "mmol/L", "3.5-5.3", None),
            ("25羟维生素D", "41.5", "ng/mL", "30-100", None),
            ("尿酸", "470", "μmol/L", "155-428", "high"),
            ("剩余碱", "-4.5", "mmol/L", "-3-3", "low"),
        ],
    ),
    "words and grades": (
        """
        检验项目      结果        参考值      单位
        尿蛋白        1+          阴性
        葡萄糖        -           -
        隐血          ±           阴性(-)
        亚硝酸盐      阴性(-)     阴性(-)
        白细胞        2-4         0-5         /HP
        抗核抗体      1:320       <1:100
        """,
        [
            ("尿蛋白", "1+", None, "阴性", None),
            ("葡萄糖", "-", None, "-", None),
            ("隐血", "±", None, "阴性(-)", None),
            ("亚硝酸盐", "阴性(-)", None, "阴性(-)", None),
            ("白细胞", "2-4", "/HP", "0-5", None),
            ("抗核抗体", "1:320", None, "<1:100", None),
        ],
    ),
    "methods, groups, leaders and units joined to the value": (
        """
        INVESTIGATION                OBSERVED VALUE      BIOLOGICAL REF. INTERVAL
        COMPLETE BLOOD COUNT
        Haemoglobin             :    10.2 gm/dl  L       12.0 - 15.0
        Method: Photometry
        Total WBC Count         :    11,400 /cumm  H     4,000 - 11,000
        (Electrical Impedance)
        Platelet Count          :    2.5 Lakhs/cumm      1.5 - 4.5
        Interpretation:
        Desirable                    < 200
        Borderline                   200 - 239
        """,
        [
            ("Haemoglobin", "10.2", "gm/dl", "12.0 - 15.0", "low"),
            ("Total WBC Count", "11,400", "/cumm", "4,000 - 11,000", "high"),
            ("Platelet Count", "2.5", "Lakhs/cumm", "1.5 - 4.5", None),
        ],
    ),
    "results in and out of range": (
        """
        Test Name             In Range    Out Of Range    Reference Range      Lab
        GLUCOSE                           126 H           65-99 mg/dL          EN
        CA 19-9               12                          <34 U/mL             EN
        VITAMIN B12           410                         200-1100 pg/mL       EN
        """,
        [
            ("GLUCOSE", "126", "mg/dL", "65-99", "high"),
            ("CA 19-9", "12", "U/mL", "<34", None),
            ("VITAMIN B12", "410", "pg/mL", "200-1100", None),
        ],
    ),
    "an earlier result beside the current one": (
        """
        Test         Prev 02/01/2024   Current Result   Flag   Units      Reference Interval
        Sodium       141               133              Low    mmol/L     134-144
        WBC          6.1               5.8                     x10E3/uL   3.4-10.8
        """,
        [
            ("Sodium", "141", "mmol/L", "134-144", None),
            ("Sodium", "133", "mmol/L", "134-144", "low"),
            ("WBC", "6.1", "x10E3/uL", "3.4-10.8", None),
            ("WBC", "5.8", "x10E3/uL", "3.4-10.8", None),
        ],
    ),
    "wrapped names and ranges": (
        """
        Test                    Result    Unit     Reference
        Mean Corpuscular Hb     33.1      g/dL     31.5-34.5
        concentration
        Ferritin                25        ng/mL    Male: 30-400
                                                   Female: 13-150
        Urea                    30        mg/dL    17-43
        """,
        [
            ("Mean Corpuscular Hb concentration", "33.1", "g/dL", "31.5-34.5", None),
            ("Ferritin", "25", "ng/mL", "Male: 30-400 Female: 13-150", None),
            ("Urea", "30", "mg/dL", "17-43", None),
        ],
    ),
    "no headings": (
        """
        ALT     丙氨酸氨基转移酶    62      ↑    9-50        U/L
        A/G     白球比              1.5          1.2-2.4
        TBIL    总胆红素            12.3         0-23        μmol/L
        """,
        [
            ("丙氨酸氨基转移酶", "62", "U/L", "9-50", "high"),
            ("白球比", "1.5", None, "1.2-2.4", None),
            ("总胆红素", "12.3", "μmol/L", "0-23", None),
        ],
    ),
    "letter-spaced headings and cells read as one": (
        """
        项  目            结  果  单  位  参 考 值
        天门冬氨酸转氨酶 22       U/L     15-40
        肌酐              79.0 μmol/L     57-97
        """,
        [("天门冬氨酸转氨酶", "22", "U/L", "15-40", None), ("肌酐", "79.0", "μmol/L", "57-97", None)],
    ),
    "headings in two languages": (
        """
        项目 Test         结果 Result    单位 Unit    参考范围 Reference
        葡萄糖 Glucose    5.2            mmol/L       3.9～6.1
        肌酐 Creatinine   120 H          umol/L       57～97
        """,
        [("葡萄糖 Glucose", "5.2", "mmol/L", "3.9～6.1", None), ("肌酐 Creatinine", "120", "umol/L", "57～97", "high")],
    ),
    "a phone's list": (
        """
        甲胎蛋白                    3.2 ng/mL
        参考范围：0-7
        癌胚抗原                    6.8 ng/mL ↑
        参考范围：0-5
        """,
        [("甲胎蛋白", "3.2", "ng/mL", "0-7", None), ("癌胚抗原", "6.8", "ng/mL", "0-5", "high")],
    ),
    "names that end in colons": (
        """
        Test                   Result      Normal Range
        Colour:                Pale Yellow
        Albumin:               Nil         Nil
        Pus Cells:             2-3 /hpf    0-5
        Reaction (pH):         6.0         5.0-8.0
        """,
        [
            ("Colour", "Pale Yellow", None, None, None),
            ("Albumin", "Nil", None, "Nil", None),
            ("Pus Cells", "2-3", "/hpf", "0-5", None),
            ("Reaction (pH)", "6.0", None, "5.0-8.0", None),
        ],
    ),
}


@pytest.mark.parametrize("scanned", [False, True])
@pytest.mark.parametrize("layout", TABLES)
def test_rows_are_read_as_printed(layout, scanned):
    text, rows = TABLES[layout]
    content = extract(page(text, scanned=scanned))
    assert columns(content.lab_results, *PRINTED, status=None) == rows
    assert [row.reasons for row in content.lab_results if row.reasons] == []


@pytest.mark.parametrize("bend", [0.08, -0.08, 0.15])
def test_rows_are_followed_across_curled_paper(bend):
    rows = [
        (f"Analyte number {letter}", f"{index + 1}.5", "mmol/L", "0.5 - 19.5", None)
        for index, letter in enumerate("ABCDEFGH")
    ]
    text = "\n".join(
        f"{n:38}{v:20}{u:18}{r}"
        for n, v, u, r, _ in [("Test Name", "Observed Value", "Units", "Reference Range", 0), *rows]
    )
    assert columns(extract(page(text, scanned=True, bend=bend)).lab_results, *PRINTED) == rows


def test_values_half_way_between_two_rows_are_not_accepted():
    reading = page(
        "Test      Result  Unit\nSodium    140     mmol/L\nChloride  101     mmol/L\nCalcium   2.3     mmol/L",
        scanned=True,
    )
    for index, line in enumerate(reading.lines):
        if line.text[0].isdigit():
            x0, y0, x1, y1 = line.bbox
            reading.lines[index] = replace(line, bbox=(x0, y0 + 0.0095, x1, y1 + 0.0095))
    results = extract(reading).lab_results
    assert results
    assert columns(results, "name") == []


def test_a_row_without_a_readable_value_or_name_is_kept_for_review():
    text = """
    项目        结果    单位      参考范围
    钾          4.1     mmol/L    3.5-5.3
    钠                  mmol/L    137-147
                101     mmol/L    99-110
    钙          2.?1    mmol/L    2.1-2.5
    """
    results = extract(page(text, scanned=True)).lab_results
    assert columns(results, "name", "value", status="review") == [("钠", None), ("", "101"), ("钙", "2.?1")]
    assert results[1].bbox[0] > results[0].bbox[0] - 0.01


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("Potassium    41      mmol/L   3.5-5.3", "implausible"),
        ("Creatinine   79      mmol/L   57-97", "implausible"),
        ("Newtest      412     mg/L     2.0-6.0", "odd_number"),
        ("Newtest      4.1 H   mg/L     2.0-6.0", "range_disagrees"),
        ("Newtest      58.91   mg/L     60-80", "range_disagrees"),
        ("Newtest      05      mg/L     0.1-9.0", "odd_number"),
    ],
)
def test_what_cannot_be_true_is_not_accepted_though_both_readings_agree(row, reason):
    (result,) = extract(page(f"Test         Result  Unit     Reference\n{row}", scanned=True)).lab_results
    assert result.status == "review"
    assert reason in result.reason_codes


def test_a_table_keeps_its_columns_over_a_page_break():
    first = "Test        Reference    Previous    Result\nSodium      135-145      139         140"
    content = extract(first, "Chloride    98-107       99          101\nUrea        2.5-7.8      5.5         6.1")
    assert columns(content.lab_results, "value", "page_number") == [("140", 1), ("101", 2), ("6.1", 2)]


def test_several_values_without_a_heading_are_not_accepted():
    results = extract(
        "Sodium      139     140     mmol/L    135-145\nChloride    99      101     mmol/L    98-107"
    ).lab_results
    assert columns(results, "value", status="review") == [("139",), ("140",), ("99",), ("101",)]


@pytest.mark.parametrize(
    ("value", "unit", "reference", "parsed"),
    [
        ("<0.5", "μg/L", "≤1.0", (0.5, "<", None, 1.0, "ug/L")),
        ("7,200", "cells/cumm", "4,000-11,000", (7200, None, 4000, 11000, "{cells}/mm3")),
        ("5,4", "×10⁹/L", "3,5 - 9,5", (5.4, None, 3.5, 9.5, "10*9/L")),
        ("95", "mL/min/1.73m2", ">90", (95, None, 90, None, "mL/min/{1.73_m2}")),
        ("-1.5", "mIU/L", "-3--1", (-1.5, None, -3, -1, "m[IU]/L")),
        ("20", "ng/mL", "男:30-400 女:13-150", (20, None, 13, 150, "ng/mL")),
    ],
)
def test_parsed_forms(value, unit, reference, parsed):
    text = f"Sex: F\n{'Test':12}{'Result':10}{'Unit':18}Reference\n{'Newtest':12}{value:10}{unit:18}{reference}"
    assert columns(
        extract(text).lab_results, "value_number", "comparator", "reference_low", "reference_high", "unit_ucum"
    ) == [parsed]


def test_an_invoice_is_no_lab_table():
    assert (
        extract("Item            Qty    Price\nConsultation    1      500.00\nBandage         2      40.00").lab_results
        == []
    )


def test_an_unsure_character_of_a_name_is_mended_but_never_a_digit():
    text = "项目          结果    单位\n碱性磷酸梅    93      U/L\n糖类抗原126   12      U/mL"
    results = extract(page(text, scanned=True, faint="梅|6")).lab_results
    assert columns(results, "name", "raw_name") == [("碱性磷酸酶", "碱性磷酸梅"), ("糖类抗原126", "糖类抗原126")]


def test_an_l_after_the_value_is_a_flag_and_not_litres():
    content = extract("Test          Result    Unit    Reference\nHemoglobin    11.2 L    g/dL    12.0-16.0")
    assert columns(content.lab_results, *PRINTED) == [("Hemoglobin", "11.2", "g/dL", "12.0-16.0", "low")]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("Newtest     6.3      mg/L    15.0 to 65.0", "range_disagrees"),
        ("Newtest     31       %       30 to 10.0", "range_disagrees"),
        ("Newtest     L2 H     %       0.0 to 1.0", "unclear_edges"),
        ("Newtest     1:25     mmol/L  >1.00", "odd_number"),
        ("Ure         5.83     mmol/L  2.60-7.50", "incomplete_name"),
    ],
)
def test_signs_of_a_lost_character_in_a_scan(row, reason):
    text = f"Test        Result   Unit    Reference\nSodium      150 H    mmol/L  135-145\n{row}"
    sodium, doubted = extract(page(text, scanned=True)).lab_results
    assert sodium.status == "accepted"
    assert reason in doubted.reason_codes


@pytest.mark.parametrize("name", ["碱性磷酸", "氨酸氨基转移酶"])
def test_a_chinese_name_that_lacks_an_end_is_doubted_in_a_scan(name):
    text = f"项目{' ' * 16}结果    单位    参考范围\n{name}{' ' * (20 - 2 * len(name))}52      U/L     45-125"
    (scanned,) = extract(page(text, scanned=True)).lab_results
    assert scanned.reason_codes == ["incomplete_name"]
    assert columns(extract(text).lab_results, "name") == [(name,)]


def test_a_shortened_flag_without_a_heading_is_no_part_of_the_name():
    content = extract("Test                  Result    Reference\nKetones        ABN    2+        Negative")
    assert columns(content.lab_results, "name", "value", "flag") == [("Ketones", "2+", "abnormal")]


@pytest.mark.parametrize(
    "line", ["   and other markers", "      (calculàted)", "      {calculated)", "      dipstick)"]
)
def test_a_heading_or_a_misread_method_does_not_go_on_with_the_name_above(line):
    content = extract(
        "No    Test          Result   Unit     Reference\n"
        "1     Hematocrit    41.0     %        35.0-50.0\n"
        f"{line}\n\n"
        "2     Sodium        140      mmol/L   135-145"
    )
    assert columns(content.lab_results, "name") == [("Hematocrit",), ("Sodium",)]


def test_two_worded_results_far_apart_are_not_made_one():
    content = extract("Test       Reference    Result\nNitrite    Negative     Negative          Positive")
    (row,) = content.lab_results
    assert (row.value, row.reason_codes) == ("Negative", ["several_values"])


@pytest.mark.parametrize(("word", "flag"), [("HIGH", "high"), ("Photometry", None)])
def test_a_column_without_a_heading_does_not_join_the_name(word, flag):
    content = extract(
        f"Component                          Result   Reference\nAlbumin        {word:20}57.9     40.0-55.0"
    )
    assert columns(content.lab_results, "name", "value", "flag") == [("Albumin", "57.9", flag)]


def test_a_result_that_is_a_span_stays_apart_from_its_range():
    content = extract(
        """
        Code   Test           Result      Reference
        WBC    White Cells    0-2         0-5 /HPF
        RBC    Red Cells      1-3 /HPF    0-3
        """
    )
    assert columns(content.lab_results, "name", "value", "reference") == [
        ("White Cells", "0-2", "0-5"),
        ("Red Cells", "1-3", "0-3"),
    ]


@pytest.mark.parametrize(
    ("printed", "scanned", "unit", "status"),
    [
        ("μmo/L", True, "μmol/L", "accepted"),
        ("μnol/L", True, "μnol/L", "review"),
        ("μnol/L", False, "μnol/L", "accepted"),
    ],
)
def test_a_scanned_unit_that_is_no_unit_is_mended_or_doubted(printed, scanned, unit, status):
    table = f"Test         Result    Unit      Range\nUric acid    352       {printed}    208-428"
    assert columns(extract(page(table, scanned=scanned)).lab_results, "unit", "status", status=None) == [(unit, status)]
