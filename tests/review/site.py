"""One small lake of fictional patients with planted doubts, and a reviewer who works on it over HTTP."""

import shutil
from contextlib import closing, contextmanager
from functools import cache, partial
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from chartlake import open_lake
from chartlake.apps.review.routes import make_app
from chartlake.apps.review.service import ReviewService
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tasks.discover.selection import Selection
from samples import write_lines
from tests.support.runs import run_pipeline

TOKENS = {"first": "first-token-0123456789", "second": "second-token-0123456789"}
SCRIPT = "<script>alert(1)</script>"
FORMULA = "=cmd|' /C calc'!A0"
_HEAD = ["Test\tResult\tUnit\tRange"]
DOCUMENTS = {
    "summary.pdf": [
        [
            "Discharge Summary",
            "Patient Name: Orla Fictional\tMRN: 00412345",
            "Sex: Female\tAge: 61",
            "Hospital Course",
            "Quillfeather recovered well.",
            "Discharge Diagnoses",
            "1. Essential hypertension (E11.9)",
            "Discharge Medications",
            "1. Metoprolol 125mg by mouth daily",
            "2. Digoxin 125mg by mouth daily",
            "3. Aspirin 100mg by mouth daily",
        ]
    ],
    "labs.pdf": [
        [
            "Laboratory Report",
            "MRN: 00498765",
            f"Department: {FORMULA}",
            *_HEAD,
            "ALT\t54\tU/L\t9-60",
            "Potassium\t54\tmmol/L\t3.5-5.3",
            "Glucose\t5.4\tmmol/L\t3.9-6.1",
            f"{SCRIPT}\t7\tU/L\t1-9",
        ]
    ],
    "mixed.pdf": [
        ["Laboratory Report", f"MRN: {number}", *_HEAD, "Sodium\t140\tmmol/L\t135-145", f"Page {page} of 2"]
        for page, number in ((1, "70001111"), (2, "70007111"))
    ],
}
WARD = {
    "出院小结.pdf": [
        [
            "出院小结",
            "姓名：虚构甲\t性别：男\t住院号：00777001",
            "出生日期：1961-03-02",
            "住院经过",
            "否认糖尿病史。患者恢复良好。",
            "出院诊断",
            "1. 头位顺产（O80.0）",
            "2. 胆囊内有结石样物",
            "出院带药",
            "1. 苯磺酸氨氯地平片5mgpoqd",
            "2. 甘精胰岛素 1210U 皮下注射 qn",
            "3. 阿司匹林肠溶片 口服 qd",
        ]
    ],
    "chemistry.pdf": [
        [
            "Laboratory Report",
            "Patient Name: Bram Fictional\tMRN: 00777002",
            "Test\tResult\tFlag\tUnit\tRange",
            "Potassium\t45\tH\tmmol/L\t3.5-5.3",
            "Sodium\t140\tH\tmmol/L\t135-145",
            "Chloride\t101\tL\tmmol/L\t96-108",
            "Albumin\t452\t \tg/L\t40-55",
            "Glucose\t5.4\t \tmmol/L\t3.9-6.1",
        ],
        ["Laboratory Report", "MRN: 00777002", "Comment", "Seen by the night desk.", "Page 2 of 2"],
    ],
    "mixed.pdf": DOCUMENTS["mixed.pdf"],
}
"""A second lake, with a planted case of each fault that review must stop."""
_SITES = {"review-site": DOCUMENTS, "review-ward": WARD}
# Each section of the summary has a chunk of its own, and so its own `needs_review`.
_ingest = partial(run_pipeline, small_section_tokens=0)


@cache
def _built(folder):
    (folder / "source").mkdir(parents=True)
    for name, pages in _SITES[folder.name].items():
        write_lines(folder / "source" / name, *pages)
    _ingest(folder / "source", folder / "lake")
    shutil.copytree(folder / "source", folder / "pristine")
    return folder


def _copy_of(name, tmp_path_factory, tmp_path):
    """A copy of the lake. The lake names its source, so that stays in one place and is put back afterwards."""
    built = _built(tmp_path_factory.getbasetemp() / name)
    lake, source = shutil.copytree(built / "lake", tmp_path / "lake"), built / "source"
    yield site_at(source, lake)
    shutil.rmtree(source)
    shutil.copytree(built / "pristine", source)


def site_at(source, lake):
    return SimpleNamespace(
        lake=lake,
        source=source,
        ingest=lambda **options: _ingest(source, lake, **options),
        backfill=partial(_redo_all, source, lake),
        rows=lambda table, file=None: rows_in(lake, table, file),
    )


@pytest.fixture
def site(tmp_path_factory, tmp_path):
    yield from _copy_of("review-site", tmp_path_factory, tmp_path)


@pytest.fixture
def ward(tmp_path_factory, tmp_path):
    yield from _copy_of("review-ward", tmp_path_factory, tmp_path)


def _redo_all(source, lake, **options):
    """Another chunk size makes every document outdated."""
    _ingest(source, lake, selection=Selection(backfill=True), chunk_tokens=399, **options)
    last = max(run["run_id"] for run in rows_in(lake, "runs"))
    assert {document["run_id"] for document in rows_in(lake, "documents")} == {last}


def rows_in(lake, table, file=None):
    tables = open_lake(lake).arrow([table, "documents"])
    ids = {row["document_id"] for row in tables["documents"].to_pylist() if row["source_uri"].endswith(file or "")}
    return [row for row in tables[table].to_pylist() if file is None or row["document_id"] in ids]


def named(rows, name):
    (row,) = [row for row in rows if name in (row.get("name"), row.get("text"), row.get("value"))]
    return row


class Reviewer:
    def __init__(self, client, name="first", session=""):
        self.client = client
        self.headers = {"Authorization": f"Bearer {TOKENS[name]}", "Review-Session": session}

    def post(self, path, **body):
        return self.client.post(f"/api/{path}", json=body, headers=self.headers)

    def queue(self, **query):
        return self.post("queue", **query).json()

    def open(self, text, pile="doubtful"):
        entry = self.queue(text=text, pile=pile)["items"][0]
        return self.post("item", **_address(entry)).json()

    def image(self, item):
        path = f"/api/pages/{item['document_id']}/{item['document']['content_sha256']}/{item['page_number']}"
        return self.client.get(path, headers=self.headers)

    def answer(self, item, action, confirmed=False, **values):
        return self.post(
            "decisions", **_address(item), seal=item["seal"], action=action, values=values, confirmed=confirmed
        )

    def decide(self, text, action, /, pile="doubtful", **values):
        response = self.answer(self.open(text, pile), action, **values)
        assert response.status_code == 200, response.text
        return response.json()

    def document(self, file):
        (found,) = self.post("documents", text=file).json()["items"]
        return self.post("document", document_id=found["document_id"]).json()

    def row(self, file, name):
        """Any row of a document, as an item."""
        return self.post("item", **_address(named(self.document(file)["rows"], name))).json()

    def undo(self, item, confirmed=False):
        return self.post("undo", **_address(item), seal=item["seal"], confirmed=confirmed)

    def add(self, file, table, bbox, values, page_number=1, **more):
        about = {key: self.document(file)["document"][key] for key in ("document_id", "content_sha256")}
        return self.post("additions", **about, table=table, page_number=page_number, bbox=bbox, values=values, **more)

    def mark(self, file, **more):
        about = self.document(file)["document"]
        return self.post("marks", document_id=about["document_id"], version=about["version"], **more)


def _address(item):
    return {key: item[key] for key in ("document_id", "table", "row_id")}


@contextmanager
def reviewing(lake, **options):
    settings = Settings(**{"review_sample": 0, **options})
    with closing(ReviewService(open_store(lake, settings), settings)) as reviews:
        yield Reviewer(TestClient(make_app(reviews, TOKENS)))


@pytest.fixture
def reviewer(site):
    with reviewing(site.lake) as signed_in:
        yield signed_in
