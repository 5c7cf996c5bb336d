"""Real scans, real weights and MinIO, through the command line."""

import json
import os
import signal

import psutil
import pytest

from chartlake.tables import ROW_TYPES
from samples import make_record
from tests.support import commands
from tests.support.lakes import by_name, checkpoints, put, read, record
from tests.support.minio import free_port, wait_until


def test_scans_in_one_bucket_become_tables_in_another(bucket, tmp_path):
    source, lake = f"{bucket()}/inbox", bucket()
    records = [make_record(1, "lab_report", "zh"), make_record(2, "prescription", "en")]
    for sample in records:
        put(source, f"{sample.name}.pdf", sample.save(tmp_path / "scan.pdf", "clean").read_bytes())
    put(source, "empty.pdf", b"")
    put(source, "notes.txt", b"Scanned on Monday.")

    done = commands.run_anew("ingest", source, lake, "--json", "--workers", 2)
    assert done.returncode == 3, done.stderr
    summary = json.loads(done.stdout)
    assert [summary[name] for name in ("documents_landed", "documents_failed", "files_skipped")] == [2, 1, 1]
    assert summary["pages_read"] == sum(len(sample.pages) for sample in records)
    assert all(words in done.stderr for words in ("Pages ", "left", "Scan or upload it again", lake))
    assert "Traceback" not in done.stderr

    assert all(len(read(lake, table)) for table in ROW_TYPES if table != "mentions")
    assert set(read(lake, "pages").method) == {"ocr"}
    assert sorted(read(lake, "lab_results").value) == sorted(row.value for row in records[0].labels.lab_results)
    assert sorted(read(lake, "medications").dose) == sorted(row.dose for row in records[1].labels.medications)

    again = commands.run("ingest", source, lake)
    assert again.returncode == 0, again.stderr
    assert "0 landed, 3 unchanged. Pages: 0 read" in again.stdout


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_a_stopped_run_leaves_no_process_and_no_file_and_resumes(source, lake, tmp_path, ingest, ending):
    put(source, "long.pdf", record(*map(str, range(200))))
    (temporary := tmp_path / "tmp").mkdir()
    with commands.start("ingest", source, lake, TMPDIR=temporary) as process:
        wait_until(lambda: checkpoints(lake), 300)
        children = psutil.Process(process.pid).children(recursive=True)
        assert any("chartlake.tasks.workers.worker_main" in child.cmdline() for child in children)
        os.killpg(process.pid, ending)
        _, errors = process.communicate(timeout=120)
    wait_until(lambda: not any(map(commands.is_alive, children)), what="the children to end")
    assert "Traceback" not in errors
    assert list(temporary.iterdir()) == []
    if ending != signal.SIGKILL:
        assert (process.returncode, list(read(lake, "runs").outcome)) == (130, ["stopped"])
    kept = len(checkpoints(lake))
    assert ingest(source, lake).run.pages_read == 200 - kept > 0
    assert by_name(lake) == {"long.pdf": "landed"}


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_a_signal_ends_a_run_whose_stage_hangs_and_its_worker(source, lake, faults, ending):
    put(source, "a.pdf", record("spin in clinical"))
    with commands.start("ingest", source, lake, **faults.variables) as process:
        wait_until((faults.folder / "spinning").exists, 300)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(ending)
        process.communicate(timeout=120)
    wait_until(lambda: not any(map(commands.is_alive, children)), what="the children to end")
    if ending == signal.SIGTERM:
        assert (process.returncode, list(read(lake, "runs").outcome)) == (130, ["stopped"])


@pytest.mark.parametrize(
    ("arguments", "variables", "code", "cause"),
    [
        (["s3://no-such-bucket", "{bucket}"], {}, 1, "no-such-bucket does not exist"),
        (["{bucket}", "s3://no-such-bucket/lake"], {}, 1, "no-such-bucket does not exist"),
        (["{bucket}/in", "{bucket}/out"], {"AWS_SECRET_ACCESS_KEY": "wrong"}, 1, "refused the access keys"),
        (["{bucket}/in", "{bucket}/out"], {"AWS_ENDPOINT_URL": "http://127.0.0.1:{port}"}, 1, "Cannot reach"),
        (["{bucket}", "{bucket}/lake"], {}, 2, "inside its own source"),
        (["{folder}", "{folder}/lake"], {}, 2, "inside its own source"),
        (["{folder}/missing", "{folder}/lake"], {}, 1, "does not exist"),
        (["{bucket}", "{folder}", "--engine", "none"], {}, 2, "Choose from: ppocr"),
        (["{bucket}", "{folder}", "--workers", "0"], {}, 2, "workers"),
    ],
)
def test_a_run_that_cannot_start_says_why_in_one_line(bucket, tmp_path, arguments, variables, code, cause):
    places = {"bucket": bucket(), "folder": tmp_path, "port": free_port()}
    done = commands.run(
        "ingest",
        *(argument.format(**places) for argument in arguments),
        **{name: value.format(**places) for name, value in variables.items()},
        PYTHONPROFILEIMPORTTIME=1,
    )
    (line,) = [line for line in done.stderr.splitlines() if not line.startswith("import time:")]
    assert (done.returncode, done.stdout) == (code, "")
    assert cause in line
    assert not any(f" {library}\n" in done.stderr for library in ("prefect", "onnxruntime", "great_expectations"))
    assert list(tmp_path.iterdir()) == []
