"""CPU time of structure and chunks for each page, at two lengths of document, as ratios within one run.

python -m benchmarks.structure_speed
"""

import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from chartlake.settings.chunks import ChunkSettings
from chartlake.settings.reading import ReadingSettings
from samples import make_records
from tasks.chunks import cut_chunks
from tasks.pages.reading.reader import PageReader
from tasks.structure import build_structure


def main() -> None:
    reader = PageReader(ReadingSettings())
    pages = []
    with tempfile.TemporaryDirectory() as folder:
        records = list(make_records(18))
        for record in records:
            path = record.save(Path(folder, f"{record.name}.pdf"))
            pages += reader.read_pages([(path, page.page_number) for page in record.labels.pages])
        scans = [(record.save(Path(folder, f"{record.name}.tiff"), "ordinary"), 1) for record in records[:6]]
        reader.read_pages(scans[:1])  # Loads the models.
        started = time.process_time()
        reader.read_pages(scans)
        ocr = (time.process_time() - started) / len(scans)
        reader.close_documents()
    for length in (len(pages), 40 * len(pages)):
        readings = [replace(page, page_number=n) for n, page in enumerate(islice(cycle(pages), length), 1)]
        started = time.process_time()
        cut_chunks("document", build_structure(readings), ChunkSettings(), str)
        each = (time.process_time() - started) / length
        print(f"{length:5} pages: {each * 1000:.1f} ms a page, {each / ocr:.2%} of the time to OCR one")


if __name__ == "__main__":
    main()
