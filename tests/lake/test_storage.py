import errno
import io
import os
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from chartlake import open_lake
from chartlake.errors import ChartlakeError, SettingsError
from chartlake.storage import open_store
from chartlake.storage.base import ABSENT, Conflict, Missing, StorageError
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.writer import LakeWriter
from tests.support.bare_documents import bare_documents
from tests.support.seaweed import Seaweed


@pytest.fixture(scope="module")
def seaweed(tmp_path_factory):
    with Seaweed(tmp_path_factory.mktemp("seaweed")) as server:
        yield server


@pytest.fixture(params=["folder", "minio", "seaweed"])
def place(request, tmp_path, monkeypatch):
    if request.param == "folder":
        return lambda: str(tmp_path)
    server = request.getfixturevalue(request.param)
    for name, value in server.variables.items():
        monkeypatch.setenv(name, value)
    return lambda: f"{server.new_bucket(f'test-{uuid.uuid4().hex[:12]}')}/some/prefix"


def test_writers_side_by_side_land_everything(place):
    uri = place()

    def land(number):
        create_lake(store := open_store(uri))
        LakeWriter(store).commit(lambda landing: landing.upsert(bare_documents([number], rows_each=2)))

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(land, range(3)))
    assert len(open_lake(uri).table("lab_results")) == 6


def test_exactly_one_of_racing_writers_wins(place):
    store = open_store(place())
    etag = store.write("key", b"first", expect=ABSENT)

    def race(number):
        try:
            store.write("key", str(number).encode(), expect=etag)
        except Conflict:
            return None
        return number

    with ThreadPoolExecutor(8) as threads:
        (winner,) = filter(None, threads.map(race, range(1, 9)))
    assert store.read("key").data == str(winner).encode()
    with pytest.raises(Conflict):
        store.write("key", b"again", expect=ABSENT)


def test_a_download_is_the_listed_version_or_nothing(place):
    store = open_store(place())
    store.write("in/a b+c%20#", b"one")
    (listed,) = store.walk("in")
    target = io.BytesIO()
    store.download(listed, target)
    assert target.getvalue() == b"one"
    store.write(listed.key, b"other")
    with pytest.raises(Conflict):
        store.download(listed, target)
    store.delete([listed.key])
    with pytest.raises(Missing):
        store.download(listed, target)


def test_a_listing_goes_past_the_first_thousand_keys(place):
    store = open_store(place())
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda number: store.write(f"scans/{number}", b""), range(1010)))
    assert len({info.key for info in store.walk("scans")}) == 1010


@pytest.fixture
def scripted_s3(monkeypatch):
    """A server that gives the scripted statuses in turn, and then 200. None drops the connection."""
    script = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status = script.pop(0) if script else 200
            if status:
                body = b"<ListBucketResult/>" if "list-type" in self.path else b"data" * (self.command == "GET")
                self.send_response(status)
                self.send_header("ETag", '"tag"')
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        do_PUT = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "any")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "any")
        yield script
        server.shutdown()


def test_throttling_and_dropped_connections_are_retried(scripted_s3):
    scripted_s3 += [503, None, 429]
    assert open_store("s3://bucket").read("key").data == b"data"
    assert scripted_s3 == []


def test_a_refusal_is_not_retried_and_names_no_key(scripted_s3):
    scripted_s3 += [403, 403]
    with pytest.raises(ChartlakeError, match="denied") as refusal:
        open_store("s3://bucket").read("patient-name.pdf")
    assert "patient-name" not in str(refusal.value)
    assert scripted_s3 == [403]


@pytest.mark.parametrize("uri", ["", "s3://", "s3:/bucket", "https://minio/bucket", "s3://host:9000/bucket"])
def test_addresses_that_are_neither_bucket_nor_path(uri):
    with pytest.raises(SettingsError, match="s3://bucket/prefix"):
        open_store(uri)


def test_spellings_of_one_place(tmp_path):
    assert {open_store(uri).uri for uri in ("s3://b/p", "S3://b/p/", "s3a://b//p")} == {"s3://b/p"}
    assert {open_store(uri).uri for uri in (tmp_path, f"{tmp_path}/x/../", tmp_path.as_uri())} == {str(tmp_path)}


@pytest.mark.parametrize("fault", [errno.ENOENT, errno.EROFS])
def test_a_folder_that_cannot_be_made_is_named_as_the_cause(tmp_path, monkeypatch, fault):
    def refuse(*_, **__):
        raise OSError(fault, os.strerror(fault))

    monkeypatch.setattr("pathlib.Path.mkdir", refuse)
    with pytest.raises(StorageError, match="A folder cannot be made"):
        open_store(tmp_path / "lake").write("a", b"")
