from dataclasses import replace

import pytest

from chartlake.settings.clinical import ClinicalSettings
from chartlake.tasks.clinical import load_vocabulary
from chartlake.tasks.clinical.labels import find_marks
from chartlake.tasks.clinical.labs.table import LabTables
from chartlake.tasks.clinical.page_text import lay_out
from chartlake.tasks.structure import build_structure
from tests.clinical.pages import HEIGHT, MARGIN, PITCH, WIDTH, columns, extract, page

LAYOUTS = {
    "a wrapped unit": (
        """
        Test          Result   Units   Reference
        Cortisol      310      nmol/   140-690
                               L
        Ferritin      88       ng/     30-400
                               mL
        """,
        [("Cortisol", "310", "nmol/L", "140-690"), ("Ferritin", "88", "ng/mL", "30-400")],
    ),
    "each name a line above the rest of its row": (
        """
        Test          Result         Flag    Reference
        Sodium
                      131 mmol/L     L       135-145
        Chloride
                      101 mmol/L             98-107
        Urea
                      5.1 mmol/L             2.5-7.8
        """,
        [
            ("Sodium", "131", "mmol/L", "135-145"),
            ("Chloride", "101", "mmol/L", "98-107"),
            ("Urea", "5.1", "mmol/L", "2.5-7.8"),
        ],
    ),
    "rows shifted by a column": (
        """
        No    Test         Result      Unit        Reference     Flag
        1     Sodium       140         mmol/L      135-145
        2     Chloride                 101         mmol/L        98-107
        Urea  5.1          mmol/L      2.5-7.8
        4     Albumin      41          g/L         35-50
        """,
        [
            ("Sodium", "140", "mmol/L", "135-145"),
            ("Chloride", "101", "mmol/L", "98-107"),
            ("Urea", "5.1", "mmol/L", "2.5-7.8"),
            ("Albumin", "41", "g/L", "35-50"),
        ],
    ),
    "an app with the value between name and range": (
        """
        尿酸
                                              402
        参考值：208--428μmol/L

        总胆固醇
                                              5.91 ↑
        参考值：0--5.2    单位：mmol/L
        """,
        [("尿酸", "402", "μmol/L", "208--428"), ("总胆固醇", "5.91", "mmol/L", "0--5.2")],
    ),
    "cards side by side, with a scale": (
        """
        Sodium                                  Albumin
        Normal range: 135 - 145 mmol/L          Normal range: 3.5 - 5.0 g/dL
                141                              3.1 Low
           135       145                             3.5       5.0
        """,
        [("Sodium", "141", "mmol/L", "135 - 145"), ("Albumin", "3.1", "g/dL", "3.5 - 5.0")],
    ),
    "a printout drawn with characters": (
        """
        +------------+---------+--------+-----------+
        | TEST       | RESULT  | UNITS  | REF RANGE |
        +------------+---------+--------+-----------+
        | SODIUM     | 131 L   | mmol/L | 135-145   |
        | CREATININE | 88      | umol/L | 60-110    |
        +------------+---------+--------+-----------+
        """,
        [("SODIUM", "131", "mmol/L", "135-145"), ("CREATININE", "88", "umol/L", "60-110")],
    ),
    "a printout with a line of dashes under each heading": (
        """
        TEST NAME          RESULT    AB    REF RANGE      UNITS
        ---------------    ------    --    -----------    ------
        GLUCOSE            182       H     [70-99]        mg/dL
        BUN                14              [7-20]         mg/dL
        ANION GAP          9               [5-15]
        """,
        [("GLUCOSE", "182", "mg/dL", "70-99"), ("BUN", "14", "mg/dL", "7-20"), ("ANION GAP", "9", None, "5-15")],
    ),
    "methods, and the flag before the value": (
        """
        Test Description        Value(s)      Unit(s)    Reference Range
        Total Bilirubin         H 2.4         mg/dL      0.3 - 1.2
        Diazo
        Albumin                 4.1           g/dL       3.5 - 5.2
        Bromocresol Green
        Serum Calcium           L  8.1        mg/dL      8.6 - 10.2
        Method : Arsenazo III
        """,
        [
            ("Total Bilirubin", "2.4", "mg/dL", "0.3 - 1.2"),
            ("Albumin", "4.1", "g/dL", "3.5 - 5.2"),
            ("Serum Calcium", "8.1", "mg/dL", "8.6 - 10.2"),
        ],
    ),
    "traditional headings in two rows and languages": (
        """
        檢驗項目       結果       單位       參考區間
        Test           Result     Unit       Reference
        白蛋白         3.9        g/dL       3.5-5.2
        總膽紅素       0.8        mg/dL      0.2-1.2
        """,
        [("白蛋白", "3.9", "g/dL", "3.5-5.2"), ("總膽紅素", "0.8", "mg/dL", "0.2-1.2")],
    ),
    "the patient's details down the left side": (
        """
        姓名：测试甲        检验项目        结果      单位        参考值
        性别：男            肌酐            81        μmol/L      57-97
        年龄：60岁          尿酸            350       μmol/L      208-428
        科室：内科          白蛋白          44        g/L         40-55
        """,
        [("肌酐", "81", "μmol/L", "57-97"), ("尿酸", "350", "μmol/L", "208-428"), ("白蛋白", "44", "g/L", "40-55")],
    ),
    "limits in columns of their own": (
        """
        Test          Result    Low     High    Units
        Sodium        140       135     145     mmol/L
        Albumin       41        35      50      g/L
        """,
        [("Sodium", "140", "mmol/L", "135 - 145"), ("Albumin", "41", "g/L", "35 - 50")],
    ),
    "names and values only, in two pairs of columns": (
        """
        Hb        11.2 g/dL       Sodium        138 mmol/L
        WBC       6.1 x10^9/L     Creatinine    90 umol/L
        INR       1.1             CRP           12 mg/L
        """,
        [
            ("Hb", "11.2", "g/dL", None),
            ("WBC", "6.1", "x10^9/L", None),
            ("INR", "1.1", None, None),
            ("Sodium", "138", "mmol/L", None),
            ("Creatinine", "90", "umol/L", None),
            ("CRP", "12", "mg/L", None),
        ],
    ),
    "units in the names, and remarks": (
        """
        Investigation          Result     Normal range    Comment
        Haemoglobin (g/L)      104        115-160         Low
        Creatinine (umol/L)    71         45-84           Normal - no action
        """,
        [("Haemoglobin", "104", "g/L", "115-160"), ("Creatinine", "71", "umol/L", "45-84")],
    ),
    "a number and its verdict": (
        """
        项目              结果       定性结果    单位      参考值
        乙肝表面抗体      120.50     阳性        mIU/mL    <10
        乙肝e抗原         0.02       阴性        COI       <1
        """,
        [("乙肝表面抗体", "120.50", "mIU/mL", "<10"), ("乙肝e抗原", "0.02", "COI", "<1")],
    ),
    "ranges for groups of people": (
        """
        Test        Result    Unit      Reference
        TSH         2.10      mIU/L     0.4 - 4.2
        Pregnancy ranges
        First trimester                 0.1 - 2.5
        Second trimester                0.2 - 3.0
        Free T4     15.2      pmol/L    12 - 22
        """,
        [("TSH", "2.10", "mIU/L", "0.4 - 4.2"), ("Free T4", "15.2", "pmol/L", "12 - 22")],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    text, rows = LAYOUTS[layout]
    results = extract(text).lab_results
    assert columns(results, "name", "value", "unit", "reference", status=None) == rows
    assert [row.reason_codes for row in results if row.reason_codes] == []


DATED = {
    "a column for each date": (
        """
        Test         03/02/24    10/02/24    Units     Range
        Sodium       138         131 L       mmol/L    135-145
        Urea         --          6.0         mmol/L    2.5-7.8
        """,
        [("Sodium", "138", None, "03/02/24"), ("Sodium", "131", "low", "10/02/24"), ("Urea", "6.0", None, "10/02/24")],
    ),
    "dates, times and numbers in rows of their own": (
        """
        Date         3 Feb 2024    9 Feb 2024
        Time         08:15         14:40
        Lab No       220145        220981        Units     Reference
        Sodium       138           136           mmol/L    135-145
        """,
        [("Sodium", "138", None, "3 Feb 2024 08:15"), ("Sodium", "136", None, "9 Feb 2024 14:40")],
    ),
    "no heading over the names": (
        """
                       Admission    Discharge
        CRP (mg/L)     120          18
        Urea           9.1          5.0
        """,
        [
            ("CRP", "120", None, "Admission"),
            ("CRP", "18", None, "Discharge"),
            ("Urea", "9.1", None, "Admission"),
            ("Urea", "5.0", None, "Discharge"),
        ],
    ),
    "stages of a stay": (
        """
        项目         入院时     出院前     单位
        肌酐         162        98         μmol/L
        白蛋白       31         36         g/L
        """,
        [
            ("肌酐", "162", None, "入院时"),
            ("肌酐", "98", None, "出院前"),
            ("白蛋白", "31", None, "入院时"),
            ("白蛋白", "36", None, "出院前"),
        ],
    ),
    "an earlier result with its date": (
        """
        Test       Result    Flag    Previous Result   Date          Units     Reference
        Sodium     131       L       139               2023-11-02    mmol/L    135-145
        Urea                         5.0               2023-11-02    mmol/L    2.5-7.8
        """,
        [("Sodium", "131", "low", None), ("Sodium", "139", None, "2023-11-02"), ("Urea", "5.0", None, "2023-11-02")],
    ),
    "a date in each row": (
        """
        Date          Test       Result    Units
        2024-01-05    HbA1c      8.1       %
        2024-04-09    HbA1c      7.2       %
        """,
        [("HbA1c", "8.1", None, "2024-01-05"), ("HbA1c", "7.2", None, "2024-04-09")],
    ),
    "a test in each column": (
        """
        Date          Hb (g/L)     CRP (mg/L)    Pulse
        2024-01-05    98 L         140           104
        2024-01-09    112                        80
        """,
        [("Hb", "98", "low", "2024-01-05"), ("CRP", "140", None, "2024-01-05"), ("Hb", "112", None, "2024-01-09")],
    ),
}


@pytest.mark.parametrize("layout", DATED)
def test_each_result_of_several_says_when_it_was_measured(layout):
    text, rows = DATED[layout]
    results = extract(text).lab_results
    assert columns(results, "name", "value", "flag", "collected", status=None) == rows
    assert [row.reason_codes for row in results if row.reason_codes] == []


def test_an_earlier_result_without_a_date_is_only_a_mention():
    content = extract(
        "Test     Result  Previous  Units\nSodium   140     129       mmol/L\nUrea             9.9       mmol/L"
    )
    assert columns(content.lab_results, "name", "value") == [("Sodium", "140")]
    assert [mention.assertion for mention in content.mentions] == ["past", "past"]


def test_each_antibiotic_is_a_result():
    content = extract(
        """
        Antibiotic        MIC (mg/L)    Interpretation
        Ampicillin        >=32          R
        Meropenem         <=0.25        S
        """
    )
    assert columns(content.lab_results, "name", "value", "unit", "interpretation") == [
        ("Ampicillin", ">=32", "mg/L", "R"),
        ("Meropenem", "<=0.25", "mg/L", "S"),
    ]
    plain = extract("Amoxicillin        Resistant\nNitrofurantoin     S").lab_results
    assert columns(plain, "name", "value") == [("Amoxicillin", "Resistant"), ("Nitrofurantoin", "S")]
    assert content.medications == []


def read_tables(text):
    reading, vocabulary = page(text), load_vocabulary(ClinicalSettings())
    laid_out = lay_out(reading, build_structure([reading]).page_blocks[1])
    marks = {row: find_marks(row, vocabulary) for row in laid_out.rows}
    return LabTables(vocabulary).read(laid_out, marks), laid_out.unread_rows


def table(*rows):
    widths = (26, 24, 10, 16, 0)
    rows = [("Test", "Result", "Unit", "Reference", "Comment"), *rows]
    return "\n".join("".join(f"{cell:{width}}" for cell, width in zip(row, widths, strict=False)) for row in rows)


SODIUM = ("Sodium", "140", "mmol/L", "135-145")


@pytest.mark.parametrize(
    "rows",
    [
        [("Potassium", "5.0 haemolysed", "mmol/L", "3.5-5.3")],
        [("Potassium", "5.0", "mmol/L", "3.5-5.3", "see note")],
        [("Potassium", "5.0", "mmol/L", "3.5-5.3", "from another tube")],
        [("Potassium", "Cancelled", "mmol/L", "3.5-5.3")],
        [("Potassium", "See below", "mmol/L", "3.5-5.3")],
        [("Potassium target", "4.0", "mmol/L", "3.5-5.3")],
        [("Potassium", "5.0", "mmol/L", "3.5-5.3"), ("Sample haemolysed",)],
        [("Potassium", "5.0¹", "mmol/L", "3.5-5.3"), (), (), ("¹ Specimen contaminated",)],
        [("钾", "5.0", "mmol/L", "3.5-5.3", "标本溶血")],
    ],
)
def test_a_row_with_words_that_are_not_understood_goes_to_review(rows):
    sodium, doubted = extract(table(SODIUM, *rows)).lab_results
    assert (sodium.status, doubted.status) == ("accepted", "review")
    assert "unexplained_words" in doubted.reason_codes


def test_a_number_under_the_table_is_no_result():
    content = extract(table(SODIUM, ("Albumin", "41", "g/L", "35-50"), ("Accredited to ISO", "15189")))
    assert columns(content.lab_results, "name") == [("Sodium",), ("Albumin",)]


def test_a_name_that_its_unit_and_range_do_not_suit_is_doubted():
    (row,) = extract(
        page("项目    结果    单位      参考范围\n铁      0.85    mmol/L    0.75-1.02", scanned=True)
    ).lab_results
    assert "unsuited_unit" in row.reason_codes


@pytest.mark.parametrize(
    "text",
    [
        "Measurement    Value     Range\nHeart Rate     72 bpm    60-100\nO2 Sat         97 %      95-100",
        "Test           Qty    Price\nFerritin       1      42.00\nAlbumin        1      12.50",
        "项目名称     单位    数量    金额\n血红蛋白     次      1       5.00\n肌酐         次      1       8.00",
        "Drug          Dose         Route\nCalcium       500 mg       oral\nMagnesium     2 g/day      oral",
    ],
)
def test_other_tables_give_no_results(text):
    assert read_tables(text)[0] == []


@pytest.mark.parametrize(
    ("other", "number", "status"),
    [
        ([("Potassium", "4,2", "mmol/L", "3,5-5,3")], 6.125, "accepted"),
        ([("Potassium", "4.2", "mmol/L", "3.5-5.3")], 6125, "accepted"),
        ([("Potassium", "4,2", "mmol/L", ""), ("Urea", "5.5", "mmol/L", "")], 6125, "review"),
    ],
)
def test_the_documents_other_numbers_decide_what_a_comma_means(other, number, status):
    *_, row = extract(table(*other, ("Ferritin", "6,125", "ng/mL"))).lab_results
    assert (row.value, row.value_number, row.status) == ("6,125", number, status)


@pytest.mark.parametrize(
    ("printed", "value", "number"),
    [
        ("3.1 x 10⁴", "3.1 x 10⁴", 31000),
        ("3.1×10^4", "3.1×10^4", 31000),
        ("3.1E+04", "3.1E+04", 31000),
        ("31²", "31", 31),
    ],
)
def test_raised_digits_are_a_power_or_a_footnote(printed, value, number):
    results = extract(table(("HCV RNA", printed, "IU/mL", ""))).lab_results
    assert columns(results, "value", "value_number", "unit") == [(value, number, "IU/mL")]


def test_cells_of_a_ruled_table_hold_whatever_the_heights_of_their_text():
    reading = page(
        """
        Test        Result    Unit

        Sodium

                    140       mmol/L

                    101       mmol/L

        Chloride
        """,
        scanned=True,
    )
    ys = [MARGIN + HEIGHT / 2 + PITCH * row for row in (-1, 1, 5, 9)]
    xs = [MARGIN + WIDTH * column for column in (-1, 11, 21, 30)]
    rules = [*((xs[0], y, xs[-1], y + 0.001) for y in ys), *((x, ys[0], x + 0.001, ys[-1]) for x in xs)]
    results = extract(replace(reading, rules=rules)).lab_results
    assert columns(results, "name", "value") == [("Sodium", "140"), ("Chloride", "101")]


def test_rows_that_gave_no_result_are_left_for_the_search():
    _, unread = read_tables(table(SODIUM, ("Something odd", "", "", "", "to be phoned"), ("Urea", "5.1", "mmol/L")))
    assert [row.text.text for row in unread] == ["Something odd\tto be phoned"]


def test_a_row_without_its_value_is_no_part_of_the_row_above():
    reading = page(table(SODIUM, ("Calcium", "2.3", "mmol/L", "2.1-2.6"), ("Chloride", "", "mmol/L", "98-107")))
    rules = [(0.05, y, 0.9, y + 0.001) for y in (MARGIN + HEIGHT / 2 + PITCH * row for row in (-0.5, 0.5, 1.5, 3.5))]
    results = extract(replace(reading, rules=rules)).lab_results
    assert columns(results, "name", "value", status=None) == [("Sodium", "140"), ("Calcium", "2.3"), ("Chloride", None)]
