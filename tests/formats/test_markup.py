import base64

import pytest

from chartlake.errors import ErrorCode
from chartlake.records.page import UNREAD_STYLES
from chartlake.tasks.pages.reading.typeset.content import UNREAD_PICTURE
from tests.formats import files
from tests.formats.files import clinical, doses, lines, readings, refusal, results
from tests.support.lakes import record

ROWS = "<tr><th>Test</th><th>Result</th><th>Units</th></tr><tr><td>Potassium</td><td>5.9</td><td>mmol/L</td></tr>"
POTASSIUM = [("Potassium", "5.9", "mmol/L")]
NOTE = (
    "Test          Result    Units\nPotassium     5.9       mmol/L\n\n出院带药：\n阿司匹林肠溶片 100mg 口服 每日一次\n"
)


def html(body, head=""):
    return f"<!DOCTYPE html><html><head><title>Portal</title>{head}</head><body>{body}</body></html>"


def cda(body):
    patient = (
        '<id extension="4471902"/><patient><name><given>Quillon</given><family>Fictional</family></name></patient>'
    )
    return (
        f'<?xml version="1.0"?><!-- <b>{"Fictional. " * 400}--><ClinicalDocument xmlns="urn:hl7-org:v3">'
        f'<title>Discharge Summary</title><effectiveTime value="202603311200"/>'
        f"<recordTarget><patientRole>{patient}</patientRole></recordTarget><component>{body}</component></ClinicalDocument>"
    ).encode()


def sections(*parts):
    listed = "".join(f"<component><section>{part}</section></component>" for part in parts)
    return cda(f"<structuredBody>{listed}</structuredBody>")


def test_a_table_in_a_layout_table_and_rows_of_flex_boxes(tmp_path):
    assert (
        results(clinical(tmp_path, html(f"<table><tr><td>Menu<td><table>{ROWS}</table></table>").encode())) == POTASSIUM
    )
    boxes = ROWS.replace("tr>", "div>").replace("td>", "span>").replace("th>", "span>")
    assert results(clinical(tmp_path, html(boxes, "<style>div { display: flex }</style>").encode())) == POTASSIUM


def test_a_merged_cell_keeps_the_columns_beside_it_in_place(tmp_path):
    rows = "<tr><td rowspan=2>Blood<td>Sodium<td>140<tr><td>Potassium<td>5.9"
    [page] = readings(tmp_path, html(f"<table>{rows}</table>").encode())
    left = {line.text: line.bbox[0] for line in page.lines}
    assert left["Blood"] < left["Sodium"] == left["Potassium"] < left["140"] == left["5.9"]


def test_hidden_struck_and_unticked_orders_are_no_current_ones(tmp_path):
    body = """<h2>Discharge Medications</h2><script>document.write("Heparin 5000 units daily")</script>
        <p class="old">Morphine 10 mg twice daily</p><p style="visibility: hidden">Codeine 30 mg twice daily</p>
        <p class="stopped">Warfarin 5 mg once daily</p>
        <p><input type="checkbox"> Aspirin 75 mg once daily</p>
        <p><input type="checkbox" checked> Digoxin <b>0</b>.125&nbsp;mg once daily</p>"""
    style = "<style>.old { display: none } p.stopped { text-decoration: line-through }</style>"
    content = clinical(tmp_path, html(body, style).encode())
    assert doses(content) == [("Digoxin", "0.125 mg")]
    assert sorted(mention.assertion for mention in content.mentions) == ["struck", "unticked"]


ORDERS = '<h2>Discharge Medications</h2><p class="a">Warfarin 5 mg once daily</p><p>Digoxin 0.125 mg once daily</p>'


@pytest.mark.parametrize(
    ("head", "statuses"),
    [
        ("<style>@media print { .a { text-decoration: line-through } }</style>", ["review", "accepted"]),
        ("<style>@supports (color: red) { @media screen { .a { display: none } } }</style>", ["review", "accepted"]),
        ('<style media="print">.a { text-decoration: line-through }</style>', ["review", "accepted"]),
        ("<style>.a { color: transparent }</style>", ["review", "accepted"]),
        ("<style>.a { opacity: 0; animation: appear 1s forwards }</style>", ["review", "accepted"]),
        ("<style>@media (max-width: 600px) { .a { display: none; color: red } }</style>", ["accepted", "accepted"]),
        ('<link rel="stylesheet" href="site.css">', ["review", "review"]),
        ('<style>@import "site.css";</style>', ["review", "review"]),
    ],
)
def test_an_order_whose_look_is_not_known_is_in_review(tmp_path, head, statuses):
    assert [row.status for row in clinical(tmp_path, html(ORDERS, head).encode()).medications] == statuses


def test_a_missing_style_sheet_flags_every_page(tmp_path):
    body = f'{ORDERS}<p style="break-before: page">Overleaf</p>'
    pages = readings(tmp_path, html(body, '<link rel="stylesheet" href="site.css">').encode())
    assert [page.review_reasons for page in pages] == [[UNREAD_STYLES]] * 2


@pytest.mark.parametrize(
    "style", ["opacity: 0", "opacity: 0.0", "font-size: 0px", "font: 0/0 a", "height: 0; overflow: hidden"]
)
def test_text_that_cannot_be_seen_is_left_out(tmp_path, style):
    body = f'<p>Letter</p><div style="{style}">Morphine <b style="font-size: 2em">10 mg</b></div>'
    assert lines(tmp_path, html(body).encode()) == ["Letter"]


def test_text_with_a_size_of_its_own_is_seen_in_a_box_without_one(tmp_path):
    body = '<div style="font-size: 0">Unseen<p style="font-size: 14px; opacity: 0.5">Seen</p></div>'
    assert lines(tmp_path, html(body).encode()) == ["Seen"]


def test_text_after_an_early_ending_is_kept(tmp_path):
    assert lines(tmp_path, (html("<p>One</p>") + html("<p>Two</p>")).encode()) == ["One", "Two"]


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("gb2312", "gbk"), ("big5", "big5"), ("", "utf-8"), ("", "gbk"), ("utf-8", "utf-16"), ("gb2312", "utf-8")],
)
def test_html_in_any_encoding(tmp_path, declared, encoding):
    text = "出院診斷：高血壓，建議每日服藥一次"
    assert lines(tmp_path, html(f"<p>{text}</p>", f'<meta charset="{declared}">').encode(encoding)) == [text]


def test_an_embedded_picture_is_read_and_nothing_outside_the_file_is(tmp_path):
    picture = base64.b64encode(files.png(files.printed("Digoxin 0.125 mg daily"))).decode()
    (tmp_path / "a.png").write_bytes(files.png(files.printed("Secret")))
    (tmp_path / "a.css").write_text("p { display: none }")
    head = f'<link rel="stylesheet" href="{tmp_path}/a.css"><style>@import "{tmp_path}/a.css";</style>'
    body = f'<p>Letter</p><img src="{tmp_path}/a.png"><img src="data:image/png;base64,{picture}">'
    [page] = readings(tmp_path, html(body, head).encode())
    assert ([line.text for line in page.lines], page.review_reasons) == (
        ["Letter", "Digoxin 0.125 mg daily"],
        [UNREAD_PICTURE],
    )


def test_cda_gives_its_header_and_its_narrative(tmp_path):
    order = '<item>Digoxin <content revised="delete">0.25</content>0.125 mg once daily</item>'
    data = sections(
        f"<title>Results</title><text><table>{ROWS}</table></text>",
        f"<title>Discharge Medications</title><text><list>{order}</list></text>",
    )
    content = clinical(tmp_path, data)
    assert (results(content), doses(content)) == (POTASSIUM, [("Digoxin", "0.125 mg")])
    assert {("patient_id", "4471902"), ("patient_name", "Quillon Fictional")} <= {
        (row.name, row.value) for row in content.fields
    }


def test_coded_entries_without_text_need_review(tmp_path):
    [page] = readings(tmp_path, sections("<title>Results</title><text/><entry><observation/></entry>"))
    assert "coded entries" in page.review_reasons[0]


def test_cda_around_a_pdf(tmp_path):
    body = f'<nonXMLBody><text representation="B64">{base64.b64encode(record("a", "b")).decode()}</text></nonXMLBody>'
    assert [page.header_patient for page in readings(tmp_path, cda(body))] == ["4471902"] * 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_text_note(tmp_path, encoding, line_end):
    content = clinical(tmp_path, NOTE.replace("\n", line_end).encode(encoding), text_notes=True)
    assert (results(content), doses(content)) == (POTASSIUM, [("阿司匹林肠溶片", "100mg")])


def test_a_terminals_colour_codes_are_no_text(tmp_path):
    assert lines(tmp_path, b"Potassium \x1b[1;31m5.9\x1b[0m", text_notes=True) == ["Potassium 5.9"]


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("data", "settings", "code"),
    [
        (html("<p>Digoxin 125 mcg</p>").encode()[:-23], {}, ErrorCode.TRUNCATED_FILE),
        (html("<script>show()</script>").encode(), {}, ErrorCode.UNSUPPORTED_FORMAT),
        (html("<div>" * 5000 + "Deep").encode(), {}, ErrorCode.CORRUPT_FILE),
        (html("<p>Letter</p>").encode(), {"max_text_bytes": 50}, ErrorCode.TEXT_TOO_LARGE),
        (sections("<text>Letter</text>")[:-19], {}, ErrorCode.TRUNCATED_FILE),
        (cda('<nonXMLBody><text><reference value="a.pdf"/></text></nonXMLBody>'), {}, ErrorCode.UNSUPPORTED_FORMAT),
        (
            f'<!DOCTYPE d [<!ENTITY e0 "ha">{ENTITIES}]><ClinicalDocument>&e9;</ClinicalDocument>'.encode(),
            {},
            ErrorCode.CORRUPT_FILE,
        ),
        (NOTE.encode(), {}, ErrorCode.UNSUPPORTED_FORMAT),
        (b"\1\2\3 binary", {"text_notes": True}, ErrorCode.UNSUPPORTED_FORMAT),
        (rb"{\rtf1 Letter}", {"text_notes": True}, ErrorCode.UNSUPPORTED_FORMAT),
        (NOTE.encode("gbk"), {"text_notes": True, "text_encoding": "utf-8"}, ErrorCode.UNKNOWN_ENCODING),
        (b"page\f" * 3, {"text_notes": True, "max_pages": 2}, ErrorCode.TOO_MANY_PAGES),
    ],
    ids=lambda value: value if isinstance(value, ErrorCode) else "",
)
def test_refusals(tmp_path, data, settings, code):
    assert refusal(tmp_path, data, **settings) is code


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        ('50 <font face="Symbol">m</font>g', "50 μg"),
        ("50 <span style='font-family: \"Symbol\", serif'><b>m</b></span>g", "50 μg"),
        ('50 <span style="font: 10pt Symbol">m</span>g', "50 μg"),
        ('<font face="Symbol">·<span style="font: 7pt Times">&nbsp;50 mg</span></font>', "• 50 mg"),
        ('<font face="Wingdings">o </font>50 mg', "☐ 50 mg"),
        ('5<span style="vertical-align: top; font-size: 60%">1</span> mg', "5¹ mg"),
        ('5<span style="position: relative; top: -4pt">1</span> mg', "5¹ mg"),
        ('5<span style="vertical-align: top">1</span> mg', "51 mg"),
    ],
)
def test_symbol_fonts_and_raised_digits(tmp_path, body, shown):
    assert lines(tmp_path, html(body).encode()) == [shown]


def test_an_order_that_a_cda_style_strikes_is_no_current_one(tmp_path):
    items = '<item styleCode="xStrikethrough">Warfarin 5 mg daily</item><item>Aspirin 81 mg daily</item>'
    data = sections(f"<title>Discharge Medications</title><text><list>{items}</list></text>")
    assert doses(clinical(tmp_path, data)) == [("Aspirin", "81 mg")]
