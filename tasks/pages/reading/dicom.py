"""Reads DICOM files with pydicom: an encapsulated PDF or CDA document, or scanned pages."""

import logging
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from typing import BinaryIO

import numpy as np
import pydicom
from PIL import Image as Pillow
from pydicom import uid
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.filereader import read_dataset, read_partial, read_preamble
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import pixel_array

from chartlake.errors import DocumentError, ErrorCode
from chartlake.models.contract import Image
from chartlake.settings.reading import ReadingSettings
from chartlake.tasks.pages.reading.file_data import FileData, open_data, size_of
from chartlake.tasks.pages.reading.image_file import as_page
from chartlake.tasks.pages.reading.limits import check_page_count, check_pixels

# Both can quote the header.
logging.getLogger("pydicom").setLevel(logging.CRITICAL)
warnings.filterwarnings("ignore", module="pydicom")

_ENCAPSULATED = uid.EncapsulatedPDFStorage, uid.EncapsulatedCDAStorage
_REPORTS = "1.2.840.10008.5.1.4.1.1.88."
_OPEN_MODALITIES = "OT", "SC", ""
_PATIENT_ID, _PIXEL_DATA, _UNDEFINED_LENGTH = 0x00100020, 0x7FE00010, 0xFFFFFFFF
_END_OF_FRAMES = b"\xfe\xff\xdd\xe0\0\0\0\0"
_LOADED_BYTES = 1 << 16
"""A longer value is read only when it is needed."""
_DAMAGE = (
    InvalidDicomError,
    BytesLengthException,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RuntimeError,
    OSError,
)


def is_diagnostic(head: bytes) -> bool:
    """Whether a DICOM file's first bytes show that it is no document, but an image, a signal or a directory."""
    with suppress(DocumentError), _as_document_error():
        file = BytesIO(head)
        kind = _file_meta(file).get("MediaStorageSOPClassUID", "")
        if not kind or kind in _ENCAPSULATED or kind.startswith(_REPORTS):
            return False
        if _is_deflated(file):
            return not _is_capture(kind)
        return not _is_scan(read_partial(file, lambda tag, *_: tag.group > 8), kind)
    return False


def patient_in(head: bytes) -> str:
    """The patient's id in a DICOM file's first bytes, or "" unless they hold all of it."""
    later_tags = []

    def is_past_the_id(tag: int, *_: object) -> bool:
        if tag > _PATIENT_ID:
            later_tags.append(tag)
        return bool(later_tags)

    with suppress(DocumentError), _as_document_error():
        if not _is_deflated(file := BytesIO(head)):
            dataset = read_partial(file, is_past_the_id)
            return str(dataset.get("PatientID") or "").strip() if later_tags else ""
    return ""


class DicomFile:
    """An open DICOM file. Unless it has a `document` inside, its frames are its pages."""

    def __init__(self, data: FileData, settings: ReadingSettings) -> None:
        self._data = data
        with open_data(data) as file, _as_document_error():
            if is_diagnostic(file.read(_LOADED_BYTES)):
                raise DocumentError(ErrorCode.DIAGNOSTIC_IMAGE)
            if _is_deflated(file):
                raise DocumentError(ErrorCode.UNSUPPORTED_FORMAT)
            dataset = pydicom.dcmread(file, defer_size=_LOADED_BYTES)
            if _is_cut_short(dataset, file, size_of(data)):
                raise DocumentError(ErrorCode.TRUNCATED_FILE)
            self.patient: str | None = str(dataset.get("PatientID") or "").strip() or None
            self.document: bytes | None = _document_in(dataset)
            if self.document is None:
                self._describe_pages(dataset, settings)

    def render(self, page_number: int) -> Image:
        header = pydicom.Dataset()
        with open_data(self._data) as file, _as_document_error():
            samples = pixel_array(file, ds_out=header, index=page_number - 1)
            if self._colours == "PALETTE COLOR":
                file.seek(0)
                samples = apply_color_lut(samples, pydicom.dcmread(file, stop_before_pixels=True))
        if samples.dtype != np.uint8 or header.BitsStored < 8:
            levels = samples.astype(np.float32) - min(0, samples.min())
            samples = (levels * (255 / (levels.max() or 1))).astype(np.uint8)
        return as_page(Pillow.fromarray(255 - samples if self._colours == "MONOCHROME1" else samples), self._aspect)

    def close(self) -> None:
        pass

    def _describe_pages(self, dataset: pydicom.Dataset, settings: ReadingSettings) -> None:
        if _PIXEL_DATA not in dataset:
            kind = dataset.file_meta.get("MediaStorageSOPClassUID", "")
            is_cut = not kind or _is_capture(kind) or kind in _ENCAPSULATED
            raise DocumentError(ErrorCode.TRUNCATED_FILE if is_cut else ErrorCode.UNSUPPORTED_FORMAT)
        self.page_count = max(1, int(dataset.get("NumberOfFrames") or 1))
        check_page_count(self.page_count, settings)
        check_pixels(dataset.Columns, dataset.Rows, settings)
        if not get_decoder(dataset.file_meta.TransferSyntaxUID).is_available:
            raise DocumentError(ErrorCode.UNSUPPORTED_FORMAT)
        self._colours = dataset.PhotometricInterpretation
        down, across = map(
            float, dataset.get("PixelAspectRatio") or dataset.get("NominalScannedPixelSpacing") or (1, 1)
        )
        self._aspect = across / down if down > 0 and 0.2 < across / down < 5 else 1


def _document_in(dataset: pydicom.Dataset) -> bytes | None:
    if "EncapsulatedDocument" not in dataset:
        return None
    # A value of odd length is padded with one zero.
    document = bytes(dataset.EncapsulatedDocument or b"")
    return document[: dataset.get("EncapsulatedDocumentLength") or len(document.removesuffix(b"\0"))]


def _file_meta(file: BinaryIO) -> pydicom.Dataset:
    file.seek(0)
    read_preamble(file, force=False)
    return read_dataset(file, is_implicit_VR=False, is_little_endian=True, stop_when=lambda tag, *_: tag.group != 2)


def _is_deflated(file: BinaryIO) -> bool:
    """pydicom would inflate such a file whole and without a bound. It leaves the file at its start."""
    syntax = _file_meta(file).get("TransferSyntaxUID")
    file.seek(0)
    return bool(syntax == uid.DeflatedExplicitVRLittleEndian)


def _is_capture(kind: str) -> bool:
    return f"{kind}.".startswith(f"{uid.SecondaryCaptureImageStorage}.")


def _is_scan(header: pydicom.Dataset, kind: str) -> bool:
    """A secondary capture may also be a screenshot of a scanner's console, or a digitised film."""
    conversion, modality = header.get("ConversionType"), header.get("Modality") or ""
    may_be_paper = _is_capture(kind) and conversion != "DF" and modality in _OPEN_MODALITIES
    return bool(conversion == "SD" or modality == "DOC" or may_be_paper)


def _is_cut_short(dataset: pydicom.Dataset, file: BinaryIO, size: int) -> bool:
    """pydicom takes what is left of a value for the whole of it."""
    for element in (dataset.get_item(tag, keep_deferred=True) for tag in dataset.keys()):  # noqa: SIM118
        if not isinstance(element, pydicom.dataelem.RawDataElement):
            continue
        if element.length != _UNDEFINED_LENGTH and element.value_tell + element.length > size:
            return True
        if element.length == _UNDEFINED_LENGTH and element.tag == _PIXEL_DATA:
            file.seek(max(0, size - _LOADED_BYTES))
            return _END_OF_FRAMES not in file.read()
    return False


@contextmanager
def _as_document_error() -> Iterator[None]:
    try:
        yield
    except (EOFError, struct.error):
        raise DocumentError(ErrorCode.TRUNCATED_FILE) from None
    except NotImplementedError:
        raise DocumentError(ErrorCode.UNSUPPORTED_FORMAT) from None
    except _DAMAGE as error:
        if getattr(error, "errno", None):
            raise  # The disk failed, not the file.
        raise DocumentError(ErrorCode.CORRUPT_FILE) from None
