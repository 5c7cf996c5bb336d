"""One running service, asked well and badly. The patients are fictional."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from chartlake.errors import ErrorCode
from chartlake.tables import CLINICAL_TABLES
from samples import make_record, write_lines
from tests.support import commands
from tests.support.browser import browser, page  # noqa: F401
from tests.support.lakes import read
from tests.support.minio import wait_until
from tests.support.service import TOKEN, RunningService

WARD_TOKEN = "ward-token-0123456789"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    limits = {"max_file_bytes": "2MiB", "max_pages": 40, "service_short_pages": 2, "service_queue_pages": 3}
    folder = tmp_path_factory.mktemp("服务 #1")
    with RunningService(folder, api_tokens=f"ward={WARD_TOKEN}", service_requests_per_minute=9999, **limits) as running:
        yield running
        log = running.stop()
        assert (running.process.returncode, log.count("\n")) == (0, 1), log


def test_a_short_upload_gets_the_pipelines_rows(service, source, lake, ingest):
    source.mkdir()
    file = make_record(3, "discharge_summary", "zh").save(source / "summary.pdf", "clean")
    ingest(source, lake)

    response = service.post(file)

    answer, [document] = response.json(), read(lake, "documents").itertuples()
    assert (response.status_code, answer["status"], answer["doc_type"]) == (200, "landed", "discharge_summary")
    assert (answer["engine"], answer["fingerprint"]) == ("ppocr", document.engine_fingerprint)
    assert response.headers["Chartlake-Fingerprint"] == document.engine_fingerprint
    assert [each["text"] for each in answer["pages"]] == read(lake, "pages").text.tolist()
    assert answer["medications"] and answer["medications"][0]["name"] in answer["markdown"]
    for table in CLINICAL_TABLES:
        stored = read(lake, table)
        assert [(row["row_id"], row["status"]) for row in answer[table]] == list(
            zip(stored.row_id, stored.status, strict=True)
        )
        assert all(set(row) == set(stored.columns) - {"document_id", "version"} for row in answer[table])


def test_the_gate_judges_an_upload(service, tmp_path):
    lines = ["Discharge Summary", "Admission date: 2024-03-09", "Discharge date: 2024-03-02"]
    answer = service.post(write_lines(tmp_path / "dates.pdf", lines)).json()
    assert answer["needs_review"] and "review" in {field["status"] for field in answer["fields"]}
    assert "Not accepted" in answer["markdown"]


@pytest.mark.parametrize("header", ["", "Bearer wrong", f"Basic {TOKEN}", "Bearer é".encode("latin-1")])
def test_only_health_and_the_description_need_no_token(service, header):
    def status(method, path):
        return service.client.request(method, path, headers={"Authorization": header}).status_code

    assert service.post(b"x" * 1_000_000, {"Authorization": header}).headers["WWW-Authenticate"] == "Bearer"
    closed = [("POST", "/v1/ocr/images"), ("GET", "/v1/ocr/jobs/1"), ("DELETE", "/v1/ocr/jobs/1"), ("GET", "/metrics")]
    assert {status(*route) for route in closed} == {401}
    assert {status("GET", path) for path in ("/v1/health", "/openapi.json", "/docs")} == {200}


def test_a_bad_upload_gets_the_pipelines_code_and_remedy(service, tmp_path):
    image = write_lines(tmp_path / "whole.png", ["Ward note"]).read_bytes()
    uploads = {
        ErrorCode.EMPTY_FILE: (b"", 422),
        ErrorCode.TRUNCATED_FILE: (image[: len(image) // 2], 422),
        ErrorCode.CORRUPT_FILE: (bytes(500), 422),
        ErrorCode.UNSUPPORTED_FORMAT: (b"just words", 415),
        ErrorCode.FILE_TOO_LARGE: (image + bytes(9 << 20), 413),
        ErrorCode.TOO_MANY_PAGES: (write_lines(tmp_path / "long.pdf", *[["x"]] * 41), 413),
    }
    for code, (upload, status) in uploads.items():
        response = service.post(upload)
        assert (response.status_code, response.json()["error_code"]) == (status, code)
        assert response.json()["remedy"].startswith(code.remedy.partition("then run")[0])
        assert service.metric("failures_total", cause=code) >= 1


def test_an_upload_without_a_length_is_cut_off_at_the_limit(service):
    head = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    form = {"Content-Type": "multipart/form-data; boundary=x"}
    response = service.client.post("/v1/ocr/document", content=iter([head, *[bytes(1 << 20)] * 4]), headers=form)
    assert response.json()["error_code"] == "file_too_large"


def test_an_address_is_never_fetched(service):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        url = f"http://127.0.0.1:{ours.getsockname()[1]}/scan.pdf"
        bodies = [
            {"json": {"url": url}},
            {"data": {"file": url}},
            {"files": {"file": (None, url)}},
            {"params": {"url": url}},
        ]
        assert {service.client.post("/v1/ocr/document", **body).status_code for body in bodies} == {400}
        assert service.post(url.encode()).status_code == 415
        ours.setblocking(False)
        with pytest.raises(BlockingIOError):
            ours.accept()


def test_a_caller_can_insist_on_a_version(service, scan):
    own = service.client.get("/v1/health").json()["fingerprint"]
    assert [service.post(scan("pinned"), fingerprint=each).status_code for each in (own, "0" * 12)] == [200, 409]


def test_a_full_queue_says_when_to_come_back_and_no_answer_is_anothers(service, scan):
    markers = [str(4100 + number) for number in range(12)]
    files = [scan(marker, 2) for marker in markers]
    with ThreadPoolExecutor(len(files)) as threads:
        responses = list(threads.map(service.post, files))
    assert {response.status_code for response in responses} == {200, 429}
    for marker, response in zip(markers, responses, strict=True):
        if response.is_success:
            assert [each for each in markers if each in response.json()["markdown"]] == [marker]
        else:
            assert (int(response.headers["Retry-After"]) >= 1, response.json()["error_code"]) == (True, "queue_full")


def test_a_long_upload_is_a_job_that_yields_to_a_short_one(service, scan):
    short, accepted = scan("now"), service.post(scan("later", 30))
    job = accepted.json()
    assert (accepted.status_code, accepted.headers["Location"]) == (202, job["url"])

    assert service.post(short).is_success
    assert service.client.get(job["url"]).json()["status"] in ("queued", "running")
    assert service.client.get(job["url"], headers={"Authorization": f"bearer {WARD_TOKEN}"}).status_code == 404
    done = service.job_when(job)

    assert (done["status"], done["pages_done"], done["result"]["page_count"]) == ("done", 30, 30)
    assert [each["text"].split()[-1] for each in done["result"]["pages"]] == [str(n + 1) for n in range(30)]
    assert service.client.delete(job["url"]).json()["result"] is None
    assert not [file for file in service.folder.rglob("*") if file.is_file() and b"Sheet number" in file.read_bytes()]


def test_a_cancelled_job_stops_and_leaves_no_page(service, scan):
    before = service.metric("pages_total", outcome="read")
    job = service.job_when(service.post(scan("unwanted", 40)).json(), lambda job: job["pages_done"])
    assert service.client.delete(job["url"]).json()["status"] == "cancelled"
    wait_until(lambda: not any((service.folder / "jobs/open").iterdir()))
    assert service.client.get(job["url"]).json()["status"] == "cancelled"
    assert service.metric("pages_total", outcome="read") - before < 40


def test_a_job_that_cannot_be_read_fails_with_its_cause(service, tmp_path):
    image = write_lines(tmp_path / "whole.png", ["Ward note"]).read_bytes()
    job = service.job_when(service.post(image[: len(image) // 2], job=True).json())
    assert (job["status"], job["error_code"], job["result"]) == ("failed", "truncated_file", None)


def test_a_dead_engine_process_is_replaced_unasked(service, scan):
    [old] = service.workers()
    old.kill()
    wait_until(lambda: [each for each in service.workers() if each.pid != old.pid])
    assert "Ward note again" in service.post(scan("again")).json()["markdown"]


def test_requests_enter_the_audit_trail(service, scan):
    service.post(b"", {"Authorization": ""})
    answer = service.post(scan("audited"), {"Authorization": f"Bearer {WARD_TOKEN}"}).json()
    run = commands.run("audit", service.folder / "audit", "--json")
    entries = [json.loads(line) for line in run.stdout.splitlines()]
    assert run.returncode == 0 and "张三" not in run.stdout and "audited" not in run.stdout
    assert ("ocr", "ward", [answer["document_id"]]) in [(e["action"], e["actor"], e["document_ids"]) for e in entries]
    assert any(each["action"] == "refused" and "unauthorized" in each["detail"] for each in entries)


def test_the_openapi_page_needs_no_internet(service, page):  # noqa: F811
    page.goto(service.url)
    page.get_by_text("/v1/ocr/document").first.wait_for()
    assert [url for url in page.requested if not url.startswith((service.url, "data:"))] == page.faults == []


def test_schemathesis_finds_no_server_error(service, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json", "--checks", checks]
    options = ["--header", f"Authorization: Bearer {TOKEN}", "--seed", "8", "--max-examples", "40", "--no-color"]
    run = subprocess.run([*command, *options], capture_output=True, text=True, cwd=tmp_path)
    assert run.returncode == 0 and "Tested: 6" in run.stdout, run.stdout
