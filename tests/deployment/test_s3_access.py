"""The policies, server-side encryption and a private CA, on a real MinIO that the compose file's script sets up."""

import base64
import os
import secrets
import subprocess
from contextlib import contextmanager
from pathlib import Path

import boto3
import pytest

from chartlake import ChartlakeError, open_lake
from chartlake.apps.decisions import forget, release
from chartlake.apps.export import export_lake
from chartlake.lake import layout
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.storage.base import Denied
from chartlake.tables import ROW_TYPES
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.retention import apply_retention
from chartlake.tasks.landing.writer import LakeWriter
from samples import write_lines
from tests.review.site import reviewing
from tests.support.certificates import issue_certificates
from tests.support.minio import conda_program, free_port
from tests.support.runs import run_pipeline

SET_UP = Path(__file__).parents[2] / "deployments/minio/set-up.sh"
SCANS, LAKE = "s3://chartlake-scans", "s3://chartlake-lake"
SHARED_TABLES = {"runs", "checks", "changes", "chunks"}
PASSWORD = "test-secret-key"
KMS_KEY = "records-key"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A MinIO behind TLS and with a key service. Gives the settings that trust it."""
    folder, address = tmp_path_factory.mktemp("site"), f"127.0.0.1:{free_port()}"
    authority = issue_certificates(folder)
    with pytest.MonkeyPatch.context() as patch:
        # An `mc` on PATH is more often Midnight Commander.
        patch.setenv("PATH", "")
        client = conda_program("mc", "minio-client")
    variables = {
        "PATH": f"{Path(client).parent}{os.pathsep}{os.defpath}",
        "HOME": str(folder),
        "SSL_CERT_FILE": str(authority),
        "MINIO_URL": f"https://{address}",
        "MINIO_ROOT_USER": "admin",
        "MINIO_KMS_SECRET_KEY": f"{KMS_KEY}:{base64.b64encode(secrets.token_bytes(32)).decode()}",
        **dict.fromkeys(["MINIO_UPDATE", "MC_UPDATE", "MINIO_BROWSER"], "off"),
        **dict.fromkeys(
            ["MINIO_ROOT_PASSWORD", "PIPELINE_SECRET_KEY", "READER_SECRET_KEY", "REVIEWER_SECRET_KEY"], PASSWORD
        ),
    }
    command = [conda_program("minio", "minio-server"), "server", "--quiet", "--address", address, "--certs-dir", folder]
    with subprocess.Popen([*command, folder / "data"], env=variables) as server, pytest.MonkeyPatch.context() as patch:
        try:
            for _ in range(2):  # Compose runs it at every start.
                subprocess.run(["sh", SET_UP], env=variables, check=True)
            patch.setenv("AWS_ENDPOINT_URL", variables["MINIO_URL"])
            patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
            yield {"s3_ca_bundle": authority, "s3_encryption": "AES256", "storage_retry_seconds": 5}
        finally:
            server.kill()


@contextmanager
def acting_as(user):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ACCESS_KEY_ID", user)
        patch.setenv("AWS_SECRET_ACCESS_KEY", PASSWORD)
        yield


@pytest.fixture(scope="module")
def stores(site, tmp_path_factory):
    """Opens the scans and the lake, into which the pipeline's user has ingested a note and a file of two patients."""
    folder = tmp_path_factory.mktemp("scans")
    write_lines(folder / "note.pdf", ["Clinic note", "The wound is healing well."])
    write_lines(folder / "erased.pdf", ["Clinic note", "The rash has gone."])
    write_lines(folder / "mixed.pdf", ["Clinic note", "Patient ID: A1000001", "Seen today.", "Patient ID: B7654329"])
    write_lines(folder / "order.pdf", ["Prescription", "Medications", "1. Digoxin 125mg by mouth daily"])
    with acting_as("admin"):
        for file in folder.iterdir():
            open_store(SCANS, Settings(**site)).write(file.name, file.read_bytes())
    with acting_as("pipeline"):
        run_pipeline(SCANS, LAKE, **site)
    return lambda: (open_store(SCANS, Settings(**site)), open_store(LAKE, Settings(**site)))


def document_in(lake, name):
    return open_lake(LAKE, lake.settings).table("documents").set_index("source_uri").loc[f"{SCANS}/{name}"]


def assert_denied(*requests):
    for request, *arguments in requests:
        with pytest.raises(Denied):
            request(*arguments)


def described_objects(site, prefix=""):
    client = boto3.Session().client("s3", verify=str(site["s3_ca_bundle"]))
    listing = client.list_objects_v2(Bucket="chartlake-lake", Prefix=prefix)["Contents"]
    return {each["Key"]: client.head_object(Bucket="chartlake-lake", Key=each["Key"]) for each in listing}


def test_the_pipeline_keeps_the_lake_and_cannot_change_a_scan(stores):
    with acting_as("pipeline"):
        scans, lake = stores()
        erased = document_in(lake, "erased.pdf")
        checkpoints = f"{layout.CHECKPOINTS}/{erased.content_sha256}"
        assert list(lake.walk(checkpoints))
        forget(LakeWriter(lake), erased.document_id)
        apply_retention(LakeWriter(lake), lake.settings)
        assert not list(lake.walk(checkpoints))
        assert_denied((scans.write, "note.pdf", b"changed"), (scans.delete, ["note.pdf"]))


def test_the_knowledge_base_reader_gets_four_tables_and_nothing_else(stores):
    with acting_as("knowledge-base-reader"):
        scans, store = stores()
        lake = open_lake(LAKE, store.settings)
        assert lake.table("chunks").text.str.contains("healing well").any()
        assert len(lake.changes()) >= 3
        assert all(len(rows) for rows in lake.tables(*SHARED_TABLES).values())
        for table in set(ROW_TYPES) - SHARED_TABLES:
            assert_denied((lake.table, table), (store.read, layout.shard_file(table, 0)))
        assert_denied(
            (store.check,),
            (store.check, layout.PRIVATE),
            (store.read, layout.KEY_FILE),
            (store.read, layout.JOURNAL_FILE),
            (store.read, layout.shard_file(layout.WITHHELD_CHUNKS, 0)),
            (store.write, layout.shard_file("chunks", 0), b"changed"),
            (store.delete, [layout.shard_file("chunks", 0)]),
            (scans.check,),
            (scans.read, "note.pdf"),
        )


def test_the_reviewer_releases_a_document_but_cannot_browse_scans_or_change_readings(stores):
    with acting_as("reviewer"):
        scans, lake = stores()
        mixed = document_in(lake, "mixed.pdf")
        assert mixed.status == "quarantined"
        assert scans.read("mixed.pdf").data.startswith(b"%PDF")
        assert release(LakeWriter(lake), {mixed.document_id: mixed.version}) == 1
        assert len(open_lake(LAKE, lake.settings).table("chunks", [mixed.document_id]))
        assert_denied(
            (scans.check,),
            (scans.write, "mixed.pdf", b"changed"),
            (lake.write, layout.KEY_FILE, b"changed"),
            (lake.write, next(lake.walk(layout.CHECKPOINTS)).key, b"changed"),
            (lake.delete, [layout.shard_file("documents", 0)]),
        )


def test_the_reviewer_sees_a_scan_decides_and_exports(site, stores, tmp_path):
    with acting_as("reviewer"), reviewing(LAKE, **site) as reviewer:
        _, lake = stores()
        reviewer.headers["Review-Session"] = "takes a lease"
        item = reviewer.open("Digoxin")
        assert reviewer.image(item).status_code == 200
        reviewer.decide("Digoxin", "correct", dose="0.125mg")
        assert "0.125mg" in " ".join(open_lake(LAKE, lake.settings).table("chunks").text)
        reviewer.mark(item["document"]["file"]).raise_for_status()
        export_lake(lake, lake.settings, "labels", tmp_path / "labels")
        assert len(list((tmp_path / "labels").iterdir())) == 3
        # What finishing another run's erasure takes.
        lake.delete([f"{folder}/none/file" for folder in (layout.DECISIONS, layout.REDACTED, layout.STAGED)])
        assert_denied((lake.delete, [layout.shard_file(layout.AUDIT, 0)]))


def test_all_that_a_run_writes_is_encrypted(site, stores):
    with acting_as("pipeline"):
        objects = {key: head for key, head in described_objects(site).items() if not key.startswith("other-")}
    assert any(key.startswith(layout.CHECKPOINTS) for key in objects)
    assert {head.get("ServerSideEncryption") for head in objects.values()} == {"AES256"}


@pytest.mark.parametrize(("encryption", "key"), [("aws:kms", KMS_KEY), (None, None)])
def test_encryption_is_by_the_named_key_or_not_at_all(site, encryption, key):
    folder = f"other-{key}"
    with acting_as("pipeline"):
        create_lake(open_store(f"{LAKE}/{folder}", Settings(**site | {"s3_encryption": encryption, "s3_kms_key": key})))
        heads = described_objects(site, folder).values()
    found = {(head.get("ServerSideEncryption"), head.get("SSEKMSKeyId")) for head in heads}
    assert found == {(encryption, key and f"arn:aws:kms:{key}")}


def test_a_key_that_the_server_lacks_stops_the_write(site):
    with acting_as("pipeline"):
        store = open_store(f"{LAKE}/other-unknown", Settings(**site | {"s3_encryption": "aws:kms", "s3_kms_key": "x"}))
        with pytest.raises(ChartlakeError):
            create_lake(store)
        assert not list(store.walk())


def test_a_private_ca_is_trusted_only_when_it_is_named(site, tmp_path, monkeypatch):
    monkeypatch.delenv("AWS_CA_BUNDLE", raising=False)
    with acting_as("pipeline"):
        open_store(LAKE, Settings(**site)).check()
        for authority in (None, issue_certificates(tmp_path)):
            with pytest.raises(ChartlakeError, match=r"TLS failed.*s3_ca_bundle"):
                open_store(LAKE, Settings(s3_ca_bundle=authority)).check()
        monkeypatch.setenv("AWS_CA_BUNDLE", str(site["s3_ca_bundle"]))
        open_store(LAKE).check()
