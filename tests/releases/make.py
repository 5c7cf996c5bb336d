"""Writes the fixture of the present format version: python -m tests.releases.make [FILE]

Run it only for a new version. The fixtures of earlier ones stay as they are.
"""

import os
import sys
import tempfile
import zipfile
from pathlib import Path
from unittest.mock import patch

from chartlake import open_lake
from chartlake.apps.decisions import forget
from chartlake.apps.service.jobs import JobStore
from chartlake.lake.layout import FORMAT_VERSION
from chartlake.models.served.wire import Health
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tables import ROW_TYPES
from chartlake.tasks.landing.writer import LakeWriter
from samples import write_lines
from tests.review.site import DOCUMENTS, reviewing
from tests.support.lakes import by_name, record
from tests.support.minio import Minio
from tests.support.runs import run_pipeline

SOURCE_BUCKET = "fixture-scans"
_SCAN = ["处方笺", "姓名：张三（虚构）\t门诊号：20240311", "临床诊断：高血压", "硝苯地平控释片 30mg 口服 每日一次"]
_MENTIONS = [
    "4. Warfarin 5mg by mouth daily - ON HOLD, do not take",
    "Allergies: Penicillin",
    "No history of asthma (J45.9).",
    "Zorblat 17 mmol/L was noted, with Quibnex 40 mg, see Q21.1",
]


def fill(source, lake, folder):
    documents = DOCUMENTS | {"summary.pdf": [[*DOCUMENTS["summary.pdf"][0], *_MENTIONS]]}
    files = {name: write_lines(folder / name, *pages).read_bytes() for name, pages in documents.items()}
    files |= {"处方 #1+.png": write_lines(folder / "scan.png", _SCAN).read_bytes()}
    files |= {"cut.pdf": record("cut")[:300], "erased.pdf": record("erased"), "notes.txt": b"no document"}
    for name, content in files.items():
        source.write(name, content)
    run_pipeline(source.uri, lake.uri)
    forget(LakeWriter(lake), by_name(lake.uri, "document_id")["erased.pdf"])
    with reviewing(lake.uri) as reviewer:
        reviewer.decide("Digoxin", "correct", dose="0.125mg")
        if reviewer.queue(table="mentions")["items"]:
            reviewer.decide("unexplained_mention", "confirm")
    if empty := [name for name, rows in open_lake(lake.uri).arrow(list(ROW_TYPES)).items() if not rows.num_rows]:
        sys.exit(f"A fixture needs rows in every table. Add a document that fills {', '.join(empty)}.")


def add_job(folder):
    versions = {"fingerprint": "0" * 12, "pipeline_version": "earlier", "reading_revision": 0}
    health = Health(engine="ppocr", status="ready", pages_per_request=1, pages_at_once=1, **versions)
    (folder / "upload").write_bytes(record("waiting"))
    editions = JobStore(folder / "service/jobs", Settings(), health.pipeline_version)
    editions.add(folder / "upload", 1, health, caller="api", document_id="0" * 32, content_sha256="0" * 64)
    editions.close()


def main(out):
    with (
        tempfile.TemporaryDirectory() as name,
        Minio(Path(name, "minio")) as minio,
        patch.dict(os.environ, minio.variables),
        patch("getpass.getuser", lambda: "pipeline"),
        patch("socket.gethostname", lambda: "example"),
    ):
        source, lake = (open_store(minio.new_bucket(bucket)) for bucket in (SOURCE_BUCKET, "fixture-lake"))
        fill(source, lake, Path(name))
        add_job(Path(name))
        with zipfile.ZipFile(out, "x", zipfile.ZIP_DEFLATED) as archive:
            for folder, store in {"source": source, "lake": lake, "service": open_store(f"{name}/service")}.items():
                for info in store.walk():
                    if not info.key.startswith(("reports/", "jobs/.")):
                        archive.writestr(f"{folder}/{info.key}", store.read(info.key).data)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else Path(__file__).with_name(f"format-{FORMAT_VERSION}.zip"))
