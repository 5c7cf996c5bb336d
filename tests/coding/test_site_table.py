import openpyxl
import pytest

from chartlake.errors import SettingsError
from chartlake.tasks.coding.site_table import load_site_table
from tests.coding.support import coder

EXPECTED = {
    "I10.x00x002": "高血压",
    "E11.201+N08.3*": "2型糖尿病性肾病",
    "D63.0*": "肿瘤性贫血",
    "M81400/3": "腺癌",
    "J18.900": "肺炎",
}
TWO_COLUMNS = [
    ["I10.x00x002", None, "高血压"],
    ["E11.201+", "N08.3*", "2型糖尿病性肾病"],
    [None, "D63.0*", "肿瘤性贫血"],
    [None, "M81400/3", "腺癌"],
    ["J18.900", None, "肺炎"],
]


def titles(path):
    return {entry.code: entry.title for entry in load_site_table(path)[0].entries.values()}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize(
    ("above", "line"),
    [
        ("", "{code},{title}"),
        ("疾病分类与代码\r\n\r\n编码,名称\r\n", "{code} , {title} ,,,"),
        ("code\ttitle\n", "{code}\t{title}"),
        ("sep=;\n", '"{code}";"{title}"'),
        ("", "{code} {title}"),
        ("名称,编码\n", "{title},{code}"),
        ("序号,编码,助记码,名称,类别\n", "7,{code},GXY,{title},西医"),
    ],
)
def test_text_tables(tmp_path, encoding, above, line):
    path = tmp_path / "table.dat"
    lines = [line.format(code=code, title=title) for code, title in EXPECTED.items()]
    path.write_bytes((above + "\r\n".join(lines) + "\r\nN,N\r\n").encode(encoding))
    assert titles(path) == EXPECTED


@pytest.mark.parametrize("above", [[], [["疾病分类代码"], [], ["主要编码", "附加编码", "疾病名称"]]])
def test_main_and_additional_columns(tmp_path, above):
    assert titles(workbook(tmp_path / "t.xlsx", codes=above + TWO_COLUMNS)) == EXPECTED


def test_other_sheets_add_codes_but_not_notes_deletions_or_older_releases(tmp_path):
    path = workbook(
        tmp_path / "t.xlsx",
        说明=[["本表供测试使用"]],
        删除编码=[[f"K35.90{n}", f"阑尾炎{n}"] for n in range(9)],
        上一版=[["J18.900", "旧名"], ["I10.x00x002", "高血压"], ["J18.999", "旧码"]],
        疾病=[row for row in TWO_COLUMNS if row[2] != "腺癌"],
        形态学=[["M81400/3", "腺癌"]],
    )
    assert titles(path) == EXPECTED


def test_the_narrowest_of_several_code_columns_is_taken(tmp_path):
    rows = [["类目代码", "类目名称", "亚目代码", "亚目名称", "诊断代码", "诊断名称"]]
    rows += [
        ["J18", "肺炎类", "J18.9", "未特指的肺炎", "J18.900", "肺炎"],
        ["K29", "胃炎类", "K29.5", "胃炎", "K29.500", "慢性胃炎"],
    ]
    assert titles(workbook(tmp_path / "t.xlsx", codes=rows)) == {"J18.900": "肺炎", "K29.500": "慢性胃炎"}


def test_english_codes_without_dots_and_titles_with_commas(tmp_path):
    path = tmp_path / "codes.txt"
    path.write_text("J189    Pneumonia, unspecified organism\nI10     Essential hypertension\n")
    assert titles(path) == {"J18.9": "Pneumonia, unspecified organism", "I10": "Essential hypertension"}
    assert load_site_table(path)[1] == "en"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Check the path"),
        (b"", "No ICD-10 codes"),
        (b"J18.900\nI10.x00\n", "No ICD-10 codes"),
        ("00.6600,冠状动脉成形术\n".encode(), "No ICD-10 codes"),
        (b"PK\x03\x04 cut short", "damaged"),
    ],
)
def test_a_bad_table_is_refused_at_once(tmp_path, content, message):
    path = tmp_path / "table.xlsx"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(SettingsError, match=message) as raised:
        coder(icd_table=path)
    assert str(path) in str(raised.value)
