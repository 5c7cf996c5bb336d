"""The ids that a chain of FHIR exports has handed out, by document. It tells the next export what to delete."""

import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import groupby
from pathlib import Path

from chartlake.apps.export.fhir.elements import Resource
from chartlake.apps.export.fhir.patients import Trait
from chartlake.errors import ChartlakeError, SettingsError

INDEX_FILE = "index.sqlite"

_NEW_INDEX = """
CREATE TABLE export (lake TEXT, sequence INTEGER);
CREATE TABLE resources (
    document_id TEXT, type TEXT, id TEXT, patient TEXT, PRIMARY KEY (document_id, type, id)
) WITHOUT ROWID;
CREATE INDEX by_patient ON resources (patient, document_id) WHERE type = 'DocumentReference';
"""
# In a database of their own, since they hold names and the index must not.
_WORK_TABLES = """
CREATE TABLE work.retracted (document_id TEXT, type TEXT, id TEXT);
CREATE TABLE work.patients (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE work.traits (patient TEXT, name TEXT, value TEXT, PRIMARY KEY (patient, name, value)) WITHOUT ROWID;
"""
_HAS_DOCUMENTS = "EXISTS (SELECT 1 FROM resources WHERE type = 'DocumentReference' AND patient = patients.id)"


@contextmanager
def open_index(file: Path, earlier: Path | None) -> Iterator["ExportIndex"]:
    """`earlier` is an export's folder or its index, which is copied and left as it is."""
    if earlier:
        _copy_index(earlier / INDEX_FILE if earlier.is_dir() else earlier, file)
    work_file = file.with_name("work.sqlite")
    try:
        with closing(sqlite3.connect(file)) as database, database:
            database.execute("ATTACH ? AS work", [str(work_file)])
            database.executescript(_WORK_TABLES if earlier else _NEW_INDEX + _WORK_TABLES)
            yield ExportIndex(database)
    except sqlite3.Error as error:
        raise ChartlakeError(
            f"Cannot update the export's index: {error}. Check the disk's space, or export without --since."
        ) from None
    finally:
        work_file.unlink(missing_ok=True)


def _copy_index(earlier: Path, file: Path) -> None:
    with suppress(OSError, sqlite3.Error):
        shutil.copyfile(earlier, file)
        with closing(sqlite3.connect(file)) as database:
            if database.execute("SELECT lake, sequence FROM export").fetchone():
                return
    raise SettingsError(f"--since takes the folder of an earlier FHIR export of the whole lake, or its {INDEX_FILE}.")


class ExportIndex:
    """A SQLite file, so that memory does not grow with the rows. It holds ids only."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def advance(self, lake: str, sequence: int) -> int:
        """Notes how far this export goes in `changes`, and returns how far the earlier one went."""
        earlier_lake, start = self._database.execute("SELECT lake, sequence FROM export").fetchone() or (lake, 0)
        if earlier_lake != lake or start > sequence:
            raise SettingsError("--since names an export of another lake, or of a later state. Export without it.")
        self._database.execute("DELETE FROM export")
        self._database.execute("INSERT INTO export VALUES (?, ?)", [lake, sequence])
        return int(start)

    def retract(self, document_ids: Iterable[str]) -> None:
        """Takes back the documents' resources. Those that are not added again are deleted."""
        for document in document_ids:
            for statement in (
                "INSERT OR IGNORE INTO patients SELECT patient FROM resources WHERE document_id = ?",
                "INSERT INTO retracted SELECT document_id, type, id FROM resources WHERE document_id = ?",
                "DELETE FROM resources WHERE document_id = ?",
            ):
                self._database.execute(statement, [document])

    def add(self, document_id: str, resource: Resource) -> None:
        patient = (resource.get("subject") or resource["patient"])["reference"].removeprefix("Patient/")
        row = [document_id, resource["resourceType"], resource["id"], patient]
        self._database.execute("INSERT OR REPLACE INTO resources VALUES (?, ?, ?, ?)", row)
        self._database.execute("INSERT OR IGNORE INTO patients VALUES (?)", [patient])

    def documents_of_changed_patients(self) -> list[str]:
        query = "SELECT DISTINCT document_id FROM resources WHERE type = 'DocumentReference' AND patient IN patients"
        return [document for (document,) in self._database.execute(query)]

    def add_traits(self, traits: Iterable[tuple[str, Trait]]) -> None:
        rows = ((patient, *trait) for patient, trait in traits)
        self._database.executemany("INSERT OR IGNORE INTO traits VALUES (?, ?, ?)", rows)

    def changed_patients(self) -> Iterator[tuple[str, list[Trait]]]:
        """Those that still have a document, with what their documents say of them."""
        rows = self._database.execute(
            f"SELECT id, name, value FROM patients LEFT JOIN traits ON patient = id WHERE {_HAS_DOCUMENTS} ORDER BY id"
        )
        for patient, own in groupby(rows, lambda row: row[0]):
            yield patient, sorted(Trait(name, value) for _, name, value in own if name)

    def deletions(self) -> Iterator[str]:
        """References to what is gone, each before anything that it refers to."""
        gone = """
            SELECT type || '/' || id FROM retracted AS old WHERE (type = 'DocumentReference') = ? AND NOT EXISTS (
                SELECT 1 FROM resources WHERE document_id = old.document_id AND type = old.type AND id = old.id
            )"""
        patients = f"SELECT 'Patient/' || id FROM patients WHERE NOT {_HAS_DOCUMENTS}"
        for query, parameters in ((gone, [False]), (gone, [True]), (patients, [])):
            yield from (reference for (reference,) in self._database.execute(query, parameters))
