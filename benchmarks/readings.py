"""Page readings for benchmarks, cached on disk so that no page is read twice.

The cache is the folder $BENCHMARK_CACHE; without it nothing is kept. With BENCHMARK_ANY_READING=1, the newest reading
of a file serves even if the engine has changed since: good for work on later stages, not for reported figures.

    python -m benchmarks.readings FOLDER_OR_FILE...    fills the cache
"""

import hashlib
import os
import sys
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from chartlake.records.page import Crop, Line, PageReading, SecondReader
from chartlake.settings import Settings
from chartlake.tasks.pages.reading.files import count_pages
from chartlake.tasks.pages.reading.fingerprint import engine_fingerprint
from chartlake.tasks.pages.reading.marks import MARKS_REVISION, lacks_marks
from chartlake.tasks.pages.reading.reader import PageReader

DOCUMENT_SUFFIXES = {".pdf", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".heic"}
_SETTINGS = Settings()
_READINGS = TypeAdapter(list[PageReading])
_SECOND_READINGS = TypeAdapter(dict[str, Line | None])


def documents_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix.lower() in DOCUMENT_SUFFIXES)


def read_cached(path: Path) -> list[PageReading]:
    readings = _read_once(path)
    if not any(map(lacks_marks, readings)):
        return readings
    entry = _entry(path, f"marked-{MARKS_REVISION}")
    if entry and entry.exists():
        return _READINGS.validate_json(entry.read_bytes())
    readings = [_reader().complete(path, reading) if lacks_marks(reading) else reading for reading in readings]
    _reader().close_documents()
    _store(entry, _READINGS.dump_json(readings))
    return readings


def _read_once(path: Path) -> list[PageReading]:
    entry = _entry(path, "pages")
    if entry and not entry.exists() and os.environ.get("BENCHMARK_ANY_READING") == "1":
        entry = max(entry.parent.glob("pages-*.json"), key=lambda older: older.stat().st_mtime, default=entry)
    if entry and entry.exists():
        return _READINGS.validate_json(entry.read_bytes())
    numbers = range(1, count_pages(path, _SETTINGS) + 1)
    stored = _READINGS.dump_json([_reader().read_pages([(path, number)])[0] for number in numbers])
    _reader().close_documents()
    _store(entry, stored)
    return _READINGS.validate_json(stored)


def second_reader(path: Path, readings: Sequence[PageReading]) -> SecondReader:
    entry = _entry(path, "crops")
    known = _SECOND_READINGS.validate_json(entry.read_bytes()) if entry and entry.exists() else {}

    def read_again(crops: Sequence[Crop]) -> list[Line | None]:
        for reading in readings:
            new = [crop for crop in crops if crop.page_number == reading.page_number and repr(crop) not in known]
            if new:
                known.update(zip(map(repr, new), _reader().read_crops(path, reading, new), strict=True))
                _store(entry, _SECOND_READINGS.dump_json(known))
        _reader().close_documents()
        return [known[repr(crop)] for crop in crops]

    return read_again


@cache
def _reader() -> PageReader:
    return PageReader(_SETTINGS)


def _entry(path: Path, kind: str) -> Path | None:
    folder = os.environ.get("BENCHMARK_CACHE")
    if not folder:
        return None
    content = hashlib.sha256(Path(path).read_bytes()).hexdigest()[:24]
    return Path(folder, content, f"{kind}-{engine_fingerprint(_SETTINGS)}.json")


def _store(entry: Path | None, content: bytes) -> None:
    if entry:
        entry.parent.mkdir(parents=True, exist_ok=True)
        aside = entry.with_suffix(f".{os.getpid()}")
        aside.write_bytes(content)
        aside.replace(entry)


if __name__ == "__main__":
    for argument in map(Path, sys.argv[1:]):
        for document in documents_in(argument) if argument.is_dir() else [argument]:
            started = time.process_time()
            lines = sum(len(reading.lines) for reading in read_cached(document))
            print(f"{document.name:32} {lines:5} lines {time.process_time() - started:6.2f} s", flush=True)
