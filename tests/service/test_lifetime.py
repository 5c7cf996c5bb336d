"""Starting, stopping and being killed."""

import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from chartlake.apps.service.jobs import JobStore
from chartlake.errors import ChartlakeError
from chartlake.models.served.wire import Health
from chartlake.settings import Settings
from tests.support import commands
from tests.support.certificates import issue_certificates
from tests.support.lakes import read, record
from tests.support.minio import free_port, wait_until
from tests.support.model_server import ModelServer
from tests.support.service import TOKEN, RunningService

HEALTH = Health(
    engine="ppocr",
    fingerprint="f",
    status="ready",
    pipeline_version="1",
    reading_revision=1,
    pages_per_request=1,
    pages_at_once=1,
)


@pytest.mark.slow
def test_a_killed_service_finishes_its_job_without_reading_a_page_twice_and_a_stopped_one_drains(tmp_path, scan):
    long, short = scan("long", 40), scan("short", 10)
    first = RunningService(tmp_path / "service")
    assert first.client.get("/v1/health").json()["status"] == "starting"
    with first:
        job = first.job_when(first.post(long).json(), lambda job: job["pages_done"] >= 5)
        workers = first.workers()
        first.stop(signal.SIGKILL)
    wait_until(lambda: not any(map(commands.is_alive, workers)))
    finished = len(list((tmp_path / "service").rglob("*[0-9].json.gz")))

    with RunningService(tmp_path / "service") as second:
        done = second.job_when(job)
        assert (done["status"], done["pages_reused"], 5 <= finished < 40) == ("done", finished, True)
        assert second.metric("pages_total", outcome="read") == 40 - finished
        assert [each["text"].split()[-1] for each in done["result"]["pages"]] == [str(n + 1) for n in range(40)]

        with ThreadPoolExecutor(1) as thread:
            under_way = thread.submit(second.post, short)
            wait_until(lambda: second.metric("pages_total", outcome="read") > 40 - finished)
            second.stop()
        assert (under_way.result().json()["page_count"], second.process.returncode) == (10, 0)


@pytest.mark.slow
def test_a_job_that_hangs_a_stage_fails_once_while_the_service_answers(tmp_path, faults):
    options = {"environment": faults.variables, "extraction_timeout_seconds": 15, "workers": 2}
    spinning = faults.folder / "spinning"
    with RunningService(tmp_path / "service", **options) as service:
        job = service.post(record("spin in clinical"), job=True).json()
        wait_until(spinning.exists)
        answer = service.post(record("fine"), include=["blocks", "chunks"]).json()
        assert service.client.get(job["url"]).json()["status"] == "running"
        assert (answer["lab_results"][0]["value"], answer["blocks"][0]["text"]) == ("5.4", "Laboratory Report")
        assert "Glucose" in answer["chunks"][0]["text"] and "40000123" not in str(answer["chunks"])
        assert service.post(record("fine")).json()["chunks"] is None
        assert service.job_when(job)["error_code"] == "clinical_timeout"
        assert service.post(record("raise in coding")).json()["error_code"] == "coding_crashed"

        kept = service.job_when(service.post(record("kept"), job=True, include="blocks").json())
        assert (bool(kept["result"]["blocks"]), kept["result"]["chunks"]) == (True, None)
        assert service.client.get(kept["url"], params={"include": "chunks"}).json()["result"]["chunks"]

        spinning.unlink()
        service.post(record("spin in structure"), job=True)
        wait_until(spinning.exists)
        workers = service.workers()
        service.stop()
        assert (service.process.returncode, any(map(commands.is_alive, workers))) == (0, False)


@pytest.mark.slow
def test_a_job_that_the_service_never_survives_is_given_up(tmp_path):
    jobs = JobStore(tmp_path / "service/jobs", Settings(), "1")
    (tmp_path / "file").write_bytes(record("a"))
    added = jobs.add(tmp_path / "file", 1, HEALTH, caller="api", document_id="d", content_sha256="c", starts=3)
    jobs.close()
    with RunningService(tmp_path / "service") as service:
        assert service.job_when({"url": added.job.url})["error_code"] == "worker_lost"


@pytest.mark.slow
def test_limits_on_rate_time_and_keeping_over_tls(tmp_path, scan):
    authority = issue_certificates(tmp_path)
    settings = {
        "tls_certificate": tmp_path / "public.crt",
        "tls_key": tmp_path / "private.key",
        "service_requests_per_minute": 2,
        "service_base_seconds": 1,
        "service_page_seconds": 0.001,
        "service_short_pages": 300,
        "service_result_hours": 2 / 3600,
    }
    slow = scan("slow", 60)
    with RunningService(tmp_path / "service", authority=authority, **settings) as service:
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE"):
            httpx.get(f"{service.url}/v1/health", trust_env=False)
        job = service.job_when(service.post(scan("kept"), job=True).json())
        late, refused = service.post(slow), service.post(b"")

        assert (job["status"], late.status_code, late.json()["error_code"]) == ("done", 504, "time_limit")
        assert (refused.status_code, refused.json()["error_code"]) == (429, "rate_limited")
        assert 1 <= int(refused.headers["Retry-After"]) <= 60
        wait_until(lambda: not list((tmp_path / "service/jobs").rglob("*.json")))
        assert service.client.get(job["url"]).status_code == 404
        wait_until(lambda: not service.metric("queue_length", queue="pages"))
        assert service.metric("pages_total", outcome="read") < 60


@pytest.mark.parametrize(
    ("flags", "variables", "advice"),
    [
        (["--host", "0.0.0.0"], {}, "CHARTLAKE_API_TOKEN"),
        ([], {"CHARTLAKE_TLS_CERTIFICATE": __file__}, "PEM"),
        (["--engine", "abacus"], {}, "ppocr"),
    ],
)
def test_it_does_not_start_unsafely(flags, variables, advice):
    run = commands.run("serve", "--port", 0, *flags, **variables)
    assert (run.returncode, advice in run.stderr) == (2, True)


@pytest.mark.slow
def test_pipelines_share_replicas_and_keep_to_one_version(tmp_path, source, scan, ingest):
    source.mkdir()
    for number in range(4):
        scan(f"bed{number}", 6).rename(source / f"{number}.pdf")
    ingest(source, tmp_path / "alone")
    other_version = {"engine": "olmocr", "vlm_server_retries": 0}

    with ModelServer(lambda body: "wrong") as model:
        started = [RunningService(tmp_path / "a"), RunningService(tmp_path / "b")]
        started.append(RunningService(tmp_path / "c", vlm_server=model.url, **other_version))
        with started[0] as one, started[1] as two, started[2] as canary, ThreadPoolExecutor(1) as thread:
            urls = [f"http://127.0.0.1:{free_port()}", one.url, two.url, canary.url]
            served = {"ocr_services": urls, "api_token": TOKEN, "workers": 2}
            with pytest.raises(ChartlakeError, match="api_token"):
                ingest(source, tmp_path / "refused", **served | {"api_token": "wrong"})
            run = thread.submit(ingest, source, tmp_path / "served", **served)
            wait_until(lambda: run.done() or (two.metric("pages_total") and one.metric("pages_total")))
            two.stop(signal.SIGKILL)

            assert (run.result().run.pages_read, canary.metric("pages_total")) == (24, 0)
            assert 0 < one.metric("pages_total") < 24
    for table, column in (("pages", "text"), ("pages", "engine"), ("documents", "engine_fingerprint")):
        assert sorted(read(tmp_path / "served", table)[column]) == sorted(read(tmp_path / "alone", table)[column])
    with pytest.raises(ChartlakeError, match="no answer"):
        ingest(source, tmp_path / "served", **served)


@pytest.mark.slow
def test_a_job_stays_with_its_version_while_a_replica_of_that_lives(tmp_path):
    old, new = (JobStore(tmp_path / "jobs", Settings(), version) for version in ("old", "new"))
    (tmp_path / "file").write_bytes(b"x")
    added = old.add(tmp_path / "file", 1, HEALTH, caller="desk", document_id="d", content_sha256="c")
    with new.claim_next() as record:
        assert record is None
    with old.claim_next() as record, old.claim_next() as second:
        assert (record, second) == (added, None)
    old.close()
    with new.claim_next() as record:
        assert record == added
        old.end(added, status="cancelled")
        new.end(added, status="done")
    assert (new.find(added.job.job_id).job.status, list((tmp_path / "jobs/open").iterdir())) == ("cancelled", [])
    new.close()
