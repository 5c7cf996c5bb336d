"""Every person here is fictional. What is redacted is read back with the real OCR and a real barcode decoder."""

import io
import shutil

import numpy as np
import pypdfium2 as pdfium
import pytest
import zxingcpp
from PIL import Image
from pypdf import PdfReader

from chartlake.apps.decisions import forget, release
from chartlake.records.page import Line, PageReading, PageStatus
from chartlake.settings.reading import ReadingSettings
from chartlake.storage import open_store
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.pages.reading.reader import PageReader
from chartlake.tasks.privacy.document import DocumentIdentifiers
from chartlake.tasks.quality.measures import normalise
from chartlake.tasks.redaction import files
from chartlake.tasks.redaction.drawing import redacted_page
from chartlake.tasks.redaction.places import boxes_to_cover
from chartlake.tasks.structure import build_structure
from samples import write_lines
from tests.privacy.documents import content_of
from tests.support.lakes import by_name, checkpoints, put, read, record
from tests.support.runs import run_pipeline

LETTER = [
    "Patient: Ottoline Fairweather",
    "MRN: 4471902\tDOB: 1958-03-12",
    "We advised Fairweather to take Digoxin 0.125 mg daily.",
]
NOTE = ["姓名：任重道\t住院号：0482913", "嘱任重道低盐饮食，血糖5.4mmol/L。"]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("redaction")
    source = folder / "source"
    write_lines(source / "letter.pdf", LETTER)
    write_lines(source / "note.png", NOTE)
    write_lines(source / "mixed.pdf", ["Discharge Summary", "MRN: 40000123", "Recovered well.", "MRN: 57300981"])
    put(source, "empty.pdf", b"")
    put(source, "changing.pdf", record("first"))
    run_pipeline(source, folder / "lake", redacted_pdfs=True)
    return source, folder / "lake"


def redacted(lake):
    return {name: sorted((lake / "redacted" / id_).glob("*")) for name, id_ in by_name(lake, "document_id").items()}


def picture_of(pdf):
    return np.array(PdfReader(io.BytesIO(pdf)).pages[0].images[0].image)


@pytest.mark.parametrize(
    ("name", "gone", "kept"),
    [
        ("letter.pdf", ["Otto", "line", "Fair", "ther", "447", "902", "1958"], ["Patient", "Digoxin0.125mgdaily"]),
        ("note.png", ["任", "重", "道", "048", "913"], ["姓名", "盐饮食", "血糖5.4mmol/L"]),
    ],
)
def test_identifiers_cannot_be_read_back_and_clinical_values_can(first, name, gone, kept):
    (file,) = redacted(first[1])[name]
    (reading,) = PageReader(ReadingSettings()).read_pages([(file, 1)])
    text = normalise("".join(line.text for line in reading.lines))
    assert [piece for piece in gone + kept if piece in text] == kept


def test_a_file_holds_pictures_and_nothing_else(first):
    (file,) = redacted(first[1])["letter.pdf"]
    assert [item.type for item in pdfium.PdfDocument(file)[0].get_objects()] == [pdfium.raw.FPDF_PAGEOBJ_IMAGE]
    pdf = PdfReader(file)
    assert (pdf.metadata, set(pdf.root_object)) == (None, {"/Type", "/Pages"})
    assert "letter" not in str(file)


def test_files_follow_their_documents(first, tmp_path, monkeypatch):
    source, lake = first[0], shutil.copytree(first[1], tmp_path / "lake")
    before = redacted(lake)
    assert {name for name, found in before.items() if not found} == {"mixed.pdf", "empty.pdf"}

    put(source, "changing.pdf", record("one", "two", "three"))
    run_pipeline(source, lake)
    assert redacted(lake) == {**before, "changing.pdf": []}

    writer, ids = LakeWriter(open_store(lake)), by_name(lake, "document_id")
    release(writer, {ids["mixed.pdf"]: by_name(lake, "version")["mixed.pdf"]})
    forget(writer, ids["note.png"])
    assert not (lake / "redacted" / ids["note.png"]).exists()

    # What a run leaves that is killed while another erases the document.
    put(lake, f"redacted/{ids['note.png']}/left.pdf", b"")
    (lake / next(key for key in checkpoints(lake) if key.endswith("/3.json.gz"))).unlink()
    written = before["letter.pdf"][0].stat().st_mtime_ns
    monkeypatch.setattr(files, "PAGES_PER_FILE", 2)
    assert run_pipeline(source, lake, redacted_pdfs=True).run.pages_read == 0
    after = redacted(lake)
    assert [len(PdfReader(file).pages) for file in after["changing.pdf"]] == [2, 1]
    assert picture_of(after["changing.pdf"][1].read_bytes()).shape == (842, 595), "a notice stands for the page"
    assert len(after["mixed.pdf"]) == 1
    assert after["letter.pdf"][0].stat().st_mtime_ns == written
    assert not (lake / "redacted" / ids["note.png"]).exists()


def test_landed_chunks_carry_their_documents_pseudonym(first):
    documents = read(first[1], "documents").set_index("document_id").patient_pseudonym
    chunks = read(first[1], "chunks")
    assert chunks.patient_pseudonym.nunique() == 3
    assert list(chunks.patient_pseudonym) == list(chunks.document_id.map(documents))


def page_with(code, angle=0):
    page = Image.new("RGB", (1240, 1754), "white")
    page.paste(code.convert("RGB").rotate(angle, Image.Resampling.BILINEAR, expand=True, fillcolor="white"), (500, 200))
    return np.array(page)


@pytest.mark.parametrize(
    ("kind", "angle"),
    [("Code128", 0), ("Code39", 90), ("Code128", 12), ("QRCode", 12), ("DataMatrix", 0), ("PDF417", 12)],
)
def test_codes_are_covered_whole(kind, angle):
    code = zxingcpp.create_barcode("4471902", getattr(zxingcpp.BarcodeFormat, kind))
    page = page_with(Image.fromarray(np.array(code.to_image(scale=3))), angle)
    picture = picture_of(redacted_page(page, []))
    assert zxingcpp.read_barcodes(picture) == []
    rows, columns = np.nonzero(page[..., 0] < 128)
    assert picture[rows.min() : rows.max(), columns.min() : columns.max()].max() < 40
    assert picture[900:].min() > 240


def test_bars_that_do_not_decode_are_covered_and_ruled_lines_are_not():
    bars = np.repeat(np.arange(60) % 2 * 255, np.random.default_rng(0).integers(2, 6, 60)).astype(np.uint8)
    page = page_with(Image.fromarray(np.tile(bars, (35, 1))))
    page[900:1500:30] = page[900:1500, ::200] = 0
    picture = picture_of(redacted_page(page, []))
    assert picture[200:235, 500 : 500 + len(bars)].max() < 40
    assert picture[900:].mean() > 240


def test_what_was_not_read_surely_is_covered():
    scrawl = Line(text="Mwe", bbox=(0.6, 0.8, 0.8, 0.83), char_confidences=[0.4, 0.6, 0.5])
    sure = Line(text="Glucose 5.4", bbox=(0.1, 0.1, 0.4, 0.12), char_confidences=[1.0] * 11)
    ink = 0.1, 0.9, 0.3, 0.95
    page = PageReading(
        page_number=1, status=PageStatus.OK, width=1000, height=1400, lines=[sure, scrawl], unexplained_ink=[ink]
    )
    structure = build_structure([page])
    boxes = boxes_to_cover([page], structure, DocumentIdentifiers(content_of(), structure).find)
    assert boxes == {1: [ink, pytest.approx(scrawl.bbox, abs=0.02)]}
