"""Tunes the recogniser for an invented site, and reads other pages with and without the result.

    python -m benchmarks.recogniser_tuning FOLDER [IMAGE...]

FOLDER is new, or that of an earlier run, whose tuned model is then used. Each IMAGE has its true text beside it, as
NAME.txt. Errors are counted on whole pages, with their lines in rows.
"""

import argparse
import resource
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from chartlake.models.ppocr.weights import TUNED_RECOGNISER
from chartlake.models.rows import row_by_row
from chartlake.settings import Settings
from chartlake.tasks.pages.reading.reader import PageReader
from chartlake.tasks.quality.measures import Share, character_errors
from samples import Record, make_records
from samples.drawing.files import save_pages
from samples.drawing.worn_printer import save_as_printed


def first_pages(records: Iterable[Record], folder: Path, is_worn: bool = True) -> list[Path]:
    """Each with its true text beside it."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for record in records:
        paths.append(path := folder / f"{record.name}.tiff")
        if is_worn:
            save_as_printed(record.pages[:1], path, record.name)
        else:
            save_pages(record.pages[:1], path, "ordinary", record.name)
        path.with_suffix(".txt").write_text(record.labels.pages[0].text, encoding="utf-8")
    return paths


def tune(folder: Path, pages: int) -> None:
    first_pages(make_records(pages), folder / "labelled")
    command = ["tune", "recogniser", "--labels", folder / "labelled", "--out", folder / "model"]
    subprocess.run([Path(sys.executable).with_name("chartlake"), *command], check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    minutes = (used.ru_utime + used.ru_stime) / 60
    print(f"Tuning on {pages} pages took {minutes:.1f} CPU minutes and {used.ru_maxrss / 1e6:.1f} GB", flush=True)


def errors_of(reader: PageReader, path: Path) -> Share:
    lines = row_by_row(reader.read_pages([(path, 1)])[0].lines)
    return character_errors(path.with_suffix(".txt").read_text("utf-8"), "".join(line.text for line in lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("images", type=Path, nargs="*")
    parser.add_argument("--pages", type=int, default=32)
    options = parser.parse_args()
    model, others = options.folder / "model", options.folder / "others"
    if not (model / TUNED_RECOGNISER).exists():
        tune(options.folder, options.pages)
    sets = {
        "The site's other pages": first_pages(make_records(10, 1000), others),
        "The same type, with other layouts and terms": first_pages(make_records(6, 2000, "second"), others),
        "Ordinary scans": first_pages(make_records(8, 3000, "second"), others, is_worn=False),
        **{path.name: [path] for path in options.images},
    }
    readers = [PageReader(Settings(device="cpu", ppocr_models=models)) for models in (None, str(model))]
    for name, paths in sets.items():
        before, after = (sum((errors_of(reader, path) for path in paths), Share()) for reader in readers)
        print(f"{name}: {before} before, {after} after", flush=True)


if __name__ == "__main__":
    main()
