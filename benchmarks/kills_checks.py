"""What `kills` requires of a lake after each kill, and in the end."""

from collections import defaultdict

import pyarrow as pa
import pyarrow.parquet as pq

from chartlake import open_lake
from chartlake.apps.integrity.checking import check_lake
from chartlake.lake import layout
from chartlake.lake.damage import list_shards
from chartlake.lake.journal import read_journal
from chartlake.storage import open_store
from chartlake.tables import DOCUMENT_TABLES, LEDGER_TABLES, ROW_TYPES, columns_of
from tests.support import commands
from tests.support.lakes import checkpoints

_COMPARED = (*DOCUMENT_TABLES, layout.WITHHELD_CHUNKS, layout.FORGOTTEN, layout.DECISIONS)
_OF_THE_RUN = ("run_id", "read_at")


class Observer:
    """Looks at a lake between its runs, as a reader would."""

    def __init__(self, uri):
        self.uri, self.store = uri, open_store(uri)
        self.changes = []
        self.pages_written = {}
        self._journal = None
        self._rows_by_version = {}

    def look(self):
        for page, written in checkpoints(self.uri).items():
            assert self.pages_written.setdefault(page, written) == written, f"{page} was read again"
        if not layout.is_lake(self.store):
            return
        journal, etag = read_journal(self.store)
        # Outside a migration, only a pending landing changes a shard. The last comparison does not rely on that.
        if etag != self._journal or journal.is_pending or not journal.record:
            self._journal = etag
            assert (damage := check_lake(self.store)) == [], " ".join(map(str, damage))
            self._require_whole_landings(open_lake(self.uri).arrow([*DOCUMENT_TABLES, "changes", "runs"]))

    def require_equal(self, clean, earlier_runs=()):
        """Returns the number of rows compared. The two lakes have one key, so their ids are compared too."""
        self.look()
        assert not read_journal(self.store)[0].is_pending
        assert (check := commands.run("check", self.uri)).returncode == 0, check.stdout + check.stderr
        self._require_erasure()
        found = stored_rows(self.store, earlier_runs)
        different = sorted(name for name in {*found, *clean} if found.get(name) != clean.get(name))
        assert not different, f"these differ from a clean run's: {', '.join(different)}"
        return sum(len(rows) for _, rows in found.values())

    def _require_erasure(self):
        claims = [info.key.split("/")[-2:] for info in self.store.walk(layout.CLAIMS)]
        deleted = {document for _, document, version, _ in self.changes if version is None}
        claimed = {content for document, content in claims if document not in deleted}
        kept = {page.split("/")[-3] for page in checkpoints(self.uri)}
        assert kept <= claimed and not deleted & {document for document, _ in claims}, "a deleted document left files"

    def _require_whole_landings(self, tables):
        changes = columns_of(tables["changes"].sort_by("sequence"), "sequence", "document_id", "version", "run_id")
        assert changes[: len(self.changes)] == self.changes, "a change that a loader saw has gone"
        assert [change[0] for change in changes] == list(range(1, len(changes) + 1)), "the changes have a gap"
        # The released lake comes with a reviewer's changes, which no run made.
        makers = {change[3] for change in changes[len(self.changes) :] if self.changes}
        assert makers <= set(tables["runs"]["run_id"].to_pylist()), "a change landed without its run"
        self.changes = changes
        loaded = {document: version for _, document, version, _ in changes}
        documents = sorted(columns_of(tables["documents"], "document_id", "version"))
        assert sorted(each for each in loaded.items() if each[1]) == documents, "the changes lead elsewhere"
        rows = {document: [] for document in documents}
        for table in set(DOCUMENT_TABLES) - {"documents"}:
            for row in tables[table].to_pylist():
                assert (row["document_id"], row["version"]) in rows, f"{table} has a row of no present document"
                rows[row["document_id"], row["version"]].append(f"{table} {row}")
        for document, own in rows.items():
            assert self._rows_by_version.setdefault(document, sorted(own)) == sorted(own), "a version's rows changed"


def stored_rows(store, earlier_runs=()):
    """Schemas and rows by folder, as a plain reader gets them. Of the tables about runs, only `earlier_runs`."""
    found, schemas = defaultdict(list), defaultdict(set)
    for file in list_shards(store, (*_COMPARED, *LEDGER_TABLES)):
        folder, rows = layout.folder_of(file), pq.read_table(pa.BufferReader(store.read(file).data))
        if folder in ROW_TYPES:
            schemas[folder].add(rows.schema.to_string(show_schema_metadata=False))
        for row in rows.to_pylist():
            if folder not in LEDGER_TABLES:
                found[folder].append(repr({name: row[name] for name in row if name not in _OF_THE_RUN}))
            elif row["run_id"] in earlier_runs:
                found[folder].append(repr(row))
    return {folder: (schemas[folder], sorted(found[folder])) for folder in {*schemas, *found}}
