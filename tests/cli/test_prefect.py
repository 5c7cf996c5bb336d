"""What a real Prefect server is shown, and what it must never be told."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from PIL import Image
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter

from samples import write_lines
from tests.support import commands
from tests.support.cluster import DaskCluster
from tests.support.lakes import by_name, put, read, record
from tests.support.minio import free_port, wait_until
from tests.support.prefect_server import PrefectServer

ALL_DONE = dict.fromkeys(("read-pages", "extract", "gate", "land"), "Completed")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with PrefectServer(tmp_path_factory.mktemp("prefect")) as server:
        yield server


@pytest.fixture
def webhook():
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}/secret-path", received
        listener.shutdown()


def runs_of(server, flow):
    found = server.client.read_flow_runs(flow_filter=FlowFilter(name={"any_": [flow]}))
    return sorted(found, key=lambda run: run.created)


def task_runs(server, run):
    return server.client.read_task_runs(flow_run_filter=FlowRunFilter(id={"any_": [run.id]}))


def task_states(server, run):
    """By kind of task."""
    return {task.name.split()[0]: task.state_name for task in task_runs(server, run)}


def test_each_stage_is_a_task_run_and_prefect_learns_nothing_about_the_patient(server, source, lake):
    source.mkdir()
    file = source / "Quillfeather.tiff"
    lines = ["Patient Name: Zenobia Quillfeather", "MRN: 73918264", "Fictional record"]
    with Image.open(write_lines(source.parent / "page.png", lines)) as page:
        page.save(file, save_all=True, append_images=[Image.new("1", (4000, 4000))])

    done = commands.run("ingest", file, lake, CHARTLAKE_MAX_PAGE_MEGAPIXELS=10, **server.variables)

    assert done.returncode == 3, done.stderr
    assert by_name(lake) == {file.name: "partial"}
    assert "73918264" in set(read(lake, "fields").value)
    run = runs_of(server, "chartlake-ingest")[-1]
    assert (run.state.is_completed(), run.state_name) == (True, "NeedsAttention")
    wait_until(lambda: task_states(server, run) == ALL_DONE | {"plan": "Completed", "failed-document": "Failed"})
    (failed,) = (task for task in task_runs(server, run) if task.state.is_failed())
    assert ("page_too_large" in failed.name, "max_page_megapixels" in failed.state.message) == (True, True)
    wait_until(lambda: b"The tables are in" in server.stored_bytes(), what="the summary")
    (artifact,) = [
        each for each in server.client.read_artifacts() if each.flow_run_id == run.id and each.type == "markdown"
    ]
    assert all(words in artifact.data for words in ("1 document could not be read", "无法读取", "report.html"))
    told = server.stored_bytes().decode(errors="replace") + done.stdout + done.stderr
    told += "".join(path.read_text() for path in (lake / "reports").rglob("*") if path.is_file())
    assert "page_too_large" in told
    assert not any(secret in told for secret in ("Quillfeather", "Zenobia", "73918264"))


@pytest.mark.slow
def test_on_a_cluster_prefect_retries_a_lost_worker_and_gets_the_logs_but_no_text(
    server, source, lake, faults, tmp_path
):
    for marker in ("interrupted", "raise in clinical", "fine"):
        put(source, f"{marker}.pdf", record(marker, "zebra"))
    with DaskCluster(tmp_path, **faults.variables) as cluster:
        cluster.add_workers(2)
        done = commands.run("ingest", source, lake, CHARTLAKE_DASK_SCHEDULER=cluster.address, **server.variables)

        assert done.returncode == 3, done.stderr
        assert sorted(by_name(lake).values()) == ["failed", "landed", "landed"]
        run = runs_of(server, "chartlake-ingest")[-1]
        wait_until(lambda: task_states(server, run) == ALL_DONE | {"plan": "Completed", "failed-document": "Failed"})
        wait_until(lambda: [task.name for task in task_runs(server, run) if task.run_count == 2], what="the retry")
        wait_until(lambda: b"clinical_crashed, by ValueError at" in server.stored_bytes(), what="the worker's log")
    assert not any(secret in server.stored_bytes() for secret in (b"zebra", b"Glucose", b"fine.pdf"))


@pytest.mark.slow
def test_a_backfill_works_in_parts_and_prunes_the_old_ones(server, source, lake):
    for number in range(5):
        put(source, f"{number}.pdf", record(str(number)))
    parts = {"CHARTLAKE_BACKFILL_PART_PAGES": 1, "CHARTLAKE_BACKFILL_PARTS_KEPT": 2}
    estimate = commands.run("backfill", source, lake, "--dry-run", "--json", **server.variables)
    assert (json.loads(estimate.stdout)["documents"], runs_of(server, "chartlake-backfill")) == (5, [])

    done = commands.run(
        "backfill", source, lake, "--since", "2001-01-01", "--max-duration", "1h", **parts, **server.variables
    )

    assert done.returncode == 0, done.stderr
    assert len(by_name(lake)) == 5
    assert [run.state_name for run in runs_of(server, "chartlake-backfill")] == ["Completed"]
    kept = runs_of(server, "chartlake-backfill-part")
    assert len(kept) == 2
    wait_until(lambda: task_states(server, kept[-1]) == ALL_DONE, what="the part's task run")


@pytest.mark.slow
def test_a_held_batch_fails_the_flow_and_notifies_the_webhook(server, source, lake, webhook, tmp_path):
    url, received = webhook
    (tmp_path / "rules.toml").write_text("[thresholds]\nmin_batch_documents = 2\nmin_failing_documents = 1")
    put(source, "good.pdf", record("good"))
    put(source, "bad.pdf", b"")
    variables = {"CHARTLAKE_FAILURE_WEBHOOK": url, "CHARTLAKE_QUALITY_RULES": tmp_path / "rules.toml"}

    done = commands.run("ingest", source, lake, **variables, **server.variables)

    assert done.returncode == 4, done.stderr
    run = runs_of(server, "chartlake-ingest")[-1]
    assert (run.state.is_failed(), run.state_name) == (True, "Held")
    assert (by_name(lake)["good.pdf"], len(read(lake, "chunks"))) == ("held", 0)
    assert [message["event"] for message in received] == ["run_failed"]
    assert b"secret-path" not in server.stored_bytes()

    assert commands.run("backfill", source, lake, "--prefix", "good", **server.variables).returncode == 0
    assert by_name(lake)["good.pdf"] == "landed"


def test_a_server_that_is_down_gets_one_line(source, lake):
    source.mkdir()
    done = commands.run("ingest", source, lake, PREFECT_API_URL=f"http://127.0.0.1:{free_port()}/api")
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "unset PREFECT_API_URL" in line) == (1, True)
