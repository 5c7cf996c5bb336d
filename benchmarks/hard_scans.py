"""Scores generated hard scans, with cleaning or without.

python -m benchmarks.hard_scans [--count 4] [--seed 0] [--family second] [--uncleaned] [QUALITY...]
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from itertools import cycle
from pathlib import Path
from unittest.mock import patch

from benchmarks.clinical_scores import key_fields
from chartlake.models.imaging.cleaning import CleanedPage
from chartlake.records.page import Crop, Line
from chartlake.settings import Settings
from chartlake.tasks.clinical import extract_clinical, load_vocabulary
from chartlake.tasks.pages.reading.reader import PageReader
from chartlake.tasks.quality.measures import character_errors, is_key_field_right, is_similar_name, pair_up
from chartlake.tasks.structure import build_structure
from samples import HARD_KINDS, Record, make_record

_MIX = ("lab_report", "zh"), ("lab_report", "en"), ("prescription", "en"), ("outpatient_note", "zh")
_MARKS = str.maketrans("", "", ".,- ")


def measure(record: Record, path: Path, reader: PageReader) -> Counter[str]:
    started = time.process_time()
    readings = reader.read_pages([(path, page.page_number) for page in record.labels.pages])
    counts = Counter(pages=len(readings), milliseconds=round(1000 * (time.process_time() - started)))
    structure = build_structure(readings)
    for page, reading in zip(record.labels.pages, readings, strict=True):
        errors = character_errors(page.text, structure.page_texts[page.page_number])
        counts.update(errors=errors.count, characters=errors.total, restored=reading.is_restored)
        counts.update(doubtful=bool(reading.review_reasons))

    def read_again(crops: Sequence[Crop]) -> list[Line | None]:
        return [
            line
            for reading in readings
            for line in reader.read_crops(path, reading, [c for c in crops if c.page_number == reading.page_number])
        ]

    content = extract_clinical(readings, structure, read_again, load_vocabulary(Settings()))
    truth = [key for key in record.labels.key_fields if key.kind != "printed_code"]
    found = [key for key in key_fields(content) if key.value and key.kind != "printed_code"]
    pairs = pair_up(truth, found, is_key_field_right)
    counts["key fields"] = len(truth)
    for index, key in enumerate(found):
        status = "accepted" if key.accepted else "in review"
        is_right = any(is_key_field_right(true, key) for true in truth)
        if index in pairs or not is_right:
            counts[f"{'right' if is_right else 'wrong'} {status}"] += 1
        named = [true.value for true in truth if true.kind == key.kind and is_similar_name(true.name, key.name)]
        if not is_right and any(value.translate(_MARKS) == key.value.translate(_MARKS) for value in named):
            counts[f"wrong by a point or a sign {status}"] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("qualities", nargs="*", default=["fax", *HARD_KINDS])
    parser.add_argument("--count", type=int, default=4, help="records of each quality")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--family", default="second")
    parser.add_argument("--uncleaned", action="store_true")
    options = parser.parse_args()
    uncleaned = patch("chartlake.models.ppocr.engine.clean", partial(CleanedPage, is_restored=False))
    reader = PageReader(Settings())
    reader.warm_up()
    with tempfile.TemporaryDirectory() as folder, uncleaned if options.uncleaned else nullcontext():
        for turn, quality in enumerate(options.qualities):
            first, counts = options.seed + turn * options.count, Counter[str]()
            for seed, (doc_type, language) in zip(range(first, first + options.count), cycle(_MIX)):
                record = make_record(seed, doc_type, language, options.family)
                counts.update(measure(record, record.save(Path(folder, f"{seed}.tiff"), quality), reader))
            print(f"{quality}: {counts['errors'] / counts['characters']:.2%}", dict(sorted(counts.items())), flush=True)


if __name__ == "__main__":
    main()
