"""Writes the fixture of the present format version: python -m tests.releases.make

Run it only for a new version. The fixtures of earlier ones stay as they are.
"""

import os
import tempfile
import zipfile
from pathlib import Path
from unittest.mock import patch

from chartlake.apps.decisions import forget
from chartlake.apps.service.jobs import JobStore
from chartlake.lake.layout import FORMAT_VERSION
from chartlake.models.served.wire import Health
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tasks.landing.writer import LakeWriter
from samples import write_lines
from tests.review.site import DOCUMENTS, reviewing
from tests.support.lakes import by_name, record
from tests.support.minio import Minio
from tests.support.runs import run_pipeline

SOURCE_BUCKET = "fixture-scans"
_SCAN = ["处方笺", "姓名：张三（虚构）\t门诊号：20240311", "临床诊断：高血压", "硝苯地平控释片 30mg 口服 每日一次"]


def fill(source, lake, folder):
    files = {name: write_lines(folder / name, *pages).read_bytes() for name, pages in DOCUMENTS.items()}
    files |= {"处方 #1+.png": write_lines(folder / "scan.png", _SCAN).read_bytes()}
    files |= {"cut.pdf": record("cut")[:300], "erased.pdf": record("erased"), "notes.txt": b"no document"}
    for name, content in files.items():
        source.write(name, content)
    run_pipeline(source.uri, lake.uri)
    forget(LakeWriter(lake), by_name(lake.uri, "document_id")["erased.pdf"])
    with reviewing(lake.uri) as reviewer:
        reviewer.decide("Digoxin", "correct", dose="0.125mg")


def add_job(folder):
    versions = {"fingerprint": "0" * 12, "pipeline_version": "earlier", "reading_revision": 0}
    health = Health(engine="ppocr", status="ready", pages_per_request=1, pages_at_once=1, **versions)
    (folder / "upload").write_bytes(record("waiting"))
    editions = JobStore(folder / "service/jobs", Settings(), health.pipeline_version)
    editions.add(folder / "upload", 1, health, caller="api", document_id="0" * 32, content_sha256="0" * 64)
    editions.close()


def main():
    with (
        tempfile.TemporaryDirectory() as name,
        Minio(Path(name, "minio")) as minio,
        patch.dict(os.environ, minio.variables),
        patch("getpass.getuser", lambda: "pipeline"),
        patch("socket.gethostname", lambda: "example"),
        zipfile.ZipFile(Path(__file__).with_name(f"format-{FORMAT_VERSION}.zip"), "x", zipfile.ZIP_DEFLATED) as archive,
    ):
        source, lake = (open_store(minio.new_bucket(bucket)) for bucket in (SOURCE_BUCKET, "fixture-lake"))
        fill(source, lake, Path(name))
        add_job(Path(name))
        for folder, store in {"source": source, "lake": lake, "service": open_store(f"{name}/service")}.items():
            for info in store.walk():
                if not info.key.startswith(("reports/", "jobs/.")):
                    archive.writestr(f"{folder}/{info.key}", store.read(info.key).data)


if __name__ == "__main__":
    main()
