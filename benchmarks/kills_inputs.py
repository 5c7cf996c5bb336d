"""What the runs of `kills` work on: a source of fictional patients that keeps changing, and a lake of format 1."""

import itertools
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from chartlake.lake import layout
from chartlake.lake.journal import rows_of
from chartlake.storage import open_store
from chartlake.tables import DOCUMENT_TABLES
from samples import write_lines

_FORMAT_1 = Path(__file__).parents[1] / "tests/releases/format-1.zip"
_MOST_FILES = 5
_SUMMARY = (
    *("Allergies: Penicillin", "Discharge Diagnoses", "1. Gout (M10.9)"),
    *("Discharge Medications", "1. Aspirin 100mg by mouth daily"),
)


class ChangingSource:
    """No content comes back once it has gone, so no page is rightly read twice."""

    def __init__(self, uri, folder, chance):
        self.uri, self._store = uri, open_store(uri)
        if not uri.startswith("s3://"):
            Path(uri).mkdir()
        self._file, self._chance = folder / "drawn.pdf", chance
        self._names, self._numbers = [], itertools.count(1)

    def add(self, is_scan=False):
        """Now and then a digital file is a copy, is cut short, or names two patients."""
        draw = 1 if is_scan or not self._names else self._chance.random()
        if draw < 0.15:
            content = self._store.read(self._chance.choice(self._names)).data
        else:
            content = self._content(is_scan, has_two_patients=draw < 0.3)
        self._names.append(f"{next(self._numbers):04d}.pdf")
        self._store.write(self._names[-1], content[:300] if 0.3 <= draw < 0.4 else content)
        if len(self._names) > _MOST_FILES:
            self.remove()

    def change(self, is_scan=False):
        self._store.write(self._chance.choice(self._names), self._content(is_scan))

    def remove(self):
        if len(self._names) < 3:
            self.add()
        # The oldest half, which has probably landed.
        self._store.delete([self._names.pop(self._chance.randrange((len(self._names) + 1) // 2))])

    def _content(self, is_scan, has_two_patients=False):
        number = next(self._numbers)
        patient, result = f"MRN: {40000000 + number}", f"Glucose\t5.{number % 10}\tmmol/L"
        if is_scan:
            pages = [patient, result], ["Medications", "1. Aspirin 100mg daily"]
        else:
            pages = (
                ["Discharge Summary", patient, *_SUMMARY],
                [f"MRN: {50000000 + number}" if has_two_patients else patient, "Test\tResult\tUnit", result],
            )
        return write_lines(self._file, *pages, quality="clean" if is_scan else "digital").read_bytes()


def format_1_files():
    """The released lake by key, with the later half of its documents moved to a second shard."""
    with zipfile.ZipFile(_FORMAT_1) as archive:
        names = [name for name in archive.namelist() if name.startswith("lake/")]
        files = {name.removeprefix("lake/"): archive.read(name) for name in names}
    ids = pq.read_table(pa.BufferReader(files[layout.shard_file("documents", 0)]))["document_id"]
    for folder in (*DOCUMENT_TABLES, layout.WITHHELD_CHUNKS):
        if (file := layout.shard_file(folder, 0)) in files:
            rows = pq.read_table(pa.BufferReader(files[file]))
            landing = layout.decode_shard(file, files[file]).landing
            for number, some in enumerate((ids[: len(ids) // 2], ids[len(ids) // 2 :])):
                own = rows_of(rows, some.to_pylist())
                files[layout.shard_file(folder, number)] = layout.encode_shard(own, landing, format_version=1)
    return files
