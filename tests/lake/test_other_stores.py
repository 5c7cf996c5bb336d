"""Services that differ from MinIO, each played by a local server that behaves as its users report."""

import hashlib
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from chartlake import ChartlakeError, open_lake
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.storage.base import Conflict
from chartlake.tasks.discover.selection import Selection
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.writer import LakeWriter
from tests.support.bare_documents import bare_documents
from tests.support.lakes import by_name, record


def _etag(data):
    return hashlib.md5(data).hexdigest()


class Handler(BaseHTTPRequestHandler):
    """One bucket, named `bucket`. `server.s3` holds its objects and its habits."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        s3, url = self.server.s3, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_virtual = self.headers["Host"].startswith("bucket.")
        key = unquote(url.path).removeprefix("/" if is_virtual else "/bucket/")
        if s3.virtual_only and not is_virtual:
            self.refuse(403, "SecondLevelDomainForbidden")
        elif s3.requester_pays and self.headers["x-amz-request-payer"] != "requester":
            self.refuse(403, "AccessDenied")
        elif "list-type" in url.query:
            self.list(s3, parse_qs(url.query).get("prefix", [""])[0])
        elif self.command == "PUT":
            self.put(s3, key, body)
        elif key not in s3.objects:
            self.refuse(404, "NoSuchKey")
        elif key in s3.archived and self.command == "GET":
            self.refuse(403, "InvalidObjectState")
        else:
            self.answer(200, s3.objects[key], _etag(s3.objects[key]))

    do_PUT = do_HEAD = do_GET

    def list(self, s3, prefix):
        items = "".join(
            f"<Contents><Key>{key}</Key><Size>{len(data)}</Size><ETag>{_etag(data)}</ETag>"
            "<LastModified>2026-01-01T00:00:00Z</LastModified></Contents>"
            for key, data in sorted(s3.objects.items())
            if key.startswith(prefix)
        )
        self.answer(200, f"<ListBucketResult>{items}</ListBucketResult>".encode())

    def put(self, s3, key, body):
        expected, must_be_new = self.headers["If-Match"], self.headers["If-None-Match"]
        if s3.locked and self.headers["Content-MD5"] != b64encode(hashlib.md5(body).digest()).decode():
            return self.refuse(400, "InvalidRequest")
        if (expected or must_be_new) and not s3.conditions:
            return self.refuse(501, "NotImplemented")
        is_stale = expected and not s3.conditions(expected, _etag(s3.objects.get(key, b"")))
        if is_stale or (must_be_new and key in s3.objects):
            return self.refuse(412, "PreconditionFailed")
        s3.objects[key] = body
        return self.answer(200, b"", _etag(body))

    def refuse(self, status, code):
        self.answer(status, f"<Error><Code>{code}</Code></Error>".encode())

    def answer(self, status, body, etag=""):
        self.send_response(status)
        self.send_header("ETag", f'"{etag}"')
        self.send_header("Last-Modified", "Thu, 01 Jan 2026 00:00:00 GMT")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body * (self.command != "HEAD"))

    def log_message(self, *_):
        pass


@pytest.fixture
def s3(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.s3 = SimpleNamespace(
            objects={},
            archived=set(),
            conditions=lambda sent, etag: sent == f'"{etag}"',
            locked=False,
            requester_pays=False,
            virtual_only=False,
            url=f"http://127.0.0.1:{server.server_port}",
        )
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.s3.url)
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "any")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "any")
        yield server.s3
        server.shutdown()


def assert_holds_a_lake():
    create_lake(open_store("s3://bucket/lake"))
    LakeWriter(open_store("s3://bucket/lake")).commit(lambda landing: landing.upsert(bare_documents([1], rows_each=2)))
    assert len(open_lake("s3://bucket/lake").table("lab_results")) == 2


def test_a_server_that_wants_etags_unquoted_holds_a_lake_and_still_fences_writers(s3):
    s3.conditions = lambda sent, etag: sent == etag
    assert_holds_a_lake()
    store = open_store("s3://bucket")
    first = store.write("key", b"1")
    store.write("key", b"2", first)
    for writer in (store, open_store("s3://bucket")):
        with pytest.raises(Conflict):
            writer.write("key", b"3", first)


def test_a_bucket_with_object_lock_gets_its_checksum(s3):
    s3.locked = True
    assert_holds_a_lake()


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        (None, "no conditional PUT.* keep the lake in a folder"),
        (lambda sent, etag: True, "ignores If-Match"),
        (lambda sent, etag: not sent.startswith('"'), "ignores If-Match"),
        (lambda sent, etag: False, "refuses a write whose If-Match is right"),
    ],
)
def test_a_server_without_working_conditions_is_refused_at_once(s3, conditions, message):
    s3.conditions = conditions
    with pytest.raises(ChartlakeError, match=message):
        create_lake(open_store("s3://bucket/lake"))
    assert len(s3.objects) <= 1


def test_a_server_that_needs_virtual_hosts_names_the_setting(s3, monkeypatch):
    s3.virtual_only, s3.objects["a"] = True, b"data"
    # As its own proxy, the local server is sent every host name, and none is looked up.
    for name in ("http_proxy", "HTTP_PROXY"):
        monkeypatch.setenv(name, s3.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://oss.invalid")
    with pytest.raises(ChartlakeError, match='s3_addressing = "virtual"'):
        open_store("s3://bucket").check()
    assert open_store("s3://bucket", Settings(s3_addressing="virtual")).read("a").data == b"data"
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://oss.aliyuncs.com.invalid")
    assert [info.key for info in open_store("s3://bucket").walk()] == ["a"]


def test_a_requester_pays_source_with_an_archived_object(s3, lake, ingest):
    s3.requester_pays, s3.archived = True, {"in/cold.pdf"}
    s3.objects = {"in/cold.pdf": record("a"), "in/warm.pdf": record("b")}
    with pytest.raises(ChartlakeError, match="s3_requester_pays"):
        ingest("s3://bucket/in", lake)

    def run(**options):
        return ingest("s3://bucket/in", lake, s3_requester_pays=True, **options)

    assert run().error_codes == {"source_archived": 1}
    assert run().run.documents_unchanged == 2
    s3.archived.clear()
    run(selection=Selection(backfill=True, failed=True))
    assert by_name(lake) == {"cold.pdf": "landed", "warm.pdf": "landed"}
