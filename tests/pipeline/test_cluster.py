"""A real Dask cluster, which shares nothing with the flow but MinIO."""

import json

import psutil
import pytest
from prefect.settings import PREFECT_API_URL, temporary_settings

from chartlake.errors import ChartlakeError
from chartlake.flows.pipeline import Pipeline
from chartlake.storage import open_store
from chartlake.tasks.workers import process
from samples import write_lines
from tests.formats import files
from tests.formats.files import docx, paragraph, png, zipped
from tests.support import commands
from tests.support.cluster import DaskCluster
from tests.support.lakes import checkpoints, contents, put, read, record
from tests.support.minio import free_port, wait_until
from tests.support.runs import request_for


@pytest.fixture
def cluster(minio, tmp_path):
    with DaskCluster(tmp_path) as cluster:
        yield cluster


@pytest.mark.slow
def test_all_work_goes_to_the_cluster_and_survives_a_killed_worker(cluster, bucket, ingest, monkeypatch):
    monkeypatch.setattr(process, "PROGRAM", "chartlake.tasks.workers.worker_main")
    source, lake, clean = bucket(), bucket(), bucket()
    for number in range(4):
        put(source, f"zebra-{number}.pdf", record(*(f"walrus {number} {page}" for page in range(15))))
    ingest(source, clean)
    doomed, _ = cluster.add_workers(2)
    settings = {"CHARTLAKE_DASK_SCHEDULER": cluster.address, "CHARTLAKE_REDACTED_PDFS": "true"}

    with commands.start("ingest", source, lake, "--json", "--verbose", **settings) as run:
        wait_until(lambda: len(checkpoints(lake)) > 5 or run.poll() is not None, 300)
        children = psutil.Process(doomed.pid).children()
        doomed.kill()
        read_before_the_kill = len(checkpoints(lake))
        printed, log = run.communicate(timeout=600)

    assert run.returncode == 0, log
    summary = json.loads(printed)
    assert read_before_the_kill < summary["pages_read"] + summary["pages_reused"] == 60
    assert contents(lake) == contents(clean)
    assert [len(list(open_store(lake).walk(folder))) for folder in ("redacted", "_chartlake/staged")] == [4, 0]
    assert "extract took" in log
    assert not any(word in cluster.log.read_text() + log for word in ("zebra", "walrus", "Traceback"))
    wait_until(lambda: not any(map(commands.is_alive, children)), what="the killed worker's children to end")


@pytest.mark.slow
def test_workers_need_neither_the_prefect_server_nor_the_sites_files(cluster, bucket, tmp_path):
    source, lake = bucket(), bucket()
    put(source, "a.pdf", write_lines(tmp_path / "a.pdf", ["Clinic Note", "Diagnosis: 虚构病"]).read_bytes())
    (table := tmp_path / "ours.csv").write_text("code,title\nA00.001,虚构病\n", encoding="utf-8")
    cluster.add_workers(1)
    pipeline = Pipeline(request_for(source, lake, dask_scheduler=cluster.address, icd_table=table))
    with temporary_settings({PREFECT_API_URL: f"http://127.0.0.1:{free_port()}/api"}):
        assert pipeline.run().run.documents_landed == 1
    assert list(read(lake, "diagnoses").code) == ["A00.001"]
    assert [info.key.rpartition("/")[2] for info in open_store(lake).walk("_chartlake/site_files")] == ["ours.csv"]


@pytest.mark.slow
def test_a_cluster_that_cannot_do_the_work_is_an_error_not_a_wait(cluster, bucket, ingest):
    source = bucket()
    put(source, "a.pdf", record("a"))
    cluster.add_workers(1, resources=())
    with pytest.raises(ChartlakeError, match="No Dask worker offers GPU"):
        ingest(source, bucket(), dask_scheduler=cluster.address, dask_wait_seconds=3)
    with pytest.raises(ChartlakeError, match="cannot be reached"):
        ingest(source, bucket(), dask_scheduler=f"tcp://127.0.0.1:{free_port()}")


@pytest.mark.slow
def test_members_and_page_folders_are_read_on_the_cluster(cluster, bucket):
    source, lake = bucket(), bucket()
    put(source, "a.zip", zipped({"a.pdf": record("a"), "b.zip": zipped({"b.docx": docx(paragraph("Letter"))})}))
    for number in (1, 2):
        put(source, f"visit/{number}.png", png(files.printed(f"Scanned page {number}")))
    cluster.add_workers(1)
    done = commands.run("ingest", source, lake, CHARTLAKE_DASK_SCHEDULER=cluster.address, CHARTLAKE_PAGE_FOLDERS="*")
    assert done.returncode == 0, done.stderr
    assert sorted(read(lake, "documents").page_count) == [1, 1, 2]
    assert {"Letter", "Scanned page 1", "Scanned page 2"} < set(read(lake, "pages").text)
