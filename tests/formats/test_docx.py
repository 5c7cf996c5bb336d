import numpy as np
import pytest

from chartlake.errors import ErrorCode
from chartlake.settings import Settings
from chartlake.tasks.pages.reading.reader import PageReader
from chartlake.tasks.pages.reading.typeset.content import UNREAD_OBJECT, UNREAD_PICTURE, UNREAD_SIGN
from tests.formats import files
from tests.formats.files import clinical, docx, doses, lines, paragraph, readings, refusal, results, run, table

HEADING = ["Test", "Result", "Units", "Reference range"]
POTASSIUM, SODIUM = ["Potassium", "5.9", "mmol/L", "3.5-5.1"], ["Sodium", "140", "mmol/L", "135-145"]
ORDERS = paragraph("Discharge Medications")
TAB = "<w:r><w:tab/></w:r>"


def drawing(name, kind="embed", size=(3_000_000, 600_000)):
    extent = f'<wp:extent cx="{size[0]}" cy="{size[1]}"/>'
    return f'<w:r><w:drawing><wp:inline>{extent}<a:blip r:{kind}="{name}"/></wp:inline></w:drawing></w:r>'


def field(instruction, form="", result=""):
    start = f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{form}</w:ffData></w:fldChar></w:r>'
    shown = f'<w:r><w:fldChar w:fldCharType="separate"/></w:r>{run(result)}' if result else ""
    return (
        f'{start}<w:r><w:instrText>{instruction}</w:instrText></w:r>{shown}<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


def test_a_table_gives_results_whose_boxes_hold_ink_on_the_drawn_page(tmp_path):
    data = docx(
        table(
            [
                HEADING,
                POTASSIUM,
                ["白细胞计数", "6.2", paragraph("10", run("9", '<w:vertAlign w:val="superscript"/>'), "/L"), "3.5-9.5"],
            ]
        )
    )
    assert results(clinical(tmp_path, data)) == [("Potassium", "5.9", "mmol/L"), ("白细胞计数", "6.2", "10⁹/L")]
    [page] = readings(tmp_path, data)
    image = PageReader(Settings()).render(tmp_path / "file", page).copy()
    assert (page.method, page.review_reasons, image.shape[:2]) == ("text_layer", [], (page.height, page.width))
    for x0, y0, x1, y1 in (
        np.multiply(box, (page.width, page.height) * 2) for box in [*(line.bbox for line in page.lines), *page.rules]
    ):
        window = image[int(y0) - 4 : int(y1) + 5, int(x0) - 2 : int(x1) + 3]
        assert window.min() < 100 or y1 - y0 < 3 or x1 - x0 < 3
        window[:] = 255
    assert image.min() > 200


def test_tracked_changes_count_as_accepted(tmp_path):
    changed = f"<w:del><w:r><w:delText>0.25</w:delText></w:r></w:del><w:ins>{run('0.125')}</w:ins>"
    moved = f"<w:moveFrom>{run('Aspirin 75 mg daily')}</w:moveFrom>"
    joined = paragraph("<w:pPr><w:rPr><w:del/></w:rPr></w:pPr>", "Warfarin 2") + paragraph(".5 mg every night")
    deleted_row = table([["Heparin", "5000 units"]]).replace("<w:tr>", "<w:tr><w:trPr><w:del/></w:trPr>")
    hidden = run("Morphine 10 mg", "<w:vanish/>")
    body = paragraph("Digoxin ", changed, " mg once daily") + paragraph(moved, hidden) + joined + deleted_row
    assert lines(tmp_path, docx(body)) == ["Digoxin 0.125 mg once daily", "Warfarin 2.5 mg every night"]


def test_a_field_without_its_end_hides_nothing_after_it(tmp_path):
    start = '<w:r><w:fldChar w:fldCharType="begin"/></w:r>'
    assert lines(tmp_path, docx(paragraph("One", start) + paragraph("Two"))) == ["One", "Two"]


def test_a_struck_order_is_no_current_one(tmp_path):
    styles = '<w:style w:styleId="gone"><w:rPr><w:strike/></w:rPr></w:style>'
    struck = run("Warfarin 5 mg once daily", '<w:rStyle w:val="gone"/>')
    content = clinical(
        tmp_path, docx(ORDERS + paragraph(struck) + paragraph("Digoxin 0.125 mg once daily"), styles=styles)
    )
    assert doses(content) == [("Digoxin", "0.125 mg")]
    assert [mention.assertion for mention in content.mentions] == ["struck"]


@pytest.mark.parametrize(
    ("ticked", "empty"),
    [
        (run("☒"), run("☐")),
        (
            field("FORMCHECKBOX", "<w:checkBox><w:checked/></w:checkBox>"),
            field("FORMCHECKBOX", '<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>'),
        ),
        (
            '<w:r><w:sym w:font="Wingdings 2" w:char="0052"/></w:r>',
            '<w:r><w:sym w:font="Wingdings" w:char="F0A8"/></w:r>',
        ),
        (field(r"eq \o\ac(□,√)"), run("□")),
    ],
    ids=["characters", "form fields", "symbols", "overprinted"],
)
def test_tick_boxes(tmp_path, ticked, empty):
    body = ORDERS + paragraph(ticked, " Digoxin 0.125 mg once daily") + paragraph(empty, " Warfarin 5 mg once daily")
    content = clinical(tmp_path, docx(body))
    assert doses(content) == [("Digoxin", "0.125 mg")]
    assert [mention.assertion for mention in content.mentions] == ["unticked"]


def test_an_m_in_the_symbol_font_is_a_micro_sign_and_an_unknown_symbol_needs_review(tmp_path):
    micro = run("m", '<w:rFonts w:ascii="Symbol"/>')
    assert lines(tmp_path, docx(paragraph("Levothyroxine 50 ", micro, "g"))) == ["Levothyroxine 50 μg"]
    unknown = docx(ORDERS + paragraph("Levothyroxine 50 ", run("a", '<w:rFonts w:ascii="Webdings"/>'), "g once daily"))
    assert UNREAD_SIGN in readings(tmp_path, unknown)[0].review_reasons
    assert "accepted" not in [row.status for row in clinical(tmp_path, unknown).medications]


def test_headers_text_boxes_lists_and_notes(tmp_path):
    box = f"<w:txbxContent>{paragraph('Allergy: penicillin')}</w:txbxContent>"
    forms = f"<mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
    twice = f"<w:r><mc:AlternateContent>{forms}</mc:AlternateContent></w:r>"
    item = '<w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr>'
    prompt = f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run('Click here')}</w:sdtContent></w:sdt>"
    body = (
        paragraph(item, "Asthma", twice, prompt)
        + paragraph('<w:r><w:br w:type="page"/></w:r>')
        + paragraph(item, "Gout", '<w:r><w:footnoteReference w:id="7"/></w:r>')
        + '<w:sectPr><w:headerReference r:id="hdr"/><w:footerReference r:id="ftr"/></w:sectPr>'
    )
    data = docx(
        body,
        hdr=paragraph("MRN: 4471902"),
        ftr=paragraph("Page ", field("PAGE", result="9"), " of ", field("NUMPAGES", result="9")),
        footnotes=f'<w:footnote w:id="7">{paragraph("Since 2019")}</w:footnote>',
        numbering='<w:abstractNum w:abstractNumId="0"><w:lvl><w:lvlText w:val="%1."/></w:lvl></w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>',
    )
    assert [[line.text for line in page.lines] for page in readings(tmp_path, data)] == [
        ["MRN: 4471902", "1. Asthma", "Allergy: penicillin", "Page 1 of 2"],
        ["MRN: 4471902", "2. Gout1", "[1] Since 2019", "Page 2 of 2"],
    ]


@pytest.mark.parametrize("tabs", [(1, 1, 1), (2, 1, 3)])
def test_a_table_typed_with_tabs(tmp_path, tabs):
    rows = [HEADING, POTASSIUM, ["Alkaline phosphatase, total serum", "88", "U/L", "30-130"]]
    body = "".join(paragraph((TAB * count).join(map(run, row))) for row, count in zip(rows, tabs, strict=True))
    assert [row[1:] for row in results(clinical(tmp_path, docx(body)))] == [("5.9", "mmol/L"), ("88", "U/L")]


def test_nothing_is_lost_over_many_pages_or_in_nested_tables(tmp_path):
    words = [f"word{number}x" for number in range(1500)]
    nested = table([[table([HEADING, SODIUM]), "beside"]])
    pages = readings(tmp_path, docx(table([["left", " ".join(words)]]) + nested + table([HEADING, *[POTASSIUM] * 60])))
    read = " ".join(line.text for page in pages for line in page.lines).split()
    assert len(pages) > 3
    assert read == ["left", *words, *" ".join([*HEADING, *SODIUM, "beside", *HEADING, *POTASSIUM * 60]).split()]
    assert all(0 <= edge <= 1 for page in pages for line in page.lines for edge in line.bbox)


def test_a_picture_goes_to_ocr(tmp_path):
    data = docx(ORDERS + paragraph(drawing("scan")), scan=files.png(files.printed("Digoxin 0.125 mg daily")))
    [page] = readings(tmp_path, data)
    assert (page.method, [line.text for line in page.lines]) == (
        "mixed",
        ["Discharge Medications", "Digoxin 0.125 mg daily"],
    )
    assert page.lines[1].bbox[1] > page.lines[0].bbox[3]


def test_what_is_not_read_sends_the_page_to_review(tmp_path):
    (tmp_path / "outside.png").write_bytes(files.png(files.printed("Secret")))
    for body, parts, reason in [
        (drawing("far", "link"), {"links": {"far": (tmp_path / "outside.png").as_uri()}}, UNREAD_PICTURE),
        (drawing("emf"), {"emf": b"\1\0\0\0 EMF"}, UNREAD_PICTURE),
        ("<w:r><w:drawing><a:chart/></w:drawing></w:r>", {}, UNREAD_OBJECT),
    ]:
        [page] = readings(tmp_path, docx(paragraph("Letter", body), **parts))
        assert ([line.text for line in page.lines], page.review_reasons) == (["Letter"], [reason])


def test_an_external_entity_is_not_opened(tmp_path):
    (tmp_path / "secret").write_text("secret")
    entity = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    part = f"{entity}<w:document {files.NAMESPACES}><w:body>{paragraph('&e;')}</w:body></w:document>"
    assert refusal(tmp_path, docx("", document=part.encode())) is ErrorCode.CORRUPT_FILE


GOOD = docx(ORDERS * 200)
OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(1024)


@pytest.mark.parametrize(
    ("data", "settings", "code"),
    [
        (GOOD[:-30], {}, ErrorCode.TRUNCATED_FILE),
        (OLE + "EncryptedPackage".encode("utf-16-le"), {}, ErrorCode.PASSWORD_REQUIRED),
        (OLE + "WordDocument".encode("utf-16-le"), {}, ErrorCode.UNSUPPORTED_FORMAT),
        (files.zipped({"xl/workbook.xml": "<workbook/>"}), {}, ErrorCode.UNSUPPORTED_FORMAT),
        (docx("<w:p>"), {}, ErrorCode.CORRUPT_FILE),
        (docx("<w:sdt>" * 1500 + "</w:sdt>" * 1500), {}, ErrorCode.CORRUPT_FILE),
        (GOOD, {"max_text_bytes": 1000}, ErrorCode.TEXT_TOO_LARGE),
        (GOOD, {"max_pages": 2}, ErrorCode.TOO_MANY_PAGES),
    ],
    ids=["truncated", "locked", "old Word", "Excel", "damaged", "deep", "much text", "many pages"],
)
def test_refusals(tmp_path, data, settings, code):
    assert refusal(tmp_path, data, **settings) is code


def test_a_font_for_another_script_leaves_the_symbol_font_of_a_style(tmp_path):
    styles = '<w:style w:styleId="sign"><w:rPr><w:rFonts w:ascii="Symbol"/></w:rPr></w:style>'
    micro = run("m", '<w:rStyle w:val="sign"/><w:rFonts w:hint="eastAsia"/>')
    assert lines(tmp_path, docx(paragraph("Fentanyl 50 ", micro, "g"), styles=styles)) == ["Fentanyl 50 μg"]
