"""Small files of each format, about a fictional patient."""

import io
import zipfile

import numpy as np
import pydicom
import pytest
from PIL import Image, ImageDraw, ImageFont
from pydicom import uid

from chartlake.errors import DocumentError
from chartlake.settings import Settings
from chartlake.tasks.clinical import extract_clinical, load_vocabulary
from chartlake.tasks.pages.reading.files import count_pages
from chartlake.tasks.pages.reading.reader import PageReader
from chartlake.tasks.structure import build_structure
from tests.reading.pages import engine

NAMESPACES = " ".join(
    f'xmlns:{prefix}="http://schemas.openxmlformats.org/{path}"'
    for prefix, path in {
        "w": "wordprocessingml/2006/main",
        "r": "officeDocument/2006/relationships",
        "a": "drawingml/2006/main",
        "wp": "drawingml/2006/wordprocessingDrawing",
        "mc": "markup-compatibility/2006",
    }.items()
)


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, data in members.items() if isinstance(members, dict) else members:
            archive.writestr(name, data)
    return buffer.getvalue()


def locked(archive):
    """Marks every member as encrypted."""
    data, start = bytearray(archive), 0
    while start := data.find(b"PK\1\2", start) + 1:
        data[start + 7] |= 1
    return bytes(data)


def relationships(targets):
    listed = "".join(
        f'<Relationship Id="{name}" Type="http://example.invalid/{name}" Target="{target}"'
        + (' TargetMode="External"/>' if "://" in target else "/>")
        for name, target in targets.items()
    )
    return f"<Relationships>{listed}</Relationships>"


def docx(body, links=None, **parts):
    """Each part's name is its relationship's id and kind. One that is given as text is XML."""
    files = {"document": f"<w:body>{body}</w:body>", **parts}
    return zipped(
        {
            "[Content_Types].xml": "<Types/>",
            "_rels/.rels": relationships({"officeDocument": "word/document"}),
            "word/_rels/document.rels": relationships({name: name for name in parts} | (links or {})),
            **{
                f"word/{name}": f"<w:{name} {NAMESPACES}>{data}</w:{name}>" if isinstance(data, str) else data
                for name, data in files.items()
            },
        }
    )


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs):
    return f"<w:p>{''.join(each if each.startswith('<') else run(each) for each in runs)}</w:p>"


def table(rows):
    cells = (
        "".join(f"<w:tc>{cell if cell.startswith('<') else paragraph(cell)}</w:tc>" for cell in row) for row in rows
    )
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


def printed(*lines):
    image = Image.new("L", (560, 60 + 50 * len(lines)), 255)
    for row, line in enumerate(lines):
        ImageDraw.Draw(image).text((30, 30 + 50 * row), line, 0, ImageFont.load_default(28))
    return image


def png(image):
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def dicom(kind, pixels=None, syntax=None, **elements):
    dataset = pydicom.Dataset()
    dataset.file_meta = pydicom.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.SOPClassUID, dataset.SOPInstanceUID = kind, "1.2.3"
    if pixels is not None:
        colours = elements.pop("PhotometricInterpretation", "MONOCHROME2")
        dataset.set_pixel_data(np.asarray(pixels), colours, 8, generate_instance_uid=False)
    if syntax:
        dataset.compress(syntax, generate_instance_uid=False)
    dataset.update(elements)
    buffer = io.BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def dicom_pdf(pdf, patient="4471902"):
    return dicom(uid.EncapsulatedPDFStorage, PatientID=patient, ImageComments="x" * 3000, EncapsulatedDocument=pdf)


def ct_slice():
    return dicom(uid.CTImageStorage, np.zeros((8, 8), np.uint8), Modality="CT")


def readings(folder, data, **given):
    path, settings = folder / "file", Settings(**given)
    path.write_bytes(data)
    reader = PageReader(settings, load=lambda _: engine())
    try:
        return reader.read_pages([(path, number + 1) for number in range(count_pages(path, settings))])
    finally:
        reader.close_documents()


def lines(folder, data, **settings):
    return [line.text for page in readings(folder, data, **settings) for line in page.lines]


def clinical(folder, data, **settings):
    pages = readings(folder, data, **settings)
    return extract_clinical(
        pages, build_structure(pages), lambda crops: [None] * len(crops), load_vocabulary(Settings())
    )


def results(content):
    return [(row.name, row.value, row.unit) for row in content.lab_results]


def doses(content):
    return [(row.name, row.dose) for row in content.medications]


def refusal(folder, data, **settings):
    with pytest.raises(DocumentError) as caught:
        readings(folder, data, **settings)
    return caught.value.code
