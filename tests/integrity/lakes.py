"""Small lakes of bare documents, and ways to damage a file."""

import itertools
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from chartlake import open_lake
from chartlake.apps.cli import app
from chartlake.apps.integrity.checking import check_lake
from chartlake.lake import layout
from chartlake.storage import open_store
from chartlake.tables import ROW_TYPES
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.writer import LakeWriter
from tests.support.bare_documents import bare_documents

QUICK_IN_A_FOLDER = pytest.mark.parametrize(
    "place", ["folder", pytest.param("s3", marks=pytest.mark.slow)], indirect=True
)
LABS = layout.shard_file("lab_results", 0)


def released_lake(folder, version):
    with zipfile.ZipFile(Path(__file__).parents[1] / f"releases/format-{version}.zip") as archive:
        archive.extractall(folder)
    return open_store(folder / "lake")


def land_until(store, writes, number):
    """Returns whether the writer died before it was done."""
    writer, count = LakeWriter(dying := open_store(store.uri)), itertools.count()

    def write_or_die(*arguments, **keywords):
        if next(count) >= writes:
            raise SystemExit
        return store.write(*arguments, **keywords)

    dying.write = write_or_die
    try:
        writer.commit(lambda landing: landing.upsert(bare_documents([number], rows_each=1)))
    except SystemExit:
        return True
    return False


def land(store, *numbers, text="first"):
    LakeWriter(store).commit(lambda landing: landing.upsert(bare_documents(numbers, text, rows_each=1)))


def bare_lake(uri):
    """Returns its store, and its files as they were one landing earlier."""
    create_lake(store := open_store(uri))
    land(store, 1)
    older = files_of(store)
    land(store, 2)
    return store, older


def files_of(store):
    return {info.key: store.read(info.key).data for info in store.walk() if not info.key.startswith(".")}


def rows_of_all(store, tables=ROW_TYPES):
    return {name: sorted(rows.to_pylist(), key=repr) for name, rows in open_lake(store.uri).arrow([*tables]).items()}


def faults(store):
    return {(each.file, each.fault) for each in check_lake(store)}


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return result.exit_code, result.stdout


def _drop_a_row(store, file, older):
    rows, sink = pq.read_table(pa.BufferReader(store.read(file).data)), pa.BufferOutputStream()
    pq.write_table(rows.slice(1), sink)
    store.write(file, bytes(sink.getvalue()))


# Each with the fault that it is.
DAMAGES = {
    "deleted": (lambda store, file, older: store.delete([file]), "missing"),
    "truncated": (lambda store, file, older: store.write(file, store.read(file).data[:-100]), "unreadable"),
    "older": (lambda store, file, older: store.write(file, older[file]), "different"),
    "edited": (_drop_a_row, "different"),
}
