import itertools
import signal

import pytest

import chartlake
from chartlake.apps.integrity.checking import check_lake
from chartlake.errors import ChartlakeError
from chartlake.storage import open_store
from chartlake.tables import DOCUMENT_TABLES
from chartlake.tasks.landing.creation import create_lake
from tests.support.killing import start_run
from tests.support.lakes import (
    assert_changes_lead_to_documents,
    by_name,
    checkpoints,
    contents,
    copy_lake,
    put,
    read,
    record,
    remove,
)


def assert_tables_agree(lake):
    tables = chartlake.open_lake(lake).tables(*DOCUMENT_TABLES)
    versions = {name: set(zip(rows.document_id, rows.version, strict=True)) for name, rows in tables.items()}
    assert versions["pages"] == versions["chunks"] == versions["lab_results"] == versions["documents"]
    assert len(tables["pages"]) == tables["documents"].page_count.sum()


@pytest.mark.parametrize("place", ["folder", pytest.param("s3", marks=pytest.mark.slow)], indirect=True)
def test_a_run_killed_between_two_writes_is_mended_by_the_next(place, ingest, tmp_path):
    source, base, clean = place(), place(), place()
    put(source, "changed.pdf", record("first"))
    put(source, "deleted.pdf", record("deleted"))
    ingest(source, base)
    remove(source, "deleted.pdf")

    def as_before_the_kill():
        put(source, "changed.pdf", record("second"))
        put(source, "passing.pdf", record("passing"))

    def as_after_the_kill():
        put(source, "changed.pdf", record("third"))
        remove(source, "passing.pdf")

    put(source, "new.pdf", record("new one", "new two"))
    as_before_the_kill()
    as_after_the_kill()
    ingest(source, clean)

    def without_object_details(lake):
        documents = read(lake, "documents")
        return contents(lake) | {"documents": sorted(zip(documents.source_uri, documents.version, strict=True))}

    expected = without_object_details(clean)
    # Each killed run starts its own workers, so this takes a sample of the steps. benchmarks/kills.py kills at random.
    for step in itertools.count(*((1, 9) if source.startswith("s3://") else (0, 4))):
        lake = copy_lake(base, place())
        as_before_the_kill()
        run = start_run(source, lake, die_at_step=step, counter=tmp_path / "steps", delete=True)
        run.join()
        assert run.exitcode in (0, -signal.SIGKILL)
        assert_tables_agree(lake)
        assert check_lake(open_store(lake)) == [], f"killed at step {step}"
        as_after_the_kill()
        still_needed = checkpoints(lake).keys() & checkpoints(clean).keys()

        rerun = ingest(source, lake, delete=True).run

        assert without_object_details(lake) == expected, f"killed at step {step}"
        assert rerun.pages_read == 3 - len(still_needed), f"killed at step {step}"
        assert_changes_lead_to_documents(lake)
        if run.exitcode == 0:
            break
    assert step > 25


@pytest.mark.parametrize("writes", range(16))
def test_a_half_made_lake_is_finished(tmp_path, writes, monkeypatch):
    store = open_store(tmp_path / "lake")
    write, done = store.write, itertools.count()

    def write_then_fail(*arguments, **keywords):
        if next(done) == writes:
            raise ChartlakeError("The power is cut.")
        return write(*arguments, **keywords)

    monkeypatch.setattr(store, "write", write_then_fail)
    with pytest.raises(ChartlakeError, match="power"):
        create_lake(store)
    create_lake(open_store(tmp_path / "lake"))
    assert by_name(tmp_path / "lake") == {}
    assert all(rows.empty for rows in chartlake.open_lake(tmp_path / "lake").tables().values())
