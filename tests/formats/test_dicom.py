from dataclasses import replace

import numpy as np
import pytest
from pydicom import uid

from chartlake.errors import ChartlakeError, ErrorCode
from chartlake.records.ledger import FactsOrigin
from chartlake.tasks.context.headers import with_header_patient
from chartlake.tasks.extraction.requests import standalone_document
from chartlake.tasks.pages.reading.dicom import patient_in
from tests.formats.files import ct_slice, dicom, dicom_pdf, lines, printed, readings, refusal
from tests.handover.chart import command
from tests.reading.pages import pdf_bytes, write_orders
from tests.support.lakes import by_name, put, read, record

ORDER = "Digoxin 0.125 mg daily"
PAGE = np.asarray(printed(ORDER))
SCAN = dicom(uid.SecondaryCaptureImageStorage, PAGE, Modality="DOC", ConversionType="SD")
PACKED_SCAN = dicom(uid.SecondaryCaptureImageStorage, PAGE, uid.RLELossless, Modality="OT")
PDF = record("first", "second")


def test_an_encapsulated_pdf_reads_as_the_pdf_does(tmp_path):
    assert lines(tmp_path, dicom_pdf(PDF)) == lines(tmp_path, PDF) != []


def test_scanned_pages(tmp_path):
    kind = uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage
    frames = np.stack([255 - PAGE, np.zeros_like(PAGE)])
    inverted = dicom(kind, frames, PhotometricInterpretation="MONOCHROME1", ConversionType="SD", Modality="CT")
    assert [[line.text for line in page.lines] for page in readings(tmp_path, inverted)] == [[ORDER], []]
    assert lines(tmp_path, PACKED_SCAN) == [ORDER]


@pytest.mark.parametrize("kept", [0.1, 0.5, 0.99])
@pytest.mark.parametrize("data", [dicom_pdf(PDF), SCAN, PACKED_SCAN], ids=["pdf", "scan", "compressed"])
def test_a_file_cut_short_is_never_half_read(tmp_path, data, kept):
    assert refusal(tmp_path, data[: int(len(data) * kept)]) is ErrorCode.TRUNCATED_FILE


def test_refusals(tmp_path):
    screenshot = dicom(uid.SecondaryCaptureImageStorage, PAGE, Modality="CT", ConversionType="WSD")
    assert refusal(tmp_path, ct_slice()) is refusal(tmp_path, screenshot) is ErrorCode.DIAGNOSTIC_IMAGE
    assert refusal(tmp_path, dicom(uid.BasicTextSRStorage)) is ErrorCode.UNSUPPORTED_FORMAT
    assert refusal(tmp_path, SCAN, max_page_megapixels=0.01) is ErrorCode.PAGE_TOO_LARGE
    assert (
        refusal(tmp_path, dicom(uid.SecondaryCaptureImageStorage, PAGE, NumberOfFrames=9999))
        is ErrorCode.TOO_MANY_PAGES
    )
    wrong_length = SCAN.replace(b"\x28\0\x10\0US", b"\x28\0\x10\0FD")
    assert refusal(tmp_path, wrong_length) is ErrorCode.CORRUPT_FILE
    locked = dicom_pdf(pdf_bytes(write_orders, encrypt="sesame"))
    assert refusal(tmp_path, locked) is ErrorCode.PASSWORD_REQUIRED
    assert lines(tmp_path, locked, pdf_passwords="sesame")


def test_a_rebuilt_document_gets_the_headers_own_id_rather_than_the_linked_one(tmp_path):
    stored = replace(standalone_document("a.dcm", "0" * 64, "", ""), site_patient="E1", site_origin=FactsOrigin.HEADER)
    assert with_header_patient(stored, readings(tmp_path, dicom_pdf(PDF, "P77"))).site_patient == "P77"


def test_the_headers_patient_counts_as_told_by_the_site(source, lake, ingest, faulty_worker):
    for name, patient in {"a.dcm": "P77", "b.dcm": "P77", "nobody.dcm": "UNKNOWN", "P88/c.dcm": "P77"}.items():
        put(source, name, dicom_pdf(record(name), patient))
    for landed in (4, 0):
        assert ingest(source, lake, patient_pattern=r"(?P<patient>P88)/").run.documents_landed == landed
    rows = read(lake, "documents").sort_values("source_uri").fillna({"site_patient": "", "site_origin": ""})
    assert list(zip(rows.site_patient, rows.site_origin, strict=True)) == [
        ("P88", "pattern"),
        ("P77", "header"),
        ("P77", "header"),
        ("", ""),
    ]
    assert rows.patient_pseudonym.iloc[1] == rows.patient_pseudonym.iloc[2] != rows.patient_pseudonym.iloc[0]


def test_a_file_that_fails_is_erased_with_its_headers_patient(source, lake, ingest, faulty_worker):
    put(source, "cut.dcm", dicom_pdf(PDF, "P77")[:-200])
    put(source, "unread.dcm", dicom_pdf(record("raise"), "P77"))
    put(source, "other.dcm", dicom_pdf(PDF, "P78")[:-200])
    put(source, "cut.pdf", PDF[:-200])
    assert ingest(source, lake).run.documents_failed == 4
    assert "linked to no patient, but they may be this one's: 1 failed" in command("forget", lake, "--patient", "P77")
    assert set(by_name(lake)) == {"other.dcm", "cut.pdf"}
    with pytest.raises(ChartlakeError, match="without a sure id: 1"):
        command("forget", lake, "--patient", "P79")


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_an_id_that_is_cut_short_names_no_patient():
    whole = dicom_pdf(PDF, "P7712345")
    found = {patient_in(whole[:end]) for end in range(whole.index(b"P7712345") + 40)}
    assert found == {"", "P7712345"}
