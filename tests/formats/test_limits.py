"""Files past the default limits are refused by a process that may take little more memory."""

import json
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from pydicom import uid

from tests.formats.files import dicom, docx, zipped

PROGRAM = """
import json, resource, sys
from pathlib import Path
import psutil
from chartlake.errors import DocumentError
from chartlake.settings import Settings
from chartlake.tasks.discover.source import Source
from chartlake.tasks.pages.reading import dicom, files
from chartlake.tasks.pages.reading.markup import html

resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + (64 << 20),) * 2)
settings, codes = Settings(text_notes=True), {}
source = Source(sys.argv[1], settings)
for info in source.objects():
    try:
        source.store.archives.members(info) or files.count_pages(Path("/", info.key), settings)
    except DocumentError as error:
        codes[Path(info.key).name] = error.code
print(json.dumps(codes))
"""


def declaring(archive, size):
    """The directory says that every member unpacks to this size."""
    data, start = bytearray(archive), 0
    while start := data.find(b"PK\1\2", start) + 1:
        struct.pack_into("<I", data, start + 23, size)
    return bytes(data)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
def test_files_past_each_limit(tmp_path):
    capture, pixel = uid.SecondaryCaptureImageStorage, np.zeros((2, 2), np.uint8)
    files = {
        "much.docx": (docx("<w:p/>" * 3_000_000), "text_too_large"),
        "understated.docx": (declaring(docx(" " * 80_000_000), 1000), "corrupt_file"),
        "much.html": (b"<html><body>" + b"<p>" * 6_000_000, "text_too_large"),
        "much.xml": (b"<ClinicalDocument>" + b"<a/>" * 4_500_000, "text_too_large"),
        "much.txt": (b"word\n" * 3_500_000, "text_too_large"),
        "long.txt": (b"page\f" * 5001, "too_many_pages"),
        "wide.html": (b"<table><tr>" + b"<td>1" * 1000, "page_too_large"),
        "many.zip": (zipped({str(name): "" for name in range(10_001)}, zipfile.ZIP_STORED), "archive_too_large"),
        "large.zip": (declaring(zipped(dict.fromkeys("abcdefghijk", "")), 2 << 30), "archive_too_large"),
        "large.dcm": (dicom(capture, pixel, Rows=60_000, Columns=60_000), "page_too_large"),
        "long.dcm": (dicom(capture, pixel, NumberOfFrames=10**9), "too_many_pages"),
    }
    for name, (data, _) in files.items():
        (tmp_path / name).write_bytes(data)
    done = subprocess.run([sys.executable, "-c", PROGRAM, tmp_path], capture_output=True, text=True)
    assert json.loads(done.stdout or "null") == {name: code for name, (_, code) in files.items()}, done.stderr
